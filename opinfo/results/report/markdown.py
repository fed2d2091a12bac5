"""A summary for a CI job's page."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from opinfo.names import FAILURES
from opinfo.results.causes import Cause, causes_of, unexpected_causes
from opinfo.results.report import overview
from opinfo.results.runs import Results, Run
from opinfo.results.text import one_line
from opinfo.sample_sets import union

# GitHub refuses a summary of more than 1 MiB.
_MOST_CAUSES, _MOST_ROWS = 40, 800


def render(results: Results) -> str:
    lines = ["# opinfo", ""]
    for gap in results.gaps:
        lines += [f"> ⚠️ {_code(gap)}", ""]
    counts = [overview.sample_counts(run) for run in results.runs]
    outcomes = [outcome for outcome in ("pass", *FAILURES) if any(outcome in each for each in counts)]
    rows = [
        [
            _code(run.label),
            f"**{overview.verdict(results, run)}**",
            f"{len(run.tests):,}",
            f"{sum(test.status == 'failed' for test in run.tests.values()):,}",
            *(f"{totals.get(outcome, 0):,}" for outcome in outcomes),
            f"{sum(test.xfailed for test in run.tests.values()):,}",
        ]
        for run, totals in zip(results.runs, counts, strict=True)
    ]
    lines += _table(["backend", "run", "tests", "failed tests", *outcomes, "expected failures"], rows)
    lines += ["", "The columns from `pass` on count samples.", ""]
    for run in results.runs:
        lines += [f"## {_code(run.label)}", ""]
        lines += [", ".join(_code(f"{key} {value}") for key, value in run.environment.items()), ""]
        lines += [f"Selected with {_code(run.selection)}.", ""] if run.selection else []
        lines += [*_what_is_red(run), *_what_is_known(run), *_matrix(run)]
    return "\n".join(lines)


def _code(text: str) -> str:
    """Nothing inside a code span is markup, as long as its fence is longer than any that the text holds."""
    text = one_line(text, 600)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _table(heading: list[str], rows: Iterable[list[str]]) -> list[str]:
    cells = ([cell.replace("|", r"\|") for cell in row] for row in (heading, ["---"] * len(heading), *rows))
    return [f"| {' | '.join(row)} |" for row in cells]


def _headline(cause: Cause) -> str:
    return f"**{cause.harm.label}**: {_code(cause.title)}; {cause.extent}"


def _what_is_red(run: Run) -> Iterator[str]:
    causes, others = unexpected_causes(run.tests.values()), []
    for test in run.tests.values():
        others += [f"- {_code(test.id)}: {_code(problem)}" for problem in test.problems]
        others += [f"- {_code(test.id)}: stale xfail {_code(entry)}" for entry in test.stale]
    for cause in causes[:_MOST_CAUSES]:
        test, sample, _ = cause.example
        yield f"- {_headline(cause)}"
        yield f"  - {_code(f'{test.record} in {test.dtype}, {sample}: {cause.message}')}"
        yield f"  - {_code(cause.example.rerun)}"
    yield from others[:_MOST_CAUSES]
    if more := len(causes[_MOST_CAUSES:]) + len(others[_MOST_CAUSES:]):
        yield f"- and {more:,} more, which `opinfo triage` and the HTML report show"
    if causes or others:
        yield ""


def _what_is_known(run: Run) -> list[str]:
    known = {test: union(group.samples for group in test.failures if group.xfail) for test in run.tests.values()}
    causes = causes_of(known, {test: samples for test, samples in known.items() if samples})
    shown = f", the worst {_MOST_CAUSES}" if len(causes) > _MOST_CAUSES else ""
    heading = f"<details><summary>Causes of expected failures: {len(causes):,}{shown}</summary>"
    return [heading, "", *(f"- {_headline(c)}" for c in causes[:_MOST_CAUSES]), "", "</details>", ""] if causes else []


def _matrix(run: Run) -> list[str]:
    states = overview.states_of(run)
    dtypes, seen = overview.dtypes_in(states), Counter(states.values())
    records = sorted({record for (record, _), state in states.items() if state != overview.PASSED})
    if not records:
        return []
    rows = [
        [_code(record), *(states[record, dtype].emoji if (record, dtype) in states else "" for dtype in dtypes)]
        for record in records[:_MOST_ROWS]
    ]
    shown = f", the first {_MOST_ROWS}" if len(records) > _MOST_ROWS else ""
    return [
        f"<details><summary>Operators that do not pass in every dtype: {len(records):,}{shown}</summary>",
        "",
        ", ".join(f"{state.emoji} {state.label} ({seen[state]:,})" for state in overview.STATES if seen[state]),
        "",
        *_table(["operator", *dtypes], rows),
        "",
        "</details>",
        "",
    ]
