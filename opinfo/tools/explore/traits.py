"""What sets a call apart, coarsely. The traits that a shrunk row has and its origin lacks are what a fault needs."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from opinfo import ids
from opinfo.table.records import Case
from opinfo.tools.repro.candidate import plain_arguments

_LEAST_LONG, _MOST_RANK = 16, 9


class Trait(NamedTuple):
    word: str  # for people: a word of its own, or an argument's name
    detail: object = None
    is_of_argument: bool = False


Traits = frozenset[Trait]


def _passed(number: float, least: int = 1) -> Iterator[int]:
    """The powers of two that it reaches, so that a larger number has all the traits of a smaller one."""
    return (1 << shift for shift in range(least.bit_length() - 1, int(min(number, 2**62)).bit_length()))


def _of_operands(case: Case) -> Iterator[Trait]:
    shapes = [operand.shape for operand in case.operands]
    yield from (Trait("operands", count) for count in _passed(len(shapes), 4))
    if len(set(shapes)) > 1:
        yield Trait("shapes_differ")
    for index, operand in enumerate(case.operands):
        rank, length = len(operand.shape), max(math.prod(operand.shape) // 64, *operand.shape, 0)
        yield from (Trait("rank", (min(index, 3), rank > other, other)) for other in range(_MOST_RANK))
        yield from (Trait("long", size) for size in _passed(length, _LEAST_LONG))
        yield from (Trait(word) for word, size in (("empty", 0), ("size_1", 1)) if size in operand.shape)
        if operand.declares_layout:
            yield Trait("strides", 0 in (operand.strides or ()))
        if operand.dtype is None and (operand.low is not None or operand.high is not None):
            yield Trait("range")


def _of_value(value: Any) -> Iterator[object]:
    if type(value) in (tuple, list):
        yield "length", len(value)
        for item in value:
            yield from _of_value(item)
    elif type(value) in (int, float):
        yield type(value).__name__
        yield "nan" if math.isnan(value) else "zero" if value == 0 else "negative" if value < 0 else "positive"
        if value and not math.isnan(value):
            yield from (("at least", size) for size in _passed(abs(value), 2))
            yield from (("at most", 1 / size) for size in _passed(1 / abs(value), 2))
    else:
        yield repr(value)


def of_argument(key: int | str, value: Any) -> Traits:
    word = key if isinstance(key, str) else f"arg{key}"
    return frozenset(Trait(word, detail, is_of_argument=True) for detail in _of_value(value))


def of_case(case: Case) -> Traits:
    return frozenset(_of_operands(case)).union(*(of_argument(*each) for each in plain_arguments(case).items()))


def of_sample(sample: str) -> Traits:
    """What its name adds to the plain call of its row."""
    case, call = ids.parse(sample)
    words = case.derivation, "" if call.is_plain else call.layout, "" if call.check == "function" else call.check
    return frozenset(Trait(word) for word in words if word) | {Trait(call.name) for _ in call.option[:1]}


def words(traits: Traits) -> list[str]:
    return sorted({trait.word for trait in traits})
