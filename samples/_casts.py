"""What casts and casting copies share."""

from typing import Any

import numpy as np
import torch

from opinfo import ALL, INTS, T

from ._dtypes import INEXACT

TARGETS = {str(dtype).removeprefix("torch."): dtype for dtype in sorted(ALL, key=str)}


def castable(target: torch.dtype, *shape: int, on_cpu: bool = False) -> list[tuple[str, T, frozenset[torch.dtype]]]:
    """A name's suffix, a source and the dtypes that it is for. A float must fit the integer that it becomes."""
    if target not in INTS:
        return [("", T(*shape, on_cpu=on_cpu), ALL)]
    limits = torch.iinfo(target)
    small = T(*shape, low=max(limits.min, -120), high=min(limits.max, 250) - 1, on_cpu=on_cpu)
    return [("", T(*shape, on_cpu=on_cpu), ALL - INEXACT), ("_from_float", small, INEXACT)]


def numpy_cast(x: Any, target: torch.dtype | None) -> Any:
    """Rounding to a narrower float is left to the runner, since NumPy has no bfloat16."""
    if target is None or target.is_complex:
        return x
    if target == torch.bool:
        return x != 0
    return x.real.astype(np.dtype(str(target).removeprefix("torch."))) if target in INTS else x.real
