"""Read one results file, and refuse what is not one."""

import json
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from opinfo import names
from opinfo.errors import BadInput
from opinfo.expect.entries import Entry
from opinfo.outcomes import Blame, FailureGroup, Omission, Provenance, Verdict
from opinfo.results.symptoms import UNIMPLEMENTED as UNIMPLEMENTED
from opinfo.results.writing import FORMAT, VERSION
from opinfo.sample_sets import Calls, Samples, by_case, union

_BOUND = int | float | None
STATUSES = ("failed", "xfailed", "passed", "skipped")


class Record(NamedTuple):
    """What the catalogue holds, whether it was run or not."""

    op: str
    dtypes: list[str]
    rows: list[str]


@dataclass(frozen=True, eq=False)
class Backend:
    name: str
    environment: dict[str, str]
    own_file: str | None  # NAME.toml beside its adapter, which need not exist
    shared_files: list[str]
    xfails: list[Entry]


@dataclass(slots=True, eq=False)
class Test:
    op: str
    record: str
    backend: Backend
    dtype: str
    status: str
    seconds: float
    counts: dict[str, int]  # of samples, by outcome
    xfailed: int
    largest_error: tuple[float, str]
    rerun: list[str]
    problems: list[str]
    stale: list[str]
    passed: Samples
    failures: list[FailureGroup]
    left_out: list[Omission]
    provenance: str

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        """As it would be read back from a file that says nothing of its backend but the name."""
        return cls(
            op=verdict.op,
            record=verdict.record,
            backend=Backend(verdict.backend, {}, None, [], []),
            dtype=verdict.dtype,
            status=verdict.status,
            seconds=verdict.seconds,
            counts={"pass": len(verdict.passed), **Counter(failure.outcome for failure in verdict.failures)},
            xfailed=len(verdict.failures) - len(verdict.unexpected),
            largest_error=verdict.largest_error,
            rerun=verdict.rerun,
            problems=verdict.problems,
            stale=verdict.stale,
            passed=by_case(verdict.passed),
            failures=verdict.failure_groups(),
            left_out=verdict.omissions(),
            provenance=verdict.provenance,
        )

    @property
    def id(self) -> str:
        return f"{self.record}-{self.backend.name}-{self.dtype}"

    def failed(self) -> dict[str, Samples]:
        """By outcome."""
        outcomes = (outcome for outcome in names.FAILURES if outcome in self.counts)
        return {o: union(group.samples for group in self.failures if group.outcome == o) for o in outcomes}

    def rerun_command(self, sample: str, command: str = "run") -> str:
        return shlex.join(["opinfo", command, *self.rerun, f"--case={sample}"])


@dataclass(eq=False)
class ResultsFile:
    path: Path
    started: str
    shard: tuple[int, int] | None
    selection: dict[str, Any]
    digest: str | None = None
    plan: list[str] | None = None
    records: dict[str, Record] = field(default_factory=dict)
    backends: list[Backend] = field(default_factory=list)
    tests: list[Test] = field(default_factory=list)
    exit_status: int | None = None
    cut_at_line: int | None = None

    @property
    def gap(self) -> str | None:
        """Why this file does not hold all that its run set out to do."""
        done = f"{len(self.tests)} of {len(self.plan)} tests" if self.plan is not None else "no test"
        if self.cut_at_line:
            return f"{self.path} is incomplete: it is truncated in line {self.cut_at_line}, and holds {done}"
        if self.exit_status is None:
            return f"{self.path} is incomplete: its run was killed or is still going, and finished {done}"
        if self.plan is None or len(self.tests) < len(self.plan):
            return f"{self.path} is incomplete: its run stopped early or lost tests, and finished {done}"
        return None if self.tests else f"{self.path} is incomplete: its run selected no test"


def read(path: Path) -> ResultsFile:
    try:
        with path.open("rb") as lines:
            return _Reader(path, _header(path, lines.readline(2**20))).read(lines)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error


def _header(path: Path, line: bytes) -> dict[str, Any]:
    if not line:
        raise BadInput(f"{path}: is empty, and so not a results file")
    try:
        header = json.loads(line)
    except ValueError:
        if FORMAT.encode() in line[:64]:
            raise BadInput(f"{path}: is truncated or malformed in line 1") from None
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise BadInput(f"{path}: not a results file; `opinfo run --results FILE` writes one")
    if (version := header.get("version")) != VERSION:
        if isinstance(version, int) and version > VERSION:
            raise BadInput(
                f"{path}: is in format version {version}, newer than this opinfo's {VERSION}; upgrade opinfo"
            )
        raise BadInput(f"{path}: malformed: unknown format version {version!r}")
    return header


def _checked(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"unexpected {value!r:.60}")
    return value


def _texts(values: Any) -> list[str]:
    return [_checked(value, str) for value in _checked(values, list)]


def _among(value: Any, known: tuple[str, ...]) -> str:
    if value not in known:
        raise ValueError(f"{value!r:.60} is none of {', '.join(known)}")
    return str(value)


class _Reader:
    def __init__(self, path: Path, header: dict[str, Any]) -> None:
        self._path, self._header = path, header
        self._calls: list[Calls] = []
        self._single_cases: dict[tuple[str, int], Samples] = {}
        self._number = 1

    def read(self, lines: Iterator[bytes]) -> ResultsFile:
        try:
            header = self._header
            shard = header["shard"] and (_checked(header["shard"][0], int), _checked(header["shard"][1], int))
            self._file = ResultsFile(self._path, str(header["started"]), shard, _checked(header["selection"], dict))
            for line in lines:
                self._number += 1
                if not line.isspace():
                    self._take(json.loads(line))
        except json.JSONDecodeError as error:
            if line.endswith(b"\n"):
                raise self._malformed(f"not valid JSON ({error.msg})") from None
            self._file.cut_at_line = self._number
        except KeyError as error:
            raise self._malformed(f"it lacks {error}") from None
        except (ValueError, TypeError, IndexError, AttributeError, re.error) as error:
            raise self._malformed(str(error)) from None
        return self._file

    def _malformed(self, why: str) -> BadInput:
        return BadInput(f"{self._path}: line {self._number} is malformed: {why}")

    def _take(self, line: dict[str, Any]) -> None:
        file = self._file
        if "format" in _checked(line, dict):
            raise ValueError("a second run starts here; give each run a file of its own")
        match _among(line["type"], ("test", "plan", "catalogue", "backend", "end")):
            case "test":
                file.tests.append(self._test(line))
            case "plan":
                file.plan = _texts(line["tests"])
            case "catalogue":
                file.digest = _checked(line["digest"], str | None)
                for name, (op, dtypes, rows) in line["records"].items():
                    file.records[name] = Record(_checked(op, str), dtypes.split(), rows.split())
            case "backend":
                file.backends.append(_backend(line))
            case "end":
                file.exit_status = _checked(line["exit_status"], int)

    def _samples(self, numbered: dict[str, int]) -> Samples:
        if len(numbered) == 1:  # as for most wrong values, whose messages all differ
            (key,) = numbered.items()
            if key not in self._single_cases:
                self._single_cases[key] = {key[0]: self._calls[key[1]]}
            return self._single_cases[key]
        return dict(zip(map(sys.intern, numbered), map(self._calls.__getitem__, numbered.values()), strict=True))

    def _group(self, counts: dict[str, int], failure: list[Any], finding: Any, blame: Blame | None) -> FailureGroup:
        (outcome, stage, message, xfail, example, call, samples), (kind, off_by) = failure, finding
        if (
            outcome not in counts
            or not type(stage) is type(message) is type(example) is type(call) is type(kind) is str
        ):
            raise ValueError(f"the failure of {example!r:.60} does not fit the format")
        one = sys.intern  # these texts come many times
        fault = one(outcome), one(stage), message, one(kind), _checked(off_by, _BOUND)
        return FailureGroup(*fault, xfail and one(xfail), one(example), call, self._samples(samples), blame)

    def _test(self, line: dict[str, Any]) -> Test:
        self._calls += [frozenset(calls.split()) for calls in line["ways"]]
        op, variant = _checked(line["op"], str), line["variant"]
        record = f"{op}.{variant}" if variant else op
        if record not in self._file.records:
            raise ValueError(f"{record} is not in the file's catalogue")
        counts = {_among(o, ("pass", *names.FAILURES)): _checked(n, int) for o, n in line["counts"].items()}
        findings = line.get("findings") or [("", None)] * len(line["failures"])
        blames = list(map(Blame.from_list, line.get("blames", ())))
        blamed = [None if n is None else blames[n] for n in line.get("blamed") or [None] * len(findings)]
        failures = [self._group(counts, *each) for each in zip(line["failures"], findings, blamed, strict=True)]
        error, sample = line["largest_error"]
        return Test(
            op=op,
            record=record,
            backend=self._file.backends[line["backend"]],
            dtype=_among(line["dtype"], names.DTYPES),
            status=_among(line["status"], STATUSES),
            seconds=float(line["seconds"]),
            counts={"pass": 0} | counts,
            xfailed=_checked(line["xfailed"], int),
            largest_error=(float(error), str(sample)),
            rerun=_texts(line["rerun"]),
            problems=_texts(line["problems"]),
            stale=_texts(line["stale"]),
            passed=self._samples(line["passed"]),
            failures=failures,
            left_out=[
                Omission(str(why), str(detail), _texts(rows), self._samples(samples))
                for why, detail, rows, samples in line["left_out"]
            ],
            provenance=Provenance(line.get("provenance", Provenance.BUNDLED)),
        )


def _backend(line: dict[str, Any]) -> Backend:
    environment = {key: _checked(value, str) for key, value in line["environment"].items()}
    if "torch" not in environment:
        raise KeyError("torch")
    own_file, xfails = _checked(line["own_file"], str | None), list(map(_xfail, line["xfails"]))
    return Backend(_checked(line["name"], str), environment, own_file, _texts(line["shared_files"]), xfails)


def _xfail(fields: dict[str, Any]) -> Entry:
    lists = ("op", "dtypes", "cases", "layouts", "calls", "outcome")
    patterns: dict[str, Any] = {key: tuple(_texts(fields[key])) for key in lists}
    identity = _checked(fields["path"], str), fields["number"], fields["reason"]
    patterns |= {"off_by": _checked(fields.get("off_by"), _BOUND), "is_bundled": bool(fields.get("is_bundled"))}
    patterns["item"] = _checked(fields.get("item", 0), int)
    return Entry("xfail", *identity, match=re.compile(fields["match"]).pattern, strict=fields["strict"], **patterns)
