"""The lines of a script that build a sample's tensors and make its call."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from opinfo.backend import Backend, torch_function_for
from opinfo.comparison.budget import to_array
from opinfo.operands.memory import GUARD, Stored
from opinfo.sample import Sample
from opinfo.table import dtypes
from opinfo.table.forms import forms_of, is_method_only
from opinfo.tools.repro.shrink import counting
from opinfo.tools.source import Code, Definitions, NoSource, literal

_INLINE = 16


def _shortest(values: torch.Tensor) -> Any:
    """Nested lists, with no more digits than the dtype keeps."""
    if values.dtype in (torch.float32, *dtypes.HALVES):
        exact = to_array(values)
        for digits in (3, 5, 9):
            rounded = np.array([float(f"{value:.{digits}g}") for value in exact.flat]).reshape(exact.shape)
            if np.array_equal(to_array(torch.from_numpy(rounded).to(values.dtype)), exact, equal_nan=True):
                return rounded.tolist()
    return values.tolist()


def host_tensor(values: torch.Tensor) -> str:
    shape, dtype, array = tuple(values.shape), values.dtype, to_array(values)
    if not values.numel():
        return f"torch.empty({shape}, dtype={dtype})"
    if values.numel() > _INLINE and np.array_equal(array, counting(shape)):
        return f"(torch.arange({values.numel()}) % 97 + 1).reshape({shape}).to({dtype})"
    if values.numel() > 2 and np.array_equal(array, np.full(shape, array.flat[0]), equal_nan=dtype in dtypes.INEXACT):
        return f"torch.full({shape}, {literal(_shortest(values.flatten()[0]))}, dtype={dtype})"
    return f"torch.tensor({literal(_shortest(values))}, dtype={dtype})"


class Script:
    def __init__(self, sample: Sample, backend: Backend, setup: str) -> None:
        self.sample, self.device, self.record = sample, backend.device, sample.inputs.record
        self.backend, self.has_run = backend, bool(re.search(r"^(def )?run\b", setup, re.MULTILINE))
        self.definitions = Definitions()
        self.lines: list[str] = []
        self.operands = [f"x{i}" for i in range(len(sample.operands))] if len(sample.operands) != 1 else ["x"]
        stem = sample.check.extras_variable
        self.extras = [f"{stem}{i}" for i in range(len(sample.extras))] if len(sample.extras) != 1 else [stem]
        self.names, self.stored = self.operands + self.extras, [*sample.operands, *sample.extras]

    def add(self, *lines: str) -> None:
        self.lines += lines

    @contextmanager
    def block(self, heading: str) -> Iterator[None]:
        """Lines that are added meanwhile go under this one."""
        start = len(self.lines)
        yield
        self.lines[start:] = [heading, *(f"    {line}" for line in self.lines[start:])]

    def backend_call(self, method: str, *args: str) -> str:
        """What one of the backend's methods does: by the adapter's own code, or else by torch's."""
        if getattr(type(self.backend), method) is getattr(Backend, method):
            which = [repr(self.device)] if torch.device(self.device).index else []
            return f"torch.{torch_function_for(self.device, method)}({', '.join([*args, *which])})"
        if self.backend.script is not None:
            raise NoSource(f"the adapter's `script` does not stand in for its own {method}()")
        return f"backend.{method}({', '.join(args)})"

    def tensor(self, name: str, stored: Stored) -> None:
        move = "" if stored.on_cpu or self.device == "cpu" else f".to({self.device!r})"
        if (geometry := stored.geometry) is None:
            self.lines.append(f"{name} = {host_tensor(stored.values)}{move}")
            return
        if geometry.buffer_size <= 4 * _INLINE or geometry.conj:
            self.lines.append(f"{name}_base = {host_tensor(stored.buffer)}{move}")
        else:
            kept = tuple(size if stride else 1 for size, stride in zip(geometry.shape, geometry.strides, strict=True))
            values = host_tensor(stored.values[tuple(map(slice, kept))])
            self.lines += [
                f"{name}_base = torch.full(({geometry.buffer_size},), {GUARD}, dtype={stored.buffer.dtype})",
                f"{name}_base.as_strided({kept}, {geometry.strides}, {geometry.offset}).copy_({values})",
                *([f"{name}_base = {name}_base{move}"] if move else []),
            ]
        self.view(name, f"{name}_base", stored)

    def view(self, name: str, base: str, stored: Stored) -> None:
        g = stored.geometry
        assert g is not None
        self.lines.append(f"{name} = {base}.as_strided({g.shape}, {g.strides}, {g.offset}){'.conj()' * g.conj}")

    def place(self, with_extras: bool = True) -> None:
        for name, stored in zip(self.names if with_extras else self.operands, self.stored, strict=False):
            self.tensor(name, stored)

    def arguments(self, tensors: list[str], device: str) -> list[str]:
        args, kwargs = self.sample.inputs.bind(list(map(Code, tensors)), device)
        expression = self.definitions.expression
        return [*map(expression, args), *(f"{key}={expression(value)}" for key, value in kwargs.items())]

    def call(self, operands: list[str] | None = None) -> str:
        sample, record, operands = self.sample, self.record, operands or self.operands
        keywords = sample.check.keywords(self.extras)
        words = self.arguments(operands, self.device) + keywords
        if record.op is None and sample.function is forms_of(record)["function"] and not is_method_only(record):
            name = f"torch.{record.name}"
        else:
            name = self.definitions.expression(sample.function)
        text = f"{name}({', '.join(words)})"
        if name.startswith("torch.Tensor."):
            text = f"{words[0]}.{name.removeprefix('torch.Tensor.')}({', '.join(words[1:])})"
        passed = ", ".join(operands + ([] if sample.requires_grad else self.extras))
        if sample.around:
            text = f"{self.definitions.expression(sample.around)}(lambda {', '.join(operands)}: {text}, {passed})"
        return f"run(lambda {passed}: {text}, [{passed}])" if self.has_run else text

    @property
    def has_several(self) -> bool:
        return self.sample.expected is not None and self.sample.expected.cpu.structure.startswith("(")

    def outputs(self) -> list[str]:
        """An expression for each of the result's leaves."""
        if not self.has_several or self.sample.expected is None:
            return ["result"]
        mutated = [self.operands[index] for index in self.sample.inputs.mutated if not self.sample.expected.subjects]
        count = len(self.sample.expected.cpu.leaves) - len(mutated)
        if mutated and count == 1:
            return ["result", *mutated]
        is_flat = (
            self.sample.expected.cpu.structure.count("(") == 1 and "None" not in self.sample.expected.cpu.structure
        )
        flat = "result" if is_flat else "[t for t in torch.utils._pytree.tree_flatten(result)[0] if t is not None]"
        return [f"{flat}[{index}]" for index in range(count)] + mutated
