"""The gradients of all operands or of one, with the operands or the incoming gradient in a layout."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from opinfo import ids
from opinfo.checks.base import Check
from opinfo.checks.menu import ALONE_LIMIT, For, Offer, Operands
from opinfo.comparison.gradient import Gradient, gradient_of
from opinfo.errors import BadInput
from opinfo.execute import Trial, run_backward
from opinfo.observation import Raised
from opinfo.operands.layouts import SUMMED
from opinfo.outcomes import Why
from opinfo.sample import Absent, Sample
from opinfo.table.records import Case, OpInfo

if TYPE_CHECKING:
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script

# The options that give the incoming gradient a stride of 0, each with its layout.
_REPEATING = {"expanded": "expanded_last", SUMMED: SUMMED}


class Backward(Check):
    name, phrase = "backward", "in backward"
    options = ("transposed", "gaps", "offset", "channels_last", "expanded", SUMMED)
    extras_variable, extras_title = "grad", "the incoming gradient"
    is_optional = True
    turn = 0  # so that its calls share their reference

    def applies(self, record: OpInfo, row: Case) -> bool:
        return not record.random and not record.check

    def offers(self, operands: Operands) -> Iterator[Offer]:
        differentiable = [index for index, operand in enumerate(operands.each) if operand.is_differentiable]
        if not differentiable:
            return
        plain, name = operands.plain, self.name
        yield ids.call(plain, name), For.BIG_ROWS | For.KINKS
        for layout in ("transposed", "gaps", "offset", "channels_last", "channels_last_slice", "conj", "expanded"):
            yield from ((c, For.BIG_ROWS.when(layout == "channels_last")) for c in operands.together(layout, name))
        calls = [*operands.alone("transposed", name), *operands.alone("channels_last", name)]
        calls += [ids.call(plain, name, option) for option in self.options]
        calls += operands.together("channels_last", name, "channels_last")
        calls += [ids.call(plain, name, operand=i) for i in differentiable[:ALONE_LIMIT] if len(differentiable) > 1]
        yield from ((call, For.NOTHING_ELSE) for call in calls)

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        call, inputs, repeating = sample.call, sample.inputs, _REPEATING.get(sample.call.option, "")
        gradient = reference.once((self.name, repeating), lambda: _gradient(sample, repeating))
        if isinstance(gradient, Absent):
            return gradient
        extras = [source[repeating or call.option] for source in gradient.incoming]
        if call.option and not any(stored.geometry for stored in extras):
            return Absent(Why.NO_SUCH_CALL, "no output can have that layout")
        if inputs.record.reads_strides and call.layout != "contiguous":
            return Absent(Why.NO_SUCH_CALL, "its gradient depends on the strides")
        return sample._replace(
            extras=extras,
            requires_grad=inputs.differentiable if call.operand is None else [call.operand],
            gradient=gradient,
            aliases=None,
            is_independent=gradient.expected.is_independent or call != ids.call("contiguous", self.name),
        )

    def run(self, trial: Trial) -> Any:
        returned = super().run(trial)
        run_backward([trial], [returned])
        return returned

    def write_run(self, script: "Script") -> None:
        sample, grad_of = script.sample, script.record.grad_of
        assert sample.gradient
        script.add(*(f"{script.operands[index]}.requires_grad_()" for index in sample.requires_grad))
        super().write_run(script)
        if sample.gradient.differentiated == [0] and not grad_of and not script.has_several:
            return script.add(f"result.backward({script.extras[0]})")
        outputs = f"{script.definitions.expression(grad_of)}(result)" if grad_of else "result"
        pairs = f"zip([outputs[i] for i in {sample.gradient.differentiated}], [{', '.join(script.extras)}])"
        script.add(
            f"outputs = torch.utils._pytree.tree_flatten({outputs})[0]",
            f"torch.autograd.backward(*zip(*[(o, g) for o, g in {pairs} if o.requires_grad]))",
        )


def _gradient(sample: Sample, repeating: str) -> Gradient | Absent:
    try:
        return gradient_of(sample.inputs, repeating) or Absent(Why.NO_SUCH_CALL, "no output requires grad")
    except BadInput:
        raise
    except Exception as error:
        if (raised := Raised.of(error)).is_out_of_memory:
            return Absent.since_cpu_raises(raised)
        return Absent(Why.NO_REFERENCE, f"the CPU has no gradient: {raised.summary}")
