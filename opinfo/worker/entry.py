"""Where a worker process begins. A spawned one has yet to import torch, so this file must not."""

import ctypes
import mmap
import os
import pickle
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from opinfo.startup import import_quickly
from opinfo.worker.progress import Progress


def progress_in(folder: str) -> Progress:
    """The same memory in each process that asks."""
    with Path(folder, "progress").open("a+b") as file:
        if not file.tell():
            file.truncate(ctypes.sizeof(Progress))
        return Progress.from_buffer(mmap.mmap(file.fileno(), 0))


def setup_in(folder: str) -> Path:
    return Path(folder, "setup.pickle")


def enter(get_setup: Callable[[], Any], pipe: Connection, folder: str, parent: int) -> None:
    # In a fork too, for its `gc.freeze`: collections would otherwise walk all of torch, and copy its pages.
    import_quickly("opinfo.worker.child").main(get_setup, progress_in(folder), pipe, folder, parent)


def enter_spawned(handle: str, folder: str, parent: str) -> None:
    pipe = pickle.loads(bytes.fromhex(handle)) if sys.platform == "win32" else Connection(int(handle))
    if sys.platform != "win32":
        os.set_inheritable(pipe.fileno(), False)
    enter(lambda: pickle.loads(setup_in(folder).read_bytes()), pipe, folder, int(parent))
