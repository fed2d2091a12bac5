"""`opinfo diff`: what broke, what was fixed and what is no longer run."""

import argparse
from pathlib import Path

from opinfo.results.comparing import compare
from opinfo.results.runs import load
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
        *changes.fixed.section("Fixed"),
        *changes.changed.section("Failing in another way, or new and expected to fail"),
        *changes.no_longer_run.section("No longer run"),
        *changes.broke.section("Broke", in_detail=True),
        *(f"Could not be checked: {problem}" for problem in changes.problems),
        *(f"Old run: {gap}" for gap in old.gaps),
        *(f"New run: {gap}" for gap in new.gaps),
        "Samples: " + ", ".join(f"{findings.count:,} {title}" for title, findings in totals.items()),
    ]
    print("\n".join(lines))
    return int(any([changes.broke, changes.problems, new.gaps, options.strict and changes.no_longer_run]))
