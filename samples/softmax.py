"""Softmax, its relatives and its backward operator."""

from math import inf
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, DTYPE, FLOATS, HALVES, Case, OpInfo, T

from ._dtypes import REAL, TILED
from ._products import UNCHECKED


def first_half_masked(x: torch.Tensor) -> torch.Tensor:
    """A kernel that keeps a running maximum sees whole blocks of -inf before the first number."""
    return x.masked_fill(torch.arange(x.shape[-1]) < x.shape[-1] // 2, -inf)


MASKED = [[1, -inf, 2, -inf, 0], [-inf, -inf, -inf, -inf, 3], [-inf, -inf, -inf, -inf, -inf]]

# fmt: off
SHAPES_TO_3D = [
    Case("rows",             T(5, 7),             dim=1).exhaustive(),
    Case("0d",               T(),                 dim=0),
    Case("3d_middle",        T(2, 5, 3),          dim=-2),
    Case("empty_dim",        T(3, 0),             dim=1),
    Case("length_1025",      T(2, 1025),          dim=-1),
]
RANKS_MASKS_AND_SIZES = [
    Case("vector",           T(67),               dim=0),
    Case("columns",          T(5, 7),             dim=0),
    Case("length_1",         T(3, 1),             dim=-1),
    Case("empty_batch",      T(0, 3),             dim=1),
    Case("4d_first",         T(3, 2, 2, 5),       dim=0),
    Case("4d_channels",      T(2, 5, 3, 4),       dim=1),
    Case("4d_height",        T(1, 3, 5, 2),       dim=2),
    Case("4d_last",          T(2, 3, 4, 8),       dim=-1),
    Case("5d_channels",      T(2, 3, 2, 2, 3),    dim=-4),
    Case("6d_last",          T(2, 1, 2, 2, 2, 3), dim=5),
    Case("masked",           T(values=MASKED),    dim=-1),
    Case("masked_columns",   T(values=MASKED),    dim=0),
    Case("masked_blocks",    T(2, 515, make=first_half_masked), dim=-1),
    Case("all_negative",     T(3, 5, low=-208, high=-200),      dim=-1),
    Case("length_33",        T(17, 33),           dim=1),
    Case("height_1025",      T(1025, 3),          dim=0),
    Case("inner_1025",       T(1, 2, 1025),       dim=1),
    Case("length_4097",      T(2, 4097),          dim=1),
    Case("length_65537",     T(1, 65537),         dim=1).only(TILED),
    Case("rows_65537",       T(65537, 2),         dim=1).only(TILED),
    Case("vocabulary",       T(129, 131073),      dim=-1).only(TILED).large(),
    Case("0d_dim_1",         T(),                 dim=1).raises(IndexError),
    Case("empty_bad_dim",    T(0, 3),             dim=2).raises(IndexError),
]
WITH_DTYPE = [
    Case("to_float32",       T(5, 7, low=0, high=9),    dim=1, dtype=torch.float32).exhaustive(),
    Case("to_float32_long",  T(1025, 2),                dim=0, dtype=torch.float32).only(HALVES),
    Case("to_float16",       T(2, 3, 5, low=0, high=9), dim=1, dtype=torch.float16),
    Case("to_float64",       T(3, 5, low=0, high=9),    dim=-1, dtype=torch.float64),
]


def probabilities(*shape: int) -> T:
    return T(*shape, low=0, high=0.5)


BACKWARD = [
    Case("rows",             T(5, 7),             probabilities(5, 7),       1,  DTYPE).exhaustive(),
    Case("0d",               T(),                 probabilities(),           0,  DTYPE),
    Case("4d_channels",      T(2, 5, 3, 2),       probabilities(2, 5, 3, 2), -3, DTYPE),
    Case("empty",            T(3, 0),             probabilities(3, 0),       1,  DTYPE)
        .without("mixed", reason=UNCHECKED),
    Case("length_1025",      T(2, 1025),          probabilities(2, 1025),    -1, DTYPE),
    Case("bad_dim",          T(2, 3),             probabilities(2, 3),       2,  DTYPE).raises(IndexError),
]
# fmt: on


def numpy_log_softmax(x: Any, dim: int) -> Any:
    shifted = x - x.max(dim, keepdims=True, initial=-inf)
    return shifted - np.log(np.exp(shifted).sum(dim, keepdims=True))


def numpy_softmax(x: Any, dim: int) -> Any:
    return np.exp(numpy_log_softmax(x, dim))


# fmt: off
RECORDS = [
    OpInfo("softmax",               cases=SHAPES_TO_3D + RANKS_MASKS_AND_SIZES, dtypes=FLOATS, accuracy="accumulated",
           oracle=numpy_softmax),
    OpInfo("log_softmax",           cases=SHAPES_TO_3D + RANKS_MASKS_AND_SIZES, dtypes=FLOATS, accuracy="accumulated",
           oracle=numpy_log_softmax),
    OpInfo("nn.functional.softmin", cases=SHAPES_TO_3D,                         dtypes=FLOATS, accuracy="accumulated"),

    OpInfo("softmax", variant="with_dtype",               cases=[row.only(REAL) for row in WITH_DTYPE], dtypes=REAL,
           accuracy="accumulated"),
    OpInfo("log_softmax", variant="with_dtype",           cases=[row.only(REAL) for row in WITH_DTYPE], dtypes=REAL,
           accuracy="accumulated"),
    # It negates before it casts, in Python, so uint8 wraps around whatever the backend.
    OpInfo("nn.functional.softmin", variant="with_dtype",
           cases=[row.only(REAL - BOOL - {torch.uint8}) for row in WITH_DTYPE], dtypes=REAL - BOOL - {torch.uint8},
           accuracy="accumulated"),

    OpInfo("_softmax_backward_data", cases=BACKWARD, dtypes=FLOATS, accuracy="accumulated"),
    # Attention's softmax, in which a row of nothing but -inf gives zeros.
    OpInfo("torch.ops.aten._safe_softmax.default", cases=[*SHAPES_TO_3D, Case("masked", T(values=MASKED), dim=-1)],
           dtypes=FLOATS, accuracy="accumulated"),
]
# fmt: on
