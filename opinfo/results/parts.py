"""Which failing samples belong to one cause."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from opinfo import sample_sets
from opinfo.outcomes import Blame, FailureGroup
from opinfo.results import conditions
from opinfo.results.conditions import Family
from opinfo.results.reading import Test
from opinfo.results.symptoms import BEFORE_THE_CALL, UNIMPLEMENTED, Symptom, symptom_of
from opinfo.results.triggers import Trigger, by_trigger
from opinfo.sample_sets import Samples, intersection, union


class Part(NamedTuple):
    """The samples that one test adds to a cause, and that have one symptom, blame and trigger."""

    test: Test
    samples: Samples
    blame: Blame | None
    trigger: Trigger
    groups: list[FailureGroup]  # which hold these samples, and may hold others


class Key(NamedTuple):
    """What the samples of one cause share."""

    backend: str
    subject: str
    symptom: Symptom
    family: Family


def parts_by_key(tests: Iterable[Test], only: Mapping[Test, Samples] | None) -> dict[Key, list[Part]]:
    """A test is divided as a whole, so that a sample has the same cause whichever others are wanted."""
    parts: dict[Key, list[Part]] = {}
    for test in tests:
        for key, part in _parts(test) if only is None or test in only else ():
            if samples := part.samples if only is None else intersection(part.samples, only[test]):
                parts.setdefault(key, []).append(part._replace(samples=samples))
    _merge_inaccuracies(parts)
    return parts


def _parts(test: Test) -> Iterator[tuple[Key, Part]]:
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
                    key = Key(test.backend.name, subject, *_telling(symptom, family))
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
    return functional(group.blame.kernel), symptom._replace(
        stage="", gist="" if group.outcome in UNIMPLEMENTED else symptom.gist
    )


def functional(kernel: str) -> str:
    """A kernel and its in-place form are nearly always one piece of code."""
    return kernel if kernel.endswith("__") else kernel.removesuffix("_")


def _merge_inaccuracies(parts: dict[Key, list[Part]]) -> None:
    """A gross fault also leaves a few results nearly right. Any others are one inaccuracy, wherever it shows."""
    for key in [key for key in parts if key.symptom.is_near]:
        far = parts.get(key._replace(symptom=key.symptom._replace(is_near=False)), [])
        if count_in(far) >= count_in(parts[key]):
            far += parts.pop(key)
    for key in [key for key in parts if key.symptom.is_near and key.family is not Family.OTHER]:
        parts.setdefault(key._replace(family=Family.OTHER), []).extend(parts.pop(key))


def count_in(parts: Iterable[Part]) -> int:
    return sum(sample_sets.count(part.samples) for part in parts)
