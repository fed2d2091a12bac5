"""Several workers that share the rows of each test, which xdist cannot split.

Each job is cut into as many shares as there are workers. Every worker is offered every share, and the first to reach
one takes it, so a worker on a slower core takes fewer.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from opinfo.checking.job import Job
from opinfo.isolation.host import Setup
from opinfo.isolation.worker import Worker
from opinfo.outcomes import Tally

# The workers wait for one another only once in this many tests.
_MOST_AHEAD = 64


class Team:
    def __init__(self, setup: Setup, timeout: float, isolation: str | None, size: int) -> None:
        self.workers: list[Worker] = []
        self._offered: deque[Job] = deque()
        self._claims, self._serials = TemporaryDirectory(prefix="opinfo-"), count()
        try:
            for _ in range(size):
                self.workers.append(Worker(setup, timeout, isolation))
        except BaseException:
            self.close()
            raise
        self.environment = self.workers[0].environment
        self.progress = self.workers[0].progress  # of the worker that is being waited for

    def run(self, job: Job, upcoming: Iterable[Job] = ()) -> Tally:
        """The workers go on to the `upcoming` jobs at once. If another is asked for instead, that work is dropped."""
        total = Tally()
        try:
            if not self._offered or self._offered[0] != job:
                self._offered = deque([job, *islice(upcoming, _MOST_AHEAD)])
                shares = [share for each in self._offered for share in self._shares_of(each)]
                for worker in self.workers:
                    worker.begin(shares)
            self._offered.popleft()
            for _ in self.workers:
                self._collect_share(total)
        except BaseException:
            self._offered.clear()
            for worker in self.workers:  # or their reports would be taken for the next test's
                worker.stop()
            raise
        return total

    def _shares_of(self, job: Job) -> Iterator[Job]:
        size = len(self.workers)
        for first in range(size):
            claim = Path(self._claims.name, str(next(self._serials))) if size > 1 else None
            yield replace(job, first_row=first, row_step=size, claim=claim)

    def _collect_share(self, total: Tally) -> None:
        is_reported = False
        for worker in self.workers:
            self.progress = worker.progress
            if (tally := worker.collect()) is not None:
                total.add(tally)
                is_reported = True
        if not is_reported:
            total.problems.append("the process that claimed some of its rows was lost before it reported them")

    def close(self) -> None:
        for worker in self.workers:
            worker.close()
        self._claims.cleanup()
