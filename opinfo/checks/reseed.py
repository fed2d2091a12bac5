"""For random operators: one seed repeats its values, and the next call and another seed do not."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch

from opinfo import ids
from opinfo.checks.base import Attempt, Check
from opinfo.checks.menu import For, Offer, Operands
from opinfo.comparison.findings import Comparison, Finding
from opinfo.observation import Observation
from opinfo.sample import Absent, Sample
from opinfo.table.forms import reference_function
from opinfo.table.records import Case, OpInfo

if TYPE_CHECKING:
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script

# Two draws that differ in this many elements on the CPU do not coincide by chance elsewhere.
_ENOUGH_RANDOMNESS = 32


@dataclass(frozen=True)
class BadSeeding(Finding):
    kind = "seeding"
    shift: int | None  # of the second draw's seed from the first's; None if it had none

    @property
    def essence(self) -> Hashable:
        return self.kind, self.shift

    def describe(self) -> str:
        if self.shift == 0:
            return "the same seed gave different values"
        return f"{'different seeds' if self.shift else 'two calls in a row'} gave the same values"


class Reseed(Check):
    """Its sample's `detail` says whether two draws must differ."""

    name, phrase = "reseed", "when reseeded"
    needs_values, is_batchable = True, False

    def applies(self, record: OpInfo, row: Case) -> bool:
        return record.random

    def offers(self, operands: Operands) -> Iterator[Offer]:
        yield ids.call(operands.plain, self.name), For.BIG_ROWS

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        inputs = sample.inputs
        torch.default_generator.manual_seed(0)
        first, again = (inputs.evaluate(reference_function(inputs.record), inputs.tensors) for _ in range(2))
        differing = sum(int((a != b).sum()) for a, b in zip(first.leaves, again.leaves, strict=True))
        return sample._replace(detail=differing >= _ENOUGH_RANDOMNESS)

    def judge(self, sample: Sample, attempt: Attempt) -> tuple[Observation, Comparison]:
        seed = sample.inputs.seed
        first, comparison = attempt(seed)
        for shift in () if comparison.findings else (None, 0, 1):
            draw, comparison = attempt(None if shift is None else seed + shift)
            if comparison.findings:
                return draw, comparison
            is_same = draw.leaves == first.leaves
            if (shift == 0 and not is_same) or (shift != 0 and is_same and sample.detail):
                return draw, Comparison((BadSeeding(shift),))
        return first, comparison

    def write_assertion(self, script: "Script", finding: Finding) -> None:
        if not isinstance(finding, BadSeeding):
            return super().write_assertion(script, finding)
        output = script.outputs()[0]
        script.add(f"first = {output}.cpu().clone()")
        if finding.shift is not None:
            script.add(f"torch.manual_seed({script.sample.inputs.seed + finding.shift})")
        self.write_run(script)
        script.add(f"assert {'' if finding.shift == 0 else 'not '}torch.equal({output}.cpu(), first)")
