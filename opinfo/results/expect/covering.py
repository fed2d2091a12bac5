"""Describe failing samples with few, broad patterns that select no sample that passed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from opinfo import ids
from opinfo.outcomes import Why
from opinfo.results.reading import Test
from opinfo.sample_sets import NO_CALLS, Calls, Samples, union

# An entry's selectors must all match, so patterns of several kinds share one only by being written as `cases`.
EVERYTHING, CASES, CALLS, LAYOUTS, PAIRS = "everything", "cases", "calls", "layouts", "pairs"
_MOST_FAULTS = 3


class Pattern(NamedTuple):
    kind: str
    text: str

    def as_cases(self) -> list[str]:
        if self.kind not in (CALLS, LAYOUTS):
            return [self.text]
        may_name_an_operand = self.text == "backward" or (self.kind == LAYOUTS and ids.word_of(self.text) == self.text)
        texts = [self.text, f"{self.text}@*"] if may_name_an_operand else [self.text]
        return [f"*/*/{text}" if self.kind == CALLS else f"*/{text}/*" for text in texts]


@cache
def _for_case(case: str) -> tuple[Pattern, ...]:
    """The patterns that select a case and others with it: its row, and all cases derived as it was."""
    row, derivation = ids.row_of(case), ids.derived_part(case)
    return (Pattern(CASES, row), Pattern(CASES, f"*+{derivation}")) if derivation else (Pattern(CASES, row),)


def _check_globs(call: ids.Call) -> list[str]:
    return [f"{call.check}*"] if call.option or call.operand is not None or call.check in ("backward", "out") else []


@cache
def _globs(text: str) -> tuple[str, ...]:
    """The globs that select a call, broadest first."""
    call = ids.parse_call(text)
    layout, calls = call.layout_names[1], [*_check_globs(call), call.call_names[1]]
    return (*(f"*/{each}" for each in calls), f"{layout}/*", *(f"{layout}/{each}" for each in calls))


@cache
def _for_call(text: str) -> tuple[Pattern, ...]:
    """The patterns that select a call in every case, broadest first."""
    call = ids.parse_call(text)
    return (
        *(Pattern(CALLS, each) for each in (*_check_globs(call), *call.call_names)),
        *(Pattern(LAYOUTS, each) for each in call.layout_names),
        *(Pattern(PAIRS, f"*/{glob}") for glob in _globs(text) if not glob.startswith("*")),
    )


@cache
def _all_globs(calls: Calls) -> frozenset[str]:
    return frozenset(["*"] if calls else []).union(*map(_globs, calls))


@cache
def _cover_calls(failed: Calls, passed: Calls) -> frozenset[str]:
    """Globs for some calls of one case. A call that would be alone under its glob is named instead."""
    blocked, members = _all_globs(passed), dict[str, list[str]]()
    for call in failed:
        members.setdefault(next((glob for glob in _globs(call) if glob not in blocked), call), []).append(call)
    return frozenset(glob if len(calls) > 1 else calls[0] for glob, calls in members.items())


class Obstacles:
    """What one test forbids a pattern to select: what passed, what `--case` kept from running, and `also`."""

    def __init__(self, test: Test, also: Iterable[Samples]) -> None:
        deselected = [omission for omission in test.left_out if omission.why == Why.DESELECTED]
        self.samples = union([test.passed, *also, *(omission.samples for omission in deselected)])
        self._unknown_rows = {row for omission in deselected for row in omission.rows}
        calls = NO_CALLS.union(*set(self.samples.values()))
        self._blocked = set[Pattern]().union(*map(_for_case, self.samples), *map(_for_call, calls))
        if self.samples:
            self._blocked.add(Pattern(EVERYTHING, "*"))

    def first_free(self, patterns: Iterable[Pattern]) -> Pattern | None:
        """Among patterns that span cases, for which one lookup mostly settles it."""
        for pattern in patterns:
            if pattern not in self._blocked and not (self._unknown_rows and self.block(pattern)):
                return pattern
        return None

    def block(self, pattern: Pattern) -> bool:
        if pattern in self._blocked:
            return True
        case, glob = ids.split(pattern.text)
        if pattern.kind != CASES or case.startswith("*"):
            return bool(self._unknown_rows)
        return ids.row_of(case) in self._unknown_rows or (
            case in self.samples and (glob or "*") in _all_globs(self.samples[case])
        )


def _whole_cases(failed: Samples, obstacles: Obstacles, trusted: set[Pattern]) -> tuple[set[Pattern], Samples]:
    """Patterns for rows, or else for derivations; and the samples that they leave."""
    whole = {}
    for case in failed.keys() - obstacles.samples.keys():
        if pattern := obstacles.first_free(_for_case(case)):
            whole[case] = pattern
    support = Counter(whole.values())
    chosen = {each for each in support if support[each] > 1 or each in trusted or not each.text.startswith("*")}
    return chosen, {case: calls for case, calls in failed.items() if whole.get(case) not in chosen}


def _whole_calls(failed: Samples, obstacles: Obstacles, trusted: set[Pattern]) -> tuple[set[Pattern], Samples]:
    """Patterns for layouts and calls in every case; and the samples that they leave."""
    distinct = Counter(failed.values())
    across = {}
    for call in NO_CALLS.union(*distinct):
        if pattern := obstacles.first_free(_for_call(call)):
            across[call] = pattern
    support: Counter[Pattern] = Counter()
    for calls, cases in distinct.items():
        for pattern in {across[call] for call in calls if call in across}:
            support[pattern] += cases
    chosen = {each for each in support if support[each] > 1 or each in trusted}
    covered = frozenset(call for call, pattern in across.items() if pattern in chosen)
    return chosen, {case: rest for case, calls in failed.items() if (rest := calls - covered)}


def _case_by_case(failed: Samples, obstacles: Obstacles) -> Iterator[Pattern]:
    for case, calls in failed.items():
        if case in obstacles.samples:
            yield from (Pattern(CASES, f"{case}/{glob}") for glob in _cover_calls(calls, obstacles.samples[case]))
        else:  # a bare row name would take the row's derived cases too
            yield Pattern(CASES, case if ids.derived_part(case) else f"{case}/*")


def _cover_test(failed: Samples, obstacles: Obstacles, trusted: set[Pattern]) -> set[Pattern]:
    """`trusted` holds the patterns of the record's other dtypes. Any other must span two cases to be believed."""
    if not obstacles.block(Pattern(EVERYTHING, "*")):
        return {Pattern(EVERYTHING, "*")}
    if failed.keys().isdisjoint(obstacles.samples):
        # Each case fails or passes whole. Calls that explain only part of that are chance, and differ between dtypes.
        by_calls, unexplained = _whole_calls(failed, obstacles, trusted)
        some, rest = _whole_cases(failed, obstacles, trusted)
        by_cases = {*some, *_case_by_case(rest, obstacles)}
        return by_cases if unexplained else min(by_cases, by_calls, key=len)
    covers = []
    for first, second in ((_whole_cases, _whole_calls), (_whole_calls, _whole_cases)):
        some, rest = first(failed, obstacles, trusted)
        more, rest = second(rest, obstacles, trusted)
        covers.append({*some, *more, *_case_by_case(rest, obstacles)})
        if not some or len(covers[0]) == 1:  # the other order cannot do better
            break
    return min(covers, key=len)


def _by_entry(patterns: set[Pattern]) -> dict[str, set[Pattern]]:
    """A few patterns may be separate faults, which other records share. Many are better kept in one entry."""
    kinds = {pattern.kind for pattern in patterns}
    if len(kinds) > 1 and len(patterns) > _MOST_FAULTS:
        return {CASES: patterns}
    return {kind: {pattern for pattern in patterns if pattern.kind == kind} for kind in kinds}


@dataclass
class Cover:
    """The patterns of one entry, which hold for a record in several dtypes."""

    kind: str
    patterns: set[Pattern]
    obstacles: dict[str, Obstacles] = field(default_factory=dict)  # by dtype

    @property
    def texts(self) -> tuple[str, ...]:
        lists = (pattern.as_cases() if self.kind == CASES else [pattern.text] for pattern in self.patterns)
        return tuple(sorted({text for texts in lists for text in texts}))

    def admits(self, patterns: set[Pattern], obstacles: Obstacles) -> bool:
        new = patterns - self.patterns
        return not any(map(obstacles.block, self.patterns - patterns)) and not any(
            other.block(pattern) for other in self.obstacles.values() for pattern in new
        )


def cover_record(tests: Sequence[tuple[str, Samples, Obstacles]]) -> Iterator[Cover]:
    """For the dtypes of one record, each with the samples that had one outcome."""
    covers: dict[str, list[Cover]] = {}
    trusted: set[Pattern] = set()
    # The dtype with the most cases shows best what the failures have in common.
    for dtype, failed, obstacles in sorted(tests, key=lambda test: (-len(test[1]) - len(test[2].samples), test[0])):
        patterns = _cover_test(failed, obstacles, trusted)
        trusted |= patterns
        for kind, ours in _by_entry(patterns).items():
            cover = next((each for each in covers.setdefault(kind, []) if each.admits(ours, obstacles)), None)
            if cover is None:
                covers[kind].append(cover := Cover(kind, set()))
            cover.patterns |= ours
            cover.obstacles[dtype] = obstacles
    return (cover for kind in sorted(covers) for cover in covers[kind])
