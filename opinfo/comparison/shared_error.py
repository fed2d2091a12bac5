"""Errors that are within each element's budget, and that a half-precision output shows only as a whole.

docs/accuracy.md gives the reason for each limit.
"""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
import torch

from opinfo.comparison.budget import Budget, to_array
from opinfo.operands.values import Array

Sensitivities = Callable[[], Iterator[Array]]

_MOST_ELEMENTS = 4096
# In epsilons. A factor that all elements share, rounded once, is off by this much at most.
_SHARED_ROUNDING = 0.5
# In epsilons, the root mean square of one rounding to nearest.
_ROUNDING_NOISE = 0.21
# What a kernel may add to that by rounding scalars and wider operands to its dtype.
_ROUNDED_INPUTS = 1
_STANDARD_ERRORS = 5
_FEW, _SEVERAL, _MANY = 5, 16, 128
_LEAST_FOR_DIRECTION = 48
# How many times the noise of rounding the inputs or the result, or the CPU's own, a sum may have.
_NOISE_FACTOR = 2.25
# Of a sensitivity, which is drawn with larger steps, about what one rounding of the inputs gives.
_NOISE_PER_SENSITIVITY = 0.1


class Shared(NamedTuple):
    what: Literal["bias", "noise", "direction"]
    size: float  # in epsilons
    limit: float
    worst: int  # the flat index of the element that shows it best
    allowed: float  # the limit, as an error of that element


def shared_error(
    budget: Budget, actual: Array, dtype: torch.dtype, sensitivities: Sensitivities, rounds_inputs: bool, is_sum: bool
) -> Shared | None:
    step = actual.size // _MOST_ELEMENTS | 1
    truth, sampled, cpu = (each.ravel()[::step] for each in (budget.truth, actual, budget.on_cpu))
    is_normal = (np.abs(truth) >= budget.underflow * 4) & (np.abs(truth) < torch.finfo(dtype).max / 2)
    usable = np.flatnonzero(is_normal & np.isfinite(sampled) & np.isfinite(cpu))
    if not len(usable):
        return None

    def one_for_each(values: Array) -> _Elements:
        """Equal values err alike, and so count once."""
        return _Elements(budget, actual, dtype, step * usable[np.unique(np.abs(values), return_index=True)[1]])

    apart = one_for_each(_rounded(truth[usable], dtype))
    if (found := apart.bias(sensitivities, rounds_inputs)) or rounds_inputs:
        return found
    found = one_for_each(truth[usable]).direction()
    # A short sum has no accumulator to get wrong, and a few elements of a middling one can be noisy by chance.
    is_telling = budget.rule.terms >= (_SEVERAL if len(apart.places) >= _SEVERAL else _MANY)
    return found or (apart.noise(sensitivities) if is_sum and is_telling else None)


def _rounded(values: Array, dtype: torch.dtype) -> Array:
    return to_array(torch.from_numpy(values).to(dtype))


class _Elements:
    """Some finite, normal elements of an output."""

    def __init__(self, budget: Budget, actual: Array, dtype: torch.dtype, places: Array) -> None:
        self.places, self._eps, self._is_gradient = places, torch.finfo(dtype).eps, budget.rule.is_gradient
        self._truth, self._actual, self._cpu = (each.flat[places] for each in (budget.truth, actual, budget.on_cpu))
        self._rounded = _rounded(self._truth, dtype)
        self._scale = np.abs(self._truth) + np.broadcast_to(budget.floor(), budget.truth.shape).flat[self.places]

    def _in_epsilons(self, values: Array, base: Array) -> Array:
        """Positive where the magnitude is too large."""
        return np.asarray((values - base) * np.sign(self._truth) / (self._eps * self._scale))

    def _found(self, what: Literal["bias", "noise", "direction"], size: float, limit: float, badness: Array) -> Shared:
        worst = int(badness.argmax())
        error = abs(self._actual[worst] - self._truth[worst])
        allowed = min(limit * self._eps * self._scale[worst], 0.99 * error)
        return Shared(what, float(size), float(limit), int(self.places[worst]), float(allowed))

    def bias(self, sensitivities: Sensitivities, rounds_inputs: bool) -> Shared | None:
        """The relative error that fits all elements best, beside the correctly rounded result."""
        count, weights = len(self.places), np.abs(self._truth) / self._scale
        total = weights @ weights
        errors, on_cpu = (self._in_epsilons(each, self._rounded) for each in (self._actual, self._cpu))
        bias, of_cpu = weights @ errors / total, abs(weights @ on_cpu / total)
        side, limit = np.sign(bias), _SHARED_ROUNDING + 2 * of_cpu
        if count < _FEW:
            if not self._is_gradient or of_cpu > 0:
                return None
            limit, rounds_inputs = limit + _ROUNDED_INPUTS, True
        elif count >= _SEVERAL and ((errors - on_cpu) * side > 0).all():
            # A shared rounding moves only some elements to their neighbours, so if all have moved, that is no chance.
            limit -= of_cpu
        else:
            spread = math.sqrt(np.sum((errors - bias * weights) ** 2) / (count - 1))
            # Few elements say little about their own spread.
            limit += _STANDARD_ERRORS * (1 + 8 / count) * max(spread, _ROUNDING_NOISE * weights.mean()) / total**0.5
        if rounds_inputs and abs(bias) > limit:
            *_, sensitivity = 0 * self._scale, *(each.flat[self.places] for each in sensitivities())
            limit += _ROUNDED_INPUTS + _SHARED_ROUNDING * weights @ (sensitivity / self._scale) / total
        return self._found("bias", bias, limit, errors * side) if abs(bias) > limit else None

    def direction(self) -> Shared | None:
        """Whether every element is the truth's neighbour on one side, where the nearest would be on either."""
        truth, actual = self._truth, self._actual
        _, exponents = np.frexp(truth)
        spacing = np.ldexp(self._eps / 2, exponents)
        # Float32's own error could put a truth that is nearly representable on the other side.
        is_clear = np.abs(truth - self._rounded) > spacing / 16
        for side in (np.sign(truth), np.ones_like(truth)):
            for neighbour in (np.floor, np.ceil):
                directed = neighbour(truth * side / spacing) * spacing * side
                telling = np.count_nonzero(is_clear & (directed != self._rounded))
                if telling >= _LEAST_FOR_DIRECTION and np.mean((actual == directed)[is_clear]) >= 0.99:
                    errors = np.abs(actual - truth) / spacing
                    return self._found("direction", errors.max(), 0.5, errors)
        return None

    def noise(self, sensitivities: Sensitivities) -> Shared | None:
        """Adding up in the half dtype, or losing a term, leaves more than rounding the inputs and the result would."""
        errors = self._in_epsilons(self._actual, self._truth)
        size, factor = _rms(errors), _NOISE_FACTOR * (1 + 2 / math.sqrt(len(errors)))
        factor *= 2 if self._is_gradient else 1  # torch's backward formulas take several steps in the half dtype
        of_result = _ROUNDING_NOISE * _rms(self._truth / self._scale)
        on_cpu = _rms(self._in_epsilons(self._cpu, self._truth))
        if on_cpu > factor * of_result:  # the formula itself magnifies roundings, by a different luck each time
            return None
        limit = factor * max(of_result, on_cpu)
        # Over many elements, the first draw is a fair estimate by itself.
        for sensitivity in islice(sensitivities(), 1 if len(errors) >= _MANY else None) if size > limit else ():
            limit = max(limit, factor * _NOISE_PER_SENSITIVITY * _rms(sensitivity.flat[self.places] / self._scale))
            if size <= limit:
                break
        return self._found("noise", size, limit, np.abs(errors)) if size > limit else None


def _rms(values: Array) -> float:
    return math.sqrt(values @ values / len(values))
