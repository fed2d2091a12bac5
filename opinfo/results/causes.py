"""From failing samples to a short list of things to fix, worst first."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from opinfo import ids, sample_sets
from opinfo.outcomes import Blame, FailureGroup
from opinfo.results import conditions
from opinfo.results.conditions import Family
from opinfo.results.reading import Test
from opinfo.results.symptoms import BEFORE_THE_CALL, UNIMPLEMENTED, Symptom, symptom_of
from opinfo.results.text import counted, in_order, one_line, some_of
from opinfo.results.triggers import Trigger, by_trigger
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
            "Errors on valid calls",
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


class Part(NamedTuple):
    """The samples that one test adds to a cause, and that have one symptom, blame and trigger."""

    test: Test
    samples: Samples
    blame: Blame | None
    trigger: Trigger
    groups: list[FailureGroup]  # which hold these samples, and may hold others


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
        evidence = ((p.trigger, p.blame and p.blame.needs, sample_sets.count(p.samples)) for p in self.parts)
        # Which calls of an operator reach a kernel says nothing of a kernel that is missing.
        is_reached = self.harm is Harm.NOT_IMPLEMENTED and self.kernel and not self._is_own(self.operators[0])
        calls = "" if is_reached else conditions.describe(evidence, self._row_condition)
        if not self.kernel and self.stage == "backward":  # which its subject says
            calls = calls.removeprefix("in backward").lstrip()
        return ", ".join(filter(None, [calls, self._dtype_condition]))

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
        return _count(self.parts)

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
            is_near, test = part.groups[0].off_by is not None and symptom_of(part.groups[0]).is_near, part.test
            is_first = test.op == self.operators[0]
            return (
                is_near,
                not is_first,
                not _blamed_sample(part),
                sum(map(bool, part.trigger)),
                test.dtype != "float32",
            )

        part = min(self.parts, key=remoteness)
        sample = _blamed_sample(part) or next(sample_sets.spell_out(part.samples))
        return Example(part.test, sample, next(each for each in part.groups if _holds(each.samples, sample)))

    @property
    def message(self) -> str:
        return one_line(self.example.group.message)

    def _is_own(self, op: str) -> bool:
        return op.rpartition(".")[2] == self.kernel.rpartition(".")[2].strip("_")

    @property
    def _row_condition(self) -> str:
        """For the rows that fail as they stand. Empty if nearly all do."""
        parts = [part for part in self.parts if not (part.trigger.derivation or (part.blame and part.blame.needs))]
        if not parts:
            return ""
        record = min(parts, key=lambda part: self.operators.index(part.test.op)).test.record
        parts = [part for part in parts if part.test.record == record]
        rows = dict.fromkeys(ids.row_of(case) for part in parts for case in part.samples)
        calls = NO_CALLS.union(*{calls for part in parts for calls in part.samples.values()})
        passed = (item for test in {part.test for part in parts} for item in test.passed.items())
        # An error row passes by raising, so a row counts only if it passes a call that fails in the others.
        spared = {case for case, own in passed if not ids.derived_part(case) and len(own) > 1 and own & calls}
        if not spared.difference(rows):
            return ""
        return f"in the row{'s' * (len(rows) > 1)} {some_of(rows, 3)}" + f" of {record}" * (len(self.operators) > 1)

    @cached_property
    def _dtype_condition(self) -> str:
        """Only if one of its samples passes in another dtype, since not every dtype gets every sample."""
        unmixed = list(filter(_is_in_its_tests_dtype, self.parts))
        dtypes, spared = in_order({part.test.dtype for part in unmixed or self.parts}), set[str]()
        for test, samples, *_ in unmixed or self.parts:
            for other in self.tests_by_record[test.record]:
                is_unknown = other.dtype not in spared and other.dtype not in dtypes
                if is_unknown and any(calls & other.passed.get(case, NO_CALLS) for case, calls in samples.items()):
                    spared.add(other.dtype)
        if not spared:
            return ""
        if len(dtypes) > 4 and len(spared) < len(dtypes) - 2:
            return f"except in {', '.join(in_order(spared))}"
        return f"in {', '.join(dtypes)}"


def _is_in_its_tests_dtype(part: Part) -> bool:
    """Mixed operands and casts on the way may take a kernel to another."""
    is_mixed = conditions.family_of(part.trigger, None) is Family.PROMOTION
    return not is_mixed and (not part.blame or part.blame.dtype in ("", part.test.dtype))


def _holds(samples: Samples, sample: str) -> bool:
    case, call = ids.split(sample)
    return call in samples.get(case, NO_CALLS)


def _blamed_sample(part: Part) -> str:
    return part.blame.sample if part.blame and _holds(part.samples, part.blame.sample) else ""


class _Key(NamedTuple):
    """What the samples of one cause share."""

    backend: str
    subject: str
    symptom: Symptom
    family: Family


def causes_of(tests: Iterable[Test], only: Mapping[Test, Samples] | None = None) -> list[Cause]:
    """The causes of all failures in these tests, or of `only` some of their samples. Worst first."""
    parts: dict[_Key, list[Part]] = {}
    tests_by_record: dict[str, dict[str, list[Test]]] = {}
    for test in tests:
        backend = test.backend.name
        tests_by_record.setdefault(backend, {}).setdefault(test.record, []).append(test)
        if only is None or test in only:
            for key, part in _parts(test):
                if samples := part.samples if only is None else intersection(part.samples, only[test]):
                    parts.setdefault(key, []).append(part._replace(samples=samples))
    _merge_inaccuracies(parts)
    causes = [
        Cause(key.backend, _harm(key), key.symptom.outcome, _finding(key.symptom), own, tests_by_record[key.backend])
        for key, own in parts.items()
    ]
    _count_unlocked([cause for cause in causes if cause.harm is Harm.NOT_IMPLEMENTED])
    return sorted(causes, key=_rank)


def unexpected_causes(tests: Iterable[Test]) -> list[Cause]:
    """Of the failures that no xfail expects."""
    tests = list(tests)
    unexpected = {test: union(group.samples for group in test.failures if group.xfail is None) for test in tests}
    return causes_of(tests, {test: samples for test, samples in unexpected.items() if samples})


def _parts(test: Test) -> Iterator[tuple[_Key, Part]]:
    alike: dict[tuple[Symptom, Blame | None], list[FailureGroup]] = {}
    for group in test.failures:
        alike.setdefault((symptom_of(group), group.blame), []).append(group)
    by_symptom: dict[tuple[str, Symptom], dict[Blame | None, list[FailureGroup]]] = {}
    for (_, blame), groups in alike.items():
        by_symptom.setdefault(_subject_and_symptom(test, groups[0]), {}).setdefault(blame, []).extend(groups)
    for (subject, symptom), by_blame in by_symptom.items():
        blamed = {blame: union(group.samples for group in groups) for blame, groups in by_blame.items()}
        for trigger, triggered in by_trigger(union(blamed.values()), test.passed).items():
            for blame, groups in by_blame.items():
                if samples := triggered if len(blamed) == 1 else intersection(triggered, blamed[blame]):
                    family = conditions.family_of(trigger, blame and blame.needs)
                    key = _Key(test.backend.name, subject, *_telling(symptom, family))
                    yield key, Part(test, samples, blame, trigger, groups)


def _telling(symptom: Symptom, family: Family) -> tuple[Symptom, Family]:
    """An error's message tells faults apart better than their triggers do.

    That of a missing check is the CPU's, which has many for one mistake.
    """
    if symptom.outcome == "no_error":
        return symptom._replace(gist=""), Family.OTHER if family is Family.EMPTY else family
    return symptom, Family.OTHER if symptom.gist or symptom.outcome in UNIMPLEMENTED else family


def _subject_and_symptom(test: Test, group: FailureGroup) -> tuple[str, Symptom]:
    symptom = symptom_of(group)
    if not group.blame:
        return "" if group.stage in BEFORE_THE_CALL else test.op, symptom
    # One operator's forward kernel is in another's backward pass, and a kernel that is missing is missing.
    return _functional(group.blame.kernel), symptom._replace(
        stage="", gist="" if group.outcome in UNIMPLEMENTED else symptom.gist
    )


def _functional(kernel: str) -> str:
    """A kernel and its in-place form are nearly always one piece of code."""
    return kernel if kernel.endswith("__") else kernel.removesuffix("_")


def _merge_inaccuracies(parts: dict[_Key, list[Part]]) -> None:
    """A gross fault also leaves a few results nearly right. Any others are one inaccuracy, wherever it shows."""
    for key in [key for key in parts if key.symptom.is_near]:
        far = parts.get(key._replace(symptom=key.symptom._replace(is_near=False)), [])
        if _count(far) >= _count(parts[key]):
            far += parts.pop(key)
    for key in [key for key in parts if key.symptom.is_near and key.family is not Family.OTHER]:
        parts.setdefault(key._replace(family=Family.OTHER), []).extend(parts.pop(key))


def _count(parts: Iterable[Part]) -> int:
    return sum(sample_sets.count(part.samples) for part in parts)


def _harm(key: _Key) -> Harm:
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
        lacking.setdefault(_pass_of(part), set()).update(map(_functional, kernels))
    for cause in lacks:
        if cause.kernel:
            cause.unlocks = len({part.test.op for part in cause.parts if len(lacking[_pass_of(part)]) == 1})


def _pass_of(part: Part) -> tuple[Test, bool]:
    return part.test, part.groups[0].stage == "backward"


def _rank(cause: Cause) -> tuple[object, ...]:
    is_about_values = cause.finding in (_FINDINGS["values"], _FINDINGS["side_effect"], _FINDINGS["mismatch"])
    return cause.harm, not is_about_values, -cause.unlocks, -len(cause.operators), -cause.count, cause.subject
