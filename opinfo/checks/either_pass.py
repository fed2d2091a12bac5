"""For checks that change the circumstances of a call, and have the option `backward` for those of its gradient."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import torch

from opinfo import ids
from opinfo.checks.backward import Backward
from opinfo.checks.base import Check
from opinfo.errors import BadInput
from opinfo.execute import Trial, run_backward
from opinfo.ids import Call
from opinfo.outcomes import Why
from opinfo.sample import Absent, Plain, Sample
from opinfo.table.records import Case

if TYPE_CHECKING:
    from opinfo.derive.base import Origin
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script

BACKWARD = Backward()


def has_gradient(origin: "Origin") -> bool:
    return ids.call(origin.menu.plain.layout, BACKWARD.name) in origin.menu.turns


def with_gradient(reference: "Reference", sample: Sample) -> Sample | Absent:
    """The sample with all that the plain backward demands."""
    call = ids.call(sample.call.layout, BACKWARD.name)
    found = BACKWARD.accepted(reference, sample._replace(call=call))
    if isinstance(found, Absent):
        return found
    return found._replace(call=sample.call, is_independent=True, plain=Plain(reference, call))


def plain_call(reference: "Reference") -> Plain:
    is_declared = any(operand.declares_layout for operand in reference.inputs.case.operands)
    return Plain(reference, ids.call("declared" if is_declared else "contiguous", "function"))


def sample_for(reference: "Reference", sample: Sample, case: Case, dtype: torch.dtype) -> Sample | Absent:
    """The sample on another case or in another dtype, demanding what the plain call gives there."""
    # They import the checks.
    from opinfo.derive.base import Keep
    from opinfo.reference import reference_of

    setting = replace(reference.setting, dtype=dtype, built={}, memo={})
    try:
        other = reference.once((case, dtype), lambda: reference_of(setting, case, Keep.IF_ACCEPTED))
    except BadInput as error:  # a record's own functions need know only its own rows
        return Absent(Why.NO_REFERENCE, str(error))
    if isinstance(other, Absent):
        return other
    operands = other.inputs.stored(sample.call.layout)
    return sample._replace(inputs=other.inputs, operands=operands, expected=other.expected, plain=plain_call(other))


class EitherPass(Check):
    options: tuple[str, ...] = ("backward",)
    extras_variable, extras_title = BACKWARD.extras_variable, BACKWARD.extras_title
    is_optional = needs_values = True
    is_batchable = False

    def passes(self, origin: "Origin") -> list[Call]:
        """The forward call, and then the backward if the row has one."""
        options = ("", "backward") if has_gradient(origin) else ("",)
        return [ids.call(origin.menu.plain.layout, self.name, option) for option in options]

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        if sample.call.option == "backward":
            return with_gradient(reference, sample)
        found = super().accepted(reference, sample)
        return found._replace(plain=plain_call(reference)) if isinstance(found, Sample) else found

    def run(self, trial: Trial) -> Any:
        self.place(trial)
        returned = trial.call()
        if trial.sample.gradient:
            self.run_backward(trial, returned)
        return returned

    def run_backward(self, trial: Trial, returned: Any) -> None:
        run_backward([trial], [returned])

    def write_run(self, script: "Script") -> None:
        return BACKWARD.write_run(script) if script.sample.gradient else super().write_run(script)
