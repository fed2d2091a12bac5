"""What a table promises of a row, and so what a change of the row must keep. Or a right backend would fail on it."""

import math
from collections.abc import Hashable, Iterator
from functools import cache, partial
from typing import Any

import torch

from opinfo.derive.resizing import numbers_in
from opinfo.table import dtypes
from opinfo.table.records import HIGH, Case, OpInfo, T, substitute
from opinfo.tools.explore import traits
from opinfo.tools.repro.candidate import plain_arguments

_NO_CHECK_WHEN_EMPTY = "The CPU may skip its check of the dtypes where an operand is empty."
_HUGE, _NO_GRADIENT_WHEN_HUGE = 1000, "A huge factor magnifies the rounding errors of a gradient without bound."


def is_index(operand: T) -> bool:
    """Whether it holds integers of a dtype of its own that are drawn from a range."""
    return operand.dtype in dtypes.INTS and not operand.fixed and operand.high is not None


def may_grow(record: OpInfo) -> bool:
    """An operator that reads strides reaches elements, and lets them overlap, by its row's very numbers."""
    return not record.reads_strides


def may_reshape(record: OpInfo, row: Case) -> bool:
    """Beyond growing. Indices that are literal, distinct or in order fit the row's own shapes and `dim`, which the CPU
    cannot see. A record's `check` knows the ranks of its rows, and may need as many elements."""
    is_tied = any(operand.fixed and operand.dtype in dtypes.INTS for operand in row.operands)
    return may_change_arguments(record) and not is_tied


def may_change_arguments(record: OpInfo) -> bool:
    return may_grow(record) and not record.check


def _sizes_beside(case: Case, index: int) -> set[int]:
    return {number for place, number in numbers_in(case).items() if place.operand != index and place.position != HIGH}


def keeps_ranges(origin: Case, case: Case) -> bool:
    """A range of indices that ended at one of the call's sizes still does, since not every kernel checks it."""
    for index, (before, operand) in enumerate(zip(origin.operands, case.operands, strict=False)):
        was_tied = is_index(before) and before.high in _sizes_beside(origin, index)
        if was_tied and 0 not in operand.shape and operand.high not in _sizes_beside(case, index):
            return False
    return True


def stays_empty(origin: Case, case: Case) -> bool:
    """A row says nothing of the values that an empty operand would need."""
    pairs = zip(origin.operands, case.operands, strict=False)
    return all(0 in operand.shape for before, operand in pairs if 0 in before.shape)


def may_change_numbers(record: OpInfo, row: Case) -> bool:
    """Fixed values are often chosen to suit the arguments."""
    return may_change_arguments(record) and not any(operand.fixed for operand in row.operands)


def _identity(value: Any) -> Hashable:
    """Equal for functions that one factory made from equal arguments."""
    if isinstance(value, partial):
        return _identity(value.func), repr(value.args), repr(value.keywords)
    cells = getattr(value, "__closure__", None) or ()
    return getattr(value, "__code__", None) or repr(value), *(repr(cell.cell_contents) for cell in cells)


def _demands(operand: T, dtype: torch.dtype) -> Hashable:
    """What a row needs of this operand, beside a shape. None if any values will do."""
    if operand.is_free and operand.grad and not operand.mutated and not operand.on_cpu:
        return None
    bounds = None if is_index(operand) else (operand.low, operand.high)
    options = operand.fixed, operand.grad, operand.mutated, operand.on_cpu
    return bounds, options, operand.dtype and operand.dtype_in(dtype), _identity(operand.make), repr(operand.values)


def lenders(record: OpInfo, row: Case, dtype: torch.dtype) -> Iterator[Case]:
    """The rows whose arguments this one may take: they need nothing of their operands that it does not give."""
    own = [_demands(operand, dtype) for operand in row.operands]
    for other in record.cases:
        is_alike = dtype in other.dtypes and not other.error and other.result_on_cpu == row.result_on_cpu
        # An empty row gets away with what no other could.
        if is_alike and all(all(operand.shape) for operand in other.operands):
            needed = enumerate(_demands(operand, dtype) for operand in other.operands)
            if all(demand is None or own[index : index + 1] == [demand] for index, demand in needed):
                yield other


@cache
def _traits_of_rows(record: OpInfo) -> list[tuple[Case, traits.Traits]]:
    return [(row, traits.of_case(row)) for row in record.cases if not row.error]


@cache
def may_be_negative(record: OpInfo, key: int | str) -> bool:
    """The CPU accepts much that means nothing, such as a negative epsilon."""
    sign = traits.of_argument(key, -1) - traits.of_argument(key, 1)
    return "dim" in str(key) or any(sign <= known for _, known in _traits_of_rows(record))


def floats_in(case: Case) -> set[float]:
    leaves: list[Any] = []
    substitute((case.args, tuple(case.kwargs.values())), iter(case.operands), leaves.append)
    return {leaf for leaf in leaves if type(leaf) is float and math.isfinite(leaf)}


def inherit(record: OpInfo, origin: Case, case: Case, dtype: torch.dtype) -> Case | None:
    """A case that has become like other rows leaves out what they do. None if only other dtypes have its arguments."""
    omits = dict(case.omits)
    for trait in traits.of_case(case) - traits.of_case(origin):
        alike = [row for row, known in _traits_of_rows(record) if trait in known]
        if trait.is_of_argument and alike and not any(dtype in row.dtypes for row in alike):
            return None
        for row in alike:
            omits |= row.omits
    if len(case.operands) > 1 and any(0 in operand.shape for operand in case.operands):
        omits.setdefault("mixed", _NO_CHECK_WHEN_EMPTY)
    if any(abs(number) >= _HUGE for number in floats_in(case) - floats_in(origin)):
        omits.setdefault("backward", _NO_GRADIENT_WHEN_HUGE)
    if any(0 in (operand.strides or ()) for operand in case.operands):
        omits.setdefault("forward", "A tangent cannot be laid out with a stride of 0.")
    return case.replace(omits=dict(sorted(omits.items())))


def with_arguments_of(case: Case, lender: Case, keys: list[int | str]) -> Case:
    """A keyword that the lender lacks is dropped, and so are positions past its last."""
    lent, own = plain_arguments(lender), plain_arguments(case)
    args, kwargs = list(case.args), dict(case.kwargs)
    for key in keys:
        if isinstance(key, str) and key in lent and (key in own or key not in kwargs):
            kwargs[key] = lent[key]
        elif isinstance(key, str) and key in own and key not in lender.kwargs:
            del kwargs[key]
        elif isinstance(key, int) and key in lent and (key in own or key == len(args)):
            args[key : key + 1] = [lent[key]]
        elif isinstance(key, int) and key in own and len(lender.args) <= key == len(args) - 1:
            del args[key]
    return case.replace(args=tuple(args), kwargs=kwargs)
