"""The search on one backend: which mutant comes next, and what each failure amounts to."""

import heapq
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache
from itertools import count
from random import Random
from typing import Any

from opinfo import ids
from opinfo.compare.findings import Comparison, Stopped
from opinfo.expect.entries import Entry
from opinfo.outcomes import Fault
from opinfo.suite import Suite, Test
from opinfo.table import dtypes
from opinfo.table.records import OpInfo
from opinfo.tools.explore import running, traits
from opinfo.tools.explore.disputes import dispute
from opinfo.tools.explore.known import Known, TableCases, table_cases
from opinfo.tools.explore.limits import TOO_SLOW
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.explore.mutations import elements_in
from opinfo.tools.explore.proposing import is_origin, propose
from opinfo.tools.explore.running import Failed, Ran
from opinfo.tools.explore.shrinking import Point, Shrinker
from opinfo.tools.repro.candidate import Attempt
from opinfo.worker.job import DeviceLost, Job
from opinfo.worker.pool import Pool
from opinfo.worker.process import Lost

_SHRINK_SECONDS = 10
# Of one record that look alike. More would mostly be one fault by other ways.
_MOST_ALIKE = 3
# How many mutants are run again before one that does not fail alone.
_HISTORY = 40
# A process keeps the random numbers for the sizes that it has seen, so it is replaced after this many elements.
_ELEMENTS_PER_PROCESS = 2**25
# A mutant in which nothing passed counts as this much longer, so operators that a backend lacks get little time.
_IDLE_SECONDS = 0.3
_NO_KERNEL_RAN = ("unsupported", "fallback")


class Whose(Enum):
    BACKEND = auto()
    CPU = auto()  # the CPU fails the same sample
    EXPECTED = auto()


@dataclass
class Find:
    """A distinct fault, as the smallest sample that shows it."""

    whose: Whose
    mutant: Mutant
    failed: Failed
    needs: traits.Traits  # over its origin's plain call
    entry: Entry | None = None
    is_alone: bool = True  # whether it fails without the mutants that ran before it
    times: int = 1
    dtypes: set[str] = field(default_factory=set)

    @property
    def fault(self) -> Fault:
        return _fault(self.failed)


@dataclass
class Totals:
    mutants: int = 0
    samples: int = 0
    records: set[str] = field(default_factory=set)  # that had a sample checked
    expected: Counter[str] = field(default_factory=Counter)  # failures, by the entry's reason
    # By record and reason: mutants and failures of which nothing can be said.
    set_aside: Counter[tuple[str, str]] = field(default_factory=Counter)


def _fault(failed: Failed) -> Fault:
    assert failed.comparison.fault
    return failed.comparison.fault


def _signature(failed: Failed) -> Hashable:
    return Attempt(failed.comparison).signature


class Search:
    def __init__(self, suite: Suite, backend: str, seed: int) -> None:
        self.backend, self.totals = backend, Totals()
        self.finds: list[Find] = []
        self._suite, self._seed, running_backend = suite, seed, suite.running[backend]
        assert isinstance(running_backend.worker, Pool)
        self._worker = running_backend.worker.workers[0]
        made = running_backend.adapter.make()
        self._is_reference, self._holds = made.is_reference, frozenset(made.dtypes)
        self._history: deque[Mutant] = deque(maxlen=_HISTORY)
        self._elements = 0
        self._deadline = 0.0
        self._job, self._known, self._table_cases = cache(self._job_of), cache(self._known_of), cache(self._cases_of)

    def steps(self, seconds: float) -> Iterator[None]:
        """Yields after each mutant. The record that has had the least time comes next."""
        self._deadline = time.monotonic() + seconds
        records = Random(self._seed).sample(self._suite.records, len(self._suite.records))
        queue = [(0.0, order, self._starts(record)) for order, record in enumerate(records)]
        while queue and (began := time.monotonic()) < self._deadline:
            spent, order, starts = heapq.heappop(queue)
            if start := next(starts, None):
                spent += 0 if self._explore(*start) else _IDLE_SECONDS
                heapq.heappush(queue, (spent + time.monotonic() - began, order, starts))
                yield

    def _starts(self, record: OpInfo) -> Iterator[tuple[Mutant, int]]:
        held = [name for name in self._suite.dtypes_of(record) if dtypes.BY_NAME[name] in self._holds]
        names = {row.name: [name for name in held if dtypes.BY_NAME[name] in row.dtypes] for row in record.cases}
        rows = [row for row in record.cases if is_origin(row) and names[row.name]]
        weights = [0.3 if row.error or not all(all(each.shape) for each in row.operands) else 1 for row in rows]
        for index in count() if rows else ():
            random = Random(f"{self._seed} {record.id} {index}")
            (row,) = random.choices(rows, weights)
            lead = dtypes.name_of(dtypes.lead(frozenset(dtypes.BY_NAME[name] for name in names[row.name])))
            # Half dtypes have kernels of their own.
            odds = [6 if name == lead else 3 if name.endswith("float16") else 1 for name in names[row.name]]
            (dtype,) = random.choices(names[row.name], odds)
            yield Mutant(record.id, f"explored_{self._seed}", row.name, dtype), index

    # What depends on the test alone.

    def _record(self, mutant: Mutant) -> OpInfo:
        return self._suite.tables[mutant.record].record

    def _entries(self, record: str, dtype: str) -> tuple[Entry, ...]:
        return self._suite.job(Test(self._suite.tables[record].record, self.backend, dtype)).entries

    def _job_of(self, record: str, dtype: str) -> Job:
        entries = tuple(entry for entry in self._entries(record, dtype) if entry.kind != "xfail")
        return Job(record, dtype, entries=entries, all_samples=True)

    def _known_of(self, record: str, dtype: str) -> Known:
        return Known(self._entries(record, dtype), record, dtype, self.backend)

    def _cases_of(self, record: str, dtype: str) -> TableCases:
        return self._ask(table_cases, record, dtype, self._known(record, dtype).entries) or {}

    # Talking to the worker.

    def _ask(self, function: Callable[..., Any], *args: Any) -> Any:
        """Of the CPU alone. None if that costs the process."""
        try:
            return self._worker.call(function, *args)
        except Lost:
            self._renew()
            return None

    def _renew(self) -> None:
        self._worker.stop()
        self._history.clear()
        self._elements = 0

    def _run(self, mutant: Mutant, sample: str | None = None, *, is_new: bool = False, **options: bool) -> Ran:
        """A crash or a hang comes back as a failure. `options` are the job's."""
        changes: dict[str, Any] = {"is_careful": sample is not None, **options}
        job, progress = replace(self._job(mutant.record, mutant.dtype), **changes), self._worker.progress
        try:
            ran: Ran = self._worker.call(running.run_if_valid if is_new else running.run, job, mutant, sample)
            return ran
        except DeviceLost as lost:
            failed = Failed(lost.sample, "", lost.comparison)
        except Lost as lost:
            stopped = Stopped(lost.message, outcome=lost.outcome, stage=progress.stage.decode())
            is_too_slow = lost.code == TOO_SLOW or (stopped.outcome, stopped.stage) == ("timeout", "reference")
            name = progress.sample.decode()
            is_own = ids.row_of(name) == mutant.row(self._record(mutant)).name
            failed = Failed(name, "", Comparison((stopped,) if is_own and not is_too_slow else ()))
        self._renew()
        return Ran(failed=[failed]) if failed.comparison.findings else Ran(problem="the CPU could not give a reference")

    def _propose(self, start: Mutant, index: int) -> Mutant | None:
        try:
            mutant: Mutant | None = self._worker.call(propose, start, index)
            return mutant
        except Lost as lost:
            source = self._worker.progress.sample.decode()
            self._renew()
            if lost.outcome == "crash" and lost.code != TOO_SLOW and source.startswith("Case("):
                return start._replace(source=source)  # to see whether that call is to blame
            self.totals.set_aside[start.record, "the CPU could not give a reference"] += 1
            return None

    # One mutant.

    def _explore(self, start: Mutant, index: int) -> bool:
        """Whether any of its samples passed."""
        if self._elements > _ELEMENTS_PER_PROCESS:
            self._renew()
        if not (mutant := self._propose(start, index)):
            return False
        history, totals = [*self._history, mutant], self.totals
        self._history.append(mutant)
        self._elements += elements_in(mutant.row(self._record(mutant)))
        if (ran := self._run(mutant)).is_device_lost:
            mutant, ran = self._culprit(history)
        if ran.problem:
            totals.set_aside[mutant.record, ran.problem] += 1
        if ran.is_marginal:
            totals.set_aside[mutant.record, f"it is within {running.MARGIN} times its tolerance"] += 1
        if ran.passed or ran.failed:
            totals.mutants, totals.samples = totals.mutants + 1, totals.samples + ran.passed + len(ran.failed)
            totals.records.add(mutant.record)
        examined = set()
        for failed in ran.failed:
            if entry := self._as_origin(mutant, failed):
                totals.expected[entry.reason] += 1
            elif not self._is_found(mutant, failed, Whose.EXPECTED) and _signature(failed) not in examined:
                examined.add(_signature(failed))
                self._examine(mutant, failed, history)
        return ran.passed > 0

    def _culprit(self, history: list[Mutant]) -> tuple[Mutant, Ran]:
        """Run them again, and probe the device after each sample, to learn which one breaks it."""
        self._renew()
        for mutant in history:
            self._history.append(mutant)
            ran = self._run(mutant, is_careful=True)
            if not self._history:  # it cost the process
                return mutant, ran
        return mutant, replace(ran, problem="the device became unusable, and no sample made it so again")

    def _as_origin(self, mutant: Mutant, failed: Failed) -> Entry | None:
        return self._known(mutant.record, mutant.dtype).as_origin(_fault(failed), mutant.as_origin(failed.sample))

    def _is_found(self, mutant: Mutant, failed: Failed, whose: Whose) -> bool:
        """Whether it is an earlier find again, and if so count it: it looks the same, and has all that that needs."""
        signature = _signature(failed)
        alike = [f for f in self.finds if (f.whose, f.mutant.record) == (whose, mutant.record)]
        alike = [find for find in alike if _signature(find.failed) == signature]
        if whose is Whose.EXPECTED:  # an entry holds for its own dtypes and messages only
            known = self._known(mutant.record, mutant.dtype)
            alike = [find for find in alike if find.entry in known.describing(_fault(failed))]
        has = traits.of_case(mutant.row(self._record(mutant))) | traits.of_sample(failed.sample) if alike else set()
        same = [f for f in alike if f.needs <= has and (f.needs or f.mutant.origin == mutant.origin or not f.entry)]
        if not same and (whose is Whose.EXPECTED or len(alike) < _MOST_ALIKE):
            return False
        find = (same or alike)[0]
        find.times += 1
        find.dtypes.add(mutant.dtype)
        if find.entry:
            self.totals.expected[find.entry.reason] += 1
        return True

    def _fails_on_cpu(self, mutant: Mutant, failed: Failed) -> bool:
        """Where the CPU is the backend, its faults are the backend's."""
        samples = [] if self._is_reference else [failed.sample]
        # Channels-last kernels are a second opinion. Where they differ, the reference may be the wrong one of the two.
        if samples and _fault(failed).kind == "values":
            samples.append(ids.join(ids.split(failed.sample)[0], ids.call("channels_last", "function").text))
        runs = (self._run(mutant, sample, on_cpu_alone=True) for sample in samples)
        return any(ran.failed or ran.is_marginal for ran in runs)

    def _repeated(self, failed: Failed, ran: Ran) -> Failed | None:
        return next((each for each in ran.failed if _signature(each) == _signature(failed)), None)

    def _examine(self, mutant: Mutant, failed: Failed, history: list[Mutant]) -> None:
        whose = Whose.CPU if self._fails_on_cpu(mutant, failed) else Whose.BACKEND
        if self._is_found(mutant, failed, whose):
            return
        if why := self._dispute(mutant, failed):
            self.totals.set_aside[mutant.record, why] += 1
        elif not self._repeated(failed, self._run(mutant, failed.sample)):
            self._examine_in_order(mutant, failed, history)
        else:
            self._shrink(mutant, failed, whose, history)

    def _dispute(self, mutant: Mutant, failed: Failed) -> str | None:
        outcome = _fault(failed).outcome
        return None if outcome in _NO_KERNEL_RAN else self._ask(dispute, mutant, outcome == "mismatch")

    def _examine_in_order(self, mutant: Mutant, failed: Failed, history: list[Mutant]) -> None:
        """It does not fail alone. Either the backend keeps something of earlier calls, or a call that the CPU should
        have refused has damaged the heap. Those calls are not made again."""

        def replayed(on_cpu: bool) -> Ran:
            self._renew()
            return [self._run(each, on_cpu_alone=on_cpu) for each in history][-1]

        if not self._repeated(failed, replayed(on_cpu=False)):
            self.totals.set_aside[mutant.record, "it did not fail again in a new process"] += 1
            return
        whose = Whose.CPU if not self._is_reference and self._repeated(failed, replayed(on_cpu=True)) else Whose.BACKEND
        if not self._is_found(mutant, failed, whose):
            self.finds.append(Find(whose, mutant, failed, frozenset(), is_alone=False, dtypes={mutant.dtype}))

    def _shrink(self, mutant: Mutant, failed: Failed, whose: Whose, history: list[Mutant]) -> None:
        shrinker, known = Shrinker(self._record(mutant), mutant), self._known(mutant.record, mutant.dtype)
        seen: dict[tuple[Mutant | None, str], tuple[Failed, Ran]] = {(mutant, failed.sample): (failed, Ran())}

        def fails(point: Point) -> bool:
            """In the same way, and for no other reason."""
            if not (smaller := shrinker.mutant(point)):
                return False
            ran = self._run(smaller, point.sample, is_new=True)
            if not (again := self._repeated(failed, ran)):
                return False
            seen[smaller, point.sample] = again, ran
            is_shared = whose is Whose.BACKEND and self._fails_on_cpu(smaller, again)
            return not is_shared and not self._dispute(smaller, again)

        def outcome(point: Point) -> tuple[Mutant, Failed, Ran]:
            smaller = shrinker.mutant(point)
            return (
                (smaller, *seen[smaller, point.sample]) if (smaller, point.sample) in seen else (mutant, failed, Ran())
            )

        # Each run of a hang costs a whole timeout.
        seconds = 0 if _fault(failed).outcome == "timeout" else _SHRINK_SECONDS
        point = shrinker.shrink(shrinker.point(mutant, failed.sample), fails, seconds)
        small, again, ran = outcome(point)
        gained, as_origin = shrinker.gained(point.row), small.as_origin(again.sample)
        needs = gained | traits.of_sample(again.sample)
        entry = known.as_origin(_fault(again), as_origin) or known.by_likeness(
            _fault(again), as_origin, gained, lambda: self._table_cases(mutant.record, mutant.dtype)
        )
        if entry:
            self.totals.expected[entry.reason] += 1
            self.finds.append(Find(Whose.EXPECTED, small, again, needs, entry))
            return
        if self._is_found(small, again, whose):
            return
        deadline = time.monotonic() + seconds
        named = (each for each in shrinker.named(point) if time.monotonic() < deadline and fails(each))
        small, again, ran = next((found for found in map(outcome, named) if found[2].is_default), (small, again, ran))
        if not ran.is_planned:
            small, again = mutant, failed
        # This process has seen calls that the CPU refuses, and some of those write out of bounds first.
        if seconds and _fault(again).outcome not in _NO_KERNEL_RAN:
            self._renew()
            if not self._repeated(again, self._run(small, again.sample)):
                return self._examine_in_order(mutant, failed, history)
        self.finds.append(Find(whose, small, again, needs, dtypes={mutant.dtype}))
