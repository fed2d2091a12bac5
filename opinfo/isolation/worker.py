"""The side that asks: runs a job to its end, through as many processes as that takes."""

import importlib
import multiprocessing
import os
import signal
import sys
import tempfile
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.sharedctypes import RawValue
from typing import Any

import torch

from opinfo.checking.job import DeviceLost, Job
from opinfo.checking.progress import Progress
from opinfo.errors import Unavailable
from opinfo.isolation import child
from opinfo.isolation.entry import enter
from opinfo.isolation.host import Setup
from opinfo.outcomes import Fault, Tally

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
        self._agenda: deque[Job] = deque()  # asked for, and not yet collected
        try:
            self.environment = self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> dict[str, str]:
        context: Any = multiprocessing.get_context(start_method(self._isolation, self._backend.device))
        self.progress.sample = b""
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

    def begin(self, jobs: Iterable[Job]) -> None:
        """Set the process to work on these in turn, in place of any others. `collect` must follow for each."""
        if self._agenda:
            self.stop()
            self._log.seek(0, os.SEEK_END)
        self._agenda = deque(jobs)
        if self._process is not None:
            self._offer(*self._agenda)

    def _offer(self, *jobs: Job) -> None:
        with suppress(BrokenPipeError):  # a process that has died is found out when its reports are read
            self._pipe.send(list(jobs))

    def collect(self) -> Tally | None:
        """The outcomes of the first job on the agenda, or None if another process has claimed it."""
        job, total = self._agenda.popleft(), Tally()
        while True:
            try:
                if self._process is None:
                    self._start()
                    self._offer(job, *self._agenda)
                while not isinstance(report := self._receive(self._timeout), child.JobDone):
                    if isinstance(report, dict):
                        job = replace(job, settled={**job.settled, **report})
                        continue
                    rows, tally = report
                    total.add(tally)
                    job = replace(job, first_row=job.first_row + rows * job.row_step)
                sys.stdout.write(self._read_log(report.log_size))
                if report.rest is None:
                    return None
                total.add(report.rest)
                return total
            except DeviceLost as lost:
                sample, fault = lost.sample, lost.fault
            except Lost as lost:
                sample, fault = (
                    self.progress.sample.decode(),
                    Fault(lost.outcome, self.progress.stage.decode(), lost.message),
                )
            except Unavailable as error:
                total.problems.append(f"the backend could not be started again: {error}")
                return total
            if not sample or (sample in job.settled and job.settled[sample] == fault):
                total.problems.append(f"the backend's process was lost outside any sample: {fault and fault.message}")
                return total
            job = replace(job, settled={**job.settled, sample: fault}, claim=None)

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
