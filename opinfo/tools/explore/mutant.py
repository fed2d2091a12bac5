"""A row that no table has, held as the source that a table would have. So what is written is just what ran."""

from functools import cache
from typing import Any, NamedTuple, Self

import torch

from opinfo import ids
from opinfo.table import dtypes
from opinfo.table.lookup import FoundTable
from opinfo.table.records import DEVICE, DTYPE, Case, OpInfo, T
from opinfo.tools.authoring.table_file import arguments_source
from opinfo.tools.source import NoSource, literal

_NAMES = {"torch": torch, "Case": Case, "T": T, "DEVICE": DEVICE, "DTYPE": DTYPE, "real_dtype": dtypes.real_dtype}


class Mutant(NamedTuple):
    record: str
    variant: str  # of that record, which is to hold the row. Its values follow from both names.
    origin: str  # the row that it was made from
    dtype: str
    source: str = ""

    def table_record(self, record: OpInfo) -> OpInfo:
        return _variant(record, self.variant)

    def row(self, record: OpInfo) -> Case:
        row: Case = eval(self.source, _NAMES | {"table": FoundTable(record)})  # nothing but what `holding` wrote
        return row

    def holding(self, record: OpInfo, row: Case) -> Self:
        """Raises `NoSource` for an argument that cannot be written."""
        return self._replace(source=_source(record, row, self.dtype))

    def as_origin(self, sample: str) -> str:
        """The name that one of its samples would have in the row that it was made from."""
        case, call = ids.parse(sample)
        return str(ids.SampleId(case._replace(row=self.origin), call))


@cache
def _variant(record: OpInfo, name: str) -> OpInfo:
    return FoundTable(record).variant(name, record.cases)


@cache
def _references(record: OpInfo) -> dict[int, str]:
    """By its identity, where a table can find a thing that has no literal, such as a `make` function."""
    found = {id(dtypes.real_dtype): "real_dtype"}
    for row in record.cases:
        parts: dict[str, Any] = {f"args[{position}]": value for position, value in enumerate(row.args)}
        parts |= {f"kwargs[{literal(key)}]": value for key, value in row.kwargs.items()}
        parts |= {f"error[{index}]": error for index, error in enumerate(row.error)}
        for index, operand in enumerate(row.operands):
            parts |= {f"operands[{index}].{name}": getattr(operand, name) for name in ("make", "dtype", "values")}
        for path, value in parts.items():
            found.setdefault(id(value), f'table.row("{row.name}").{path}')
    return found


def _source(record: OpInfo, row: Case, dtype: str) -> str:
    def write(value: Any) -> str:
        try:
            return literal(value)
        except NoSource:
            if isinstance(value, type) and value.__module__ == "builtins":
                return value.__qualname__
            if id(value) not in _references(record):
                raise
            return _references(record)[id(value)]

    text = f'Case("{row.name}", {arguments_source(row, write)}).only(torch.{dtype})'
    for reason in dict.fromkeys(row.omits.values()):
        omitted = (literal(name) for name in row.omits if row.omits[name] == reason)
        text += f".without({', '.join(omitted)}, reason={literal(reason)})"
    if row.error:
        text += f".raises({', '.join(map(write, row.error))})"
    return text + ".returns_on_cpu()" * row.result_on_cpu + ".exhaustive()" * row.is_exhaustive
