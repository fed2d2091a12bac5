"""Several workers that share the rows of each test, which xdist cannot split."""

from dataclasses import replace

from opinfo.checking.job import Job
from opinfo.isolation.host import Setup
from opinfo.isolation.worker import Worker
from opinfo.outcomes import Tally


class Team:
    def __init__(self, setup: Setup, timeout: float, isolation: str | None, size: int) -> None:
        self.workers: list[Worker] = []
        try:
            for _ in range(size):
                self.workers.append(Worker(setup, timeout, isolation))
        except BaseException:
            self.close()
            raise
        self.environment, self.progress = self.workers[0].environment, self.workers[0].progress

    def run(self, job: Job) -> Tally:
        size, total = len(self.workers), Tally()
        shares = {worker: replace(job, first_row=index, row_step=size) for index, worker in enumerate(self.workers)}
        try:
            for worker, share in shares.items():
                worker.begin(share)
            for worker, share in shares.items():
                total.add(worker.run(share))
        except BaseException:
            for worker in self.workers:  # or their reports would be taken for the next test's
                worker.stop()
            raise
        return total

    def close(self) -> None:
        for worker in self.workers:
            worker.close()
