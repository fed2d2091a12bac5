"""A kernel's worker: the device's own backend, with one table and a runner that knows what a kernel may refuse."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from opinfo.adapters import Adapter
from opinfo.backend import Backend
from opinfo.comparison.expected import Expected
from opinfo.comparison.findings import Comparison, WrongValues
from opinfo.derive.base import Group, Keep
from opinfo.observation import Observation
from opinfo.outcomes import Why
from opinfo.reference import Reference, Setting
from opinfo.sample import Absent, Sample
from opinfo.table.catalogue import Table
from opinfo.tools.check import guards, refusals
from opinfo.tools.check.leeway import Leeway, forgiven
from opinfo.tools.check.rows import Abilities, Rows
from opinfo.tools.check.shipping import Parcel
from opinfo.tools.check.subject import Subject
from opinfo.worker.host import Host, Setup
from opinfo.worker.job import Job
from opinfo.worker.runner import Runner

# The reason for leaving out a sample that the kernel has refused. The detail is its message.
REFUSED = Why.SKIPPED
_IN_THE_KERNEL = ("call", "backward")


class _ForKernels(Backend):
    """Stands before the device's own backend."""

    is_reference = False
    seconds_inside = 0.0

    @contextmanager
    def context(self) -> Iterator[None]:
        started = time.process_time()
        try:
            with super().context(), guards.poisoned_memory():
                yield
        finally:
            self.seconds_inside += time.process_time() - started

    def run(self, function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> Any:
        return guards.guarded(function, tensors)

    def is_unsupported(self, error: Exception) -> bool:
        return refusals.is_deliberate(error)


class KernelAdapter(Adapter):
    def make(self) -> Backend:
        backend = super().make()
        backend.__class__ = type("ForKernels", (_ForKernels, type(backend)), {})
        backend.is_reference = False
        return backend


class KernelRunner(Runner):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._leeways: dict[Expected, Leeway] = {}
        self._observed = Observation()

    def _reference_for(self, setting: Setting, group: Group) -> Reference | Absent:
        # These rows were made up, so one that the reference does not take is nobody's mistake.
        return super()._reference_for(setting, group._replace(keep=Keep.IF_ACCEPTED))

    def _compare(self, sample: Sample, observed: Observation) -> Comparison:
        self._observed, found = observed, super()._compare(sample, observed)
        record = sample.inputs.record
        if any(isinstance(finding, WrongValues) for finding in found.findings) and not record.invariants:
            return super()._compare(sample, forgiven(sample, observed, self._leeways))
        return found

    def check(self, sample: Sample, reference: Reference) -> Comparison | Absent:
        if self.job.on_cpu_alone:  # which asks whether a crash needs the kernel
            return Comparison()
        found, error = super().check(sample, reference), self._observed.error
        if not error or error.is_fault or error.type is guards.Overrun or self._observed.stage not in _IN_THE_KERNEL:
            return found
        call, is_tables = sample.call, self.table.is_extra
        is_strided = not call.is_plain or bool(call.option)
        is_unusual = not sample.inputs.case.is_rows_call or not all(t.numel() for t in sample.inputs.tensors)
        # NumPy and compiled extensions answer a dtype that they lack with a TypeError.
        lacks_dtype = issubclass(error.type, TypeError) and self.dtype is not torch.float32
        is_refusal = error.is_unsupported or error.is_out_of_memory or lacks_dtype
        return Absent(REFUSED, error.summary) if is_refusal or is_strided or is_unusual or is_tables else found


@dataclass(frozen=True)
class KernelSetup(Setup):
    parcel: Parcel[Subject] = field(kw_only=True)

    def tables(self) -> dict[str, Table]:
        return {}  # until `install`


def setup_for(adapter: Adapter, parcel: Parcel[Subject]) -> KernelSetup:
    own = KernelAdapter(**vars(adapter))
    return KernelSetup(own, runner=KernelRunner, shares_temporary_files=True, preload=(), parcel=parcel)


def subject_in(host: Host) -> Subject:
    assert isinstance(host.setup, KernelSetup)
    return host.setup.parcel.content


def install(host: Host, abilities: Abilities, also: Collection[str]) -> None:
    subject = subject_in(host)
    record = Rows(subject, abilities, also).record
    host.tables = {record.id: Table(record, Path("opinfo.check"), is_extra=subject.is_table)}


def seconds_spent(host: Host) -> float:
    """Of the processor, so that a busy machine checks no less. On an accelerator, the kernel's time is compiling."""
    assert isinstance(host.backend, _ForKernels)
    return time.process_time() - (host.backend.seconds_inside if host.backend.device != "cpu" else 0)


def job_for(record: str, row: int, rows: int, dtype: str, samples: tuple[str, ...]) -> Job:
    return Job(record, dtype, samples, max_crashes=2, first_row=row, row_step=rows)
