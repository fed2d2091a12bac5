"""Causes as a terminal shows them."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from opinfo.results.causes import Cause
from opinfo.results.text import counted, one_line, some_of

_MESSAGE_LINES = 2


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
        for cause in own:
            yield f"{numbers[cause]:4}. {f'[{cause.backend}] ' * names_backends}{headline(cause)}"
            if not is_brief:
                yield from (f"        {line}" for line in details(cause))
        yield ""


def totals(causes: Sequence[Cause]) -> str:
    return f"{counted(len(causes), 'cause')} of {counted(sum(cause.count for cause in causes), 'failing sample')}"
