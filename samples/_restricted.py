"""For operators that accept other dtypes only by accident: in a shortcut, or in a composite's first steps."""

from collections.abc import Collection, Iterable

import torch

from opinfo import Case


def restricted(rows: Iterable[Case], dtypes: Collection[torch.dtype]) -> list[Case]:
    return [row.only(dtypes) for row in rows]
