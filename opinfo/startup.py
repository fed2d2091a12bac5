"""Start quickly. Most of a short run is the import of torch."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


@contextmanager
def paused_gc() -> Iterator[None]:
    """Importing torch and the tables makes a million objects that all live on; collecting among them finds nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def import_quickly(name: str) -> ModuleType:
    """Import a module that may import torch."""
    with paused_gc():
        return import_module(name)
