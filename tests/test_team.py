"""Several workers share each test and run ahead of pytest, and no verdict shows it."""

import random
import sys
from contextlib import closing
from xml.etree import ElementTree

import pytest
from helpers import NEG_TABLE, checked, neg_backend, verdicts

from opinfo.isolation import child
from opinfo.settings import Settings
from opinfo.suite import Suite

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


@pytest.mark.parametrize("misbehaviour", ["os.abort()", "time.sleep(600)"])
def test_running_ahead_changes_no_verdict_whatever_is_asked_for_next(folder, table, misbehaviour):
    when = "tensors[0].dtype == torch.float32 and len(tensors[0]) == 3 and tensors[0].storage_offset()"
    adapter = folder.write("toy.py", neg_backend(misbehaviour, when) + IS_REFERENCE)
    selection = {"backends": (str(adapter),), "samples": (str(table),), "only_samples": True, "case_timeout": 2}
    alone = {verdict.dtype: outcomes(verdict) for verdict in verdicts(**selection, processes=1)}
    assert [dtype for dtype, (_, failures, *_) in alone.items() if failures] == ["float32"]
    chance = random.Random(0)
    with closing(Suite(Settings(**selection, processes=3))) as suite:
        suite.start()
        tests = chance.choices(list(suite.tests(suite.records[0])), k=14)
        for place, test in enumerate(tests):
            if chance.random() < 0.8:
                assert outcomes(suite.run(test, tests[place + 1 :])) == alone[test.dtype]


def test_what_a_later_test_prints_stays_with_it(folder):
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


@pytest.mark.parametrize(
    ("conftest", "kind", "is_run"),
    [(SKIPS_BY_MARK, IS_REFERENCE, False), (SKIPS_AT_SETUP, "", False), (SKIPS_AT_SETUP, IS_REFERENCE, True)],
    ids=["marked", "on_a_device", "unforeseeable"],
)
def test_a_skipped_test_is_not_counted_and_never_runs_on_a_device(folder, conftest, kind, is_run):
    folder.write("conftest.py", conftest)
    folder.write("toy.py", neg_backend(NOTES_ITS_DTYPE, when="True") + kind)
    done = folder.python(*PYTEST)
    assert "3 passed, 1 skipped" in done.stdout, done.stdout
    assert (folder.path / "torch.int64").exists() == is_run
    others = verdicts(
        backends=folder.write("quiet.py", neg_backend("pass") + kind), samples=folder.path / "neg.py", ops="neg.small"
    )
    assert checked(done.stdout) == sum(verdict.checked for verdict in others if verdict.dtype != "int64")


@pytest.mark.skipif(sys.platform != "linux", reason="only a fork inherits the planted fault")
def test_rows_that_no_worker_reports_fail_the_test(table, monkeypatch):
    claim = child._claim
    monkeypatch.setattr(child, "_claim", lambda job: claim(job) and job.first_row != 1)
    (verdict,) = verdicts(backends="cpu", samples=table, ops="neg.small", dtypes="float32", processes=2)
    assert verdict.passed and verdict.status == "failed" and "was lost" in verdict.problems[0]
