"""Quotients and remainders."""

import operator
from typing import Any

import numpy as np
import torch

from opinfo import FLOATS, HALVES, INTS, Case, OpInfo, T

from ._binary import BINARY_TO_5D, BINARY_TO_65537, BROADCAST_PATTERNS, EDGE_PAIRS, EDGES
from ._dtypes import INEXACT, NUMBERS, REAL, TILED

REAL_NUMBERS = REAL & NUMBERS
SIGNED = REAL_NUMBERS - {torch.uint8}
WIDE_INTS = frozenset({torch.int32, torch.int64})

# Reasons for `without`.
BOOL_DIVISOR = "As a bool the divisor may be 0."
WIDER_DIVIDEND = "A wider 0-dim dividend may or may not be rounded first, and the remainder jumps."


def safe_divisor(values: torch.Tensor) -> torch.Tensor:
    if values.dtype == torch.bool:
        return torch.ones_like(values)
    return torch.where((values == 0) | (values == -1), 3, values)


def divisor(*shape: int, on_cpu: bool = False) -> T:
    """For integers, whose division by 0, or of their minimum by -1, is undefined."""
    return T(*shape, make=safe_divisor, on_cpu=on_cpu)


def coarse(values: torch.Tensor) -> torch.Tensor:
    return (values * 2).round() / 2 if values.is_floating_point() else values


def on_grid(*shape: int) -> T:
    return T(*shape, low=-30, high=30, make=coarse)


def grid_divisor(*shape: int, on_cpu: bool = False) -> T:
    return T(*shape, low=-7, high=8, make=lambda values: safe_divisor(coarse(values)), on_cpu=on_cpu)


# fmt: off
TRUE_DIVISION = [
    Case("by_scalar",           T(2, 3, 2, 3),                     3),
    Case("by_zero",             T(values=[1, 0, 3, 0]),            T(values=[0, 0, 0, 2], grad=False)).only(REAL),
    Case("by_negative_zero",    T(19),                             -0.0).only(FLOATS),
    Case("scalar_past_half",    T(19, low=1e3, high=6e4),          1e5).only(HALVES),
    Case("scalar_below_half",   T(19, low=1e-4, high=5e-4),        1e-8).only(HALVES),
    Case("no_rounding",         T(5),                              T(5), rounding_mode=None),
    Case("unknown_rounding",    T(5), T(5, low=1), rounding_mode="round").raises(RuntimeError),
]
FLOAT_AND_INTEGER_SHAPES = [
    Case("vector",                    T(67),         T(67)).only(INEXACT).exhaustive(),
    Case("integer_vector",            T(67),         divisor(67)).only(INTS).exhaustive(),
    Case("0d_other",                  T(19),         T()).only(INEXACT).exhaustive(),
    Case("integer_0d_other",          T(19),         divisor()).only(INTS).exhaustive(),
    Case("0d_input",                  T(),           T(7)).only(INEXACT),
    Case("integer_0d_input",          T(),           divisor(7)).only(INTS),
    Case("0d_both",                   T(),           T()).only(INEXACT),
    Case("integer_0d_both",           T(),           divisor()).only(INTS),
    Case("other_on_cpu",              T(5),          T(on_cpu=True)).only(INEXACT),
    Case("integer_other_on_cpu",      T(5),          divisor(on_cpu=True)).only(INTS),
    Case("4d",                        T(2, 3, 2, 5), T(2, 3, 2, 5)).only(INEXACT),
    Case("integer_4d",                T(2, 3, 2, 5), divisor(2, 3, 2, 5)).only(INTS),
    Case("6d_broadcast_both",         T(2, 1, 3, 1, 2, 1), T(3, 1, 2, 2, 3)).only(INEXACT),
    Case("integer_6d_broadcast_both", T(2, 1, 3, 1, 2, 1), divisor(3, 1, 2, 2, 3)).only(INTS),
    Case("length_1025",               T(1025),       T(1025)).only(INEXACT),
    Case("integer_length_1025",       T(1025),       divisor(1025)).only(INTS),
    Case("empty",                     T(0),          T(1)).only(INEXACT),
    Case("integer_empty",             T(0),          divisor(1)).only(INTS),
    Case("mismatched",                T(2, 3),       T(2)).only(INEXACT).raises(RuntimeError),
    Case("integer_mismatched",        T(2, 3),       divisor(2)).only(INTS).raises(RuntimeError),
]
REMAINDER_SHAPES = [
    Case("input_on_cpu",              T(on_cpu=True), T(5)).only(INEXACT),
    Case("integer_input_on_cpu",      T(on_cpu=True), divisor(5)).only(INTS),
    Case("one_element_other",         T(5),           T(1)).only(INEXACT),
    Case("integer_one_element_other", T(5),           divisor(1)).only(INTS),
    Case("row",                       T(17, 33),      T(33)).only(INEXACT),
    Case("integer_row",               T(17, 33),      divisor(33)).only(INTS),
    Case("length_65537",              T(65537),       T(65537)).only(TILED & INEXACT),
    Case("integer_length_65537",      T(65537),       divisor(65537)).only(TILED & INTS),
]
# Rounding towards zero and rounding down part ways where the signs differ, except at whole multiples.
ROUNDED = [
    EDGE_PAIRS,
    Case("every_sign",         T(values=[7, -7, 7, -7, 1, -1] * 6), T(values=[2, 2, -2, -2, -5, 5] * 6)).only(SIGNED),
    Case("whole_multiples",    T(values=[6, -6, 6, -6, 0, 49] * 6), T(values=[3, 3, -3, -3, -1, 7] * 6)).only(SIGNED),
    Case("by_scalar",          T(3, 7, low=-100, high=100),         4).only(NUMBERS),
    Case("by_odd_scalar",      T(19),                               3).only(NUMBERS),
    Case("by_negative_scalar", T(19, low=-100, high=100),           -8).only(SIGNED),
    Case("by_fraction",        T(19),                               0.25).only(NUMBERS),
    Case("large_quotient",     T(19, low=-1e6, high=1e6),           T(values=[7])).only(torch.float32, torch.float64),
    Case("past_float32",       T(19, low=2**24, high=2**31 - 1),    T(19, low=2, high=9))
        .only(WIDE_INTS).without("mixed", reason=BOOL_DIVISOR),
    Case("past_float64",       T(19, low=-2**60, high=2**60),       2**33 + 1).only(torch.int64),
]
# A quotient may be rounded before it is truncated, so each must be either whole or clearly not.
TRUNC_SHAPES = [
    Case("vector",            on_grid(67),         grid_divisor(67), rounding_mode="trunc").only(NUMBERS).exhaustive(),
    Case("0d_other",          on_grid(19),         grid_divisor(), rounding_mode="trunc").only(NUMBERS).exhaustive(),
    Case("0d_input",          on_grid(),           grid_divisor(7),             rounding_mode="trunc").only(NUMBERS),
    Case("0d_both",           on_grid(),           grid_divisor(),              rounding_mode="trunc").only(NUMBERS),
    Case("other_on_cpu",      on_grid(5),          grid_divisor(on_cpu=True),   rounding_mode="trunc").only(NUMBERS),
    Case("4d",                on_grid(2, 3, 2, 5), grid_divisor(2, 3, 2, 5),    rounding_mode="trunc").only(NUMBERS),
    Case("6d_broadcast_both", on_grid(2, 1, 3, 1, 2, 1), grid_divisor(3, 1, 2, 2, 3), rounding_mode="trunc")
        .only(NUMBERS),
    Case("length_1025",       on_grid(1025),       grid_divisor(1025),          rounding_mode="trunc").only(NUMBERS),
    Case("empty",             on_grid(0),          grid_divisor(1),             rounding_mode="trunc").only(NUMBERS),
    Case("mismatched",        on_grid(2, 3),       grid_divisor(2),             rounding_mode="trunc")
        .only(NUMBERS).raises(RuntimeError),
]
TRUNC_VALUES = [
    Case("edge_pairs",         T(7, 1, values=EDGES, grad=False), T(values=EDGES, grad=False), rounding_mode="trunc")
        .only(FLOATS),
    Case("every_sign",         T(values=[7, -7, 7, -7, 1, -1] * 6), T(values=[2, 2, -2, -2, -5, 5] * 6),
         rounding_mode="trunc").only(SIGNED),
    Case("whole_multiples",    T(values=[6, -6, 6, -6, 0, 49] * 6), T(values=[3, 3, -3, -3, -1, 7] * 6),
         rounding_mode="trunc").only(SIGNED),
    Case("by_scalar",          T(3, 7, low=-100, high=100), 4, rounding_mode="trunc").only(NUMBERS),
    Case("by_odd_scalar",      T(19), 3, rounding_mode="trunc").only(NUMBERS),
    Case("by_negative_scalar", T(19, low=-100, high=100), -8, rounding_mode="trunc").only(SIGNED),
    Case("by_fraction",        T(19), 0.25, rounding_mode="trunc").only(NUMBERS),
    Case("large_quotient",     T(19, low=-1e6, high=1e6), T(values=[7]), rounding_mode="trunc")
        .only(torch.float32, torch.float64),
    Case("past_float32",       T(19, low=2**24, high=2**31 - 1), T(19, low=2, high=9), rounding_mode="trunc")
        .only(WIDE_INTS).without("mixed", reason=BOOL_DIVISOR),
    Case("past_float64",       T(19, low=-2**60, high=2**60), 2**33 + 1, rounding_mode="trunc").only(torch.int64),
]
FLOOR_SHAPES = [
    Case("vector",                    T(67),         T(67), rounding_mode="floor").only(INEXACT).exhaustive(),
    Case("integer_vector",            T(67),         divisor(67), rounding_mode="floor").only(INTS).exhaustive(),
    Case("0d_other",                  T(19),         T(), rounding_mode="floor").only(INEXACT).exhaustive(),
    Case("integer_0d_other",          T(19),         divisor(), rounding_mode="floor").only(INTS).exhaustive(),
    Case("0d_input",                  T(),           T(7),                   rounding_mode="floor").only(INEXACT),
    Case("integer_0d_input",          T(),           divisor(7),             rounding_mode="floor").only(INTS),
    Case("0d_both",                   T(),           T(),                    rounding_mode="floor").only(INEXACT),
    Case("integer_0d_both",           T(),           divisor(),              rounding_mode="floor").only(INTS),
    Case("other_on_cpu",              T(5),          T(on_cpu=True),         rounding_mode="floor").only(INEXACT),
    Case("integer_other_on_cpu",      T(5),          divisor(on_cpu=True),   rounding_mode="floor").only(INTS),
    Case("4d",                        T(2, 3, 2, 5), T(2, 3, 2, 5),          rounding_mode="floor").only(INEXACT),
    Case("integer_4d",                T(2, 3, 2, 5), divisor(2, 3, 2, 5),    rounding_mode="floor").only(INTS),
    Case("6d_broadcast_both",         T(2, 1, 3, 1, 2, 1), T(3, 1, 2, 2, 3), rounding_mode="floor").only(INEXACT),
    Case("integer_6d_broadcast_both", T(2, 1, 3, 1, 2, 1), divisor(3, 1, 2, 2, 3), rounding_mode="floor").only(INTS),
    Case("length_1025",               T(1025),       T(1025),                rounding_mode="floor").only(INEXACT),
    Case("integer_length_1025",       T(1025),       divisor(1025),          rounding_mode="floor").only(INTS),
    Case("empty",                     T(0),          T(1),                   rounding_mode="floor").only(INEXACT),
    Case("integer_empty",             T(0),          divisor(1),             rounding_mode="floor").only(INTS),
    Case("mismatched",                T(2, 3),       T(2), rounding_mode="floor").only(INEXACT).raises(RuntimeError),
    Case("integer_mismatched",        T(2, 3),       divisor(2), rounding_mode="floor").only(INTS).raises(RuntimeError),
]
FLOOR_VALUES = [
    Case("edge_pairs",         T(7, 1, values=EDGES, grad=False), T(values=EDGES, grad=False), rounding_mode="floor")
        .only(FLOATS),
    Case("every_sign",         T(values=[7, -7, 7, -7, 1, -1] * 6), T(values=[2, 2, -2, -2, -5, 5] * 6),
         rounding_mode="floor").only(SIGNED),
    Case("whole_multiples",    T(values=[6, -6, 6, -6, 0, 49] * 6), T(values=[3, 3, -3, -3, -1, 7] * 6),
         rounding_mode="floor").only(SIGNED),
    Case("by_scalar",          T(3, 7, low=-100, high=100), 4, rounding_mode="floor").only(NUMBERS),
    Case("by_odd_scalar",      T(19), 3, rounding_mode="floor").only(NUMBERS),
    Case("by_negative_scalar", T(19, low=-100, high=100), -8, rounding_mode="floor").only(SIGNED),
    Case("by_fraction",        T(19), 0.25, rounding_mode="floor").only(NUMBERS),
    Case("large_quotient",     T(19, low=-1e6, high=1e6), T(values=[7]), rounding_mode="floor")
        .only(torch.float32, torch.float64),
    Case("past_float32",       T(19, low=2**24, high=2**31 - 1), T(19, low=2, high=9), rounding_mode="floor")
        .only(WIDE_INTS).without("mixed", reason=BOOL_DIVISOR),
    Case("past_float64",       T(19, low=-2**60, high=2**60), 2**33 + 1, rounding_mode="floor").only(torch.int64),
]
REFLECTED = [
    Case("vector",         T(19),         T(19)).only(INEXACT).exhaustive(),
    Case("integer_vector", divisor(19),   T(19)).only(INTS).exhaustive(),
    Case("0d",             T(3, 5),       T()).only(INEXACT).without("mixed", reason=WIDER_DIVIDEND),
    Case("integer_0d",     divisor(3, 5), T()).only(INTS).without("mixed", reason=WIDER_DIVIDEND),
]
SCALAR_MODE = [
    Case("floor",    T(19), 4,  rounding_mode="floor").only(NUMBERS).exhaustive(),
    Case("trunc",    T(19), 4,  rounding_mode="trunc").only(NUMBERS),
    Case("negative", T(19), -3, rounding_mode="floor").only(INTS - {torch.uint8}),
]
# fmt: on


def numpy_div(x: Any, y: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode is None:
        return np.true_divide(x, y)
    if np.result_type(x, y).kind == "f":
        return NotImplemented
    return x // y if rounding_mode == "floor" else (x - np.fmod(x, y)) // y


# fmt: off
RECORDS = [
    OpInfo("div",                           cases=BINARY_TO_65537 + BROADCAST_PATTERNS + TRUE_DIVISION,
           accuracy="elementwise", signed_zeros=True, operator=operator.truediv, oracle=numpy_div),
    OpInfo("div", variant="trunc_rounding", cases=TRUNC_SHAPES + TRUNC_VALUES,
           dtypes=REAL_NUMBERS, accuracy="elementwise", oracle=numpy_div),
    OpInfo("div", variant="floor_rounding", cases=FLOOR_SHAPES + FLOOR_VALUES,
           dtypes=REAL_NUMBERS, accuracy="elementwise", oracle=numpy_div),

    OpInfo("true_divide",  cases=BINARY_TO_5D,                       accuracy="elementwise",
           signed_zeros=True, oracle=np.true_divide),
    OpInfo("floor_divide", cases=FLOAT_AND_INTEGER_SHAPES + ROUNDED, dtypes=REAL_NUMBERS, accuracy="elementwise",
           operator=operator.floordiv, oracle=lambda x, y: numpy_div(x, y, "floor"),
           without={"backward": "It has no derivative."}),
    OpInfo("remainder",    cases=FLOAT_AND_INTEGER_SHAPES + REMAINDER_SHAPES + ROUNDED,
           dtypes=REAL_NUMBERS, accuracy="elementwise", operator=operator.mod, oracle=np.remainder),
    OpInfo("fmod",         cases=FLOAT_AND_INTEGER_SHAPES + ROUNDED, dtypes=REAL_NUMBERS, accuracy="elementwise",
           signed_zeros=True, oracle=np.fmod),
    OpInfo("__rmod__",     cases=REFLECTED,                          dtypes=REAL_NUMBERS, accuracy="elementwise",
           oracle=lambda x, y: np.remainder(y, x)),

    # Eager mode wraps a Python scalar in a tensor, so only exported graphs call these overloads.
    OpInfo("ops.aten.div.Scalar",      cases=[Case("matrix", T(3, 5), 3).exhaustive()], accuracy="elementwise",
           oracle=numpy_div),
    OpInfo("ops.aten.div.Scalar_mode", cases=SCALAR_MODE, dtypes=REAL_NUMBERS, accuracy="elementwise",
           oracle=numpy_div),
]
# fmt: on
