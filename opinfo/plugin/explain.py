"""What pytest shows for one test."""

import textwrap
from collections import Counter

from opinfo.ids import row_of
from opinfo.outcomes import Failure, Verdict, Why
from opinfo.results.symptoms import symptom_of
from opinfo.results.text import one_line, some_of

_IN_DETAIL, _NAMED = 3, 8


def _heading(failure: Failure) -> str:
    return f"{failure.outcome} at stage {failure.stage}" + (f", in {failure.blame.kernel}" if failure.blame else "")


def sample_failure(failure: Failure) -> str:
    heading = f"{failure.sample}: {_heading(failure)}"
    return heading + textwrap.indent(f"\n{failure.call}\n{failure.message}", "    ")


def failed(verdict: Verdict, in_full: bool) -> str:
    failures = verdict.unexpected
    parts = list(verdict.problems)
    parts += [f"stale xfail: every sample that it selects now passes, so remove or narrow {e}" for e in verdict.stale]
    if failures:
        counts = Counter(failure.outcome for failure in failures)
        kinds = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        parts.append(f"{len(failures)} of {verdict.checked} samples failed: {kinds}")
        detailed = failures if in_full else _representatives(failures)
        parts += [f"{sample_failure(f)}\n    rerun: {verdict.rerun_command(f.sample)}" for f in detailed]
        if rest := [failure for failure in failures if not in_full and failure not in detailed]:
            parts.append(_by_name(rest))
        parts += verdict.hints
    if unrun := sum(left.why == Why.KEPT_CRASHING for left in verdict.left_out):
        parts.append(f"The test kept crashing, so {unrun} samples were left out. --max-crashes=N carries on.")
    return "\n\n".join(parts)


def _representatives(failures: list[Failure]) -> list[Failure]:
    """The first of each outcome and kernel, then the first of further rows."""
    by_outcome: dict[object, Failure] = {}
    by_row: dict[str, Failure] = {}
    for failure in failures:
        by_outcome.setdefault((failure.outcome, failure.blame and failure.blame.kernel), failure)
        by_row.setdefault(row_of(failure.sample), failure)
    chosen = list(dict.fromkeys([*by_outcome.values(), *by_row.values(), *failures[:_IN_DETAIL]]))
    return chosen[: max(_IN_DETAIL, len(by_outcome))]


def _by_name(failures: list[Failure]) -> str:
    groups: dict[object, list[Failure]] = {}
    for failure in failures:
        groups.setdefault((symptom_of(failure), failure.blame and failure.blame.kernel), []).append(failure)
    lines = ["Also failing (-v shows each in full):"]
    for group in groups.values():
        heading = _heading(group[0]) + ("" if group[0].outcome == "mismatch" else f" ({one_line(group[0].message)})")
        wrapped = textwrap.wrap(
            some_of((each.sample for each in group), _NAMED), 116, break_long_words=False, break_on_hyphens=False
        )
        lines += [f"  {heading}:", *(f"    {line}" for line in wrapped)]
    return "\n".join(lines)


def xfailed(verdict: Verdict) -> str:
    reasons = dict.fromkeys(str(failure.xfail) for failure in verdict.failures)
    return f"{len(verdict.failures)} of {verdict.checked} samples: {' '.join(reasons)}"


def skipped(verdict: Verdict) -> str:
    # What was not asked for, or does not exist, says least about why nothing ran.
    left_out = [left for left in verdict.left_out if left.why not in (Why.DESELECTED, Why.NO_SUCH_CALL)]
    reasons = (f"{left.why}: {left.detail}" if left.detail else left.why for left in left_out or verdict.left_out)
    return "; ".join(list(dict.fromkeys(reasons))[:3])
