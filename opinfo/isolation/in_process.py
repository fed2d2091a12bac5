"""Run a backend's samples without a worker, for debuggers."""

from collections.abc import Callable, Iterable

from opinfo.checking.job import DeviceLost, Job
from opinfo.checking.progress import Progress
from opinfo.checking.trial import Trial
from opinfo.isolation.host import Host, Setup
from opinfo.outcomes import Failure, Tally


class InProcess:
    """Has a `Team`'s members. A crash ends the run."""

    def __init__(self, setup: Setup) -> None:
        self.progress = Progress()
        self._host = Host(setup, self.progress)
        self.environment = self._host.environment
        self.on_failure: Callable[[Job, Failure, Trial], None] = lambda job, failure, trial: None

    def run(self, job: Job, upcoming: Iterable[Job] = ()) -> Tally:
        total, runner = Tally(), self._host.runner(job)
        runner.on_failure = lambda failure, trial: self.on_failure(job, failure, trial)
        try:
            for tally in runner.rows():
                total.add(tally)
        except DeviceLost as lost:
            total.add(runner.tally)
            total.problems.append(f"{lost.sample} left the device unusable, and only a worker process can be replaced")
        return total

    def close(self) -> None:
        pass
