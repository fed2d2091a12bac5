"""The lines of a script that build a sample's tensors and make its call."""

import re
from typing import Any

import numpy as np
import torch

from opinfo import dtypes
from opinfo.backend import Backend
from opinfo.checking.sample import Sample
from opinfo.checking.tolerance import to_array
from opinfo.repro.shrink import counting
from opinfo.sampling.forms import is_method_only
from opinfo.sampling.memory import GUARD, Stored
from opinfo.source import Code, Definitions, literal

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


class CallSource:
    def __init__(self, sample: Sample, backend: Backend, setup: str) -> None:
        self.sample, self.device, self.record = sample, backend.device, sample.inputs.record
        self.backend, self.has_run = backend, bool(re.search(r"^(def )?run\b", setup, re.MULTILINE))
        self.definitions = Definitions()
        self.lines: list[str] = []
        self.operands = [f"x{i}" for i in range(len(sample.operands))] if len(sample.operands) != 1 else ["x"]
        stem = "out" if sample.way.form == "out" else "grad"
        self.extras = [f"{stem}{i}" for i in range(len(sample.extras))] if len(sample.extras) != 1 else [stem]
        self.names, self.stored = self.operands + self.extras, [*sample.operands, *sample.extras]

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

    def place(self) -> None:
        for name, stored in zip(self.names, self.stored, strict=True):
            if name == "out" and self.sample.way.call == "out_overlap":
                self.view(name, f"{self.operands[0]}_base", stored)
            else:
                self.tensor(name, stored)
        self.lines += [f"{self.operands[index]}.requires_grad_()" for index in self.sample.requires_grad]

    def arguments(self, tensors: list[str], device: str) -> list[str]:
        args, kwargs = self.sample.inputs.bind(list(map(Code, tensors)), device)
        expression = self.definitions.expression
        return [*map(expression, args), *(f"{key}={expression(value)}" for key, value in kwargs.items())]

    def call(self, operands: list[str]) -> str:
        sample, record = self.sample, self.record
        words = self.arguments(operands, self.device)
        if sample.way.form == "out":
            words.append(f"out={self.extras[0] if len(self.extras) == 1 else literal(tuple(map(Code, self.extras)))}")
        if (
            record.op is None
            and sample.way.form not in ("method", "operator", "inplace")
            and not is_method_only(record)
        ):
            name = f"torch.{record.name}"
        else:
            name = self.definitions.expression(sample.function)
        text = f"{name}({', '.join(words)})"
        if name.startswith("torch.Tensor."):
            text = f"{words[0]}.{name.removeprefix('torch.Tensor.')}({', '.join(words[1:])})"
        passed = ", ".join(operands + (self.extras if sample.way.form == "out" else []))
        return f"run(lambda {passed}: {text}, [{passed}])" if self.has_run else text

    def run(self) -> None:
        sample, decoy = self.sample, []
        if sample.decoy:
            others = [f"other{index}" for index in range(len(self.operands))]
            for name, stored in zip(others, sample.decoy.operands, strict=True):
                self.tensor(name, stored)
            decoy = [self.call(others)]
        if self.record.random:
            self.lines.append(f"torch.manual_seed({sample.inputs.seed})")
        self.lines += [*decoy, f"result = {self.call(self.operands)}", *decoy]
        if sample.requires_grad:
            outputs = f"{self.definitions.expression(self.record.grad_of)}(result)" if self.record.grad_of else "result"
            if sample.differentiated != [0] or self.record.grad_of or self.has_several:
                self.lines.append(f"outputs = torch.utils._pytree.tree_flatten({outputs})[0]")
                pairs = f"zip([outputs[i] for i in {list(sample.differentiated)}], [{', '.join(self.extras)}])"
                self.lines.append(f"torch.autograd.backward(*zip(*[(o, g) for o, g in {pairs} if o.requires_grad]))")
            else:
                self.lines.append(f"result.backward({self.extras[0]})")

    @property
    def has_several(self) -> bool:
        return self.sample.expected is not None and self.sample.expected.cpu.structure.startswith("(")

    def outputs(self) -> list[str]:
        """An expression for each of the result's leaves."""
        if not self.has_several or self.sample.expected is None:
            return ["result"]
        mutated = [self.operands[index] for index in self.sample.inputs.mutated]
        count = len(self.sample.expected.cpu.leaves) - len(mutated)
        if mutated and count == 1:
            return ["result", *mutated]
        is_flat = (
            self.sample.expected.cpu.structure.count("(") == 1 and "None" not in self.sample.expected.cpu.structure
        )
        flat = "result" if is_flat else "[t for t in torch.utils._pytree.tree_flatten(result)[0] if t is not None]"
        return [f"{flat}[{index}]" for index in range(count)] + mutated
