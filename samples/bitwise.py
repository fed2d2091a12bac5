"""Bitwise and logical operators of two tensors, and shifts."""

import operator
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, FLOATS, INTS, Case, OpInfo, T

from ._binary import BINARY_TO_5D, BINARY_TO_6D, BINARY_TO_65537


def count(*shape: int, on_cpu: bool = False) -> T:
    """Less than the width of every dtype."""
    return T(*shape, low=0, high=8, on_cpu=on_cpu)


def non_negative_count(x: Any, other: Any) -> dict[int, int]:
    return {1: abs(other)} if isinstance(other, int) else {}


# fmt: off
BITS = [
    Case("scalar",            T(3, 7),        0x55),
    Case("scalar_input",      0x33,           T(19)),
    Case("bool_scalar",       T(19),          True),
    Case("high_word_scalar",  T(19),          0x5A5A_0000_00FF).only(torch.int64),
]
TRUTHS = [
    Case("truth_table",       T(2, 3, 2, 3, values=[[0], [2]]), T(values=[0, 1, 4])),
    Case("fractions",         T(values=[[0.25], [-0.0], [float("nan")]]), T(values=[0.0, -0.5, 1e-4])).only(FLOATS),
    Case("low_bits_zero",     T(values=[[256], [2**32], [0]]), T(values=[0, 2**16, 2**40])).only(torch.int64),
]
SHIFTS = [
    Case("vector",            T(67),          count(67)).exhaustive(),
    Case("0d_count",          T(19),          count()),
    Case("0d_input",          T(),            count(7)),
    Case("count_on_cpu",      T(5),           count(on_cpu=True)),
    Case("4d",                T(2, 3, 2, 5),  count(2, 3, 2, 5)),
    Case("5d_broadcast_both", T(2, 1, 3, 1, 2), count(3, 1, 2, 2)),
    Case("length_1025",       T(1025),        count(1025)),
    Case("empty",             T(0),           count(1)),
    Case("scalar_count",      T(3, 7),        3).only(INTS),
    Case("scalar_input",      77,             count(19)).only(INTS),
    Case("up_to_31",          T(32),          T(values=list(range(32)))).only(torch.int32),
    Case("up_to_63",          T(64),          T(values=list(range(64)))).only(torch.int64),
    Case("scalar_past_32",    T(19),          35).only(torch.int64),
    # Past the width of the input, but not of the promoted type, where it would be undefined.
    Case("past_the_width",    T(5, 1),        T(values=[8, 9, 16, 31, 32, 33, 63], dtype=torch.int64)).only(INTS),
    Case("mismatched",        T(2, 3),        count(2)).raises(RuntimeError),
]
REFLECTED = [
    Case("vector",            T(19),          T(19)).exhaustive(),
    Case("scalar",            T(3, 5),        0x55),
]

RECORDS = [
    OpInfo("bitwise_and",         cases=BINARY_TO_65537 + BITS, dtypes=INTS | BOOL,
           operator=operator.and_, oracle=operator.and_),
    OpInfo("bitwise_or",          cases=BINARY_TO_65537 + BITS, dtypes=INTS | BOOL,
           operator=operator.or_, oracle=operator.or_),
    OpInfo("bitwise_xor",         cases=BINARY_TO_65537 + BITS, dtypes=INTS | BOOL,
           operator=operator.xor, oracle=operator.xor),
    OpInfo("bitwise_left_shift",  cases=SHIFTS, dtypes=INTS, operator=operator.lshift, oracle=operator.lshift,
           defined=non_negative_count),
    OpInfo("bitwise_right_shift", cases=SHIFTS, dtypes=INTS, operator=operator.rshift, oracle=operator.rshift,
           defined=non_negative_count),
    OpInfo("__rand__",            cases=REFLECTED, dtypes=INTS | BOOL, oracle=operator.and_),
    OpInfo("__ror__",             cases=REFLECTED, dtypes=INTS | BOOL, oracle=operator.or_),
    OpInfo("__rxor__",            cases=REFLECTED, dtypes=INTS | BOOL, oracle=operator.xor),
    OpInfo("logical_and",         cases=BINARY_TO_6D + TRUTHS, oracle=np.logical_and),
    OpInfo("logical_or",          cases=BINARY_TO_6D + TRUTHS, oracle=np.logical_or),
    OpInfo("logical_xor",         cases=BINARY_TO_5D + TRUTHS, oracle=np.logical_xor),
]
# fmt: on
