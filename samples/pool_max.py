"""Max pooling: with a fixed window, adaptive and fractional; and its inverses."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import torch

from opinfo import BOOL, FLOATS, Case, OpInfo, T

from ._dtypes import REAL, TILED
from ._sliding import adaptive_max_pool, max_pool

SIGNED = REAL - BOOL - {torch.uint8}
# Padding with zero in place of minus infinity shows only on these.
Negative = partial(T, low=-100, high=-1)
Index = partial(T, dtype=torch.int64)
# Where each fractional window starts. Multiples of 1/8 are the same number in every dtype.
Starts = partial(T, low=0, high=1, make=lambda x: (x.real * 8).floor() / 8, grad=False)

# fmt: off
MAX_1D = [
    Case("plain",                T(2, 3, 9),           2).exhaustive(),
    Case("every_argument",       T(2, 2, 10),          3,
         stride=2, padding=1, dilation=2, ceil_mode=True, return_indices=True),
    Case("dilated_ceil",         T(2, 2, 10),          3, stride=2, padding=1, dilation=2, ceil_mode=True),
    Case("unbatched_negative",   Negative(3, 7),       3, stride=1, padding=1),
    Case("empty_batch",          T(0, 2, 4),           2),
    Case("kernel_1025",          T(1, 2, 1027),        1025, stride=1, return_indices=True).only(TILED),
    Case("length_65539",         T(1, 1, 65539),       2, stride=1, return_indices=True).only(torch.float32),

    Case("padding_past_half",    T(1, 2, 6),           2, padding=2).raises(RuntimeError),
    Case("kernel_too_long",      T(1, 2, 3),           5).raises(RuntimeError),
    Case("zero_dilation",        T(1, 2, 6),           2, dilation=0).raises(RuntimeError),
]
MAX_2D = [
    Case("plain",                T(2, 3, 4, 5),        2).exhaustive(),
    Case("indices",              T(2, 3, 4, 5),        2, return_indices=True),
    Case("overlapping",          T(1, 5, 6, 7),        3, stride=2, padding=1),
    Case("every_argument",       T(2, 2, 7, 8),        (3, 2),
         stride=(2, 3), padding=(1, 0), dilation=(2, 3), ceil_mode=True, return_indices=True),
    Case("dilated",              T(1, 2, 6, 7),        2, stride=1, padding=1, dilation=(2, 3))
        .without("sizes", "batches", reason="on a narrower input a window holds only padding, and has no maximum"),
    Case("whole_plane",          T(2, 5, 3, 4),        (3, 4), return_indices=True),
    Case("ceil_indices",         T(2, 2, 6, 8),        3, stride=2, ceil_mode=True, return_indices=True),
    Case("one_channel_one_row",  T(2, 1, 1, 9),        (1, 3), stride=(1, 2), padding=(0, 1)),
    Case("negative_padded",      Negative(1, 2, 4, 5), 3, stride=1, padding=1, return_indices=True).only(SIGNED),
    Case("negative_ceil",        Negative(1, 2, 5, 7), (2, 3), ceil_mode=True).only(SIGNED),
    Case("minus_infinity",       T(1, 2, 3, 4, values=-float("inf"), grad=False), 2,
         padding=1, return_indices=True).only(FLOATS),
    Case("ceil_drops_window",    T(1, 2, 3, 5),        2, stride=2, padding=1, ceil_mode=True),
    Case("ceil_kernel_past_input", T(1, 2, 2, 3),      4, stride=3, ceil_mode=True),
    Case("unbatched",            T(3, 5, 6),           (2,), stride=(3,), return_indices=True),
    Case("kernel_1",             T(1, 33, 2, 3),       1, stride=2),
    Case("empty_batch",          T(0, 2, 4, 4),        2, return_indices=True),
    Case("kernel_17x17",         T(1, 2, 17, 18),      17, stride=1, return_indices=True),
    Case("plane_past_2_16",      T(1, 1, 258, 258),    2, return_indices=True).only(torch.float16, torch.float32),
    Case("channels_65537",       T(1, 65537, 1, 2),    (1, 2)).only(torch.float32),
    Case("plane_past_2_24",      T(1, 1, 4098, 4098),  2, return_indices=True).only(torch.float32).large(),

    Case("zero_kernel",          T(1, 2, 4, 4),        0, stride=1).raises(RuntimeError),
    Case("zero_stride",          T(1, 2, 4, 4),        2, stride=0).raises(RuntimeError),
    Case("padding_past_half",    T(1, 2, 4, 4),        2, padding=(0, 2)).raises(RuntimeError),
    Case("negative_padding",     T(1, 2, 6, 6),        2, padding=-1).raises(RuntimeError),
    Case("kernel_too_large",     T(1, 2, 2, 4),        3).raises(RuntimeError),
    Case("empty_channels",       T(1, 0, 4, 4),        2).raises(RuntimeError),
]
MAX_3D = [
    Case("plain",                T(2, 2, 2, 4, 5),     2).exhaustive(),
    Case("every_argument",       T(2, 2, 4, 5, 6),     (3, 2, 2),
         stride=(2, 1, 3), padding=(1, 0, 1), dilation=(1, 3, 2), ceil_mode=True, return_indices=True),
    Case("negative_padded",      Negative(1, 2, 3, 4, 3), 3, stride=2, padding=1).only(SIGNED),
    Case("unbatched",            T(2, 3, 4, 3),        (1, 2, 3), stride=1, return_indices=True),
    Case("overlapping_ceil",     T(1, 5, 4, 3, 4),     3, stride=2, ceil_mode=True),
    Case("kernel_343",           T(1, 1, 7, 7, 8),     7, stride=1, return_indices=True),
    Case("empty_batch",          T(0, 2, 2, 2, 2),     2),

    Case("padding_past_half",    T(1, 1, 3, 3, 3),     2, padding=2).raises(RuntimeError),
    Case("kernel_too_deep",      T(1, 1, 2, 3, 3),     3).raises(RuntimeError),
]
ADAPTIVE_1D = [
    Case("does_not_divide",      T(2, 3, 7),           3).exhaustive(),
    Case("unbatched_grows",      T(3, 3),              7, return_indices=True),
    Case("global_1025",          T(1, 2, 1025),        1, return_indices=True),
    Case("empty_batch",          T(0, 2, 4),           2),

    Case("empty_length",         T(1, 2, 0),           2).raises(RuntimeError),
]
ADAPTIVE_2D = [
    Case("does_not_divide",      T(2, 3, 5, 7),        (3, 4), return_indices=True).exhaustive(),
    Case("divides",              T(2, 2, 4, 6),        2),
    Case("global_negative",      Negative(2, 5, 3, 4), 1, return_indices=True),
    Case("grows",                T(1, 2, 2, 3),        (5, 6)),
    Case("unbatched_keeps_height", T(3, 4, 5),         (None, 2), return_indices=True),
    Case("empty_batch",          T(0, 2, 4, 4),        2),

    Case("empty_height",         T(1, 2, 0, 4),        2).raises(RuntimeError),
]
ADAPTIVE_3D = [
    Case("does_not_divide",      T(2, 2, 3, 5, 4),     (2, 3, 3), return_indices=True).exhaustive(),
    Case("global_negative",      Negative(2, 3, 2, 3, 2), 1),
    Case("unbatched_grows",      T(2, 2, 3, 4),        (5, None, 2), return_indices=True),

    Case("empty_depth",          T(1, 2, 0, 2, 2),     2).raises(RuntimeError),
]
FRACTIONAL_2D = [
    Case("size",                 T(2, 2, 6, 7),        2,
         output_size=(3, 4), _random_samples=Starts(2, 2, 2)).exhaustive(),
    Case("ratio",                T(1, 3, 7, 8),        (3, 2),
         output_ratio=(0.5, 0.7), return_indices=True, _random_samples=Starts(1, 3, 2)),
    Case("unbatched",            T(2, 4, 5),           2, output_size=(1, 3), _random_samples=Starts(1, 2, 2)),

    Case("output_too_large",     T(1, 2, 4, 4),        2,
         output_size=4, _random_samples=Starts(1, 2, 2)).raises(RuntimeError),
]
FRACTIONAL_3D = [
    Case("size",                 T(1, 2, 4, 5, 5),     2,
         output_size=(2, 3, 2), _random_samples=Starts(1, 2, 3)).exhaustive(),
    Case("ratio",                T(2, 1, 4, 6, 5),     (1, 3, 2),
         output_ratio=(0.75, 0.5, 0.5), return_indices=True, _random_samples=Starts(2, 1, 3)),

    Case("output_too_large",     T(1, 1, 3, 3, 3),     2,
         output_size=3, _random_samples=Starts(1, 1, 3)).raises(RuntimeError),
]
# No index repeats within a plane, since which value lands there is undefined.
UNPOOL_1D = [
    Case("plain",                T(2, 2, 3),           Index(2, 2, 3, values=[[1, 2, 5], [0, 3, 4]]), 2).exhaustive(),
    Case("unbatched_sized",      T(2, 3),              Index(values=[[0, 2, 5], [1, 3, 4]]), 3,
         stride=2, padding=1, output_size=(6,)),

    Case("index_too_high",       T(1, 1, 2),           Index(values=[[[0, 4]]]), 2).raises(RuntimeError),
]
UNPOOL_2D = [
    Case("plain", T(2, 2, 2, 2), Index(2, 2, 2, 2, values=[[[0, 7], [13, 10]], [[5, 2], [8, 15]]]), 2).exhaustive(),
    Case("every_argument",       T(1, 2, 2, 2),        Index(1, 2, 2, 2, values=[[1, 4], [15, 13]]), (3, 2),
         stride=(2, 3), padding=(1, 0), output_size=(4, 5)),
    Case("unbatched",            T(2, 1, 2),           Index(values=[[[4, 3]], [[1, 6]]]), 2),
    Case("sliced_indices",       T(1, 2, 2),           Index(values=[[[0, 7], [13, 10]]], layout="sliced"), 2)
        .only(torch.float32),
    Case("empty_batch",          T(0, 2, 2, 2),        Index(0, 2, 2, 2), 2),

    Case("index_too_high",       T(1, 1, 1, 2),        Index(1, 1, 1, 2, values=[0, 8]), 2).raises(RuntimeError),
    Case("negative_index",       T(1, 1, 1, 2),        Index(1, 1, 1, 2, values=[-1, 2]), 2).raises(RuntimeError),
    Case("wrong_index_shape",    T(1, 1, 2, 2),        Index(1, 1, 1, 2, values=[0, 2]), 2).raises(RuntimeError),
]
UNPOOL_3D = [
    Case("plain", T(2, 2, 1, 2, 2), Index(2, 2, 1, 2, 2, values=[[16, 7], [13, 31]]), 2).exhaustive(),
    Case("unbatched_sized",      T(2, 2, 1, 2),        Index(2, 2, 1, 2, values=[[[0, 7]], [[29, 23]]]), (3, 2, 2),
         stride=2, padding=(1, 0, 0), output_size=(3, 2, 5)),

    Case("index_too_high",       T(1, 1, 1, 1, 2),     Index(1, 1, 1, 1, 2, values=[0, 16]), 2).raises(RuntimeError),
]
# The arguments after the input: kernel_size, stride, padding, dilation, ceil_mode, indices.
BACKWARD_2D = [
    Case("plain",                T(2, 2, 2, 2),        T(2, 2, 4, 4, grad=False), [2, 2], [], [0, 0],
         [1, 1], False, Index(2, 2, 2, 2, values=[[0, 7], [13, 10]])).exhaustive(),
    Case("shared_maximum",       T(2, 2, 2),           T(2, 3, 4, grad=False), [3, 3], [2, 2],
         [1, 1], [1, 1], False, Index(2, 2, 2, values=[[5, 5], [5, 11]])),
]
# fmt: on


def maxima(rank: int, result: Any, x: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, ...]:
    """The values, and what the indices point at: among equal maxima, any index is right."""
    if isinstance(result, torch.Tensor):
        return (result,)
    values, indices = result
    return values, x.flatten(-rank).gather(-1, indices.flatten(-rank))


def windows(name: str, x: torch.Tensor, *args: Any, **options: Any) -> torch.Tensor:
    """The places in each window. Pooling a coordinate gives the window's last, and pooling its negative the first."""
    rank, steps = int(name[-2]), options.get("dilation", 1)
    options = {key: value.double() if isinstance(value, torch.Tensor) else value for key, value in options.items()}
    pool = partial(getattr(torch.nn.functional, name), **options | {"return_indices": False})
    everywhere = torch.arange(x.numel(), dtype=torch.float64).view(x.shape)
    places: torch.Tensor = pool(everywhere, *args)[..., None]
    for dim, step in zip(range(-rank, 0), [steps] * rank if isinstance(steps, int) else steps, strict=True):
        coordinate = everywhere // everywhere.stride(dim) % x.shape[dim]
        span = (pool(coordinate, *args) + pool(-coordinate, *args))[..., None, None]
        back = torch.arange(0, int(span.max()) + 1, step).minimum(span)
        places = (places[..., None] - back * everywhere.stride(dim)).flatten(-2)
    return places.long()


ORACLES: dict[str, Callable[..., Any]] = {"max_pool": max_pool, "adaptive_max_pool": adaptive_max_pool}


def pooling(name: str, cases: list[Case], dtypes: Collection[torch.dtype] = FLOATS) -> OpInfo:
    rank, oracle = int(name[-2]), ORACLES.get(name[:-2])
    return OpInfo(
        f"nn.functional.{name}",
        cases=cases,
        dtypes=dtypes,
        invariants=partial(maxima, rank),
        picks_from=partial(windows, name),
        without={"sizes": "a window's start is rounded in the input's dtype"} if "fractional" in name else {},
        oracle=partial(oracle, rank) if oracle else None,
    )


# fmt: off
# `row.only` keeps out dtypes that an operator accepts by accident: in a shortcut, or in a composite's first steps.
RECORDS = [
    pooling("max_pool1d",            [row.only(FLOATS) for row in MAX_1D]),
    pooling("max_pool2d",            MAX_2D, REAL - BOOL),
    pooling("max_pool3d",            MAX_3D, REAL - BOOL),
    pooling("adaptive_max_pool1d",   ADAPTIVE_1D),
    pooling("adaptive_max_pool2d",   ADAPTIVE_2D),
    pooling("adaptive_max_pool3d",   ADAPTIVE_3D),
    pooling("fractional_max_pool2d", FRACTIONAL_2D),
    pooling("fractional_max_pool3d", FRACTIONAL_3D),
    OpInfo("nn.functional.max_unpool1d",          cases=UNPOOL_1D,     dtypes=FLOATS, signed_zeros=True),
    OpInfo("nn.functional.max_unpool2d",          cases=UNPOOL_2D,     dtypes=FLOATS, signed_zeros=True),
    OpInfo("nn.functional.max_unpool3d",          cases=UNPOOL_3D,     dtypes=FLOATS, signed_zeros=True),
    OpInfo("max_pool2d_with_indices_backward",    cases=BACKWARD_2D,   dtypes=FLOATS, accuracy="accumulated",
           op=lambda *args, **kwargs: torch.ops.aten.max_pool2d_with_indices_backward(*args, **kwargs)),
]
# fmt: on
