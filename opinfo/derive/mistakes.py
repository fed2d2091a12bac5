"""A valid row made invalid, as in `+dim_too_high`."""

from collections.abc import Iterator

from opinfo.derive.base import Derivation, Group, Keep, Origin


def _groups(origin: Origin) -> Iterator[Group]:
    row, calls = origin.row, [origin.menu.plain]
    if origin.is_big or not row.operands or not (origin.is_full or origin.rotation.has_turn(2)):
        return
    if type(row.kwargs.get("dim")) is int:
        rank = max(len(row.operands[0].shape), 1)
        for name, dim in (("dim_too_high", rank), ("dim_too_low", -rank - 1)):
            yield Group(row.derive(row.operands, name, dim=dim), calls, Keep.IF_REFUSED)
    for index in filter(None, origin.resizable_operands):
        *outer, last = row.operands[index].shape
        longer = row.operands[index].replace(shape=(*outer, last + 2))
        yield Group(origin.replacing("longer", index, longer), calls, Keep.IF_REFUSED)


DERIVATION = Derivation("errors", _groups, ("dim_too_high", "dim_too_low", "longer"))
