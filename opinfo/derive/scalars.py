"""A Python scalar in place of one operand, as in `+negative_int@1`."""

from collections.abc import Iterator

from opinfo.derive.base import Derivation, Group, Keep, Origin
from opinfo.table import dtypes

_SCALARS = {
    "int": 2,
    "negative_int": -3,
    "float": 0.5,
    "negative_float": -1.5,
    "zero": 0,
    "true": True,
    "complex": 1 + 2j,
}


def _groups(origin: Origin) -> Iterator[Group]:
    record, operands = origin.record, origin.row.operands
    if record.accuracy == "accumulated" or record.invariants or record.check:
        return
    if any(operand.on_cpu for operand in operands):  # a scalar could replace the only one on the device
        return
    indices = [index for index in origin.promoted_operands if not operands[index].mutated]
    # A complex scalar would turn a half into complex32, which torch hardly supports.
    kinds = [kind for kind in _SCALARS if kind != "complex" or origin.dtype not in dtypes.HALVES]
    for kind, index in origin.some([(kind, index) for kind in kinds for index in indices], salt=1):
        without = () if index else ("inplace",)
        yield origin.promoting(origin.replacing(kind, index, _SCALARS[kind]), Keep.IF_ACCEPTED, *without)


DERIVATION = Derivation("scalar", _groups, _SCALARS)
