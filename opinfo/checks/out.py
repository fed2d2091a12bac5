"""`torch.add(a, b, out=c)`, into a tensor that is strided, must be resized, overlaps an operand or is one."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch

from opinfo import ids
from opinfo.checks.base import Check, must_raise
from opinfo.checks.menu import For, Offer, Operands
from opinfo.checks.probe import lack_of, probe
from opinfo.execute import Trial
from opinfo.operands import layouts
from opinfo.operands.inputs import Inputs
from opinfo.operands.memory import GUARD, Stored
from opinfo.outcomes import Why
from opinfo.sample import Absent, Sample
from opinfo.table.dtypes import HALVES, INEXACT
from opinfo.table.forms import forms_of, may_take_out
from opinfo.table.records import Case, Function, OpInfo

if TYPE_CHECKING:
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script


class Out(Check):
    name, phrase = "out", "with out="
    options = ("permuted", "gaps", "offset", "channels_last", "empty", "overlap", "input")
    _SHARING = ("overlap", "input")
    extras_variable, extras_title = "out", "the out= tensor"
    is_optional = True

    def applies(self, record: OpInfo, row: Case) -> bool:
        return bool(forms_of(record)) and may_take_out(record) and not record.reference

    def offers(self, operands: Operands) -> Iterator[Offer]:
        for option in ("", *self.options):
            uses = For.DERIVED_CASES.when(option not in self._SHARING) | For.BIG_ROWS.when(option in ("", "permuted"))
            yield ids.call(operands.plain, self.name, option), uses
        alike = (("transposed", "permuted"), ("gaps", "gaps"), ("channels_last", "channels_last"))
        for layout, option in (*((layout, "") for layout in layouts.STRIDED), *alike):
            yield from ((call, For.DERIVED_CASES) for call in operands.together(layout, self.name, option))
        yield from ((call, For.NOTHING_ELSE) for call in operands.together("expanded", self.name))

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        if absent := reference.once("lacks out", lambda: self._lack(reference, sample)):
            return absent
        assert sample.expected
        leaves, option, count = sample.expected.cpu.leaves, sample.call.option, len(sample.operands)
        if option == "overlap":
            return _overlapping(reference, sample, leaves)
        if option == "input":
            return _into_input(reference, sample, leaves)
        extras, known = [], reference.setting.memo
        for leaf in leaves:
            if (key := (option, leaf.shape, leaf.dtype)) not in known:
                known[key] = _blank(leaf, option)
            extras.append(known[key])
        if not extras or (option not in ("", "empty") and not any(stored.geometry for stored in extras)):
            return Absent(Why.NO_SUCH_CALL, "no output can have that layout")
        aliases = tuple([(output, count + output) for output, leaf in enumerate(leaves) if leaf.numel()])
        return sample._replace(extras=extras, written=range(count, count + len(leaves)), aliases=aliases)

    def _lack(self, reference: "Reference", sample: Sample) -> Absent | None:
        inputs = sample.inputs
        if inputs.mutated or inputs.record.reads_strides or "out" in inputs.case.kwargs:
            return Absent(Why.NO_SUCH_CALL, "its row decides where the result goes")
        if inputs.record.statistics and inputs.dtype in HALVES:
            return Absent(Why.NO_SUCH_CALL, "the dtype of its statistics is the backend's choice")
        assert sample.expected
        outs = tuple(torch.empty(0, dtype=leaf.dtype) for leaf in sample.expected.cpu.leaves)
        function = partial(sample.function, out=outs[0] if len(outs) == 1 else outs)
        return lack_of(reference, probe(reference, self.name, function))

    def invoke(self, inputs: Inputs, function: Function, tensors: Sequence[torch.Tensor], device: str) -> Any:
        count = len(inputs.tensors)
        args, kwargs = inputs.bind(tensors[:count], device)
        return function(*args, **kwargs, out=tensors[count] if len(tensors) == count + 1 else tuple(tensors[count:]))

    def place(self, trial: Trial) -> None:
        trial.place()
        if trial.sample.call.option == "overlap" and (geometry := trial.sample.extras[0].geometry):
            trial.tensors[-1] = geometry.view(trial.buffers[0])
        elif trial.sample.call.option == "input":
            trial.tensors[-1] = trial.tensors[0]

    def keywords(self, extras: Sequence[str]) -> list[str]:
        return [f"out={extras[0]}" if len(extras) == 1 else f"out=({', '.join(extras)})"]

    def write_place(self, script: "Script") -> None:
        if script.sample.call.option not in self._SHARING:
            return script.place()
        script.place(with_extras=False)
        if script.sample.call.option == "input":
            return script.add(f"{script.extras[0]} = {script.operands[0]}")
        script.view(script.extras[0], f"{script.operands[0]}_base", script.sample.extras[0])


def _overlapping(reference: "Reference", sample: Sample, leaves: list[torch.Tensor]) -> Sample | Absent:
    """`out=` starts one element into the first operand."""
    cannot = Absent(Why.NO_SUCH_CALL, "no output can overlap the first operand")
    if len(leaves) != 1 or not sample.operands or sample.operands[0].geometry:
        return cannot
    source, like = sample.inputs.tensors[0], leaves[0]
    if source.dtype != like.dtype or source.numel() < 2 or not like.numel():
        return cannot
    size = max(source.numel(), like.numel()) + 1
    first, out = (
        Stored(tensor, layouts.Geometry(tuple(tensor.shape), layouts.dense_strides(tensor.shape), offset, size))
        for offset, tensor in enumerate((source, like))
    )
    sample = sample._replace(operands=[first, *sample.operands[1:]], extras=[out], written=[0, len(sample.operands)])
    return must_raise(sample, reference.on_cpu(sample).error)


def _into_input(reference: "Reference", sample: Sample, leaves: list[torch.Tensor]) -> Sample | Absent:
    """`out=` is the first operand itself."""
    inputs, first = sample.inputs, [each.values for each in sample.operands[:1] if not (each.geometry or each.on_cpu)]
    kinds = [[(each.shape, each.dtype) for each in tensors if each.numel()] for tensors in (leaves, first)]
    if len(leaves) != 1 or not kinds[0] or kinds[0] != kinds[1]:
        return Absent(Why.NO_SUCH_CALL, "its result does not fit its first operand")
    sample = sample._replace(extras=sample.operands[:1], written=[0, len(sample.operands)], aliases=None)
    if error := reference.on_cpu(sample).error:
        return must_raise(sample, error)
    # Other kernels may read an element after they have written it, in an order of their own.
    if "inplace" not in forms_of(inputs.record):
        return Absent(Why.NO_SUCH_CALL, "only an operator that works in place promises to write over its input")
    return sample


def _blank(like: torch.Tensor, option: str) -> Stored:
    """An `out=` tensor, filled so that a result that is added to it, or not written at all, shows."""
    if option == "empty":
        return Stored(torch.empty(0, dtype=like.dtype))
    shape = tuple(like.shape)
    layout = "transposed" if option == "permuted" and len(shape) == 2 else option
    filled = torch.full(shape, math.nan if like.dtype in INEXACT else GUARD, dtype=like.dtype)
    return Stored(filled, layouts.geometry(layout, shape))
