"""Several workers that share the rows of each test, which xdist cannot split."""

from dataclasses import replace

from opinfo.outcomes import Tally
from opinfo.worker.host import Setup
from opinfo.worker.job import Job
from opinfo.worker.process import Worker


class Pool:
    def __init__(self, setup: Setup, timeout: float, isolation: str | None, size: int) -> None:
        self.workers: list[Worker] = []
        try:
            for _ in range(size):
                self.workers.append(Worker(setup, timeout, isolation))
        except BaseException:
            self.close()
            raise
        self.environment = self.workers[0].environment
        self.progress = self.workers[0].progress  # of the worker that is being waited for

    @property
    def why_lost(self) -> str | None:
        """Why the backend has been given up, if it has."""
        return next(filter(None, (worker.why_lost for worker in self.workers)), None)

    def run(self, job: Job) -> Tally:
        total = Tally()
        try:
            for first, worker in enumerate(self.workers):
                worker.begin(replace(job, first_row=first, row_step=len(self.workers)))
            for worker in self.workers:
                self.progress = worker.progress
                total.add(worker.collect())
        except BaseException:
            for worker in self.workers:  # or their reports would be taken for the next test's
                worker.stop()
            raise
        return total

    def close(self) -> None:
        for worker in self.workers:
            worker.close()
