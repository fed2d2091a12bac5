"""Work out the new text of one expectations file."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from opinfo import expectations_file
from opinfo.errors import BadInput
from opinfo.expectations import Entry
from opinfo.names import matches
from opinfo.results.expect import toml_text
from opinfo.results.expect.narrowing import Edit, Use, narrow, use_in
from opinfo.results.expect.proposing import new_entries
from opinfo.results.expect.selecting import Catalogue, Selection
from opinfo.results.findings import Findings
from opinfo.results.reading import UNIMPLEMENTED, Backend, Test
from opinfo.results.runs import Run
from opinfo.results.samples import Samples, difference, union
from opinfo.results.text import one_line, some_of


@dataclass
class Proposal:
    path: Path
    old_text: str
    new_text: str = ""
    added: int = 0
    narrowed: int = 0
    removed: int = 0
    faults: Findings = field(default_factory=Findings)
    unimplemented: Findings = field(default_factory=Findings)
    notes: list[str] = field(default_factory=list)  # what may still be red, and why


def default_file(run: Run) -> Path:
    backend = run.backends[0]
    return Path(backend.shared_files[-1] if backend.shared_files else backend.own_file or f"{run.name}.toml")


def _is(recorded: str | None, path: Path) -> bool:
    """Whether a file that a run named is this one. The run may have been in another folder or machine."""
    if recorded is None:
        return False
    there, here = Path(recorded), path.resolve()
    if there.exists() or (there.is_absolute() and there.parent.exists()):
        return there.resolve() == here
    ending = there.parts[-1:] if there.is_absolute() else there.parts
    return here.parts[-len(ending) :] == ending


def propose(path: Path, runs: Mapping[str, Run], is_complete: bool) -> Proposal:
    proposal = Proposal(path, expectations_file.read_text(path) if path.exists() else "")
    entries = [entry for entry in expectations_file.read(path) if entry.kind == "xfail"] if path.exists() else []
    if re.search(r"^\s*xfail\s*=\s*\[", proposal.old_text, re.MULTILINE):
        raise BadInput(f"{path}: lists its entries inline; start each with [[xfail]] so that they can be edited")
    owners = {name: run for name, run in runs.items() if _is(run.backends[0].own_file, path)}
    was_given = any(_is(file, path) for run in runs.values() for file in run.backends[0].shared_files)
    is_shared = was_given or not owners
    if not is_shared:
        proposal.notes += [f"{path} does not apply to {name}, which is left out" for name in runs if name not in owners]
        runs = owners
    catalogue = Catalogue({name: record for run in runs.values() for name, record in run.records.items()})

    ours = [Selection(entry) for entry in entries]
    uses: dict[Selection, dict[Test, Use]] = {selection: {} for selection in ours}
    unexpected: dict[Test, dict[str, Samples]] = {}
    for run in runs.values():
        for test, selections in _with_their_entries(run, path, ours, catalogue):
            if failures := _judge(test, selections, uses):
                unexpected[test] = failures
            for outcome, failed in failures.items():
                (proposal.unimplemented if outcome in UNIMPLEMENTED else proposal.faults).add(test, outcome, failed)
            proposal.notes += [f"no entry can excuse {test.id}: {one_line(problem, 400)}" for problem in test.problems]

    edits: dict[int, list[Edit]] = {}
    editable = set(ours)
    for selection, found in uses.items():
        entry = selection.entry
        if not entry.strict:
            continue
        if obstacle := _why_untouchable(entry, selection in editable, is_complete):
            if stale := [test.id for test, use in found.items() if use is Use.STALE]:
                proposal.notes.append(f"{entry.where} is stale in {some_of(stale, 3)}, and stays: {obstacle}")
        elif (replacement := narrow(selection, found, runs, catalogue, is_shared)) is not None:
            edits[entry.number] = replacement

    tables = new_entries(unexpected, catalogue, name_backends=is_shared)
    proposal.new_text = toml_text.append(toml_text.replace(proposal.old_text, edits), tables)
    proposal.added, proposal.narrowed = len(tables), sum(map(bool, edits.values()))
    proposal.removed = len(edits) - proposal.narrowed
    if tables and not was_given and not owners:
        proposal.notes.append(f"{path} applies only to runs that are given --expect={path}")
    return proposal


def _why_untouchable(entry: Entry, is_in_file: bool, is_complete: bool) -> str | None:
    if not is_in_file:
        return "it is in another file, which --write can name"
    if entry.when:
        return "its `when` may cover machines that these results do not, so narrow it by hand"
    return None if is_complete else "nothing is removed on the evidence of an incomplete run"


def _with_their_entries(
    run: Run, path: Path, ours: list[Selection], catalogue: Catalogue
) -> Iterator[tuple[Test, list[Selection]]]:
    """The file's entries count as they are now, and those of other files as they were in the run."""
    others: dict[str, Selection] = {}
    by_record: dict[Backend, dict[str, list[Selection]]] = {}
    for backend in run.backends:
        elsewhere = {file for file in {entry.path for entry in backend.xfails} if not _is(file, path)}
        holding = [each for each in ours if each.entry.holds_on(backend.name, backend.environment)]
        holding += [others.setdefault(e.where, Selection(e)) for e in backend.xfails if e.path in elsewhere]
        by_record[backend] = {}
        for selection in holding:
            for record in catalogue.selected_by(selection.entry.op):
                by_record[backend].setdefault(record, []).append(selection)
    for test in run.tests.values():
        candidates = by_record[test.backend].get(test.record, ())
        yield test, [each for each in candidates if matches(each.entry.dtypes, test.dtype)]


def _judge(test: Test, selections: Iterable[Selection], uses: dict[Selection, dict[Test, Use]]) -> dict[str, Samples]:
    """Note what each entry does in the test, and return the failures that none expects, by outcome."""
    failed = test.failed()
    unexpected = dict(failed)
    for selection in selections:
        entry, expects_a_failure = selection.entry, False
        for outcome in failed.keys() & entry.outcome:
            candidates = failed[outcome]
            if entry.match:
                causes = (cause for cause in test.failures if cause.outcome == outcome)
                candidates = union(cause.samples for cause in causes if re.search(entry.match, cause.message))
            if expected := selection.within(candidates):
                expects_a_failure = True
                unexpected[outcome] = difference(unexpected[outcome], expected)
        if entry.strict:
            uses.setdefault(selection, {})[test] = use_in(test, selection, expects_a_failure)
    return {outcome: samples for outcome, samples in unexpected.items() if samples}
