"""Which of a test's rows and samples a backend gets, and why the others are left out."""

import math
from collections.abc import Sequence

import torch

from opinfo import ids, names
from opinfo.areas import AREAS
from opinfo.backend import Backend, areas_of
from opinfo.checks import CHECKS
from opinfo.depth import Depths, is_in_quick
from opinfo.derive.base import Group
from opinfo.errors import BadInput
from opinfo.outcomes import LeftOut, Tally, Why
from opinfo.plan import names_in
from opinfo.sample import Absent, Sample
from opinfo.selector import selector
from opinfo.table import dtypes
from opinfo.table.catalogue import Table
from opinfo.table.forms import forms_of, unknown_operator
from opinfo.table.records import Case
from opinfo.worker.bad_indices import BadIndices
from opinfo.worker.job import Job

# Each hang costs a whole timeout, and a row's other samples would mostly hang too.
_HANGS_PER_ROW = 2


class Selection:
    def __init__(self, backend: Backend, table: Table, job: Job) -> None:
        self._backend, self._table, self._job = backend, table, job
        self._dtype = dtypes.BY_NAME[job.dtype]
        self._cannot_hold = dtypes.ALL.difference(backend.dtypes)
        self._lacks = AREAS - areas_of(backend)
        self._cases = selector(job.cases)
        self.bad_indices = BadIndices(backend, job)
        self._skips = [entry for entry in job.entries if entry.kind == "skip"]
        # A pattern that names derived cases or samples asks for them.
        self._gets_all = job.all_samples or any(ids.row_of(pattern) != pattern for pattern in job.cases)
        # A custom operator's fake kernel costs nothing to call, and its strides go wrong only in some layouts.
        self._gets_all |= table.is_custom and not backend.has_data
        self._is_limited = bool(job.cases or self._skips or backend.layouts or backend.calls or not backend.has_data)

    def unplanned(self, row: Case) -> Why | None:
        """Why a row is left out whole, before its samples have names."""
        if not self._cases.may_select_row(row.name):
            return Why.DESELECTED
        return Why.QUICK if self._job.quick and not is_in_quick(self._table.record, row, self._dtype) else None

    def narrow(self, groups: Sequence[Group], tally: Tally) -> Sequence[Group]:
        """A row's groups, with only the calls that are wanted. The others are added to the tally."""
        row = groups[0].case
        if absent := self._excuse_for_row(row):
            tally.left_out += [LeftOut(name, *absent) for name in names_in(groups)]
            return []
        if row.is_large:
            tally.on_request += names_in(groups)
        checks = {call.check for group in groups for call in group.calls}
        is_limited = self._is_limited or any(CHECKS[check].area in self._lacks for check in checks)
        usual, wanted = self._at_depth(groups)
        beyond = Absent(Why.QUICK if self._job.quick else Why.SMALLER_SET)
        narrowed = []
        for group in groups:
            calls = []
            for call in group.calls:
                name = ids.join(group.case.name, call.text)
                absent = self._excuse_for_sample(name, group.case, call) if is_limited else None
                if absent := absent or (
                    beyond if wanted is not None and name not in wanted else self._after_loss(name)
                ):
                    tally.left_out.append(LeftOut(name, *absent))
                else:
                    calls.append(call)
                    tally.on_request += [name] * (name not in usual)
            narrowed += [group._replace(calls=calls)] if calls else []
        return narrowed

    def _at_depth(self, groups: Sequence[Group]) -> tuple[set[str], set[str] | None]:
        """The samples that this backend gets by default, and those that it gets now; None for all."""
        depths = Depths(self._table.record, groups, self._dtype)
        smaller = self._backend.few_samples and depths.smaller(lambda case, call: not self._beyond_backend(case, call))
        if self._job.quick:
            quick = depths.quick() & smaller if smaller else depths.quick()
            return quick, quick
        # A user's own tables are few, and each of their samples is wanted.
        usual = smaller or (depths.default() if self._table.is_bundled else set(names_in(groups)))
        return usual, None if self._gets_all else usual

    def fitted(self, sample: Sample | Absent, tally: Tally) -> Sample | Absent:
        """With only the demands that this backend can be held to."""
        if isinstance(sample, Absent):
            return sample
        if not sample.is_independent and self._backend.is_reference:
            return Absent(Why.ITSELF)
        if self._cannot_hold and (beyond := self._cannot_hold & _dtypes_in(sample)):
            return Absent(Why.CANNOT_HOLD, min(map(dtypes.name_of, beyond)))
        if self._backend.int64_bits < 64 and _needs_64_bits(sample):
            return Absent(Why.CANNOT_HOLD, "integers of more than 32 bits")
        if sample.expected is None and (absent := self.bad_indices.excuse(sample, tally)):
            return absent
        if self._backend.has_views:
            return sample
        tally.without_views += bool(sample.aliases or sample.strides)
        return sample._replace(aliases=None, strides=None)

    def _excuse_for_row(self, row: Case) -> Absent | None:
        if self._dtype in self._cannot_hold:
            return Absent(Why.CANNOT_HOLD, self._job.dtype)
        if (record := self._table.record).area in self._lacks:
            return Absent(Why.CANNOT_HOLD, f"area {record.area}")
        if not forms_of(record):
            if not self._table.other_torch:
                raise BadInput(unknown_operator(record.name))
            return Absent(Why.NO_REFERENCE, f"torch {torch.__version__} has no {record.name}")
        if row.is_large:
            return self._lack_of_memory(row) if self._job.large else Absent(Why.LARGE)
        return None

    def _excuse_for_sample(self, name: str, case: Case, call: ids.Call) -> Absent | None:
        if self._job.cases and not self._cases.selects(name):
            return Absent(Why.DESELECTED)
        if skip := next((entry for entry in self._skips if entry.selector.selects(name)), None):
            return Absent(Why.SKIPPED, skip.reason)
        if beyond := self._beyond_backend(case, call):
            return Absent(Why.CANNOT_HOLD, beyond)
        return None

    def _after_loss(self, name: str) -> Absent | None:
        if not self._job.settled:
            return None
        if self._job.is_stopped and name not in self._job.settled:
            return Absent(Why.KEPT_CRASHING, "--max-crashes=N carries on")
        if name not in self._job.settled and self._hangs_in(ids.row_of(name)) >= _HANGS_PER_ROW:
            return Absent(Why.ABANDONED)
        return None

    def _beyond_backend(self, case: Case, call: ids.Call) -> str | None:
        backend = self._backend
        if (area := CHECKS[call.check].area) in self._lacks:
            return f"area {area}"
        if not backend.has_data and (case.has_other_values or CHECKS[call.check].needs_values):
            return "only values set it apart"
        if call.layout != "contiguous" and not names.matches(tuple(backend.layouts), call.layout):
            return f"layout {call.layout}"
        if not names.matches(tuple(backend.calls), call.name):
            return f"call {call.check}"
        return None

    def _hangs_in(self, row: str) -> int:
        settled = self._job.settled.items()
        return sum(bool(fault and fault.outcome == "timeout" and ids.row_of(name) == row) for name, fault in settled)

    def _lack_of_memory(self, row: Case) -> Absent | None:
        import psutil  # slow to import, and needed only here

        # The inputs and outputs of the reference and of the backend, and the bytes that are compared.
        copies, is_widened = 9, self._table.record.accuracy != "exact" and self._dtype in dtypes.INEXACT
        sizes = (
            math.prod(operand.shape) * (8 if is_widened else dtypes.size_of(operand.dtype_in(self._dtype)))
            for operand in row.operands
        )
        needed, available = copies * sum(sizes) + row.gib * 2**30, psutil.virtual_memory().available
        return Absent(Why.MEMORY, f"needs about {needed / 2**30:.0f} GiB") if needed > available else None


def _needs_64_bits(sample: Sample) -> bool:
    case = sample.inputs.case
    outputs = sample.expected.cpu.leaves if sample.expected else []
    numbers = [torch.tensor(n) for n in (*case.args, *case.kwargs.values()) if type(n) is int and abs(n) < 2**63]
    wide = (each for each in (*sample.inputs.tensors, *numbers, *outputs) if each.dtype is torch.int64)
    return any(not torch.equal(each.int().long(), each) for each in wide)


def _dtypes_in(sample: Sample) -> set[torch.dtype]:
    """Those that the device must hold. A result that goes straight to the CPU may have any."""
    case, expected = sample.inputs.case, sample.expected
    found = {stored.values.dtype for stored in sample.operands if not stored.on_cpu}
    if case.result_on_cpu:
        return found
    if expected is None:  # a device may miss the dtype that a call names before it sees the call's mistake
        return found.union(value for value in (*case.args, *case.kwargs.values()) if isinstance(value, torch.dtype))
    return found.union(leaf.dtype for leaf in expected.cpu.leaves) if "Tensor" in expected.cpu.structure else found
