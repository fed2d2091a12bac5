"""Find a process in which the kernel runs as it does in the user's, and whose crash the user's survives."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from opinfo.errors import BadInput, Unavailable
from opinfo.outcomes import Tally
from opinfo.tools.check.hosting import KernelSetup
from opinfo.tools.check.survey import try_example
from opinfo.worker.forking import start_method
from opinfo.worker.in_process import InProcess
from opinfo.worker.job import DeviceLost, Job
from opinfo.worker.process import Lost, Worker


class Isolated(Worker):
    notes: tuple[str, ...] = ()

    def run(self, job: Job) -> Tally:
        self.begin(job)
        return self.collect()


class Unprotected(InProcess):
    notes: tuple[str, ...] = ()

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(self._host, *args)

    prepare = call


Process = Isolated | Unprotected


def _methods(device: str) -> list[str]:
    """The likeliest first. A fork has none of this process's threads, for which a kernel might wait."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return ["spawn"]
    is_safe = start_method(None, device) == "fork" and threading.active_count() == 1
    return ["fork", "spawn"] if is_safe else ["spawn", "fork"]


@contextmanager
def process_for(setup: KernelSetup, timeout: float) -> Iterator[Process]:
    with closing(_start(setup, timeout)) as process:
        yield process


def _start(setup: KernelSetup, timeout: float) -> Process:
    """The first kind of process in which the example works. If it works in none, the fault is the kernel's."""
    device, reasons, started = setup.adapter.make().device, [], []
    for method in _methods(device):
        try:
            worker = Isolated(setup, timeout, method)
        except Unavailable as error:
            reasons.append(str(error))
            continue
        try:
            is_fine = worker.call(try_example)
        except (Lost, DeviceLost):
            is_fine, started = False, [*started, (method, True)]
        except BaseException:
            worker.close()
            raise
        else:
            started.append((method, False))
        if is_fine:
            return worker
        worker.close()
    is_lethal = any(was_lost for _, was_lost in started)
    if not is_lethal and (here := _here(setup, reasons, has_choice=bool(started))):
        return here
    if not started:
        raise BadInput(f"device {device!r} is unavailable: {reasons[-1]}")
    return Isolated(setup, timeout, max(started, key=lambda each: each[1])[0])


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
