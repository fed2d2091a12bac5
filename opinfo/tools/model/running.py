"""Run a copy of a model, on any device or in float64, and keep its outputs and gradients."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from opinfo.errors import BadInput
from opinfo.table import dtypes


def named_tensors(value: Any, name: str) -> Iterator[tuple[str, Tensor]]:
    """The tensors in nested lists, dicts and dataclasses, each named as Python would reach it."""
    if isinstance(value, Tensor):
        yield name, value
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        for field in dataclasses.fields(value):
            yield from named_tensors(getattr(value, field.name), f"{name}.{field.name}")
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from named_tensors(item, f"{name}[{key!r}]")


@dataclass(frozen=True)
class Step:
    """One forward pass, and with `train` the backward pass too."""

    model: Callable[..., Any]
    inputs: Sequence[Any]
    kwargs: Mapping[str, Any]
    train: bool
    loss: Callable[[Any], Tensor] | None

    @property
    def module(self) -> nn.Module:
        """The model, or the module whose method it is. A plain function has an empty one."""
        owner = getattr(self.model, "__self__", self.model)
        return owner if isinstance(owner, nn.Module) else nn.Module()

    @property
    def named_inputs(self) -> list[tuple[str, Tensor]]:
        return [*named_tensors(self.inputs, "inputs"), *named_tensors(self.kwargs, "kwargs")]

    def copy_to(self, device: str, is_wide: bool = False) -> "Step":
        """Tied weights stay tied, and no tensor is copied twice."""
        module = self.module
        copies: dict[int, Any] = {}
        for tensor in (*module.parameters(), *module.buffers(), *(tensor for _, tensor in self.named_inputs)):
            if id(tensor) not in copies:
                copies[id(tensor)] = _copied(tensor, device, is_wide)
        # What a module has computed and kept, as `weight_norm` does, refuses to be copied.
        kept = [each for part in module.modules() for _, each in named_tensors(vars(part), "") if each.grad_fn]
        copies = {id(tensor): tensor.detach().clone() for tensor in kept} | copies
        model, inputs, kwargs = copy.deepcopy((self.model, self.inputs, self.kwargs), copies)
        step = dataclasses.replace(self, model=model, inputs=inputs, kwargs=kwargs)
        step.module.to(device)  # for modules that copy themselves, or that have more to do when they move
        return step


def _copied(tensor: Tensor, device: str, is_wide: bool) -> Tensor:
    if is_wide:
        dtype = dtypes.widest(tensor.dtype) if tensor.dtype in dtypes.INEXACT else tensor.dtype
        moved = tensor.detach().cpu().to(dtype, copy=True)
    else:
        moved = tensor.detach().to(device, copy=True)
    if isinstance(tensor, nn.Parameter):
        return nn.Parameter(moved, tensor.requires_grad)
    return moved.requires_grad_(tensor.requires_grad)


class Produced(NamedTuple):
    """By name, on the CPU."""

    outputs: dict[str, Tensor]
    gradients: dict[str, Tensor]


def run(step: Step, watching: AbstractContextManager[Any] | None = None) -> Produced:
    """It changes `step`, which must be a copy. `watching` is entered around the model's own calls."""
    leaves = [*step.module.named_parameters(), *step.named_inputs]
    if step.train and not any(leaf.requires_grad for _, leaf in leaves):
        for _, tensor in step.named_inputs:
            tensor.requires_grad_(tensor.dtype in dtypes.INEXACT)
    with torch.inference_mode(False), torch.set_grad_enabled(step.train):
        with watching or nullcontext():
            returned = step.model(*step.inputs, **step.kwargs)
            loss = step.loss(returned) if step.loss else _own_loss(returned)
        outputs = dict(named_tensors(returned, "output")) | ({"loss": loss} if step.loss else {})
        if step.train:
            roots, incoming = _roots(list(outputs.values()), loss)
            # Autograd has no thread for a device that was imported after this process's first backward pass.
            with torch.autograd.set_multithreading_enabled(False), watching or nullcontext():
                torch.autograd.backward(roots, incoming)
    gradients = {name: leaf.grad for name, leaf in leaves if leaf.grad is not None}
    return Produced(*({name: each.detach().cpu() for name, each in found.items()} for found in (outputs, gradients)))


def _own_loss(returned: Any) -> Any:
    return returned.get("loss") if isinstance(returned, Mapping) else getattr(returned, "loss", None)


def _roots(outputs: list[Tensor], loss: Any) -> tuple[list[Tensor], list[Tensor]]:
    """Without a loss each output gets a random gradient, since a constant one cancels in whatever normalises."""
    roots = [each for each in ([loss] if isinstance(loss, Tensor) else outputs) if each.requires_grad]
    if not roots:
        raise BadInput("train=True needs an output or a loss that requires grad, and the model gives none")
    generator = torch.Generator().manual_seed(0)
    # Rounded so that every dtype holds the same values.
    drawn = [
        torch.randn(each.shape, generator=generator, dtype=torch.float32).mul(32).round().div(32) for each in roots
    ]
    pairs = zip(roots, drawn, strict=True)
    return roots, [
        (each if root.numel() > 1 else torch.ones(root.shape)).to(root.dtype).to(root.device) for root, each in pairs
    ]


@contextmanager
def _default_dtype(dtype: torch.dtype) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


def run_in_float64(step: Step) -> Produced | None:
    """None for a model that cannot, as when it insists on a dtype."""
    try:
        with _default_dtype(torch.float64):
            return run(step.copy_to("cpu", is_wide=True))
    except Exception:
        return None
