"""Real runs on a backend with several planted kernels, each of which several operators reach."""

import tomllib
from pathlib import Path

import pytest
from expecttest import assert_expected_inline

from conftest import Folder
from opinfo.results.causes import causes_of
from opinfo.results.runs import load

TABLES = """
    import torch
    from opinfo import Case, OpInfo, T

    SMALL = dict.fromkeys(["values", "out", "errors", "sizes", "batches", "arguments"], "Keeps the test small.")


    def record(name, op, *cases, **options):
        options = {"without": SMALL, "dtypes": [torch.float32], "accuracy": "accumulated"} | options
        return OpInfo(name, op=op, cases=cases, inplace=False, method=False, **options)


    NAN = T(values=[[1.0, float("nan")], [2.0, 3.0]])
    PRODUCT = record("product", torch.mm, Case("small", T(3, 4), T(4, 2)), Case("nan", NAN, T(2, 2)))
    LAYER = record("layer", lambda x, w: torch.tanh(x) @ w.t(), Case("small", T(3, 4), T(2, 4)))
    WAVE = record("wave", lambda x: x.cos().erf(), Case("small", T(3)).once())
    RIPPLE = record("ripple", lambda x: x.erf() + x.atan(), Case("small", T(3)).once())
    ARC = record("arc", lambda x: x.atan().neg(), Case("small", T(3)).once())
    ARCH = record("arch", lambda x: x.atan().abs(), Case("small", T(3)).once())
    FATAL = record("fatal", lambda x: x.neg().cumsum(0).abs(), Case("small", T(3)).once())
    STUCK = record("stuck", lambda x: x.neg().sinh().abs(), Case("small", T(3)).once())
    FRAGILE = record("fragile", lambda x: x.neg().flip(0), Case("small", T(3)).once())
"""
BACKEND = """
    import os, time
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from opinfo import Backend

    flips = 0


    class Faults(TorchDispatchMode):
        @classmethod
        def _should_skip_dynamo(cls):
            return False

        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            global flips
            result = func(*args, **kwargs or {})
            match func.overloadpacket.__name__:
                case "mm" if any(0 in each.stride() for each in args):
                    return result + 1
                case "mm":
                    return result.nan_to_num()
                case "tanh":
                    return result * (1 + 1e-4)
                case "erf" | "atan":
                    raise NotImplementedError("no such kernel")
                case "cumsum":
                    os.abort()
                case "sinh":
                    time.sleep(600)
                case "flip":  # wrong once, and deadly to whoever looks again
                    flips += 1
                    return result + 1 if flips == 1 else os.abort()
            return result


    class Toy(Backend):
        name, device = "toy", "cpu"

        def context(self):
            return Faults()
"""
RUN = ("run", "--backend=toy.py", "--samples=tables.py", "--only-samples", "--results=run.jsonl", "--case-timeout=3")


@pytest.fixture(scope="module")
def red(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("blame"))
    folder.write("tables.py", TABLES)
    folder.write("toy.py", BACKEND)
    done = folder.opinfo(*RUN)
    assert done.returncode == 1, done.stdout
    return folder, done.stdout


def causes(folder, name="run.jsonl"):
    return causes_of(load([Path(folder.path, name)]).tests)


def test_each_fault_is_one_cause_with_its_kernel_and_condition(red):
    folder, _ = red
    lines = (f"{each.title} | {' '.join(each.operators)} | {each.unlocks}" for each in causes(folder))
    assert_expected_inline(
        "\n".join(lines),
        """\
aten.mm: wrong values when an operand has stride 0 | product layer | 0
fragile at stage call: wrong values | fragile | 0
aten.cumsum: crashes | fatal | 0
aten.sinh: hangs | stuck | 0
aten.mm: wrong values when an operand holds NaN or infinity | product | 0
aten.tanh: inaccurate values | layer | 0
aten.atan: not implemented | arc arch | 2
aten.erf: not implemented | ripple wave | 1""",
    )


def test_a_crash_while_blaming_changes_no_verdict(red):
    folder, _ = red
    tests = load([folder.path / "run.jsonl"]).runs[0].tests
    assert tests["fragile", "float32"].counts == {"pass": 0, "mismatch": 1}
    assert not any(test.problems for test in tests.values())


def test_a_red_run_ends_with_its_worst_causes(red):
    ending = red[1].rpartition("= causes =")[2]
    assert "1. aten.mm: wrong values when an operand has stride 0" in ending and "FAILED" not in ending
    assert "opinfo triage --unexpected run.jsonl" in ending


def test_expect_writes_an_entry_for_each_cause_and_a_green_run_still_names_kernels(red):
    folder, _ = red
    assert folder.opinfo("expect", "run.jsonl", "--write=known.toml").returncode == 0
    entries = tomllib.loads((folder.path / "known.toml").read_text())["xfail"]
    assert len(entries) == len(causes(folder))
    done = folder.opinfo(*RUN, "--expect=known.toml", "--results=green.jsonl", "-k", "not stuck")
    assert done.returncode == 0, done.stdout
    kernels = [[each.kernel for each in causes(folder, name)] for name in ("run.jsonl", "green.jsonl")]
    assert [kernel for kernel in kernels[0] if kernel != "aten.sinh"] == kernels[1]
