"""The search on one backend: which mutant comes next."""

import heapq
import time
from collections.abc import Iterator
from itertools import count
from random import Random

from opinfo.suite import Suite
from opinfo.table import dtypes
from opinfo.table.records import OpInfo
from opinfo.tools.explore.asking import Asker
from opinfo.tools.explore.finds import Finds
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.explore.proposing import is_origin

# A mutant in which nothing passed counts as this much longer, so operators that a backend lacks get little time.
_IDLE_SECONDS = 0.3


class Search:
    def __init__(self, suite: Suite, backend: str, seed: int) -> None:
        self.backend, self._suite, self._seed = backend, suite, seed
        self._asker = Asker(suite, backend)
        self._holds = frozenset(suite.running[backend].adapter.make().dtypes)
        self.finds = Finds(self._asker)
        self.mutants = self.samples = 0
        self.records: set[str] = set()  # that had a sample checked

    def steps(self, seconds: float) -> Iterator[None]:
        """Yields after each mutant. The record that has had the least time comes next."""
        deadline = time.monotonic() + seconds
        records = Random(self._seed).sample(self._suite.records, len(self._suite.records))
        queue = [(0.0, order, self._starts(record)) for order, record in enumerate(records)]
        while queue and (began := time.monotonic()) < deadline:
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

    def _explore(self, start: Mutant, index: int) -> bool:
        """Whether any of its samples passed."""
        if not (mutant := self._asker.propose(start, index)):
            return False
        history, ran = self._asker.run_next(mutant)
        if ran.passed or ran.failed:
            self.mutants, self.samples = self.mutants + 1, self.samples + ran.passed + len(ran.failed)
            self.records.add(mutant.record)
        self.finds.add(history, ran)
        return ran.passed > 0
