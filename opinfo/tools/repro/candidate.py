"""A failing sample in a form that can be edited, sent to a worker and tried again."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from opinfo import ids
from opinfo.comparison.budget import to_array
from opinfo.comparison.findings import Comparison
from opinfo.derive.base import Group, Keep
from opinfo.errors import BadInput, unknown
from opinfo.operands import layouts
from opinfo.operands.inputs import Inputs
from opinfo.operands.values import Array
from opinfo.outcomes import Tally
from opinfo.plan import plan, rows_in
from opinfo.reference import Reference, Setting, reference_of, sample_of
from opinfo.sample import Absent, Sample
from opinfo.table import dtypes
from opinfo.table.records import Case, OpInfo, T
from opinfo.worker.host import Host
from opinfo.worker.job import Job
from opinfo.worker.runner import Runner

DROPPED = "<dropped>"


@dataclass(frozen=True)
class Candidate:
    record: str
    origin: tuple[str, str]  # the dtype and the name of the sample that it came from
    dtype: str
    call: ids.Call
    arrays: tuple[Array, ...]  # the operands' values
    # By position or keyword, the arguments that differ from the row's. A keyword may be DROPPED.
    arguments: tuple[tuple[int | str, Any], ...] = ()
    is_edited: bool = False

    def edit(self, **changes: Any) -> "Candidate":
        return replace(self, is_edited=True, **changes)


class Attempt(NamedTuple):
    comparison: Comparison = Comparison()
    is_valid: bool = True  # whether the CPU gave a reference at all

    @property
    def signature(self) -> Hashable:
        """What stays the same about a failure while its sample shrinks; None for a pass."""
        return next(((each.outcome, each.stage, each.essence) for each in self.comparison.findings), None)


@lru_cache(maxsize=16)
def find(record: OpInfo, dtype: str, sample: str) -> tuple[Group, ids.Call]:
    tested = dtypes.BY_NAME[dtype]
    groups = [g for row in rows_in(record, tested) if row.name == ids.row_of(sample) for g in plan(record, row, tested)]
    found = {ids.join(group.case.name, call.text): (group, call) for group in groups for call in group.calls}
    if sample not in found:
        raise BadInput(f"{record.id} in {dtype}: {unknown('sample', sample, found)}")
    group, call = found[sample]
    if not group.complete:
        return group, call
    if (case := group.complete()) is None:
        raise BadInput(f"{record.id} in {dtype}: the CPU does not take the size or argument of {sample}")
    return group._replace(case=case, complete=None), call


def first_candidate(record: OpInfo, dtype: str, sample: str) -> Candidate:
    group, call = find(record, dtype, sample)
    tensors = Inputs(record, group.case, dtypes.BY_NAME[dtype]).tensors
    return Candidate(record.id, (dtype, sample), dtype, call, tuple(map(to_array, tensors)))


def case_of(record: OpInfo, candidate: Candidate) -> Case:
    original = find(record, *candidate.origin)[0].case
    if not candidate.is_edited:
        return original
    operands = [
        _operand(old, array, candidate.call) for old, array in zip(original.operands, candidate.arrays, strict=True)
    ]
    case = original.derive(operands)
    args, kwargs = list(case.args), dict(case.kwargs)
    for key, value in candidate.arguments:
        if isinstance(key, int):
            args[key] = value
        elif value == DROPPED:
            del kwargs[key]
        else:
            kwargs[key] = value
    return case.replace(args=tuple(args), kwargs=kwargs, error=original.error)


def _operand(old: T, array: Array, call: ids.Call) -> T:
    constant_along = None
    if old.constant_along is not None and call.layout in layouts.EXPANDED:
        constant_along = layouts.expanded_dim(call.layout, array.shape)
        if constant_along is not None:
            array = np.broadcast_to(array.take([0], constant_along), array.shape)
    return old.replace(shape=array.shape, values=array, make=None, constant_along=constant_along)


def plain_arguments(case: Case) -> dict[int | str, Any]:
    """The arguments that hold no tensor, by position or keyword."""
    every: dict[int | str, Any] = dict(enumerate(case.args)) | case.kwargs
    return {key: value for key, value in every.items() if not Case("", value).operands}


def prepare(host: Host, candidate: Candidate) -> tuple[Runner, Reference, Sample] | None:
    """None where the edits have made a call that the CPU gives no reference for."""
    runner = host.runner(Job(candidate.record, candidate.dtype))
    host.progress.begin(candidate.origin[1])
    with runner.watching_warnings(), suppress(Exception):
        case = case_of(runner.record, candidate)
        keep = Keep.EITHER if not case.error else Keep.IF_REFUSED if candidate.is_edited else Keep.ROW
        reference = reference_of(Setting(runner.table, runner.dtype, runner.backend), case, keep)
        if isinstance(reference, Reference):
            sample = sample_of(reference, candidate.call)
            # That a plainer call agrees with itself on the CPU still shows what a failure depends on.
            sample = sample._replace(is_independent=True) if isinstance(sample, Sample) else sample
            if isinstance(sample := runner.selection.fitted(sample, Tally()), Sample):
                return runner, reference, sample
    return None


def attempt(host: Host, candidate: Candidate) -> Attempt:
    """Runs in a worker."""
    if prepared := prepare(host, candidate):
        runner, reference, sample = prepared
        with runner.watching_warnings(), suppress(BadInput):
            found = runner.check(sample, reference)
            runner.device.forget()
            if not isinstance(found, Absent):
                return Attempt(found)
    return Attempt(is_valid=False)
