"""What `opinfo.compare` returns, and how it reads."""

import os
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from opinfo.outcomes import NEAR
from opinfo.tools.model.calls import Call
from opinfo.tools.model.drift import Drift
from opinfo.tools.model.saving import call_source

# With right kernels, a rounding that tips one ReLU the other way can move a gradient by some percent.
_GRADIENT_LIMIT = 0.25
_IN_FULL = 5
_IN_A_LINE = 30


@dataclass(frozen=True, repr=False)
class ModelResult:
    """Each list of calls is in the order in which they were made. docs/models.md explains them."""

    model: str
    backend: str
    calls: int  # all that touched the device
    wrong: list[Call]
    inaccurate: list[Call]
    missing: list[Call]
    fallbacks: list[Call]
    unchecked: list[Call]
    outputs: list[Drift]
    gradients: list[Drift]
    stopped: str = ""  # the error that ended the backend's run, if one did
    note: str = ""

    @property
    def _unexplained(self) -> bool:
        limits = (self.outputs, NEAR), (self.gradients, _GRADIENT_LIMIT)
        return not self.wrong and any(each.is_beyond(limit) for drifts, limit in limits for each in drifts)

    @property
    def ok(self) -> bool:
        return not (self.wrong or self.missing or self.stopped or self._unexplained or self._is_empty)

    @property
    def _is_empty(self) -> bool:
        return self.calls <= len({call.number for call in (*self.unchecked, *self.fallbacks)})

    def __bool__(self) -> bool:
        """So that `assert opinfo.compare(...)` can fail."""
        return self.ok

    def save(self, folder: str | os.PathLike[str]) -> list[tuple[Path, Path]]:
        """Save each wrong call that is not like an earlier one."""
        return [call.save(folder) for call in self.wrong if call.evidence and call.evidence.number == call.number]

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, ("\n".join(part) for part in self._parts())))

    def _parts(self) -> Iterator[Iterator[str] | Sequence[str]]:
        yield [f"{self.model} on {self.backend}: {self._verdict()}"]
        yield [self.stopped]
        yield self._wrong_calls()
        yield _by_kernel("Missing kernels", self.missing)
        yield _by_kernel("Kernels that fall back to the CPU", self.fallbacks)
        yield _by_kernel("Inaccurate, but not enough to be wrong", self.inaccurate)
        yield _by_kernel("Not compared", self.unchecked)
        yield self._drifts()
        yield [self.note]

    def _verdict(self) -> str:
        counts = {"wrong": self.wrong, "missing": self.missing, "on the CPU": self.fallbacks}
        counts |= {"inaccurate": self.inaccurate, "not compared": self.unchecked}
        found = ", ".join(f"{len(calls):,} {word}" for word, calls in counts.items() if calls)
        text = f"{'ok' if self.ok else 'NOT ok'}. {_calls(self.calls)}: {found or 'none wrong'}."
        if self._unexplained:
            text += " Its results are far from the CPU's, and no call that was compared explains that."
        return text + " No call on the device was compared." * self._is_empty

    def _wrong_calls(self) -> Iterator[str]:
        """The first calls of the first kernels in full, and then a line for each."""
        if self.wrong:
            yield "Wrong calls, in order:"
        shown: set[str] = set()
        for position, call in enumerate(self.wrong):
            if call.op not in shown or position < _IN_FULL:
                yield f"  call {call.number}: {call.title}"
                yield textwrap.indent("\n".join(filter(None, [call.source, call_source(call), call.message])), "    ")
            elif position < _IN_A_LINE:
                yield f"  call {call.number}: {call.title}  {call.source}".rstrip()
            shown.add(call.op)
        if len(self.wrong) > _IN_A_LINE:
            yield f"  `.wrong` holds all {len(self.wrong):,}."

    def _drifts(self) -> Iterator[str]:
        rows = [(each.name, each) for each in _worst(self.outputs, 5)]
        rows += [(f"gradient of {each.name}", each) for each in _worst(self.gradients, 3)]
        if not rows:
            return
        is_wide = all(each.cpu_error is not None for _, each in rows)
        heading = f"Relative error against {'float64' if is_wide else 'the CPU'}"
        width, own = max(len(heading) - 2, *(len(name) for name, _ in rows)), max(len(self.backend), 7)
        yield f"{heading:{width + 2}}  {self.backend:>{own}}{'      CPU' * is_wide}"
        for name, each in rows:
            yield f"  {name:{width}}  {each.error:{own}.1e}" + (f"  {each.cpu_error:7.1e}" if is_wide else "")
        if rest := len(self.outputs) + len(self.gradients) - len(rows):
            yield f"  and {rest} more, in `.outputs` and `.gradients`"


def _calls(count: int) -> str:
    return f"{count:,} call{'s' * (count != 1)}"


def _worst(drifts: Sequence[Drift], count: int) -> list[Drift]:
    return sorted(drifts, key=lambda each: (each.is_felt, each.error), reverse=True)[:count]


def _by_kernel(heading: str, calls: Sequence[Call]) -> Iterator[str]:
    groups = defaultdict(list)
    for call in calls:
        groups[call.op].append(call)
    if groups:
        yield f"{heading}:"
    for op, (first, *rest) in groups.items():
        errors = [off.absolute for call in (first, *rest) if (off := call.checked.off)]
        detail = (
            f"off by up to {max(errors):.1e}" if errors else textwrap.shorten(first.message, 160, placeholder="...")
        )
        yield f"  {op}: {_calls(1 + len(rest))}, first{first.title.removeprefix(op)}: {detail}"
