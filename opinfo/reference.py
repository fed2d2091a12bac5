"""Ask the CPU what a case must do, and make its samples."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import torch

from opinfo import contract, ids
from opinfo.backend import Backend
from opinfo.checks import CHECKS
from opinfo.comparison.expected import Expected, expected_of
from opinfo.comparison.second_opinion import second_opinion
from opinfo.derive.base import Keep, is_lead
from opinfo.errors import BadInput, summarize
from opinfo.execute import Device, PlainCpu
from opinfo.observation import Observation, Raised
from opinfo.operands.inputs import Built, Inputs
from opinfo.operands.values import CannotHold
from opinfo.outcomes import Why
from opinfo.result import Result, aliases
from opinfo.sample import Absent, Sample
from opinfo.table.catalogue import Table
from opinfo.table.forms import forms_of, reference_function
from opinfo.table.records import Case, OpInfo
from opinfo.worker.progress import Progress

_Value = TypeVar("_Value")
_PLAIN_CALLS = {ids.call("contiguous", "function"), ids.call("contiguous", "backward")}


@dataclass(frozen=True, eq=False)
class Setting:
    """What the references of one row in one dtype share."""

    table: Table
    dtype: torch.dtype
    backend: Backend
    # A progress of its own leaves the worker's at "reference", so that a crash here is not the backend's.
    cpu: Device = field(default_factory=lambda: Device(PlainCpu(), Progress()))
    built: Built = field(default_factory=dict)
    memo: dict[Hashable, Any] = field(default_factory=dict)  # for the checks

    @cached_property
    def is_held_to_tables(self) -> bool:
        """Whether a call that the table's release refuses must be refused here too.

        A later release may have learnt to take it. An earlier one lacks a check, which is the CPU's fault alone.
        """
        release = self.table.other_torch
        return not release or (torch.__version__ < release and self.backend.is_reference)


@dataclass(frozen=True, eq=False)
class Reference:
    """One case's inputs, and what the plain call makes of them on the CPU."""

    setting: Setting
    inputs: Inputs
    refusal: Raised | None = None
    expected: Expected | None = None  # None if the case must be refused
    aliases: tuple[tuple[int, int], ...] | None = None
    is_view: bool = False
    owed: Raised | None = None  # the refusal that the operator's contract demands of a derived case
    _memo: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        """What a check works out for all its samples of this case."""
        if key not in self._memo:
            self._memo[key] = make()
        found: _Value = self._memo[key]
        return found

    def on_cpu(self, sample: Sample) -> Observation:
        """What the CPU does in the very same sample, layout included."""
        cpu, own = self.setting.cpu, self.inputs.record.reference
        cpu.forget()
        return cpu.run(sample._replace(function=own) if own else sample)


def reference_of(setting: Setting, case: Case, keep: Keep) -> Reference | Absent:
    record = setting.table.record
    if keep is Keep.IF_POINTWISE and not _is_pointwise(record, case.id.row, setting.dtype):
        return Absent(Why.NO_SUCH_CALL, "its operator does not work element by element")
    try:
        inputs = Inputs(record, case, setting.dtype, built=setting.built, int64_bits=setting.backend.int64_bits)
    except CannotHold:
        return Absent(Why.NO_REFERENCE, "its literal values do not exist in this dtype")
    except Exception as error:
        if (raised := Raised.of(error)).is_out_of_memory:
            return Absent.since_cpu_raises(raised)
        raise BadInput(f"its tensors cannot be built: {summarize(error)}") from error
    if inputs.is_undefined:
        return Absent(Why.NO_REFERENCE, "PyTorch leaves its result undefined")
    owed = contract.of_arguments(setting, inputs) if keep in (Keep.IF_REFUSED, Keep.EITHER) else None
    function, tensors = reference_function(record), list(map(torch.Tensor.clone, inputs.tensors))
    try:
        result = inputs.call_on(function, tensors)
    except Exception as error:
        return _refused(setting, inputs, keep, Raised.of(error), owed)
    if owed:
        return Reference(setting, inputs, owed, owed=owed)
    if keep is Keep.IF_REFUSED:
        return Absent(Why.NO_SUCH_CALL, "the CPU sees no mistake in it")
    if case.error:
        if not setting.is_held_to_tables:
            return Absent(Why.NO_REFERENCE, f"written for torch {setting.table.other_torch}, which refuses it")
        return Reference(setting, inputs)
    # An oracle is written for its rows' arguments, and for operands of one dtype.
    expected = expected_of(inputs, partial(inputs.evaluate, function), result, ask_oracle=case.is_rows_call)
    shared = aliases(result.leaves, tensors)
    # Copies between host and device are no-ops on the CPU, and a user's reference need not alias as the op does.
    is_unknown = case.result_on_cpu or record.reference or inputs.has_cpu_operand
    is_view = bool(shared) and not inputs.mutated
    return Reference(setting, inputs, None, expected, None if is_unknown else shared, is_view)


def _is_pointwise(record: OpInfo, name: str, dtype: torch.dtype) -> bool:
    """Asked of the small row, since the result of a long vector could be its square in size."""
    row = next(row for row in record.cases if row.name == name)
    try:
        return all(leaf.shape == row.operands[0].shape for leaf in result_on_cpu(record, row, dtype).leaves)
    except Exception:
        return False


def _refused(setting: Setting, inputs: Inputs, keep: Keep, error: Raised, owed: Raised | None) -> Reference | Absent:
    row, record = inputs.case, inputs.record
    if keep is not Keep.ROW:
        is_wanted = keep in (Keep.IF_REFUSED, Keep.EITHER) and error.is_refusal
        return Reference(setting, inputs, error, owed=owed) if is_wanted else Absent.since_cpu_raises(error)
    if error.is_out_of_memory:
        return Absent.since_cpu_raises(error)
    if issubclass(error.type, row.error) and not error.lacks_kernel:
        return Reference(setting, inputs, error)
    # A row that the CPU rejects is a fault of the table, unless this torch lacks what the row needs.
    if error.lacks_kernel or (
        not supports(record, setting.dtype) and any(supports(record, other) for other in record.dtypes)
    ):
        return Absent(Why.NO_REFERENCE, error.summary)
    if release := setting.table.other_torch:
        return Absent(Why.NO_REFERENCE, f"written for torch {release}: {error.summary}")
    wanted = f", not {row.error[0].__name__}" if row.error else ""
    raise BadInput(f"the CPU reference raises {error.summary}{wanted}")


def sample_of(reference: Reference, call: ids.Call) -> Sample | Absent:
    """The one step from a reference to a sample."""
    inputs, check = reference.inputs, CHECKS[call.check]
    forms = forms_of(inputs.record)
    sample = Sample(
        ids.join(inputs.case.name, call.text),
        call,
        check,
        inputs,
        forms.get(check.name) or forms["function"],
        inputs.stored(call.layout, call.laid_out),
        check.written(inputs),
        reference.expected,
        reference.aliases,
    )
    if not reference.expected:
        return check.refused(reference, sample)
    found = check.accepted(reference, sample)
    if isinstance(found, Sample) and reference.setting.backend.is_reference and _earns_second_opinion(found):
        return with_second_opinion(reference, found) or found
    return found


def _earns_second_opinion(sample: Sample) -> bool:
    """Where nothing else stands behind it; and in one dtype beside float64, which shares the faults of its kernel."""
    inputs = sample.inputs
    if not sample.is_independent or sample.call not in _PLAIN_CALLS:
        return not sample.is_independent
    if not is_lead(inputs.record, inputs.case, inputs.dtype):
        return False
    if sample.gradient:
        return not inputs.case.id.derivation
    return not inputs.case.is_varied or inputs.record.oracle is not None  # a decomposition costs several times as much


def with_second_opinion(reference: Reference, sample: Sample) -> Sample | None:
    """The sample, with its gradients or else its result held to a second opinion. None if there is none."""
    table, gradient, can_blame = reference.setting.table, sample.gradient, reference.setting.backend.is_reference
    if not (own := gradient.expected if gradient else sample.expected):
        return None
    if not (expected := reference.once(own, lambda: second_opinion(own, table, can_blame))):
        return None
    if expected.truth is own.truth:  # so that what has been worked out for `own` still serves
        return sample if sample.is_independent else sample._replace(is_independent=True)
    if gradient:
        return sample._replace(gradient=replace(gradient, expected=expected), is_independent=True)
    return sample._replace(expected=expected, is_independent=True)


def result_on_cpu(record: OpInfo, case: Case, dtype: torch.dtype) -> Result:
    inputs = Inputs(record, case, dtype)
    return inputs.evaluate(reference_function(record), inputs.tensors)


def supports(record: OpInfo, dtype: torch.dtype) -> bool:
    """Whether the CPU accepts some row that has elements in this dtype."""
    rows = [row for row in record.cases if dtype in row.dtypes and not row.error and not row.is_large]
    # Empty operands take early returns that never reach a kernel.
    rows = [row for row in rows if all(all(operand.shape) for operand in row.operands)] or rows
    for row in rows:
        try:
            result_on_cpu(record, row, dtype)
        except Exception:
            continue
        return True
    return False
