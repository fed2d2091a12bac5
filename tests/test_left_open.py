"""The tables accept every answer that PyTorch leaves open, and no other."""

from pathlib import Path

import pytest
import torch
from helpers import verdicts
from planted_tables import DIFFERENCES, FAULTS

from opinfo.operands.inputs import Inputs
from opinfo.table import catalogue
from opinfo.table.forms import reference_function

PICKING = {name: table.record for name, table in catalogue.load().items() if table.record.picks_from}


@pytest.fixture
def failures(monkeypatch, tmp_path):
    import torch._dynamo  # noqa: F401  (every dispatch mode imports it, and forks inherit it)

    def run(name):
        plant = (FAULTS | DIFFERENCES)[name]
        monkeypatch.setenv("PLANT", name)
        monkeypatch.setenv("PLANT_FIRED", str(tmp_path / "fired"))
        adapter = Path(__file__).with_name("planted_tables.py")
        found = verdicts(backends=adapter, ops=plant.op, dtypes=plant.dtype, cases=plant.shows_in or ())
        assert sum(verdict.checked for verdict in found) and not any(verdict.problems for verdict in found)
        assert (tmp_path / "fired").exists()
        return [failure for verdict in found for failure in verdict.unexpected]

    return run


@pytest.mark.parametrize("name", DIFFERENCES)
def test_another_right_answer_passes(failures, name):
    assert failures(name) == []


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_caught(failures, name):
    found = failures(name)
    assert any(each.outcome == "mismatch" and FAULTS[name].says in each.message for each in found), found[:3]


@pytest.mark.parametrize("name", PICKING)
def test_the_places_that_a_record_picks_from_give_its_result(name):
    record, compared = PICKING[name], 0
    for row in record.cases:
        for salt in () if row.error or row.is_large else range(5):
            inputs = Inputs(record, row, torch.float64, salt)
            args, kwargs = inputs.bind(inputs.tensors, "cpu")
            if inputs.differentiable and inputs.tensors[0].numel():
                places = record.picks_from(*args, **kwargs)
                if places is not None:
                    offered = inputs.tensors[inputs.differentiable[0]].take(places.clamp(min=0))
                    largest = offered.masked_fill(places < 0, -torch.inf).amax(-1).nan_to_num(neginf=0)
                    assert torch.equal(largest, inputs.evaluate(reference_function(record), inputs.tensors).leaves[0])
                    compared += 1
    assert compared


def test_a_table_of_ones_own_can_say_what_is_defined(folder):
    table = """
        from opinfo import Case, OpInfo, T
        import torch

        def checked_root(x):
            assert not (x < 0).any()
            return x.sqrt()

        ROOT = OpInfo("root", op=checked_root, reference=torch.sqrt, dtypes=[torch.float32], accuracy="elementwise",
                      cases=[Case("row", T(3, 5)).exhaustive(), Case("big", T(99)).once()], defined={})
    """

    def run(name, defined):
        (verdict,) = verdicts(backends="cpu", samples=folder.write(name, table.format(defined)), ops="root")
        return verdict

    mended = run("mended.py", "lambda x: {0: x.abs()}")
    assert mended.checked > 20 and not mended.unexpected and not mended.problems
    unmended = run("unmended.py", "None").unexpected
    assert [each.sample for each in unmended if each.sample.startswith("big")] == ["big/contiguous/function"]
    assert "turned shape" in str(run("reshaped.py", "lambda x: {0: x.sum()}").problems)
