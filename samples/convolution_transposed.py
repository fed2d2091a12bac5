"""Transposed convolutions, and `unfold` and `fold`, which cut an image into patches and add them up again."""

import torch

from opinfo import BOOL, FLOATS, HALVES, Case, OpInfo, T

from ._dtypes import INEXACT, TILED
from ._kernels import DILATED, Bias, W
from ._sliding import either_convolution, transposed

# fmt: off
TRANSPOSED_1D = [
    Case("plain",               T(2, 3, 5),          W(3, 2, 3),          Bias(2)).exhaustive(),
    Case("every_argument",      T(2, 4, 5),          W(4, 3, 3),          Bias(6),
         stride=3, padding=2, output_padding=1, groups=2, dilation=2),
    Case("unbatched",           T(3, 4),             W(3, 2, 4),          stride=2, padding=1),
    Case("depthwise",           T(1, 5, 4),          W(5, 1, 2),          stride=3, output_padding=2, groups=5),
    Case("terms_192",           T(1, 64, 24),        W(64, 8, 3)).only(HALVES),
    Case("kernel_33",           T(1, 2, 3),          W(2, 1, 33),         Bias(1), stride=16, padding=8),
    Case("empty_batch",         T(0, 2, 4),          W(2, 3, 3),          Bias(3)),
    Case("length_past_2_16",    T(1, 1, 32769),      W(1, 1, 3),          stride=2).only(torch.float32),

    Case("wrong_channels",      T(1, 3, 4),          W(2, 2, 3)).raises(RuntimeError),
    Case("output_padding_too_large", T(1, 2, 4),     W(2, 2, 3),
         stride=2, output_padding=2).raises(RuntimeError),
]
TRANSPOSED_2D = [
    Case("plain",               T(2, 3, 3, 4),       W(3, 2, 3, 2),       Bias(2)).exhaustive(),
    Case("every_argument",      T(2, 4, 3, 4),       W(4, 3, 3, 2),       Bias(6),
         stride=(3, 2), padding=(1, 2), output_padding=(2, 1), groups=2, dilation=(2, 3)),
    Case("doubles",             T(1, 5, 3, 4),       W(5, 3, 3, 3),       stride=2, padding=1, output_padding=1),
    Case("grouped",             T(1, 6, 3, 3),       W(6, 2, 3, 3),       Bias(4), padding=1, groups=2),
    Case("one_pixel",           T(2, 5, 1, 1),       W(5, 3, 4, 4)),
    Case("dilated",             T(1, 2, 3, 4),       W(2, 3, 3, 2),       padding=1, dilation=2),
    Case("unbatched",           T(2, 3, 2),          W(2, 3, 4, 4),       Bias(3), stride=2, padding=1),
    Case("depthwise_times_2",   T(2, 3, 3, 2),       W(3, 2, 2, 2),       stride=2, groups=3),
    Case("pointwise_strided",   T(1, 17, 2, 3),      W(17, 2, 1, 1),      Bias(2),
         stride=(2, 3), output_padding=(1, 0)),
    Case("output_padding_past_stride", T(1, 2, 3, 3), W(2, 2, 2, 2),      output_padding=(1, 2), dilation=3),
    Case("terms_256",           T(1, 64, 4, 4),      W(64, 8, 2, 2)).only(HALVES),
    Case("padding_past_kernel", T(1, 2, 6, 5),       W(2, 2, 2, 2),       stride=2, padding=3),
    Case("empty_batch",         T(0, 2, 3, 3),       W(2, 3, 2, 2)),
    Case("in_channels_1025",    T(1, 1025, 1, 1),    W(1025, 1, 1, 2)).only(TILED),
    Case("out_channels_65537",  T(1, 1, 1, 2),       W(1, 65537, 1, 1)).only(torch.float32),

    Case("wrong_channels",      T(1, 3, 3, 3),       W(2, 2, 2, 2)).raises(RuntimeError),
    Case("wrong_bias",          T(1, 2, 3, 3),       W(2, 3, 2, 2),       Bias(2)).raises(RuntimeError),
    Case("output_padding_too_large", T(1, 2, 3, 3),  W(2, 2, 2, 2),
         stride=2, output_padding=(0, 2)).raises(RuntimeError),
    Case("nothing_left",        T(1, 2, 2, 2),       W(2, 2, 2, 2),       padding=3).raises(RuntimeError),
]
TRANSPOSED_3D = [
    Case("plain",               T(2, 2, 2, 3, 2),    W(2, 3, 2, 1, 3),    Bias(3)).exhaustive(),
    Case("every_argument",      T(1, 4, 2, 3, 2),    W(4, 1, 2, 3, 2),    Bias(2),
         stride=(1, 2, 3), padding=(0, 2, 1), output_padding=(0, 1, 2), groups=2, dilation=(2, 1, 3)),
    Case("unbatched",           T(3, 2, 2, 3),       W(3, 2, 2, 2, 2),    stride=2),
    Case("terms_256",           T(1, 32, 2, 2, 2),   W(32, 8, 2, 2, 2)).only(HALVES),
    Case("doubles",             T(1, 3, 2, 2, 3),    W(3, 2, 3, 3, 3),    Bias(2),
         stride=2, padding=1, output_padding=1),
    Case("empty_batch",         T(0, 2, 2, 2, 2),    W(2, 3, 2, 2, 2)),

    Case("wrong_channels",      T(1, 3, 2, 2, 2),    W(2, 2, 2, 2, 2)).raises(RuntimeError),
]
# The arguments after the bias: stride, padding, dilation, transposed, output_padding, groups.
GENERAL = [
    Case("one_value_for_both", T(1, 2, 5, 4), W(3, 2, 2, 2), Bias(3), [2], [1], [1], False, [0], 1).exhaustive(),
    Case("transposed",          T(1, 2, 3, 2),       W(2, 2, 2, 3),       None, [2], [1], [1], True, [1], 2),
]
UNFOLD = [
    Case("plain",               T(2, 3, 4, 5),       (2, 3)).exhaustive(),
    Case("every_argument",      T(2, 2, 6, 7),       (3, 2),
         dilation=(2, 3), padding=(1, 2), stride=(2, 3)),
    Case("unbatched",           T(2, 4, 5),          3,                   padding=1, stride=2),
    Case("pointwise",           T(1, 33, 2, 3),      1),
    Case("only_padding",        T(1, 2, 1, 1),       2,                   dilation=2, padding=1),
    Case("empty_batch",         T(0, 2, 3, 3),       2),
    Case("width_1027",          T(1, 1, 1, 1027),    (1, 3)).only(TILED),
    Case("plane_past_2_16",     T(1, 1, 257, 258),   (1, 2),              stride=(1, 2)).only(torch.float32),

    Case("kernel_too_large",    T(1, 2, 3, 3),       4).raises(RuntimeError),
    Case("zero_stride",         T(1, 2, 3, 3),       2,                   stride=0).raises(RuntimeError),
    Case("negative_padding",    T(1, 2, 5, 5),       2,                   padding=-1).raises(RuntimeError),
]
FOLD = [
    Case("overlapping",         T(2, 12, 9),         (4, 5), (2, 3)).exhaustive(),
    Case("every_argument",      T(2, 12, 6),         (6, 7), (3, 2),
         dilation=(2, 3), padding=(1, 2), stride=(2, 3)),
    Case("unbatched_with_holes", T(8, 4),            (6, 5), 2,           stride=3),
    Case("one_patch",           T(1, 18, 1),         3, 3),
    Case("empty_batch",         T(0, 4, 4),          3, 2),
    Case("width_1026",          T(1, 2, 1025),       (1, 1026), (1, 2)).only(TILED),

    Case("wrong_patch_count",   T(1, 4, 5),          3, 2).raises(RuntimeError),
    Case("wrong_patch_size",    T(1, 5, 4),          3, 2).raises(RuntimeError),
]

# `row.only` keeps out dtypes that an operator accepts by accident: in a shortcut, or in a composite's first steps.
RECORDS = [
    OpInfo("nn.functional.conv_transpose1d", cases=TRANSPOSED_1D, dtypes=DILATED, accuracy="accumulated",
           one_dtype=True, oracle=transposed),
    OpInfo("nn.functional.conv_transpose2d", cases=TRANSPOSED_2D, dtypes=DILATED, accuracy="accumulated",
           one_dtype=True, oracle=transposed),
    OpInfo("nn.functional.conv_transpose3d", cases=TRANSPOSED_3D, dtypes=DILATED, accuracy="accumulated",
           one_dtype=True, oracle=transposed),
    OpInfo("convolution",                    cases=[row.only(FLOATS) for row in GENERAL], dtypes=FLOATS,
           accuracy="accumulated", one_dtype=True, oracle=either_convolution),
    OpInfo("nn.functional.unfold",           cases=UNFOLD,        dtypes=INEXACT | BOOL, signed_zeros=True),
    OpInfo("nn.functional.fold",             cases=FOLD,          dtypes=INEXACT | BOOL, accuracy="accumulated"),
]
# fmt: on
