"""Say what a run of a kernel's table checked, what the kernel refused, and what was left out."""

from collections.abc import Iterator

from opinfo import ids
from opinfo.results.text import counted, one_line, some_of
from opinfo.tools.check.hosting import REFUSED
from opinfo.tools.check.rows import EXTRAS, size_in
from opinfo.tools.check.running import Run

_MOST_REFUSALS = 5


def checked(run: Run) -> Iterator[str]:
    subject, abilities = run.rows.subject, run.rows.abilities
    by_dtype = {dtype: [*t.passed, *(each.sample for each in t.failures)] for dtype, t in run.tallies.items()}
    samples = [sample for own in by_dtype.values() for sample in own]
    has_dtype = not all(operand.dtype for operand in subject.sizes.row.operands)
    where = f" in {', '.join(dtype for dtype, own in by_dtype.items() if own)}" * (has_dtype and bool(samples))
    yield f"{counted(len(samples), 'sample')}{where}, with the accuracy of an {subject.record.accuracy} result"
    varied = set(filter(None, map(size_in, samples)))
    for index, size in enumerate(subject.sizes.each):
        if values := sorted(size.shown(value) for own, value in varied if own == index):
            yield f"{size.name} at {counted(len(values), 'size')} from {values[0]:,} to {values[-1]:,}"
    calls = {ids.parse(sample).call for sample in samples}
    if layouts := sorted({call.layout for call in calls if not call.is_plain}):
        yield f"the layouts {', '.join(layouts)}"
    if backward := [
        dtype for dtype, own in by_dtype.items() if any(ids.parse(s).call.check == "backward" for s in own)
    ]:
        operands = ", ".join(subject.labels[index] for index in sorted(abilities.gradients))
        whose = "" if abilities.has_own_backward else ", as autograd derives them, at one size"
        yield f"the gradients of {operands} in {', '.join(backward)}{whose}"


def refused(run: Run) -> Iterator[str]:
    """By message. Messages that differ only in their numbers are one."""
    groups: dict[str, tuple[str, dict[str, None]]] = {}
    for dtype, tally in run.tallies.items():
        for left in tally.left_out:
            if left.why == REFUSED:
                what = (
                    _what_sets_apart(run, left.name)
                    if tally.checked or not ids.parse(left.name).call.is_plain
                    else dtype
                )
                groups.setdefault("".join(filter(str.isalpha, left.detail)), (left.detail, {}))[1][what] = None
    for message, whats in list(groups.values())[:_MOST_REFUSALS]:
        yield f"{some_of([what for what in whats if what] or ['some calls'], 4)}: {one_line(message).rstrip(': ')}"
    if len(groups) > _MOST_REFUSALS:
        yield f"others, with {len(groups) - _MOST_REFUSALS} more messages"


def _what_sets_apart(run: Run, name: str) -> str:
    sample, subject = ids.parse(name), run.rows.subject
    if not sample.call.is_plain:
        return sample.call.layout
    if sample.call.option:
        return f"{sample.call.option} incoming gradients"
    if varied := size_in(name):
        size = subject.sizes.each[varied[0]]
        return f"{size.name}={size.shown(varied[1])}"
    return sample.case.derivation or sample.case.row * (sample.case.row in {case.name for case in subject.rows})


def not_checked(run: Run) -> Iterator[str]:
    subject, rows = run.rows.subject, run.rows
    yield from (*subject.notes, *rows.abilities.notes)
    if not subject.sizes.each:
        yield 'other sizes, since none was found that can change; name them, as in T("B", "N")'
    if lost := {left.detail for t in run.tallies.values() for left in t.left_out if "no gradient" in left.detail}:
        yield f"some gradients, since {min(lost)}"
    slow = [*run.too_slow, *["some of the larger sizes in some dtypes"] * bool(run.skipped)]
    if slow:
        yield f"{'; '.join(slow)}, to save time (thorough=True runs them)"
    if extras := tuple(extra for extra in EXTRAS if extra not in rows.also):
        yield f"what also={extras} would add"
