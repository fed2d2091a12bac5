"""The changes that are made to a row. Each is a guess, and is kept only if the CPU takes it: see `proposing`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import torch

from opinfo.derive import arguments
from opinfo.derive.base import Origin
from opinfo.derive.resizing import Place, Resizer, dimensions_of, is_resizable, numbers_in, with_numbers
from opinfo.operands import layouts
from opinfo.table import dtypes
from opinfo.table.forms import forms_of
from opinfo.table.records import Case, OpInfo, T
from opinfo.tools.explore import promises
from opinfo.tools.repro.candidate import plain_arguments

_MOST_RANK = 9
_FRACTIONS = (0.5, 0.25, 0.1, 0.3, 1 / 3, 0.9, 0.999, 1.0, 1.1, 1.5, 2.0, 2.5, 3.0, 7.3, 20.0, 100.0)
_EXTREMES = {"tiny_arguments": (1e-3, 1e-5, 1e-7, 1e-10, 1e-20), "huge_arguments": (1e3, 7e4, 1e7, 1e10)}
# Parts of the ordinary range, so that nothing is asked that its values could not have been.
_RANGES = ((-4, -0.25), (0.25, 4), (0, 1), (-1, 1))


@dataclass(frozen=True)
class Drawing:
    """What a mutation may draw on."""

    random: Random
    record: OpInfo
    dtype: torch.dtype
    most: int  # elements in one tensor

    def omits(self, case: Case, *names: str) -> bool:
        """Whether the table rules out any of these derivations, and so the mutations that are like them."""
        omitted = {*case.omits, *self.record.without}
        omitted |= set() if promises.may_grow(self.record) else {"sizes", "layouts"}
        omitted |= set() if promises.may_change_arguments(self.record) else {"arguments", "values"}
        return not omitted.isdisjoint(names)

    def size(self, least: int, most: int) -> int:
        """Each power of two is as likely as the next. Most are drawn next to one, where kernels switch."""
        size = round(math.exp(self.random.uniform(math.log(least), math.log(max(least, most)))))
        if size > 8 and self.random.random() < 0.7:
            step = 1 << size.bit_length() - self.random.choice((1, 1, 1, 2, 3))
            return size // step * step + self.random.choice((-1, 0, 0, 1, 1, 1, 2))
        return size

    def small_size(self, case: Case) -> int:
        own = [size for operand in case.operands for size in operand.shape]
        chance = self.random.random()
        return (
            0
            if chance < 0.04
            else 1
            if chance < 0.25
            else self.random.choice(own)
            if chance < 0.35
            else self.size(2, 40)
        )


Mutation = Callable[[Drawing, Case], Case | None]


def elements_in(case: Case) -> int:
    return max((math.prod(operand.shape) for operand in case.operands), default=0)


def with_operands(case: Case, changed: dict[int, T]) -> Case:
    return case.derive([changed.get(index, each) for index, each in enumerate(case.operands)]).replace(error=case.error)


def with_argument(case: Case, key: int | str, value: Any) -> Case:
    if isinstance(key, str):
        return case.replace(kwargs=case.kwargs | {key: value})
    return case.replace(args=(*case.args[:key], value, *case.args[key + 1 :]))


# Sizes.


def _resized(draw: Drawing, case: Case, size: int) -> Case | None:
    if not (places := dimensions_of(case)) or draw.omits(case, "sizes"):
        return None
    place = draw.random.choice(places)
    if size < numbers_in(case)[place] and not promises.may_reshape(draw.record, case):
        return None
    return Resizer(draw.record, case, draw.dtype).resized(place, size, draw.most)


def resize(draw: Drawing, case: Case) -> Case | None:
    """One dimension, and what must move with it."""
    return _resized(draw, case, draw.small_size(case)) if dimensions_of(case) else None


def stretch(draw: Drawing, case: Case) -> Case | None:
    """One dimension gets much of the room that there is."""
    return _resized(draw, case, draw.size(draw.most // 32 if draw.most > 2**15 else 65, draw.most // 2))


def widen(draw: Drawing, case: Case) -> Case | None:
    """Several dimensions at once pass the size of a tile."""
    places, resizer = dimensions_of(case), Resizer(draw.record, case, draw.dtype)
    if draw.omits(case, "sizes"):
        return None
    links = filter(None, map(resizer.link, draw.random.sample(places, min(len(places), draw.random.choice((2, 3, 5))))))
    sizes: dict[Place, int] = {}
    for link in links:
        size = draw.size(max(17, resizer.numbers[min(link.places, key=str)]), 2 * math.isqrt(draw.most))
        for each in (size, size // 2, 17):
            trial = dict.fromkeys(link.places, -(-each // link.step) * link.step) | sizes
            if elements_in(with_numbers(case, trial)) <= draw.most:
                sizes = trial
                break
    is_growth = all(size >= resizer.numbers[place] for place, size in sizes.items())
    return with_numbers(case, sizes) if is_growth else None


def resize_some(draw: Drawing, case: Case) -> Case | None:
    """Any of the numbers that equal one dimension: that makes an operand broadcast, or two sizes part."""
    if not (places := dimensions_of(case)) or not promises.may_reshape(draw.record, case) or draw.omits(case, "sizes"):
        return None
    place, numbers, share = draw.random.choice(places), numbers_in(case), draw.random.choice((0, 0.5, 1))
    equal = [other for other in numbers if numbers[other] == numbers[place] and draw.random.random() < share]
    size = 1 if not share and draw.random.random() < 0.6 else draw.small_size(case)
    return with_numbers(case, dict.fromkeys([place, *equal], size))


# Ranks.


def _ranked_operands(draw: Drawing, case: Case) -> dict[int, T]:
    """All, those of the highest rank, or any."""
    if not promises.may_reshape(draw.record, case) or draw.omits(case, "batches"):
        return {}
    free = {index: operand for index, operand in enumerate(case.operands) if is_resizable(operand)}
    highest, chance = max((len(operand.shape) for operand in free.values()), default=0), draw.random.random()
    if chance < 0.7:
        return {index: each for index, each in free.items() if len(each.shape) >= (highest if chance < 0.4 else 0)}
    return {index: each for index, each in free.items() if draw.random.random() < 0.5}


def _per_dimension(case: Case, rank: int) -> Iterator[tuple[int | str, Any]]:
    """The arguments that may be a shape or an order of dimensions."""
    for key, value in plain_arguments(case).items():
        if type(value) in (tuple, list) and len(value) == rank and all(type(item) is int for item in value):
            yield key, value


def add_dimensions(draw: Drawing, case: Case) -> Case | None:
    chosen, random = _ranked_operands(draw, case), draw.random
    rank = max((len(operand.shape) for operand in chosen.values()), default=_MOST_RANK)
    sizes = [random.choice((1, 2, 2, 3)) for _ in range(random.choice((1, 1, 1, 2, 2, 3, 4)))]
    if rank + len(sizes) > _MOST_RANK:
        return None
    at = 0 if random.random() < 0.6 or any(each.make for each in chosen.values()) else random.randint(0, rank)
    grown = {
        i: each.replace(shape=(*each.shape[:at], *sizes, *each.shape[at:]), names={}) for i, each in chosen.items()
    }
    case = with_operands(case, grown)
    for key, value in _per_dimension(case, rank) if random.random() < 0.5 else ():
        is_order = sorted(value) == list(range(rank))
        new = (
            random.sample(range(rank + len(sizes)), rank + len(sizes))
            if is_order
            else [*value[:at], *sizes, *value[at:]]
        )
        case = with_argument(case, key, type(value)(new))
    return case


def drop_dimension(draw: Drawing, case: Case) -> Case | None:
    if not (chosen := {index: each for index, each in _ranked_operands(draw, case).items() if each.shape}):
        return None
    rank = max(len(operand.shape) for operand in chosen.values())
    return without_dimension(case, chosen, 0 if draw.random.random() < 0.6 else draw.random.randrange(rank))


def without_dimension(case: Case, chosen: dict[int, T], at: int) -> Case:
    def cut(operand: T) -> T:
        strides = operand.strides and (*operand.strides[:at], *operand.strides[at + 1 :])
        return operand.replace(shape=(*operand.shape[:at], *operand.shape[at + 1 :]), strides=strides, names={})

    return with_operands(case, {index: cut(operand) for index, operand in chosen.items()})


def _arguments(case: Case) -> dict[int | str, Any]:
    return dict(enumerate(case.args)) | case.kwargs


def lists_of_tensors(case: Case) -> dict[int | str, Any]:
    lists = {key: value for key, value in _arguments(case).items() if type(value) in (tuple, list) and value}
    return {key: value for key, value in lists.items() if all(type(item) is T for item in value)}


def with_items(case: Case, items: list[int]) -> Case:
    """Lists that are as long as the first list of tensors belong together."""
    length = len(next(iter(lists_of_tensors(case).values())))
    for key, value in _arguments(case).items():
        if type(value) in (tuple, list) and len(value) == length:
            case = with_argument(case, key, type(value)(value[item] for item in items))
    return case


def recount(draw: Drawing, case: Case) -> Case | None:
    """More or fewer tensors in a list."""
    if (
        not (lists := lists_of_tensors(case))
        or not promises.may_reshape(draw.record, case)
        or draw.omits(case, "sizes")
    ):
        return None
    length, count = len(next(iter(lists.values()))), draw.size(1, 9 if draw.most < 2**12 else 140)
    return with_items(case, draw.random.choices(range(length), k=count))


# Arguments.


def derived_argument(draw: Drawing, case: Case) -> Case | None:
    """As a run derives them, which knows the defaults that no row spells out."""
    if draw.omits(case, "arguments") or case.error:
        return None
    groups = list(arguments.DERIVATION.groups(Origin(draw.record, case, draw.dtype)))
    complete = draw.random.choice(groups).complete if groups else None
    found = complete() if complete else None
    return found and found.replace(name=case.name, is_varied=False)


def borrow_arguments(draw: Drawing, case: Case) -> Case | None:
    """Rows show the arguments one at a time, and kernels go wrong where two meet."""
    if not (lenders := list(promises.lenders(draw.record, case, draw.dtype))) or draw.omits(case, "arguments"):
        return None
    lender = draw.random.choice(lenders)
    keys = list(plain_arguments(lender) | plain_arguments(case))
    chosen = [key for key in keys if draw.random.random() < 0.6]
    return promises.with_arguments_of(case, lender, chosen).replace(omits={**case.omits, **lender.omits})


def _other_integer(draw: Drawing, case: Case, old: int) -> int:
    """Near the old one, or small, or measured against a size: within it, at its end, or past it."""
    random, sizes = draw.random, [size for each in case.operands for size in (*each.shape, len(each.shape))] or [old]
    size = random.choice((max(sizes), random.choice(sizes)))
    measured = (random.randint(0, size), size + random.choice((-1, 0, 0, 1)), random.randint(size, 2 * size + 1))
    free = (old + random.choice((-2, -1, 1, 2)), random.randrange(5), draw.size(2, 40), draw.size(2, draw.most // 2))
    return random.choice((*measured, *free))


def _other_float(draw: Drawing, case: Case) -> float:
    extremes = [each for word, numbers in _EXTREMES.items() if not draw.omits(case, word) for each in numbers]
    if draw.dtype in dtypes.INEXACT and draw.random.random() < 0.1:
        return round(draw.random.uniform(0, 3), 2)
    return draw.random.choice([*_FRACTIONS, *extremes * (draw.dtype in dtypes.INEXACT)])


def _other_number(draw: Drawing, case: Case, key: int | str, old: Any) -> Any:
    if type(old) not in (int, float):
        return old
    is_float = type(old) is float or (draw.dtype in dtypes.INEXACT and case.operands and draw.random.random() < 0.05)
    new = abs(_other_float(draw, case) if is_float else _other_integer(draw, case, abs(old)))
    return -new if draw.random.random() < 0.4 and promises.may_be_negative(draw.record, key) else new


def _other_list(draw: Drawing, case: Case, key: int | str, old: Any) -> Any:
    items, random, chance = list(old), draw.random, draw.random.random()
    if chance < 0.1:
        random.shuffle(items)
    elif chance < 0.2:
        del items[-random.choice((1, 2)) :]
    elif chance < 0.35:
        items += [_other_number(draw, case, key, items[-1]) for _ in range(random.choice((1, 2)))]
    else:
        for position in random.sample(range(len(items)), random.choice((1, len(items)))):
            items[position] = _other_number(draw, case, key, items[position])
    return type(old)(items or old)


def change_number(draw: Drawing, case: Case) -> Case | None:
    if not promises.may_change_numbers(draw.record, case) or draw.omits(case, "arguments"):
        return None
    found = {key: value for key, value in plain_arguments(case).items() if _holds_numbers(value)}
    if not found:
        return None
    key, old = draw.random.choice(list(found.items()))
    return with_argument(
        case, key, (_other_list if type(old) in (tuple, list) else _other_number)(draw, case, key, old)
    )


def _holds_numbers(value: Any) -> bool:
    return any(type(item) in (int, float) for item in (value if type(value) in (tuple, list) else [value]))


# Operands.


def _may_repeat(draw: Drawing, case: Case, operand: T) -> bool:
    record, first = draw.record, case.args[0] if case.args else None
    # Only the `expanded` derivation tells a budget that the terms of a sum repeat.
    if record.accuracy == "accumulated" or record.defined or record.invariants or draw.omits(case, "expanded"):
        return False
    is_written = operand.mutated or ("inplace" in forms_of(record) and type(first) is list and operand in first)
    return operand.is_free and not is_written and not record.check


def lay_out(draw: Drawing, case: Case) -> Case | None:
    """Any order of the dimensions, with gaps, an offset or a stride of 0. The calls lay out the other operands."""
    movable = [
        index for index, each in enumerate(case.operands) if each.shape and all(each.shape) and not each.declares_layout
    ]
    if not movable or draw.omits(case, "layouts") or case.error:
        return None
    random = draw.random
    operand = case.operands[index := random.choice(movable)]
    rank = len(operand.shape)
    order = random.sample(range(rank), rank) if random.random() < 0.6 else list(range(rank))
    padded = [size + random.choice((0, 0, 0, 1, 3)) for size in operand.shape]
    step = random.choice((1, 1, 1, 2, 3))
    strides = [stride * step for stride in layouts.dense_strides(padded, order)]
    if random.random() < 0.3 and _may_repeat(draw, case, operand):
        strides[random.randrange(rank)] = 0
    offset = random.choice((0, 0, 1, 2, 4, 5, 16))
    return with_operands(case, {index: operand.replace(strides=tuple(strides), offset=offset, declares_layout=True)})


def narrow_range(draw: Drawing, case: Case) -> Case | None:
    """Values of one sign show a kernel that starts its maximum at zero, or pads with it."""
    free = [index for index, operand in enumerate(case.operands) if operand.is_free]
    if not free or draw.record.domain or draw.dtype not in dtypes.FLOATS or draw.omits(case, "values") or case.error:
        return None
    low, high = draw.random.choice(_RANGES)
    return with_operands(case, {(index := draw.random.choice(free)): case.operands[index].replace(low=low, high=high)})


# With their weights. Those of a small row come first, since the CPU is asked about each.
WHILE_SMALL: dict[Mutation, float] = {
    resize: 3,
    resize_some: 2,
    add_dimensions: 2.5,
    drop_dimension: 1,
    recount: 2,
    derived_argument: 1.5,
    borrow_arguments: 3,
    change_number: 4,
    narrow_range: 0.4,
}
GROWING: dict[Mutation, float] = {stretch: 5, widen: 3, recount: 1, change_number: 1}
