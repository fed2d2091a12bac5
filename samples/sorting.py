"""Sorts and order statistics. Only a stable sort promises which of several equal elements an index names."""

from math import inf, nan
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, FLOATS, Case, OpInfo, T

from ._dtypes import FULL_FLOATS, REAL, TILED
from ._reductions import ALONG_DIM, REDUCED_DIM, few_values, picked

Tensors = tuple[torch.Tensor, ...]


def numpy_argsort(x: Any, dim: int = -1, descending: bool = False, stable: bool = False) -> Any:
    if not x.ndim:
        return 0
    if not descending:
        return x.argsort(dim, kind="stable")
    return x.shape[dim] - 1 - np.flip(np.flip(x, dim).argsort(dim, kind="stable"), dim)


def numpy_sort(x: Any, dim: int = -1, **options: bool) -> Any:
    indices = numpy_argsort(x, dim, **options)
    return np.take_along_axis(x, indices, dim) if x.ndim else x, indices


def numpy_topk(x: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    if not x.ndim:
        return NotImplemented
    return tuple(each.take(np.arange(k), dim) for each in numpy_sort(x, dim, descending=largest))


def any_order_of_ties(indices: torch.Tensor, x: torch.Tensor, dim: int = -1, **_: Any) -> Tensors:
    return picked(x, dim, indices), indices.sort(dim).values


def sorted_by_its_indices(result: Tensors, x: torch.Tensor, dim: int = -1, **_: Any) -> Tensors:
    return result[0], *any_order_of_ties(result[1], x, dim)


def any_top(result: Tensors, x: torch.Tensor, k: int, dim: int = -1, sorted: bool = True, **_: Any) -> Tensors:
    values, indices = map(torch.atleast_1d, result)
    named = picked(torch.atleast_1d(x), dim, indices)
    if not sorted:
        values, order = values.sort(dim)
        named = named.gather(dim, order)
    return values, named, indices.sort(dim).values.diff(dim=dim) > 0


def any_index(result: Tensors, x: torch.Tensor, dim: int = -1, **_: Any) -> Tensors:
    return result[0], picked(x, dim, result[1])


def any_mode(result: Tensors, x: torch.Tensor, dim: int = -1, **_: Any) -> Tensors:
    """Of several values that are equally frequent, any will do."""
    values, indices = result
    counts = (x == (values if values.dim() == x.dim() else values.unsqueeze(dim))).sum(dim)
    return counts, picked(x, dim, indices) == values


NO_MIDDLE = {"size_0": "an integer dtype has no NaN to give for no elements"}

# fmt: off
SORT = [
    *ALONG_DIM,
    Case("length_33",       T(33, 5),   dim=0),
    Case("length_1025",     T(2, 1025), dim=-1),
    Case("empty_dim",       T(3, 0),    dim=1),
    Case("bad_dim",         T(2, 3),    dim=2).raises(IndexError),
    Case("default_dim",     T(2, 17)),
    Case("size_1_dim",      T(3, 1, 5), dim=1),
    Case("descending",      T(37, 3),   dim=0, descending=True),
    Case("6d_descending",   T(2, 1, 2, 2, 2, 3), dim=-1, descending=True),
    Case("descending_4099", T(4099),    descending=True),
]
SORT_65537 = [
    Case("length_65537", T(1, 65537), dim=1).only(TILED),
    Case("batch_65537",  T(65537, 2), dim=1).only(torch.float32),
]
STABLE = [
    Case("rows",                T(3, 23),                    stable=True).exhaustive(),
    Case("0d",                  T(),                         stable=True),
    Case("descending",          T(37, 3),                    stable=True, dim=0, descending=True),
    Case("4d_ties",             T(2, 7, 2, 3, make=few_values), stable=True, dim=1),
    Case("ties_1025",           T(2, 1025, make=few_values), stable=True, descending=True),
    Case("signed_nan",          T(values=[1, -nan, -inf, nan, 0.0, -0.0, inf]), stable=True).only(FLOATS),
    Case("ties_4099",           T(4099, make=few_values),    stable=True),
]
MSORT = [
    Case("columns",             T(7, 5)).exhaustive(),
    Case("vector",              T(67)),
    Case("4d",                  T(3, 2, 2, 3)),
    Case("empty",               T(0, 3)),
]
TOPK = [
    Case("rows",                T(5, 7),                     k=3).exhaustive(),
    Case("0d",                  T(),                         k=1),
    Case("k_0",                 T(3, 5),                     k=0),
    Case("k_1",                 T(3, 37),                    k=1, dim=1),
    Case("whole_dim",           T(5, 3),                     k=5, dim=0),
    Case("size_1_dim",          T(3, 1, 5),                  k=1, dim=1),
    Case("empty_batch",         T(0, 5),                     k=2),
    Case("empty_dim",           T(3, 0),                     k=0),
    Case("smallest",            T(3, 11),                    k=4, largest=False),
    Case("unsorted",            T(3, 11),                    k=4, sorted=False),
    Case("smallest_unsorted",   T(37, 2),                    k=17, dim=0, largest=False, sorted=False),
    Case("4d_channels",         T(2, 5, 3, 2),               k=2, dim=1),
    Case("5d_first",            T(3, 2, 1, 2, 3),            k=2, dim=-5, largest=False),
    Case("6d_last",             T(2, 1, 2, 2, 2, 3),         k=2),
    Case("k_17",                T(2, 37),                    k=17),
    Case("k_33",                T(67, 2),                    k=33, dim=0),
    Case("k_513",               T(1025),                     k=513, largest=False),
    Case("k_1025",              T(1, 2051),                  k=1025),
    Case("ties_1025",           T(2, 1025, make=few_values), k=300),
    Case("masked_logits",       T(values=[[-inf, 1, -inf, -inf], [-nan, inf, 2, -inf]]), k=3).only(FLOATS),
    Case("batch_1025",          T(1025, 3),                  k=2),
    Case("length_65537",        T(1, 65537),                 k=50).only(TILED),
    Case("k_too_large",         T(2, 3),                     k=4).raises(RuntimeError),
    Case("negative_k",          T(2, 3),                     k=-1).raises(RuntimeError),
    Case("bad_dim",             T(2, 3),                     k=1, dim=2).raises(IndexError),
]
KTHVALUE = [
    Case("rows",                T(5, 7),                     k=3).exhaustive(),
    Case("0d",                  T(),                         k=1),
    Case("smallest_keepdim",    T(2, 3, 4, 5),               k=1, dim=1, keepdim=True),
    Case("5d_largest",          T(3, 2, 1, 2, 3),            k=3, dim=0),
    Case("empty_batch",         T(0, 3),                     k=2),
    Case("k_513",               T(2, 1025),                  k=513),
    Case("k_0",                 T(2, 3),                     k=0).raises(RuntimeError),
    Case("k_too_large",         T(2, 3),                     k=4).raises(RuntimeError),
    Case("empty_dim",           T(2, 0),                     k=1).raises(IndexError),
]
MEDIAN_ALONG = [
    *REDUCED_DIM,
    Case("empty_dim",        T(3, 0), dim=1).raises(IndexError),
    Case("even_length",      T(6, 3), dim=0),
    Case("some_and_all_nan", T(values=[[4, nan, 2, 1], [nan, nan, nan, nan], [nan, 5, 3, nan]]), dim=1).only(FLOATS),
]
MEDIAN = [
    Case("vector",     T(67)).exhaustive(),
    Case("whole",      T(3, 5)),
    Case("whole_0d",   T()),
    Case("whole_5d",   T(2, 3, 1, 2, 3)),
    Case("whole_1025", T(1025)),
    Case("all_nan",    T(3, values=nan)).only(FLOATS),
    Case("empty",      T(0, 3)).only(FLOATS),
]
MODE = [
    *ALONG_DIM,
    Case("keepdim",      T(2, 3, 5),                  dim=-2, keepdim=True),
    Case("empty_dim",    T(3, 0),                     dim=1).raises(IndexError),
    Case("default_dim",  T(values=[[1, 2, 2, 3], [5, 0, 5, 5]])),
    Case("repeats",      T(37, 3, make=few_values),   dim=0),
    Case("repeats_2051", T(2, 2051, make=few_values), dim=1),
]
QUANTILE = [
    Case("rows",                T(5, 7),                     0.3, dim=1).exhaustive(),
    Case("whole",               T(3, 4),                     0.5),
    Case("0d",                  T(),                         0.5),
    Case("several_keepdim",     T(2, 6, 3),                  T(values=[0, 0.3, 1]), dim=1, keepdim=True),
    Case("lower",               T(6, 3),                     0.3, dim=0, interpolation="lower"),
    Case("higher",              T(6, 3),                     0.3, dim=0, interpolation="higher"),
    Case("midpoint",            T(3, 6),                     0.25, dim=-1, interpolation="midpoint"),
    Case("nearest_at_halves",   T(5),                        T(values=[0.125, 0.375, 0.7]), interpolation="nearest"),
    Case("some_and_all_nan",    T(values=[[4, nan, 2, 1], [nan, nan, nan, nan]]), 0.25, dim=1),
    Case("length_1025",         T(1025),                     0.99),
    Case("q_past_1",            T(3),                        1.5).raises(RuntimeError),
    Case("empty",               T(0),                        0.5).raises(RuntimeError),
    Case("unknown_method",      T(3),                        0.5, interpolation="cubic").raises(RuntimeError),
]

UNORDERED = dict.fromkeys(["nan", "special"], "NaN equals nothing, so it has no frequency")
TIED = dict.fromkeys(["expanded"], "which of several equal elements takes the gradient is open")
NO_INDICES = {"backward": "no index tells which of several equal elements takes the gradient"}

# `row.only` keeps out dtypes that an operator accepts only where it has nothing to do, as on a 0-dim tensor.
RECORDS = [
    OpInfo("sort",                       cases=SORT + SORT_65537, dtypes=REAL,
           oracle=numpy_sort, invariants=sorted_by_its_indices),
    OpInfo("argsort",                    cases=SORT, dtypes=REAL, oracle=numpy_argsort, invariants=any_order_of_ties),
    OpInfo("sort", variant="stable",     cases=STABLE, dtypes=REAL, signed_zeros=True, oracle=numpy_sort),
    OpInfo("argsort", variant="stable",  cases=STABLE, dtypes=REAL, oracle=numpy_argsort),
    OpInfo("msort",                      cases=MSORT, dtypes=REAL, oracle=lambda x: np.sort(x, 0), without=NO_INDICES),
    OpInfo("topk",                       cases=TOPK, dtypes=REAL - BOOL, oracle=numpy_topk, invariants=any_top),
    OpInfo("kthvalue",                   cases=[row.only(REAL - BOOL) for row in KTHVALUE], dtypes=REAL - BOOL,
           invariants=any_index),
    OpInfo("mode",                       cases=[row.only(REAL) for row in MODE], dtypes=REAL,
           invariants=any_mode, without=UNORDERED),
    OpInfo("median", variant="whole",    cases=MEDIAN, dtypes=REAL - BOOL, without=NO_MIDDLE),
    OpInfo("nanmedian", variant="whole", cases=MEDIAN, dtypes=REAL - BOOL, without=NO_MIDDLE),
    OpInfo("median", variant="dim",      cases=MEDIAN_ALONG, dtypes=REAL - BOOL, invariants=any_index),
    OpInfo("nanmedian", variant="dim",   cases=MEDIAN_ALONG, dtypes=REAL - BOOL, invariants=any_index),
    OpInfo("quantile",                   cases=QUANTILE, dtypes=FULL_FLOATS, accuracy="accumulated", without=TIED),
    OpInfo("nanquantile",                cases=QUANTILE, dtypes=FULL_FLOATS, accuracy="accumulated", without=TIED),
]
# fmt: on
