"""The call with NaN behind each operand, and in the memory that was freed just before.

New memory mostly holds zeros, which hide a kernel that adds to a result that it never cleared, or that reads past the
end of an operand and multiplies by 0.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch

from opinfo.checks.either_pass import EitherPass
from opinfo.checks.main_rows import is_main
from opinfo.execute import Trial
from opinfo.ids import Call
from opinfo.operands import layouts
from opinfo.operands.memory import Stored
from opinfo.sample import Absent, Sample
from opinfo.table.dtypes import COMPLEX, FLOATS

if TYPE_CHECKING:
    from opinfo.derive.base import Origin
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script

# In elements: more than a vector or the row of a tile.
_TAIL = 128
# In bytes, for what a kernel allocates beside its results.
_SCRATCH = (64, 512, 4096)
_MOST_SIZES = 12


def leave_nan(sizes: Sequence[int], device: str) -> None:
    """Fill and free blocks of these sizes in bytes. With all bits set, they hold NaN in any float dtype."""
    blocks = [torch.full(((size + 3) // 4,), -1, dtype=torch.int32).view(torch.float32) for size in sizes]
    blocks += [block.to(device, copy=True) for block in blocks for _ in range(2)]


class Dirty(EitherPass):
    """Its sample's `detail` is the sizes of the blocks to free."""

    name, phrase = "dirty", "with NaN in freed memory and behind the operands"
    area = "state"

    def own_calls(self, origin: "Origin") -> Sequence[Call]:
        # Sums are where kernels pad their tiles and clear their results.
        odds = 2 if origin.record.accuracy == "accumulated" else 6
        return self.passes(origin) if is_main(origin, self.name, odds) else ()

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        if isinstance(found := super().accepted(reference, sample), Absent) or not found.expected:
            return found
        inputs, operands = found.inputs, found.operands
        if "layouts" not in {*inputs.record.without, *inputs.case.omits} and not inputs.record.reads_strides:
            operands = [each if index in found.written else _with_tail(each) for index, each in enumerate(operands)]
        tensors = [*found.expected.cpu.leaves, *inputs.tensors]
        sizes = list(dict.fromkeys(each.numel() * each.element_size() for each in tensors if each.numel()))
        return found._replace(operands=operands, detail=[*sizes[:_MOST_SIZES], *_SCRATCH])

    def place(self, trial: Trial) -> None:
        trial.place()
        leave_nan(trial.sample.detail, trial.device.name)

    def run_backward(self, trial: Trial, returned: Any) -> None:
        leave_nan(trial.sample.detail, trial.device.name)
        super().run_backward(trial, returned)

    def write_place(self, script: "Script") -> None:
        sample = script.sample
        script.place()
        for name, stored, plain in zip(script.operands, sample.operands, sample.inputs.stored("declared"), strict=True):
            if stored is not plain:
                script.add(f'{name}_base[-{_TAIL}:].copy_(torch.full(({_TAIL},), float("nan")))')

    def write_run(self, script: "Script") -> None:
        start = len(script.lines)
        super().write_run(script)
        soil = f"{script.definitions.expression(leave_nan)}({script.sample.detail}, {script.device!r})"
        call = start + len(script.sample.requires_grad)
        script.lines[call : call + 1] = [soil, script.lines[call], *[soil] * bool(script.sample.gradient)]


def _with_tail(stored: Stored) -> Stored:
    if stored.geometry or stored.on_cpu or stored.values.dtype not in FLOATS | COMPLEX:
        return stored
    geometry = layouts.Geometry(stored.shape, layouts.dense_strides(stored.shape), 0, math.prod(stored.shape) + _TAIL)
    padded = Stored(stored.values, geometry, content=stored.bits)
    padded.buffer[-_TAIL:] = math.nan
    return padded
