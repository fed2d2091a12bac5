"""Decide a trial's outcome."""

import re

import torch

from opinfo.checking.expected import Expected, Slack
from opinfo.checking.result import Result, as_tensors
from opinfo.checking.trial import Trial
from opinfo.errors import Fallback, summarize
from opinfo.outcomes import Fault
from opinfo.sampling.layouts import Geometry
from opinfo.sampling.memory import bits

_CPU = torch.device("cpu")
_OUT_OF_MEMORY = re.compile(r"out of (\w+ )?memory|can't allocate memory|bad_alloc", re.IGNORECASE)


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))


def judge(trial: Trial, slack: Slack | None = None) -> Fault | None:
    """None for a pass."""
    expected = trial.sample.expected
    if expected is None:
        fault = _not_refused(trial)
    elif trial.error:
        fault = _raised(trial, trial.error)
    else:
        fault = _wrong(trial, expected, slack)
    if fault is None and trial.fallback:
        return Fault("fallback", "call", trial.fallback)
    return fault


def judge_without_data(trial: Trial, slack: Slack | None = None) -> Fault | None:
    """All that `judge` asks, except for what only the contents of tensors can show."""
    sample = trial.sample
    if sample.expected is None or trial.error:
        return judge(trial)
    actual = Result(trial.structure, as_tensors(trial.leaves))
    message = _wrong_kind(trial, actual, sample.expected.cpu) or _wrong_memory(trial)
    if not message and "Tensor" not in actual.structure:
        message = sample.expected.difference(actual, slack)
    if message:
        return Fault("mismatch", "call", message)
    for operand, leaf in zip(sample.requires_grad, trial.gradients, strict=True):
        if leaf is not None and (message := _wrong_shape_or_dtype(leaf, sample.operands[operand].values)):
            return Fault("mismatch", "backward", f"gradient of operand {operand}: {message}")
    return None


def _raised(trial: Trial, error: Exception) -> Fault:
    if isinstance(error, Fallback):
        return Fault("fallback", trial.stage, str(error))
    is_unsupported = trial.device.backend.is_unsupported(error) and not is_out_of_memory(error)
    return Fault("unsupported" if is_unsupported else "error", trial.stage, summarize(error))


def _not_refused(trial: Trial) -> Fault | None:
    error, on_cpu, named = trial.error, trial.sample.refusal, trial.sample.inputs.case.error
    if error is None:
        wanted = summarize(on_cpu) if on_cpu else named[0].__name__
        return Fault("no_error", "call", f"returned a result where it must raise {wanted}")
    if trial.stage in ("context", "transfer", "view") or isinstance(error, Fallback) or is_out_of_memory(error):
        return _raised(trial, error)
    is_same_as_cpu = on_cpu is not None and summarize(error) == summarize(on_cpu)
    if trial.device.backend.is_unsupported(error) and not is_same_as_cpu:
        return _raised(trial, error)
    # RuntimeError is torch's error for anything, and what a device's own assertion arrives as.
    # A derived case can hold two mistakes, and then either may be reported.
    if is_same_as_cpu or isinstance(error, (RuntimeError, *(named or (IndexError, ValueError)))):
        return None
    return Fault("error", trial.stage, f"raised {summarize(error)}, not {(named or [type(on_cpu)])[0].__name__}")


def _wrong(trial: Trial, expected: Expected, slack: Slack | None) -> Fault | None:
    sample = trial.sample
    actual = Result(trial.structure, trial.leaves if trial.structure == "Tensor" else as_tensors(trial.leaves))
    message = (
        _wrong_kind(trial, actual, expected.cpu)
        or expected.difference(actual, slack)
        or _wrong_memory(trial)
        or _side_effect(trial)
    )
    if message:
        return Fault("mismatch", "call", message)
    if sample.gradient and (message := _wrong_gradient(trial, actual, expected, sample.gradient, slack)):
        return Fault("mismatch", "backward", message)
    return None


def _wrong_shape_or_dtype(leaf: torch.Tensor, like: torch.Tensor) -> str | None:
    if leaf.shape != like.shape:
        return f"shape is {tuple(leaf.shape)}, expected {tuple(like.shape)}"
    if leaf.dtype != like.dtype:
        return f"dtype is {leaf.dtype}, expected {like.dtype}"
    return None if leaf.layout == like.layout else f"layout is {leaf.layout}, expected {like.layout}"


def _wrong_kind(trial: Trial, actual: Result, cpu: Result) -> str | None:
    if actual.structure != cpu.structure:
        return f"returned {actual.structure}, expected {cpu.structure}"
    for output, leaf in enumerate(actual.leaves):
        if message := _wrong_shape_or_dtype(leaf, cpu.leaves[output]):
            return f"output {output}: {message}" if len(cpu.leaves) > 1 else message
    wanted = _CPU if trial.sample.inputs.case.result_on_cpu else trial.device.torch_device
    for device in trial.devices:
        if device != wanted and (device.type != wanted.type or wanted.index not in (None, device.index or 0)):
            return f"the result is on {device}, expected {wanted}"
    return None


def _wrong_memory(trial: Trial) -> str | None:
    sample = trial.sample
    if sample.aliases is not None and trial.aliases != sample.aliases:
        output, operand = min(set(trial.aliases) ^ set(sample.aliases))
        must = "must" if (output, operand) in sample.aliases else "must not"
        return f"output {output} {must} share memory with {_operand_name(trial, operand)}"
    if sample.strides is not None and trial.strides != sample.strides:
        return f"the result's strides are {trial.strides}, expected {sample.strides} (0 where the size is 1)"
    return None


def _operand_name(trial: Trial, index: int) -> str:
    if index < len(trial.sample.operands):
        return f"operand {index}"
    return "the out= tensor" if trial.sample.way.form == "out" else "the incoming gradient"


def _side_effect(trial: Trial) -> str | None:
    for index, stored in enumerate(trial.stored):
        buffer = trial.buffers[index]
        if index not in trial.sample.written:
            if not stored.is_intact(buffer) or trial.tensors[index].shape != stored.shape:
                return f"the call changed {_operand_name(trial, index)}, or the memory around it"
        elif stored.geometry and buffer.shape == stored.buffer_shape and not trial.sample.inputs.record.reads_strides:
            if trial.sample.way.form == "out" and _was_restrided(trial.tensors[index], stored.geometry):
                return f"the call changed the strides of the out= tensor to {trial.tensors[index].stride()}"
            if not stored.keeps_guards(buffer):
                return f"the call wrote outside the view that is {_operand_name(trial, index)}"
    return None


def _was_restrided(view: torch.Tensor, geometry: Geometry) -> bool:
    """Then the values are right only as seen through this one tensor, and not where its base expects them."""
    if view.stride() == geometry.strides or not view.numel():
        return False
    return any(
        size > 1 and new != old for size, new, old in zip(view.shape, view.stride(), geometry.strides, strict=True)
    )


def _wrong_gradient(
    trial: Trial, forward: Result, expected: Expected, gradient: Expected, slack: Slack | None
) -> str | None:
    inputs = trial.sample.inputs
    if inputs.record.invariants and _chose_otherwise(forward, expected.cpu):
        return None
    outputs = [inputs.differentiable.index(operand) for operand in trial.sample.requires_grad]
    leaves = []
    for output, leaf in zip(outputs, trial.gradients, strict=True):
        like = gradient.cpu.leaves[output]
        leaves.append(torch.zeros_like(like) if leaf is None else leaf)
        if message := _wrong_shape_or_dtype(leaves[-1], like):
            return f"gradient of operand {inputs.differentiable[output]}: {message}"
    return gradient.difference(Result("", leaves), slack, outputs)


def _chose_otherwise(actual: Result, cpu: Result) -> bool:
    """Other indices that are right too, as among ties, send the gradient elsewhere."""
    pairs = zip(actual.leaves, cpu.leaves, strict=True)
    return any(not (a.is_floating_point() or a.is_complex()) and not torch.equal(a, b) for a, b in pairs)


def judge_seeding(draws: list[Trial], varies: bool) -> Fault | None:
    """Given draws with a seed, without reseeding, with the same seed again, and with another."""
    first, following, same, other = ([bits(leaf) for leaf in as_tensors(draw.leaves)] for draw in draws)
    if first != same:
        return Fault("mismatch", "call", "the same seed gave different values")
    if varies and first == following:
        return Fault("mismatch", "call", "two calls in a row gave the same values")
    if varies and first == other:
        return Fault("mismatch", "call", "different seeds gave the same values")
    return None
