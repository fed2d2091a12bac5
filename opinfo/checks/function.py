"""`torch.add(a, b)`, in every layout."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from opinfo import ids
from opinfo.checks.base import Check
from opinfo.checks.menu import For, Offer, Operands
from opinfo.operands.layouts import EXPANDED, STRIDED
from opinfo.sample import Absent, Sample

if TYPE_CHECKING:
    from opinfo.reference import Reference


class Function(Check):
    name, phrase = "function", "as a function"

    def offers(self, operands: Operands) -> Iterator[Offer]:
        yield ids.call(operands.plain, self.name), For.BIG_ROWS | For.PROMOTION
        for layout in (*STRIDED, *EXPANDED):
            derived = For.DERIVED_CASES.when(layout in STRIDED)
            for call in operands.together(layout, self.name):
                big = For.BIG_ROWS.when(layout not in ("transposed_offset", "expanded_last"))
                yield call, derived | big | For.ERROR_ROWS.when(layout == "gaps")
            yield from ((call, derived) for call in operands.alone(layout, self.name))

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        if sample.call.layout == "contiguous" and sample.expected and not sample.expected.is_independent:
            sample = sample._replace(is_independent=False)
        return super().accepted(reference, sample)

    def refused(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        if not sample.call.is_plain:
            return super().refused(reference, sample)
        is_independent = bool(sample.inputs.case.error or reference.owed)
        return sample._replace(refusal=reference.refusal, is_independent=is_independent)
