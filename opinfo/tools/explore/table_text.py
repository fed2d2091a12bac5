"""The table that holds the explored rows. Rows that an earlier search wrote to the same file stay."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from opinfo.results.text import one_line
from opinfo.table.catalogue import Table
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.source import comment, literal

_INDENT, _END = "    ", "])"
_IMPORTS = {
    "Path": "from pathlib import Path\n",
    "torch": "import torch\n",
}
_PUBLIC = ("DEVICE", "DTYPE", "Case", "T", "find_table", "real_dtype")


class TableText:
    """Each record is two lines, its rows and a closing line. Each row is a line of comment and a line of source."""

    def __init__(self, path: Path | None, earlier: str = "") -> None:
        self._folder = path.resolve().parent if path else None
        self._records: dict[str, dict[str, str]] = {}
        for paragraph in earlier.split("\n\n"):
            lines = paragraph.strip().split("\n")
            if lines[-1] == _END:
                self._records["\n".join(lines[:2])] = dict(zip(lines[3:-1:2], lines[2:-1:2], strict=True))

    def __bool__(self) -> bool:
        return bool(self._records)

    def add(self, table: Table, mutant: Mutant, note: str) -> None:
        record = mutant.table_record(table.record)
        place = ""
        if not table.is_bundled and self._folder:
            place = f", Path(__file__).parent / {literal(Path(os.path.relpath(table.path, self._folder)).as_posix())}"
        elif not table.is_bundled:
            place = f", {literal(str(table.path))}"
        name = re.sub(r"\W", "_", record.id).upper()
        heading = f'table = find_table("{mutant.record}"{place})\n{name} = table.variant("{mutant.variant}", ['
        self._records.setdefault(heading, {})[f"{_INDENT}{mutant.source},"] = _INDENT + comment(one_line(note))

    def __str__(self) -> str:
        records = [
            "\n".join([heading, *(line for row, note in rows.items() for line in (note, row)), _END])
            for heading, rows in sorted(self._records.items())
        ]
        words = _words_in(records)
        imports = [line for word, line in _IMPORTS.items() if word in words]
        imports.append(f"from opinfo import {', '.join(name for name in _PUBLIC if name in words)}\n")
        return "\n".join(['"""Rows on which `opinfo explore` found a fault."""\n', *imports, "\n\n".join(records)])


def _words_in(texts: Sequence[str]) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text)}
