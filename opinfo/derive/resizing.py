"""Give a row other sizes. Which of its sizes and arguments must move together is found by asking the CPU."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain, combinations, count, islice
from typing import Any, NamedTuple

import torch

from opinfo.operands.inputs import Built, Inputs
from opinfo.result import Result
from opinfo.table.dtypes import INTS
from opinfo.table.forms import reference_function
from opinfo.table.records import HIGH, Case, OpInfo, T, substitute

# How many sets of places are tried for one dimension.
_MOST_TRIES = 24
_ELEMENTS_PER_OUTPUT = 128


class Place(NamedTuple):
    """Where a row holds a number: a dimension or the `high` of an operand, or else the so-manyth int argument."""

    operand: int | None
    position: int


class Link(NamedTuple):
    """Places that hold one size."""

    places: frozenset[Place]
    step: int  # the size must be a multiple of this, as channels are of groups
    power: int  # the largest output grows with this power of the size
    is_simple: bool  # whether the outputs have the size itself or do not change, as for a batch or a reduced dimension


def is_resizable(operand: T) -> bool:
    """Not so for literals, nor for indices that must be distinct or in order."""
    is_made_data = operand.make is not None and not isinstance(operand.dtype, torch.dtype)
    return operand.values is None and not operand.declares_layout and (is_made_data or not operand.fixed)


def dimensions_of(case: Case) -> list[Place]:
    """Those whose size can change."""
    operands = enumerate(case.operands)
    return [Place(index, dim) for index, each in operands if is_resizable(each) for dim in range(len(each.shape))]


def numbers_in(case: Case) -> dict[Place, int]:
    found = {place: case.operands[place.operand or 0].shape[place.position] for place in dimensions_of(case)}
    for index, operand in enumerate(case.operands):
        if type(operand.high) is int and not operand.fixed and (operand.dtype or HIGH in operand.names):
            found[Place(index, HIGH)] = operand.high
    leaves: list[Any] = []
    substitute((case.args, tuple(case.kwargs.values())), iter(case.operands), leaves.append)
    return found | {Place(None, index): leaf for index, leaf in enumerate(leaves) if type(leaf) is int}


def with_numbers(case: Case, numbers: Mapping[Place, int]) -> Case:
    def resize(index: int, operand: T) -> T:
        shape = tuple(numbers.get(Place(index, dim), size) for dim, size in enumerate(operand.shape))
        high = numbers.get(Place(index, HIGH), operand.high)
        return operand if (shape, high) == (operand.shape, operand.high) else operand.replace(shape=shape, high=high)

    operands, leaves = map(resize, count(), case.operands), count()
    everything = case.args, tuple(case.kwargs.values())
    args, values = substitute(everything, operands, lambda leaf: numbers.get(Place(None, next(leaves)), leaf))
    return case.replace(args=args, kwargs=dict(zip(case.kwargs, values, strict=True)), literal=None)


def largest(result: Result) -> int:
    """The elements of the largest output, or what so many outputs cost as much as."""
    return max([_ELEMENTS_PER_OUTPUT * (len(result.leaves) - 1), *(leaf.numel() for leaf in result.leaves)])


def _sizes_in(result: Result) -> set[int]:
    return {size for leaf in result.leaves for size in leaf.shape}


class Resizer:
    """For one valid row in one dtype. It calls the CPU on small cases, which may crash it, so only a worker may ask."""

    def __init__(self, record: OpInfo, row: Case, dtype: torch.dtype) -> None:
        self._record, self._row, self._dtype = record, row, dtype
        self._links: dict[Place, Link | None] = {}
        self._built: Built = {}

    @cached_property
    def numbers(self) -> dict[Place, int]:
        return numbers_in(self._row)

    @cached_property
    def own_result(self) -> Result | None:
        return self.result_of(self._row)

    def result_of(self, case: Case) -> Result | None:
        """None if the CPU refuses the case."""
        try:
            inputs = Inputs(self._record, case, self._dtype, built=self._built)
            return None if inputs.is_undefined else inputs.evaluate(reference_function(self._record), inputs.tensors)
        except Exception:
            return None

    def link(self, place: Place) -> Link | None:
        """What moves with a dimension. None if it cannot move."""
        if place not in self._links:
            self._links[place] = self._search(place)
        return self._links[place]

    def _name_at(self, place: Place) -> str | None:
        return None if place.operand is None else self._row.operands[place.operand].names.get(place.position)

    def _search(self, place: Place) -> Link | None:
        size, own = self.numbers[place], self.own_result
        # An operand that cannot follow may be tied to the size all the same, and the CPU need not check that.
        stuck = (
            each.shape[place.position : place.position + 1] for each in self._row.operands if not is_resizable(each)
        )
        if own is None or not size or (size > 1 and (size,) in stuck):
            return None
        found = None
        for places in islice(self._companies(place), _MOST_TRIES):
            link = self._tried(places, size, own)
            if link and link.is_simple:
                return link
            found = link if link and (not found or len(link.places) < len(found.places)) else found
        return found

    def _tried(self, places: frozenset[Place], size: int, own: Result) -> Link | None:
        for step, other in ((1, 2 * size + 1), (size, 3 * size))[: 1 + (size > 1)]:
            if result := self.result_of(with_numbers(self._row, dict.fromkeys(places, other))):
                growth = math.log(max(largest(result), 1) / max(largest(own), 1), other / size)
                power = max(math.ceil(growth - 0.5), int(growth > 0))
                new_sizes = _sizes_in(result) - _sizes_in(own) - {other}
                return Link(places, step, power, power <= 1 and not new_sizes)
        return None

    def _companies(self, place: Place) -> Iterator[frozenset[Place]]:
        """The sets of places that might move with this one, likeliest first."""
        name = self._name_at(place)
        equal = [other for other, number in self.numbers.items() if number == self.numbers[place] and other != place]
        sure = {place, *(other for other in equal if name and self._name_at(other) == name)}
        unsure = [other for other in equal if not self._name_at(other)]
        # Indices reach the far end of a dimension only if their range follows it.
        highs = {other for other in unsure if other.position == HIGH and other.operand != place.operand}
        unsure = [other for other in unsure if other.position != HIGH]
        # Sizes equally far from the end mostly belong together, and so does the length of a weight or a bias. These
        # come first, since a CPU that does not check it may corrupt its heap.
        aligned = tuple(
            other for other in unsure if self._from_end(other) == self._from_end(place) or self._is_vector(other)
        )
        others = (chosen for many in range(len(unsure) + 1) for chosen in combinations(unsure, many))
        for chosen in chain([aligned], (chosen for chosen in others if chosen != aligned)):
            yield frozenset({*sure, *chosen, *highs})
            if highs:
                yield frozenset({*sure, *chosen})

    def _from_end(self, place: Place) -> int | None:
        return None if place.operand is None else len(self._row.operands[place.operand].shape) - place.position

    def _is_vector(self, place: Place) -> bool:
        return place.operand is not None and len(self._row.operands[place.operand].shape) == 1

    def is_first_of_link(self, place: Place) -> bool:
        """Whether it moves with no earlier dimension."""
        equal = (other for other in dimensions_of(self._row) if self.numbers[other] == self.numbers[place])
        return not any((link := self.link(other)) and place in link.places for other in equal if other < place)

    def _cuts_off_indices(self, link: Link, size: int) -> bool:
        """Not every CPU kernel checks that its indices still fit."""
        own = self.numbers[next(iter(link.places))]
        return any(
            size < end <= own for index, end in self._index_ends.items() if Place(index, HIGH) not in link.places
        )

    @cached_property
    def _index_ends(self) -> dict[int, int]:
        tensors = Inputs(self._record, self._row, self._dtype, built=self._built).tensors
        pairs = enumerate(zip(self._row.operands, tensors, strict=True))
        return {i: int(tensor.max()) + 1 for i, (each, tensor) in pairs if each.dtype in INTS and tensor.numel()}

    def resized(self, place: Place, size: int, most: int) -> Case | None:
        """The row with this size, or the next that it can have. Other sizes shrink until no operand has over `most`
        elements, and no output over twice that. None if that cannot be done."""
        if (link := self.link(place)) is None or self.own_result is None or self._cuts_off_indices(link, size):
            return None
        size = -(-size // link.step) * link.step
        if not size and any(other.position == HIGH for other in link.places):
            return None  # an index must have something to point at
        moved = dict.fromkeys(link.places, size)
        shrunk: dict[Place, int] = {}
        growth, output = (size / self.numbers[place]) ** link.power, largest(self.own_result)
        shrinkings = self._shrinkings(link)
        while True:
            case = with_numbers(self._row, shrunk | moved)
            if max(output * growth / 2, *(math.prod(operand.shape) for operand in case.operands)) <= most:
                return case
            if (smaller := next(shrinkings, None)) is None:
                return None
            shrunk, output = smaller

    def _shrinkings(self, kept: Link) -> Iterator[tuple[dict[Place, int], int]]:
        """Ever smaller sizes that the CPU accepts, each with the size of the largest output."""
        numbers: dict[Place, int] = {}
        for size in (2, 1):
            for place in sorted(dimensions_of(self._row), key=lambda place: -self.numbers[place]):
                is_larger = place not in kept.places and numbers.get(place, self.numbers[place]) > size
                if is_larger and (link := self.link(place)) and link.step == 1 and not link.places & kept.places:
                    trial = numbers | dict.fromkeys(link.places, size)
                    is_safe = not self._cuts_off_indices(link, size)
                    if is_safe and (result := self.result_of(with_numbers(self._row, trial))):
                        numbers = trial
                        yield numbers, largest(result)
