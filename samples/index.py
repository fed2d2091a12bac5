"""Writing whole slices, or elements of the flattened tensor, at the indices in a vector."""

from functools import partial
from typing import Any

import numpy as np
import torch

from opinfo import COMPLEX, FLOATS, Case, OpInfo, T

from ._casts import storable
from ._dtypes import INEXACT, NUMBERS, REAL
from ._indices import BAD_INDEX, at, distinct, index
from ._moving import along, replaced
from ._scattering import LONG_SUMS, reduced_at

# fmt: off
INDEX_COPY = [
    Case("rows",           T(5, 7),          dim=0,  index=distinct(4, below=5),       source=T(4, 7)).exhaustive(),
    Case("columns",        T(3, 7),          dim=-1, index=distinct(5, below=7),       source=T(3, 5)),
    Case("0d",             T(),              dim=0,  index=at([0]),                    source=T()),
    Case("0d_index",       T(5, 3),          dim=0,  index=at(3),                      source=T(1, 3)),
    Case("empty_index",    T(5, 3),          dim=0,  index=index(0, below=5),          source=T(0, 3)),
    Case("empty_rows",     T(5, 0),          dim=0,  index=at([4, 1]),                 source=T(2, 0)),
    Case("4d_channels",    T(2, 5, 2, 3),    dim=1,  index=distinct(3, below=5),       source=T(2, 3, 2, 3)),
    Case("5d_last",        T(2, 2, 1, 3, 3), dim=4,  index=at([2, 0]),                 source=T(2, 2, 1, 3, 2)),
    Case("index_1025",     T(1027),          dim=0,  index=distinct(1025, below=1027), source=T(1025)).only(LONG_SUMS),
    Case("index_too_high", T(2, 3),          dim=0,  index=at([2]), source=T(1, 3)).raises(*BAD_INDEX),
    Case("negative_index", T(2, 3),          dim=1,  index=at([-1]), source=T(2, 1)).raises(*BAD_INDEX),
    Case("too_few_slices", T(2, 3),          dim=0,  index=at([0, 1]), source=T(1, 3)).raises(*BAD_INDEX),
    Case("2d_index",       T(2, 3),          dim=0,  index=at([[0]]), source=T(1, 3)).raises(IndexError),
]
INDEX_ADD = [
    Case("rows",             T(5, 7),          dim=0,  index=index(4, below=5),          source=T(4, 7)).exhaustive(),
    Case("columns",          T(3, 7),          dim=-1, index=index(5, below=7),          source=T(3, 5)),
    Case("0d",               T(),              dim=0,  index=at([0]),                    source=T()),
    Case("0d_index",         T(5, 3),          dim=0,  index=at(3),                      source=T(1, 3)),
    Case("empty_index",      T(5, 3),          dim=0,  index=index(0, below=5),          source=T(0, 3)),
    Case("empty_rows",       T(5, 0),          dim=0,  index=at([4, 1]),                 source=T(2, 0)),
    Case("4d_channels",      T(2, 5, 2, 3),    dim=1,  index=index(3, below=5),          source=T(2, 3, 2, 3)),
    Case("5d_last",          T(2, 2, 1, 3, 3), dim=4,  index=at([2, 0]),                 source=T(2, 2, 1, 3, 2)),
    Case("index_1025",       T(1027),          dim=0,  index=index(1025, below=1027), source=T(1025)).only(LONG_SUMS),
    Case("index_too_high",   T(2, 3),          dim=0,  index=at([2]), source=T(1, 3)).raises(*BAD_INDEX),
    Case("negative_index",   T(2, 3),          dim=1,  index=at([-1]), source=T(2, 1)).raises(*BAD_INDEX),
    Case("too_few_slices",   T(2, 3),          dim=0,  index=at([0, 1]), source=T(1, 3)).raises(*BAD_INDEX),
    Case("2d_index",         T(2, 3),          dim=0,  index=at([[0]]), source=T(1, 3)).raises(IndexError),

    Case("repeated_alpha",   T(3, 5),          dim=0,  index=index(17, below=3),         source=T(17, 5), alpha=3)
        .only(NUMBERS),
    Case("fractional_alpha", T(3, 5),          dim=1,  index=index(7, below=5),          source=T(3, 7), alpha=-0.5)
        .only(INEXACT),
    Case("zero_alpha",       T(5),             dim=0,  index=index(7, below=5),          source=T(7), alpha=0),
    Case("int32_index",      T(3, 33),         dim=0,  index=at([2, 0, 2], torch.int32), source=T(3, 33)),
    Case("one_target_1025",  T(2, 1),          dim=0,  index=index(1025, below=1),       source=T(1025, 1))
        .only(torch.float32),
    Case("index_65537",      T(1025),          dim=0,  index=index(65537, below=1025),   source=T(65537))
        .only(torch.float32),
]
INDEX_FILL = [
    Case("rows",             T(5, 7),          dim=0,  index=index(3, below=5),         value=3),
    Case("tensor_value",     T(5, 7),          dim=1,  index=distinct(3, below=7),      value=T()).exhaustive(),
    Case("negative_repeats", T(2, 5, 3),       dim=-2, index=at([-1, 1, 4, 1]),         value=1),
    Case("0d",               T(),              dim=0,  index=at(0),                     value=1),
    Case("empty_index",      T(5, 3),          dim=0,  index=index(0, below=5),         value=1),
    Case("4d_channels",      T(2, 5, 2, 3),    dim=1,  index=index(2, below=5),         value=0),
    Case("infinite",         T(2, 2, 1, 3, 3), dim=4,  index=at([1]),                   value=-np.inf).only(FLOATS),
    Case("past_float32",     T(5),             dim=0,  index=at([1]),             value=2**53 + 1).only(torch.int64),
    Case("complex_value",    T(5),             dim=0,  index=at([1]),                   value=1 - 2j).only(COMPLEX),
    Case("index_1025",       T(2051),          dim=0,  index=index(1025, below=2051),   value=1),
    Case("index_too_high",   T(2, 3),          dim=0,  index=at([2]),                   value=1).raises(IndexError),
    Case("index_too_low",    T(2, 3),          dim=0,  index=at([-3]),                  value=1).raises(IndexError),
    Case("1d_value",         T(2, 3),          dim=0,  index=at([0]),             value=T(3)).raises(RuntimeError),
]
PUT = [
    Case("matrix",           T(5, 7),       distinct(9, below=35), T(9)).exhaustive(),
    Case("negative_2d",      T(2, 3, 2, 3), at([[-1, 4], [-36, 17]]), T(4)),
    Case("0d",               T(),           at(0),                 T()),
    Case("empty_index",      T(5),          index(0, below=5),     T(0)),
    Case("index_too_high",   T(2, 3),       at([6]),               T(1)).raises(IndexError),
    Case("too_few_values",   T(2, 3),       at([0, 1]),            T(1)).raises(IndexError),
]
PUT_ACCUMULATE = [
    Case("repeated",         T(2, 3),       index(3, 5, low=-6, below=6), T(3, 5), True).exhaustive(),
    Case("0d",               T(),           at([0, 0]),                   T(2),    True),
    Case("index_1025",       T(33),         index(1025, below=33),        T(1025), True).only(LONG_SUMS),
]

# Some slices are written several times and some never.
REDUCE_PROD = [
    Case("rows",           T(4, 5),    0,  at([3, 0, 3, 3, 1], torch.int32), T(5, 5),    "prod").exhaustive(),
    Case("without_self",   T(2, 4, 3), -2, at([2, 0, 2]),                    T(2, 3, 3), "prod", include_self=False),
    Case("1d",             T(4),       0,  at([1, 1, 3]),                    T(3),       "prod", include_self=False),
    Case("empty_index",    T(4, 3),    0,  index(0, below=4),                T(0, 3),    "prod", include_self=False),
    Case("index_too_high", T(2, 3),    0,  at([2]),                          T(1, 3),    "prod").raises(*BAD_INDEX),
]
REDUCE_MEAN = [
    Case("rows",           T(4, 5),    0,  at([3, 0, 3, 3, 1], torch.int32), T(5, 5),    "mean").exhaustive(),
    Case("without_self",   T(2, 4, 3), -2, at([2, 0, 2]),                    T(2, 3, 3), "mean", include_self=False),
    Case("1d",             T(4),       0,  at([1, 1, 3]),                    T(3),       "mean", include_self=False),
    Case("empty_index",    T(4, 3),    0,  index(0, below=4),                T(0, 3),    "mean", include_self=False),
    Case("index_too_high", T(2, 3),    0,  at([2]),                          T(1, 3),    "mean").raises(*BAD_INDEX),
]
REDUCE_AMAX = [
    Case("rows",           T(4, 5),    0,  at([3, 0, 3, 3, 1], torch.int32), T(5, 5),    "amax").exhaustive(),
    Case("without_self",   T(2, 4, 3), -2, at([2, 0, 2]),                    T(2, 3, 3), "amax", include_self=False),
    Case("1d",             T(4),       0,  at([1, 1, 3]),                    T(3),       "amax", include_self=False),
    Case("empty_index",    T(4, 3),    0,  index(0, below=4),                T(0, 3),    "amax", include_self=False),
    Case("index_too_high", T(2, 3),    0,  at([2]),                          T(1, 3),    "amax").raises(*BAD_INDEX),
]
REDUCE_AMIN = [
    Case("rows",           T(4, 5),    0,  at([3, 0, 3, 3, 1], torch.int32), T(5, 5),    "amin").exhaustive(),
    Case("without_self",   T(2, 4, 3), -2, at([2, 0, 2]),                    T(2, 3, 3), "amin", include_self=False),
    Case("1d",             T(4),       0,  at([1, 1, 3]),                    T(3),       "amin", include_self=False),
    Case("empty_index",    T(4, 3),    0,  index(0, below=4),                T(0, 3),    "amin", include_self=False),
    Case("index_too_high", T(2, 3),    0,  at([2]),                          T(1, 3),    "amin").raises(*BAD_INDEX),
]
# fmt: on


def numpy_index_add(x: Any, dim: int, index: Any, source: Any, alpha: Any = 1) -> Any:
    target = np.atleast_1d(x)
    np.add.at(target, along(target, dim, index.reshape(-1)), source * np.array(alpha, x.dtype))
    return x


def numpy_index_copy(x: Any, dim: int, index: Any, source: Any) -> Any:
    return replaced(x, along(x, dim, index.reshape(-1)), source) if x.ndim else source


def numpy_index_fill(x: Any, dim: int, index: Any, value: Any) -> Any:
    return replaced(x, along(x, dim, index), value) if x.ndim else value


def numpy_index_reduce(x: Any, dim: int, index: Any, source: Any, reduce: str, include_self: bool = True) -> Any:
    return reduced_at(x, along(x, dim, index), source, reduce, include_self)


def numpy_put(x: Any, index: Any, source: Any, accumulate: bool = False) -> Any:
    write = np.add.at if accumulate else np.put
    write(x.reshape(-1), index.reshape(-1), source.reshape(-1))
    return x


# fmt: off
RECORDS = [
    OpInfo("index_add",                    cases=INDEX_ADD,      accuracy="accumulated", oracle=numpy_index_add,
           one_dtype=True),
    OpInfo("index_copy",                   cases=INDEX_COPY,     signed_zeros=True, oracle=numpy_index_copy,
           one_dtype=True),
    OpInfo("index_fill",                   cases=INDEX_FILL,     signed_zeros=True, oracle=numpy_index_fill,
           defined=partial(storable, "value")),
    OpInfo("put",                          cases=PUT,            signed_zeros=True, oracle=numpy_put, one_dtype=True),
    OpInfo("put", variant="accumulate",    cases=PUT_ACCUMULATE, accuracy="accumulated", oracle=numpy_put,
           one_dtype=True),
    OpInfo("index_reduce", variant="prod", cases=REDUCE_PROD,    accuracy="accumulated", oracle=numpy_index_reduce,
           one_dtype=True),
    OpInfo("index_reduce", variant="mean", cases=REDUCE_MEAN,    dtypes=NUMBERS, accuracy="accumulated",
           oracle=numpy_index_reduce, one_dtype=True),
    OpInfo("index_reduce", variant="amax", cases=REDUCE_AMAX,    dtypes=REAL, oracle=numpy_index_reduce,
           one_dtype=True),
    OpInfo("index_reduce", variant="amin", cases=REDUCE_AMIN,    dtypes=REAL, oracle=numpy_index_reduce,
           one_dtype=True),
]
# fmt: on
