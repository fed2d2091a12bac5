"""Add rows to a record that stands in another file, with its accuracy, its oracle and all else that it has."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opinfo.errors import BadInput, unknown
from opinfo.table import catalogue
from opinfo.table.records import Case, OpInfo


@dataclass(frozen=True)
class FoundTable:
    """It is no `OpInfo`, so a file can give it a name without listing the record a second time."""

    record: OpInfo

    def row(self, name: str) -> Case:
        rows = {row.name: row for row in self.record.cases}
        if name not in rows:
            raise BadInput(f"{self.record.id}: {unknown('case', name, rows)}")
        return rows[name]

    def variant(self, name: str, cases: Sequence[Case]) -> OpInfo:
        """The record with these rows in place of its own."""
        return replace(self.record, variant="_".join(filter(None, [self.record.variant, name])), cases=cases)


def find_table(record: str, path: str | os.PathLike[str] | None = None) -> FoundTable:
    """By the record's name, with its variant if it has one. Without a path, among the bundled tables."""
    tables = catalogue.load((Path(path).resolve(),) if path else ())
    if record not in tables:
        raise BadInput(unknown("record", record, tables))
    return FoundTable(tables[record].record)
