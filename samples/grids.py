"""Triangles, diagonal matrices and grids, built from the elements of their inputs."""

import itertools
from typing import Any

import numpy as np
import torch

from opinfo import Case, OpInfo, T, other_dtype

from ._dtypes import TILED

OVERRUN = "the CPU writes outside a permuted `out=` that has several batch dimensions, so it cannot be the reference"

# fmt: off
TRIANGLE = [
    Case("wide",             T(7, 9)).exhaustive(),
    Case("square_above",     T(5, 5),             diagonal=1),
    Case("tall_below",       T(9, 5),             diagonal=-2),
    Case("far_above",        T(3, 5),             diagonal=7),
    Case("far_below",        T(3, 5),             diagonal=-4),
    Case("past_int32",       T(3, 5),             diagonal=2**32 + 1),
    Case("one_row",          T(1, 7),             diagonal=2),
    Case("one_column",       T(2, 5, 1),          diagonal=-1),
    Case("empty_batch",      T(0, 3, 3)),
    Case("empty_matrix",     T(2, 3, 0)),
    Case("batch",            T(3, 4, 5),          diagonal=-1),
    Case("4d",               T(2, 3, 3, 5),       diagonal=1).without("out", reason=OVERRUN),
    Case("4d_one_batch",     T(1, 3, 5, 3)),
    Case("6d",               T(2, 1, 2, 2, 3, 3)).without("out", reason=OVERRUN),
    Case("size_33",          T(33, 35),           diagonal=1),
    Case("width_65537",      T(2, 65537),         diagonal=65534).only(TILED),
    Case("past_2_31",        T(46341, 46341),     diagonal=-1).only(torch.uint8).large(),
    Case("1d",               T(3)).raises(RuntimeError),
]
DIAG = [
    Case("vector",           T(7)).exhaustive(),
    Case("vector_above",     T(3),                2),
    Case("vector_below",     T(3),                -1),
    Case("empty_vector",     T(0),                2),
    Case("matrix",           T(3, 5),             1),
    Case("matrix_below",     T(5, 3),             -3),
]
NO_BATCH = Case("3d", T(2, 3, 3)).raises(RuntimeError)
FLATTENED = [Case("0d", T(), 1), Case("3d", T(2, 1, 3))]
DIAG_EMBED = [
    Case("batch",            T(3, 5)).exhaustive(),
    Case("above",            T(5),                offset=2),
    Case("empty",            T(2, 0),             offset=-1),
    Case("dims_apart",       T(2, 3, 2),          offset=-1, dim1=0, dim2=2),
    Case("dims_reversed",    T(2, 3, 2, 2),       offset=1, dim1=-1, dim2=1),
    Case("same_dim",         T(2, 3),             dim1=1, dim2=-2).raises(RuntimeError),
    Case("dim_too_high",     T(2, 3),             dim1=3).raises(IndexError),
]
BLOCK_DIAG = [
    Case("two",              T(2, 3), T(3, 2)).exhaustive(),
    Case("one",              T(2, 3)),
    Case("each_rank",        T(), T(3), T(2, 2, dtype=other_dtype)),
    Case("empty_block",      T(0, 2), T(2, 3)),
    Case("3d",               T(2, 2), T(2, 2, 2)).raises(RuntimeError),
]
MESHGRID = [
    Case("ij",               T(5), T(7),          indexing="ij").exhaustive(),
    Case("xy",               T(2), T(3), T(5),    indexing="xy"),
    Case("0d_and_empty",     T(), T(0),           indexing="ij"),
    Case("one",              T(5),                indexing="xy"),
    Case("2d",               T(2), T(2, 2),       indexing="ij").raises(RuntimeError),
    Case("unknown_indexing", T(2), T(3),          indexing="yx").raises(RuntimeError),
]
CARTESIAN_PROD = [
    Case("two",              T(5), T(3)).exhaustive(),
    Case("one",              T(5)),
    Case("three",            T(2), T(1), T(3)),
    Case("empty",            T(3), T(0)),
    Case("2d",               T(2), T(2, 2)).raises(RuntimeError),
]
COMBINATIONS = [
    Case("pairs",            T(7)).exhaustive(),
    Case("with_replacement", T(4),                r=3, with_replacement=True),
    Case("singles",          T(4),                r=1),
    Case("too_few",          T(2),                r=3),
    Case("2d",               T(2, 2)).raises(RuntimeError),
    Case("negative_r",       T(3),                r=-1).raises(RuntimeError),
]
# fmt: on


def numpy_diag_embed(x: Any, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Any:
    steps, size = np.arange(x.shape[-1]), x.shape[-1] + abs(offset)
    matrices = np.zeros((*x.shape[:-1], size, size), x.dtype)
    matrices[..., steps + max(-offset, 0), steps + max(offset, 0)] = x
    return np.moveaxis(matrices, (-2, -1), (dim1, dim2))


def numpy_block_diag(*blocks: Any) -> Any:
    if len({block.dtype for block in blocks}) > 1:
        return NotImplemented  # NumPy promotes by other rules
    matrices = [np.atleast_2d(block) for block in blocks]
    result = np.zeros(np.sum([matrix.shape for matrix in matrices], 0), blocks[0].dtype)
    rest = result
    for matrix in matrices:
        rest[: matrix.shape[0], : matrix.shape[1]] = matrix
        rest = rest[matrix.shape[0] :, matrix.shape[1] :]
    return result


def numpy_cartesian_prod(*vectors: Any) -> Any:
    return np.array([*itertools.product(*vectors)]).reshape(-1, len(vectors)) if len(vectors) > 1 else vectors[0]


def numpy_combinations(x: Any, r: int = 2, with_replacement: bool = False) -> Any:
    combine = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return np.array([*combine(x, r)]).reshape(-1, r)


# fmt: off
RECORDS = [
    OpInfo("tril",           cases=TRIANGLE,
           signed_zeros=True, oracle=lambda x, diagonal=0: np.tril(x, diagonal)),
    OpInfo("triu",           cases=TRIANGLE,
           signed_zeros=True, oracle=lambda x, diagonal=0: np.triu(x, diagonal)),
    OpInfo("diag",           cases=[*DIAG, NO_BATCH], signed_zeros=True, oracle=np.diag),
    OpInfo("diagflat",       cases=DIAG + FLATTENED,  signed_zeros=True, oracle=np.diagflat),
    OpInfo("diag_embed",     cases=DIAG_EMBED,        signed_zeros=True, oracle=numpy_diag_embed),
    OpInfo("block_diag",     cases=BLOCK_DIAG,        signed_zeros=True, oracle=numpy_block_diag),
    OpInfo("meshgrid",       cases=MESHGRID,          signed_zeros=True, oracle=np.meshgrid),
    OpInfo("cartesian_prod", cases=CARTESIAN_PROD,    signed_zeros=True, oracle=numpy_cartesian_prod),
    OpInfo("combinations",   cases=COMBINATIONS,      signed_zeros=True, oracle=numpy_combinations),
]
# fmt: on
