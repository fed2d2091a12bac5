"""A user's table for a fused kernel, whose reference is a composite that rounds between its steps."""

import torch

from opinfo import FLOATS, Case, OpInfo, T


def swiglu(a, b):
    return torch.nn.functional.silu(a) * b


SWIGLU = OpInfo(
    "swiglu",
    op=swiglu,
    reference=swiglu,
    dtypes=FLOATS,
    accuracy="elementwise",
    cases=[Case("matrix", T(5, 7), T(5, 7)).exhaustive(), Case("long", T(1025), T(1025)).exhaustive()],
)
