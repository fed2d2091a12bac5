"""Writing single elements at indices along one dimension."""

from typing import Any

import numpy as np
import torch

from opinfo import COMPLEX, FLOATS, Case, OpInfo, T

from ._dtypes import NUMBERS, REAL, TILED
from ._indices import BAD_INDEX, at, coordinates, distinct, index
from ._scattering import LONG_SUMS, reduced_at

# One index for each row, as `index[:, None].expand(-1, 17)` gives. It has kernels of its own.
ROW_INDEX = T(7, 17, low=0, high=3, dtype=torch.int64, strides=(1, 0))
# It names one element of each row twice, one once and two never.
UNEVEN = at([[3, 0, 3], [1, 1, 2]])


def drawn(*shape: int, below: int, dtype: torch.dtype = torch.int64) -> T:
    """Indices that come from half of the range, so that they repeat."""
    return index(*shape, low=below // 2, below=below, dtype=dtype)


# fmt: off
SCATTER = [
    Case("columns",        T(5, 7),       dim=1,  index=distinct(5, 3, below=7, dim=1),       src=T(5, 3)).exhaustive(),
    Case("rows",           T(5, 7),       dim=0,  index=distinct(4, 7, below=5),              src=T(4, 7)),
    Case("1d",             T(7),          dim=-1, index=distinct(5, below=7),                 src=T(5)),
    Case("0d",             T(),           dim=0,  index=at(0),                                src=T()),
    Case("smaller_index",  T(4, 5, 3),    dim=1,  index=distinct(3, 2, 2, below=5, dim=1),    src=T(3, 2, 2)),
    # The CPU has no gradient for a `src` that is larger than the index.
    Case("larger_src",     T(3, 5),       dim=1,  index=distinct(2, 3, below=5, dim=1),       src=T(4, 7, grad=False)),
    Case("int32_index",    T(3, 5),       dim=0,  index=distinct(2, 5, below=3, dtype=torch.int32), src=T(2, 5)),
    Case("empty_index",    T(3, 5),       dim=1,  index=index(3, 0, below=5),                 src=T(3, 0)),
    Case("4d_channels",    T(2, 5, 2, 3), dim=1,  index=distinct(2, 3, 2, 3, below=5, dim=1), src=T(2, 3, 2, 3)),
    Case("6d_first",       T(3, 2, 1, 2, 2, 2), dim=-6, index=distinct(2, 2, 1, 2, 2, 2, below=3),
         src=T(2, 2, 1, 2, 2, 2)),
    Case("index_1025",     T(1, 1027),    dim=1,  index=distinct(1, 1025, below=1027, dim=1), src=T(1, 1025))
        .only(LONG_SUMS),
    Case("target_65537",   T(65537),      dim=0,  index=at([65536, 0, 32768, 2049]),          src=T(4)).only(TILED),
    Case("index_too_high", T(2, 3),       dim=1,  index=at([[3]]), src=T(1, 1)).raises(*BAD_INDEX),
    Case("negative_index", T(2, 3),       dim=1,  index=at([[-1]]), src=T(1, 1)).raises(*BAD_INDEX),
    Case("src_too_small",  T(2, 3),       dim=1,  index=at([[0, 1]]), src=T(1, 1)).raises(RuntimeError),
    Case("other_rank",     T(3),          dim=0,  index=at([[0]]), src=T(1, 1)).raises(RuntimeError),
    Case("index_too_tall", T(1, 3),       dim=1,  index=at([[0], [1]]), src=T(2, 1)).raises(RuntimeError),
    Case("float_index",    T(3),          dim=0,  index=at([0], torch.float32), src=T(1)).raises(*BAD_INDEX),
]
SCATTER_VALUE = [
    Case("one_hot",          T(5, 7),       dim=1,  index=index(5, 1, below=7),       value=1),
    Case("value_repeated",   T(2, 3, 2, 3), dim=-3, index=index(2, 4, 2, 2, below=3), value=3),
    Case("0d_value",         T(),           dim=0,  index=at(0),                      value=0),
    Case("infinite_value",   T(3, 5),       dim=0,  index=index(1, 5, below=3),       value=-np.inf).only(FLOATS),
    Case("complex_value",    T(5),          dim=0,  index=at([3]),                    value=1 - 2j).only(COMPLEX),
    Case("past_float32",     T(5),          dim=0,  index=at([3]),                 value=2**53 + 1).only(torch.int64),
    Case("rows_65537",       T(65537, 2),   dim=1,  index=index(65537, 1, below=2),   value=1).only(TILED),
    Case("value_too_high",   T(5),          dim=0,  index=at([5]),                    value=1).raises(*BAD_INDEX),
]
SCATTER_REDUCING = [
    Case("add",              T(2, 4), dim=1, index=UNEVEN,               src=T(2, 3), reduce="add").exhaustive(),
    Case("multiply",         T(2, 4), dim=1, index=UNEVEN,               src=T(2, 3), reduce="multiply"),
    Case("add_value",        T(3, 5), dim=0, index=index(4, 5, below=3), value=3,     reduce="add"),
    Case("multiply_value",   T(3, 5), dim=0, index=index(4, 5, below=3), value=2,     reduce="multiply"),
    Case("unknown_reduce",   T(2, 4), dim=1, index=UNEVEN,               value=1, reduce="max").raises(RuntimeError),
]
SCATTER_ADD = [
    Case("columns",         T(5, 7),       dim=1,  index=drawn(5, 3, below=7),        src=T(5, 3)).exhaustive(),
    Case("rows",            T(5, 7),       dim=0,  index=drawn(4, 7, below=5),        src=T(4, 7)),
    Case("1d",              T(7),          dim=-1, index=drawn(5, below=7),           src=T(5)),
    Case("0d",              T(),           dim=0,  index=at(0),                       src=T()),
    Case("smaller_index",   T(4, 5, 3),    dim=1,  index=drawn(3, 2, 2, below=5),     src=T(3, 2, 2)),
    # The CPU has no gradient for a `src` that is larger than the index.
    Case("larger_src",      T(3, 5),       dim=1,  index=drawn(2, 3, below=5),        src=T(4, 7, grad=False)),
    Case("int32_index",     T(3, 5),       dim=0,  index=drawn(2, 5, below=3, dtype=torch.int32), src=T(2, 5)),
    Case("empty_index",     T(3, 5),       dim=1,  index=index(3, 0, below=5),        src=T(3, 0)),
    Case("4d_channels",     T(2, 5, 2, 3), dim=1,  index=drawn(2, 3, 2, 3, below=5),  src=T(2, 3, 2, 3)),
    Case("6d_first",        T(3, 2, 1, 2, 2, 2), dim=-6, index=drawn(2, 2, 1, 2, 2, 2, below=3),
         src=T(2, 2, 1, 2, 2, 2)),
    Case("index_1025",      T(1, 1027),    dim=1,  index=drawn(1, 1025, below=1027),  src=T(1, 1025)).only(LONG_SUMS),
    Case("target_65537",    T(65537),      dim=0,  index=at([65536, 0, 32768, 2049]), src=T(4)).only(TILED),
    Case("index_too_high",  T(2, 3),       dim=1,  index=at([[3]]),                   src=T(1, 1)).raises(*BAD_INDEX),
    Case("negative_index",  T(2, 3),       dim=1,  index=at([[-1]]),                  src=T(1, 1)).raises(*BAD_INDEX),
    Case("src_too_small",   T(2, 3),       dim=1,  index=at([[0, 1]]),                src=T(1, 1)).raises(RuntimeError),
    Case("other_rank",      T(3),          dim=0,  index=at([[0]]),                   src=T(1, 1)).raises(RuntimeError),
    Case("index_too_tall",  T(1, 3),       dim=1,  index=at([[0], [1]]),              src=T(2, 1)).raises(RuntimeError),
    Case("float_index",     T(3),          dim=0,  index=at([0], torch.float32),      src=T(1)).raises(*BAD_INDEX),

    Case("longer_index",    T(2, 3),       dim=1,  index=index(2, 19, below=3),       src=T(2, 19)),
    Case("broadcast_index", T(3, 17),      dim=0,  index=ROW_INDEX,                   src=T(7, 17)),
    Case("one_target_1025", T(2),          dim=0,  index=index(1025, below=1),        src=T(1025)).only(torch.float32),
    Case("index_65537",     T(1025),       dim=0,  index=index(65537, below=1025),    src=T(65537)).only(torch.float32),
]

REDUCE_SUM = [
    Case("columns",         T(2, 4),       1,  UNEVEN,                     T(2, 3),       "sum").exhaustive(),
    Case("without_self",    T(2, 4),       -1, UNEVEN,                     T(2, 3),       "sum", include_self=False),
    Case("broadcast_index", T(4, 17),      0,  ROW_INDEX,                  T(7, 17),      "sum", include_self=False),
    Case("0d",              T(),           0,  at(0),                      T(),           "sum"),
    Case("empty_index",     T(3, 2),       0,  index(0, 2, below=3),       T(0, 2),       "sum", include_self=False),
    Case("4d_channels",     T(2, 3, 2, 3), 1,  index(2, 4, 2, 2, below=3), T(2, 4, 2, 2), "sum"),
    Case("index_1025",      T(513),        0,  index(1025, below=513),     T(1025),       "sum").only(LONG_SUMS),
    Case("index_too_high",  T(3),          0,  at([3]),                    T(1),          "sum").raises(*BAD_INDEX),
    Case("dim_too_high",    T(3),          1,  at([0]),                    T(1),          "sum").raises(IndexError),
]
REDUCE_PROD = [
    Case("columns",         T(2, 4),       1,  UNEVEN,                     T(2, 3),       "prod").exhaustive(),
    Case("without_self",    T(2, 4),       -1, UNEVEN,                     T(2, 3),       "prod", include_self=False),
    Case("broadcast_index", T(4, 17),      0,  ROW_INDEX,                  T(7, 17),      "prod", include_self=False),
    Case("0d",              T(),           0,  at(0),                      T(),           "prod"),
    Case("empty_index",     T(3, 2),       0,  index(0, 2, below=3),       T(0, 2),       "prod", include_self=False),
    Case("4d_channels",     T(2, 3, 2, 3), 1,  index(2, 4, 2, 2, below=3), T(2, 4, 2, 2), "prod"),
    Case("index_1025",      T(513),        0,  index(1025, below=513),     T(1025),       "prod").only(LONG_SUMS),
    Case("index_too_high",  T(3),          0,  at([3]),                    T(1),          "prod").raises(*BAD_INDEX),
    Case("dim_too_high",    T(3),          1,  at([0]),                    T(1),          "prod").raises(IndexError),
]
REDUCE_MEAN = [
    Case("columns",         T(2, 4),       1,  UNEVEN,                     T(2, 3),       "mean").exhaustive(),
    Case("without_self",    T(2, 4),       -1, UNEVEN,                     T(2, 3),       "mean", include_self=False),
    Case("broadcast_index", T(4, 17),      0,  ROW_INDEX,                  T(7, 17),      "mean", include_self=False),
    Case("0d",              T(),           0,  at(0),                      T(),           "mean"),
    Case("empty_index",     T(3, 2),       0,  index(0, 2, below=3),       T(0, 2),       "mean", include_self=False),
    Case("4d_channels",     T(2, 3, 2, 3), 1,  index(2, 4, 2, 2, below=3), T(2, 4, 2, 2), "mean"),
    Case("index_1025",      T(513),        0,  index(1025, below=513),     T(1025),       "mean").only(LONG_SUMS),
    Case("index_too_high",  T(3),          0,  at([3]),                    T(1),          "mean").raises(*BAD_INDEX),
    Case("dim_too_high",    T(3),          1,  at([0]),                    T(1),          "mean").raises(IndexError),
]
REDUCE_AMAX = [
    Case("columns",         T(2, 4),       1,  UNEVEN,                     T(2, 3),       "amax").exhaustive(),
    Case("without_self",    T(2, 4),       -1, UNEVEN,                     T(2, 3),       "amax", include_self=False),
    Case("broadcast_index", T(4, 17),      0,  ROW_INDEX,                  T(7, 17),      "amax", include_self=False),
    Case("0d",              T(),           0,  at(0),                      T(),           "amax"),
    Case("empty_index",     T(3, 2),       0,  index(0, 2, below=3),       T(0, 2),       "amax", include_self=False),
    Case("4d_channels",     T(2, 3, 2, 3), 1,  index(2, 4, 2, 2, below=3), T(2, 4, 2, 2), "amax"),
    Case("index_1025",      T(513),        0,  index(1025, below=513),     T(1025),       "amax").only(LONG_SUMS),
    Case("index_too_high",  T(3),          0,  at([3]),                    T(1),          "amax").raises(*BAD_INDEX),
    Case("dim_too_high",    T(3),          1,  at([0]),                    T(1),          "amax").raises(IndexError),
]
REDUCE_AMIN = [
    Case("columns",         T(2, 4),       1,  UNEVEN,                     T(2, 3),       "amin").exhaustive(),
    Case("without_self",    T(2, 4),       -1, UNEVEN,                     T(2, 3),       "amin", include_self=False),
    Case("broadcast_index", T(4, 17),      0,  ROW_INDEX,                  T(7, 17),      "amin", include_self=False),
    Case("0d",              T(),           0,  at(0),                      T(),           "amin"),
    Case("empty_index",     T(3, 2),       0,  index(0, 2, below=3),       T(0, 2),       "amin", include_self=False),
    Case("4d_channels",     T(2, 3, 2, 3), 1,  index(2, 4, 2, 2, below=3), T(2, 4, 2, 2), "amin"),
    Case("index_1025",      T(513),        0,  index(1025, below=513),     T(1025),       "amin").only(LONG_SUMS),
    Case("index_too_high",  T(3),          0,  at([3]),                    T(1),          "amin").raises(*BAD_INDEX),
    Case("dim_too_high",    T(3),          1,  at([0]),                    T(1),          "amin").raises(IndexError),
]
# fmt: on


def numpy_scatter(
    x: Any, dim: int, index: Any, src: Any = None, reduce: str = "", include_self: bool = True, value: Any = None
) -> Any:
    target, index = np.atleast_1d(x, index)
    values = np.array(value).astype(x.dtype) if src is None else np.atleast_1d(src)[tuple(map(slice, index.shape))]
    key = coordinates(index, dim)
    if not reduce:
        target[key] = values
        return x
    reduce = {"add": "sum", "multiply": "prod"}.get(reduce, reduce)
    return reduced_at(target, key, values, reduce, include_self).reshape(x.shape)


# fmt: off
RECORDS = [
    OpInfo("scatter",                        cases=SCATTER + SCATTER_VALUE, signed_zeros=True, oracle=numpy_scatter,
           one_dtype=True),
    OpInfo("scatter", variant="reduce",      cases=SCATTER_REDUCING,        accuracy="accumulated",
           oracle=numpy_scatter, without={"backward": "torch has no derivative for it"}, one_dtype=True),
    OpInfo("scatter_add",                    cases=SCATTER_ADD,             accuracy="accumulated",
           oracle=lambda x, **arguments: numpy_scatter(x, **arguments, reduce="sum"), one_dtype=True),
    OpInfo("scatter_reduce", variant="sum",  cases=REDUCE_SUM,              accuracy="accumulated",
           oracle=numpy_scatter, one_dtype=True),
    OpInfo("scatter_reduce", variant="prod", cases=REDUCE_PROD,             accuracy="accumulated",
           oracle=numpy_scatter, one_dtype=True),
    OpInfo("scatter_reduce", variant="mean", cases=REDUCE_MEAN,             dtypes=NUMBERS, accuracy="accumulated",
           oracle=numpy_scatter, one_dtype=True),
    OpInfo("scatter_reduce", variant="amax", cases=REDUCE_AMAX,             dtypes=REAL, oracle=numpy_scatter,
           one_dtype=True),
    OpInfo("scatter_reduce", variant="amin", cases=REDUCE_AMIN,             dtypes=REAL, oracle=numpy_scatter,
           one_dtype=True),
]
# fmt: on
