"""Views that set strides of their own: diagonals, sliding windows and `as_strided`."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from opinfo import Case, OpInfo, T

from ._casts import storable
from ._moving import along

AT_OFFSET = T(values=[*range(12)], offset=3)
TRANSPOSED = T(values=[[0, 1, 2], [3, 4, 5]], layout="transposed")

# fmt: off
DIAGONAL = [
    Case("wide",             T(5, 7)).exhaustive(),
    Case("above",            T(7, 5),             offset=2),
    Case("below",            T(5, 7),             offset=-3),
    Case("outside",          T(3, 5),             offset=6),
    Case("empty",            T(0, 3)),
    Case("3d_defaults",      T(3, 4, 5)),
    Case("4d_dims_reversed", T(2, 5, 2, 3),       offset=1, dim1=-1, dim2=1),
    Case("same_dim",         T(3, 3),             dim1=1, dim2=-1).raises(RuntimeError),
    Case("1d",               T(3)).raises(IndexError),
]
DIAGONAL_SCATTER = [
    Case("wide",             T(5, 7),       T(5)).exhaustive(),
    Case("above",            T(7, 5),       T(3),       offset=2),
    Case("outside",          T(3, 5),       T(0),       offset=-3),
    Case("4d_dims_reversed", T(2, 5, 2, 3), T(2, 2, 2), offset=-1, dim1=-1, dim2=1),
    Case("src_too_short",    T(3, 3),       T(2)).raises(RuntimeError),
]
UNFOLD = [
    Case("overlapping",      T(3, 11),            1, 4, 2).exhaustive(),
    Case("adjacent",         T(9, 2),             0, 3, 3),
    Case("apart",            T(13),               0, 2, 5),
    Case("whole_dim",        T(3, 5),             -1, 5, 1),
    Case("size_0",           T(3, 5),             1, 0, 2),
    Case("0d",               T(),                 0, 1, 1),
    Case("empty",            T(0, 5),             1, 2, 1),
    Case("4d_height",        T(2, 3, 5, 2),       2, 3, 1),
    Case("size_too_large",   T(3, 5),             1, 6, 1).raises(RuntimeError),
    Case("zero_step",        T(3, 5),             1, 2, 0).raises(RuntimeError),
    Case("dim_too_high",     T(3, 5),             2, 1, 1).raises(IndexError),
]
AS_STRIDED = [
    Case("transposed",       T(5, 7),             (7, 5), (1, 7)).exhaustive(),
    Case("gaps",             T(35),               (3, 4), (10, 2), 3),
    Case("overlapping",      T(11),               (5, 3), (2, 1)),
    Case("stride_0",         T(7),                (3, 5), (0, 1), 2),
    Case("0d",               T(7),                (), (), 4),
    Case("empty",            T(7),                (0, 3), (3, 1)),
    Case("5d",               T(2, 3, 2, 5),       (2, 2, 1, 3, 2), (1, 30, 7, 10, 3), 1),
    Case("past_the_storage", T(6),                (3, 3), (3, 1)).raises(RuntimeError),
    Case("negative_stride",  T(6),                (2,), (-1,), 3).raises(RuntimeError),
    Case("negative_offset",  T(6),                (2,), (1,), -1).raises(RuntimeError),
    Case("too_few_strides",  T(6),                (2, 3), (1,)).raises(RuntimeError),
]
AS_STRIDED_ON_VIEWS = [
    Case("keeps_offset",     AT_OFFSET,           (3, 2), (1, 4)).gives([[0, 4], [1, 5], [2, 6]]).exhaustive(),
    Case("replaces_offset",  AT_OFFSET,           (3, 2), (1, 4), 5).gives([[2, 6], [3, 7], [4, 8]]),
    Case("transposed_input", TRANSPOSED,          (2, 2), (2, 1), 1).gives([[3, 1], [4, 2]]),
]
# torch's formula gives the input the gradient of the elements that are overwritten, so only that of `src` is checked.
AS_STRIDED_SCATTER = [
    Case("transposed",       T(5, 7, grad=False), T(3, 2), (3, 2), (1, 7)).exhaustive(),
    Case("gaps",             T(35, grad=False),   T(3, 4), (3, 4), (10, 2), 3),
    Case("0d",               T(7, grad=False),    T(),     (), (), 4),
    Case("empty",            T(7, grad=False),    T(0, 3), (0, 3), (3, 1)),
    Case("src_too_short",    T(7),                T(2),    (3,), (1,)).raises(RuntimeError),
    Case("past_the_storage", T(6),                T(3, 3), (3, 3), (3, 1)).raises(RuntimeError),
]
# fmt: on


def numpy_diagonal(x: Any, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Any:
    return x.diagonal(offset, dim1, dim2)


def numpy_diagonal_scatter(x: Any, src: Any, **where: int) -> Any:
    diagonal = numpy_diagonal(x, **where)
    diagonal.flags.writeable = True
    diagonal[...] = src
    return x


def numpy_unfold(x: Any, dim: int, size: int, step: int) -> Any:
    return sliding_window_view(x, size, dim)[along(x, dim, slice(None, None, step))] if x.ndim else x.reshape(1)


def addresses(size: Any, stride: Any, offset: int = 0) -> Any:
    return offset + sum(steps * each for steps, each in zip(np.indices(size), stride, strict=True))


def numpy_as_strided(x: Any, *geometry: Any) -> Any:
    return x.take(addresses(*geometry))


def apart(x: Any, src: Any, *geometry: Any) -> Any:
    """Which of several values lands on one element is undefined."""
    places = addresses(*geometry)
    return storable(1, x, src, *geometry) if np.unique(places).size == np.size(places) else None


def numpy_as_strided_scatter(x: Any, src: Any, *geometry: Any) -> Any:
    x.reshape(-1)[addresses(*geometry)] = src
    return x


STORAGE = dict.fromkeys(["layouts", "expanded"], "the strides given address the storage of a contiguous input")
NO_GRADIENT = {"backward": "the reference differentiates contiguous inputs, whose storage is another"}

# fmt: off
RECORDS = [
    OpInfo("diagonal",           cases=DIAGONAL,            signed_zeros=True, oracle=numpy_diagonal),
    OpInfo("diagonal_copy",      cases=DIAGONAL,            signed_zeros=True, oracle=numpy_diagonal),
    OpInfo("linalg.diagonal",    cases=DIAGONAL,
           signed_zeros=True, oracle=lambda x, offset=0, dim1=-2, dim2=-1: x.diagonal(offset, dim1, dim2)),
    OpInfo("diagonal_scatter",   cases=DIAGONAL_SCATTER,    signed_zeros=True, oracle=numpy_diagonal_scatter),
    OpInfo("unfold",             cases=UNFOLD,              signed_zeros=True, oracle=numpy_unfold),
    OpInfo("unfold_copy",        cases=UNFOLD,              signed_zeros=True, oracle=numpy_unfold),
    OpInfo("as_strided",         cases=AS_STRIDED,
           signed_zeros=True, oracle=numpy_as_strided, without=STORAGE),
    OpInfo("as_strided", variant="partial_views", cases=AS_STRIDED_ON_VIEWS, signed_zeros=True, without=NO_GRADIENT),
    OpInfo("as_strided_copy",    cases=AS_STRIDED,
           signed_zeros=True, oracle=numpy_as_strided, without=STORAGE),
    OpInfo("as_strided_scatter", cases=AS_STRIDED_SCATTER,
           signed_zeros=True, oracle=numpy_as_strided_scatter, without=STORAGE,
           defined=apart),
]
# fmt: on
