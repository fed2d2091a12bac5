"""A backend's skip, xfail and tolerance entries, and what they make of a test. Needs no torch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from opinfo.names import Patterns, matches, may_select_row, op_keys, selects_sample
from opinfo.outcomes import POSTPONED, Failure, LeftOut, Verdict


@dataclass(frozen=True)
class Entry:
    kind: str  # skip, xfail or tolerance
    path: str
    number: int  # among the entries of its kind in its file, from 1
    reason: str
    op: Patterns = ()
    dtypes: Patterns = ()
    cases: Patterns = ()
    layouts: Patterns = ()
    calls: Patterns = ()
    backends: Patterns = ()
    when: Mapping[str, str] = field(default_factory=dict)
    # xfail
    outcome: Patterns = ()
    match: str = ""
    strict: bool = True
    # tolerance
    rtol: float = 0.0
    atol: float = 0.0

    @property
    def where(self) -> str:
        return f"{self.path}: [[{self.kind}]] number {self.number}"

    def holds_on(self, backend: str, environment: Mapping[str, str]) -> bool:
        conditions = (key in environment and _satisfies(environment[key], want) for key, want in self.when.items())
        return matches(self.backends, backend) and all(conditions)

    def selects_test(self, op: str, record: str, dtype: str) -> bool:
        return matches(self.op, *op_keys(op, record)) and matches(self.dtypes, dtype)

    def selects(self, sample: str) -> bool:
        _, layout, call = sample.split("/")
        return (
            selects_sample(self.cases, sample)
            and matches(self.layouts, layout, layout.partition("@")[0])
            and matches(self.calls, call, call.partition("@")[0])
        )

    def expects(self, failure: Failure) -> bool:
        return (
            failure.outcome in self.outcome
            and self.selects(failure.sample)
            and re.search(self.match, failure.message) is not None
        )

    def is_stale(self, passed: Sequence[str], failures: Sequence[Failure], left_out: Sequence[LeftOut]) -> bool:
        """Whether every sample of a test that this entry selects ran, and none failed."""
        return (
            not any(self.selects(failure.sample) for failure in failures)
            and any(map(self.selects, passed))
            and not any(left.why in POSTPONED and self._may_select(left.name) for left in left_out)
        )

    def _may_select(self, name: str) -> bool:
        return self.selects(name) if "/" in name else may_select_row(self.cases, name)


def is_version_range(condition: str) -> bool:
    return condition.lstrip().startswith(("<", ">", "=", "!=", "~="))


def _satisfies(value: str, condition: str) -> bool:
    if not is_version_range(condition):
        return matches((condition,), value)
    try:
        # A nightly or a local build counts as the release that it is named after.
        return Version(value).base_version in SpecifierSet(condition)
    except InvalidVersion:
        return False


def apply_xfails(verdict: Verdict, entries: Sequence[Entry]) -> None:
    """Mark the failures that the test's entries expect, and note the entries that have gone stale."""
    xfails = [entry for entry in entries if entry.kind == "xfail"]
    if not xfails:
        return
    verdict.failures = [
        failure._replace(xfail=next((entry.reason for entry in xfails if entry.expects(failure)), None))
        for failure in verdict.failures
    ]
    verdict.passed_under_xfail = sum(any(entry.selects(sample) for entry in xfails) for sample in verdict.passed)
    verdict.stale = [
        f"{entry.where} ({entry.reason})"
        for entry in xfails
        if entry.strict and entry.is_stale(verdict.passed, verdict.failures, verdict.left_out)
    ]
