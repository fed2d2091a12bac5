"""A starting table for an operator, made only of rows that the CPU has accepted."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from pathlib import Path
from typing import Any

import torch

from opinfo import ids, spelling
from opinfo.errors import BadInput
from opinfo.observation import Raised
from opinfo.operands.inputs import Inputs
from opinfo.operands.memory import bits
from opinfo.operands.values import KINDS
from opinfo.reference import result_on_cpu
from opinfo.table import dtypes
from opinfo.table.catalogue import Table
from opinfo.table.forms import forms_of, reference_function
from opinfo.table.parameters import REQUIRED, Parameter
from opinfo.table.records import Case, OpInfo
from opinfo.tools.authoring.signature import candidates, signatures
from opinfo.tools.authoring.table_file import arguments_source, dtypes_source, file_source, record_source
from opinfo.tools.source import Code
from opinfo.worker.host import Host
from opinfo.worker.runner import check_on_cpu

_SHAPES = {
    "matrix": (5, 7), "square": (5, 5), "vector": (67,), "3d": (2, 3, 5), "4d": (2, 3, 5, 7), "5d": (2, 3, 3, 4, 5),
    "0dim": (), "empty": (0, 3), "empty_batch": (0, 3, 5, 7), "size_1": (1, 1), "wide": (2, 1025),
}  # fmt: skip
_TRIES_PER_SHAPE = 300
# In which a first call is sought.
_SEARCH_DTYPES = (torch.float32, torch.int64, torch.complex64)


def _run(record: OpInfo, case: Case, dtype: torch.dtype) -> list[torch.Tensor] | Exception:
    try:
        return result_on_cpu(record, case, dtype).leaves
    except Exception as error:
        return error


def _accepts(record: OpInfo, case: Case, dtype: torch.dtype) -> bool:
    return not isinstance(_run(record, case, dtype), Exception)


def _plain_call(record: OpInfo, name: str, parameters: list[Parameter], dtype: torch.dtype) -> Case | None:
    needed = [p for p in parameters if p.default is REQUIRED]
    if not any("tensor" in p.kind.lower() for p in needed):  # a creation operator
        needed += [p for p in parameters if p.name in ("dtype", "device") and p not in needed]
    for values in islice(product(*(candidates(p, _SHAPES[name]) for p in needed)), _TRIES_PER_SHAPE):
        is_named = [
            p.is_keyword_only or p.default is not REQUIRED or (p.name == "dim" and p is needed[-1]) for p in needed
        ]
        args = [value for value, named in zip(values, is_named, strict=True) if not named]
        case = Case(name, *args, **{p.name: v for p, v, named in zip(needed, values, is_named, strict=True) if named})
        if _accepts(record, case, dtype):
            return case
    return None


def _rows(record: OpInfo, parameters: list[Parameter], dtype: torch.dtype) -> Iterator[Case]:
    plain = list(filter(None, (_plain_call(record, name, parameters, dtype) for name in _SHAPES)))
    yield from {arguments_source(case): case for case in plain}.values()
    for parameter in parameters:
        tries = (
            Case(f"with_{parameter.name}", *base.args, **base.kwargs, **{parameter.name: value})
            for base in plain
            if parameter.default is not REQUIRED and parameter.name not in (*base.kwargs, "dtype", "device")
            for value in candidates(parameter, _SHAPES[base.name])
        )
        yield from islice((case for case in tries if _accepts(record, case, dtype)), 1)


def _error_rows(record: OpInfo, row: Case, dtype: torch.dtype) -> Iterator[Case]:
    longer = [*row.operands[:-1], *(last.replace(shape=tuple(s + 2 for s in last.shape)) for last in row.operands[-1:])]
    mistakes = {"bad_dim": row.derive(row.operands, dim=9), "bad_shape": row.derive(longer)}
    for name, case in mistakes.items():
        if isinstance(error := _run(record, case, dtype), Exception) and Raised.of(error).is_refusal:
            yield case.replace(name=name).raises(
                next(k for k in (IndexError, ValueError, RuntimeError) if isinstance(error, k))
            )


def _accuracy(record: OpInfo, rows: list[Case]) -> str:
    """Exact if float64 changes nothing; elementwise if one input element changes at most one output element."""
    found = "exact"
    for row in rows:
        if torch.float32 not in row.dtypes.intersection(record.dtypes) or row.error:
            continue
        inputs, function = Inputs(record, row, torch.float32), reference_function(record)
        wide = [tensor.double() if tensor.is_floating_point() else tensor for tensor in inputs.tensors]
        narrow = inputs.evaluate(function, inputs.tensors).leaves
        if all(map(_agree, narrow, inputs.evaluate(function, wide, wide=True).leaves)):
            continue
        if not wide or not wide[0].is_floating_point() or any(leaf.shape != wide[0].shape for leaf in narrow):
            return "accumulated"
        nudged = inputs.tensors[0].clone()
        nudged.view(-1)[0] *= 0.9
        moved = inputs.evaluate(function, [nudged, *inputs.tensors[1:]]).leaves
        if any((a.nan_to_num() != b.nan_to_num()).sum() > 1 for a, b in zip(moved, narrow, strict=True)):
            return "accumulated"
        found = "elementwise"
    return found


def _agree(narrow: torch.Tensor, wide: torch.Tensor) -> bool:
    return narrow.shape == wide.shape and bool(((narrow == wide) | (narrow != narrow)).all())


def _is_repeatable(record: OpInfo, row: Case, dtype: torch.dtype) -> bool:
    first, second = (_run(record, row, dtype) for _ in range(2))
    return isinstance(first, list) and isinstance(second, list) and list(map(bits, first)) == list(map(bits, second))


def _unsettled_values(record: OpInfo) -> list[str]:
    """The kinds of special values on which the CPU fails its own checks."""
    tallies = (tally for dtype in record.dtypes for tally in check_on_cpu(Table(record, Path()), dtype))
    failed = {ids.parse(failure.sample).case.derivation for tally in tallies for failure in tally.failures}
    return [kind for kind in KINDS if kind in failed]


def find(host: Host, typed: str) -> str:
    """The name of its record. Runs in a worker, where the adapter has registered its operators."""
    # A public function has more forms than its kernel.
    for name in sorted(spelling.readings(typed), key=lambda name: name.startswith(("ops.aten.", "Tensor."))):
        if re.fullmatch(r"\w+(\.\w+)*", name) and not name.startswith("torch.") and forms_of(OpInfo(name, cases=())):
            return name
    if re.match(r"(torch\.)?ops\.(?!aten\.)|(?!aten::)\w+::", typed):
        raise BadInput(f"torch has no operator {typed}; pass the --backend whose adapter registers it")
    return spelling.operator(typed, {table.record.name for table in host.tables.values()})


def write(host: Host, name: str) -> str:
    """Runs in a worker, since guessed arguments can crash a kernel."""
    is_bundled = any(table.record.name == name for table in host.tables.values())
    record = OpInfo(name, variant="mine" if is_bundled else "", cases=())
    if not forms_of(record):
        raise BadInput(f"{name} is no function of torch's; see its bundled rows with `opinfo show {name}`")
    with warnings.catch_warnings(action="ignore"):
        for dtype in _SEARCH_DTYPES:
            tables = (list(_rows(record, each, dtype)) for each in signatures(name, forms_of(record)["function"]))
            if rows := max(tables, key=len):
                return _source(record, rows, dtype)
    raise BadInput(f"no guessed arguments suit {name}; start from a table in docs/tables.md, or use opinfo.capture()")


def _source(record: OpInfo, rows: list[Case], dtype: torch.dtype) -> str:
    accepted = [frozenset(each for each in dtypes.ALL if _accepts(record, row, each)) for row in rows]
    filled = [each for row, each in zip(rows, accepted, strict=True) if all(all(o.shape) for o in row.operands)]
    supported = frozenset().union(*(filled or accepted))
    rows = [row if each >= supported else row.only(each & supported) for row, each in zip(rows, accepted, strict=True)]
    rows = [rows[0].exhaustive(), *rows[1:], *(row.only(dtype) for row in _error_rows(record, rows[0], dtype))]
    fields: dict[str, Any] = {"variant": record.variant} if record.variant else {}
    fields["dtypes"] = Code(dtypes_source(supported))
    notes = [
        f"A starting table for {record.name}. Add rows where arguments meet and where sizes pass a kernel's tiles."
    ]
    if all(_is_repeatable(record, row, dtype) for row in rows if not row.error):
        record = replace(record, dtypes=supported, cases=rows)
        fields["accuracy"] = _accuracy(record, rows)
        if unsettled := _unsettled_values(replace(record, accuracy=fields["accuracy"])):
            fields["without"] = dict.fromkeys(unsettled, "The CPU disagrees with itself: undefined, or its fault?")
    else:
        fields["invariants"] = Code("lambda result, *args, **kwargs: ()")
        fields["without"] = {"backward": "Two calls give different values."}
        notes.append(
            "Two calls give different values, so only shapes and dtypes are compared. If it is random, replace"
        )
        notes.append("`invariants` with `random=True` and a `check` of its range and distribution.")
    return file_source(
        "\n".join(f"# {note}" for note in notes), f"RECORD = {record_source(record.name, rows, **fields)}"
    )
