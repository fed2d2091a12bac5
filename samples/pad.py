"""Padding, in all four modes."""

import math
from functools import cache
from typing import Any

import numpy as np
import torch

from opinfo import ALL, BOOL, FLOATS, INTS, Case, OpInfo, T

CROPPED = "the crop would leave nothing to copy"
WIDE_INTS = {torch.int32, torch.int64}
NUMPY_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@cache
def sources(shape: tuple[int, ...], pad: tuple[int, ...], mode: str) -> Any:
    """For each output element, the flat index of the input element that it copies, or -1 for the fill value."""
    indices = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
    if not pad:
        return indices
    widths = [(0, 0)] * (len(shape) - len(pad) // 2) + list(zip(pad[-2::-2], pad[::-2], strict=True))
    fill = {"constant_values": -1} if mode == "constant" else {}
    grown = np.pad(indices, np.maximum(widths, 0), NUMPY_MODES[mode], **fill)  # type: ignore[call-overload]
    return grown[tuple(slice(-min(b, 0), size + min(a, 0)) for (b, a), size in zip(widths, grown.shape, strict=True))]


def has_enough_to_wrap(x: torch.Tensor, pad: tuple[int, ...], **_: Any) -> dict[int, torch.Tensor] | None:
    """A crop that leaves less than the other side's pad needs has nothing to wrap around."""
    sides = zip(reversed(x.shape), pad[::2], pad[1::2], strict=False)
    return None if any(min(pair) < 0 < max(pair) > size + min(pair) for size, *pair in sides) else {}


def numpy_pad(x: Any, pad: tuple[int, ...], mode: str = "constant", value: Any = 0) -> Any:
    # torch does not say whether it crops before or after it copies a border.
    if (mode != "constant" and min(pad) < 0) or x.size >= 2**31:
        return NotImplemented
    return np.concatenate([x.ravel(), np.array([value]).astype(x.dtype)]).take(sources(x.shape, pad, mode))


# fmt: off
# The calls that pytorch/pytorch PR 62814 lists for constant mode.
CONSTANT_BY_RANK = [
    Case("default_value",        T(1, 3, 3),          (2, 2)),
    Case("last_dim",             T(1, 3),             (1, 2),             value=1),
    Case("2d_right",             T(1, 3),             (0, 1),             value=2),
    Case("2d_every_dim",         T(1, 3),             (0, 2, 0, 1),       value=1),
    Case("empty_batch",          T(0, 3, 3),          (1, 2),             value=2),
    Case("empty_batch_right",    T(0, 3, 3),          (0, 1),             value=1),
    Case("empty_batch_two_dims", T(0, 3, 3),          (0, 2, 0, 1),       value=2),
    Case("empty_batch_grows",    T(0, 3, 3),          (1, 1, 1, 1, 1, 1), value=1),
    Case("3d",                   T(1, 3, 3),          (1, 2),             value=1),
    Case("3d_right",             T(1, 3, 3),          (0, 1),             value=2),
    Case("3d_two_dims",          T(1, 3, 3),          (0, 2, 0, 1),       value=1),
    Case("every_dim",            T(1, 3, 3),          (1, 1, 1, 1, 1, 1), value=2),
    Case("4d_empty",             T(0, 3, 3, 3),       (1, 2),             value=1),
    Case("4d_empty_right",       T(0, 3, 3, 3),       (0, 1),             value=2),
    Case("4d_empty_two_dims",    T(0, 3, 3, 3),       (0, 2, 0, 1),       value=1),
    Case("4d_empty_three_dims",  T(0, 3, 3, 3),       (1, 1, 1, 1, 1, 1), value=2),
    Case("4d",                   T(3, 3, 5, 5),       (1, 2),             value=1),
    Case("4d_right",             T(3, 3, 5, 5),       (0, 1),             value=2),
    Case("4d_two_dims",          T(3, 3, 5, 5),       (0, 2, 0, 1),       value=1),
    Case("4d_three_dims",        T(3, 3, 5, 5),       (1, 1, 1, 1, 1, 1), value=2),
    Case("5d",                   T(1, 3, 3, 3, 3),    (1, 2),             value=1),
    Case("5d_right",             T(1, 3, 3, 3, 3),    (0, 1),             value=2),
    Case("5d_two_dims",          T(1, 3, 3, 3, 3),    (0, 2, 0, 1),       value=1),
    Case("5d_three_dims",        T(1, 3, 3, 3, 3),    (1, 1, 1, 1, 1, 1), value=2),
    Case("crop",                 T(1, 3, 4, 4),       (-1, 1, -2, 1),     value=1),
]
# For constant_pad_nd too, which nn.functional.pad only hands its arguments to.
CONSTANT_PAD_ND = [
    Case("1d",                   T(5),                (2, 1),             value=3),
    Case("crop_and_grow",        T(3, 4),             (-1, 2, 1, -1),     value=3).exhaustive(),
    Case("3d_every_dim",         T(2, 3, 2),          (1, 0, 0, 2, 1, 1), value=3),
    Case("6d_every_dim",         T(2, 1, 2, 1, 3, 2), (1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1), value=3),
    Case("wider_than_each_dim",  T(1, 2, 1, 3),       (3, 4, 2, 1, 5, 0), value=3),
    Case("empty_1d_filled",      T(0),                (2, 3),             value=3),
    Case("crop_only",            T(4, 5),             (-1, -2, 0, -1)),
    Case("infinite_value",       T(2, 3),             (1, 1),             value=-float("inf")).only(FLOATS),
    Case("nan_value",            T(2, 3),             (1, 1),             value=float("nan")).only(FLOATS),
    Case("odd_list",             T(3, 3),             (1,)).raises(RuntimeError),
    Case("list_too_long",        T(3),                (1, 1, 1, 1)).raises(RuntimeError),
    Case("crop_too_much",        T(2, 3),             (-2, -2)).raises(RuntimeError),
]
CONSTANT_EDGES = [
    Case("0d",                   T(),                 ()),
    Case("4d_every_dim",         T(2, 3, 2, 3),       (1, 0, 0, 2, 1, 1, 2, 0), value=3),
    Case("5d_every_dim",         T(2, 1, 2, 3, 2),    (1, 0, 0, 1, 1, 1, 0, 2, 1, 0), value=3),
    Case("leading_dim_only",     T(2, 3, 4),          (0, 0, 0, 0, 1, 2), value=3),
    Case("nothing",              T(2, 3),             (0, 0, 0, 0),       value=3),
    Case("wider_than_dim",       T(2, 3),             (4, 7),             value=3),
    Case("empty_last_filled",    T(2, 3, 0),          (1, 2),             value=3),
    Case("empty_middle_filled",  T(2, 0, 3),          (1, 0, 0, 2)),
    Case("crop_to_empty",        T(2, 3),             (-1, -2)),
    Case("shift",                T(2, 5),             (-3, 3),            value=3),
    Case("negative_value",       T(2, 3),             (1, 1),             value=-7).only(ALL - BOOL - {torch.uint8}),
    Case("fractional_value",     T(2, 3),             (1, 1),             value=0.1).only(FLOATS),
    Case("value_past_float32",   T(2, 3),             (1, 1),             value=2**24 + 1).only(WIDE_INTS),
    Case("value_past_int8",      T(2, 3),             (1, 1),             value=200).only(INTS - {torch.int8}),
    Case("width_33",             T(17, 33),           (3, 2, 1, 0),       value=3),
    Case("width_1025",           T(1, 1025),          (1, 2),             value=3),
    Case("pad_1025",             T(2, 1),             (1025, 0),          value=3),
    Case("width_65537",          T(1, 65537),         (2, 1, 1, 0),       value=3).only(torch.float32),
    Case("height_65537",         T(65537, 1),         (0, 1, 1, 0),       value=3).only(torch.float32),
    Case("5d_plane_past_2_16",   T(1, 1, 1, 257, 257), (1, 0, 0, 1, 1, 0), value=3).only(torch.float32),
    Case("past_2_31",            T(2**31 + 1),        (1, 2),             value=3).only(torch.uint8).large(),
]

# The three modes that copy their border from the input.
REFLECT = [
    Case("2d",                T(1, 3),          (1, 2),             mode="reflect").exhaustive(),
    Case("2d_right",          T(1, 3),          (0, 1),             mode="reflect"),
    Case("empty_batch",       T(0, 3, 3),       (1, 2),             mode="reflect"),
    Case("empty_batch_right", T(0, 3, 3),       (0, 1),             mode="reflect"),
    Case("3d",                T(1, 3, 3),       (1, 2),             mode="reflect"),
    Case("3d_batch",          T(2, 3, 3),       (1, 2),             mode="reflect"),
    Case("3d_right",          T(1, 3, 3),       (0, 1),             mode="reflect"),
    Case("3d_two_dims",       T(1, 3, 3),       (0, 2, 0, 1),       mode="reflect"),
    Case("4d_empty_two_dims", T(0, 3, 3, 3),    (0, 2, 0, 1),       mode="reflect"),
    Case("4d_two_dims",       T(3, 3, 5, 5),    (0, 2, 0, 1),       mode="reflect"),
    Case("4d_three_dims",     T(3, 3, 5, 5),    (1, 1, 1, 1, 1, 1), mode="reflect"),
    Case("5d_three_dims",     T(1, 3, 3, 3, 3), (1, 1, 1, 1, 1, 1), mode="reflect"),
    Case("crop",              T(1, 3, 4, 4),    (-1, 1, -2, 1),     mode="reflect").without("size_1", reason=CROPPED),

    Case("5d_uneven",         T(2, 2, 3, 4, 5), (4, 1, 0, 3, 2, 1), mode="reflect"),
    Case("nothing",           T(2, 3, 4),       (0, 0),             mode="reflect"),
    Case("width_1025",        T(1, 1, 1025),    (33, 513),          mode="reflect"),
    Case("width_65537",       T(1, 1, 65537),   (2, 1),             mode="reflect").only(torch.float32),
    Case("channels_65537",    T(1, 65537, 2),   (1, 0),             mode="reflect").only(torch.float32),

    Case("odd_list",          T(1, 3, 3),       (1,),               mode="reflect").raises(RuntimeError),
    Case("with_value",        T(1, 3, 3),       (1, 1),             mode="reflect", value=1).raises(RuntimeError),
    Case("1d",                T(3),             (1, 1),             mode="reflect").raises(RuntimeError),
    Case("as_wide_as_dim",    T(1, 2, 3),       (3, 0),             mode="reflect").raises(RuntimeError),
    Case("as_high_as_dim",    T(1, 2, 2, 3),    (0, 0, 0, 2),       mode="reflect").raises(RuntimeError),
    Case("empty_channels",    T(2, 0, 3),       (1, 1),             mode="reflect").raises(RuntimeError),
]
REPLICATE = [
    Case("2d",                T(1, 3),          (1, 2),             mode="replicate").exhaustive(),
    Case("2d_right",          T(1, 3),          (0, 1),             mode="replicate"),
    Case("empty_batch",       T(0, 3, 3),       (1, 2),             mode="replicate"),
    Case("empty_batch_right", T(0, 3, 3),       (0, 1),             mode="replicate"),
    Case("3d",                T(1, 3, 3),       (1, 2),             mode="replicate"),
    Case("3d_batch",          T(2, 3, 3),       (1, 2),             mode="replicate"),
    Case("3d_right",          T(1, 3, 3),       (0, 1),             mode="replicate"),
    Case("3d_two_dims",       T(1, 3, 3),       (0, 2, 0, 1),       mode="replicate"),
    Case("4d_empty_two_dims", T(0, 3, 3, 3),    (0, 2, 0, 1),       mode="replicate"),
    Case("4d_two_dims",       T(3, 3, 5, 5),    (0, 2, 0, 1),       mode="replicate"),
    Case("4d_three_dims",     T(3, 3, 5, 5),    (1, 1, 1, 1, 1, 1), mode="replicate"),
    Case("5d_three_dims",     T(1, 3, 3, 3, 3), (1, 1, 1, 1, 1, 1), mode="replicate"),
    Case("crop",              T(1, 3, 4, 4),    (-1, 1, -2, 1),     mode="replicate").without("size_1", reason=CROPPED),

    Case("5d_uneven",         T(2, 2, 3, 4, 5), (4, 1, 0, 3, 2, 1), mode="replicate"),
    Case("nothing",           T(2, 3, 4),       (0, 0),             mode="replicate"),
    Case("width_1025",        T(1, 1, 1025),    (33, 513),          mode="replicate"),
    Case("width_65537",       T(1, 1, 65537),   (2, 1),             mode="replicate").only(torch.float32),
    Case("channels_65537",    T(1, 65537, 2),   (1, 0),             mode="replicate").only(torch.float32),

    Case("odd_list",          T(1, 3, 3),       (1,),               mode="replicate").raises(RuntimeError),
    Case("with_value",        T(1, 3, 3),       (1, 1),             mode="replicate", value=1).raises(RuntimeError),
    Case("1d",                T(3),             (1, 1),             mode="replicate").raises(RuntimeError),
    Case("wider_than_dim",    T(2, 2, 1, 3),    (5, 4, 2, 3),       mode="replicate"),
    Case("empty_width",       T(2, 3, 0),       (1, 1),             mode="replicate").raises(RuntimeError),
    Case("crop_too_much",     T(1, 2, 3),       (-2, -2),           mode="replicate").raises(RuntimeError),
]
CIRCULAR = [
    Case("2d",                T(1, 3),          (1, 2),             mode="circular").exhaustive(),
    Case("2d_right",          T(1, 3),          (0, 1),             mode="circular"),
    Case("empty_batch",       T(0, 3, 3),       (1, 2),             mode="circular"),
    Case("empty_batch_right", T(0, 3, 3),       (0, 1),             mode="circular"),
    Case("3d",                T(1, 3, 3),       (1, 2),             mode="circular"),
    Case("3d_batch",          T(2, 3, 3),       (1, 2),             mode="circular"),
    Case("3d_right",          T(1, 3, 3),       (0, 1),             mode="circular"),
    Case("3d_two_dims",       T(1, 3, 3),       (0, 2, 0, 1),       mode="circular"),
    Case("4d_empty_two_dims", T(0, 3, 3, 3),    (0, 2, 0, 1),       mode="circular"),
    Case("4d_two_dims",       T(3, 3, 5, 5),    (0, 2, 0, 1),       mode="circular"),
    Case("4d_three_dims",     T(3, 3, 5, 5),    (1, 1, 1, 1, 1, 1), mode="circular"),
    Case("5d_three_dims",     T(1, 3, 3, 3, 3), (1, 1, 1, 1, 1, 1), mode="circular"),
    Case("crop",              T(1, 3, 4, 4),    (-1, 1, -2, 1),     mode="circular")
        .without("sizes", "batches", reason="a crop that leaves less than the pad needs has nothing to wrap around"),

    Case("5d_uneven",         T(2, 2, 3, 4, 5), (4, 1, 0, 3, 2, 1), mode="circular"),
    Case("nothing",           T(2, 3, 4),       (0, 0),             mode="circular"),
    Case("width_1025",        T(1, 1, 1025),    (33, 513),          mode="circular"),
    Case("width_65537",       T(1, 1, 65537),   (2, 1),             mode="circular").only(torch.float32),
    Case("channels_65537",    T(1, 65537, 2),   (1, 0),             mode="circular").only(torch.float32),

    Case("odd_list",          T(1, 3, 3),       (1,),               mode="circular").raises(RuntimeError),
    Case("with_value",        T(1, 3, 3),       (1, 1),             mode="circular", value=1).raises(RuntimeError),
    Case("1d",                T(3),             (1, 1),             mode="circular").raises(RuntimeError),
    Case("whole_turn",        T(1, 2, 3),       (3, 3),             mode="circular"),
    Case("more_than_a_turn",  T(1, 2, 3),       (4, 0),             mode="circular").raises(RuntimeError),
]
# fmt: on

UNKNOWN_MODE = Case("unknown_mode", T(1, 3, 3), (1, 1), mode="mirror").raises(RuntimeError)

# fmt: off
RECORDS = [
    OpInfo("nn.functional.pad", variant="constant",
           cases=[*CONSTANT_BY_RANK, *CONSTANT_PAD_ND, *CONSTANT_EDGES, UNKNOWN_MODE], signed_zeros=True,
           oracle=numpy_pad),
    OpInfo("nn.functional.pad", variant="reflect",   cases=REFLECT,         dtypes=ALL - BOOL,
           signed_zeros=True, oracle=numpy_pad),
    OpInfo("nn.functional.pad", variant="replicate", cases=REPLICATE,       dtypes=ALL - BOOL,
           signed_zeros=True, oracle=numpy_pad),
    OpInfo("nn.functional.pad", variant="circular",  cases=CIRCULAR,        signed_zeros=True, oracle=numpy_pad,
           defined=has_enough_to_wrap),
    OpInfo("constant_pad_nd",                        cases=CONSTANT_PAD_ND, signed_zeros=True, oracle=numpy_pad),
]
# fmt: on
