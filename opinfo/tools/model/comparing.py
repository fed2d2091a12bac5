"""`opinfo.compare()`."""

import inspect
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

import torch
from torch import Tensor

from opinfo import adapters
from opinfo.backend import Backend, Compiler
from opinfo.errors import BadInput, Unavailable, summarize
from opinfo.execute import Device
from opinfo.tools.calls.checker import CallChecker, CheckedCall
from opinfo.tools.model.calls import Call, Harm, harm_of
from opinfo.tools.model.drift import Drift, drifts
from opinfo.tools.model.progress import ProgressLine
from opinfo.tools.model.result import ModelResult
from opinfo.tools.model.running import Produced, Step, run, run_in_float64
from opinfo.tools.model.saving import Store
from opinfo.tools.model.whereabouts import Site, Whereabouts
from opinfo.tools.repro.writing import setup_lines
from opinfo.worker.health import noting_warnings
from opinfo.worker.progress import Progress

_FAULTS = ("mismatch", "error")
# A backend is set up once in a process, since a device cannot be registered twice.
_made = cache(adapters.Adapter.make)
_SET_UP: WeakSet[Backend] = WeakSet()


def compare(
    model: Callable[..., Any],
    *inputs: Any,
    backend: str | os.PathLike[str] | Backend | None = None,
    train: bool = False,
    kwargs: Mapping[str, Any] | None = None,
    loss: Callable[[Any], Tensor] | None = None,
    progress: bool = True,
) -> ModelResult:
    """Run a copy of `model(*inputs, **kwargs)` on a backend, and check each kernel call on that call's own inputs.

    `backend` is a bundled adapter, an adapter's file, a `Backend` or a torch device. With `train`, the backward pass is
    checked too, from `loss(output)`, the output's own `loss`, or else all outputs. See docs/models.md.
    """
    if not callable(model):
        raise BadInput(f"the model must be a module or a function, not a {type(model).__name__}")
    chosen, adapter = _ready(backend)
    step, line = Step(model, inputs, kwargs or {}, train, loss), ProgressLine(progress)
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        try:
            return _compare(step, chosen, Store(chosen.device, setup_lines(chosen, adapter)), line)
        finally:
            line.show("")


def _ready(wanted: str | os.PathLike[str] | Backend | None) -> tuple[Backend, Path | None]:
    """The backend, set up, and its adapter's file."""
    if wanted is None:
        return _first_available()
    if isinstance(wanted, Backend):
        backend, path = wanted, Path(inspect.getfile(type(wanted))) if type(wanted).__module__ != "__main__" else None
    else:
        adapter = _adapter(str(wanted))
        backend, path = _made(adapter), adapter.path
    # What a compiler or an exporter does to a call, it does in `run`.
    is_compiler = isinstance(backend, Compiler) or (backend.device == "cpu" and type(backend).run is not Backend.run)
    if is_compiler or not backend.has_data:
        raise BadInput(f"{backend.name} runs no kernels whose values can be seen; use opinfo.capture() and opinfo run")
    if backend not in _SET_UP:
        backend.setup()
        _SET_UP.add(backend)
    return backend, path


def _adapter(name: str) -> adapters.Adapter:
    try:
        torch.device(name)
    except RuntimeError:
        return adapters.for_backend(name)
    return adapters.for_device(name)


def _first_available() -> tuple[Backend, Path | None]:
    for name, adapter in adapters.bundled().items():
        if (backend := adapter.make()).by_default and not backend.is_reference:
            with suppress(Unavailable):
                return _ready(name)
    raise Unavailable("no device was found beside the CPU; name one with backend=")


class _Watch:
    """Notes what the checker says of each call, and where in the model the call is made."""

    def __init__(self, step: Step, store: Store, line: ProgressLine) -> None:
        self._whereabouts, self._store, self._line = Whereabouts(step.module), store, line
        self.count = 0
        self.calls: list[Call] = []
        self.site, self.op = Site(), ""

    def on_running(self, op: str | None) -> None:
        if op:
            self.count, self.site, self.op = self.count + 1, self._whereabouts.now(), op
            self._line.show(f"opinfo: call {self.count}, {op} {self.site.module}{' backward' * self.site.is_backward}")

    def on_checked(self, checked: CheckedCall, operands: Sequence[Tensor]) -> None:
        harm = harm_of(checked) if checked.outcome in _FAULTS else Harm.NONE
        evidence = self._store.keep(self.count, checked, operands, harm) if harm else None
        if checked.outcome != "pass":
            self.calls.append(Call(self.count, self.site, checked, evidence))

    def having(self, *outcomes: str) -> list[Call]:
        return [call for call in self.calls if call.checked.outcome in outcomes]


def _compare(step: Step, backend: Backend, store: Store, line: ProgressLine) -> ModelResult:
    actual, watch, stopped = _on_backend(step, backend, store, line)
    outputs: list[Drift] = []
    gradients: list[Drift] = []
    note = ""
    line.show("opinfo: on the CPU")
    try:
        cpu, is_random = _on_cpu(step)
    except Exception as error:
        if stopped:  # on both, so the mistake is in the model or its inputs
            raise
        actual, is_random = None, False
        note = f"Outputs and gradients were not compared, since the model does not run on the CPU: {summarize(error)}"
    if actual and is_random:
        step = step.copy_to("cpu")
        step.module.eval()
        cpu, is_random = _on_cpu(step)
        actual, note = None, "The model draws random numbers, so its outputs and gradients were not compared."
        if not is_random:
            needs_help = bool(watch.having("unsupported", "error"))
            # An error in a kernel that only `eval()` reaches says nothing about the run that was asked for.
            actual, *_ = _on_backend(step, backend, store, line, is_checked=needs_help)
        if actual:
            note = "The model draws random numbers, so its outputs and gradients were compared after `eval()`."
    if actual:
        line.show("opinfo: on the CPU, in float64")
        with warnings.catch_warnings(action="ignore"):
            truth = run_in_float64(step)
        outputs += drifts(actual.outputs, cpu.outputs, truth and truth.outputs)
        gradients += drifts(actual.gradients, cpu.gradients, truth and truth.gradients, share_scale=True)
    faulty = watch.having(*_FAULTS)
    least = _least_harm_that_counts(faulty, [*outputs, *gradients])
    return ModelResult(
        getattr(step.model, "__name__", type(step.model).__name__),
        backend.name,
        watch.count,
        wrong=[call for call in faulty if harm_of(call.checked) >= least],
        inaccurate=[call for call in faulty if harm_of(call.checked) < least],
        missing=watch.having("unsupported"),
        fallbacks=[call for call in watch.calls if call.checked.fell_back],
        # A device may take a call that the CPU refuses.
        unchecked=[call for call in watch.having("unchecked", "no_error") if not call.checked.is_uninitialised],
        outputs=outputs,
        gradients=gradients,
        stopped=stopped,
        note=note,
    )


def _least_harm_that_counts(faulty: Sequence[Call], measured: Sequence[Drift]) -> Harm:
    if not measured:  # nothing shows that the model does not feel it
        return Harm.IF_FELT
    if not any(each.is_felt for each in measured):
        return Harm.CERTAIN
    return Harm.IF_FELT if any(harm_of(call.checked) >= Harm.IF_FELT for call in faulty) else Harm.IF_NOTHING_ELSE


def _on_cpu(step: Step) -> tuple[Produced, bool]:
    """With whether it draws random numbers."""
    copy = step.copy_to("cpu")
    state = torch.get_rng_state()
    return run(copy), not torch.equal(state, torch.get_rng_state())


def _on_backend(
    step: Step, backend: Backend, store: Store, line: ProgressLine, is_checked: bool = True
) -> tuple[Produced | None, _Watch, str]:
    """With the error that stopped it, if one did."""
    device = Device(backend, Progress())
    with noting_warnings(device.warnings), backend.context():
        copy = step.copy_to(backend.device)
        watch = _Watch(copy, store, line)
        checker = CallChecker(device, watch.on_checked, watch.on_running, carries_on=True)
        try:
            return run(copy, checker if is_checked else None), watch, ""
        except Exception as error:
            after = f" after call {watch.count} ({watch.op} in {watch.site.module or 'the model itself'})"
            return None, watch, f"The run stopped{after * bool(watch.count)}: {summarize(error)}"
