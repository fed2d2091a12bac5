"""Variances, covariances and vector norms."""

from math import inf

import torch

from opinfo import COMPLEX, FLOATS, HALVES, Case, OpInfo, T, real_dtype

from ._dtypes import INEXACT, NUMBERS
from ._reductions import ALONG_DIM, REDUCED_DIM, with_zeros

CONSTANT = "the variance of many equal values is only the rounding error of their mean"
KINKED = {"expanded": "the deviation of equal values has no derivative"}

# fmt: off
MOMENTS = [
    *ALONG_DIM,
    Case("keepdim",         T(2, 3, 5),    dim=-2, keepdim=True),
    Case("bad_dim",         T(2, 3),       dim=2).raises(IndexError),
    Case("whole",           T(3, 5)),
    Case("whole_0d",        T()),
    Case("plane",           T(2, 3, 4, 5), dim=(-2, -1), keepdim=True),
    Case("apart_unordered", T(3, 2, 5),    dim=(2, 0)),
    Case("repeated_dim",    T(2, 3),       dim=(1, -1)).raises(RuntimeError),
    Case("empty_dim",       T(3, 0),       dim=1),
    Case("whole_empty",     T(0, 3)),
    Case("length_33",       T(33, 5),      dim=0).without("expanded", reason=CONSTANT),
    Case("length_1025",     T(2, 1025),    dim=-1).without("expanded", reason=CONSTANT),
    Case("population",      T(3, 5),       dim=1, correction=0, keepdim=True),
    Case("fractional",      T(5, 3),       dim=0, correction=1.5),
    Case("no_freedom_left", T(2, 3),       dim=1, correction=5)
    .without("expanded", "ties", reason="equal values give 0/0, or infinity if their mean is rounded"),
    Case("biased",          T(3, 5),       dim=1, unbiased=False),
]
MOMENT_EDGES = [
    Case("size_1_dim",          T(3, 1, 5),          dim=1),
    Case("size_1_population",   T(3, 1, 5),          dim=1, correction=0),
    Case("all_but_channels",    T(2, 3, 4, 5),       dim=(0, 2, 3), correction=0),
    Case("6d_alternate",        T(2, 2, 3, 2, 1, 2), dim=(1, 3, 5), correction=2),
    Case("negative_correction", T(3, 5),             dim=-1, correction=-1),
    Case("whole_biased",        T(3, 5),             unbiased=False),
    Case("none_keepdim",        T(2, 3, 2),          dim=None, correction=None, keepdim=True),
    Case("constant",            T(2, 37, values=3, grad=False), dim=1),
    Case("squares_past_float16", T(2, 67, low=-200, high=200), dim=1).only(FLOATS).without("expanded", reason=CONSTANT),
    Case("whole_65537",         T(65537)).only(torch.float16, torch.float32).without("expanded", reason=CONSTANT),
    Case("integer_input",       T(2, 3, dtype=torch.int64)).only(torch.float32).raises(RuntimeError),
]

VECTOR_NORM = [
    *REDUCED_DIM,
    Case("whole",                T(3, 5)),
    Case("whole_0d",             T()),
    Case("plane",                T(2, 3, 4, 5), dim=(-2, -1), keepdim=True),
    Case("apart_unordered",      T(3, 2, 5),    dim=(2, 0)),
    Case("repeated_dim",         T(2, 3),       dim=(1, -1)).raises(RuntimeError),
    Case("empty_dim",            T(3, 0),       dim=1),
    Case("whole_empty",          T(0, 3)),
    Case("order_0",              T(3, 5, make=with_zeros), ord=0, dim=1),
    Case("order_1",              T(2, 3, 4, 5), ord=1, dim=(1, 3), keepdim=True),
    Case("order_3",              T(3, 5),       ord=3, dim=0),
    Case("order_half",           T(3, 5),       ord=0.5, dim=1),
    Case("order_minus_1",        T(3, 5),       ord=-1, dim=1),
    Case("order_minus_2.5",      T(3, 5),       ord=-2.5),
    Case("order_inf",            T(3, 37),      ord=inf, dim=1),
    Case("order_minus_inf",      T(5, 3),       ord=-inf, dim=0, keepdim=True),
    Case("size_1_order_0",       T(3, 1),       ord=0, dim=1),
    Case("size_1_order_3",       T(3, 1),       ord=3, dim=1),
    Case("whole_keepdim",        T(2, 3, 2),    keepdim=True),
    Case("zero_row",             T(values=[[0, 0, 0], [3, 0, -4]]), dim=1),
    Case("squares_past_float16", T(2, 67, low=200, high=400), dim=1).only(FLOATS),
    Case("as_float32",           T(3, 5),       dim=1, dtype=torch.float32).only(HALVES, torch.float32),
    Case("as_float64",           T(3, 5),       ord=1, dtype=torch.float64).only(FLOATS),
    Case("as_complex128",        T(3, 5),       dim=0, dtype=torch.complex128).only(COMPLEX),
    Case("whole_65537",          T(65537)).only(torch.float16, torch.float32),
    Case("empty_order_inf",      T(3, 0),       ord=inf, dim=1).raises(RuntimeError),
    Case("integer_input",        T(2, 3, dtype=torch.int64)).only(torch.float32).raises(RuntimeError),
]
NORM = [
    *REDUCED_DIM,
    Case("whole",                T(3, 5)),
    Case("whole_0d",             T()),
    Case("plane",                T(2, 3, 4, 5), dim=(-2, -1), keepdim=True),
    Case("apart_unordered",      T(3, 2, 5),    dim=(2, 0)),
    Case("repeated_dim",         T(2, 3),       dim=(1, -1)).raises(RuntimeError),
    Case("empty_dim",            T(3, 0),       dim=1),
    Case("whole_empty",          T(0, 3)),
    Case("order_0",              T(3, 5, make=with_zeros), p=0, dim=1),
    Case("order_1",              T(2, 3, 4, 5), p=1, dim=(1, 3), keepdim=True),
    Case("order_3",              T(3, 5),       p=3, dim=0),
    Case("order_half",           T(3, 5),       p=0.5, dim=1),
    Case("order_minus_1",        T(3, 5),       p=-1, dim=1),
    Case("order_minus_2.5",      T(3, 5),       p=-2.5),
    Case("order_inf",            T(3, 37),      p=inf, dim=1),
    Case("order_minus_inf",      T(5, 3),       p=-inf, dim=0, keepdim=True),
    Case("size_1_order_0",       T(3, 1),       p=0, dim=1),
    Case("size_1_order_3",       T(3, 1),       p=3, dim=1),
    Case("whole_keepdim",        T(2, 3, 2),    keepdim=True),
    Case("zero_row",             T(values=[[0, 0, 0], [3, 0, -4]]), dim=1),
    Case("squares_past_float16", T(2, 67, low=200, high=400), dim=1).only(FLOATS),
    Case("as_float32",           T(3, 5),       dim=1, dtype=torch.float32).only(HALVES, torch.float32),
    Case("as_float64",           T(3, 5),       p=1, dtype=torch.float64).only(FLOATS),
    Case("as_complex128",        T(3, 5),       dim=0, dtype=torch.complex128).only(COMPLEX),
    Case("whole_65537",          T(65537)).only(torch.float16, torch.float32),
    Case("empty_order_inf",      T(3, 0),       p=inf, dim=1).raises(RuntimeError),
    Case("integer_input",        T(2, 3, dtype=torch.int64)).only(torch.float32).raises(RuntimeError),
]

NUCLEAR = [
    Case("matrix",              T(3, 5),             p="nuc").exhaustive(),
    Case("batch",               T(3, 2, 4),          p="nuc", dim=(0, 2), keepdim=True),
    Case("vector",              T(3),                p="nuc").raises(RuntimeError),
]
DIST = [
    Case("default",             T(3, 5),             T(3, 5)).exhaustive(),
    Case("0d",                  T(),                 T()),
    Case("broadcast_order_1",   T(3, 1, 5),          T(2, 1), p=1),
    Case("order_0",             T(values=[1, 2, 3], grad=False), T(values=[1, 0, 3], grad=False), p=0),
    Case("order_3.5",           T(37),               T(37), p=3.5),
    Case("order_inf",           T(7),                T(7), p=inf),
    Case("order_minus_inf",     T(7),                T(), p=-inf),
    Case("empty",               T(0, 3),             T(3)),
]
RENORM = [
    Case("rows",                T(5, 3),             p=2, dim=0, maxnorm=4).exhaustive(),
    Case("4d_order_1",          T(2, 3, 4, 5),       p=1, dim=1, maxnorm=79),
    Case("order_inf",           T(3, 5),             p=inf, dim=-1, maxnorm=2.75),
    Case("order_half",          T(2, 37),            p=0.5, dim=0, maxnorm=1),
    Case("maxnorm_0",           T(3, 5),             p=2, dim=1, maxnorm=0),
    Case("empty",               T(0, 3),             p=2, dim=0, maxnorm=1),
    Case("vector",              T(3),                p=2, dim=0, maxnorm=1).raises(RuntimeError),
    Case("order_0",             T(2, 3),             p=0, dim=0, maxnorm=1).raises(RuntimeError),
    Case("negative_maxnorm",    T(2, 3),             p=2, dim=0, maxnorm=-1).raises(RuntimeError),
]
OBSERVATIONS = [
    Case("variables",           T(3, 7)).exhaustive(),
    Case("one_variable",        T(7)),
    Case("observations_67",     T(2, 67)),
    Case("no_variables",        T(0, 3)),
    Case("3d",                  T(2, 2, 3)).raises(RuntimeError),
]
FREQUENCIES = T(5, dtype=torch.int64, low=1, high=4)
WEIGHTS = T(5, dtype=real_dtype, low=0.5, high=2, grad=False)
COV = [
    Case("population",          T(3, 5),             correction=0),
    Case("frequencies",         T(3, 5),             fweights=FREQUENCIES),
    Case("weights",             T(3, 5),             aweights=WEIGHTS).only(INEXACT),
    Case("both_weights",        T(3, 5),             correction=2, fweights=FREQUENCIES, aweights=WEIGHTS)
        .only(INEXACT),
    Case("negative_frequency",  T(3, 2),             fweights=T(values=[3, -1], dtype=torch.int64))
        .raises(RuntimeError),
]

WRAPPING = dict.fromkeys(["extreme", "wide"], "the sum of the observations wraps round in int64")

RECORDS = [
    OpInfo("var",                cases=MOMENTS + MOMENT_EDGES, dtypes=INEXACT, accuracy="accumulated"),
    OpInfo("std",                cases=MOMENTS + MOMENT_EDGES, dtypes=INEXACT, accuracy="accumulated", without=KINKED),
    OpInfo("var_mean",           cases=MOMENTS,                dtypes=INEXACT, accuracy="accumulated"),
    OpInfo("std_mean",           cases=MOMENTS,                dtypes=INEXACT, accuracy="accumulated", without=KINKED),
    OpInfo("linalg.vector_norm", cases=VECTOR_NORM,            dtypes=INEXACT, accuracy="accumulated"),
    OpInfo("norm",               cases=NORM,                   dtypes=INEXACT, accuracy="accumulated"),
    OpInfo("dist",               cases=DIST,                   dtypes=INEXACT, accuracy="accumulated"),
    OpInfo("renorm",             cases=RENORM,                 dtypes=INEXACT, accuracy="accumulated"),
    OpInfo("cov",                cases=OBSERVATIONS + COV,     dtypes=NUMBERS, accuracy="accumulated",
           without=WRAPPING),
    OpInfo("corrcoef",           cases=OBSERVATIONS,           dtypes=NUMBERS, accuracy="accumulated",
           without=WRAPPING | {"expanded": "a constant variable gives 0 / 0"}),
    # An SVD rounds at every one of its rotations.
    OpInfo("norm", variant="nuclear", cases=NUCLEAR,           dtypes=INEXACT - HALVES, accuracy="accumulated", ulps=32,
           without={"values": "an SVD need not converge on them", "expanded": "a singular matrix has no gradient"}),
]
# fmt: on
