"""Each kind of check fails on a planted fault, and passes a right answer that differs."""

from fnmatch import fnmatch

import pytest
from helpers import PLANTED, ROOT, verdicts
from planted import DIFFERENCES, FAULTS


@pytest.fixture
def plant(monkeypatch, tmp_path):
    import torch._dynamo  # noqa: F401  (every dispatch mode imports it, and forks inherit it)

    def run(name, op, dtype):
        monkeypatch.setenv("PLANT", name)
        monkeypatch.setenv("PLANT_FIRED", str(tmp_path / "fired"))
        found = verdicts(backends=PLANTED, ops=op, dtypes=dtype, expect=ROOT / "backends/cpu.toml")
        assert sum(verdict.checked for verdict in found) and not any(verdict.problems for verdict in found)
        assert (tmp_path / "fired").exists() == bool(name)
        return [failure for verdict in found for failure in verdict.unexpected]

    return run


@pytest.mark.parametrize(("op", "dtype"), sorted({(each.op, each.dtype) for each in FAULTS.values()}))
def test_no_alarm_without_a_fault(plant, op, dtype):
    assert plant("", op, dtype) == []


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_caught(plant, name):
    fault = FAULTS[name]
    failures = plant(name, fault.op, fault.dtype)
    telling = [f for f in failures if fnmatch(f.sample, fault.shows_in) and f.outcome == fault.outcome]
    assert any(fault.says in failure.message for failure in telling), failures[:3]


@pytest.mark.parametrize("name", DIFFERENCES)
def test_another_right_answer_passes(plant, name):
    assert plant(name, DIFFERENCES[name].op, DIFFERENCES[name].dtype) == []
