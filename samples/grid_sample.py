"""Sampling an image at given coordinates, and the grids of affine maps."""

from functools import partial

import torch

from opinfo import FLOATS, Case, OpInfo, T

from ._dtypes import FULL_FLOATS, TILED
from ._kernels import ZERO_WEIGHTS


def off_the_edges(coordinates: torch.Tensor) -> torch.Tensor:
    """Odd multiples of 1/32: exact in every dtype, and never on a pixel's centre or edge, where the gradient jumps."""
    return ((coordinates.real * 16).floor() + 0.5) / 16


Grid = partial(T, low=-1.5, high=1.5, make=off_the_edges)
FarGrid = partial(Grid, low=-7, high=7)
CORNERS = T(1, 1, 5, 2, values=[[-1, -1], [1, 1], [-1, 1], [1, -1], [0, 0]], grad=False)
# With four pixels a side, each of these lies half way between two, and rounds to the even one.
HALF_WAY = T(1, 1, 5, 2, values=[[-0.5, -0.5], [0, 0], [0.5, 0.5], [-1, 0], [1, 0.5]], grad=False)
PAST_INT32 = T(1, 1, 3, 2, values=[[1e10, 0.25], [0.25, -1e10], [0.25, 0.25]], grad=False)

# fmt: off
GRID_SAMPLE = [
    Case("bilinear",                 T(2, 3, 4, 5),    Grid(2, 3, 4, 2),       align_corners=False).exhaustive(),
    Case("bilinear_aligned",         T(1, 5, 4, 5),    Grid(1, 3, 4, 2),       align_corners=True),
    Case("bilinear_border",          T(2, 2, 4, 5),    Grid(2, 3, 4, 2),
         padding_mode="border", align_corners=False),
    Case("bilinear_reflection",      T(1, 2, 4, 5),    FarGrid(1, 4, 5, 2),
         padding_mode="reflection", align_corners=False),
    Case("bilinear_reflection_aligned", T(1, 2, 4, 5), FarGrid(1, 4, 5, 2),
         padding_mode="reflection", align_corners=True),
    Case("nearest",                  T(2, 2, 4, 5),    Grid(2, 3, 4, 2),       mode="nearest", align_corners=False),
    Case("nearest_border_aligned",   T(1, 2, 4, 5),    Grid(1, 3, 4, 2),
         mode="nearest", padding_mode="border", align_corners=True),
    Case("nearest_reflection",       T(1, 2, 4, 5),    FarGrid(1, 4, 5, 2),
         mode="nearest", padding_mode="reflection", align_corners=False),
    Case("nearest_half_way",         T(1, 2, 4, 4),    HALF_WAY,               mode="nearest", align_corners=False),
    Case("bicubic",                  T(2, 2, 4, 5),    Grid(2, 3, 4, 2),       mode="bicubic", align_corners=False),
    Case("bicubic_border_aligned",   T(1, 2, 4, 5),    Grid(1, 3, 4, 2),
         mode="bicubic", padding_mode="border", align_corners=True),
    Case("bicubic_reflection",       T(1, 2, 4, 5),    FarGrid(1, 4, 5, 2),
         mode="bicubic", padding_mode="reflection", align_corners=False),
    Case("corners",                  T(1, 2, 3, 4),    CORNERS,                align_corners=True),
    Case("one_pixel",                T(1, 2, 1, 1),    Grid(1, 2, 3, 2),
         padding_mode="reflection", align_corners=True),
    Case("past_int32",               T(1, 2, 3, 3),    PAST_INT32,
         padding_mode="border", align_corners=False).only(FLOATS - {torch.float16}),
    Case("empty_batch",              T(0, 2, 3, 3),    T(0, 2, 2, 2),          align_corners=False),
    Case("points_1025",              T(1, 1, 4, 5),    Grid(1, 1, 1025, 2),    align_corners=False).only(TILED),
    Case("no_points",                T(1, 2, 3, 3),    T(1, 0, 2, 2),          align_corners=False),
    Case("channels_33",              T(1, 33, 2, 3),   Grid(1, 1, 3, 2),       align_corners=False).only(TILED),
    Case("plane_past_2_16",          T(1, 1, 258, 258), Grid(1, 2, 9, 2),
         mode="nearest", align_corners=False).only(torch.float32),
    Case("3d",                       T(2, 2, 3, 4, 2), Grid(2, 2, 3, 2, 3),    align_corners=False),
    Case("3d_border_aligned",        T(1, 2, 3, 4, 2), Grid(1, 2, 3, 2, 3),
         padding_mode="border", align_corners=True),
    Case("3d_reflection",            T(1, 2, 3, 4, 2), FarGrid(1, 2, 3, 2, 3),
         padding_mode="reflection", align_corners=False),
    Case("3d_nearest",               T(1, 2, 3, 4, 2), Grid(1, 2, 3, 4, 3),    mode="nearest", align_corners=True),

    Case("wrong_batch",              T(2, 1, 3, 3),    T(1, 2, 2, 2),
         align_corners=False).raises(RuntimeError),
    Case("three_coordinates",        T(1, 1, 3, 3),    T(1, 2, 2, 3),
         align_corners=False).raises(RuntimeError),
    Case("empty_image",              T(1, 1, 0, 3),    T(1, 2, 2, 2),
         align_corners=False).raises(RuntimeError),
    Case("3d_bicubic",               T(1, 1, 2, 2, 2), T(1, 1, 1, 1, 3),
         mode="bicubic", align_corners=False).raises(RuntimeError),
]
# The numbers are the mode (bilinear, nearest, bicubic) and the padding mode (zeros, border, reflection).
SAMPLER_2D = [
    Case("bilinear_border_aligned",  T(2, 2, 4, 5),    Grid(2, 3, 2, 2),       0, 1, True).exhaustive(),
    Case("nearest_aligned",          T(1, 2, 4, 5),    Grid(1, 3, 4, 2),       1, 0, True),
    Case("bicubic_reflection_aligned", T(1, 2, 4, 5),  FarGrid(1, 3, 4, 2),    2, 2, True),
]
SAMPLER_3D = [
    Case("bilinear_aligned",         T(2, 2, 3, 4, 2), Grid(2, 2, 1, 3, 3),    0, 0, True).exhaustive(),
    Case("nearest_border",           T(1, 2, 3, 4, 2), Grid(1, 2, 3, 2, 3),    1, 1, False),
    Case("nearest_reflection_aligned", T(1, 2, 3, 4, 2), FarGrid(1, 2, 3, 2, 3), 1, 2, True),
]
AFFINE_GRID = [
    Case("2d",                       T(2, 2, 3),       (2, 1, 4, 6),           align_corners=False).exhaustive(),
    Case("2d_aligned",               T(2, 2, 3),       (2, 3, 4, 2),           align_corners=True),
    Case("height_1",                 T(1, 2, 3),       (1, 1, 1, 4),           align_corners=False).only(FULL_FLOATS),
    Case("3d_aligned",               T(2, 3, 4),       (2, 1, 2, 4, 6),        align_corners=True),

    Case("wrong_matrix",             T(1, 3, 3),       (1, 1, 2, 2),           align_corners=False).raises(ValueError),
]

RECORDS = [
    # The weights are computed in the dtype itself, and a bicubic one is a polynomial whose terms cancel.
    OpInfo("nn.functional.grid_sample", cases=GRID_SAMPLE, dtypes=FLOATS, accuracy="accumulated",
           ulps=16, without=ZERO_WEIGHTS, one_dtype=True),
    OpInfo("grid_sampler_2d", cases=SAMPLER_2D, dtypes=FLOATS, accuracy="accumulated", ulps=16, without=ZERO_WEIGHTS,
           one_dtype=True),
    OpInfo("grid_sampler_3d", cases=SAMPLER_3D, dtypes=FLOATS, accuracy="accumulated", ulps=16, without=ZERO_WEIGHTS,
           one_dtype=True),
    OpInfo("nn.functional.affine_grid", cases=AFFINE_GRID, dtypes=FLOATS, accuracy="accumulated"),
]
# fmt: on
