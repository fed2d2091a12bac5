"""Tensors as bytes, and laid out in guarded buffers. NumPy does this in a third of the time that torch takes."""

import ctypes
import math
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from opinfo.sampling.layouts import Geometry

# What surrounds a view. Finite, since NaN would survive arithmetic done on it by mistake.
GUARD = 77
# Bigger buffers are few, and their maps would crowd memory.
_CACHED_SIZE = 2**18
_UNKNOWN_TO_NUMPY = (torch.bfloat16, torch.complex32)

# ctypes.string_at, but for more than 2 GiB too.
_read_memory = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)


def bits(tensor: torch.Tensor) -> bytes:
    """A CPU tensor's values as bytes: many times quicker to compare than tensors, and NaN equals NaN."""
    address = tensor.data_ptr()
    if not address or not tensor.is_contiguous() or tensor.is_conj() or tensor.is_neg():
        if address and tensor.dtype not in _UNKNOWN_TO_NUMPY:
            return np.ascontiguousarray(tensor.numpy(force=True)).tobytes()
        tensor = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor)
        address = tensor.data_ptr()
    content: bytes = _read_memory(address, tensor.numel() * tensor.element_size())
    return content


@cache
def _guard(dtype: torch.dtype) -> tuple[bytes, np.dtype[Any]]:
    """One guard element, and a NumPy dtype that only knows its width."""
    content = bits(torch.full((1,), GUARD, dtype=dtype))
    return content, np.dtype(f"V{len(content)}")


def _map_of(geometry: Geometry) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each place in the buffer, its element of the view, or -1; and the places that are guards."""
    places = np.full(geometry.shape, geometry.offset)
    for index, stride in zip(np.indices(geometry.shape, sparse=True), geometry.strides, strict=True):
        places += index * stride
    sources = np.full(geometry.buffer_size, -1)
    sources[places.ravel()[::-1]] = np.arange(math.prod(geometry.shape))[::-1]  # of elements in one place, the first
    return sources, np.flatnonzero(sources < 0)


_cached_map_of = lru_cache(maxsize=1024)(_map_of)


class Stored:
    """One tensor as it goes to a device: a buffer, and the view of it to take there."""

    __slots__ = ("_guards", "bits", "buffer", "geometry", "on_cpu", "values")

    def __init__(self, values: torch.Tensor, geometry: Geometry | None = None, on_cpu: bool = False) -> None:
        self.values, self.geometry, self.on_cpu = values, geometry, on_cpu
        self.buffer, self.bits = values, bits(values.conj() if geometry and geometry.conj else values)
        if geometry is not None:
            guard, element = _guard(values.dtype)
            sources, self._guards = (_cached_map_of if geometry.buffer_size < _CACHED_SIZE else _map_of)(geometry)
            array = np.frombuffer(self.bits + guard, element).take(sources)
            self.buffer, self.bits = torch.frombuffer(array, dtype=values.dtype), array.tobytes()

    def is_intact(self, buffer: torch.Tensor) -> bool:
        """Whether a copy of the buffer, back from a device, still holds the same bytes."""
        return buffer.shape == self.buffer.shape and _read_memory(buffer.data_ptr(), len(self.bits)) == self.bits

    def keeps_guards(self, buffer: torch.Tensor) -> bool:
        """Whether such a copy is unchanged around the view."""
        guard, element = _guard(self.values.dtype)
        after = np.frombuffer(_read_memory(buffer.data_ptr(), len(self.bits)), element)
        return after.take(self._guards).tobytes() == guard * len(self._guards)
