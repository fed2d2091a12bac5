"""Resizing, in each of `interpolate`'s modes."""

from itertools import repeat
from typing import Any

import torch

from opinfo import FLOATS, Case, OpInfo, T

from ._dtypes import FULL_FLOATS, TILED
from ._kernels import ZERO_WEIGHTS

WITH_BYTES = FLOATS | {torch.uint8}

# fmt: off
NEAREST = [
    Case("doubles",          T(2, 3, 3, 4),         scale_factor=2, mode="nearest").exhaustive(),
    Case("up_and_down",      T(2, 5, 3, 8),         size=(7, 3), mode="nearest"),
    Case("fractional_scale", T(1, 2, 5, 7),         scale_factor=(1.7, 0.6), mode="nearest"),
    Case("recomputed_scale", T(1, 2, 5, 7), scale_factor=(1.7, 0.6), mode="nearest", recompute_scale_factor=True),
    Case("same_size",        T(1, 2, 3, 4),         size=(3, 4), mode="nearest"),
    Case("halves",           T(1, 4, 6, 7),         scale_factor=0.5, mode="nearest"),
    Case("triples",          T(1, 17, 2, 3),        size=(6, 9), mode="nearest"),
    Case("from_and_to_1",    T(2, 2, 1, 5),         size=(3, 1), mode="nearest"),
    Case("1d",               T(2, 3, 5),            size=13, mode="nearest"),
    Case("1d_scale",         T(2, 2, 9),            scale_factor=0.7, mode="nearest"),
    Case("3d",               T(2, 2, 2, 5, 3),      size=(3, 2, 7), mode="nearest"),
    Case("3d_scale",         T(1, 2, 3, 2, 5),      scale_factor=(1.7, 2, 0.7), mode="nearest"),
    Case("empty_batch",      T(0, 2, 3, 3),         size=4, mode="nearest"),
    Case("width_past_2_16",  T(1, 1, 1, 32769), scale_factor=(1, 2), mode="nearest").only(torch.float16, torch.float32),

    Case("zero_size",        T(1, 2, 3, 3),         size=(0, 2), mode="nearest").raises(RuntimeError),
    Case("empty_height",     T(1, 2, 0, 3),         size=2, mode="nearest").raises(RuntimeError),
    Case("align_corners",    T(1, 2, 3, 3),         size=2, mode="nearest", align_corners=True).raises(ValueError),

    Case("channels_65537",   T(1, 65537, 1, 1),     size=(1, 2)).only(torch.float32),
    Case("output_past_2_31", T(1, 2, 16385, 16385), scale_factor=2).only(torch.uint8).large(),
    Case("size_and_scale",   T(1, 2, 3, 3),         size=2, scale_factor=2).raises(ValueError),
]
NEAREST_EXACT = [
    Case("doubles",          T(2, 3, 3, 4),     scale_factor=2, mode="nearest-exact").exhaustive(),
    Case("up_and_down",      T(2, 5, 3, 8),     size=(7, 3), mode="nearest-exact"),
    Case("fractional_scale", T(1, 2, 5, 7),     scale_factor=(1.7, 0.6), mode="nearest-exact"),
    Case("recomputed_scale", T(1, 2, 5, 7), scale_factor=(1.7, 0.6), mode="nearest-exact", recompute_scale_factor=True),
    Case("same_size",        T(1, 2, 3, 4),     size=(3, 4), mode="nearest-exact"),
    Case("halves",           T(1, 4, 6, 7),     scale_factor=0.5, mode="nearest-exact"),
    Case("triples",          T(1, 17, 2, 3),    size=(6, 9), mode="nearest-exact"),
    Case("from_and_to_1",    T(2, 2, 1, 5),     size=(3, 1), mode="nearest-exact"),
    Case("1d",               T(2, 3, 5),        size=13, mode="nearest-exact"),
    Case("1d_scale",         T(2, 2, 9),        scale_factor=0.7, mode="nearest-exact"),
    Case("3d",               T(2, 2, 2, 5, 3),  size=(3, 2, 7), mode="nearest-exact"),
    Case("3d_scale",         T(1, 2, 3, 2, 5),  scale_factor=(1.7, 2, 0.7), mode="nearest-exact"),
    Case("empty_batch",      T(0, 2, 3, 3),     size=4, mode="nearest-exact"),
    Case("width_past_2_16",  T(1, 1, 1, 32769), scale_factor=(1, 2), mode="nearest-exact")
        .only(torch.float16, torch.float32),

    Case("zero_size",        T(1, 2, 3, 3),     size=(0, 2), mode="nearest-exact").raises(RuntimeError),
    Case("empty_height",     T(1, 2, 0, 3),     size=2, mode="nearest-exact").raises(RuntimeError),
    Case("align_corners",    T(1, 2, 3, 3),     size=2, mode="nearest-exact", align_corners=True).raises(ValueError),
]

# Long rows scale by a power of two, so that a source coordinate has no rounding error to grow with the length.
BILINEAR = [
    Case("doubles",               T(2, 3, 3, 4),     scale_factor=2, mode="bilinear").exhaustive(),
    Case("up_and_down",           T(2, 5, 3, 8),     size=(7, 3), mode="bilinear"),
    Case("aligned",               T(2, 2, 3, 8),     size=(7, 3), mode="bilinear", align_corners=True),
    Case("fractional_scale",      T(1, 2, 5, 7),     scale_factor=(1.7, 0.6), mode="bilinear"),
    Case("aligned_scale",         T(1, 2, 5, 7),     scale_factor=(1.7, 0.6), mode="bilinear", align_corners=True),
    Case("recomputed_scale",      T(1, 2, 5, 7), scale_factor=(1.7, 0.6), mode="bilinear", recompute_scale_factor=True),
    Case("same_height",           T(1, 2, 3, 4),     size=(3, 6), mode="bilinear"),
    Case("same_size",             T(1, 2, 3, 4),     size=(3, 4), mode="bilinear"),
    Case("halves",                T(1, 4, 6, 8),     scale_factor=0.5, mode="bilinear"),
    Case("antialias_by_17",       T(1, 1, 2, 68),    size=(1, 4), mode="bilinear", antialias=True).only(FULL_FLOATS),
    Case("from_and_to_1",         T(2, 2, 1, 5),     size=(3, 1), mode="bilinear"),
    Case("aligned_from_and_to_1", T(2, 2, 1, 5),     size=(3, 1), mode="bilinear", align_corners=True),
    Case("antialias_to_column",   T(values=[[[[0, 1], [2, 3]]]]), size=(3, 1), mode="bilinear", antialias=True)
        .only(FULL_FLOATS).gives([[[[0.5], [1.5], [2.5]]]])
        .without("arguments", "backward", reason="the CPU is wrong for a width of 1, so only the literal can judge"),
    Case("antialias_down",        T(2, 3, 7, 9),     size=(3, 2), mode="bilinear", antialias=True).only(FULL_FLOATS),
    Case("antialias_up_and_down", T(1, 2, 3, 9),     scale_factor=(1.7, 0.6), mode="bilinear", antialias=True)
        .only(FULL_FLOATS),
    Case("antialias_aligned",     T(1, 2, 7, 4),     size=(3, 6), mode="bilinear", antialias=True, align_corners=True)
        .only(FULL_FLOATS),
    Case("empty_batch",           T(0, 2, 3, 3),     size=4, mode="bilinear"),
    Case("channels_33",           T(1, 33, 2, 2),    size=(3, 2), mode="bilinear").only(TILED),
    Case("width_past_2_16",       T(1, 1, 1, 32769), scale_factor=(1, 2), mode="bilinear").only(torch.float32),

    Case("zero_size",             T(1, 2, 3, 3),     size=(0, 2), mode="bilinear").raises(RuntimeError),
    Case("empty_channels",        T(1, 0, 3, 3),     size=2, mode="bilinear").raises(RuntimeError),
]
BICUBIC = [
    Case("doubles",               T(2, 3, 3, 4),     scale_factor=2, mode="bicubic").exhaustive(),
    Case("up_and_down",           T(2, 5, 3, 8),     size=(7, 3), mode="bicubic"),
    Case("aligned",               T(2, 2, 3, 8),     size=(7, 3), mode="bicubic", align_corners=True),
    Case("fractional_scale",      T(1, 2, 5, 7),     scale_factor=(1.7, 0.6), mode="bicubic"),
    Case("aligned_scale",         T(1, 2, 5, 7),     scale_factor=(1.7, 0.6), mode="bicubic", align_corners=True),
    Case("recomputed_scale",      T(1, 2, 5, 7), scale_factor=(1.7, 0.6), mode="bicubic", recompute_scale_factor=True),
    Case("same_height",           T(1, 2, 3, 4),     size=(3, 6), mode="bicubic"),
    Case("same_size",             T(1, 2, 3, 4),     size=(3, 4), mode="bicubic"),
    Case("halves",                T(1, 4, 6, 8),     scale_factor=0.5, mode="bicubic"),
    Case("antialias_by_17",       T(1, 1, 2, 68),    size=(1, 4), mode="bicubic", antialias=True).only(FULL_FLOATS),
    Case("from_and_to_1",         T(2, 2, 1, 5),     size=(3, 1), mode="bicubic"),
    Case("aligned_from_and_to_1", T(2, 2, 1, 5),     size=(3, 1), mode="bicubic", align_corners=True),
    Case("antialias_down",        T(2, 3, 7, 9),     size=(3, 2), mode="bicubic", antialias=True).only(FULL_FLOATS),
    Case("antialias_up_and_down", T(1, 2, 3, 9),     scale_factor=(1.7, 0.6), mode="bicubic", antialias=True)
        .only(FULL_FLOATS),
    Case("antialias_aligned",     T(1, 2, 7, 4),     size=(3, 6), mode="bicubic", antialias=True, align_corners=True)
        .only(FULL_FLOATS),
    Case("empty_batch",           T(0, 2, 3, 3),     size=4, mode="bicubic"),
    Case("channels_33",           T(1, 33, 2, 2),    size=(3, 2), mode="bicubic").only(TILED),
    Case("width_past_2_16",       T(1, 1, 1, 32769), scale_factor=(1, 2), mode="bicubic").only(torch.float32),

    Case("zero_size",             T(1, 2, 3, 3),     size=(0, 2), mode="bicubic").raises(RuntimeError),
    Case("empty_channels",        T(1, 0, 3, 3),     size=2, mode="bicubic").raises(RuntimeError),
]

LINEAR = [
    Case("up",                     T(2, 3, 5),         size=13, mode="linear").exhaustive(),
    Case("aligned_down",           T(2, 2, 9),         size=4, mode="linear", align_corners=True),
    Case("fractional_scale",       T(1, 2, 7),         scale_factor=1.7, mode="linear"),
    Case("recomputed_scale",       T(1, 2, 7),         scale_factor=0.6, mode="linear", recompute_scale_factor=True),
    Case("aligned_to_1",           T(2, 2, 5),         size=1, mode="linear", align_corners=True),
    Case("from_1",                 T(2, 2, 1),         size=3, mode="linear"),
    Case("length_2050",            T(1, 1, 1025),      scale_factor=2, mode="linear").only(TILED),

    Case("antialias",              T(1, 2, 5),         size=2, mode="linear", antialias=True).raises(ValueError),
]
TRILINEAR = [
    Case("up_and_down",            T(2, 2, 2, 5, 3),   size=(3, 2, 5), mode="trilinear").exhaustive(),
    Case("aligned",                T(1, 2, 2, 5, 3),   size=(4, 3, 1), mode="trilinear", align_corners=True),
    Case("fractional_scale",       T(1, 2, 3, 1, 5),   scale_factor=(1.7, 2, 0.7), mode="trilinear"),
    Case("empty_batch",            T(0, 2, 2, 2, 2),   size=3, mode="trilinear"),

    Case("zero_size",              T(1, 1, 2, 2, 2),   size=(2, 0, 2), mode="trilinear").raises(RuntimeError),
]
AREA = [
    Case("2d",                     T(2, 2, 5, 7),      size=(3, 4), mode="area").exhaustive(),
    Case("1d_up",                  T(2, 2, 5),         scale_factor=1.7, mode="area"),
    Case("3d",                     T(1, 2, 4, 3, 5),   scale_factor=0.5, mode="area"),
]
LANCZOS = [
    Case("up_and_down",            T(2, 2, 4, 9),      size=(7, 4), mode="lanczos", antialias=True).exhaustive(),
    Case("fractional_scale",       T(1, 2, 5, 7),      scale_factor=(1.7, 0.6), mode="lanczos", antialias=True),
]
UPSAMPLE = [
    Case("size",                   T(2, 2, 3, 4),      size=(5, 7)).exhaustive(),
    Case("scale",                  T(1, 2, 3, 2),      scale_factor=2),
]
# Bicubic overshoots, and kernels may clamp after each pass, so its values stay clear of 0 and 255.
BYTES = [
    Case("bilinear",               T(2, 3, 5, 9),      size=(7, 4), mode="bilinear").exhaustive(),
    Case("bilinear_antialias",     T(1, 4, 7, 35),     size=(3, 17), mode="bilinear", antialias=True),
    Case("bilinear_aligned",       T(1, 5, 3, 4),      scale_factor=2, mode="bilinear", align_corners=True),
    Case("bicubic_antialias",      T(1, 3, 5, 9, low=64, high=192), size=(7, 4), mode="bicubic", antialias=True),
]
# The arguments after the input: output_size, align_corners, and the scale of each dimension.
ANTIALIASED = [
    Case("down",                   T(2, 3, 7, 9),      (3, 4), False).exhaustive(),
    Case("aligned_up",             T(1, 2, 3, 4),      (5, 6), True),
    Case("given_scales",           T(1, 2, 5, 7),      (8, 4), False, 1.7, 0.6)
        .without("sizes", "arguments", reason="the scales must fit the two sizes"),
]
# fmt: on


def near_the_float_result(result: torch.Tensor, x: torch.Tensor, **kwargs: Any) -> None:
    """A kernel for bytes may use fixed-point weights, and round after each of its two passes."""
    error = (result - torch.nn.functional.interpolate(x.double(), **kwargs)).abs().max()
    assert error <= 1.25, f"{error:.2f} away from the result in float64"


def scale_shows(x: torch.Tensor, scale_factor: Any = None, **_: Any) -> dict[int, torch.Tensor] | None:
    """Where a scale leaves a size as it is, some kernels copy that dimension and others resample it."""
    scales = scale_factor if isinstance(scale_factor, tuple | list) else repeat(scale_factor or 1)
    is_hidden = (size > 1 and size < size * scale < size + 1 for size, scale in zip(x.shape[2:], scales, strict=False))
    return None if any(is_hidden) else {}


def antialiased(*args: Any, **kwargs: Any) -> Any:
    return torch.ops.aten._upsample_bilinear2d_aa(*args, **kwargs)


# fmt: off
# `row.only` keeps out dtypes that an operator accepts by accident: in a shortcut, or in a composite's first steps.
RECORDS = [
    OpInfo("nn.functional.interpolate", variant="nearest",       cases=NEAREST,
           dtypes=WITH_BYTES, signed_zeros=True, defined=scale_shows),
    OpInfo("nn.functional.interpolate", variant="nearest_exact", cases=NEAREST_EXACT,
           dtypes=WITH_BYTES, signed_zeros=True, defined=scale_shows),
    OpInfo("nn.functional.interpolate", variant="linear",        cases=[row.only(FLOATS) for row in LINEAR],
           dtypes=FLOATS, accuracy="accumulated", without=ZERO_WEIGHTS, defined=scale_shows),
    OpInfo("nn.functional.interpolate", variant="bilinear",      cases=[row.only(FLOATS) for row in BILINEAR],
           dtypes=FLOATS, accuracy="accumulated", without=ZERO_WEIGHTS, defined=scale_shows),
    OpInfo("nn.functional.interpolate", variant="bicubic",       cases=[row.only(FLOATS) for row in BICUBIC],
           dtypes=FLOATS, accuracy="accumulated", without=ZERO_WEIGHTS, defined=scale_shows),
    OpInfo("nn.functional.interpolate", variant="trilinear",     cases=[row.only(FLOATS) for row in TRILINEAR],
           dtypes=FLOATS, accuracy="accumulated", without=ZERO_WEIGHTS, defined=scale_shows),
    OpInfo("nn.functional.interpolate", variant="area",          cases=[row.only(FLOATS) for row in AREA],
           dtypes=FLOATS, accuracy="accumulated", without=ZERO_WEIGHTS),
    OpInfo("nn.functional.interpolate", variant="lanczos",       cases=[row.only(FULL_FLOATS) for row in LANCZOS],
           dtypes=FULL_FLOATS, accuracy="accumulated", without=ZERO_WEIGHTS),
    OpInfo("nn.functional.interpolate", variant="bytes",         cases=[row.only(torch.uint8) for row in BYTES],
           dtypes={torch.uint8}, accuracy="accumulated", check=near_the_float_result, without=ZERO_WEIGHTS),
    OpInfo("nn.functional.upsample_nearest",                     cases=UPSAMPLE,
           dtypes=WITH_BYTES, signed_zeros=True, defined=scale_shows),
    OpInfo("nn.functional.upsample_bilinear",                    cases=[row.only(FLOATS) for row in UPSAMPLE],
           dtypes=FLOATS, accuracy="accumulated", without=ZERO_WEIGHTS),
    OpInfo("_upsample_bilinear2d_aa",                            cases=[row.only(FULL_FLOATS) for row in ANTIALIASED],
           dtypes=FULL_FLOATS, accuracy="accumulated", op=antialiased, without=ZERO_WEIGHTS),
]
# fmt: on
