"""What a shrunk failure depends on. Each claim rests on a run in which that one thing was changed."""

from collections.abc import Callable, Iterator

import numpy as np

from opinfo.checks import CHECKS
from opinfo.table import dtypes
from opinfo.table.records import OpInfo
from opinfo.tools.repro import shrink
from opinfo.tools.repro.candidate import Attempt, Candidate, case_of
from opinfo.tools.source import NoSource, literal

_LAYOUTS = {
    "expanded": "stride 0",
    "expanded_last": "stride 0",
    "gaps": "gaps between elements",
    "offset": "a storage offset",
    "sliced": "rows sliced from wider rows",
    "conj": "a conjugate view",
}


def depends_on(
    record: OpInfo,
    candidate: Candidate,
    attempt: Callable[[Candidate], Attempt],
    otherwise: str = "nothing that was tried",
) -> str:
    """Such as "only uint8, only with stride 0"."""
    signature = attempt(candidate).signature

    def cures(candidates: Iterator[Candidate]) -> bool:
        """Whether the first valid candidate no longer fails in this way."""
        outcome = next((each for each in map(attempt, candidates) if each.is_valid), None)
        return outcome is not None and outcome.signature != signature

    found = [_dtypes(record, candidate, attempt, signature)]
    call = candidate.call
    if cures(shrink.plainer_layouts(record, candidate)):
        operand = "" if call.laid_out is None else f" on operand {call.laid_out}"
        found.append(f"only with {_LAYOUTS.get(call.layout, f'a {call.layout} layout')}{operand}")
    if cures(shrink.plainer_calls(record, candidate)):
        name = call.call_names[1]
        found.append(f"only {CHECKS[call.check].phrase}" + (f" ({name})" if name != call.check else ""))
    for other in shrink.dropped_arguments(record, candidate):
        if cures(iter([other])):
            keyword = next(key for key, value in other.arguments if (key, value) not in candidate.arguments)
            found.append(f"only with {keyword}={_show(case_of(record, candidate).kwargs[str(keyword)])}")
    longest = max((size for array in candidate.arrays for size in array.shape), default=0)
    if longest > 2 and cures(
        c for c in shrink.smaller_shapes(record, candidate) if _is_just_below(c, candidate, longest)
    ):
        found.append(f"only with a dimension of {longest}, not {longest - 1}")
    if any(array.size == 0 for array in candidate.arrays):
        found.append("with an empty operand")
    found += _values(record, candidate, cures)
    return ", ".join(filter(None, found)) or otherwise


def _is_just_below(other: Candidate, candidate: Candidate, size: int) -> bool:
    pairs = zip(other.arrays, candidate.arrays, strict=True)
    return any((new, old) == (size - 1, size) for a, b in pairs for new, old in zip(a.shape, b.shape, strict=False))


def _show(value: object) -> str:
    try:
        return literal(value)
    except NoSource:
        return "..."


def _dtypes(record: OpInfo, candidate: Candidate, attempt: Callable[[Candidate], Attempt], signature: object) -> str:
    allowed = case_of(record, candidate).dtypes.intersection(record.dtypes)
    tried = {name: attempt(candidate.edit(dtype=name)) for name, dtype in dtypes.BY_NAME.items() if dtype in allowed}
    valid = [name for name, outcome in tried.items() if outcome.is_valid]
    failing = [name for name in valid if tried[name].signature == signature] or [candidate.dtype]
    if len(valid) < 2:
        return ""
    return "in every dtype" if failing == valid else f"only {'/'.join(failing)}"


def _values(record: OpInfo, candidate: Candidate, cures: Callable[[Iterator[Candidate]], bool]) -> Iterator[str]:
    for index in shrink.free_operands(record, candidate):
        array, plain = candidate.arrays[index], shrink.counting(candidate.arrays[index].shape)
        arrays = (*candidate.arrays[:index], plain, *candidate.arrays[index + 1 :])
        if array.dtype != bool and (array != plain).any() and cures(iter([candidate.edit(arrays=arrays)])):
            example = np.asarray(array)[array != plain].flat[0].item()
            shown = f"{example:.9g}" if isinstance(example, float) else example
            yield f"only with values such as {shown}" + (f" in operand {index}" if len(candidate.arrays) > 1 else "")
