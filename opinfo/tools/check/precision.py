"""Run a user's reference in another precision than it asks for."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_flatten, tree_map

from opinfo.table.dtypes import FLOATS
from opinfo.table.records import Function
from opinfo.tools.check.steps import name_of, step_of

_NARROW = FLOATS - {torch.float64}
_CASTS = (torch.Tensor.float, torch.Tensor.half, torch.Tensor.bfloat16)
# The error of one step in float32, with room for a quick approximation of a function such as `exp`.
_STEP_ERROR = 2 * torch.finfo(torch.float32).eps


def _widened(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.double() if value.dtype in _NARROW else value
    if type(value) in (tuple, list):
        return type(value)(map(_widened, value))
    return torch.float64 if isinstance(value, torch.dtype) and value in _NARROW else value


class _InFloat64(TorchFunctionMode):
    """Overrides casts, and widens the tensors that the reference makes or has captured."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.view:  # whose dtype says how to read the bits
            return func(*args, **(kwargs or {}))
        func = torch.Tensor.double if func in _CASTS else func
        return _widened(func(*_widened(args), **{key: _widened(value) for key, value in (kwargs or {}).items()}))


@dataclass(frozen=True)
class Widening:
    """A reference that, given float64, computes in float64, even if it casts to float32 inside."""

    function: Function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        tensors = [leaf for leaf in tree_flatten((args, kwargs))[0] if isinstance(leaf, torch.Tensor)]
        if {tensor.dtype for tensor in tensors} & FLOATS == {torch.float64}:
            with _InFloat64():
                return self.function(*args, **kwargs)
        return self.function(*args, **kwargs)


class Jittering(TorchFunctionMode):
    """Makes float64 err as a right kernel may: each step as in float32, and what backward reads as in `dtype`.

    The draws 0 and 1 err in opposite directions, as do 2 and 3, and so on.
    """

    def __init__(self, dtype: torch.dtype, draw: int) -> None:
        super().__init__()
        self._dtype, self._sign = dtype, (-1) ** draw
        self._generator = torch.Generator().manual_seed(draw // 2)

    def moved(self, value: Any, error: float = _STEP_ERROR, exact_in: torch.dtype | None = None) -> Any:
        """`exact_in` spares the elements which that dtype would not round."""
        if not isinstance(value, torch.Tensor) or value.dtype is not torch.float64:
            return value
        noise = torch.rand(value.shape, dtype=torch.float64, generator=self._generator).sub_(0.5)
        noise = (noise + noise.sign() / 2) * (self._sign * error)
        return value * (1 + (noise * (value.to(exact_in) != value) if exact_in else noise))

    def all_moved(self, values: Sequence[Any]) -> list[Any]:
        return [self.moved(value) for value in values]

    def _saved(self, tensor: torch.Tensor) -> Any:
        return self.moved(tensor.detach(), max(torch.finfo(self._dtype).eps / 2, _STEP_ERROR), self._dtype)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        step, is_in_place = step_of(func), name_of(func).endswith("_") and not name_of(func).endswith("__")
        if is_in_place or step is None:
            return func(*args, **(kwargs or {}))
        args = self.all_moved(args) if step.has_open_ties else args
        rounds = step.accuracy != "exact"
        with torch.autograd.graph.saved_tensors_hooks(self._saved, lambda saved: saved) if rounds else nullcontext():
            returned = func(*args, **(kwargs or {}))
        return tree_map(lambda leaf: self.moved(leaf, exact_in=torch.float32), returned) if rounds else returned
