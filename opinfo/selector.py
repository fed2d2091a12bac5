"""The one matcher of samples, for `--case` and for the entries of expectations. Needs no torch."""

import re
from functools import cache

from opinfo import ids
from opinfo.names import Patterns, is_glob, matches
from opinfo.sample_sets import NO_CALLS, Calls, Samples


@cache
def _with_layout_and_call(calls: Calls, layouts: Patterns, names: Patterns) -> Calls:
    parsed = map(ids.parse_call, calls)
    return frozenset(c.text for c in parsed if matches(layouts, *c.layout_names) and matches(names, *c.call_names))


@cache
def _matching(calls: Calls, globs: Patterns) -> Calls:
    return frozenset(call for call in calls if matches(globs, call))


class Selector:
    """A pattern with a slash is for whole sample names; one without, for a row or a derived case."""

    def __init__(self, cases: Patterns, layouts: Patterns, calls: Patterns) -> None:
        self._cases, self._layouts, self._calls = cases, layouts, calls
        # A wildcard may stand for the `+` or `/` that ends the row's name, so nothing after it narrows the rows.
        self.rows = tuple(re.sub(r"[*?[].*", "*", ids.row_of(pattern)) for pattern in cases)
        self._whole_cases: Patterns = ()
        # Most patterns name one case, or all with "*", and so need not see each sample's name.
        self._calls_by_case: dict[str, Patterns] = {}
        self._by_name: Patterns = ()
        for pattern in cases:
            case, call = ids.split(pattern)
            if case == pattern:
                self._whole_cases += (pattern,)
            elif not is_glob(case) or (case == "*" and "/" in call):
                self._calls_by_case[case] = (*self._calls_by_case.get(case, ()), call)
            else:
                self._by_name += (pattern,)

    def within(self, samples: Samples) -> Samples:
        return {case: chosen for case, calls in samples.items() if (chosen := self.calls_of(case, calls))}

    def selects(self, sample: str) -> bool:
        case, call = ids.split(sample)
        return bool(self.calls_of(case, frozenset([call])))

    def calls_of(self, case: str, calls: Calls) -> Calls:
        if self._layouts or self._calls:
            calls = _with_layout_and_call(calls, self._layouts, self._calls)
        if not self._cases or (self._whole_cases and matches(self._whole_cases, case, ids.row_of(case))):
            return calls
        globs = self._calls_by_case.get(case, ()) + self._calls_by_case.get("*", ())
        chosen = _matching(calls, globs) if globs else NO_CALLS
        if self._by_name:
            return chosen.union(call for call in calls if matches(self._by_name, ids.join(case, call)))
        return chosen

    def may_select_row(self, row: str) -> bool:
        return matches(self.rows, row)


@cache
def selector(cases: Patterns = (), layouts: Patterns = (), calls: Patterns = ()) -> Selector:
    return Selector(cases, layouts, calls)
