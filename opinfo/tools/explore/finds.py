"""What each failure amounts to: nothing, something expected, a fault of the CPU, or a fault of the backend."""

import time
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache

from opinfo import ids
from opinfo.expect.entries import Entry
from opinfo.tools.explore import traits
from opinfo.tools.explore.asking import Asker
from opinfo.tools.explore.disputes import dispute
from opinfo.tools.explore.known import Known, TableCases, table_cases
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.explore.running import MARGIN, Failed, Ran
from opinfo.tools.explore.shrinking import Point, Shrinker

_SHRINK_SECONDS = 10
# Of one record that look alike. More would mostly be one fault by other ways.
_MOST_ALIKE = 3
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
    dtypes: Counter[str] = field(default_factory=Counter)  # how often it was met in each


class Finds:
    def __init__(self, asker: Asker) -> None:
        self._distinct: list[Find] = []
        self.expected: Counter[str] = Counter()  # failures, by their entry's reason
        self.set_aside: Counter[tuple[str, str]] = Counter()  # mutants of which nothing can be said, by record and why
        self._asker = asker
        self._known, self._table_cases = cache(self._known_of), cache(self._table_cases_of)

    def _known_of(self, record: str, dtype: str) -> Known:
        return Known(self._asker.entries(record, dtype), record, dtype, self._asker.backend)

    def _table_cases_of(self, record: str, dtype: str) -> TableCases:
        return self._asker.ask_cpu(table_cases, record, dtype, self._known(record, dtype).entries) or {}

    def of(self, whose: Whose) -> list[Find]:
        return sorted((find for find in self._distinct if find.whose is whose), key=lambda find: find.mutant.record)

    def add(self, history: list[Mutant], ran: Ran) -> None:
        """The outcome of the last mutant in `history`."""
        mutant, examined = history[-1], set()
        if why := ran.problem or (ran.is_marginal and f"it is within {MARGIN} times its tolerance"):
            self.set_aside[mutant.record, why] += 1
        for failed in ran.failed:
            known = self._known(mutant.record, mutant.dtype)
            if entry := known.as_origin(failed.fault, mutant.as_origin(failed.sample)):
                self.expected[entry.reason] += 1
            elif not self._is_found(mutant, failed, Whose.EXPECTED) and failed.signature not in examined:
                examined.add(failed.signature)
                self._examine(history, failed)

    def _keep(self, find: Find) -> None:
        self._distinct.append(find)
        self._count(find, find.mutant)

    def _count(self, find: Find, mutant: Mutant) -> None:
        find.dtypes[mutant.dtype] += 1
        if find.entry:
            self.expected[find.entry.reason] += 1

    def _is_found(self, mutant: Mutant, failed: Failed, whose: Whose) -> bool:
        """Whether it is an earlier find again, and if so count it: it looks the same, and has all that that needs."""
        own = (find for find in self._distinct if find.mutant.record == mutant.record and find.whose is whose)
        if not (alike := [find for find in own if find.failed.signature == failed.signature]):
            return False
        has = traits.of_case(self._asker.row_of(mutant)) | traits.of_sample(failed.sample)
        same = [find for find in alike if find.needs <= has]
        if whose is Whose.EXPECTED:  # an entry holds for its own dtypes, messages and rows only
            entries = self._known(mutant.record, mutant.dtype).describing(failed.fault)
            same = [f for f in same if f.entry in entries and (f.needs or f.mutant.origin == mutant.origin)]
        elif len(alike) >= _MOST_ALIKE:
            same += alike
        if same:
            self._count(same[0], mutant)
        return bool(same)

    def _is_shared(self, mutant: Mutant, failed: Failed) -> bool:
        """Where the CPU is the backend, its faults are the backend's."""
        samples = [] if self._asker.is_reference else [failed.sample]
        # Channels-last kernels are a second opinion. Where they differ, the reference may be the wrong one of the two.
        if samples and failed.fault.kind == "values":
            samples.append(ids.join(ids.split(failed.sample)[0], ids.call("channels_last", "function").text))
        runs = (self._asker.run(mutant, sample, on_cpu_alone=True) for sample in samples)
        return any(ran.failed or ran.is_marginal for ran in runs)

    def _dispute(self, mutant: Mutant, failed: Failed) -> str | None:
        outcome = failed.fault.outcome
        return None if outcome in _NO_KERNEL_RAN else self._asker.ask_cpu(dispute, mutant, outcome == "mismatch")

    def _examine(self, history: list[Mutant], failed: Failed) -> None:
        mutant = history[-1]
        whose = Whose.CPU if self._is_shared(mutant, failed) else Whose.BACKEND
        if self._is_found(mutant, failed, whose):
            return
        if why := self._dispute(mutant, failed):
            self.set_aside[mutant.record, why] += 1
        elif not (self._asker.run(mutant, failed.sample).again(failed) and self._shrink(mutant, failed, whose)):
            self._examine_in_order(history, failed)

    def _examine_in_order(self, history: list[Mutant], failed: Failed) -> None:
        """It does not fail alone. Either the backend keeps something of earlier calls, or the CPU damaged its heap."""
        mutant, whose = history[-1], Whose.BACKEND
        if not self._asker.replay(history)[-1].again(failed):
            self.set_aside[mutant.record, "it did not fail again in a new process"] += 1
            return
        if not self._asker.is_reference:
            on_cpu = self._asker.replay(history, on_cpu_alone=True)
            faults = (each.fault for ran in on_cpu for each in ran.failed)
            if on_cpu[-1].again(failed) or any(f.outcome == "crash" or f.kind == "side_effect" for f in faults):
                whose = Whose.CPU
        if not self._is_found(mutant, failed, whose):
            self._keep(Find(whose, mutant, failed, frozenset(), is_alone=False))

    def _shrink(self, mutant: Mutant, failed: Failed, whose: Whose) -> bool:
        """And keep it. False if it turns out not to fail in a new process."""
        shrinker, known = Shrinker(self._asker.record_of(mutant), mutant), self._known(mutant.record, mutant.dtype)
        start = shrinker.point(mutant, failed.sample)
        outcomes = {start: (mutant, failed, Ran())}

        def fails(point: Point) -> bool:
            """In the same way, and for no other reason."""
            if not (smaller := shrinker.mutant(point)):
                return False
            ran = self._asker.run(smaller, point.sample, is_new=True)
            if not (again := ran.again(failed)):
                return False
            outcomes[point] = smaller, again, ran
            is_shared = whose is Whose.BACKEND and self._is_shared(smaller, again)
            return not is_shared and not self._dispute(smaller, again)

        # Each run of a hang costs a whole timeout.
        seconds = 0 if failed.fault.outcome == "timeout" else _SHRINK_SECONDS / (4 if whose is Whose.CPU else 1)
        point = shrinker.shrink(start, fails, seconds)
        small, again, ran = outcomes[point]
        gained, sample = shrinker.gained(point.row), small.as_origin(again.sample)
        needs = gained | traits.of_sample(sample)
        if entry := known.as_origin(again.fault, sample) or known.by_likeness(
            again.fault, sample, gained, lambda: self._table_cases(mutant.record, mutant.dtype)
        ):
            self._keep(Find(Whose.EXPECTED, small, again, needs, entry))
            return True
        if self._is_found(small, again, whose):
            return True
        if whose is Whose.BACKEND and seconds:
            deadline = time.monotonic() + seconds
            named = (outcomes[each] for each in shrinker.named(point) if time.monotonic() < deadline and fails(each))
            unnamed = outcomes[point if ran.is_planned else start]
            small, again, _ = next((outcome for outcome in named if outcome[2].is_default), unnamed)
            # This process has seen calls that the CPU refuses, and some of those write out of bounds first.
            if again.fault.outcome not in _NO_KERNEL_RAN:
                self._asker.renew()
                if not self._asker.run(small, again.sample).again(again):
                    return False
        self._keep(Find(whose, small, again, needs))
        return True
