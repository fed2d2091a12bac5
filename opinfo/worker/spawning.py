"""A worker in a new interpreter. That of `multiprocessing` would run the user's whole script a second time."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler

from opinfo.worker.entry import setup_in

_PROGRAM = """\
import sys
sys.path[:], arguments, sys.argv[1:] = sys.argv[4:], sys.argv[1:4], []
from opinfo.worker.entry import enter_spawned
enter_spawned(*arguments)"""


class Spawned:
    """Has the members of a `multiprocessing.Process` that has started."""

    def __init__(self, setup: object, pipe: Connection, folder: str) -> None:
        setup_in(folder).write_bytes(pickle.dumps(setup))
        inherited = [] if sys.platform == "win32" else [pipe.fileno()]
        handle = str(inherited[0]) if inherited else ForkingPickler.dumps(pipe).hex()
        command = [sys.executable, "-c", _PROGRAM, handle, folder, str(os.getpid()), *map(str, sys.path)]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=inherited)
        self.pid, self.kill = self._process.pid, self._process.kill

    @property
    def exitcode(self) -> int | None:
        return self._process.poll()

    def is_alive(self) -> bool:
        return self.exitcode is None

    def join(self, timeout: float | None = None) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout)
