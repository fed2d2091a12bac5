"""Eigenvalues, singular values and what is computed from them."""

from math import inf
from typing import Any

import torch

from opinfo import Case, OpInfo, T

from ._matrices import LAPACK, LAPACK_LIMITS, diagonalisable, indefinite, regular

ROTATION = T(values=[[1, -2, 0], [2, 1, 1], [0, 0, 3]])
TOLERANCES = T(values=[0.4, 0.1], dtype=torch.float32, grad=False)

LOW_RANK_LIMITS = LAPACK_LIMITS | {"sizes": "unless `q` is the rank, the result is a random approximation"}

# fmt: off
EIGH = [
    Case("lower",            indefinite(5, 5, uplo="L")).exhaustive(),
    Case("upper_batch",      indefinite(2, 2, 3, 3, uplo="U"), UPLO="U"),
    Case("size_1",           indefinite(1, 1)),
    Case("size_0",           T(2, 0, 0)),
    Case("repeated",         T(values=[[2, 1, 1], [1, 2, 1], [1, 1, 2]], grad=False)),
    Case("size_33",          indefinite(33, 33)),
    Case("not_square",       T(2, 3)).raises(RuntimeError),
    Case("unknown_triangle", indefinite(2, 2),                 UPLO="X").raises(RuntimeError),
]
EIG = [
    Case("matrix",           diagonalisable(4, 4)).exhaustive(),
    Case("batch",            diagonalisable(2, 3, 3)),
    Case("complex_pair",     ROTATION),
    Case("size_0",           T(0, 0)),
    Case("size_17",          diagonalisable(17, 17)),
    Case("not_square",       T(2, 3)).raises(RuntimeError),
]

RECTANGLES = [
    Case("tall",             regular(5, 3)).exhaustive(),
    Case("wide_batch",       regular(2, 2, 3, 4)),
    Case("empty",            T(2, 0, 3)),
    Case("size_33",          regular(35, 33)),
    Case("vector",           T(3)).raises(RuntimeError),
]
SVD = [
    Case("reduced_tall",     regular(2, 5, 3),                  full_matrices=False),
    Case("reduced_row",      regular(1, 4),                     full_matrices=False),
    Case("rank_2",           regular(4, 4, rank=2, grad=False)),
]
LEGACY_SVD = [
    Case("tall",             regular(5, 3)).exhaustive(),
    Case("full_batch",       regular(2, 3, 4),                  some=False),
    Case("values_only",      regular(4, 3, grad=False),         compute_uv=False),
]
# With as many columns as the matrix has, the random projection loses nothing.
LOWRANK = [
    Case("tall",             regular(5, 3),                     q=3).exhaustive(),
    Case("wide_batch",       regular(2, 2, 5),                  q=2, niter=1),
]
PCA = [
    Case("centred",          regular(9, 2),                     q=2).exhaustive(),
    Case("uncentred_batch",  regular(2, 5, 3),                  center=False, niter=1),
]

# Singular values run from about 2 down to about 0.5; of three, the middle one is about 1.25.
CUT_OFF = [
    Case("rank_2",           regular(2, 5, 4, rank=2),          rtol=1e-3),
    Case("absolute",         regular(3, 3),                     atol=0.8),
    Case("tensor_tolerance", regular(2, 3, 3),                  rtol=TOLERANCES),
    Case("hermitian",        indefinite(3, 3, uplo="L"),        hermitian=True),
    Case("zeros",            T(2, 3, values=0)),
]
PINVERSE = [
    Case("tall",             regular(5, 3)).exhaustive(),
    Case("rank_2",           regular(2, 3, 4, rank=2),          rcond=1e-3),
]
COND = [
    Case("default",          regular(5, 3)).exhaustive(),
    Case("smallest",         regular(2, 3, 3),                  p=-2),
    Case("frobenius",        regular(4, 4, grad=False),         p="fro"),
    Case("nuclear",          regular(2, 3, 3, grad=False),      p="nuc"),
    Case("rows",             regular(4, 4, grad=False),         p=inf),
    Case("not_square",       regular(2, 3),                     p=1).raises(RuntimeError),
]
# fmt: on


def eigh_invariants(result: Any, *_: Any, **__: Any) -> Any:
    values, vectors = result
    return values, vectors * values[..., None, :] @ vectors.mH, vectors.mH @ vectors


def eigh_without_phases(result: Any) -> Any:
    values, vectors = result
    return values, vectors * vectors.conj()


def unordered(values: torch.Tensor, *_: Any) -> Any:
    """The last tells which imaginary part goes with which real one."""
    return [part.sort().values for part in (values.real, values.imag, values.real + values.imag)]


def eig_invariants(result: Any, a: torch.Tensor) -> Any:
    values, vectors = result
    residual = a.to(vectors.dtype) @ vectors - vectors * values[..., None, :]
    return *unordered(values), a + residual, torch.linalg.vector_norm(vectors, dim=-2)


def sum_of_squares(values: torch.Tensor) -> torch.Tensor:
    return (values * values).sum(-1)


def eig_without_order(result: Any) -> Any:
    values, vectors = result
    return sum_of_squares(values), vectors @ vectors.mH


def svd_invariants(result: Any, *_: Any, **__: Any) -> Any:
    u, s, vh = result
    size = s.shape[-1]
    return s, u[..., :size] * s[..., None, :] @ vh[..., :size, :], u.mH @ u, vh @ vh.mH


def svd_without_phases(result: Any) -> Any:
    u, s, vh = result
    return s, u[..., : s.shape[-1]] @ vh[..., : s.shape[-1], :]


# The older operators return V where linalg.svd returns its adjoint.
WITH_V: dict[str, Any] = {
    "invariants": lambda result, *_, **__: svd_invariants((result[0], result[1], result[2].mH)),
    "grad_of": lambda result: svd_without_phases((result[0], result[1], result[2].mH)),
}

# fmt: off
RECORDS = [
    # The gradients of eigh and pinv divide the error of a decomposition by small gaps and singular values.
    OpInfo("linalg.eigh",        cases=EIGH,                 dtypes=LAPACK, accuracy="accumulated",
           ulps=32, cancels=True, invariants=eigh_invariants, grad_of=eigh_without_phases, without=LAPACK_LIMITS),
    OpInfo("linalg.eigvalsh",    cases=EIGH,                 dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.eig",         cases=EIG,                  dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, invariants=eig_invariants, grad_of=eig_without_order, without=LAPACK_LIMITS),
    OpInfo("linalg.eigvals",     cases=EIG,                  dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, invariants=unordered, grad_of=sum_of_squares, without=LAPACK_LIMITS),
    OpInfo("linalg.svd",         cases=RECTANGLES + SVD,     dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, invariants=svd_invariants, grad_of=svd_without_phases, without=LAPACK_LIMITS),
    OpInfo("linalg.svdvals",     cases=RECTANGLES,           dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("svd",                cases=LEGACY_SVD,           dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS, **WITH_V),
    # Rounding errors grow with the condition of the random projection, which differs from device to device.
    OpInfo("svd_lowrank",        cases=LOWRANK,              dtypes=LAPACK, accuracy="accumulated",
           ulps=256, cancels=True, without=LOW_RANK_LIMITS, **WITH_V),
    OpInfo("pca_lowrank",        cases=PCA,                  dtypes=LAPACK, accuracy="accumulated",
           ulps=256, cancels=True, without=LOW_RANK_LIMITS, **WITH_V),
    OpInfo("linalg.pinv",        cases=RECTANGLES + CUT_OFF, dtypes=LAPACK, accuracy="accumulated",
           ulps=32, cancels=True, without=LAPACK_LIMITS),
    OpInfo("pinverse",           cases=PINVERSE,             dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.matrix_rank", cases=RECTANGLES + CUT_OFF, dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.cond",        cases=COND,                 dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
]
# fmt: on
