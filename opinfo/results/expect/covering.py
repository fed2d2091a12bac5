"""Describe failing samples with few, broad patterns that select no sample that passed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from opinfo.outcomes import Why
from opinfo.results.reading import Test
from opinfo.results.samples import NO_WAYS, Samples, Ways, union

# An entry's selectors must all match, so patterns share an entry only if they are of one kind.
EVERYTHING, CASES, CALLS, LAYOUTS, WAYS = "everything", "cases", "calls", "layouts", "ways"


class Pattern(NamedTuple):
    kind: str
    text: str


@cache
def _for_case(case: str) -> tuple[Pattern, ...]:
    """The patterns that select a case and others with it: its row, and all cases derived as it was."""
    row, plus, derivation = case.partition("+")
    return (Pattern(CASES, row), Pattern(CASES, f"*+{derivation}")) if plus else (Pattern(CASES, row),)


def _call_globs(call: str) -> list[str]:
    return [f"{family}*" for family in ("backward", "out") if call.startswith(family)] + [call]


@cache
def _globs(way: str) -> tuple[str, ...]:
    """The globs that select a way, broadest first."""
    layout, _, call = way.partition("/")
    calls = _call_globs(call)
    return (*(f"*/{each}" for each in calls), f"{layout}/*", *(f"{layout}/{each}" for each in calls))


@cache
def _for_way(way: str) -> tuple[Pattern, ...]:
    """The patterns that select a way in every case, broadest first."""
    layout, _, call = way.partition("/")
    return (
        *(Pattern(CALLS, each) for each in (*_call_globs(call)[:-1], call.partition("@")[0], call)),
        *(Pattern(LAYOUTS, each) for each in (layout.partition("@")[0], layout)),
        *(Pattern(WAYS, f"*/{glob}") for glob in _globs(way) if not glob.startswith("*")),
    )


@cache
def _all_globs(ways: Ways) -> frozenset[str]:
    return frozenset(["*"] if ways else []).union(*map(_globs, ways))


@cache
def _cover_ways(failed: Ways, passed: Ways) -> frozenset[str]:
    """Globs for some ways of one case. A way that would be alone under its glob is named instead."""
    blocked, members = _all_globs(passed), dict[str, list[str]]()
    for way in failed:
        members.setdefault(next((glob for glob in _globs(way) if glob not in blocked), way), []).append(way)
    return frozenset(glob if len(ways) > 1 else ways[0] for glob, ways in members.items())


class Obstacles:
    """What one test forbids a pattern to select: what passed, what `--case` kept from running, and `also`."""

    def __init__(self, test: Test, also: Iterable[Samples]) -> None:
        deselected = [omission for omission in test.left_out if omission.why == Why.DESELECTED]
        self.samples = union([test.passed, *also, *(omission.samples for omission in deselected)])
        self._unknown_rows = {row for omission in deselected for row in omission.rows}
        ways = NO_WAYS.union(*set(self.samples.values()))
        self._blocked = set[Pattern]().union(*map(_for_case, self.samples), *map(_for_way, ways))
        if self.samples:
            self._blocked.add(Pattern(EVERYTHING, "*"))

    def block(self, pattern: Pattern) -> bool:
        if pattern in self._blocked:
            return True
        case, _, glob = pattern.text.partition("/")
        if pattern.kind != CASES or case.startswith("*"):
            return bool(self._unknown_rows)
        return case.partition("+")[0] in self._unknown_rows or (
            case in self.samples and (glob or "*") in _all_globs(self.samples[case])
        )


def _cover_test(failed: Samples, obstacles: Obstacles, trusted: set[Pattern]) -> set[Pattern]:
    """`trusted` holds the patterns of the record's other dtypes. Any other must span two cases to be believed."""
    if not obstacles.block(Pattern(EVERYTHING, "*")):
        return {Pattern(EVERYTHING, "*")}
    chosen: set[Pattern] = set()

    # Whole cases: by row, or else by derivation.
    whole = {}
    for case in failed.keys() - obstacles.samples.keys():
        if pattern := next((each for each in _for_case(case) if not obstacles.block(each)), None):
            whole[case] = pattern
    for pattern, support in Counter(whole.values()).items():
        if support > 1 or pattern in trusted or not pattern.text.startswith("*"):
            chosen.add(pattern)
    failed = {case: ways for case, ways in failed.items() if whole.get(case) not in chosen}

    # Layouts and calls, across cases.
    distinct = Counter(failed.values())
    across = {}
    for way in NO_WAYS.union(*distinct):
        if pattern := next((each for each in _for_way(way) if not obstacles.block(each)), None):
            across[way] = pattern
    cases_under: Counter[Pattern] = Counter()
    for ways, cases in distinct.items():
        for pattern in {across[way] for way in ways if way in across}:
            cases_under[pattern] += cases
    chosen.update(pattern for pattern, support in cases_under.items() if support > 1 or pattern in trusted)
    covered = frozenset(way for way, pattern in across.items() if pattern in chosen)

    # What is left, case by case. A bare row name would take the row's derived cases too.
    for case, ways in failed.items():
        if not (rest := ways - covered):
            continue
        if case in obstacles.samples:
            chosen.update(Pattern(CASES, f"{case}/{glob}") for glob in _cover_ways(rest, obstacles.samples[case]))
        else:
            chosen.add(Pattern(CASES, case if "+" in case else f"{case}/*"))
    return chosen


@dataclass
class Cover:
    """Patterns of one kind that hold for a record in several dtypes."""

    kind: str
    patterns: set[Pattern]
    obstacles: dict[str, Obstacles] = field(default_factory=dict)  # by dtype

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
        for kind in {pattern.kind for pattern in patterns}:
            ours = {pattern for pattern in patterns if pattern.kind == kind}
            cover = next((each for each in covers.setdefault(kind, []) if each.admits(ours, obstacles)), None)
            if cover is None:
                covers[kind].append(cover := Cover(kind, set()))
            cover.patterns |= ours
            cover.obstacles[dtype] = obstacles
    return (cover for kind in sorted(covers) for cover in covers[kind])
