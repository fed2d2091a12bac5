"""Samples that must be refused for the values in their tensors, mostly indices that are out of range.

Only a kernel can see such a mistake, and on a GPU that has no way to raise an exception.
"""

import re
from collections.abc import Callable
from typing import get_args, get_type_hints

import torch

from opinfo.backend import Backend
from opinfo.errors import BadInput, unknown
from opinfo.outcomes import Tally, Why
from opinfo.sample import Absent, Sample
from opinfo.table import dtypes
from opinfo.table.forms import reference_function
from opinfo.worker.excuses import HARMLESS_VALUES
from opinfo.worker.job import Job

_INDEX_DTYPES = (torch.int32, torch.int64)
_OUT_OF_RANGE = re.compile(
    r"(?<!dimension )out of (\w+ )?(bound|range)|valid range|expected idx|an empty tensor|should be positive",
    re.IGNORECASE,
)


def check_declaration(backend: Backend) -> None:
    if backend.bad_indices not in (known := get_args(get_type_hints(Backend)["bad_indices"])):
        raise BadInput(f"backend {backend.name!r}: {unknown('bad_indices', str(backend.bad_indices), known)}")


def has_bad_values(sample: Sample) -> bool:
    refusal = sample.refusal
    # A factorization reports through a status that the host reads, on every device.
    if sample.expected or (refusal and issubclass(refusal.type, torch.linalg.LinAlgError)):  # type: ignore[attr-defined]
        return False
    if _accepts(sample, lambda tensor: tensor):  # so the mistake is in its layout or its call
        return False
    return _indexes_nothing(sample) or any(_accepts(sample, fill) for fill in HARMLESS_VALUES)


def _accepts(sample: Sample, fill: Callable[[torch.Tensor], torch.Tensor]) -> bool:
    inputs = sample.inputs
    try:
        inputs.call_on(reference_function(inputs.record), [each.clone().copy_(fill(each)) for each in inputs.tensors])
    except Exception:
        return False
    return True


def _indexes_nothing(sample: Sample) -> bool:
    """No value is a good index into an empty dimension."""
    operands = sample.inputs.case.operands
    indices = [each for each in operands if each.dtype_in(torch.float32) in _INDEX_DTYPES and all(each.shape)]
    is_about_range = not sample.refusal or _OUT_OF_RANGE.search(sample.refusal.summary)
    return bool(indices and is_about_range) and not all(all(each.shape) for each in operands)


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
