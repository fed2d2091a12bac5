"""Tests of a random sample. docs/random.md says what they allow a generator, and what they detect."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import torch

# How many draws show an error of 3%, and how many a distribution that is only nearly normal.
MANY, VERY_MANY = 2**18, 2**20
# A right generator fails each assertion less often than this.
_RARE = 1e-11
# About as rare among a million elements.
_IMPOSSIBLE = 1e-17
# Shorter samples are too coarse for the test of every lag.
_LONG = 2**16
# Where the distribution function is looked at: evenly, and ever further into each tail.
_LEVELS = sorted({*(k / 32 for k in range(33)), *(2**-k for k in range(6, 21)), *(1 - 2**-k for k in range(6, 21))})


def array(value: Any) -> Any:
    """A tensor as a float64 array; a number as it is."""
    return value.detach().double().numpy() if isinstance(value, torch.Tensor) else value


def resolution(dtype: torch.dtype) -> float:
    """How far apart the uniform numbers may be that a draw in this dtype is decided by."""
    return max(torch.finfo(dtype).eps if dtype.is_floating_point else 0, 2**-23)


def deviation(count: int, tries: int = 1) -> float:
    """How far a mean of values in [0, 1] (Hoeffding), or an empirical distribution function (DKW), can stray."""
    return math.sqrt(math.log(2 * tries / _RARE) / (2 * count))


def is_too_many(hits: Any, count: int, chance: Any) -> Any:
    """Whether so many of `count` draws cannot have this mean chance, by Chernoff's bound for all of `hits` at once."""
    share, chance = np.clip(hits / count, 1e-300, 1 - 1e-16), np.clip(chance, 1e-300, 1 - 1e-16)
    divergence = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
    return (share > chance) & (count * divergence > math.log(2 * np.size(hits) / _RARE))


def assert_shares(least: Any, most: Any, count: int, chance: Any, error: float = 0) -> None:
    """Each event has its chance, give or take `error`, and happened between `least` and `most` times."""
    least, most, chance = np.atleast_1d(least, most, chance)
    too_often = is_too_many(least, count, chance + error)
    wrong = too_often | is_too_many(count - most, count, 1 - chance + error)
    at = wrong.argmax()
    share = (least if too_often[at] else most)[at] / count
    assert not wrong[at], f"a share of {share:.4g} in place of {chance[at]:.4g}"


def assert_follows(below: Any, up_to: Any, error: float = 0) -> None:
    """Given the distribution function just below and at each element, between which lies a uniform number."""
    if not (count := below.size):
        return
    is_exact, below = up_to is below, np.sort(below, axis=None)
    up_to = below if is_exact else np.sort(up_to, axis=None)
    assert up_to[0] > _IMPOSSIBLE and below[-1] < 1, "an element is NaN or out of range"
    ranks = np.arange(count) / count
    distance = max((below - ranks).max(), (ranks - up_to).max() + 1 / count)
    assert distance <= deviation(count) + error, f"the distribution function is off by {distance:.3f}"
    # That distance is blind to the tails, and sees only half of a wrong spread. The share between two levels is not.
    levels = np.array(_LEVELS)
    least, most = up_to.searchsorted(levels), below.searchsorted(levels, "right")
    least[0] = most[0] = 0
    least[-1] = most[-1] = count
    low, high = _pairs(len(levels))
    assert_shares(least[high] - most[low], most[high] - least[low], count, levels[high] - levels[low], 2 * error)


@lru_cache
def _pairs(count: int) -> Any:
    return np.triu_indices(count, 1)


def assert_independent(values: Any, coincidence: float) -> None:
    """No slice repeats its neighbour, given the most that two elements are likely to be equal."""
    for dim, size in enumerate(values.shape):
        if size > 1 and coincidence ** (values.size // size) < _RARE / 1e4:
            assert (values.take(0, dim) != values.take(1, dim)).any(), f"the values repeat along dimension {dim}"


def assert_uncorrelated(uniform: Any) -> None:
    """Neither its side of the median, nor its distance from it, tells anything of an element at any later place."""
    if uniform.size < _LONG:
        return
    centred = uniform.ravel()[:MANY] - 0.5
    count = len(centred)
    signs = torch.from_numpy(np.stack([centred < 0, abs(centred) < 0.25])).float() * 2 - 1
    spectrum = torch.fft.rfft(signs, 2 ** (2 * count - 1).bit_length())
    correlations = torch.fft.irfft(spectrum * spectrum.conj())[:, 1:count].abs().amax(0) / count
    # Azuma's bound, and what a sign that is not quite fair adds to it.
    bias = float(signs.mean(1).abs().max()) + 2 * deviation(count, 2)
    lag = int(correlations.argmax())
    assert correlations[lag] <= 2 * deviation(count, 2 * count) + bias**2, f"elements {lag + 1} apart are correlated"


def assert_fine_grained(values: Any, coincidence: float) -> None:
    """A draw repeats one of n earlier values with at most n times the chance of the likeliest value."""
    distinct = 1 + np.count_nonzero(np.diff(np.sort(values, axis=None)))
    is_coarse = is_too_many(values.size - distinct, values.size, distinct * coincidence)
    assert not is_coarse, f"only {distinct} of {values.size} values are distinct"


def assert_continuous(result: torch.Tensor, cdf: Callable[[Any], Any], spread: Any, terms: Any = 0) -> None:
    """`spread` is the distribution's scale, and `terms` the size of what else was rounded on an element's way."""
    if not result.numel():
        return
    info, values = torch.finfo(result.dtype), array(result)
    finite = values.clip(-info.max, info.max)
    # Halves are computed from 23 random bits, as float32 is. Float64 must have more.
    grain = 2**-31 if result.dtype == torch.float64 else 2**-22
    rounding = info.eps * (abs(finite) + terms) + (grain * spread + info.tiny)
    # What overflows may be infinite, or the largest number.
    below = np.where(finite == -info.max, 0, cdf(finite - rounding))
    up_to = np.where(finite == info.max, 1, cdf(finite + rounding))
    assert_follows(below, up_to)
    assert_fine_grained(finite, (up_to - below).max() / 2 + grain)
    assert_independent(values, 0.5)
    assert_uncorrelated((below + up_to) / 2)


@lru_cache(maxsize=1)
def _fractions() -> Any:
    return np.random.default_rng(20_260_419).random(VERY_MANY)


def as_uniform(below: Any, up_to: Any) -> Any:
    """A random point of each discrete outcome's share of [0, 1], which is then exactly uniform."""
    return np.asarray(below + (up_to - below) * _fractions()[: below.size].reshape(below.shape))


def assert_outcomes(below: Any, up_to: Any, error: float) -> None:
    """As `assert_follows`, for outcomes whose chances are known, give or take `error`."""
    assert ((up_to > _IMPOSSIBLE) & (below < 1)).all(), "an element is NaN or out of range"
    uniform = as_uniform(below, up_to)
    assert_follows(uniform, uniform, error)
    assert_uncorrelated(uniform)


def assert_discrete(result: torch.Tensor, cdf: Callable[[Any], Any], error: float) -> None:
    values = array(result)
    assert (values == np.floor(values)).all(), "an element is no whole number"
    assert_outcomes(cdf(values - 1), cdf(values), error)


def assert_coin_flips(heads: Any, chance: Any, dtype: torch.dtype) -> None:
    """`heads` is a bool array, and `chance` a number or an array that broadcasts to it."""
    if not heads.size:
        return
    chance = np.broadcast_to(chance, heads.shape)
    assert not np.where(heads, chance == 0, chance == 1).any(), "an impossible outcome"
    for part in (chance < 0.5, chance >= 0.5):
        if count := int(part.sum()):
            hits = np.count_nonzero(heads & part)
            assert_shares(hits, hits, count, chance[part].mean(), resolution(dtype))
    assert_independent(heads, max(chance.max(), 1 - chance.min()))
    assert_uncorrelated(as_uniform(chance * ~heads, np.where(heads, chance, 1)))


def normal_cdf(z: Any) -> Any:
    return torch.special.erfc(torch.as_tensor(z / -math.sqrt(2))).numpy() / 2
