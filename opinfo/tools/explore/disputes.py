"""Calls that the CPU accepts and that PyTorch does not promise. Only a failure is worth asking. Runs in a worker."""

from contextlib import suppress
from typing import Any

import torch

from opinfo.observation import Raised
from opinfo.operands.inputs import Inputs
from opinfo.result import Result
from opinfo.table import dtypes
from opinfo.table.forms import reference_function
from opinfo.table.lookup import FoundTable
from opinfo.table.records import Case, OpInfo, substitute
from opinfo.tools.explore.limits import bounded
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.explore.promises import floats_in
from opinfo.worker.health import noting_warnings
from opinfo.worker.host import Host

# A few roundings of a float32.
_NUDGE = 2**-21


def dispute(host: Host, mutant: Mutant, is_about_values: bool) -> str | None:
    """Why a backend may be right to differ from the CPU on this row."""
    table = host.tables[mutant.record].record
    record, dtype = mutant.table_record(table), dtypes.BY_NAME[mutant.dtype]
    row, origin = mutant.row(table), FoundTable(table).row(mutant.origin)
    if row.error:
        return None
    host.progress.begin("")
    with noting_warnings([]), bounded():
        # The CPU takes many a call that means nothing: it returns early, or does not compare two sizes.
        if host.backend.has_data and _meta_refuses(record, row, dtype) and not _meta_refuses(record, origin, dtype):
            return "PyTorch's meta kernel refuses the call"
        if is_about_values and not record.check and _jumps(record, row, dtype):
            return "its result jumps when a number among its arguments is rounded otherwise"
    return None


def _meta_refuses(record: OpInfo, case: Case, dtype: torch.dtype) -> bool:
    inputs = Inputs(record, case, dtype)
    pairs = zip(case.operands, inputs.tensors, strict=True)
    args, kwargs = inputs.bind([tensor if operand.on_cpu else tensor.to("meta") for operand, tensor in pairs], "meta")
    try:
        reference_function(record)(*args, **kwargs)
    except Exception as error:
        return Raised.of(error).is_refusal
    return False


def _jumps(record: OpInfo, row: Case, dtype: torch.dtype) -> bool:
    """As where a scale of 1.1 puts a pixel on the very edge between two. A short binary fraction is never rounded."""
    inexact = {number for number in floats_in(row) if not (number * 256).is_integer()}

    def result(factor: float) -> Result:
        def nudged(leaf: Any) -> Any:
            return leaf * factor if type(leaf) is float and leaf in inexact else leaf

        args, values = substitute((row.args, tuple(row.kwargs.values())), iter(row.operands), nudged)
        inputs = Inputs(record, row.replace(args=args, kwargs=dict(zip(row.kwargs, values, strict=True))), dtype)
        return inputs.evaluate(reference_function(record), inputs.tensors)

    with suppress(Exception):
        pairs = zip(result(1 - _NUDGE).leaves, result(1 + _NUDGE).leaves, strict=True) if inexact else ()
        return any(_is_far(low, high) for low, high in pairs)
    return False


def _is_far(low: torch.Tensor, high: torch.Tensor) -> bool:
    if low.shape != high.shape:
        return True
    wide = dtypes.widest(low.dtype)
    size = float(low.to(wide).abs().nan_to_num(0, 0, 0).mean()) if low.numel() else 0
    return not torch.allclose(low.to(wide), high.to(wide), rtol=0.02, atol=0.02 * size, equal_nan=True)
