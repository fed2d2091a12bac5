"""New entries for the failures that nothing expects."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from opinfo.names import FAILURES, Patterns
from opinfo.results.expect import covering
from opinfo.results.expect.catalogue import Catalogue
from opinfo.results.expect.toml_text import Table
from opinfo.results.findings import Finding
from opinfo.results.reading import UNIMPLEMENTED, Test
from opinfo.results.text import in_order
from opinfo.sample_sets import Samples
from opinfo.selector import selector

_KEYS = {covering.CASES: "cases", covering.PAIRS: "cases", covering.CALLS: "calls", covering.LAYOUTS: "layouts"}
_REASONS = {"unsupported": "Not implemented.", "fallback": "Falls back to the CPU."}

Unexpected = Mapping[Test, Mapping[str, Samples]]  # by test and outcome


class _Shape(NamedTuple):
    """All of an entry but its operators and backends."""

    outcome: str
    dtypes: Patterns
    key: str
    patterns: Patterns


def new_entries(unexpected: Unexpected, catalogue: Catalogue, name_backends: bool) -> list[Table]:
    """Faults first. Records whose failures have one shape share an entry, and so do backends that agree."""
    groups: dict[tuple[str, str, str], dict[str, Test]] = {}
    for test, by_outcome in unexpected.items():
        for outcome in by_outcome:
            groups.setdefault((test.backend.name, test.record, outcome), {})[test.dtype] = test

    records: dict[tuple[_Shape, str], list[str]] = {}
    reasons: dict[tuple[_Shape, str], str] = {}
    for (backend, record, outcome), tests in sorted(groups.items()):
        by_dtype = [(dtype, unexpected[test][outcome], _obstacles(test, outcome)) for dtype, test in tests.items()]
        for cover in covering.cover_record(by_dtype):
            is_every_dtype = cover.obstacles.keys() >= set(catalogue.records[record].dtypes)
            dtypes = () if is_every_dtype else tuple(in_order(cover.obstacles))
            key = _KEYS.get(cover.kind, "")
            shape = _Shape(outcome, dtypes, key, cover.texts)
            records.setdefault((shape, backend), []).append(record)
            if (shape, backend) not in reasons:
                test = tests[next(iter(cover.obstacles))]
                reasons[shape, backend] = _REASONS.get(outcome) or _quote(shape, test, unexpected[test][outcome])

    backends: dict[tuple[_Shape, Patterns], list[str]] = {}
    for (shape, backend), names in records.items():
        backends.setdefault((shape, catalogue.patterns_for(names)), []).append(backend)
    return [
        _table(shape, ops, backends[shape, ops] if name_backends else (), reasons[shape, backends[shape, ops][0]])
        for shape, ops in sorted(backends, key=lambda each: _place(*each))
    ]


def _obstacles(test: Test, outcome: str) -> covering.Obstacles:
    """A fault's entry also keeps off what is not implemented, or it would hide a wrong first implementation."""
    lacking = (group.samples for group in test.failures if group.outcome in UNIMPLEMENTED)
    return covering.Obstacles(test, () if outcome in UNIMPLEMENTED else lacking)


def _place(shape: _Shape, ops: Patterns) -> tuple[bool, Patterns, int, _Shape]:
    return shape.outcome in UNIMPLEMENTED, ops, FAILURES.index(shape.outcome), shape


def _quote(shape: _Shape, test: Test, failed: Samples) -> str:
    """A reason made of the first failure that the entry covers."""
    cases, layouts, calls = (shape.patterns if shape.key == key else () for key in ("cases", "layouts", "calls"))
    covered = selector(cases, layouts, calls).within(failed)
    finding = Finding(test.backend.name, test.record, shape.outcome, test, covered)
    return f"Not yet reviewed. {test.record} in {test.dtype}, {finding.example}: {finding.message}"


def _table(shape: _Shape, ops: Patterns, backends: Iterable[str], reason: str) -> Table:
    selectors: dict[str, Sequence[str]] = {"op": ops, "dtypes": shape.dtypes, "backends": sorted(backends)}
    if shape.key:
        selectors[shape.key] = shape.patterns
    return {key: values for key, values in selectors.items() if values} | {"outcome": shape.outcome, "reason": reason}
