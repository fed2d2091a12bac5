"""All that one run of a sample did, as values that no longer refer to the device."""

import re
from typing import Any, NamedTuple, Self

import torch

from opinfo.backend import Backend
from opinfo.errors import Fallback, lacks_kernel, summarize
from opinfo.operands.layouts import Shape
from opinfo.operands.memory import bits_if_backed, from_bits

_OUT_OF_MEMORY = re.compile(r"out of (\w+ )?memory|can't allocate memory|bad_alloc", re.IGNORECASE)
# A kernel's own assertion, as in "device-side assert triggered", is not among these: GPUs refuse bad indices that way.
_FAULT = re.compile(
    r"INTERNAL ASSERT|report a bug|illegal (memory access|address|instruction)|misaligned address|launch failure"
    r"|device[ _]?(is |was )?lost|(segmentation|page|access|hardware) fault|access violation|gpu hang|ECC error",
    re.IGNORECASE,
)
# How `torch.ops`, and torch's parser of arguments, say what a Python function says with a TypeError.
_NO_SIGNATURE = re.compile(
    r"Unknown keyword argument|expected at most \d+ argument|failed to m\w+ any schema|Declaration: "
    r"|is incompatible with 'out' tensor|does not support the out kwarg"
)


class Raised(NamedTuple):
    """An exception, without the frames that would keep tensors alive."""

    type: type[Exception]
    summary: str
    is_out_of_memory: bool
    is_fault: bool  # something broke, in torch or on the device
    lacks_kernel: bool
    lacks_signature: bool
    is_unsupported: bool  # as the backend reads it

    @classmethod
    def of(cls, error: Exception, backend: Backend | None = None) -> Self:
        text = str(error)
        is_out_of_memory = isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(text))
        is_fault = bool(_FAULT.search(text))
        return cls(
            type(error),
            text if isinstance(error, Fallback) else summarize(error),
            is_out_of_memory,
            is_fault,
            lacks_kernel(error),
            isinstance(error, TypeError | AttributeError) or bool(_NO_SIGNATURE.search(text)),
            backend is not None and not is_out_of_memory and backend.is_unsupported(error),
        )

    @property
    def is_refusal(self) -> bool:
        """Whether the CPU rejected the arguments on purpose, so that every backend should."""
        if not issubclass(self.type, RuntimeError | IndexError | ValueError):
            return False
        return not (self.is_missing or self.is_out_of_memory or self.is_fault)

    @property
    def is_missing(self) -> bool:
        return self.lacks_kernel or issubclass(self.type, NotImplementedError)


class Snapshot(NamedTuple):
    """A tensor that has been read back."""

    shape: Shape
    dtype: torch.dtype
    layout: torch.layout
    bits: bytes | None  # None without data, and where its storage was too small

    @classmethod
    def of(cls, tensor: torch.Tensor) -> Self:
        layout = tensor.layout
        has_bits = layout is torch.strided and tensor.is_cpu
        return cls(tensor.shape, tensor.dtype, layout, bits_if_backed(tensor) if has_bits else None)

    def tensor(self) -> torch.Tensor:
        assert self.bits is not None
        return from_bits(self.bits, self.shape, self.dtype)


# What a call could change of a tensor without writing to it: shape, strides, offset, dtype and requires_grad.
Metadata = tuple[Shape, Shape, Any, torch.dtype, bool]


def metadata_of(tensor: torch.Tensor) -> Metadata:
    return tensor.shape, tensor.stride(), tensor.storage_offset(), tensor.dtype, tensor.requires_grad


class Observation(NamedTuple):
    error: Raised | None = None
    stage: str = "call"  # at which the error came
    fallback: str | None = None
    structure: str = ""
    leaves: tuple[Snapshot, ...] = ()
    devices: tuple[torch.device, ...] = ()
    aliases: tuple[tuple[int, int], ...] = ()
    strides: tuple[Shape, ...] = ()
    gradients: tuple[Snapshot | None, ...] = ()
    # For each operand, followed by the check's own tensors.
    buffers: tuple[bytes | None, ...] = ()
    before: tuple[Metadata, ...] = ()
    after: tuple[Metadata, ...] = ()
