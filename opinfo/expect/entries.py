"""A backend's skip, xfail and tolerance entries. Needs no torch."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from opinfo.names import Patterns, matches, op_keys
from opinfo.outcomes import POSTPONED, FailureGroup, Omission, Provenance
from opinfo.sample_sets import Samples
from opinfo.selector import Selector, selector

_BARE_VERSION = re.compile(r"v?(\d+(?:\.\d+)*)(?:\.x)?")
_PRERELEASE = re.compile(r"\d+(\.\d+)+(a|b|rc|\.dev)\d")


@dataclass(frozen=True, eq=False)
class Entry:
    kind: str  # skip, xfail or tolerance
    path: str
    number: int  # among the entries of its kind in its file, from 1
    reason: str
    is_bundled: bool = False
    item: int = 0  # of its `select`, from 1; each is an entry of its own here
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
    off_by: float | None = None
    listed: bool = True  # whether its file's list of failing samples binds it
    strict_on: tuple[Mapping[str, str], ...] = ()  # where its file was checked; none means everywhere
    is_checked_here: bool = True  # whether this run is one of those
    # tolerance
    rtol: float = 0.0
    atol: float = 0.0

    @property
    def where(self) -> str:
        return f"{self.path}: [[{self.kind}]] number {self.number}" + f", item {self.item} of its `select`" * bool(
            self.item
        )

    def holds_on(self, backend: str, environment: Mapping[str, str]) -> bool:
        conditions = (key in environment and _satisfies(environment[key], want) for key, want in self.when.items())
        return matches(self.backends, backend) and all(conditions)

    def was_checked_on(self, environment: Mapping[str, str]) -> bool:
        """Anywhere else the fault may be gone, or show in other samples."""
        return not self.strict_on or any(
            all(_is_exactly(environment.get(key, ""), want) for key, want in conditions.items())
            for conditions in self.strict_on
        )

    def selects_test(self, op: str, record: str, dtype: str) -> bool:
        return matches(self.op, *op_keys(op, record)) and matches(self.dtypes, dtype)

    @cached_property
    def selector(self) -> Selector:
        return selector(self.cases, self.layouts, self.calls)

    def expected_of(self, group: FailureGroup) -> Samples:
        """Those of its samples that this entry describes. A list of failing samples may still rule some out."""
        fits = group.outcome in self.outcome and is_within(group, self.off_by) and re.search(self.match, group.message)
        return self.selector.within(group.samples) if fits else {}

    def awaits(self, left_out: Iterable[Omission]) -> bool:
        """Whether it selects something that a test left for another run."""
        postponed = (omission for omission in left_out if omission.why in POSTPONED)
        return any(any(map(self.selector.may_select_row, o.rows)) or self.selector.within(o.samples) for o in postponed)

    def was_written_for(self, op: str, record: str, provenance: str) -> bool:
        """Only then does a test without the fault show that the fault is gone."""
        if provenance == Provenance.BUNDLED:
            return True
        names_the_variant = matches(self.op, record) and not matches(self.op, op)
        return not self.is_bundled and (provenance == Provenance.OWN or names_the_variant)


def in_force(entries: Iterable[Entry], backend: str, environment: Mapping[str, str]) -> list[Entry]:
    """Those that hold here, as strict as they are here."""
    holding = (entry for entry in entries if entry.holds_on(backend, environment))
    return [e if e.was_checked_on(environment) else replace(e, strict=False, is_checked_here=False) for e in holding]


def is_within(group: FailureGroup, bound: float | None) -> bool:
    return bound is None or (group.off_by is not None and group.off_by <= bound)


def version_range(condition: str) -> str | None:
    """The range that a condition means, if it is about versions. A bare "2.13" means every 2.13."""
    condition = condition.strip()
    if bare := _BARE_VERSION.fullmatch(condition):
        return f"=={bare[1]}.*"
    return condition if condition.startswith(("<", ">", "=", "!=", "~=")) else None


def _is_exactly(value: str, condition: str) -> bool:
    """Here a nightly is not the release that it is named after, but "2.13.0+cpu" is."""
    return not _PRERELEASE.match(value) and _satisfies(value, condition)


def _satisfies(value: str, condition: str) -> bool:
    if matches((condition,), value):
        return True
    try:
        # A nightly or a local build counts as the release that it is named after.
        return (wanted := version_range(condition)) is not None and Version(value).base_version in SpecifierSet(wanted)
    except InvalidVersion:
        return False
