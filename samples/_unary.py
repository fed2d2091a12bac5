"""Rows for operators of one tensor that work element by element. A table of shapes is named for its highest rank."""

from collections.abc import Sequence

import torch

from opinfo import ALL, COMPLEX, FLOATS, HALVES, Case, T

from ._dtypes import TILED

# fmt: off
# For operators that few models call.
UNARY_TO_4D = [
    Case("vector", T(67)).exhaustive(),
    Case("0d",     T()),
    Case("empty",  T(0, 3)),
    Case("4d",     T(2, 3, 2, 5)),
]
UNARY_TO_5D = [
    Case("vector",      T(67)).exhaustive(),
    Case("0d",          T()),
    Case("empty",       T(0, 3)),
    Case("4d",          T(2, 3, 2, 5)),
    Case("matrix",      T(5, 7)),
    Case("one_element", T(1)),
    Case("5d",          T(2, 3, 2, 1, 3)),
    Case("length_1025", T(1025)),
]
# For operators that real models call.
UNARY_TO_6D = [
    Case("vector",         T(67)).exhaustive(),
    Case("0d",             T()),
    Case("empty",          T(0, 3)),
    Case("4d",             T(2, 3, 2, 5)),
    Case("matrix",         T(5, 7)),
    Case("one_element",    T(1)),
    Case("5d",             T(2, 3, 2, 1, 3)),
    Case("length_1025",    T(1025)),
    Case("multiples_of_4", T(2, 4, 8)),
    Case("6d",             T(2, 1, 3, 2, 2, 3)),
    Case("empty_last",     T(2, 3, 0)),
    Case("length_65537",   T(65537)).only(TILED),
]
# For the handful that nearly every model calls.
UNARY_TO_9D = [
    Case("vector",             T(67)).exhaustive(),
    Case("0d",                 T()),
    Case("empty",              T(0, 3)),
    Case("4d",                 T(2, 3, 2, 5)),
    Case("matrix",             T(5, 7)),
    Case("one_element",        T(1)),
    Case("5d",                 T(2, 3, 2, 1, 3)),
    Case("length_1025",        T(1025)),
    Case("multiples_of_4",     T(2, 4, 8)),
    Case("6d",                 T(2, 1, 3, 2, 2, 3)),
    Case("empty_last",         T(2, 3, 0)),
    Case("length_65537",       T(65537)).only(TILED),
    Case("pooled_33_channels", T(2, 33, 1, 1)),
    Case("9d",                 T(2, 1, 2, 1, 2, 2, 1, 2, 3)),
    Case("plane_past_2_16",    T(257, 257)).only(torch.float32),
    Case("length_2_24",        T(2**24 + 1)).only(torch.float16, torch.float32).large(),
]
# fmt: on


def points(values: Sequence[complex]) -> T:
    """Chosen points, repeated so that they reach a vector kernel as well as its tail."""
    return T(values=[*values] * (32 // len(values) + 2))


def both_signs(*magnitudes: float) -> list[float]:
    return [sign * magnitude for magnitude in magnitudes for sign in (1, -1)]


NAN, INF = float("nan"), float("inf")

# Where kernels change from a series to the plain formula, which then cancels.
SMALL = Case("small", points(both_signs(1e-8, 1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3))).only(FLOATS)
NEAR_ONE = Case(
    "near_one", points(both_signs(*(1 - 2**-n for n in (4, 7, 10, 14, 18, 22)), *(1 + 2**-n for n in (4, 7, 10, 20))))
).only(FLOATS)
# Around the points at which exp(x) or exp(2x) swamps 1 or overflows, in each dtype.
SATURATING = Case(
    "saturating", points(both_signs(5.5, 9, 11, 11.5, 15, 17, 21, 37, 44.5, 50, 80, 87, 104, 708, 1e4))
).only(FLOATS)

QUADRANTS = Case("quadrants", T(19, low=-4, high=4)).only(COMPLEX)
# The squares of these overflow or underflow in float32.
COMPLEX_FAR = Case(
    "complex_far",
    points([3e25 + 4e25j, -3e25 + 1j, 1 - 4e25j, 3e-25 - 4e-25j, -3e-25 + 4e-25j]),
).only(COMPLEX)
COMPLEX_SATURATING = Case(
    "complex_saturating", points([20 + 1j, -20 + 2j, 50 - 1j, -50 - 2j, 1 + 20j, 2 - 50j, 80 + 1j, 1 - 80j])
).only(COMPLEX)
COMPLEX_NONFINITE = Case(
    "complex_nonfinite",
    points([complex(real, imaginary) for real in (1.5, NAN, INF, -INF) for imaginary in (0, 2, NAN, INF, -INF)]),
).only(COMPLEX)

NO_HALVES = ALL - COMPLEX - HALVES
OSCILLATES = dict.fromkeys(["wide", "extreme"], "neighbouring huge numbers are more than a period apart")
