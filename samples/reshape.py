"""The same elements in the same order, under another shape."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opinfo import ALL, BOOL, Case, OpInfo, T

from ._dtypes import TILED

# fmt: off
RESHAPE = [
    Case("merge_and_split",  T(2, 3, 10),         (5, 12)).exhaustive(),
    Case("inferred",         T(3, 2, 5),          (3, -1)),
    Case("split_heads",      T(2, 3, 10),         (2, 3, 2, 5)),
    Case("to_0d",            T(1, 1),             ()),
    Case("from_0d",          T(),                 (1, -1, 1)),
    Case("empty",            T(2, 0, 3),          (-1, 5)),
    Case("4d_to_2d",         T(2, 3, 2, 5),       (2, 30)),
    Case("wrong_count",      T(2, 3),             (4, 2)).raises(RuntimeError),
    Case("two_inferred",     T(2, 3),             (-1, -1)).raises(RuntimeError),
]
RESHAPE_RANKS_AND_SIZES = [
    Case("same",             T(5, 7),             (5, 7)),
    Case("flat",             T(5, 7),             (-1,)),
    Case("from_1d",          T(30),               (2, 3, 5)),
    Case("size_1_dims",      T(5, 1, 3),          (1, 5, 3, 1)),
    Case("merge_pixels",     T(2, 5, 2, 3),       (2, 5, 6)),
    Case("4d_to_4d",         T(2, 6, 3, 2),       (4, 3, 2, 3)),
    Case("5d_to_6d",         T(2, 3, 2, 4, 2),    (2, 3, 2, 2, 2, 2)),
    Case("width_65537",      T(65537, 2),         (2, 65537)).only(TILED),
    Case("negative_size",    T(2, 3),             (-2, -3)).raises(RuntimeError),
    Case("ambiguous",        T(0, 3),             (0, -1)).raises(RuntimeError),
]
NEEDS_A_COPY = Case("needs_a_copy", T(2, 3, layout="transposed"), (6,)).raises(RuntimeError)
VIEW_DTYPE = [
    Case("bytes",            T(3, 5),             torch.uint8).exhaustive(),
    Case("4d_signed_bytes",  T(2, 3, 2, 3),       torch.int8),
    Case("empty",            T(0, 3),             torch.uint8),
    Case("int16",            T(3, 8),             torch.int16).only(ALL - {torch.uint8, torch.int8} - BOOL),
    Case("wider",            T(3, 8),             torch.int64).only(torch.float16, torch.float32, torch.int32),
    Case("0d",               T(),                 torch.int32).only(torch.float32),
    # These bits are all finite floats: a NaN's payload is no part of its value.
    Case("to_float32",       T(3, 5, low=2**23, high=2**30), torch.float32).only(torch.int32),
    Case("to_float16",       T(3, 6, low=4, high=120), torch.float16).only(torch.uint8),
    Case("odd_width",        T(2, 3),             torch.int64).only(torch.uint8, torch.float32).raises(RuntimeError),
    Case("0d_narrower",      T(),                 torch.uint8).only(torch.float32).raises(RuntimeError),
]
RESHAPE_AS = [
    Case("merge_and_split",  T(2, 3, 10),         T(5, 12, grad=False)).exhaustive(),
    Case("0d",               T(1, 1),             T(grad=False)),
    Case("empty",            T(2, 0),             T(0, 3, 5, grad=False)),
    Case("4d",               T(2, 3, 2, 2),       T(6, 4, grad=False)),
    Case("wrong_count",      T(2, 3),             T(4)).raises(RuntimeError),
]
EACH_RANK = [
    Case("2d",               T(5, 7)).exhaustive(),
    Case("0d",               T()),
    Case("1d",               T(7)),
    Case("empty",            T(2, 0, 3)),
    Case("4d",               T(2, 3, 2, 5)),
]
FLATTEN = [
    Case("after_batch",      T(2, 3, 2, 5),       start_dim=1),
    Case("negative_dims",    T(2, 3, 2, 2, 3),    start_dim=-4, end_dim=-2),
    Case("one_dim",          T(2, 3, 5),          start_dim=1, end_dim=1),
    Case("dims_reversed",    T(2, 3, 5),          start_dim=2, end_dim=1).raises(RuntimeError),
    Case("dim_too_high",     T(2, 3),             start_dim=2).raises(IndexError),
]
UNFLATTEN = [
    Case("middle",           T(2, 6, 5),          dim=1,  sizes=(2, 3)).exhaustive(),
    Case("inferred",         T(3, 12),            dim=-1, sizes=(2, -1, 3)),
    Case("empty",            T(0, 3),             dim=0,  sizes=(2, 0)),
    Case("4d_channels",      T(2, 6, 2, 3),       dim=1,  sizes=(3, 1, 2)),
    Case("wrong_count",      T(2, 6),             dim=1,  sizes=(4, 2)).raises(RuntimeError),
    Case("no_sizes",         T(2, 1),             dim=1,  sizes=()).raises(RuntimeError),
]
SQUEEZE = [
    Case("one_dim",          T(5, 1, 7, 1),       dim=1).exhaustive(),
    Case("every_dim",        T(1, 5, 1, 3, 1)),
    Case("several_dims",     T(1, 5, 1, 3, 1),    dim=(0, -1, 1)),
    Case("not_size_1",       T(5, 1, 3),          dim=0),
    Case("0d",               T(),                 dim=-1),
    Case("repeated_dim",     T(1, 3),             dim=(0, -2)).raises(RuntimeError),
]
SQUEEZE_EDGES = [
    Case("to_0d",            T(1, 1)),
    Case("no_dims",          T(1, 3),             dim=()),
    Case("first",            T(1, 5, 2, 3),       dim=0),
    Case("last",             T(5, 3, 1),          dim=-1),
    Case("empty",            T(1, 0, 1, 3)),
]
UNSQUEEZE = [
    Case("middle",           T(5, 7),             dim=1).exhaustive(),
    Case("0d",               T(),                 dim=0),
    Case("first",            T(5, 2, 3),          dim=0),
    Case("last",             T(2, 3, 2, 5),       dim=-1),
    Case("empty",            T(0, 3),             dim=2),
    Case("5d_most_negative", T(2, 3, 2, 1, 3),    dim=-6),
    Case("dim_too_high",     T(2, 3),             dim=3).raises(IndexError),
    Case("dim_too_low",      T(2, 3),             dim=-4).raises(IndexError),
]
AT_LEAST = [
    Case("2d",               T(5, 7)).exhaustive(),
    Case("0d",               T()),
    Case("1d",               T(7)),
    Case("empty",            T(2, 0, 3)),
    Case("several",          T(), T(3), T(2, 3)),
]
# Growing leaves the new elements uninitialised, so `resized` cuts them off again.
RESIZE = [
    Case("same_count",       T(5, 6),             (3, 10)).exhaustive(),
    Case("shrink",           T(5, 7),             (2, 3, 3)),
    Case("grow",             T(2, 3),             (33, 35)),
    Case("to_0d",            T(5),                ()),
    Case("to_empty",         T(5),                (0, 3)),
    Case("from_empty",       T(0),                (2, 3)),
    Case("channels_last",    T(60),               (2, 3, 2, 5), memory_format=torch.channels_last),
    Case("negative_size",    T(5),                (-1,)).raises(RuntimeError),
    Case("format_for_rank",  T(6),                (2, 3), memory_format=torch.channels_last).raises(RuntimeError),
]
RESIZE_AS = [
    Case("same_count",       T(5, 6),             T(3, 10)).exhaustive(),
    Case("shrink",           T(5, 7),             T(2, 3, 3)),
    Case("grow",             T(2, 3),             T(9, 5)),
    Case("to_0d",            T(5),                T()),
    Case("channels_last",    T(24),               T(2, 3, 2, 2), memory_format=torch.channels_last),
]
# fmt: on


def numpy_squeeze(x: Any, dim: Any = None) -> Any:
    dims = range(x.ndim) if dim is None else np.atleast_1d(dim)
    return x.squeeze(tuple(d for d in dims if x.ndim and x.shape[d] == 1))


def numpy_flatten(x: Any, start_dim: int = 0, end_dim: int = -1) -> Any:
    return x.reshape(*x.shape[:start_dim], -1, *x.shape[end_dim:][1:])


def numpy_unflatten(x: Any, dim: int, sizes: tuple[int, ...]) -> Any:
    return x.reshape(*x.shape[:dim], *sizes, *x.shape[dim:][1:])


def numpy_reshape_as(x: Any, other: Any) -> Any:
    return x.reshape(other.shape)


def on_a_copy(name: str) -> Callable[..., torch.Tensor]:
    def resized(x: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        """On a dense copy, since resizing a view uncovers the memory around it."""
        result: torch.Tensor = getattr(x.clone(memory_format=torch.contiguous_format), name)(*args, **kwargs)
        return result if result.numel() <= x.numel() else result.view(-1)[: x.numel()]

    return resized


NOT_RESIZABLE = {"backward": "a tensor that requires grad cannot be resized"}

# fmt: off
RECORDS = [
    OpInfo("view",                  cases=[*RESHAPE, *RESHAPE_RANKS_AND_SIZES, NEEDS_A_COPY],
           signed_zeros=True, oracle=np.reshape),
    OpInfo("view", variant="dtype", cases=VIEW_DTYPE,
           signed_zeros=True, without={"backward": "bits have no gradient"}),
    OpInfo("view_copy",             cases=RESHAPE,             signed_zeros=True, oracle=np.reshape),
    OpInfo("reshape",               cases=RESHAPE + RESHAPE_RANKS_AND_SIZES, signed_zeros=True, oracle=np.reshape),
    OpInfo("view_as",               cases=RESHAPE_AS,          signed_zeros=True, oracle=numpy_reshape_as),
    OpInfo("reshape_as",            cases=RESHAPE_AS,          signed_zeros=True, oracle=numpy_reshape_as),
    OpInfo("ravel",                 cases=EACH_RANK,           signed_zeros=True, oracle=np.ravel),
    OpInfo("flatten",               cases=EACH_RANK + FLATTEN, signed_zeros=True, oracle=numpy_flatten),
    OpInfo("unflatten",             cases=UNFLATTEN,           signed_zeros=True, oracle=numpy_unflatten),
    OpInfo("squeeze",               cases=SQUEEZE + SQUEEZE_EDGES, signed_zeros=True, oracle=numpy_squeeze),
    OpInfo("squeeze_copy",          cases=SQUEEZE,             signed_zeros=True, oracle=numpy_squeeze),
    OpInfo("unsqueeze",             cases=UNSQUEEZE,
           signed_zeros=True, oracle=lambda x, dim: np.expand_dims(x, dim)),
    OpInfo("unsqueeze_copy",        cases=UNSQUEEZE,
           signed_zeros=True, oracle=lambda x, dim: np.expand_dims(x, dim)),
    OpInfo("alias_copy",            cases=EACH_RANK,           signed_zeros=True, oracle=np.asarray),
    OpInfo("atleast_1d",            cases=AT_LEAST,            signed_zeros=True, oracle=np.atleast_1d),
    OpInfo("atleast_2d",            cases=AT_LEAST,            signed_zeros=True, oracle=np.atleast_2d),
    OpInfo("atleast_3d",            cases=AT_LEAST,            signed_zeros=True, oracle=np.atleast_3d),
    OpInfo("resize_",               cases=RESIZE,
           signed_zeros=True, checks_strides=True, op=on_a_copy("resize_"), without=NOT_RESIZABLE),
    OpInfo("resize_as_",            cases=RESIZE_AS,
           signed_zeros=True, checks_strides=True, op=on_a_copy("resize_as_"), without=NOT_RESIZABLE),
]
# fmt: on
