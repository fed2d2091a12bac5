"""The side that asks: runs a job to its end, through as many processes as that takes."""

import importlib
import multiprocessing
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.sharedctypes import RawValue
from typing import Any

from opinfo.errors import Unavailable
from opinfo.outcomes import Fault, Tally
from opinfo.worker import child, ending
from opinfo.worker.entry import enter
from opinfo.worker.forking import is_available_here, start_method
from opinfo.worker.health import Trouble, kernels_for
from opinfo.worker.host import Host, Setup
from opinfo.worker.job import DeviceLost, Doubt, Exhausted, Job, Unusable
from opinfo.worker.progress import Progress
from opinfo.worker.recovery import Patience, Recovery
from opinfo.worker.scratch import Scratch
from opinfo.worker.watch import LAST_PROBE

_LEAST_SETUP_SECONDS, _LEAST_PROBE_SECONDS = 120, 10
# Before each further try to start again. A driver may need a moment to reset its device.
_PAUSES_SECONDS = (1, 3)
_KILLED_FOR_MEMORY = -9


class Lost(Exception):
    """The process crashed or hung."""

    def __init__(self, outcome: str, message: str, code: int = 0) -> None:
        self.outcome, self.message, self.code = outcome, message, code


class Worker:
    """One backend in a child process. Raises `Unavailable` if it cannot be set up."""

    def __init__(self, setup: Setup, timeout: float, isolation: str | None = None) -> None:
        self._setup, self._timeout, self._isolation = setup, timeout, isolation
        self._backend = setup.adapter.make()
        self._kernels, self._has_probe = kernels_for(self._backend), False
        self._patience = Patience()
        self.progress: Progress = RawValue(Progress)
        self._scratch = Scratch()
        self._process: Any = None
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
        context: Any = multiprocessing.get_context(self._method)
        self.progress.clear()
        self._pipe, childs_end = context.Pipe()
        self._pipe.send(self._setup)
        self._process = context.Process(target=enter, args=(self.progress, childs_end, self._scratch.path))
        # Python warns of forking beside any thread; xdist's and the BLAS pool's hold nothing that the child uses.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._process.start()
        childs_end.close()
        seconds = max(self._timeout, _LEAST_SETUP_SECONDS)
        try:
            environment: dict[str, str] = self._receive(seconds)
        except Lost as lost:
            raise Unavailable(f"its setup {lost.message}") from None
        try:
            self._ask(seconds, Host.require_transfer)
        except Lost as lost:
            raise Unusable(f"its setup succeeded, but its first copy of a tensor {lost.message}") from None
        return environment

    def _choose_probe(self) -> bool:
        """Find a kernel that works. False if one that does not has cost the process."""
        while self._kernels:
            try:
                trouble = self._ask(max(self._timeout, _LEAST_PROBE_SECONDS), Host.adopt_probe, self._kernels[0])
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
            # Any dispatch mode or compiler imports this, at a second for each new process. Forks inherit it.
            for module in ("torch._dynamo", *self._backend.preload):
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
        if self._process is not None:
            self._offer(job)

    def _offer(self, request: object) -> None:
        with suppress(ConnectionError):  # a process that has died is found out when its reports are read
            self._pipe.send(request)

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
        if self._process is None:
            self._start_again()
            self._offer(recovery.rest())
        while not isinstance(report := self._receive(self._timeout), child.JobDone):
            if isinstance(report, Tally):
                recovery.total.add(report)
            else:
                recovery.settled.update(report)
        sys.stdout.write(self._scratch.output())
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
        if self._process is not None:
            with suppress(Doubt, Exhausted):  # which a new process does not have
                return self._ask(self._timeout, function, *args)
        self._start_again()
        return self._ask(self._timeout, function, *args)

    # Talking to the process.

    def _ask(self, timeout: float, function: Callable[..., Any], *args: Any) -> Any:
        self._offer((function, args))
        return self._receive(timeout)[0]

    def _receive(self, timeout: float) -> Any:
        try:
            self._wait(timeout)
            message = self._pipe.recv()
        except (EOFError, OSError):  # on Windows, even polling a closed pipe raises
            raise self._crashed() from None
        if isinstance(message, Exception):
            self.stop()
            raise message
        return message

    def _wait(self, timeout: float) -> None:
        ticks, since = self.progress.ticks, time.monotonic()
        # A dead process does not close the pipe while a process that it started holds a copy.
        while not self._pipe.poll(min(timeout / 4, 0.25)):
            if not self._process.is_alive() and not self._pipe.poll():
                raise self._crashed()
            if self.progress.ticks != ticks:
                ticks, since = self.progress.ticks, time.monotonic()
            elif time.monotonic() - since > timeout:
                self.stop()
                raise Lost("timeout", f"did not finish in {timeout:g} s")

    def _crashed(self) -> Lost:
        self._process.join(5)
        code = self.stop()
        lines = [ending.describe_exit(code), *(f"  {line}" for line in self._scratch.last_words())]
        return Lost("crash", "\n".join(lines), code)

    def stop(self) -> int:
        """End the process and give its exit code. The next job gets a new one."""
        if (process := self._process) is None or process.pid is None:
            self._process = None
            return 0
        if not self._backend.is_reference and process.is_alive():
            ending.kill_descendants(process.pid)
        ending.kill_group(process.pid)
        process.kill()
        process.join()
        self._process = None
        self._pipe.close()
        return int(process.exitcode)

    def close(self) -> None:
        self.stop()
        self._scratch.close()
        ending.forget(self.close)
