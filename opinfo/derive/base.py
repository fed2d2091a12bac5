"""What a derivation is given, and what it gives."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import torch

from opinfo import checks
from opinfo.checks.menu import Menu, Operand, menu_for
from opinfo.derive.resizing import Resizer
from opinfo.ids import Call
from opinfo.rotation import Choice, Rotation
from opinfo.table import dtypes
from opinfo.table.records import Case, OpInfo, T

# Past this many elements a sample's cost is its data, not its overhead.
_BIG = 4096
_CALLS_PER_DERIVED_CASE = 9
LONG = 2**15


class Keep(Enum):
    """What the CPU must do with a case for its samples to run."""

    ROW = auto()  # what its table says
    IF_ACCEPTED = auto()
    IF_POINTWISE = auto()  # accept it, and give for its row one element for each of the operand's
    IF_REFUSED = auto()
    EITHER = auto()


class Group(NamedTuple):
    """Samples that share their values, and so their reference."""

    case: Case
    calls: Sequence[Call]
    keep: Keep
    # For a case that only the CPU can complete, and so only a worker: gives what stands in for `case`, if anything.
    complete: Callable[[], Case | None] | None = None
    is_long: bool = False  # whether each of its samples takes as long as dozens of others


def is_lead(record: OpInfo, row: Case, dtype: torch.dtype) -> bool:
    return dtype == dtypes.lead(row.dtypes.intersection(record.dtypes))


class Origin:
    """One row in one dtype. It depends on no other row."""

    def __init__(self, record: OpInfo, row: Case, dtype: torch.dtype) -> None:
        self.record, self.row, self.dtype = record, row, dtype
        self.omitted = {*record.without, *row.omits}
        self.is_lead = is_lead(record, row, dtype)
        self.is_full = self.is_lead or row.is_exhaustive
        size = sum(math.prod(operand.shape) for operand in row.operands)
        self.is_big, self.is_empty = size > _BIG and not row.is_exhaustive, size == 0
        self.rotation = Rotation(record.id, row.name, dtypes.name_of(dtype))
        self._plain = "declared" if any(operand.declares_layout for operand in row.operands) else "contiguous"
        self._checks = tuple(c for c in checks.CHECKS.values() if c.name not in self.omitted and c.applies(record, row))
        self.menu = self.menu_of(row)

    def menu_of(self, case: Case, *without: str) -> Menu:
        """The calls that the row's checks, but for some, offer on these operands."""
        chosen = tuple(check for check in self._checks if check.name not in without) if without else self._checks
        return menu_for(self._plain, tuple(map(self._describe, case.operands)), chosen)

    @property
    def own_calls(self) -> list[Call]:
        """Of the checks that choose their rows and dtypes themselves."""
        return [call for check in self._checks if check.area for call in check.own_calls(self)]

    def _describe(self, operand: T) -> Operand:
        dtype = operand.dtype_in(self.dtype)
        is_movable = not operand.declares_layout and "layouts" not in self.omitted
        is_expandable = not (operand.fixed or operand.mutated or "expanded" in self.omitted)
        is_differentiable = operand.grad and not operand.mutated and dtype in dtypes.INEXACT
        return Operand(operand.shape, is_movable, dtype.is_complex, is_expandable, is_differentiable)

    def share_of(self, calls: Sequence[Call]) -> list[Call]:
        """All of them in the lead dtype, and in each other dtype a different share."""
        wanted = [call for call in calls if call in self.menu.for_big_rows] if self.is_big else list(calls)
        return wanted if self.is_full else [call for call in wanted if self.rotation.has_turn(self.menu.turns[call])]

    def few_kernel_calls(self, menu: Menu, salt: str) -> list[Call]:
        """For a derived case. They cost far less than its reference."""
        count = 1 if self.is_big or not self.is_lead else _CALLS_PER_DERIVED_CASE
        return self.rotation.spaced(*menu.for_derived_cases, count, salt)

    def some(self, choices: Sequence[Choice], salt: int) -> Sequence[Choice]:
        """All for an exhaustive row; else two in the lead dtype and one in the others."""
        return choices if self.row.is_exhaustive else self.rotation.some(choices, 2 if self.is_full else 1, salt)

    def replacing(self, derivation: str, index: int, replacement: Any) -> Case:
        operands = [replacement if other == index else operand for other, operand in enumerate(self.row.operands)]
        return self.row.derive(operands, derivation, index)

    @property
    def has_free_values(self) -> bool:
        return not self.is_empty and not self.record.random and any(each.is_free for each in self.row.operands)

    def with_values(self, kind: str, calls: Sequence[Call]) -> Group:
        operands = [each.replace(value_kind=kind) if each.is_free else each for each in self.row.operands]
        return Group(self.row.derive(operands, kind), calls, Keep.IF_ACCEPTED)

    @property
    def is_variable(self) -> bool:
        """Whether other sizes and arguments can be derived. A `check` knows only those of its rows."""
        is_as_written = self.omitted >= {"values", "layouts", "errors"}  # as the calls of a captured model are
        has_empty = any(0 in operand.shape for operand in self.row.operands)
        return not (self.record.check or self.record.reads_strides or self.is_big or has_empty or is_as_written)

    @property
    def is_main(self) -> bool:
        return self.row.is_exhaustive or any(operand.names for operand in self.row.operands)

    @cached_property
    def resizer(self) -> Resizer:
        return Resizer(self.record, self.row, self.dtype)

    def varied(self, name: str, operand: int | None, complete: Callable[[], Case | None], size: int = 0) -> Group:
        """The plain call. Its backward and one more call, as far as `size` leaves time for them."""
        case = self.row.derive(self.row.operands, name, operand).replace(is_varied=True)
        chosen = [self.menu.plain, *self.menu.for_kinks[:1] * (size < (2**20 if self.is_lead else LONG))]
        chosen += self.rotation.spaced(*self.menu.for_derived_cases, 1, case.name)[:1] * (0 < size < LONG)
        if LONG < size < 2**20 and self.is_lead and self.rotation.wins(name, 2):
            chosen += self._calls_for_long_operands

        def named() -> Case | None:
            found = complete()
            return found and found.replace(name=case.name, literal=None, is_varied=True)

        return Group(case, chosen, Keep.IF_ACCEPTED, named, size > LONG)

    @cached_property
    def _calls_for_long_operands(self) -> list[Call]:
        """Those that the checks offer only once an operand is long."""
        first, *rest = self.row.operands
        offered = self.menu_of(self.row.derive([first.replace(shape=(*first.shape[:-1], 2 * LONG)), *rest])).others
        return [call for call in offered if call.is_plain and call not in self.menu.turns]

    def promoting(self, case: Case, keep: Keep, *without: str) -> Group:
        """A kernel that converts an operand as it reads it has a dense and a strided version of its own."""
        menu = self.menu_of(case, *without)
        return Group(case, list(dict.fromkeys([*menu.for_promotion, *self.few_kernel_calls(menu, case.name)])), keep)

    @property
    def promoted_operands(self) -> list[int]:
        """Those that have the dtype under test, where there are several to set against each other."""
        indices = [index for index, operand in enumerate(self.row.operands) if operand.dtype is None]
        return indices[:3] if len(indices) > 1 and not self.record.random and not self.is_big else []

    @property
    def resizable_operands(self) -> list[int]:
        pairs = enumerate(self.row.operands[:3])
        return [i for i, o in pairs if o.shape and o.values is None and o.make is None and not o.declares_layout]


class Derivation(NamedTuple):
    name: str  # by which `without` turns it off
    groups: Callable[[Origin], Iterator[Group]]
    cases: Collection[str]  # what it writes after the `+`, up to any `=`
    is_for_error_rows: bool = False
    parts: Sequence[str] = ()  # what else `without` can name
