"""Reading elements at indices."""

from typing import Any

import numpy as np
import torch

from opinfo import INTS, Case, OpInfo, T

from ._dtypes import TILED
from ._indices import BAD_INDEX, at, coordinates, index


def numpy_gather(x: Any, dim: int, index: Any, sparse_grad: bool = False) -> Any:
    return np.atleast_1d(x)[coordinates(np.atleast_1d(index), dim)].reshape(index.shape)


def numpy_index_select(x: Any, dim: int, index: Any) -> Any:
    return x.take(index.reshape(-1), dim) if x.ndim else x


def numpy_take_along_dim(x: Any, indices: Any, dim: int | None = None) -> Any:
    return x.take(indices.reshape(-1)) if dim is None else np.take_along_axis(x, indices, dim)


# One index for each row, as `index[:, None].expand(-1, 7)` gives.
ROW_INDEX = T(6, 7, low=0, high=5, dtype=torch.int64, strides=(1, 0))

# fmt: off
GATHER = [
    Case("columns",          T(5, 7),             dim=1,  index=index(5, 3, below=7)).exhaustive(),
    Case("rows",             T(5, 7),             dim=0,  index=index(9, 7, below=5)),
    Case("1d",               T(7),                dim=0,  index=index(11, below=7)),
    Case("0d",               T(),                 dim=0,  index=at(0)),
    Case("0d_index",         T(5),                dim=0,  index=at(3)),
    Case("0d_input",         T(),                 dim=-1, index=at([0, 0, 0])),
    Case("one_per_row",      T(5, 7),             dim=-1, index=index(5, 1, below=7)),
    Case("column_to_matrix", T(5, 1),             dim=1,  index=index(5, 7, below=1)),
    Case("broadcast_column", T(5, 7, strides=(1, 0)), dim=0, index=index(3, 7, below=5)),
    Case("broadcast_index",  T(5, 7),             dim=0,  index=ROW_INDEX),
    Case("smaller_index",    T(4, 5, 6),          dim=1,  index=index(3, 7, 2, below=5)),
    Case("int32_index",      T(5, 7),             dim=1,  index=index(5, 3, below=7, dtype=torch.int32)),
    Case("sparse_grad",      T(5, 7, grad=False), dim=1,  index=index(5, 3, below=7), sparse_grad=True),
    Case("empty_index",      T(5, 7),             dim=1,  index=index(5, 0, below=7)),
    Case("empty_batch",      T(0, 7),             dim=1,  index=index(0, 3, below=7)),
    Case("4d_channels",      T(2, 5, 2, 3),       dim=1,  index=index(2, 3, 2, 3, below=5)),
    Case("5d_first",         T(3, 2, 2, 3, 2),    dim=-5, index=index(2, 2, 2, 3, 2, below=3)),
    Case("6d_last",          T(2, 1, 3, 2, 2, 3), dim=5,  index=index(2, 1, 2, 2, 2, 2, below=3)),
    Case("index_1025",       T(2, 33),            dim=1,  index=index(2, 1025, below=33)),
    Case("source_65537",     T(1, 65537),         dim=1,  index=at([[65536, 0, 32768, 2049, 65535]])).only(TILED),
    Case("batch_65537",      T(65537, 2),         dim=1,  index=index(65537, 1, below=2)).only(torch.float32),
    Case("past_2_31",        T(2**31 + 2),        dim=0,  index=at([2**31 + 1, 2**24 + 1])).only(torch.uint8).large(),
    Case("index_too_high",   T(2, 3),             dim=1,  index=at([[0], [3]])).raises(*BAD_INDEX),
    Case("negative_index",   T(2, 3),             dim=1,  index=at([[0], [-1]])).raises(*BAD_INDEX),
    Case("float_index",      T(2, 3),             dim=1,  index=at([[0], [1]], torch.float32)).raises(*BAD_INDEX),
    Case("other_rank",       T(2, 3),             dim=0,  index=index(2, below=2)).raises(RuntimeError),
    Case("index_too_wide",   T(2, 3),             dim=0,  index=index(2, 4, below=2)).raises(RuntimeError),
]
INDEX_SELECT = [
    Case("rows",             T(5, 7),             dim=0,  index=index(6, below=5)).exhaustive(),
    Case("columns",          T(5, 7),             dim=1,  index=index(3, below=7)),
    Case("1d",               T(7),                dim=0,  index=index(11, below=7)),
    Case("0d",               T(),                 dim=0,  index=at([0])),
    Case("0d_index",         T(5, 3),             dim=0,  index=at(3)),
    Case("one_index",        T(3, 5, 2),          dim=-2, index=at([4])),
    Case("int32_index",      T(3, 5, 7),          dim=-1, index=index(9, below=7, dtype=torch.int32)),
    Case("empty_index",      T(5, 7),             dim=1,  index=index(0, below=7)),
    Case("empty_rows",       T(5, 0),             dim=0,  index=index(3, below=5)),
    Case("empty_both",       T(0, 3),             dim=0,  index=index(0, below=1)),
    Case("4d_channels",      T(2, 5, 2, 3),       dim=1,  index=index(7, below=5)),
    Case("5d_first",         T(3, 2, 2, 3, 2),    dim=0,  index=index(2, below=3)),
    Case("6d_last",          T(2, 1, 3, 2, 2, 3), dim=5,  index=index(4, below=3)),
    Case("index_17",         T(9, 16),            dim=0,  index=index(17, below=9)),
    Case("width_1025",       T(3, 1025),          dim=0,  index=at([2, 0])),
    Case("batch_65537",      T(65537, 2),         dim=1,  index=at([1])).only(torch.float32),
    Case("index_65537",      T(65537),            dim=0,  index=index(65537, below=65537)).only(TILED),
    Case("past_2_31",        T(2**21 + 1, 1024),  dim=0,  index=at([2**21, 1])).only(torch.uint8).large(),
    Case("index_too_high",   T(2, 3),             dim=1,  index=at([0, 3])).raises(*BAD_INDEX),
    Case("negative_index",   T(2, 3),             dim=0,  index=at([-1])).raises(*BAD_INDEX),
    Case("2d_index",         T(2, 3),             dim=0,  index=index(2, 2, below=2)).raises(IndexError),
    Case("float_index",      T(2, 3),             dim=0,  index=at([1], torch.float32)).raises(*BAD_INDEX),
    Case("from_empty_dim",   T(0, 3),             dim=0,  index=at([0])).raises(*BAD_INDEX),
    Case("0d_twice",         T(),                 dim=0,  index=at([0, 0])).raises(RuntimeError),
]
TAKE = [
    Case("matrix",           T(5, 7),       index(9, below=35)).exhaustive(),
    Case("negative",         T(3, 2, 5),    index(2, 3, low=-30, below=30)),
    Case("0d",               T(),           at([0, -1])),
    Case("0d_index",         T(5),          at(3)),
    Case("empty_index",      T(5),          index(0, 2, below=5)),
    Case("4d",               T(2, 3, 2, 3), index(2, 3, 2, 4, below=36)),
    Case("index_too_high",   T(2, 3),       at([6])).raises(*BAD_INDEX),
    Case("index_too_low",    T(2, 3),       at([-7])).raises(IndexError),
    Case("from_empty",       T(0),          at([0])).raises(IndexError),
    Case("int32_index",      T(2, 3),       at([1], torch.int32)).raises(*BAD_INDEX),
]
TAKE_ALONG_DIM = [
    Case("columns",          T(5, 7),       index(5, 3, below=7),       dim=1).exhaustive(),
    Case("flattened",        T(5, 7),       index(2, 3, below=35)),
    Case("broadcast_index",  T(3, 5, 2),    index(1, 4, 1, below=5),    dim=-2),
    Case("broadcast_input",  T(5, 1),       index(2, 3, below=5),       dim=0),
    Case("empty_index",      T(5, 7),       index(5, 0, below=7),       dim=1),
    Case("4d_channels",      T(2, 5, 2, 3), index(2, 1, 2, 3, below=5), dim=1),
    Case("other_rank",       T(2, 3),       index(2, below=2),          dim=0).raises(RuntimeError),
]
UNRAVEL_INDEX = [
    Case("matrix",           T(9, low=0, high=35),     (5, 7)).exhaustive(),
    Case("0d",               T(low=0, high=5),         5),
    Case("4d_shape",         T(3, 5, low=0, high=120), (4, 1, 5, 6)),
    Case("empty",            T(0, 2, low=0, high=6),   (2, 3)),
    Case("past_2_24",        T(5, low=2**24, high=2**30), (2**15 + 1, 2**15 + 3)).only(torch.int32, torch.int64),
    Case("negative_size",    T(3, low=0, high=2),      (2, -3)).raises(ValueError),
]

RECORDS = [
    OpInfo("gather",         cases=GATHER,         signed_zeros=True, oracle=numpy_gather),
    OpInfo("index_select",   cases=INDEX_SELECT,   signed_zeros=True, oracle=numpy_index_select),
    OpInfo("take",           cases=TAKE,           signed_zeros=True, oracle=np.take),
    OpInfo("take_along_dim", cases=TAKE_ALONG_DIM, signed_zeros=True, oracle=numpy_take_along_dim),
    OpInfo("unravel_index",  cases=UNRAVEL_INDEX,  dtypes=INTS, oracle=np.unravel_index),
]
# fmt: on
