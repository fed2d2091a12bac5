"""Index and mask operands."""

from typing import Any

import numpy as np
import torch

from opinfo import T

# Which of these a bad index raises varies among torch's own kernels, so a backend may raise either.
BAD_INDEX = (IndexError, RuntimeError)


def index(*shape: int, below: int, low: int = 0, dtype: torch.dtype = torch.int64) -> T:
    """Indices that may repeat, and must where there are more of them than `below`."""
    return T(*shape, low=low, high=below, dtype=dtype)


def distinct(*shape: int, below: int, dim: int = 0, dtype: torch.dtype = torch.int64) -> T:
    """Indices that do not repeat along `dim`, for writes whose order is undefined."""

    def spread(drawn: torch.Tensor) -> torch.Tensor:
        ranks = drawn.argsort(dim=dim, stable=True)
        return (ranks * (below // shape[dim]) + drawn.narrow(dim, 0, 1)) % below

    return T(*shape, low=0, high=below, dtype=dtype, make=spread)


def at(values: object, dtype: torch.dtype = torch.int64, on_cpu: bool = False) -> T:
    """Literal indices."""
    return T(values=values, dtype=dtype, on_cpu=on_cpu)


def mask(*shape: int, values: object = None) -> T:
    """Half true, unless its values are given."""
    return T(*shape, values=values, dtype=torch.bool)


def coordinates(index: Any, dim: int) -> tuple[Any, ...]:
    """The NumPy subscript of the elements that `gather` reads and `scatter` writes."""
    axes = list(np.indices(index.shape, sparse=True))
    axes[dim] = index
    return tuple(axes)
