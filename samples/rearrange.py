"""Copies that reorder or repeat elements."""

from typing import Any

import numpy as np
import torch

from opinfo import Case, OpInfo, T

from ._dtypes import TILED
from ._indices import at, index

# fmt: off
FLIP = [
    Case("last",             T(5, 13),            (1,)).exhaustive(),
    Case("first",            T(5, 7),             (0,)),
    Case("1d",               T(67),               (-1,)),
    Case("0d",               T(),                 (0,)),
    Case("no_dims",          T(2, 3),             ()),
    Case("size_1",           T(3, 1, 5),          (1,)),
    Case("empty",            T(2, 0, 3),          (0, 1)),
    Case("every_dim",        T(2, 3, 5),          (2, 0, 1)),
    Case("4d_width",         T(2, 3, 2, 19),      (3,)),
    Case("4d_channels",      T(2, 3, 3, 5),       (1,)),
    Case("6d_apart",         T(2, 3, 1, 2, 2, 3), (-1, 0, 3)),
    Case("length_65537",     T(65537),            (0,)).only(TILED),
    Case("repeated_dim",     T(2, 3),             (1, -1)).raises(RuntimeError),
    Case("dim_too_high",     T(2, 3),             (2,)).raises(IndexError),
    Case("dim_too_low",      T(2, 3),             (-3,)).raises(IndexError),
]
FLIP_SIDE = [
    Case("2d",               T(5, 7)).exhaustive(),
    Case("empty",            T(3, 0)),
    Case("4d",               T(2, 3, 2, 5)),
    Case("0d",               T()).raises(RuntimeError),
]
ROLL = [
    Case("one_dim",          T(5, 7),             2, 1).exhaustive(),
    Case("flattened",        T(3, 2, 5),          7),
    Case("backwards",        T(5, 7),             -2, 0),
    Case("several_turns",    T(5, 7),             (-16, 11), (-1, 0)),
    Case("whole_turn",       T(5, 3),             5, 0),
    Case("zero",             T(5, 3),             0, 1),
    Case("same_dim_twice",   T(3, 7),             (1, 3), (1, 1)),
    Case("0d",               T(),                 1),
    Case("empty",            T(3, 0),             1, 1),
    Case("4d_windows",       T(2, 5, 3, 3),       (-2, -1), (1, 2)),
    Case("5d_first",         T(3, 2, 2, 3, 2),    1, -5),
    Case("length_1025",      T(1025),             513, 0),
    Case("length_65537",     T(65537),            -32769, 0).only(torch.float32),
    Case("unequal_lists",    T(2, 3),             (1, 2), (0,)).raises(RuntimeError),
    Case("no_shifts",        T(2, 3),             ()).raises(RuntimeError),
    Case("dim_too_high",     T(2, 3),             1, 2).raises(IndexError),
]
ROT90 = [
    Case("once",             T(5, 7)).exhaustive(),
    Case("never",            T(2, 3),             0),
    Case("twice",            T(2, 3, 5),          2, (2, 0)),
    Case("backwards",        T(2, 3, 2, 5),       -5, (-2, -1)),
    Case("empty",            T(0, 3),             3),
    Case("same_dim",         T(2, 3),             1, (0, -2)).raises(RuntimeError),
    Case("1d",               T(3)).raises(RuntimeError),
]
REPEAT = [
    Case("each_dim",         T(3, 5),             (2, 3)).exhaustive(),
    Case("once",             T(3, 5),             (1, 1)),
    Case("new_dims",         T(5),                (2, 1, 3)),
    Case("0d",               T(),                 (2, 3)),
    Case("zero_times",       T(3, 5),             (0, 2)),
    Case("empty",            T(0, 3),             (2, 2)),
    Case("4d_channels",      T(2, 3, 2, 3),       (1, 3, 1, 1)),
    Case("negative",         T(2, 3),             (-1, 2)).raises(RuntimeError),
]
REPEAT_RANKS_AND_SIZES = [
    Case("0d_no_repeats",    T(),                 ()),
    Case("size_1_dims",      T(1, 3, 1),          (5, 1, 2)),
    Case("4d_every_dim",     T(2, 2, 1, 3),       (2, 3, 2, 2)),
    Case("6d",               T(2, 1, 2, 1, 3),    (2, 1, 2, 1, 2, 2)),
    Case("times_1025",       T(2),                (1025,)),
    Case("length_65537",     T(65537),            (2, 1)).only(TILED),
    Case("too_few_repeats",  T(2, 3),             (2,)).raises(RuntimeError),
]
FEWER_REPEATS = Case("fewer_repeats", T(2, 3, 2), (2,))
REPEAT_INTERLEAVE = [
    Case("counts",           T(4, 5),             at([2, 0, 3, 1]), dim=0).exhaustive(),
    Case("flattened",        T(3, 5),             2),
    Case("heads",            T(2, 2, 3, 5),       3, dim=1),
    Case("zero_times",       T(3, 5),             0, dim=-1),
    Case("0d",               T(),                 3),
    Case("empty",            T(0, 3),             2, dim=0),
    Case("0d_count",         T(3, 5),             at(2), dim=1),
    Case("one_count",        T(3, 5),             at([3]), dim=0),
    Case("flattened_counts", T(2, 3),             at([0, 1, 2, 3, 1, 0])),
    Case("all_zero",         T(2, 3),             at([0, 0]), dim=0),
    Case("int32_counts",     T(2, 3),             at([1, 33, 2], torch.int32), dim=-1, output_size=36),
    Case("counts_1025",      T(1025),             T(1025, low=0, high=3, dtype=torch.int64, fixed=True), dim=0),
    Case("too_few_counts",   T(3, 2),             at([1, 2]), dim=0).raises(RuntimeError),
    Case("negative_count",   T(2, 2),             at([2, -1]), dim=0).raises(RuntimeError),
    Case("2d_counts",        T(2, 2),             index(2, 2, below=3)).raises(RuntimeError),
    Case("wrong_size",       T(2, 2),             at([1, 2]), dim=0, output_size=4).raises(RuntimeError),
]
COUNTS_ALONE = [
    Case("counts",           T(values=[2, 0, 3, 1])).gives([0, 0, 2, 2, 2, 3]).exhaustive(),
    Case("length_1025",      T(1025, low=0, high=4)),
    Case("empty",            T(0)),
    Case("negative_count",   T(values=[2, -1])).raises(RuntimeError),
]
PIXEL_SHUFFLE = [
    Case("by_2",             T(2, 8, 2, 3),       2).exhaustive(),
    Case("unbatched_by_3",   T(9, 3, 2),          3),
    Case("by_1",             T(2, 3, 2, 3),       1),
    Case("5d",               T(2, 3, 4, 1, 3),    2),
    Case("empty_batch",      T(0, 4, 2, 3),       2),
    Case("indivisible",      T(1, 6, 2, 2),       2).raises(RuntimeError),
    Case("by_0",             T(1, 4, 2, 2),       0).raises(RuntimeError),
    Case("2d",               T(4, 4),             2).raises(RuntimeError),
]
PIXEL_UNSHUFFLE = [
    Case("by_2",             T(2, 2, 4, 6),       2).exhaustive(),
    Case("unbatched_by_3",   T(2, 6, 3),          3),
    Case("by_1",             T(2, 3, 2, 3),       1),
    Case("5d",               T(2, 3, 1, 2, 6),    2),
    Case("indivisible",      T(1, 1, 4, 3),       2).raises(RuntimeError),
    Case("by_0",             T(1, 1, 2, 2),       0).raises(RuntimeError),
    Case("2d",               T(4, 4),             2).raises(RuntimeError),
]
EMPTY_UNSHUFFLE = [
    Case("empty_batch", T(0, 1, 2, 4), 2).exhaustive()
        .without("sizes", "batches", "arguments", reason="its `reference` does not check the sizes"),
]
CHANNEL_SHUFFLE = [
    Case("4d",               T(2, 6, 2, 3),       2).exhaustive(),
    Case("3d",               T(2, 15, 2),         5),
    Case("one_group",        T(1, 3, 2, 2),       1),
    Case("5d",               T(2, 6, 2, 1, 3),    3),
    Case("empty_batch",      T(0, 4, 2, 3),       2),
    Case("indivisible",      T(1, 5, 2, 2),       2).raises(RuntimeError),
    Case("no_groups",        T(1, 4, 2, 2),       0).raises(RuntimeError),
    Case("2d",               T(4, 4),             2).raises(RuntimeError),
]
# fmt: on


def numpy_repeat_interleave(x: Any, repeats: Any, dim: int | None = None, output_size: int | None = None) -> Any:
    return x.repeat(repeats, dim)


def numpy_pixel_shuffle(x: Any, factor: int) -> Any:
    *batch, channels, height, width = x.shape
    blocks = x.reshape(*batch, channels // factor**2, factor, factor, height, width)
    return np.einsum("...ijhw->...hiwj", blocks).reshape(*blocks.shape[:-4], height * factor, width * factor)


def numpy_pixel_unshuffle(x: Any, factor: int) -> Any:
    *batch, channels, height, width = x.shape
    blocks = np.einsum(
        "...hiwj->...ijhw", x.reshape(*batch, channels, height // factor, factor, width // factor, factor)
    )
    return blocks.reshape(*batch, channels * factor**2, *blocks.shape[-2:])


def numpy_channel_shuffle(x: Any, groups: int) -> Any:
    return x[:, np.arange(x.shape[1]).reshape(groups, -1).T.ravel()]


# fmt: off
RECORDS = [
    OpInfo("flip",              cases=FLIP,
           signed_zeros=True, oracle=lambda x, dims: np.flip(x, dims) if x.ndim else x),
    OpInfo("fliplr",            cases=FLIP_SIDE,                signed_zeros=True, oracle=np.fliplr),
    OpInfo("flipud",            cases=FLIP_SIDE,                signed_zeros=True, oracle=np.flipud),
    OpInfo("roll",              cases=ROLL,                     signed_zeros=True, oracle=np.roll),
    OpInfo("rot90",             cases=ROT90,                    signed_zeros=True, oracle=np.rot90),
    OpInfo("repeat",            cases=REPEAT + REPEAT_RANKS_AND_SIZES, signed_zeros=True, oracle=np.tile),
    OpInfo("tile",              cases=[*REPEAT, FEWER_REPEATS], signed_zeros=True, oracle=np.tile),
    OpInfo("repeat_interleave", cases=REPEAT_INTERLEAVE,        signed_zeros=True, oracle=numpy_repeat_interleave),
    OpInfo("repeat_interleave", variant="counts_alone", cases=COUNTS_ALONE, dtypes={torch.int32, torch.int64},
           oracle=lambda counts: np.arange(len(counts)).repeat(counts)),

    OpInfo("nn.functional.pixel_shuffle",   cases=PIXEL_SHUFFLE,   signed_zeros=True, oracle=numpy_pixel_shuffle),
    OpInfo("nn.functional.pixel_unshuffle", cases=PIXEL_UNSHUFFLE, signed_zeros=True, oracle=numpy_pixel_unshuffle),
    # The CPU returns an empty input in its own shape, so the documented shape stands in as the reference.
    OpInfo("nn.functional.pixel_unshuffle", variant="empty", cases=EMPTY_UNSHUFFLE,
           reference=lambda x, factor: x.reshape(0, x.size(1) * factor**2, x.size(2) // factor, x.size(3) // factor)),
    OpInfo("nn.functional.channel_shuffle", cases=CHANNEL_SHUFFLE, signed_zeros=True, oracle=numpy_channel_shuffle),
]
# fmt: on
