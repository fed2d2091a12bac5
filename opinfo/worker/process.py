"""The side that asks: runs a job to its end, through as many processes as that takes."""

import importlib
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from opinfo.errors import Unavailable
from opinfo.outcomes import Fault, Tally
from opinfo.worker import child, ending
from opinfo.worker.forking import is_available_here, start_method
from opinfo.worker.health import Trouble, kernels_for
from opinfo.worker.host import Host, Setup
from opinfo.worker.job import DeviceLost, Doubt, Exhausted, Job, Unusable
from opinfo.worker.link import Link
from opinfo.worker.link import Lost as Lost
from opinfo.worker.recovery import Patience, Recovery
from opinfo.worker.watch import LAST_PROBE

_LEAST_SETUP_SECONDS, _LEAST_PROBE_SECONDS = 120, 10
# Before each further try to start again. A driver may need a moment to reset its device.
_PAUSES_SECONDS = (1, 3)
_KILLED_FOR_MEMORY = -9


class Worker:
    """One backend in a child process. Raises `Unavailable` if it cannot be set up."""

    def __init__(self, setup: Setup, timeout: float, isolation: str | None = None) -> None:
        self._setup, self._timeout, self._isolation = setup, timeout, isolation
        self._backend = setup.adapter.make()
        self._kernels, self._has_probe = kernels_for(self._backend), False
        self._patience = Patience()
        self._link = Link(may_have_children=not self._backend.is_reference)
        self.progress = self._link.progress
        self._preparations: list[tuple[Any, ...]] = []
        ending.on_termination(self.close)
        try:
            self.environment = self._start()
        except BaseException:
            self.close()
            raise

    # Starting.

    @property
    def _method(self) -> str:
        return start_method(self._isolation, self._backend.device)

    def _start(self) -> dict[str, str]:
        while True:
            try:
                environment = self._set_up()
                if self._choose_probe():
                    return environment
            except Unavailable as error:
                if self._method != "fork" or not is_available_here(self._backend.device):
                    raise
                if self._isolation:
                    raise Unusable(f"{error}. A fork may not have the device; try --isolation=spawn") from None
                self._isolation = "spawn"

    def _set_up(self) -> dict[str, str]:
        self._link.start(self._setup, self._method)
        seconds = max(self._timeout, _LEAST_SETUP_SECONDS)
        try:
            environment: dict[str, str] = self._link.receive(seconds)
        except Lost as lost:
            raise Unavailable(f"its setup {lost.message}") from None
        try:
            self._link.ask(seconds, Host.require_transfer)
        except Lost as lost:
            raise Unusable(f"its setup succeeded, but its first copy of a tensor {lost.message}") from None
        try:
            for preparation in self._preparations:
                self._link.ask(seconds, *preparation)
        except Lost as lost:
            raise Unusable(f"its setup {lost.message}") from None
        return environment

    def _choose_probe(self) -> bool:
        """Find a kernel that works. False if one that does not has cost the process."""
        while self._kernels:
            try:
                trouble = self._link.ask(max(self._timeout, _LEAST_PROBE_SECONDS), Host.adopt_probe, self._kernels[0])
            except Lost as lost:
                trouble = Trouble(lost.message, may_linger=True)
                self._patience.do_probes_crash = True
                if lost.outcome == "timeout":  # the others would mostly take as long
                    del self._kernels[1:]
            if trouble is None:
                self._has_probe, self._patience.do_probes_crash = True, False
                break
            if self._has_probe:
                self.stop()
                raise Unusable(f"{self._kernels[0]} worked when the run began, and now: {trouble.message}")
            del self._kernels[0]
            if trouble.may_linger:
                self.stop()
                return False
        return True

    def _start_again(self) -> None:
        if self._method == "fork" and not self._backend.is_reference:
            for module in (*self._setup.preload, *self._backend.preload):
                importlib.import_module(module)
        for pause in _PAUSES_SECONDS:
            with suppress(Unavailable):
                self._start()
                return
            time.sleep(pause)
        self._start()

    # Running a job.

    @property
    def why_lost(self) -> str | None:
        return self._patience.why_lost

    def begin(self, job: Job) -> None:
        """`collect` must follow."""
        self._job, self.progress.has_passed = job, False
        if self._link.is_up:
            self._link.send(job)

    def collect(self) -> Tally:
        if why := self.why_lost:
            return Tally(problems=[f"not run, since {why}"])
        recovery = Recovery(self._job, self._backend.is_reference)
        while not self._advance(recovery):
            pass
        self._patience.note(recovery)
        if self.why_lost:
            self.stop()
        return recovery.total

    def _advance(self, recovery: Recovery) -> bool:
        """As far as one process gets. True if the job is over."""
        try:
            self._gather(recovery)
        except Exhausted as lost:
            recovery.retry(lost.sample, lost.cause)
        except Doubt as lost:
            recovery.doubt(lost.sample, lost.comparison.fault, lost.cause)
        except DeviceLost as lost:
            return self._blame(recovery, lost.sample, lost.comparison.fault)
        except Lost as lost:
            return self._blame_loss(recovery, lost)
        except Unavailable as error:
            self._patience.why_lost = f"the backend could not be started again: {error}"
            recovery.total.problems.append(self._patience.why_lost)
            return True
        else:
            if recovery.conclude():
                return True
            self.stop()
        return False

    def _gather(self, recovery: Recovery) -> None:
        if not self._link.is_up:
            self._start_again()
            self._link.send(recovery.rest())
        while not isinstance(report := self._link.receive(self._timeout), child.JobDone):
            if isinstance(report, Tally):
                recovery.total.add(report)
            else:
                recovery.settled.update(report)
        sys.stdout.write(self._link.scratch.output())
        recovery.total.add(report.rest)

    def _blame_loss(self, recovery: Recovery, lost: Lost) -> bool:
        progress = self.progress
        sample, stage, last_called = progress.sample.decode(), progress.stage.decode(), progress.last_called.decode()
        fault = Fault(lost.outcome, stage, lost.message)
        if stage == LAST_PROBE and not recovery.job.is_careful:
            recovery.doubt("", None, f"its process {lost.message}")
            return False
        if sample and lost.code == _KILLED_FOR_MEMORY and sample not in recovery.job.retried:
            recovery.retry(sample, f"its process {lost.message}")
            return False
        is_in_call = progress.sample == progress.may_abort and stage in ("call", "readback")
        if sample and is_in_call and lost.code in ending.ABORT_CODES:
            return self._blame(recovery, sample, None)
        if sample and self._is_late_damage(fault, recovery):
            note = "\nThat came after this sample's call, and the CPU reference alone does not crash."
            sample, fault = last_called, Fault(lost.outcome, "release", lost.message + note)
            recovery.total = Tally()  # which may hold that sample as a pass
        return self._blame(recovery, sample, fault)

    def _blame(self, recovery: Recovery, sample: str, fault: Fault | None) -> bool:
        if not sample or (sample in recovery.settled and recovery.settled[sample] == fault):
            problem = f"the backend's process was lost outside any sample: {fault and fault.message}"
            recovery.total.problems.append(problem)
            return True
        recovery.blame(sample, fault, self.progress.has_passed)
        return False

    def _is_late_damage(self, fault: Fault, recovery: Recovery) -> bool:
        """A kernel can damage memory that only later code trips over. So the reference must crash on its own too."""
        if (fault.outcome, fault.stage) != ("crash", "reference") or self._backend.is_reference:
            return False
        alone = Recovery(replace(self._job, on_cpu_alone=True), is_reference=True)
        alone.settled.update(recovery.settled)
        try:
            self._gather(alone)
        except (Lost, Unavailable):
            return False
        self.stop()
        return True

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """`function(host, *args)` in the child. After `Lost`, the next call gets a new process."""
        if self._link.is_up:
            with suppress(Doubt, Exhausted):  # which a new process does not have
                return self._link.ask(self._timeout, function, *args)
        self._start_again()
        return self._link.ask(self._timeout, function, *args)

    def prepare(self, function: Callable[..., Any], *args: Any) -> None:
        """As `call`, and again in each later process. It is for what the host must know beside its setup."""
        self.call(function, *args)
        self._preparations.append((function, *args))

    def stop(self) -> None:
        """End the process. The next job gets a new one."""
        self._link.stop()

    def close(self) -> None:
        self.stop()
        self._link.scratch.close()
        ending.forget(self.close)
