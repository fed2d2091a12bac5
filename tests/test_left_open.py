"""The tables accept every answer that PyTorch leaves open, and no other."""

from pathlib import Path

import pytest
from helpers import verdicts
from planted_tables import DIFFERENCES, FAULTS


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
