"""Cholesky, LU, LDL and QR factorisations."""

from typing import Any

import torch
from torch.linalg import LinAlgError  # type: ignore[attr-defined]

from opinfo import Case, OpInfo, T

from ._matrices import (
    LAPACK,
    LAPACK_LIMITS,
    NOT_POSITIVE,
    SINGULAR,
    indefinite,
    pivots,
    positive_definite,
    reflectors,
    regular,
    shuffled,
    where_solved,
)


def tau(*shape: int) -> T:
    """The gradient has a pole where a reflector is singular, which is at or below 1."""
    return T(*shape, low=1.3, high=1.7)


# fmt: off
CHOLESKY = [
    Case("lower",            positive_definite(5, 5)).exhaustive(),
    Case("upper_batch",      positive_definite(2, 3, 3, 3), upper=True),
    Case("size_0",           T(2, 0, 0)),
    Case("size_33",          positive_definite(2, 33, 33)),
    Case("not_square",       T(2, 3)).raises(RuntimeError),
]
CHOLESKY_EDGES = [
    Case("size_1",           positive_definite(3, 1, 1)),
    Case("size_129",         positive_definite(129, 129),   upper=True),
    Case("not_positive",     NOT_POSITIVE).raises(LinAlgError),
]
CHOLESKY_EX = [
    Case("not_positive",     NOT_POSITIVE),
    Case("checked",          NOT_POSITIVE,                  check_errors=True).raises(LinAlgError),
]

LU = [
    Case("square",           shuffled(5, 5)).exhaustive(),
    Case("tall_batch",       shuffled(2, 2, 5, 3)),
    Case("wide",             shuffled(3, 5)),
    Case("empty",            T(2, 0, 3)),
    Case("size_33",          shuffled(2, 33, 33)),
    Case("vector",           T(3)).raises(RuntimeError),
]
LU_EX = [
    Case("singular",         SINGULAR),
    Case("checked",          SINGULAR,                      check_errors=True).raises(RuntimeError),
]
LEGACY_LU = [
    Case("square",           shuffled(5, 5)).exhaustive(),
    Case("infos",            shuffled(2, 3, 4),             get_infos=True),
]
LU_UNPACK = [
    Case("square",           T(4, 4),       pivots(3, 4, 3, 4)).exhaustive(),
    Case("tall_batch",       T(2, 4, 2),    pivots([4, 3], [1, 4])),
    Case("wide",             T(2, 5),       pivots(2, 2),          unpack_pivots=False),
    Case("pivots_only",      T(33, 33, grad=False), pivots(*[33] * 33), unpack_data=False),
    Case("pivot_too_high",   T(2, 2),       pivots(3, 2)).raises(RuntimeError, IndexError),
]

LDL = [
    Case("hermitian",        indefinite(5, 5, grad=False),            hermitian=True).exhaustive(),
    Case("symmetric_batch",  positive_definite(2, 3, 3, grad=False)),
    Case("needs_a_block",    T(values=[[0, 2], [2, 0]], grad=False)),
    Case("size_33",          indefinite(33, 33, grad=False),          hermitian=True),
]

QR = [
    Case("tall",             regular(5, 3)).exhaustive(),
    Case("wide_batch",       regular(2, 2, 3, 4)),
    Case("empty",            T(0, 3)),
    Case("size_33",          regular(35, 33)),
    Case("vector",           T(3)).raises(RuntimeError),
]
QR_MODES = [
    Case("complete",         regular(2, 5, 3, grad=False),  mode="complete"),
    Case("complete_empty",   T(3, 0, grad=False),           mode="complete"),
    Case("r",                regular(5, 3, grad=False),     mode="r"),
    Case("unknown_mode",     regular(3, 3),                 mode="raw").raises(RuntimeError),
]
LEGACY_QR = [
    Case("tall",             regular(5, 3)).exhaustive(),
    Case("complete",         regular(2, 4, 3, grad=False),  some=False),
]
GEQRF = [
    Case("tall",             regular(5, 3, grad=False)).exhaustive(),
    Case("wide_batch",       regular(2, 3, 4, grad=False)),
    Case("empty",            T(0, 3, grad=False)),
    Case("size_33",          regular(35, 33, grad=False)),
]
HOUSEHOLDER_PRODUCT = [
    Case("tall",             reflectors(5, 3),    tau(3)).exhaustive(),
    Case("few_reflectors",   reflectors(2, 4, 4), tau(2, 2)),
    Case("no_reflectors",    reflectors(3, 2),    tau(0)),
    Case("rows_33",          reflectors(33, 5),   tau(5)),
    Case("wide",             reflectors(2, 3),    tau(2)).raises(RuntimeError),
]
ORMQR = [
    Case("left",             reflectors(4, 2),    tau(2),    T(4, 3)).exhaustive(),
    Case("right_transposed", reflectors(2, 3, 3), tau(2, 3), T(2, 2, 3), left=False, transpose=True),
    Case("transposed_33",    reflectors(33, 2),   tau(2),    T(33, 2),   transpose=True),
    Case("size_mismatch",    reflectors(4, 2),    tau(2),    T(3, 3)).raises(RuntimeError),
]
# fmt: on


def qr_invariants(result: Any, *_: Any, **__: Any) -> Any:
    """Each column of Q may trade a sign, or a phase, with its row of R."""
    q, r = result
    return (r.abs(), q @ r, q.mH @ q) if q.dim() > 1 else (r.abs(), r.mH @ r)


def squared_magnitudes(result: Any) -> Any:
    return [factor * factor.conj() for factor in result]


def geqrf_invariants(result: Any, *_: Any) -> Any:
    packed, scales = result
    size = scales.shape[-1]
    return qr_invariants((torch.linalg.householder_product(packed[..., :size], scales), packed[..., :size, :].triu()))


def ldl_invariants(result: Any, a: torch.Tensor, hermitian: bool = False) -> Any:
    """Whatever the pivots, solving with the factors gives the inverse."""
    factors, chosen, *info = result
    assert ((chosen != 0) & (chosen.abs() <= a.shape[-1])).all(), "a pivot is out of range"
    identity = torch.eye(a.shape[-1], dtype=a.dtype).expand_as(a)
    return torch.linalg.ldl_solve(factors, chosen, identity, hermitian=hermitian), *info


# fmt: off
RECORDS = [
    OpInfo("linalg.cholesky",            cases=CHOLESKY + CHOLESKY_EDGES, dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.cholesky_ex",         cases=CHOLESKY + CHOLESKY_EX,    dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, invariants=where_solved, without=LAPACK_LIMITS),
    OpInfo("cholesky",                   cases=CHOLESKY,                  dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.lu",                  cases=LU,                        dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.lu_factor",           cases=[*LU, Case("singular", SINGULAR).raises(RuntimeError)],
           dtypes=LAPACK, accuracy="accumulated", ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("linalg.lu_factor_ex",        cases=LU + LU_EX,                dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("lu",                         cases=LEGACY_LU,                 dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("lu_unpack",                  cases=LU_UNPACK,
           without={"sizes": "the CPU does not check that there is a pivot for each column"}),
    OpInfo("linalg.ldl_factor",          cases=LDL,                       dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, invariants=ldl_invariants, without=LAPACK_LIMITS),
    OpInfo("linalg.ldl_factor_ex",       cases=LDL,                       dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, invariants=ldl_invariants, without=LAPACK_LIMITS),
    OpInfo("linalg.qr",                  cases=QR + QR_MODES,             dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, invariants=qr_invariants, grad_of=squared_magnitudes, without=LAPACK_LIMITS),
    OpInfo("qr",                         cases=LEGACY_QR,                 dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, invariants=qr_invariants, grad_of=squared_magnitudes, without=LAPACK_LIMITS),
    OpInfo("geqrf",                      cases=GEQRF,                     dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, invariants=geqrf_invariants, without=LAPACK_LIMITS),
    OpInfo("linalg.householder_product", cases=HOUSEHOLDER_PRODUCT,       dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
    OpInfo("ormqr",                      cases=ORMQR,                     dtypes=LAPACK, accuracy="accumulated",
           ulps=16, cancels=True, without=LAPACK_LIMITS),
]
# fmt: on
