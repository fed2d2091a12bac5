"""Hold a case's operands, however they were derived, to the values for which its operator is defined."""

from collections.abc import Sequence
from typing import Any

import torch

from opinfo.table.records import Case, Function, T


def defined_values(
    defined: Function, case: Case, tensors: list[torch.Tensor], args: Sequence[Any], kwargs: dict[str, Any]
) -> list[torch.Tensor] | None:
    """The case's tensors after its record's `defined`. None if the case cannot be mended."""
    if (changes := defined(*args, **kwargs)) is None:
        return None
    described, tensors, args, kwargs = _by_key(case.args, case.kwargs), tensors.copy(), list(args), dict(kwargs)
    for key, new in changes.items():
        holder: Any = kwargs if isinstance(key, str) else args
        operand, old = described[key], holder[key]
        if _is_same(new, old):
            continue
        if type(operand) is not T:  # a case is named after its scalar, so it cannot have another
            return None
        if new.shape != old.shape:
            raise ValueError(f"`defined` turned shape {operand.shape} into {tuple(new.shape)}")
        if operand.constant_along is not None:
            new = new.narrow(operand.constant_along, 0, 1).expand(new.shape)
        index = next(index for index, tensor in enumerate(tensors) if tensor is old)
        tensors[index] = holder[key] = torch.empty(old.shape, dtype=old.dtype).copy_(new)
    # Repeating the values for a stride of 0 may have undone the mending.
    if any(operand.constant_along is not None for operand in case.operands):
        again, mended = defined(*args, **kwargs), _by_key(args, kwargs)
        if again is None or not all(_is_same(new, mended[key]) for key, new in again.items()):
            return None
    return tensors


def _by_key(args: Sequence[Any], kwargs: dict[str, Any]) -> dict[Any, Any]:
    return dict(enumerate(args)) | kwargs


def _is_same(new: Any, old: Any) -> bool:
    if new is old or not isinstance(old, torch.Tensor):
        return new is old or bool(new == old)
    if new.shape != old.shape:
        return False
    is_equal = (new == old) & (new.signbit() == old.signbit()) if old.is_floating_point() else new == old
    return bool((is_equal | (new.isnan() & old.isnan())).all())
