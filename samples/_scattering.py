"""The reductions of operators that combine values at indices."""

from typing import Any, Literal, NamedTuple

import numpy as np
import torch

from opinfo import ALL, HALVES

from ._dtypes import NUMBERS, REAL

# Kernels add into the destination term by term, in its own dtype, and a half cannot count a thousand terms that way.
LONG_SUMS = ALL - HALVES


class Reduction(NamedTuple):
    combine: np.ufunc
    accuracy: Literal["exact", "accumulated"]
    dtypes: frozenset[torch.dtype]


REDUCTIONS = {
    "sum": Reduction(np.add, "accumulated", ALL),
    "prod": Reduction(np.multiply, "accumulated", ALL),
    "mean": Reduction(np.add, "accumulated", NUMBERS),
    "amax": Reduction(np.maximum, "exact", REAL),
    "amin": Reduction(np.minimum, "exact", REAL),
}


def reduced_at(x: Any, key: Any, values: Any, reduce: str, include_self: bool = True) -> Any:
    """Combine `values` into `x[key]`, in place. The key may name an element many times."""
    if not include_self:
        # A maximum or a minimum may start from any of its own terms.
        x[key] = {"sum": 0, "mean": 0, "prod": 1}.get(reduce, values)
    REDUCTIONS[reduce].combine.at(x, key, values)
    if reduce != "mean":
        return x
    counts = np.full(x.shape, int(include_self))
    np.add.at(counts, key, 1)
    return (np.floor_divide if x.dtype.kind in "iu" else np.divide)(x, np.maximum(counts, 1))
