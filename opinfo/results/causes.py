"""From failing samples to a short list of things to fix, worst first."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from opinfo import ids, sample_sets
from opinfo.outcomes import FailureGroup
from opinfo.results import contrast
from opinfo.results.conditions import Family
from opinfo.results.parts import Key, Part, count_in, functional, parts_by_key
from opinfo.results.reading import Test
from opinfo.results.symptoms import BEFORE_THE_CALL, Symptom, symptom_of
from opinfo.results.text import counted, in_order, one_line
from opinfo.sample_sets import NO_CALLS, Samples, intersection, union


class Harm(IntEnum):
    """Worst first."""

    WRONG = 0
    CRASH = 1
    SPECIAL_VALUES = 2
    INACCURACY = 3
    ERROR = 4
    MISSING_CHECK = 5
    NOT_IMPLEMENTED = 6

    @property
    def label(self) -> str:
        return (
            "Wrong results",
            "Crashes and hangs",
            "Wrong on special values",
            "Small inaccuracies",
            "Errors",
            "Missing argument checks",
            "Not implemented",
        )[self]


# By outcome, or by the kind of a mismatch.
_FINDINGS = {
    "mismatch": "wrong results",
    "values": "wrong values",
    "structure": "wrong number or type of outputs",
    "metadata": "wrong shape or dtype",
    "device": "result on the wrong device",
    "gradient": "no gradient",
    "aliasing": "wrong sharing of memory",
    "strides": "wrong strides",
    "side_effect": "changes memory that it must not",
    "crash": "crashes",
    "timeout": "hangs",
    "error": "raises an error",
    "no_error": "accepts invalid arguments",
    "unsupported": "not implemented",
    "fallback": "falls back to the CPU",
}
_HARMS = {
    "crash": Harm.CRASH,
    "timeout": Harm.CRASH,
    "error": Harm.ERROR,
    "no_error": Harm.MISSING_CHECK,
    "unsupported": Harm.NOT_IMPLEMENTED,
    "fallback": Harm.NOT_IMPLEMENTED,
}


class Example(NamedTuple):
    test: Test
    sample: str
    group: FailureGroup  # with its message

    @property
    def rerun(self) -> str:
        """An expected failure would show nothing."""
        return self.test.rerun_command(self.sample) + " --runxfail" * bool(self.group.xfail)

    @property
    def repro(self) -> str:
        return self.test.rerun_command(self.sample, "repro")


@dataclass(eq=False)
class Cause:
    """One fault of one backend, however many operators reach it."""

    backend: str
    harm: Harm
    outcome: str
    finding: str  # such as "wrong values"
    parts: list[Part]
    # By record, all the tests that were run, which show what passes.
    tests_by_record: Mapping[str, Sequence[Test]]
    unlocks: int = 0  # for a missing kernel, the operators that lack no other

    @cached_property
    def kernel(self) -> str:
        """Such as aten.mm. Empty where none was blamed."""
        return min((part.blame.kernel for part in self.parts if part.blame), default="")

    @property
    def stage(self) -> str:
        return self.example.group.stage

    @property
    def subject(self) -> str:
        """The kernel, or else the operator and the stage."""
        if self.kernel or self.stage in BEFORE_THE_CALL:
            return self.kernel or BEFORE_THE_CALL[self.stage]
        return f"{self.example.test.op} at stage {self.stage}"

    @cached_property
    def condition(self) -> str:
        """Such as "when an operand has stride 0, in float16". Empty if nothing sets its samples apart."""
        if self.harm is Harm.NOT_IMPLEMENTED:
            # Which calls of an operator reach a kernel says nothing of what that kernel lacks.
            is_reached = bool(self.kernel) and not self._is_own(self.operators[0])
            return contrast.of_lack(self.parts, self.operators, self.tests_by_record, is_reached)
        words = contrast.of_fault(self.parts, self.operators, self.tests_by_record)
        is_in_subject = not self.kernel and self.stage == "backward"
        return words.removeprefix("in backward").lstrip(", ") if is_in_subject else words

    @property
    def title(self) -> str:
        title = f"{self.subject}: {self.finding} {self.condition}".rstrip()
        return f"{title} ({one_line(self.example.group.message, 100)})" if self.outcome == "error" else title

    @property
    def extent(self) -> str:
        unlocks = f"; would unlock {counted(self.unlocks, 'operator')}" if self.unlocks else ""
        return f"{counted(self.count, 'sample')} in {counted(len(self.operators), 'operator')}{unlocks}"

    @cached_property
    def samples(self) -> dict[Test, Samples]:
        found: dict[Test, list[Samples]] = {}
        for part in self.parts:
            found.setdefault(part.test, []).append(part.samples)
        return {test: union(own) if len(own) > 1 else own[0] for test, own in found.items()}

    @cached_property
    def count(self) -> int:
        return count_in(self.parts)

    @cached_property
    def unexpected(self) -> int:
        """How many of its samples no xfail expects."""
        return sum(sample_sets.count(samples) for _, group, samples in self.failures() if group.xfail is None)

    @property
    def reasons(self) -> list[str]:
        """Of the xfails that expect some of it."""
        expected = (g for p in self.parts for g in p.groups if g.xfail and intersection(g.samples, p.samples))
        return list(dict.fromkeys(str(group.xfail) for group in expected))

    @cached_property
    def operators(self) -> list[str]:
        """The kernel's own first, then by their number of samples."""
        counts: Counter[str] = Counter()
        for part in self.parts:
            counts[part.test.op] += sample_sets.count(part.samples)
        return sorted(counts, key=lambda op: (not self._is_own(op), -counts[op], op))

    @property
    def dtypes(self) -> list[str]:
        return in_order({part.test.dtype for part in self.parts})

    def failures(self) -> Iterator[tuple[Test, FailureGroup, Samples]]:
        """Its samples by their message, which is the group's."""
        for part in self.parts:
            for group in part.groups:
                if samples := intersection(group.samples, part.samples):
                    yield part.test, group, samples

    @cached_property
    def example(self) -> Example:
        """A plain sample of the nearest operator, and if possible one on which the kernel was blamed."""

        def remoteness(part: Part) -> tuple[object, ...]:
            is_near, is_first = symptom_of(part.groups[0]).is_near, part.test.op == self.operators[0]
            steps = sum(map(bool, part.trigger)) + (part.groups[0].stage == "backward")
            return is_near, not is_first, not _blamed_sample(part), steps, part.test.dtype != "float32"

        part = min(self.parts, key=remoteness)
        sample = _blamed_sample(part) or next(sample_sets.spell_out(part.samples))
        return Example(part.test, sample, next(each for each in part.groups if _holds(each.samples, sample)))

    @property
    def message(self) -> str:
        return one_line(self.example.group.message)

    def _is_own(self, op: str) -> bool:
        return op.rpartition(".")[2] == self.kernel.rpartition(".")[2].strip("_")


def _holds(samples: Samples, sample: str) -> bool:
    case, call = ids.split(sample)
    return call in samples.get(case, NO_CALLS)


def _blamed_sample(part: Part) -> str:
    return part.blame.sample if part.blame and _holds(part.samples, part.blame.sample) else ""


def causes_of(tests: Iterable[Test], only: Mapping[Test, Samples] | None = None) -> list[Cause]:
    """The causes of all failures in these tests, or of `only` some of their samples. Worst first."""
    tests = list(tests)
    tests_by_record: dict[str, dict[str, list[Test]]] = {}
    for test in tests:
        tests_by_record.setdefault(test.backend.name, {}).setdefault(test.record, []).append(test)
    causes = [
        Cause(key.backend, _harm(key), key.symptom.outcome, _finding(key.symptom), own, tests_by_record[key.backend])
        for key, own in parts_by_key(tests, only).items()
    ]
    _count_unlocked([cause for cause in causes if cause.harm is Harm.NOT_IMPLEMENTED])
    return sorted(causes, key=_rank)


def unexpected_causes(tests: Iterable[Test]) -> list[Cause]:
    """Of the failures that no xfail expects."""
    tests = list(tests)
    unexpected = {test: union(group.samples for group in test.failures if group.xfail is None) for test in tests}
    return causes_of(tests, {test: samples for test, samples in unexpected.items() if samples})


def _harm(key: Key) -> Harm:
    if key.symptom.outcome in _HARMS:
        return _HARMS[key.symptom.outcome]
    if key.symptom.is_near or key.symptom.kind == "strides":
        return Harm.INACCURACY
    return Harm.SPECIAL_VALUES if key.family is Family.SPECIAL_VALUES else Harm.WRONG


def _finding(symptom: Symptom) -> str:
    return "inaccurate values" if symptom.is_near else _FINDINGS.get(symptom.kind) or _FINDINGS[symptom.outcome]


def _count_unlocked(lacks: list[Cause]) -> None:
    """A kernel unlocks an operator if it is all that the operator lacks in a dtype, forward or backward."""
    lacking: dict[tuple[Test, bool], set[str]] = {}
    for part in (part for cause in lacks for part in cause.parts):
        kernels = (part.blame.kernel, *part.blame.also_missing) if part.blame else ()
        lacking.setdefault(_pass_of(part), set()).update(map(functional, kernels))
    for cause in lacks:
        if cause.kernel:
            cause.unlocks = len({part.test.op for part in cause.parts if len(lacking[_pass_of(part)]) == 1})


def _pass_of(part: Part) -> tuple[Test, bool]:
    return part.test, part.groups[0].stage == "backward"


def _rank(cause: Cause) -> tuple[object, ...]:
    is_about_values = cause.finding in (_FINDINGS["values"], _FINDINGS["side_effect"], _FINDINGS["mismatch"])
    return cause.harm, not is_about_values, -cause.unlocks, -len(cause.operators), -cause.count, cause.subject
