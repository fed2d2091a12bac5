"""The call under the device's autocast, with its backward outside, held to what is documented for that device.

Operands are stored in the lower precision and widened on the device, so that no cast of autocast's changes a value.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from opinfo import ids
from opinfo.checks.either_pass import BACKWARD, EitherPass, plain_call, sample_for, with_gradient
from opinfo.checks.main_rows import is_first, is_main
from opinfo.ids import Call
from opinfo.loading import BUNDLED, import_file
from opinfo.operands.memory import Stored, bits
from opinfo.outcomes import Why
from opinfo.result import Result
from opinfo.sample import Absent, Sample
from opinfo.table.dtypes import INEXACT
from opinfo.table.records import DTYPE, Case, Function, OpInfo

if TYPE_CHECKING:
    from opinfo.derive.base import Origin
    from opinfo.reference import Reference

_LOWER = {"bfloat16": torch.bfloat16, "float16": torch.float16}


def under_autocast(
    call: Function, *operands: Tensor, device: str, dtype: torch.dtype, widened: list[int], may_widen: bool
) -> Any:
    """With `may_widen` a float32 result is as right as one in `dtype`, and is rounded to that."""
    tensors = [x.float() if index in widened else x for index, x in enumerate(operands)]
    with torch.autocast(device, dtype):
        returned = call(*tensors)
    if not may_widen:
        return returned
    return torch.utils._pytree.tree_map_only(Tensor, lambda x: x.to(dtype) if x.dtype == torch.float32 else x, returned)


@cache
def _documented() -> dict[str, Mapping[str, str]]:
    found: dict[str, Mapping[str, str]] = import_file(BUNDLED / "backends/_autocast.py", BUNDLED / "backends").CASTS
    return found


def _casts_anywhere(record: OpInfo) -> set[str]:
    return {casts[record.name] for casts in _documented().values() if record.name in casts}


@cache
def _has_autocast(device: str, dtype: torch.dtype) -> bool:
    """torch raises for a device that has none, and warns of a dtype that it does not take."""
    try:
        with warnings.catch_warnings(action="error"), torch.autocast(device, dtype):
            return True
    except Exception:
        return False


class Autocast(EitherPass):
    name, phrase = "autocast", "under autocast"
    area = "autocast"
    # With `mixed`, the first operand is an earlier layer's result and the others are parameters. That call, and the
    # one without an option, take the first lower precision that the device has.
    options = (*_LOWER, "mixed")
    is_batchable = True

    def applies(self, record: OpInfo, row: Case) -> bool:
        return not record.area and not record.statistics

    def own_calls(self, origin: "Origin") -> Sequence[Call]:
        if origin.dtype is not torch.float32:
            return ()
        row, casts = origin.row, _casts_anywhere(origin.record)
        if casts and is_main(origin, self.name, 3 if "lower" in casts else 8):
            options = self.options[: 2 + (len(_floats(row)) > 1)]
        elif is_first(origin):
            options = ("",)
        else:
            return ()
        # A call that names a dtype, or writes to an operand, is not eligible for autocast.
        names_dtype = any(each is DTYPE or isinstance(each, torch.dtype) for each in (*row.args, *row.kwargs.values()))
        has_own = any(each.dtype and each.dtype_in(origin.dtype) in INEXACT for each in row.operands)
        if names_dtype or has_own or any(each.mutated for each in row.operands) or not _floats(row):
            return ()
        return [ids.call(origin.menu.plain.layout, self.name, option) for option in options]

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        setting, record, option = reference.setting, sample.inputs.record, sample.call.option
        device, wanted = torch.device(setting.backend.device).type, [option] if option in _LOWER else list(_LOWER)
        if not (dtype := next((_LOWER[name] for name in wanted if _has_autocast(device, _LOWER[name])), None)):
            return Absent(Why.CANNOT_HOLD, f"it has no autocast to {' or '.join(wanted)}")
        # The lists change from release to release.
        casts = setting.backend.autocast or (None if setting.table.other_torch else _documented().get(device))
        cast, anywhere, floats = (casts or {}).get(record.name), _casts_anywhere(record), _floats(sample.inputs.case)
        is_custom = setting.table.is_custom
        if cast == "float32":
            found, widened = _in_float32(reference, sample, dtype), floats[1:] * (option == "mixed")
        elif cast == "lower":
            found, widened = _in_lower(reference, sample, dtype), floats[option == "mixed" :]
        elif anywhere and option != "mixed" and not is_custom:
            found, widened = _in_lower(reference, sample, dtype), floats * ("lower" in anywhere)
        elif casts and not anywhere and record.accuracy != "accumulated" and not is_custom:
            # What is not listed, and calls no matrix product that is, runs in the dtype of its operands.
            found, widened = sample._replace(plain=plain_call(reference)), []
        else:
            return Absent(Why.NO_REFERENCE, "what autocast does with it on this device is not documented")
        if isinstance(found, Absent):
            return found
        may_widen = bool(anywhere) and not cast
        around = partial(under_autocast, device=device, dtype=dtype, widened=widened, may_widen=may_widen)
        return found._replace(around=around, aliases=None, strides=None, is_independent=True)


def _floats(case: Case) -> list[int]:
    return [index for index, operand in enumerate(case.operands) if operand.dtype is None]


def _with_any_gradient(found: Sample | Absent) -> Sample | Absent:
    if isinstance(found, Absent) or not found.plain:
        return found
    record, case = found.inputs.record, found.inputs.case
    if not BACKWARD.applies(record, case) or BACKWARD.name in {*record.without, *case.omits}:
        return found
    both = with_gradient(found.plain.reference, found)
    return found if isinstance(both, Absent) else both


def _in_lower(reference: "Reference", sample: Sample, dtype: torch.dtype) -> Sample | Absent:
    record, case = sample.inputs.record, sample.inputs.case
    if dtype not in case.dtypes.intersection(record.dtypes):
        return Absent(Why.NO_REFERENCE, f"its row is not for {dtype}")
    return _with_any_gradient(sample_for(reference, sample, case, dtype))


def _in_float32(reference: "Reference", sample: Sample, dtype: torch.dtype) -> Sample | Absent:
    """The result must be as good as float32. The gradients come back in the operands' own dtype."""
    own = sample.inputs
    rounded = [
        operand.replace(values=(tensor if operand.dtype else tensor.to(dtype).float()).numpy(force=True), make=None)
        for operand, tensor in zip(own.case.operands, own.tensors, strict=True)
    ]
    case = reference.once(("rounded to", dtype), lambda: own.case.derive(rounded))
    if isinstance(found := _with_any_gradient(sample_for(reference, sample, case, torch.float32)), Absent):
        return found
    operands = list(found.operands)
    for index in _floats(case):
        stored = operands[index]
        operands[index] = Stored(stored.values.to(dtype), stored.geometry, stored.on_cpu)
        if bits(operands[index].values.float()) != bits(stored.values):  # the record's `defined` has changed them
            return Absent(Why.NO_REFERENCE, f"its values do not exist in {dtype}")
    if gradient := found.gradient:
        narrowed = Result("", [leaf.to(dtype) for leaf in gradient.expected.cpu.leaves])
        gradient = replace(gradient, expected=replace(gradient.expected, cpu=narrowed))
    return found._replace(operands=operands, gradient=gradient)
