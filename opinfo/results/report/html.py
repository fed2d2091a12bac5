"""One page that needs no other file. Its script builds everything from embedded JSON, so no message is ever markup."""

import base64
import json
import shlex
import zlib
from collections import Counter
from pathlib import Path
from string import Template
from typing import Any

from opinfo import sample_sets, spelling
from opinfo.outcomes import POSTPONED, FailureGroup, Why
from opinfo.results.causes import Cause, causes_of
from opinfo.results.reading import Test
from opinfo.results.report import overview
from opinfo.results.runs import Results, Run
from opinfo.sample_sets import Calls, Samples

_HERE = Path(__file__).parent
_SCRIPTS = ("data.js", "search.js", "panel.js", "page.js")
_LONGEST_MESSAGE = 2000

_to_json = json.JSONEncoder(separators=(",", ":")).encode


def render(results: Results) -> str:
    details = _Details()
    runs = [_describe_run(results, run, details) for run in results.runs]
    summary = {
        "kinds": [kind._asdict() for kind in overview.KINDS],
        "gaps": results.gaps,
        "runs": runs,
        "calls": [" ".join(sorted(calls, key=sample_sets.plainness)) for calls in details.numbers],
        "prefix": spelling.PREFIX,
        "dtypeAliases": spelling.DTYPE_ALIASES,
    }
    return Template(_read("page.html")).substitute(
        style=_read("page.css"),
        script="\n".join(map(_read, _SCRIPTS)),
        # Without a "<", nothing can end the element that holds the data.
        summary=_to_json(summary).replace("<", "\\u003c"),
        details=details.packed(),
    )


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def _describe_run(results: Results, run: Run, details: "_Details") -> dict[str, Any]:
    causes = causes_of(run.tests.values())
    shares: dict[Test, dict[int, list[tuple[FailureGroup, Samples]]]] = {}
    for number, cause in enumerate(causes):
        for failed, group, samples in cause.failures():
            shares.setdefault(failed, {}).setdefault(number, []).append((group, samples))
    states = overview.states_of(run, causes)
    cells: dict[str, dict[str, list[Any]]] = {}
    for (record, dtype), state in states.items():
        cell: list[Any] = [state.name, int(state.is_known)]
        if test := run.tests.get((record, dtype)):
            own = shares.get(test, {})
            counts = [[number, *_counts(failures)] for number, failures in own.items()]
            cell += [details.add(test, list(own.values())), test.counts["pass"], _postponed(test), counts]
        cells.setdefault(record, {})[dtype] = cell
    return {
        "name": run.name,
        "label": run.label,
        "verdict": overview.verdict(results, run),
        "environment": run.environment,
        "selection": run.selection,
        "started": min(file.started for file in run.files),
        "seconds": sum(test.seconds for test in run.tests.values()),
        "dtypes": overview.dtypes_in(states),
        "variants": {test.record: test.op for test in run.tests.values() if test.record != test.op},
        "cells": cells,
        "causes": list(map(_describe_cause, causes)),
    }


def _postponed(test: Test) -> int:
    """How many samples the run left out that another might check, which a "yes" must not hide."""
    return sum(len(each.rows) + sample_sets.count(each.samples) for each in test.left_out if each.why in POSTPONED)


def _counts(failures: list[tuple[FailureGroup, Samples]]) -> tuple[int, int]:
    """All samples, and those that no xfail expects."""
    counts = [(sample_sets.count(samples), group.xfail) for group, samples in failures]
    return sum(count for count, _ in counts), sum(count for count, xfail in counts if xfail is None)


def _describe_cause(cause: Cause) -> dict[str, Any]:
    example = cause.example
    return {
        "kind": overview.kind_of(cause).name,
        "harm": cause.harm,
        "title": cause.title,
        "kernel": cause.kernel,
        "operators": cause.operators,
        "unlocks": cause.unlocks,
        "example": [example.test.record, example.test.dtype, example.sample],
    }


class _Details:
    """A line of JSON for each test, with every message. They are nearly all of the data, and so are compressed."""

    def __init__(self) -> None:
        self.numbers: dict[Calls, int] = {}
        self._compressor, self._packed, self._count = zlib.compressobj(), bytearray(), 0

    def add(self, test: Test, by_cause: list[list[tuple[FailureGroup, Samples]]]) -> int:
        left_out: Counter[str] = Counter()
        for why, detail, rows, omitted in test.left_out:
            if why != Why.DESELECTED:
                left_out[f"{why}: {detail}" if detail else why] += len(rows) + sample_sets.count(omitted)
        stale = (f"Stale xfail, under which every sample now passes: {each}" for each in test.stale)
        line = {
            "options": shlex.join(test.rerun),
            "seconds": test.seconds,
            "largestError": test.largest_error,
            "problems": [*test.problems, *stale],
            "leftOut": list(left_out.items()),
            "failures": [[self._describe(*failure) for failure in failures] for failures in by_cause],
        }
        self._packed += self._compressor.compress(f"{_to_json(line)}\n".encode())
        self._count += 1
        return self._count - 1

    def packed(self) -> str:
        return base64.b64encode(self._packed + self._compressor.flush()).decode()

    def _describe(self, group: FailureGroup, samples: Samples) -> list[Any]:
        numbered = {case: self.numbers.setdefault(calls, len(self.numbers)) for case, calls in samples.items()}
        blamed = [group.blame.sample, group.blame.call] if group.blame else []
        return [numbered, group.message[:_LONGEST_MESSAGE], group.xfail, group.example, group.call, *blamed]
