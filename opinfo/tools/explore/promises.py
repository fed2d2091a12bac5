"""What a table promises of a row, and so what a change of the row must keep. Or a right backend would fail on it."""

from collections.abc import Hashable, Iterator
from functools import cache, partial
from typing import Any

import torch

from opinfo.derive.resizing import is_resizable
from opinfo.table import dtypes
from opinfo.table.records import Case, OpInfo, T
from opinfo.tools.explore import traits
from opinfo.tools.repro.candidate import plain_arguments

_NO_CHECK_WHEN_EMPTY = "The CPU may skip its check of the dtypes where an operand is empty."


def is_index(operand: T) -> bool:
    """Whether it holds integers of a dtype of its own that are drawn from a range."""
    return operand.dtype in dtypes.INTS and not operand.fixed and operand.high is not None


def may_reshape(row: Case) -> bool:
    """Indices that are literal, distinct or in order fit the row's own shapes and `dim`, which the CPU cannot see."""
    return all(
        is_resizable(each) or (each.dtype not in dtypes.INTS and each.values is not None) for each in row.operands
    )


def stays_empty(origin: Case, case: Case) -> bool:
    """A row says nothing of the values that an empty operand would need."""
    pairs = zip(origin.operands, case.operands, strict=False)
    return all(0 in operand.shape for before, operand in pairs if 0 in before.shape)


def may_change_numbers(record: OpInfo, row: Case) -> bool:
    """Fixed values are often chosen to suit the arguments, and a record's `check` knows those of its rows."""
    return not record.check and not any(operand.fixed for operand in row.operands)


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
