"""Why a sample that failed was not the backend's to get right. Only a failure is worth these calls on the CPU."""

import re
from collections.abc import Callable
from contextlib import suppress

import torch

from opinfo.backend import Backend, Compiler
from opinfo.comparison.findings import Finding, NotRefused, WrongValues
from opinfo.comparison.judge import Terms, compare
from opinfo.observation import Observation, Raised
from opinfo.outcomes import Why
from opinfo.reference import Reference, with_second_opinion
from opinfo.result import result_of
from opinfo.sample import Absent, Sample
from opinfo.table.forms import reference_function


def _identity(like: torch.Tensor) -> torch.Tensor:
    return torch.eye(*like.shape[-2:]).to(like.dtype).expand_as(like) if like.dim() > 1 else torch.ones_like(like)


# Valid as indices, as divisors and probabilities, and as matrices to factorize.
HARMLESS_VALUES: tuple[Callable[[torch.Tensor], torch.Tensor], ...] = (torch.zeros_like, torch.ones_like, _identity)


def excuse_for(reference: Reference, sample: Sample, observed: Observation, finding: Finding) -> Absent | None:
    backend, call = reference.setting.backend, sample.call
    if observed.error and (lack := sample.inputs.record.may_lack) and re.search(lack, observed.error.summary):
        return Absent(Why.CANNOT_HOLD, "a form of the call that torch gives only some devices")
    if observed.error and _release_lacks(reference, sample, observed.error):
        release = reference.setting.table.other_torch
        return Absent(Why.NO_REFERENCE, f"written for torch {release}: {observed.error.summary}")
    if observed.error and sample.expected:
        if sample.inputs.record.may_refuse_mixed and _refuses_mixed_dtypes(backend, sample, observed.error):
            return Absent(Why.CANNOT_HOLD, "mixed dtypes, which only some devices take here")
        if sample.inputs.case.is_varied and observed.error.is_refusal and "without overflow" in observed.error.summary:
            return Absent(Why.CANNOT_HOLD, "a number that the dtype cannot hold")
        # The CPU may refuse a layout. Where it fails in the plain use of a form that it has, that is its own fault.
        is_owed = call.is_plain and not call.option and call.operand is None
        if not (is_owed and (backend.is_reference or call.text == "contiguous/function")):
            on_cpu = reference.on_cpu(sample).error
            if on_cpu and (on_cpu.is_refusal or on_cpu.lacks_kernel):
                return Absent(Why.NO_REFERENCE, f"the CPU refuses this call: {on_cpu.summary}")
    if sample.refusal and sample.inputs.case.is_varied and _is_no_promise(sample.refusal, finding):
        return Absent(Why.NO_REFERENCE, "the CPU or the backend merely lacks a kernel for it")
    if isinstance(finding, WrongValues) and _sides_with_second_opinion(reference, sample, observed):
        return Absent(Why.NO_REFERENCE, "it gives what a second opinion gives, and the CPU does not")
    if backend.has_data:
        is_open = sample.inputs.case.is_varied and not backend.is_reference
        return _disputed_by_meta(sample, observed) if is_open else None
    if observed.error and re.search(backend.needs_data_error, observed.error.summary, re.IGNORECASE):
        return Absent(Why.CANNOT_HOLD, "the result depends on values")
    if isinstance(finding, NotRefused) and reference.refusal and _accepts_other_values(sample):
        return Absent(Why.CANNOT_HOLD, "the error depends on values")
    return None


def _is_no_promise(refusal: Raised, finding: Finding) -> bool:
    """For a dtype that the record leaves out. Having no kernel is as good as a refusal, and is not one to copy."""
    return finding.outcome in ("fallback", "unsupported") or bool(re.search("on CPU|scalar type", refusal.summary))


def _disputed_by_meta(sample: Sample, observed: Observation) -> Absent | None:
    """No table vouches for a derived size, and torch's meta kernel may refuse it or give another shape."""
    inputs, expected = sample.inputs, sample.expected
    shapes = [tuple(leaf.shape) for leaf in observed.leaves]
    if not expected or (not observed.error and shapes == [tuple(leaf.shape) for leaf in expected.cpu.leaves]):
        return None
    args, kwargs = inputs.bind([tensor.to("meta") for tensor in inputs.tensors], "meta")
    try:
        on_meta = result_of(reference_function(inputs.record)(*args, **kwargs))
    except Exception as error:
        agrees = observed.error is not None and observed.error.is_refusal and observed.error == Raised.of(error)
    else:
        agrees = not observed.error and shapes == [tuple(leaf.shape) for leaf in on_meta.leaves]
    return Absent(Why.NO_REFERENCE, "torch's meta kernel does as the backend does, not as the CPU") if agrees else None


def _release_lacks(reference: Reference, sample: Sample, error: Raised) -> bool:
    """A record's own `reference` takes a row that another release's operator does not, and so hides that."""
    table, cpu = reference.setting.table, reference.setting.cpu
    if not table.other_torch or table.is_custom or not table.record.reference or error.is_fault:
        return False
    cpu.forget()
    on_cpu = cpu.run(sample).error
    return on_cpu is not None and on_cpu.summary == error.summary


def _sides_with_second_opinion(reference: Reference, sample: Sample, observed: Observation) -> bool:
    backend = reference.setting.backend
    # A compiler is built from the decompositions, so that their faults are its own.
    if backend.is_reference or isinstance(backend, Compiler):
        return False
    other = with_second_opinion(reference, sample)
    if not other or (other.expected is sample.expected and other.gradient is sample.gradient):
        return False
    return not compare(other, observed, Terms.of(backend, sample.inputs.record), {}).findings


def _refuses_mixed_dtypes(backend: Backend, sample: Sample, error: Raised) -> bool:
    is_refusal = error.is_refusal or (issubclass(error.type, backend.refusals) and not error.is_fault)
    return is_refusal and len({tensor.dtype for tensor in sample.inputs.tensors}) > 1


def _accepts_other_values(sample: Sample) -> bool:
    for fill in HARMLESS_VALUES:
        with suppress(Exception):
            sample.inputs.evaluate(sample.function, [fill(tensor) for tensor in sample.inputs.tensors])
            return True
    return False
