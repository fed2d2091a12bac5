"""Trigonometric, hyperbolic, exponential and other smooth functions of one tensor."""

import math

import numpy as np
import torch

from opinfo import BOOL, FLOATS, INTS, Case, OpInfo, T

from ._dtypes import REAL
from ._unary import (
    COMPLEX_FAR,
    COMPLEX_SATURATING,
    NEAR_ONE,
    OSCILLATES,
    QUADRANTS,
    SATURATING,
    SMALL,
    UNARY_TO_4D,
    UNARY_TO_5D,
    UNARY_TO_6D,
    UNARY_TO_9D,
    both_signs,
    points,
)

# Rotary embeddings take the sine of positions in the tens of thousands.
TURNS = Case(
    "many_turns", points(both_signs(math.pi / 2, math.pi, 2 * math.pi, 100, 355, 1000.5, 4097, 32768, 60000))
).only(FLOATS)
POWERS = Case(
    "powers",
    points([2.0**n for n in (-14, -3, 0, 1, 3, 10, 15)] + [0.001, 10, 100, 1000, 10000]),
).only(FLOATS)
WHOLE_NUMBERS = Case("whole", points(both_signs(0, 1, 2, 3, 10, 14, 15, 16, 31, 32, 64, 100, 124))).only(FLOATS)
# exp(x) overflows at these, in float16, float32 or float64, but half of it does not.
LAST_FINITE = Case("last_finite", T(values=both_signs(11.5, 89.25, 710.25) * 7, grad=False)).only(FLOATS)

# fmt: off
UNIT, POSITIVE = (-1, 1), (0.01, 8)

TRIGONOMETRIC = [
    OpInfo("sin",     cases=[*UNARY_TO_6D, SMALL, TURNS, COMPLEX_SATURATING], accuracy="elementwise",
           signed_zeros=True, oracle=np.sin),
    OpInfo("cos",     cases=[*UNARY_TO_6D, TURNS, COMPLEX_SATURATING], accuracy="elementwise", oracle=np.cos),
    OpInfo("tan",     cases=[*UNARY_TO_5D, SMALL, TURNS, COMPLEX_SATURATING], accuracy="elementwise",
           signed_zeros=True, oracle=np.tan),
    OpInfo("asin",    cases=[*UNARY_TO_5D, SMALL, NEAR_ONE, QUADRANTS], accuracy="elementwise",
           domain=UNIT, signed_zeros=True, oracle=np.arcsin),
    OpInfo("acos",    cases=[*UNARY_TO_5D, SMALL, NEAR_ONE, QUADRANTS], accuracy="elementwise",
           domain=UNIT, oracle=np.arccos),
    OpInfo("atan",    cases=[*UNARY_TO_5D, SMALL], accuracy="elementwise", signed_zeros=True, oracle=np.arctan),
    OpInfo("sinh",    cases=[*UNARY_TO_5D, SMALL, LAST_FINITE, SATURATING, COMPLEX_SATURATING], accuracy="elementwise",
           signed_zeros=True, oracle=np.sinh),
    OpInfo("cosh",    cases=[*UNARY_TO_5D, LAST_FINITE, SATURATING, COMPLEX_SATURATING], accuracy="elementwise",
           oracle=np.cosh),
    OpInfo("tanh",    cases=[*UNARY_TO_9D, SMALL, SATURATING, COMPLEX_SATURATING], accuracy="elementwise",
           signed_zeros=True, oracle=np.tanh),
    OpInfo("asinh",   cases=[*UNARY_TO_5D, SMALL, SATURATING], accuracy="elementwise",
           signed_zeros=True, oracle=np.arcsinh),
    OpInfo("acosh",   cases=[*UNARY_TO_5D, NEAR_ONE, QUADRANTS], accuracy="elementwise",
           domain=(1, 9), oracle=np.arccosh),
    OpInfo("atanh",   cases=[*UNARY_TO_5D, SMALL, NEAR_ONE, QUADRANTS], accuracy="elementwise",
           domain=UNIT, signed_zeros=True, oracle=np.arctanh),
    OpInfo("sinc",    cases=[*UNARY_TO_4D, SMALL, WHOLE_NUMBERS], accuracy="elementwise", without=OSCILLATES),
    OpInfo("deg2rad", cases=UNARY_TO_4D, dtypes=REAL, accuracy="elementwise", domain=(-360, 360), oracle=np.deg2rad),
    OpInfo("rad2deg", cases=UNARY_TO_4D, dtypes=REAL, accuracy="elementwise", oracle=np.rad2deg),
]

EXPONENTIAL = [
    OpInfo("exp",     cases=[*UNARY_TO_9D, SATURATING, COMPLEX_SATURATING],                  accuracy="elementwise",
           oracle=np.exp),
    OpInfo("exp2",    cases=[*UNARY_TO_5D, WHOLE_NUMBERS, COMPLEX_SATURATING],               accuracy="elementwise",
           oracle=np.exp2),
    OpInfo("expm1",   cases=[*UNARY_TO_6D, SMALL, SATURATING, COMPLEX_SATURATING],           accuracy="elementwise",
           signed_zeros=True, oracle=np.expm1),
    OpInfo("log",     cases=[*UNARY_TO_6D, NEAR_ONE, POWERS, QUADRANTS, COMPLEX_FAR],        accuracy="elementwise",
           domain=POSITIVE, oracle=np.log),
    OpInfo("log2",    cases=[*UNARY_TO_5D, NEAR_ONE, POWERS, QUADRANTS, COMPLEX_FAR],        accuracy="elementwise",
           domain=POSITIVE, oracle=np.log2),
    OpInfo("log10",   cases=[*UNARY_TO_5D, NEAR_ONE, POWERS, QUADRANTS, COMPLEX_FAR],        accuracy="elementwise",
           domain=POSITIVE, oracle=np.log10),
    OpInfo("log1p",   cases=[*UNARY_TO_6D, SMALL, NEAR_ONE, POWERS, QUADRANTS, COMPLEX_FAR], accuracy="elementwise",
           domain=(-0.99, 7), signed_zeros=True),
    OpInfo("sigmoid", cases=[*UNARY_TO_9D, SATURATING, COMPLEX_SATURATING],                  accuracy="elementwise",
           oracle=lambda x: 1 / (1 + np.exp(-x))),
]

ALGEBRAIC = [
    OpInfo("sqrt",       cases=[*UNARY_TO_6D, POWERS, QUADRANTS, COMPLEX_FAR], accuracy="elementwise",
           domain=POSITIVE, signed_zeros=True, oracle=np.sqrt),
    OpInfo("rsqrt",      cases=[*UNARY_TO_6D, POWERS, QUADRANTS, COMPLEX_FAR], accuracy="elementwise",
           domain=POSITIVE, oracle=lambda x: 1 / np.sqrt(x)),
    OpInfo("reciprocal", cases=[*UNARY_TO_6D, POWERS, COMPLEX_FAR],            accuracy="elementwise",
           signed_zeros=True, oracle=lambda x: 1 / x),
    OpInfo("square",     cases=UNARY_TO_6D,                                    accuracy="elementwise",
           signed_zeros=True, oracle=np.square),
]

PROBABILITIES = Case(
    "near_0_and_1",
    points([0, 1e-30, 1e-7, 1e-3, 0.25, 0.5 - 2**-10, 0.5, 0.75, 1 - 2**-7, 1 - 2**-20, 1]),
).only(FLOATS)
LOGIT = [
    *UNARY_TO_5D, PROBABILITIES,
    Case("eps",          T(67),   eps=0.125),
    Case("eps_small",    T(3, 5), eps=2**-7),
    Case("eps_zero",     T(19),   eps=0.0),
    Case("eps_none",     T(19),   eps=None),
    Case("eps_negative", T(19),   eps=-0.25),
    Case("eps_half",     T(19),   eps=0.5),
    Case("eps_0d",       T(),     eps=0.25),
    Case("outside",      T(19, low=-1, high=2)),
    Case("outside_eps",  T(19, low=-1, high=2), eps=0.25),
    Case("at_eps",       points([0, 0.125, 0.25, 0.5, 0.75, 0.875, 1]), eps=0.25).only(FLOATS),
]

LOGIT_RECORD = OpInfo("logit", cases=LOGIT, dtypes=REAL, accuracy="elementwise", domain=(0, 1))

# An `out=` tensor of another dtype than the result's, which takes a second pass that is easy to leave out.
OUT_SOURCES = BOOL | INTS | {torch.float32}
OUT_DTYPE = [
    Case("to_float16",    T(3, 5, low=1, high=5, grad=False), out=T(3, 5, dtype=torch.float16, mutated=True))
        .only(OUT_SOURCES).exhaustive(),
    Case("to_int64",      T(3, 5, low=1, high=5, grad=False), out=T(3, 5, dtype=torch.int64, mutated=True))
        .only(OUT_SOURCES).raises(RuntimeError),
]
CONVERTING = [
    OpInfo("sin", variant="out_dtype",     cases=OUT_DTYPE, dtypes=OUT_SOURCES, accuracy="elementwise"),
    OpInfo("tanh", variant="out_dtype",    cases=OUT_DTYPE, dtypes=OUT_SOURCES, accuracy="elementwise"),
    OpInfo("exp", variant="out_dtype",     cases=OUT_DTYPE, dtypes=OUT_SOURCES, accuracy="elementwise"),
    OpInfo("log", variant="out_dtype",     cases=OUT_DTYPE, dtypes=OUT_SOURCES, accuracy="elementwise"),
    OpInfo("sigmoid", variant="out_dtype", cases=OUT_DTYPE, dtypes=OUT_SOURCES, accuracy="elementwise"),
    OpInfo("sqrt", variant="out_dtype",    cases=OUT_DTYPE, dtypes=OUT_SOURCES, accuracy="elementwise"),
    OpInfo("rsqrt", variant="out_dtype",   cases=OUT_DTYPE, dtypes=OUT_SOURCES, accuracy="elementwise"),
    OpInfo("erf", variant="out_dtype",     cases=OUT_DTYPE, dtypes=OUT_SOURCES, accuracy="elementwise"),
]
# fmt: on
