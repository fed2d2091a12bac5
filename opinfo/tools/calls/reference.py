"""Make one kernel call again on the CPU, and compare the device's result with it as a sample's is."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import cached_property
from itertools import islice
from math import inf
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from opinfo import ids
from opinfo.backend import Backend
from opinfo.checks import CHECKS
from opinfo.comparison import judge
from opinfo.comparison.budget import finite, to_array
from opinfo.comparison.expected import Expected, expected_of
from opinfo.comparison.findings import Comparison, Finding, Subject, WrongValues
from opinfo.execute import significant_strides
from opinfo.observation import Observation, Snapshot
from opinfo.operands.inputs import Built, Inputs
from opinfo.operands.memory import Source, Stored
from opinfo.operands.values import Array
from opinfo.result import Result, result_of, with_mutated
from opinfo.sample import Sample
from opinfo.table.dtypes import INEXACT
from opinfo.table.records import Case
from opinfo.tools.calls.kernels import KernelCall, tensors_in
from opinfo.tools.calls.mirror import Mirror
from opinfo.tools.calls.screening import have_same_bits, is_as_close_as_the_cpu

# From this many elements, it pays to try a cheap comparison first.
_LARGE = 2**15
_HUGE = 2**22


class _Given(Stored):
    """An operand that exists already, and that goes to no device."""

    def __init__(self, values: Tensor) -> None:
        self.values = values


class _OfHugeCall(Expected):
    def conditioning_of(self, output: int) -> Iterator[Array]:
        """Each estimate costs more than the call in float64, and the later ones add little."""
        return islice(super().conditioning_of(output), 2)


class Off(NamedTuple):
    """The largest error of an output."""

    relative: float  # to its element, or to the output's root mean square if that is larger
    absolute: float
    dtype: torch.dtype
    terms: int  # about how many were added up into each element


def outputs_of(call: KernelCall, returned: Any, operands: Sequence[Tensor]) -> Any:
    """What a call returned, and the other operands that it is meant to change."""
    own = tensors_in(returned)
    others = [index for index in call.written if not any(operands[index] is each for each in own)]
    return with_mutated(call.promised(returned), operands, others)


class CallReference:
    """Making one raises what the CPU raises."""

    def __init__(self, call: KernelCall, case: Case, before: Mirror, backend: Backend) -> None:
        self._call, self._backend = call, backend
        operands, self.operands = before.tensors, before.writable(call.written).tensors
        built: Built = {(each, n): Source(_Given(operands[n])) for n, each in enumerate(case.operands)}
        self._inputs = Inputs(call.record, case, call.dtype, built=built)
        # The CPU may be the backend too, and must then draw the numbers that it would have drawn.
        state = torch.get_rng_state()
        try:
            self.returned = self._call_on(self.operands, False)
            self.is_random = not torch.equal(state, torch.get_rng_state())
        finally:
            torch.set_rng_state(state)
        self.result = result_of(outputs_of(call, self.returned, self.operands))

    def _call_on(self, tensors: Sequence[Tensor], wide: bool) -> Any:
        args, kwargs = self._inputs.bind(tensors, "cpu", wide)
        return self._call.on_cpu(*args, **kwargs)

    def _evaluate(self, tensors: list[Tensor], wide: bool) -> Result:
        tensors = [tensor.clone() if n in self._call.written else tensor for n, tensor in enumerate(tensors)]
        return result_of(outputs_of(self._call, self._call_on(tensors, wide), tensors))

    @property
    def is_undefined(self) -> bool:
        return self._call.is_undefined(*self._inputs.bind(self._inputs.tensors, "cpu"))

    @cached_property
    def _plain(self) -> Expected:
        """With the CPU's result for the truth."""
        call, inputs, cpu = self._call, self._inputs, self.result
        if self._backend.is_reference and not call.reads_storage and not call.is_view:
            # With the same strides it would be compared with itself.
            cpu = self._evaluate([each.clone(memory_format=torch.contiguous_format) for each in inputs.tensors], False)
        if call.is_backward:
            inputs.differentiable = list(range(len(cpu.leaves)))
            return Expected(inputs, self._evaluate, cpu, cpu, incoming=())
        return Expected(inputs, self._evaluate, cpu, cpu, repeats=any(map(_repeats, inputs.tensors)))

    @cached_property
    def _expected(self) -> Expected:
        plain = self._plain
        found = expected_of(plain.inputs, plain.evaluate, plain.cpu, plain.incoming, repeats=plain.repeats)
        if sum(each.numel() for each in self.operands) < _HUGE:
            return found
        return _OfHugeCall(**{field.name: getattr(found, field.name) for field in fields(found)})

    def _agrees_with_cpu(self, actual: Result) -> bool:
        cpu = self.result
        if self._backend.is_reference or actual.structure != cpu.structure:
            return False
        is_large = max((each.numel() for each in (*self.operands, *cpu.leaves)), default=0) >= _LARGE
        return all(
            (got.shape, got.dtype) == (right.shape, right.dtype)
            and (have_same_bits(got, right) or (is_large and is_as_close_as_the_cpu(got, right, self._plain)))
            for got, right in zip(actual.leaves, cpu.leaves, strict=True)
        )

    def compare(self, actual: Result, with_values: bool) -> Comparison:
        """`actual` is on the CPU, with the strides that it has on the device."""
        backend, record, cpu = self._backend, self._inputs.record, self.result
        terms = judge.Terms.of(backend, record)
        if "Tensor" not in cpu.structure or (with_values and backend.has_data and not self._agrees_with_cpu(actual)):
            expected, leaves = self._expected, tuple(map(Snapshot.of, actual.leaves))
        else:
            expected, terms = self._plain, terms._replace(has_data=False)
            leaves = tuple(Snapshot(each.shape, each.dtype, each.layout, None) for each in actual.leaves)
        strides = tuple(map(significant_strides, cpu.leaves)) if record.checks_strides and backend.has_views else None
        plain = ids.call("contiguous", "function")
        sample = Sample("", plain, CHECKS[plain.check], self._inputs, self._call.overload, [], (), expected, None)
        observed = Observation(
            structure=actual.structure, leaves=leaves, strides=tuple(map(significant_strides, actual.leaves))
        )
        found = judge.compare(sample._replace(strides=strides), observed, terms, {})
        return found._replace(findings=tuple(_of_output(each, len(leaves)) for each in found.findings))

    def off(self, actual: Result, comparison: Comparison) -> Off | None:
        """None unless all that is wrong is the floating-point values of outputs."""
        found = []
        for finding in comparison.findings:
            if not isinstance(finding, WrongValues) or finding.subject.role == "invariant":
                return None
            leaf, truth = actual.leaves[finding.subject.number], self._expected.truth.leaves[finding.subject.number]
            if leaf.dtype not in INEXACT:
                return None
            got, right = to_array(leaf), to_array(truth)
            error = np.where((got == right) | (np.isnan(got) & np.isnan(right)), 0, np.abs(got - right))
            size = finite(np.abs(right))
            relative = np.where(error == 0, 0, error / np.maximum(size, np.sqrt(np.mean(size**2))))
            worst, largest = (float(np.nan_to_num(each.max(), nan=inf, posinf=inf)) for each in (relative, error))
            found.append(Off(worst, largest, leaf.dtype, self._terms(leaf)))
        return max(found, key=lambda each: each.relative, default=None)

    def _terms(self, output: Tensor) -> int:
        """The sizes that the output lacks were summed over. If it has an operand's shape, any may have been."""
        if self._inputs.record.accuracy != "accumulated":
            return 0
        operands = self._inputs.tensors
        kept = () if any(each.shape == output.shape for each in operands) else output.shape
        sizes = [size for each in operands for size in each.shape if size not in kept]
        return max([1, *sizes, *(each.numel() // output.numel() for each in operands)])


def _repeats(tensor: Tensor) -> bool:
    return any(size > 1 and not stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))


def _of_output(finding: Finding, outputs: int) -> Finding:
    """A backward kernel's result is judged as a gradient, but is its output like any other."""
    subject = getattr(finding, "subject", None)
    if not subject or subject.role != "gradient":
        return finding
    changes: dict[str, Any] = {"subject": Subject("output", subject.number) if outputs > 1 else Subject()}
    return replace(finding, stage="call", **changes)
