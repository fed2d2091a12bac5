"""Products of two matrices, or of batches of them."""

import operator

import numpy as np
import torch

from opinfo import Case, OpInfo, T

from ._dtypes import NUMBERS, TILED
from ._products import MODEL_FLOATS, UNCHECKED, other

# fmt: off
# An early return for empty operands must come after the check of the dtypes.
MATRIX_ERRORS = [
    Case("inner_mismatch",       T(2, 3),             T(4, 2)).raises(RuntimeError),
    Case("inner_1_no_broadcast", T(2, 1),             T(3, 2)).raises(RuntimeError),
    Case("mixed",                T(2, 3),             other(3, 4)).raises(RuntimeError),
    Case("mixed_first_m_0",      other(0, 3),         T(3, 4)).raises(RuntimeError),
    Case("mixed_first_k_0",      other(2, 0),         T(0, 4)).raises(RuntimeError),
    Case("mixed_first_n_0",      other(2, 3),         T(3, 0)).raises(RuntimeError),
    Case("mixed_second_m_0",     T(0, 3),             other(3, 4)).raises(RuntimeError),
    Case("mixed_second_k_0",     T(2, 0),             other(0, 4)).raises(RuntimeError),
    Case("mixed_second_n_0",     T(2, 3),             other(3, 0)).raises(RuntimeError),
]

MM = [
    Case("matrices",             T(5, 7),             T(7, 3)).exhaustive(),
    Case("square",               T(4, 4),             T(4, 4)),
    Case("one_element",          T(1, 1),             T(1, 1)),
    Case("m_1",                  T(1, 7),             T(7, 5)),
    Case("n_1",                  T(5, 7),             T(7, 1)),
    Case("k_1",                  T(5, 1),             T(1, 7)),
    Case("m_0",                  T(0, 3),             T(3, 4)),
    Case("n_0",                  T(2, 3),             T(3, 0)),
    Case("k_0",                  T(2, 0),             T(0, 4)),
    Case("overlapping_rows",     T(5, 4, strides=(2, 1)), T(4, 3, strides=(1, 1), offset=2)),
    Case("whole_tiles",          T(16, 32),           T(32, 16)),
    Case("past_tiles",           T(33, 17),           T(17, 35)),
    Case("all_past_64",          T(65, 67),           T(67, 66)),
    Case("m_1025",               T(1025, 2),          T(2, 3)),
    Case("n_1025",               T(3, 2),             T(2, 1025)),
    Case("k_513",                T(3, 513),           T(513, 2)),
    Case("m_1_k_4097",           T(1, 4097),          T(4097, 3)),
    Case("m_65537",              T(65537, 1),         T(1, 2)).only(TILED),
    Case("n_65537",              T(2, 1),             T(1, 65537)).only(TILED),
    Case("k_32769",              T(2, 32769),         T(32769, 2)).only(TILED),
    Case("all_past_2048",        T(2049, 2051),       T(2051, 2050)).only(torch.float32).large(),
    Case("result_past_2_31",     T(46341, 1),         T(1, 46341)).only(torch.uint8).large(),

    Case("vector",               T(2, 3),             T(3)).raises(RuntimeError),
    Case("batch",                T(1, 2, 3),          T(3, 2)).raises(RuntimeError),
]

BMM = [
    Case("batches",              T(2, 5, 7),          T(2, 7, 3)).exhaustive(),
    Case("cubes",                T(4, 4, 4),          T(4, 4, 4)),
    Case("batch_1",              T(1, 3, 5),          T(1, 5, 2)),
    Case("m_1",                  T(3, 1, 5),          T(3, 5, 2)),
    Case("n_1",                  T(3, 2, 5),          T(3, 5, 1)),
    Case("k_1",                  T(3, 2, 1),          T(3, 1, 5)),
    Case("batch_0",              T(0, 2, 3),          T(0, 3, 4)).without("mixed", reason=UNCHECKED),
    Case("m_0",                  T(2, 0, 3),          T(2, 3, 4)).without("mixed", reason=UNCHECKED),
    Case("n_0",                  T(2, 2, 3),          T(2, 3, 0)).without("mixed", reason=UNCHECKED),
    Case("k_0",                  T(2, 3, 0),          T(2, 0, 4)).without("mixed", reason=UNCHECKED),
    Case("past_tiles",           T(2, 33, 17),        T(2, 17, 34)),
    Case("m_1025",               T(2, 1025, 2),       T(2, 2, 2)),
    Case("n_1025",               T(2, 2, 2),          T(2, 2, 1025)),
    Case("k_1025",               T(2, 2, 1025),       T(2, 1025, 3)),
    Case("k_32769",              T(2, 1, 32769),      T(2, 32769, 1)).only(MODEL_FLOATS),
    Case("batch_65537",          T(65537, 1, 1),      T(65537, 1, 2)).only(TILED),
    Case("result_past_2_31",     T(2, 32769, 1),      T(2, 1, 32769)).only(torch.uint8).large(),

    Case("inner_mismatch",       T(2, 2, 3),          T(2, 4, 2)).raises(RuntimeError),
    Case("batch_no_broadcast",   T(2, 2, 3),          T(1, 3, 2)).raises(RuntimeError),
    Case("matrix",               T(2, 2, 3),          T(3, 2)).raises(RuntimeError),
]
BATCH_DTYPE_ERRORS = [
    Case("mixed_batches",        T(2, 2, 3),          other(2, 3, 4)).raises(RuntimeError),
    Case("mixed_first_batch_0",  other(0, 2, 3),      T(0, 3, 4)).raises(RuntimeError),
    Case("mixed_first_3d_m_0",   other(2, 0, 3),      T(2, 3, 4)).raises(RuntimeError),
    Case("mixed_first_3d_k_0",   other(2, 2, 0),      T(2, 0, 4)).raises(RuntimeError),
    Case("mixed_second_batch_0", T(0, 2, 3),          other(0, 3, 4)).raises(RuntimeError),
    Case("mixed_second_3d_k_0",  T(2, 2, 0),          other(2, 0, 4)).raises(RuntimeError),
    Case("mixed_second_3d_n_0",  T(2, 2, 3),          other(2, 3, 0)).raises(RuntimeError),
]

MATMUL = [
    Case("1d_1d",                T(7),                T(7)),
    Case("1d_2d",                T(7),                T(7, 3)),
    Case("2d_1d",                T(5, 7),             T(7)),
    Case("2d_2d",                T(5, 7),             T(7, 3)),
    Case("1d_3d",                T(5),                T(2, 5, 3)),
    Case("3d_1d",                T(2, 3, 5),          T(5)),
    Case("2d_3d",                T(3, 5),             T(2, 5, 4)),
    Case("3d_2d",                T(2, 3, 5),          T(5, 4)).exhaustive(),
    Case("3d_3d",                T(2, 3, 5),          T(2, 5, 4)),
    Case("batch_1_broadcasts",   T(1, 3, 5),          T(2, 5, 4)),
    Case("4d_4d",                T(2, 3, 4, 5),       T(2, 3, 5, 2)),
    Case("4d_3d",                T(2, 3, 1, 5),       T(3, 5, 2)),
    Case("both_broadcast",       T(2, 1, 3, 4),       T(1, 3, 4, 2)),
    Case("5d_5d",                T(2, 2, 3, 2, 3),    T(2, 2, 1, 3, 2)),
    Case("3d_6d",                T(2, 2, 3),          T(2, 1, 2, 1, 3, 2)),
    Case("empty_vectors",        T(0),                T(0)),
    Case("batch_0_broadcasts",   T(0, 2, 3),          T(1, 3, 4)).without("mixed", reason=UNCHECKED),
    Case("3d_2d_k_0",            T(2, 3, 0),          T(0, 4)),
    Case("3d_1d_k_0",            T(2, 3, 0),          T(0)),
    Case("heads_past_tiles",     T(1, 2, 17, 33),     T(1, 2, 33, 18)),
    Case("k_1025",               T(2, 2, 1025),       T(1025, 2)),
    Case("k_32769",              T(1, 32769),         T(32769, 2)).only(MODEL_FLOATS),
    Case("batch_66049",          T(257, 1, 1, 2),     T(257, 2, 1)).only(MODEL_FLOATS),

    Case("0d",                   T(),                 T(3)).raises(RuntimeError),
    Case("vector_mismatch",      T(3),                T(4)).raises(RuntimeError),
    Case("batch_mismatch",       T(2, 2, 3),          T(3, 3, 2)).raises(RuntimeError),
    Case("mixed_empty_vectors",  T(0),                other(0)).raises(RuntimeError),
    Case("mixed_3d_2d_batch_0",  T(0, 2, 3),          other(3, 4)).raises(RuntimeError),
]

# The first operand is the right-hand factor.
REFLECTED = [
    Case("2d_2d",                T(7, 3),             T(5, 7)).exhaustive(),
    Case("square",               T(3, 3),             T(3, 3)),
    Case("vector_by_batch",      T(2, 5, 3),          T(5)),
    Case("both_broadcast",       T(1, 3, 4, 2),       T(2, 1, 3, 4)),
    Case("k_0",                  T(0, 4),             T(2, 0)),
    Case("inner_mismatch",       T(2, 3),             T(3, 4)).raises(RuntimeError),
]
# fmt: on

RECORDS = [
    OpInfo("mm", cases=MM + MATRIX_ERRORS, dtypes=NUMBERS, accuracy="accumulated", oracle=np.matmul, one_dtype=True),
    OpInfo(
        "bmm", cases=BMM + BATCH_DTYPE_ERRORS, dtypes=NUMBERS, accuracy="accumulated", oracle=np.matmul, one_dtype=True
    ),
    OpInfo(
        "matmul",
        cases=MATMUL + MATRIX_ERRORS + BATCH_DTYPE_ERRORS,
        dtypes=NUMBERS,
        accuracy="accumulated",
        operator=operator.matmul,
        oracle=np.matmul,
        one_dtype=True,
    ),
    OpInfo(
        "__rmatmul__",
        cases=REFLECTED,
        dtypes=NUMBERS,
        accuracy="accumulated",
        oracle=lambda b, a: a @ b,
        one_dtype=True,
    ),
]
