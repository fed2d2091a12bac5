"""Samples that a command has something to say about, summed up by backend, record and kind."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from opinfo import ids, sample_sets
from opinfo.results.reading import Test
from opinfo.results.text import counted, in_order, one_line
from opinfo.sample_sets import NO_CALLS, Samples


@dataclass
class Finding:
    backend: str
    record: str
    kind: str  # an outcome, or a change of outcome
    test: Test  # the first in which it was found, with its samples there
    first: Samples
    dtypes: set[str] = field(default_factory=set)
    count: int = 0

    @property
    def example(self) -> str:
        return next(sample_sets.spell_out(self.first))

    @property
    def message(self) -> str:
        """The example's, if it failed."""
        case, call = ids.split(self.example)
        groups = (group for group in self.test.failures if call in group.samples.get(case, NO_CALLS))
        return next((one_line(group.message) for group in groups), "")

    def lines(self, in_detail: bool) -> Iterator[str]:
        where = f"{self.record} on {self.backend} in {', '.join(in_order(self.dtypes))}"
        yield f"  {where}: {self.kind} in {counted(self.count, 'sample')}"
        if in_detail:
            yield f"      {self.example}: {self.message}".removesuffix(": ")
            yield f"      {self.test.rerun_command(self.example)}"


class Findings:
    def __init__(self) -> None:
        self._found: dict[tuple[str, str, str], Finding] = {}

    def add(self, test: Test, kind: str, found: Samples) -> None:
        if found:
            key = (test.backend.name, test.record, kind)
            finding = self._found.setdefault(key, Finding(*key, test, found))
            finding.dtypes.add(test.dtype)
            finding.count += sample_sets.count(found)

    def __iter__(self) -> Iterator[Finding]:
        return (self._found[key] for key in sorted(self._found))

    def __bool__(self) -> bool:
        return bool(self._found)

    @property
    def count(self) -> int:
        return sum(finding.count for finding in self._found.values())

    def section(self, title: str, in_detail: bool = False) -> list[str]:
        """Nothing if there is nothing to say."""
        lines = [line for finding in self for line in finding.lines(in_detail)]
        return [f"{title} ({counted(self.count, 'sample')}):", *lines, ""] if lines else []
