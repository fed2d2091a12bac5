"""An error row again with empty and 0-dim operands, where an early return may skip the check."""

from collections.abc import Iterator

from opinfo.derive.base import Derivation, Group, Keep, Origin


def _groups(origin: Origin) -> Iterator[Group]:
    row, calls, resizable = origin.row, [origin.menu.plain], origin.resizable_operands
    if not (origin.is_full or origin.rotation.has_turn(2)):
        return
    for index in resizable:
        operand = row.operands[index]
        shapes = {"empty": (0, *operand.shape[1:]), "empty_last": (*operand.shape[:-1], 0), "0dim": ()}
        for name, shape in shapes.items():
            if shape != operand.shape and (name != "empty_last" or len(shape) > 1):
                yield Group(origin.replacing(name, index, operand.replace(shape=shape)), calls, Keep.IF_REFUSED)
    if len(resizable) > 1:
        emptied = [o.replace(shape=(0, *o.shape[1:])) if i in resizable else o for i, o in enumerate(row.operands)]
        yield Group(row.derive(emptied, "empty"), calls, Keep.IF_REFUSED)


DERIVATION = Derivation("errors", _groups, ("empty", "empty_last", "0dim"), is_for_error_rows=True)
