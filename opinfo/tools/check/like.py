"""`like="softmax"`: the reference, the accuracy and the rows of a bundled table."""

import inspect
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import torch

from opinfo import spelling
from opinfo.errors import BadInput
from opinfo.operands.inputs import Inputs
from opinfo.results.text import counted
from opinfo.table import catalogue, dtypes
from opinfo.table.forms import forms_of, reference_function, unknown_operator
from opinfo.table.records import Case, Function, OpInfo
from opinfo.tools.check.sizes import Sizes, found_sizes
from opinfo.tools.check.subject import USUAL_DTYPES, Subject, accepts, callable_of, labels_of, name_of


@dataclass(frozen=True)
class _AlongLastDim:
    """A kernel that takes no `dim`."""

    function: Function

    def __call__(self, *args: Any, dim: int = -1, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def _binds(kernel: Function, args: Any, kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(getattr(kernel, "forward", kernel)).bind(*args, **kwargs)
    except TypeError:
        return False
    except ValueError:  # it has no signature to read
        pass
    return True


def _binds_along_last_dim(kernel: Function, row: Case) -> bool:
    others = {key: value for key, value in row.kwargs.items() if key != "dim"}
    return row.kwargs.get("dim") in (-1, len(row.operands[0].shape) - 1) and _binds(kernel, row.args, others)


def _is_promised(record: OpInfo, row: Case, dtype: torch.dtype, also: Collection[str]) -> bool:
    if row.error or row.is_large or not row.operands or dtype not in row.dtypes or not accepts(record, row, dtype):
        return False
    if "empty" not in also and not all(all(operand.shape) for operand in row.operands):
        return False
    fixed = any(operand.fixed for operand in row.operands)
    return "infinities" in also or not fixed or all(t.isfinite().all() for t in Inputs(record, row, dtype).tensors)


def subject_like(kernel: Any, name: str, asked: Collection[torch.dtype], also: Collection[str]) -> Subject:
    tables, op = catalogue.load(), callable_of(kernel, has_keywords=True)
    if (found := spelling.operator(name, tables)) not in tables:
        raise BadInput(f"like={name!r} must name one table")
    if not forms_of(original := tables[found].record):
        raise BadInput(unknown_operator(original.name))
    usual = [dtype for dtype in USUAL_DTYPES if dtype in original.dtypes] or [dtypes.lead(frozenset(original.dtypes))]
    tested = tuple(asked or usual)
    # Its oracle knows only the table's sizes, and its other forms are not the kernel's.
    changes: dict[str, Any] = {"oracle": None, "operator": None, "method": False, "inplace": False, "area": ""}
    record = replace(original, name=name_of(kernel), variant="", reference=reference_function(original), **changes)
    record = replace(record, cancels=record.cancels or record.accuracy == "elementwise", checks_strides=False)
    promised = [row for row in original.cases if _is_promised(record, row, tested[0], also)]
    if not (rows := [row for row in promised if _binds(op, row.args, dict(row.kwargs))]):
        rows, op = [row for row in promised if _binds_along_last_dim(op, row)], _AlongLastDim(op)
    if not rows:
        raise BadInput(f"the kernel's signature takes none of the calls that `opinfo show {found}` lists")
    record = replace(record, op=op, cases=())
    lacks = len(promised) - len(rows)
    notes = [f"{counted(lacks, 'row')} of the table, which its signature does not take"] * bool(lacks)
    first = next((row for row in rows if row.is_exhaustive), rows[0])
    return _around(first, Subject(record, tested, Sizes(first, ()), [()], [], rows=rows, is_table=True), kernel, notes)


def _around(row: Case, subject: Subject, kernel: Any, notes: list[str]) -> Subject:
    """The sizes of this row are the ones that vary."""
    labels = labels_of(kernel, None, row)
    is_variable = not (subject.record.check or subject.record.reads_strides)
    sizes = found_sizes(row, labels, subject.accepts) if is_variable else Sizes(row, ())
    return replace(
        subject,
        sizes=sizes,
        starts=[sizes.of(row)],
        labels=labels,
        reduces=subject.record.accuracy != "elementwise",
        notes=notes,
    )
