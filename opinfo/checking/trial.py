"""Run one sample on a device and bring back all that it did. Every backend takes this one path."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from opinfo.backend import Backend
from opinfo.checking.progress import Progress
from opinfo.checking.result import aliases, gradients, take_apart
from opinfo.checking.sample import Sample
from opinfo.checking.stderr import StderrTail
from opinfo.sampling.memory import Stored, bits

# A buffer on the device, and the view of it that the call receives.
Placed = tuple[Tensor, Tensor]


class Device:
    def __init__(self, backend: Backend, progress: Progress) -> None:
        self.backend, self.progress = backend, progress
        self.name, self.torch_device = backend.device, torch.device(backend.device)
        self.warnings: list[str] = []
        self.stderr = None if self.torch_device.type == "cpu" else StderrTail()
        self.new_trial: Callable[[Device, Sample], Trial] = Trial
        # How a tensor comes back.
        self.fetch: Callable[[Tensor], Tensor] = Tensor.cpu if backend.has_data else torch.detach
        # Operands are checked to be unchanged after each call, so the next sample can use them again.
        self.placed: dict[Stored, Placed] = {}

    def forget(self) -> None:
        self.placed.clear()

    def fallback(self) -> str | None:
        """Under `torch.ops`, and from some extensions, a warning is printed instead of raised."""
        return self.backend.fallback(self.warnings + self.stderr.new_lines() if self.stderr else self.warnings)

    def place(self, stored: Stored, is_written: bool = False) -> Placed:
        # Moving a view would compact it, so the buffer moves and the view is taken on the device.
        self.progress.stage = b"transfer"
        buffer = view = stored.buffer.to("cpu" if stored.on_cpu else self.torch_device, copy=True)
        if geometry := stored.geometry:
            self.progress.stage = b"view"
            view = geometry.view(buffer)
        if not is_written:
            self.placed[stored] = buffer, view
        return buffer, view

    def run(self, sample: Sample, seed: int | None = None) -> "Trial":
        trial = self.new_trial(self, sample)
        self.progress.stage = b"context"
        try:
            with self.backend.context():
                if seed is not None:
                    self.backend.seed(seed)
                if sample.decoy:
                    self._distract(sample.decoy)
                trial.place()
                returned = trial.call()
                if sample.decoy:
                    self._distract(sample.decoy)
                trial.finish(returned)
        except Exception as error:
            trial.fail(error)
        self.progress.stage = b"reference"
        return trial

    def _distract(self, decoy: Sample) -> None:
        # The decoy's values are not the table's, so the operator may refuse them.
        with suppress(Exception):
            trial = self.new_trial(self, decoy)
            trial.place()
            trial.call()

    def is_usable(self) -> bool:
        """After a failed assertion in a kernel, CUDA fails every later call of the process."""
        self.progress.stage = b"call"
        try:
            with self.backend.context():
                self.fetch(torch.ones(1).to(self.torch_device, copy=True))
        except Exception:
            return False
        return True

    def garbling_stage(self, sample: Sample) -> str | None:
        """The stage, if any, at which an operand already goes wrong without the operator."""
        with suppress(Exception):
            for stored in sample.operands:
                with self.backend.context():
                    buffer, view = self.place(stored, is_written=True)
                    buffer, view = buffer.cpu(), view.cpu()
                if bits(buffer) != stored.bits:
                    return "transfer"
                if bits(view) != bits(stored.values):
                    return "view"
        return None


class Trial:
    """One run of a sample. Its steps are called inside the backend's context."""

    def __init__(self, device: Device, sample: Sample) -> None:
        self.device, self.sample = device, sample
        self.stored = [*sample.operands, *sample.extras]
        self.error: Exception | None = None
        self.stage = "call"
        self.fallback: str | None = None
        self.gradients: Sequence[Tensor | None] = ()
        self.strides: list[tuple[int, ...]] | None = None

    def place(self) -> None:
        device, sample = self.device, self.sample
        self.buffers: list[Tensor] = []
        self.tensors: list[Tensor] = []
        for index, stored in enumerate(self.stored):
            is_written = index in sample.written
            buffer, view = (not is_written and device.placed.get(stored)) or device.place(stored, is_written)
            self.buffers.append(buffer)
            self.tensors.append(view)
        for index in sample.requires_grad:
            self.tensors[index] = self.tensors[index].detach().requires_grad_()
        if sample.way.call == "out_overlap" and (geometry := self.stored[-1].geometry):
            self.tensors[-1] = geometry.view(self.buffers[0])
        self.arguments = self.tensors[: len(sample.operands)] if sample.requires_grad else self.tensors

    def function(self, *tensors: Tensor) -> Any:
        return self.sample.call(tensors, self.device.name)

    def call(self) -> Any:
        device = self.device
        device.progress.stage = b"call"
        device.warnings.clear()
        if device.stderr:
            device.stderr.new_lines()
        return device.backend.run(self.function, self.arguments)

    def finish(self, returned: Any) -> None:
        device, sample = self.device, self.sample
        leaves: list[Any] = []
        self.structure = take_apart(returned, leaves)
        if sample.requires_grad:
            device.progress.stage = b"backward"
            self.gradients = self._backward(returned)
        self.fallback = device.fallback()

        device.progress.stage = b"readback"
        self.aliases = () if sample.aliases is None else aliases(leaves, self.tensors)
        if sample.inputs.record.checks_strides:
            self.strides = [significant_strides(leaf) for leaf in leaves if isinstance(leaf, Tensor)]
        fetch, self.leaves, self.devices = device.fetch, leaves, []
        for index, leaf in enumerate(leaves):
            if isinstance(leaf, Tensor):
                self.devices.append(leaf.device)
                leaves[index] = fetch(leaf)
        self.buffers = list(map(fetch, self.buffers))
        if self.gradients:
            self.gradients = [None if gradient is None else fetch(gradient) for gradient in self.gradients]

    def roots(self, returned: Any) -> list[tuple[Tensor, Tensor]]:
        """The outputs that backward starts from, each with its incoming gradient."""
        sample = self.sample
        outputs = differentiable_outputs(sample.inputs.record.grad_of, returned)
        incoming = self.tensors[len(sample.operands) :]
        # With only some operands requiring grad, an output may depend on none of them.
        pairs = zip(sample.differentiated, incoming, strict=True)
        return [(outputs[index], gradient) for index, gradient in pairs if outputs[index].requires_grad]

    def _backward(self, returned: Any) -> Any:
        sample = self.sample
        if not (pairs := self.roots(returned)):
            return [None] * len(sample.requires_grad)
        roots, seeds = zip(*pairs, strict=True)
        return gradients(roots, seeds, [self.tensors[index] for index in sample.requires_grad])

    def fail(self, error: Exception) -> None:
        self.error, self.stage = error, self.device.progress.stage.decode()
        self.fallback = self.device.fallback() if self.stage == "call" else None


def differentiable_outputs(grad_of: Any, returned: Any) -> list[Any]:
    leaves: list[Any] = []
    take_apart(grad_of(returned) if grad_of else returned, leaves)
    return leaves


def significant_strides(tensor: Tensor) -> tuple[int, ...]:
    """The stride of a dimension of size 1, or of an empty tensor, addresses nothing."""
    return tuple(s if size > 1 and tensor.numel() else 0 for size, s in zip(tensor.shape, tensor.stride(), strict=True))
