"""`opinfo expect`: propose the xfail entries that make recorded runs green."""

import argparse
import difflib
from pathlib import Path

from opinfo.results import cause_text
from opinfo.results.causes import Cause, Harm
from opinfo.results.expect.planning import Proposal, default_file, propose
from opinfo.results.files import write_atomically
from opinfo.results.runs import Run, load
from opinfo.results.text import counted, some_of
from opinfo.startup import paused_gc


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="opinfo expect",
        description="Propose xfail entries that make runs green, drop stale ones, and list what fails under each.",
    )
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULTS", help="results files, or folders of them")
    target = parser.add_mutually_exclusive_group()
    target.add_argument("--write", type=Path, metavar="FILE", help="apply the diff to this file, or create it")
    target.add_argument("--against", type=Path, metavar="FILE", help="only show the diff for this file")
    parser.add_argument(
        "--merge", action="store_true", help="keep listed samples that pass here, for faults that vary between machines"
    )
    options = parser.parse_args(arguments)
    with paused_gc():
        results = load(options.results)
        runs_by_file: dict[Path, dict[str, Run]] = {}
        for name, run in results.by_backend().items():
            runs_by_file.setdefault(options.write or options.against or default_file(run), {})[name] = run
        proposals = [propose(path, runs, not results.gaps, options.merge) for path, runs in runs_by_file.items()]
    for proposal in proposals:
        if options.write and (proposal.new_text != proposal.old_text or not proposal.path.exists()):
            has_crlf = proposal.path.exists() and b"\r\n" in proposal.path.read_bytes()
            write_atomically(proposal.path, proposal.new_text, "\r\n" if has_crlf else "\n")
        if options.write and proposal.relisted:
            write_atomically(proposal.failing.path, proposal.failing.text())
        lines = [
            *_diff(proposal),
            *_causes(proposal.causes),
            *(f"Note: {note}" for note in (*results.gaps, *proposal.notes)),
            _last_line(proposal, is_written=bool(options.write)),
        ]
        print("\n".join(lines))
    return 0


def _diff(proposal: Proposal) -> list[str]:
    old, new = (text.splitlines() for text in (proposal.old_text, proposal.new_text))
    lines = list(difflib.unified_diff(old, new, str(proposal.path), str(proposal.path), lineterm=""))
    return [*lines, ""] if lines else []


def _causes(causes: list[Cause]) -> list[str]:
    """The faults come last, where they are read."""
    lacks = [cause for cause in causes if cause.harm is Harm.NOT_IMPLEMENTED]
    subjects: dict[tuple[str, str], dict[str, None]] = {}
    for cause in lacks:
        subjects.setdefault((cause.outcome, cause.backend), {})[cause.kernel or cause.operators[0]] = None
    lines = [f"  {outcome} on {backend}: {some_of(own, 12)}" for (outcome, backend), own in sorted(subjects.items())]
    if lines:
        lines = [f"Not implemented ({counted(sum(cause.count for cause in lacks), 'sample')}):", *lines, ""]
    if faults := [cause for cause in causes if cause.harm is not Harm.NOT_IMPLEMENTED]:
        lines += ["Each of these needs a look.", "", *cause_text.lines(faults)]
    return lines


def _last_line(proposal: Proposal, is_written: bool) -> str:
    if proposal.new_text == proposal.old_text and not proposal.relisted:
        return f"{proposal.path}: nothing to change"
    entries = f"entries: {proposal.added:,} new, {proposal.narrowed:,} narrowed, {proposal.removed:,} removed"
    if proposal.relisted:
        entries += f"; {proposal.failing.path.name}: {counted(proposal.relisted, 'test')} tightened or changed"
    return f"Wrote {proposal.path} ({entries})" if is_written else f"To apply, add --write {proposal.path} ({entries})"
