"""What a call returned, taken apart for comparing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

_is_alias_of = torch._C._is_alias_of  # type: ignore[attr-defined]
_NUMBERS = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}


class Result(NamedTuple):
    structure: str  # such as "(Tensor, int, None)"; lists and tuples read alike
    leaves: list[Tensor]

    @property
    def unpacked(self) -> Any:
        """As a record's `check` and `invariants` receive it: one tensor, or a flat tuple."""
        return tuple(self.leaves) if self.structure.startswith("(") else self.leaves[0]


def take_apart(returned: Any, leaves: list[Any]) -> str:
    """Append the tensors and numbers in `returned` to `leaves`, and describe its structure."""
    if isinstance(returned, Tensor):
        leaves.append(returned)
        return "Tensor"
    if isinstance(returned, tuple | list):
        return f"({', '.join([take_apart(item, leaves) for item in returned])})"
    if type(returned) in _NUMBERS:
        leaves.append(returned)
        return type(returned).__name__
    return repr(returned)


def as_tensors(leaves: list[Any]) -> list[Tensor]:
    return [leaf if isinstance(leaf, Tensor) else torch.tensor(leaf, dtype=_NUMBERS[type(leaf)]) for leaf in leaves]


def result_of(returned: Any) -> Result:
    if isinstance(returned, Tensor):
        return Result("Tensor", [returned])
    leaves: list[Any] = []
    structure = take_apart(returned, leaves)
    return Result(structure, as_tensors(leaves))


def with_mutated(returned: Any, tensors: Sequence[Tensor], mutated: Sequence[int]) -> Any:
    """Operands that a call is meant to change are among its outputs."""
    changed = [tensors[index] for index in mutated if tensors[index] is not returned]
    return (returned, *changed) if changed else returned


def aliases(leaves: Sequence[Any], tensors: Sequence[Tensor]) -> tuple[tuple[int, int], ...]:
    """The pairs of an output and an operand that share memory."""
    pairs = []
    for output, leaf in enumerate(leaves):
        if isinstance(leaf, Tensor):
            for operand, tensor in enumerate(tensors):
                if _is_alias_of(leaf, tensor) and leaf.numel():
                    pairs.append((output, operand))
    return tuple(pairs)


def differentiable_outputs(grad_of: Any, returned: Any) -> list[Any]:
    leaves: list[Any] = []
    take_apart(grad_of(returned) if grad_of else returned, leaves)
    return leaves


def gradients(outputs: Sequence[Tensor], incoming: Sequence[Tensor], inputs: Sequence[Tensor]) -> list[Tensor | None]:
    """None for an input that no output depends on."""
    if not outputs:
        return [None] * len(inputs)
    return list(torch.autograd.grad(outputs, inputs, incoming, allow_unused=True))
