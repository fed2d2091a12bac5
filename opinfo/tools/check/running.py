"""Climb each ladder of a kernel's table for as long as the kernel is quick enough."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest

from opinfo.outcomes import Tally, Why
from opinfo.results.symptoms import LETHAL
from opinfo.table.dtypes import name_of
from opinfo.tools.check.hosting import job_for, seconds_spent
from opinfo.tools.check.isolation import Process
from opinfo.tools.check.rows import BIG_ROWS, Ladder, Rows, Rung, Task
from opinfo.worker.job import DeviceLost
from opinfo.worker.process import Lost

# In seconds of the processor: what one rung may take, and the task before which a ladder ends.
_PER_RUNG, _PER_BASIC_RUNG, _FOR_THE_EXAMPLE = 0.04, 0.3, 2.0
_MOST_UP_TO_1024, _MOST, _MOST_IF_THOROUGH = 1.5, 0.3, 20
_LEAST_SECONDS = 0.005
_ABOVE_LEAST_SIZES = 64  # past which a kernel that keeps refusing has a largest size
# After so many, more failures or refusals would only repeat these.
_MOST_RUNGS, _MOST_CRASHES = 3, 4
_ALARMING = (Why.CPU_CRASHED, Why.BAD_TABLE)


@dataclass
class Run:
    rows: Rows
    process: Process
    is_thorough: bool
    tallies: dict[str, Tally] = field(default_factory=dict)  # by dtype
    order: list[tuple[str, str]] = field(default_factory=list)  # the dtype and the name of each failing sample
    too_slow: list[str] = field(default_factory=list)  # the ladders that were not climbed to the top
    skipped: int = 0  # tasks
    _crashes: int = 0
    _clock: float = 0.0

    def climb_all(self) -> None:
        self._lap()
        for ladder in self.rows.ladders:
            if ladder.title == BIG_ROWS and self.too_slow:
                self.too_slow += [ladder.title] * bool(ladder.rungs)
            else:
                self._climb(ladder)

    def _climb(self, ladder: Ladder) -> None:
        failing, refused, seconds, start = 0, 0, 0.0, self._checked
        for rung, following in zip_longest(ladder.rungs, ladder.rungs[1:]):
            failures, checked, before = len(self.order), self._checked, seconds
            seconds = max(self._run_rung(rung), _LEAST_SECONDS)
            failing += len(self.order) > failures
            refused = refused + 1 if start < checked == self._checked and rung.size >= _ABOVE_LEAST_SIZES else 0
            if not following or _MOST_RUNGS in (failing, refused):
                return
            # The cost grows at most with the square of the size. What comes on top of that is compiling.
            step = following.size / rung.size if rung.size > 1 else 2
            seconds = min(seconds, 2 * before * step**2) if before else seconds
            coming = seconds * min(max(seconds / (before or seconds), step / 2, 2), step**2)
            most = self._share * (_MOST_UP_TO_1024 if ladder.is_of_sizes and following.size <= 1024 else _MOST)
            if coming > (_MOST_IF_THOROUGH if self.is_thorough else most):
                self.too_slow.append(f"{ladder.title} beyond {rung.size + 1:,}")
                return

    @property
    def _checked(self) -> int:
        return sum(tally.checked for tally in self.tallies.values())

    @property
    def _share(self) -> float:
        """Of the usual time, for each size of a kernel that has many."""
        return min(1, 2.5 / max(len(self.rows.subject.sizes.each), 1))

    def _run_rung(self, rung: Rung) -> float:
        """The seconds of its slowest task."""
        spent = slowest = 0.0
        for task in rung.tasks:
            if self._crashes >= _MOST_CRASHES:
                break
            if self.is_thorough or spent < self._allowance(rung, task):
                self._run(task)
                seconds = self._lap()
                spent, slowest = spent + seconds, max(slowest, seconds)
            else:
                self.skipped += 1
        return slowest

    def _allowance(self, rung: Rung, task: Task) -> float:
        """What the rung may have taken so far for this task to run."""
        if task.is_basic and rung.size <= 1:
            return math.inf
        return self._share * (_PER_BASIC_RUNG if task.is_basic else _PER_RUNG) if rung.size else _FOR_THE_EXAMPLE

    def _run(self, task: Task) -> None:
        record, dtype = self.rows.record, name_of(task.dtype)
        rows = [row for row in record.cases if task.dtype in row.dtypes]
        tally = self.process.run(job_for(record.id, rows.index(record.cases[task.row]), len(rows), dtype, task.samples))
        tally.left_out = [each for each in tally.left_out if each.why != Why.DESELECTED]
        tally.problems += [
            f"{each.name}: {each.why}: {each.detail}" for each in tally.left_out if each.why in _ALARMING
        ]
        self.tallies.setdefault(dtype, Tally()).add(tally)
        self.order += [(dtype, failure.sample) for failure in tally.failures]
        for failure in tally.failures:
            self._crashes += (failure.outcome in LETHAL) + _MOST_CRASHES * (failure.outcome == "timeout")
        self._crashes += len(tally.problems)

    def _lap(self) -> float:
        before = self._clock
        with suppress(DeviceLost):
            try:
                self._clock = self.process.call(seconds_spent)
            except Lost as lost:
                self.tallies.setdefault("", Tally()).problems.append(f"after a call, its process {lost.message}")
                self._crashes += 1
        return max(self._clock - before, 0.0)
