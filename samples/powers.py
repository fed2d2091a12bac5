"""Powers, with tensors and scalars as exponents and as bases."""

import operator

import torch

from opinfo import COMPLEX, FLOATS, INTS, Case, OpInfo, T

from ._binary import BINARY_TO_5D, EDGE_PAIRS
from ._dtypes import INEXACT, NUMBERS, TILED

SIGNED_INTS = INTS - {torch.uint8}


def base(*shape: int) -> T:
    return T(*shape, low=0.25, high=4)


def exponent(*shape: int, on_cpu: bool = False) -> T:
    """Integer powers stay within every dtype."""
    return T(*shape, low=0, high=4, on_cpu=on_cpu)


# fmt: off
TENSORS = [
    Case("vector",            T(67),               T(67)).only(FLOATS).exhaustive(),
    Case("small_powers",      T(67, low=-4, high=5), exponent(67)).only(INTS | COMPLEX).exhaustive(),
    Case("0d_exponent",       base(19),            exponent()),
    Case("0d_base",           base(),              exponent(7)),
    Case("0d_both",           base(),              exponent()),
    Case("exponent_on_cpu",   base(5),             exponent(on_cpu=True)),
    Case("4d",                base(2, 3, 2, 5),    exponent(2, 3, 2, 5)),
    Case("5d_broadcast_both", base(2, 1, 3, 1, 2), exponent(3, 1, 2, 2)),
    Case("empty",             T(0, 3),             T(3)),
    Case("length_1025",       base(1025),          exponent(1025)),
    # exp(y * log(x)) gets these wrong.
    Case("whole_exponents",   T(5, 7),             T(values=[-3, -2, -1, 0, 1, 2, 3], grad=False)).only(INEXACT),
    EDGE_PAIRS,
    Case("zero_base",         T(values=[0, 0, 0, 2]), T(values=[0, 1, 2, 0])).only(INTS | FLOATS),
    Case("past_float32",      T(values=[3, 7, -5, 2]), T(values=[19, 11, 13, 30])).only(torch.int32, torch.int64),
    Case("past_float64",      T(values=[3, -7, 2]), T(values=[39, 21, 62])).only(torch.int64),
    Case("negative_exponents", T(values=[[1], [-1], [2], [-3]]), T(values=[-1, -2, -3])).only(SIGNED_INTS),
    Case("mismatched",        T(2, 3),             T(2)).raises(RuntimeError),
]
# Kernels replace each of these exponents with a cheaper formula.
SCALAR_EXPONENTS = [
    Case("square",            T(2, 3, 2, 5),       2),
    Case("square_float",      T(19),               2.0),
    Case("square_65537",      T(65537),            2).only(TILED),
    Case("cube",              T(19),               3),
    Case("fourth",            T(19),               4),
    Case("seventh",           T(19),               7),
    Case("first",             T(19),               1),
    Case("zeroth",            T(19),               0),
    Case("root",              T(19, low=0, high=9), 0.5),
    Case("inverse_root",      base(19),            -0.5),
    Case("inverse",           T(19),               -1).only(INEXACT),
    Case("inverse_square",    T(19),               -2).only(INEXACT),
    Case("inverse_cube",      T(19),               -3.0),
    Case("fraction",          T(19),               1.75),
    Case("0d_square",         T(),                 2),
    Case("complex_exponent",  base(19),            1 - 0.5j).only(COMPLEX, torch.float32),
    Case("negative_integer",  T(5),                -1).only(INTS).raises(RuntimeError),
]
SCALAR_BASES = [
    Case("base_two",          2,                   exponent(3, 7)),
    Case("base_one",          1,                   T(19)),
    Case("base_zero",         0.0,                 exponent(19)).only(INTS | FLOATS),
    Case("base_negative",     -2,                  T(values=[0, 1, 2, 3, 5], grad=False)).only(NUMBERS - {torch.uint8}),
    Case("base_10000",        10000.0,             T(33, low=0, high=1)).only(INEXACT),
]
REFLECTED = [
    Case("vector",            exponent(19),        base(19)).exhaustive(),
    Case("scalar",            exponent(3, 5),      2),
    Case("fraction",          T(19),               0.75),
]
FLOAT_POWER = [
    Case("scalar_exponent",   T(19),               -2),
    Case("scalar_base",       2.5,                 T(19)),
]
# fmt: on

RECORDS = [
    OpInfo(
        "pow",
        cases=TENSORS + SCALAR_EXPONENTS + SCALAR_BASES,
        accuracy="elementwise",
        operator=operator.pow,
    ),
    OpInfo("__rpow__", cases=REFLECTED, accuracy="elementwise"),
    OpInfo("float_power", cases=BINARY_TO_5D + FLOAT_POWER, accuracy="elementwise"),
]
