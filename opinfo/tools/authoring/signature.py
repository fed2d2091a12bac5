"""An operator's parameters, and values worth trying for each."""

from typing import Any

import torch

from opinfo.table.parameters import REQUIRED, Parameter, overloads_of
from opinfo.table.records import DEVICE, DTYPE, Function, T

_IGNORED = ("out", "inplace", "generator", "layout", "pin_memory", "size_average", "reduce", "_stacklevel")
_WORDS = {
    "reduction": ["none", "sum"],
    "reduce": ["sum", "amax"],
    "approximate": ["tanh"],
    "rounding_mode": ["floor", "trunc"],
    "norm": ["ortho", "forward"],
    "mode": ["reflect", "bilinear", "complete", "sum"],
    "padding_mode": ["border", "reflection"],
    "side": ["right"],
}


def signatures(name: str, function: Function) -> list[list[Parameter]]:
    kept = [
        [p for p in each if p.name not in _IGNORED or p.default is REQUIRED] for each in overloads_of(name, function)
    ]
    return kept or [[Parameter("input", "Tensor", REQUIRED)]]


def candidates(parameter: Parameter, shape: tuple[int, ...]) -> list[Any]:
    """For a call whose first tensor has this shape. The CPU will say which make sense."""
    name, kind = parameter.name, parameter.kind.lower()
    if name in ("device", "dtype"):
        return [DEVICE if name == "device" else DTYPE]
    if name in _WORDS:
        return _WORDS[name]
    is_list = any(word in kind for word in ("list", "tuple", "sequence"))
    if "tensor" in kind or ("empty" in kind and parameter.default is REQUIRED and name in ("input", "self", "other")):
        return [[T(*shape), T(*shape)]] if is_list else _tensors(name, shape)
    if "bool" in kind or isinstance(parameter.default, bool):
        return [True] if parameter.default is REQUIRED else [not parameter.default]
    numbers: list[Any] = [-1, 0, 1] if "dim" in name or "axis" in name else [2, 1, 0]
    if is_list:
        return [shape[-1:], (2,), (2, 2), (1, 1), shape[::-1], (1, 0), (-1,), shape, (2, 2, 2)][
            :: -1 if "dim" in name else 1
        ]
    if any(word in kind for word in ("float", "number", "scalar")) or isinstance(parameter.default, float):
        numbers = [2, 0.5, 0] if "float" not in kind else [0.5, 2.0, 0.0]
    return [number for number in numbers if number != parameter.default]


def _tensors(name: str, shape: tuple[int, ...]) -> list[T]:
    if name in ("input", "self", "x", "A", "query"):
        return [T(*shape)]
    related = [
        shape,
        shape[-1:],
        shape[1:2],
        (*shape[:-2], *shape[:-3:-1]),
        shape[:1],
        (2, *shape[1:]),
        (2,),
        shape[-1:] * 2,
    ]
    shapes = list(dict.fromkeys(related))
    indices = [T(*each, dtype=torch.int64, low=0, high=2, fixed=True) for each in shapes]
    if "mask" in name or name == "condition":
        return [T(*each, dtype=torch.bool) for each in shapes]
    if "ind" in name:
        return indices
    data = [T(*each, low=0.5, high=2) if "var" in name else T(*each) for each in shapes]
    return data + indices if name == "target" else data
