"""The reference for a case's gradients."""

import torch

from opinfo.checking.expected import Expected
from opinfo.checking.result import Result, gradients
from opinfo.checking.trial import differentiable_outputs
from opinfo.records import Function, OpInfo, T
from opinfo.sampling import layouts, values
from opinfo.sampling.inputs import Inputs, Stored

_NO_DOMAIN = OpInfo("incoming_gradient", cases=())


class NotDifferentiable(Exception):
    """No output of the call requires grad."""


class GradientReference:
    """`expanded` makes the incoming gradients repeat along a dimension, as the backward of a sum does."""

    def __init__(self, inputs: Inputs, function: Function, expanded: bool) -> None:
        self._inputs, self._function = inputs, function
        self._stored: dict[str, list[Stored]] = {}
        leaves, outputs = self._forward(inputs.tensors, wide=False)
        self.differentiated = [i for i, o in enumerate(outputs) if isinstance(o, torch.Tensor) and o.requires_grad]
        if not self.differentiated:
            raise NotDifferentiable
        self.incoming = []
        for index in self.differentiated:
            shape = tuple(outputs[index].shape)
            described = T(*shape)._with(
                constant_along=layouts.expanded_dim("expanded_last", shape) if expanded else None
            )
            self.incoming.append(values.build(described, _NO_DOMAIN, outputs[index].dtype, inputs.seed, 7 + 8 * index))
        cpu = self._backward(leaves, outputs, self.incoming)
        self.expected = Expected(inputs, self._evaluate, cpu, self.incoming, repeats=expanded)

    def stored(self, layout: str) -> list[Stored]:
        """The incoming gradients in a layout."""
        if layout not in self._stored:
            self._stored[layout] = [Stored(g, layouts.geometry(layout, tuple(g.shape))) for g in self.incoming]
        return self._stored[layout]

    def _forward(self, tensors: list[torch.Tensor], wide: bool) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        tensors = [tensor.clone() for tensor in tensors]
        leaves = [tensors[index].requires_grad_() for index in self._inputs.differentiable]
        args, kwargs = self._inputs.bind(tensors, "cpu", wide)
        return leaves, differentiable_outputs(self._inputs.record.grad_of, self._function(*args, **kwargs))

    def _backward(
        self, leaves: list[torch.Tensor], outputs: list[torch.Tensor], incoming: list[torch.Tensor]
    ) -> Result:
        found = gradients([outputs[index] for index in self.differentiated], incoming, leaves)
        return Result("", [torch.zeros_like(x) if g is None else g for g, x in zip(found, leaves, strict=True)])

    def _evaluate(self, tensors: list[torch.Tensor], wide: bool) -> Result:
        count = len(self._inputs.tensors)
        return self._backward(*self._forward(tensors[:count], wide), tensors[count:])
