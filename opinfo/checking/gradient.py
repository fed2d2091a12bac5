"""The reference for a case's gradients."""

from functools import partial

import torch

from opinfo.checking.expected import Expected
from opinfo.checking.result import Result, gradients
from opinfo.checking.trial import differentiable_outputs
from opinfo.errors import BadInput, lacks_kernel, summarize
from opinfo.records import Function, OpInfo, T
from opinfo.sampling import layouts, values
from opinfo.sampling.inputs import Inputs
from opinfo.sampling.memory import Source, Stored

Tensors = list[torch.Tensor]
_NO_DOMAIN = OpInfo("incoming_gradient", cases=())


class NotDifferentiable(Exception):
    """No output of the call requires grad."""


class GradientReference:
    """`expanded` makes the incoming gradients repeat along a dimension, as the backward of a sum does."""

    def __init__(self, inputs: Inputs, function: Function, expanded: bool) -> None:
        leaves, outputs = _forward(inputs, function, inputs.tensors, wide=False)
        self.differentiated = [i for i, o in enumerate(outputs) if isinstance(o, torch.Tensor) and o.requires_grad]
        if not self.differentiated:
            raise NotDifferentiable
        self._sources = [_incoming(inputs, index, outputs[index], expanded) for index in self.differentiated]
        self.incoming = [source.plain.values for source in self._sources]
        cpu = _backward(leaves, [outputs[index] for index in self.differentiated], self.incoming)
        evaluate = partial(_evaluate, inputs, function, self.differentiated)
        self.expected = Expected(inputs, evaluate, cpu, self.incoming, repeats=expanded)

    def stored(self, layout: str) -> list[Stored]:
        """The incoming gradients in a layout."""
        return [source[layout] for source in self._sources]


def _incoming(inputs: Inputs, index: int, output: torch.Tensor, expanded: bool) -> Source:
    key = "incoming", index, output.shape, output.dtype, expanded
    if key not in inputs.built:
        described = T(*output.shape)
        if expanded:
            described = described._with(constant_along=layouts.expanded_dim("expanded_last", described.shape))
        tensor = values.build(described, _NO_DOMAIN, output.dtype, inputs.seed, 7 + 8 * index)
        inputs.built[key] = Source(Stored(tensor, None, inputs.case.result_on_cpu))
    return inputs.built[key]


def _forward(inputs: Inputs, function: Function, tensors: Tensors, wide: bool) -> tuple[Tensors, Tensors]:
    tensors = list(map(torch.Tensor.clone, tensors))
    leaves = [tensors[index].requires_grad_() for index in inputs.differentiable]
    args, kwargs = inputs.bind(tensors, "cpu", wide)
    returned = function(*args, **kwargs)
    try:
        return leaves, differentiable_outputs(inputs.record.grad_of, returned)
    except Exception as error:
        if lacks_kernel(error):
            raise
        raise BadInput(f"its `grad_of` raised {summarize(error)}") from error


def _backward(leaves: Tensors, outputs: Tensors, incoming: Tensors) -> Result:
    found = gradients(outputs, incoming, leaves)
    return Result("", [torch.zeros_like(x) if g is None else g for g, x in zip(found, leaves, strict=True)])


def _evaluate(inputs: Inputs, function: Function, differentiated: list[int], tensors: Tensors, wide: bool) -> Result:
    count = len(inputs.tensors)
    leaves, outputs = _forward(inputs, function, tensors[:count], wide)
    return _backward(leaves, [outputs[index] for index in differentiated], tensors[count:])
