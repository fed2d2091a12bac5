"""Run one sample on a device and observe all that it did. Every backend, and the reference, takes this one path."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from opinfo.backend import Backend
from opinfo.observation import Metadata, Observation, Raised, Snapshot, metadata_of
from opinfo.operands.memory import Stored, bits_if_backed
from opinfo.result import aliases, as_tensors, differentiable_outputs, gradients, take_apart
from opinfo.sample import Sample
from opinfo.worker.progress import Progress
from opinfo.worker.stderr import StderrTail

# A buffer on the device, the view of it that the call receives, and how that view was made.
Placed = tuple[Tensor, Tensor, Metadata]


class PlainCpu(Backend):
    name = device = "cpu"


class Device:
    def __init__(self, backend: Backend, progress: Progress) -> None:
        self.backend, self.progress = backend, progress
        self.name, self.torch_device = backend.device, torch.device(backend.device)
        self.warnings: list[str] = []
        self.stderr = None if self.torch_device.type == "cpu" else StderrTail()
        # How a tensor comes back.
        self.fetch: Callable[[Tensor], Tensor] = Tensor.cpu if backend.has_data else torch.detach
        # Operands are checked to be unchanged after each call, so the next sample can use them again.
        self.placed: dict[Stored, Placed] = {}
        # For a debugger, which needs the tensors and the exception that an observation lets go of.
        self.keeps_trials = False
        self.last_trial: Trial | None = None

    def forget(self) -> None:
        self.progress.stage = b"release"
        self.placed.clear()
        self.progress.stage = b"reference"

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
        placed = buffer, view, metadata_of(view)
        if not is_written:
            self.placed[stored] = placed
        return placed

    def call(self, trial: "Trial") -> Any:
        self.progress.stage = b"call"
        self.warnings.clear()
        if self.stderr:
            self.stderr.new_lines()
        return self.backend.run(trial.function, trial.arguments)

    def run(self, sample: Sample, seed: int | None = None) -> Observation:
        """Nothing that the call made outlives this, so a crash when it is freed is this sample's."""
        trial = Trial(self, sample)
        self.progress.begin_call()
        try:
            with self.backend.context():
                if seed is not None:
                    self.backend.seed(seed)
                trial.read_back(sample.check.run(trial), self.fallback)
            observation = trial.observe()
        except Exception as error:
            stage = self.progress.stage.decode()
            trial.error = error if self.keeps_trials else None
            observation = Observation(Raised.of(error, self.backend), stage, self.fallback_before_error(stage))
        self.progress.stage = b"release"
        self.last_trial = trial if self.keeps_trials else None
        del trial
        self.progress.stage = b"reference"
        return observation

    def fallback_before_error(self, stage: str) -> str | None:
        return self.fallback() if stage == "call" else None

    def garbling_stage(self, sample: Sample) -> str | None:
        """The stage, if any, at which an operand already goes wrong without the operator."""
        with suppress(Exception):
            for stored in sample.operands if self.backend.has_data else ():
                with self.backend.context():
                    buffer, view, _ = self.place(stored, is_written=True)
                    buffer, view = buffer.cpu(), view.cpu()
                if bits_if_backed(buffer) != stored.bits:
                    return "transfer"
                if bits_if_backed(view) != bits_if_backed(stored.values):
                    return "view"
        return None


class Trial:
    """The live tensors of one run. A check takes its steps, inside the backend's context."""

    def __init__(self, device: Device, sample: Sample) -> None:
        self.device, self.sample = device, sample
        self.error: Exception | None = None
        self.gradients: Sequence[Tensor | None] = ()
        self.buffers: list[Tensor] = []
        self.tensors: list[Tensor] = []
        self._before: list[Metadata] = []

    def place(self) -> None:
        device, sample = self.device, self.sample
        for index, stored in enumerate([*sample.operands, *sample.extras]):
            is_written = index in sample.written
            buffer, view, before = (not is_written and device.placed.get(stored)) or device.place(stored, is_written)
            self.buffers.append(buffer)
            self.tensors.append(view)
            self._before.append(before)
        for index in sample.requires_grad:
            self.tensors[index] = self.tensors[index].detach().requires_grad_()
            self._before[index] = metadata_of(self.tensors[index])

    @property
    def arguments(self) -> list[Tensor]:
        """The operands, and the check's own tensors unless those are incoming gradients."""
        return self.tensors[: len(self.sample.operands)] if self.sample.requires_grad else self.tensors

    def function(self, *tensors: Tensor) -> Any:
        return invoke(self.sample, tensors, self.device.name)

    def call(self) -> Any:
        return self.device.call(self)

    def roots(self, returned: Any) -> list[tuple[Tensor, Tensor]]:
        """The outputs that backward starts from, each with its incoming gradient."""
        sample = self.sample
        if sample.gradient is None:
            return []
        outputs = differentiable_outputs(sample.inputs.record.grad_of, returned)
        pairs = zip(sample.gradient.differentiated, self.tensors[len(sample.operands) :], strict=True)
        # With only some operands requiring grad, an output may depend on none of them.
        return [(outputs[index], incoming) for index, incoming in pairs if outputs[index].requires_grad]

    def read_back(self, returned: Any, fallback: Callable[[], str | None]) -> None:
        device, sample = self.device, self.sample
        self._fallback = fallback()
        device.progress.stage = b"readback"
        leaves: list[Any] = []
        self._structure = take_apart(returned, leaves)
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        self._aliases = () if sample.aliases is None else aliases(leaves, self.tensors)
        self._strides = () if sample.strides is None else tuple(map(significant_strides, tensors))
        self._devices = tuple([leaf.device for leaf in tensors])
        self._after = tuple(map(metadata_of, self.tensors))
        fetch = device.fetch
        self.leaves = [fetch(leaf) if isinstance(leaf, Tensor) else leaf for leaf in leaves]
        self._fetched = list(map(fetch, self.buffers)) if device.backend.has_data else []
        self.gradients = [None if gradient is None else fetch(gradient) for gradient in self.gradients]

    def observe(self) -> Observation:
        """After `read_back`, and outside the backend's context."""
        return Observation(
            None,
            "call",
            self._fallback,
            self._structure,
            tuple(map(Snapshot.of, as_tensors(self.leaves))),
            self._devices,
            self._aliases,
            self._strides,
            tuple([None if gradient is None else Snapshot.of(gradient) for gradient in self.gradients]),
            tuple(map(bits_if_backed, self._fetched)),
            tuple(self._before),
            self._after,
        )


def invoke(sample: Sample, tensors: Sequence[Tensor], device: str) -> Any:
    """All of a sample that a compiler sees."""
    if sample.around is None:
        return sample.check.invoke(sample.inputs, sample.function, tensors, device)
    return sample.around(lambda *own: sample.check.invoke(sample.inputs, sample.function, own, device), *tensors)


def run_backward(trials: Sequence[Trial], returned: Sequence[Any]) -> None:
    """One backward pass for all these calls, as a compiled program has only one."""
    trials[0].device.progress.stage = b"backward"
    pairs = [pair for trial, own in zip(trials, returned, strict=True) for pair in trial.roots(own)]
    for root, incoming in pairs:
        # Said as autograd's engine says it, which stored expectations match; torch's Python check would come first.
        if root.shape != incoming.shape:
            raise RuntimeError(f"invalid gradient: the output is {tuple(root.shape)}, not {tuple(incoming.shape)}")
    leaves = [trial.tensors[index] for trial in trials for index in trial.sample.requires_grad]
    # An output of the wrong dtype is for the comparison to report.
    fitted = [incoming if incoming.dtype == root.dtype else incoming.to(root.dtype) for root, incoming in pairs]
    found = iter(gradients([root for root, _ in pairs], fitted, leaves))
    for trial in trials:
        trial.gradients = [next(found) for _ in trial.sample.requires_grad]


def significant_strides(tensor: Tensor) -> tuple[int, ...]:
    """The stride of a dimension of size 1, or of an empty tensor, addresses nothing."""
    return tuple(s if size > 1 and tensor.numel() else 0 for size, s in zip(tensor.shape, tensor.stride(), strict=True))
