"""An operator of one vector on every value of a half dtype: `+every`."""

from collections.abc import Iterator

from opinfo.derive.base import Derivation, Group, Keep, Origin
from opinfo.operands.values import every_value
from opinfo.table.dtypes import HALVES

# As far as `+scaled` goes, for a row that has no defined result on huge values.
_MODERATE = 120


def _groups(origin: Origin) -> Iterator[Group]:
    record, row = origin.record, origin.row
    if origin.dtype not in HALVES or not row.is_exhaustive or not origin.has_free_values:
        return
    if record.accuracy == "accumulated" or record.invariants or record.check or origin.omitted & {"values", "special"}:
        return
    if [len(operand.shape) for operand in row.operands] == [1] and not row.operands[0].declares_layout:
        limit = _MODERATE if origin.omitted & {"wide", "extreme"} else None
        operand = row.operands[0].replace(shape=every_value(origin.dtype, limit).shape, value_kind="every", high=limit)
        yield Group(row.derive([operand], "every"), [origin.menu.plain], Keep.IF_POINTWISE)


DERIVATION = Derivation("every", _groups, ["every"])
