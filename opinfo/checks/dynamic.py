"""On a compiler: one program, traced at the row's sizes with those left open, and then called at others."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from opinfo.backend import Compiler, compiles_dynamic
from opinfo.checks.base import Attempt
from opinfo.checks.either_pass import EitherPass, sample_for, with_gradient
from opinfo.checks.main_rows import is_first
from opinfo.comparison.findings import Comparison, Finding
from opinfo.ids import Call
from opinfo.observation import Observation
from opinfo.operands.layouts import Shape
from opinfo.outcomes import Why
from opinfo.sample import Absent, Sample
from opinfo.table.records import Case, OpInfo

if TYPE_CHECKING:
    from opinfo.derive.base import Origin
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script

# Past the widest vector, so that a program that was traced at a few elements meets its main loop.
_LONG = 83
_MOST_ELEMENTS = 20_000


@dataclass(frozen=True)
class AtOtherSizes(Finding):
    found: Finding
    turn: int  # among the other sizes
    shapes: tuple[Shape, ...]

    @property
    def kind(self) -> str:  # type: ignore[override]
        return self.found.kind

    @property
    def essence(self) -> Hashable:
        return self.found.essence

    def describe(self) -> str:
        return f"{self.found.describe()}\nThat was in a later call of the program, at shapes {list(self.shapes)}."


@dataclass(frozen=True)
class Specialized(Finding):
    def describe(self) -> str:
        return "it compiled a new program for each size"


class _Detail(NamedTuple):
    compiler: Compiler
    others: list[Sample]


class Dynamic(EitherPass):
    name, phrase = "dynamic", "with dynamic shapes"
    area = "dynamic_shapes"

    def applies(self, record: OpInfo, row: Case) -> bool:
        return not (record.area or record.random or record.check) and bool(row.operands)

    def own_calls(self, origin: "Origin") -> Sequence[Call]:
        return self.passes(origin) if is_first(origin) and "sizes" not in origin.omitted else ()

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        backend = reference.setting.backend
        if not (isinstance(backend, Compiler) and compiles_dynamic(backend)):
            return Absent(Why.CANNOT_HOLD, "it has no compile_dynamic()")
        if isinstance(found := super().accepted(reference, sample), Absent):
            return found
        others = []
        for case in reference.once(self.name, lambda: _other_sizes(reference)):
            other = sample_for(reference, sample, case, reference.inputs.dtype)
            if isinstance(other, Sample) and other.plain and found.gradient:
                other = with_gradient(other.plain.reference, other)
            others += [other] if isinstance(other, Sample) else []
        if not others:
            return Absent(Why.NO_SUCH_CALL, "no size can change unless another argument does")
        shapes = zip(*([stored.shape for stored in each.operands] for each in (found, *others)), strict=True)
        dims = [[dim for dim, sizes in enumerate(zip(*each, strict=True)) if len(set(sizes)) > 1] for each in shapes]
        found, *others = (each._replace(dynamic=dims, aliases=None, strides=None) for each in (found, *others))
        return found._replace(detail=_Detail(backend, others))

    def judge(self, sample: Sample, attempt: Attempt) -> tuple[Observation, Comparison]:
        compiler, others = sample.detail
        observed, comparison = attempt(None)
        before = compiler.compilations
        for turn, other in enumerate(() if comparison.findings else others):
            observed, comparison = attempt(None, other)
            if comparison.findings:
                found, shapes = comparison.findings[-1], tuple(stored.shape for stored in other.operands)
                later = AtOtherSizes(found, turn, shapes, outcome=found.outcome, stage=found.stage, off_by=found.off_by)
                return observed, Comparison((later,))
        if not comparison.findings and compiler.compilations - before >= len(others):
            return observed, Comparison((Specialized(),))
        return observed, comparison

    def excuse(self, observed: Observation, finding: Finding) -> Absent | None:
        """That is right, and shows nothing that the plain call does not."""
        return Absent(Why.CANNOT_HOLD, finding.describe()) if isinstance(finding, Specialized) else None

    def write_run(self, script: "Script") -> None:
        sample, operands = script.sample, ", ".join(script.operands)
        compile_dynamic = "compile_dynamic"
        if lines := sample.detail.compiler.dynamic_script:
            script.definitions.lines[compile_dynamic] = f"{lines}\n"
        else:
            compile_dynamic = script.backend_call(compile_dynamic).removesuffix("()")
        script.add(*(f"{script.operands[index]}.requires_grad_()" for index in sample.requires_grad))
        function = f"lambda {operands}: {_part(script, sample).call()}"
        script.add(f"program = {compile_dynamic}({function}, [{operands}], {sample.dynamic})")
        for each in (sample, *sample.detail.others):
            self._write_call(script, each)

    def write_assertion(self, script: "Script", finding: Finding) -> None:
        if isinstance(finding, AtOtherSizes):
            self._write_call(script, script.sample.detail.others[finding.turn], finding.found)
        else:
            self._write_call(script, script.sample, finding)

    def _write_call(self, script: "Script", sample: Sample, finding: Finding | None = None) -> None:
        part = _part(script, sample)
        part.place()
        if finding and part.record.invariants:
            part.add(*(f"{name}_before = {name}.cpu().clone()" for name in part.operands))
        super().write_run(part)
        part.lines[part.lines.index(f"result = {part.call()}")] = f"result = program({', '.join(part.operands)})"
        if finding:
            super().write_assertion(part, finding)
        script.add("", *part.lines)


def _part(script: "Script", sample: Sample) -> "Script":
    part = type(script)(sample, script.backend, setup="")
    part.definitions = script.definitions
    return part


def _other_sizes(reference: "Reference") -> list[Case]:
    """The row with all sizes larger, all smaller, and one long, as far as the CPU takes each."""
    from opinfo.derive.resizing import Resizer, dimensions_of, with_numbers  # whose package imports the checks

    row = reference.inputs.case
    resizer = Resizer(reference.inputs.record, row, reference.inputs.dtype)
    # A compiler takes a size of 1 for a constant, and no number among the arguments can follow a size.
    sizes = {resizer.link(at): resizer.numbers[at] for at in dimensions_of(row) if resizer.numbers[at] > 1}
    links = [(link, size) for link, size in sizes.items() if link and all(at.operand is not None for at in link.places)]
    larger = [(link, size + 3 + 2 * number) for number, (link, size) in enumerate(links)]
    smaller = [(link, max(size * 2 // 3, 2)) for link, size in links]
    cases = []
    for changes in (larger, smaller, [(link, size + _LONG) for link, size in reversed(links)]):
        case = row
        for link, size in changes:
            changed = with_numbers(case, dict.fromkeys(link.places, -(-size // link.step) * link.step))
            is_small = all(math.prod(operand.shape) <= _MOST_ELEMENTS for operand in changed.operands)
            case = changed if is_small and resizer.result_of(changed) else case
        if any(new.shape != old.shape for new, old in zip(case.operands, row.operands, strict=True)):
            cases.append(case)
    return cases
