"""Check a backend whose tensors hold no values: shapes, dtypes, aliasing and errors."""

import re
from collections.abc import Callable
from contextlib import suppress

import torch

from opinfo.backend import Backend
from opinfo.catalogue import Table
from opinfo.checking.job import Job
from opinfo.checking.judge import judge_without_data
from opinfo.checking.progress import Progress
from opinfo.checking.reference import Reference, evaluate
from opinfo.checking.runner import Runner
from opinfo.checking.sample import Sample
from opinfo.outcomes import Why


def _identity(like: torch.Tensor) -> torch.Tensor:
    return torch.eye(*like.shape[-2:]).to(like.dtype).expand_as(like) if like.dim() > 1 else torch.ones_like(like)


# Valid as indices, as divisors and probabilities, and as matrices to factorize.
_HARMLESS_VALUES: tuple[Callable[[torch.Tensor], torch.Tensor], ...] = (torch.zeros_like, torch.ones_like, _identity)


class DatalessRunner(Runner):
    def __init__(self, backend: Backend, progress: Progress, table: Table, job: Job) -> None:
        super().__init__(backend, progress, table, job)
        self.judge = judge_without_data

    def _check(self, sample: Sample, reference: Reference) -> None:
        failures = self.tally.failures
        count = len(failures)
        super()._check(sample, reference)
        if len(failures) == count:
            return
        if re.search(self.backend.needs_data_error, failures[-1].message, re.I) and failures[-1].outcome != "no_error":
            detail = "the result depends on values"
        elif failures[-1].outcome == "no_error" and _accepts_other_values(sample, reference):
            detail = "the error depends on values"
        else:
            return
        failures.pop()
        self._leave_out(sample.name, Why.CANNOT_HOLD, detail)


def _accepts_other_values(sample: Sample, reference: Reference) -> bool:
    """Whether the CPU refuses this case, and takes the same call on other values."""
    if reference.refusal is not None:
        for fill in _HARMLESS_VALUES:
            with suppress(Exception):
                evaluate(sample.inputs, sample.function, [fill(t) for t in sample.inputs.tensors], wide=False)
                return True
    return False
