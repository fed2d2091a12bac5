"""A failing sample in a form that can be edited, sent to a worker and tried again."""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from opinfo import dtypes, names
from opinfo.checking.job import Job
from opinfo.checking.reference import Reference
from opinfo.checking.runner import Runner
from opinfo.checking.sample import Sample
from opinfo.checking.tolerance import to_array
from opinfo.errors import BadInput, summarize, unknown
from opinfo.isolation.host import Host
from opinfo.outcomes import Fault
from opinfo.records import Case, OpInfo, T
from opinfo.sampling import layouts
from opinfo.sampling.inputs import Inputs
from opinfo.sampling.plan import Group, Plan, rows_in
from opinfo.sampling.values import Array
from opinfo.sampling.ways import Way

DROPPED = "<dropped>"


@dataclass(frozen=True)
class Draft:
    record: str
    origin: tuple[str, str]  # the dtype and the name of the sample that it came from
    dtype: str
    way: Way
    arrays: tuple[Array, ...]  # the operands' values
    # By position or keyword, the arguments that differ from the row's. A keyword may be DROPPED.
    arguments: tuple[tuple[int | str, Any], ...] = ()
    is_edited: bool = False

    def edit(self, **changes: Any) -> "Draft":
        return replace(self, is_edited=True, **changes)


class Attempt(NamedTuple):
    fault: Fault | None
    refusal: str = ""  # the CPU's, if the call must raise
    is_valid: bool = True  # whether the CPU gave a reference at all

    @property
    def signature(self) -> tuple[str, ...] | None:
        """What stays the same about a failure while its sample shrinks."""
        if self.fault is None:
            return None
        headline = self.fault.message.partition("\n")[0].partition(" elements differ")[0]
        particulars = r"\([\d, ]*\)|\[[-\d, ]*\]|-?\d+|torch\.\w+|'\w+'"
        return self.fault.outcome, self.fault.stage, *(re.sub(particulars, "", t) for t in (headline, self.refusal))


def find(record: OpInfo, dtype: str, sample: str) -> tuple[Group, Way]:
    tested = dtypes.BY_NAME[dtype]
    rows = [row for row in rows_in(record, tested) if row.name == names.row_of(sample)]
    found = {f"{g.case.name}/{w.name}": (g, w) for row in rows for g in Plan(record, row, tested) for w in g.ways}
    if sample not in found:
        raise BadInput(f"{record.id} in {dtype}: {unknown('sample', sample, found)}")
    return found[sample]


def first_draft(record: OpInfo, dtype: str, sample: str) -> Draft:
    group, way = find(record, dtype, sample)
    tensors = Inputs(record, group.case, dtypes.BY_NAME[dtype]).tensors
    return Draft(record.id, (dtype, sample), dtype, way, tuple(map(to_array, tensors)))


def case_of(record: OpInfo, draft: Draft) -> Case:
    original = find(record, *draft.origin)[0].case
    if not draft.is_edited:
        return original
    operands = [_operand(old, array, draft.way) for old, array in zip(original.operands, draft.arrays, strict=True)]
    case = original.derive("", operands)
    args, kwargs = list(case.args), dict(case.kwargs)
    for key, value in draft.arguments:
        if isinstance(key, int):
            args[key] = value
        elif value == DROPPED:
            del kwargs[key]
        else:
            kwargs[key] = value
    return case._with(args=tuple(args), kwargs=kwargs, error=original.error)


def _operand(old: T, array: Array, way: Way) -> T:
    constant_along = None
    if old.constant_along is not None and way.layout in layouts.EXPANDED:
        constant_along = layouts.expanded_dim(way.layout, array.shape)
        if constant_along is not None:
            array = np.broadcast_to(array.take([0], constant_along), array.shape)
    return old._with(shape=array.shape, values=array, make=None, constant_along=constant_along)


def plain_arguments(case: Case) -> dict[int | str, Any]:
    """The arguments that hold no tensor, by position or keyword."""
    every: dict[int | str, Any] = dict(enumerate(case.args)) | case.kwargs
    return {key: value for key, value in every.items() if not Case("", value).operands}


def sample_of(host: Host, draft: Draft) -> tuple[Runner, Reference, Sample] | None:
    """None where the edits have made a call that the CPU gives no reference for."""
    runner = host.runner(Job(draft.record, draft.dtype))
    record = runner.record
    host.progress.begin(draft.origin[1])
    try:
        case = case_of(record, draft)
        reference = Reference(record, case, runner.dtype, runner.cpu)
        if reference.refusal is None and not case.error:
            reference.accept()
        elif reference.refusal is None and draft.is_edited:
            return None
        sample = reference.sample(draft.way)
    except Exception:
        return None
    if not isinstance(sample, Sample) or any(stored.values.dtype in runner.cannot_hold for stored in sample.operands):
        return None
    runner.drop_unseen_memory(sample)
    return runner, reference, sample


def attempt(host: Host, draft: Draft) -> Attempt:
    """Runs in a worker."""
    with host.runner(Job(draft.record, draft.dtype)).watching_warnings():
        made = sample_of(host, draft)
    if made is None:
        return Attempt(None, is_valid=False)
    runner, reference, sample = made
    tally = runner.check_one(sample, reference)
    return Attempt(tally.first_fault, summarize(sample.refusal) if sample.refusal else "", bool(tally.checked))
