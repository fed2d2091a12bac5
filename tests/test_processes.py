"""Several workers share each test, and no verdict shows it."""

import os
from contextlib import closing
from xml.etree import ElementTree

import pytest
from helpers import NEG_TABLE, checked, neg_backend, verdicts

from opinfo.outcomes import Tally
from opinfo.settings import Settings
from opinfo.suite import Suite
from opinfo.worker.process import Worker

IN_FOUR_DTYPES = NEG_TABLE.replace("torch.int32]", "torch.int32, torch.int64, torch.float64]")
IS_REFERENCE = "\n        is_reference = True"
NOTES_ITS_DTYPE = "open(str(tensors[0].dtype), 'w').close()"
PYTEST = ("-m", "pytest", "--backend=toy.py", "--samples=neg.py", "--only-samples", "--processes=2")


@pytest.fixture(autouse=True)
def table(folder):
    folder.write("test_ops.py", "from opinfo.plugin import test_op")
    folder.write("conftest.py", 'pytest_plugins = ["opinfo.plugin"]')
    return folder.write("neg.py", IN_FOUR_DTYPES)


def outcomes(verdict):
    return sorted(verdict.passed), sorted(verdict.failures), sorted(verdict.left_out), verdict.problems


def test_sharing_a_test_loses_and_repeats_nothing(folder, table):
    adapter = folder.write("toy.py", neg_backend("os.abort()", when="tensors[0].storage_offset()"))
    selection = {"backends": adapter, "samples": table, "ops": "neg.small", "dtypes": "float32"}
    (alone,), (shared,) = verdicts(**selection), verdicts(**selection, processes=2)
    assert len(alone.failures) == 3
    assert outcomes(shared) == outcomes(alone)


def test_the_default_is_a_process_for_each_core_that_may_be_used(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3, 5})
    with closing(Suite(Settings(backends=("cpu",), isolation="fork"))) as suite:
        suite.start()
        assert len(suite.running["cpu"].worker.workers) == 2


def test_what_a_test_prints_stays_with_it(folder):
    folder.write("toy.py", neg_backend("print(tensors[0].dtype)", when="True") + IS_REFERENCE)
    done = folder.python(*PYTEST, "--junitxml=out.xml", "-o", "junit_logging=system-out")
    cases = ElementTree.parse(folder.path / "out.xml").findall(".//testcase")
    assert done.returncode == 0 and len(cases) == 4, done.stdout
    for case in cases:
        printed = {word for word in case.findtext("system-out").split() if word.startswith("torch.")}
        assert printed == {"torch." + case.get("name").rstrip("]").rpartition("-")[2]}


SKIPS_BY_MARK = """
    import pytest

    pytest_plugins = ["opinfo.plugin"]

    def pytest_collection_modifyitems(items):
        items[1].add_marker(pytest.mark.skip)
"""
SKIPS_AT_SETUP = """
    import time
    import pytest

    pytest_plugins = ["opinfo.plugin"]

    def pytest_runtest_setup(item):
        if "int64" in item.name:
            time.sleep(1)
            pytest.skip()
"""


@pytest.mark.parametrize("conftest", [SKIPS_BY_MARK, SKIPS_AT_SETUP], ids=["marked", "at_setup"])
def test_a_skipped_test_never_runs(folder, conftest):
    folder.write("conftest.py", conftest)
    folder.write("toy.py", neg_backend(NOTES_ITS_DTYPE, when="True") + IS_REFERENCE)
    done = folder.python(*PYTEST)
    assert "3 passed, 1 skipped" in done.stdout, done.stdout
    assert (folder.path / "torch.int32").exists() and not (folder.path / "torch.int64").exists()
    others = verdicts(
        backends=folder.write("quiet.py", neg_backend("pass") + IS_REFERENCE),
        samples=folder.path / "neg.py",
        ops="neg.small",
    )
    assert checked(done.stdout) == sum(verdict.checked for verdict in others if verdict.dtype != "int64")


def test_rows_that_no_worker_reports_fail_the_test(table, monkeypatch):
    collect = Worker.collect
    monkeypatch.setattr(Worker, "collect", lambda worker: [collect(worker), Tally()][worker._job.first_row])
    (verdict,) = verdicts(backends="cpu", samples=table, ops="neg.small", dtypes="float32", processes=2)
    assert verdict.passed and verdict.status == "failed" and "did not each come back once" in verdict.problems[0]
