"""Which module and which line make a call. Read from the stack, since hooks would turn torch's fast paths off."""

import os
import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import torch
from torch import nn

_TORCH = os.path.join(Path(torch.__file__).parent, "")
_OPINFO = os.path.join(Path(__file__).parents[2], "")
# Torch 2.0 does not tell how many nodes autograd has made.
_nodes_made = getattr(torch._C._autograd, "_get_sequence_nr", None)


class Site(NamedTuple):
    module: str = ""  # as in `named_modules`, so the model's own is empty
    source: str = ""  # FILE:LINE; for a backward call, the line of its forward call
    is_backward: bool = False


def row_name(module: str) -> str:
    return re.sub(r"[^\w.]", "_", module, flags=re.ASCII)[-100:].lstrip(".") or "model"


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def _module_of(frame: FrameType) -> nn.Module | None:
    return frame.f_locals["self"] if frame.f_code is nn.Module._call_impl.__code__ else None


class Whereabouts:
    """A module is named within `model`, or else within the outermost module that is running."""

    def __init__(self, model: nn.Module | None = None) -> None:
        self._names: dict[nn.Module, str] = {}
        self._owners: dict[int, str] = {}
        self._nodes: list[int] = []  # for each forward call in `_sites`, how many nodes had been made
        self._sites: list[Site] = []
        if model is not None:
            self._learn(model)

    def _learn(self, model: nn.Module) -> None:
        for name, module in model.named_modules():
            self._names.setdefault(module, name)
            for parameter in module.parameters(recurse=False):
                self._owners.setdefault(id(parameter), name)

    def now(self) -> Site:
        """Ask for every forward call, so that a backward call can be traced to one."""
        node = torch._C._current_autograd_node()
        if node is None:
            site = self.on_stack()
            if _nodes_made and (not self._nodes or self._nodes[-1] < _nodes_made()):
                self._nodes.append(_nodes_made())
                self._sites.append(site)
            return site
        if hasattr(node, "variable"):  # it adds to a leaf's gradient
            return Site(self._owners.get(id(node.variable), ""), "", True)
        # A call's node is made before its kernel runs.
        index = bisect_right(self._nodes, node._sequence_nr()) if _nodes_made else 0
        return (self._sites[index] if index < len(self._sites) else Site())._replace(is_backward=True)

    def on_stack(self) -> Site:
        frames = list(_frames())
        running = [(index, module) for index, frame in enumerate(frames) if (module := _module_of(frame)) is not None]
        if running and running[-1][1] not in self._names:
            self._learn(running[-1][1])
        name = next((self._names[module] for _, module in running if module in self._names), "")
        inside = frames[: running[-1][0]] if running else frames
        own = [frame for frame in inside if not frame.f_code.co_filename.startswith((_TORCH, _OPINFO))]
        # A model that is made of torch's modules alone has no line of its own.
        frame = next(iter(own or [frame for frame in inside if frame.f_code.co_name == "forward"]), None)
        return Site(name, f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "")
