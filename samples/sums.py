"""Sums, means and products."""

from math import inf, nan

import numpy as np
import torch

from opinfo import BOOL, COMPLEX, FLOATS, HALVES, INTS, Case, OpInfo, T

from ._dtypes import INEXACT, NUMBERS, REAL, TILED
from ._reductions import ALONG_DIM, REDUCED_DIM, REDUCED_DIM_TO_65537, in_int64, near_one, reducing, with_zeros

numpy_nansum = reducing(in_int64(np.nansum))

# fmt: off
SUM_AND_MEAN = [
    *REDUCED_DIM_TO_65537,
    Case("whole",            T(3, 5)),
    Case("whole_0d",         T()),
    Case("whole_5d",         T(2, 3, 1, 2, 3)),
    Case("whole_1025",       T(1025)),
    Case("plane",            T(2, 3, 4, 5),       dim=(-2, -1), keepdim=True),
    Case("apart_unordered",  T(3, 2, 5),          dim=(2, 0)),
    Case("repeated_dim",     T(2, 3),             dim=(1, -1)).raises(RuntimeError),
    Case("all_but_channels", T(2, 3, 4, 5),       dim=(0, 2, 3)),
    Case("every_dim",        T(3, 5),             dim=(0, 1), keepdim=True),
    Case("no_dims",          T(3, 5),             dim=()),
    Case("6d_alternate",     T(2, 2, 3, 2, 1, 2), dim=(1, 3, 5)),
    Case("one_bad_dim",      T(2, 3),             dim=(0, -3)).raises(IndexError),
    Case("empty_dim",        T(3, 0),             dim=1),
    Case("whole_empty",      T(0, 3)),
    Case("none_keepdim",     T(2, 3, 2),          dim=None, keepdim=True),
    Case("empty_among_dims", T(2, 0, 3),          dim=(0, 1), keepdim=True),
    Case("as_float32",       T(3, 37),            dim=1, dtype=torch.float32).only(REAL),
    Case("whole_as_float16", T(3, 5),             dtype=torch.float16).only(FLOATS),
    Case("as_float64",       T(5, 3),             dim=0, keepdim=True, dtype=torch.float64).only(REAL),
    Case("as_complex64",     T(3, 5, grad=False), dim=1, dtype=torch.complex64).only(torch.float32, COMPLEX),
    # A half-precision accumulator stops growing long before the end.
    Case("positive_columns", T(4099, 2, low=0.5, high=1), dim=0).only(HALVES, torch.float32),
    Case("whole_positive",   T(257, 257, low=0, high=1)).only(TILED),
    Case("columns_32769",    T(32769, 2),         dim=0).only(torch.float32),
    Case("9d",               T(2, 1, 2, 2, 1, 2, 2, 2, 2), dim=(0, 3, 6, 8)),
    Case("past_2_24",        T(2**24 + 3, low=0, high=2)).only(torch.float32, torch.int32).large(),
]
SUM = [
    # Enough long sums to measure their noise, which a tree of additions in the half dtype only triples.
    Case("many_long_sums",      T(160, 1025),        dim=1).only(HALVES),
    Case("as_int32",           T(3, 5),                       dim=1, dtype=torch.int32).only(INTS, BOOL),
    Case("wraps_in_int8",      T(3, 67),                      dim=1, dtype=torch.int8).only(INTS),
    Case("truncates_first",    T(3, 5, low=-4, grad=False),   dim=1, dtype=torch.int64).only(FLOATS),
    Case("as_bool",            T(values=[[1, -1], [0, 0]], grad=False), dim=1, dtype=torch.bool).only(REAL),
    Case("past_float16_range", T(67, low=2000, high=4000),    dtype=torch.float32).only(torch.float16),
    Case("dtype_of_out",       T(3, 37, grad=False),          dim=1, out=T(3, dtype=torch.float32, mutated=True))
        .only(REAL),
    Case("opposite_infs",      T(values=[[inf, -inf, 1], [inf, inf, 1]]), dim=1).only(FLOATS),
    Case("past_2_31",          T(2**31 + 1)).only(torch.uint8).large(),
    Case("rows_past_2_31",     T(2**16 + 1, 2**15),           dim=1).only(torch.uint8).large(),
]
MEAN = [
    Case("sum_past_float16",   T(2, 67, low=2000, high=4000), dim=1).only(FLOATS),
    Case("integer_input",      T(2, 3, dtype=torch.int64)).only(torch.float32).raises(RuntimeError),
    Case("integer_dtype",      T(2, 3),                       dim=1, dtype=torch.int64).raises(RuntimeError),
]
MEAN_OF_INTEGERS = [
    Case("rows",  T(3, 37), dim=1, dtype=torch.float32).only(INTS, BOOL).exhaustive(),
    Case("whole", T(3, 5),  dtype=torch.float32).only(INTS, BOOL),
]
SKIPPING_NAN = [
    *REDUCED_DIM,
    Case("whole",            T(3, 5)),
    Case("whole_0d",         T()),
    Case("plane",            T(2, 3, 4, 5), dim=(-2, -1), keepdim=True),
    Case("apart_unordered",  T(3, 2, 5),    dim=(2, 0)),
    Case("repeated_dim",     T(2, 3),       dim=(1, -1)).raises(RuntimeError),
    Case("empty_dim",        T(3, 0),       dim=1),
    Case("whole_empty",      T(0, 3)),
    Case("some_and_all_nan", T(values=[[1, nan, 2], [nan, nan, nan], [nan, -inf, 3]]), dim=1).only(FLOATS),
    Case("as_float32",       T(3, 5),       dim=1, dtype=torch.float32).only(REAL),
]
PROD = [
    *ALONG_DIM,
    Case("columns",             T(6, 5),             dim=0),
    Case("size_1_dim",          T(3, 1, 5),          dim=1),
    Case("5d_last",             T(2, 3, 2, 2, 3),    dim=-1),
    Case("6d_middle",           T(2, 2, 3, 1, 2, 2), dim=2),
    Case("keepdim",             T(2, 3, 5),          dim=-2, keepdim=True),
    Case("0d_keepdim",          T(),                 dim=-1, keepdim=True),
    Case("4d_keepdim",          T(2, 5, 3, 2),       dim=2, keepdim=True),
    Case("empty_inner_keepdim", T(2, 3, 0),          dim=0, keepdim=True),
    Case("empty_dim",           T(3, 0),             dim=1),
    Case("whole_empty",         T(0, 3)),
    Case("bad_dim",             T(2, 3),             dim=2).raises(IndexError),
    Case("whole",               T(2, 3)),
    Case("whole_0d",            T()),
    Case("whole_5d",            T(2, 3, 1, 2, 3, make=near_one)).only(INEXACT),
    Case("length_33",           T(33, 5, make=near_one), dim=0).only(INEXACT),
    Case("length_1025",         T(2, 1025, make=near_one), dim=1).only(INEXACT),
    Case("ends_1025",           T(2, 1025, values=[3, *[1] * 1023, -5]), dim=1).only(INEXACT),
    Case("signs_1025",          T(1025, make=lambda x: x % 2 * 2 - 1)).only(INTS),
    # The gradient takes another formula with no zero, one zero and several.
    Case("zeros",               T(values=[[2, 3, 4], [2, 0, 3], [0, 5, 0]]), dim=1),
    Case("whole_one_zero",      T(values=[[2, 3], [0, 5]])),
    Case("as_float32",          T(3, 4),             dim=1, dtype=torch.float32).only(REAL),
    Case("whole_as_int32",      T(2, 3),             dtype=torch.int32).only(INTS, BOOL),
]
COUNT_NONZERO = [
    Case("rows",        T(5, 7),                           dim=1).exhaustive(),
    Case("0d",          T()),
    Case("whole",       T(3, 5, make=with_zeros)),
    Case("4d_channels", T(2, 3, 4, 5, make=with_zeros),    dim=1),
    Case("5d_apart",    T(2, 3, 2, 2, 3, make=with_zeros), dim=(-1, 0, 2)),
    Case("length_4099", T(4099, make=with_zeros),          dim=0),
    Case("imaginary",   T(values=[1j, 0, 1, 1 - 1j])).only(COMPLEX),
    Case("empty_dim",   T(3, 0),                           dim=1),
    Case("whole_empty", T(0, 3)),
    Case("bad_dim",     T(2, 3),                           dim=2).raises(IndexError),
]
TRACE = [
    Case("square",             T(5, 5)).exhaustive(),
    Case("wide",               T(3, 7)),
    Case("tall",               T(7, 3)),
    Case("one",                T(1, 1)),
    Case("empty",              T(0, 3)),
    Case("size_33",            T(33, 33)),
    Case("3d",                 T(2, 2, 2)).raises(RuntimeError),
]
SUM_TO_SIZE = [
    Case("columns",            T(5, 7),                       (1, 7)).exhaustive(),
    Case("leading_and_inner",  T(2, 3, 4, 5),                 (3, 1, 5)),
    Case("to_0d",              T(3, 5),                       ()),
    Case("same",               T(3, 5),                       (3, 5)),
    Case("empty",              T(0, 3),                       (1, 3)),
    Case("not_expandable",     T(3, 5),                       (2, 5)).raises(RuntimeError),
    Case("more_dims",          T(3),                          (1, 3)).raises(RuntimeError),
]
LOGSUMEXP = [
    *REDUCED_DIM,
    Case("columns",         T(6, 5),             dim=0),
    Case("size_1_dim",      T(3, 1, 5),          dim=1),
    Case("5d_last",         T(2, 3, 2, 2, 3),    dim=-1),
    Case("6d_middle",       T(2, 2, 3, 1, 2, 2), dim=2),
    Case("plane",           T(2, 3, 4, 5),       dim=(-2, -1), keepdim=True),
    Case("apart_unordered", T(3, 2, 5),          dim=(2, 0)),
    Case("repeated_dim",    T(2, 3),             dim=(1, -1)).raises(RuntimeError),
    Case("empty_dim",       T(3, 0),             dim=1),
    Case("infinities",      T(values=[[-inf, -inf], [inf, inf], [-inf, 1], [inf, -inf]]), dim=1).only(FLOATS),
    Case("very_negative",   T(3, 5, low=-1000, high=-990), dim=1).only(FLOATS),
    Case("length_32769",    T(32769),            dim=0).only(torch.float16, torch.float32),
]

# `row.only` keeps out dtypes that an operator accepts only where it has nothing to do, as on a 0-dim tensor.
RECORDS = [
    OpInfo("sum",           cases=SUM_AND_MEAN + SUM, accuracy="accumulated", oracle=reducing(in_int64(np.sum))),
    OpInfo("mean",          cases=[row.only(INEXACT) for row in SUM_AND_MEAN + MEAN], dtypes=INEXACT,
           accuracy="accumulated"),
    OpInfo("mean", variant="integers", cases=MEAN_OF_INTEGERS, dtypes=INTS | BOOL, accuracy="accumulated"),
    OpInfo("nansum",        cases=SKIPPING_NAN,       dtypes=REAL, accuracy="accumulated", oracle=numpy_nansum),
    OpInfo("nanmean",       cases=SKIPPING_NAN,       dtypes=FLOATS, accuracy="accumulated"),
    OpInfo("prod",          cases=PROD,               accuracy="accumulated", oracle=reducing(in_int64(np.prod))),
    OpInfo("count_nonzero", cases=COUNT_NONZERO,      oracle=reducing(np.count_nonzero)),
    OpInfo("trace",         cases=TRACE,              dtypes=NUMBERS, accuracy="accumulated",
           oracle=in_int64(np.trace)),
    OpInfo("sum_to_size",   cases=SUM_TO_SIZE,        accuracy="accumulated"),
    OpInfo("logsumexp",     cases=LOGSUMEXP,          accuracy="accumulated"),
]
# fmt: on
