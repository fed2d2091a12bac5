"""What casts and casting copies share."""

from typing import Any

import numpy as np
import torch

from opinfo import INTS


def storable(key: int | str, x: Any, *args: Any, **kwargs: Any) -> dict[int | str, Any]:
    """For an operator that stores this argument into its first. A float that an integer cannot hold is undefined."""
    value = (dict(enumerate(args, 1)) | kwargs).get(key)
    # Ordinary floats miss only uint8, by their sign.
    if not isinstance(x, torch.Tensor) or x.dtype != torch.uint8:
        return {}
    if isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex()):
        return {key: value.where(value.real > -1, -value)}
    return {key: abs(value)} if isinstance(value, float) else {}


def numpy_cast(x: Any, target: torch.dtype | None) -> Any:
    """Rounding to a narrower float is left to the runner, since NumPy has no bfloat16."""
    if target is None or target.is_complex:
        return x
    if target == torch.bool:
        return x != 0
    return x.real.astype(np.dtype(str(target).removeprefix("torch."))) if target in INTS else x.real
