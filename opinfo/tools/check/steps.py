"""The torch calls that a reference is made of, and what the bundled tables say of their accuracy."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode

from opinfo.table import catalogue
from opinfo.table.records import OpInfo

_HOMES = ("", "nn.functional", "linalg", "special", "fft")
# Through these the values leave torch, and anything may be done to them.
_EXITS = ("numpy", "array", "tolist", "item")


class Step(NamedTuple):
    accuracy: Any = "exact"
    ulps: float = OpInfo.ulps
    has_open_ties: bool = False  # whether it may pick any of several equal elements

    @classmethod
    def loosest(cls, steps: Iterable["Step"]) -> "Step":
        accuracies, ulps, ties = zip(cls(), *steps, strict=True)
        return cls(max(accuracies, key=catalogue.ACCURACIES.index), max(ulps), any(ties))


_UNKNOWN = Step("accumulated")


@cache
def _by_name() -> dict[str, Step]:
    found: dict[str, list[Step]] = {}
    for record in (table.record for table in catalogue.load().values()):
        home, _, name = record.name.rpartition(".")
        if home in _HOMES:
            found.setdefault(name.strip("_"), []).append(Step(record.accuracy, record.ulps, bool(record.invariants)))
    plain = dict.fromkeys(("get", "detach", "type", "requires_grad", "invert", "and", "or", "xor"), Step())
    return {name: Step.loosest(steps) for name, steps in found.items()} | plain | dict.fromkeys(_EXITS, _UNKNOWN)


def name_of(function: Callable[..., Any]) -> str:
    return str(getattr(function, "__name__", ""))


def step_of(function: Callable[..., Any]) -> Step | None:
    """None for a function that no table describes."""
    name = name_of(function).strip("_")
    return _by_name().get(name) or _by_name().get(name.partition("_")[2] if name.startswith("special_") else "")


class Tracing(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.steps: set[Step] = set()
        self.reduces = False  # whether some step makes one element of several

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        returned = func(*args, **(kwargs or {}))
        first = returned[0] if isinstance(returned, tuple | list) and returned else returned
        if step := step_of(func) or (isinstance(first, torch.Tensor) and _UNKNOWN):
            self.steps.add(step)
        if isinstance(first, torch.Tensor) and args and isinstance(args[0], torch.Tensor):
            self.reduces |= first._base is None and first.numel() < args[0].numel()
        return returned
