"""Observe which ATen overloads a row's samples dispatch."""

import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch._C._profiler import _ExperimentalConfig
from torch.utils._python_dispatch import TorchDispatchMode

from opinfo.backend import Backend
from opinfo.checks import CHECKS
from opinfo.derive.base import Group, Keep
from opinfo.execute import Device
from opinfo.outcomes import Tally
from opinfo.plan import plan
from opinfo.reference import Reference, Setting, reference_of, sample_of
from opinfo.sample import Sample
from opinfo.table import dtypes
from opinfo.table.forms import forms_of
from opinfo.table.records import Case
from opinfo.worker.host import Host
from opinfo.worker.job import Job
from opinfo.worker.progress import Progress
from opinfo.worker.selection import Selection

# An older torch's profiler names only the operator.
TELLS_OVERLOADS = "capture_overload_names" in str(_ExperimentalConfig.__init__.__doc__)


class Dispatched(NamedTuple):
    case: str
    check: str
    overloads: frozenset[str]  # of a backward sample, those of its backward pass alone


class Observed(NamedTuple):
    calls: list[Dispatched]  # those that did not raise
    reached: set[str]  # every overload that ran, inside another or for a transfer too


class _Recorder(TorchDispatchMode):
    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self.progress = progress
        self.seen: dict[bytes, set[str]] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or its first call would import the compiler, which takes a second

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func.namespace == "aten":
            self.seen.setdefault(self.progress.stage, set()).add(func.__name__.removesuffix(".default"))
        return result


@contextmanager
def _recording(backend: Backend, recorder: _Recorder) -> Iterator[None]:
    with backend.context(), recorder:
        yield


@contextmanager
def _profiling(reached: set[str]) -> Iterator[None]:
    """The profiler sees what a dispatch mode cannot: the kernels that another kernel calls."""
    config = _ExperimentalConfig(capture_overload_names=True) if TELLS_OVERLOADS else None
    with torch.autograd.profiler.profile(use_kineto=True, experimental_config=config) as profile:
        yield
    for event in profile.kineto_results.events():
        if event.name().startswith("aten::"):
            overload = event.overload_name() if TELLS_OVERLOADS else ""
            reached.add(".".join(filter(None, [event.name().removeprefix("aten::"), overload])))


def observe(host: Host, record_id: str, row_index: int, dtype: str, job: Job | None) -> Observed:
    """Runs in a worker, on its backend. With a `job`, what that would leave out does not run here either."""
    record, found = host.tables[record_id].record, Observed([], set())
    row = record.cases[row_index]
    # A row that is there for its size is slow on a device, and shows no other kernel.
    if row.error or row.is_large or (job and row.is_once) or not forms_of(record):
        return found
    recorder, backend = _Recorder(host.progress), copy.copy(host.backend)
    backend.context = partial(_recording, host.backend, recorder)  # type: ignore[method-assign]
    device = Device(backend, host.progress)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        groups = [group for group in plan(record, row, dtypes.BY_NAME[dtype]) if _changes_overload(group, row)]
        setting = Setting(host.tables[record_id], dtypes.BY_NAME[dtype], host.backend)
        selection = Selection(host.backend, setting.table, replace(job, all_samples=True, quick=False)) if job else None
        wanted = selection.narrow(groups, Tally()) if selection and groups else groups
        samples = [sample for group in wanted for sample in _samples(host, setting, group)]
        if selection and not host.backend.is_reference:
            samples = [sample for sample in samples if isinstance(selection.fitted(sample, Tally()), Sample)]
        with _profiling(found.reached):
            for sample in samples:
                host.progress.begin(sample.call.text)
                recorder.seen.clear()
                if not device.run(sample).error:
                    found.calls.extend(_dispatched(sample, recorder))
    return found


def _changes_overload(group: Group, row: Case) -> bool:
    """The row itself, and the row with a Python scalar in place of a tensor."""
    return group.case is row or (not group.complete and len(group.case.operands) < len(row.operands))


def _samples(host: Host, setting: Setting, group: Group) -> Iterator[Sample]:
    if not isinstance(reference := reference_of(setting, group.case, Keep.IF_ACCEPTED), Reference):
        return
    for call in group.calls:
        if call.is_plain and not call.option and call.operand is None and not CHECKS[call.check].needs_values:
            host.progress.begin(call.text)
            if isinstance(sample := sample_of(reference, call), Sample):
                yield sample


def _dispatched(sample: Sample, recorder: _Recorder) -> Iterator[Dispatched]:
    """What opinfo itself dispatches, to place operands and to read results back, is not among them."""
    own = sample.call.check
    # An operand that requires grad can change the forward kernel, which then speaks for the call.
    for stage, check in ({b"call": "function", b"backward": own} if sample.gradient else {b"call": own}).items():
        yield Dispatched(sample.inputs.case.name, check, frozenset(recorder.seen.get(stage, ())))


def registered(key: str) -> set[str]:
    """The ATen overloads that have a kernel of their own for a dispatch key, named as in `Observed.reached`."""
    qualified = torch._C._dispatch_get_registrations_for_dispatch_key(key)
    names = {name.removeprefix("aten::") for name in qualified if name.startswith("aten::")}
    return names if TELLS_OVERLOADS else {name.partition(".")[0] for name in names}


def registered_for_backend(host: Host) -> set[str]:
    """Runs in a worker, where the backend's extension has been imported."""
    key_of = getattr(torch._C, "_dispatch_key_for_device", str.upper)  # which torch 2.0 lacks
    return registered(key_of(torch.device(host.backend.device).type))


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
