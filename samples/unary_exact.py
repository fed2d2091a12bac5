"""Rounding, signs, predicates and the other functions of one tensor whose results are mostly exact."""

import operator
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, COMPLEX, FLOATS, INTS, Case, OpInfo, T

from ._dtypes import NUMBERS, REAL
from ._unary import (
    BRIEF,
    COMMON,
    COMPLEX_FAR,
    COMPLEX_NONFINITE,
    INF,
    NAN,
    UBIQUITOUS,
    USUAL,
    at,
    both_signs,
    inexact,
    only,
)

PAST_2_31 = Case("past_2_31", T(2**31 + 1)).only(torch.uint8).large()
LONGEST = [*UBIQUITOUS, PAST_2_31]

# Adding a half and rounding down goes wrong just below a half and above 2^23.
# A trip through integers goes wrong past their range.
ROUNDING = [
    at("halves", both_signs(0.25, 0.5, 1.5, 2.5, 3.5, 126.5, 1022.5, 0.5 - 2**-25, 0.5 + 2**-24, 1 - 2**-24)),
    at("no_fraction_bits", both_signs(2**22 + 0.5, 2**23 - 0.5, 2**23 + 1, 2**31, 2**32 + 0.5, 2**52 + 1, 2.0**64)),
]


def rounding(name: str, cases: list[Case], function: Any) -> OpInfo:
    def oracle(x: Any) -> Any:
        return function(x) if x.dtype.kind == "f" else x

    return OpInfo(name, cases=cases + ROUNDING, dtypes=REAL - BOOL, oracle=oracle, signed_zeros=True)


ROUNDED = [
    rounding("floor", COMMON, np.floor),
    rounding("ceil", USUAL, np.ceil),
    rounding("trunc", USUAL, np.trunc),
    rounding("round", COMMON, np.rint),
    OpInfo("frac", cases=USUAL + ROUNDING, dtypes=FLOATS, oracle=lambda x: x - np.trunc(x)),
]


def off_ties(*shape: int, unit: float) -> T:
    """Values that round to multiples of `unit` clear of a tie, where the last bit of x / unit would decide."""
    return T(*shape, make=lambda x: ((5 * x).round() + x.sin() / 4) * unit)


# fmt: off
DECIMALS = [
    Case("zero",          T(67),                        decimals=0).exhaustive(),
    Case("one",           off_ties(67, unit=0.1),       decimals=1),
    Case("three",         off_ties(5, 7, unit=0.001),   decimals=3),
    Case("minus_one",     off_ties(2, 3, 2, 5, unit=10), decimals=-1),
    Case("minus_three",   off_ties(19, unit=1000),      decimals=-3),
    Case("0d",            off_ties(unit=0.01),          decimals=2),
    Case("empty",         T(0, 3),                      decimals=2),
    Case("all_digits",    T(19, low=1, high=4),         decimals=9),
    at("ties",            both_signs(0.25, 0.75, 1.25, 1.75),    decimals=1),
    at("ties_of_tens",    both_signs(5, 15, 25, 35),             decimals=-1),
    at("nonfinite",       [NAN, INF, -INF, 0.0, -0.0, -0.001],   decimals=2),
    at("past_float16",    both_signs(100.25, 1000, 60000),       decimals=3),
]

NONFINITE = [NAN, INF, -INF, 1.5, -0.0]
NAN_TO_NUM = [
    *USUAL,
    Case("every_argument", T(67),     nan=1.5, posinf=7.0, neginf=-9.0),
    Case("4d_arguments",   T(2, 3, 2, 5), nan=-2.0, posinf=3.0, neginf=4.0),
    Case("0d_nan",         T(values=NAN), nan=2.0).only(FLOATS),
    Case("0d_inf",         T(values=-INF)).only(FLOATS),
    at("defaults",         NONFINITE),
    at("nan",              NONFINITE, nan=0.1),
    at("posinf",           NONFINITE, posinf=5.0),
    at("neginf",           NONFINITE, neginf=-5.0),
    at("nones",            NONFINITE, nan=None, posinf=None, neginf=None),
    at("zeros",            NONFINITE, nan=1.0, posinf=0.0, neginf=0.0),
    at("keep_everything",  NONFINITE, nan=NAN, posinf=INF, neginf=-INF),
    # Replacing in several passes would replace the replacements.
    at("swapped",          NONFINITE, nan=INF, posinf=-INF, neginf=NAN),
    at("past_float16",     NONFINITE, nan=1e6, posinf=1e30, neginf=-1e30),
    COMPLEX_NONFINITE,
    at("complex_arguments", [complex(NAN, INF), complex(-INF, 1), complex(2, NAN)], nan=1.5, posinf=7.0, neginf=-9.0),
]

POLAR = only(COMPLEX, [*USUAL, COMPLEX_FAR])

# abs, sgn and angle round only in complex dtypes, which therefore have records of their own.
SIGNS = [
    OpInfo("abs",      cases=only(REAL, LONGEST), dtypes=REAL - BOOL, oracle=np.abs, operator=abs,
           signed_zeros=True),
    OpInfo("neg",      cases=LONGEST, dtypes=NUMBERS, oracle=np.negative, operator=operator.neg, signed_zeros=True),
    OpInfo("positive", cases=BRIEF,  dtypes=NUMBERS, oracle=np.positive, operator=operator.pos, signed_zeros=True),
    OpInfo("sign",     cases=COMMON, dtypes=REAL,    oracle=lambda x: (x > 0).astype(int) - (x < 0)),
    OpInfo("sgn",      cases=only(REAL, USUAL), dtypes=REAL, oracle=lambda x: (x > 0).astype(int) - (x < 0)),
    OpInfo("signbit",  cases=USUAL,  dtypes=REAL,    oracle=np.signbit),
    OpInfo("conj_physical", cases=USUAL,             oracle=np.conj, signed_zeros=True),
    inexact("angle",   only(REAL, BRIEF), REAL,      oracle=lambda x: np.where(np.isnan(x), x, np.pi * (x < 0))),

    inexact("abs",     POLAR, COMPLEX, variant="complex", oracle=np.abs, operator=abs),
    inexact("sgn",     POLAR, COMPLEX, variant="complex"),
    inexact("angle",   POLAR, COMPLEX, variant="complex", oracle=np.angle),
]

PREDICATES = [
    OpInfo("isnan",       cases=[*COMMON, COMPLEX_NONFINITE], oracle=np.isnan),
    OpInfo("isinf",       cases=[*COMMON, COMPLEX_NONFINITE], oracle=np.isinf),
    OpInfo("isfinite",    cases=[*USUAL, COMPLEX_NONFINITE],  oracle=np.isfinite),
    OpInfo("isreal",      cases=[*BRIEF, COMPLEX_NONFINITE],  oracle=np.isreal),
    OpInfo("isposinf",    cases=BRIEF, dtypes=REAL,           oracle=np.isposinf),
    OpInfo("isneginf",    cases=BRIEF, dtypes=REAL,           oracle=np.isneginf),
    OpInfo("logical_not", cases=[*COMMON, COMPLEX_NONFINITE, PAST_2_31], oracle=np.logical_not),
    OpInfo("bitwise_not", cases=[*COMMON, PAST_2_31], dtypes=BOOL | INTS, oracle=np.invert, operator=operator.invert),
]
# fmt: on

OTHERS = [
    inexact("round", DECIMALS, FLOATS, variant="decimals", signed_zeros=True),
    OpInfo("nan_to_num", cases=NAN_TO_NUM, signed_zeros=True),
    OpInfo(
        "frexp",
        cases=[*BRIEF, at("powers_of_2", both_signs(2**-14, 0.25, 0.5, 1, 2, 1024, 2**15))],
        dtypes=FLOATS,
        signed_zeros=True,
        # C leaves the exponent of an infinity or a NaN unspecified.
        invariants=lambda result, x: (result[0], result[1] * x.isfinite()),
    ),
]
