"""A run, apart from pytest: its settings, its backends, its tests, and each test's verdict."""

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from opinfo import adapters, catalogue, dtypes, expectations_file, names
from opinfo.adapters import Adapter
from opinfo.backend import Backend
from opinfo.checking.job import Job
from opinfo.errors import BadInput, Unavailable
from opinfo.expectations import Entry, apply_xfails
from opinfo.isolation.host import Setup
from opinfo.isolation.in_process import InProcess
from opinfo.isolation.team import Team
from opinfo.isolation.worker import start_method
from opinfo.outcomes import Verdict
from opinfo.records import OpInfo
from opinfo.settings import Settings

# As a dtype, selects each record's lead dtype.
_LEAD = "lead"
_MOST_PROCESSES = 4


class Test(NamedTuple):
    record: OpInfo
    backend: str
    dtype: str

    @property
    def id(self) -> str:
        return f"{self.record.id}-{self.backend}-{self.dtype}"


@dataclass
class Running:
    """A backend that is available, and the expectations that hold for it here."""

    adapter: Adapter
    worker: Team | InProcess
    entries: list[Entry]
    works_ahead: bool


class Suite:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._folders = tuple(Path(folder).resolve() for folder in settings.samples)
        self.tables = catalogue.load(self._folders)
        self.running: dict[str, Running] = {}
        self.unavailable: dict[str, str] = {}

        names.require_known("dtype", settings.dtypes, (*names.DTYPES, _LEAD))
        names.require_known("op", settings.ops, self._records_by_op)
        self.records = [
            table.record
            for table in self.tables.values()
            if names.matches(settings.ops, *names.op_keys(table.record.name, table.record.id))
            and not (settings.only_samples and table.is_bundled)
        ]
        if settings.cases:
            names.require_rows(settings.cases, {row.name for record in self.records for row in record.cases})

    @cached_property
    def _records_by_op(self) -> dict[str, list[OpInfo]]:
        found: dict[str, list[OpInfo]] = {}
        for table in self.tables.values():
            for key in names.op_keys(table.record.name, table.record.id):
                found.setdefault(key, []).append(table.record)
        return found

    def start(self) -> None:
        """Set up the backends. One that was named and is unavailable is an error."""
        settings = self.settings
        named = [*map(adapters.for_backend, settings.backends), *map(adapters.for_device, settings.devices)]
        shared = [entry for path in settings.expect for entry in expectations_file.read(Path(path))]
        for adapter in dict.fromkeys(named or adapters.defaults()):
            backend = adapter.make()
            if backend.name in self.running:
                raise BadInput(f"two backends are named {backend.name!r}")
            own = expectations_file.read(adapter.expectations) if adapter.expectations else []
            try:
                worker = self._worker(adapter, backend)
            except Unavailable as error:
                if named:
                    raise BadInput(f"backend {backend.name!r} is unavailable: {error}") from error
                self.unavailable[backend.name] = str(error)
                continue
            entries = [entry for entry in own + shared if entry.holds_on(backend.name, worker.environment)]
            # Never on a device: a test that turns out to be skipped may be one that hangs it.
            works_ahead = backend.is_reference and isinstance(worker, Team) and len(worker.workers) > 1
            self.running[backend.name] = Running(adapter, worker, entries, works_ahead)
            self._check_names(own, set(worker.environment))
        self._check_names(shared, {key for each in self.running.values() for key in each.worker.environment})

    def _worker(self, adapter: Adapter, backend: Backend) -> Team | InProcess:
        settings = self.settings
        setup, isolation = Setup(adapter, self._folders), settings.isolation
        if isolation == "none":
            return InProcess(setup)
        # A device is one shared thing, a spawn is slow, and large rows need the memory.
        is_forked = start_method(isolation, backend.device) == "fork"
        can_share = backend.is_reference and is_forked and not settings.large
        size = settings.processes or (min(os.cpu_count() or 1, _MOST_PROCESSES) if can_share else 1)
        return Team(setup, settings.case_timeout or backend.timeout, isolation, size)

    def _check_names(self, entries: list[Entry], conditions: set[str]) -> None:
        known_backends = {*self.running, *self.unavailable, *adapters.bundled()}
        for entry in entries:
            expectations_file.check_names(entry, self._records_by_op, conditions, self.running, known_backends)

    def close(self) -> None:
        for running in self.running.values():
            running.worker.close()

    def dtypes_of(self, record: OpInfo) -> list[str]:
        """The selected dtypes in which the record has a selected row."""
        rows = [row for row in record.cases if names.may_select_row(self.settings.cases, row.name)]
        with_rows = frozenset().union(*{row.dtypes for row in rows}).intersection(record.dtypes)
        patterns = self.settings.dtypes
        lead = dtypes.lead(with_rows) if with_rows and _LEAD in patterns else None
        return [
            n
            for n, dtype in dtypes.BY_NAME.items()
            if dtype in with_rows and (dtype == lead or names.matches(patterns, n))
        ]

    def tests(self, record: OpInfo) -> Iterator[Test]:
        chosen = self.dtypes_of(record)
        return (Test(record, backend, dtype) for backend in self.running for dtype in chosen)

    def job(self, test: Test) -> Job:
        record, settings = test.record, self.settings
        entries = tuple(
            entry
            for entry in self.running[test.backend].entries
            if entry.selects_test(record.name, record.id, test.dtype)
            and not (settings.run_xfail and entry.kind == "xfail")
        )
        return Job(record.id, test.dtype, settings.cases, entries, settings.large, settings.all_samples)

    def run(self, test: Test, upcoming: Iterable[Test] = ()) -> Verdict:
        """`upcoming` are the tests that will probably be asked for next, in order."""
        record, running, job = test.record, self.running[test.backend], self.job(test)
        started = time.perf_counter()
        ahead = (self.job(later) for later in upcoming if later.backend == test.backend)
        tally = running.worker.run(job, ahead if running.works_ahead else ())
        verdict = Verdict(
            **vars(tally),
            op=record.name,
            variant=record.variant,
            backend=test.backend,
            dtype=test.dtype,
            rerun=[running.adapter.option, *self.settings.context, f"--op={record.id}", f"--dtype={test.dtype}"],
            seconds=time.perf_counter() - started,
        )
        apply_xfails(verdict, job.entries)
        return verdict
