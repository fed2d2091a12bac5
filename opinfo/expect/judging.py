"""What a test's xfail entries make of its outcomes. Needs no torch."""

from collections.abc import Mapping, Sequence

from opinfo import ids
from opinfo.expect.entries import Entry, is_within
from opinfo.expect.failing import FailingList, Listing
from opinfo.outcomes import NEAR, FailureGroup, Tally, Verdict
from opinfo.sample_sets import Samples, by_case, count, intersection, union


class Xfails:
    """The entries that select one test, each with the part of its file's list that binds it."""

    def __init__(self, entries: Sequence[Entry], lists: Mapping[str, FailingList], *test: str) -> None:
        """`test` is the record, the dtype and the backend."""
        self._lists = lists
        self._entries = [entry for entry in entries if entry.kind == "xfail"]
        self._listings = {path: lists[path].listing(*test) for path in {entry.path for entry in self._entries}}

    def _listing(self, entry: Entry) -> Listing | None:
        listing = self._listings[entry.path] if entry.listed else None
        if listing is None or entry.is_checked_here:
            return listing
        # Where nothing failed, the list does not say how the fault would show if it moved here.
        return listing.for_any_sample() if listing.samples else None

    def reasons(self, tally: Tally) -> dict[str, str]:
        """By sample, for the failures that are expected: the reason of the first entry that expects it."""
        found: dict[str, str] = {}
        on_request = by_case(tally.on_request)
        for group in tally.failure_groups():
            for entry in reversed(self._entries):
                samples = entry.expected_of(group)
                if samples and (listing := self._listing(entry)):
                    unknown = intersection(samples, on_request) if listing.is_partial else {}
                    samples = union([listing.allows(group, samples), unknown])
                found |= {ids.join(case, call): entry.reason for case, calls in samples.items() for call in calls}
        return found

    def apply(self, verdict: Verdict) -> None:
        """Mark the failures that are expected, and note the entries that have gone stale."""
        if not self._entries:
            return
        reasons = self.reasons(verdict)
        verdict.failures = [failure._replace(xfail=reasons.get(failure.sample)) for failure in verdict.failures]
        if unexpected := Tally(failures=verdict.unexpected).failure_groups():
            hints = (self._hint(entry, group) for entry in self._entries for group in unexpected)
            verdict.hints = list(dict.fromkeys(filter(None, hints)))
        passed, failed = by_case(verdict.passed), by_case(failure.sample for failure in verdict.failures)
        selected = {entry: entry.selector.within(passed) for entry in self._entries}
        unguarded = union(self._unguarded(entry, samples) for entry, samples in selected.items())
        verdict.passed_under_xfail = count(unguarded)
        verdict.stale = [
            f"{entry.where} ({entry.reason})"
            for entry, samples in selected.items()
            if entry.strict and samples and not entry.selector.within(failed)
            if entry.was_written_for(verdict.op, verdict.record, verdict.provenance)
            if not entry.awaits(verdict.omissions())
        ]

    def _unguarded(self, entry: Entry, passed: Samples) -> Samples:
        """Those that could turn more than inaccurate, and be excused."""
        if entry.off_by is not None and entry.off_by <= NEAR:
            return {}
        if (listing := self._listing(entry)) is None:
            return passed
        unbounded = (each for each in listing.samples if each.off_by is None and each.outcome in entry.outcome)
        return union(listing.holds(symptom, passed) for symptom in unbounded)

    def _hint(self, entry: Entry, group: FailureGroup) -> str | None:
        if entry.expected_of(group):
            path = self._lists[entry.path].path
            cure = "If they have the same cause, record the run with --results and give it to `opinfo expect`."
            return f"{entry.where} selects some of these, but {path} does not list them as failing like this. {cure}"
        if group.outcome in entry.outcome and not is_within(group, entry.off_by):
            is_selected = entry.selector.within(group.samples)
            return (
                f"{entry.where} excuses only values that are off by {entry.off_by:g} or less" if is_selected else None
            )
        return None
