"""Observe which ATen overloads a row's samples dispatch."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from opinfo.backend import Backend
from opinfo.checks import CHECKS
from opinfo.derive.base import Group, Keep
from opinfo.execute import Device
from opinfo.plan import plan
from opinfo.reference import Reference, Setting, reference_of, sample_of
from opinfo.sample import Sample
from opinfo.table import dtypes
from opinfo.table.forms import forms_of
from opinfo.table.records import Case
from opinfo.worker.host import Host
from opinfo.worker.progress import Progress


class Dispatched(NamedTuple):
    case: str
    check: str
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


def observe(host: Host, record_id: str, row_index: int, dtype: str) -> list[Dispatched]:
    """Runs in a worker. What opinfo itself dispatches to place operands and read results back is not counted."""
    record = host.tables[record_id].record
    row = record.cases[row_index]
    if row.error or row.is_large or not forms_of(record):
        return []
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        groups = [group for group in plan(record, row, dtypes.BY_NAME[dtype]) if _changes_overload(group, row)]
        setting = Setting(host.tables[record_id], dtypes.BY_NAME[dtype], host.backend)
        return [each for group in groups for each in _observe(host, setting, group)]


def _changes_overload(group: Group, row: Case) -> bool:
    """The row itself, and the row with a Python scalar in place of a tensor."""
    return group.case is row or len(group.case.operands) < len(row.operands)


def _observe(host: Host, setting: Setting, group: Group) -> Iterator[Dispatched]:
    recorder = _Recorder(host.progress)
    device = Device(_Observed(recorder), host.progress)
    if not isinstance(reference := reference_of(setting, group.case, Keep.IF_ACCEPTED), Reference):
        return
    for call in group.calls:
        if call.is_plain and not call.option and call.operand is None and not CHECKS[call.check].needs_values:
            host.progress.begin(call.text)
            sample = sample_of(reference, call)
            recorder.seen.clear()
            if isinstance(sample, Sample) and not device.run(sample).error:
                # An operand that requires grad can change the forward kernel, which then speaks for the call.
                checks = {b"call": "function", b"backward": call.check} if sample.gradient else {b"call": call.check}
                for stage, check in checks.items():
                    yield Dispatched(group.case.name, check, frozenset(recorder.seen.get(stage, ())))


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
