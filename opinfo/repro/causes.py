"""What a shrunk failure depends on. Each claim rests on a run in which that one thing was changed."""

from collections.abc import Callable, Iterator

import numpy as np

from opinfo import dtypes
from opinfo.records import OpInfo
from opinfo.repro import shrink
from opinfo.repro.draft import Attempt, Draft, case_of
from opinfo.source import NoSource, literal

_LAYOUTS = {
    "expanded": "stride 0",
    "expanded_last": "stride 0",
    "gaps": "gaps between elements",
    "offset": "a storage offset",
    "sliced": "rows sliced from wider rows",
    "conj": "a conjugate view",
}
_CALLS = {
    "method": "as a method",
    "operator": "as a Python operator",
    "inplace": "in place",
    "out": "with out=",
    "backward": "in backward",
    "repeat": "after a call on other values",
    "reseed": "when reseeded",
}


def depends_on(record: OpInfo, draft: Draft, attempt: Callable[[Draft], Attempt]) -> str:
    """Such as "only uint8, only with stride 0"."""
    signature = attempt(draft).signature

    def cures(candidates: Iterator[Draft]) -> bool:
        """Whether the first valid candidate no longer fails in this way."""
        outcome = next((each for each in map(attempt, candidates) if each.is_valid), None)
        return outcome is not None and outcome.signature != signature

    found = [_dtypes(record, draft, attempt, signature)]
    way = draft.way
    if cures(shrink.plainer_layouts(record, draft)):
        operand = "" if way.only is None else f" on operand {way.only}"
        found.append(f"only with {_LAYOUTS.get(way.layout, f'a {way.layout} layout')}{operand}")
    if cures(shrink.plainer_calls(record, draft)):
        found.append(f"only {_CALLS[way.form]}" + (f" ({way.call})" if way.call != way.form else ""))
    for candidate in shrink.fewer_arguments(record, draft):
        if cures(iter([candidate])):
            keyword = next(key for key, value in candidate.arguments if (key, value) not in draft.arguments)
            found.append(f"only with {keyword}={_show(case_of(record, draft).kwargs[str(keyword)])}")
    longest = max((size for array in draft.arrays for size in array.shape), default=0)
    if longest > 2 and cures(c for c in shrink.smaller_shapes(record, draft) if _is_just_below(c, draft, longest)):
        found.append(f"only with a dimension of {longest}, not {longest - 1}")
    if any(array.size == 0 for array in draft.arrays):
        found.append("with an empty operand")
    found += _values(record, draft, cures)
    return ", ".join(filter(None, found)) or "nothing that was tried"


def _is_just_below(candidate: Draft, draft: Draft, size: int) -> bool:
    pairs = zip(candidate.arrays, draft.arrays, strict=True)
    return any((new, old) == (size - 1, size) for a, b in pairs for new, old in zip(a.shape, b.shape, strict=False))


def _show(value: object) -> str:
    try:
        return literal(value)
    except NoSource:
        return "..."


def _dtypes(record: OpInfo, draft: Draft, attempt: Callable[[Draft], Attempt], signature: object) -> str:
    allowed = case_of(record, draft).dtypes.intersection(record.dtypes)
    tried = {name: attempt(draft.edit(dtype=name)) for name, dtype in dtypes.BY_NAME.items() if dtype in allowed}
    valid = [name for name, outcome in tried.items() if outcome.is_valid]
    failing = [name for name in valid if tried[name].signature == signature] or [draft.dtype]
    if len(valid) < 2:
        return ""
    return "in every dtype" if failing == valid else f"only {'/'.join(failing)}"


def _values(record: OpInfo, draft: Draft, cures: Callable[[Iterator[Draft]], bool]) -> Iterator[str]:
    for index in shrink.free_operands(record, draft):
        array, plain = draft.arrays[index], shrink.counting(draft.arrays[index].shape)
        arrays = (*draft.arrays[:index], plain, *draft.arrays[index + 1 :])
        if array.dtype != bool and (array != plain).any() and cures(iter([draft.edit(arrays=arrays)])):
            example = np.asarray(array)[array != plain].flat[0].item()
            shown = f"{example:.9g}" if isinstance(example, float) else example
            yield f"only with values such as {shown}" + (f" in operand {index}" if len(draft.arrays) > 1 else "")
