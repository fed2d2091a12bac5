"""The dtypes under test, in sets that tables combine with `|` and `-`."""

from functools import cache

import torch

from opinfo import names

BY_NAME: dict[str, torch.dtype] = {name: getattr(torch, name) for name in names.DTYPES}

ALL = frozenset(BY_NAME.values())
BOOL = frozenset({torch.bool})
INTS = frozenset({torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64})
HALVES = frozenset({torch.float16, torch.bfloat16})
FLOATS = HALVES | {torch.float32, torch.float64}
COMPLEX = frozenset({torch.complex64, torch.complex128})
INEXACT = FLOATS | COMPLEX

# A dtype that is not named here leads only a row that has no other.
_LEAD_ORDER = (
    torch.float32, torch.int64, torch.complex64, torch.int32, torch.complex128, torch.float64,
    torch.bfloat16, torch.float16, torch.int16, torch.int8, torch.uint8, torch.bool,
)  # fmt: skip


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def real_dtype(dtype: torch.dtype) -> torch.dtype:
    """For `T(dtype=real_dtype)`: the dtype of the real part of the dtype under test."""
    return {torch.complex64: torch.float32, torch.complex128: torch.float64}.get(dtype, dtype)


def other_dtype(dtype: torch.dtype) -> torch.dtype:
    """For `T(dtype=other_dtype)`: a dtype that is never the one under test, and that every backend holds."""
    return torch.float16 if dtype == torch.float32 else torch.float32


def widest(dtype: torch.dtype) -> torch.dtype:
    return torch.complex128 if dtype.is_complex else torch.float64


@cache
def lead(dtypes: frozenset[torch.dtype]) -> torch.dtype:
    """The dtype in which a row gets every derived sample."""
    return next(dtype for dtype in (*_LEAD_ORDER, *BY_NAME.values()) if dtype in dtypes)


def size_of(dtype: torch.dtype) -> int:
    return torch.empty(0, dtype=dtype).element_size()  # `itemsize` came after torch 2.0
