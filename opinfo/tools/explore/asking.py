"""The parent's side of the worker: each question comes back with an answer, whatever becomes of the process."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from opinfo import ids
from opinfo.comparison.findings import Comparison, Stopped
from opinfo.expect.entries import Entry
from opinfo.suite import Suite, Test
from opinfo.table.records import Case, OpInfo
from opinfo.tools.explore import running
from opinfo.tools.explore.limits import TOO_SLOW
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.explore.mutations import elements_in
from opinfo.tools.explore.proposing import propose
from opinfo.tools.explore.running import Failed, Ran
from opinfo.worker.job import DeviceLost, Job
from opinfo.worker.pool import Pool
from opinfo.worker.process import Lost

# How many mutants are run again before one that does not fail alone.
_HISTORY = 40
# A process keeps the random numbers for the sizes that it has seen, so it is replaced after this many elements.
_ELEMENTS_PER_PROCESS = 2**25


class Asker:
    def __init__(self, suite: Suite, backend: str) -> None:
        self.backend, self._suite, pool = backend, suite, suite.running[backend].worker
        assert isinstance(pool, Pool)
        self._worker = pool.workers[0]
        self.is_reference = suite.running[backend].adapter.make().is_reference
        self.entries = cache(self._entries)
        self._history: deque[Mutant] = deque(maxlen=_HISTORY)
        self._elements = 0

    def record_of(self, mutant: Mutant) -> OpInfo:
        return self._suite.tables[mutant.record].record

    def row_of(self, mutant: Mutant) -> Case:
        return mutant.row(self.record_of(mutant))

    def _entries(self, record: str, dtype: str) -> tuple[Entry, ...]:
        return self._suite.job(Test(self._suite.tables[record].record, self.backend, dtype)).entries

    def renew(self) -> None:
        self._worker.stop()
        self._history.clear()
        self._elements = 0

    def ask_cpu(self, function: Callable[..., Any], *args: Any) -> Any:
        """None if that costs the process."""
        try:
            return self._worker.call(function, *args)
        except Lost:
            self.renew()
            return None

    def propose(self, start: Mutant, index: int) -> Mutant | None:
        if self._elements > _ELEMENTS_PER_PROCESS:
            self.renew()
        try:
            mutant: Mutant | None = self._worker.call(propose, start, index)
            return mutant
        except Lost as lost:
            source = self._worker.progress.sample.decode()
            self.renew()
            # The call on which the CPU crashed is run like any other, to see whether it is to blame.
            is_known = lost.outcome == "crash" and lost.code != TOO_SLOW and source.startswith("Case(")
            return start._replace(source=source) if is_known else None

    def run(self, mutant: Mutant, sample: str | None = None, *, is_new: bool = False, **options: Any) -> Ran:
        """A crash or a hang comes back as a failure. `is_new` has the CPU take the row first; `options` are a job's."""
        entries = tuple(entry for entry in self.entries(mutant.record, mutant.dtype) if entry.kind != "xfail")
        job = Job(mutant.record, mutant.dtype, entries=entries, all_samples=True, is_careful=sample is not None)
        function, progress = running.run_if_valid if is_new else running.run, self._worker.progress
        try:
            ran: Ran = self._worker.call(function, replace(job, **options), mutant, sample)
            return ran
        except DeviceLost as lost:
            failed = Failed(lost.sample, "", lost.comparison)
        except Lost as lost:
            name, stage = progress.sample.decode(), progress.stage.decode()
            is_too_slow = lost.code == TOO_SLOW or (lost.outcome, stage) == ("timeout", "reference")
            is_blamed = ids.row_of(name) == self.row_of(mutant).name and not is_too_slow
            stopped = Stopped(lost.message, outcome=lost.outcome, stage=stage)
            failed = Failed(name, "", Comparison((stopped,) if is_blamed else ()))
        self.renew()
        return Ran(failed=[failed]) if failed.comparison.findings else Ran(problem="the CPU could not give a reference")

    def run_next(self, mutant: Mutant) -> tuple[list[Mutant], Ran]:
        """What this process has run, up to the mutant that the outcome belongs to."""
        self._history.append(mutant)
        self._elements += elements_in(self.row_of(mutant))
        history = list(self._history)
        if not (ran := self.run(mutant)).is_device_lost:
            return history, ran
        # Again, with a probe of the device after each sample, to learn which one breaks it.
        self.renew()
        for count, each in enumerate(history, 1):
            self._history.append(each)
            ran = self.run(each, is_careful=True)
            if not self._history:  # it has cost the process
                return history[:count], ran
        return history, replace(ran, problem="the device became unusable, and no sample made it so again")

    def replay(self, history: Sequence[Mutant], **options: Any) -> list[Ran]:
        """In a new process, and without the calls that the CPU was asked about in between."""
        self.renew()
        return [self.run(mutant, **options) for mutant in history]
