"""Where a worker process begins. A spawned one has yet to import torch, so this file must not."""

from multiprocessing.connection import Connection

from opinfo.startup import import_quickly
from opinfo.worker.progress import Progress


def enter(progress: Progress, pipe: Connection, folder: str) -> None:
    # In a fork too, for its `gc.freeze`: collections would otherwise walk all of torch, and copy its pages.
    child = import_quickly("opinfo.worker.child")
    # As an argument, the setup would be unpickled, and so import torch, before this function runs.
    child.main(pipe.recv(), progress, pipe, folder)
