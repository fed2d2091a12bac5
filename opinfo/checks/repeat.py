"""The call between two on other values, read back after the last. Stale caches and reused buffers show."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from opinfo import ids
from opinfo.checks.base import Check
from opinfo.checks.menu import For, Offer, Operands
from opinfo.execute import Trial
from opinfo.operands.inputs import Inputs
from opinfo.sample import Absent, Sample
from opinfo.table.records import Case, OpInfo

if TYPE_CHECKING:
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script


class Repeat(Check):
    """Its sample's `detail` is the decoy: the same sample on other values."""

    name, phrase = "repeat", "after a call on other values"
    needs_values, is_batchable = True, False

    def applies(self, record: OpInfo, row: Case) -> bool:
        return not record.random

    def offers(self, operands: Operands) -> Iterator[Offer]:
        yield ids.call(operands.plain, self.name), For.NOTHING_ELSE

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        if isinstance(found := super().accepted(reference, sample), Absent):
            return found
        own = sample.inputs
        others = Inputs(own.record, own.case, own.dtype, salt=1, int64_bits=own.int64_bits)
        return found._replace(detail=sample._replace(inputs=others, operands=others.stored(sample.call.layout)))

    def run(self, trial: Trial) -> Any:
        self._distract(trial)
        returned = super().run(trial)
        self._distract(trial)
        return returned

    def _distract(self, trial: Trial) -> None:
        # The decoy's values are not the table's, so the operator may refuse them.
        if trial.sample.detail:
            with suppress(Exception):
                super().run(Trial(trial.device, trial.sample.detail))

    def write_run(self, script: "Script") -> None:
        others = [f"other{index}" for index in range(len(script.operands))]
        for name, stored in zip(others, script.sample.detail.operands, strict=True):
            script.tensor(name, stored)
        script.add(script.call(others), f"result = {script.call()}", script.call(others))
