"""End a worker with all that it started, also when this process is told to terminate."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
# With what abort() ends a process.
ABORT_CODES = (3, 0xC0000409) if sys.platform == "win32" else (-signal.SIGABRT,)

# By the process that owns them, since a fork inherits this and the handlers.
_cleanups: list[tuple[int, Callable[[], None]]] = []


def describe_exit(code: int) -> str:
    if code >= 0:  # Windows tells of a crash with a status such as 0xc0000005
        return f"exited with status {code if code < 2**31 else hex(code)}"
    return f"was killed by {next((each.name for each in signal.Signals if each == -code), f'signal {-code}')}"


def kill_descendants(pid: int) -> None:
    """Also those that have left its process group, and on Windows, which has none."""
    import psutil  # slow to import

    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def terminate_children() -> None:
    import psutil

    for process in psutil.Process().children():
        with suppress(psutil.Error):
            process.terminate()


def kill_group(pid: int) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def on_termination(cleanup: Callable[[], None]) -> None:
    """A signal that the program handles or ignores stays the program's."""
    _cleanups.append((os.getpid(), cleanup))
    _replace_handlers(signal.SIG_DFL, _terminate)


def forget(cleanup: Callable[[], None] | None = None) -> None:
    """That cleanup, and any that a fork has inherited."""
    _cleanups[:] = [(pid, each) for pid, each in _cleanups if pid == os.getpid() and each != cleanup]
    if not _cleanups:
        _replace_handlers(_terminate, signal.SIG_DFL)


def _replace_handlers(old: object, new: Callable[[int, object], None] | signal.Handlers) -> None:
    for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
        if signal.getsignal(number) == old:
            signal.signal(number, new)


def _terminate(number: int, _: object) -> None:
    for pid, cleanup in list(_cleanups):
        if pid == os.getpid():
            with suppress(Exception):  # the signal may have come in the middle of the same cleanup
                cleanup()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
