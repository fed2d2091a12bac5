"""Observe which ATen overloads a row's samples dispatch."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from opinfo import dtypes
from opinfo.backend import Backend
from opinfo.checking.progress import Progress
from opinfo.checking.reference import Reference
from opinfo.checking.sample import Sample
from opinfo.checking.trial import Device
from opinfo.isolation.host import Host
from opinfo.records import Case, OpInfo
from opinfo.sampling.forms import forms_of
from opinfo.sampling.plan import Group, Plan
from opinfo.sampling.values import CannotHold

_PLAIN_CALLS = ("function", "method", "operator", "inplace", "out", "backward")


class Observation(NamedTuple):
    case: str
    form: str
    overloads: frozenset[str]  # of a backward sample, those of its backward pass alone


class _Recorder(TorchDispatchMode):
    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self.progress = progress
        self.seen: dict[bytes, set[str]] = {}

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func.namespace == "aten":
            self.seen.setdefault(self.progress.stage, set()).add(func.__name__.removesuffix(".default"))
        return result


class _Observed(Backend):
    name = device = "cpu"

    def __init__(self, recorder: _Recorder) -> None:
        self.recorder = recorder

    def context(self) -> AbstractContextManager[Any]:
        return self.recorder


def observe(host: Host, record_id: str, row_index: int, dtype: str) -> list[Observation]:
    """Runs in a worker. What opinfo itself dispatches to place operands and read results back is not counted."""
    record = host.tables[record_id].record
    row = record.cases[row_index]
    if row.error or row.is_large or not forms_of(record):
        return []
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        groups = [group for group in Plan(record, row, dtypes.BY_NAME[dtype]) if _changes_overload(group, row)]
        return [each for group in groups for each in _observe(host, record, group, dtypes.BY_NAME[dtype])]


def _changes_overload(group: Group, row: Case) -> bool:
    """The row itself, and the row with a Python scalar in place of a tensor."""
    return group.case is row or len(group.case.operands) < len(row.operands)


def _observe(host: Host, record: OpInfo, group: Group, dtype: torch.dtype) -> Iterator[Observation]:
    recorder = _Recorder(host.progress)
    device = Device(_Observed(recorder), host.progress)
    try:
        reference = Reference(record, group.case, dtype, Device(host.backend, Progress()))
    except CannotHold:
        return
    if reference.refusal:
        return
    reference.accept()
    for way in group.ways:
        if way.layout in ("contiguous", "declared") and way.call in _PLAIN_CALLS:
            host.progress.begin(way.name)
            sample = reference.sample(way)
            recorder.seen.clear()
            if isinstance(sample, Sample) and not device.run(sample).error:
                for stage in (b"call", b"backward") if way.form == "backward" else (b"call",):
                    # An operand that requires grad can change the forward kernel, which then speaks for the call.
                    form = "function" if way.form == "backward" and stage == b"call" else way.form
                    yield Observation(group.case.name, form, frozenset(recorder.seen.get(stage, ())))


def all_overloads() -> dict[str, Any]:
    """Every ATen overload that the dispatcher knows, by its name without `aten::`."""
    found = {}
    for qualified in sorted(torch._C._dispatch_get_all_op_names()):
        namespace, _, name = qualified.partition("::")
        if namespace == "aten":
            packet, _, overload = name.partition(".")
            found[name] = getattr(getattr(torch.ops.aten, packet), overload or "default")
    return found


def is_core(overload: Any) -> bool:
    return torch.Tag.core in overload.tags


def why_unreachable(overload: Any) -> str | None:
    """Why eager mode never dispatches this overload to a backend, if so."""
    if torch._C._dispatch_has_kernel_for_dispatch_key(overload.name(), "CompositeImplicitAutograd"):
        return "composite: eager mode replaces it with other operators, or a plain query, before any backend sees it"
    return None
