"""Addition, subtraction and multiplication."""

import operator
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, COMPLEX, FLOATS, HALVES, INTS, Case, OpInfo, T

from ._binary import BINARY_TO_5D, BINARY_TO_65537, BROADCAST_PATTERNS, SAME_OPERAND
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


# fmt: off
RECORDS = [
    OpInfo("add",  cases=BINARY_TO_65537 + BROADCAST_PATTERNS + SCALARS + ALPHA + ADD, accuracy="elementwise",
           operator=operator.add, oracle=numpy_add),
    OpInfo("sub",  cases=BINARY_TO_65537 + BROADCAST_PATTERNS + SCALARS + ALPHA + SUB,
           dtypes=NUMBERS, accuracy="elementwise", operator=operator.sub, oracle=numpy_sub),
    OpInfo("mul",  cases=BINARY_TO_65537 + BROADCAST_PATTERNS + SCALARS + MUL,         accuracy="elementwise",
           signed_zeros=True, operator=operator.mul, oracle=np.multiply),
    OpInfo("rsub", cases=BINARY_TO_5D + RSUB,
           dtypes=NUMBERS, accuracy="elementwise", oracle=lambda x, y, alpha=1: numpy_sub(y, x, alpha)),

    # One tensor as both operands, and as the destination too.
    OpInfo("add", variant="same_operand", cases=SAME_OPERAND, accuracy="elementwise",
           op=lambda x, **out: torch.add(x, x, **out), inplace=lambda x: torch.Tensor.add_(x, x),
           oracle=lambda x: x + x),
    OpInfo("sub", variant="same_operand", cases=SAME_OPERAND, dtypes=NUMBERS, accuracy="elementwise",
           op=lambda x, **out: torch.sub(x, x, **out), inplace=lambda x: torch.Tensor.sub_(x, x),
           oracle=lambda x: x - x),
    OpInfo("mul", variant="same_operand", cases=SAME_OPERAND, accuracy="elementwise",
           op=lambda x, **out: torch.mul(x, x, **out), inplace=lambda x: torch.Tensor.mul_(x, x),
           oracle=lambda x: x * x),

    OpInfo("__radd__", cases=REFLECTED, accuracy="elementwise", oracle=np.add),
    OpInfo("__rsub__", cases=REFLECTED, dtypes=NUMBERS, accuracy="elementwise", oracle=lambda x, y: y - x),
    OpInfo("__rmul__", cases=REFLECTED, accuracy="elementwise", oracle=np.multiply),
    OpInfo("__rdiv__", cases=REFLECTED, accuracy="elementwise",
           without=dict.fromkeys(["extreme", "wide", "tiny", "mixed"], RECIPROCAL)),

    # Eager mode wraps a Python scalar in a tensor, so only exported graphs call these overloads.
    OpInfo("ops.aten.add.Scalar", cases=[Case("alpha", T(3, 5), 3, 2).exhaustive()], accuracy="elementwise",
           oracle=numpy_add),
    OpInfo("ops.aten.sub.Scalar", cases=[Case("alpha", T(3, 5), 3, 2).exhaustive()],
           dtypes=NUMBERS, accuracy="elementwise", oracle=numpy_sub),
    OpInfo("ops.aten.mul.Scalar", cases=[Case("matrix", T(3, 5), 3).exhaustive()],   accuracy="elementwise",
           oracle=np.multiply),
]
# fmt: on
