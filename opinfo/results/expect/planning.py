"""Work out the new text of one expectations file."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from opinfo.errors import BadInput
from opinfo.expect import file as expectations_file
from opinfo.expect.entries import Entry
from opinfo.expect.failing import FailingList, key_of
from opinfo.names import matches
from opinfo.results.causes import Cause, causes_of
from opinfo.results.expect import toml_text
from opinfo.results.expect.catalogue import Catalogue
from opinfo.results.expect.narrowing import Edit, Use, narrow, use_in
from opinfo.results.expect.proposing import new_entries
from opinfo.results.expect.tightening import tighten, unlisted
from opinfo.results.reading import Backend, Test
from opinfo.results.runs import Run
from opinfo.results.text import one_line, some_of
from opinfo.sample_sets import Samples, difference, union


@dataclass
class Proposal:
    path: Path
    old_text: str
    failing: FailingList
    new_text: str = ""
    added: int = 0
    narrowed: int = 0
    removed: int = 0
    relisted: int = 0  # tests whose part of the list changed
    causes: list[Cause] = field(default_factory=list)  # of the failures that the file did not expect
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


def propose(path: Path, runs: Mapping[str, Run], is_complete: bool, merges: bool) -> Proposal:
    proposal = Proposal(path, expectations_file.read_text(path) if path.exists() else "", FailingList(path))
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

    uses: dict[Entry, dict[Test, Use]] = {entry: {} for entry in entries}
    editable = set(entries)
    unexpected: dict[Test, Samples] = {}
    for run in runs.values():
        for test, own in _with_their_entries(run, entries, catalogue, path):
            if failures := _judge(test, own, editable, uses):
                unexpected[test] = failures
            proposal.notes += [f"no entry can excuse {test.id}: {one_line(problem, 400)}" for problem in test.problems]

    edits: dict[Entry, list[Edit]] = {}
    for entry, found in uses.items():
        if not entry.strict:
            continue
        if obstacle := _why_untouchable(entry, found, entry in editable, is_complete):
            if stale := [test.id for test, use in found.items() if use is Use.STALE]:
                proposal.notes.append(f"{entry.where} is stale in {some_of(stale, 3)}, and stays: {obstacle}")
        elif (replacement := narrow(entry, found, runs, catalogue, is_shared)) is not None:
            edits[entry] = replacement

    tests = [test for run in runs.values() for test in run.tests.values()]
    proposal.causes = causes_of(tests, unexpected)
    tables = new_entries(proposal.causes, catalogue, name_backends=is_shared)
    proposal.new_text = toml_text.append(toml_text.replace(proposal.old_text, edits), tables)
    edited, kept = {entry.number for entry in edits}, {entry.number for entry in entries if edits.get(entry, True)}
    proposal.added, proposal.narrowed, proposal.removed = len(tables), len(edited & kept), len(edited - kept)
    if ruled_out := _relist(proposal, runs, catalogue, is_shared, merges):
        both = {test: union([unexpected.get(test, {}), samples]) for test, samples in ruled_out.items()}
        proposal.causes = causes_of(tests, unexpected | both)
    if tables and not was_given and not owners:
        proposal.notes.append(f"{path} applies only to runs that are given --expect={path}")
    return proposal


def _relist(
    proposal: Proposal, runs: Mapping[str, Run], catalogue: Catalogue, is_shared: bool, merges: bool
) -> dict[Test, Samples]:
    """List what fails under the file's entries, as they will be. Gives the failures that the old list ruled out."""
    failing, ruled_out = proposal.failing, {}
    entries = [entry for entry in expectations_file.parse(proposal.new_text, proposal.path) if entry.kind == "xfail"]
    for run in runs.values():
        for test, own in _with_their_entries(run, [entry for entry in entries if entry.listed], catalogue):
            old = failing.listing(test.record, test.dtype, run.name)
            if failed := unlisted(test, own, old):
                ruled_out[test] = failed
            if (new := tighten(test, own, old, merges)) != old:
                failing.put(key_of(test.record, test.dtype, run.name if is_shared else ""), new)
                proposal.relisted += 1
    return ruled_out


def _why_untouchable(entry: Entry, tests: Iterable[Test], is_in_file: bool, is_complete: bool) -> str | None:
    if not is_in_file:
        return "it is in another file, which --write can name"
    if entry.when:
        return "its `when` may cover machines that these results do not, so narrow it by hand"
    if not all(map(entry.was_checked_on, (backend.environment for backend in {test.backend for test in tests}))):
        return "this run is outside the file's `strict_on`, so end the entry's `when` at the release that mends it"
    return None if is_complete else "nothing is removed on the evidence of an incomplete run"


def _with_their_entries(
    run: Run, ours: list[Entry], catalogue: Catalogue, path: Path | None = None
) -> Iterator[tuple[Test, list[Entry]]]:
    """Our entries count as they are now. Given their file's `path`, those of other files count as in the run."""
    others: dict[str, Entry] = {}
    by_record: dict[Backend, dict[str, list[Entry]]] = {}
    for backend in run.backends:
        elsewhere = {file for file in {entry.path for entry in backend.xfails} if path and not _is(file, path)}
        holding = [entry for entry in ours if entry.holds_on(backend.name, backend.environment)]
        holding += [others.setdefault(entry.where, entry) for entry in backend.xfails if entry.path in elsewhere]
        by_record[backend] = {}
        for entry in holding:
            for record in catalogue.selected_by(entry.op):
                by_record[backend].setdefault(record, []).append(entry)
    for test in run.tests.values():
        candidates = by_record[test.backend].get(test.record, ())
        yield test, [entry for entry in candidates if matches(entry.dtypes, test.dtype)]


def _judge(test: Test, entries: list[Entry], ours: set[Entry], uses: dict[Entry, dict[Test, Use]]) -> Samples:
    """Note what each entry does in the test, and return the failures that none expects."""
    unexpected = union(group.samples for group in test.failures)
    for entry in entries:
        # Another file's list stays as it is, so what that ruled out in the run is still unexpected.
        groups = [group for group in test.failures if entry in ours or group.xfail is not None]
        expected = union(map(entry.expected_of, groups))
        unexpected = difference(unexpected, expected)
        if entry.strict:
            is_used = bool(expected) or any(map(entry.expected_of, test.failures))
            uses.setdefault(entry, {})[test] = use_in(test, entry, is_used)
    return unexpected
