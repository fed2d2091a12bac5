"""Errors that are within each element's budget, and that a half-precision output shows only as a whole.

docs/accuracy.md gives the reason for each limit.
"""

import math
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np
import torch

from opinfo.compare.budget import Budget, to_array
from opinfo.operands.values import Array

_MOST_ELEMENTS = 4096
# In epsilons. A factor that all elements share, rounded once, is off by this much at most.
_SHARED_ROUNDING = 0.5
# In epsilons, the root mean square of one rounding to nearest.
_ROUNDING_NOISE = 0.21
_STANDARD_ERRORS = 5
_LEAST_FOR_BIAS = 5
_LEAST_FOR_DIRECTION = 64
# How many times the noise of rounding the inputs or the result, or the CPU's own, a sum may have.
_NOISE_FACTOR = 3
# Of a sensitivity, which is the largest of several draws of larger steps, what one rounding of the inputs gives.
_NOISE_PER_SENSITIVITY = 0.1


class Shared(NamedTuple):
    what: Literal["bias", "noise", "direction"]
    size: float  # in epsilons
    limit: float
    count: int
    worst: int  # the flat index of the element that shows it best
    allowed: float  # the limit, as an error of that element


def shared_error(
    budget: Budget, actual: Array, dtype: torch.dtype, sensitivities: Callable[[], Iterator[Array]]
) -> Shared | None:
    output = _Output(budget, actual, dtype)
    if not len(output.places):
        return None
    return output.bias() or output.direction() or (output.noise(sensitivities) if budget.rule.terms else None)


class _Output:
    """The elements that say something: finite, normal, and one for each value, since equal ones err alike."""

    def __init__(self, budget: Budget, actual: Array, dtype: torch.dtype) -> None:
        info = torch.finfo(dtype)
        step = actual.size // _MOST_ELEMENTS | 1
        truth, actual, cpu = (each.ravel()[::step] for each in (budget.truth, actual, budget.on_cpu))
        rounded = to_array(torch.from_numpy(truth.copy()).to(dtype))
        is_normal = (np.abs(truth) >= budget.underflow * 4) & (np.abs(truth) < info.max / 2)
        usable = np.flatnonzero(is_normal & np.isfinite(actual) & np.isfinite(cpu))
        chosen = usable[np.unique(np.abs(rounded[usable]), return_index=True)[1]]
        self.places = chosen * step
        self._truth, self._rounded, self._actual, self._cpu = (each[chosen] for each in (truth, rounded, actual, cpu))
        self._eps = info.eps
        self._scale = np.abs(self._truth) + np.broadcast_to(budget.floor(), budget.truth.shape).flat[self.places]

    def _in_epsilons(self, values: Array, base: Array) -> Array:
        """Positive where the magnitude is too large."""
        return np.asarray((values - base) * np.sign(self._truth) / (self._eps * self._scale))

    def _found(self, what: Literal["bias", "noise", "direction"], size: float, limit: float, badness: Array) -> Shared:
        worst = int(badness.argmax())
        error = abs(self._actual[worst] - self._truth[worst])
        allowed = min(limit * self._eps * self._scale[worst], 0.99 * error)
        return Shared(what, float(size), float(limit), len(self.places), int(self.places[worst]), float(allowed))

    def bias(self) -> Shared | None:
        """The relative error that fits all elements best, beside the correctly rounded result."""
        if (count := len(self.places)) < _LEAST_FOR_BIAS:
            return None
        weights = np.abs(self._truth) / self._scale
        total = weights @ weights
        errors, on_cpu = (self._in_epsilons(each, self._rounded) for each in (self._actual, self._cpu))
        bias = weights @ errors / total
        spread = max(math.sqrt(np.sum((errors - bias * weights) ** 2) / (count - 1)), _ROUNDING_NOISE * weights.mean())
        # Few elements say little about their own spread.
        doubt = _STANDARD_ERRORS * (1 + 8 / count) * spread / math.sqrt(total)
        limit = _SHARED_ROUNDING + 2 * abs(weights @ on_cpu / total) + doubt
        return self._found("bias", bias, limit, errors * np.sign(bias)) if abs(bias) > limit else None

    def direction(self) -> Shared | None:
        """Whether every element is the truth's neighbour on one side, where the nearest would be on either."""
        truth, actual = self._truth, self._actual
        spacing = self._eps * np.exp2(np.floor(np.log2(np.abs(truth))))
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

    def noise(self, sensitivities: Callable[[], Iterator[Array]]) -> Shared | None:
        """Adding up in the half dtype, or losing a term, leaves more than rounding the inputs and the result would."""
        errors = self._in_epsilons(self._actual, self._truth)
        size, factor = _rms(errors), _NOISE_FACTOR * (1 + 1 / math.sqrt(len(errors)))
        of_result = _ROUNDING_NOISE * _rms(self._truth / self._scale)
        limit = factor * max(of_result, _rms(self._in_epsilons(self._cpu, self._truth)))
        for sensitivity in sensitivities() if size > limit else ():
            limit = max(limit, factor * _NOISE_PER_SENSITIVITY * _rms(sensitivity.flat[self.places] / self._scale))
            if size <= limit:
                break
        return self._found("noise", size, limit, np.abs(errors)) if size > limit else None


def _rms(values: Array) -> float:
    return math.sqrt(values @ values / len(values))
