"""All operands in a kind of dtype that the record leaves out, `+all=bool`, where the CPU refuses it on purpose."""

from collections.abc import Iterator

import torch

from opinfo.derive.base import Derivation, Group, Keep, Origin
from opinfo.table import dtypes
from opinfo.table.forms import is_torchs_own

# Halves are not among them: where the CPU refuses one, another device may well have a kernel.
_KINDS = {torch.bool: dtypes.BOOL, torch.int64: dtypes.INTS, torch.complex64: dtypes.COMPLEX}


def _groups(origin: Origin) -> Iterator[Group]:
    record, row = origin.record, origin.row
    if not (origin.is_lead and row.is_exhaustive and is_torchs_own(record)) or record.reference:
        return
    if any(operand.dtype is None for operand in row.operands) and not any(each.make for each in row.operands):
        for dtype, kind in _KINDS.items():
            if kind.isdisjoint(record.dtypes):
                operands = [each if each.dtype else each.replace(mixed_dtype=dtype) for each in row.operands]
                case = row.derive(operands, f"all={dtypes.name_of(dtype)}").replace(is_varied=True)
                yield Group(case, [origin.menu.plain], Keep.IF_REFUSED)


DERIVATION = Derivation("errors", _groups, ["all"])
