"""The table of a kernel: its rows, the samples of each that its author promises, and the order in which they run."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import torch

from opinfo import ids
from opinfo.plan import OMITTABLE
from opinfo.table.dtypes import FLOATS, HALVES, name_of
from opinfo.table.records import Case, OpInfo
from opinfo.tools.check.sizes import Values
from opinfo.tools.check.subject import Subject

# What `also=` can ask for, and the derived cases that each adds.
EXTRAS = {
    "infinities": ("nan", "inf", "special"),
    "mixed": tuple(f"{name}@*" for name in ("float32", "float16", "bfloat16")),
    "scalars": tuple(f"{kind}@*" for kind in ("int", "negative_int", "float", "negative_float")),
    "empty": (),
}
_DERIVATIONS = {"infinities": ("nan", "inf", "special"), "mixed": ("mixed",), "scalars": ("scalar",), "empty": ()}
_KINDS = ("ties", "scaled", "tiny", "shifted")
_POWERS = [2**exponent for exponent in (*range(3, 17), 20)]
_MOST_ELEMENTS, _MOST_TOGETHER, _MOST_IN_A_SMALL_ROW = 2**21, 2**18, 2**12
BIG_ROWS = "the table's big rows"
TOGETHER = "all_"  # begins the names of the rows in which several sizes are large
_REASON = "The author of a kernel does not promise it."


@dataclass(frozen=True)
class Abilities:
    """What the kernel was seen to do."""

    base: Values  # small sizes that it takes
    takes_odd: tuple[bool, ...]  # for each size
    dtypes: tuple[torch.dtype, ...]
    gradients: frozenset[int]  # the operands whose gradient is checked
    has_own_backward: bool  # and not only what autograd makes of its steps
    notes: tuple[str, ...] = ()


class Task(NamedTuple):
    """Some samples of one row in one dtype."""

    row: int
    dtype: torch.dtype
    samples: tuple[str, ...]  # as for `--case`
    is_basic: bool = False  # whether it runs however slow the kernel is, if its rung is reached


class Rung(NamedTuple):
    size: int
    tasks: list[Task]  # the most telling first


class Ladder(NamedTuple):
    """Ever larger rows. A slow kernel gets fewer tasks of each rung, and fewer rungs."""

    title: str
    rungs: list[Rung]
    is_of_sizes: bool = False  # whether it takes one size past the usual tiles, which is worth a wait


@dataclass
class Rows:
    subject: Subject
    abilities: Abilities
    also: Collection[str]
    cases: list[Case] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.ladders = [self._basics(), *self._sizes(), self._together(), *self._long_values(), self._big_rows()]
        kept = {"layouts", "expanded", "backward", "values", "reductions", "signs", *_KINDS}
        kept.update(name for extra in self.also for name in _DERIVATIONS[extra])
        without = dict.fromkeys(OMITTABLE - kept, _REASON) | dict(self.subject.record.without)
        self.record: OpInfo = replace(
            self.subject.record, cases=self.cases, dtypes=self.abilities.dtypes, without=without
        )

    def _add(self, name: str, case: Case, *without: str) -> int:
        operands = case.operands
        if not self.subject.is_table or not self.abilities.gradients:
            operands = [o.replace(grad=i in self.abilities.gradients) for i, o in enumerate(operands)]
        case = case.derive(operands).replace(name=name, is_once=False).exhaustive()
        self.cases.append(case.without(*without, reason=_REASON))
        return len(self.cases) - 1

    def _samples(self, row: int, derived: Sequence[str] = ("",), layouts: bool = False) -> tuple[str, ...]:
        case = self.cases[row]
        plain = "declared" if any(operand.declares_layout for operand in case.operands) else "contiguous"
        found = []
        for derivation in derived:
            # At a kink, on equal values, several gradients are right.
            has_backward = self.abilities.has_own_backward and derivation in ("", "scaled")
            calls = ["function", *["backward"] * has_backward]
            calls = [f"*/{call}*" if layouts else f"{plain}/{call}" for call in calls]
            calls += [f"{plain}/repeat"] * layouts
            found += [ids.join(str(ids.CaseId(case.name, derivation)), call) for call in calls]
        return tuple(found)

    def _tasks(self, row: int, samples: tuple[str, ...], basic: int = 0) -> list[Task]:
        """`basic` says in how many dtypes it runs however slow the kernel is."""
        chosen = [dtype for dtype in self.abilities.dtypes if dtype in self.cases[row].dtypes]
        return [Task(row, dtype, samples, place < basic) for place, dtype in enumerate(chosen)]

    def _plain(self, name: str, case: Case, basic: int = 0) -> list[Task]:
        row = self._add(name, case, "layouts", "expanded", "values", "reductions", "mixed", "scalar")
        return self._tasks(row, self._samples(row), basic)

    def _with_values(self, name: str, case: Case, kind: str, basic: int = 0, **bounds: float) -> list[Task]:
        record = self.subject.record
        is_free = any(each.is_free for each in case.operands) and self.abilities.dtypes[0] in FLOATS
        if not is_free or record.domain or record.random or {"values", kind} & {*record.without, *case.omits}:
            return []
        operands = [o.replace(value_kind=kind, **bounds) if o.is_free else o for o in case.operands]
        return self._plain(name, case.derive(operands), basic)

    def _basics(self) -> Ladder:
        subject, every = self.subject, len(self.abilities.dtypes)
        small = subject.sizes.case(self.abilities.base)
        row = self._add("small", small)
        kinds = [*_KINDS, *(derived for extra in self.also for derived in EXTRAS[extra])]
        tasks = self._tasks(row, self._samples(row, layouts=True) + self._samples(row, kinds), every)
        if self.abilities.gradients and not self.abilities.has_own_backward:
            tasks.append(
                Task(row, self.abilities.dtypes[0], (self._samples(row)[0].replace("function", "backward"),), True)
            )
        # Padding that is loaded as 0 then outweighs every element.
        tasks += self._with_values("negative", small, "scaled", every, low=-4.2, high=-3.8)
        for case in subject.rows:
            if not subject.is_table or _elements(case) <= _MOST_IN_A_SMALL_ROW:
                tasks += self._plain(case.name, case, 1)
        return Ladder("the example", [Rung(0, tasks)])

    def _big_rows(self) -> Ladder:
        big = [case for case in self.subject.rows if self.subject.is_table and _elements(case) > _MOST_IN_A_SMALL_ROW]
        rungs = [Rung(_elements(case), self._plain(case.name, case)) for case in sorted(big, key=_elements)]
        return Ladder(BIG_ROWS, rungs)

    def _sizes(self) -> Iterator[Ladder]:
        for index, size in enumerate(self.subject.sizes.each):
            first = [1, 2, 3, 4, 5, 6, *[0] * ("empty" in self.also)]
            around = [(p, [p + 1, p, p - 1, p * 3 // 2, p * 3 // 2 + 2][: 5 if p <= 4096 else 2]) for p in _POWERS]
            rungs = [Rung(size.shown(power), self._rung(index, values)) for power, values in [(1, first), *around]]
            yield Ladder(size.name, [rung for rung in rungs if rung.tasks], is_of_sizes=True)

    def _rung(self, index: int, values: Sequence[int]) -> list[Task]:
        sizes, tasks = self.subject.sizes, []
        # One size is basic in every dtype. A kernel that refuses odd sizes has spent no time on them.
        basics = [len(self.abilities.dtypes), 1 if self.abilities.takes_odd[index] else len(self.abilities.dtypes)]
        for value, basic in zip(values, [*basics, *[0] * len(values)], strict=False):
            case = sizes.case(sizes.with_value(self.abilities.base, index, value))
            basic = max(basic, value < 8)
            if _elements(case) <= _MOST_ELEMENTS:
                tasks += self._plain(row_at(index, value), case, basic if value <= 2**16 + 1 else 0)
        return tasks

    def _together(self) -> Ladder:
        """Several sizes past a tile at once. Layouts run again here, since aligned sizes often take another path."""
        sizes, base, rungs = self.subject.sizes, self.abilities.base, []
        seen = {base}
        for power in (16, 32, 64, 128, 256):
            tasks = []
            for name, is_odd in (("past", True), ("at", False)):
                values = base
                for index in reversed(range(len(base))):
                    value = power + (1 + 2 * (len(base) - 1 - index)) * (is_odd and self.abilities.takes_odd[index])
                    case = sizes.case(trial := sizes.with_value(values, index, max(value, base[index])))
                    values = trial if _elements(case) <= min(_MOST_TOGETHER, 32 * power**2) else values
                if values not in seen:
                    seen.add(values)
                    tasks += self._plain(f"{TOGETHER}{name}_{power}", sizes.case(values), basic=1)
                    if power == 32:
                        row = self._add(f"{TOGETHER}{name}_{power}_laid_out", sizes.case(values), "values")
                        tasks += self._tasks(row, self._samples(row, layouts=True), basic=1)[:1]
            rungs.append(Rung(power, tasks))
        return Ladder("all sizes at once", [rung for rung in rungs if rung.tasks])

    def _long_values(self) -> Iterator[Ladder]:
        """Values on which a long reduction shows one lost element, an overflow or a narrow accumulator."""
        sizes, record = self.subject.sizes, self.subject.record
        for index, size in enumerate(sizes.each if self.subject.reduces else ()):
            rungs = []
            for power in (64, 256, 1024, 4096):
                values = sizes.with_value(self.abilities.base, index, power + self.abilities.takes_odd[index])
                if _elements(case := sizes.case(values)) > _MOST_TOGETHER:
                    break
                name, tasks = row_at(index, values[index]), []
                for kind in ("shifted", "last", "first", "scaled"):
                    tasks += self._with_values(f"{name}_{kind}", case, kind)
                if record.accuracy == "accumulated":
                    row = self._add(f"{name}_counted", case, "layouts", "expanded", "mixed", "scalar", *_KINDS)
                    tasks += [task for task in self._tasks(row, self._samples(row, ["signs"])) if task.dtype in HALVES]
                rungs.append(Rung(size.shown(power), sorted(tasks, key=lambda task: name_of(task.dtype) != "float16")))
            yield Ladder(f"other values along {size.name}", [rung for rung in rungs if rung.tasks])


def row_at(index: int, value: int) -> str:
    """The name of the row in which one size has this value."""
    return f"size{index}_{value}"


def size_in(row: str) -> tuple[int, int] | None:
    found = re.match(r"size(\d+)_(\d+)", row)
    return (int(found[1]), int(found[2])) if found else None


def _elements(case: Case) -> int:
    """Of the largest operand that can change."""
    return max((math.prod(each.shape) for each in case.operands if each.layout != "contiguous"), default=0)
