"""A run, apart from pytest: its settings, its backends, its tests, and each test's verdict."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from opinfo import adapters, names, spelling
from opinfo.adapters import Adapter
from opinfo.backend import Backend
from opinfo.errors import BadInput, Unavailable
from opinfo.expect import file, validation
from opinfo.expect.entries import Entry, in_force
from opinfo.expect.failing import FailingList
from opinfo.expect.judging import Xfails
from opinfo.outcomes import Verdict, Why
from opinfo.plan import rows_in
from opinfo.selector import selector
from opinfo.settings import Settings
from opinfo.table import catalogue, dtypes
from opinfo.table.records import OpInfo
from opinfo.worker.blame import add_blame
from opinfo.worker.forking import start_method
from opinfo.worker.host import Setup
from opinfo.worker.in_process import InProcess
from opinfo.worker.job import Job, Unusable
from opinfo.worker.pool import Pool

# As a dtype, selects each record's lead dtype.
_LEAD = "lead"
_MOST_PROCESSES = 4


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    worker: Pool | InProcess
    entries: list[Entry]
    has_few_samples: bool


class Suite:
    def __init__(self, settings: Settings) -> None:
        self._folders = tuple(Path(folder).resolve() for folder in settings.samples)
        self.tables = catalogue.load(self._folders)
        self.running: dict[str, Running] = {}
        self.unavailable: dict[str, str] = {}
        self._lists: dict[str, FailingList] = {}
        self._cases = selector(settings.cases)

        ops = tuple(spelling.operator(op, self._records_by_op) for op in settings.ops)
        self.settings = settings = replace(settings, ops=ops, dtypes=tuple(map(spelling.dtype, settings.dtypes)))
        names.require_known("dtype", settings.dtypes, (*names.DTYPES, _LEAD))
        self.records = [
            table.record
            for table in self.tables.values()
            if names.matches(settings.ops, *names.op_keys(table.record.name, table.record.id))
            and not (settings.only_samples and table.is_bundled)
        ]
        if settings.ops or settings.dtypes or settings.cases:
            self._check_selection()

    def _check_selection(self) -> None:
        """An option that selects nothing is a slip, even beside others that do."""
        settings = self.settings
        if settings.cases:
            validation.check_spelling(self.records, settings.cases)
        for op in settings.ops:
            own = (record for record in self.records if names.matches((op,), *names.op_keys(record.name, record.id)))
            if not any(map(self.dtypes_of, own)):
                raise BadInput(f"--op={op} selects no test, given the other options; see `opinfo show {op}`")
        for dtype in set(settings.dtypes) - {_LEAD}:
            if not any(names.matches((dtype,), *self.dtypes_of(record)) for record in self.records):
                raise BadInput(f"--dtype={dtype} selects no test, given the other options")
        for pattern in settings.cases:
            rows = (row for record in self.records for row in self.rows_of(record))
            if not validation.selects_any(selector((pattern,)), rows):
                raise BadInput(f"--case={pattern} selects no sample, given the other options; see `opinfo show OP`")

    def rows_of(self, record: OpInfo) -> Iterator[validation.Row]:
        chosen = self.dtypes_of(record)
        return ((record, row, [name for name in chosen if dtypes.BY_NAME[name] in row.dtypes]) for row in record.cases)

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
        shared = [entry for path in settings.expect for entry in self._read(Path(path))]
        for adapter in dict.fromkeys(named or adapters.defaults()):
            backend = adapter.make()
            if backend.name in self.running:
                raise BadInput(f"two backends are named {backend.name!r}")
            own = self._read(adapter.expectations) if adapter.expectations else []
            try:
                worker = self._worker(adapter, backend)
            except Unavailable as error:
                if named:
                    raise BadInput(f"backend {backend.name!r} is unavailable: {error}") from error
                if isinstance(error, Unusable):
                    cure = "Choose others with --backend"
                    raise BadInput(f"backend {backend.name!r} is here, but does not work: {error}. {cure}") from error
                self.unavailable[backend.name] = str(error)
                continue
            entries = in_force(own + shared, backend.name, worker.environment)
            self.running[backend.name] = Running(adapter, worker, entries, backend.few_samples)
            self._check_names(own, set(worker.environment))
        self._check_names(shared, {key for each in self.running.values() for key in each.worker.environment})

    def _read(self, path: Path) -> list[Entry]:
        entries = file.read(path)
        self._lists[str(path)] = FailingList(path)
        return entries

    def _worker(self, adapter: Adapter, backend: Backend) -> Pool | InProcess:
        settings = self.settings
        setup, isolation = Setup(adapter, self._folders, settings.bad_indices), settings.isolation
        if isolation == "none":
            return InProcess(setup)
        # A device is one shared thing, a spawn is slow, and large rows need the memory.
        is_forked = start_method(isolation, backend.device) == "fork"
        can_share = backend.is_reference and is_forked and not settings.large
        size = settings.processes or (min(_usable_cores(), _MOST_PROCESSES) if can_share else 1)
        return Pool(setup, settings.case_timeout or backend.timeout, isolation, size)

    def _check_names(self, entries: list[Entry], conditions: set[str]) -> None:
        known_backends = {*self.running, *self.unavailable, *adapters.bundled()}
        for entry in entries:
            try:
                if not entry.is_bundled:  # opinfo's own tests check those
                    validation.check_selectors(entry, self._records_by_op)
                validation.check_backends(entry, conditions, self.running, known_backends)
            except BadInput as error:
                raise BadInput(f"{entry.where}: {error}") from None

    def close(self) -> None:
        for running in self.running.values():
            running.worker.close()

    def dtypes_of(self, record: OpInfo) -> list[str]:
        """The selected dtypes in which the record has a selected row."""
        rows = [row for row in record.cases if self._cases.may_select_row(row.name)]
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
        job = Job(record.id, test.dtype, settings.cases, entries, settings.large, settings.all_samples, settings.quick)
        return replace(job, max_crashes=settings.max_crashes)

    def xfails(self, test: Test, job: Job) -> Xfails:
        return Xfails(job.entries, self._lists, test.record.id, test.dtype, test.backend)

    def run(self, test: Test) -> Verdict:
        job = self.job(test)
        verdict = self._run(test, job)
        # The fault of an entry that seems stale may show only in the samples that the default leaves out.
        is_shallow = verdict.stale and any(left.why == Why.SMALLER_SET for left in verdict.left_out)
        if is_shallow and not self.running[test.backend].has_few_samples:
            verdict.stale = self._run(test, replace(job, all_samples=True)).stale
        running = self.running[test.backend]
        if verdict.failures and isinstance(running.worker, Pool):
            add_blame(running.worker.workers[0], running.adapter.make(), verdict)
        return verdict

    def _run(self, test: Test, job: Job) -> Verdict:
        record, running = test.record, self.running[test.backend]
        started = time.perf_counter()
        tally = running.worker.run(job)
        # Each row has been held to its plan where it ran. Here none may be lost or doubled on its way back.
        rows = [row.name for row in rows_in(record, dtypes.BY_NAME[test.dtype])]
        is_whole = sorted(tally.rows) == sorted(rows) and tally.planned == tally.checked + len(tally.left_out)
        if not is_whole and not tally.problems:
            tally.problems.append(f"its {len(rows)} rows did not each come back once: {', '.join(tally.rows)}")
        verdict = Verdict(
            **vars(tally),
            op=record.name,
            variant=record.variant,
            backend=test.backend,
            dtype=test.dtype,
            rerun=[running.adapter.option, *self.settings.context, f"--op={record.id}", f"--dtype={test.dtype}"],
            provenance=self.tables[record.id].provenance,
            seconds=time.perf_counter() - started,
        )
        self.xfails(test, job).apply(verdict)
        return verdict
