"""Well-conditioned matrices of each kind, and what the records of linear algebra share.

Elimination and reflection subtract terms as large as the matrix, and a result takes several such passes.
So the records of factorisations and solvers set `cancels` and at least `ulps=16`.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from opinfo import COMPLEX, T

from ._dtypes import FULL_FLOATS

LAPACK = FULL_FLOATS | COMPLEX
NOT_FINITE = dict.fromkeys(
    ["nan", "inf"], "how far a NaN or an infinity spreads through a factorisation depends on the algorithm"
)


def where_solved(result: Any, *_: Any, **__: Any) -> Any:
    """The values are undefined where `info` reports a failure."""
    values, info = result
    return values[info == 0], info


def _kind(make: Callable[..., torch.Tensor]) -> Callable[..., T]:
    """Turn a function of random values into a description such as `regular(2, 3, 3)`."""

    def made(x: torch.Tensor, **options: Any) -> torch.Tensor:
        return make(x if x.is_complex() else x.double(), **options)  # a case of mixed dtypes may bring integers

    def describe(*shape: int, grad: bool = True, **options: Any) -> T:
        return T(*shape, make=partial(made, **options), grad=grad)

    return describe


def _spaced(x: torch.Tensor, first: float, last: float) -> torch.Tensor:
    """A spectrum without close neighbours, which differs a little from one matrix of a batch to the next."""
    return torch.linspace(first, last, min(x.shape[-2:]), dtype=torch.float64) * (1 + x[..., :1, :1].real.tanh() / 8)


def _dominant(x: torch.Tensor) -> torch.Tensor:
    return x / (4 * math.sqrt(max(x.shape[-2:]))) + 3 * torch.eye(*x.shape[-2:])


def _hermitian(x: torch.Tensor, smallest: float) -> torch.Tensor:
    q = torch.linalg.qr(x).Q
    product: torch.Tensor = q * _spaced(x, smallest, 3) @ q.mH
    return (product + product.mH) / 2


@_kind
def regular(x: torch.Tensor, rank: int | None = None) -> torch.Tensor:
    """Singular values from about 2 down to about 0.5, and zeros after the first `rank`."""
    u, _, vh = torch.linalg.svd(x, full_matrices=False)
    return torch.matmul((u * _spaced(x, 2, 0.5))[..., :rank], vh[..., :rank, :])


@_kind
def positive_definite(x: torch.Tensor) -> torch.Tensor:
    return _hermitian(x, 1)


@_kind
def indefinite(x: torch.Tensor, uplo: str | None = None) -> torch.Tensor:
    """Hermitian. With `uplo`, only that triangle is, and the other holds values that must not be read."""
    matrix = _hermitian(x, -2.3)
    return {None: matrix, "L": matrix.tril() + x.triu(1), "U": matrix.triu() + x.tril(-1)}[uplo]


@_kind
def dominant(x: torch.Tensor) -> torch.Tensor:
    """A large diagonal, so that each triangle is well conditioned, with that diagonal or with ones."""
    return _dominant(x)


@_kind
def shuffled(x: torch.Tensor) -> torch.Tensor:
    """A dominant matrix with its rows out of order: it needs pivoting, and leaves no choice of pivots."""
    return _dominant(x).take_along_dim(x[..., :1].real.argsort(dim=-2, stable=True), -2)


@_kind
def cholesky_factor(x: torch.Tensor, upper: bool = False) -> torch.Tensor:
    return torch.linalg.cholesky(_hermitian(x, 1), upper=upper)  # type: ignore[no-any-return]


@_kind
def diagonalisable(x: torch.Tensor) -> torch.Tensor:
    """Not symmetric, with eigenvalues that lie apart."""
    return x / (4 * x.shape[-1]) + torch.eye(x.shape[-1]) * _spaced(x, -2, 3)


@_kind
def reflectors(x: torch.Tensor) -> torch.Tensor:
    """Short enough that their product stays near 1 in size."""
    return x / (4 * math.sqrt(x.shape[-2]))


def pivots(*values: Any) -> T:
    return T(values=values, dtype=torch.int32)


# Elimination meets an exact zero in the second column, whatever its order of operations.
SINGULAR = T(values=[[1, 0, 2], [2, 0, 1], [4, 0, 1]], grad=False)
NOT_POSITIVE = T(values=[[4, 2, 0], [2, -3, 0], [0, 0, 1]], grad=False)
# What the records that factorize leave out.
LAPACK_LIMITS = NOT_FINITE | {"long": "time and memory grow with the square of a side, in backward at least"}
