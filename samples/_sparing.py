"""For tables whose calls are costly: rows that get few derived samples, or none."""

from collections.abc import Collection

import torch

from opinfo import Case

SINGLE, BRAIN = torch.float32, torch.bfloat16
Dtypes = torch.dtype | Collection[torch.dtype]

_DERIVATIONS = ("layouts", "expanded", "values", "reductions", "mixed", "errors", "sizes", "batches", "arguments")


def as_written(row: Case, *dtypes: Dtypes) -> Case:
    """The row keeps its operands and is called in each way, backward too. In float32, unless dtypes are named."""
    return row.only(*dtypes or [SINGLE]).without(*_DERIVATIONS, reason="other rows of the operator have these")


def once(dtypes: Dtypes, rows: list[Case]) -> list[Case]:
    """Each row as one plain call, in these dtypes at most."""
    return [row.only(dtypes).once() for row in rows]
