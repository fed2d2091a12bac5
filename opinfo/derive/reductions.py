"""Values on which one element that a long reduction loses shows: `+first`, `+last` and `+signs`."""

from collections.abc import Iterator

from opinfo.derive.base import Derivation, Group, Origin
from opinfo.table.dtypes import FLOATS, HALVES

_ENDS = ("first", "last")
KINDS = (*_ENDS, "signs")
# Among fewer elements, ordinary values show each one.
_LONG = 128


def _groups(origin: Origin) -> Iterator[Group]:
    record, row = origin.record, origin.row
    if origin.dtype not in FLOATS or record.domain or "values" in origin.omitted or not origin.has_free_values:
        return
    kinds: tuple[str, ...] = ()
    if record.accuracy == "accumulated" and origin.dtype in HALVES:  # a wider sum shows any term
        kinds = KINDS
    elif record.accuracy == "exact" and "dim" in row.kwargs and len(row.operands) == 1:  # such as a maximum
        kinds = _ENDS
    if any(size >= _LONG for each in row.operands if each.is_free for size in each.shape):
        yield from (origin.with_values(kind, [origin.menu.plain]) for kind in kinds if kind not in origin.omitted)


DERIVATION = Derivation("reductions", _groups, KINDS, parts=KINDS)
