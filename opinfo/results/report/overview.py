"""What the page and the Markdown both show: a state for each test, and totals for each run."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from opinfo.names import DTYPES, FAILURES
from opinfo.results.causes import Cause, Harm, causes_of
from opinfo.results.reading import Test
from opinfo.results.runs import Results, Run


class State(NamedTuple):
    name: str
    label: str
    mark: str  # on the page
    emoji: str  # in Markdown
    answer: str  # to the question whether the test's operator can be trusted in its dtype
    is_known: bool = False  # whether xfails expect all its failures

    @property
    def known(self) -> "State":
        return self._replace(label=f"known: {self.label}", emoji=f"({self.emoji})", is_known=True)


_NONE_WRONG = "No wrong result was found, but"
WRONG = State("wrong", "wrong results", "✕", "❌", "No. It gives wrong results.")
CRASH = State("crash", "crash or hang", "!", "💥", "No. It crashes or hangs.")
SPECIAL = State(
    "special", "wrong on special values", "∞", "🟠", "Not on NaN, infinities, zeros, or huge or tiny values."
)
INACCURATE = State("inaccurate", "small inaccuracy", "≈", "🟡", "Roughly. Some results are slightly off.")
ERROR = State("error", "error", "E", "⛔", f"{_NONE_WRONG} calls raise errors that they should not.")
MISSING = State("missing", "not implemented", "○", "⚪", f"{_NONE_WRONG} calls are not implemented.")
FALLBACK = State("fallback", "falls back to the CPU", "↓", "🐢", f"{_NONE_WRONG} calls run on the CPU instead.")
UNCHECKED = State("unchecked", "missing argument check", "△", "🔷", "Yes, on valid arguments. It accepts invalid ones.")
BROKEN = State("broken", "stale xfail or bad table", "?", "❓", "Unknown until its xfails or its table are mended.")
UNFINISHED = State("unfinished", "not finished", "…", "⏳", "Unknown. The run ended before this test did.")
PASSED = State("passed", "passed", "", "✅", "Yes. Every sample that was checked passes.")
SKIPPED = State("skipped", "nothing checked", "·", "▫️", "Unknown. No sample was checked.")

# Worst first. Unlike causes, a test ranks a missing check last, since its valid calls all work.
FAILING = (WRONG, CRASH, SPECIAL, INACCURATE, ERROR, MISSING, FALLBACK, UNCHECKED)
KINDS = (*FAILING, BROKEN, UNFINISHED, PASSED, SKIPPED)
STATES = (*FAILING, BROKEN, UNFINISHED, *(state.known for state in FAILING), PASSED, SKIPPED)
_BY_HARM = {
    Harm.WRONG: WRONG,
    Harm.CRASH: CRASH,
    Harm.SPECIAL_VALUES: SPECIAL,
    Harm.INACCURACY: INACCURATE,
    Harm.ERROR: ERROR,
    Harm.MISSING_CHECK: UNCHECKED,
    Harm.NOT_IMPLEMENTED: MISSING,
}


def kind_of(cause: Cause) -> State:
    return FALLBACK if cause.outcome == "fallback" else _BY_HARM[cause.harm]


def _state_of(test: Test, kinds: set[State]) -> State:
    worst = next((kind for kind in FAILING if kind in kinds), None)
    if worst and any(group.xfail is None for group in test.failures):
        return worst
    if test.problems or test.stale:
        return BROKEN
    return worst.known if worst else PASSED if test.counts["pass"] else SKIPPED


def states_of(run: Run, causes: Iterable[Cause] | None = None) -> dict[tuple[str, str], State]:
    """The worst that happened in each test, by record and dtype. `causes` are all the run's, if they are at hand."""
    kinds: dict[Test, set[State]] = {test: set() for test in run.tests.values()}
    for cause in causes_of(kinds) if causes is None else causes:
        for part in cause.parts:
            kinds[part.test].add(kind_of(cause))
    finished = {key: _state_of(test, kinds[test]) for key, test in run.tests.items()}
    return dict.fromkeys(run.unfinished(), UNFINISHED) | finished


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
