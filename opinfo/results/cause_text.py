"""Causes as a terminal shows them."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from opinfo.results.causes import Cause, Harm
from opinfo.results.text import counted, one_line, some_of

_MESSAGE_LINES = 2
_INDENT = " " * 8


def headline(cause: Cause) -> str:
    return f"{one_line(cause.title, 400)}; {cause.extent}"


def details(cause: Cause) -> Iterator[str]:
    test, sample, group = example = cause.example
    if (cause.kernel and cause.operators != [test.op]) or len(cause.operators) > 1:
        yield f"operators: {some_of(cause.operators, 8)}"
    yield f"sample: {test.record} in {test.dtype}, {sample}"
    if group.blame and group.blame.call and group.blame.sample == sample:
        yield f"kernel: {one_line(group.blame.call, 300)}"
    yield from (f"  {one_line(line, 240)}" for line in group.message.splitlines()[:_MESSAGE_LINES])
    if reasons := cause.reasons:
        yield f"expected{' in part' if cause.unexpected else ''}: {one_line(reasons[0], 240)}"
    yield f"rerun: {example.rerun}"
    yield f"repro: {example.repro}"


def lines(causes: Sequence[Cause], is_brief: bool = False) -> Iterator[str]:
    """Numbered, under a heading for each harm. The causes must be ranked."""
    names_backends = len({cause.backend for cause in causes}) > 1
    numbers = {cause: number for number, cause in enumerate(causes, 1)}
    for harm, own in groupby(causes, lambda cause: cause.harm):
        yield f"{harm.label}:"
        for cause, *others in _alike(own) if is_brief and harm >= Harm.MISSING_CHECK else zip(own):
            yield f"{numbers[cause]:4}. {f'[{cause.backend}] ' * names_backends}{headline(cause)}"
            if others:
                subjects = one_line(", ".join(other.subject for other in others), 100_000)
                yield from textwrap.wrap(
                    f"likewise: {subjects}", 120, initial_indent=_INDENT, subsequent_indent=_INDENT
                )
            if not is_brief:
                yield from (_INDENT + line for line in details(cause))
        yield ""


def _alike(causes: Iterable[Cause]) -> Iterable[Sequence[Cause]]:
    """Hundreds of kernels may lack one dtype or one check. One that unlocks several operators keeps its own line."""
    groups: dict[object, list[Cause]] = {}
    for cause in causes:
        key = cause if cause.unlocks > 1 else (cause.backend, cause.finding, cause.condition)
        groups.setdefault(key, []).append(cause)
    return groups.values()


def totals(causes: Sequence[Cause]) -> str:
    return f"{counted(len(causes), 'cause')} of {counted(sum(cause.count for cause in causes), 'failing sample')}"
