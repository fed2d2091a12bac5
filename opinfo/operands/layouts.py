"""The layouts of a tensor in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import torch

from opinfo.errors import BadInput
from opinfo.ids import PLAIN_LAYOUTS
from opinfo.table.records import T

Shape = tuple[int, ...]

# Odd, so that a kernel that assumes aligned vector loads is caught too.
_OFFSET = 3
EXPANDED = ("expanded", "expanded_last")
# Every stride 0, as in the gradient that `.sum().backward()` sends. Only an incoming gradient gets it.
SUMMED = "summed"
CONJUGATE = ("conj", "conj_transposed")
# Those that any values can have, unlike a stride of 0.
STRIDED = (
    "transposed", "permuted", "gaps", "offset", "sliced", "transposed_offset",
    "channels_last", "channels_last_offset", "channels_last_slice", *CONJUGATE,
)  # fmt: skip
LAYOUTS = (*PLAIN_LAYOUTS, *STRIDED, *EXPANDED)


@dataclass(frozen=True, slots=True)
class Geometry:
    """A view of a flat buffer."""

    shape: Shape
    strides: Shape
    offset: int
    buffer_size: int
    conj: bool = False

    def view(self, buffer: torch.Tensor) -> torch.Tensor:
        view = buffer.as_strided(self.shape, self.strides, self.offset)
        return view.conj() if self.conj else view


def strided(shape: Shape, strides: Sequence[int], offset: int, conj: bool = False) -> Geometry:
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True)) if all(shape) else 0
    # Spare elements at the end show a write past the view; a stride of 0 read as 1 stays inside the buffer.
    spare = math.prod(shape) if 0 in strides else _OFFSET
    return Geometry(shape, tuple(strides), offset, offset + span + spare, conj)


def dense_strides(shape: Sequence[int], order: Sequence[int] | None = None) -> Shape:
    """The strides of a tensor whose dimensions are stored in `order`, outermost first."""
    strides, step = [0] * len(shape), 1
    for dim in reversed(range(len(shape)) if order is None else order):
        strides[dim] = step
        step *= max(shape[dim], 1)
    return tuple(strides)


def expanded_dim(layout: str, shape: Shape) -> int | None:
    """The dimension that an expanded layout gives a stride of 0."""
    wide = [dim for dim, size in enumerate(shape) if size > 1]
    if not wide or not all(shape):
        return None
    return wide[0] if layout == "expanded" else wide[-1]


@lru_cache(maxsize=16384)
def geometry(layout: str, shape: Shape) -> Geometry | None:
    """None where the layout does not apply to the shape, or would be plain contiguous."""
    rank = len(shape)
    dims = list(range(rank))
    transposed, channels_last = [*dims[:-2], *dims[:-3:-1]], [0, *dims[2:], 1]
    match layout:
        case "offset":
            return strided(shape, dense_strides(shape), _OFFSET)
        case "conj":
            return strided(shape, dense_strides(shape), 0, conj=True)
        case "gaps" if rank >= 1:
            return strided(shape, [2 * stride for stride in dense_strides(shape)], 0)
        case "sliced" if rank >= 2:
            return strided(shape, dense_strides([*shape[:-1], shape[-1] + 3]), 1)
        case "transposed" | "transposed_offset" | "conj_transposed" if rank >= 2:
            strides = dense_strides(shape, transposed)
        case "permuted" if rank >= 3:
            strides = dense_strides(shape, [*dims[1:], 0])
        case "channels_last" | "channels_last_offset" if rank in (4, 5):
            strides = dense_strides(shape, channels_last)
        case "channels_last_slice" if rank in (4, 5):
            return strided(shape, dense_strides([shape[0], shape[1] + 3, *shape[2:]], channels_last), 1)
        case "expanded" | "expanded_last" if (dim := expanded_dim(layout, shape)) is not None:
            compact = dense_strides([1 if other == dim else shape[other] for other in dims])
            return strided(shape, [0 if other == dim else compact[other] for other in dims], 0)
        case "summed" if math.prod(shape) > 1:
            return strided(shape, [0] * rank, 0)
        case _:
            return None
    if strides == dense_strides(shape):
        return None
    return strided(shape, strides, _OFFSET if layout.endswith("_offset") else 0, conj=layout.startswith("conj"))


def declared(operand: T) -> Geometry | None:
    """The layout that a row fixes for this operand."""
    if operand.layout is None:
        if not operand.declares_layout:
            return None
        strides = dense_strides(operand.shape) if operand.strides is None else operand.strides
        return strided(operand.shape, strides, operand.offset)
    found = geometry(operand.layout, operand.shape)
    if found is None and operand.layout != "contiguous":
        raise BadInput(f"layout {operand.layout!r} does not apply to shape {operand.shape}")
    return found
