"""Whether a failure of a mutant is one that a backend's expectations know. They name rows, and a mutant is none."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from opinfo import ids
from opinfo.expect.entries import Entry
from opinfo.expect.failing import EVERY_CALL, FailingList
from opinfo.outcomes import Fault
from opinfo.plan import plan, rows_in
from opinfo.sample_sets import Samples, union
from opinfo.table import dtypes
from opinfo.tools.explore import traits
from opinfo.tools.explore.limits import bounded
from opinfo.tools.explore.traits import Traits
from opinfo.worker.health import noting_warnings
from opinfo.worker.host import Host

# By name: a record's rows, and their cases with other sizes or arguments.
TableCases = dict[str, Traits]


def table_cases(host: Host, record_id: str, dtype_name: str, entries: Sequence[Entry]) -> TableCases:
    """Those that some entry may select. Runs in a worker."""
    record, dtype, found = host.tables[record_id].record, dtypes.BY_NAME[dtype_name], {}
    for row in rows_in(record, dtype):
        selectors = [entry.selector for entry in entries if entry.selector.may_select_row(row.name)]
        if not selectors:
            continue
        found[row.name] = traits.of_case(row)
        for group in plan(record, row, dtype):
            calls = frozenset(call.text for call in group.calls)
            if group.complete and any(selector.calls_of(group.case.name, calls) for selector in selectors):
                host.progress.begin("")
                with noting_warnings([]), bounded():
                    found |= {case.name: traits.of_case(case)} if (case := group.complete()) else {}
    return found


@cache
def _failing_list(path: str) -> FailingList:
    return FailingList(Path(path))


class Known:
    """For one test. A skip counts too, since it stands for a fault that is too costly to meet."""

    def __init__(self, entries: Sequence[Entry], *test: str) -> None:
        """`test` is the record, the dtype and the backend."""
        self.entries = [entry for entry in entries if entry.kind != "tolerance"]
        self._test = test
        self._listed = cache(self._listed_under)

    def _listed_under(self, entry: Entry, outcome: str, kind: str) -> Samples | None:
        """The samples that fail like this by the entry's list. None if it leaves them open."""
        # An exception's message tells its fault from others. Wrong values all read alike.
        is_bound = entry.kind == "xfail" and entry.listed and (outcome == "mismatch" or not entry.match)
        listing = _failing_list(entry.path).listing(*self._test) if is_bound else None
        if listing is None or not listing.samples:
            return None
        fitting = [
            found for each, found in listing.samples.items() if each.outcome == outcome and each.kind in ("", kind)
        ]
        if fitting and (None in fitting or not entry.is_checked_here):
            return None
        return union(filter(None, fitting))

    def describing(self, fault: Fault) -> list[Entry]:
        def describes(entry: Entry) -> bool:
            is_within = entry.off_by is None or (fault.off_by is not None and fault.off_by <= entry.off_by)
            return fault.outcome in entry.outcome and is_within and bool(re.search(entry.match, fault.message))

        return [entry for entry in self.entries if entry.kind == "skip" or describes(entry)]

    def _excuses(self, entry: Entry, fault: Fault, sample: str) -> bool:
        if not entry.selector.selects(sample):
            return False
        listed = self._listed(entry, fault.outcome, fault.kind)
        return listed is None or ids.split(sample)[0] in listed

    def as_origin(self, fault: Fault, sample: str) -> Entry | None:
        """The entry that would expect this of the row that the mutant was made from."""
        return next((entry for entry in self.describing(fault) if self._excuses(entry, fault, sample)), None)

    def by_likeness(self, fault: Fault, sample: str, gained: Traits, cases: Callable[[], TableCases]) -> Entry | None:
        """For a shrunk mutant: the entry that expects this of a case which has all that the failure needs.

        `sample` is named as in the origin, and `gained` is what the mutant has over that row.
        """
        case, call = ids.parse(sample)
        for entry in self.describing(fault):
            if self._is_listed_elsewhere(entry, fault, sample):
                return entry
            for name, known in cases().items():
                other = ids.parse_case(name)
                if not gained <= known or (other.derivation and case.derivation):
                    continue
                alike = ids.SampleId(other if other.derivation else case._replace(row=name), call)
                # An entry for all of another row says nothing of a failure that needs nothing of that row.
                is_telling = gained or not entry.selector.selects(ids.join(name, "contiguous/function"))
                if is_telling and self._excuses(entry, fault, str(alike)):
                    return entry
        return None

    def _is_listed_elsewhere(self, entry: Entry, fault: Fault, sample: str) -> bool:
        """Whether the entry selects it, and its list has the same kind of values or the same call in any row."""
        needed, listed = traits.of_sample(sample), self._listed(entry, fault.outcome, fault.kind) or {}
        own = [ids.split(sample)[1]]
        samples = (
            ids.join(case, call) for case, calls in listed.items() for call in (own if calls == EVERY_CALL else calls)
        )
        return bool(needed) and entry.selector.selects(sample) and any(needed <= traits.of_sample(s) for s in samples)
