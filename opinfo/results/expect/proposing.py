"""New entries for the failures that nothing expects: one for each cause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from opinfo.names import Patterns
from opinfo.results.causes import Cause
from opinfo.results.expect import covering
from opinfo.results.expect.catalogue import Catalogue
from opinfo.results.expect.toml_text import Selectors, Table
from opinfo.results.reading import Test
from opinfo.results.symptoms import UNIMPLEMENTED
from opinfo.results.text import in_order, one_line
from opinfo.sample_sets import Samples, difference

_KEYS = {covering.CASES: "cases", covering.PAIRS: "cases", covering.CALLS: "calls", covering.LAYOUTS: "layouts"}
_REASONS = {"unsupported": "Not implemented.", "fallback": "Falls back to the CPU."}


class _Shape(NamedTuple):
    """All of a selection but its operators."""

    dtypes: Patterns
    key: str
    patterns: Patterns


@dataclass
class _NewEntry:
    cause: Cause  # the first, which gives the reason
    records: dict[_Shape, list[str]] = field(default_factory=dict)


def new_entries(causes: Sequence[Cause], catalogue: Catalogue, name_backends: bool) -> list[Table]:
    """In the order of the causes. Backends that agree share an entry."""
    entries: dict[object, _NewEntry] = {}
    for cause in causes:
        selections = list(_selections(cause, catalogue))
        # With no kernel to tell them apart, operators whose failures have one shape may well share a fault.
        shapes = frozenset(shape for shape, _ in selections)
        entry = entries.setdefault(cause if cause.kernel else (cause.backend, cause.outcome, shapes), _NewEntry(cause))
        for shape, record in selections:
            entry.records.setdefault(shape, []).append(record)

    agreeing: dict[object, tuple[list[Selectors], list[Cause]]] = {}
    for entry in entries.values():
        listed = sorted((catalogue.patterns_for(names), shape) for shape, names in entry.records.items())
        key = entry.cause.kernel, entry.cause.outcome, tuple(listed)
        agreeing.setdefault(key, ([_selectors(*each) for each in listed], []))[1].append(entry.cause)
    return [_table(selectors, own, name_backends) for selectors, own in agreeing.values()]


def _selections(cause: Cause, catalogue: Catalogue) -> Iterator[tuple[_Shape, str]]:
    by_record: dict[str, list[tuple[str, Samples, covering.Obstacles]]] = {}
    for test, samples in cause.samples.items():
        by_record.setdefault(test.record, []).append((test.dtype, samples, _obstacles(test, cause.outcome, samples)))
    for record, by_dtype in by_record.items():
        for cover in covering.cover_record(by_dtype):
            is_every_dtype = cover.obstacles.keys() >= set(catalogue.records[record].dtypes)
            dtypes = () if is_every_dtype else tuple(in_order(cover.obstacles))
            yield _Shape(dtypes, _KEYS.get(cover.kind, ""), cover.texts), record


def _obstacles(test: Test, outcome: str, own: Samples) -> covering.Obstacles:
    """An entry keeps off the samples of other causes, so that it goes stale once its own is mended.

    A fault's also keeps off what is not implemented, or it would hide a wrong first implementation.
    """
    outcomes = (outcome,) if outcome in UNIMPLEMENTED else (outcome, *UNIMPLEMENTED)
    others = (difference(group.samples, own) for group in test.failures if group.outcome in outcomes)
    return covering.Obstacles(test, others)


def _selectors(ops: Patterns, shape: _Shape) -> Selectors:
    selectors = {"op": ops, "dtypes": shape.dtypes} | ({shape.key: shape.patterns} if shape.key else {})
    return {key: values for key, values in selectors.items() if values}


def _reason(cause: Cause) -> str:
    if cause.outcome in UNIMPLEMENTED:
        return f"{one_line(cause.title, 400)}." if cause.kernel else _REASONS[cause.outcome]
    test, sample, _ = cause.example
    title = f"{one_line(cause.title, 400)}. " if cause.kernel else ""
    return f"Not yet reviewed. {title}{test.record} in {test.dtype}, {sample}: {cause.message}"


def _table(selectors: list[Selectors], causes: list[Cause], name_backends: bool) -> Table:
    backends = {"backends": sorted({cause.backend for cause in causes})} if name_backends else {}
    why = {"outcome": causes[0].outcome, "reason": _reason(causes[0])}
    return {**selectors[0], **backends, **why} if len(selectors) == 1 else {**backends, **why, "select": selectors}
