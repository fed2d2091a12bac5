"""The gradient of an operator that picks elements, where several are equal and any of them may take it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from opinfo.comparison.budget import to_array
from opinfo.comparison.expected import Expected
from opinfo.operands.values import Array
from opinfo.result import Result


class Ties:
    """Each output's incoming gradient may go to one of the elements that equal it, or be shared among them."""

    def __init__(self, expected: Expected, picked: torch.Tensor, places: torch.Tensor) -> None:
        """`picked` is the output, and `places` what the record's `picks_from` says of it."""
        inputs = expected.inputs
        self._expected = expected
        operand = to_array(inputs.tensors[inputs.differentiable[0]]).ravel()
        candidates = places.reshape(picked.numel(), -1).numpy()
        wanted, offered = to_array(picked).reshape(-1, 1), operand[candidates]
        is_tied = (candidates >= 0) & ((offered == wanted) | (np.isnan(offered) & np.isnan(wanted)))
        # The pairs of an output and an element that it may have come from, each once.
        pairs = np.unique(is_tied.nonzero()[0] * operand.size + candidates[is_tied])
        self._outputs, self._elements = np.divmod(pairs, operand.size)
        self._size = operand.size
        self._groups = self._connected()
        incoming = to_array(expected.tensors[-1]).ravel()[self._outputs]
        is_shared = np.bincount(self._outputs)[self._outputs] > 1
        self._least = self._summed(np.where(is_shared, incoming.clip(max=0), incoming))
        self._most = self._summed(np.where(is_shared, incoming.clip(min=0), incoming))

    def _summed(self, terms: Array) -> Array:
        return np.bincount(self._elements, terms, self._size)

    def _connected(self) -> Array:
        """For each element, the first of those that it is tied with, directly or through overlapping windows."""
        groups = np.arange(self._size)
        while True:
            first = np.full(self._outputs.max(initial=0) + 1, self._size)
            np.minimum.at(first, self._outputs, groups[self._elements])
            if (groups[self._elements] == first[self._outputs]).all():
                return groups
            np.minimum.at(groups, self._elements, first[self._outputs])
            groups = groups[groups]  # so that a long chain of windows takes few rounds

    def nearest(self, actual: torch.Tensor) -> Expected:
        """The right gradient that is most like this one: each element within its bounds, and each group's sum kept."""
        expected = self._expected
        truth = to_array(expected.truth.leaves[0]).ravel()
        near = np.nan_to_num(to_array(actual).ravel()).clip(self._least, self._most)
        missing = np.bincount(self._groups, truth - near)[self._groups]
        room = np.where(missing > 0, self._most - near, near - self._least)
        near += missing * room / np.bincount(self._groups, room)[self._groups].clip(min=np.finfo(float).tiny)
        incoming = to_array(expected.tensors[-1]).ravel()

        def shaped(values: Array) -> Result:
            return Result("", [torch.from_numpy(values).view(actual.shape)])

        def evaluate(tensors: Sequence[torch.Tensor], _: bool) -> Result:
            """Only the incoming gradient moves it. Moving the operand would undo the ties, and excuse anything."""
            return shaped(near + self._summed((to_array(tensors[-1]).ravel() - incoming)[self._outputs]))

        # What the CPU loses in adding up, another kernel may lose too.
        cpu = shaped(near + to_array(expected.cpu.leaves[0]).ravel() - truth).leaves[0].to(actual.dtype)
        return replace(expected, evaluate=evaluate, cpu=Result("", [cpu]), truth=shaped(near))
