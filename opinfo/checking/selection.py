"""Which of a test's rows and samples a backend gets, and why the others are left out."""

import math
from collections.abc import Sequence

import torch

from opinfo import dtypes, names
from opinfo.backend import Backend
from opinfo.checking.job import Job
from opinfo.outcomes import LeftOut, Why
from opinfo.records import Case, OpInfo
from opinfo.sampling.fewer import few_of, is_flavoured
from opinfo.sampling.forms import forms_of
from opinfo.sampling.plan import Group
from opinfo.sampling.ways import Way

# Each hang costs a whole timeout, and a row's other samples would mostly hang too.
_HANGS_PER_ROW = 2

Excuse = tuple[Why, str]


class Selection:
    def __init__(self, backend: Backend, record: OpInfo, job: Job) -> None:
        self._backend, self._record, self._job = backend, record, job
        self._dtype = dtypes.BY_NAME[job.dtype]
        self._skips = [entry for entry in job.entries if entry.kind == "skip"]
        # A pattern that names derived cases or samples asks for them.
        self._gets_few = backend.few_samples and not (job.all_samples or any("+" in c or "/" in c for c in job.cases))
        is_limited = backend.layouts or backend.calls or self._gets_few or not backend.has_data
        self._wants_all = not (job.cases or job.settled or self._skips or is_limited)

    def excuse_for_row(self, row: Case) -> Excuse | None:
        if not names.may_select_row(self._job.cases, row.name):
            return Why.DESELECTED, ""
        if self._dtype not in self._backend.dtypes:
            return Why.CANNOT_HOLD, self._job.dtype
        if not forms_of(self._record):
            return Why.NO_REFERENCE, f"torch {torch.__version__} has no {self._record.name}"
        if row.is_large:
            return self._lack_of_memory(row) if self._job.large else (Why.LARGE, "")
        return None

    def narrow(self, groups: Sequence[Group], left_out: list[LeftOut]) -> Sequence[Group]:
        """A row's groups, with only the ways that are wanted. The others are added to `left_out`."""
        if self._wants_all:
            return groups
        few = few_of(groups, lambda *pair: not self._beyond_backend(*pair), self._job.dtype) if self._gets_few else None
        narrowed = []
        for group in groups:
            ways = []
            for way in group.ways:
                name = f"{group.case.name}/{way.name}"
                if excuse := self._excuse_for_sample(name, group.case, way, few):
                    left_out.append(LeftOut(name, *excuse))
                else:
                    ways.append(way)
            narrowed += [group._replace(ways=ways)] if ways else []
        return narrowed

    def _excuse_for_sample(self, name: str, case: Case, way: Way, few: set[str] | None) -> Excuse | None:
        if not names.selects_sample(self._job.cases, name):
            return Why.DESELECTED, ""
        if skip := next((entry for entry in self._skips if entry.selects(name)), None):
            return Why.SKIPPED, skip.reason
        if beyond := self._beyond_backend(case, way):
            return Why.CANNOT_HOLD, beyond
        if few is not None and name not in few:
            return Why.FEWER, ""
        if name not in self._job.settled and self._hangs_in(case) >= _HANGS_PER_ROW:
            return Why.ABANDONED, ""
        return None

    def _beyond_backend(self, case: Case, way: Way) -> str | None:
        backend = self._backend
        if not backend.has_data and (is_flavoured(case) or way.form in ("repeat", "reseed")):
            return "only values set it apart"
        if way.layout != "contiguous" and not names.matches(tuple(backend.layouts), way.layout):
            return f"layout {way.layout}"
        if not names.matches(tuple(backend.calls), way.call.partition("@")[0]):
            return f"call {way.form}"
        return None

    def _hangs_in(self, case: Case) -> int:
        row, settled = names.row_of(case.name), self._job.settled.items()
        return sum(bool(fault and fault.outcome == "timeout" and names.row_of(name) == row) for name, fault in settled)

    def _lack_of_memory(self, row: Case) -> Excuse | None:
        import psutil  # slow to import, and needed only here

        # The inputs and outputs of the reference and of the backend, and the bytes that are compared.
        copies, is_widened = 9, self._record.accuracy != "exact" and self._dtype in dtypes.INEXACT
        sizes = (
            math.prod(operand.shape) * (8 if is_widened else dtypes.size_of(operand.dtype_in(self._dtype)))
            for operand in row.operands
        )
        needed, available = copies * sum(sizes), psutil.virtual_memory().available
        return (Why.MEMORY, f"needs about {needed / 2**30:.0f} GiB") if needed > available else None
