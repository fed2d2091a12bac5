"""The pytest plugin. A conftest.py loads it, and a test module that imports `test_op` gets the tests."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from opinfo import settings
from opinfo.errors import BadInput
from opinfo.plugin import sharding
from opinfo.plugin.heartbeat import Heartbeat
from opinfo.plugin.items import SUITE, OpTest, collect
from opinfo.plugin.remote import Remote, runs_elsewhere
from opinfo.plugin.summary import Summary, is_dry_run
from opinfo.startup import import_quickly, paused_gc
from opinfo.worker import ending


def test_op() -> None:
    """Stands for one test per record, backend and dtype. The plugin collects those in its place."""
    pytest.fail('opinfo is not loaded: put `pytest_plugins = ["opinfo.plugin"]` in the top conftest.py', pytrace=False)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("opinfo").addoption
    settings.add_options(add)
    add("--results", dest="opinfo_results", type=Path, metavar="FILE", help="record every outcome, as JSON Lines")
    add("--shard", dest="opinfo_shard", type=sharding.parse, metavar="I/N", help="run share I of N of the selection")
    add(
        "--heartbeat",
        dest="opinfo_heartbeat",
        type=settings.seconds,
        default=15,
        metavar="S",
        help="seconds between notes on a test that is still running; default: 15",
    )


@pytest.hookimpl(tryfirst=True)  # before the header is written, and before xdist starts its workers
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    is_worker = hasattr(config, "workerinput")
    is_debugging = config.getoption("usepdb", False) or config.getoption("trace", False)
    if not is_worker:
        config.pluginmanager.register(Summary(config))
    try:
        if not is_worker and runs_elsewhere(config):
            config.pluginmanager.register(Remote())
        else:
            _start_suite(config, is_debugging)
        # Only now, so that a mistyped option leaves the last run's results in place.
        if config.getoption("opinfo_results") and not is_dry_run(config):
            from opinfo.plugin.recording import Describer, Recorder

            config.pluginmanager.register(Describer())
            if not is_worker:
                config.pluginmanager.register(Recorder(config, config.getoption("opinfo_results")))
    except BadInput as error:
        raise pytest.UsageError(str(error)) from None
    if not is_worker and not is_debugging:
        config.pluginmanager.register(Heartbeat(session, config.getoption("opinfo_heartbeat")))


def _start_suite(config: pytest.Config, is_debugging: bool) -> None:
    chosen = replace(settings.Settings.from_options(config.option), run_xfail=config.getoption("runxfail", False))
    if hasattr(config, "workerinput") or config.pluginmanager.has_plugin("dsession"):  # xdist fills the cores
        chosen = replace(chosen, processes=chosen.processes or 1)
    if is_debugging:
        chosen = replace(chosen, isolation="none")
    with paused_gc():
        # Not at the top, since `pytest --help` can do without torch.
        suite = config.stash[SUITE] = import_quickly("opinfo.suite").Suite(chosen)
    config.add_cleanup(suite.close)
    suite.start()
    if config.pluginmanager.has_plugin("dsession"):
        suite.close()  # xdist's workers start their own
        # Left alone, they would clean up only on SIGINT, which a job in the background ignores.
        ending.on_termination(ending.terminate_children)
        config.add_cleanup(lambda: ending.forget(ending.terminate_children))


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


@pytest.hookimpl(trylast=True)  # after `-k` and `--deselect`
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if shard := config.getoption("opinfo_shard"):
        sharding.keep_share(config, items, shard)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
    report = yield
    if isinstance(item, OpTest) and call.when == "call":
        # Plain attributes of a report cross from xdist's workers; text crosses quickest.
        report.opinfo_verdict, item.verdict_json = item.verdict_json, None
    return report
