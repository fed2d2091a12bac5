"""One child process at a time: start it, talk to it, notice that it has crashed or hung, and end it."""

import multiprocessing
import os
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from opinfo.worker import ending
from opinfo.worker.entry import enter, progress_in
from opinfo.worker.host import Setup
from opinfo.worker.scratch import Scratch
from opinfo.worker.spawning import Spawned


class Lost(Exception):
    """The process crashed or hung."""

    def __init__(self, outcome: str, message: str, code: int = 0) -> None:
        self.outcome, self.message, self.code = outcome, message, code


class Link:
    def __init__(self, may_have_children: bool) -> None:
        self._may_have_children = may_have_children
        self.scratch = Scratch()
        self.progress = progress_in(self.scratch.path)
        self._process: Any = None

    @property
    def is_up(self) -> bool:
        return self._process is not None

    def start(self, setup: Setup, method: str) -> None:
        """A fork inherits the setup, so only a spawn needs one that can be pickled."""
        self.progress.clear()
        self._pipe, childs_end = multiprocessing.Pipe()
        with childs_end:
            if method == "spawn":
                self._process = Spawned(setup, childs_end, self.scratch.path)
                return
            arguments = (lambda: setup, childs_end, self.scratch.path, os.getpid())
            self._process = multiprocessing.get_context("fork").Process(target=enter, args=arguments)
            # Python warns of forking beside any thread; xdist's and the BLAS pool's hold nothing that the child uses.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._process.start()

    def send(self, request: object) -> None:
        with suppress(ConnectionError):  # a process that has died is found out when its reports are read
            self._pipe.send(request)

    def ask(self, timeout: float, function: Callable[..., Any], *args: Any) -> Any:
        self.send((function, args))
        return self.receive(timeout)[0]

    def receive(self, timeout: float) -> Any:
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
        lines = [ending.describe_exit(code), *(f"  {line}" for line in self.scratch.last_words())]
        return Lost("crash", "\n".join(lines), code)

    def stop(self) -> int:
        """End the process and give its exit code."""
        if (process := self._process) is None or process.pid is None:
            self._process = None
            return 0
        if self._may_have_children and process.is_alive():
            ending.kill_descendants(process.pid)
        ending.kill_group(process.pid)
        process.kill()
        process.join()
        self._process = None
        self._pipe.close()
        return int(process.exitcode)
