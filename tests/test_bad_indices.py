"""Indices that are out of range reach a device only as far as it can refuse them."""

import pytest
import torch
from helpers import ROOT, verdicts

from opinfo import adapters
from opinfo.errors import BadInput
from opinfo.outcomes import Why

# A user's table, with no mark on its rows.
TABLE = """
    import torch
    from opinfo import Case, OpInfo, T

    def index(*values):
        return T(len(values), dtype=torch.int64, values=list(values))

    SELECT = OpInfo(
        "index_select",
        variant="mine",
        dtypes=[torch.float32, torch.int32],
        cases=[
            Case("good", T(4), 0, index(0, 3)),
            Case("too_high", T(4), 0, index(1, 9)).raises(IndexError),
            Case("bad_dim", T(4), 2, index(0, 1)).raises(IndexError),
        ],
    )
"""
DEVICE = """
    import os
    import torch
    from opinfo import Backend

    class Gpu(Backend):
        name = "gpu"
        device = "cpu"
        bad_indices = {how!r}
        is_poisoned = False

        def setup(self):
            with open({log!r}, "a") as log:
                print("start", file=log)

        def run(self, function, tensors):
            if self.is_poisoned:
                raise RuntimeError("device-side assert triggered")
            try:
                return function(*tensors)
            except (IndexError, RuntimeError) as error:
                if "{trigger}" not in str(error):
                    raise
            with open({log!r}, "a") as log:
                print("bad", file=log)
            {refusal}
"""
ASSERTS = "self.is_poisoned = True; raise RuntimeError('device-side assert triggered')"
PLAIN = "too_high/contiguous/function"


@pytest.fixture
def run(folder):
    def run(how, refusal, trigger="index out of range", **settings):
        log = folder.write("log", "")
        text = DEVICE.format(how=how, log=str(log), refusal=refusal, trigger=trigger)
        adapter = folder.write(f"gpu_{abs(hash(text))}.py", text)
        found = verdicts(backends=adapter, samples=folder.write("mine.py", TABLE), only_samples=True, **settings)
        events = log.read_text().split()
        return {verdict.dtype: verdict for verdict in found}, events.count("bad"), events.count("start")

    return run


def spared(verdict):
    return {left.name for left in verdict.left_out if left.why == Why.BAD_INDICES}


@pytest.mark.parametrize(
    ("how", "refusal", "by_default"),
    [("assert", ASSERTS, 1), ("abort", "os.abort()", 1), ("unchecked", "raise IndexError", 0)],
)
def test_few_are_sent_by_default_and_all_on_request(run, how, refusal, by_default):
    everything, total, _ = run("raise", "raise IndexError")
    few, sent, starts = run(how, refusal)
    assert (sent, starts) == (by_default, 1 + by_default) and total > 2
    assert (PLAIN in few["float32"].passed) == bool(by_default) and PLAIN in spared(few["int32"])
    for dtype, verdict in few.items():
        assert verdict.status == "passed" and {*verdict.passed, *spared(verdict)} == set(everything[dtype].passed)
        assert all(name.startswith("too_high") for name in spared(verdict))
        assert not spared(everything[dtype])

    asked, sent, starts = run(how, refusal, bad_indices=True)
    assert sent == total and starts <= 1 + total
    for dtype, verdict in asked.items():
        assert verdict.status == "passed" and verdict.passed == everything[dtype].passed
        assert "--bad-indices" in verdict.rerun


@pytest.mark.parametrize(
    ("how", "refusal", "outcome"),
    [
        ("assert", "os.abort()", "crash"),
        ("abort", "__import__('ctypes').string_at(0)", "crash"),
        ("abort", "return torch.zeros(2)", "no_error"),
    ],
)
def test_only_the_declared_refusal_passes(run, how, refusal, outcome):
    found, *_ = run(how, refusal, dtypes="float32")
    assert [(failure.sample, failure.outcome) for failure in found["float32"].failures] == [(PLAIN, outcome)]


def test_an_abort_is_no_refusal_of_a_mistake_that_the_host_can_see(run):
    found, *_ = run("abort", "os.abort()", trigger="Dimension out of range", cases="bad_dim/contiguous/function")
    assert [failure.outcome for failure in found["float32"].failures] == ["crash"]


def test_an_xfail_of_samples_that_were_not_sent_is_not_stale(run, folder):
    entry = folder.write(
        "known.toml", '[[xfail]]\ncases = ["too_high", "good"]\noutcome = "no_error"\nreason = "Known."'
    )
    found, *_ = run("unchecked", "return torch.zeros(2)", expect=entry, dtypes="float32")
    assert found["float32"].status == "passed"


def test_a_misspelt_declaration_is_refused(run):
    with pytest.raises(BadInput, match="unknown bad_indices 'asserts'"):
        run("asserts", "pass")


def test_the_bundled_gpus_declare_how_they_refuse(folder, monkeypatch):
    assert adapters.for_device("cuda:1").make().bad_indices == "assert"
    assert adapters.for_backend("inductor:cuda").make().bad_indices == "assert"
    assert adapters.for_device("xpu").make().bad_indices == "abort"
    monkeypatch.setattr(torch.version, "hip", "7.0")
    rocm = folder.write("rocm.py", (ROOT / "backends/cuda.py").read_text())
    assert adapters.for_backend(str(rocm)).make().bad_indices == "unchecked"
