"""Largest and smallest elements, their indices, and `all` and `any`.

`max`, `min`, `argmax` and `argmin` promise the first index among ties, so their indices are compared as they are.
"""

from math import inf, nan
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, COMPLEX, FLOATS, INTS, Case, OpInfo, T

from ._dtypes import REAL, TILED
from ._reductions import ALONG_DIM, REDUCED_DIM, REDUCED_DIM_TO_65537, few_values, only_last, reducing, with_zeros

SIGNED = REAL - BOOL - {torch.uint8}


def all_but_last(x: torch.Tensor) -> torch.Tensor:
    return ~only_last(x)


def both(first: Any, second: Any) -> Any:
    """The oracle of a reduction that has two outputs."""
    return reducing(lambda x, **options: (first(x, **options), second(x, **options)))


# fmt: off
# Values that show an accumulator that starts at zero, or at the largest finite number.
STARTS = [
    Case("negative",           T(3, 5, low=-100, high=-1),     dim=1).only(SIGNED),
    Case("positive",           T(3, 5, low=1, high=100),       dim=1),
    Case("only_infinities",    T(values=[[-inf, -inf], [inf, inf]]), dim=1).only(FLOATS),
]
# Reducing no elements is refused, here and below, since an extremum has no identity.
INDEXED = [
    *REDUCED_DIM_TO_65537,
    Case("empty_dim",       T(3, 0),                             dim=1).raises(IndexError),
    *STARTS,
    Case("ties_1025",       T(2, 1025, make=few_values),         dim=1),
    Case("ties_in_columns", T(67, 3, make=few_values),           dim=0),
    Case("several_nan",     T(values=[[1, nan, inf, nan], [nan, -inf, nan, 2]]), dim=1).only(FLOATS),
    Case("same_high_word",  T(3, 7, low=2**40, high=2**40 + 50), dim=1).only(torch.int64),
]
OVER_ALL = [
    Case("vector",         T(67)).exhaustive(),
    Case("whole",          T(3, 5)),
    Case("whole_0d",       T()),
    Case("whole_5d",       T(2, 3, 1, 2, 3)),
    Case("whole_1025",     T(1025)),
    Case("whole_empty",    T(0, 3)).raises(RuntimeError, IndexError),
    Case("whole_4d",       T(2, 3, 4, 5)),
    Case("whole_negative", T(3, 5, low=-100, high=-1)).only(SIGNED),
    Case("whole_positive", T(3, 5, low=1, high=100)),
    Case("whole_65537",    T(65537)).only(TILED),
]
AMAX = [
    *REDUCED_DIM_TO_65537,
    Case("whole",            T(3, 5)),
    Case("whole_0d",         T()),
    Case("plane",            T(2, 3, 4, 5),       dim=(-2, -1), keepdim=True),
    Case("apart_unordered",  T(3, 2, 5),          dim=(2, 0)),
    Case("repeated_dim",     T(2, 3),             dim=(1, -1)).raises(RuntimeError),
    Case("all_but_channels", T(2, 3, 4, 5),       dim=(0, 2, 3)),
    Case("every_dim",        T(3, 5),             dim=(0, 1), keepdim=True),
    Case("no_dims",          T(3, 5),             dim=()),
    Case("6d_alternate",     T(2, 2, 3, 2, 1, 2), dim=(1, 3, 5)),
    Case("one_bad_dim",      T(2, 3),             dim=(0, -3)).raises(IndexError),
    Case("empty_dim",        T(3, 0),             dim=1).raises(IndexError),
    Case("whole_empty",      T(0, 3)).raises(RuntimeError, IndexError),
    *STARTS,
]
AMINMAX = [
    *REDUCED_DIM,
    Case("whole",         T(3, 5)),
    Case("whole_0d",      T()),
    Case("empty_dim",     T(3, 0),    dim=1).raises(IndexError),
    Case("whole_empty",   T(0, 3)).raises(RuntimeError, IndexError),
    *STARTS,
    Case("whole_keepdim", T(2, 3, 2), keepdim=True),
]
ARGMAX = [
    Case("whole",           T(3, 5)),
    Case("whole_0d",        T()),
    Case("whole_5d",        T(2, 3, 1, 2, 3)),
    Case("whole_1025",      T(1025)),
    Case("whole_empty",     T(0, 3)).raises(RuntimeError, IndexError),
    Case("whole_keepdim",   T(2, 3, 2), keepdim=True),
    Case("bool_input",      T(3, dtype=torch.bool)).only(torch.float32).raises(RuntimeError),
    Case("index_past_2_24", T(2**24 + 2, make=only_last)).only(torch.float32).large(),
]
BINARY = [
    Case("vectors",            T(67),                          T(67)).exhaustive(),
    Case("0d_other",           T(5),                           T()),
    Case("broadcast",          T(3, 1, 5),                     T(4, 1)),
    Case("4d",                 T(2, 3, 2, 5),                  T(2, 3, 2, 5)),
    Case("empty",              T(0, 3),                        T(3)),
    Case("mismatch",           T(3),                           T(4)).raises(RuntimeError),
]
# Random values are nearly all true, so most rows place their zeros themselves.
LOGICAL = [
    *ALONG_DIM,
    Case("0d_keepdim",          T(),                                  dim=-1, keepdim=True),
    Case("4d_keepdim",          T(2, 5, 3, 2),                        dim=2, keepdim=True),
    Case("empty_inner_keepdim", T(2, 3, 0),                           dim=0, keepdim=True),
    Case("whole",               T(3, 5)),
    Case("whole_0d",            T()),
    Case("empty_dim",           T(3, 0),                              dim=1),
    Case("whole_empty",         T(0, 3)),
    Case("bad_dim",             T(2, 3),                              dim=2).raises(IndexError),
    Case("pairs",               T(2, 17, make=with_zeros),            dim=0),
    Case("size_1_dim",          T(3, 1, 5, make=with_zeros),          dim=1),
    Case("4d_mixed",            T(3, 2, 3, 5, make=with_zeros),       dim=1, keepdim=True),
    Case("5d_last",             T(2, 3, 2, 3, 2, make=with_zeros),    dim=-1),
    Case("6d_middle",           T(2, 2, 2, 1, 3, 3, make=with_zeros), dim=2),
    Case("apart_one_true",      T(3, 4, 5, make=only_last),           dim=(2, 0)),
    Case("plane_one_false",     T(2, 3, 4, 5, make=all_but_last),     dim=(-2, -1), keepdim=True),
    Case("no_dims",             T(3, 5, make=with_zeros),             dim=()),
    Case("none_keepdim",        T(3, 5, make=with_zeros),             dim=None, keepdim=True),
    Case("empty_among_dims",    T(2, 0, 3),                           dim=(0, 1)),
    Case("whole_5d_false",      T(2, 3, 1, 2, 3, values=0)),
    Case("one_true_1025",       T(2, 1025, make=only_last),           dim=1),
    Case("one_false_1025",      T(1025, 2, make=all_but_last),        dim=0),
    Case("one_true_65537",      T(65537, make=only_last)).only(BOOL, torch.float32),
    Case("one_false_65537",     T(65537, make=all_but_last)).only(BOOL, torch.float32),
    # Wrong if the elements are added up, or cast to a narrow integer, before they are compared with zero.
    Case("true_256_times",      T(2, 256, values=1),                  dim=1),
    Case("cancelling",          T(values=[[1, -1], [0, 0]]),          dim=1),
    Case("fractions",           T(values=[[0.25, 0.001], [0, 0.5], [nan, nan]]), dim=1).only(FLOATS),
    Case("low_bits_zero",       T(values=[[256, 2**16], [2**32, 2**32]]), dim=1).only(INTS),
    Case("imaginary",           T(values=[[1j, 2j], [0, 1j]]),        dim=1).only(COMPLEX),
    Case("repeated_dim",        T(2, 3),                              dim=(1, -1)).raises(RuntimeError),
]

RECORDS = [
    OpInfo("max", variant="dim",    cases=INDEXED,          dtypes=REAL, oracle=both(np.max, np.argmax)),
    OpInfo("min", variant="dim",    cases=INDEXED,          dtypes=REAL, oracle=both(np.min, np.argmin)),
    OpInfo("max", variant="whole",  cases=OVER_ALL,         dtypes=REAL, oracle=np.max),
    OpInfo("min", variant="whole",  cases=OVER_ALL,         dtypes=REAL, oracle=np.min),
    # A Python integer in place of the second tensor would be taken for `dim`.
    OpInfo("max", variant="binary", cases=BINARY,           dtypes=REAL,
           oracle=np.maximum, without={"scalar": "is a dim"}),
    OpInfo("min", variant="binary", cases=BINARY,           dtypes=REAL,
           oracle=np.minimum, without={"scalar": "is a dim"}),
    OpInfo("amax",                  cases=AMAX,             dtypes=REAL, oracle=reducing(np.max)),
    OpInfo("amin",                  cases=AMAX,             dtypes=REAL, oracle=reducing(np.min)),
    OpInfo("aminmax",               cases=AMINMAX,          dtypes=REAL, oracle=both(np.min, np.max)),
    OpInfo("argmax",                cases=INDEXED + ARGMAX, dtypes=REAL - BOOL, oracle=reducing(np.argmax)),
    OpInfo("argmin",                cases=INDEXED + ARGMAX, dtypes=REAL - BOOL, oracle=reducing(np.argmin)),
    OpInfo("all",                   cases=LOGICAL,          oracle=reducing(np.all)),
    OpInfo("any",                   cases=LOGICAL,          oracle=reducing(np.any)),
]
# fmt: on
