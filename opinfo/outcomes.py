"""What running one test yields. Needs no torch."""

import json
import shlex
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Self


class Why(StrEnum):
    """Why a sample, or a whole row, was not checked."""

    SKIPPED = "skipped"
    DESELECTED = "not selected by --case"
    LARGE = "needs --large"
    FEWER = "needs --all-samples"
    MEMORY = "too little memory"
    ABANDONED = "its row hung"
    CPU_CRASHED = "the CPU reference crashed"
    CANNOT_HOLD = "beyond what the backend holds"
    NO_REFERENCE = "no reference"
    ITSELF = "would be compared with itself"


# Another run might check these, so nothing can be concluded from their absence.
POSTPONED = frozenset({Why.SKIPPED, Why.DESELECTED, Why.LARGE, Why.MEMORY, Why.ABANDONED, Why.CPU_CRASHED})


class Fault(NamedTuple):
    """How a sample failed."""

    outcome: str
    stage: str
    message: str


class Failure(NamedTuple):
    sample: str
    outcome: str  # one of names.FAILURES
    stage: str  # transfer, view, call, backward, readback, or one that the backend names
    call: str  # the call, as a person reads it
    message: str
    xfail: str | None = None  # the reason of the entry that expects this failure


class LeftOut(NamedTuple):
    name: str  # a sample, or a row for all its samples
    why: str  # a Why
    detail: str = ""


@dataclass
class Tally:
    """The outcomes of some samples."""

    passed: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # faults of the table or the run, not of the backend
    largest_error: tuple[float, str] = (0.0, "")  # in ULPs, and the sample

    def add(self, other: "Tally") -> None:
        self.passed += other.passed
        self.failures += other.failures
        self.left_out += other.left_out
        self.problems += other.problems
        self.largest_error = max(self.largest_error, other.largest_error)

    @property
    def checked(self) -> int:
        return len(self.passed) + len(self.failures)

    @property
    def first_fault(self) -> Fault | None:
        return next((Fault(each.outcome, each.stage, each.message) for each in self.failures), None)


@dataclass(kw_only=True)
class Verdict(Tally):
    """One test: a record on a backend in a dtype, with the backend's expectations applied."""

    op: str
    variant: str
    backend: str
    dtype: str
    rerun: list[str]  # the arguments of `opinfo run` that select this test
    seconds: float = 0.0
    stale: list[str] = field(default_factory=list)  # strict xfail entries that nothing failed under
    passed_under_xfail: int = 0

    @property
    def record(self) -> str:
        return f"{self.op}.{self.variant}" if self.variant else self.op

    @property
    def unexpected(self) -> list[Failure]:
        return [failure for failure in self.failures if failure.xfail is None]

    @property
    def status(self) -> str:
        """As pytest reports the test."""
        if self.problems or self.stale or self.unexpected:
            return "failed"
        return "xfailed" if self.failures else "passed" if self.passed else "skipped"

    def rerun_command(self, sample: str) -> str:
        return shlex.join(["opinfo", "run", *self.rerun, f"--case={sample}"])

    def to_json(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        fields["failures"] = [Failure(*failure) for failure in fields["failures"]]
        fields["left_out"] = [LeftOut(*left) for left in fields["left_out"]]
        fields["largest_error"] = tuple(fields["largest_error"])
        return cls(**fields)
