"""Inverses, determinants and systems of equations."""

from typing import Any

import torch
from torch.linalg import LinAlgError  # type: ignore[attr-defined]

from opinfo import Case, T

from ._matrices import SINGULAR, cholesky_factor, dominant, indefinite, lapack, pivots, regular, shuffled, where_solved
from ._products import UNCHECKED


def invertible_6_by_6(x: torch.Tensor) -> torch.Tensor:
    return x / 8 + 4 * torch.eye(6).view(x.shape)


# fmt: off
SQUARE = [
    Case("matrix",           regular(5, 5)).exhaustive(),
    Case("batch",            shuffled(2, 3, 3, 3)),
    Case("size_0",           T(2, 0, 0)),
    Case("size_33",          regular(33, 33)),
    Case("not_square",       T(2, 3)).raises(RuntimeError),
]
MORE_SQUARE = [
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
MORE_SOLVE = [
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


RECORDS = [
    lapack("linalg.inv", SQUARE + MORE_SQUARE + INV),
    lapack("linalg.inv_ex", [*SQUARE, Case("singular", SINGULAR), CHECKED_INV], invariants=where_solved),
    lapack("inverse", SQUARE[:2]),
    lapack("linalg.det", [*SQUARE, *MORE_SQUARE, ZERO_DETERMINANT]),
    lapack("det", SQUARE[:2]),
    lapack("linalg.slogdet", [*SQUARE, ZERO_DETERMINANT]),
    lapack("logdet", SQUARE + LOGDET),
    lapack("linalg.solve", SOLVE + MORE_SOLVE),
    lapack(
        "linalg.solve_ex",
        [*SOLVE, Case("singular", SINGULAR, T(3, 2, grad=False)), CHECKED_SOLVE],
        invariants=where_solved,
    ),
    lapack("linalg.solve_triangular", [row.without("mixed", reason=UNCHECKED) for row in SOLVE_TRIANGULAR]),
    lapack("triangular_solve", TRIANGULAR_SOLVE),
    lapack("cholesky_solve", CHOLESKY_SOLVE),
    lapack("cholesky_inverse", CHOLESKY_INVERSE),
    lapack("linalg.lu_solve", LU_SOLVE),
    lapack("lu_solve", LEGACY_LU_SOLVE),
    lapack("linalg.ldl_solve", LDL_SOLVE),
    lapack("linalg.lstsq", LSTSQ),
    lapack("linalg.lstsq", LSTSQ_SOLUTION, variant="default_driver", op=solution),
    lapack("linalg.tensorinv", TENSORINV),
    lapack("linalg.tensorsolve", TENSORSOLVE),
]
