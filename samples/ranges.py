"""Tensors whose elements follow from their position: ranges, identity matrices and the indices of triangles."""

from typing import Any

import numpy as np
import torch

from opinfo import COMPLEX, DEVICE, DTYPE, FLOATS, HALVES, INTS, Case, OpInfo, T

from ._dtypes import FULL_FLOATS, INEXACT, NUMBERS, REAL

SIGNED = NUMBERS - {torch.uint8}
WIDE = frozenset({torch.int32, torch.int64, torch.float32, torch.float64})

# fmt: off
ARANGE = [
    Case("end",                67,                                 dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("start",              3,         20,                      dtype=DTYPE, device=DEVICE),
    Case("step",               1,         100,          7,         dtype=DTYPE, device=DEVICE),
    Case("step_reaches_end",   2,         20,           3,         dtype=DTYPE, device=DEVICE),
    Case("step_past_end",      2,         5,            10,        dtype=DTYPE, device=DEVICE),
    Case("descending",         100,       3,            -6,        dtype=DTYPE, device=DEVICE),
    Case("through_zero",       -9,        10,           2,         dtype=DTYPE, device=DEVICE).only(SIGNED),
    Case("negative",           -3,        -20,          -4,        dtype=DTYPE, device=DEVICE).only(SIGNED),
    Case("empty",              0,                                  dtype=DTYPE, device=DEVICE),
    Case("empty_at_start",     5,         5,            -1,        dtype=DTYPE, device=DEVICE),
    Case("one_element",        1,                                  dtype=DTYPE, device=DEVICE),
    Case("fractional_end",     5.5,                                dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("fractional_step",    0,         1,            0.1,       dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("fractions",          -1.25,     3.5,          0.375,     dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("fractions_downward", 2.5,       0.1,          -0.3,      dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("whole_floats",       1.0,       9.0,          2.0,       dtype=DTYPE, device=DEVICE),
    Case("length_1025",        1025, dtype=DTYPE, device=DEVICE).only(WIDE | HALVES | {torch.int16}),
    # Adding the step again and again would stall at 2048 in float16, and drift in float32.
    Case("length_4099",        4099,                               dtype=DTYPE, device=DEVICE).only(HALVES),
    Case("many_small_steps",   0,         40.005,       0.01,      dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("length_65537",       65537,                              dtype=DTYPE, device=DEVICE).only(WIDE),
    Case("past_float32",       2**24,     2**24 + 9,               dtype=DTYPE, device=DEVICE)
        .only(torch.int32, torch.int64, torch.float64),
    Case("past_int32",         2**31 - 3, 2**31 + 4,               dtype=DTYPE, device=DEVICE).only(torch.int64),
    Case("past_float64",       2**53,     2**53 + 8,               dtype=DTYPE, device=DEVICE).only(torch.int64),
    Case("step_past_int32",    0,         2**40,        2**37 + 1, dtype=DTYPE, device=DEVICE).only(torch.int64),
    Case("length_2_24",        2**24 + 3, dtype=DTYPE, device=DEVICE).only(torch.int32).large(),
    Case("zero_step",          0,         5,            0,         dtype=DTYPE, device=DEVICE).raises(RuntimeError),
    Case("wrong_direction",    5,         0,            1,         dtype=DTYPE, device=DEVICE).raises(RuntimeError),
    Case("wrong_way_down",     0,         5,            -1,        dtype=DTYPE, device=DEVICE).raises(RuntimeError),
    Case("infinite_end",       0,         float("inf"), dtype=DTYPE, device=DEVICE).only(FLOATS).raises(RuntimeError),
]
INFERRED = [
    Case("infers_long",        2,       9,          device=DEVICE).only(torch.int64),
    Case("infers_float",       2,       9,          0.5, device=DEVICE).only(torch.float32),
]
# Integer rows have steps that floats hold exactly, so that no rounding decides what is cut off.
LINSPACE = [
    Case("whole_steps",         0,     66,        67,    dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("descending",          100,   4,         13,    dtype=DTYPE, device=DEVICE),
    Case("through_zero",        -8,    8,         5,     dtype=DTYPE, device=DEVICE).only(SIGNED),
    Case("half_steps",          0,     5,         11,    dtype=DTYPE, device=DEVICE),
    Case("negative_half_steps", -5,    0,         11,    dtype=DTYPE, device=DEVICE).only(SIGNED),
    Case("no_steps",            0,     5,         0,     dtype=DTYPE, device=DEVICE).only(NUMBERS),
    Case("one_step",            3,     9,         1,     dtype=DTYPE, device=DEVICE).only(NUMBERS),
    Case("two_steps",           3,     9,         2,     dtype=DTYPE, device=DEVICE),
    Case("constant",            3,     3,         5,     dtype=DTYPE, device=DEVICE),
    Case("unit",                0,     1,         50,    dtype=DTYPE, device=DEVICE).only(INEXACT),
    Case("fractions",           -0.7,  1.3,       18,    dtype=DTYPE, device=DEVICE).only(INEXACT),
    Case("steps_1025",          1,     2,         1025,  dtype=DTYPE, device=DEVICE).only(INEXACT),
    Case("steps_65537",         1e-4,  0.02,      65537, dtype=DTYPE, device=DEVICE).only(torch.float32),
    Case("complex_ends",        1j,    2 - 3j,    9,     dtype=DTYPE, device=DEVICE).only(COMPLEX),
    Case("past_float32",        2**24, 2**24 + 8, 9,     dtype=DTYPE, device=DEVICE)
        .only(torch.int32, torch.int64, torch.float64),
    Case("tensor_ends",         T(values=2, grad=False), T(values=10, grad=False), 5, dtype=DTYPE, device=DEVICE),
    Case("negative_steps",      0,     1,         -1,    dtype=DTYPE, device=DEVICE).raises(RuntimeError),
]
LOGSPACE = [
    Case("decades",        -2, 3,  19,   dtype=DTYPE, device=DEVICE).only(INEXACT).exhaustive(),
    Case("base_two",       0,  6,  7,    base=2, dtype=DTYPE, device=DEVICE),
    Case("descending",     2,  -1, 10,   base=3.5, dtype=DTYPE, device=DEVICE).only(INEXACT),
    Case("base_below_one", 0,  4,  9,    base=0.5, dtype=DTYPE, device=DEVICE).only(INEXACT),
    Case("negative_base",  0,  4,  5,    base=-2, dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("no_steps",       0,  1,  0,    dtype=DTYPE, device=DEVICE).only(NUMBERS),
    Case("one_step",       1,  3,  1,    base=2, dtype=DTYPE, device=DEVICE).only(NUMBERS),
    Case("steps_1025",     0,  1,  1025, dtype=DTYPE, device=DEVICE).only(FULL_FLOATS),
    Case("negative_steps", 0,  1,  -1,   dtype=DTYPE, device=DEVICE).raises(RuntimeError),
]
EYE = [
    Case("square",           5,          dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("wide",             3,    7,    dtype=DTYPE, device=DEVICE),
    Case("tall",             7,    3,    dtype=DTYPE, device=DEVICE),
    Case("one",              1,          dtype=DTYPE, device=DEVICE),
    Case("empty",            0,          dtype=DTYPE, device=DEVICE),
    Case("no_columns",       3,    0,    dtype=DTYPE, device=DEVICE),
    Case("no_rows",          0,    3,    dtype=DTYPE, device=DEVICE),
    Case("size_33",          33,         dtype=DTYPE, device=DEVICE),
    Case("size_257",         257,        dtype=DTYPE, device=DEVICE).only(torch.float32, torch.bfloat16),
    Case("columns_1025",     2,    1025, dtype=DTYPE, device=DEVICE),
    Case("rows_1025",        1025, 2,    dtype=DTYPE, device=DEVICE),
    Case("negative_rows",    -1,         dtype=DTYPE, device=DEVICE).raises(RuntimeError),
    Case("negative_columns", 2,    -1,   dtype=DTYPE, device=DEVICE).raises(RuntimeError),
]
TRIANGLE = [
    Case("square",        5,    5,  dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("wide",          3,    7,  dtype=DTYPE, device=DEVICE),
    Case("tall",          7,    3,  dtype=DTYPE, device=DEVICE),
    Case("above",         5,    6,  offset=2, dtype=DTYPE, device=DEVICE),
    Case("below",         6,    5,  offset=-2, dtype=DTYPE, device=DEVICE),
    Case("tall_above",    7,    3,  offset=1, dtype=DTYPE, device=DEVICE),
    Case("wide_below",    3,    7,  offset=-1, dtype=DTYPE, device=DEVICE),
    Case("far_above",     3,    4,  offset=9, dtype=DTYPE, device=DEVICE),
    Case("far_below",     3,    4,  offset=-9, dtype=DTYPE, device=DEVICE),
    Case("no_rows",       0,    3,  dtype=DTYPE, device=DEVICE),
    Case("no_columns",    3,    0,  offset=1, dtype=DTYPE, device=DEVICE),
    Case("size_67",       67,   65, dtype=DTYPE, device=DEVICE),
    Case("rows_1025",     1025, 2,  offset=-1000, dtype=DTYPE, device=DEVICE),
    Case("negative_rows", -1,   3,  dtype=DTYPE, device=DEVICE).raises(RuntimeError),
]
# fmt: on


def numpy_arange(*bounds: Any, **_: Any) -> Any:
    """NumPy's own arange lets the step's rounding error grow."""
    start, step = bounds[0] if len(bounds) > 1 else 0, bounds[2] if len(bounds) > 2 else 1
    return start + step * np.arange(len(np.arange(*bounds)))


def numpy_linspace(start: Any, end: Any, steps: int, **_: Any) -> Any:
    return np.linspace(start, end, steps)


def numpy_logspace(start: float, end: float, steps: int, base: float = 10, **_: Any) -> Any:
    return base ** np.linspace(start, end, steps)


# fmt: off
RECORDS = [
    # Near zero, start + i * step subtracts numbers as large as the ends, here and in linspace.
    OpInfo("arange",       cases=ARANGE + INFERRED, dtypes=REAL & NUMBERS, accuracy="elementwise",
           cancels=True, oracle=numpy_arange),
    OpInfo("linspace",     cases=LINSPACE, dtypes=NUMBERS, accuracy="elementwise", cancels=True, oracle=numpy_linspace,
           without={"mixed": "The ends only supply numbers.", "scalar": "Other ends give fractional steps."}),
    # The power multiplies the rounding error of its exponent by exponent * log(base), up to 7 here.
    OpInfo("logspace",     cases=LOGSPACE, dtypes=NUMBERS, accuracy="elementwise", ulps=32, oracle=numpy_logspace),
    OpInfo("eye",          cases=EYE, oracle=lambda *size, **_: np.eye(*size)),
    OpInfo("tril_indices", cases=TRIANGLE, dtypes=INTS - {torch.uint8, torch.int8, torch.int16},
           oracle=lambda rows, columns, offset=0, **_: np.stack(np.tril_indices(rows, offset, columns))),
    OpInfo("triu_indices", cases=TRIANGLE, dtypes=INTS - {torch.uint8, torch.int8, torch.int16},
           oracle=lambda rows, columns, offset=0, **_: np.stack(np.triu_indices(rows, offset, columns))),
]
# fmt: on
