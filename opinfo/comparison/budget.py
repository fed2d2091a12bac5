"""How far a floating-point result may be from the float64 one. docs/checks.md derives the budget."""

import math
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import torch

from opinfo.operands.values import Array
from opinfo.outcomes import NEAR
from opinfo.table.dtypes import HALVES

_FOR_NUMPY = {torch.bfloat16: torch.float32, torch.complex32: torch.complex64}
_WIDE = {
    dtype: np.dtype("complex128" if dtype.is_complex else "float64")
    for dtype in (*HALVES, torch.float32, torch.complex32, torch.complex64)
}
_limits = cache(torch.finfo)
_FLOAT32_EPS = torch.finfo(torch.float32).eps
# How many times the CPU's own error shows that a formula cancels, within the cap that the inputs set.
_CPU_ERROR_FACTOR = 8
_WIDE_STEPS = 64 * _FLOAT32_EPS


def to_array(tensor: torch.Tensor) -> Array:
    """Floats as float64 or complex128; others as they are."""
    dtype = tensor.dtype
    if dtype in _FOR_NUMPY:
        tensor = tensor.to(_FOR_NUMPY[dtype])
    array = tensor.numpy(force=True)
    return array.astype(_WIDE[dtype]) if dtype in _WIDE else array


def finite(magnitudes: Array) -> Array:
    """With zero for NaN and infinity, in a tenth of the time of `nan_to_num`."""
    return np.where(magnitudes < math.inf, magnitudes, 0)


def typical(magnitudes: Array) -> float:
    """The median of the finite, non-zero magnitudes, which one huge element does not move."""
    sample = magnitudes.flat[:: magnitudes.size // 256 | 1]  # a copy
    sample.sort()
    first, end = sample.searchsorted(0, "right"), sample.searchsorted(math.inf)
    return float(sample[(first + end - 1) // 2]) if end > first else 0.0


class Measured(NamedTuple):
    wrong: Array | None  # a mask of the elements that are out of budget, if any is
    allowed: Array | None  # the last allowance that was tried
    ulps: float  # the largest error, if all are within budget


class Rule(NamedTuple):
    precision: torch.dtype
    ulps: float
    terms: int  # about how many were summed into each element; 0 for an elementwise result
    repeats: bool  # whether the terms are equal, so that their rounding errors add up instead of averaging out
    cancels: bool
    may_overflow: bool  # whether an intermediate overflow on the CPU leaves the element undefined
    is_gradient: bool
    has_ties: bool = False  # whether many terms are equal, though not all
    cpu_is_right: bool = False  # whether the CPU's result comes from the record's own `reference`
    is_varied: bool = False  # whether it has sizes or arguments for which the record's accuracy was not chosen


class Budget:
    """For one output. The costly parts are worked out only for a result that the cheap part does not settle."""

    def __init__(self, truth: Array, rule: Rule, cpu: torch.Tensor, inputs: list[torch.Tensor]) -> None:
        self.truth, self.rule, self.cpu, self._inputs = truth, rule, cpu, inputs
        info = _limits(rule.precision)
        self._eps, self._largest = info.eps, _limits(cpu.dtype).max
        # Half types compute in float32 and round once, so they get fewer of their own, coarser ULPs.
        is_half = rule.precision in HALVES
        accumulator_eps = _FLOAT32_EPS if is_half else info.eps
        growth = max(math.sqrt(rule.terms) / 2, rule.terms / 8 if rule.repeats or rule.has_ties else 0)
        self.unit = rule.ulps * info.eps / (4 if is_half else 1) + growth * accumulator_eps
        magnitude = np.abs(truth)
        # Devices may flush what is below the smallest normal number to zero, and so may a factor of the result.
        self.underflow = info.tiny * (1 if rule.precision == torch.float16 else 256)
        self._typical = typical(magnitude) if rule.terms else 0.0
        self._scale = magnitude + (self._typical + self.underflow / self.unit)

    @cached_property
    def on_cpu(self) -> Array:
        return to_array(self.cpu)

    def floor(self) -> Array | float:
        """Below this size, an element's error is no longer relative to the element itself."""
        return self._typical + (self._cancellation / self.unit if self.rule.cancels else 0)

    def measure(self, actual: Array, sensitivities: Callable[[], Iterator[Array]], is_wide: bool = False) -> Measured:
        """`is_wide` demands that a half kernel's steps are those of float32, so that they lose next to nothing."""
        error = np.abs(actual - self.truth)
        relative = error / self._scale
        worst = relative.item(relative.argmax())  # the maximum or NaN, in a third of the time of `max`
        if not worst < math.inf:
            same = (actual == self.truth) | (np.isnan(actual) & np.isnan(self.truth))
            error = np.where(same, 0, error)
            worst = np.where(same, 0, relative).max()
        if worst <= self.unit:
            return Measured(None, None, float(worst / self._eps))
        for allowed in self._allowances(sensitivities, _WIDE_STEPS / self.unit if is_wide else 1):
            if not (wrong := self._beyond(actual, error, allowed)).any():
                return Measured(None, allowed, float(finite(error / self._scale).max() / self._eps))
        return Measured(wrong, allowed, 0.0)

    def _beyond(self, actual: Array, error: Array, allowed: Array) -> Array:
        truth = self.truth
        fine = (error == 0) | ((error <= allowed) & np.isfinite(error))
        rounds_to_infinity = np.abs(truth) + allowed >= self._largest
        if np.iscomplexobj(truth):  # which parts of an overflowed complex number are inf or NaN is undefined
            fine |= (rounds_to_infinity | np.isnan(truth)) & ~np.isfinite(actual)
        else:
            fine |= rounds_to_infinity & (actual == np.copysign(math.inf, truth))
        if self.rule.is_gradient:  # at a pole or outside the domain there is no derivative to get right
            fine |= ~np.isfinite(truth)
        # A huge argument overflows one formula, even in float64, and not another. The mean of nothing is still NaN.
        if self.rule.is_varied and all(tensor.numel() for tensor in self._inputs):
            fine |= ~np.isfinite(truth)
        if self.rule.may_overflow:  # whether inf - inf ever arises depends on the formula
            fine |= self._overflowed_on_cpu | (np.isnan(truth) & np.isinf(actual))
        if self.rule.cpu_is_right:  # its steps may overflow or underflow where float64's do not
            fine |= (error <= allowed + 2 * finite(np.abs(self.on_cpu - truth))) | self._overflowed_on_cpu
        return np.asarray(~fine)

    @cached_property
    def _overflowed_on_cpu(self) -> Array:
        cpu = self.on_cpu
        overflowed = ~np.isfinite(cpu) & ~((cpu == self.truth) | (np.isnan(cpu) & np.isnan(self.truth)))
        return np.asarray(overflowed & ~(np.isinf(cpu) & (np.abs(self.truth) > self._largest)))

    def _allowances(self, sensitivities: Callable[[], Iterator[Array]], share: float) -> Iterator[Array]:
        """Each grows by something more that explains an error."""
        base = self.unit * self._scale
        yield base
        base = base + share * self._cancellation
        yield base
        if self.rule.is_varied:
            # A float32 coordinate or a large matrix loses more, on any device. The CPU shows how much, if it is near.
            seen_on_cpu = _CPU_ERROR_FACTOR * finite(np.abs(self.on_cpu - self.truth)).max()
            largest = finite(np.abs(self.truth)).max()
            # A transform passes the rounding error of its largest element on to all the others.
            spread = _CPU_ERROR_FACTOR * min(self._eps, _FLOAT32_EPS) * bool(self.rule.terms)
            spread *= max(largest, self.rule.is_gradient)  # a gradient may cancel to nothing
            base = base + max(spread, min(seen_on_cpu, NEAR * max(largest, 1)))
            yield base
        for sensitivity in sensitivities():
            yield base + share * self.unit * sensitivity

    @cached_property
    def _cancellation(self) -> Array | float:
        """What subtracting terms as large as the inputs can lose."""
        rule = self.rule
        if not rule.terms and not rule.cancels:
            return 0.0
        magnitudes = [np.abs(to_array(tensor) * 1.0) for tensor in self._inputs if tensor.numel()]
        if not rule.terms:
            sizes = (finite(m) if m.shape == self.truth.shape else typical(m) for m in magnitudes)
            return self.unit * sum(sizes, 1.0)
        size = max([1.0, *map(typical, magnitudes)])
        cap = self.unit * 4 * size
        seen_on_cpu = _CPU_ERROR_FACTOR * finite(np.abs(self.on_cpu - self.truth)).max()
        # In float64 the CPU is its own truth, so its error cannot be seen.
        # A constant incoming gradient cancels exactly in every operator that normalises.
        gets_all = rule.cancels or self._eps < _FLOAT32_EPS or (rule.is_gradient and rule.repeats)
        # So does a gradient that float64 gives as nothing but its own rounding error.
        gets_all |= rule.is_gradient and 0 < np.abs(self.truth).max() < 1e-13 * size
        lost: Array | float = cap if gets_all else min(cap, seen_on_cpu)
        if rule.is_gradient and rule.precision in HALVES:
            # Many of torch's backward kernels add into the half-precision gradient itself, by design.
            lost = np.maximum(lost, np.fmin(seen_on_cpu, self._eps * rule.terms * (self._scale + size)))
        return lost
