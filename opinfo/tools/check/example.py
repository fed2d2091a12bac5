"""From the arguments that a user gives, described or real, to a row."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten

from opinfo.comparison.budget import to_array
from opinfo.errors import BadInput
from opinfo.operands.layouts import dense_strides
from opinfo.table import dtypes
from opinfo.table.records import Case, T


class Example(NamedTuple):
    row: Case  # with made-up values like the user's
    given: list[Tensor | None]  # for each operand, the user's own tensor, on the CPU
    dtype: torch.dtype | None  # of the real tensors that follow the dtype under test
    device: str | None  # of the real tensors, unless that is the CPU


def example_of(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Example:
    tensors = [leaf for leaf in tree_flatten((args, dict(kwargs)))[0] if isinstance(leaf, Tensor)]
    floats = sorted((each for each in tensors if each.dtype in dtypes.INEXACT), key=lambda each: not each.dim())
    is_described = any(type(leaf) is T and leaf.dtype is None for leaf in tree_flatten((args, dict(kwargs)))[0])
    dtype = floats[0].dtype if floats else tensors[0].dtype if tensors and not is_described else None
    device = next((str(each.device) for each in tensors if not each.is_cpu), None)
    some_require_grad = any(each.requires_grad for each in tensors)
    given: list[Tensor | None] = []

    def describe(value: Any) -> Any:
        if isinstance(value, tuple | list) and not hasattr(value, "_fields"):
            return (list if isinstance(value, list) else tuple)(map(describe, value))
        if type(value) is T:
            given.append(None)
        elif isinstance(value, Tensor):
            if value.layout is not torch.strided or value.is_nested or value.dtype not in dtypes.ALL:
                raise BadInput(f"cannot describe a {value.layout} tensor of {value.dtype}; make it inside the kernel")
            given.append(tensor := value.detach().cpu())
            return _like(tensor).replace(
                dtype=None if value.dtype == dtype else value.dtype,
                grad=value.requires_grad or not some_require_grad,
                on_cpu=bool(device) and value.is_cpu,
            )
        elif any(isinstance(leaf, Tensor | T) for leaf in tree_flatten(value)[0]):
            raise BadInput(f"tensors may stand in lists and tuples, not in a {type(value).__name__}; use a lambda")
        return value

    row = Case("example", *map(describe, args), **{key: describe(value) for key, value in kwargs.items()})
    return Example(row, given, dtype, device)


def as_given(operand: T, tensor: Tensor) -> T:
    """With the very values and strides."""
    strides = None if tensor.stride() == dense_strides(tensor.shape) or operand.layout else tensor.stride()
    changes = {"shape": tuple(tensor.shape), "values": to_array(tensor).copy(), "make": None, "fixed": True}
    return operand.replace(**changes, strides=strides, declares_layout=operand.declares_layout or bool(strides))


def within_range(operand: T, tensor: Tensor) -> T:
    low, high = float(tensor.min()), float(tensor.max())
    return operand.replace(low=low, high=high) if low < high else operand.replace(low=low / 2, high=low * 3 / 2 + 1e-3)


def _like(tensor: Tensor) -> T:
    """Values that keep what a kernel may rely on: a sign, a range, an order, or a few special values."""
    shape = tensor.shape
    if not tensor.numel() or tensor.dtype is torch.bool or tensor.is_complex():
        return T(*shape)
    if not tensor.is_floating_point():
        return _like_integers(tensor)
    values, kinds = tensor.double(), len(tensor.flatten()[:4096].unique())
    if not values.isfinite().all() or (kinds == 2 and values.numel() > 8):  # a mask
        return T(*shape, low=0, high=1, make=partial(_drawn_from, values.flatten()[:: values.numel() // 4096 | 1]))
    is_positive = bool((values >= 0).all() and values.any())
    operand = within_range(T(*shape), values) if is_positive else T(*shape)
    if values.dim() and shape[-1] > 3 and kinds > 2:
        if is_positive and (values.sum(-1) - 1).abs().max() < 1e-2:
            return T(*shape, make=partial(torch.softmax, dim=-1))
        if (values.diff() >= 0).all():
            return operand.replace(make=_sorted, fixed=True)
        if torch.equal(*values.chunk(2, -1)):  # as the tables of a rotary embedding are
            return within_range(operand, values).replace(make=_with_equal_halves, fixed=True)
    return operand


def _like_integers(tensor: Tensor) -> T:
    shape, low, high = tensor.shape, int(tensor.min()), int(tensor.max())
    if tensor.dim() == 1 and low == 0 and len(tensor) > 2 and (tensor.diff() >= 0).all():
        if (tensor.diff() == 1).all():
            return T(*shape, make=_counting)
        return T(values=tensor.numpy())  # offsets into another operand
    if len(negatives := tensor[tensor < 0].unique()) == 1 and high > 0:  # an index that stands for none
        return T(*shape, low=0, high=high + 1, make=partial(_with_some, int(negatives)))
    return T(*shape, low=low, high=high + 1)


def _drawn_from(values: Tensor, places: Tensor) -> Tensor:
    return values[(places * len(values)).long().clamp(max=len(values) - 1)]


def _sorted(values: Tensor) -> Tensor:
    return values.sort().values


def _with_equal_halves(values: Tensor) -> Tensor:
    return torch.cat([values.chunk(2, -1)[0]] * 2, -1)


def _counting(values: Tensor) -> Tensor:
    return torch.arange(len(values))


def _with_some(special: int, values: Tensor) -> Tensor:
    return values.masked_fill(torch.arange(values.numel()).view(values.shape) % 4 == 1, special)
