"""The tables of foreach, optimizers, recurrent layers, language models and transfers tell wrong kernels from right."""

import pytest
from helpers import ROOT, verdicts
from planted_training import FAULTS, RIGHT

from opinfo.areas import OF_RECORDS
from opinfo.table import catalogue


@pytest.fixture
def failing_rows(monkeypatch, tmp_path):
    import torch._dynamo  # noqa: F401  (every optimizer imports it, and forks inherit it)

    def run(name, planted):
        monkeypatch.setenv("PLANT", name)
        monkeypatch.setenv("PLANT_FIRED", str(tmp_path / "fired"))
        (verdict,) = verdicts(backends=ROOT / "tests/planted_training.py", ops=planted.record, dtypes=planted.dtype)
        assert verdict.checked and not verdict.problems and (tmp_path / "fired").exists()
        return {failure.sample.partition("/")[0].partition("+")[0] for failure in verdict.unexpected}

    return run


@pytest.mark.parametrize("name", FAULTS)
def test_fault_fails_the_rows_that_are_there_for_it(failing_rows, name):
    assert failing_rows(name, FAULTS[name]) == set(FAULTS[name].rows.split())


@pytest.mark.parametrize("name", RIGHT)
def test_another_right_kernel_passes(failing_rows, name):
    assert failing_rows(name, RIGHT[name]) == set()


def test_each_area_has_a_fault():
    tables = catalogue.load()
    assert {tables[fault.record.rstrip(".")].record.area for fault in FAULTS.values()} == set(OF_RECORDS)


def test_a_kernel_that_the_device_lacks_is_left_out_and_does_not_pass():
    (verdict,) = verdicts(backends="cpu", ops="nn.functional.scaled_dot_product_attention.cudnn", dtypes="float16")
    assert not verdict.checked and not verdict.unexpected and not verdict.problems


def test_every_foreach_operator_has_a_record():
    import torch

    recorded = {table.record.name.rstrip("_") for table in catalogue.load().values()}
    assert {name.rstrip("_") for name in dir(torch) if name.startswith("_foreach_")} <= recorded
