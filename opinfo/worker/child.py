"""The main loop of a worker process."""

import ctypes
import faulthandler
import gc
import os
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import torch

from opinfo.backend import Compiler
from opinfo.errors import BadInput, Unavailable
from opinfo.outcomes import Tally
from opinfo.worker import ending
from opinfo.worker.host import Host, Setup
from opinfo.worker.job import DeviceLost, Exhausted, Job
from opinfo.worker.progress import Progress
from opinfo.worker.scratch import log_in

_REPORT_SECONDS = 0.05
_PR_SET_PDEATHSIG = 1
_NO_ERROR_DIALOGS = 0x8003


class JobDone(NamedTuple):
    rest: Tally  # of the rows that are not yet reported


class _ImportsAreProgress:
    """A finder that finds nothing. Much of torch is imported on first use, and that is no part of a sample's time."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._seen: set[str] = set()  # or a hang that keeps trying one import would never time out

    def find_spec(self, name: str, *_: object) -> None:
        self._progress.ticks += name not in self._seen
        self._seen.add(name)


def main(get_setup: Callable[[], Setup], progress: Progress, pipe: Connection, folder: str, parent: int) -> None:
    """Sends the environment, then for each job its tallies and `JobDone`; or the exception that ends the process."""
    _detach(folder, parent)
    sys.meta_path.insert(0, _ImportsAreProgress(progress))
    # OpenMP's threads do not survive a fork, and on small tensors they cost more than they give.
    torch.set_num_threads(1)
    gc.set_threshold(20_000)  # samples make many objects and few cycles
    try:
        setup = get_setup()
        if not (setup.shares_temporary_files or isinstance(setup.adapter.make(), Compiler)):  # whose caches are there
            tempfile.tempdir = folder
            os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), folder))
        host = Host(setup, progress)
        pipe.send(host.environment)
        while True:
            request = pipe.recv()
            if isinstance(request, Job):
                rest = _work(host, request, pipe)
                sys.stdout.flush()
                progress.clear()
                pipe.send(JobDone(rest))
            else:
                function, args = request
                pipe.send([function(host, *args)])
    except (BadInput, Unavailable, DeviceLost) as error:
        pipe.send(error)
    except Exception:
        pipe.send(RuntimeError(f"opinfo failed at {progress.sample.decode()}:\n{traceback.format_exc()}"))
    os._exit(0)


def _work(host: Host, job: Job, pipe: Connection) -> Tally:
    """Send tallies as rows are done. Rows that a crash leaves unreported are run again."""
    pending, sent = Tally(), time.monotonic()
    runner = host.runner(job)
    runner.on_settled = pipe.send
    try:
        for tally in runner.rows():
            pending.add(tally)
            # Waking the parent costs as much as a sample. A failure goes at once, since it may not repeat.
            if tally.failures or job.settled or time.monotonic() - sent > _REPORT_SECONDS:
                pipe.send(pending)
                pending, sent = Tally(), time.monotonic()
    except Exhausted:  # the next process must not spend its memory on the same samples
        pipe.send(pending)
        pipe.send(dict.fromkeys(runner.tally.passed) | {each.sample: each.fault for each in runner.tally.failures})
        raise
    with runner.watching_warnings():
        runner.watch.finish()
    return pending


def _detach(folder: str, parent: int) -> None:
    """Write to the log, dump no core, and never outlive the parent."""
    descriptor = os.open(log_in(folder), os.O_RDWR | os.O_APPEND | getattr(os, "O_BINARY", 0))
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.stdout = sys.stderr = open(descriptor, "w", buffering=1, encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
    faulthandler.disable()
    ending.forget()
    if sys.platform == "win32":  # a crash would wait for someone to close its dialog
        ctypes.windll.kernel32.SetErrorMode(_NO_ERROR_DIALOGS)
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.setsid()  # so that the parent can kill all that a backend starts, compilers included
    if sys.platform == "linux":  # works even when a hung kernel holds the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    else:
        threading.Thread(target=_exit_with, args=[parent], daemon=True).start()


def _exit_with(parent: int) -> None:
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    ending.kill_descendants(os.getpid())
    os._exit(1)
