"""Broadcasting as a view."""

from typing import Any

import numpy as np
import torch

from opinfo import Case, OpInfo, T, other_dtype

from ._dtypes import TILED


def numpy_expand(x: Any, size: Any) -> Any:
    return np.broadcast_to(x, [x.shape[dim] if n == -1 else n for dim, n in enumerate(size, -len(size))])


# fmt: off
EXPAND = [
    Case("column",           T(5, 1),             (5, 7)).exhaustive(),
    Case("row",              T(1, 7),             (5, 7)),
    Case("0d",               T(),                 (2, 3)),
    Case("new_dims",         T(3, 1),             (2, 1, -1, 5)),
    Case("nothing",          T(2, 3),             (-1, 3)),
    Case("to_empty",         T(3, 1),             (3, 0)),
    Case("4d_channels",      T(2, 1, 3, 5),       (2, 3, 3, 5)),
    Case("not_singleton",    T(2, 3),             (4, 3)).raises(RuntimeError),
    Case("too_few_sizes",    T(2, 1, 3),          (2, 3)).raises(RuntimeError),
    Case("new_dim_inferred", T(3),                (-1, 3)).raises(RuntimeError),
]
EXPAND_RANKS_AND_SIZES = [
    Case("0d_to_0d",         T(),                 ()),
    Case("one_element",      T(1),                (9,)),
    Case("empty",            T(0, 1, 3),          (2, 0, 4, 3)),
    Case("middle",           T(3, 1, 5),          (-1, 2, -1)),
    Case("4d_pixels",        T(2, 3, 1, 1),       (2, 3, 3, 5)),
    Case("4d_batch",         T(1, 3, 2, 5),       (2, -1, -1, -1)),
    Case("5d_repeated_heads", T(2, 2, 1, 3, 5),   (2, 2, 3, 3, 5)),
    Case("6d_alternate",     T(2, 1, 3, 1, 2, 1), (2, 2, 3, 2, 2, 3)),
    Case("column_33",        T(33, 1),            (33, 17)),
    Case("width_1025",       T(2, 1),             (2, 1025)),
    Case("height_65537",     T(65537, 1),         (65537, 2)).only(TILED),
    Case("past_2_31",        T(2, 1),             (2, 2**30 + 1)).only(torch.uint8).large(),
    Case("negative_size",    T(1, 3),             (2, -2)).raises(RuntimeError),
    Case("from_empty",       T(0, 3),             (2, 3)).raises(RuntimeError),
]
EXPAND_AS = [
    Case("column",           T(5, 1),             T(5, 7, grad=False)).exhaustive(),
    Case("0d",               T(),                 T(2, 3, grad=False)),
    Case("new_dims",         T(3, 1, 1),          T(2, 3, 2, 5, grad=False)),
    Case("to_empty",         T(1, 3),             T(0, 3, grad=False)),
    Case("not_singleton",    T(2, 3),             T(4, 3)).raises(RuntimeError),
]
BROADCAST_TENSORS = [
    Case("column_and_row",   T(5, 1), T(7)).exhaustive(),
    Case("one",              T(2, 3)),
    Case("three",            T(2, 1, 1, 3), T(), T(3, 2, 1, dtype=other_dtype)),
    Case("empty",            T(0, 1), T(1, 3)),
    Case("mismatched",       T(2, 3), T(2)).raises(RuntimeError),
]

RECORDS = [
    OpInfo("expand",            cases=EXPAND + EXPAND_RANKS_AND_SIZES, signed_zeros=True, oracle=numpy_expand),
    OpInfo("expand_copy",       cases=EXPAND,            signed_zeros=True, oracle=numpy_expand),
    OpInfo("broadcast_to",      cases=EXPAND,            signed_zeros=True, oracle=numpy_expand),
    OpInfo("expand_as",         cases=EXPAND_AS,
           signed_zeros=True, oracle=lambda x, other: np.broadcast_to(x, other.shape)),
    OpInfo("broadcast_tensors", cases=BROADCAST_TENSORS, signed_zeros=True, oracle=np.broadcast_arrays),
]
# fmt: on
