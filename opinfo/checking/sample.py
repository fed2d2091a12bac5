"""A sample: one concrete call, and what it must do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from opinfo.checking.expected import Expected
from opinfo.checking.result import with_mutated
from opinfo.records import Function
from opinfo.sampling.inputs import Inputs
from opinfo.sampling.memory import Stored
from opinfo.sampling.ways import Way


@dataclass(slots=True)
class Sample:
    name: str
    way: Way
    inputs: Inputs
    function: Function
    operands: list[Stored]
    extras: Sequence[Stored] = ()  # `out=` tensors, or incoming gradients
    written: Sequence[int] = ()  # among the operands and extras, those that the call may change
    requires_grad: Sequence[int] = ()
    differentiated: Sequence[int] = ()  # the outputs that the incoming gradients belong to
    decoy: "Sample | None" = None  # the same call on other values, made before and after this one

    # Without `expected`, the call must be refused.
    expected: Expected | None = None
    refusal: Exception | None = None  # the CPU's
    gradient: Expected | None = None
    aliases: tuple[tuple[int, int], ...] | None = None  # None leaves aliasing unchecked
    strides: list[tuple[int, ...]] | None = None
    varies_with_seed: bool = False
    # Whether more than the same call on the CPU stands behind it.
    is_independent: bool = True

    def call(self, tensors: Sequence[torch.Tensor], device: str) -> Any:
        """On the operands, followed by any `out=` tensors."""
        inputs = self.inputs
        if self.way.form == "out":
            count = len(self.operands)
            args, kwargs = inputs.bind(tensors[:count], device)
            outs = tensors[count] if len(tensors) == count + 1 else tuple(tensors[count:])
            return self.function(*args, **kwargs, out=outs)
        args, kwargs = inputs.bind(tensors, device)
        returned = self.function(*args, **kwargs)
        return with_mutated(returned, tensors, inputs.mutated) if inputs.mutated else returned
