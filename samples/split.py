"""Splitting a tensor into views."""

from typing import Any

import numpy as np

from opinfo import Case, OpInfo, T

from ._dtypes import TILED
from ._indices import at

# fmt: off
CHUNK = [
    Case("uneven",           T(5, 7),             3, dim=1).exhaustive(),
    Case("default_dim",      T(6, 3),             2),
    Case("fewer_than_asked", T(2, 5),             4, dim=-1),
    Case("more_than_size",   T(2, 3),             5, dim=0),
    Case("empty_dim",        T(0, 3),             2, dim=0),
    Case("4d_channels",      T(2, 6, 2, 3),       2, dim=1),
    Case("no_chunks",        T(2, 3),             0).raises(RuntimeError),
    Case("0d",               T(),                 1).raises(RuntimeError),
]
SPLIT = [
    Case("uneven",           T(5, 7),             3, dim=1).exhaustive(),
    Case("default_dim",      T(6, 3),             2),
    Case("larger_than_dim",  T(2, 5),             9, dim=-1),
    Case("empty_dim",        T(0, 3),             0, dim=0),
    Case("4d_channels",      T(2, 7, 2, 3),       5, dim=1),
    Case("size_0",           T(2, 3),             0).raises(RuntimeError),
    Case("negative_size",    T(2, 3),             -1).raises(RuntimeError),
    Case("0d",               T(),                 1).raises(RuntimeError),
]
SPLIT_WITH_SIZES = [
    Case("three",            T(5, 7),             [2, 1, 4], dim=1).exhaustive(),
    Case("default_dim",      T(5, 3),             [5]),
    Case("empty_parts",      T(2, 5, 3),          [0, 3, 0, 2], dim=-2),
    Case("empty",            T(0, 3),             [1, 2], dim=1),
    Case("4d_channels",      T(2, 7, 2, 3),       [5, 2], dim=1),
    Case("5d_last",          T(2, 3, 1, 2, 3),    [1, 2], dim=4),
    Case("parts_33",         T(2, 66),            [1, 2, 3] * 11, dim=1).only(TILED),
    Case("sum_too_small",    T(2, 5),             [2, 2], dim=1).raises(RuntimeError),
    Case("sum_too_large",    T(2, 5),             [2, 4], dim=1).raises(RuntimeError),
    Case("negative_size",    T(2, 5),             [6, -1], dim=1).raises(RuntimeError),
]
TENSOR_SPLIT = [
    Case("sections",         T(5, 7),             3, dim=1).exhaustive(),
    Case("more_than_size",   T(2, 3),             3),
    Case("unordered",        T(2, 7, 3),          [4, 2, -1, 9], dim=-2),
    Case("tensor_sections",  T(7),                at(2, on_cpu=True)),
    Case("tensor_indices",   T(2, 5, 2, 3),       at([1, 3], on_cpu=True), dim=1),
    Case("empty",            T(0, 3),             2),
    Case("no_sections",      T(2, 3),             0).raises(RuntimeError),
    Case("0d",               T(),                 1).raises(RuntimeError),
]
BY_NAME = [
    Case("sections",         T(4, 6, 2),          2).exhaustive(),
    Case("indices",          T(3, 3, 5, 2),       [1, 4]),
    Case("empty",            T(0, 0, 0),          2),
    Case("indivisible",      T(3, 3, 3),          2).raises(RuntimeError),
    Case("0d",               T(),                 1).raises(RuntimeError),
]
UNBIND = [
    Case("middle",           T(5, 3, 4),          dim=1).exhaustive(),
    Case("1d",               T(3)),
    Case("size_1",           T(5, 1),             dim=-1),
    Case("empty_parts",      T(2, 0),             dim=0),
    Case("no_parts",         T(2, 0),             dim=1),
    Case("4d_last",          T(2, 3, 5, 2),       dim=3),
    Case("5d_first",         T(3, 2, 2, 2, 3),    dim=0),
    Case("0d",               T()).raises(IndexError),
]
# fmt: on


def numpy_split(x: Any, sizes: Any, dim: int = 0) -> Any:
    ends = range(sizes, x.shape[dim], sizes or 1) if isinstance(sizes, int) else np.cumsum(sizes[:-1], dtype=int)
    return np.split(x, ends, dim)


def numpy_chunk(x: Any, chunks: int, dim: int = 0) -> Any:
    return numpy_split(x, -(-x.shape[dim] // chunks), dim) if x.shape[dim] else [x] * chunks


def numpy_unbind(x: Any, dim: int = 0) -> Any:
    return list(np.moveaxis(x, dim, 0))


# fmt: off
RECORDS = [
    OpInfo("chunk",                 cases=CHUNK,            signed_zeros=True, oracle=numpy_chunk),
    OpInfo("unsafe_chunk",          cases=CHUNK,            signed_zeros=True, oracle=numpy_chunk),
    OpInfo("split",                 cases=SPLIT,            signed_zeros=True, oracle=numpy_split),
    OpInfo("split", variant="list_args", cases=SPLIT_WITH_SIZES, signed_zeros=True, oracle=numpy_split),
    OpInfo("unsafe_split",          cases=SPLIT,            signed_zeros=True, oracle=numpy_split),
    OpInfo("split_with_sizes",      cases=SPLIT_WITH_SIZES, signed_zeros=True, oracle=numpy_split),
    OpInfo("split_with_sizes_copy", cases=SPLIT_WITH_SIZES, signed_zeros=True, oracle=numpy_split),
    OpInfo("tensor_split",          cases=TENSOR_SPLIT,
           signed_zeros=True, oracle=lambda x, where, dim=0: np.array_split(x, np.asarray(where).tolist(), dim)),
    OpInfo("hsplit",                cases=[*BY_NAME, Case("1d", T(6), 3)], signed_zeros=True, oracle=np.hsplit),
    OpInfo("vsplit",                cases=BY_NAME,          signed_zeros=True, oracle=np.vsplit),
    OpInfo("dsplit",                cases=BY_NAME,          signed_zeros=True, oracle=np.dsplit),
    OpInfo("unbind",                cases=UNBIND,           signed_zeros=True, oracle=numpy_unbind),
    OpInfo("unbind_copy",           cases=UNBIND,           signed_zeros=True, oracle=numpy_unbind),
]
# fmt: on
