"""The row's call on other kinds of values, as in `+nan`."""

from collections.abc import Iterator

from opinfo.derive.base import Derivation, Group, Origin
from opinfo.operands import values
from opinfo.rotation import PERIOD, hashed


def _gets(origin: Origin, kind: str) -> bool:
    if kind in origin.omitted:
        return False
    if origin.row.is_exhaustive or (origin.is_lead and not origin.is_big and kind in ("nan", "special")):
        return True
    if origin.is_lead:
        return origin.rotation.has_turn(hashed(kind), PERIOD if origin.is_big else 2)
    # What only moves or compares values seldom treats special ones differently from dtype to dtype.
    return origin.rotation.has_turn(hashed(kind), PERIOD * (2 if origin.record.accuracy == "exact" else 1))


def _groups(origin: Origin) -> Iterator[Group]:
    record, menu = origin.record, origin.menu
    if not origin.has_free_values:
        return
    for kind in values.kinds_for(record.accuracy, origin.dtype):
        if _gets(origin, kind):
            calls = [menu.plain, *origin.few_kernel_calls(menu, kind)]
            # Gradients at kinks and in saturation. A norm or a variance of equal values has none.
            has_gradient = kind == "scaled" or (kind == "ties" and record.accuracy != "accumulated")
            calls += menu.for_kinks if has_gradient and origin.is_full and not origin.is_big else []
            yield origin.with_values(kind, calls)


DERIVATION = Derivation("values", _groups, values.KINDS, parts=values.KINDS)
