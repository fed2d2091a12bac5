"""Take out of an existing entry the tests in which it has gone stale."""

from collections.abc import Mapping
from enum import Enum, auto

from opinfo.expect.entries import Entry
from opinfo.names import Patterns, matches
from opinfo.results.expect.catalogue import Catalogue
from opinfo.results.reading import Test
from opinfo.results.runs import Run
from opinfo.results.text import in_order
from opinfo.selector import selector

# New values for some of an entry's selectors. No patterns drops the key.
Edit = dict[str, Patterns]


class Use(Enum):
    """What an entry does in one test."""

    NEEDED = auto()  # it expects a failure, or selects something that did not run
    STALE = auto()
    SUPERSEDED = auto()  # what it selects now fails in a way that it does not expect
    IDLE = auto()  # it selects nothing


def use_in(test: Test, entry: Entry, expects_a_failure: bool) -> Use:
    if expects_a_failure or entry.awaits(test.left_out):
        return Use.NEEDED
    if any(map(entry.selector.within, test.failed().values())):
        return Use.SUPERSEDED
    is_for_it = entry.was_written_for(test.op, test.record, test.provenance)
    return Use.STALE if is_for_it and entry.selector.within(test.passed) else Use.IDLE


def narrow(
    entry: Entry, uses: Mapping[Test, Use], runs: Mapping[str, Run], catalogue: Catalogue, is_shared: bool
) -> list[Edit] | None:
    """What takes the entry's place: nothing, or copies with other selectors. None leaves it as it is."""
    if not {Use.STALE, Use.SUPERSEDED}.intersection(uses.values()):
        return None
    # Backends that it names and that were not run keep all of it.
    absent = tuple(pattern for pattern in entry.backends if is_shared and not matches((pattern,), *runs))
    ours = [name for name in runs if matches(entry.backends, name)]
    records = [
        n for n in catalogue.selected_by(entry.op) if any(map(entry.selector.may_select_row, catalogue.records[n].rows))
    ]

    backends_by_part: dict[tuple[Patterns, Patterns], list[str]] = {}
    for backend in ours:
        records_by_dtypes: dict[Patterns, list[str]] = {}
        for record in records:
            selected = [dtype for dtype in catalogue.records[record].dtypes if matches(entry.dtypes, dtype)]
            tests = runs[backend].tests
            # A test that was not run may still need the entry.
            found = {d: uses[tests[record, d]] if (record, d) in tests else Use.NEEDED for d in selected}
            if needed := {dtype for dtype, use in found.items() if use is Use.NEEDED}:
                dtypes = tuple(in_order(needed)) if Use.STALE in found.values() else entry.dtypes
                records_by_dtypes.setdefault(dtypes, []).append(record)
        for dtypes, kept in records_by_dtypes.items():
            backends_by_part.setdefault((tuple(kept), dtypes), []).append(backend)
    if Use.STALE not in uses.values() and (backends_by_part or absent):
        return None

    edits: list[Edit] = [{"backends": absent}] if absent else []
    for (kept_records, dtypes), backends in backends_by_part.items():
        rows = {row for record in kept_records for row in catalogue.records[record].rows}
        edit = {
            "op": entry.op if list(kept_records) == records else catalogue.patterns_for(kept_records),
            "dtypes": dtypes,
            # A run refuses a case that none of the entry's operators has.
            "cases": tuple(pattern for pattern in entry.cases if any(map(selector((pattern,)).may_select_row, rows))),
            "backends": entry.backends if backends == ours and not absent else tuple(backends),
        }
        edits.append({key: value for key, value in edit.items() if value != getattr(entry, key)})
    return edits
