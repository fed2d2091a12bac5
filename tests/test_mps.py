"""The `mps` adapter and its expectations, on a stand-in device that starts as a Mac's workers do."""

import os
import sys

import pytest
from helpers import ROOT, verdicts

from opinfo import bundled_backend, ids
from opinfo.expect import file as expectations_file

METAL, FAULTY = (ROOT / "tests/stand_in" / name for name in ("metal.py", "faulty_metal.py"))
EXPECTATIONS = ROOT / "backends/mps.toml"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in has been run only on Linux")


def on_stand_in(adapter, ops, dtypes):
    found = verdicts("spawn", backends=adapter, expect=EXPECTATIONS, ops=ops, dtypes=dtypes)
    return {f"{verdict.record} {verdict.dtype}": verdict for verdict in found}


def outcomes(verdict):
    return {failure.outcome for failure in verdict.failures}


def test_the_stand_in_has_the_habits_of_mps(folder):
    script = f"""
        import pytest, torch, warnings
        from opinfo import adapters

        adapters.for_backend({str(METAL)!r}).make().setup()
        x = torch.tensor([1e-40, 300.0, -5.0], device="metal")
        with pytest.raises(TypeError, match="float64"):
            x.double()
        assert x.cpu()[0] > 0 and (x * 2).cpu()[0] == 0
        assert x.to(torch.uint8).tolist() == [0, 255, 0]
        gathered = x.gather(0, torch.tensor([7], device="metal"))
        with pytest.raises(torch.AcceleratorError, match="out of bounds"):
            gathered.cpu()
        with warnings.catch_warnings(record=True, action="always") as seen:
            torch.linalg.svdvals(x[None]), torch.linalg.svdvals(x[None])
        assert len(seen) == 1
    """
    done = folder.python(folder.write("habits.py", script))
    assert done.returncode == 0, done.stdout


@pytest.fixture(scope="module")
def right():
    ops = ("to.transfer", "copy_.", "gather", "softmax.with_dtype", "mode", "linalg.svdvals", "nn.functional.conv1d")
    return on_stand_in(METAL, ops, ("int64", "float32", "float64"))


@pytest.mark.parametrize("record", ["to.transfer", "copy_", "gather", "softmax.with_dtype"])
def test_right_kernels_pass(right, record):
    verdict = right[f"{record} float32"]
    assert verdict.status == "passed" and len(verdict.passed) > 50, verdict.unexpected[:3]


def test_float64_is_left_out_except_on_the_host(right):
    assert {verdict.status for verdict in right.values() if verdict.dtype == "float64"} == {"skipped"}
    copy = right["copy_ float32"]
    assert ("to_float64/contiguous/function", "beyond what the backend holds", "float64") in copy.left_out
    assert {"to_host_as_double/contiguous/function", "from_host_double/contiguous/function"} <= set(copy.passed)


@pytest.mark.parametrize(
    ("test", "outcome"),
    [
        ("mode float32", "unsupported"),
        ("nn.functional.conv1d int64", "unsupported"),
        ("linalg.svdvals float32", "fallback"),
    ],
)
def test_a_known_gap_is_expected(right, test, outcome):
    assert right[test].status == "xfailed" and outcomes(right[test]) == {outcome}


def test_a_fallback_that_warns_once_is_seen_each_time(right):
    assert len(right["linalg.svdvals float32"].failures) > 100


def test_a_wrong_download_and_wrong_values_in_a_known_gap_are_red():
    found = on_stand_in(FAULTY, ("to.transfer", "copy_.", "take"), ("float32",))
    assert all({failure.outcome for failure in verdict.unexpected} == {"mismatch"} for verdict in found.values())
    rows = {test: {ids.row_of(failure.sample) for failure in verdict.failures} for test, verdict in found.items()}
    assert rows["to.transfer float32"] == {"to_host_as_double"}
    # The gradient of an upload is a download.
    assert rows["copy_ float32"] == {"to_host_as_double", "from_host_double"}


def test_the_users_own_fallback_setting_does_not_reach_the_device(folder):
    environment = os.environ | {"PYTORCH_ENABLE_MPS_FALLBACK": "1"}
    options = ("--isolation=spawn", "--op=frexp", "--dtype=float32")
    done = folder.opinfo("run", f"--backend={METAL}", *options, env=environment)
    assert done.returncode == 1 and "not currently implemented for the MPS device" in done.stdout, done.stdout
    assert "will fall back" not in done.stdout


@pytest.mark.parametrize(
    ("message", "is_gap"),
    [
        ("Convolution is supported only for Floating types", True),
        ("linalg.lu_factor(): MPS only supports floats.", True),
        ("Failed to create function state object for: renorm_float2", True),
        ("Trying to convert ComplexDouble to the MPS backend but it does not have support for that dtype.", True),
        ("softmax only supported for floating types", True),
        ("linalg_inv: not supported for complex types yet!", True),
        ("linalg.solve.triangular(); Only float is supported!", True),
        ("MPS device does not support linear for non-float inputs", True),
        ("mode only supports CPU, CUDA and XPU device type, got: mps", True),
        ("[srcBuf length] > 0 INTERNAL ASSERT FAILED", False),
        ("Placeholder storage has not been allocated on MPS device!", False),
        ("index 7 is out of bounds for dimension 0 with size 3", False),
    ],
)
def test_which_messages_tell_of_a_gap(message, is_gap):
    assert bundled_backend("mps")().is_unsupported(RuntimeError(message)) == is_gap


def test_a_known_gap_excuses_no_wrong_answer():
    for entry in expectations_file.read(EXPECTATIONS):
        assert entry.kind == "xfail" and set(entry.outcome) <= {"unsupported", "fallback", "error"}, entry.where
