"""Writing single elements at indices along one dimension."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opinfo import COMPLEX, FLOATS, Case, OpInfo, T

from ._dtypes import TILED
from ._indices import BAD_INDEX, at, coordinates, distinct, index
from ._moving import moves
from ._scattering import LONG_SUMS, REDUCTIONS, reduced_at

# One index for each row, as `index[:, None].expand(-1, 17)` gives. It has kernels of its own.
ROW_INDEX = T(7, 17, low=0, high=3, dtype=torch.int64, strides=(1, 0))
# It names one element of each row twice, one once and two never.
UNEVEN = at([[3, 0, 3], [1, 1, 2]])


# fmt: off
def elements(indices: Callable[..., T]) -> list[Case]:
    """The rows of `scatter` and `scatter_add`, around a function that draws their indices."""
    return [
        Case("columns",        T(5, 7),       dim=1,  index=indices(5, 3, below=7, dim=1), src=T(5, 3)).exhaustive(),
        Case("rows",           T(5, 7),       dim=0,  index=indices(4, 7, below=5),        src=T(4, 7)),
        Case("1d",             T(7),          dim=-1, index=indices(5, below=7),           src=T(5)),
        Case("0d",             T(),           dim=0,  index=at(0),                         src=T()),
        Case("smaller_index",  T(4, 5, 3),    dim=1,  index=indices(3, 2, 2, below=5, dim=1), src=T(3, 2, 2)),
        # The CPU has no gradient for a `src` that is larger than the index.
        Case("larger_src",     T(3, 5),       dim=1,  index=indices(2, 3, below=5, dim=1), src=T(4, 7, grad=False)),
        Case("int32_index",    T(3, 5),       dim=0,  index=indices(2, 5, below=3, dtype=torch.int32), src=T(2, 5)),
        Case("empty_index",    T(3, 5),       dim=1,  index=index(3, 0, below=5),          src=T(3, 0)),
        Case("4d_channels",    T(2, 5, 2, 3), dim=1,  index=indices(2, 3, 2, 3, below=5, dim=1), src=T(2, 3, 2, 3)),
        Case("6d_first",       T(3, 2, 1, 2, 2, 2), dim=-6, index=indices(2, 2, 1, 2, 2, 2, below=3),
             src=T(2, 2, 1, 2, 2, 2)),
        Case("index_1025",     T(1, 1027),    dim=1,  index=indices(1, 1025, below=1027, dim=1), src=T(1, 1025))
        .only(LONG_SUMS),
        Case("target_65537",   T(65537),      dim=0,  index=at([65536, 0, 32768, 2049]),   src=T(4)).only(TILED),
        Case("index_too_high", T(2, 3),       dim=1,  index=at([[3]]),           src=T(1, 1)).raises(*BAD_INDEX),
        Case("negative_index", T(2, 3),       dim=1,  index=at([[-1]]),          src=T(1, 1)).raises(*BAD_INDEX),
        Case("src_too_small",  T(2, 3),       dim=1,  index=at([[0, 1]]),        src=T(1, 1)).raises(RuntimeError),
        Case("other_rank",     T(3),          dim=0,  index=at([[0]]),           src=T(1, 1)).raises(RuntimeError),
        Case("index_too_tall", T(1, 3),       dim=1,  index=at([[0], [1]]),      src=T(2, 1)).raises(RuntimeError),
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
    Case("longer_index",     T(2, 3),  dim=1, index=index(2, 19, below=3),    src=T(2, 19)),
    Case("broadcast_index",  T(3, 17), dim=0, index=ROW_INDEX,                src=T(7, 17)),
    Case("one_target_1025",  T(2),     dim=0, index=index(1025, below=1),     src=T(1025)).only(torch.float32),
    Case("index_65537",      T(1025),  dim=0, index=index(65537, below=1025), src=T(65537)).only(torch.float32),
]


def scatter_reduce(reduce: str) -> list[Case]:
    return [
        Case("columns",         T(2, 4),       1,  UNEVEN,                     T(2, 3),  reduce).exhaustive(),
        Case("without_self",    T(2, 4),       -1, UNEVEN,                     T(2, 3),  reduce, include_self=False),
        Case("broadcast_index", T(4, 17),      0,  ROW_INDEX,                  T(7, 17), reduce, include_self=False),
        Case("0d",              T(),           0,  at(0),                      T(),      reduce),
        Case("empty_index",     T(3, 2),       0,  index(0, 2, below=3),       T(0, 2),  reduce, include_self=False),
        Case("4d_channels",     T(2, 3, 2, 3), 1,  index(2, 4, 2, 2, below=3), T(2, 4, 2, 2), reduce),
        Case("index_1025",      T(513),        0,  index(1025, below=513),     T(1025),  reduce).only(LONG_SUMS),
        Case("index_too_high",  T(3),          0,  at([3]),                    T(1),     reduce).raises(*BAD_INDEX),
        Case("dim_too_high",    T(3),          1,  at([0]),                    T(1),     reduce).raises(IndexError),
    ]
# fmt: on


def drawn(*shape: int, below: int, dim: int = 0, dtype: torch.dtype = torch.int64) -> T:
    """Indices that come from half of the range, so that they repeat."""
    return index(*shape, low=below // 2, below=below, dtype=dtype)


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


RECORDS = [
    moves("scatter", elements(distinct) + SCATTER_VALUE, numpy_scatter),
    OpInfo(
        "scatter",
        variant="reduce",
        cases=SCATTER_REDUCING,
        accuracy="accumulated",
        oracle=numpy_scatter,
        without={"backward": "torch has no derivative for it"},
    ),
    OpInfo(
        "scatter_add",
        cases=elements(drawn) + SCATTER_ADD,
        accuracy="accumulated",
        oracle=lambda x, **arguments: numpy_scatter(x, **arguments, reduce="sum"),
    ),
    *(
        OpInfo(
            "scatter_reduce",
            variant=reduce,
            cases=scatter_reduce(reduce),
            dtypes=reduction.dtypes,
            accuracy=reduction.accuracy,
            oracle=numpy_scatter,
        )
        for reduce, reduction in REDUCTIONS.items()
    ),
]
