"""The pytest plugin. A conftest.py loads it, and a test module that imports `test_op` gets the tests."""

from dataclasses import replace
from typing import Any

import pytest

from opinfo import settings
from opinfo.errors import BadInput
from opinfo.plugin.items import SUITE, OpTest, collect
from opinfo.plugin.summary import Summary
from opinfo.startup import paused_gc


def test_op() -> None:
    """Stands for one test per record, backend and dtype. The plugin collects those in its place."""
    pytest.fail('opinfo is not loaded: put `pytest_plugins = ["opinfo.plugin"]` in the top conftest.py', pytrace=False)


def pytest_addoption(parser: pytest.Parser) -> None:
    settings.add_options(parser.getgroup("opinfo").addoption)


def _runs_elsewhere(config: pytest.Config) -> bool:
    """Whether xdist sends the tests to machines or environments whose backends this one need not have."""
    return any(spec.rpartition("*")[2] != "popen" for spec in config.getoption("tx", None) or ())


@pytest.hookimpl(tryfirst=True)  # before the header is written, and before xdist starts its workers
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    is_worker = hasattr(config, "workerinput")
    if not is_worker:
        config.pluginmanager.register(Summary(config))
    if not is_worker and _runs_elsewhere(config):
        return
    try:
        chosen = replace(settings.Settings.from_options(config.option), run_xfail=config.getoption("runxfail", False))
        if config.getoption("usepdb", False) or config.getoption("trace", False):
            chosen = replace(chosen, isolation="none")
        with paused_gc():
            from opinfo.suite import Suite  # imports torch, which `pytest --help` can do without

            suite = config.stash[SUITE] = Suite(chosen)
        config.add_cleanup(suite.close)
        suite.start()
    except BadInput as error:
        raise pytest.UsageError(str(error)) from None
    if not is_worker and config.getoption("dist", "no") != "no" and not config.getoption("collectonly"):
        suite.close()  # xdist's workers start their own


def pytest_report_header(config: pytest.Config) -> list[str]:
    if SUITE not in config.stash:
        return []
    suite = config.stash[SUITE]
    lines = []
    for name, running in suite.running.items():
        facts = dict(running.worker.environment)
        lines.append(f"backend {name}: {facts.pop('device')}; {', '.join(map(' '.join, facts.items()))}")
    return lines + [f"backend {name}: unavailable: {why}" for name, why in suite.unavailable.items()]


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> list[OpTest] | None:
    return collect(collector, name) if obj is test_op else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
    report = yield
    if isinstance(item, OpTest) and call.when == "call":
        # Plain attributes of a report cross from xdist's workers; text crosses quickest.
        report.opinfo_verdict, item.verdict_json = item.verdict_json, None
        report.opinfo_environment = item.config.stash[SUITE].running[item.test.backend].worker.environment
    return report
