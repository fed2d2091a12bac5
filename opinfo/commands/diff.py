"""`opinfo diff`: what broke, what was fixed and what is no longer run."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from opinfo import sample_sets
from opinfo.results import cause_text
from opinfo.results.causes import Cause, causes_of
from opinfo.results.comparing import Changed, compare
from opinfo.results.runs import Results, load
from opinfo.results.text import counted, in_order
from opinfo.startup import paused_gc


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="opinfo diff", description="Compare two runs. Exits with 1 if something broke or NEW is incomplete."
    )
    for side in ("old", "new"):
        parser.add_argument(side, type=Path, metavar=side.upper(), help="a results file, or a folder of shards")
    parser.add_argument("--strict", action="store_true", help="count samples that are no longer run as a regression")
    options = parser.parse_args(arguments)
    with paused_gc():
        old, new = load([options.old]), load([options.new])
        changes = compare(old, new)
        totals = {
            "broke": changes.broke,
            "fixed": changes.fixed,
            "changed": changes.changed,
            "no longer run": changes.no_longer_run,
            "new and passing": changes.newly_passing,
        }
        lines = [
            *changes.environment,
            *_section("Fixed", changes.fixed, _fixed(old, changes.fixed)),
            *_section(
                "Failing in another way, or new and expected to fail", changes.changed, _failing(new, changes.changed)
            ),
            *_section("No longer run", changes.no_longer_run, _by_record(changes.no_longer_run)),
            *_section("Broke", changes.broke, _failing(new, changes.broke, in_detail=True)),
            *(f"Could not be checked: {problem}" for problem in changes.problems),
            *(f"Old run: {gap}" for gap in old.gaps),
            *(f"New run: {gap}" for gap in new.gaps),
            "Samples: " + ", ".join(f"{changed.count:,} {title}" for title, changed in totals.items()),
        ]
    print("\n".join(lines))
    return int(any([changes.broke.count, changes.problems, new.gaps, options.strict and changes.no_longer_run.count]))


def _section(title: str, changed: Changed, lines: Iterator[str]) -> list[str]:
    """Nothing if there is nothing to say."""
    return [f"{title} ({counted(changed.count, 'sample')}):", *lines, ""] if changed.count else []


def _headline(cause: Cause, note: str) -> str:
    return f"  [{cause.backend}] {cause_text.headline(cause)}{note}"


def _failing(new: Results, changed: Changed, in_detail: bool = False) -> Iterator[str]:
    for cause in causes_of(new.tests, changed.samples):
        yield _headline(cause, f" (before: {', '.join(changed.former_outcomes(cause.samples))})")
        yield from (f"      {line}" for line in (cause_text.details(cause) if in_detail else ()))


def _fixed(old: Results, fixed: Changed) -> Iterator[str]:
    """Each cause as the old run had it."""
    samples = fixed.samples
    for cause in causes_of(old.tests):
        mended = (sample_sets.intersection(own, samples.get(test, {})) for test, own in cause.samples.items())
        if count := sum(map(sample_sets.count, mended)):
            yield _headline(cause, f" (only {count:,} of them)" if count < cause.count else "")


def _by_record(changed: Changed) -> Iterator[str]:
    counts: dict[tuple[str, str], dict[str, int]] = {}
    for test, samples in changed.samples.items():
        counts.setdefault((test.backend.name, test.record), {})[test.dtype] = sample_sets.count(samples)
    for (backend, record), own in sorted(counts.items()):
        yield f"  [{backend}] {record} in {', '.join(in_order(own))}: {counted(sum(own.values()), 'sample')}"
