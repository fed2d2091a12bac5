"""Merge results files into one run for each backend, and refuse those that do not belong together."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from opinfo.errors import BadInput
from opinfo.results.reading import Backend, Record, ResultsFile, Test, read
from opinfo.startup import paused_gc

# The machines of one CI pool differ in these. Any other difference means another version of the backend.
_MAY_DIFFER = ("device", "python", "machine", "macos")


@dataclass(eq=False)
class Run:
    """One backend under one torch, from however many files."""

    name: str
    label: str = ""  # the name, and the torch if that is needed to tell runs apart
    files: dict[ResultsFile, list[Backend]] = field(default_factory=dict)
    tests: dict[tuple[str, str], Test] = field(default_factory=dict)  # by record and dtype
    records: dict[str, Record] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)  # why it is incomplete

    @property
    def backends(self) -> list[Backend]:
        return [backend for backends in self.files.values() for backend in backends]

    @property
    def environment(self) -> dict[str, str]:
        values: dict[str, dict[str, None]] = {}
        for backend in self.backends:
            for key, value in backend.environment.items():
                values.setdefault(key, {})[value] = None
        return {key: " or ".join(seen) for key, seen in values.items()}

    @property
    def selection(self) -> str:
        return "; ".join(dict.fromkeys(filter(None, map(_as_options, self.files))))

    def unfinished(self) -> list[tuple[str, str]]:
        """The record and dtype of each test that was planned and has no result."""
        planned = (test.partition("-") for file in self.files for test in file.plan or ())
        ours = ((record, rest.rpartition("-")) for record, _, rest in planned)
        return [(r, dtype) for r, (backend, _, dtype) in ours if backend == self.name and (r, dtype) not in self.tests]


@dataclass
class Results:
    runs: list[Run]
    # Files that ended before they could name a backend, and so may belong to any run.
    stray_gaps: list[str]

    @property
    def gaps(self) -> list[str]:
        return list(dict.fromkeys([*self.stray_gaps, *(gap for run in self.runs for gap in run.gaps)]))

    @property
    def tests(self) -> list[Test]:
        return [test for run in self.runs for test in run.tests.values()]

    def by_backend(self) -> dict[str, Run]:
        """For the commands that cannot tell one torch from another."""
        found: dict[str, Run] = {}
        for run in self.runs:
            if (first := found.setdefault(run.name, run)) is not run:
                versions = " and ".join(each.environment["torch"] for each in (first, run))
                raise _apart(next(iter(first.files)), next(iter(run.files)), f"they ran {run.name} on torch {versions}")
        return found


def load(places: Sequence[Path]) -> Results:
    """Each place is a results file, or a folder whose `.jsonl` files are."""
    with paused_gc():
        files = [read(path) for path in _paths(places)]
        runs: dict[tuple[str, str], Run] = {}
        for file in files:
            for backend in file.backends:
                run = runs.setdefault((backend.name, backend.environment["torch"]), Run(backend.name))
                run.files.setdefault(file, []).append(backend)
        repeats = Counter(name for name, _ in runs)
        for (name, torch), run in runs.items():
            run.label = name if repeats[name] == 1 else f"{name} (torch {torch})"
            _check_versions(run)
            run.gaps = [*_missing_shards(run), *(file.gap for file in run.files if file.gap)]
            _gather(run)
    stray_gaps = [file.gap for file in files if not file.backends and file.gap]
    if not runs:
        raise BadInput("; ".join(stray_gaps))
    return Results(sorted(runs.values(), key=lambda run: run.label), stray_gaps)


def _paths(places: Iterable[Path]) -> list[Path]:
    paths: dict[Path, Path] = {}
    for place in places:
        found = sorted(place.rglob("*.jsonl")) if place.is_dir() else [place]
        if not found:
            raise BadInput(f"{place}: this folder holds no .jsonl results file")
        for path in found:
            paths.setdefault(path.resolve(), path)
    return list(paths.values())


def _apart(first: ResultsFile, second: ResultsFile, why: str) -> BadInput:
    return BadInput(f"{first.path} and {second.path} do not belong together: {why}")


def _as_options(file: ResultsFile) -> str:
    words = []
    for option, value in file.selection.items():
        for each in value if isinstance(value, list) else [value]:
            words += [option] if each is True else [option, str(each)]
    return shlex.join(words)


def _check_versions(run: Run) -> None:
    (first, (model, *_)), *others = run.files.items()
    for file, (backend, *_) in others:
        for key in sorted((model.environment.keys() | backend.environment.keys()).difference(_MAY_DIFFER)):
            if (one := model.environment.get(key)) != (other := backend.environment.get(key)):
                raise _apart(first, file, f"they ran {run.name} with {key} {one} and {other}")


def _missing_shards(run: Run) -> list[str]:
    splits: dict[tuple[str | None, int], dict[int, ResultsFile]] = {}
    for file in run.files:
        if file.shard:
            number, total = file.shard
            if (first := splits.setdefault((file.digest, total), {}).setdefault(number, file)) is not file:
                raise _apart(first, file, f"both are shard {number}/{total} of {run.name}")
    missing = []
    for (digest, total), shards in splits.items():
        absent = [number for number in range(1, total + 1) if number not in shards]
        if absent and (other := next((key for key in splits if key != (digest, total)), None)):
            why = f"shards of {total} and of {other[1]}" if total != other[1] else "shards of different selections"
            raise _apart(next(iter(shards.values())), next(iter(splits[other].values())), f"they are {why}")
        missing += [f"{run.label}: shard {number}/{total} is missing" for number in absent]
    return missing


def _gather(run: Run) -> None:
    for file, backends in run.files.items():
        run.records |= file.records
        for test in file.tests:
            if (
                test.backend in backends
                and (first := run.tests.setdefault((test.record, test.dtype), test)) is not test
            ):
                home = next(each for each in run.files if first in each.tests)
                raise _apart(home, file, f"both hold the test {test.id}")
