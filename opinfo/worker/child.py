"""The main loop of a worker process."""

import ctypes
import faulthandler
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection
from typing import NamedTuple

import torch

from opinfo.errors import BadInput, Unavailable
from opinfo.outcomes import Tally
from opinfo.worker.host import Host, Setup
from opinfo.worker.job import DeviceLost, Job
from opinfo.worker.progress import Progress

_REPORT_SECONDS = 0.05
_PR_SET_PDEATHSIG = 1


class JobDone(NamedTuple):
    rest: Tally  # of the rows that are not yet reported
    log_size: int  # what is printed after this belongs to later jobs


def main(setup: Setup, progress: Progress, pipe: Connection, log: str) -> None:
    """Sends the environment, then for each job its tallies and `JobDone`; or the exception that ends the process."""
    _detach(log)
    # OpenMP's threads do not survive a fork, and on small tensors they cost more than they give.
    torch.set_num_threads(1)
    gc.set_threshold(20_000)  # samples make many objects and few cycles
    try:
        host = Host(setup, progress)
        pipe.send(host.environment)
        while True:
            request = pipe.recv()
            if isinstance(request, Job):
                rest = _work(host, request, pipe)
                sys.stdout.flush()
                progress.clear()
                pipe.send(JobDone(rest, os.path.getsize(log)))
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
    for tally in runner.rows():
        pending.add(tally)
        # Waking the parent costs as much as a sample. A failure goes at once, since it may not repeat.
        if tally.failures or job.settled or time.monotonic() - sent > _REPORT_SECONDS:
            pipe.send(pending)
            pending, sent = Tally(), time.monotonic()
    return pending


def _detach(log: str) -> None:
    """Write to the log, dump no core, and never outlive the parent."""
    descriptor = os.open(log, os.O_RDWR | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.stdout = sys.stderr = open(descriptor, "w", buffering=1, errors="backslashreplace")  # noqa: SIM115
    faulthandler.disable()
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.setsid()  # so that the parent can kill all that a backend starts, compilers included
    if sys.platform == "linux":  # works even when a hung kernel holds the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    else:
        threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
