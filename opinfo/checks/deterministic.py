"""Under `use_deterministic_algorithms`, a call is right and gives the same bits each time, or it is refused."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch

from opinfo.checks.base import Attempt
from opinfo.checks.either_pass import EitherPass
from opinfo.checks.main_rows import is_first, is_main
from opinfo.comparison.findings import Comparison, Finding
from opinfo.execute import Trial
from opinfo.ids import Call
from opinfo.observation import Observation
from opinfo.outcomes import Why
from opinfo.sample import Absent, Sample
from opinfo.table.records import Case, OpInfo

if TYPE_CHECKING:
    from opinfo.derive.base import Origin
    from opinfo.tools.repro.script import Script

_AGAIN = 2
# Elements enough for several blocks of threads, and few enough to be quick.
_MANY = range(1024, 16384)
# torch's refusal names the function that turned the mode on.
_REFUSAL = "deterministic"


@dataclass(frozen=True)
class Unsteady(Finding):
    kind = "determinism"
    number: int  # among the outputs, or among the gradients

    @property
    def is_gradient(self) -> bool:
        return self.stage == "backward"

    def describe(self) -> str:
        what = "a gradient" if self.is_gradient else f"output {self.number}"
        return f"{what} has other bits in a second call, under use_deterministic_algorithms(True)"


class Deterministic(EitherPass):
    name, phrase = "deterministic", "under use_deterministic_algorithms"
    area = "state"

    def applies(self, record: OpInfo, row: Case) -> bool:
        return not record.random and not record.check

    def own_calls(self, origin: "Origin") -> Sequence[Call]:
        record = origin.record
        # Threads race where they add into one place, and the more elements there are, the likelier they meet.
        may_race = record.accuracy == "accumulated" or any(each.dtype is torch.int64 for each in origin.row.operands)
        if may_race and is_main(origin, self.name, 6):
            return self.passes(origin)
        is_crowded = may_race and origin.is_lead and sum(math.prod(each.shape) for each in origin.row.operands) in _MANY
        return self.passes(origin)[-1:] if is_crowded or is_first(origin) else ()

    def run(self, trial: Trial) -> Any:
        was_on = torch.are_deterministic_algorithms_enabled()
        only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
        # The public function also imports inductor, which takes a second.
        torch._C._set_deterministic_algorithms(True, warn_only=False)
        try:
            return super().run(trial)
        finally:
            torch._C._set_deterministic_algorithms(was_on, warn_only=only_warned)

    def judge(self, sample: Sample, attempt: Attempt) -> tuple[Observation, Comparison]:
        seed = sample.inputs.seed  # for operators that draw numbers on the side
        first, comparison = attempt(seed)
        for _ in () if comparison.findings else range(_AGAIN):
            again, comparison = attempt(seed)
            if comparison.findings:
                return again, comparison
            if finding := _difference(first, again):
                return again, Comparison((finding,))
        return first, comparison

    def excuse(self, observed: Observation, finding: Finding) -> Absent | None:
        if observed.error and observed.error.is_refusal and _REFUSAL in observed.error.summary:
            return Absent(Why.CANNOT_HOLD, "it has no deterministic kernel, and says so")
        return None

    def write_run(self, script: "Script") -> None:
        script.add("torch.use_deterministic_algorithms(True)")
        super().write_run(script)

    def write_assertion(self, script: "Script", finding: Finding) -> None:
        if not isinstance(finding, Unsteady):
            return super().write_assertion(script, finding)
        tensor = script.outputs()[0 if finding.is_gradient else finding.number]
        if finding.is_gradient:
            tensor = f"{script.operands[script.sample.requires_grad[finding.number]]}.grad"
        script.add(f"first = {tensor}.cpu().clone()")
        with script.block("for _ in range(20):"):
            self.write_place(script)
            super().write_run(script)
            script.add(f"torch.testing.assert_close({tensor}.cpu(), first, rtol=0, atol=0, equal_nan=True)")


def _difference(first: Observation, again: Observation) -> Unsteady | None:
    for stage, old, new in (("call", first.leaves, again.leaves), ("backward", first.gradients, again.gradients)):
        for number, leaf in enumerate(old):
            if leaf != new[number]:
                return Unsteady(number, stage=stage)
    return None
