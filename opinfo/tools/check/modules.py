"""A module's parameters and buffers as operands, so that they follow the dtype and their gradients are checked."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from opinfo.table.records import Function, T
from opinfo.tools.check.example import Example, as_given

STATE = "module_state"  # the keyword that holds them in a row


class _Both(nn.Module):
    """Either function may read the other's module, so the tensors of both are swapped for each call."""

    def __init__(self, kernel: nn.Module | None, reference: nn.Module | None) -> None:
        super().__init__()
        self.kernel, self.reference = kernel, reference

    def forward(self, function: Function, args: Any, kwargs: Any) -> Any:
        return function(*args, **kwargs)


@dataclass(frozen=True)
class Slot:
    """One operand, and where it goes."""

    paths: tuple[str, ...]
    tensor: Tensor
    is_private: bool  # whether only one of two modules has it, so that a change to it cannot be compared

    @property
    def name(self) -> str:
        return self.paths[0].partition(".")[2]

    @property
    def is_trained(self) -> bool:
        return self.tensor.requires_grad and self.paths[0].startswith("kernel.") and not self.is_private


@dataclass(frozen=True)
class WithState:
    function: Function
    both: _Both
    slots: list[Slot]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        state: dict[str, Tensor] = {}
        for slot, tensor in zip(self.slots, kwargs.pop(STATE), strict=True):
            state |= dict.fromkeys(slot.paths, tensor.clone() if slot.is_private else tensor)
        return torch.func.functional_call(self.both, state, (self.function, args, kwargs))


def _module_of(function: Function) -> nn.Module | None:
    return next((each for each in (function, getattr(function, "__self__", None)) if isinstance(each, nn.Module)), None)


def with_state(kernel: Function, reference: Function) -> tuple[Function, Function, list[Slot]]:
    """Two modules share the kernel's tensors: those of the same name, or else the parameters in their order."""
    both = _Both(_module_of(kernel), _module_of(reference))
    tensors: dict[str, Tensor] = dict(both.named_parameters()) | dict(both.named_buffers())
    if not tensors:
        return kernel, reference, []
    own, other = ([path for path in tensors if path.startswith(side)] for side in ("kernel.", "reference."))
    namesakes = {path: path.replace("kernel.", "reference.", 1) for path in own}
    twins = {path: twin for path, twin in namesakes.items() if twin in other and _fit(tensors, [path], [twin])}
    rest = [
        [path for path in paths if isinstance(tensors[path], nn.Parameter) and path not in {*twins, *twins.values()}]
        for paths in (own, other)
    ]
    twins |= dict(zip(*rest, strict=True)) if _fit(tensors, *rest) else {}
    slots = [Slot(pair, tensors[pair[0]], False) for pair in twins.items()]
    slots += [Slot((p,), tensors[p], bool(other)) for p in tensors if p not in {*twins, *twins.values()}]
    return WithState(kernel, both, slots), WithState(reference, both, slots), slots


def _fit(tensors: dict[str, Tensor], paths: list[str], others: list[str]) -> bool:
    return [tensors[path].shape for path in paths] == [tensors[path].shape for path in others]


def with_operands(example: Example, slots: list[Slot]) -> Example:
    """They stay contiguous, since a module makes its own tensors."""
    floats = [slot.tensor.dtype for slot in slots if slot.tensor.is_floating_point()]
    tested = example.dtype if example.dtype in floats else next(iter(floats), None)
    tensors = [slot.tensor.detach().cpu().contiguous() for slot in slots]
    operands = [
        as_given(T(dtype=None if tensor.dtype == tested else tensor.dtype, layout="contiguous"), tensor)
        for tensor in tensors
    ]
    operands = [operand.replace(grad=slot.is_trained) for operand, slot in zip(operands, slots, strict=True)]
    row = example.row.replace(kwargs={**example.row.kwargs, STATE: operands})
    device = example.device or next((str(slot.tensor.device) for slot in slots if not slot.tensor.is_cpu), None)
    has_integers_only = example.dtype is not None and not example.dtype.is_floating_point
    if has_integers_only and tested:  # such as the tokens of an embedding
        count = len(example.given)
        pinned = [o.replace(dtype=o.dtype or example.dtype) if i < count else o for i, o in enumerate(row.operands)]
        row, example = row.derive(pinned), example._replace(dtype=tested)
    return Example(row, [*example.given, *tensors], example.dtype, device)


def varied(operand: T) -> T:
    """A new module's weights of 1 and biases of 0 would hide a kernel that ignores them."""
    values = operand.values
    if values.size < 2 or (values != values.flat[0]).any():
        return operand
    return operand.replace(values=None, make=partial(_around, float(values.flat[0])))


def _around(middle: float, values: Tensor) -> Tensor:
    return middle + values / 8 * (middle or 1)
