"""One page that needs no other file. Its script builds everything from embedded JSON, so no message is ever markup."""

import json
import shlex
from collections import Counter
from pathlib import Path
from string import Template
from typing import Any

from opinfo import ids, sample_sets
from opinfo.names import FAILURES
from opinfo.outcomes import Cause, Why
from opinfo.results.reading import UNIMPLEMENTED, Test
from opinfo.results.report import overview
from opinfo.results.runs import Results, Run
from opinfo.sample_sets import Calls, Samples

_HERE = Path(__file__).parent
# For each outcome of a test. Further failures are named, and their rerun commands show their messages.
_CAUSES_IN_DETAIL = 8
_LONGEST_MESSAGE = 2000

_to_json = json.JSONEncoder(separators=(",", ":")).encode


def render(results: Results) -> str:
    details = _Details()
    runs = [_describe(results, run, details) for run in results.runs]
    summary = {
        "states": [state._asdict() for state in overview.STATES],
        "outcomes": FAILURES,
        "gaps": results.gaps,
        "runs": runs,
        "ways": [" ".join(sorted(calls, key=sample_sets.plainness)) for calls in details.numbers],
    }
    page, style, script = ((_HERE / f"page.{suffix}").read_text(encoding="utf-8") for suffix in ("html", "css", "js"))
    data = {"summary": _to_json(summary), "details": "\n".join(["", *details.lines])}
    # Without a "<", nothing can end the element that holds the data.
    escaped = {name: text.replace("<", "\\u003c") for name, text in data.items()}
    return Template(page).substitute(escaped, style=style, script=script)


def _describe(results: Results, run: Run, details: "_Details") -> dict[str, Any]:
    states = overview.states_of(run)
    cells: dict[str, dict[str, list[Any]]] = {}
    for (record, dtype), state in states.items():
        cell: list[Any] = [overview.STATES.index(state)]
        if test := run.tests.get((record, dtype)):
            cell += [details.add(test), test.counts]
        cells.setdefault(record, {})[dtype] = cell
    return {
        "label": run.label,
        "verdict": overview.verdict(results, run),
        "environment": run.environment,
        "selection": run.selection,
        "started": min(file.started for file in run.files),
        "seconds": sum(test.seconds for test in run.tests.values()),
        "samples": overview.sample_counts(run),
        "dtypes": overview.dtypes_in(states),
        "cells": cells,
    }


class _Details:
    """A line of JSON for each test, which the page parses only when its cell is opened."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.numbers: dict[Calls, int] = {}

    def add(self, test: Test) -> int:
        left_out: Counter[str] = Counter()
        for why, detail, rows, omitted in test.left_out:
            if why != Why.DESELECTED:
                left_out[f"{why}: {detail}" if detail else why] += len(rows) + sample_sets.count(omitted)
        detail_line = [
            shlex.join(["opinfo", "run", *test.rerun]),
            test.seconds,
            test.largest_error,
            [*test.problems, *(f"Stale xfail, under which every sample now passes: {each}" for each in test.stale)],
            list(left_out.items()),
            self._causes(test),
        ]
        self.lines.append(_to_json(detail_line))
        return len(self.lines)

    def _causes(self, test: Test) -> list[list[Any]]:
        groups: dict[tuple[str, str | None], list[Cause]] = {}
        for cause in test.failures:
            groups.setdefault((cause.outcome, cause.xfail), []).append(cause)
        described = []
        for (outcome, xfail), causes in sorted(groups.items(), key=lambda group: _urgency(*group[0])):
            shown, rest = _one_per_case_first(causes)
            for cause in shown:
                example = [cause.stage, cause.example, cause.call, cause.message[:_LONGEST_MESSAGE]]
                described.append([outcome, xfail, self._numbered(cause.samples), *example])
            if rest:
                described.append([outcome, xfail, self._numbered(sample_sets.union(cause.samples for cause in rest))])
        return described

    def _numbered(self, found: Samples) -> dict[str, int]:
        return {case: self.numbers.setdefault(calls, len(self.numbers)) for case, calls in found.items()}


def _urgency(outcome: str, xfail: str | None) -> tuple[bool, bool, bool]:
    return xfail is not None, outcome not in ("crash", "timeout"), outcome in UNIMPLEMENTED


def _one_per_case_first(causes: list[Cause]) -> tuple[list[Cause], list[Cause]]:
    """Those to show in detail, and the rest. The messages of one case mostly say the same."""
    if len(causes) > _CAUSES_IN_DETAIL:
        firsts: dict[str, Cause] = {}
        later = [cause for cause in causes if firsts.setdefault(ids.split(cause.example)[0], cause) is not cause]
        causes = [*firsts.values(), *later]
    return causes[:_CAUSES_IN_DETAIL], causes[_CAUSES_IN_DETAIL:]
