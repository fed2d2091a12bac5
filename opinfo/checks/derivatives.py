"""The gradient of the gradient, and forward mode, wherever the CPU has them."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from opinfo import ids
from opinfo.checks.base import Check
from opinfo.checks.composed import factors, leaves_of, titled
from opinfo.checks.either_pass import has_gradient, with_gradient
from opinfo.checks.main_rows import is_main
from opinfo.comparison.expected import expected_of
from opinfo.execute import Trial
from opinfo.ids import Call
from opinfo.observation import Raised
from opinfo.operands.memory import Stored
from opinfo.outcomes import Why
from opinfo.result import Result, result_of
from opinfo.sample import Absent, Sample
from opinfo.table.dtypes import HALVES
from opinfo.table.forms import reference_function
from opinfo.table.records import Case, Function, OpInfo

if TYPE_CHECKING:
    from opinfo.derive.base import Origin
    from opinfo.reference import Reference


def zeros_like(x: Tensor) -> Tensor:
    """Without a kernel of the device's."""
    return torch.zeros(x.shape, dtype=x.dtype).to(x.device)


def second_derivatives(call: Function, *tensors: Tensor, by: list[int], of: list[int], grad_of: Any) -> list[Tensor]:
    """The gradients of the outputs `of` by the operands `by`, and then their own gradients.

    After the operands come an incoming gradient for each of those outputs, and one for each gradient.
    """
    count = len(tensors) - len(of) - len(by)
    operands = [x.detach().requires_grad_() if index in by else x for index, x in enumerate(tensors[:count])]
    leaves, incoming = [operands[i] for i in by], [x.detach().requires_grad_() for x in tensors[count : -len(by)]]
    returned = call(*operands)
    outputs = leaves_of(grad_of(returned) if grad_of else returned)
    first = torch.autograd.grad([outputs[i] for i in of], leaves, incoming, create_graph=True, allow_unused=True)
    roots = [i for i, gradient in enumerate(first) if gradient is not None and gradient.requires_grad]
    starts, directions, ends = [first[i] for i in roots], [tensors[i - len(by)] for i in roots], leaves + incoming
    second = torch.autograd.grad(starts, ends, directions, allow_unused=True) if roots else [None] * len(ends)
    pairs = zip([*first, *second], leaves + ends, strict=True)
    return [zeros_like(x) if gradient is None else gradient.detach() for gradient, x in pairs]


def tangents(call: Function, *tensors: Tensor, by: list[int], of: list[int], grad_of: Any) -> list[Tensor]:
    """The tangents of the outputs `of`. After the operands comes a tangent for each of the operands `by`."""
    operands = list(tensors[: -len(by)])
    with forward_ad.dual_level() as level:
        for index, tangent in zip(by, tensors[-len(by) :], strict=True):
            # `make_dual` first compiles some decompositions, which takes as long as a thousand samples.
            operands[index] = torch._make_dual(operands[index], tangent, level)
        returned = call(*operands)
        outputs = leaves_of(grad_of(returned) if grad_of else returned)
        duals = [forward_ad.unpack_dual(outputs[index]) for index in of]
    return [zeros_like(primal) if tangent is None else tangent for primal, tangent in duals]


@contextmanager
def _keeping_autograd_on() -> Iterator[None]:
    """Printing a tensor inside a kernel fails in forward mode, and Python kernels do that to word an error. The frames
    then hold a guard of torch's, which when freed would turn autograd off for all later samples."""
    with getattr(torch._C, "_PreserveDispatchKeyGuard", nullcontext)():
        try:
            yield
        except Exception as error:
            traceback.clear_frames(error.__traceback__)
            raise


class _Derivative(Check):
    area = "second_derivatives"
    extras_variable, extras_title = "v", "a gradient or tangent that was passed in"
    is_optional, is_batchable = True, False
    roundings = 1  # how many times the record's `ulps` a result may be off

    def applies(self, record: OpInfo, row: Case) -> bool:
        # Where several answers are right, each has derivatives of its own.
        is_unique = not record.invariants or bool(record.grad_of)
        crosses_devices = row.result_on_cpu or any(operand.on_cpu for operand in row.operands)
        # A tangent would not keep to what `defined` asks of its operand, such as being Hermitian.
        return is_unique and not (record.area or record.reads_strides or record.defined or crosses_devices)

    def own_calls(self, origin: "Origin") -> Sequence[Call]:
        # Literals are there for ties and kinks, where there is no second derivative to get right.
        has_literals = any(each.values is not None and each.dtype is None for each in origin.row.operands)
        is_wanted = is_main(origin, self.name, 6) and has_gradient(origin) and not has_literals
        return [ids.call(origin.menu.plain.layout, self.name)] if is_wanted else ()

    @_keeping_autograd_on()
    def run(self, trial: Trial) -> Any:
        return super().run(trial)

    def derived(
        self, reference: "Reference", sample: Sample, function: Function, likes: list[Tensor], titles: list[str]
    ) -> Sample | Absent:
        """From a sample that demands the plain gradient. `function` takes a tensor like each of `likes`."""
        inputs, gradient = sample.inputs, sample.gradient
        assert gradient and sample.expected
        if any(tensor.dtype in HALVES for tensor in inputs.tensors):
            return Absent(Why.NO_REFERENCE, "devices keep other steps of a half-precision derivative in float32")
        if not all(leaf.isfinite().all() for leaf in sample.expected.cpu.leaves):
            return Absent(Why.NO_REFERENCE, "a result that is not finite has no derivative")
        around = partial(function, by=inputs.differentiable, of=gradient.differentiated, grad_of=inputs.record.grad_of)
        extras, usual = factors(inputs, likes, -1, 1), reference_function(inputs.record)

        @_keeping_autograd_on()
        def evaluate(tensors: list[Tensor], wide: bool, op: Function = usual) -> Result:
            def call(*operands: Tensor) -> Any:
                args, kwargs = inputs.bind(operands, "cpu", wide)
                return op(*args, **kwargs)

            # Adding gives memory to the zeros that autograd makes without any.
            return result_of([torch.zeros_like(each) + each for each in around(call, *map(Tensor.clone, tensors))])

        try:
            cpu = evaluate([*inputs.tensors, *extras], False)
            if inputs.record.reference:  # which may have derivatives that the operator itself lacks
                evaluate([*inputs.tensors, *extras], False, sample.function)
        except Exception as error:
            return Absent(Why.NO_REFERENCE, f"the CPU has no such derivative: {Raised.of(error).summary}")
        judged = copy(inputs)
        judged.record = replace(inputs.record, ulps=self.roundings * inputs.record.ulps)
        expected = expected_of(judged, evaluate, cpu, extras)
        # The formulas are autograd's, and the same on every device. What they lose is reported on the CPU alone.
        expected = replace(expected, subjects=titled(titles), cpu_is_right=not reference.setting.backend.is_reference)
        return sample._replace(
            around=around,
            extras=list(map(Stored, extras)),
            expected=expected,
            is_independent=expected.is_independent,
            requires_grad=(),
            gradient=None,
        )


class Second(_Derivative):
    name, phrase = "second", "in the gradient of the gradient"
    # Its formulas take dozens of steps, and subtract terms that are far larger than any operand or result.
    roundings = 32

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        if isinstance(found := with_gradient(reference, sample), Absent):
            return found
        by, incoming = found.inputs.differentiable, [stored.values for stored in found.extras]
        titles = [f"gradient of operand {index}, with create_graph" for index in by]
        titles += [f"second derivative by operand {index}" for index in by]
        titles += [f"second derivative by incoming gradient {index}" for index in range(len(incoming))]
        return self.derived(
            reference, found, second_derivatives, [*incoming, *(found.inputs.tensors[i] for i in by)], titles
        )


class Forward(_Derivative):
    name, phrase = "forward", "in forward mode"

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        if isinstance(found := with_gradient(reference, sample), Absent) or not found.gradient:
            return found
        operands = [found.inputs.tensors[index] for index in found.inputs.differentiable]
        titles = [f"tangent of output {index}" for index in found.gradient.differentiated]
        return self.derived(reference, found, tangents, operands, titles)
