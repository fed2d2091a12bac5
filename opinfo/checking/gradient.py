"""The reference for a case's gradients."""

from functools import partial

import torch

from opinfo.checking.expected import Expected
from opinfo.checking.result import Result, gradients
from opinfo.checking.trial import differentiable_outputs
from opinfo.records import Function, OpInfo, T
from opinfo.sampling import layouts, values
from opinfo.sampling.inputs import Inputs
from opinfo.sampling.memory import Stored

Tensors = list[torch.Tensor]
_NO_DOMAIN = OpInfo("incoming_gradient", cases=())


class NotDifferentiable(Exception):
    """No output of the call requires grad."""


class GradientReference:
    """`expanded` makes the incoming gradients repeat along a dimension, as the backward of a sum does."""

    def __init__(self, inputs: Inputs, function: Function, expanded: bool) -> None:
        self._on_cpu = inputs.case.result_on_cpu
        self._stored: dict[str, list[Stored]] = {}
        leaves, outputs = _forward(inputs, function, inputs.tensors, wide=False)
        self.differentiated = [i for i, o in enumerate(outputs) if isinstance(o, torch.Tensor) and o.requires_grad]
        if not self.differentiated:
            raise NotDifferentiable
        self.incoming = []
        for index in self.differentiated:
            described = T(*outputs[index].shape)
            if expanded:
                described = described._with(constant_along=layouts.expanded_dim("expanded_last", described.shape))
            self.incoming.append(values.build(described, _NO_DOMAIN, outputs[index].dtype, inputs.seed, 7 + 8 * index))
        cpu = _backward(leaves, [outputs[index] for index in self.differentiated], self.incoming)
        evaluate = partial(_evaluate, inputs, function, self.differentiated)
        self.expected = Expected(inputs, evaluate, cpu, self.incoming, repeats=expanded)

    def stored(self, layout: str) -> list[Stored]:
        """The incoming gradients in a layout."""
        if layout not in self._stored:
            self._stored[layout] = [
                Stored(g, layouts.geometry(layout, tuple(g.shape)), self._on_cpu) for g in self.incoming
            ]
        return self._stored[layout]


def _forward(inputs: Inputs, function: Function, tensors: Tensors, wide: bool) -> tuple[Tensors, Tensors]:
    tensors = [tensor.clone() for tensor in tensors]
    leaves = [tensors[index].requires_grad_() for index in inputs.differentiable]
    args, kwargs = inputs.bind(tensors, "cpu", wide)
    return leaves, differentiable_outputs(inputs.record.grad_of, function(*args, **kwargs))


def _backward(leaves: Tensors, outputs: Tensors, incoming: Tensors) -> Result:
    found = gradients(outputs, incoming, leaves)
    return Result("", [torch.zeros_like(x) if g is None else g for g, x in zip(found, leaves, strict=True)])


def _evaluate(inputs: Inputs, function: Function, differentiated: list[int], tensors: Tensors, wide: bool) -> Result:
    count = len(inputs.tensors)
    leaves, outputs = _forward(inputs, function, tensors[:count], wide)
    return _backward(leaves, [outputs[index] for index in differentiated], tensors[count:])
