"""What the tables of matrix products share."""

import math

import torch

from opinfo import ALL, BOOL, FLOATS, T, other_dtype

SIGNED = ALL - BOOL - {torch.uint8}
# For rows whose cost is their data: the dtypes that models multiply in.
MODEL_FLOATS = FLOATS - {torch.float64}

# Reasons for `without`.
REGROUPED = "whether an infinity meets its negative depends on which product or sum comes first"
UNCHECKED = "the CPU skips its check of the dtypes here, and a backend is right to refuse mixed ones"
ZERO_ALPHA = "BLAS does not read the matrices when alpha is 0, and other kernels multiply them by 0"


def other(*shape: int) -> T:
    """An operand that does not have the dtype under test."""
    return T(*shape, dtype=other_dtype)


def nans(*shape: int) -> T:
    return T(*shape, values=math.nan)
