"""Decide, after each sample, whether its outcome can be believed and whether the process can go on."""

from opinfo.comparison.findings import Comparison, Stopped
from opinfo.observation import Observation, Raised
from opinfo.sample import Sample
from opinfo.worker.health import Health, Trouble, is_exhaustion
from opinfo.worker.job import DeviceLost, Doubt, Exhausted, Job
from opinfo.worker.progress import Progress

# The stage of the probe that ends a test, which belongs to no sample.
LAST_PROBE = "probe"
# These outcomes come by the ten thousand, and no kernel of the device has run in them.
_HARMLESS = ("unsupported", "fallback")


class Watch:
    """One for each job."""

    def __init__(self, health: Health, progress: Progress, job: Job) -> None:
        self._health, self._progress, self._job = health, progress, job
        self._passed: Sample | None = None
        self._was_probed = ""  # the sample that is known to have found the device well

    def expect_loss(self, sample: Sample, may_abort: bool) -> None:
        """Before a call that the device may refuse at the cost of the process."""
        if self._health.is_used and (trouble := self._trouble()):
            self._doubt(sample.name, Comparison(), trouble)
        self._was_probed = sample.name
        self._progress.may_abort = sample.name.encode() if may_abort else b""

    def after(self, sample: Sample, observed: Observation, comparison: Comparison) -> None:
        error, findings = observed.error, comparison.findings
        if error or findings or self._job.is_careful:
            self._examine(sample.name, error, comparison)
            if error and is_exhaustion(error):
                return  # so that a device that never has enough memory is not started anew for each sample
        self._health.is_used = True
        if not (error or findings):
            if self._passed is None:
                self._progress.has_passed = True
            self._passed = None if sample.inputs.case.is_large else sample

    def after_batch(self, name: str, error: Raised | None = None, comparison: Comparison | None = None) -> None:
        """The parts of a batch that failed are tried anyway, which confirms it."""
        if error and comparison:
            if is_exhaustion(error):
                self._retry(name, comparison, error.summary)
            if self._trouble():
                raise DeviceLost(name, comparison)
        self._health.is_used = True

    def finish(self) -> None:
        """So that no test inherits a device that its predecessor broke without a sign."""
        if self._health.is_replaceable and self._progress.last_called and not self._job.is_careful:
            self._progress.clear()
            self._progress.stage = LAST_PROBE.encode()
            if (trouble := self._health.trouble()) and not trouble.is_exhaustion:
                raise Doubt("", Comparison(), trouble.message)

    def _examine(self, name: str, error: Raised | None, comparison: Comparison) -> None:
        outcome = comparison.findings[0].outcome if comparison.findings else None
        is_careful = self._job.is_careful
        if error and is_exhaustion(error):
            self._retry(name, comparison, error.summary)
        elif outcome in _HARMLESS and not is_careful:
            return
        if not (trouble := self._trouble(self._passed if is_careful or outcome == "error" else None)):
            return
        self._doubt(name, comparison, trouble)
        if not error and not comparison.findings:
            message = f"its result is right, but it left the device unusable: {trouble.message}"
            comparison = Comparison((Stopped(message, outcome="error", stage="release"),))
        raise DeviceLost(name, comparison)

    def _trouble(self, passed: Sample | None = None) -> Trouble | None:
        self._progress.stage = b"call"
        self._progress.ticks += 1
        trouble = self._health.trouble(passed)
        self._progress.stage = b"reference"
        return trouble

    @property
    def _may_be_inherited(self) -> bool:
        return self._health.is_used and self._health.is_replaceable

    def _retry(self, name: str, comparison: Comparison, cause: str) -> None:
        if self._may_be_inherited and name not in self._job.retried:
            raise Exhausted(name, comparison, cause)

    def _doubt(self, name: str, comparison: Comparison, trouble: Trouble) -> None:
        """Raise if an earlier sample may have caused the trouble."""
        if trouble.is_exhaustion:
            self._retry(name, comparison, trouble.message)
        elif self._may_be_inherited and not self._job.is_careful and name != self._was_probed:
            raise Doubt(name, comparison, trouble.message)
