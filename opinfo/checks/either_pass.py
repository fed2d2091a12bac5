"""For checks that change the circumstances of a call, and have the option `backward` for those of its gradient."""

from typing import TYPE_CHECKING, Any

from opinfo import ids
from opinfo.checks.backward import Backward
from opinfo.checks.base import Check
from opinfo.execute import Trial, run_backward
from opinfo.ids import Call
from opinfo.sample import Absent, Plain, Sample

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
        (BACKWARD if script.sample.gradient else super()).write_run(script)
