"""`--results FILE`. The process that runs tests describes itself, and the one that reports writes the file."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from opinfo import names
from opinfo.errors import BadInput
from opinfo.outcomes import Verdict
from opinfo.plugin.items import SUITE
from opinfo.plugin.sharding import DIGEST
from opinfo.results.writing import Writer
from opinfo.settings import Settings

if TYPE_CHECKING:
    from opinfo.suite import Running, Suite
    from opinfo.table.records import OpInfo

_TEST_ID = re.compile(rf"\[([\w.]+-[\w.-]+-(?:{'|'.join(names.DTYPES)}))\]$")


class Describer:
    """Sends what only a process with backends knows along with its first report. Under xdist each worker has one."""

    def __init__(self) -> None:
        self._is_sent = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        if not self._is_sent:
            self._is_sent, suite = True, item.config.stash[SUITE]
            context = {
                "digest": item.config.stash.get(DIGEST, None),
                "records": {name: _describe_record(table.record) for name, table in suite.tables.items()},
                "backends": [_describe_backend(name, running, suite) for name, running in suite.running.items()],
            }
            report.opinfo_context = json.dumps(context)
        return report


def _describe_record(record: "OpInfo") -> list[str]:
    from opinfo.table import dtypes  # imports torch

    tested = frozenset().union(*{row.dtypes for row in record.cases}).intersection(record.dtypes)
    in_order = [name for name, dtype in dtypes.BY_NAME.items() if dtype in tested]
    return [record.name, " ".join(in_order), " ".join(row.name for row in record.cases)]


def _describe_backend(name: str, running: "Running", suite: "Suite") -> dict[str, Any]:
    adapter = running.adapter.path
    return {
        "name": name,
        "environment": running.worker.environment,
        "own_file": adapter and _portable(adapter.with_suffix(".toml")),
        "shared_files": [_portable(Path(path)) for path in suite.settings.expect],
        "xfails": [asdict(e) | {"path": _portable(Path(e.path))} for e in running.entries if e.kind == "xfail"],
    }


def _portable(path: Path) -> str:
    """Relative where possible, since results are often read in another checkout."""
    path = path.resolve()
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


class Recorder:
    def __init__(self, config: pytest.Config, path: Path) -> None:
        settings = Settings.from_options(config.option)
        selection = {
            "--op": settings.ops,
            "--dtype": settings.dtypes,
            "--case": settings.cases,
            "--only-samples": settings.only_samples,
            "--large": settings.large,
            "--quick": settings.quick,
            "--all-samples": settings.all_samples,
            "--bad-indices": settings.bad_indices,
            "-k": config.getoption("keyword"),
            "--deselect": config.getoption("deselect"),
            "--lf": config.getoption("lf", False),
        }
        self._writer = Writer(
            path,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            shard=config.getoption("opinfo_shard"),
            selection={option: value for option, value in selection.items() if value},
        )
        config.add_cleanup(self._writer.close)
        self._started = time.monotonic()
        self._has_plan = False
        # For each of xdist's workers, the number that each of its backends has in the file.
        self._backends: dict[object, dict[str, int]] = {}

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._plan(item.nodeid for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._plan(ids)

    def _plan(self, node_ids: Iterable[str]) -> None:
        if not self._has_plan:
            self._has_plan = True
            with _ending_the_run_on_error():
                self._writer.line("plan", tests=[found[1] for found in map(_TEST_ID.search, node_ids) if found])

    @pytest.hookimpl(tryfirst=True)  # before the summary takes the verdict off the report
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        node = getattr(report, "node", None)
        with _ending_the_run_on_error():
            if text := vars(report).pop("opinfo_context", None):
                context = json.loads(text)
                backends = context.pop("backends")
                if not self._backends:
                    self._writer.line("catalogue", **context)
                self._backends[node] = {backend["name"]: self._writer.backend(backend) for backend in backends}
            if text := getattr(report, "opinfo_verdict", None):
                verdict = Verdict.from_json(text)
                self._writer.test(verdict, self._backends[node][verdict.backend])

    @pytest.hookimpl(trylast=True)  # after the summary has settled the exit status
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        with _ending_the_run_on_error():
            seconds = round(time.monotonic() - self._started, 2)
            self._writer.line("end", exit_status=int(session.exitstatus), seconds=seconds)


@contextmanager
def _ending_the_run_on_error() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
