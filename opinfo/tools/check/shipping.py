"""Take a user's functions to a new interpreter, wherever they were defined."""

import io
import linecache
import pickle
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, reduce
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, Generic, TypeVar

import cloudpickle
import torch

from opinfo.errors import Unavailable, summarize

_Content = TypeVar("_Content")
# While a worker imports the user's modules, a call of `check` at the top level of one must do nothing.
is_unpacking = False


def is_importable(name: str) -> bool:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    return name != "__main__" and spec is not None and not name.startswith("_opinfo_")


def _attribute(module: str, path: str) -> Any:
    return reduce(getattr, path.split("."), import_module(module))


def _jit_again(function: FunctionType, file: str, lines: list[str]) -> Any:
    """Triton reads the source, which in a notebook is in no file."""
    linecache.cache.setdefault(file, (0, None, lines, file))
    return import_module("triton").jit(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Sends by name what a module holds, such as a compiled kernel that a lambda calls."""

    def __init__(self, file: io.BytesIO, scope: Mapping[str, Any]) -> None:
        super().__init__(file)
        self._homes: dict[int, tuple[str, str]] = {}
        self._note(scope)

    def _note(self, scope: Mapping[str, Any]) -> None:
        if is_importable(module := str(scope.get("__name__"))):
            # The user may have changed a module's weights since it was imported.
            own = {
                name: value for name, value in scope.items() if not isinstance(value, torch.nn.Module | FunctionType)
            }
            self._homes |= {id(v): (module, name) for name, v in own.items() if callable(v) and not isinstance(v, type)}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            self._note(value.__globals__)
        if isinstance(value, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
            return _attribute, ("torch", f"ops.{value}")
        if isinstance(value, torch._ops._OpNamespace):
            return _attribute, ("torch", f"ops.{value.name}")
        if isinstance(value, ModuleType) and type(value) is not ModuleType:  # as `torch.ops` is
            return import_module, (value.__name__,)
        if id(value) in self._homes:
            return _attribute, self._homes[id(value)]
        kind = type(value)
        if inner := getattr(value, "_init_fn", None) if kind.__name__ == "CustomOpDef" else None:
            return _attribute, (inner.__module__, inner.__qualname__)
        if kind.__module__.startswith("triton.") and kind.__name__ in ("JITFunction", "InterpretedFunction"):
            file = value.fn.__code__.co_filename
            return _jit_again, (value.fn, file, linecache.getlines(file))
        if isinstance(value, torch.Tensor) and value.grad_fn:
            return torch.Tensor.detach, (value.detach(),)
        return super().reducer_override(value)


def dumps(content: Any, scope: Mapping[str, Any]) -> bytes:
    _Pickler(file := io.BytesIO(), scope).dump(content)
    return file.getvalue()


def imports_of(scope: Mapping[str, Any]) -> list[str]:
    """The calling module and what it has imported, since an import may register an operator or a device."""
    names = [value.__name__ for value in scope.values() if isinstance(value, ModuleType)]
    return [name for name in dict.fromkeys([str(scope.get("__name__")), *names]) if is_importable(name)]


class Parcel(Generic[_Content]):
    """A fork inherits the content. It is pickled only for a new interpreter, and then once."""

    def __init__(self, content: _Content, scope: Mapping[str, Any]) -> None:
        self.content, self.scope = content, scope

    @cached_property
    def _packed(self) -> bytes:
        try:
            return dumps(self.content, self.scope)
        except Exception as error:
            raise Unavailable(f"it cannot be pickled: {summarize(error)}") from error

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return _unpack, (self._packed, imports_of(self.scope), sorted(torch.ops.loaded_libraries))


def _unpack(packed: bytes, modules: list[str], libraries: list[str]) -> Parcel[Any]:
    global is_unpacking
    is_unpacking = True
    try:
        with warnings.catch_warnings(action="ignore"):
            for name in modules:
                with suppress(ImportError):  # the kernel may not need it
                    import_module(name)
            for library in set(libraries) - torch.ops.loaded_libraries:
                torch.ops.load_library(library)
            return Parcel(pickle.loads(packed), {})
    except Exception as error:
        raise Unavailable(f"a new process cannot load it: {summarize(error)}") from error
    finally:
        is_unpacking = False
