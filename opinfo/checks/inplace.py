"""`a.add_(b)`, on strided destinations too. It must be refused where the CPU refuses it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from opinfo import contract, ids
from opinfo.checks.base import Check, must_raise
from opinfo.checks.menu import For, Offer, Operands
from opinfo.checks.probe import probe
from opinfo.comparison.expected import expected_of
from opinfo.observation import Raised
from opinfo.operands.inputs import Inputs
from opinfo.operands.layouts import EXPANDED, STRIDED
from opinfo.outcomes import Why
from opinfo.sample import Absent, Sample
from opinfo.table.forms import forms_of
from opinfo.table.records import Case, OpInfo, T

if TYPE_CHECKING:
    from opinfo.reference import Reference


def _destinations(case: Case) -> range:
    """The first argument, or each tensor of it if it is a list."""
    first = case.args[0] if case.args else ()
    return range(sum(type(each) is T for each in (first if type(first) in (list, tuple) else [first])))


class InPlace(Check):
    name, phrase = "inplace", "in place"

    def applies(self, record: OpInfo, row: Case) -> bool:
        # A row that passes `inplace` has made that choice itself.
        return self.name in forms_of(record) and bool(_destinations(row)) and "inplace" not in row.kwargs

    def offers(self, operands: Operands) -> Iterator[Offer]:
        yield ids.call(operands.plain, self.name), For.BIG_ROWS | For.ERROR_ROWS | For.DERIVED_CASES | For.PROMOTION
        for layout in STRIDED:
            for call in operands.together(layout, self.name):
                yield call, For.DERIVED_CASES | For.BIG_ROWS.when(layout == "transposed")
            yield from ((call, For.DERIVED_CASES) for call in operands.alone(layout, self.name))
        yield from ((call, For.NOTHING_ELSE) for call in operands.together("expanded", self.name))

    def written(self, inputs: Inputs) -> Sequence[int]:
        return [*_destinations(inputs.case), *inputs.mutated]

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        inputs, call = sample.inputs, sample.call
        found, owed = probe(reference, self.name, sample.function), contract.of_in_place(reference.setting, sample)
        if isinstance(found, Raised) and not found.is_fault:
            is_main = call.is_plain or (call.layout == "transposed" and call.laid_out is None)
            is_wanted = is_main or inputs.case.id.derivation
            return must_raise(sample, found, bool(owed)) if is_wanted else Absent.since_cpu_raises(found)
        # Where the CPU lets a stride of 0 through, the result is undefined.
        if owed or call.layout in EXPANDED or 0 in (inputs.case.operands[0].strides or ()):
            return must_raise(sample, reference.on_cpu(sample).error or owed, bool(owed))
        assert sample.expected
        result = sample.expected.cpu if found is None or isinstance(found, Raised) else found
        tensors = ", ".join(["Tensor"] * len(_destinations(inputs.case)))
        if inputs.record.reads_strides or result.structure not in (tensors, f"({tensors})"):
            return Absent(Why.NO_SUCH_CALL, "its result is not its destination")
        sample = sample._replace(aliases=tuple((i, i) for i, leaf in enumerate(result.leaves) if leaf.numel()))
        if result is not found:
            return sample
        # The destination keeps its dtype: `x.eq_(y)`, `half.add_(double)`.
        evaluate = partial(inputs.evaluate, sample.function)
        expected = reference.once("in place", lambda: expected_of(inputs, evaluate, result))
        return sample._replace(expected=expected, is_independent=expected.is_independent or call.layout != "contiguous")

    def title(self, sample: Sample) -> str:
        name = super().title(sample)
        if type(sample.inputs.case.args[0]) is not T:
            return f"{name}_"
        return f"in place: {name}" if "." in sample.inputs.record.name else name.replace("torch.", "Tensor.") + "_"
