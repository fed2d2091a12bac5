"""A case's tensors, built once and shared by all its samples."""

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
from opinfo.sampling.memory import Stored


def _is_open(value: Any) -> bool:
    """Whether an argument differs between the backend, the reference and the float64 reference."""
    if type(value) in (list, tuple):
        return any(map(_is_open, value))
    return type(value) is T or value is DEVICE or value is DTYPE or isinstance(value, torch.dtype)


class Inputs:
    def __init__(self, record: OpInfo, case: Case, dtype: torch.dtype, salt: int = 0) -> None:
        self.record, self.case, self.dtype = record, case, dtype
        self.seed = zlib.crc32(f"{record.id} {row_of(case.name)} {dtype}".encode(), salt)
        self.mutated: list[int] = []
        self.tensors = []
        for index, operand in enumerate(case.operands):
            self.tensors.append(self._build(operand, index))
            if operand.mutated:
                self.mutated.append(index)
        self._stored: dict[tuple[int, Geometry | None], Stored] = {}
        self._laid_out: dict[tuple[str, int | None], list[Stored]] = {}
        # The usual call has its tensors first and nothing else to fill in.
        rest = case.args[len(case.operands) :]
        is_usual = (
            not _is_open((*rest, *case.kwargs.values())) and list(case.args[: len(case.operands)]) == case.operands
        )
        self._rest = rest if is_usual else None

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
        for index, operand in enumerate(self.case.operands):
            tensor, geometry = self.tensors[index], None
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
        for key in self._open:
            holder: Any = kwargs if isinstance(key, str) else args
            holder[key] = substitute(holder[key], remaining, fill)
        return args, kwargs

    @cached_property
    def _open(self) -> list[int | str]:
        positions = [index for index, value in enumerate(self.case.args) if _is_open(value)]
        return [*positions, *(key for key, value in self.case.kwargs.items() if _is_open(value))]

    @cached_property
    def differentiable(self) -> list[int]:
        pairs = enumerate(zip(self.case.operands, self.tensors, strict=True))
        return [
            i
            for i, (operand, tensor) in pairs
            if operand.grad and not operand.mutated and tensor.dtype in dtypes.INEXACT
        ]
