"""What the operators that only move data have in common."""

from collections.abc import Callable, Sequence
from typing import Any

from opinfo import Case, OpInfo


def moves(name: str, cases: Sequence[Case], oracle: Callable[..., Any] | None = None, **options: Any) -> OpInfo:
    """A record whose result holds its inputs' very values, down to the sign of a zero."""
    return OpInfo(name, cases=cases, oracle=oracle, signed_zeros=True, **options)


def along(x: Any, dim: int, key: Any) -> tuple[Any, ...]:
    """The NumPy subscript that applies `key` to one dimension of `x`."""
    return (*[slice(None)] * (dim % x.ndim), key)


def replaced(x: Any, key: Any, values: Any) -> Any:
    """A copy of the array after `x[key] = values`."""
    result = x.copy()
    result[key] = values
    return result
