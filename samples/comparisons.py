"""Comparisons, element by element and of whole tensors."""

import operator
from typing import Any

import numpy as np
import torch

from opinfo import FLOATS, INTS, Case, OpInfo, T, other_dtype

from ._binary import BINARY_TO_5D, BINARY_TO_65537, EDGE_PAIRS, EDGES, SAME_OPERAND
from ._dtypes import FULL_FLOATS, REAL, TILED

INF, NAN = float("inf"), float("nan")


def ramp(*shape: int, bump_at: int | None = None) -> T:
    """The same values in every operand, but for the element at one flat index."""

    def make(values: torch.Tensor) -> torch.Tensor:
        flat = (torch.arange(values.numel()) % 2 * (torch.arange(values.numel()) % 61)).double()
        if bump_at is not None:
            flat[bump_at] = flat[bump_at] == 0
        return flat.view(values.shape)

    return T(*shape, make=make)


# fmt: off
# Shuffled values are hardly ever equal, and a comparison is decided at equality.
CLOSE_CALLS = [
    Case("few_values",          T(3, 11, values=[0, 1, 2] * 11),      T(values=[1, 2, 0, 1, 1, 0, 2, 2, 0, 1, 0])),
    EDGE_PAIRS,
    Case("scalar",              T(2, 3, 2, 3, values=[0, 1, 2]),      1),
    Case("fractional_scalar",   T(values=[0, 1, 2, 3]),               1.5),
    Case("infinite_scalar",     T(values=EDGES),                      -INF).only(FLOATS),
    Case("nan_scalar",          T(values=EDGES),                      NAN).only(FLOATS),
    Case("past_float32",        T(values=[2**24, 2**24 + 1, 2**24 + 2]), 2**24 + 1).only(torch.int32, torch.int64),
    Case("past_float64",        T(values=[2**53, 2**53 + 1, 1]),      T(values=[2**53 + 1])).only(torch.int64),
    Case("high_word_differs",   T(values=[5, 2**32 + 5, 5 - 2**32]),  5).only(torch.int64),
]
TOLERANCES = [
    Case("atol",                T(values=[1, 2, 3, 4, 5]),            T(values=[3]),     rtol=0, atol=1.5),
    Case("atol_reached",        T(values=[1, 3]),                     T(values=[2]),     rtol=0, atol=1),
    Case("rtol_of_other",       T(values=[4, 10]),                    T(values=[10, 4]), rtol=0.75, atol=0),
    Case("rtol_not_of_input",   T(values=[4]),                        T(values=[10]),    rtol=0.75, atol=0),
    Case("tolerances_add_up",   T(values=[13]),                       T(values=[8]),     rtol=0.5, atol=2),
    Case("default_tolerance",   T(values=[1.000005, 5e-9]),           T(values=[1.0, 0.0])).only(FULL_FLOATS),
    Case("past_default",        T(values=[1.00002, 2e-8]),            T(values=[1.0, 0.0])).only(FULL_FLOATS),
    Case("nan",                 T(values=EDGES),                      T(values=EDGES)).only(FLOATS),
    Case("equal_nan",           T(values=EDGES),                      T(values=EDGES), equal_nan=True).only(FLOATS),
    Case("edge_pairs",          T(7, 1, values=EDGES),                T(values=EDGES), equal_nan=True).only(FLOATS),
    Case("negative_rtol",       T(3),              T(3), rtol=-1).raises(RuntimeError),
    Case("negative_atol",       T(3),              T(3), atol=-1).raises(RuntimeError),
    Case("different_dtypes",    T(3),              T(3, dtype=other_dtype)).raises(RuntimeError),
]
ONE_DIFFERENCE = [
    Case("same",                ramp(5, 7),                           ramp(5, 7)),
    Case("first_differs",       ramp(67),                             ramp(67, bump_at=0)),
    Case("last_differs",        ramp(1025),                           ramp(1025, bump_at=-1)),
]
EQUAL = [
    Case("vector",              ramp(67),                             ramp(67)).exhaustive(),
    Case("5d",                  ramp(2, 3, 2, 1, 3),                  ramp(2, 3, 2, 1, 3)),
    Case("last_of_65537",       ramp(65537),                          ramp(65537, bump_at=-1)).only(TILED),
    Case("0d",                  T(values=1),                          T(values=1)),
    Case("empty",               T(0, 3),                              T(0, 3)),
    Case("empty_shapes_differ", T(0, 3),                              T(0, 2)),
    Case("would_broadcast",     T(2, 3, values=1),                    T(3, values=1)),
    Case("nan",                 T(values=[1, NAN]),                   T(values=[1, NAN])).only(FLOATS),
    Case("signed_zeros",        T(values=[0.0, INF]),                 T(values=[-0.0, INF])).only(FLOATS),
    Case("past_float32",        T(values=[2**24]),                    T(values=[2**24 + 1])).only(INTS),
]
# fmt: on


def numpy_isclose(x: Any, y: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    x, y = x * 1.0, y * 1.0
    within = np.isfinite(x - y) & (abs(x - y) <= atol + rtol * abs(y))
    return within | (x == y) | (equal_nan & np.isnan(x) & np.isnan(y))


# fmt: off
RECORDS = [
    OpInfo("eq", cases=BINARY_TO_65537 + CLOSE_CALLS, operator=operator.eq, oracle=operator.eq),
    OpInfo("ne", cases=BINARY_TO_65537 + CLOSE_CALLS, operator=operator.ne, oracle=operator.ne),
    OpInfo("lt", cases=BINARY_TO_65537 + CLOSE_CALLS, dtypes=REAL, operator=operator.lt, oracle=operator.lt),
    OpInfo("le", cases=BINARY_TO_65537 + CLOSE_CALLS, dtypes=REAL, operator=operator.le, oracle=operator.le),
    OpInfo("gt", cases=BINARY_TO_65537 + CLOSE_CALLS, dtypes=REAL, operator=operator.gt, oracle=operator.gt),
    OpInfo("ge", cases=BINARY_TO_65537 + CLOSE_CALLS, dtypes=REAL, operator=operator.ge, oracle=operator.ge),

    # `x != x` is how models look for NaN.
    OpInfo("eq", variant="same_operand", cases=SAME_OPERAND, op=lambda x: x == x, oracle=lambda x: ~np.isnan(x)),
    OpInfo("ne", variant="same_operand", cases=SAME_OPERAND, op=lambda x: x != x, oracle=np.isnan),

    OpInfo("isclose",  cases=BINARY_TO_5D + TOLERANCES, oracle=numpy_isclose, one_dtype=True),
    OpInfo("allclose", cases=BINARY_TO_5D + ONE_DIFFERENCE + TOLERANCES,
           oracle=lambda *a, **k: numpy_isclose(*a, **k).all(), one_dtype=True),
    OpInfo("equal",    cases=EQUAL + ONE_DIFFERENCE,    oracle=np.array_equal),
]
# fmt: on
