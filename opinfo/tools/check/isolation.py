"""Find a process in which the kernel runs as it does in the user's, and whose crash the user's survives."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from opinfo.errors import BadInput, Unavailable
from opinfo.outcomes import Tally
from opinfo.tools.check.hosting import KernelSetup
from opinfo.tools.check.survey import try_example
from opinfo.worker.forking import start_method
from opinfo.worker.in_process import InProcess
from opinfo.worker.job import Job
from opinfo.worker.process import Lost, Worker

_MOST_SECONDS_IN_A_FORK = 20


class Isolated(Worker):
    notes: tuple[str, ...] = ()

    def run(self, job: Job) -> Tally:
        self.begin(job)
        return self.collect()

    def works(self) -> bool:
        """A fork that hangs has most likely lost a thread, and is not worth the whole wait."""
        seconds = min(self._timeout, _MOST_SECONDS_IN_A_FORK) if self._isolation == "fork" else self._timeout
        return bool(self._link.ask(seconds, try_example))


class Unprotected(InProcess):
    notes: tuple[str, ...] = ()

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(self._host, *args)

    prepare = call


Process = Isolated | Unprotected


def _has_pool() -> bool:
    """Of threads. Daemons only watch, as those of notebooks and test runners do."""
    return any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread())


def _methods(device: str) -> list[str]:
    """The likeliest first. A fork has none of this process's threads, for which a kernel might wait."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return ["spawn"]
    is_safe = start_method(None, device) == "fork" and not _has_pool()
    return ["fork", "spawn"] if is_safe else ["spawn", "fork"]


@contextmanager
def process_for(setup: KernelSetup, timeout: float) -> Iterator[Process]:
    with closing(_start(setup, timeout)) as process:
        yield process


def _start(setup: KernelSetup, timeout: float) -> Process:
    """The first kind of process in which the example works. If it works in none, the fault is the kernel's."""
    device, reasons = setup.adapter.make().device, list[str]()
    raised: list[str] = []  # the methods under which the example raised an error
    lost: list[str] = []
    for method in _methods(device):
        try:
            worker = Isolated(setup, timeout, method)
        except Unavailable as error:
            reasons.append(str(error))
            continue
        with ExitStack() as stack:
            stack.callback(worker.close)
            try:
                if worker.works():
                    stack.pop_all()
                    return worker
                raised.append(method)
            except Lost as loss:
                lacks_threads = (method, loss.outcome) == ("fork", "timeout") and _has_pool()
                (raised if lacks_threads else lost).append(method)
    if not lost and (here := _here(setup, reasons, has_choice=bool(raised))):
        return here
    if not lost and not raised:
        raise BadInput(f"device {device!r} is unavailable: {reasons[-1]}")
    return Isolated(setup, timeout, (lost or raised)[0])


def _here(setup: KernelSetup, reasons: list[str], has_choice: bool) -> Unprotected | None:
    try:
        process = Unprotected(setup)
    except Unavailable as error:
        reasons.append(str(error))
        return None
    if has_choice and not process.call(try_example):
        return None
    why = reasons[0] if reasons else "it works in no other"
    process.notes = (f"It ran in this process, which a crash would have ended, since {why}.",)
    return process
