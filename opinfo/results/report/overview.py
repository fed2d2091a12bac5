"""What the page and the Markdown both show: a state for each test, and totals for each run."""

from collections import Counter
from typing import NamedTuple

from opinfo.names import DTYPES, FAILURES
from opinfo.results.reading import UNIMPLEMENTED, Test
from opinfo.results.runs import Results, Run


class State(NamedTuple):
    name: str
    label: str
    mark: str  # on the page
    emoji: str  # in Markdown
    is_red: bool = False


CRASH = State("crash", "crash or hang", "!", "💥", is_red=True)
WRONG = State("wrong", "wrong result or error", "✕", "❌", is_red=True)
LACKING = State("lacking", "not implemented", "○", "🟠", is_red=True)
BROKEN = State("broken", "stale xfail or bad table", "?", "❓", is_red=True)
UNFINISHED = State("unfinished", "not finished", "…", "⏳", is_red=True)
KNOWN_FAULT = State("known-fault", "expected fault", "✕", "🟡")
KNOWN_LACK = State("known-lack", "expected, not implemented", "○", "⚪")
PASSED = State("passed", "passed", "", "✅")
SKIPPED = State("skipped", "nothing checked", "·", "▫️")
STATES = (CRASH, WRONG, LACKING, BROKEN, UNFINISHED, KNOWN_FAULT, KNOWN_LACK, PASSED, SKIPPED)


def state_of(test: Test) -> State:
    """The worst that happened in it."""
    if unexpected := {cause.outcome for cause in test.failures if cause.xfail is None}:
        return CRASH if unexpected & {"crash", "timeout"} else WRONG if unexpected - {*UNIMPLEMENTED} else LACKING
    if test.problems or test.stale:
        return BROKEN
    if test.failures:
        return KNOWN_FAULT if test.counts.keys() - {"pass", *UNIMPLEMENTED} else KNOWN_LACK
    return PASSED if test.counts["pass"] else SKIPPED


def states_of(run: Run) -> dict[tuple[str, str], State]:
    """By record and dtype."""
    return dict.fromkeys(run.unfinished(), UNFINISHED) | {key: state_of(test) for key, test in run.tests.items()}


def dtypes_in(states: dict[tuple[str, str], State]) -> list[str]:
    seen = {dtype for _, dtype in states}
    return [dtype for dtype in DTYPES if dtype in seen]


def sample_counts(run: Run) -> dict[str, int]:
    """By outcome, expected or not."""
    totals: Counter[str] = Counter()
    for test in run.tests.values():
        totals.update(test.counts)
    return {outcome: totals[outcome] for outcome in ("pass", *FAILURES) if totals[outcome]}


def verdict(results: Results, run: Run) -> str:
    """Green only if nothing is missing, nothing failed unexpectedly, and something was checked."""
    statuses = {test.status for test in run.tests.values()}
    if "failed" in statuses:
        return "failed"
    if run.gaps or results.stray_gaps:
        return "incomplete"
    return "green" if statuses - {"skipped"} else "nothing checked"
