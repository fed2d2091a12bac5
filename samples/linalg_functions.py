"""Norms, powers and exponentials of matrices."""

from math import inf
from typing import Any

import numpy as np
import torch

from opinfo import HALVES, Case, OpInfo, T

from ._dtypes import INEXACT, NUMBERS
from ._matrices import LAPACK, regular
from ._products import REGROUPED

TIED = "the largest of equal sums has no one gradient"

# fmt: off
MATRIX_NORM = [
    Case("frobenius",        T(5, 7),          ord="fro").exhaustive(),
    Case("columns",          T(2, 3, 4),       ord=1,     dim=(2, 0), keepdim=True).without("expanded", reason=TIED),
    Case("least_column",     T(3, 4),          ord=-1).without("expanded", reason=TIED),
    Case("rows",             T(3, 1025),       ord=inf).without("expanded", reason=TIED),
    Case("least_row",        T(2, 3, 2, 4),    ord=-inf,  dim=(1, -1)).without("expanded", reason=TIED),
    Case("spectral",         regular(5, 3),    ord=2,     keepdim=True).only(LAPACK),
    Case("least_singular",   regular(2, 3, 4), ord=-2,    dim=(-1, -2)).only(LAPACK),
    Case("nuclear",          regular(2, 4, 3), ord="nuc", dim=(1, 2)).only(LAPACK),
    Case("empty",            T(0, 3),          ord=1),
    Case("to_float64",       T(3, 4),          ord="fro", dtype=torch.float64).only(torch.float32),
]
MATRIX_NORM_ERRORS = [
    Case("order_3",          T(3, 4),          ord=3).raises(RuntimeError),
    Case("same_dims",        T(3, 4),          ord="fro", dim=(1, -1)).raises(RuntimeError),
]
# linalg.norm also takes vectors, and flattens what has neither an order nor a dim.
NORM = [
    Case("flattened",        T(2, 3, 4),       keepdim=True),
    Case("0d",               T()),
    Case("vector_1025",      T(1025)),
    Case("order_0",          T(3, 5),          ord=0,     dim=1),
    Case("order_3",          T(2, 5, 3),       ord=3,     dim=-2, keepdim=True),
    Case("order_minus_1",    T(7),             ord=-1),
    Case("largest",          T(5, 3),          ord=inf,   dim=0),
    Case("3d_with_order",    T(2, 3, 4),       ord=2).raises(RuntimeError),
]

MATRIX_POWER = [
    Case("cube",             T(4, 4),          3).exhaustive(),
    Case("identity",         T(2, 3, 3),       0).only(NUMBERS),
    Case("copy",             T(3, 3),          1).only(NUMBERS),
    Case("square_33",        T(33, 33),        2),
    Case("sixth",            regular(2, 3, 3), 6).only(LAPACK),
    Case("negative",         regular(2, 3, 3), -3).only(LAPACK),
    Case("size_0",           T(0, 0),          2),
    Case("not_square",       T(2, 3),          2).raises(RuntimeError),
]

# The degree of the approximation, and how often it is squared, depend on the norm.
MATRIX_EXP = [
    Case("matrix",           T(4, 4, low=-0.5, high=0.5)).exhaustive(),
    Case("small_norm",       T(3, 3, low=-0.01, high=0.01)),
    Case("squared_batch",    regular(2, 2, 3, 3)),
    Case("size_1",           T(3, 1, 1, low=-4, high=4))
        .without("sizes", reason="a larger matrix of such elements has an exponential that spans many magnitudes"),
    Case("size_0",           T(0, 0)),
    Case("size_33",          regular(33, 33)),
    Case("not_square",       T(2, 3)).raises(RuntimeError),
]

VANDER = [
    Case("square",           T(5)).exhaustive(),
    Case("batch",            T(2, 3),          N=4),
    Case("empty",            T(0),             N=2),
    Case("one_column",       T(3),             N=1).raises(RuntimeError),
]
# fmt: on


def numpy_matrix_exp(x: Any) -> Any:
    """By its series, which converges within these terms for a norm under 3."""
    if x.shape[-1] == 1:
        return np.exp(x)
    total = identity = np.eye(x.shape[-1])
    for degree in range(28, 0, -1):
        total = identity + x @ total / degree
    return total


RECORDS = [
    OpInfo("linalg.matrix_norm", cases=MATRIX_NORM + MATRIX_NORM_ERRORS, dtypes=INEXACT, accuracy="accumulated"),
    OpInfo("linalg.norm", cases=MATRIX_NORM + NORM, dtypes=INEXACT, accuracy="accumulated"),
    OpInfo(
        "linalg.matrix_power", cases=MATRIX_POWER, dtypes=NUMBERS, accuracy="accumulated", without={"inf": REGROUPED}
    ),
    # Each squaring doubles the error, and the gradient is the exponential of a matrix with a large norm.
    OpInfo(
        "matrix_exp",
        cases=MATRIX_EXP,
        dtypes=INEXACT,
        accuracy="accumulated",
        cancels=True,
        ulps=32,
        oracle=numpy_matrix_exp,
    ),
    OpInfo("linalg.vander", cases=VANDER, dtypes=NUMBERS - HALVES, accuracy="accumulated"),
]
