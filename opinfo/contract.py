"""Calls that PyTorch's documented rules make invalid. They must be refused, whatever this CPU does with them.

Each function gives the refusal that is owed, or None where the rules say nothing. That leaves the call to the CPU.
Nothing is said of empty tensors, for which kernels may return before their checks.
"""

from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING

import torch

from opinfo.observation import Raised
from opinfo.operands.inputs import Inputs
from opinfo.sample import Sample
from opinfo.table import dtypes
from opinfo.table.forms import reference_function
from opinfo.table.records import OpInfo

if TYPE_CHECKING:
    from opinfo.reference import Setting


def of_arguments(setting: "Setting", inputs: Inputs) -> Raised | None:
    record, tensors, dim = inputs.record, inputs.tensors, inputs.case.kwargs.get("dim")
    if not (setting.is_held_to_tables and tensors and all(tensor.numel() for tensor in tensors)):
        return None
    if record.one_dtype and _has_mixed_dtypes(inputs):
        return _refusal("its operands must have one dtype")
    if setting.table.is_custom:
        return None
    if type(dim) is int:
        rank = max(1, *(tensor.dim() for tensor in tensors))
        if not -rank <= dim < rank and not _adds_dimensions(record):
            return _refusal("its dim is out of range")
    if _is_pointwise(record) and "out" not in inputs.case.kwargs and not _broadcasts(inputs):
        return _refusal("its operands do not broadcast")
    return None


def of_in_place(setting: "Setting", sample: Sample) -> Raised | None:
    if not (setting.is_held_to_tables and sample.expected and _is_pointwise(sample.inputs.record)):
        return None
    destination, result = sample.inputs.tensors[0], sample.expected.cpu.leaves[0]
    if not result.numel():
        return None
    if result.shape != destination.shape:
        return _refusal("its destination cannot take the broadcast shape")
    if not torch.can_cast(result.dtype, destination.dtype):
        return _refusal("its result cannot be cast to the destination's dtype")
    return None


@cache
def _refusal(reason: str) -> Raised:
    return Raised.of(RuntimeError(reason))


def _has_mixed_dtypes(inputs: Inputs) -> bool:
    """Indices and masks have their own. An operator may take a 0-dim tensor as a number."""
    operands = [operand for operand in inputs.case.operands if operand.dtype is None]
    return (
        all(operand.shape for operand in operands) and len({operand.dtype_in(inputs.dtype) for operand in operands}) > 1
    )


def _broadcasts(inputs: Inputs) -> bool:
    aligned = zip_longest(*(tensor.shape[::-1] for tensor in inputs.tensors), fillvalue=1)
    return all(len(set(sizes) - {1}) <= 1 for sizes in aligned)


@cache
def _is_pointwise(record: OpInfo) -> bool:
    """As PyTorch itself tags the operator."""
    name = record.name.removeprefix("nn.functional.").replace(".", "_")
    if record.op or not isinstance(packet := getattr(torch.ops.aten, name, None), torch._ops.OpOverloadPacket):
        return False
    overloads = (getattr(packet, overload) for overload in packet.overloads())
    # One that returns a plain truth value has the tag too, and takes any two shapes.
    return any(torch.Tag.pointwise in each.tags and not str(each._schema).endswith("bool") for each in overloads)


@cache
def _adds_dimensions(record: OpInfo) -> bool:
    """Then `dim` may count those of the result, as that of `stack` does."""
    rows = (row for row in record.cases if "dim" in row.kwargs and row.operands and not (row.error or row.is_large))
    try:
        row = next(rows)
        inputs = Inputs(record, row, dtypes.lead(row.dtypes.intersection(record.dtypes)))
        leaves = inputs.evaluate(reference_function(record), inputs.tensors).leaves
    except Exception:
        return True
    return any(leaf.dim() > max(tensor.dim() for tensor in inputs.tensors) for leaf in leaves)
