"""What the operators that only move data have in common.

Their results hold their inputs' very values, down to the sign of a zero, so their records set `signed_zeros`.
"""

from typing import Any


def along(x: Any, dim: int, key: Any) -> tuple[Any, ...]:
    """The NumPy subscript that applies `key` to one dimension of `x`."""
    return (*[slice(None)] * (dim % x.ndim), key)


def replaced(x: Any, key: Any, values: Any) -> Any:
    """A copy of the array after `x[key] = values`."""
    result = x.copy()
    result[key] = values
    return result
