"""Write a results file, a whole line at a time, so that a killed run keeps what it had finished."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from opinfo.errors import BadInput
from opinfo.outcomes import Verdict
from opinfo.sample_sets import Calls, Samples, by_case

FORMAT, VERSION = "opinfo-results", 1


def check_replaceable(path: Path) -> None:
    """A mistyped `--results` must not cost anyone a file."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(64)
            if start and FORMAT.encode() not in start:
                raise BadInput(f"{path}: exists and is not a results file, so --results will not replace it")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error


class Writer:
    def __init__(self, path: Path, **header: Any) -> None:
        check_replaceable(path)
        self._path = path
        self._numbers: dict[Calls, int] = {}
        self._new_calls: list[str] = []
        self._backends: list[dict[str, Any]] = []
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Unbuffered, so that a forked worker inherits nothing that it could write a second time.
            self._file = path.open("wb", buffering=0)
        except OSError as error:
            raise BadInput(f"{path}: cannot write results there: {error.strerror}") from error
        self._write({"format": FORMAT, "version": VERSION, **header})

    def _write(self, line: dict[str, Any]) -> None:
        data = json.dumps(line, separators=(",", ":")).encode() + b"\n"
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise BadInput(f"{self._path}: cannot write results: {error.strerror}") from error

    def line(self, kind: str, **fields: Any) -> None:
        self._write({"type": kind, **fields})

    def backend(self, description: dict[str, Any]) -> int:
        """The number by which tests refer to this backend on this machine."""
        if description not in self._backends:
            self._backends.append(description)
            self.line("backend", **description)
        return self._backends.index(description)

    def test(self, verdict: Verdict, backend: int) -> None:
        passed, groups = self._numbered(by_case(verdict.passed)), verdict.failure_groups()
        failures = [
            [c.outcome, c.stage, c.message, c.xfail, c.example, c.call, self._numbered(c.samples)] for c in groups
        ]
        left_out = [[why, detail, rows, self._numbered(samples)] for why, detail, rows, samples in verdict.omissions()]
        blames = {blame: n for n, blame in enumerate(dict.fromkeys(group.blame for group in groups if group.blame))}
        new_calls, self._new_calls = self._new_calls, []
        self.line(
            "test",
            op=verdict.op,
            variant=verdict.variant,
            backend=backend,
            dtype=verdict.dtype,
            status=verdict.status,
            seconds=round(verdict.seconds, 4),
            counts={"pass": len(verdict.passed), **Counter(failure.outcome for failure in verdict.failures)},
            xfailed=len(verdict.failures) - len(verdict.unexpected),
            # JSON has no infinity.
            largest_error=[min(round(verdict.largest_error[0], 3), 1e308), verdict.largest_error[1]],
            rerun=verdict.rerun,
            problems=verdict.problems,
            stale=verdict.stale,
            ways=new_calls,
            passed=passed,
            failures=failures,
            findings=[[group.kind, group.off_by] for group in groups],
            blames=list(blames),
            blamed=[group.blame and blames[group.blame] for group in groups],
            left_out=left_out,
            provenance=verdict.provenance,
        )

    def close(self) -> None:
        self._file.close()

    def _numbered(self, samples: Samples) -> dict[str, int]:
        for calls in samples.values():
            if calls not in self._numbers:
                self._numbers[calls] = len(self._numbers)
                self._new_calls.append(" ".join(sorted(calls)))
        return {case: self._numbers[calls] for case, calls in samples.items()}
