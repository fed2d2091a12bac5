"""A case's tensors, built once and shared by all its samples."""

import ctypes
import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch

from opinfo import dtypes
from opinfo.names import row_of
from opinfo.records import DEVICE, DTYPE, Case, OpInfo, T, substitute
from opinfo.sampling import layouts, values
from opinfo.sampling.layouts import Geometry

# What surrounds a view. Finite, since NaN would survive arithmetic done on it by mistake.
GUARD = 77

# ctypes.string_at, but for more than 2 GiB too.
_read_memory = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)


def bits(tensor: torch.Tensor) -> bytes:
    """A CPU tensor's values as bytes: many times quicker to compare than tensors, and NaN equals NaN."""
    address = tensor.data_ptr()
    if not address or not tensor.is_contiguous() or tensor.is_conj() or tensor.is_neg():
        tensor = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor)
        address = tensor.data_ptr()
    content: bytes = _read_memory(address, tensor.numel() * tensor.element_size())
    return content


class Stored:
    """One tensor as it goes to a device: a buffer, and the view of it to take there."""

    __slots__ = ("bits", "buffer", "geometry", "on_cpu", "values")

    def __init__(self, values: torch.Tensor, geometry: Geometry | None = None, on_cpu: bool = False) -> None:
        self.values, self.geometry, self.on_cpu = values, geometry, on_cpu
        self.buffer = values
        if geometry is not None:
            self.buffer = torch.full((geometry.buffer_size,), GUARD, dtype=values.dtype)
            geometry.write(self.buffer, values)
        self.bits: bytes = _read_memory(self.buffer.data_ptr(), self.buffer.numel() * values.element_size())

    def is_intact(self, buffer: torch.Tensor) -> bool:
        """Whether a copy of the buffer, back from a device, still holds the same bytes."""
        return buffer.shape == self.buffer.shape and _read_memory(buffer.data_ptr(), len(self.bits)) == self.bits


def _is_open(value: Any) -> bool:
    """Whether an argument differs between the backend, the reference and the float64 reference."""
    if type(value) in (list, tuple):
        return any(map(_is_open, value))
    return type(value) is T or value is DEVICE or value is DTYPE or isinstance(value, torch.dtype)


class Inputs:
    def __init__(self, record: OpInfo, case: Case, dtype: torch.dtype, salt: int = 0) -> None:
        self.record, self.case, self.dtype = record, case, dtype
        self.seed = zlib.crc32(f"{record.id} {row_of(case.name)} {dtype}".encode(), salt)
        self.mutated = [index for index, operand in enumerate(case.operands) if operand.mutated]
        self.tensors = [self._build(operand, index) for index, operand in enumerate(case.operands)]
        self._stored: dict[tuple[int, Geometry | None], Stored] = {}
        self._laid_out: dict[tuple[str, int | None], list[Stored]] = {}
        self._open_args = [index for index, arg in enumerate(case.args) if _is_open(arg)]
        self._open_kwargs = [key for key, value in case.kwargs.items() if _is_open(value)]
        # The usual call has its tensors first and nothing else to fill in.
        count = len(case.operands)
        is_usual = not self._open_kwargs and self._open_args == list(range(count))
        self._rest = case.args[count:] if is_usual and all(type(arg) is T for arg in case.args[:count]) else None

    def _build(self, operand: T, index: int) -> torch.Tensor:
        tensor = values.build(operand, self.record, operand.dtype_in(self.dtype), self.seed, index)
        if operand.declares_layout and (geometry := layouts.declared(operand)):
            # Where elements share memory they must share a value.
            return geometry.view(Stored(tensor, geometry).buffer).resolve_conj().contiguous().clone()
        return tensor

    def stored(self, layout: str, only: int | None = None) -> list[Stored]:
        """The operands, with the layout given to one of them or to all that can take it."""
        if (found := self._laid_out.get((layout, only))) is not None:
            return found
        found = self._laid_out[layout, only] = []
        for index, (operand, tensor) in enumerate(zip(self.case.operands, self.tensors, strict=True)):
            geometry = None
            if operand.declares_layout:
                geometry = layouts.declared(operand)
            elif only is None or only == index:
                geometry = layouts.geometry(layout, operand.shape)
                if geometry and (
                    (geometry.conj and not tensor.is_complex())
                    or (layout in layouts.EXPANDED and operand.constant_along is None)
                ):
                    geometry = None
            stored = self._stored.get((index, geometry))
            if stored is None:
                stored = self._stored[index, geometry] = Stored(tensor, geometry, operand.on_cpu)
            found.append(stored)
        return found

    def bind(self, tensors: Sequence[Any], device: str, wide: bool = False) -> tuple[Sequence[Any], dict[str, Any]]:
        """The call's arguments around these tensors. `wide` asks for float64 wherever a float dtype is named."""
        case = self.case
        if self._rest is not None:
            return (*tensors, *self._rest), case.kwargs

        def fill(value: Any) -> Any:
            if value is DEVICE:
                return device
            value = self.dtype if value is DTYPE else value
            return (
                dtypes.widest(value) if wide and isinstance(value, torch.dtype) and value in dtypes.INEXACT else value
            )

        remaining = iter(tensors)
        args, kwargs = list(case.args), dict(case.kwargs)
        for index in self._open_args:
            args[index] = substitute(args[index], remaining, fill)
        for key in self._open_kwargs:
            kwargs[key] = substitute(kwargs[key], remaining, fill)
        return args, kwargs

    @cached_property
    def differentiable(self) -> list[int]:
        pairs = enumerate(zip(self.case.operands, self.tensors, strict=True))
        return [
            i
            for i, (operand, tensor) in pairs
            if operand.grad and not operand.mutated and tensor.dtype in dtypes.INEXACT
        ]
