"""What a fused kernel may get otherwise than its reference, beyond the budget of a single operator.

Its steps are not the reference's, so it may lose as much as those steps could. docs/kernels.md lists the terms.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import torch

from opinfo.comparison.budget import finite, to_array
from opinfo.comparison.expected import Expected
from opinfo.observation import Observation, Snapshot
from opinfo.operands.values import Array
from opinfo.sample import Sample
from opinfo.table.dtypes import FLOATS, INEXACT
from opinfo.tools.check.precision import Jittering

_DRAWS = 6
# Of the largest element, what a few steps in float32 lose.
_FLOOR = 16 * torch.finfo(torch.float32).eps
# How many times the reference's own largest error, and the largest that a draw gives an element, a kernel may have.
_OWN_ERRORS, _DRAWN_ERRORS = 2, 3


class Leeway:
    """For the outputs, or the gradients, of one case."""

    def __init__(self, expected: Expected) -> None:
        self._expected = expected

    def forgiving(self, output: int, leaf: Snapshot | None) -> Snapshot | None:
        """The leaf with the right values in place of those that are near enough."""
        expected, cpu = self._expected, self._expected.cpu.leaves[output]
        if leaf is None or not leaf.bits or (leaf.shape, leaf.dtype) != (cpu.shape, cpu.dtype):
            return leaf
        actual, truth = leaf.tensor(), expected.truth.leaves[output].detach()
        is_open = self._is_open(output, to_array(actual), to_array(truth), to_array(cpu))
        return Snapshot.of(torch.where(torch.from_numpy(np.asarray(is_open)), truth.to(leaf.dtype), actual))

    def _is_open(self, output: int, actual: Array, truth: Array, cpu: Array) -> Array:
        expected, dtype = self._expected, self._expected.cpu.leaves[output].dtype
        drawn = [draw[output] for draw in self._draws]
        if dtype not in INEXACT:  # an index or a rounded number may depend on the last bit
            return np.asarray(np.any([np.zeros(truth.shape, bool), *(draw != truth for draw in drawn)], axis=0))
        is_open = np.zeros(truth.shape, bool)
        if all(tensor.isfinite().all() for tensor in expected.inputs.tensors):
            is_open = ~np.isfinite(truth) if expected.inputs.case.has_other_values else np.isnan(truth)
        if not expected.is_rounded:
            return np.asarray(is_open)
        size = finite(np.abs(truth))
        own = (finite(np.abs(cpu - truth)) - torch.finfo(dtype).eps / 2 * size).max(initial=0)
        spread = np.max([0 * size, *(finite(np.abs(draw - truth)) for draw in drawn)], axis=0)
        allowed = _FLOOR * size.max() + _OWN_ERRORS * own + _DRAWN_ERRORS * (spread + np.median(spread))
        if dtype in (torch.float64, torch.complex128):
            allowed = _FLOOR * 2**-29 * size.max()
        # The kernel's result was rounded once more, which the budget alone may already have used up.
        rounding = torch.finfo(dtype).eps / 2 * size
        return np.asarray(is_open | (np.abs(actual - truth) <= allowed + np.minimum(rounding, allowed)))

    @cached_property
    def _draws(self) -> list[list[Array]]:
        with suppress(RuntimeError, TypeError, ValueError):  # then the reference does not run in float64
            return list(self._draw())
        return []

    def _draw(self) -> Iterator[list[Array]]:
        expected, dtype = self._expected, self._expected.inputs.dtype
        for draw in range(_DRAWS if dtype in FLOATS else 0):
            tensors = [each.double() if each.is_floating_point() else each for each in expected.tensors]
            jittering = Jittering(dtype, draw)
            # At a kink or a jump, either side is right. What only compares its inputs sees them as they are.
            is_exact = expected.inputs.record.accuracy == "exact" and not expected.is_gradient
            tensors = tensors if is_exact else jittering.all_moved(tensors)
            with jittering:
                leaves = expected.evaluate(tensors, True).leaves
            if [leaf.shape for leaf in leaves] == [leaf.shape for leaf in expected.cpu.leaves]:
                yield list(map(to_array, leaves))


def forgiven(sample: Sample, observed: Observation, known: dict[Expected, Leeway]) -> Observation:
    def of(
        expected: Expected | None, outputs: Sequence[int], leaves: Sequence[Snapshot | None]
    ) -> tuple[Snapshot, ...]:
        assert expected is not None
        leeway = known.setdefault(expected, Leeway(expected))
        return tuple(map(leeway.forgiving, outputs, leaves))  # type: ignore[arg-type]

    observed = observed._replace(leaves=of(sample.expected, range(len(observed.leaves)), observed.leaves))
    if not sample.gradient:
        return observed
    outputs = [sample.inputs.differentiable.index(operand) for operand in sample.requires_grad]
    return observed._replace(gradients=of(sample.gradient.expected, outputs, observed.gradients))
