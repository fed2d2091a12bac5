"""How far a model's outputs and gradients are from its float64 run, on the backend and on the CPU."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from opinfo.table import dtypes
from opinfo.tools.calls.screening import CHUNK

# How many times the CPU's own error shows that something more than rounding is at work, and that much more is.
_FELT, _GROSS = 10, 100
# A gradient that is zero in theory holds only rounding errors, so it is measured against this share of the largest.
_LEAST_SHARE = 1e-4


def rounding_level(dtype: torch.dtype) -> float:
    """The relative error that a few right kernels in a row may leave."""
    return torch.finfo(dtype).eps * (4 if dtype in dtypes.HALVES else 128) if dtype in dtypes.INEXACT else 0.0


class Drift(NamedTuple):
    """Root mean square errors, relative to the tensor's own. For integers, the share of elements that differ."""

    name: str
    dtype: torch.dtype
    error: float
    cpu_error: float | None  # None where the model has no float64 run, and the CPU's result stands for it

    @property
    def is_felt(self) -> bool:
        return self.error > max(_FELT * (self.cpu_error or 0), 2 * rounding_level(self.dtype))

    def is_beyond(self, limit: float) -> bool:
        """And far beyond the CPU's own error."""
        return self.is_felt and self.dtype in dtypes.INEXACT and self.error > max(_GROSS * (self.cpu_error or 0), limit)


def drifts(
    actual: dict[str, Tensor], cpu: dict[str, Tensor], truth: dict[str, Tensor] | None, share_scale: bool = False
) -> Iterator[Drift]:
    if truth is not None and _shapes(truth) != _shapes(cpu):
        truth = None
    right = {name: _dense(each) for name, each in (truth or cpu).items()}
    sizes = {name: _size(each) for name, each in right.items()}
    least = _LEAST_SHARE * max(sizes.values(), default=0.0) if share_scale else 0.0
    for name, like in cpu.items():
        size = max(sizes[name], least)
        # A missing gradient is as good as zeros.
        error = _error(_dense(actual[name]) if name in actual else torch.zeros_like(right[name]), right[name], size)
        yield Drift(name, like.dtype, error, _error(_dense(like), right[name], size) if truth else None)


def _shapes(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: _dense(each).shape for name, each in tensors.items()}


def _dense(tensor: Tensor) -> Tensor:
    return torch.nested.to_padded_tensor(tensor, 0) if tensor.is_nested else tensor.to_dense()


def _chunks(tensor: Tensor) -> Iterator[Tensor]:
    return (each.to(dtypes.widest(tensor.dtype)) for each in tensor.reshape(-1).split(CHUNK))


def _squares(chunk: Tensor) -> float:
    return float(torch.vdot(chunk, chunk).real)


def _size(tensor: Tensor) -> float:
    """The root mean square, with zero for what is not finite."""
    if tensor.dtype not in dtypes.INEXACT:
        return 0.0
    total = 0.0
    for chunk in _chunks(tensor):
        total += squares if math.isfinite(squares := _squares(chunk)) else _squares(chunk[chunk.isfinite()])
    return math.sqrt(total / max(tensor.numel(), 1))


def _error(actual: Tensor, right: Tensor, size: float) -> float:
    if actual.shape != right.shape:
        return math.inf
    if right.dtype not in dtypes.INEXACT:
        return (actual != right).sum().item() / max(right.numel(), 1)
    total = 0.0
    for got, wanted in zip(_chunks(actual), _chunks(right), strict=True):
        if not math.isfinite(squares := _squares(got - wanted)):
            is_same = (got == wanted.to(actual.dtype)) | (got.isnan() & wanted.isnan())
            squares = _squares((got - wanted)[~is_same])
        total += squares if math.isfinite(squares) else math.inf
    error = math.sqrt(total / max(right.numel(), 1))
    return error / size if size else math.inf if error > rounding_level(actual.dtype) else 0.0
