"""The gradients that a case must give."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import torch

from opinfo.comparison.expected import Expected, expected_of
from opinfo.comparison.ties import Ties
from opinfo.errors import BadInput, summarize
from opinfo.observation import Raised, Snapshot
from opinfo.operands import layouts, values
from opinfo.operands.inputs import Inputs
from opinfo.operands.memory import Source, Stored, bits
from opinfo.result import Result, differentiable_outputs, gradients, result_of
from opinfo.table.forms import reference_function
from opinfo.table.records import OpInfo, T

Tensors = Sequence[torch.Tensor]
_NO_DOMAIN = OpInfo("incoming_gradient", cases=())


@dataclass(frozen=True, eq=False)
class Gradient:
    differentiated: list[int]  # the outputs that the incoming gradients belong to
    incoming: list[Source]
    is_reached: list[bool]  # for each differentiable operand, whether the CPU gives it a gradient at all
    expected: Expected
    _nearest: dict[bytes, Expected] = field(default_factory=dict)

    def among_ties(self, actual: Snapshot) -> Expected | None:
        """For a record with `picks_from`: the right gradient that is most like this one."""
        if not self.expected.inputs.record.picks_from or not actual.bits:
            return None
        if actual.bits not in self._nearest:
            if actual.bits == bits(self.expected.cpu.leaves[0]):
                return self.expected
            if not self._ties:
                return None
            self._nearest[actual.bits] = self._ties.nearest(actual.tensor())
        return self._nearest[actual.bits]

    @cached_property
    def _ties(self) -> Ties | None:
        inputs = self.expected.inputs
        picked = inputs.evaluate(reference_function(inputs.record), inputs.tensors).leaves[0]
        args, kwargs = inputs.bind(inputs.tensors, "cpu")
        assert inputs.record.picks_from
        try:
            places = inputs.record.picks_from(*args, **kwargs)
            return None if places is None or not picked.numel() else Ties(self.expected, picked, places)
        except Exception as error:
            raise BadInput(f"its `picks_from` is unusable: {summarize(error)}") from error

    def following(self, chosen: Tensors) -> Expected:
        """For a forward pass whose outputs are `chosen`: right too, and not the CPU's, as among ties."""
        inputs, incoming = self.expected.inputs, self.expected.incoming or ()
        evaluate = partial(_evaluate, inputs, self.differentiated, chosen)
        cpu = evaluate([*inputs.tensors, *incoming], False)
        return expected_of(inputs, evaluate, cpu, incoming, repeats=self.expected.repeats)


def gradient_of(inputs: Inputs, repeating: str = "") -> Gradient | None:
    """`repeating` is a layout with a stride of 0 that the incoming gradients must fit, as the backward of a sum has."""
    leaves, outputs = _forward(inputs, inputs.tensors, False, ())
    differentiated = [i for i, o in enumerate(outputs) if isinstance(o, torch.Tensor) and o.requires_grad]
    if not differentiated:
        return None
    sources = [_incoming(inputs, index, outputs[index], repeating) for index in differentiated]
    incoming = [source.plain.values for source in sources]
    found = gradients([outputs[index] for index in differentiated], incoming, leaves)
    evaluate = partial(_evaluate, inputs, differentiated, ())
    expected = expected_of(inputs, evaluate, _with_zeros(found, leaves), incoming, repeats=bool(repeating))
    return Gradient(differentiated, sources, [each is not None for each in found], expected)


def _incoming(inputs: Inputs, index: int, output: torch.Tensor, repeating: str) -> Source:
    key = "incoming", index, output.shape, output.dtype, repeating
    if key not in inputs.built:
        described = T() if repeating == layouts.SUMMED else T(*output.shape)
        if repeating:
            described = described.replace(constant_along=layouts.expanded_dim(repeating, described.shape))
        tensor = values.build(described, _NO_DOMAIN, output.dtype, inputs.seed, 7 + 8 * index)
        tensor = tensor.expand(output.shape).contiguous()
        inputs.built[key] = Source(Stored(tensor, None, inputs.case.result_on_cpu))
    return inputs.built[key]


def _forward(inputs: Inputs, tensors: Tensors, wide: bool, chosen: Tensors) -> tuple[Tensors, Tensors]:
    tensors = list(map(torch.Tensor.clone, tensors))
    leaves = [tensors[index].requires_grad_() for index in inputs.differentiable]
    args, kwargs = inputs.bind(tensors, "cpu", wide)
    returned = reference_function(inputs.record)(*args, **kwargs)
    # Backward reads the very indices that the call returned. Through `data`, autograd does not mind new ones.
    for own, other in zip(result_of(returned).leaves if chosen else (), chosen, strict=False):
        own.data.copy_(other)
    try:
        return leaves, differentiable_outputs(inputs.record.grad_of, returned)
    except Exception as error:
        if (raised := Raised.of(error)).lacks_kernel or raised.is_out_of_memory:
            raise
        raise BadInput(f"its `grad_of` raised {summarize(error)}") from error


def _with_zeros(found: Sequence[torch.Tensor | None], leaves: Tensors) -> Result:
    return Result("", [torch.zeros_like(x) if g is None else g for g, x in zip(found, leaves, strict=True)])


def _evaluate(inputs: Inputs, differentiated: list[int], chosen: Tensors, tensors: Tensors, wide: bool) -> Result:
    count = len(inputs.tensors)
    leaves, outputs = _forward(inputs, tensors[:count], wide, chosen)
    return _with_zeros(gradients([outputs[index] for index in differentiated], tensors[count:], leaves), leaves)
