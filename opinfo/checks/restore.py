"""For random operators: the generator's state, saved between calls and restored later, repeats the next call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch

from opinfo.backend import Backend
from opinfo.checks.base import Attempt
from opinfo.checks.either_pass import EitherPass
from opinfo.checks.main_rows import is_main
from opinfo.comparison.findings import Comparison, Finding
from opinfo.ids import Call
from opinfo.observation import Observation
from opinfo.outcomes import Why
from opinfo.sample import Absent, Sample
from opinfo.table.records import Case, OpInfo

if TYPE_CHECKING:
    from opinfo.derive.base import Origin
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script


@dataclass(frozen=True)
class NotRestored(Finding):
    kind = "seeding"

    def describe(self) -> str:
        return "the same state of the generator, saved and restored, gave different values"


def _saves_state(backend: Backend) -> bool:
    try:
        return backend.get_rng_state() is not None
    except Exception:  # a stub
        return False


class Restore(EitherPass):
    """Its sample's `detail` is the backend. Like `checkpoint`, it saves the CPU's generator with the device's."""

    name, phrase = "restore", "from a restored generator"
    area = "state"
    options = ()

    def applies(self, record: OpInfo, row: Case) -> bool:
        return record.random

    def own_calls(self, origin: "Origin") -> Sequence[Call]:
        return self.passes(origin) if is_main(origin, self.name, 3) else ()

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        if not _saves_state(reference.setting.backend):
            return Absent(Why.CANNOT_HOLD, "it cannot save its generator's state")
        found = super().accepted(reference, sample)
        return found._replace(detail=reference.setting.backend) if isinstance(found, Sample) else found

    def judge(self, sample: Sample, attempt: Attempt) -> tuple[Observation, Comparison]:
        backend: Backend = sample.detail
        # The first call leaves more than a seed to save.
        draws = [attempt(sample.inputs.seed)]
        on_cpu, on_device = torch.get_rng_state(), backend.get_rng_state()
        draws += [attempt(None), attempt(sample.inputs.seed + 1)]
        torch.set_rng_state(on_cpu)
        backend.set_rng_state(on_device)
        again, comparison = attempt(None)
        if failed := [draw for draw in (*draws, (again, comparison)) if draw[1].findings]:
            return failed[0]
        return again, comparison if again.leaves == draws[1][0].leaves else Comparison((NotRestored(),))

    def write_assertion(self, script: "Script", finding: Finding) -> None:
        if not isinstance(finding, NotRestored):
            return super().write_assertion(script, finding)

        def draw() -> None:
            self.write_place(script)
            self.write_run(script)

        output = script.outputs()[0]
        script.add(f"on_cpu, on_device = torch.get_rng_state(), {script.backend_call('get_rng_state')}")
        draw()
        script.add(f"first = {output}.cpu().clone()", f"torch.manual_seed({script.sample.inputs.seed + 1})")
        draw()
        script.add("torch.set_rng_state(on_cpu)", script.backend_call("set_rng_state", "on_device"))
        draw()
        script.add(f"assert torch.equal({output}.cpu(), first)")
