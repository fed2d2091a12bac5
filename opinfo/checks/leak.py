"""A loop of calls does not grow the device's memory, where the device reports it."""

import gc
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import torch

from opinfo.backend import Backend
from opinfo.checks.base import Attempt
from opinfo.checks.either_pass import EitherPass
from opinfo.checks.main_rows import is_first
from opinfo.comparison.findings import Comparison, Finding
from opinfo.ids import Call
from opinfo.observation import Observation
from opinfo.outcomes import Why
from opinfo.sample import Absent, Sample

if TYPE_CHECKING:
    from opinfo.derive.base import Origin
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script

# A cache or a queue of commands fills up and then stops growing. A leak grows in each of these runs of calls.
_LOOPS = (2, 16, 128, 128)


@dataclass(frozen=True)
class Leaks(Finding):
    kind = "leak"
    bytes_per_call: int

    def describe(self) -> str:
        return f"the device's memory grows by {self.bytes_per_call} bytes a call, still after {sum(_LOOPS)} calls"


@cache
def _reports_memory(backend: Backend) -> bool:
    """Not so if its function is a stub, which raises or always gives 0."""
    with suppress(Exception), backend.context():
        _held = torch.zeros(64).to(backend.device)
        return bool(backend.memory_allocated())
    return False


class Leak(EitherPass):
    """Its sample's `detail` is the backend."""

    name, phrase = "leak", "in a loop of calls"
    area = "state"

    def own_calls(self, origin: "Origin") -> Sequence[Call]:
        return self.passes(origin) if is_first(origin) else ()

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        if not _reports_memory(reference.setting.backend):
            return Absent(Why.CANNOT_HOLD, "it does not report its memory")
        found = super().accepted(reference, sample)
        return found._replace(detail=reference.setting.backend) if isinstance(found, Sample) else found

    def judge(self, sample: Sample, attempt: Attempt) -> tuple[Observation, Comparison]:
        backend: Backend = sample.detail
        observed, comparison = super().judge(sample, attempt)
        before = backend.memory_allocated() or 0
        for calls in _LOOPS:
            for _ in range(calls):
                if comparison.findings:
                    return observed, comparison
                observed, comparison = super().judge(sample, attempt)
            if (backend.memory_allocated() or 0) > before:
                gc.collect()  # slow, and so only now
            growth = (backend.memory_allocated() or 0) - before
            if growth < calls:
                return observed, comparison
            before += growth
        return observed, Comparison((Leaks(growth // calls),))

    def write_assertion(self, script: "Script", finding: Finding) -> None:
        if not isinstance(finding, Leaks):
            return super().write_assertion(script, finding)
        script.add("used = []")
        with script.block(f"for _ in range({sum(_LOOPS)}):"):
            self.write_run(script)
            script.add(f"used.append({script.backend_call('memory_allocated')})")
        script.add(f'assert used[-1] <= used[-{_LOOPS[-1]}], f"from {{used[0]}} to {{used[-1]}} bytes"')
