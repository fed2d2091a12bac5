"""One dimension at another size, with whatever must move with it. `+size1=1025@0` sets `size(1)` of operand 0."""

from collections.abc import Iterator
from functools import partial

from opinfo.derive.base import LONG, Derivation, Group, Origin
from opinfo.derive.resizing import Place, dimensions_of
from opinfo.table.dtypes import HALVES
from opinfo.table.records import Case

# Just past where kernels switch or overflow, but for two that suit every vector width. Each has the odds that a
# dimension gets it: of a main row in its lead dtype, of a main row in another dtype, and of any other row.
_ODDS = {
    0: (1, 8, 6),
    1: (1, 8, 1),
    17: (2, 8, 16),
    64: (1, 6, 16),
    129: (1, 6, 16),
    1024: (2, 16, 32),
    1025: (1, 6, 24),
    2**15 + 1: (12, 96, 0),
    2**16 + 1: (1, 64, 64),
}
_MILLION = 2**20 + 1


def most_elements(size: int) -> int:
    """For a tensor with a dimension of this size. Room for a square of 129, and for two lines of a long one."""
    return max(20_000, 3 * size)


def odds_for(origin: Origin, odds: tuple[int, int, int]) -> int:
    """Zero for never. Half dtypes have vector kernels of their own, and so get twice their share."""
    main, in_other_dtype, other_row = odds
    if origin.is_lead:
        return main if origin.is_main else other_row
    return in_other_dtype // (1 + (origin.dtype in HALVES)) if origin.is_main else 0


def _part(size: int) -> str:
    return "long" if size > LONG else "sizes" if size > 1 else f"size_{size}"


def _resized(origin: Origin, place: Place, size: int) -> Case | None:
    resizer = origin.resizer
    return resizer.resized(place, size, most_elements(size)) if resizer.is_first_of_link(place) else None


def _groups(origin: Origin) -> Iterator[Group]:
    if not origin.is_variable or not (origin.is_lead or origin.is_main):
        return
    operands = origin.row.operands
    # An operand that has the shape of an earlier one mostly moves with it.
    shapes = [operand.shape for operand in operands]
    places = [place for place in dimensions_of(origin.row) if shapes.index(shapes[place.operand or 0]) == place.operand]
    for size, odds in _ODDS.items():
        if (chance := odds_for(origin, odds)) and _part(size) not in origin.omitted:
            for place in places:
                name = f"size{place.position}={size}"
                is_new = shapes[place.operand or 0][place.position] != size
                if is_new and origin.rotation.wins(f"{name}@{place.operand}", chance):
                    yield origin.varied(name, place.operand, partial(_resized, origin, place, size), size)
    # Millions are cheap only where there is one vector, and nothing to work out in float64.
    is_cheap = origin.record.accuracy == "exact" and places == [Place(0, 0)] and "long" not in origin.omitted
    has_flag = any(value is True for value in origin.row.kwargs.values())  # which mostly picks another kernel
    if is_cheap and origin.is_lead and (origin.is_main or has_flag):
        yield origin.varied(f"size0={_MILLION}", 0, partial(_resized, origin, places[0], _MILLION), _MILLION)


DERIVATION = Derivation("sizes", _groups, [f"size{dim}" for dim in range(16)], parts=["long", "size_0", "size_1"])
