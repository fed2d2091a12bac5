"""Make a candidate smaller and plainer while it fails in the same way."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from opinfo import ids
from opinfo.operands.values import Array
from opinfo.table.records import OpInfo
from opinfo.tools.repro.candidate import DROPPED, Candidate, case_of, plain_arguments

Fails = Callable[[Candidate], bool]
_Failing = TypeVar("_Failing")


def counting(shape: tuple[int, ...]) -> Array:
    """1, 2, 3 and so on, which every dtype holds and a script can write in one line at any size."""
    return np.asarray(np.arange(np.prod(shape, dtype=int)) % 97 + 1).reshape(shape)


def minimize(
    start: _Failing,
    kinds_of_steps: Sequence[Callable[[_Failing], Iterator[_Failing]]],
    fails: Callable[[_Failing], bool],
    key: Callable[[_Failing], Hashable],
    seconds: float,
) -> _Failing:
    """Each kind of step is taken for as long as it helps, and all kinds again until none does."""
    deadline, tried = time.monotonic() + seconds, {key(start)}
    best, before = start, None
    while before is not best:
        before = best
        for steps in kinds_of_steps:
            pending = steps(best)
            while time.monotonic() < deadline and (other := next(pending, None)) is not None:
                if (known_as := key(other)) not in tried:
                    tried.add(known_as)
                    if fails(other):
                        best, pending = other, steps(other)
    return best


def shrink(record: OpInfo, candidate: Candidate, fails: Fails, seconds: float) -> Candidate:
    kinds = plainer_calls, plainer_layouts, dropped_arguments, smaller_shapes, smaller_arguments, plainer_values
    return minimize(candidate, [partial(steps, record) for steps in kinds], fails, key_of, seconds)


def smaller(number: int) -> list[int]:
    """Ascending, so that the cheap ones come first. Taking the first that fails, again and again, is a binary search.

    Kernels mostly switch at a power of two, and one that is found there needs no search at all.
    """
    shifts = range(number.bit_length())
    round_ones = {1 << shift for shift in shifts} | {(number - 1) >> shift << shift for shift in shifts}
    return sorted(each for each in {*round_ones, *(n + 1 for n in round_ones), number // 2} if 0 < each < number)


def key_of(candidate: Candidate) -> int:
    return hash(
        (candidate.call, repr(candidate.arguments), *((array.shape, array.tobytes()) for array in candidate.arrays))
    )


def plainer_calls(record: OpInfo, candidate: Candidate) -> Iterator[Candidate]:
    call = candidate.call
    for check in ("function", call.check):
        if (plainer := ids.call(call.layout, check, laid_out=call.laid_out)) != call:
            yield candidate.edit(call=plainer)


def plainer_layouts(record: OpInfo, candidate: Candidate) -> Iterator[Candidate]:
    call = candidate.call
    if call.is_plain:
        return
    choices: list[tuple[str, int | None]] = [("contiguous", None)]
    parts = ("offset", "transposed", "channels_last", "conj")
    choices += [(part, call.laid_out) for part in parts if part in call.layout and part != call.layout]
    if call.laid_out is None and len(candidate.arrays) > 1:
        choices += [(call.layout, index) for index in range(len(candidate.arrays))]
    for layout, index in choices:
        yield candidate.edit(call=ids.call(layout, call.check, call.option, laid_out=index, operand=call.operand))


def _with_arguments(candidate: Candidate, changes: dict[int | str, Any]) -> Candidate:
    return candidate.edit(arguments=tuple((dict(candidate.arguments) | changes).items()))


def dropped_arguments(record: OpInfo, candidate: Candidate) -> Iterator[Candidate]:
    keywords = [key for key in plain_arguments(case_of(record, candidate)) if isinstance(key, str)]
    return (_with_arguments(candidate, {key: DROPPED}) for key in keywords if key not in ("device", "dtype"))


def _swap(value: Any, old: int, new: int) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_swap(item, old, new) for item in value)
    return new if type(value) is int and value == old else value


def _cut(array: Array, dims: list[int], size: int, from_end: bool) -> Array:
    kept = slice(-size, None) if from_end else slice(size)
    return np.asarray(array[tuple(kept if dim in dims else slice(None) for dim in range(array.ndim))])


def smaller_shapes(record: OpInfo, candidate: Candidate) -> Iterator[Candidate]:
    case = case_of(record, candidate)
    arguments = plain_arguments(case)
    sized = [
        (size, i, dim) for i, array in enumerate(candidate.arrays) for dim, size in enumerate(array.shape) if size > 1
    ]
    is_index = [operand.dtype is not None and operand.high is not None for operand in case.operands]
    # The longest last: it has the most steps, and they are all tried again whenever another size has changed.
    for size in sorted({size for size, _, _ in sized}):
        places = [(index, dim) for other, index, dim in sized if other == size]
        # Dimensions of one size often have to agree, with each other and with arguments such as a shape.
        by_dim = [[place for place in places if place[1] == dim] for dim in sorted({dim for _, dim in places})]
        for new in smaller(size):
            for chosen in dict.fromkeys(map(tuple, (places, *by_dim, *([place] for place in places)))):
                for from_end in (False, True):
                    dims = [[dim for index, dim in chosen if index == i] for i in range(len(candidate.arrays))]
                    arrays = [
                        _cut(array, each, new, from_end) for array, each in zip(candidate.arrays, dims, strict=True)
                    ]
                    yield candidate.edit(arrays=tuple(arrays))
                    wrapped = (np.asarray(a % new) if index else a for a, index in zip(arrays, is_index, strict=True))
                    swapped = {key: _swap(value, size, new) for key, value in arguments.items()}
                    changes = {key: value for key, value in swapped.items() if value != arguments[key]}
                    yield _with_arguments(candidate, changes).edit(arrays=tuple(wrapped))
    if any(array.shape[:1] == (1,) for array in candidate.arrays):
        yield candidate.edit(
            arrays=tuple(a.reshape(a.shape[1:]) if a.shape[:1] == (1,) else a for a in candidate.arrays)
        )


def _plainer_numbers(value: Any) -> Iterator[Any]:
    if type(value) is int and abs(value) > 1:
        yield from (int(np.sign(value)) * each for each in (0, *smaller(abs(value))))
    elif type(value) in (tuple, list):
        for position, item in enumerate(value):
            options = [0] if type(item) is int and abs(item) == 1 else _plainer_numbers(item)
            yield from (type(value)([*value[:position], option, *value[position + 1 :]]) for option in options)


def smaller_arguments(record: OpInfo, candidate: Candidate) -> Iterator[Candidate]:
    for key, value in plain_arguments(case_of(record, candidate)).items():
        yield from (_with_arguments(candidate, {key: plainer}) for plainer in _plainer_numbers(value))


def _with_array(candidate: Candidate, index: int, array: Array) -> Candidate:
    return candidate.edit(arrays=(*candidate.arrays[:index], np.asarray(array), *candidate.arrays[index + 1 :]))


def free_operands(record: OpInfo, candidate: Candidate) -> list[int]:
    """Those whose values the row leaves open, so that any others are as valid."""
    original = case_of(
        record, Candidate(candidate.record, candidate.origin, candidate.dtype, candidate.call, ())
    ).operands
    return [
        i
        for i, o in enumerate(original)
        if not o.fixed and o.low is None and o.high is None and candidate.arrays[i].size
    ]


def plainer_values(record: OpInfo, candidate: Candidate) -> Iterator[Candidate]:
    for index in free_operands(record, candidate):
        array, plain = candidate.arrays[index], counting(candidate.arrays[index].shape)
        if array.dtype == bool or np.array_equal(array, plain):
            continue
        yield _with_array(candidate, index, plain)
        if array.dtype.kind in "fc":
            with np.errstate(all="ignore"):
                yield from [_with_array(candidate, index, np.round(array, digits)) for digits in (0, 1, 3)]
        # Then narrow it down to the elements that matter.
        odd = np.flatnonzero((array != plain).ravel())
        for part in np.array_split(odd, min(len(odd), 8)) if len(odd) > 1 else ():
            mixed = array.copy()
            mixed.flat[part] = plain.flat[part]
            yield _with_array(candidate, index, mixed)
