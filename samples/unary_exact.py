"""Rounding, signs, predicates and the other functions of one tensor whose results are mostly exact."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, COMPLEX, FLOATS, INTS, Case, OpInfo, T

from ._dtypes import NUMBERS, REAL
from ._unary import (
    COMPLEX_FAR,
    COMPLEX_NONFINITE,
    INF,
    NAN,
    UNARY_TO_4D,
    UNARY_TO_5D,
    UNARY_TO_6D,
    UNARY_TO_9D,
    both_signs,
    points,
)

PAST_2_31 = Case("past_2_31", T(2**31 + 1)).only(torch.uint8).large()
POWERS_OF_2 = Case("powers_of_2", points(both_signs(2**-14, 0.25, 0.5, 1, 2, 1024, 2**15))).only(FLOATS)

# fmt: off
# Adding a half and rounding down goes wrong just below a half and above 2^23.
# A trip through integers goes wrong past their range.
ROUNDING = [
    Case("halves",
         points(both_signs(0.25, 0.5, 1.5, 2.5, 3.5, 126.5, 1022.5, 0.5 - 2**-25, 0.5 + 2**-24, 1 - 2**-24)))
        .only(FLOATS),
    Case("no_fraction_bits",
         points(both_signs(2**22 + 0.5, 2**23 - 0.5, 2**23 + 1, 2**31, 2**32 + 0.5, 2**52 + 1, 2.0**64)))
        .only(FLOATS),
]
# fmt: on


def on_floats(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def oracle(x: Any) -> Any:
        return function(x) if x.dtype.kind == "f" else x

    return oracle


# fmt: off
ROUNDED = [
    OpInfo("floor", cases=UNARY_TO_6D + ROUNDING, dtypes=REAL - BOOL, signed_zeros=True, oracle=on_floats(np.floor)),
    OpInfo("ceil",  cases=UNARY_TO_5D + ROUNDING, dtypes=REAL - BOOL, signed_zeros=True, oracle=on_floats(np.ceil)),
    OpInfo("trunc", cases=UNARY_TO_5D + ROUNDING, dtypes=REAL - BOOL, signed_zeros=True, oracle=on_floats(np.trunc)),
    OpInfo("round", cases=UNARY_TO_6D + ROUNDING, dtypes=REAL - BOOL, signed_zeros=True, oracle=on_floats(np.rint)),
    OpInfo("frac",  cases=UNARY_TO_5D + ROUNDING, dtypes=FLOATS, oracle=lambda x: x - np.trunc(x)),
]
# fmt: on


def off_ties(*shape: int, unit: float) -> T:
    """Values that round to multiples of `unit` clear of a tie, where the last bit of x / unit would decide."""
    return T(*shape, make=lambda x: ((5 * x).round() + x.sin() / 4) * unit)


# fmt: off
DECIMALS = [
    Case("zero",         T(67),                             decimals=0).exhaustive(),
    Case("one",          off_ties(67, unit=0.1),            decimals=1),
    Case("three",        off_ties(5, 7, unit=0.001),        decimals=3),
    Case("minus_one",    off_ties(2, 3, 2, 5, unit=10),     decimals=-1),
    Case("minus_three",  off_ties(19, unit=1000),           decimals=-3),
    Case("0d",           off_ties(unit=0.01),               decimals=2),
    Case("empty",        T(0, 3),                           decimals=2),
    Case("all_digits",   T(19, low=1, high=4),              decimals=9),
    Case("ties",         points(both_signs(0.25, 0.75, 1.25, 1.75)), decimals=1).only(FLOATS),
    Case("ties_of_tens", points(both_signs(5, 15, 25, 35)), decimals=-1).only(FLOATS),
    Case("nonfinite",    points([NAN, INF, -INF, 0.0, -0.0, -0.001]), decimals=2).only(FLOATS),
    Case("past_float16", points(both_signs(100.25, 1000, 60000)), decimals=3).only(FLOATS),
]

NONFINITE = [NAN, INF, -INF, 1.5, -0.0]
NAN_TO_NUM = [
    *UNARY_TO_5D,
    Case("every_argument",    T(67),             nan=1.5, posinf=7.0, neginf=-9.0),
    Case("4d_arguments",      T(2, 3, 2, 5),     nan=-2.0, posinf=3.0, neginf=4.0),
    Case("0d_nan",            T(values=NAN),     nan=2.0).only(FLOATS),
    Case("0d_inf",            T(values=-INF)).only(FLOATS),
    Case("defaults",          points(NONFINITE)).only(FLOATS),
    Case("nan",               points(NONFINITE), nan=0.1).only(FLOATS),
    Case("posinf",            points(NONFINITE), posinf=5.0).only(FLOATS),
    Case("neginf",            points(NONFINITE), neginf=-5.0).only(FLOATS),
    Case("nones",             points(NONFINITE), nan=None, posinf=None, neginf=None).only(FLOATS),
    Case("zeros",             points(NONFINITE), nan=1.0, posinf=0.0, neginf=0.0).only(FLOATS),
    Case("keep_everything",   points(NONFINITE), nan=NAN, posinf=INF, neginf=-INF).only(FLOATS),
    # Replacing in several passes would replace the replacements.
    Case("swapped",           points(NONFINITE), nan=INF, posinf=-INF, neginf=NAN).only(FLOATS),
    Case("past_float16",      points(NONFINITE), nan=1e6, posinf=1e30, neginf=-1e30).only(FLOATS),
    COMPLEX_NONFINITE,
    Case("complex_arguments", points([complex(NAN, INF), complex(-INF, 1), complex(2, NAN)]), nan=1.5, posinf=7.0,
         neginf=-9.0).only(COMPLEX),
]

COMPLEX_SHAPES = [row.only(COMPLEX) for row in [*UNARY_TO_5D, COMPLEX_FAR]]

# abs, sgn and angle round only in complex dtypes, which therefore have records of their own.
SIGNS = [
    OpInfo("abs",           cases=[row.only(REAL) for row in [*UNARY_TO_9D, PAST_2_31]], dtypes=REAL - BOOL,
           signed_zeros=True, operator=abs, oracle=np.abs),
    OpInfo("neg",           cases=[*UNARY_TO_9D, PAST_2_31],               dtypes=NUMBERS,
           signed_zeros=True, operator=operator.neg, oracle=np.negative),
    OpInfo("positive",      cases=UNARY_TO_4D,                             dtypes=NUMBERS,
           signed_zeros=True, operator=operator.pos, oracle=np.positive),
    OpInfo("sign",          cases=UNARY_TO_6D,                             dtypes=REAL,
           oracle=lambda x: (x > 0).astype(int) - (x < 0)),
    OpInfo("sgn",           cases=[row.only(REAL) for row in UNARY_TO_5D], dtypes=REAL,
           oracle=lambda x: (x > 0).astype(int) - (x < 0)),
    OpInfo("signbit",       cases=UNARY_TO_5D,                             dtypes=REAL, oracle=np.signbit),
    OpInfo("conj_physical", cases=UNARY_TO_5D,                             signed_zeros=True, oracle=np.conj),
    OpInfo("angle",         cases=[row.only(REAL) for row in UNARY_TO_4D], dtypes=REAL, accuracy="elementwise",
           oracle=lambda x: np.where(np.isnan(x), x, np.pi * (x < 0)),
           defined=lambda x: {0: x.masked_fill(x == 0, 0)}),  # for -0.0, torch 2.14 gives 0 and torch 2.16 gives pi

    OpInfo("abs", variant="complex",   cases=COMPLEX_SHAPES, dtypes=COMPLEX, accuracy="elementwise",
           operator=abs, oracle=np.abs),
    OpInfo("sgn", variant="complex",   cases=COMPLEX_SHAPES, dtypes=COMPLEX, accuracy="elementwise"),
    OpInfo("angle", variant="complex", cases=COMPLEX_SHAPES, dtypes=COMPLEX, accuracy="elementwise", oracle=np.angle),
]

PREDICATES = [
    OpInfo("isnan",       cases=[*UNARY_TO_6D, COMPLEX_NONFINITE],            oracle=np.isnan),
    OpInfo("isinf",       cases=[*UNARY_TO_6D, COMPLEX_NONFINITE],            oracle=np.isinf),
    OpInfo("isfinite",    cases=[*UNARY_TO_5D, COMPLEX_NONFINITE],            oracle=np.isfinite),
    OpInfo("isreal",      cases=[*UNARY_TO_4D, COMPLEX_NONFINITE],            oracle=np.isreal),
    OpInfo("isposinf",    cases=UNARY_TO_4D,                                  dtypes=REAL, oracle=np.isposinf),
    OpInfo("isneginf",    cases=UNARY_TO_4D,                                  dtypes=REAL, oracle=np.isneginf),
    OpInfo("logical_not", cases=[*UNARY_TO_6D, COMPLEX_NONFINITE, PAST_2_31], oracle=np.logical_not),
    OpInfo("bitwise_not", cases=[*UNARY_TO_6D, PAST_2_31],                    dtypes=BOOL | INTS,
           operator=operator.invert, oracle=np.invert),
]

OTHERS = [
    OpInfo("round", variant="decimals", cases=DECIMALS, dtypes=FLOATS, accuracy="elementwise", signed_zeros=True),
    OpInfo("nan_to_num", cases=NAN_TO_NUM, signed_zeros=True),
    # C leaves the exponent of an infinity or a NaN unspecified.
    OpInfo("frexp",      cases=[*UNARY_TO_4D, POWERS_OF_2], dtypes=FLOATS,
           signed_zeros=True, invariants=lambda result, x: (result[0], result[1] * x.isfinite())),
]
# fmt: on
