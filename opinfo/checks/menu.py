"""The calls that the checks offer on one set of operands, sorted by what they are good for."""

from collections.abc import Iterator
from enum import Flag, auto
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from opinfo import ids
from opinfo.ids import Call
from opinfo.operands.layouts import CONJUGATE, EXPANDED, Shape, expanded_dim, geometry
from opinfo.rotation import hashed, ring_and_rest

if TYPE_CHECKING:
    from opinfo.checks.base import Check

# Operands past this many are laid out only together with the rest.
ALONE_LIMIT = 5
# Calls that need a reference of their own take their turn together, and so share it.
_TURNS_OF_LAYOUTS = {"expanded": 1, "expanded_last": 3}


class For(Flag):
    """Where a call runs, beside an ordinary row."""

    NOTHING_ELSE = 0
    BIG_ROWS = auto()  # it is worth its cost on many elements
    ERROR_ROWS = auto()
    DERIVED_CASES = auto()  # it reaches a kernel of its own, and needs no reference but the plain call's
    PROMOTION = auto()  # every case with mixed dtypes or a scalar gets it
    KINKS = auto()  # values at which a derivative jumps or saturates get it

    def when(self, condition: bool) -> "For":
        return self if condition else For.NOTHING_ELSE


Offer = tuple[Call, For]


class Operand(NamedTuple):
    """What choosing calls needs to know of a tensor argument."""

    shape: Shape
    is_movable: bool  # its row does not fix its layout
    is_complex: bool
    is_expandable: bool
    is_differentiable: bool

    def takes(self, layout: str) -> bool:
        if not self.is_movable or geometry(layout, self.shape) is None:
            return False
        return self.is_expandable if layout in EXPANDED else self.is_complex or layout not in CONJUGATE


class Operands:
    def __init__(self, plain: str, each: tuple[Operand, ...]) -> None:
        self.plain, self.each = plain, each
        self._taking: dict[str, list[int]] = {}

    def taking(self, layout: str) -> list[int]:
        """The operands that can have this layout."""
        if layout not in self._taking:
            found = [index for index, operand in enumerate(self.each) if operand.takes(layout)]
            shapes = [self.each[index].shape for index in found if layout == "expanded_last"]
            repeats_expanded = shapes and all(expanded_dim(layout, s) == expanded_dim("expanded", s) for s in shapes)
            self._taking[layout] = [] if repeats_expanded else found
        return self._taking[layout]

    def together(self, layout: str, check: str, option: str = "") -> list[Call]:
        """The call with this layout on all operands that take it, if any does."""
        return [ids.call(layout, check, option)] if self.taking(layout) else []

    def alone(self, layout: str, check: str) -> list[Call]:
        """The calls with this layout on each operand alone, if several take it."""
        takers = self.taking(layout)
        return [ids.call(layout, check, laid_out=index) for index in takers[:ALONE_LIMIT] if len(takers) > 1]


class Menu:
    def __init__(self, operands: Operands, checks: "tuple[Check, ...]") -> None:
        self.operands, self.plain = operands, ids.call(operands.plain, "function")
        self.turns: dict[Call, int] = {}  # a call's place in the rotation among dtypes
        offers: list[Offer] = []
        for check in checks:
            for offer in check.offers(operands):
                call = offer[0]
                self.turns[call] = check.turn if check.turn is not None else _turn_of(call)
                offers.append(offer)

        def good_for(use: For) -> Iterator[Call]:
            return (call for call, uses in offers if use in uses)

        self.others = [call for call in self.turns if call != self.plain and call.layout not in EXPANDED]
        self.expanded = {layout: [call for call in self.turns if call.layout == layout] for layout in EXPANDED}
        self.for_big_rows = frozenset(good_for(For.BIG_ROWS))
        self.for_error_rows, self.for_kinks = list(good_for(For.ERROR_ROWS)), list(good_for(For.KINKS))
        self.for_promotion = list(good_for(For.PROMOTION))
        self.for_derived_cases = ring_and_rest(list(good_for(For.DERIVED_CASES)))


def _turn_of(call: Call) -> int:
    return _TURNS_OF_LAYOUTS.get(call.layout, hashed(call.text))


@lru_cache(maxsize=4096)
def menu_for(plain: str, operands: tuple[Operand, ...], checks: "tuple[Check, ...]") -> Menu:
    return Menu(Operands(plain, operands), checks)
