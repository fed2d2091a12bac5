"""Everything that an observation is held to, in the order in which it is asked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import torch

from opinfo.backend import Backend
from opinfo.comparison import findings as found
from opinfo.comparison.expected import Expected
from opinfo.comparison.findings import Comparison, Finding
from opinfo.comparison.gradient import Gradient
from opinfo.comparison.latitude import Latitude
from opinfo.comparison.values import Forward, Memo, compare_values, subject_of
from opinfo.errors import Fallback
from opinfo.observation import Observation, Raised, Snapshot
from opinfo.operands.memory import bits
from opinfo.sample import Sample
from opinfo.table.dtypes import HALVES, INEXACT
from opinfo.table.records import OpInfo

_CPU = torch.device("cpu")


class Terms(NamedTuple):
    """What a comparison must know of the backend."""

    device: torch.device
    has_data: bool
    refusals: tuple[type[Exception], ...]
    latitude: Latitude

    @classmethod
    def of(cls, backend: Backend, record: OpInfo) -> Self:
        latitude = Latitude(None, backend.flushes_subnormals, backend.absolute_errors.get(record.name, 0.0))
        return cls(torch.device(backend.device), backend.has_data, backend.refusals, latitude)


def compare(sample: Sample, observed: Observation, terms: Terms, memo: Memo) -> Comparison:
    """It goes on past values that are merely inaccurate, so that a small fault cannot hide a gross one."""
    findings: list[Finding] = []
    ulps, is_coarse = 0.0, False
    if sample.expected is None:
        findings += _not_refused(sample, observed, terms)
    elif observed.error:
        findings.append(_raised(observed, observed.error))
    else:
        for each in _compare_results(sample, sample.expected, observed, terms, memo):
            if isinstance(each, Comparison):
                findings += each.findings
                ulps, is_coarse = max(ulps, each.ulps), is_coarse or each.is_coarse
            else:
                findings.append(each)
            if findings and not all(finding.is_near for finding in findings):
                break
    if not findings and observed.fallback:
        findings.append(found.Stopped(observed.fallback, outcome="fallback"))
    return Comparison(tuple(findings), ulps, is_coarse)


def _raised(observed: Observation, error: Raised) -> Finding:
    outcome = "fallback" if issubclass(error.type, Fallback) else "unsupported" if error.is_unsupported else "error"
    return found.Stopped(error.summary, outcome=outcome, stage=observed.stage)


def _not_refused(sample: Sample, observed: Observation, terms: Terms) -> Iterator[Finding]:
    error, on_cpu, named = observed.error, sample.refusal, sample.inputs.case.error
    if error is None:
        yield found.NotRefused(on_cpu.summary if on_cpu else named[0].__name__)
        return
    usual = named or (IndexError, ValueError)
    is_in_call = observed.stage not in ("context", "transfer", "view")
    is_same_as_cpu = on_cpu is not None and error.summary == on_cpu.summary
    is_no_refusal = issubclass(error.type, Fallback) or error.is_out_of_memory or error.is_fault
    if not is_in_call or is_no_refusal or (error.is_unsupported and not is_same_as_cpu):
        yield _raised(observed, error)
    # RuntimeError is torch's error for anything, and what a device's own assertion arrives as.
    # A derived case can hold two mistakes, and then either may be reported.
    elif not is_same_as_cpu and not issubclass(error.type, (RuntimeError, *terms.refusals, *usual)):
        wanted = named[0] if named or not on_cpu else on_cpu.type
        yield found.Stopped(error.summary, wanted.__name__, outcome="error", stage=observed.stage)


def _compare_results(
    sample: Sample, expected: Expected, observed: Observation, terms: Terms, memo: Memo
) -> Iterator[Finding | Comparison]:
    cpu = expected.cpu
    if observed.structure != cpu.structure:
        yield found.WrongStructure(observed.structure, cpu.structure)
    for output, leaf in enumerate(observed.leaves):
        if finding := _wrong_property(expected, output, leaf):
            yield finding
    wanted = _CPU if sample.inputs.case.result_on_cpu else terms.device
    for output, device in enumerate(observed.devices):
        if device != wanted and (device.type != wanted.type or wanted.index not in (None, device.index or 0)):
            yield found.WrongDevice(output, device, wanted)
    if terms.has_data or "Tensor" not in cpu.structure:
        yield from compare_values(expected, range(len(cpu.leaves)), observed.leaves, terms.latitude, memo)
    if sample.aliases is not None and observed.aliases != sample.aliases:
        output, tensor = min(set(observed.aliases) ^ set(sample.aliases))
        yield found.WrongAliasing(output, tensor, _title(sample, tensor), (output, tensor) in sample.aliases)
    if sample.strides is not None and observed.strides != sample.strides:
        yield found.WrongStrides(list(observed.strides), list(sample.strides))
    if finding := _side_effect(sample, observed):
        yield finding
    if sample.gradient:
        yield from _compare_gradients(sample, sample.gradient, observed, terms, memo)


def _wrong_property(expected: Expected, output: int, leaf: Snapshot) -> Finding | None:
    like = expected.cpu.leaves[output]
    if leaf.shape == like.shape and leaf.dtype == like.dtype and leaf.layout == like.layout:
        return None
    subject, shape, dtype = subject_of(expected, output), like.shape, like.dtype
    if not expected.is_gradient and output in expected.inputs.record.statistics:
        # Devices keep them in the dtype that they compute in, and fill those that the CPU leaves empty.
        shape = shape if like.numel() else torch.Size(leaf.shape)
        dtype = leaf.dtype if leaf.dtype == torch.promote_types(dtype, torch.float32) else dtype
    properties = (
        ("shape", tuple(leaf.shape), tuple(shape)),
        ("dtype", leaf.dtype, dtype),
        ("layout", leaf.layout, like.layout),
    )
    wrong = (found.WrongProperty(subject, *each, stage=subject.stage) for each in properties if each[1] != each[2])
    return next(wrong, None)


def _title(sample: Sample, tensor: int) -> str:
    return f"operand {tensor}" if tensor < len(sample.operands) else sample.check.extras_title


def _side_effect(sample: Sample, observed: Observation) -> Finding | None:
    has_data = bool(observed.buffers)
    for index, stored in enumerate([*sample.operands, *sample.extras]):
        content = observed.buffers[index] if has_data else stored.bits
        if content is None:
            return found.SideEffect(index, _title(sample, index), "storage")
        if index not in sample.written:
            if observed.after[index] != observed.before[index]:
                return found.SideEffect(index, _title(sample, index), "metadata")
            if content != stored.bits:
                return found.SideEffect(index, _title(sample, index), "contents")
        elif has_data and stored.geometry and not sample.inputs.record.reads_strides:
            shape, strides = observed.after[index][:2]
            # Restrided, its values are right only as seen through this one tensor, and not where its base has them.
            if index >= len(sample.operands) and _differ(shape, strides, stored.geometry.strides):
                return found.SideEffect(index, _title(sample, index), "strides", strides)
            if len(content) == len(stored.bits) and not stored.keeps_guards(content):
                return found.SideEffect(index, _title(sample, index), "guards")
    return None


def _differ(shape: Sequence[int], strides: Sequence[int], others: Sequence[int]) -> bool:
    if strides == others or not all(shape):
        return False
    return any(size > 1 and new != old for size, new, old in zip(shape, strides, others, strict=False))


def _compare_gradients(
    sample: Sample, gradient: Gradient, observed: Observation, terms: Terms, memo: Memo
) -> Iterator[Finding | Comparison]:
    expected = gradient.expected
    outputs = [sample.inputs.differentiable.index(operand) for operand in sample.requires_grad]
    leaves = []
    for output, leaf in zip(outputs, observed.gradients, strict=True):
        if leaf is None:
            # With data, a missing gradient is as good as zeros, which may be the right values.
            if not terms.has_data and gradient.is_reached[output]:
                yield found.MissingGradient(subject_of(expected, output), stage="backward")
            leaf = Snapshot.of(torch.zeros_like(expected.cpu.leaves[output]))
        elif finding := _wrong_property(expected, output, leaf):
            yield finding
        leaves.append(leaf)
    if terms.has_data:
        if among_ties := gradient.among_ties(leaves[0]):
            expected = among_ties
        elif sample.expected and sample.expected.invariants and _chose_otherwise(observed, sample.expected):
            expected = gradient.following([leaf.tensor() for leaf in observed.leaves])
        is_half = sample.inputs.dtype in HALVES
        forward = Forward(sample.expected, observed.leaves) if sample.expected and is_half else None
        yield from compare_values(expected, outputs, leaves, terms.latitude, memo, forward)


def _chose_otherwise(observed: Observation, forward: Expected) -> bool:
    """Other indices that are right too, as among ties, send the gradient elsewhere."""
    pairs = zip(observed.leaves, forward.cpu.leaves, strict=True)
    return any(leaf.dtype not in INEXACT and leaf.bits != bits(like) for leaf, like in pairs)
