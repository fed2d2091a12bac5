"""The reductions of operators that combine values at indices."""

from typing import Any

import numpy as np

from opinfo import ALL, HALVES

# Kernels add into the destination term by term, in its own dtype, and a half cannot count a thousand terms that way.
LONG_SUMS = ALL - HALVES

COMBINE = {"sum": np.add, "prod": np.multiply, "mean": np.add, "amax": np.maximum, "amin": np.minimum}


def reduced_at(x: Any, key: Any, values: Any, reduce: str, include_self: bool = True) -> Any:
    """Combine `values` into `x[key]`, in place. The key may name an element many times."""
    if not include_self:
        # A maximum or a minimum may start from any of its own terms.
        x[key] = {"sum": 0, "mean": 0, "prod": 1}.get(reduce, values)
    COMBINE[reduce].at(x, key, values)
    if reduce != "mean":
        return x
    counts = np.full(x.shape, int(include_self))
    np.add.at(counts, key, 1)
    return (np.floor_divide if x.dtype.kind in "iu" else np.divide)(x, np.maximum(counts, 1))
