"""Take a failing mutant back towards its origin. Its tensors stay described, so it keeps its row's promises."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

from opinfo import ids
from opinfo.derive.resizing import dimensions_of, is_resizable, numbers_in, with_numbers
from opinfo.operands import layouts
from opinfo.table import dtypes
from opinfo.table.lookup import FoundTable
from opinfo.table.records import HIGH, Case, OpInfo
from opinfo.tools.explore import mutations, promises, traits
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.repro.candidate import plain_arguments
from opinfo.tools.repro.shrink import minimize, smaller
from opinfo.tools.source import NoSource

_NAMES_TO_TRY = 12


class Point(NamedTuple):
    """One sample of a row."""

    row: Case
    case: ids.CaseId  # of which only the derivation and its operand count
    call: ids.Call

    @property
    def sample(self) -> str:
        call = self.call
        if call.is_plain:
            plain = "declared" if any(operand.declares_layout for operand in self.row.operands) else "contiguous"
            call = ids.call(plain, call.check, call.option, operand=call.operand)
        return str(ids.SampleId(self.case._replace(row=self.row.name), call))


class Shrinker:
    def __init__(self, record: OpInfo, mutant: Mutant) -> None:
        self._record, self._mutant = record, mutant
        self._origin = FoundTable(record).row(mutant.origin)

    def point(self, mutant: Mutant, sample: str) -> Point:
        return Point(mutant.row(self._record), *ids.parse(sample))

    def mutant(self, point: Point) -> Mutant | None:
        """With what the rows that it is like now leave out. None if they rule it out."""
        with suppress(NoSource):
            if row := promises.inherit(self._record, self._origin, point.row, dtypes.BY_NAME[self._mutant.dtype]):
                return self._mutant.holding(self._record, row)
        return None

    def gained(self, row: Case) -> traits.Traits:
        """Over its origin. A length that is left after shrinking is needed, whether the origin had it or not."""
        return traits.of_case(row) - {trait for trait in traits.of_case(self._origin) if trait.word != "long"}

    def shrink(self, start: Point, fails: Callable[[Point], bool], seconds: float) -> Point:
        def of_rows(steps: Callable[[Case], Iterator[Case]]) -> Callable[[Point], Iterator[Point]]:
            return lambda point: (point._replace(row=_restrided(row)) for row in steps(self._loosened(point.row)))

        def undone_at_once(point: Point) -> Iterator[Point]:
            if point is start:
                yield point._replace(row=point.row.replace(args=self._origin.args, kwargs=self._origin.kwargs))

        rows = self._undone_arguments, self._fewer_tensors, self._fewer_dimensions, self._smaller_sizes
        kinds = [undone_at_once, _plainer_samples, self._plainer_operands, *(of_rows(steps) for steps in rows)]
        kinds.append(of_rows(self._smaller_numbers))
        return minimize(start, kinds, fails, lambda point: (self.mutant(point), point.sample), seconds)

    def named(self, point: Point) -> Iterator[Point]:
        """Under names that say what was changed. The values and the samples of a row follow from its name, so not
        each of them fails. First without `exhaustive`, which makes a row costly."""
        stem = "_".join([self._origin.name[:60], *traits.words(self.gained(point.row))[:3]])[:110]
        text = repr((self.mutant(point._replace(row=point.row.replace(name=stem))), point.call))
        for is_exhaustive, salt in product((False, True), range(_NAMES_TO_TRY)):
            name = f"{stem}_{zlib.crc32(text.encode(), salt) % 16**4:04x}"
            yield point._replace(row=point.row.replace(name=name, is_exhaustive=is_exhaustive))

    def _loosened(self, row: Case) -> Case:
        """Strides that a mutation chose suit any smaller shape, so they need not hold the shape as a row's own do."""
        if any(operand.declares_layout for operand in self._origin.operands):
            return row
        loose = {index: operand.replace(declares_layout=False) for index, operand in enumerate(row.operands)}
        return mutations.with_operands(row, loose)

    # The steps.

    def _plainer_operands(self, point: Point) -> Iterator[Point]:
        row, own = point.row, self._origin.operands
        for index, operand in enumerate(row.operands):
            before = own[min(index, len(own) - 1)]
            if before.is_free and not operand.is_free:
                yield point._replace(row=mutations.with_operands(row, {index: operand.replace(low=None, high=None)}))
            if operand.declares_layout and not before.declares_layout:
                dense = operand.replace(strides=None, offset=0, declares_layout=False)
                plain, call = point._replace(row=mutations.with_operands(row, {index: dense})), point.call
                yield plain
                # A layout that has a name is one that expectations can speak of.
                for layout in (*layouts.STRIDED, *layouts.EXPANDED) if call.is_plain else ():
                    for only in (index, None):
                        named = ids.call(layout, call.check, call.option, laid_out=only, operand=call.operand)
                        yield plain._replace(call=named)

    def _undone_arguments(self, row: Case) -> Iterator[Case]:
        keys = list(plain_arguments(row) | plain_arguments(self._origin))
        return (promises.with_arguments_of(row, self._origin, [key]) for key in reversed(keys))

    def _fewer_tensors(self, row: Case) -> Iterator[Case]:
        if (lists := mutations.lists_of_tensors(row)) and promises.may_reshape(self._record, row):
            length = len(next(iter(lists.values())))
            for count in smaller(length):
                for first in (0, length - count):
                    yield mutations.with_items(row, list(range(first, first + count)))

    def _fewer_dimensions(self, row: Case) -> Iterator[Case]:
        ranks = [len(operand.shape) for operand in self._origin.operands]
        grown = {
            index: operand
            for index, operand in enumerate(row.operands)
            if is_resizable(operand) and len(operand.shape) > ranks[min(index, len(ranks) - 1)]
        }
        rank = max((len(operand.shape) for operand in grown.values()), default=0)
        for at in range(1 if any(operand.make for operand in grown.values()) else rank):
            for chosen in (grown, *({index: operand} for index, operand in list(grown.items())[:3])):
                cut = mutations.without_dimension(row, chosen, at)
                yield cut
                yield from _with_dims_after(cut, at, rank)

    def _smaller_sizes(self, row: Case) -> Iterator[Case]:
        """Towards 2, also from below: a size of 0 or 1 is a case of its own, and stays only if it is needed."""
        numbers, dimensions = numbers_in(row), dimensions_of(row)
        own = numbers_in(self._origin)
        for size in sorted({numbers[place] for place in dimensions} - {2}):
            equal = [place for place in numbers if numbers[place] == size]
            sized = [place for place in equal if place.operand is not None]
            shaped = [place for place in sized if place.position != HIGH]
            ends = [len(row.operands[place.operand or 0].shape) - place.position for place in shaped]
            aligned = ([p for p, other in zip(shaped, ends, strict=True) if other == end] for end in sorted(set(ends)))
            choices = list(dict.fromkeys(map(tuple, (equal, sized, shaped, *aligned, *([p] for p in shaped[:6])))))
            least = 2 if promises.may_reshape(self._record, row) else max(own.get(place, size) for place in shaped)
            may_grow = size < 2 and not any(operand.strides for operand in row.operands)
            sizes = [2] if may_grow else sorted(each for each in {*smaller(size), least} if each < size)
            for new, places in product([each for each in sizes if each >= least], choices):
                yield with_numbers(row, dict.fromkeys(places, new))

    def _smaller_numbers(self, row: Case) -> Iterator[Case]:
        own = plain_arguments(self._origin)
        for key, value in plain_arguments(row).items() if promises.may_change_numbers(self._record, row) else ():
            yield from (mutations.with_argument(row, key, each) for each in _plainer(value, own.get(key)))


def _restrided(row: Case) -> Case:
    strided = [index for index, operand in enumerate(row.operands) if operand.strides or operand.offset]
    return mutations.with_operands(row, {i: row.operands[i].replace(declares_layout=True) for i in strided})


def _plainer(value: Any, own: Any) -> Iterator[Any]:
    if type(value) is int and value != own:
        yield from (each if value > 0 else -each for each in smaller(abs(value)))
    elif type(value) in (tuple, list) and value != own:
        owns = own if type(own) in (tuple, list) and len(own) == len(value) else [None] * len(value)
        for position, (item, before) in enumerate(zip(value, owns, strict=True)):
            for option in [before] * (before not in (None, item)) + list(_plainer(item, before)):
                yield type(value)([*value[:position], option, *value[position + 1 :]])


def _with_dims_after(row: Case, at: int, rank: int) -> Iterator[Case]:
    """Arguments that named a later dimension, or had an item for each, follow the loss of one."""
    for key, value in plain_arguments(row).items():
        if type(value) is int and (at < value < rank or -rank <= value < at - rank):
            yield mutations.with_argument(row, key, value - 1 if value > 0 else value + 1)
        elif type(value) in (tuple, list) and len(value) == rank:
            yield mutations.with_argument(row, key, type(value)([*value[:at], *value[at + 1 :]]))


def _plainer_samples(point: Point) -> Iterator[Point]:
    call = point.call
    if point.case.derivation:
        yield point._replace(case=ids.CaseId(point.row.name))
    for check in ("function", call.check):
        yield point._replace(call=ids.call(call.layout, check, laid_out=call.laid_out))
    yield point._replace(call=ids.call("contiguous", call.check, call.option, operand=call.operand))
