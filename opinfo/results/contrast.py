"""A cause's condition, from holding its samples against those that pass."""

from collections.abc import Mapping, Sequence

from opinfo import ids, sample_sets
from opinfo.results import conditions
from opinfo.results.conditions import Family
from opinfo.results.parts import Part
from opinfo.results.reading import Test
from opinfo.results.text import in_order, some_of
from opinfo.sample_sets import NO_CALLS

TestsByRecord = Mapping[str, Sequence[Test]]


def of_fault(parts: Sequence[Part], operators: Sequence[str], tests: TestsByRecord) -> str:
    """`operators` are those of the parts, the most telling first."""
    return ", ".join(filter(None, [_calls(parts, operators), _dtypes(parts, tests)]))


def of_lack(parts: Sequence[Part], operators: Sequence[str], tests: TestsByRecord, by_dtype_alone: bool) -> str:
    """A backend mostly lacks a kernel in whole dtypes, and in the others for a few arguments."""
    if by_dtype_alone:
        return _dtypes(parts, tests)
    whole = {part.test.dtype for part in parts if not any(part.trigger) and not _rows([part], operators)}
    rest = [part for part in parts if part.test.dtype not in whole and _is_in_its_tests_dtype(part)]
    if not whole:
        return of_fault(parts, operators, tests)
    dtypes = _dtypes([part for part in parts if part.test.dtype in whole], tests)
    return ", or ".join(filter(None, [dtypes, _calls(rest, operators)])) if dtypes else ""


def _calls(parts: Sequence[Part], operators: Sequence[str]) -> str:
    evidence = ((part.trigger, part.blame and part.blame.needs, sample_sets.count(part.samples)) for part in parts)
    return conditions.describe(evidence, _rows(parts, operators))


def _rows(parts: Sequence[Part], operators: Sequence[str]) -> str:
    """The rows of one record that fail as they stand. Empty if no other passes."""
    parts = [part for part in parts if not (part.trigger.derivation or (part.blame and part.blame.needs))]
    if not parts:
        return ""
    record = min(parts, key=lambda part: operators.index(part.test.op)).test.record
    parts = [part for part in parts if part.test.record == record]
    rows = dict.fromkeys(ids.row_of(case) for part in parts for case in part.samples)
    calls = NO_CALLS.union(*{calls for part in parts for calls in part.samples.values()})
    passed = (item for test in {part.test for part in parts} for item in test.passed.items())
    # An error row passes by raising, and mostly has one call.
    if not any(
        len(own) > 1 and own & calls and case not in rows and not ids.derived_part(case) for case, own in passed
    ):
        return ""
    return f"in the row{'s' * (len(rows) > 1)} {some_of(rows, 3)}" + f" of {record}" * (len(operators) > 1)


def _dtypes(parts: Sequence[Part], tests: TestsByRecord) -> str:
    """Only if one of the samples passes in another dtype, since not every dtype gets every sample."""
    parts = list(filter(_is_in_its_tests_dtype, parts)) or parts
    dtypes, spared = in_order({part.test.dtype for part in parts}), set[str]()
    for test, samples, *_ in parts:
        for other in tests[test.record]:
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
