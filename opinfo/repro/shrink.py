"""Make a draft smaller and plainer while it fails in the same way."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from opinfo.records import OpInfo
from opinfo.repro.draft import DROPPED, Draft, case_of, plain_arguments
from opinfo.sampling.values import Array
from opinfo.sampling.ways import way

Fails = Callable[[Draft], bool]


def counting(shape: tuple[int, ...]) -> Array:
    """1, 2, 3 and so on, which every dtype holds and a script can write in one line at any size."""
    return np.asarray(np.arange(np.prod(shape, dtype=int)) % 97 + 1).reshape(shape)


def shrink(record: OpInfo, draft: Draft, fails: Fails, seconds: float) -> Draft:
    """Each kind of step is taken for as long as it helps, and all kinds again until none does."""
    deadline, tried = time.monotonic() + seconds, {_key(draft)}
    before = None
    while before is not draft:
        before = draft
        for steps in (
            plainer_calls,
            plainer_layouts,
            fewer_arguments,
            smaller_shapes,
            smaller_arguments,
            plainer_values,
        ):
            pending = steps(record, draft)
            while (candidate := next(pending, None)) is not None and time.monotonic() < deadline:
                if (key := _key(candidate)) not in tried:
                    tried.add(key)
                    if fails(candidate):
                        draft, pending = candidate, steps(record, candidate)
    return draft


def _key(draft: Draft) -> int:
    return hash((draft.way, repr(draft.arguments), *((array.shape, array.tobytes()) for array in draft.arrays)))


def _layout_name(draft: Draft) -> str:
    return draft.way.name.partition("/")[0]


def plainer_calls(record: OpInfo, draft: Draft) -> Iterator[Draft]:
    for call in ("function", draft.way.form):
        if call != draft.way.call:
            yield draft.edit(way=way(_layout_name(draft), call))


def plainer_layouts(record: OpInfo, draft: Draft) -> Iterator[Draft]:
    layout, call = draft.way.layout, draft.way.call
    if layout in ("contiguous", "declared"):
        return
    yield draft.edit(way=way("contiguous", call))
    suffix = "" if draft.way.only is None else f"@{draft.way.only}"
    for part in ("offset", "transposed", "channels_last", "conj"):
        if part in layout and part != layout:
            yield draft.edit(way=way(part + suffix, call))
    if draft.way.only is None and len(draft.arrays) > 1:
        yield from (draft.edit(way=way(f"{layout}@{index}", call)) for index in range(len(draft.arrays)))


def _with_arguments(draft: Draft, changes: dict[int | str, Any]) -> Draft:
    return draft.edit(arguments=tuple((dict(draft.arguments) | changes).items()))


def fewer_arguments(record: OpInfo, draft: Draft) -> Iterator[Draft]:
    keywords = [key for key in plain_arguments(case_of(record, draft)) if isinstance(key, str)]
    return (_with_arguments(draft, {key: DROPPED}) for key in keywords if key not in ("device", "dtype"))


def _smaller(number: int) -> list[int]:
    """Cuts that halve in size, so that a threshold is found in a few dozen steps."""
    return [number - (number >> shift) for shift in range(1, number.bit_length())]


def _swap(value: Any, old: int, new: int) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_swap(item, old, new) for item in value)
    return new if type(value) is int and value == old else value


def _cut(array: Array, dims: list[int], size: int, from_end: bool) -> Array:
    kept = slice(-size, None) if from_end else slice(size)
    return np.asarray(array[tuple(kept if dim in dims else slice(None) for dim in range(array.ndim))])


def smaller_shapes(record: OpInfo, draft: Draft) -> Iterator[Draft]:
    case = case_of(record, draft)
    sized = [(size, i, dim) for i, array in enumerate(draft.arrays) for dim, size in enumerate(array.shape) if size > 1]
    is_index = [operand.dtype is not None and operand.high is not None for operand in case.operands]
    for size in sorted({size for size, _, _ in sized}, reverse=True):
        places = [(index, dim) for other, index, dim in sized if other == size]
        # Dimensions of one size often have to agree, with each other and with arguments such as a shape.
        by_dim = [[place for place in places if place[1] == dim] for dim in sorted({dim for _, dim in places})]
        for new in dict.fromkeys([1, 2, *_smaller(size)]):
            for chosen in (places, *by_dim, *([place] for place in places)) if new < size else ():
                for from_end in (False, True):
                    dims = [[dim for index, dim in chosen if index == i] for i in range(len(draft.arrays))]
                    arrays = [_cut(array, each, new, from_end) for array, each in zip(draft.arrays, dims, strict=True)]
                    yield draft.edit(arrays=tuple(arrays))
                    wrapped = (np.asarray(a % new) if index else a for a, index in zip(arrays, is_index, strict=True))
                    swapped = {key: _swap(value, size, new) for key, value in plain_arguments(case).items()}
                    changes = {key: value for key, value in swapped.items() if value != plain_arguments(case)[key]}
                    yield _with_arguments(draft, changes).edit(arrays=tuple(wrapped))
    if any(array.shape[:1] == (1,) for array in draft.arrays):
        yield draft.edit(arrays=tuple(a.reshape(a.shape[1:]) if a.shape[:1] == (1,) else a for a in draft.arrays))


def _plainer_numbers(value: Any) -> Iterator[Any]:
    if type(value) is int and abs(value) > 1:
        yield from (int(np.sign(value)) * smaller for smaller in (0, 1, *_smaller(abs(value))))
    elif type(value) in (tuple, list):
        for position, item in enumerate(value):
            options = [0] if type(item) is int and abs(item) == 1 else _plainer_numbers(item)
            yield from (type(value)([*value[:position], option, *value[position + 1 :]]) for option in options)


def smaller_arguments(record: OpInfo, draft: Draft) -> Iterator[Draft]:
    for key, value in plain_arguments(case_of(record, draft)).items():
        yield from (_with_arguments(draft, {key: plainer}) for plainer in _plainer_numbers(value))


def _with_array(draft: Draft, index: int, array: Array) -> Draft:
    return draft.edit(arrays=(*draft.arrays[:index], np.asarray(array), *draft.arrays[index + 1 :]))


def free_operands(record: OpInfo, draft: Draft) -> list[int]:
    """Those whose values the row leaves open, so that any others are as valid."""
    original = case_of(record, Draft(draft.record, draft.origin, draft.dtype, draft.way, ())).operands
    return [
        i for i, o in enumerate(original) if not o.fixed and o.low is None and o.high is None and draft.arrays[i].size
    ]


def plainer_values(record: OpInfo, draft: Draft) -> Iterator[Draft]:
    for index in free_operands(record, draft):
        array, plain = draft.arrays[index], counting(draft.arrays[index].shape)
        if array.dtype == bool or np.array_equal(array, plain):
            continue
        yield _with_array(draft, index, plain)
        if array.dtype.kind in "fc":
            with np.errstate(all="ignore"):
                yield from [_with_array(draft, index, np.round(array, digits)) for digits in (0, 1, 3)]
        # Then narrow it down to the elements that matter.
        odd = np.flatnonzero((array != plain).ravel())
        for part in np.array_split(odd, min(len(odd), 8)) if len(odd) > 1 else ():
            mixed = array.copy()
            mixed.flat[part] = plain.flat[part]
            yield _with_array(draft, index, mixed)
