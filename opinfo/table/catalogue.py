"""Find the records in folders of tables, and refuse malformed ones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType

import torch

from opinfo import areas, names
from opinfo.errors import BadInput, unknown
from opinfo.loading import BUNDLED, import_file
from opinfo.operands.layouts import LAYOUTS
from opinfo.outcomes import Provenance
from opinfo.plan import OMITTABLE
from opinfo.table.dtypes import ALL
from opinfo.table.forms import is_torchs_own
from opinfo.table.records import Case, OpInfo, T

BUNDLED_TABLES = BUNDLED / "samples"
ACCURACIES = ("exact", "elementwise", "accumulated")
# Names go into test ids, globs and shell commands, where `/`, `+`, `@`, `*` and spaces mean something.
_is_name = re.compile(r"[\w.]+", re.ASCII).fullmatch
_is_row_name = re.compile(r"\w[\w.-]{0,119}", re.ASCII).fullmatch


@dataclass(frozen=True)
class Table:
    record: OpInfo
    path: Path
    # The release whose operators the rows describe, when that is not the installed one.
    other_torch: str | None = None
    # Whether it is a user's, and its record is a variant of their own of a bundled operator.
    is_extra: bool = False

    @cached_property
    def is_bundled(self) -> bool:
        return BUNDLED_TABLES in self.path.parents

    @property
    def provenance(self) -> Provenance:
        if self.is_bundled and self.record.area and self.record.variant:
            return Provenance.EXTRA  # an entry for the operator was written for its ordinary rows
        return Provenance.BUNDLED if self.is_bundled else Provenance.EXTRA if self.is_extra else Provenance.OWN

    @cached_property
    def is_custom(self) -> bool:
        """Whether its operator is not one of torch's own."""
        return not self.is_bundled and not is_torchs_own(self.record)


@cache
def load(folders: tuple[Path, ...] = ()) -> dict[str, Table]:
    """The bundled tables and those in `folders`, by record id."""
    tables: dict[str, Table] = {}
    for folder in dict.fromkeys(path.resolve() for path in (BUNDLED_TABLES, *folders)):
        bundled_ops = {table.record.name for table in tables.values() if table.is_bundled}
        for table in _tables_in(folder):
            if table.record.name in bundled_ops:
                table = replace(table, is_extra=True)
            if table.record.id in tables and tables[table.record.id].is_bundled and not table.is_bundled:
                # More rows for a bundled operator become a variant named after their file.
                variant = "_".join(filter(None, [table.record.variant, re.sub(r"\W", "_", table.path.stem)]))
                table = replace(table, record=replace(table.record, variant=variant))
            if (first := tables.setdefault(table.record.id, table)) is not table:
                raise BadInput(f"{table.path}: {table.record.id} is also in {first.path}; give one a `variant`")
    return tables


def _tables_in(place: Path) -> Iterator[Table]:
    if not place.exists():
        raise BadInput(f"{place}: no such folder or file of tables")
    root = place if place.is_dir() else place.parent
    files = sorted(place.rglob("*.py")) if place.is_dir() else [place]
    other_torch = _other_torch(root)
    seen: set[OpInfo] = set()
    for path in files:
        if path != place and any(part.startswith(("_", ".")) for part in path.relative_to(root).parts):
            continue
        for record in _records_in(import_file(path, root)):
            if record not in seen:
                seen.add(record)
                try:
                    _validate(record)
                except BadInput as error:
                    raise BadInput(f"{path}: {record.id}: {error}") from None
                yield Table(record, path, other_torch)
    if not seen:
        raise BadInput(f"{place}: no OpInfo is assigned to a name in any .py file here")


def _other_torch(root: Path) -> str | None:
    settings = root / "__init__.py"
    release = getattr(import_file(settings, root), "WRITTEN_FOR_TORCH", None) if settings.exists() else None
    return None if release is None or torch.__version__.startswith(f"{release}.") else str(release)


def _records_in(module: ModuleType) -> Iterator[OpInfo]:
    for value in vars(module).values():
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, OpInfo):
                yield item


def _validate(record: OpInfo) -> None:
    if not isinstance(record.name, str) or not _is_name(record.id):
        raise BadInput("a name or variant may hold only letters, digits, `_` and `.`")
    if record.accuracy not in ACCURACIES:
        raise BadInput(unknown("accuracy", str(record.accuracy), ACCURACIES))
    if record.area and record.area not in areas.OF_RECORDS:
        raise BadInput(unknown("area", str(record.area), areas.OF_RECORDS))
    if not isinstance(record.dtypes, set | frozenset | list | tuple) or not record.dtypes or set(record.dtypes) - ALL:
        raise BadInput(f"`dtypes` must be a set or list of some of torch's {', '.join(names.DTYPES)}")
    if not isinstance(record.without, dict):
        raise BadInput("`without` must be a dict of derivations and their reasons")
    names.require_known("derivation", record.without, OMITTABLE)
    if record.random and not record.check:
        raise BadInput("a random operator needs a `check`, since its values cannot be compared")
    if not isinstance(record.cases, list | tuple) or not record.cases:
        raise BadInput("`cases` must be a list of at least one Case")
    rows: set[str] = set()
    for case in record.cases:
        if not isinstance(case, Case):
            raise BadInput(f"`cases` holds {case!r}, which is not a Case")
        if not isinstance(case.name, str) or not _is_row_name(case.name):
            raise BadInput(f"a case's name comes first and has up to 120 letters, digits, `_.-`, not {case.name!r}")
        if case.name in rows:
            raise BadInput(f"two cases are named {case.name!r}")
        rows.add(case.name)


def validate_row(case: Case) -> None:
    """The checks that are too slow for every row of every table, made when a row is about to run."""
    names.require_known("derivation", case.omits, OMITTABLE)
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in case.error):
        raise BadInput("`raises` takes exception types")
    if any(isinstance(value, torch.Tensor) for value in (*case.args, *case.kwargs.values())):
        raise BadInput("a built tensor cannot follow the device and dtype; describe it with T(values=...)")
    for operand in case.operands:
        _validate_operand(operand)


def _validate_operand(operand: T) -> None:
    if not all(isinstance(size, int) and size >= 0 for size in operand.shape):
        raise BadInput(f"T takes sizes, as in T(2, 3), not {operand.shape}; literals go in T(values=...)")
    if operand.layout is not None and operand.layout not in LAYOUTS:
        raise BadInput(unknown("layout", operand.layout, LAYOUTS))
    if operand.strides is not None and (len(operand.strides) != len(operand.shape) or min([0, *operand.strides]) < 0):
        raise BadInput(f"strides {operand.strides} do not fit shape {operand.shape}")
    if operand.low is not None and operand.high is not None and operand.low >= operand.high:
        raise BadInput(f"low={operand.low} must be below high={operand.high}, which is excluded")
