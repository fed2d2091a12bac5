"""What casts and casting copies share."""

from typing import Any

import numpy as np
import torch

from opinfo import INTS


def numpy_cast(x: Any, target: torch.dtype | None) -> Any:
    """Rounding to a narrower float is left to the runner, since NumPy has no bfloat16."""
    if target is None or target.is_complex:
        return x
    if target == torch.bool:
        return x != 0
    return x.real.astype(np.dtype(str(target).removeprefix("torch."))) if target in INTS else x.real
