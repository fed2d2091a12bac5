"""What can be wrong with a sample. A finding is data; `describe` makes English of it, which nothing reads again."""

import math
import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

from opinfo.outcomes import NEAR, Fault


@dataclass(frozen=True)
class Finding:
    kind: ClassVar[str] = ""  # what tells mismatches apart in a list of failing samples
    outcome: str = field(default="mismatch", kw_only=True)
    stage: str = field(default="call", kw_only=True)
    off_by: float = field(default=math.inf, kw_only=True)  # for wrong values: see `Fault.off_by`

    @property
    def is_near(self) -> bool:
        return self.off_by <= NEAR

    @property
    def essence(self) -> Hashable:
        """What is the same when the same fault meets other sizes and values."""
        return type(self).__name__, *(getattr(self, key, None) for key in ("subject", "name", "what", "must_share"))

    def at_stage(self, stage: str) -> Self:
        return replace(self, stage=stage)

    def describe(self) -> str:
        raise NotImplementedError


class Comparison(NamedTuple):
    findings: tuple[Finding, ...] = ()  # none for a pass
    ulps: float = 0.0  # the largest error that was within budget
    is_coarse: bool = False  # whether only the platform's own bound let it pass

    @property
    def fault(self) -> Fault | None:
        if not self.findings:
            return None
        first, worst = self.findings[0], max(self.findings, key=lambda finding: finding.off_by)
        message = "\n".join(finding.describe() for finding in self.findings)
        return Fault(first.outcome, first.stage, message, worst.kind, worst.off_by if worst.off_by < math.inf else None)


def _without_particulars(message: str) -> str:
    """A backend's or torch's message, without the shapes, numbers and dtypes in it."""
    return re.sub(r"\([\d, ]*\)|\[[-\d, ]*\]|-?\d+|torch\.\w+|'\w+'", "", message.partition("\n")[0])


class Subject(NamedTuple):
    role: Literal["result", "output", "invariant", "gradient"] = "result"
    number: int = 0  # for a gradient, its operand's
    title: str = ""  # if it is no output of the operator itself

    def __str__(self) -> str:
        """As the start of a message."""
        if self.title:
            return f"{self.title}: "
        name = "gradient of operand" if self.role == "gradient" else self.role
        return "" if self.role == "result" else f"{name} {self.number}: "

    @property
    def stage(self) -> str:
        return "backward" if self.role == "gradient" else "call"


@dataclass(frozen=True)
class Stopped(Finding):
    """It raised, fell back, crashed or hung, as its outcome says."""

    evidence: str
    wanted: str = ""  # the type of exception, if it raised another

    @property
    def essence(self) -> Hashable:
        return _without_particulars(self.evidence)

    def describe(self) -> str:
        return f"raised {self.evidence}, not {self.wanted}" if self.wanted else self.evidence


@dataclass(frozen=True)
class NotRefused(Finding):
    wanted: str
    outcome: str = field(default="no_error", kw_only=True)

    @property
    def essence(self) -> Hashable:
        return _without_particulars(self.wanted)

    def describe(self) -> str:
        return f"returned a result where it must raise {self.wanted}"


@dataclass(frozen=True)
class WrongStructure(Finding):
    kind = "structure"
    actual: str
    expected: str

    def describe(self) -> str:
        return f"returned {self.actual}, expected {self.expected}"


@dataclass(frozen=True)
class WrongProperty(Finding):
    kind = "metadata"
    subject: Subject
    name: str  # shape, dtype or layout
    actual: Any
    expected: Any

    def describe(self) -> str:
        return f"{self.subject}{self.name} is {self.actual}, expected {self.expected}"


@dataclass(frozen=True)
class WrongDevice(Finding):
    kind = "device"
    output: int
    actual: Any
    expected: Any

    def describe(self) -> str:
        return f"the result is on {self.actual}, expected {self.expected}"


class Element(NamedTuple):
    position: tuple[int, ...]
    expected: Any
    actual: Any
    allowed: float | None  # None where it must be exact

    def __str__(self) -> str:
        """With as many digits as it takes to tell the two apart."""
        expected, actual = self.expected, self.actual
        if isinstance(expected, float | complex) and f"{expected:.9g}" != f"{actual:.9g}":
            expected, actual = f"{expected:.9g}", f"{actual:.9g}"
        margin = f" (allowed {self.allowed:.2g})" if self.allowed is not None and math.isfinite(self.allowed) else ""
        return f"at {list(self.position)}: expected {expected}, got {actual}{margin}"


@dataclass(frozen=True)
class WrongValues(Finding):
    kind = "values"
    subject: Subject
    count: int
    total: int
    box: tuple[tuple[int, int], ...]  # in each dimension, the range that holds all wrong elements
    first: tuple[Element, ...]
    cpu_agrees: bool
    platform_bound: float = field(default=0.0, kw_only=True)
    second_opinion: str = field(default="", kw_only=True)  # who disputes the CPU's values, if someone does

    def describe(self) -> str:
        heading = f"{self.subject}{self.count} of {self.total} elements differ"
        if self.box:
            heading += f", all within [{', '.join(f'{start}:{end}' for start, end in self.box)}]"
        note = ["The CPU itself is wrong here: on contiguous inputs it gives the same values."] * self.cpu_agrees
        if self.second_opinion:
            note = [f"The expected values are those of {self.second_opinion}."]
        note += [f"That is outside the platform's own bound of {self.platform_bound:.2g}."] * bool(self.platform_bound)
        return "\n".join([heading, *(f"  {element}" for element in self.first), *note])


@dataclass(frozen=True)
class SharedError(WrongValues):
    """`first` holds the element that shows it best."""

    what: Literal["bias", "noise", "direction"]
    size: float  # in epsilons of the dtype
    limit: float

    def describe(self) -> str:
        size, limit = f"{abs(self.size):.2g} epsilons", f"(allowed {self.limit:.2g})"
        detail = {
            "bias": f"too {'large' if self.size > 0 else 'small'} by {size} on average {limit}",
            "noise": f"a root mean square error of {size} {limit}, as when terms are lost or added in half precision",
            "direction": "all rounded in one direction, and not to nearest",
        }[self.what]
        return f"{self.subject}the elements differ as a whole: {detail}\n  {self.first[0]}"


@dataclass(frozen=True)
class Invalid(Finding):
    kind = "values"
    by: Literal["check", "invariants"]
    detail: str

    def describe(self) -> str:
        verdict = "fails the record's check" if self.by == "check" else "is no valid answer"
        return f"the result {verdict}{self.detail and ': '}{self.detail}"


@dataclass(frozen=True)
class Unbacked(Finding):
    kind = "values"
    subject: Subject

    def describe(self) -> str:
        return f"{self.subject}its storage is too small for its elements"


@dataclass(frozen=True)
class MissingGradient(Finding):
    kind = "gradient"
    subject: Subject

    def describe(self) -> str:
        return f"{self.subject}there is none, and the CPU gives one"


@dataclass(frozen=True)
class WrongAliasing(Finding):
    kind = "aliasing"
    output: int
    tensor: int  # among the operands and the check's own tensors
    title: str
    must_share: bool

    def describe(self) -> str:
        return f"output {self.output} {'must' if self.must_share else 'must not'} share memory with {self.title}"


@dataclass(frozen=True)
class WrongStrides(Finding):
    kind = "strides"
    actual: list[tuple[int, ...]]
    expected: list[tuple[int, ...]]

    def describe(self) -> str:
        return f"the result's strides are {self.actual}, expected {self.expected} (0 where the size is 1)"


@dataclass(frozen=True)
class SideEffect(Finding):
    kind = "side_effect"
    tensor: int  # among the operands and the check's own tensors
    title: str
    what: Literal["contents", "guards", "storage", "metadata", "strides"]
    strides: tuple[int, ...] = ()  # afterwards

    def describe(self) -> str:
        return {
            "contents": f"the call changed {self.title}, or the memory around it",
            "guards": f"the call wrote outside the view that is {self.title}",
            "storage": f"the call changed {self.title}: it freed or shrank its storage",
            "metadata": f"the call changed {self.title}: its shape, strides, offset, dtype or requires_grad",
            "strides": f"the call changed the strides of {self.title} to {self.strides}",
        }[self.what]
