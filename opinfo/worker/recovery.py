"""What the loss of a process means for the rest of its test, and when to stop trying."""

from dataclasses import replace

from opinfo.outcomes import Failure, Fault, Tally
from opinfo.worker.batching import is_batch
from opinfo.worker.job import Job

# Unexpected losses of a process after which a test stops. The second holds until one of its samples has passed.
_MOST_CRASHES, _MOST_CRASHES_AT_FIRST = 25, 5
_HOPELESS_TESTS, _HOPELESS_RECORDS = 2, 3


class Recovery:
    """All that one job has learnt from its processes."""

    def __init__(self, job: Job, is_reference: bool) -> None:
        self.job, self._is_reference = job, is_reference
        self.total = Tally()
        self.settled: dict[str, Fault | None] = {}
        self.crashes: list[Fault] = []  # that no entry expects
        self._exhausted: dict[str, str] = {}  # by sample, the cause
        self._unexplained: tuple[str, Fault | None, str] | None = None

    def rest(self) -> Job:
        """For a new process, which carries on after the rows that have been reported."""
        job = self.job
        return replace(job, first_row=job.first_row + len(self.total.rows) * job.row_step, settled=self.settled)

    def retry(self, sample: str, cause: str) -> None:
        """Memory ran out, and earlier samples may have taken it."""
        self._exhausted[sample] = cause
        self.job = replace(self.job, retried=frozenset(self._exhausted))

    def doubt(self, sample: str, fault: Fault | None, cause: str) -> None:
        """The device broke at this sample or before it. A second run, which probes after each, tells where."""
        self._unexplained = sample, fault, cause
        self.job, self.total = replace(self.job, is_careful=True), Tally()

    def blame(self, sample: str, fault: Fault | None, has_passed: bool) -> None:
        self.settled[sample], self._unexplained = fault, None
        if fault and self._is_unexpected(sample, fault):
            self.crashes.append(fault)
            has_passed |= bool(self.total.passed) or None in self.settled.values()
            if len(self.crashes) >= (self.job.max_crashes or (_MOST_CRASHES if has_passed else _MOST_CRASHES_AT_FIRST)):
                self.job = replace(self.job, is_stopped=True)

    def _is_unexpected(self, sample: str, fault: Fault) -> bool:
        """Only such a loss counts, so a test that is stopped would have been red anyway."""
        if is_batch(sample) or (fault.stage == "reference" and not self._is_reference):
            return False
        (group,) = Tally(failures=[Failure(sample, "", *fault)]).failure_groups()
        return not any(entry.expected_of(group) for entry in self.job.entries if entry.kind == "xfail")

    def conclude(self) -> bool:
        """After a process has finished the job. False if it must run once more."""
        if self._unexplained:
            (sample, fault, cause), self._unexplained = self._unexplained, None
            if fault:  # a fault that comes and goes is still one
                note = "\nThe device was unusable after that, which did not happen again in a new process."
                self.settled[sample], self.total = fault._replace(message=fault.message + note), Tally()
                return False
            self.total.problems.append(f"the device became unusable, and no sample made it so again: {cause}")
        if self._exhausted:
            passed = set(self.total.passed)
            spared = (cause for name, cause in self._exhausted.items() if name in passed or is_batch(name))
            self.total.leaks += spared
        return True


class Patience:
    """Tells a backend on which nothing works from one with some operators that crash."""

    def __init__(self) -> None:
        self.do_probes_crash = False
        self.why_lost: str | None = None  # no more tests are run once this is set
        self._has_worked = False
        self._stopped: list[str] = []  # the records of the tests since the last that worked

    def note(self, recovery: Recovery) -> None:
        if recovery.job.is_stopped:
            self._stopped.append(recovery.job.record)
        elif recovery.total.passed:
            self._has_worked, self._stopped = True, []
        never_worked = not self._has_worked and len(set(self._stopped)) >= _HOPELESS_RECORDS
        is_hopeless = never_worked or (self.do_probes_crash and len(self._stopped) >= _HOPELESS_TESTS)
        if is_hopeless and recovery.crashes and not recovery.job.max_crashes:
            cause = f"{len(self._stopped)} tests in a row kept crashing (--max-crashes=N carries on)"
            self.why_lost = f"{cause}; the last crash: {recovery.crashes[-1].message}"
