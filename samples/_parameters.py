"""Parameters and their gradients, for the tables of optimizers and of `GradScaler`."""

from typing import Any

import torch

from opinfo import T


def weight(*shape: int, **options: Any) -> T:
    return T(*shape, low=-2, high=2, mutated=True, **options)


def grad(*shape: int, steps: int = 3, dtype: torch.dtype | None = None) -> T:
    """One for each step. Away from zero, where an adaptive step jumps from one sign to the other."""
    return T(steps, *shape, make=lambda x: x / 2 + x.sign() / 2, dtype=dtype, grad=False)


ONE = [weight(3, 7)], [grad(3, 7)]
TWO = [weight(19), weight(3, 4)], [grad(19), grad(3, 4)]
