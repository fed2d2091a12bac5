"""Inverses, determinants and systems of equations."""

from typing import Any

import torch
from torch.linalg import LinAlgError  # type: ignore[attr-defined]

from opinfo import Case, OpInfo, T

from ._matrices import (
    LAPACK,
    LAPACK_LIMITS,
    SINGULAR,
    cholesky_factor,
    dominant,
    indefinite,
    pivots,
    regular,
    shuffled,
    where_solved,
)
from ._products import UNCHECKED


def invertible_6_by_6(x: torch.Tensor) -> torch.Tensor:
    return x / 8 + 4 * torch.eye(6).view(x.shape)


LSTSQ_LIMITS = LAPACK_LIMITS | {
    "size_0": "the CPU gives no residuals for a matrix without columns, though there are some",
    "arguments": "only some drivers read `rcond`",
}

# fmt: off
MATRIX_AND_BATCH = [
    Case("matrix",           regular(5, 5)).exhaustive(),
    Case("batch",            shuffled(2, 3, 3, 3)),
]
SQUARE = [
    Case("matrix",           regular(5, 5)).exhaustive(),
    Case("batch",            shuffled(2, 3, 3, 3)),
    Case("size_0",           T(2, 0, 0)),
    Case("size_33",          regular(33, 33)),
    Case("not_square",       T(2, 3)).raises(RuntimeError),
]
SQUARE_BATCHES = [
    Case("size_1",           regular(3, 1, 1)),
    Case("batch_0",          T(0, 3, 3)),
    Case("batch_1025",       shuffled(1025, 2, 2)),
]
INV = [
    Case("size_65",          regular(2, 65, 65)),
    Case("singular",         SINGULAR).raises(LinAlgError),
]
CHECKED_INV = Case("checked", SINGULAR, check_errors=True).raises(LinAlgError)
ZERO_DETERMINANT = Case("singular", SINGULAR)
# The logarithm of a negative determinant is NaN.
LOGDET = [Case("positive", dominant(2, 4, 4)), ZERO_DETERMINANT]

SOLVE = [
    Case("matrix",           regular(5, 5),        T(5, 3)).exhaustive(),
    Case("batch_of_vectors", shuffled(2, 3, 3),    T(2, 3)),
    Case("right",            regular(2, 3, 3),     T(2, 4, 3),     left=False),
    Case("size_0",           T(0, 0),              T(0, 2)),
]
SOLVE_SHAPES_AND_ERRORS = [
    Case("vector",           regular(4, 4),        T(4)),
    Case("broadcast",        regular(2, 1, 3, 3),  T(3, 3, 2)),
    Case("size_33",          regular(2, 33, 33),   T(2, 33, 2)),
    Case("singular",         SINGULAR,             T(3, 2)).raises(LinAlgError),
    Case("size_mismatch",    regular(3, 3),        T(4, 2)).raises(RuntimeError),
]
CHECKED_SOLVE = Case("checked", SINGULAR, T(3, 2), check_errors=True).raises(LinAlgError)

# The other triangle is not zero, and must not be read.
SOLVE_TRIANGULAR = [
    Case("upper",            dominant(5, 5),       T(5, 3),        upper=True).exhaustive(),
    Case("lower_unit",       dominant(2, 3, 3),    T(2, 3, 1),     upper=False, unitriangular=True),
    Case("right_broadcast",  dominant(2, 1, 3, 3), T(2, 4, 3),     upper=False, left=False),
    Case("right_unit",       dominant(3, 3),       T(2, 3),        upper=True, left=False, unitriangular=True),
    Case("no_columns",       dominant(3, 3),       T(3, 0),        upper=True),
    Case("size_65",          dominant(65, 65),     T(65, 33),      upper=False),
    Case("size_mismatch",    dominant(3, 3),       T(4, 2),        upper=True).raises(RuntimeError),
]
TRIANGULAR_SOLVE = [
    Case("upper",            T(5, 3),              dominant(5, 5)).exhaustive(),
    Case("lower_transposed", T(3, 2),              dominant(2, 3, 3), upper=False, transpose=True),
    Case("unit_33",          T(33, 1),             dominant(33, 33),  unitriangular=True),
    Case("size_0",           T(0, 2),              T(0, 0)),
]

CHOLESKY_SOLVE = [
    Case("lower",            T(5, 3),              cholesky_factor(5, 5)).exhaustive(),
    Case("upper_broadcast",  T(2, 1, 3, 2),        cholesky_factor(2, 3, 3, upper=True), upper=True),
    Case("size_33",          T(33, 1),             cholesky_factor(33, 33)),
    Case("size_0",           T(0, 2),              T(0, 0)),
]
CHOLESKY_INVERSE = [
    Case("lower",            cholesky_factor(5, 5)).exhaustive(),
    Case("upper_batch",      cholesky_factor(2, 3, 3, upper=True), upper=True),
    Case("size_33",          cholesky_factor(33, 33)),
    Case("size_0",           T(0, 0)),
]

LU_SOLVE = [
    Case("matrix",           dominant(4, 4),       pivots(3, 4, 3, 4),           T(4, 2)).exhaustive(),
    Case("adjoint_batch",    dominant(2, 3, 3),    pivots([2, 3, 3], [3, 2, 3]), T(3, 2),     adjoint=True),
    Case("right",            dominant(3, 3),       pivots(2, 3, 3),              T(2, 4, 3),  left=False),
    Case("right_adjoint_33", dominant(33, 33),     pivots(*[33] * 33),           T(2, 33),    left=False, adjoint=True),
    Case("int64_pivots",     dominant(2, 2),       T(values=[1, 2], dtype=torch.int64), T(2, 1)).raises(RuntimeError),
]
LEGACY_LU_SOLVE = [
    Case("matrix",           T(4, 2),              dominant(4, 4),    pivots(3, 4, 3, 4)).exhaustive(),
    Case("batch",            T(2, 3, 1),           dominant(2, 3, 3), pivots([2, 3, 3], [3, 2, 3])),
]
# A pair of negative pivots marks a block of two rows.
LDL_SOLVE = [
    Case("matrix",           dominant(4, 4, grad=False),    pivots(1, 3, 3, 4), T(4, 2, grad=False)).exhaustive(),
    Case("batch",            dominant(2, 1, 1, grad=False), pivots([1], [1]),   T(2, 1, 3, grad=False)),
    Case("hermitian_block",  indefinite(3, 3, grad=False),  pivots(-2, -2, 3),  T(3, 2, grad=False), hermitian=True),
]

# gels is the one driver that every device has.
LSTSQ = [
    Case("tall",             regular(5, 3),        T(5, 2),        driver="gels").exhaustive(),
    Case("square_vectors",   regular(2, 3, 3),     T(2, 3),        driver="gels"),
    Case("tall_33",          regular(33, 17),      T(33, 1),       driver="gels"),
    Case("size_mismatch",    regular(5, 3),        T(4, 2),        driver="gels").raises(RuntimeError),
]
LSTSQ_SOLUTION = [
    Case("tall",             regular(5, 3),        T(5, 2)).exhaustive(),
    Case("wide_broadcast",   regular(2, 3, 5),     T(1, 3, 2),     rcond=1e-3),
]

TENSORINV = [
    Case("4d",               T(2, 3, 3, 2, make=invertible_6_by_6)).exhaustive(),
    Case("matrix",           regular(4, 4),        ind=1),
    Case("not_square",       T(2, 3, 4),           ind=1).raises(RuntimeError),
]
TENSORSOLVE = [
    Case("3d",               T(2, 3, 6, make=invertible_6_by_6), T(2, 3)).exhaustive(),
    Case("moved_dims",       regular(4, 4),        T(4),           dims=(0,)),
    Case("not_square",       T(2, 3, 4),           T(2)).raises(RuntimeError),
]
# fmt: on


def solution(a: torch.Tensor, b: torch.Tensor, **options: Any) -> Any:
    """The other outputs depend on the device's default driver."""
    return torch.linalg.lstsq(a, b, **options).solution


# fmt: off
RECORDS = [
    OpInfo("linalg.inv",              cases=SQUARE + SQUARE_BATCHES + INV,   dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.inv_ex",           cases=[*SQUARE, Case("singular", SINGULAR), CHECKED_INV],
           dtypes=LAPACK, accuracy="accumulated", ulps=16, cancels=True, invariants=where_solved,
           without=LAPACK_LIMITS),
    OpInfo("inverse",                 cases=MATRIX_AND_BATCH,                dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.det",              cases=[*SQUARE, *SQUARE_BATCHES, ZERO_DETERMINANT],
           dtypes=LAPACK, accuracy="accumulated", ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("det",                     cases=MATRIX_AND_BATCH,                dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.slogdet",          cases=[*SQUARE, ZERO_DETERMINANT],     dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("logdet",                  cases=SQUARE + LOGDET,                 dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.solve",            cases=SOLVE + SOLVE_SHAPES_AND_ERRORS, dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.solve_ex",         cases=[*SOLVE, Case("singular", SINGULAR, T(3, 2, grad=False)), CHECKED_SOLVE],
           dtypes=LAPACK, accuracy="accumulated", ulps=16, cancels=True, invariants=where_solved,
           without=LAPACK_LIMITS),
    OpInfo("linalg.solve_triangular", cases=[row.without("mixed", reason=UNCHECKED) for row in SOLVE_TRIANGULAR],
           dtypes=LAPACK, accuracy="accumulated", ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("triangular_solve",        cases=TRIANGULAR_SOLVE,                dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("cholesky_solve",          cases=CHOLESKY_SOLVE,                  dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("cholesky_inverse",        cases=CHOLESKY_INVERSE,                dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.lu_solve",         cases=LU_SOLVE,                        dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("lu_solve",                cases=LEGACY_LU_SOLVE,                 dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.ldl_solve",        cases=LDL_SOLVE,                       dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.lstsq",            cases=LSTSQ,                           dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LSTSQ_LIMITS),
    OpInfo("linalg.lstsq", variant="default_driver", cases=LSTSQ_SOLUTION,   dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, op=solution, without=LSTSQ_LIMITS),
    OpInfo("linalg.tensorinv",        cases=TENSORINV,                       dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.tensorsolve",      cases=TENSORSOLVE,                     dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
]
# fmt: on
