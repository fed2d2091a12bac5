"""What running one test yields. Needs no torch."""

import json
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Self

from opinfo.sample_sets import Samples, by_case

# Values that are further off than this are not near the right ones, and may be anything in the next run.
NEAR = 0.02


class Why(StrEnum):
    """Why a planned sample was not checked."""

    SKIPPED = "skipped"
    DESELECTED = "not selected by --case"
    LARGE = "needs --large"
    SMALLER_SET = "needs --all-samples"
    QUICK = "left out by --quick"
    MEMORY = "too little memory"
    ABANDONED = "its row hung"
    KEPT_CRASHING = "its test kept crashing"
    BAD_INDICES = "needs --bad-indices"
    PLAIN_FAILS = "its plain call fails"
    CPU_CRASHED = "the CPU reference crashed"
    BAD_TABLE = "its table is at fault"
    CANNOT_HOLD = "beyond what the backend holds"
    NO_SUCH_CALL = "no such call"
    NO_REFERENCE = "no reference"
    ITSELF = "would be compared with itself"


# Another run might check these, so nothing can be concluded from their absence.
POSTPONED = frozenset(
    {Why.SKIPPED, Why.DESELECTED, Why.LARGE, Why.MEMORY, Why.ABANDONED, Why.CPU_CRASHED, Why.BAD_TABLE}
    | {Why.KEPT_CRASHING, Why.BAD_INDICES, Why.PLAIN_FAILS, Why.QUICK}
)


class Provenance(StrEnum):
    """Where a test's table comes from, which decides whether an entry was written for it."""

    BUNDLED = "bundled"
    EXTRA = "extra"  # a user's own variant of a bundled operator
    OWN = "own"


class Fault(NamedTuple):
    """How a sample failed."""

    outcome: str  # one of names.FAILURES
    stage: str  # transfer, view, call, backward, readback, release, or one that the backend names
    message: str
    kind: str = ""  # of a mismatch, such as values or aliasing
    # For wrong values, all finite: the largest error, relative to its element or to the output's typical one.
    off_by: float | None = None


class Blame(NamedTuple):
    """The kernel behind a failure, as found by running one sample again."""

    kernel: str  # such as aten.mm
    sample: str  # the one that was run again
    call: str = ""  # the kernel's, as a person reads it
    # What its operands must be like for it to fail, as keys of `conditions.NEEDS`. None if that was not tried.
    needs: tuple[str, ...] | None = None
    also_missing: tuple[str, ...] = ()  # the later kernels of the sample that the backend lacks
    overload: str = ""  # such as aten.mm.out; unknown where the call crashed
    dtype: str = ""  # of the call, which need not be its test's

    @classmethod
    def from_list(cls, fields: Sequence[Any]) -> Self:
        kernel, sample, call, needs, also_missing, *texts = fields[: len(cls._fields)]
        needs = None if needs is None else tuple(map(str, needs))
        return cls(str(kernel), str(sample), str(call), needs, tuple(map(str, also_missing)), *map(str, texts))


class Failure(NamedTuple):
    sample: str
    call: str  # as a person reads it
    outcome: str
    stage: str
    message: str
    kind: str = ""
    off_by: float | None = None
    xfail: str | None = None  # the reason of the entry that expects this failure
    blame: Blame | None = None

    @property
    def fault(self) -> Fault:
        return Fault(self.outcome, self.stage, self.message, self.kind, self.off_by)


class LeftOut(NamedTuple):
    name: str  # a sample; or a row, where `--case` kept it from being planned
    why: str  # a Why
    detail: str = ""


class FailureGroup(NamedTuple):
    """The samples of one test that failed in the very same way."""

    outcome: str
    stage: str
    message: str
    kind: str
    off_by: float | None
    xfail: str | None
    example: str  # the first of them
    call: str  # the example's
    samples: Samples
    blame: Blame | None = None


class Omission(NamedTuple):
    why: str
    detail: str
    rows: list[str]
    samples: Samples


@dataclass
class Tally:
    """The outcomes of some rows."""

    rows: list[str] = field(default_factory=list)
    planned: int = 0
    passed: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # faults of the table or the run, not of the backend
    largest_error: tuple[float, str] = (0.0, "")  # in ULPs, and the sample
    without_views: int = 0  # samples whose aliasing and strides the backend cannot be held to
    coarse: int = 0  # samples that pass only by the platform's own bounds
    on_request: list[str] = field(default_factory=list)  # samples that need --large, --all-samples or --bad-indices
    leaks: list[str] = field(default_factory=list)  # each lack of memory that a new process did not have

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.planned += other.planned
        self.passed += other.passed
        self.failures += other.failures
        self.left_out += other.left_out
        self.problems += other.problems
        self.largest_error = max(self.largest_error, other.largest_error)
        self.without_views += other.without_views
        self.coarse += other.coarse
        self.on_request += other.on_request
        self.leaks += other.leaks

    @property
    def checked(self) -> int:
        return len(self.passed) + len(self.failures)

    def accounted_for(self) -> list[str]:
        """Each name that has an outcome or a reason, as often as it has one."""
        return [*self.passed, *(each.sample for each in self.failures), *(each.name for each in self.left_out)]

    def audit(self, planned: list[str]) -> None:
        """Hold one row's tally to its plan: each sample has exactly one outcome or one reason."""
        self.planned, found = len(planned), self.accounted_for()
        if self.problems:  # a fault of its table stopped the row
            rest = list(Counter(planned) - Counter(found))
            self.left_out += [LeftOut(name, Why.BAD_TABLE) for name in rest]
            found += rest
        if len(found) != len(planned) or len(names := set(found)) != len(found) or not names.issuperset(planned):
            counts = Counter(found)
            odd = [f"{name} has {counts[name]}" for name in planned if counts[name] != 1]
            odd += [f"{name} was not planned" for name in counts.keys() - set(planned)]
            self.problems.append(f"each planned sample must have one outcome or reason, but {', '.join(odd[:5])}")

    def failure_groups(self) -> list[FailureGroup]:
        groups: dict[tuple[Fault, str | None, Blame | None], list[Failure]] = {}
        for failure in self.failures:
            groups.setdefault((failure.fault, failure.xfail, failure.blame), []).append(failure)
        return [
            FailureGroup(*fault, xfail, group[0].sample, group[0].call, by_case(each.sample for each in group), blame)
            for (fault, xfail, blame), group in groups.items()
        ]

    def omissions(self) -> list[Omission]:
        groups: dict[tuple[str, str], list[str]] = {}
        for left in self.left_out:
            groups.setdefault((left.why, left.detail), []).append(left.name)
        rows = set(self.rows)
        return [
            Omission(*reason, [name for name in names if name in rows], by_case(n for n in names if n not in rows))
            for reason, names in groups.items()
        ]


@dataclass(kw_only=True)
class Verdict(Tally):
    """One test: a record on a backend in a dtype, with the backend's expectations applied."""

    op: str
    variant: str
    backend: str
    dtype: str
    rerun: list[str]  # the arguments of `opinfo run` that select this test
    provenance: str = Provenance.BUNDLED
    seconds: float = 0.0
    stale: list[str] = field(default_factory=list)  # expectations that say that something fails, and it passes
    hints: list[str] = field(default_factory=list)  # why an entry did not excuse a failure that it selects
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
        # Thousands of failures share one blame.
        numbers = {blame: number for number, blame in enumerate({failure.blame for failure in self.failures})}
        failures = [(*failure[:-1], numbers[failure.blame]) for failure in self.failures]
        return json.dumps(vars(self) | {"failures": failures, "blames": list(numbers)})

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        blames = [blame and Blame.from_list(blame) for blame in fields.pop("blames")]
        fields["failures"] = [Failure._make([*failure, blames[number]]) for *failure, number in fields["failures"]]
        fields["left_out"] = list(map(LeftOut._make, fields["left_out"]))
        fields["largest_error"] = tuple(fields["largest_error"])
        return cls(**fields)
