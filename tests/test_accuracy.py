"""What an adapter states of its device, and the errors that only a whole output shows."""

import numpy as np
import pytest
import torch
from helpers import verdicts

from opinfo.comparison.budget import Budget, Rule, to_array
from opinfo.comparison.shared_error import shared_error
from opinfo.errors import BadInput
from opinfo.operands.values import every_value

ADAPTER = """
    import torch
    from opinfo import Backend

    class Refusal(Exception):
        pass

    def flushed(x):
        return x * (x.abs() >= torch.finfo(x.dtype).tiny).logical_or(x.isnan())

    def refusing(function, tensors):
        try:
            return function(*tensors)
        except (RuntimeError, IndexError) as error:
            raise Refusal("bad arguments") from error

    def one_dtype(function, tensors):
        if len({{tensor.dtype for tensor in tensors}}) > 1:
            raise RuntimeError("expected one dtype")
        return function(*tensors)

    class Device(Backend):
        name = "device"
        device = "cpu"
        {stated}

        def run(self, function, tensors):
            return {result}
    """


@pytest.fixture
def device(folder):
    def write(result, stated=""):
        return folder.write(f"device_{len(stated)}.py", ADAPTER.format(result=result, stated=stated))

    return write


@pytest.mark.parametrize(
    ("stated", "result", "op", "dtype"),
    [
        ("flushes_subnormals = True", "flushed(function(*tensors))", "nextafter", "float32"),
        ("flushes_subnormals = True", "function(*map(flushed, tensors))", "ceil", "float16"),
        ("absolute_errors = {'sin': 2**-11}", "function(*tensors) + 2**-12", "sin.", "float32"),
        ("refusals = (Refusal,)", "refusing(function, tensors)", "mm", "float32"),
        ("int64_bits = 32", "function(*(x.int().long() for x in tensors))", "flip", "int64"),
    ],
)
def test_a_property_of_the_device_is_green_only_when_stated(device, stated, result, op, dtype):
    selection = {"ops": op, "dtypes": dtype, "cases": "*/contiguous/function"}
    assert verdicts(backends=device(result), **selection)[0].status == "failed"
    verdict = verdicts(backends=device(result, stated), **selection)[0]
    assert verdict.status == "passed" and len(verdict.passed) > 5


@pytest.mark.parametrize(
    ("stated", "result", "op", "dtype"),
    [
        ("flushes_subnormals = True", "tensors[0].clone()", "nextafter", "float32"),
        ("absolute_errors = {'sin': 2**-11}", "function(*tensors) + 2**-12", "cos", "float32"),
        ("int64_bits = 32", "function(*(x.short().long() for x in tensors))", "flip", "int64"),
    ],
)
def test_a_stated_property_excuses_nothing_else(device, stated, result, op, dtype):
    verdict = verdicts(backends=device(result, stated), ops=op, dtypes=dtype, cases="*/contiguous/function")[0]
    assert "values" in {failure.kind for failure in verdict.failures}


def test_the_platforms_bound_is_kept_apart_from_the_cpus_accuracy(folder, device):
    selection = "--op=sin.", "--dtype=float32", "--case=vector/contiguous/function"
    stated = "absolute_errors = {'sin': 2**-11}"
    within = folder.opinfo("run", f"--backend={device('function(*tensors) + 2**-12', stated)}", *selection)
    assert within.returncode == 0 and "1 samples are less accurate than the CPU" in within.stdout
    outside = verdicts(backends=device("function(*tensors) + 2**-9", stated + " "), ops="sin.", dtypes="float32")[0]
    assert any("outside the platform's own bound of 0.00049" in failure.message for failure in outside.failures)


@pytest.mark.parametrize("stated", ["refusals = Refusal", "int64_bits = 16", "absolute_errors = 1e-3"])
def test_a_malformed_property_is_named(device, stated):
    with pytest.raises(BadInput, match=rf"device_\d+\.py: Device\.{stated.split()[0]} must be"):
        verdicts(backends=device("None", stated), ops="neg", dtypes="float32")


def test_mixed_dtypes_may_be_refused_only_where_the_record_says_so(device):
    adapter, selection = (
        device("one_dtype(function, tensors)"),
        {"dtypes": "bfloat16", "cases": "*/contiguous/function"},
    )
    assert verdicts(backends=adapter, ops="nn.functional.layer_norm", **selection)[0].status == "passed"
    assert verdicts(backends=adapter, ops="nn.functional.batch_norm", **selection)[0].status == "failed"


def test_a_shared_error_has_a_script_that_shows_it(folder, device):
    script = 'script = "def run(function, tensors): return function(*tensors) * (1 + 2**-6)"'
    adapter = device("function(*tensors) * (1 + 2**-6)", script)
    selection = "--op=mm", "--dtype=bfloat16", "--case=past_tiles/contiguous/function"
    folder.opinfo("repro", f"--backend={adapter}", *selection, "--shrink-for=1", "-o", "repro.py")
    assert "as a whole: too large" in (folder.path / "repro.py").read_text()
    assert "AssertionError: got" in folder.python("repro.py").stdout


def test_every_value_is_all_but_other_nans_and_float32s_subnormals():
    assert len(every_value(torch.float16, None)) == 2**16 - 2046 + 1
    assert len(every_value(torch.bfloat16, None)) == 2**16 - 254 - 254 + 1


def judged(truth, actual):
    rule = Rule(actual.dtype, 8, 0, repeats=False, cancels=False, may_overflow=False, is_gradient=False)
    budget = Budget(truth.numpy(), rule, truth.to(actual.dtype), [])
    found = shared_error(budget, to_array(actual), actual.dtype, lambda: iter(()), rounds_inputs=False, is_sum=False)
    return found and found.what


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_rounded_factor_passes_and_one_ulp_or_truncation_does_not(dtype):
    chance = np.random.default_rng(0)
    for count in chance.choice([1, 3, 5, 9, 17, 35, 67, 300, 5000], 400):
        values, factor = torch.from_numpy(chance.uniform(-4, 4, count)), torch.tensor(chance.uniform(1, 2))
        truth = values * factor
        assert not judged(truth, (values * factor.to(dtype).double()).to(dtype))
        rounded = truth.to(dtype)
        if count >= 35:
            assert judged(truth, (rounded.view(torch.int16) + 1).view(dtype)) == "bias"
        if count >= 300:
            truncated = (rounded.view(torch.int16) - (rounded.double().abs() > truth.abs()).short()).view(dtype)
            assert judged(truth, truncated) == "direction"
