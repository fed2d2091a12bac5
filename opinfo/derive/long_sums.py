"""Values on which one term that is lost from a long half-precision sum shows: `+ends` and `+signs`."""

from collections.abc import Iterator

from opinfo.derive.base import Derivation, Group, Origin
from opinfo.table.dtypes import HALVES

KINDS = ("ends", "signs")
# Of fewer terms, ordinary values show each one.
_LONG = 128


def _groups(origin: Origin) -> Iterator[Group]:
    record, row = origin.record, origin.row
    if origin.dtype not in HALVES or record.accuracy != "accumulated" or record.domain or "values" in origin.omitted:
        return
    if origin.has_free_values and any(size >= _LONG for each in row.operands if each.is_free for size in each.shape):
        yield from (origin.with_values(kind, [origin.menu.plain]) for kind in KINDS if kind not in origin.omitted)


DERIVATION = Derivation("long_sums", _groups, KINDS, parts=KINDS)
