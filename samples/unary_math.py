"""Trigonometric, hyperbolic, exponential and other smooth functions of one tensor."""

import math

import numpy as np
import torch

from opinfo import BOOL, FLOATS, INTS, Case, OpInfo, T

from ._dtypes import REAL
from ._unary import (
    BRIEF,
    COMMON,
    COMPLEX_FAR,
    COMPLEX_SATURATING,
    NEAR_ONE,
    OSCILLATES,
    QUADRANTS,
    SATURATING,
    SMALL,
    UBIQUITOUS,
    USUAL,
    at,
    both_signs,
    inexact,
    only,
)

# Rotary embeddings take the sine of positions in the tens of thousands.
TURNS = at("many_turns", both_signs(math.pi / 2, math.pi, 2 * math.pi, 100, 355, 1000.5, 4097, 32768, 60000))
POWERS = at("powers", [2.0**n for n in (-14, -3, 0, 1, 3, 10, 15)] + [0.001, 10, 100, 1000, 10000])
WHOLE = at("whole", both_signs(0, 1, 2, 3, 10, 14, 15, 16, 31, 32, 64, 100, 124))
# exp(x) overflows at these, in float16, float32 or float64, but half of it does not.
LAST_FINITE = Case("last_finite", T(values=both_signs(11.5, 89.25, 710.25) * 7, grad=False)).only(FLOATS)

# fmt: off
PERIODIC = [TURNS, COMPLEX_SATURATING]
GROWING = [SATURATING, COMPLEX_SATURATING]
BOUNDED = [*USUAL, SMALL, NEAR_ONE, QUADRANTS]
ROOT = [POWERS, QUADRANTS, COMPLEX_FAR]
LOGARITHM = [NEAR_ONE, *ROOT]
UNIT, POSITIVE = (-1, 1), (0.01, 8)

TRIGONOMETRIC = [
    inexact("sin",     [*COMMON, SMALL, *PERIODIC],             oracle=np.sin, signed_zeros=True),
    inexact("cos",     [*COMMON, *PERIODIC],                    oracle=np.cos),
    inexact("tan",     [*USUAL, SMALL, *PERIODIC],              oracle=np.tan, signed_zeros=True),
    inexact("asin",    BOUNDED,                                 oracle=np.arcsin, signed_zeros=True, domain=UNIT),
    inexact("acos",    BOUNDED,                                 oracle=np.arccos, domain=UNIT),
    inexact("atan",    [*USUAL, SMALL],                         oracle=np.arctan, signed_zeros=True),
    inexact("sinh",    [*USUAL, SMALL, LAST_FINITE, *GROWING],  oracle=np.sinh, signed_zeros=True),
    inexact("cosh",    [*USUAL, LAST_FINITE, *GROWING],         oracle=np.cosh),
    inexact("tanh",    [*UBIQUITOUS, SMALL, *GROWING],          oracle=np.tanh, signed_zeros=True),
    inexact("asinh",   [*USUAL, SMALL, SATURATING],             oracle=np.arcsinh, signed_zeros=True),
    inexact("acosh",   [*USUAL, NEAR_ONE, QUADRANTS],           oracle=np.arccosh, domain=(1, 9)),
    inexact("atanh",   BOUNDED,                                 oracle=np.arctanh, signed_zeros=True, domain=UNIT),
    inexact("sinc",    [*BRIEF, SMALL, WHOLE],                  without=OSCILLATES),
    inexact("deg2rad", BRIEF, REAL,                             oracle=np.deg2rad, domain=(-360, 360)),
    inexact("rad2deg", BRIEF, REAL,                             oracle=np.rad2deg),
]

EXPONENTIAL = [
    inexact("exp",     [*UBIQUITOUS, *GROWING],                 oracle=np.exp),
    inexact("exp2",    [*USUAL, WHOLE, COMPLEX_SATURATING],     oracle=np.exp2),
    inexact("expm1",   [*COMMON, SMALL, *GROWING],              oracle=np.expm1, signed_zeros=True),
    inexact("log",     [*COMMON, *LOGARITHM],                   oracle=np.log, domain=POSITIVE),
    inexact("log2",    [*USUAL, *LOGARITHM],                    oracle=np.log2, domain=POSITIVE),
    inexact("log10",   [*USUAL, *LOGARITHM],                    oracle=np.log10, domain=POSITIVE),
    inexact("log1p",   [*COMMON, SMALL, *LOGARITHM],            signed_zeros=True, domain=(-0.99, 7)),
    inexact("sigmoid", [*UBIQUITOUS, *GROWING],                 oracle=lambda x: 1 / (1 + np.exp(-x))),
]

ALGEBRAIC = [
    inexact("sqrt",       [*COMMON, *ROOT],                     oracle=np.sqrt, signed_zeros=True, domain=POSITIVE),
    inexact("rsqrt",      [*COMMON, *ROOT],                     oracle=lambda x: 1 / np.sqrt(x), domain=POSITIVE),
    inexact("reciprocal", [*COMMON, POWERS, COMPLEX_FAR],       oracle=lambda x: 1 / x, signed_zeros=True),
    inexact("square",     COMMON,                               oracle=np.square, signed_zeros=True),
]

PROBABILITIES = at("near_0_and_1", [0, 1e-30, 1e-7, 1e-3, 0.25, 0.5 - 2**-10, 0.5, 0.75, 1 - 2**-7, 1 - 2**-20, 1])
LOGIT = [
    *USUAL,
    PROBABILITIES,
    Case("eps",           T(67),                     eps=0.125),
    Case("eps_small",     T(3, 5),                   eps=2**-7),
    Case("eps_zero",      T(19),                     eps=0.0),
    Case("eps_none",      T(19),                     eps=None),
    Case("eps_negative",  T(19),                     eps=-0.25),
    Case("eps_half",      T(19),                     eps=0.5),
    Case("eps_0d",        T(),                       eps=0.25),
    Case("outside",       T(19, low=-1, high=2)),
    Case("outside_eps",   T(19, low=-1, high=2),     eps=0.25),
    at("at_eps",          [0, 0.125, 0.25, 0.5, 0.75, 0.875, 1], eps=0.25),
]
# fmt: on

LOGIT_RECORD = inexact("logit", LOGIT, REAL, domain=(0, 1))


def converting(name: str) -> OpInfo:
    """An `out=` tensor of another dtype than the result's, which takes a second pass that is easy to leave out."""
    halves, integers = (T(3, 5, dtype=dtype, mutated=True) for dtype in (torch.float16, torch.int64))
    source = T(3, 5, low=1, high=5, grad=False)
    cases = [
        Case("to_float16", source, out=halves).exhaustive(),
        Case("to_int64", source, out=integers).raises(RuntimeError),
    ]
    dtypes = BOOL | INTS | {torch.float32}
    return inexact(name, only(dtypes, cases), dtypes, variant="out_dtype")


CONVERTING = [converting(name) for name in ("sin", "tanh", "exp", "log", "sigmoid", "sqrt", "rsqrt", "erf")]
