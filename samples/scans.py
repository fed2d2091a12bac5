"""Running sums, products and extrema, and finite differences and integrals."""

from math import inf, nan
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, FLOATS, HALVES, INTS, Case, OpInfo, T

from ._dtypes import INEXACT, NUMBERS, REAL, TILED
from ._reductions import ALONG_DIM, few_values, in_int64, near_one, picked


def scanning(function: Any) -> Any:
    def oracle(x: Any, dim: int, **options: Any) -> Any:
        return NotImplemented if options else in_int64(function)(x, axis=dim).reshape(x.shape)

    return oracle


def running_extremum(ufunc: np.ufunc) -> Any:
    def oracle(x: Any, dim: int) -> Any:
        if not x.ndim or not x.size:
            return NotImplemented
        values = ufunc.accumulate(x, dim)
        is_record = (x == values) | (x != x)
        return values, np.maximum.accumulate(np.indices(x.shape)[dim] * is_record, dim)

    return oracle


def seen_so_far(result: Any, x: torch.Tensor, dim: int) -> tuple[torch.Tensor, ...]:
    """An index may name any of the tied elements, but none that comes later."""
    values, indices = result
    return values, picked(x, dim, indices), indices < torch.ones_like(indices).cumsum(dim)


def increasing(x: torch.Tensor) -> torch.Tensor:
    return (x.real % 2 + 1).cumsum(-1)


COORDINATES = T(5, make=increasing, grad=False)
WRAPPING = dict.fromkeys(["extreme", "wide", "ties", "mixed"], "integers wrap round before they are divided")

# fmt: off
CUMSUM = [
    *ALONG_DIM,
    Case("empty_dim",       T(3, 0),             dim=1),
    Case("bad_dim",         T(2, 3),             dim=2).raises(IndexError),
    Case("columns",         T(6, 5),             dim=0),
    Case("size_1_dim",      T(3, 1, 5),          dim=1),
    Case("5d_last",         T(2, 3, 2, 2, 3),    dim=-1),
    Case("6d_middle",       T(2, 2, 3, 1, 2, 2), dim=2),
    Case("length_33",       T(33, 5),            dim=0),
    Case("length_1025",     T(2, 1025),          dim=-1),
    Case("vector",          T(67),               dim=0),
    Case("middle_513",      T(2, 513, 3),        dim=1),
    Case("batch_1025",      T(1025, 3),          dim=1),
    Case("length_65537",    T(1, 65537),         dim=1).only(TILED),
    Case("batch_65537",     T(65537, 2),         dim=1).only(torch.float32),
    Case("0d_negative_dim", T(),                 dim=-1),
    Case("4d_height",       T(2, 3, 5, 2),       dim=-2),
    Case("positive_4099",   T(4099, low=0.5, high=1), dim=0).only(HALVES, torch.float32),
    Case("as_float32",      T(3, 37),            dim=1, dtype=torch.float32).only(REAL),
    Case("columns_32769",   T(32769, 2),         dim=0).only(torch.float32),
    Case("as_float16",      T(5, 3),             dim=0, dtype=torch.float16).only(FLOATS),
    Case("as_int32",        T(3, 5),             dim=1, dtype=torch.int32).only(INTS, BOOL),
    Case("wraps_in_int8",   T(67),               dim=0, dtype=torch.int8).only(INTS),
    Case("truncates_first", T(3, 5, low=-4, grad=False), dim=1, dtype=torch.int64).only(FLOATS),
    Case("past_2_24",       T(2**24 + 3, low=0, high=3), dim=0).only(torch.int32).large(),
]
CUMPROD = [
    *ALONG_DIM,
    Case("empty_dim",   T(3, 0),                   dim=1),
    Case("bad_dim",     T(2, 3),                   dim=2).raises(IndexError),
    Case("columns",     T(6, 5),                   dim=0),
    Case("size_1_dim",  T(3, 1, 5),                dim=1),
    Case("5d_last",     T(2, 3, 2, 2, 3),          dim=-1),
    Case("6d_middle",   T(2, 2, 3, 1, 2, 2),       dim=2),
    Case("length_33",   T(33, 5, make=near_one),   dim=0).only(INEXACT),
    Case("length_1025", T(2, 1025, make=near_one), dim=1).only(INEXACT),
    Case("signs_1025",  T(1025, make=lambda x: x % 2 * 2 - 1), dim=0).only(INTS),
    # The gradient takes another formula before, at and after the first zero.
    Case("zeros",       T(values=[[2, 3, 4, 1], [2, 0, 3, 2], [0, 5, 0, 2]]), dim=1),
    Case("as_float32",  T(3, 4),                   dim=1, dtype=torch.float32).only(REAL),
    Case("as_int32",    T(3, 4),                   dim=0, dtype=torch.int32).only(INTS, BOOL),
]
CUMMAX = [
    *ALONG_DIM,
    Case("empty_dim",      T(3, 0),    dim=1),
    Case("bad_dim",        T(2, 3),    dim=2).raises(IndexError),
    Case("length_33",      T(33, 5),   dim=0),
    Case("length_1025",    T(2, 1025), dim=-1),
    Case("size_1_dim",     T(3, 1, 5), dim=1),
    Case("ties",           T(2, 67, make=few_values), dim=1),
    Case("infinite_start", T(values=[[-inf, -inf, 1, nan, 2], [inf, inf, 1, nan, nan]]), dim=1).only(FLOATS),
]
LOGCUMSUMEXP = [
    *ALONG_DIM,
    Case("empty_dim",   T(3, 0),    dim=1),
    Case("bad_dim",     T(2, 3),    dim=2).raises(IndexError),
    Case("length_33",   T(33, 5),   dim=0),
    Case("length_1025", T(2, 1025), dim=-1),
    Case("infinities",  T(values=[[-inf, -inf, 1], [inf, inf, 1], [1, -inf, inf]]), dim=1).only(FLOATS),
    Case("far_apart",   T(values=[-1000, -999, 0, 1000, -5], grad=False), dim=0).only(FLOATS),
]
DIFF = [
    Case("rows",               T(3, 7)).exhaustive(),
    Case("4d_second_order",    T(2, 5, 3, 2),                n=2, dim=1),
    Case("order_0",            T(3, 5),                      n=0),
    Case("order_past_length",  T(2, 3),                      n=4),
    Case("prepend",            T(3, 5),                      dim=0, prepend=T(2, 5)),
    Case("both_ends",          T(2, 3),                      n=3, prepend=T(2, 1), append=T(2, 2)),
    Case("empty_append",       T(2, 0),                      append=T(2, 3)),
    Case("0d",                 T()).raises(RuntimeError),
    Case("negative_order",     T(3),                         n=-1).raises(RuntimeError),
]
GRADIENT = [
    Case("every_dim",          T(3, 5)).exhaustive(),
    Case("spacing",            T(2, 5, 3),                   spacing=0.5, dim=1),
    Case("spacing_per_dim",    T(4, 2, 3),                   spacing=[2, 0.25], dim=(0, -1), edge_order=2),
    Case("coordinates",        T(5),                         spacing=[COORDINATES]),
    Case("coordinates_edge_2", T(2, 5),                      spacing=[COORDINATES], dim=[1], edge_order=2),
    Case("too_short",          T(2),                         edge_order=2).raises(RuntimeError),
    Case("edge_order_3",       T(5),                         edge_order=3).raises(RuntimeError),
]
TRAPEZOID = [
    Case("rows",               T(3, 7)).exhaustive(),
    Case("dx",                 T(2, 5, 3),                   dx=0.25, dim=1),
    Case("points",             T(5, 3),                      T(5, make=increasing), dim=0),
    Case("broadcast_points",   T(2, 3, 4),                   T(3, 4, make=increasing)),
    Case("one_point",          T(3, 1)),
    Case("empty_batch",        T(0, 3)),
]

# `row.only` keeps out dtypes that an operator accepts only where it has nothing to do, as on a 0-dim tensor.
RECORDS = [
    OpInfo("cumsum",               cases=CUMSUM,       accuracy="accumulated", oracle=scanning(np.cumsum)),
    OpInfo("cumprod",              cases=CUMPROD,      accuracy="accumulated", oracle=scanning(np.cumprod)),
    OpInfo("logcumsumexp",         cases=LOGCUMSUMEXP, dtypes=INEXACT, accuracy="accumulated"),
    OpInfo("cummax",               cases=[row.only(REAL) for row in CUMMAX], dtypes=REAL,
           oracle=running_extremum(np.maximum), invariants=seen_so_far),
    OpInfo("cummin",               cases=[row.only(REAL) for row in CUMMAX], dtypes=REAL,
           oracle=running_extremum(np.minimum), invariants=seen_so_far),
    OpInfo("diff",                 cases=DIFF,         accuracy="accumulated"),
    OpInfo("gradient",             cases=GRADIENT,     dtypes=NUMBERS - {torch.uint8}, accuracy="accumulated",
           domain=(-4, 4), without=WRAPPING),
    OpInfo("trapezoid",            cases=TRAPEZOID,    dtypes=NUMBERS, accuracy="accumulated",
           domain=(-4, 4), without=WRAPPING),
    OpInfo("trapz",                cases=TRAPEZOID,    dtypes=NUMBERS, accuracy="accumulated",
           domain=(-4, 4), without=WRAPPING),
    OpInfo("cumulative_trapezoid", cases=TRAPEZOID,    dtypes=NUMBERS, accuracy="accumulated",
           domain=(-4, 4), without=WRAPPING),
]
# fmt: on
