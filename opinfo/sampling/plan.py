"""Which samples a row yields. docs/checks.md says why these and not the full cross product."""

import math
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import torch

from opinfo import dtypes
from opinfo.records import Case, OpInfo, T
from opinfo.sampling import values
from opinfo.sampling.forms import forms_of, may_take_out
from opinfo.sampling.layouts import EXPANDED, expanded_dim
from opinfo.sampling.ways import Operand, Way, expanded_ways, kernel_ways, takes, way, ways_for

# What `without` can name.
DERIVATIONS = (*values.FLAVOURS, "values", "scalar", "mixed", "errors", "layouts", "expanded", "out", "backward")

_SCALARS = {
    "int": 2,
    "negative_int": -3,
    "float": 0.5,
    "negative_float": -1.5,
    "zero": 0,
    "true": True,
    "complex": 1 + 2j,
}
_DTYPE_ORDER = list(dtypes.BY_NAME.values())
# Past this many elements a sample's cost is its data, not its overhead.
_BIG = 4096
_ROTATION = 4
_WAYS_PER_DERIVED_CASE = 9


class Group(NamedTuple):
    """Samples that share their values, and so their reference."""

    case: Case
    ways: Sequence[Way]
    # What the CPU must do with the case for it to count: a `row` is held to its table.
    keep: Literal["row", "if_accepted", "if_refused", "either"]


def rows_in(record: OpInfo, dtype: torch.dtype) -> list[Case]:
    return [row for row in record.cases if dtype in row.dtypes]


@cache
def _forms(record: OpInfo) -> frozenset[str]:
    forms = {*forms_of(record), "reseed" if record.random else "repeat"}
    if forms_of(record) and may_take_out(record) and not record.reference:
        forms.add("out")
    if not record.random and not record.check:
        forms.add("backward")
    return frozenset(forms)


@cache
def _turn(name: str) -> int:
    return zlib.crc32(name.encode())


class Plan:
    """The groups of one row in one dtype. It depends on no other row."""

    def __init__(self, record: OpInfo, row: Case, dtype: torch.dtype) -> None:
        self.record, self.row, self.dtype = record, row, dtype
        self.omitted = {*record.without, *row.omits}
        self.is_lead = dtype == dtypes.lead(row.dtypes.intersection(record.dtypes))
        self.is_full = self.is_lead or row.is_exhaustive
        size = sum(math.prod(operand.shape) for operand in row.operands)
        self.is_big, self.is_empty = size > _BIG and not row.is_exhaustive, size == 0
        self.turn = _turn(f"{record.id} {row.name}") + _DTYPE_ORDER.index(dtype)
        self.plain = "declared" if any(operand.declares_layout for operand in row.operands) else "contiguous"
        self.forms = _forms(record) - self.omitted
        if not row.args or type(row.args[0]) is not T:
            self.forms -= {"method", "inplace"}
        if "inplace" in row.kwargs:  # the row has made that choice itself
            self.forms -= {"inplace"}
        if row.kwargs or any(type(arg) is not T for arg in row.args[2:]):
            self.forms -= {"operator"}
        self.operands = tuple(map(self._describe, row.operands))
        self.ways = ways_for(self.plain, self.operands, self.forms)

    def __iter__(self) -> Iterator[Group]:
        row = self.row
        if row.is_large:
            yield Group(row, self.ways[:1], "row")
        elif row.error:
            others = [each for each in self.ways if each.name in _error_ways(self.plain)]
            yield Group(row, [self.ways[0], *self._thin(others)], "row")
            yield from self._degenerate_errors()
        else:
            yield Group(row, [self.ways[0], *self._thin(self.ways[1:])], "row")
            yield from self._expanded()
            yield from self._flavoured()
            if not self.is_big and self._tested_operands():
                yield from self._mixed()
                yield from self._scalars()
            if not self.is_big:
                yield from self._mistakes()

    def _describe(self, operand: T) -> Operand:
        dtype = operand.dtype_in(self.dtype)
        is_movable = not operand.declares_layout and "layouts" not in self.omitted
        is_expandable = not (operand.fixed or operand.mutated or "expanded" in self.omitted)
        is_differentiable = operand.grad and not operand.mutated and dtype in dtypes.INEXACT
        return Operand(operand.shape, is_movable, dtype.is_complex, is_expandable, is_differentiable)

    def _has_turn(self, turn: int, period: int = _ROTATION) -> bool:
        return (self.turn + turn) % period == 0

    def _thin(self, ways: Sequence[Way]) -> list[Way]:
        """All of them in the lead dtype, and in each other dtype a different share."""
        wanted = [each for each in ways if each.is_core] if self.is_big else list(ways)
        if self.is_full:
            return wanted
        return [each for each in wanted if (self.turn + each.turn) % _ROTATION == 0]

    def _some(self, choices: Sequence[Any], salt: int) -> Sequence[Any]:
        """All for an exhaustive row; else two in the lead dtype and one in the others, which vary by row."""
        if self.row.is_exhaustive or not choices:
            return choices
        start = (self.turn // _ROTATION + self.turn + salt) % len(choices)
        return [*choices[start:], *choices[:start]][: 2 if self.is_full else 1]

    def _spaced(self, ways: tuple[Way, ...], derivation: str) -> tuple[Way, ...]:
        """A few of the ways for a derived case. They cost far less than its reference."""
        if not ways:
            return ()
        count = 1 if self.is_big or not self.is_lead else _WAYS_PER_DERIVED_CASE
        start = (self.turn + _turn(derivation)) % len(ways)
        return (ways[start:] + ways[:start])[:: len(ways) // count + 1]

    def _expanded(self) -> Iterator[Group]:
        for layout in EXPANDED:
            if ways := self._thin(expanded_ways(layout, self.operands, self.forms)):
                operands = [
                    operand._with(constant_along=expanded_dim(layout, operand.shape))
                    if takes(layout, facts)
                    else operand
                    for operand, facts in zip(self.row.operands, self.operands, strict=True)
                ]
                yield Group(self.row.derive("", operands), ways, "if_accepted")

    def _flavoured(self) -> Iterator[Group]:
        is_free = [not o.fixed and o.dtype is None and o.low is None and o.high is None for o in self.row.operands]
        flavours = list(filter(self._gets, values.flavours_for(self.record.accuracy, self.dtype)))
        if not flavours or not any(is_free) or self.is_empty or self.record.random or "values" in self.omitted:
            return
        others = kernel_ways(self.plain, self.operands, self.forms)
        gradient = [each for each in self.ways if each.name == f"{self.plain}/backward"]
        for flavour in flavours:
            ways = [self.ways[0], *self._spaced(others, flavour)]
            # Gradients at kinks and in saturation. A norm or a variance of equal values has none.
            has_gradient = flavour == "scaled" or (flavour == "ties" and self.record.accuracy != "accumulated")
            ways += gradient if has_gradient and self.is_full and not self.is_big else []
            operands = [
                o._with(flavour=flavour) if free else o for o, free in zip(self.row.operands, is_free, strict=True)
            ]
            yield Group(self.row.derive(flavour, operands), ways, "if_accepted")

    def _gets(self, flavour: str) -> bool:
        if flavour in self.omitted:
            return False
        if self.row.is_exhaustive or (self.is_lead and not self.is_big and flavour in ("nan", "special")):
            return True
        if self.is_lead:
            return self._has_turn(_turn(flavour), _ROTATION if self.is_big else 2)
        # What only moves or compares values seldom treats special ones differently from dtype to dtype.
        return self._has_turn(_turn(flavour), _ROTATION * (2 if self.record.accuracy == "exact" else 1))

    def _tested_operands(self) -> list[int]:
        """Those that have the dtype under test, where there are several to set against each other."""
        indices = [index for index, operand in enumerate(self.row.operands) if operand.dtype is None]
        return indices[:3] if len(indices) > 1 and not self.record.random else []

    def _replacing(self, suffix: str, index: int, replacement: Any) -> Case:
        operands = [replacement if other == index else operand for other, operand in enumerate(self.row.operands)]
        return self.row.derive(f"{suffix}@{index}", operands)

    def _promoting_ways(self, case: Case, forms: frozenset[str]) -> list[Way]:
        """A kernel that converts an operand as it reads it has a dense and a strided version of its own."""
        plain = [way(self.plain, call) for call in ("function", "operator", "inplace") if call in forms]
        others = kernel_ways(self.plain, tuple(map(self._describe, case.operands)), forms)
        names = {each.name for each in plain}
        return plain + [each for each in self._spaced(others, case.name) if each.name not in names]

    def _mixed(self) -> Iterator[Group]:
        # Changing the first of two operands would repeat the test of the partner dtype.
        indices = [] if "mixed" in self.omitted else self._tested_operands()
        indices = indices[1:] if len(indices) == 2 else indices
        pairs = [(index, dtype) for dtype in _DTYPE_ORDER if dtype != self.dtype for index in indices]
        for index, dtype in self._some(pairs, 0):
            case = self._replacing(dtypes.name_of(dtype), index, self.row.operands[index]._with(mixed_dtype=dtype))
            yield Group(case, self._promoting_ways(case, self.forms - {"operator"}), "either")

    def _scalars(self) -> Iterator[Group]:
        record = self.record
        if "scalar" in self.omitted or record.accuracy == "accumulated" or record.invariants or record.check:
            return
        if any(operand.on_cpu for operand in self.row.operands):  # a scalar could replace the only one on the device
            return
        indices = [index for index in self._tested_operands() if not self.row.operands[index].mutated]
        # A complex scalar would turn a half into complex32, which torch hardly supports.
        kinds = [kind for kind in _SCALARS if kind != "complex" or self.dtype not in dtypes.HALVES]
        pairs = [(index, kind) for kind in kinds for index in indices]
        for index, kind in self._some(pairs, 1):
            case = self._replacing(kind, index, _SCALARS[kind])
            forms = self.forms if index else self.forms - {"inplace"}
            yield Group(case, self._promoting_ways(case, forms), "if_accepted")

    def _mistakes(self) -> Iterator[Group]:
        """A valid row made invalid."""
        row = self.row
        if "errors" in self.omitted or not row.operands or not (self.is_full or self._has_turn(2)):
            return
        if type(row.kwargs.get("dim")) is int:
            rank = max(len(row.operands[0].shape), 1)
            for suffix, dim in (("dim_too_high", rank), ("dim_too_low", -rank - 1)):
                yield Group(row.derive(suffix, row.operands, dim=dim), self.ways[:1], "if_refused")
        for index, operand in enumerate(row.operands[:3]):
            if index and operand.shape and _is_resizable(operand):
                longer = operand._with(shape=(*operand.shape[:-1], operand.shape[-1] + 2))
                yield Group(self._replacing("longer", index, longer), self.ways[:1], "if_refused")

    def _degenerate_errors(self) -> Iterator[Group]:
        """An error row again with empty and 0-dim operands, where an early return may skip the check."""
        row = self.row
        if "errors" in self.omitted or not (self.is_full or self._has_turn(2)):
            return
        resizable = [index for index, o in enumerate(row.operands[:3]) if o.shape and _is_resizable(o)]
        for index in resizable:
            operand = row.operands[index]
            shapes = {"empty": (0, *operand.shape[1:]), "empty_last": (*operand.shape[:-1], 0), "0dim": ()}
            for suffix, shape in shapes.items():
                if shape != operand.shape and (suffix != "empty_last" or len(shape) > 1):
                    yield Group(self._replacing(suffix, index, operand._with(shape=shape)), self.ways[:1], "if_refused")
        if len(resizable) > 1:
            emptied = [o._with(shape=(0, *o.shape[1:])) if i in resizable else o for i, o in enumerate(row.operands)]
            yield Group(row.derive("empty", emptied), self.ways[:1], "if_refused")


def _is_resizable(operand: T) -> bool:
    return operand.values is None and operand.make is None and not operand.declares_layout


def _error_ways(plain: str) -> tuple[str, ...]:
    return (f"{plain}/method", f"{plain}/operator", f"{plain}/inplace", "gaps/function")
