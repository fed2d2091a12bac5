"""Run a backend's samples without a worker, for debuggers."""

from collections.abc import Callable

from opinfo.execute import Trial
from opinfo.outcomes import Failure, Tally
from opinfo.worker.health import kernels_for
from opinfo.worker.host import Host, Setup
from opinfo.worker.job import DeviceLost, Job
from opinfo.worker.progress import Progress


class InProcess:
    """Has a `Pool`'s members. A crash ends the run."""

    why_lost = None

    def __init__(self, setup: Setup) -> None:
        self.progress = Progress()
        self._host = Host(setup, self.progress, is_replaceable=False)
        self._host.require_transfer()
        for kernel in kernels_for(self._host.backend):
            if not self._host.adopt_probe(kernel):
                break
        self.environment = self._host.environment
        self.on_failure: Callable[[Failure, Trial | None], None] | None = None

    def run(self, job: Job) -> Tally:
        total, runner = Tally(), self._host.runner(job)
        if self.on_failure:
            runner.on_failure, runner.device.keeps_trials = self.on_failure, True
        try:
            for tally in runner.rows():
                total.add(tally)
        except DeviceLost as lost:
            total.add(runner.tally)
            total.problems.append(f"{lost.sample} left the device unusable, and only a worker process can be replaced")
        return total

    def close(self) -> None:
        pass
