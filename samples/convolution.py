"""Convolutions in one to three dimensions."""

import torch

from opinfo import HALVES, Case, OpInfo, T, other_dtype

from ._dtypes import NUMBERS, TILED
from ._kernels import DILATED, Bias, W
from ._sliding import convolved

# fmt: off
CONV1D = [
    Case("plain",               T(2, 3, 7),          W(4, 3, 3),          Bias(4)).exhaustive(),
    Case("every_argument",      T(2, 4, 11),         W(6, 2, 3),          Bias(6),
         stride=2, padding=3, dilation=2, groups=2).only(DILATED),
    Case("unbatched",           T(3, 8),             W(2, 3, 2),          stride=3, padding=1),
    Case("same_even_kernel",    T(1, 2, 7),          W(3, 2, 4),          Bias(3), padding="same"),
    Case("depthwise",           T(2, 5, 6),          W(5, 1, 4),          Bias(5), padding=3, groups=5),
    Case("depthwise_times_2",   T(1, 3, 7),          W(6, 1, 3),          stride=2, groups=3),
    Case("pointwise",           T(2, 17, 3),         W(5, 17, 1),         padding="valid"),
    Case("same_dilated",        T(2, 2, 9),          W(3, 2, 2),          padding="same", dilation=3).only(DILATED),
    Case("grouped",             T(2, 6, 5),          W(4, 3, 2),          groups=2),
    Case("stride_past_kernel",  T(2, 1, 17),         W(5, 1, 2),          Bias(5), stride=5),
    Case("length_1",            T(3, 4, 1),          W(2, 4, 3),          padding=1),
    Case("in_channels_513",     T(1, 513, 3),        W(2, 513, 2)).only(TILED),
    Case("empty_batch",         T(0, 2, 5),          W(3, 2, 3),          Bias(3)),
    Case("terms_192",           T(1, 64, 26),        W(8, 64, 3)).only(HALVES),
    Case("kernel_1025",         T(1, 1, 1027),       W(2, 1, 1025)).only(TILED),
    Case("length_65539",        T(1, 1, 65539),      W(1, 1, 3),          Bias(1)).only(torch.float32),
    Case("batch_65537",         T(65537, 1, 1),      W(1, 1, 1)).only(torch.float32),
    Case("out_channels_65537",  T(1, 1, 2),          W(65537, 1, 2)).only(torch.float32),

    Case("wrong_channels",      T(1, 3, 5),          W(2, 2, 3)).raises(RuntimeError),
    Case("kernel_too_long",     T(1, 2, 2),          W(2, 2, 3)).raises(RuntimeError),
    Case("zero_stride",         T(1, 2, 5),          W(2, 2, 3),          stride=0).raises(RuntimeError),
    Case("same_with_stride",    T(1, 2, 5),          W(2, 2, 3),
         stride=2, padding="same").raises(RuntimeError),
]
CONV2D = [
    Case("plain",               T(2, 3, 5, 4),       W(2, 3, 3, 2),       Bias(2)).exhaustive(),
    Case("3x3_padded",          T(1, 5, 5, 6),       W(6, 5, 3, 3),       padding=1),
    Case("every_argument",      T(2, 4, 7, 6),       W(6, 2, 3, 2),       Bias(6),
         stride=(2, 1), padding=(1, 2), dilation=(2, 3), groups=2).only(DILATED),
    Case("stride_leaves_rest",  T(2, 2, 6, 8),       W(3, 2, 3, 3),       stride=(2, 3), padding=(0, 1)),
    Case("dilated",             T(1, 2, 7, 6),       W(3, 2, 3, 3),       padding=2, dilation=2).only(DILATED),
    Case("same_even_kernel",    T(1, 2, 5, 4),       W(3, 2, 2, 4),       padding="same"),
    Case("same_dilated",        T(1, 2, 5, 6),       W(2, 1, 3, 2),
         padding="same", dilation=(2, 3), groups=2).only(DILATED),
    Case("unbatched_valid",     T(2, 5, 4),          W(3, 2, 2, 3),       Bias(3), padding="valid"),
    Case("depthwise",           T(2, 5, 4, 5),       W(5, 1, 3, 3),       Bias(5), padding=1, groups=5),
    Case("depthwise_times_2",   T(1, 3, 6, 5),       W(6, 1, 3, 2),       stride=2, groups=3),
    Case("one_output_a_group",  T(2, 6, 3, 4),       W(3, 2, 2, 2),       groups=3),
    Case("pointwise",           T(2, 17, 2, 3),      W(5, 17, 1, 1),      Bias(5)),
    Case("pointwise_strided",   T(1, 3, 4, 5),       W(2, 3, 1, 1),       stride=2, padding=1),
    Case("patches",             T(1, 3, 8, 9),       W(2, 3, 4, 4),       stride=4),
    Case("depthwise_dilated",   T(1, 4, 6, 7),       W(4, 1, 3, 3),       Bias(4),
         stride=(1, 2), padding=(2, 1), dilation=2, groups=4).only(DILATED),
    Case("depthwise_5x5",       T(1, 9, 5, 6),       W(9, 1, 5, 5),       stride=2, padding=2, groups=9),
    Case("pointwise_grouped",   T(2, 8, 2, 3),       W(12, 2, 1, 1),      Bias(12), groups=4),
    Case("one_pixel",           T(3, 8, 1, 1),       W(4, 8, 1, 1),       Bias(4)),
    Case("one_channel",         T(2, 1, 5, 6),       W(1, 1, 3, 3),       Bias(1), padding=(1, 0)),
    Case("same_odd_kernel",     T(2, 4, 3, 5),       W(8, 4, 1, 3),       Bias(8), padding="same"),
    Case("3x3_channels_16",     T(1, 16, 6, 6),      W(16, 16, 3, 3),     Bias(16), padding=1).only(TILED),
    Case("terms_288",           T(1, 32, 7, 7),      W(8, 32, 3, 3)).only(HALVES),
    Case("kernel_past_input",   T(2, 1, 1, 2),       W(2, 1, 7, 7),       padding=3),
    Case("empty_batch",         T(0, 2, 4, 4),       W(3, 2, 3, 3),       Bias(3)),
    Case("channels_33",         T(1, 33, 2, 3),      W(33, 33, 1, 2)).only(TILED),
    Case("in_channels_1025",    T(1, 1025, 1, 2),    W(2, 1025, 1, 1)).only(TILED),
    Case("kernel_257",          T(1, 1, 258, 2),     W(1, 1, 257, 1)).only(TILED),
    Case("plane_past_2_16",     T(1, 1, 259, 258),   W(1, 1, 3, 2)).only(torch.float32),
    Case("out_channels_65537",  T(1, 1, 1, 2),       W(65537, 1, 1, 1)).only(torch.float32),
    Case("in_channels_65537",   T(1, 65537, 1, 1),   W(1, 65537, 1, 1)).only(torch.float32),
    Case("batch_65537",         T(65537, 1, 1, 1),   W(2, 1, 1, 1)).only(torch.float32),
    Case("width_65538",         T(1, 1, 1, 65538),   W(1, 1, 1, 2)).only(torch.float32),
    Case("depthwise_1025",      T(1, 1025, 2, 2),    W(1025, 1, 2, 1),    groups=1025).only(torch.float32),
    Case("feature_map",         T(2, 32, 256, 256),  W(32, 32, 3, 3),     Bias(32),
         padding=1).only(torch.float16, torch.float32).large(),

    Case("wrong_channels",      T(1, 3, 4, 4),       W(2, 2, 3, 3)).raises(RuntimeError),
    Case("wrong_bias",          T(1, 2, 4, 4),       W(2, 2, 3, 3),       Bias(3)).raises(RuntimeError),
    Case("wrong_weight_dtype",  T(1, 2, 4, 4),
         W(2, 2, 3, 3, dtype=other_dtype)).only(torch.float32).raises(RuntimeError),
    Case("groups_do_not_divide", T(1, 4, 4, 4),      W(3, 2, 3, 3),       groups=2).raises(RuntimeError),
    Case("kernel_too_large",    T(1, 2, 2, 4),       W(2, 2, 3, 3)).raises(RuntimeError),
    Case("negative_padding",    T(1, 2, 6, 6),       W(2, 2, 3, 3),       padding=-1).raises(RuntimeError),
    Case("zero_dilation",       T(1, 2, 4, 4),       W(2, 2, 3, 3),       dilation=0).raises(RuntimeError),
    Case("zero_groups",         T(1, 2, 4, 4),       W(2, 2, 3, 3),       groups=0).raises(RuntimeError),
]
CONV3D = [
    Case("plain",               T(2, 2, 3, 4, 3),    W(3, 2, 2, 3, 2),    Bias(3)).exhaustive(),
    Case("every_argument",      T(1, 4, 4, 5, 4),    W(4, 2, 2, 3, 2),    Bias(4),
         stride=(1, 2, 3), padding=(0, 1, 2), dilation=(2, 1, 3), groups=2).only(DILATED),
    Case("same_even_kernel",    T(1, 2, 3, 4, 3),    W(2, 2, 2, 3, 4),    padding="same"),
    Case("unbatched",           T(2, 4, 3, 5),       W(3, 2, 3, 3, 3),    stride=2, padding=1),
    Case("depthwise_times_2",   T(2, 2, 3, 3, 4),    W(4, 1, 2, 2, 3),    groups=2),
    Case("pointwise",           T(1, 17, 2, 1, 3),   W(5, 17, 1, 1, 1)),
    Case("patches",             T(2, 3, 2, 3, 3),    W(2, 3, 2, 3, 3),    stride=(2, 3, 3)),
    Case("3x3x3_padded",        T(1, 3, 3, 4, 5),    W(5, 3, 3, 3, 3),    Bias(5), padding=1),
    Case("depth_1_kernel",      T(2, 2, 3, 4, 4),    W(3, 2, 1, 3, 3),    Bias(3), stride=(2, 1, 1), padding=(0, 1, 1)),
    Case("terms_256",           T(1, 32, 4, 4, 4),   W(8, 32, 2, 2, 2)).only(HALVES),
    Case("kernel_depth_17",     T(1, 1, 18, 2, 2),   W(2, 1, 17, 1, 2),   padding="valid"),
    Case("empty_batch",         T(0, 2, 3, 3, 3),    W(3, 2, 2, 2, 2)),
    Case("out_channels_65537",  T(1, 1, 1, 1, 2),    W(65537, 1, 1, 1, 1)).only(torch.float32),

    Case("wrong_channels",      T(1, 3, 3, 3, 3),    W(2, 2, 2, 2, 2)).raises(RuntimeError),
    Case("kernel_too_deep",     T(1, 2, 1, 3, 3),    W(2, 2, 2, 2, 2)).raises(RuntimeError),
]

RECORDS = [
    OpInfo("nn.functional.conv1d", cases=CONV1D, dtypes=NUMBERS, accuracy="accumulated", one_dtype=True,
           oracle=convolved),
    OpInfo("nn.functional.conv2d", cases=CONV2D, dtypes=NUMBERS, accuracy="accumulated", one_dtype=True,
           oracle=convolved),
    OpInfo("nn.functional.conv3d", cases=CONV3D, dtypes=NUMBERS, accuracy="accumulated", one_dtype=True,
           oracle=convolved),
]
# fmt: on
