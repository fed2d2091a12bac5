"""The call fed by a pointwise step and a view, and consumed by a pointwise step and a sum, with no readback between.

A compiler fuses the steps, and a device must keep them in order. Each operand is stored negated, so that the first
step gives the row's own values exactly.
"""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from opinfo import ids
from opinfo.checks.base import Check
from opinfo.checks.composed import factors, leaves_of, titled
from opinfo.checks.either_pass import plain_call
from opinfo.checks.main_rows import is_main
from opinfo.comparison.expected import Expected
from opinfo.comparison.findings import Finding
from opinfo.ids import Call
from opinfo.observation import Observation
from opinfo.operands.memory import Stored
from opinfo.outcomes import Why
from opinfo.result import Result, result_of
from opinfo.sample import Absent, Sample
from opinfo.table.dtypes import COMPLEX, INEXACT, widest
from opinfo.table.records import Case, Function, OpInfo

if TYPE_CHECKING:
    from opinfo.derive.base import Origin
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script

_SUMMED_AS_THEY_ARE = {torch.float32, torch.float64, *COMPLEX}


def negated(x: Tensor) -> Tensor:
    return ~x if x.dtype == torch.bool else -x


def through_view(x: Tensor, layout: str) -> Tensor:
    """-x, as a view of a new tensor."""
    return negated(x.expand(2, *x.shape))[1] if layout == "offset" else negated(x.transpose(0, -1)).transpose(0, -1)


def weighted_sums(outputs: Sequence[Tensor], weights: Sequence[Tensor], summed: list[int]) -> list[Tensor]:
    return [(outputs[index] * weights[place]).sum(-1) for place, index in enumerate(summed)]


def chain(call: Function, *tensors: Tensor, fed: list[int], layout: str, summed: list[int]) -> Any:
    """After the operands come weights for each of the outputs that are `summed`."""
    count = len(tensors) - len(summed)
    returned = call(*[through_view(x, layout) if index in fed else x for index, x in enumerate(tensors[:count])])
    return weighted_sums(leaves_of(returned), tensors[count:], summed) if summed else returned


class Chain(Check):
    """Its sample's `detail` lists the operands that are stored negated."""

    name, phrase = "chain", "in a chain of operators"
    area = "chains"
    extras_variable, extras_title = "weight", "the weights of the sum"
    is_optional = needs_values = True

    def applies(self, record: OpInfo, row: Case) -> bool:
        return not record.area and not record.reads_strides

    def own_calls(self, origin: "Origin") -> Sequence[Call]:
        if not is_main(origin, self.name, 6):
            return ()
        layouts = [each for each in ("transposed", "offset") if origin.menu.operands.taking(each)]
        return [ids.call(layouts[0] if layouts else origin.menu.plain.layout, self.name)]

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        inputs, plain, operands = sample.inputs, sample.expected, list(sample.operands)
        assert plain
        kept = [each.mutated or each.on_cpu or each.declares_layout for each in inputs.case.operands]
        fed = [index for index, is_kept in enumerate(kept) if not is_kept and not sample.call.is_plain]
        for index in fed:
            operands[index] = Stored(negated(operands[index].values), operands[index].geometry)
        summed = _outputs_to_sum(plain)
        if not fed and not summed:
            return Absent(Why.NO_SUCH_CALL, "nothing can come before or after it")
        weights = _weights(plain, summed)
        return sample._replace(
            around=partial(chain, fed=fed, layout=sample.call.layout, summed=summed),
            operands=operands,
            extras=list(map(Stored, weights)),
            expected=_sums(plain, weights, summed) if summed else plain,
            aliases=None,
            plain=plain_call(reference),
            detail=fed,
        )

    def excuse(self, observed: Observation, finding: Finding) -> Absent | None:
        # The operator by itself is there, and the other steps have tests of their own.
        if finding.outcome in ("unsupported", "fallback"):
            return Absent(Why.CANNOT_HOLD, "another step of the chain is not implemented")
        return None

    def write_assertion(self, script: "Script", finding: Finding) -> None:
        if script.record.check or script.record.invariants:
            names = (f"{script.operands[index]}_before" for index in script.sample.detail)
            script.add(*(f"{name} = {script.definitions.expression(negated)}({name})" for name in names))
        super().write_assertion(script, finding)


def _outputs_to_sum(plain: Expected) -> list[int]:
    """None unless the call has one right answer, in tensors on the device."""
    record, case, leaves = plain.inputs.record, plain.inputs.case, plain.cpu.leaves
    if record.check or case.result_on_cpu or plain.inputs.mutated or plain.cpu.structure.count("Tensor") < len(leaves):
        return []
    if record.invariants:  # of the elements that it picks among, the value is the same whichever it takes
        return [0] if record.picks_from else []
    # Whether a half result is rounded before the next step is a compiler's choice.
    if any(leaf.dtype in INEXACT and leaf.dtype not in _SUMMED_AS_THEY_ARE for leaf in leaves):
        return []
    return [index for index, leaf in enumerate(leaves) if leaf.numel() and index not in record.statistics]


def _weights(plain: Expected, summed: list[int]) -> list[Tensor]:
    """They differ, so that order matters, and add up to less than 1, so that an error of each term does not grow."""
    leaves = [plain.cpu.leaves[index] for index in summed]
    likes = [leaf if leaf.dtype in INEXACT else leaf.float() for leaf in leaves]
    return [each / (each.shape or [1])[-1] for each in factors(plain.inputs, likes, 0.25, 1)]


def _sums(plain: Expected, weights: list[Tensor], summed: list[int]) -> Expected:
    count = len(plain.inputs.tensors)

    def evaluate(tensors: list[Tensor], wide: bool) -> Result:
        result = plain.evaluate(tensors[:count], wide) if plain.is_rounded else plain.truth
        return result_of(weighted_sums(result.leaves, tensors[count:], summed))

    cpu = result_of(weighted_sums(plain.cpu.leaves, weights, summed))
    truth = result_of(weighted_sums(plain.truth.leaves, [each.to(widest(each.dtype)) for each in weights], summed))
    subjects = titled([f"weighted sum of output {index}" for index in summed])
    return Expected(plain.inputs, evaluate, cpu, truth, weights, subjects=subjects)
