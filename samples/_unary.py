"""Rows for operators of one tensor that work element by element, from the shortest table to the longest."""

from collections.abc import Collection, Sequence
from typing import Any

import torch

from opinfo import ALL, COMPLEX, FLOATS, HALVES, Case, OpInfo, T

from ._dtypes import TILED


def brief(*args: Any, **kwargs: Any) -> list[Case]:
    """For operators that few models call. The arguments follow the tensor in every row."""
    return [
        Case("vector", T(67), *args, **kwargs).exhaustive(),
        Case("0d", T(), *args, **kwargs),
        Case("empty", T(0, 3), *args, **kwargs),
        Case("4d", T(2, 3, 2, 5), *args, **kwargs),
    ]


def usual(*args: Any, **kwargs: Any) -> list[Case]:
    return [
        *brief(*args, **kwargs),
        Case("matrix", T(5, 7), *args, **kwargs),
        Case("one_element", T(1), *args, **kwargs),
        Case("5d", T(2, 3, 2, 1, 3), *args, **kwargs),
        Case("length_1025", T(1025), *args, **kwargs),
    ]


def common(*args: Any, **kwargs: Any) -> list[Case]:
    """For operators that real models call."""
    return [
        *usual(*args, **kwargs),
        Case("multiples_of_4", T(2, 4, 8), *args, **kwargs),
        Case("6d", T(2, 1, 3, 2, 2, 3), *args, **kwargs),
        Case("empty_last", T(2, 3, 0), *args, **kwargs),
        Case("length_65537", T(65537), *args, **kwargs).only(TILED),
    ]


def ubiquitous(*args: Any, **kwargs: Any) -> list[Case]:
    """For the handful that nearly every model calls."""
    return [
        *common(*args, **kwargs),
        Case("pooled_33_channels", T(2, 33, 1, 1), *args, **kwargs),
        Case("9d", T(2, 1, 2, 1, 2, 2, 1, 2, 3), *args, **kwargs),
        Case("plane_past_2_16", T(257, 257), *args, **kwargs).only(torch.float32),
        Case("length_2_24", T(2**24 + 1), *args, **kwargs).only(torch.float16, torch.float32).large(),
    ]


BRIEF, USUAL, COMMON, UBIQUITOUS = brief(), usual(), common(), ubiquitous()


def at(name: str, points: Sequence[complex], *args: Any, **kwargs: Any) -> Case:
    """A row of chosen points, repeated so that they reach a vector kernel as well as its tail."""
    values = [*points] * (32 // len(points) + 2)
    dtypes = COMPLEX if any(isinstance(point, complex) for point in points) else FLOATS
    return Case(name, T(values=values), *args, **kwargs).only(dtypes)


def only(dtypes: Collection[torch.dtype], rows: Sequence[Case]) -> list[Case]:
    return [row.only(dtypes) for row in rows]


def both_signs(*magnitudes: float) -> list[float]:
    return [sign * magnitude for magnitude in magnitudes for sign in (1, -1)]


def inexact(name: str, cases: Sequence[Case], dtypes: Collection[torch.dtype] = ALL, **fields: Any) -> OpInfo:
    """A record whose results are rounded."""
    return OpInfo(name, cases=cases, dtypes=dtypes, accuracy="elementwise", **fields)


NAN, INF = float("nan"), float("inf")

# Where kernels change from a series to the plain formula, which then cancels.
SMALL = at("small", both_signs(1e-8, 1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3))
NEAR_ONE = at(
    "near_one", both_signs(*(1 - 2**-n for n in (4, 7, 10, 14, 18, 22)), *(1 + 2**-n for n in (4, 7, 10, 20)))
)
# Around the points at which exp(x) or exp(2x) swamps 1 or overflows, in each dtype.
SATURATING = at("saturating", both_signs(5.5, 9, 11, 11.5, 15, 17, 21, 37, 44.5, 50, 80, 87, 104, 708, 1e4))

QUADRANTS = Case("quadrants", T(19, low=-4, high=4)).only(COMPLEX)
# The squares of these overflow or underflow in float32.
COMPLEX_FAR = at("complex_far", [3e25 + 4e25j, -3e25 + 1j, 1 - 4e25j, 3e-25 - 4e-25j, -3e-25 + 4e-25j])
COMPLEX_SATURATING = at(
    "complex_saturating", [20 + 1j, -20 + 2j, 50 - 1j, -50 - 2j, 1 + 20j, 2 - 50j, 80 + 1j, 1 - 80j]
)
COMPLEX_NONFINITE = at(
    "complex_nonfinite",
    [complex(real, imaginary) for real in (1.5, NAN, INF, -INF) for imaginary in (0, 2, NAN, INF, -INF)],
)

NO_HALVES = ALL - COMPLEX - HALVES
OSCILLATES = dict.fromkeys(["wide", "extreme"], "neighbouring huge numbers are more than a period apart")
