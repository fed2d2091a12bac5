"""Counting elements into bins."""

from math import inf, nan

import numpy as np
import torch

from opinfo import FLOATS, INTS, Case, OpInfo, T

from ._dtypes import FULL_FLOATS


def quarters(*shape: int) -> T:
    """Values that every dtype holds, some of them on the edges of bins, so that no rounding decides a count."""
    return T(*shape, make=lambda x: (x * 4).round() / 4)


# fmt: off
BINCOUNT = [
    Case("counts",            T(67, low=0, high=9)).exhaustive(),
    Case("gaps_in_range",     T(values=[100, 3, 3])),
    Case("minlength",         T(7, low=0, high=4),    minlength=9),
    Case("short_minlength",   T(17, low=0, high=9),   minlength=2),
    Case("float32_weights",   T(37, low=0, high=5),   T(37, dtype=torch.float32, grad=False)),
    Case("float16_weights",   T(7, low=0, high=5),    T(7, dtype=torch.float16, grad=False), minlength=7),
    Case("integer_weights",   T(7, low=0, high=5),    T(7, dtype=torch.int32)),
    Case("empty",             T(0)),
    Case("empty_minlength",   T(0),                   minlength=3),
    Case("one_bin_4099",      T(4099, values=1)),
    Case("bins_65537",        T(values=[65536, 0, 1025])).only(torch.int32, torch.int64),
    Case("negative",          T(values=[1, -1])).only(INTS - {torch.uint8}).raises(RuntimeError),
    Case("2d",                T(2, 3, low=0, high=4)).raises(RuntimeError),
    Case("negative_minlength", T(3, low=0, high=4),   minlength=-1).raises(RuntimeError),
    Case("weights_too_short", T(3, low=0, high=4),    T(2, dtype=torch.float32)).raises(RuntimeError),
]
HISTC = [
    Case("range",             quarters(67),           bins=8, min=-2, max=2).exhaustive(),
    Case("range_of_data",     T(values=[1, 2, 2, 3.5, 5]), bins=4),
    Case("default_bins",      T(values=[0, 1.125, 3.125, 25])),
    Case("4d_one_bin",        quarters(2, 3, 2, 3),   bins=1, min=0, max=4),
    Case("all_equal",         T(5, values=2),         bins=3),
    Case("0d",                T(values=1),            bins=4, min=0, max=4),
    Case("empty",             T(0, 3),                bins=4, min=0, max=4),
    Case("not_finite",        T(values=[nan, inf, -inf, 1, 4]), bins=4, min=0, max=4),
    Case("bins_2048",         quarters(1025),         bins=2048, min=-4, max=4).only(FULL_FLOATS),
    Case("no_bins",           T(3),                   bins=0).raises(RuntimeError),
    Case("reversed_range",    T(3),                   min=2, max=1).raises(RuntimeError),
    Case("infinite_range",    T(values=[1, inf])).raises(RuntimeError),
]
HISTOGRAM = [
    Case("range",             quarters(67),           8, range=(-2, 2)).exhaustive(),
    Case("range_of_data",     T(values=[1, 2, 2, 3.5, 5]), 4),
    Case("edges",             quarters(3, 7),         T(values=[-3, -1, 0, 0.5, 4])),
    Case("weights",           quarters(3, 7),         4, range=(-4, 4), weight=T(3, 7)),
    Case("density",           quarters(37),           T(values=[-3, 0, 1, 3]), weight=T(37, low=1), density=True),
    Case("all_equal",         T(5, values=2),         3),
    Case("empty",             T(0),                   4),
    Case("no_bins",           T(3),                   0).raises(RuntimeError),
]
HISTOGRAMDD = [
    Case("range",             quarters(37, 2),        [4, 2], range=[-2, 2, -4, 4]).exhaustive(),
    Case("range_of_data",     T(values=[[0, 1], [1, 5], [4, 2]]), 2),
    Case("edges",             quarters(3, 5, 2),      [T(values=[-3, 0, 4]), T(values=[-4, -1, 1, 2])]),
    Case("density",           quarters(17, 3),        [2, 1, 4], range=[-4, 4] * 3, weight=T(17, low=1),
         density=True),
    Case("empty",             T(0, 2),                [2, 3]),
    Case("too_few_bins",      T(5, 3),                [2, 2]).raises(RuntimeError),
]

NO_GRADIENT = {"backward": "torch defines no derivative"}

# `row.only` keeps out dtypes that an operator accepts only where it has nothing to do, as on a 0-dim tensor.
RECORDS = [
    OpInfo("bincount",    cases=BINCOUNT,                                       dtypes=INTS, accuracy="accumulated",
           oracle=lambda x, weights=None, minlength=0: np.bincount(x.astype(np.int64), weights, minlength)),
    OpInfo("histc",       cases=HISTC,                                          dtypes=FLOATS, without=NO_GRADIENT),
    OpInfo("histogram",   cases=[row.only(FULL_FLOATS) for row in HISTOGRAM],
           dtypes=FULL_FLOATS, accuracy="accumulated", without=NO_GRADIENT),
    OpInfo("histogramdd", cases=[row.only(FULL_FLOATS) for row in HISTOGRAMDD],
           dtypes=FULL_FLOATS, accuracy="accumulated", without=NO_GRADIENT),
]
# fmt: on
