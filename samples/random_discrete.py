"""Discrete distributions. Rows named `far` keep clear of a destination's old values, so an unwritten one shows."""

import math
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, DEVICE, DTYPE, FLOATS, INTS, Case, OpInfo, T

from ._distributions import (
    MANY,
    array,
    assert_coin_flips,
    assert_discrete,
    assert_independent,
    assert_outcomes,
    assert_shares,
    deviation,
    resolution,
)
from ._dtypes import FULL_FLOATS, NUMBERS, REAL

REAL_NUMBERS = REAL & NUMBERS
SIGNED = REAL_NUMBERS - {torch.uint8}
WIDE = FULL_FLOATS | {torch.int32, torch.int64}
# For rows of many draws, which are too slow for every dtype.
COMMON = FLOATS - {torch.float64} | {torch.int64}


def into(*shape: int, old: int = 0) -> T:
    return T(*shape, values=old, mutated=True)


def chances(*shape: int, **options: Any) -> T:
    return T(*shape, low=0, high=1, **options)


def weights(*shape: int) -> T:
    """About a third are 0, but never the first of a row."""
    return T(*shape, low=0.1, high=3, make=lambda w: w * ((w > 1) | (torch.arange(shape[-1]) == 0)))


# fmt: off
RANDINT = [
    Case("far",             50,     60,        (1025,), dtype=DTYPE, device=DEVICE).only(NUMBERS).exhaustive(),
    Case("high_only",       7,      (17, 33),           dtype=DTYPE, device=DEVICE).only(NUMBERS),
    Case("two_values",      0,      2,         (1025,), dtype=DTYPE, device=DEVICE),
    Case("one_value",       5,      6,         (19,),   dtype=DTYPE, device=DEVICE).only(NUMBERS),
    Case("negative",        -60,    -50,       (515,),  dtype=DTYPE, device=DEVICE).only(SIGNED),
    Case("around_zero",     -2,     3,         (8193,), dtype=DTYPE, device=DEVICE).only(SIGNED),
    Case("0d",              50,     60,        (),      dtype=DTYPE, device=DEVICE).only(NUMBERS),
    Case("empty",           0,      2,         (2, 0),  dtype=DTYPE, device=DEVICE),
    Case("6d",              0,      100,       (2, 3, 2, 3, 4, 5), dtype=DTYPE, device=DEVICE).only(NUMBERS),
    Case("whole_byte",      0,      256,       (1025,), dtype=DTYPE, device=DEVICE).only(torch.uint8),
    Case("past_float32",    2**30,  2**30 + 5, (515,),  dtype=DTYPE, device=DEVICE).only(torch.int32, torch.int64),
    Case("range_past_2_24", 0,      2**27,     (515,),  dtype=DTYPE, device=DEVICE).only(torch.int32, torch.int64),
    Case("range_past_2_32", -2**40, 2**40,     (515,),  dtype=DTYPE, device=DEVICE).only(torch.int64),
    Case("many_draws",      0,      3,         (MANY,), dtype=DTYPE, device=DEVICE).only(COMMON).once(),
    # A remainder of 8 or of 16 random bits favours the small values of these ranges.
    Case("many_below_100",  0,      100,       (MANY,), dtype=DTYPE, device=DEVICE).only(NUMBERS).once(),
    Case("many_below_10000", 0,     10_000,    (MANY,), dtype=DTYPE, device=DEVICE).only(WIDE).once(),
    Case("empty_range",     1,      1,         (3,),    dtype=DTYPE, device=DEVICE).raises(RuntimeError),
    Case("past_the_dtype",  0,      300,       (3,),    dtype=DTYPE, device=DEVICE)
        .only(torch.uint8, torch.int8).raises(RuntimeError),
]
RANDINT_LIKE = [
    Case("far",            T(1025),         50, 60).only(NUMBERS).exhaustive(),
    Case("high_only",      T(17, 33),       2),
    Case("negative",       T(2, 3, 4, 5, 3), -60, -50).only(SIGNED),
    Case("as_long",        T(515),          0, 1000, dtype=torch.int64).only(REAL),
    Case("0d",             T(),             50, 60).only(NUMBERS),
    Case("empty",          T(0, 3),         2),
    Case("many_draws",     T(MANY, values=0), 3).only(COMMON).once(),
    Case("many_below_10000", T(MANY, values=0), 10_000).only(WIDE).once(),
    Case("empty_range",    T(3),            1, 1).raises(RuntimeError),
]
RANDOM = [
    Case("far",            into(17, 33),    50, 60).only(NUMBERS).exhaustive(),
    Case("far_5d",         into(2, 3, 4, 5, 3), 50, 100).only(NUMBERS),
    Case("whole_dtype",    into(1025)),
    Case("high_only",      into(515, old=9), 2),
    Case("no_high",        into(515),       50, None).only(NUMBERS),
    Case("negative",       into(515),       -60, -50).only(SIGNED),
    Case("0d",             into(),          50, 60).only(NUMBERS),
    Case("empty",          into(0, 3),      2),
    Case("many_draws",     into(MANY),      3).only(COMMON).once(),
    Case("many_below_10000", into(MANY),    10_000).only(WIDE).once(),
    Case("many_of_the_dtype", into(MANY)).only(INTS, BOOL).once(),
    Case("empty_range",    into(3),         1, 1).raises(RuntimeError),
]
RANDPERM = [
    Case("length_67",      67,    dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("empty",          0,     dtype=DTYPE, device=DEVICE),
    Case("one",            1,     dtype=DTYPE, device=DEVICE),
    Case("length_1025",    1025,  dtype=DTYPE, device=DEVICE).only(WIDE | {torch.int16, torch.float16}),
    Case("length_65537",   65537, dtype=DTYPE, device=DEVICE).only(torch.int64, torch.float32),
    Case("negative",       -1,    dtype=DTYPE, device=DEVICE).raises(RuntimeError),
    Case("past_the_dtype", 2050,  dtype=DTYPE, device=DEVICE).only(torch.float16).raises(RuntimeError),
]
SHORT_PERMUTATIONS = [Case("length_4", 4, dtype=DTYPE, device=DEVICE).only(torch.int64).once()]
BERNOULLI = [
    Case("vector",         chances(1025)).exhaustive(),
    Case("certain",        T(2, 3, 4, 5, values=[0, 1, 1, 0, 1])),
    Case("5d",             T(2, 3, 4, 5, 3, low=0.4, high=0.6)),
    Case("length_8193",    T(8193, low=0, high=0.2)),
    Case("many_draws",     chances(MANY)).once(),
    Case("many_likely",    T(MANY, low=0.75, high=0.95)).once(),
    Case("0d",             T(values=1)),
    Case("empty",          T(0, 3)),
]
BERNOULLI_IN_PLACE = [
    Case("default",        into(1025, old=7)).exhaustive(),
    Case("never",          into(3, 7, old=1),   0.0),
    Case("always",         into(2, 3, 4, 5),    1.0),
    Case("5d",             into(2, 3, 4, 5, 3, old=7), 0.6),
    Case("length_8193",    into(8193, old=7),   0.1),
    Case("tensor",         into(17, 33, old=7), chances(17, 33, dtype=torch.float32)),
    Case("broadcast",      into(5, 4, old=7),   T(values=[0, 1, 1, 0], dtype=torch.float32)),
    Case("0d_tensor",      into(1025, old=7),   T(values=0.25, dtype=torch.float32)),
    Case("many_draws",     into(MANY, old=7),   0.875).only(COMMON | BOOL).once(),
    Case("many_rare",      into(MANY, old=7),   0.001).only(torch.float32).once(),
    Case("many_chances",   into(MANY, old=7),   chances(MANY, dtype=torch.float32)).only(COMMON | BOOL).once(),
    Case("above_one",      into(3),             1.5).raises(RuntimeError),
    Case("negative",       into(3),             -0.5).raises(RuntimeError),
]
GEOMETRIC = [
    Case("even",           into(1025),          0.5).exhaustive(),
    Case("likely",         into(2, 3, 4, 5, 3), 0.8),
    Case("unlikely",       into(8193),          0.05).only(WIDE),
    Case("0d",             into(),              0.5),
    Case("empty",          into(0, 3),          0.5),
    Case("many_draws",     into(MANY),          0.75).only(COMMON).once(),
    Case("never",          into(3),             0.0).raises(RuntimeError),
]
# Samplers change algorithm at a rate of about 10.
POISSON = [
    Case("low_rates",      T(1025, low=0, high=9)).exhaustive(),
    Case("high_rates",     T(17, 33, low=50, high=120)),
    Case("huge_rates",     T(515, low=1e4, high=1e5)).only(FULL_FLOATS),
    Case("many_low_rates", T(MANY // 4, low=4, high=9)).once(),
    Case("many_high_rates", T(MANY // 4, low=10, high=20)).once(),
    Case("zero_rates",     T(3, 7, values=0)),
    Case("0d",             T(low=50, high=120)),
    Case("empty",          T(0, 3)),
]
MULTINOMIAL = [
    Case("replacement",    weights(7),          1025, replacement=True).exhaustive(),
    Case("rows",           weights(3, 33),      515,  replacement=True),
    Case("one_each",       weights(515, 5),     1),
    Case("one_each_replacement", weights(515, 5), 1,  replacement=True),
    Case("distinct",       weights(67, 19),     5),
    Case("all_of_them",    T(515, 3, low=0.1, high=3), 3),
    Case("all_possible",   T(values=[[0, 1, 0, 2, 3], [4, 0, 0.001, 1, 0]]), 3),
    Case("certain",        T(values=[[0, 0, 1], [5, 0, 0]]), 19, replacement=True),
    Case("one_category",   T(values=[2]),       1),
    Case("categories_1025", weights(1025),      515,  replacement=True).only(FULL_FLOATS),
    Case("vocabulary",     weights(2, 32769),   1).only(torch.float32, torch.float16),
    Case("vocabulary_replacement", weights(65537), 515, replacement=True).only(torch.float32),
    # Sums of these weights are exact in halves.
    Case("many_draws",     T(values=[3, 0, 8, 1, 4]), MANY, replacement=True).once(),
    Case("many_rows",      T(MANY, 3, values=[1, 2, 1]), 2).once(),
    Case("many_one_each",  T(MANY, 2, values=[1, 1]), 1).once(),
    Case("no_rows",        T(0, 3),             2),
    Case("too_many",       weights(3),          4).raises(RuntimeError),
    Case("no_samples",     weights(3),          0).raises(RuntimeError),
    Case("3d",             weights(2, 2, 3),    1).raises(RuntimeError),
]
# fmt: on


def largest_whole(dtype: torch.dtype) -> int:
    """Up to which the dtype holds every integer."""
    if dtype in BOOL:
        return 1
    return torch.iinfo(dtype).max if dtype in INTS else int(2 / torch.finfo(dtype).eps)


def is_uniform(result: torch.Tensor, *bounds: Any) -> None:
    low, high = bounds if len(bounds) == 2 else (0, bounds[0] if bounds else None)
    high = largest_whole(result.dtype) + 1 if high is None else high
    values = array(result)
    # Torch takes the remainder of 32 random bits for a short range, which favours some values.
    favour = (high - low) / 2**32 if high - low < 2**28 else 0
    assert_discrete(result, lambda k: (k + 1 - low) / (high - low), favour + resolution(torch.float32))
    assert_independent(values, 1 / (high - low))
    if values.size > 64 and high - low > 1:
        assert (result.long() % 2).any(), "no element is odd"
    if (high - low) % 16 == 0:  # the lowest bits, which the distribution function hardly depends on
        assert_discrete(result.long() % 16, lambda k: (k + 1) / 16, resolution(torch.float32))


def is_permutation(result: torch.Tensor, n: int, **_: Any) -> None:
    values = array(result)
    assert np.array_equal(np.sort(values), np.arange(n)), "the elements are not 0 to n - 1, once each"
    if n > 1:
        # The number of ascents is distributed as a sum of n uniform numbers, rounded down.
        assert abs((np.diff(values) > 0).sum() / n - 0.5) <= deviation(n) + 1 / n, "the order is not random"
    if n >= 64:
        # Each eighth of the places draws from each run of eighths of the values, which Chernoff's bound holds for too.
        edges, (low, high) = np.arange(9) * n // 8, np.triu_indices(9, 1)
        for part in np.array_split(values, 8):
            below = np.sort(part).searchsorted(edges)
            hits = below[high] - below[low]
            assert_shares(hits, hits, len(part), (edges[high] - edges[low]) / n)


def several_permutations(n: int, **options: Any) -> list[torch.Tensor]:
    return [torch.randperm(n, **options) for _ in range(32)]


def some_leave_an_element_in_place(results: Any, n: int, **_: Any) -> None:
    """A shuffle that never swaps an element with itself gives only cycles, which one long permutation cannot show."""
    for result in results:
        is_permutation(result, n)
    deranged = int((torch.stack(results) != torch.arange(n)).all(1).sum())
    assert_shares(deranged, deranged, len(results), sum((-1) ** k / math.factorial(k) for k in range(n + 1)))


def is_bernoulli(result: torch.Tensor, chance: Any = 0.5) -> None:
    values = array(result)
    assert ((values == 0) | (values == 1)).all(), "an element is neither 0 nor 1"
    assert_coin_flips(np.asarray(values == 1), array(chance), result.dtype)


def is_geometric(result: torch.Tensor, _: Any, p: float) -> None:
    assert_discrete(result, lambda k: 1 - (1 - p) ** k, resolution(torch.float32))


def is_poisson(result: torch.Tensor, rate: torch.Tensor) -> None:
    def cdf(k: Any) -> Any:
        return np.where(k < 0, 0, torch.special.gammaincc(torch.as_tensor(k + 1), rate.double()).numpy())

    assert_discrete(result, cdf, resolution(torch.float32))


def is_multinomial(result: torch.Tensor, weight: torch.Tensor, count: int, replacement: bool = False) -> None:
    chosen, shares = np.atleast_2d(result.numpy(), array(weight))
    assert ((chosen >= 0) & (chosen < shares.shape[1])).all(), "an index is out of range"
    assert (np.take_along_axis(shares, chosen, 1) > 0).all(), "a category of weight 0 was drawn"
    assert replacement or np.diff(np.sort(chosen)).all(), "a category was drawn twice"
    shares = shares.copy()
    # Without replacement, each draw follows the weights that are left.
    for draws in [chosen] if replacement else np.hsplit(chosen, count):
        sums = shares.cumsum(1)
        own, up_to = (np.take_along_axis(each, draws, 1) / sums[:, -1:] for each in (shares, sums))
        assert_outcomes(up_to - own, up_to, resolution(weight.dtype) / 2)
        np.put_along_axis(shares, draws, 0, 1)


# fmt: off
RECORDS = [
    OpInfo("randint",      cases=RANDINT,            dtypes=REAL,
           random=True, check=lambda result, *args, **_: is_uniform(result, *args[:-1])),
    OpInfo("randint_like", cases=RANDINT_LIKE,       dtypes=REAL,
           random=True, check=lambda result, x, *bounds, **_: is_uniform(result, *bounds)),
    OpInfo("random_",      cases=RANDOM,             dtypes=REAL,
           random=True, check=lambda result, x, *bounds: is_uniform(result, *bounds)),
    OpInfo("randperm",     cases=RANDPERM,           dtypes=REAL_NUMBERS, random=True, check=is_permutation),
    OpInfo("randperm", variant="repeated", cases=SHORT_PERMUTATIONS, dtypes={torch.int64},
           random=True, op=several_permutations, check=some_leave_an_element_in_place),
    OpInfo("bernoulli",    cases=BERNOULLI,          dtypes=FLOATS, random=True, inplace=False, check=is_bernoulli),
    OpInfo("bernoulli", variant="in_place", cases=BERNOULLI_IN_PLACE, dtypes=REAL,
           random=True, op=torch.Tensor.bernoulli_, check=lambda result, x, *chance: is_bernoulli(result, *chance)),
    OpInfo("geometric",    cases=GEOMETRIC,          dtypes=REAL_NUMBERS,
           random=True, op=torch.Tensor.geometric_, check=is_geometric),
    OpInfo("poisson",      cases=POISSON,            dtypes=FLOATS, random=True, check=is_poisson),
    OpInfo("multinomial",  cases=MULTINOMIAL,        dtypes=FLOATS, random=True, check=is_multinomial),
]
# fmt: on
