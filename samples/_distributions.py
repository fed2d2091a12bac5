"""Tests of a random sample, each of which a correct generator fails less than once in 10^9 times."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

_RARE = 1e-10
# Rarer than _RARE even among 10^5 elements.
_IMPOSSIBLE = 1e-15


def array(value: Any) -> Any:
    """A tensor as a float64 array; a number as it is."""
    return value.detach().double().numpy() if isinstance(value, torch.Tensor) else value


def deviation(count: int) -> float:
    """How far a mean of values in [0, 1] (Hoeffding), or an empirical distribution function (DKW), can stray."""
    return math.sqrt(math.log(2 / _RARE) / (2 * count))


def assert_follows(below: Any, up_to: Any) -> None:
    """Given the distribution function just below and at each element, between which lies a uniform number."""
    if not (count := below.size):
        return
    below, up_to = np.sort(below, axis=None), np.sort(up_to, axis=None)
    assert up_to[0] > _IMPOSSIBLE and below[-1] < 1 - _IMPOSSIBLE, "an element is NaN or out of range"
    ranks = np.arange(count) / count
    distance = max((below - ranks).max(), (ranks - up_to).max() + 1 / count)
    assert distance <= deviation(count), f"the distribution function is off by {distance:.3f}"


def assert_independent(values: Any, coincidence: float) -> None:
    """No slice repeats its neighbour, given the most that two elements are likely to be equal."""
    for dim, size in enumerate(values.shape):
        if size > 1 and coincidence ** (values.size // size) < _IMPOSSIBLE:
            assert (values.take(0, dim) != values.take(1, dim)).any(), f"the values repeat along dimension {dim}"


def assert_continuous(result: torch.Tensor, cdf: Callable[[Any], Any], scale: Any = 0) -> None:
    """`scale` is the size of the terms that an element was computed from, which sets its rounding error."""
    info, values = torch.finfo(result.dtype), array(result)
    finite = values.clip(-info.max, info.max)
    rounding = 2 * info.eps * (abs(finite) + scale) + info.tiny
    assert_follows(cdf(finite - rounding), cdf(values + rounding))
    assert_independent(values, 0.5)


def assert_discrete(result: torch.Tensor, cdf: Callable[[Any], Any]) -> None:
    values = array(result)
    assert (values == np.floor(values)).all(), "an element is no whole number"
    assert_follows(cdf(values - 1), cdf(values))


def assert_coin_flips(heads: Any, chance: Any) -> None:
    """`heads` is a bool array, and `chance` a number or an array that broadcasts to it."""
    if not heads.size:
        return
    chance = np.broadcast_to(chance, heads.shape)
    assert not np.where(heads, chance == 0, chance == 1).any(), "an impossible outcome"
    for part in (chance < 0.5, chance >= 0.5):
        if count := int(part.sum()):
            share, expected = heads[part].mean(), chance[part].mean()
            assert abs(share - expected) <= deviation(count), f"a share of {share:.3f} in place of {expected:.3f}"
    assert_independent(heads, max(chance.max(), 1 - chance.min()))


def normal_cdf(z: Any) -> Any:
    return torch.special.erfc(torch.as_tensor(z / -math.sqrt(2))).numpy() / 2
