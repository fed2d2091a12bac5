"""A stride of 0 needs values that repeat, so these layouts run on inputs of their own."""

from collections.abc import Iterator

from opinfo.derive.base import Derivation, Group, Keep, Origin
from opinfo.operands.layouts import EXPANDED, expanded_dim


def _groups(origin: Origin) -> Iterator[Group]:
    for layout in EXPANDED:
        if calls := origin.share_of(origin.menu.expanded[layout]):
            operands = list(origin.row.operands)
            for index in origin.menu.operands.taking(layout):
                operands[index] = operands[index].replace(constant_along=expanded_dim(layout, operands[index].shape))
            yield Group(origin.row.derive(operands), calls, Keep.IF_ACCEPTED)


DERIVATION = Derivation("expanded", _groups, ())
