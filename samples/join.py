"""Joining tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opinfo import Case, OpInfo, T, other_dtype

from ._dtypes import TILED

# fmt: off
CAT = [
    Case("columns",          [T(5, 3), T(5, 7)],                          dim=1).exhaustive(),
    Case("default_dim",      [T(2, 5), T(3, 5), T(1, 5)]),
    Case("1d",               [T(5), T(33)],                               dim=-1),
    Case("one",              [T(3, 5)],                                   dim=1),
    Case("equal_aligned",    [T(2, 8), T(2, 8)],                          dim=-1),
    Case("3d_middle",        [T(2, 5, 3), T(2, 1, 3)],                    dim=-2),
    Case("4d_batch",         [T(1, 3, 2, 3), T(2, 3, 2, 3)],              dim=0),
    Case("4d_channels",      [T(2, 3, 2, 3), T(2, 5, 2, 3)],              dim=1),
    Case("4d_channels_by_4", [T(2, 4, 1, 2), T(2, 8, 1, 2)],              dim=1),
    Case("4d_cache",         [T(2, 2, 5, 3), T(2, 2, 1, 3)],              dim=2),
    Case("5d_last",          [T(2, 3, 1, 2, 2), T(2, 3, 1, 2, 3)],        dim=4),
    Case("6d_first",         [T(1, 2, 1, 2, 3, 2), T(2, 2, 1, 2, 3, 2)],  dim=-6),
    Case("empty_first",      [T(3, 0), T(3, 5)],                          dim=1),
    Case("empty_between",    [T(2, 3), T(0, 3), T(1, 3)],                 dim=0),
    Case("all_empty",        [T(0, 3), T(0, 2)],                          dim=1),
    # A vector of length 0 joins tensors of any shape.
    Case("empty_vector",     [T(0), T(2, 3, 2), T(2, 3, 1)],              dim=2),
    Case("empty_vector_last", [T(2, 3), T(0)],                            dim=-2),
    Case("empty_vectors",    [T(0), T(0)],                                dim=0),
    Case("mixed_dtypes",     [T(2, 3, dtype=other_dtype), T(2, 2), T(2, 1, dtype=torch.bool)], dim=1),
    Case("empty_promotes",   [T(2, 3), T(0, dtype=other_dtype)],          dim=1),
    Case("inputs_33",        [T(2, 1), T(2, 2), T(2, 3)] * 11,            dim=1).only(TILED),
    Case("inputs_129",       [T(1, 2, grad=False)] * 129,                 dim=0).only(torch.float32),
    Case("width_1025",       [T(1, 1025), T(1, 513)],                     dim=1),
    Case("height_65537",     [T(65537, 1), T(65537, 2)],                  dim=1).only(TILED),
    Case("past_2_31",        [T(2**30 + 1), T(2**30 + 1)],                dim=0).only(torch.uint8).large(),
    Case("mismatched",       [T(2, 3), T(3, 3)],                          dim=1).raises(RuntimeError),
    Case("other_rank",       [T(2, 3), T(3)],                             dim=0).raises(RuntimeError),
    Case("empty_mismatched", [T(2, 3), T(0, 2)],                          dim=0).raises(RuntimeError),
    Case("0d",               [T(), T()],                                  dim=0).raises(RuntimeError),
]
STACK = [
    Case("middle",           [T(5, 7), T(5, 7)],                          dim=1).exhaustive(),
    Case("default_dim",      [T(3, 5), T(3, 5), T(3, 5)]),
    Case("last",             [T(3, 5), T(3, 5)],                          dim=-1),
    Case("one",              [T(5)],                                      dim=1),
    Case("0d",               [T(), T(), T()],                             dim=0),
    Case("empty",            [T(0, 3), T(0, 3)],                          dim=2),
    Case("3d_to_4d",         [T(3, 2, 5), T(3, 2, 5)],                    dim=-4),
    Case("4d_to_5d",         [T(2, 3, 2, 2), T(2, 3, 2, 2)],              dim=2),
    Case("mixed_dtypes",     [T(5), T(5, dtype=other_dtype)],             dim=0),
    Case("inputs_65",        [T(3, grad=False)] * 65,                     dim=1).only(torch.float32),
    Case("length_65537",     [T(65537), T(65537)],                        dim=1).only(torch.float32),
    Case("mismatched",       [T(2, 3), T(3, 3)],                          dim=0).raises(RuntimeError),
    Case("dim_too_high",     [T(2, 3), T(2, 3)],                          dim=3).raises(IndexError),
]
# The rank of the inputs decides which dimension `hstack` and its kin join.
BY_RANK = [
    Case("2d",               [T(3, 5), T(3, 5)]).exhaustive(),
    Case("0d_and_1d",        [T(), T(1)]),
    Case("1d",               [T(5), T(5)]),
    Case("empty",            [T(0, 3), T(0, 3)]),
    Case("3d",               [T(2, 3, 2), T(2, 3, 2)]),
    Case("mismatched",       [T(2, 3), T(3, 2)]).raises(RuntimeError),
]
# fmt: on


def unless_promoted(join: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy promotes dtypes by other rules."""

    def oracle(arrays: list[Any], **kwargs: int) -> Any:
        return join(arrays, *kwargs.values()) if len({array.dtype for array in arrays}) == 1 else NotImplemented

    return oracle


def numpy_cat(arrays: list[Any], dim: int = 0) -> Any:
    return np.concatenate([array for array in arrays if array.shape != (0,)] or arrays, dim)


# fmt: off
RECORDS = [
    OpInfo("cat",          cases=CAT,     signed_zeros=True, oracle=unless_promoted(numpy_cat)),
    OpInfo("stack",        cases=STACK,   signed_zeros=True, oracle=unless_promoted(np.stack)),
    OpInfo("hstack",       cases=BY_RANK, signed_zeros=True, oracle=np.hstack),
    OpInfo("vstack",       cases=BY_RANK, signed_zeros=True, oracle=np.vstack),
    OpInfo("dstack",       cases=BY_RANK, signed_zeros=True, oracle=np.dstack),
    OpInfo("column_stack", cases=BY_RANK, signed_zeros=True, oracle=np.column_stack),
]
# fmt: on
