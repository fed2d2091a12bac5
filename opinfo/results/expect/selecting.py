"""`Entry.selects` for whole sets of samples at once."""

from collections.abc import Iterable
from functools import cache, cached_property

from opinfo.expectations import Entry
from opinfo.names import Patterns, matches, may_select_row, row_of, selects_sample
from opinfo.outcomes import POSTPONED
from opinfo.results.reading import Record, Test
from opinfo.results.samples import Samples, Ways


def _is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


@cache
def _with_layout_and_call(ways: Ways, layouts: Patterns, calls: Patterns) -> Ways:
    entry = Entry("xfail", "", 0, "", layouts=layouts, calls=calls)
    return frozenset(way for way in ways if entry.selects(f"/{way}"))


@cache
def _matching(ways: Ways, globs: Patterns) -> Ways:
    return frozenset(way for way in ways if any(matches((glob,), way) for glob in globs))


class Selection:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self._for_cases: Patterns = tuple(pattern for pattern in entry.cases if "/" not in pattern)
        self._is_whole: dict[str, bool] = {}

    @cached_property
    def _for_samples(self) -> tuple[dict[str, Patterns], Patterns]:
        """Patterns for the ways of one named case, or of "*" for all; and the rest, which need each sample's name."""
        by_case: dict[str, Patterns] = {}
        rest = []
        for pattern in self.entry.cases:
            case, slash, ways = pattern.partition("/")
            if slash and (not _is_glob(case) or (case == "*" and "/" in ways)):
                by_case[case] = (*by_case.get(case, ()), ways)
            elif slash:
                rest.append(pattern)
        return by_case, tuple(rest)

    def within(self, samples: Samples) -> Samples:
        entry = self.entry
        if entry.cases:
            samples = {case: chosen for case, ways in samples.items() if (chosen := self._of_case(case, ways))}
        if entry.layouts or entry.calls:
            narrowed = ((c, _with_layout_and_call(ways, entry.layouts, entry.calls)) for c, ways in samples.items())
            samples = {case: ways for case, ways in narrowed if ways}
        return samples

    def _of_case(self, case: str, ways: Ways) -> Ways | None:
        if self._for_cases:
            if case not in self._is_whole:
                self._is_whole[case] = selects_sample(self._for_cases, case)
            if self._is_whole[case]:
                return ways
        by_case, rest = self._for_samples
        globs = by_case.get(case, ()) + by_case.get("*", ())
        chosen = _matching(ways, globs) if globs else frozenset()
        return chosen.union(way for way in ways if matches(rest, f"{case}/{way}")) if rest else chosen

    def may_select_any(self, rows: Iterable[str]) -> bool:
        return any(may_select_row(self.entry.cases, row) for row in rows)

    def awaits(self, test: Test) -> bool:
        """Whether it selects something that the test left for another run."""
        postponed = (omission for omission in test.left_out if omission.why in POSTPONED)
        return any(self.may_select_any(omission.rows) or self.within(omission.samples) for omission in postponed)


def names_a_row(pattern: str, rows: set[str]) -> bool:
    return row_of(pattern) in rows or any(may_select_row((pattern,), row) for row in rows)


class Catalogue:
    """Turns `op` patterns into records, and back."""

    def __init__(self, records: dict[str, Record]) -> None:
        self.records = records
        self._by_name: dict[str, list[str]] = {}
        for name, record in records.items():
            for key in {record.op, name, f"{name}." if name == record.op else name}:
                self._by_name.setdefault(key, []).append(name)

    def selected_by(self, patterns: Patterns) -> list[str]:
        exact = patterns and not any(map(_is_glob, patterns))
        keys = patterns if exact else [key for key in self._by_name if matches(patterns, key)]
        return list(dict.fromkeys(name for key in keys for name in self._by_name.get(key, ())))

    def patterns_for(self, names: Iterable[str]) -> Patterns:
        """The fewest exact names that select these records and no other."""
        wanted, patterns = set(names), set()
        for name in wanted:
            choices = (self.records[name].op, name, f"{name}.")
            patterns.add(next((key for key in choices if wanted.issuperset(self._by_name.get(key, [""]))), name))
        return tuple(sorted(patterns))
