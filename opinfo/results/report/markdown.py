"""A summary for a CI job's page."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from opinfo.names import FAILURES
from opinfo.results.findings import Findings
from opinfo.results.reading import UNIMPLEMENTED
from opinfo.results.report import overview
from opinfo.results.runs import Results, Run
from opinfo.results.text import counted, in_order, one_line

# GitHub refuses a summary of more than 1 MiB.
_MOST_FINDINGS, _MOST_ROWS = 40, 800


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
        lines += [*_what_is_red(run), *_matrix(run)]
    return "\n".join(lines)


def _code(text: str) -> str:
    """Nothing inside a code span is markup, as long as its fence is longer than any that the text holds."""
    text = one_line(text, 600)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _table(heading: list[str], rows: Iterable[list[str]]) -> list[str]:
    cells = ([cell.replace("|", r"\|") for cell in row] for row in (heading, ["---"] * len(heading), *rows))
    return [f"| {' | '.join(row)} |" for row in cells]


def _what_is_red(run: Run) -> Iterator[str]:
    findings, others = Findings(), []
    for test in run.tests.values():
        for cause in test.failures:
            if cause.xfail is None:
                findings.add(test, cause.outcome, cause.samples)
        others += [f"- {_code(test.id)}: {_code(problem)}" for problem in test.problems]
        others += [f"- {_code(test.id)}: stale xfail {_code(entry)}" for entry in test.stale]
    worst_first = sorted(findings, key=lambda finding: finding.kind in UNIMPLEMENTED)
    for each in worst_first[:_MOST_FINDINGS]:
        where = f"{_code(each.record)} in {', '.join(in_order(each.dtypes))}"
        yield f"- {where}: **{each.kind}** in {counted(each.count, 'sample')}"
        yield f"  - {_code(f'{each.example}: {each.message}')}"
        yield f"  - {_code(each.test.rerun_command(each.example))}"
    yield from others[:_MOST_FINDINGS]
    if more := len(worst_first[_MOST_FINDINGS:]) + len(others[_MOST_FINDINGS:]):
        yield f"- and {more:,} more, which the HTML report shows"
    if worst_first or others:
        yield ""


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
