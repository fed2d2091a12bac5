"""Write a results file, a whole line at a time, so that a killed run keeps what it had finished."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from opinfo.errors import BadInput
from opinfo.outcomes import Failure, LeftOut, Verdict
from opinfo.results.samples import Ways, by_case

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
        self._ways: dict[Ways, int] = {}
        self._new_ways: list[str] = []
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
        passed = self._samples(verdict.passed)
        failures, left_out = self._causes(verdict.failures), self._left_out(verdict.left_out)
        ways, self._new_ways = self._new_ways, []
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
            ways=ways,
            passed=passed,
            failures=failures,
            left_out=left_out,
        )

    def close(self) -> None:
        self._file.close()

    def _samples(self, names: Iterable[str]) -> dict[str, int]:
        numbered = {}
        for case, ways in by_case(names).items():
            if ways not in self._ways:
                self._ways[ways] = len(self._ways)
                self._new_ways.append(" ".join(sorted(ways)))
            numbered[case] = self._ways[ways]
        return numbered

    def _causes(self, failures: list[Failure]) -> list[list[Any]]:
        groups: dict[tuple[str, str, str, str | None], list[Failure]] = {}
        for failure in failures:
            groups.setdefault((failure.outcome, failure.stage, failure.message, failure.xfail), []).append(failure)
        return [
            [*cause, group[0].sample, group[0].call, self._samples(failure.sample for failure in group)]
            for cause, group in groups.items()
        ]

    def _left_out(self, left_out: list[LeftOut]) -> list[list[Any]]:
        groups: dict[tuple[str, str], list[str]] = {}
        for left in left_out:
            groups.setdefault((left.why, left.detail), []).append(left.name)
        return [
            [*reason, [name for name in names if "/" not in name], self._samples(name for name in names if "/" in name)]
            for reason, names in groups.items()
        ]
