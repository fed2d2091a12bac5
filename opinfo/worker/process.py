"""The side that asks: runs a job to its end, through as many processes as that takes."""

import importlib
import multiprocessing
import os
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.sharedctypes import RawValue
from typing import Any

import torch

from opinfo.errors import Unavailable
from opinfo.outcomes import Fault, Tally
from opinfo.worker import child
from opinfo.worker.entry import enter
from opinfo.worker.host import Setup
from opinfo.worker.job import DeviceLost, Job
from opinfo.worker.progress import Progress

_LEAST_SETUP_SECONDS = 120
_CRASH_LOG_LINES = 8


def _can_fork(device: str) -> bool:
    """A fork saves importing torch again. The answer can change, since a user's own tests may run in this process."""
    if sys.platform != "linux" or torch.cuda.is_initialized():
        return False
    # Autograd counts the devices at its first backward, and would not know one that the child adds.
    nodes_made = getattr(torch._C._autograd, "_get_sequence_nr", lambda: 0)()  # torch 2.0 does not say
    return device == "cpu" or not nodes_made


def start_method(isolation: str | None, device: str) -> str:
    return isolation or ("fork" if _can_fork(device) else "spawn")


class Lost(Exception):
    """The process crashed or hung."""

    def __init__(self, outcome: str, message: str) -> None:
        self.outcome, self.message = outcome, message


class Worker:
    """One backend in a child process. Raises `Unavailable` if it cannot be set up."""

    def __init__(self, setup: Setup, timeout: float, isolation: str | None = None) -> None:
        self._setup, self._timeout, self._isolation = setup, timeout, isolation
        self._backend = setup.adapter.make()
        self.progress: Progress = RawValue(Progress)
        self._log = tempfile.NamedTemporaryFile("rb", prefix="opinfo-")  # noqa: SIM115
        self._process: Any = None
        try:
            self.environment = self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> dict[str, str]:
        context: Any = multiprocessing.get_context(start_method(self._isolation, self._backend.device))
        self.progress.clear()
        self._pipe, childs_end = context.Pipe()
        self._pipe.send(self._setup)
        self._process = context.Process(target=enter, args=(self.progress, childs_end, self._log.name))
        # Python warns of forking beside any thread; xdist's and the BLAS pool's hold nothing that the child uses.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._process.start()
        childs_end.close()
        try:
            environment: dict[str, str] = self._receive(max(self._timeout, _LEAST_SETUP_SECONDS))
        except Lost as lost:
            raise Unavailable(f"its setup {lost.message}") from None
        return environment

    def begin(self, job: Job) -> None:
        """`collect` must follow."""
        self._job = job
        if self._process is not None:
            self._offer(job)

    def _offer(self, job: Job) -> None:
        with suppress(BrokenPipeError):  # a process that has died is found out when its reports are read
            self._pipe.send(job)

    def collect(self) -> Tally:
        total, settled = Tally(), dict[str, Fault | None]()
        while True:
            try:
                self._gather(self._job, total, settled)
                return total
            except DeviceLost as lost:
                sample, fault = lost.sample, lost.comparison.fault
            except Lost as lost:
                stage = self.progress.stage.decode()
                sample, fault = self.progress.sample.decode(), Fault(lost.outcome, stage, lost.message)
                last_called = self.progress.last_called.decode()
                if sample and self._is_late_damage(fault, settled):
                    note = "\nThat came after this sample's call, and the CPU reference alone does not crash."
                    sample, fault = last_called, Fault(lost.outcome, "release", lost.message + note)
                    total = Tally()  # which may hold that sample as a pass
            except Unavailable as error:
                total.problems.append(f"the backend could not be started again: {error}")
                return total
            if not sample or (sample in settled and settled[sample] == fault):
                total.problems.append(f"the backend's process was lost outside any sample: {fault and fault.message}")
                return total
            settled[sample] = fault

    def _gather(self, job: Job, total: Tally, settled: dict[str, Fault | None]) -> None:
        """Add to both what the process reports. A new process carries on after the rows that `total` holds."""
        if self._process is None:
            self._start()
            self._offer(replace(job, first_row=job.first_row + len(total.rows) * job.row_step, settled=settled))
        while not isinstance(report := self._receive(self._timeout), child.JobDone):
            if isinstance(report, Tally):
                total.add(report)
            else:
                settled.update(report)
        sys.stdout.write(self._read_log(report.log_size))
        total.add(report.rest)

    def _is_late_damage(self, fault: Fault, settled: dict[str, Fault | None]) -> bool:
        """A kernel can damage memory that only later code trips over. So the reference must crash on its own too."""
        if (fault.outcome, fault.stage) != ("crash", "reference") or self._backend.is_reference:
            return False
        try:
            self._gather(replace(self._job, on_cpu_alone=True), Tally(), dict(settled))
        except (Lost, Unavailable):
            return False
        self.stop()
        return True

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """`function(host, *args)` in the child. After `Lost`, the next call gets a new process."""
        if self._process is None:
            self._start()
        self._pipe.send((function, args))
        return self._receive(self._timeout)[0]

    def _receive(self, timeout: float) -> Any:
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
        try:
            message = self._pipe.recv()
        except (EOFError, OSError):
            raise self._crashed() from None
        if isinstance(message, Exception):
            self.stop()
            raise message
        return message

    def _read_log(self, end: int | None = None) -> str:
        return self._log.read(-1 if end is None else max(end - self._log.tell(), 0)).decode(errors="replace")

    def _crashed(self) -> Lost:
        self._process.join(5)
        code = self.stop()
        if start_method(self._isolation, self._backend.device) == "fork" and not self._backend.is_reference:
            # Any dispatch mode or compiler imports this, at a second for each new process. Forks inherit it.
            for module in ("torch._dynamo", *self._backend.preload):
                importlib.import_module(module)
        cause = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        last_words = self._read_log().strip().splitlines()[-_CRASH_LOG_LINES:]
        return Lost("crash", "\n".join([cause, *(f"  {line[:300]}" for line in last_words)]))

    def stop(self) -> int:
        """End the process and give its exit code. The next job gets a new one."""
        process, self._process = self._process, None
        if process is None or process.pid is None:
            return 0
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()
        self._pipe.close()
        return int(process.exitcode)

    def close(self) -> None:
        self.stop()
        self._log.close()
