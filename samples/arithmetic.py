"""Addition, subtraction and multiplication."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opinfo import ALL, BOOL, COMPLEX, FLOATS, HALVES, INTS, Case, OpInfo, T

from ._binary import FEW, MOST, TWICE
from ._dtypes import INEXACT, NUMBERS

RECIPROCAL = "It multiplies by a reciprocal, which is rounded to the divisor's dtype and may overflow it."
SIGNED = NUMBERS - {torch.uint8}

# fmt: off
SCALARS = [
    Case("one",                 T(19),       1).only(NUMBERS),
    Case("tenth",               T(2, 3, 2, 3), 0.1).only(NUMBERS),
    Case("infinite_scalar",     T(19),       -float("inf")).only(FLOATS),
    Case("scalar_past_float32", T(19),       2**24 + 1).only(torch.int32, torch.int64, torch.float64),
    Case("scalar_past_int32",   T(19),       2**33 + 1).only(torch.int64, torch.float32),
]
ALPHA = [
    Case("alpha",               T(67),       T(67),          alpha=2).only(NUMBERS),
    Case("alpha_zero",          T(19),       T(19),          alpha=0).only(NUMBERS),
    Case("alpha_minus_one",     T(5),        T(5),           alpha=-1).only(SIGNED),
    Case("alpha_negative",      T(3, 1),     T(3, 5),        alpha=-3).only(SIGNED),
    Case("alpha_fraction",      T(2, 3, 2, 3), T(3, 1, 3),   alpha=0.3125).only(INEXACT),
    Case("alpha_complex",       T(19),       T(19),          alpha=0.5 - 2j).only(COMPLEX),
    Case("alpha_0d_other",      T(5),        T(),            alpha=3).only(NUMBERS),
    Case("alpha_0d_input",      T(),         T(5),           alpha=3).only(NUMBERS),
    Case("alpha_other_on_cpu",  T(5),        T(on_cpu=True), alpha=3).only(NUMBERS),
    Case("alpha_scalar",        T(5),        3,              alpha=2).only(NUMBERS),
    Case("alpha_past_float32",  T(5),        T(5),           alpha=2**24 + 1).only(torch.int32, torch.int64),
    Case("float_alpha",         T(5),        T(5),           alpha=0.5).only(INTS).raises(RuntimeError),
    Case("bool_alpha",          T(5),        T(5),           alpha=True).only(NUMBERS).raises(RuntimeError),
    Case("complex_alpha",       T(5),        T(5),           alpha=1j).only(FLOATS).raises(RuntimeError),
]
ADD = [
    Case("alpha_false",         T(19),       T(19),          alpha=False).only(BOOL),
    Case("alpha_true",          T(19),       T(19),          alpha=True).only(BOOL),
    Case("past_2_31",           T(2**31 + 1), T(1)).only(torch.uint8).large(),
]
SUB = [
    Case("bool_other",          T(5),        T(5, dtype=torch.bool)).raises(RuntimeError),
]
# A scalar takes part in float32, so one that a half cannot hold still gives a result that it can.
MUL = [
    Case("scalar_past_half",    T(19, low=-0.5, high=0.5), 1e5).only(HALVES),
    Case("scalar_below_half",   T(19, low=1e4, high=6e4),  1e-8).only(HALVES),
    Case("mask",                T(3, 5),     T(3, 5, dtype=torch.bool)),
]
RSUB = [
    Case("one_minus",           T(3, 5),     1),
    Case("alpha",               T(3, 5),     T(5),           alpha=2),
    Case("alpha_scalar",        T(5),        3,              alpha=2),
    Case("alpha_fraction",      T(5),        0.75,           alpha=-0.3125).only(INEXACT),
]
REFLECTED = [
    Case("vector",              T(19),       T(19)).exhaustive(),
    Case("scalar",              T(3, 5),     3),
    Case("0d",                  T(),         T(3)),
]
# fmt: on


def numpy_add(x: Any, y: Any, alpha: Any = 1) -> Any:
    return x + (y if alpha == 1 else alpha * y)


def numpy_sub(x: Any, y: Any, alpha: Any = 1) -> Any:
    return x - (y if alpha == 1 else alpha * y)


def rounded(name: str, cases: list[Case], dtypes: frozenset[torch.dtype] = ALL, **options: Any) -> OpInfo:
    return OpInfo(name, cases=cases, dtypes=dtypes, accuracy="elementwise", **options)


def same_operand(name: str, function: Callable[..., Any], in_place: Callable[..., Any], **options: Any) -> OpInfo:
    """One tensor as both operands, and as the destination too."""
    options |= {"op": lambda x, **out: function(x, x, **out), "inplace": lambda x: in_place(x, x)}
    return rounded(name, TWICE, variant="same_operand", **options)


RECORDS = [
    rounded("add", MOST + SCALARS + ALPHA + ADD, operator=operator.add, oracle=numpy_add),
    rounded("sub", MOST + SCALARS + ALPHA + SUB, NUMBERS, operator=operator.sub, oracle=numpy_sub),
    rounded("mul", MOST + SCALARS + MUL, operator=operator.mul, oracle=np.multiply, signed_zeros=True),
    rounded("rsub", FEW + RSUB, NUMBERS, oracle=lambda x, y, alpha=1: numpy_sub(y, x, alpha)),
    same_operand("add", torch.add, torch.Tensor.add_, oracle=lambda x: x + x),
    same_operand("sub", torch.sub, torch.Tensor.sub_, oracle=lambda x: x - x, dtypes=NUMBERS),
    same_operand("mul", torch.mul, torch.Tensor.mul_, oracle=lambda x: x * x),
    rounded("__radd__", REFLECTED, oracle=np.add),
    rounded("__rsub__", REFLECTED, NUMBERS, oracle=lambda x, y: y - x),
    rounded("__rmul__", REFLECTED, oracle=np.multiply),
    rounded("__rdiv__", REFLECTED, without=dict.fromkeys(["extreme", "wide", "tiny", "mixed"], RECIPROCAL)),
    # Eager mode wraps a Python scalar in a tensor, so only exported graphs call these overloads.
    rounded("ops.aten.add.Scalar", [Case("alpha", T(3, 5), 3, 2).exhaustive()], oracle=numpy_add),
    rounded("ops.aten.sub.Scalar", [Case("alpha", T(3, 5), 3, 2).exhaustive()], NUMBERS, oracle=numpy_sub),
    rounded("ops.aten.mul.Scalar", [Case("matrix", T(3, 5), 3).exhaustive()], oracle=np.multiply),
]
