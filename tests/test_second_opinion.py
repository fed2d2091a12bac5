"""A fault of the CPU's own kernel, which float64 and every layout share, is caught by something independent of it."""

import sys

import pytest
from helpers import ROOT, verdicts

FAULTY = ROOT / "tests/faulty_cpu.py"
OWN_TABLE = """
    import torch
    from opinfo import Case, OpInfo, T

    RECORD = OpInfo("nn.functional.{}", variant="own", cases=[{}], dtypes=[torch.float32], accuracy="{}")
"""


@pytest.fixture
def failures(monkeypatch):
    import torch._dynamo  # noqa: F401  (the decompositions import it, and forks inherit it)

    def run(plant, op, cases, dtype="float32", backend=FAULTY, **settings):
        monkeypatch.setenv("PLANT", plant)
        (verdict,) = verdicts(backends=backend, ops=op, dtypes=dtype, cases=cases, **settings)
        assert verdict.checked and not verdict.problems
        return verdict.failures

    return run


@pytest.mark.parametrize(
    ("plant", "op", "cases", "dtype", "says"),
    [
        ("loses_nan", "nn.functional.softshrink", "vector+special", "float32", "expected nan, got 0"),
        ("elu_loses_nan", "nn.functional.selu.", "vector+special", "float32", "own decomposition"),
        ("always_counts_padding", "nn.functional.avg_pool2d", "skips_padding/*", "float64", "CPU itself is wrong"),
        ("drops_a_term", "nn.functional.silu.", "vector/contiguous/backward", "float32", "own decomposition"),
        ("skips_promotion", "maximum", "*+float32@1/contiguous/function", "int32", "the record's oracle"),
        ("casts_its_operand", "mm", "*+float16@1", "float32", "must have one dtype"),
        ("wraps_any_dim", "softmax.", "rows+dim_too_high", "float32", "dim is out of range"),
        ("truncates_in_place", "mul.", "*+float32@1/contiguous/inplace", "int32", "cannot be cast"),
        ("loses_a_share", "nn.functional.silu.", "length_65537/contiguous/threads", "float32", "2 of 65537"),
    ],
)
def test_a_fault_of_the_reference_is_caught(failures, plant, op, cases, dtype, says):
    assert not failures("", op, cases, dtype)
    found = failures(plant, op, cases, dtype)
    assert any(says in failure.message for failure in found), found[:2]


def test_on_a_users_rows_a_decomposition_is_heard_on_nan_alone(failures, folder):
    rows = 'Case("vector", T(9)).exhaustive()'
    table = folder.write("selu.py", OWN_TABLE.format("selu", rows, "elementwise"))
    found = failures("elu_loses_nan", "nn.functional.selu.own", "*/contiguous/function", samples=table)
    assert [failure.sample for failure in found] == ["vector+special/contiguous/function"]

    # PyTorch's decomposition of this loss is wrong, and its kernel is right.
    rows = 'Case("row", T(1, 4), T(values=[[3, 0, -1, 1]], dtype=torch.int64))'
    table = folder.write("margin.py", OWN_TABLE.format("multilabel_margin_loss", rows, "accumulated"))
    assert not failures("", "nn.functional.multilabel_margin_loss.own", "row/contiguous/function", samples=table)


@pytest.mark.parametrize(("result", "is_right"), [("x.where(x.isnan(), y)", True), ("y", True), ("y + 1", False)])
def test_a_backend_may_side_with_the_cpu_or_with_the_second_opinion(folder, monkeypatch, result, is_right):
    adapter = f"""
        import sys
        sys.path.append({str(FAULTY.parent)!r})
        import faulty_cpu

        class Device(faulty_cpu.FaultyCpu):
            name, is_reference = "device", False

            def run(self, function, tensors):
                x, y = tensors[0], function(*tensors)
                return {result}
    """
    monkeypatch.setenv("PLANT", "elu_loses_nan")
    cases = ("vector/contiguous/function", "vector+special/contiguous/function")
    (verdict,) = verdicts(
        backends=folder.write("device.py", adapter), ops="nn.functional.selu.", dtypes="float32", cases=cases
    )
    assert verdict.checked and [failure.sample for failure in verdict.failures] == ([] if is_right else list(cases))


def test_a_table_with_an_oracle_imports_no_compiler_and_a_fork_can_use_threads(folder):
    adapter = """
        import sys
        from opinfo import Backend

        class Watching(Backend):
            name, device, is_reference, timeout = "watching", "cpu", True, 20

            def context(self):
                assert "torch._dynamo" not in sys.modules
                return super().context()
    """
    # The parent's own OpenMP threads are gone in the worker that it forks.
    script = f"""
        import sys, torch
        sys.path.append({str(FAULTY.parent)!r})
        from helpers import verdicts

        torch.set_num_threads(2)
        torch.ones(2**20).sin()
        found = verdicts("fork", backends="watching.py", ops="nn.functional.pad.reflect", dtypes="float32")
        assert not found[0].failures, found[0].failures[0]
        assert any(name.endswith("/threads") for name in found[0].passed)
    """
    if sys.platform != "linux":
        pytest.skip("workers are forks only on Linux")
    folder.write("watching.py", adapter)
    done = folder.python(folder.write("run.py", script))
    assert done.returncode == 0, done.stdout
