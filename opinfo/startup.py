"""Start quickly. Most of a short run is the import of torch."""

import gc
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])
_STACK_SLOTS = 2**16


def with_stack_room(function: _Function) -> _Function:
    """Keep the frames of all that the function calls in one block of memory.

    CPython maps 16 KiB for a frame that does not fit, and unmaps it on return, so a loop at the wrong depth makes two
    system calls a turn. A huge frame gets a block of twice its size, whose pages cost nothing until they are used.
    """
    function.__code__ = function.__code__.replace(co_stacksize=_STACK_SLOTS)
    return function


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


@with_stack_room
def import_quickly(name: str) -> ModuleType:
    """Import a module that may import torch."""
    with paused_gc(), _modules_from_frames():
        return import_module(name)


@contextmanager
def _modules_from_frames() -> Iterator[None]:
    """As it loads, torch asks for the modules of some frames. `inspect` would resolve every module's path to answer."""
    search = inspect.getmodule

    def getmodule(object: Any, _filename: str | None = None) -> ModuleType | None:
        if inspect.isframe(object):
            module = sys.modules.get(object.f_globals.get("__name__", ""))
            if getattr(module, "__file__", None) == object.f_code.co_filename:
                return module
        return search(object, _filename)

    inspect.getmodule = getmodule
    try:
        yield
    finally:
        inspect.getmodule = search
