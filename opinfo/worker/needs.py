"""What is unusual about the operands of a kernel call, and the same operands without it."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from opinfo.table.dtypes import name_of
from opinfo.tools.calls.kernels import KernelCall
from opinfo.tools.source import Code

# Keys of `conditions.NEEDS`, and operands that lack them. There are none where that would be another call altogether.
Change = tuple[tuple[str, ...], list[Tensor] | None]


def plainer(call: KernelCall, operands: Sequence[Tensor]) -> Iterator[Change]:
    """Each step keeps the ones before it, so the first that cures the kernel shows what its fault needs."""
    plain = [each.resolve_conj().clone(memory_format=torch.contiguous_format) for each in operands]
    memory = [each.untyped_storage().data_ptr() for each in operands]
    if any(operands[index].numel() and memory.count(memory[index]) > 1 for index in call.written):
        yield ("overlap",), plain
    elif traits := sorted({trait for each in operands for trait in _layout_of(each)}):
        yield tuple(traits), plain
    inputs = [each for each, given in zip(plain, call.operands, strict=True) if not _is_out(call, given)]
    if not all(each.isfinite().all() for each in inputs):
        plain = [torch.where(each.isfinite(), each, torch.ones_like(each)) for each in plain]
        yield ("nonfinite",), plain
    if len({each.dtype for each in plain}) > 1:
        yield ("mixed",), [each.to(call.dtype) for each in plain]
    if not all(each.numel() for each in inputs):
        yield ("empty",), None


def _is_out(call: KernelCall, operand: Tensor) -> bool:
    is_written = any(call.operands[index] is operand for index in call.written)
    return is_written and any(value is operand for value in call.kwargs.values())


def _layout_of(tensor: Tensor) -> Iterator[str]:
    dims = [(stride, size) for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]
    if not tensor.numel():
        return
    if tensor.is_conj():
        yield "conj"
    if tensor.storage_offset():
        yield "offset"
    if len(stored := [dim for dim in dims if dim[0]]) < len(dims):
        yield "expanded"
    if stored != sorted(stored, reverse=True):
        yield "permuted"
    if 1 + sum(stride * (size - 1) for stride, size in stored) > torch.Size(size for _, size in stored).numel():
        yield "gaps"


def with_operands(call: KernelCall, operands: Iterator[Any]) -> tuple[list[Any], dict[str, Any]]:
    def replaced(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return list(map(replaced, value))
        return next(operands) if isinstance(value, Tensor) else value

    return replaced(call.args), {key: replaced(value) for key, value in call.kwargs.items()}


def call_text(call: KernelCall, operands: Sequence[Tensor]) -> str:
    """Such as `aten.mm.default(float32[3, 4]{strides=(0, 1)}, float32[4, 2])`."""

    def shown(tensor: Tensor) -> Code:
        notes = [f"strides={tensor.stride()}"] * (not tensor.is_contiguous())
        notes += [f"offset={tensor.storage_offset()}"] * bool(tensor.storage_offset()) + ["conj"] * tensor.is_conj()
        return Code(f"{name_of(tensor.dtype)}{list(tensor.shape)}" + (f"{{{', '.join(notes)}}}" if notes else ""))

    args, kwargs = with_operands(call, map(shown, operands or call.operands))
    return f"{call.overload}({', '.join([*map(repr, args), *(f'{key}={value!r}' for key, value in kwargs.items())])})"
