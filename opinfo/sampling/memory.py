"""Tensors as bytes, and laid out in guarded buffers. NumPy does this in a third of the time that torch takes."""

import ctypes
import sys
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from numpy.typing import NDArray

from opinfo.sampling import layouts
from opinfo.sampling.layouts import Geometry, Shape

Bytes = bytes | bytearray

# What surrounds a view. Finite, since NaN would survive arithmetic done on it by mistake.
GUARD = 77
_UNKNOWN_TO_NUMPY = (torch.bfloat16, torch.complex32)

# The address space. Slicing it is quicker than ctypes.string_at, copies nothing, and is not limited to 2 GiB.
_MEMORY = memoryview((ctypes.c_char * sys.maxsize).from_address(0))


def bits(tensor: torch.Tensor) -> bytes:
    """A CPU tensor's values as bytes: many times quicker to compare than tensors, and NaN equals NaN."""
    address = tensor.data_ptr()
    if not address or not tensor.is_contiguous() or tensor.is_conj() or tensor.is_neg():
        if not tensor.numel():
            return b""
        if address and tensor.dtype not in _UNKNOWN_TO_NUMPY:
            return np.ascontiguousarray(tensor.numpy(force=True)).tobytes()
        tensor = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor)
        address = tensor.data_ptr()
    return _MEMORY[address : address + tensor.numel() * tensor.element_size()].tobytes()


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

    __slots__ = ("bits", "buffer", "buffer_shape", "geometry", "on_cpu", "shape", "values")
    bits: Bytes

    def __init__(
        self, values: torch.Tensor, geometry: Geometry | None = None, on_cpu: bool = False, content: Bytes | None = None
    ) -> None:
        """`content` is the bits of the values, if they are at hand. Elements that share a place must be equal."""
        self.values, self.geometry, self.on_cpu = values, geometry, on_cpu
        if geometry is None:
            self.buffer, self.bits = values, bits(values)
            self.shape = self.buffer_shape = tuple(values.shape)
            return
        content = bits(values.conj()) if geometry.conj else content or bits(values)
        dtype = values.dtype
        guard, element = _guard(dtype)
        self.bits = memory = guard * geometry.buffer_size
        _view(memory, geometry, element.dtype)[...] = ndarray(geometry.shape, element.dtype, content)
        self.buffer = torch.frombuffer(memory, dtype=dtype)
        self.shape, self.buffer_shape = geometry.shape, (geometry.buffer_size,)

    def is_intact(self, buffer: torch.Tensor) -> bool:
        """Whether a copy of the buffer, back from a device, still holds the same bytes."""
        address, before = buffer.data_ptr(), self.bits
        # Unlike `==` on a memoryview, this compares more than a byte at a time.
        return buffer.shape == self.buffer_shape and before.startswith(_MEMORY[address : address + len(before)])

    def keeps_guards(self, buffer: torch.Tensor) -> bool:
        """Whether such a copy is unchanged around the view."""
        assert self.geometry
        guard, element = _guard(self.values.dtype)
        address = buffer.data_ptr()
        after = bytearray(_MEMORY[address : address + len(self.bits)])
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
