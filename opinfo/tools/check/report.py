"""What `opinfo.check` returns or raises."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opinfo.results.text import counted

_MESSAGE_LINES = 6


class Cause(NamedTuple):
    title: str
    call: str
    message: str
    script: Path | None = None

    def __str__(self) -> str:
        details = [self.call, *self.message.splitlines()[:_MESSAGE_LINES], self.script and f"script: {self.script}"]
        return "\n".join([self.title, *(f"   {line}" for line in details if line)])


@dataclass(frozen=True, repr=False)
class Report:
    kernel: str
    samples: int  # that were checked
    checked: Sequence[str]
    refused: Sequence[str]
    not_checked: Sequence[str]
    causes: Sequence[Cause] = ()
    notes: Sequence[str] = ()

    @property
    def ok(self) -> bool:
        return not self.causes

    def __repr__(self) -> str:
        found = "is right" if self.ok else f"is wrong, for {counted(len(self.causes), 'cause')},"
        return f"{self.kernel} {found} in {counted(self.samples, 'sample')}"

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if self.ok:
            yield f"{self.kernel} is right in {counted(self.samples, 'sample')}."
        else:
            yield f"{self.kernel} is wrong: {self.causes[0].title}"
            yield from (f"\n{number}. {cause}" for number, cause in enumerate(self.causes, 1))
            yield ""
        for heading, lines in (("Checked", self.checked), ("Refused", self.refused), ("Not checked", self.not_checked)):
            yield from [f"{heading}:", *(textwrap.indent(line, "  ") for line in lines)] if lines else ()
        yield from self.notes


class WrongKernel(AssertionError):
    def __init__(self, report: Report) -> None:
        super().__init__(str(report))
        self.report = report

    def __reduce__(self) -> tuple[type, tuple[Report]]:
        return type(self), (self.report,)
