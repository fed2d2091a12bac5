"""Products of vectors, and contractions over any dimensions."""

import numpy as np

from opinfo import Case, OpInfo, T

from ._dtypes import INEXACT, NUMBERS, TILED
from ._products import REGROUPED, UNCHECKED, other

# fmt: off
MV = [
    Case("matrix",           T(5, 7),        T(7)).exhaustive(),
    Case("m_1",              T(1, 5),        T(5)),
    Case("k_1",              T(5, 1),        T(1)),
    Case("m_0",              T(0, 3),        T(3)),
    Case("k_0",              T(3, 0),        T(0)),
    Case("square_33",        T(33, 33),      T(33)),
    Case("m_1025",           T(1025, 4),     T(4)),
    Case("k_4097",           T(3, 4097),     T(4097)),
    Case("inner_mismatch",   T(3, 4),        T(3)).raises(RuntimeError),
    Case("column",           T(3, 4),        T(4, 1)).raises(RuntimeError),
    Case("mixed",            T(3, 4),        other(4)).raises(RuntimeError),
]

DOT = [
    Case("vectors",          T(67),          T(67)).exhaustive(),
    Case("one_element",      T(1),           T(1)),
    Case("empty",            T(0),           T(0)),
    Case("length_1025",      T(1025),        T(1025)),
    Case("no_broadcast",     T(3),           T(1)).raises(RuntimeError),
    Case("matrices",         T(2, 2),        T(2, 2)).raises(RuntimeError),
    Case("mixed",            T(3),           other(3)).raises(RuntimeError),
]
LONG_DOT = Case("length_65537", T(65537), T(65537)).only(TILED)

VECDOT = [
    Case("rows",             T(3, 7),        T(3, 7)).exhaustive(),
    Case("vectors",          T(1025),        T(1025)),
    Case("broadcast",        T(2, 1, 3),     T(5, 3),        dim=-2),
    Case("empty",            T(0, 3),        T(0, 3),        dim=0),
]

INNER = [
    Case("matrices",         T(3, 5),        T(4, 5)).exhaustive(),
    Case("vectors",          T(33),          T(33)),
    Case("3d_2d",            T(2, 3, 4),     T(2, 4)),
    Case("0d",               T(2, 3),        T()).only(NUMBERS),
    Case("k_0",              T(2, 0),        T(3, 0)),
    Case("inner_mismatch",   T(2, 3),        T(3, 2)).raises(RuntimeError),
]

OUTER = [
    Case("vectors",          T(5),           T(7)).exhaustive(),
    Case("one_row",          T(1),           T(1025)),
    Case("past_tiles",       T(33),          T(17)),
    Case("empty",            T(3),           T(0)),
    Case("matrix",           T(2, 2),        T(3)).raises(RuntimeError),
]

KRON = [
    Case("matrices",         T(2, 3),        T(4, 2)).exhaustive(),
    Case("1d_3d",            T(3),           T(2, 1, 2)),
    Case("4d_2d",            T(2, 2, 1, 3),  T(2, 2)),
    Case("0d",               T(),            T(2, 3)),
    Case("empty",            T(0, 2),        T(2, 3)),
]

CROSS = [
    Case("rows",             T(5, 3),        T(5, 3),        dim=1).exhaustive(),
    Case("vectors",          T(3),           T(3)),
    # Without a dim, cross takes the first of size 3 and linalg.cross the last.
    Case("default_dim",      T(3, 2, 3),     T(3, 2, 3)),
    Case("broadcast",        T(2, 3, 1, 4),  T(1, 3, 2, 4),  dim=-3),
    Case("empty",            T(0, 3),        T(0, 3),        dim=-1),
    Case("columns_1025",     T(3, 1025),     T(3, 1025),     dim=0),
    Case("length_4",         T(2, 4),        T(2, 4),        dim=1).raises(RuntimeError),
    Case("length_1",         T(2, 3),        T(2, 1),        dim=1).raises(RuntimeError),
]

TENSORDOT = [
    Case("two_dims",         T(2, 3, 4),     T(3, 4, 5)).exhaustive(),
    Case("no_dims",          T(2, 3),        T(4),           dims=0).only(NUMBERS),
    Case("listed_dims",      T(3, 2, 4, 2),  T(4, 5, 3),     dims=([0, -2], [2, 0])),
    Case("every_dim",        T(5, 7),        T(7, 5),        dims=([0, 1], [1, 0])).only(NUMBERS),
    Case("k_0",              T(2, 0),        T(0, 3),        dims=1),
    Case("size_mismatch",    T(2, 3),        T(4, 2),        dims=1).raises(RuntimeError),
    Case("negative_count",   T(2, 3),        T(3, 2),        dims=-1).raises(RuntimeError),
]

EINSUM = [
    Case("matmul",           "ij,jk->ik",          T(3, 5),          T(5, 4)).only(NUMBERS).exhaustive(),
    Case("implicit_output",  "kj,ji",              T(3, 5),          T(5, 4)).only(NUMBERS),
    Case("attention_scores", "bqhd,bkhd->bhqk",    T(2, 3, 2, 5),    T(2, 4, 2, 5)).only(NUMBERS),
    Case("ellipsis",         "...ij,...j->...i",   T(2, 1, 3, 4),    T(3, 4)).only(NUMBERS),
    Case("5d",               "abcde,aecf->fbda",   T(2, 2, 3, 2, 2), T(2, 2, 3, 2)).only(NUMBERS),
    Case("outer",            "i,j->ji",            T(3),             T(5)),
    Case("0d",               ",ij->ij",            T(),              T(2, 3)),
    Case("three_in_a_list",  "bi,oij,bj->bo",      [T(2, 3), T(4, 3, 2), T(2, 2)]).only(NUMBERS)
        .without("inf", reason=REGROUPED),
    Case("permute",          "ijk->kij",           T(2, 3, 4)),
    Case("sum",              "ijk->j",             T(2, 3, 4)),
    Case("diagonal",         "iji->ij",            T(3, 2, 3)),
    Case("trace",            "ii",                 T(5, 5)),
    Case("k_0",              "ij,jk->ik",          T(3, 0),          T(0, 4)).only(NUMBERS)
        .without("mixed", reason=UNCHECKED),
    Case("k_1025",           "bi,bi->b",           T(2, 1025),       T(2, 1025)).only(NUMBERS),
    Case("size_mismatch",    "ij,jk->ik",          T(3, 5),          T(4, 2)).raises(RuntimeError),
    Case("unknown_output",   "ij->ik",             T(3, 5)).raises(RuntimeError),
]

MULTI_DOT = [
    Case("two",              [T(3, 5), T(5, 2)]).exhaustive(),
    Case("three",            [T(4, 2), T(2, 5), T(5, 1)]),
    Case("vectors_at_ends",  [T(3), T(3, 4), T(4, 2), T(2)]),
    Case("k_0",              [T(2, 0), T(0, 3)]),
    Case("one",              [T(2, 2)]).raises(RuntimeError),
]
# fmt: on

RECORDS = [
    OpInfo("mv", cases=MV, dtypes=NUMBERS, accuracy="accumulated", oracle=np.matmul, one_dtype=True),
    OpInfo("dot", cases=[*DOT, LONG_DOT], dtypes=NUMBERS, accuracy="accumulated", oracle=np.dot, one_dtype=True),
    OpInfo("vdot", cases=DOT, dtypes=NUMBERS, accuracy="accumulated", oracle=np.vdot, one_dtype=True),
    OpInfo("linalg.vecdot", cases=VECDOT, dtypes=INEXACT, accuracy="accumulated"),
    OpInfo("inner", cases=INNER, dtypes=NUMBERS, accuracy="accumulated", oracle=np.inner, one_dtype=True),
    OpInfo("outer", cases=OUTER, accuracy="elementwise", oracle=np.outer),
    OpInfo("kron", cases=KRON, accuracy="elementwise"),
    OpInfo("cross", cases=CROSS, dtypes=NUMBERS, accuracy="accumulated", one_dtype=True),
    OpInfo("linalg.cross", cases=CROSS, dtypes=NUMBERS, accuracy="accumulated", one_dtype=True),
    OpInfo("tensordot", cases=TENSORDOT, dtypes=NUMBERS, accuracy="accumulated", one_dtype=True),
    OpInfo("einsum", cases=EINSUM, accuracy="accumulated"),
    OpInfo(
        "linalg.multi_dot",
        cases=MULTI_DOT,
        dtypes=NUMBERS,
        accuracy="accumulated",
        without={"inf": REGROUPED},
        one_dtype=True,
    ),
]
