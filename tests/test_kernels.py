"""Kernels that are slightly wrong fail, and kernels that are right in other ways than the CPU's pass.

One kernel alone, as a test and with opinfo's own report:

    pytest 'tests/test_kernels.py::test_slightly_wrong_kernel_fails[mm_1_ulp_large]'
    KERNEL=mm_1_ulp_large opinfo run --backend=tests/kernels/adapter.py --op=mm --dtype=bfloat16
"""

import pytest
from helpers import ROOT, verdicts
from kernels.right_otherwise import RIGHT
from kernels.slightly_wrong import WRONG

from opinfo.table import catalogue

KERNELS = ROOT / "tests/kernels"

# A dot after such a name leaves out its variants.
PLAIN_RECORDS = {name for name, table in catalogue.load().items() if not table.record.variant}


@pytest.fixture
def run(monkeypatch, tmp_path):
    import torch._dynamo  # noqa: F401  (every dispatch mode imports it, and forks inherit it)

    def run(name, kernel):
        monkeypatch.setenv("KERNEL", name)
        monkeypatch.setenv("KERNEL_USED", str(tmp_path / "used"))
        (verdict,) = verdicts(
            backends=KERNELS / "adapter.py",
            samples=KERNELS / "fused.py",
            expect=ROOT / "backends/cpu.toml",
            ops=f"{kernel.record}." if kernel.record in PLAIN_RECORDS else kernel.record,
            dtypes=kernel.dtype,
            cases=kernel.cases,
        )
        assert verdict.checked and not verdict.problems
        assert (tmp_path / "used").exists(), "the kernel never ran"
        return verdict.unexpected

    return run


def described(failures):
    return f"{len(failures)} samples fail:\n" + "\n".join(f"{f.sample}: {f.outcome}: {f.message}" for f in failures[:4])


def test_both_sets_are_large_and_share_no_name():
    assert len(WRONG) >= 50 and len(RIGHT) >= 50 and not WRONG.keys() & RIGHT.keys()


@pytest.mark.parametrize("name", WRONG)
def test_slightly_wrong_kernel_fails(run, name):
    # Most samples repeat the values of a contiguous function or backward call, so those few come first.
    failures = run(name, WRONG[name]._replace(cases=("*/contiguous/[fb]*",))) or run(name, WRONG[name])
    assert failures, "the wrong values were accepted"
    # These kernels change nothing but values, so any other failure would be red for the wrong reason.
    others = [f for f in failures if f.outcome != "mismatch" or f.kind in ("metadata", "aliasing", "side_effect")]
    assert not others, described(others)


@pytest.mark.parametrize("name", RIGHT)
def test_kernel_that_is_right_otherwise_passes(run, name):
    failures = run(name, RIGHT[name])
    assert not failures, described(failures)
