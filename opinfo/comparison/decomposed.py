"""Make a call through PyTorch's own decompositions, which are written in Python and apart from the CPU's kernels."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode

from opinfo.result import Result

_PLUMBING = re.compile(r"new_\w+|\w+_like|clone|copy|_to_copy|_unsafe_view|_local_scalar_dense|fill|zero")


class _NoDecomposition(Exception):
    pass


@cache
def _name(kernel: OpOverload) -> str:
    """The same for all its overloads, in place or not, and for the primitive that only calls it."""
    return str(kernel.overloadpacket.__name__).removesuffix("_")


@cache
def _only_moves_data(kernel: OpOverload) -> bool:
    """Views, copies and new tensors, which are no operator's real work."""
    schema = kernel._schema
    is_view = any(each.alias_info and not each.alias_info.is_write for each in schema.returns)
    takes_tensor = any("Tensor" in str(each.type) for each in schema.arguments)
    return is_view or not takes_tensor or bool(_PLUMBING.fullmatch(_name(kernel)))


@cache
def _is_primitive(kernel: OpOverload) -> bool:
    """Its decomposition leads straight back to it."""
    return hasattr(torch.ops.prims, _name(kernel))


class _Mode(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # to skip it, torch would import it, which takes seconds


class _Noting(_Mode):
    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()

    def __torch_dispatch__(self, func: OpOverload, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        self.names.add(_name(func))
        # Called as an operator, a primitive takes several times as long, and imports the compiler.
        return getattr(func, "impl_aten", func)(*args, **kwargs or {})


class _Decomposing(_Mode):
    """Below autograd, so that the kernels of a backward pass are replaced too."""

    has_replaced = False

    def __torch_dispatch__(self, func: OpOverload, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if _only_moves_data(func) or _is_primitive(func):
            return func(*args, **kwargs or {})
        if func not in decomposition_table:
            raise _NoDecomposition
        with _Noting() as called:
            returned = decomposition_table[func](*args, **kwargs or {})
        if returned is NotImplemented:
            raise _NoDecomposition
        self.has_replaced |= _name(func) not in called.names
        return returned


def decomposed(call: Callable[[], Result]) -> Result | None:
    """None if one of its kernels has no decomposition, or if theirs only call them again."""
    try:
        with _Decomposing() as mode:
            result = call()
    except Exception:  # a decomposition need not take all that its kernel takes
        return None
    return result if mode.has_replaced else None
