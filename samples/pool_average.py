"""Average pooling: with a fixed window, adaptive, and of powers."""

from functools import partial

import torch

from opinfo import FLOATS, HALVES, Case, OpInfo, T

from ._dtypes import FULL_FLOATS, TILED
from ._sliding import adaptive_average_pool, average_pool

# fmt: off
AVG_1D = [
    Case("plain",                T(2, 3, 9),         2).exhaustive(),
    Case("ceil_counts_padding",  T(2, 2, 8),         3, stride=2, padding=1, ceil_mode=True),
    Case("ceil_skips_padding",   T(2, 2, 8),         3, stride=2, padding=1, ceil_mode=True, count_include_pad=False),
    Case("unbatched",            T(3, 7),            4, stride=1, padding=2),
    Case("empty_batch",          T(0, 2, 4),         2),
    Case("kernel_1025",          T(1, 2, 1027),      1025, stride=1).only(TILED),
    Case("length_65538",         T(1, 1, 65538),     2, stride=1).only(torch.float32),

    Case("padding_past_half",    T(1, 2, 6),         2, padding=2).raises(RuntimeError),
    Case("kernel_too_long",      T(1, 2, 3),         4).raises(RuntimeError),
]
AVG_2D = [
    Case("plain",                T(2, 3, 4, 5),      2).exhaustive(),
    Case("uneven",               T(2, 2, 6, 7),      (3, 2), stride=(1, 3), padding=(1, 0)),
    Case("skips_padding",        T(1, 5, 4, 5),      3, stride=1, padding=1, count_include_pad=False),
    Case("ceil",                 T(1, 2, 5, 7),      (2, 3), ceil_mode=True),
    Case("ceil_counts_padding",  T(1, 2, 6, 8),      3, stride=2, padding=1, ceil_mode=True),
    Case("ceil_skips_padding",   T(1, 2, 6, 8),      3, stride=2, padding=1, ceil_mode=True, count_include_pad=False),
    Case("ceil_drops_window",    T(1, 2, 3, 5),      2, stride=2, padding=1, ceil_mode=True),
    Case("ceil_kernel_past_input", T(1, 2, 2, 3),    4, stride=3, ceil_mode=True),
    Case("divisor",              T(2, 2, 4, 5),      2, divisor_override=3),
    Case("divisor_1_padded",     T(1, 2, 4, 5),      3, stride=1, padding=1, divisor_override=1),
    Case("whole_plane",          T(2, 5, 3, 4),      (3, 4)),
    Case("divisor_ceil_padded",  T(1, 2, 6, 4),      3,
         stride=2, padding=1, ceil_mode=True, count_include_pad=False, divisor_override=-2),
    Case("unbatched",            T(3, 5, 6),         (2,), stride=(3,)),
    Case("kernel_1",             T(1, 33, 2, 3),     1, stride=2),
    Case("empty_batch",          T(0, 2, 4, 4),      2),
    Case("overlapping_25",       T(1, 4, 12, 12),    5, stride=1).only(HALVES),
    Case("kernel_33x33",         T(1, 2, 33, 33),    33).only(TILED),
    Case("channels_65537",       T(1, 65537, 1, 2),  (1, 2)).only(torch.float32),
    Case("plane_past_2_16",      T(1, 1, 258, 258),  2).only(torch.float32),

    Case("zero_divisor",         T(1, 2, 4, 4),      2, divisor_override=0).raises(RuntimeError),
    Case("zero_stride",          T(1, 2, 4, 4),      2, stride=0).raises(RuntimeError),
    Case("padding_past_half",    T(1, 2, 4, 4),      2, padding=(0, 2)).raises(RuntimeError),
    Case("kernel_too_large",     T(1, 2, 2, 4),      3).raises(RuntimeError),
    Case("empty_channels",       T(1, 0, 4, 4),      2).raises(RuntimeError),
]
AVG_3D = [
    Case("plain",                T(2, 2, 2, 4, 5),   2).exhaustive(),
    Case("ceil_counts_padding",  T(1, 2, 4, 5, 6),   (3, 2, 3), stride=(2, 3, 2), padding=(1, 0, 1), ceil_mode=True),
    Case("ceil_skips_padding",   T(1, 2, 4, 3, 6),   (3, 2, 3),
         stride=2, padding=1, ceil_mode=True, count_include_pad=False),
    Case("unbatched_divisor",    T(2, 3, 4, 3),      (1, 2, 3), stride=1, padding=(0, 1, 1), divisor_override=5),
    Case("padded",               T(1, 5, 3, 3, 4),   3, stride=1, padding=1),
    Case("ceil_drops_window",    T(1, 2, 3, 3, 5),   2, stride=2, padding=1, ceil_mode=True),
    Case("kernel_1089",          T(1, 1, 9, 11, 11), (9, 11, 11)),
    Case("empty_batch",          T(0, 2, 2, 2, 2),   2),

    Case("zero_divisor",         T(1, 1, 2, 2, 2),   2, divisor_override=0).raises(RuntimeError),
    Case("kernel_too_deep",      T(1, 1, 2, 3, 3),   3).raises(RuntimeError),
]
ADAPTIVE_1D = [
    Case("does_not_divide",      T(2, 3, 7),         3).exhaustive(),
    Case("divides",              T(2, 2, 8),         4),
    Case("unbatched_grows",      T(3, 3),            7),
    Case("global_1025",          T(1, 2, 1025),      1),
    Case("empty_batch",          T(0, 2, 4),         2),

    Case("empty_length",         T(1, 2, 0),         2).raises(RuntimeError),
]
ADAPTIVE_2D = [
    Case("does_not_divide",      T(2, 3, 5, 7),      (3, 4)).exhaustive(),
    Case("divides",              T(2, 2, 4, 6),      2),
    Case("global",               T(2, 5, 3, 4),      1),
    Case("grows",                T(1, 2, 2, 3),      (5, 7)),
    Case("same_size",            T(1, 2, 3, 4),      (3, 4)),
    Case("unbatched_global",     T(33, 2, 3),        (1, 1)),
    Case("grows_by_multiple",    T(1, 2, 1, 3),      (2, 6)),
    Case("grows_and_shrinks",    T(1, 2, 3, 8),      (6, 2)),
    Case("unbatched_keeps_height", T(3, 4, 5),       (None, 1)),
    Case("empty_batch",          T(0, 2, 4, 4),      2),
    Case("empty_output",         T(1, 2, 4, 4),      (0, 2)),
    Case("windows_of_1089",      T(1, 1, 33, 66),    (1, 2)).only(TILED),
    Case("global_past_2_16",     T(1, 1, 257, 257),  1).only(torch.float16, torch.float32),

    Case("empty_height",         T(1, 2, 0, 4),      2).raises(RuntimeError),
    Case("negative_size",        T(1, 2, 4, 4),      (-1, 2)).raises(RuntimeError),
]
ADAPTIVE_3D = [
    Case("does_not_divide",      T(2, 2, 3, 5, 4),   (2, 3, 3)).exhaustive(),
    Case("global",               T(2, 3, 2, 3, 2),   1),
    Case("unbatched_grows",      T(2, 2, 3, 4),      (5, None, 2)),
    Case("empty_batch",          T(0, 2, 2, 2, 2),   2),

    Case("empty_depth",          T(1, 2, 0, 2, 2),   2).raises(RuntimeError),
]
# The root of a negative sum is NaN, so powers other than 1 and 2 get positive inputs.
LP_1D = [
    Case("euclidean",            T(2, 3, 7),         2, 2).exhaustive(),
    Case("unbatched_ceil",       T(3, 8, low=0.5, high=4), 1.5, 3, stride=2, ceil_mode=True),
]
LP_2D = [
    Case("euclidean",            T(2, 2, 4, 5),      2, 2).exhaustive(),
    Case("sum",                  T(2, 4, 5),         1, (2, 3), stride=1),
    Case("cubic_ceil",           T(1, 2, 5, 6, low=0.5, high=4), 3, (2, 3), stride=(2, 2), ceil_mode=True),
]
LP_3D = [
    Case("euclidean",            T(1, 2, 2, 4, 5),   2, 2).exhaustive(),
    Case("cubic_ceil",           T(2, 3, 4, 5, low=0.5, high=4), 3, (2, 1, 2), stride=2, ceil_mode=True),
]

FLOATS_AND_INT64 = FLOATS | {torch.int64}
FULL_FLOATS_AND_INT64 = FULL_FLOATS | {torch.int64}

# `row.only` keeps out dtypes that an operator accepts by accident: in a shortcut, or in a composite's first steps.
RECORDS = [
    OpInfo("nn.functional.avg_pool1d",          cases=[row.only(FLOATS_AND_INT64) for row in AVG_1D],
           dtypes=FLOATS_AND_INT64, accuracy="accumulated", oracle=partial(average_pool, 1)),
    OpInfo("nn.functional.avg_pool2d",          cases=[row.only(FLOATS_AND_INT64) for row in AVG_2D],
           dtypes=FLOATS_AND_INT64, accuracy="accumulated", oracle=partial(average_pool, 2)),
    OpInfo("nn.functional.avg_pool3d",          cases=[row.only(FULL_FLOATS_AND_INT64) for row in AVG_3D],
           dtypes=FULL_FLOATS_AND_INT64, accuracy="accumulated", oracle=partial(average_pool, 3)),
    OpInfo("nn.functional.adaptive_avg_pool1d", cases=[row.only(FLOATS) for row in ADAPTIVE_1D],
           dtypes=FLOATS, accuracy="accumulated", oracle=partial(adaptive_average_pool, 1)),
    OpInfo("nn.functional.adaptive_avg_pool2d", cases=[row.only(FLOATS) for row in ADAPTIVE_2D],
           dtypes=FLOATS, accuracy="accumulated", oracle=partial(adaptive_average_pool, 2)),
    OpInfo("nn.functional.adaptive_avg_pool3d", cases=[row.only(FLOATS) for row in ADAPTIVE_3D],
           dtypes=FLOATS, accuracy="accumulated", oracle=partial(adaptive_average_pool, 3)),
    OpInfo("nn.functional.lp_pool1d",           cases=[row.only(FLOATS) for row in LP_1D],
           dtypes=FLOATS, accuracy="accumulated"),
    OpInfo("nn.functional.lp_pool2d",           cases=[row.only(FLOATS) for row in LP_2D],
           dtypes=FLOATS, accuracy="accumulated"),
    OpInfo("nn.functional.lp_pool3d",           cases=[row.only(FULL_FLOATS) for row in LP_3D],
           dtypes=FULL_FLOATS, accuracy="accumulated"),
]
# fmt: on
