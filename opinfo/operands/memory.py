"""Tensors as bytes, and laid out in guarded buffers. NumPy does this in a third of the time that torch takes."""

import ctypes
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from numpy.typing import NDArray

from opinfo.operands import layouts
from opinfo.operands.layouts import Geometry, Shape

Bytes = bytes | bytearray

# What surrounds a view. Finite, since NaN would survive arithmetic done on it by mistake.
GUARD = 77


def _is_backed(tensor: torch.Tensor) -> bool:
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.untyped_storage().nbytes() > (tensor.storage_offset() + last) * tensor.element_size()


def bits(tensor: torch.Tensor) -> bytes:
    """A CPU tensor's values as bytes: many times quicker to compare than tensors, and NaN equals NaN."""
    found = bits_if_backed(tensor)
    assert found is not None
    return found


def bits_if_backed(tensor: torch.Tensor) -> bytes | None:
    """None if its storage no longer holds all of its elements, since a kernel has freed or shrunk it."""
    width = tensor.element_size()
    size = tensor.numel() * width
    if not size:
        return b""
    has_memory = type(tensor) is torch.Tensor and not tensor._is_zerotensor()  # a subclass need have none either
    if has_memory and tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg():
        if tensor.untyped_storage().nbytes() < tensor.storage_offset() * width + size:
            return None
    elif has_memory and not _is_backed(tensor):
        return None
    else:
        tensor = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor.detach())
    # `Tensor.numpy` would forbid the storage to grow, which the next call on it could notice.
    content: bytes = _block(size).from_address(tensor.data_ptr()).raw
    return content


@lru_cache(maxsize=4096)
def _block(size: int) -> Any:
    return ctypes.c_char * size


def from_bits(content: bytes, shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    return torch.frombuffer(bytearray(content), dtype=dtype).view(shape) if content else torch.empty(shape, dtype=dtype)


@cache
def _guard(dtype: torch.dtype) -> tuple[bytearray, NDArray[Any]]:
    """One guard element: as bytes, and in a NumPy dtype that only knows its width."""
    content = bytearray(bits(torch.full((1,), GUARD, dtype=dtype)))
    return content, ndarray((), f"V{len(content)}", content)


def _view(memory: bytearray, geometry: Geometry, element: np.dtype[Any]) -> NDArray[Any]:
    width = element.itemsize
    return ndarray(geometry.shape, element, memory, geometry.offset * width, _in_bytes(geometry.strides, width))


@lru_cache(maxsize=4096)
def _in_bytes(strides: Shape, width: int) -> Shape:
    return tuple(stride * width for stride in strides)


class Stored:
    """One tensor as it goes to a device: a buffer, and the view of it to take there."""

    __slots__ = ("bits", "buffer", "geometry", "on_cpu", "shape", "values")
    bits: Bytes

    def __init__(
        self, values: torch.Tensor, geometry: Geometry | None = None, on_cpu: bool = False, content: Bytes | None = None
    ) -> None:
        """`content` is the bits of the values, if they are at hand. Elements that share a place must be equal."""
        self.values, self.geometry, self.on_cpu = values, geometry, on_cpu
        if geometry is None:
            self.buffer, self.bits = values, bits(values)
            self.shape = tuple(values.shape)
            return
        content = bits(values.conj()) if geometry.conj else content or bits(values)
        dtype = values.dtype
        guard, element = _guard(dtype)
        self.bits = memory = guard * geometry.buffer_size
        _view(memory, geometry, element.dtype)[...] = ndarray(geometry.shape, element.dtype, content)
        self.buffer = torch.frombuffer(memory, dtype=dtype)
        self.shape = geometry.shape

    def keeps_guards(self, content: Bytes) -> bool:
        """Whether the buffer's bytes, back from a device, are unchanged around the view."""
        assert self.geometry
        guard, element = _guard(self.values.dtype)
        after = bytearray(content)
        _view(after, self.geometry, element.dtype)[...] = element
        return after == guard * self.geometry.buffer_size


class Source(dict[str, Stored]):
    """One tensor, stored in each layout when that is first asked for. A layout that does not apply gives `plain`."""

    __slots__ = ("_refuses", "plain")

    def __init__(self, plain: Stored, refuses: Collection[str] = ()) -> None:
        """If `plain` has a geometry, that is its only layout."""
        self.plain, self._refuses = plain, refuses

    def __missing__(self, layout: str) -> Stored:
        stored = self.plain
        if not stored.geometry and layout not in self._refuses and (geometry := layouts.geometry(layout, stored.shape)):
            stored = Stored(stored.values, geometry, stored.on_cpu, stored.bits)
        self[layout] = stored
        return stored
