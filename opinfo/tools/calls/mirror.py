"""Tensors of a device, copied to the CPU with their strides, their offsets and the memory that they share."""

import ctypes
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from opinfo.backend import Backend
from opinfo.operands.values import Array


@contextmanager
def plain_cpu() -> Iterator[None]:
    """Without the modes that a backend may consist of."""
    with _disable_current_modes(), torch._C.DisableTorchFunction():
        yield


class Place(NamedTuple):
    """Where a tensor lies."""

    storage: int
    storage_bytes: int
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    is_conj: bool
    is_neg: bool

    @classmethod
    def of(cls, tensor: Tensor) -> Self:
        if not Mirror.can_hold(tensor):
            raise TypeError("one is not a strided tensor")
        storage = tensor.untyped_storage()
        layout = tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset())
        return cls(storage._cdata, storage.nbytes(), tensor.dtype, *layout, tensor.is_conj(), tensor.is_neg())

    @property
    def span(self) -> range:
        """From its first element in the storage to its last."""
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return range(self.offset, self.offset + last + 1) if all(self.shape) else range(0)

    def view(self, memory: Tensor) -> Tensor:
        view = torch.empty(0, dtype=self.dtype).set_(memory.untyped_storage(), self.offset, self.shape, self.strides)
        return _with_bits(view, self.is_conj, self.is_neg)


def _with_bits(view: Tensor, is_conj: bool, is_neg: bool) -> Tensor:
    torch._C._set_conj(view, is_conj)
    torch._C._set_neg(view, is_neg)
    return view


def _fetch(tensor: Tensor, span: range) -> Tensor:
    """Part of a tensor's storage, as bytes. Taken flat, so that a fault in copying strided views cannot garble it."""
    with plain_cpu() if tensor.is_cpu else nullcontext():
        flat = _with_bits(tensor.as_strided((len(span),), (1,), span.start), False, False).to("cpu", copy=True)
    with plain_cpu():
        return flat.view(torch.uint8)


class Mirror:
    """What some tensors held at one moment. Only the part of a storage that they span is read, unless it is `whole`."""

    def __init__(self, places: Sequence[Place], memory: dict[int, Tensor], read: Sequence[slice]) -> None:
        self.places, self._memory, self._read = places, memory, read
        with plain_cpu():
            self.tensors = [place.view(memory[place.storage]) for place in places]

    @classmethod
    def of(cls, tensors: Sequence[Tensor], backend: Backend, whole: Collection[int] = ()) -> Self:
        if not backend.has_views:
            tensors = [tensor.cpu() for tensor in tensors]
        places, read = list(map(Place.of, tensors)), []
        memory: dict[int, Tensor] = {}
        for index, (tensor, place) in enumerate(zip(tensors, places, strict=True)):
            width = tensor.element_size()
            span = range(place.storage_bytes // width) if index in whole else place.span
            has_data = span and (backend.has_data or tensor.is_cpu) and not tensor._is_zerotensor()
            content = _fetch(tensor, span) if has_data else None
            read.append(slice(span.start * width, span.stop * width))
            with plain_cpu():
                if content is not None and len(content) == place.storage_bytes:
                    memory[place.storage] = content
                    continue
                if place.storage not in memory:
                    memory[place.storage] = torch.empty(max(place.storage_bytes, read[-1].stop), dtype=torch.uint8)
                memory[place.storage][read[-1]] = 0 if content is None else content
        return cls(places, memory, read)

    @staticmethod
    def can_hold(tensor: Tensor) -> bool:
        return tensor.layout == torch.strided and not (tensor.is_nested or tensor.is_quantized)

    @classmethod
    def blank(cls, tensors: Sequence[Tensor]) -> Self:
        """Laid out alike, with nothing read. Memory that is never touched costs nothing."""
        places = list(map(Place.of, tensors))
        with plain_cpu():
            memory = {place.storage: torch.empty(place.storage_bytes, dtype=torch.uint8) for place in places}
        return cls(places, memory, [slice(0)] * len(places))

    def writable(self, written: Collection[int]) -> Self:
        """A mirror in which these tensors can be changed without changing this one."""
        changing = {self.places[index].storage for index in written}
        memory = {key: each.clone() if key in changing else each for key, each in self._memory.items()}
        return type(self)(self.places, memory, self._read)

    def take_elements(self, other: Self, index: int) -> None:
        """Copy one tensor's elements, bit for bit, from a mirror in which it lies alike."""
        place, width = self.places[index], self.tensors[index].element_size()
        strides = (*(stride * width for stride in place.strides), 1)
        if place.span:
            own, others = (
                np.lib.stride_tricks.as_strided(
                    each._bytes(index)[place.offset * width :], (*place.shape, width), strides
                )
                for each in (self, other)
            )
            own[...] = others

    def has_same_bytes(self, other: Self, index: int) -> bool:
        """In the part that was read for one tensor."""
        return np.array_equal(self._bytes(index)[self._read[index]], other._bytes(index)[other._read[index]])

    def _bytes(self, index: int) -> Array:
        """`Tensor.numpy` would forbid the storage to grow, which an `out=` may need."""
        memory = self._memory[self.places[index].storage]
        block = (ctypes.c_uint8 * len(memory)).from_address(memory.data_ptr())
        return np.frombuffer(block, np.uint8)
