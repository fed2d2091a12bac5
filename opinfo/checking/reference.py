"""Turn a group's ways into samples, by asking the CPU what each must do."""

import math
import re
from dataclasses import replace
from functools import partial

import torch

from opinfo.checking.expected import Expected
from opinfo.checking.gradient import GradientReference, NotDifferentiable
from opinfo.checking.judge import is_out_of_memory
from opinfo.checking.result import Result, aliases, as_tensors, result_of, with_mutated
from opinfo.checking.sample import Sample
from opinfo.checking.trial import Device, Trial
from opinfo.dtypes import INEXACT
from opinfo.errors import summarize
from opinfo.outcomes import LeftOut, Why
from opinfo.records import Case, Function, OpInfo
from opinfo.sampling import layouts
from opinfo.sampling.forms import forms_of
from opinfo.sampling.inputs import Inputs
from opinfo.sampling.memory import GUARD, Stored
from opinfo.sampling.ways import Way

_LACKS_KERNEL = re.compile(r"not implemented (for|on) '|Could not run '|compiled with|requires compiling PyTorch")
# Two draws that differ in this many elements on the CPU do not coincide by chance elsewhere.
_ENOUGH_RANDOMNESS = 32


def lacks_kernel(error: Exception) -> bool:
    return _LACKS_KERNEL.search(str(error)) is not None


def is_refusal(error: Exception) -> bool:
    """Whether the CPU rejected the arguments on purpose, so that every backend should."""
    if not isinstance(error, RuntimeError | IndexError | ValueError) or isinstance(error, NotImplementedError):
        return False
    return not (lacks_kernel(error) or is_out_of_memory(error) or "INTERNAL ASSERT" in str(error))


def reference_function(record: OpInfo) -> Function:
    return record.reference or forms_of(record)["function"]


def evaluate(inputs: Inputs, function: Function, tensors: list[torch.Tensor], wide: bool) -> Result:
    return _evaluate(inputs, function, [tensor.clone() for tensor in tensors], wide)


def _evaluate(inputs: Inputs, function: Function, tensors: list[torch.Tensor], wide: bool = False) -> Result:
    args, kwargs = inputs.bind(tensors, "cpu", wide)
    return result_of(with_mutated(function(*args, **kwargs), tensors, inputs.mutated))


def supports(record: OpInfo, dtype: torch.dtype) -> bool:
    """Whether the CPU accepts some row that has elements in this dtype."""
    rows = [row for row in record.cases if dtype in row.dtypes and not row.error and not row.is_large]
    # Empty operands take early returns that never reach a kernel.
    rows = [row for row in rows if all(all(operand.shape) for operand in row.operands)] or rows
    for row in rows:
        try:
            inputs = Inputs(record, row, dtype)
            evaluate(inputs, reference_function(record), inputs.tensors, wide=False)
        except Exception:
            continue
        return True
    return False


class Reference:
    """One case's inputs and CPU results, computed once for all its samples."""

    def __init__(self, record: OpInfo, case: Case, dtype: torch.dtype, cpu: Device, is_for_cpu: bool = False) -> None:
        """`is_for_cpu` says that the backend is the reference, whose own aliasing there is no point in asking for."""
        self._is_for_cpu = is_for_cpu
        self.record, self.case, self._cpu = record, case, cpu
        self.inputs = inputs = Inputs(record, case, dtype)
        self._forms = forms_of(record)
        self._function = reference_function(record)
        self._probed: dict[str, Result | Exception] = {}
        self._blanks: dict[str, list[Stored]] = {}
        self._gradients: dict[bool, GradientReference | Exception] = {}
        self.refusal: Exception | None = None
        self.expected: Expected | None = None

        tensors = [tensor.clone() for tensor in inputs.tensors]
        try:
            self.result = _evaluate(inputs, self._function, tensors)
        except Exception as error:
            self.refusal = _without_frames(error)
            return
        self._aliases = aliases(self.result.leaves, tensors)
        # Copies between host and device are no-ops on the CPU, and a user's reference need not alias as the op does.
        self._checks_aliases = not (case.result_on_cpu or record.reference or any(o.on_cpu for o in case.operands))

    def accept(self) -> None:
        """Work out the expected values, once it is clear that the case is wanted."""
        # An oracle is written for operands of one dtype, which a case derived for one operand (`@`) no longer has.
        ask_oracle = "@" not in self.case.name
        self.expected = Expected(
            self.inputs, partial(evaluate, self.inputs, self._function), self.result, None, ask_oracle
        )

    def sample(self, way: Way) -> Sample | LeftOut | None:
        """None where the way turns out not to exist for this call, such as `out=` on an operator without it."""
        inputs, expected = self.inputs, self.expected
        if expected and way.form in ("method", "operator", "out") and isinstance(self._probe(way.form), Exception):
            return None
        function = self._forms.get(way.form) or self._forms["function"]
        name = f"{self.case.name}/{way.name}"
        sample = Sample(name, way, inputs, function, inputs.stored(way.layout, way.only), (), inputs.mutated)
        if way.form == "inplace":
            sample.written = [0, *inputs.mutated]
        if expected is None:
            return self._refused(sample)
        sample.expected = expected
        sample.aliases = self._aliases if self._checks_aliases else None
        match way.form:
            case "function":
                sample.is_independent = expected.is_independent or way.layout != "contiguous"
                return self._in_own_layout(sample)
            case "method" | "operator":
                return self._in_own_layout(sample)
            case "inplace":
                return self._in_place(sample)
            case "out":
                return self._out(sample)
            case "backward":
                return self._backward(sample)
            case "repeat":
                others = Inputs(self.record, self.case, inputs.dtype, salt=1)
                sample.decoy = replace(sample, inputs=others, operands=others.stored(way.layout))
                return self._in_own_layout(sample)
            case _:
                torch.default_generator.manual_seed(0)
                first, again = (evaluate(inputs, self._function, inputs.tensors, wide=False) for _ in range(2))
                differing = sum(int((a != b).sum()) for a, b in zip(first.leaves, again.leaves, strict=True))
                sample.varies_with_seed = differing >= _ENOUGH_RANDOMNESS
                return sample

    def cpu_error(self, sample: Sample) -> Exception | None:
        """What the CPU raises for the very same call, layout included."""
        return self._on_cpu(sample).error

    def _on_cpu(self, sample: Sample) -> Trial:
        self._cpu.forget()
        return self._cpu.run(replace(sample, function=self.record.reference) if self.record.reference else sample)

    def _probe(self, form: str) -> Result | Exception:
        if form not in self._probed:
            function = self._forms.get(form)
            if function is None:
                outs = tuple(torch.empty(0, dtype=leaf.dtype) for leaf in self.result.leaves)
                function = partial(self._function, out=outs[0] if len(outs) == 1 else outs)
            try:
                self._probed[form] = evaluate(self.inputs, function, self.inputs.tensors, wide=False)
            except Exception as error:
                self._probed[form] = _without_frames(error)
        return self._probed[form]

    def _refused(self, sample: Sample) -> Sample | None:
        if sample.way.form == "function" and sample.way.layout in ("contiguous", "declared"):
            sample.refusal, sample.is_independent = self.refusal, bool(self.case.error)
            return sample
        return _demand_refusal(sample, self.cpu_error(sample), is_independent=bool(self.case.error))

    def _in_own_layout(self, sample: Sample) -> Sample | None:
        """What a view or a layout-sensitive operator does depends on the strides that it is given."""
        record = self.record
        is_view = self._aliases and sample.way.layout != "contiguous" and not self.inputs.mutated
        if not (record.checks_strides or record.reads_strides):
            if is_view and self._is_for_cpu:
                sample.aliases = None
            if not is_view or self._is_for_cpu:
                return sample
        trial = self._on_cpu(sample)
        if trial.error:
            return _demand_refusal(sample, trial.error)
        sample.strides = trial.strides
        if sample.aliases is not None:
            sample.aliases = trial.aliases
        if record.reads_strides and sample.way.layout != "contiguous":
            result = Result(trial.structure, as_tensors(trial.leaves))
            sample.expected = Expected(self.inputs, lambda *_: result, result)
            sample.is_independent = False
        return sample

    def _in_place(self, sample: Sample) -> Sample | None:
        result = self._probe("inplace")
        if isinstance(result, Exception):
            return _demand_refusal(sample, result) if sample.way.is_core or "+" in sample.name else None
        if sample.way.layout in layouts.EXPANDED:  # where the CPU lets this through, the result is undefined
            return _demand_refusal(sample, self.cpu_error(sample))
        if self.record.reads_strides or result.structure != "Tensor":
            return None
        if not _same_kind(result, self.result):  # the destination keeps its dtype: `x.eq_(y)`, `half.add_(double)`
            sample.expected = Expected(self.inputs, partial(evaluate, self.inputs, sample.function), result)
            sample.is_independent = sample.expected.is_independent or sample.way.layout != "contiguous"
        sample.aliases = ((0, 0),) if result.leaves[0].numel() else ()
        return sample

    def _out(self, sample: Sample) -> Sample | None:
        leaves, count = self.result.leaves, len(sample.operands)
        if self.inputs.mutated or self.record.reads_strides or "out" in self.case.kwargs:
            return None
        result = self._probe("out")
        if (
            isinstance(result, Exception)
            or result.structure != self.result.structure
            or not _same_kind(result, self.result)
        ):
            return None
        kind = sample.way.call.partition("_")[2]
        if kind == "overlap":
            return self._overlapping(sample)
        if (extras := self._blanks.get(kind)) is None:
            extras = self._blanks[kind] = [_blank(leaf, kind) for leaf in leaves]
        if kind and kind != "empty" and not any(stored.geometry for stored in extras):
            return None
        sample.extras, sample.written = extras, range(count, count + len(leaves))
        sample.aliases = tuple((output, count + output) for output, leaf in enumerate(leaves) if leaf.numel())
        return sample

    def _overlapping(self, sample: Sample) -> Sample | None:
        """`out=` starts one element into the first operand."""
        if len(self.result.leaves) != 1 or not sample.operands or sample.operands[0].geometry:
            return None
        source, like = self.inputs.tensors[0], self.result.leaves[0]
        if source.dtype != like.dtype or source.numel() < 2 or not like.numel():
            return None
        size = max(source.numel(), like.numel()) + 1
        views = [
            layouts.Geometry(tuple(t.shape), layouts.dense_strides(t.shape), i, size)
            for i, t in enumerate((source, like))
        ]
        sample.operands, sample.extras = [Stored(source, views[0]), *sample.operands[1:]], [Stored(like, views[1])]
        sample.written = [0, len(sample.operands)]
        return _demand_refusal(sample, self.cpu_error(sample))

    def _backward(self, sample: Sample) -> Sample | LeftOut | None:
        call, _, only = sample.way.call.partition("@")
        kind = call.partition("_")[2]
        reference = self._gradient(expanded=kind == "expanded")
        if isinstance(reference, NotDifferentiable):
            return None
        if isinstance(reference, Exception):
            return LeftOut(sample.name, Why.NO_REFERENCE, f"the CPU has no gradient: {summarize(reference)}")
        sample.extras = reference.stored("expanded_last" if kind == "expanded" else kind)
        if kind and not any(stored.geometry for stored in sample.extras):
            return None
        sample.requires_grad = [int(only)] if only else self.inputs.differentiable
        sample.differentiated, sample.gradient, sample.aliases = reference.differentiated, reference.expected, None
        sample.is_independent = reference.expected.is_independent or sample.way.name != "contiguous/backward"
        return None if self.record.reads_strides and sample.way.layout != "contiguous" else sample

    def _gradient(self, expanded: bool) -> GradientReference | Exception:
        if expanded not in self._gradients:
            try:
                self._gradients[expanded] = GradientReference(self.inputs, self._function, expanded)
            except Exception as error:
                self._gradients[expanded] = _without_frames(error)
        return self._gradients[expanded]


def _without_frames(error: Exception) -> Exception:
    """A traceback would tie the case's tensors into a cycle, and keep their memory from being used again."""
    return error.with_traceback(None)


def _demand_refusal(sample: Sample, error: Exception | None, is_independent: bool = False) -> Sample | None:
    if error is None or not is_refusal(error):
        return None
    sample.expected, sample.refusal, sample.is_independent = None, error, is_independent
    return sample


def _same_kind(one: Result, other: Result) -> bool:
    return [(t.shape, t.dtype) for t in one.leaves] == [(t.shape, t.dtype) for t in other.leaves]


def _blank(like: torch.Tensor, kind: str) -> Stored:
    """An `out=` tensor, filled so that a result that is added to it, or not written at all, shows."""
    if kind == "empty":
        return Stored(torch.empty(0, dtype=like.dtype))
    shape = tuple(like.shape)
    layout = "transposed" if kind == "permuted" and len(shape) == 2 else kind
    filled = torch.full(shape, math.nan if like.dtype in INEXACT else GUARD, dtype=like.dtype)
    return Stored(filled, layouts.geometry(layout, shape))
