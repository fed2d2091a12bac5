"""Views that reorder dimensions, and the views of complex numbers."""

from typing import Any

import numpy as np
import torch

from opinfo import COMPLEX, Case, OpInfo, T

from ._dtypes import FULL_FLOATS, TILED

# fmt: off
PERMUTE = [
    Case("3d_rotate",        T(2, 5, 7),          (2, 0, 1)).exhaustive(),
    Case("0d",               T(),                 ()),
    Case("identity",         T(5, 3),             (0, 1)),
    Case("empty",            T(2, 0, 3),          (1, 2, 0)),
    Case("to_channels_last", T(2, 5, 2, 3),       (0, 2, 3, 1)),
    Case("negative_dims",    T(2, 3, 2, 5),       (0, -2, -3, -1)),
    Case("repeated_dim",     T(2, 3),             (0, -2)).raises(RuntimeError),
    Case("too_few_dims",     T(2, 3, 4),          (1, 0)).raises(RuntimeError),
    Case("dim_too_high",     T(2, 3),             (0, 2)).raises(IndexError),
]
PERMUTE_RANKS_AND_SIZES = [
    Case("1d",               T(5),                (-1,)),
    Case("equal_sizes",      T(3, 3, 3),          (1, 2, 0)),
    Case("batch_moves",      T(2, 3, 1, 5),       (3, 2, 0, 1)),
    Case("5d",               T(2, 3, 3, 2, 2),    (2, 0, 3, 1, 4)),
    Case("6d_windows",       T(2, 2, 3, 2, 3, 2), (0, 1, 3, 2, 4, 5)),
    Case("9d_reversed",      T(2, 1, 2, 2, 2, 2, 2, 2, 2), (8, 7, 6, 5, 4, 3, 2, 1, 0)),
    Case("length_65537",     T(1, 65537, 2),      (2, 0, 1)).only(TILED),
]
TRANSPOSE = [
    Case("2d",               T(5, 7),             0, 1).exhaustive(),
    Case("0d",               T(),                 0, -1),
    Case("same_dim",         T(2, 3, 5),          1, -2),
    Case("empty",            T(2, 0, 3),          0, 1),
    Case("4d_heads",         T(2, 3, 2, 5),       1, 2),
    Case("dim_too_high",     T(2, 3),             0, 2).raises(IndexError),
    Case("dim_too_low",      T(2, 3),             -3, 1).raises(IndexError),
]
TRANSPOSE_RANKS_AND_SIZES = [
    Case("square",           T(5, 5),             1, 0),
    Case("size_1",           T(1, 7),             0, 1),
    Case("3d_last_two",      T(2, 3, 5),          -1, -2),
    Case("5d_outer",         T(2, 3, 1, 2, 5),    0, 4),
    Case("tiles_65_by_67",   T(65, 67),           0, 1).only(TILED),
]
MOVEDIM = [
    Case("one",              T(2, 5, 7),          0, 2).exhaustive(),
    Case("0d",               T(),                 0, -1),
    Case("none",             T(2, 3),             (), ()),
    Case("empty",            T(2, 0, 3),          -1, 0),
    Case("several",          T(2, 3, 1, 2, 5),    (0, -1, 1), (3, 0, -1)),
    Case("repeated_dim",     T(2, 3),             (0, 0), (0, 1)).raises(RuntimeError),
    Case("unequal_lists",    T(2, 3),             (0, 1), (1,)).raises(RuntimeError),
    Case("dim_too_high",     T(2, 3),             2, 0).raises(IndexError),
]
MATRIX = [
    Case("2d",               T(5, 7)).exhaustive(),
    Case("square",           T(3, 3)),
    Case("empty",            T(0, 3)),
]
BELOW_2D = [Case("0d", T()), Case("1d", T(5))]
BATCH = Case("4d", T(2, 3, 2, 5))
NO_VECTOR = Case("1d", T(5)).raises(RuntimeError)
NO_BATCH = Case("3d", T(2, 3, 5)).raises(RuntimeError)
ANY_SHAPE = [
    Case("2d",               T(5, 7)).exhaustive(),
    Case("empty",            T(0, 3)),
    Case("0d",               T()),
    Case("1d",               T(5)),
    Case("4d",               T(2, 3, 2, 5)),
]
PAIRS = [
    Case("2d",               T(35, 2)).exhaustive(),
    Case("to_0d",            T(2)),
    Case("empty",            T(0, 2)),
    Case("4d",               T(2, 3, 5, 2)),
    Case("even_offset",      T(3, 5, 2, strides=(2, 8, 1), offset=4)),
    Case("triples",          T(2, 3)).raises(RuntimeError),
    Case("0d",               T()).raises(RuntimeError),
    Case("odd_offset",       T(3, 2, offset=1)).raises(RuntimeError),
]
# fmt: on


def numpy_transpose(x: Any, dim0: int, dim1: int) -> Any:
    return x.swapaxes(dim0, dim1) if x.ndim else x


def numpy_movedim(x: Any, source: Any, destination: Any) -> Any:
    return np.moveaxis(x, source, destination) if x.ndim else x


def numpy_view_as_complex(x: Any) -> Any:
    return x.astype(np.float64).view(np.complex128)[..., 0]


def imag_resolved(x: torch.Tensor) -> torch.Tensor:
    """The imaginary part of a conjugate view is the one public source of a negative view."""
    return x.resolve_conj().conj().imag.resolve_neg()


# fmt: off
RECORDS = [
    OpInfo("permute",         cases=PERMUTE + PERMUTE_RANKS_AND_SIZES, signed_zeros=True, oracle=np.transpose),
    OpInfo("permute_copy",    cases=PERMUTE, signed_zeros=True, oracle=np.transpose),
    OpInfo("transpose",       cases=TRANSPOSE + TRANSPOSE_RANKS_AND_SIZES, signed_zeros=True, oracle=numpy_transpose),
    OpInfo("transpose_copy",  cases=TRANSPOSE, signed_zeros=True, oracle=numpy_transpose),
    OpInfo("movedim",         cases=MOVEDIM, signed_zeros=True, oracle=numpy_movedim),
    OpInfo("t",               cases=[*MATRIX, *BELOW_2D, NO_BATCH], signed_zeros=True, oracle=np.transpose),
    OpInfo("t_copy",          cases=[*MATRIX, *BELOW_2D, NO_BATCH], signed_zeros=True, oracle=np.transpose),
    OpInfo("T",               cases=MATRIX, signed_zeros=True, oracle=np.transpose),
    OpInfo("H",               cases=[*MATRIX, NO_VECTOR, NO_BATCH], signed_zeros=True, oracle=lambda x: x.T.conj()),
    OpInfo("mT",              cases=[*MATRIX, BATCH, NO_VECTOR],
           signed_zeros=True, oracle=lambda x: x.swapaxes(-1, -2)),
    OpInfo("mH",              cases=[*MATRIX, BATCH, NO_VECTOR],
           signed_zeros=True, oracle=lambda x: x.swapaxes(-1, -2).conj()),
    OpInfo("real",            cases=ANY_SHAPE, signed_zeros=True, oracle=np.real),
    OpInfo("imag",            cases=ANY_SHAPE, dtypes=COMPLEX, signed_zeros=True, oracle=np.imag),
    OpInfo("conj",            cases=ANY_SHAPE, signed_zeros=True, oracle=lambda x: x.conj()),
    OpInfo("resolve_conj",    cases=ANY_SHAPE, signed_zeros=True, oracle=np.asarray),
    OpInfo("resolve_neg",     cases=ANY_SHAPE, signed_zeros=True, oracle=np.asarray),
    OpInfo("resolve_neg", variant="negative_view", cases=ANY_SHAPE, dtypes=COMPLEX,
           signed_zeros=True, op=imag_resolved, oracle=lambda x: -x.imag),
    OpInfo("view_as_real",    cases=ANY_SHAPE, dtypes=COMPLEX,
           signed_zeros=True, oracle=lambda x: np.stack([x.real, x.imag], -1)),
    OpInfo("view_as_complex", cases=PAIRS, dtypes=FULL_FLOATS | {torch.float16},
           signed_zeros=True, oracle=numpy_view_as_complex),
]
# fmt: on
