"""A case's tensors, built once and shared by all its samples."""

import zlib
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from opinfo.operands import layouts, values
from opinfo.operands.layouts import Geometry
from opinfo.operands.memory import Source, Stored
from opinfo.result import Result, result_of, with_mutated
from opinfo.table import dtypes
from opinfo.table.defined import defined_values
from opinfo.table.records import DEVICE, DTYPE, Case, Function, OpInfo, Placeholder, T, substitute

# The tensors of one row in one dtype, by what they were made from. Its cases have many in common.
Built = dict[Hashable, Source]
_OPEN_KINDS = {T, Placeholder, torch.dtype}


def _is_open(value: Any) -> bool:
    """Whether an argument differs between the backend, the reference and the float64 reference."""
    kind = type(value)
    return any(map(_is_open, value)) if kind is tuple or kind is list else kind in _OPEN_KINDS


def _build(operand: T, record: OpInfo, dtype: torch.dtype, seed: int, index: int, int64_bits: int) -> Source:
    dtype = operand.dtype_in(dtype)
    if dtype is torch.int64 and int64_bits < 64 and not operand.fixed:
        return _source(operand, values.build(operand, record, torch.int32, seed, index).long())
    return _source(operand, values.build(operand, record, dtype, seed, index))


def _source(operand: T, tensor: torch.Tensor) -> Source:
    dtype = tensor.dtype
    if operand.declares_layout:
        geometry = layouts.declared(operand)
        tensor = _equal_where_shared(tensor, geometry) if geometry else tensor
        return Source(Stored(tensor, geometry, operand.on_cpu), refuses=layouts.LAYOUTS)
    refuses: tuple[str, ...] = layouts.EXPANDED if operand.constant_along is None else ()
    return Source(Stored(tensor, None, operand.on_cpu), refuses if dtype.is_complex else refuses + layouts.CONJUGATE)


def _equal_where_shared(tensor: torch.Tensor, geometry: Geometry) -> torch.Tensor:
    """Of the elements that a view keeps in one place, each gets the value of the first."""
    places = geometry.view(torch.arange(geometry.buffer_size)).numpy().ravel()
    first = np.empty(geometry.buffer_size, np.int64)
    first[places[::-1]] = np.arange(len(places))[::-1]
    return tensor.take(torch.from_numpy(first[places].reshape(geometry.shape)))


class Inputs:
    is_undefined = False

    def __init__(
        self,
        record: OpInfo,
        case: Case,
        dtype: torch.dtype,
        salt: int = 0,
        built: Built | None = None,
        int64_bits: int = 64,
    ) -> None:
        self.record, self.case, self.dtype, self.int64_bits = record, case, dtype, int64_bits
        self.seed = zlib.crc32(f"{record.id} {case.id.row} {dtype}".encode(), salt)
        self.built = built = {} if built is None else built
        self.mutated: list[int] = []
        self.has_cpu_operand = False
        self.tensors: list[torch.Tensor] = []
        self._sources: list[Source] = []
        self._plain: list[Stored] = []
        for index, operand in enumerate(case.operands):
            if (source := built.get((operand, index))) is None:
                source = built[operand, index] = _build(operand, record, dtype, self.seed, index, int64_bits)
            self._sources.append(source)
            self._plain.append(source.plain)
            self.tensors.append(source.plain.values)
            if operand.mutated:
                self.mutated.append(index)
            self.has_cpu_operand |= operand.on_cpu
        # The usual call has its tensors first and nothing else to fill in.
        rest = case.args[len(case.operands) :]
        is_usual = (
            not _is_open((*rest, *case.kwargs.values())) and list(case.args[: len(case.operands)]) == case.operands
        )
        self._rest = rest if is_usual else None
        # Not on first use: that may be inside a compiler, which would have to trace the work.
        arguments = () if is_usual else (*enumerate(case.args), *case.kwargs.items())
        self._open = [key for key, value in arguments if _is_open(value)]
        if record.defined and not case.error:
            self._make_defined(record.defined)

    def _make_defined(self, defined: Function) -> None:
        tensors = defined_values(defined, self.case, self.tensors, *self.bind(self.tensors, "cpu"))
        self.is_undefined = tensors is None
        for index, tensor in enumerate(tensors or ()):
            if tensor is not self.tensors[index]:
                self._sources[index] = source = _source(self.case.operands[index], tensor)
                self._plain[index], self.tensors[index] = source.plain, source.plain.values

    def stored(self, layout: str, only: int | None = None) -> list[Stored]:
        """The operands, with the layout given to one of them or to all that can take it."""
        if layout == "contiguous":
            return self._plain
        if only is None:
            return [source[layout] for source in self._sources]
        found = self._plain.copy()
        found[only] = self._sources[only][layout]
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
        for key in self._open:
            holder: Any = kwargs if isinstance(key, str) else args
            holder[key] = substitute(holder[key], remaining, fill)
        return args, kwargs

    def call_on(self, function: Function, tensors: list[torch.Tensor], wide: bool = False) -> Result:
        """The plain call on these CPU tensors, which it may change."""
        args, kwargs = self.bind(tensors, "cpu", wide)
        returned = function(*args, **kwargs)
        return result_of(with_mutated(returned, tensors, self.mutated) if self.mutated else returned)

    def evaluate(self, function: Function, tensors: Sequence[torch.Tensor], wide: bool = False) -> Result:
        return self.call_on(function, list(map(torch.Tensor.clone, tensors)), wide)

    @cached_property
    def differentiable(self) -> list[int]:
        pairs = enumerate(zip(self.case.operands, self.tensors, strict=True))
        return [
            i
            for i, (operand, tensor) in pairs
            if operand.grad and not operand.mutated and tensor.dtype in dtypes.INEXACT
        ]
