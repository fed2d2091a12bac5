"""The sizes of a kernel's call, and the places in its row that move with each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from opinfo.derive.resizing import Place, numbers_in, with_numbers
from opinfo.table.dtypes import INTS
from opinfo.table.records import HIGH, Case, T

Accepts = Callable[[Case], bool]
# A value for each size, in its units.
Values = tuple[int, ...]


class Size(NamedTuple):
    name: str
    # Each holds the size times its factor, as a head holds twice the length of its rotary table.
    places: Mapping[Place, int]
    # By integer operand, a `high` that must shrink with the size but never grows, such as that of lengths.
    limits: Mapping[int, int] = {}

    def shown(self, value: int) -> int:
        return value * next(iter(self.places.values()))


@dataclass(frozen=True)
class Sizes:
    row: Case
    each: tuple[Size, ...]

    def of(self, case: Case) -> Values:
        """What they are in a case of this row."""
        firsts = (next(iter(size.places.items())) for size in self.each)
        return tuple(case.operands[place.operand or 0].shape[place.position] // factor for place, factor in firsts)

    def case(self, values: Values) -> Case:
        numbers: dict[Place, int] = {}
        for size, value in zip(self.each, values, strict=True):
            numbers |= {place: max(value * factor, place.position == HIGH) for place, factor in size.places.items()}
            for operand, high in size.limits.items():
                place = Place(operand, HIGH)
                numbers[place] = min(numbers.get(place, high), high, size.shown(value) + 1)
        case = with_numbers(self.row, numbers)
        return case.derive(list(map(_with_room, case.operands)))

    def with_value(self, values: Values, index: int, value: int) -> Values:
        return (*values[:index], value, *values[index + 1 :])


def _with_room(operand: T) -> T:
    if operand.low is None or operand.high is None or operand.low < operand.high:
        return operand
    return operand.replace(low=operand.high - 1)


def named_sizes(row: Case) -> Sizes:
    """Those that the user's `T`s name. A name that is only a `high` is no size."""
    places: dict[str, dict[Place, int]] = {}
    named = [(Place(i, at), name) for i, operand in enumerate(row.operands) for at, name in operand.names.items()]
    for place, name in sorted(named, key=lambda pair: pair[0].position == HIGH):
        if place.position != HIGH or name in places:
            places.setdefault(name, {})[place] = 1
    return Sizes(row, tuple(Size(name, own) for name, own in places.items()))


def found_sizes(row: Case, labels: Sequence[str], accepts: Accepts) -> Sizes:
    """Equal sizes move together, and with whatever else the reference needs."""
    by_value: dict[int, list[Place]] = {}
    # Offsets count the elements of another operand, and a reference may not notice if they no longer do.
    pinned = {n for o in row.operands if o.values is not None and o.dtype in INTS for n in (*o.shape, *_last(o))}
    for index, operand in enumerate(row.operands):
        for dim, length in enumerate(operand.shape if operand.values is None and not operand.declares_layout else ()):
            if length > 1 and not {length, length + 1} & pinned:
                by_value.setdefault(length, []).append(Place(index, dim))
    arguments = {place: number for place, number in numbers_in(row).items() if place.operand is None}
    found: list[Size] = []
    while by_value:
        for places, unit in _companies(length := min(by_value), by_value, arguments):
            if all(accepts(_scaled(row, places, other)) for other in (2 * unit + 1, 2 * unit + 3)):
                first = next(iter(places))
                found.append(Size(f"{labels[first.operand or 0]}.size({first.position})", places))
                by_value = {value: own for value, own in by_value.items() if places.keys().isdisjoint(own)}
                break
        by_value.pop(length, None)
    found.sort(key=lambda size: next(iter(size.places)))
    return _with_indices(Sizes(row, tuple(found)), accepts)


def _last(operand: T) -> list[int]:
    return list(operand.values[-1:]) if len(operand.shape) == 1 else []


def _scaled(row: Case, places: Mapping[Place, int], value: int) -> Case:
    return with_numbers(row, {place: value * factor for place, factor in places.items()})


def _companies(
    length: int, by_value: Mapping[int, list[Place]], arguments: Mapping[Place, int]
) -> Iterator[tuple[dict[Place, int], int]]:
    """The places that might move with this length, each with its factor, and the size in its units."""
    multiples = [value for value in by_value if value > length and value % length == 0]
    steps = [step for step in (1, 2, 4, 8, 16, 32, 64, 128) if length % step == 0 and step < length]
    groups = [[], *([value] for value in multiples), *[multiples] * (len(multiples) > 1)]
    for step, others in product([*steps, length], groups):
        unit = length // step
        dimensions = {place: value // unit for value in (length, *others) for place in by_value[value]}
        # A reference often ignores a size that it is told, on which the kernel relies. Small numbers are dims.
        told = {place: n // unit for place, n in arguments.items() if n in (length, *others) and n > 3}
        for chosen in [told] * bool(told) + [{}]:
            yield dimensions | chosen, unit


def _with_indices(sizes: Sizes, accepts: Accepts) -> Sizes:
    """Let the range of each integer operand follow the size that it points into."""
    values, each = sizes.of(sizes.row), list(sizes.each)
    for index, operand in enumerate(sizes.row.operands):
        if operand.dtype not in INTS or type(operand.high) is not int or (operand.low or 0) < 0:
            continue
        place = Place(index, HIGH)
        for number, size in enumerate(sizes.each):
            if (length := size.shown(values[number])) < operand.high - 1:
                continue
            doubled = sizes.case(sizes.with_value(values, number, 2 * values[number]))
            is_index = accepts(_filled(doubled, index, 2 * length - 1))
            if is_index and not accepts(_filled(doubled, index, 2 * length)):
                each[number] = each[number]._replace(places={**each[number].places, place: size.shown(1)})
            elif all(own.operand != index for own in size.places):
                each[number] = each[number]._replace(limits={**each[number].limits, index: operand.high})
        if any(place in size.places for size in each):
            each = [size._replace(limits={i: n for i, n in size.limits.items() if i != index}) for size in each]
    # The least of a few random indices or lengths says nothing, and would leave a short dimension no choice.
    lows = {index: 1 for size in each for index in size.limits}
    lows |= {
        place.operand: 0
        for size in each
        for place in size.places
        if place.position == HIGH and place.operand is not None
    }
    operands = [o.replace(low=min(o.low or 0, lows[i])) if i in lows else o for i, o in enumerate(sizes.row.operands)]
    return Sizes(sizes.row.derive(operands), tuple(each))


def _filled(case: Case, index: int, value: int) -> Case:
    return case.derive([o.replace(low=value, high=value + 1) if i == index else o for i, o in enumerate(case.operands)])


def small_values(count: int) -> Values:
    """Distinct where that is cheap, and the last one, mostly the innermost, the largest."""
    return (*[2] * count, 3, 5, 7)[-count:] if count > 2 else (3, 7)[2 - count :]


def starting_values(sizes: Sizes) -> list[Values]:
    """To try in turn, until the reference and the kernel take one."""
    own, count = sizes.of(sizes.row), len(sizes.each)
    if not any(operand.names for operand in sizes.row.operands):
        return [own]
    small = small_values(count)
    # A name may stand for a size that a module's parameters fix.
    fixed = {length for operand in sizes.row.operands if operand.layout for length in operand.shape}
    lengths = sorted({16, 64, 128, 256, *fixed})
    rounder = [(*small[:-many], *[length] * many) for many in range(1, count + 1) for length in lengths]
    return [small, *sorted(rounder, key=sum), *((value,) * count for value in (8, 4, 2, 1))]
