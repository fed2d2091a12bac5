"""Samples that must be refused for the values in their tensors, mostly indices that are out of range.

Only a kernel can see such a mistake, and on a GPU that has no way to raise an exception.
"""

import re
from typing import get_args, get_type_hints

import torch

from opinfo.backend import Backend
from opinfo.errors import BadInput, unknown
from opinfo.outcomes import Tally, Why
from opinfo.sample import Absent, Sample
from opinfo.table import dtypes
from opinfo.worker.excuses import accepts_other_values
from opinfo.worker.job import Job

_OUT_OF_RANGE = re.compile(r"(index|indices|target)\b.*out of (\w+ )?(bound|range)", re.IGNORECASE)


def check_declaration(backend: Backend) -> None:
    if backend.bad_indices not in (known := get_args(get_type_hints(Backend)["bad_indices"])):
        raise BadInput(f"backend {backend.name!r}: {unknown('bad_indices', str(backend.bad_indices), known)}")


def has_bad_values(sample: Sample) -> bool:
    refusal = sample.refusal
    # A factorization reports through a status that the host reads, on every device.
    if sample.expected or (refusal and issubclass(refusal.type, torch.linalg.LinAlgError)):  # type: ignore[attr-defined]
        return False
    # No value is a good index into an empty dimension.
    has_indices = any(tensor.numel() and tensor.dtype not in dtypes.INEXACT for tensor in sample.inputs.tensors)
    return bool(has_indices and refusal and _OUT_OF_RANGE.search(refusal.summary)) or accepts_other_values(sample)


class BadIndices:
    """Which of them a backend gets."""

    def __init__(self, backend: Backend, job: Job) -> None:
        self._how, self._job = backend.bad_indices, job
        self.sent: set[str] = set()  # those that may cost the process

    def excuse(self, sample: Sample, tally: Tally) -> Absent | None:
        if self._how == "raise" or not has_bad_values(sample):
            return None
        if self._how == "unchecked" or not _stands_for_its_row(sample):
            if not self._job.bad_indices:
                why = "the device does not check them" if self._how == "unchecked" else "each costs a process"
                return Absent(Why.BAD_INDICES, why)
            tally.on_request.append(sample.name)
        self.sent.add(sample.name)
        return None


def _stands_for_its_row(sample: Sample) -> bool:
    inputs, row = sample.inputs, sample.inputs.case
    is_plain = sample.call.text == "contiguous/function" and not row.id.derivation
    return is_plain and inputs.dtype == dtypes.lead(frozenset(row.dtypes).intersection(inputs.record.dtypes))
