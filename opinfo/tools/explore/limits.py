"""Bounds on what the CPU may spend on one call. A changed argument can ask for any time and any memory."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

# The exit code of a process that has run out of time here.
TOO_SLOW = -getattr(signal, "SIGPROF", 1000)
_SECONDS, _BYTES = 4, 2**30


@contextmanager
def bounded() -> Iterator[None]:
    """Past the memory an allocation fails, and past the time the process ends. Never around a call of the backend."""
    with ExitStack() as undo:
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, _SECONDS)  # which counts CPU time, so load does not matter
            undo.callback(signal.setitimer, signal.ITIMER_PROF, 0)
        if sys.platform == "linux":
            import resource

            usual, most = resource.getrlimit(resource.RLIMIT_AS)
            limit = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize() + _BYTES
            if usual == resource.RLIM_INFINITY or limit < usual:
                resource.setrlimit(resource.RLIMIT_AS, (limit, most))
                undo.callback(resource.setrlimit, resource.RLIMIT_AS, (usual, most))
        yield
