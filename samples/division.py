"""Quotients and remainders."""

import operator
from typing import Any

import numpy as np
import torch

from opinfo import ALL, FLOATS, HALVES, INTS, Case, OpInfo, T

from ._binary import EDGE_PAIRS, FEW, MANY, MOST, USUAL, dividing, on, safe_divisor
from ._dtypes import NUMBERS, REAL

REAL_NUMBERS = REAL & NUMBERS
SIGNED = REAL_NUMBERS - {torch.uint8}
WIDE_INTS = frozenset({torch.int32, torch.int64})

# fmt: off
TRUE = [
    Case("by_scalar",           T(2, 3, 2, 3),                     3),
    Case("by_zero",             T(values=[1, 0, 3, 0]),            T(values=[0, 0, 0, 2], grad=False)).only(REAL),
    Case("by_negative_zero",    T(19),                             -0.0).only(FLOATS),
    Case("scalar_past_half",    T(19, low=1e3, high=6e4),          1e5).only(HALVES),
    Case("scalar_below_half",   T(19, low=1e-4, high=5e-4),        1e-8).only(HALVES),
    Case("no_rounding",         T(5),                              T(5), rounding_mode=None),
    Case("unknown_rounding",    T(5), T(5, low=1), rounding_mode="round").raises(RuntimeError),
]
# Rounding towards zero and rounding down part ways where the signs differ, except at whole multiples.
ROUNDED = [
    EDGE_PAIRS,
    Case("every_sign",          T(values=[7, -7, 7, -7, 1, -1] * 6), T(values=[2, 2, -2, -2, -5, 5] * 6)).only(SIGNED),
    Case("whole_multiples",     T(values=[6, -6, 6, -6, 0, 49] * 6), T(values=[3, 3, -3, -3, -1, 7] * 6)).only(SIGNED),
    Case("by_scalar",           T(3, 7, low=-100, high=100),       4).only(NUMBERS),
    Case("by_odd_scalar",       T(19),                             3).only(NUMBERS),
    Case("by_negative_scalar",  T(19, low=-100, high=100),         -8).only(SIGNED),
    Case("by_fraction",         T(19),                             0.25).only(NUMBERS),
    Case("large_quotient",      T(19, low=-1e6, high=1e6),         T(values=[7])).only(torch.float32, torch.float64),
    Case("past_float32",        T(19, low=2**24, high=2**31 - 1),  T(19, low=2, high=9)).only(WIDE_INTS).without(
        "mixed", reason="As a bool the divisor may be 0."),
    Case("past_float64",        T(19, low=-2**60, high=2**60),     2**33 + 1).only(torch.int64),
]
REFLECTED = [
    Case("vector",              T(19),                             T(19)).exhaustive(),
    Case("0d",                  T(3, 5),                           T()).without(
        "mixed", reason="A wider 0-dim dividend may or may not be rounded first, and the remainder jumps."),
]
# fmt: on


def numpy_div(x: Any, y: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode is None:
        return np.true_divide(x, y)
    if np.result_type(x, y).kind == "f":
        return NotImplemented
    return x // y if rounding_mode == "floor" else (x - np.fmod(x, y)) // y


def quotient(name: str, cases: list[Case], dtypes: frozenset[torch.dtype] = REAL_NUMBERS, **options: Any) -> OpInfo:
    return OpInfo(name, cases=cases, dtypes=dtypes, accuracy="elementwise", **options)


def on_a_grid(row: Case) -> Case:
    """A quotient may be rounded before it is truncated, so each must be either whole or clearly not."""

    def coarse(values: torch.Tensor) -> torch.Tensor:
        return (values * 2).round() / 2 if values.is_floating_point() else values

    x, y = row.args
    dividend = T(*x.shape, low=-30, high=30, make=coarse)
    divisor = T(*y.shape, low=-7, high=8, make=lambda values: safe_divisor(coarse(values)), on_cpu=y.on_cpu)
    return row._with(args=(dividend, divisor)).only(NUMBERS)


def rounding(mode: str, shapes: list[Case]) -> OpInfo:
    cases = on(shapes + ROUNDED, rounding_mode=mode)
    return quotient("div", cases, variant=f"{mode}_rounding", oracle=numpy_div)


RECORDS = [
    quotient("div", MOST + TRUE, ALL, operator=operator.truediv, oracle=numpy_div, signed_zeros=True),
    rounding("trunc", [on_a_grid(row) for row in USUAL]),
    rounding("floor", dividing(USUAL)),
    quotient("true_divide", FEW, ALL, oracle=np.true_divide, signed_zeros=True),
    quotient(
        "floor_divide",
        dividing(USUAL) + ROUNDED,
        operator=operator.floordiv,
        oracle=lambda x, y: numpy_div(x, y, "floor"),
        without={"backward": "It has no derivative."},
    ),
    quotient("remainder", dividing(MANY) + ROUNDED, operator=operator.mod, oracle=np.remainder),
    quotient("fmod", dividing(USUAL) + ROUNDED, oracle=np.fmod, signed_zeros=True),
    quotient("__rmod__", dividing(REFLECTED, divisor=0), oracle=lambda x, y: np.remainder(y, x)),
    # Eager mode wraps a Python scalar in a tensor, so only exported graphs call these overloads.
    quotient("ops.aten.div.Scalar", [Case("matrix", T(3, 5), 3).exhaustive()], ALL, oracle=numpy_div),
    quotient(
        "ops.aten.div.Scalar_mode",
        [
            Case("floor", T(19), 4, rounding_mode="floor").only(NUMBERS).exhaustive(),
            Case("trunc", T(19), 4, rounding_mode="trunc").only(NUMBERS),
            Case("negative", T(19), -3, rounding_mode="floor").only(INTS - {torch.uint8}),
        ],
        oracle=numpy_div,
    ),
]
