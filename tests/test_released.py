"""Tables, adapters, expectations and results that were made with a released version still work."""

import re
import shutil

import pytest
from helpers import ROOT

DTYPES = [f"--dtype={name}" for name in ("float32", "float16", "int32", "int16")]
RUN = ("run", "--backend=npu.py", "--samples=tables", "--only-samples", *DTYPES)


@pytest.fixture(autouse=True, params=sorted((ROOT / "tests/released").iterdir()), ids=lambda path: path.name)
def released(request, folder):
    shutil.copytree(request.param, folder.path, dirs_exist_ok=True)


def test_a_run_is_green_and_still_has_each_sample_with_its_outcome(folder):
    done = folder.opinfo(*RUN, "--results=now.jsonl")
    assert done.returncode == 0 and "xfailed" in done.stdout, done.stdout
    difference = folder.opinfo("diff", "results.jsonl", "now.jsonl", "--strict").stdout
    assert "0 broke, 0 fixed" in difference and "0 no longer run" in difference, difference
    assert set(re.findall(r"\(before: (.*)\)", difference)) <= {"not run"}, difference


def test_old_results_give_a_report_and_a_list_that_holds(folder):
    assert folder.opinfo("report", "results.jsonl", "-o", "report.html").returncode == 0
    assert "maximum.own" in (folder.path / "report.html").read_text()
    before = (folder.path / "npu.toml").read_text()
    assert folder.opinfo("expect", "results.jsonl", "--write=npu.toml").returncode == 0
    assert (folder.path / "npu.toml").read_text() == before
    assert folder.opinfo(*RUN).returncode == 0
