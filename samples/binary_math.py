"""Elementwise functions of two tensors, other than arithmetic and comparisons."""

from typing import Any

import numpy as np
import torch

from opinfo import FLOATS, INTS, Case, OpInfo, T, other_dtype

from ._binary import BINARY_TO_5D, BINARY_TO_6D, BINARY_TO_65537, EDGE_PAIRS
from ._dtypes import FULL_FLOATS, INEXACT, REAL

# fmt: off
LDEXP = [
    Case("vector",           T(67),                      T(67, low=-6, high=7, dtype=torch.int32)).exhaustive(),
    Case("same_dtype",       T(19),                      T(19, values=[*range(5), *range(7), *range(7)])),
    Case("broadcast_both",   T(2, 1, 5),                 T(3, 1, low=-6, high=7, dtype=torch.int64)),
    Case("0d",               T(),                        T(low=-6, high=7, dtype=torch.int32)),
    Case("empty",            T(0),                       T(1)),
    Case("large_exponents",  T(19, low=1, high=2),       T(19, low=-99, high=99, dtype=torch.int32)).only(FULL_FLOATS),
]
XLOGY = [
    Case("positive",         T(3, 7),                    T(3, 7, low=0.1, high=9)),
    Case("scalar_input",     2,                          T(19, low=0.1, high=9)),
    Case("scalar_other",     T(19),                      2.5),
]
LOGADDEXP = [
    Case("far_apart",        T(19, low=-900, high=900),  T(19, low=-900, high=900)).only(FLOATS),
]
HEAVISIDE = [
    Case("at_zero",          T(values=[[0], [1], [0]]),  T(5)),
    Case("different_dtypes", T(5),                       T(5, dtype=other_dtype)).raises(RuntimeError),
]
DIVISORS = [
    Case("zeros_and_signs",  T(values=[[0], [6], [-9]]), T(values=[0, 4, -6, 9])).only(INTS - {torch.uint8}),
    Case("past_float32",     T(values=[2**24 + 1, 3 * 2**25 + 3]), T(values=[3])).only(torch.int32, torch.int64),
]
PAST_FLOAT64 = Case("past_float64", T(19, low=2**54, high=2**60), T(19, low=-2**60, high=-2**54)).only(torch.int64)
POLAR = [
    Case("many_turns",       T(19, low=0, high=4),       T(19, low=-500, high=500)),
]
# fmt: on

NO_DERIVATIVE = {"backward": "It has no derivative."}
OVERFLOWS = dict.fromkeys(["extreme", "wide"], "A result that the dtype cannot hold is undefined.")


def numpy_complex(real: Any, imag: Any) -> Any:
    return np.stack(np.broadcast_arrays(real, imag), -1).view(complex)[..., 0]


def polar_coordinates(magnitude: Any, angle: Any) -> Any:
    """A magnitude that is negative or NaN is undefined, and so is an infinite angle."""
    if not all(isinstance(each, torch.Tensor) and each.is_floating_point() for each in (magnitude, angle)):
        return {}  # it is refused
    return {0: magnitude.abs().masked_fill(magnitude.isnan(), 3), 1: angle.masked_fill(angle.isinf(), -3)}


# fmt: off
RECORDS = [
    OpInfo("maximum",    cases=[*BINARY_TO_65537, EDGE_PAIRS],                  dtypes=REAL, oracle=np.maximum),
    OpInfo("minimum",    cases=[*BINARY_TO_65537, EDGE_PAIRS],                  dtypes=REAL, oracle=np.minimum),
    OpInfo("fmax",       cases=[*BINARY_TO_5D, EDGE_PAIRS],                     dtypes=REAL, oracle=np.fmax),
    OpInfo("fmin",       cases=[*BINARY_TO_5D, EDGE_PAIRS],                     dtypes=REAL, oracle=np.fmin),
    OpInfo("atan2",      cases=[*BINARY_TO_6D, EDGE_PAIRS],                     dtypes=REAL, accuracy="elementwise",
           signed_zeros=True, oracle=np.arctan2),
    OpInfo("hypot",      cases=[*BINARY_TO_5D, EDGE_PAIRS],                     dtypes=FLOATS, accuracy="elementwise",
           oracle=np.hypot),
    OpInfo("copysign",   cases=[*BINARY_TO_5D, EDGE_PAIRS],                     dtypes=REAL, signed_zeros=True),
    OpInfo("nextafter",  cases=[*BINARY_TO_5D, EDGE_PAIRS],                     dtypes=FLOATS, signed_zeros=True),
    OpInfo("ldexp",      cases=LDEXP,                                           accuracy="elementwise"),
    # max + log1p(...) cancels where the result is near 0.
    OpInfo("logaddexp",  cases=[*BINARY_TO_5D, *LOGADDEXP, EDGE_PAIRS],         dtypes=INEXACT, accuracy="elementwise",
           cancels=True),
    OpInfo("logaddexp2", cases=[*BINARY_TO_5D, *LOGADDEXP, EDGE_PAIRS],         dtypes=FLOATS, accuracy="elementwise",
           cancels=True, oracle=np.logaddexp2),
    OpInfo("xlogy",      cases=[*BINARY_TO_5D, *XLOGY, EDGE_PAIRS],             dtypes=REAL, accuracy="elementwise"),
    OpInfo("heaviside",  cases=BINARY_TO_5D + HEAVISIDE,                        dtypes=REAL,
           oracle=lambda x, values: np.where(x == 0, values, x > 0), without=NO_DERIVATIVE),
    OpInfo("gcd",        cases=[*BINARY_TO_5D, *DIVISORS, PAST_FLOAT64],        dtypes=INTS, accuracy="elementwise",
           domain=(-99, 99), oracle=np.gcd, without=OVERFLOWS),
    OpInfo("lcm",        cases=BINARY_TO_5D + DIVISORS,                         dtypes=INTS, accuracy="elementwise",
           domain=(-11, 11), oracle=np.lcm, without=OVERFLOWS),
    # Two halves make a complex32, which torch hardly supports.
    OpInfo("complex",    cases=[row.only(FULL_FLOATS) for row in BINARY_TO_5D], dtypes=FULL_FLOATS,
           oracle=numpy_complex),
    OpInfo("polar",      cases=BINARY_TO_5D + POLAR, defined=polar_coordinates,
           dtypes=FULL_FLOATS, accuracy="elementwise", domain=(0, 4), oracle=lambda r, angle: r * np.exp(1j * angle)),
]
# fmt: on
