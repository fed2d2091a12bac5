"""`a.add(b)`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from opinfo import ids
from opinfo.checks.base import Check
from opinfo.checks.menu import For, Offer, Operands
from opinfo.checks.probe import lack_of, probe
from opinfo.observation import Raised
from opinfo.sample import Absent, Sample
from opinfo.table.forms import forms_of
from opinfo.table.records import Case, OpInfo, T

if TYPE_CHECKING:
    from opinfo.reference import Reference


class Method(Check):
    name, phrase = "method", "as a method"
    plain_uses = For.ERROR_ROWS

    def applies(self, record: OpInfo, row: Case) -> bool:
        return self.name in forms_of(record) and bool(row.args) and type(row.args[0]) is T

    def offers(self, operands: Operands) -> Iterator[Offer]:
        yield ids.call(operands.plain, self.name), self.plain_uses
        for layout in ("transposed", "gaps", "channels_last"):
            yield from ((call, For.NOTHING_ELSE) for call in operands.together(layout, self.name))

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        if not isinstance(found := probe(reference, self.name, sample.function), Raised):
            return super().accepted(reference, sample)
        return lack_of(reference, found) or sample._replace(aliases=None)

    def title(self, sample: Sample) -> str:
        return f"Tensor.{sample.inputs.record.name}"
