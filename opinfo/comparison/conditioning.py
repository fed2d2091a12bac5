"""How much the float64 result moves when the inputs move by one rounding error."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from opinfo.comparison.budget import finite
from opinfo.operands.values import Array
from opinfo.table.dtypes import INEXACT

Evaluate = Callable[[list[torch.Tensor]], list[Array]]
_DRAWS = 8


class Conditioning:
    """Estimates, for each output, the change of each element per unit of relative change in the inputs."""

    def __init__(self, evaluate: Evaluate, tensors: list[torch.Tensor], eps: float, is_elementwise: bool) -> None:
        self._evaluate, self._tensors = evaluate, tensors
        # float64's own rounding would drown a step of its own epsilon.
        self._step = max(eps, 1e-9)
        self._movable = [index for index, tensor in enumerate(tensors) if tensor.dtype in INEXACT]
        self._pending = self._by_operand() if is_elementwise else self._by_random_draws()
        self._estimates: list[list[Array]] = []

    def of_output(self, output: int) -> Iterator[Array]:
        """Ever larger estimates, each computed when first asked for."""
        position = 0
        while True:
            if position == len(self._estimates):
                if (estimate := next(self._pending, None)) is None:
                    return
                self._estimates.append(estimate)
            yield self._estimates[position][output]
            position += 1

    def _change(self, base: list[Array], factors: dict[int, torch.Tensor | float]) -> list[Array]:
        """NaN where the step leaves the operator's domain."""
        try:
            moved = self._evaluate([t * factors[i] if i in factors else t for i, t in enumerate(self._tensors)])
        except (RuntimeError, ValueError):
            moved = []
        if [each.shape for each in moved] != [each.shape for each in base]:
            return [np.full(each.shape, np.nan) for each in base]
        return [np.abs(after * 1.0 - before) / self._step for after, before in zip(moved, base, strict=True)]

    def _by_operand(self) -> Iterator[list[Array]]:
        base = self._evaluate(self._tensors)
        total = [np.zeros(each.shape) for each in base]
        for index in self._movable:
            up, down = (self._change(base, {index: 1 + sign * self._step}) for sign in (1, -1))
            # The smaller side, so that a jump next to an exact input excuses nothing.
            total = [t + finite(np.fmin(u, d)) for t, u, d in zip(total, up, down, strict=True)]
            yield total

    def _by_random_draws(self) -> Iterator[list[Array]]:
        base = self._evaluate(self._tensors)
        largest = [np.zeros(each.shape) for each in base]
        generator = torch.Generator().manual_seed(0)
        for draw in range(_DRAWS):
            # Every other draw only shrinks, and so stays inside a domain such as [0, 1].
            low, high = 1 - 2 * self._step, 1 + (2 * self._step if draw % 2 == 0 else 0)
            factors: dict[int, torch.Tensor | float] = {
                index: torch.empty(self._tensors[index].shape, dtype=torch.float64).uniform_(
                    low, high, generator=generator
                )
                for index in self._movable
            }
            changes = self._change(base, factors)
            largest = [np.maximum(a, finite(b)) for a, b in zip(largest, changes, strict=True)]
            yield largest
