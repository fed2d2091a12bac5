"""Turn a group's ways into samples, by asking the CPU what each must do."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import torch

from opinfo.checking.expected import Expected
from opinfo.checking.gradient import GradientReference, NotDifferentiable
from opinfo.checking.judge import is_out_of_memory
from opinfo.checking.result import Result, aliases, as_tensors, result_of, with_mutated
from opinfo.checking.sample import Sample
from opinfo.checking.trial import Device, Trial
from opinfo.dtypes import INEXACT
from opinfo.errors import BadInput, lacks_kernel, summarize
from opinfo.outcomes import LeftOut, Why
from opinfo.records import Case, Function, OpInfo
from opinfo.sampling import layouts
from opinfo.sampling.forms import forms_of
from opinfo.sampling.inputs import Built, Inputs
from opinfo.sampling.memory import GUARD, Stored
from opinfo.sampling.ways import Way

# Two draws that differ in this many elements on the CPU do not coincide by chance elsewhere.
_ENOUGH_RANDOMNESS = 32
_MAY_NOT_EXIST = {"method", "operator", "out"}


def is_refusal(error: Exception) -> bool:
    """Whether the CPU rejected the arguments on purpose, so that every backend should."""
    if not isinstance(error, RuntimeError | IndexError | ValueError) or isinstance(error, NotImplementedError):
        return False
    return not (lacks_kernel(error) or is_out_of_memory(error) or "INTERNAL ASSERT" in str(error))


def reference_function(record: OpInfo) -> Function:
    return record.reference or forms_of(record)["function"]


def evaluate(inputs: Inputs, function: Function, tensors: list[torch.Tensor], wide: bool) -> Result:
    return _evaluate(inputs, function, list(map(torch.Tensor.clone, tensors)), wide)


def _evaluate(inputs: Inputs, function: Function, tensors: list[torch.Tensor], wide: bool = False) -> Result:
    args, kwargs = inputs.bind(tensors, "cpu", wide)
    returned = function(*args, **kwargs)
    return result_of(with_mutated(returned, tensors, inputs.mutated) if inputs.mutated else returned)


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


@dataclass
class Shared:
    """What the cases of one row in one dtype have in common, made for the first that needs it."""

    built: Built = field(default_factory=dict)
    blanks: dict[Hashable, Stored] = field(default_factory=dict)
    # The forms that take the row's own call and give the function's kind of result. Values do not change that.
    agreeing_forms: set[str] = field(default_factory=set)


class Reference:
    """One case's inputs and CPU results, computed once for all its samples."""

    refusal: Exception | None = None
    expected: Expected | None = None

    def __init__(
        self,
        record: OpInfo,
        case: Case,
        dtype: torch.dtype,
        cpu: Device,
        is_for_cpu: bool = False,
        shared: Shared | None = None,
    ) -> None:
        """`is_for_cpu` says that the backend is the reference, whose own aliasing there is no point in asking for."""
        self.record, self.case, self._cpu = record, case, cpu
        self._shared = shared = shared or Shared()
        self.inputs = inputs = Inputs(record, case, dtype, built=shared.built)
        self._forms = forms_of(record)
        self._function = reference_function(record)
        self._probed: dict[str, Result | Exception] = {}
        self._gradients: dict[bool, GradientReference | Exception] = {}

        tensors = list(map(torch.Tensor.clone, inputs.tensors))
        try:
            self.result = _evaluate(inputs, self._function, tensors)
        except Exception as error:
            self.refusal = _without_frames(error)
            return
        found = aliases(self.result.leaves, tensors)
        # Copies between host and device are no-ops on the CPU, and a user's reference need not alias as the op does.
        self._aliases = None if case.result_on_cpu or record.reference or inputs.has_cpu_operand else found
        self._is_view = bool(found) and not inputs.mutated
        self._is_for_cpu = is_for_cpu
        self._depends_on_strides = record.checks_strides or record.reads_strides

    def accept(self) -> None:
        """Work out the expected values, once it is clear that the case is wanted."""
        # An oracle is written for operands of one dtype, which a case derived for one operand (`@`) no longer has.
        ask_oracle = "@" not in self.case.name
        self.expected = Expected(
            self.inputs, partial(evaluate, self.inputs, self._function), self.result, None, ask_oracle
        )

    def sample(self, way: Way) -> Sample | LeftOut | None:
        """None where the way turns out not to exist for this call, such as `out=` on an operator without it."""
        inputs, expected, form = self.inputs, self.expected, way.form
        if expected and form in _MAY_NOT_EXIST and not self._exists(form):
            return None
        function = self._forms.get(form) or self._forms["function"]
        written = [0, *inputs.mutated] if form == "inplace" else inputs.mutated
        operands = inputs.stored(way.layout, way.only)
        sample = Sample(f"{self.case.name}/{way.name}", way, inputs, function, operands, (), written)
        if expected is None:
            return self._refused(sample)
        sample.expected, sample.aliases = expected, self._aliases
        match form:
            case "function":
                sample.is_independent = expected.is_independent or way.layout != "contiguous"
            case "out":
                return self._out(sample)
            case "backward":
                return self._backward(sample)
            case "inplace":
                return self._in_place(sample)
            case "repeat":
                others = Inputs(self.record, self.case, inputs.dtype, salt=1)
                sample.decoy = replace(sample, inputs=others, operands=others.stored(way.layout))
            case "reseed":
                return self._reseeded(sample)
        return self._in_own_layout(sample) if self._is_view or self._depends_on_strides else sample

    def cpu_error(self, sample: Sample) -> Exception | None:
        """What the CPU raises for the very same call, layout included."""
        return self._on_cpu(sample).error

    def _on_cpu(self, sample: Sample) -> Trial:
        self._cpu.forget()
        return self._cpu.run(replace(sample, function=self.record.reference) if self.record.reference else sample)

    def _exists(self, form: str) -> bool:
        found = self._probe(form)
        return found is self.result or (form != "out" and not isinstance(found, Exception))

    def _probe(self, form: str) -> Result | Exception:
        """What the CPU makes of this form of the call: `self.result` itself if it is of the same kind."""
        if form in self._probed:
            return self._probed[form]
        is_rows_call = "@" not in self.case.name
        found: Result | Exception = self.result
        if not (is_rows_call and form in self._shared.agreeing_forms):
            function = self._forms.get(form)
            if function is None:
                outs = tuple(torch.empty(0, dtype=leaf.dtype) for leaf in self.result.leaves)
                function = partial(self._function, out=outs[0] if len(outs) == 1 else outs)
            try:
                found = evaluate(self.inputs, function, self.inputs.tensors, wide=False)
            except Exception as error:
                found = _without_frames(error)
            if isinstance(found, Result) and _same_kind(found, self.result):
                found = self.result
                if is_rows_call:
                    self._shared.agreeing_forms.add(form)
        self._probed[form] = found
        return found

    def _refused(self, sample: Sample) -> Sample | None:
        if sample.way.form == "function" and sample.way.layout in ("contiguous", "declared"):
            sample.refusal, sample.is_independent = self.refusal, bool(self.case.error)
            return sample
        if not self.case.error and (sample.way.layout not in ("contiguous", "declared") or sample.way.form == "out"):
            return None  # a pair of dtypes is refused before any kernel is chosen
        return _demand_refusal(sample, self.cpu_error(sample), is_independent=bool(self.case.error))

    def _in_own_layout(self, sample: Sample) -> Sample | None:
        """What a view or a layout-sensitive operator does depends on the strides that it is given."""
        is_plain = sample.way.layout == "contiguous"
        if is_plain and not self._depends_on_strides:
            return sample
        if self._is_for_cpu and not self._depends_on_strides:
            sample.aliases = None
            return sample
        trial = self._on_cpu(sample)
        if trial.error:
            return _demand_refusal(sample, trial.error)
        sample.strides = trial.strides
        if sample.aliases is not None:
            sample.aliases = trial.aliases
        if self.record.reads_strides and not is_plain:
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
        if result is not self.result:  # the destination keeps its dtype: `x.eq_(y)`, `half.add_(double)`
            sample.expected = Expected(self.inputs, partial(evaluate, self.inputs, sample.function), result)
            sample.is_independent = sample.expected.is_independent or sample.way.layout != "contiguous"
        sample.aliases = ((0, 0),) if result.leaves[0].numel() else ()
        return sample

    def _out(self, sample: Sample) -> Sample | None:
        if self.inputs.mutated or self.record.reads_strides or "out" in self.case.kwargs:
            return None
        kind = sample.way.call.partition("_")[2]
        if kind == "overlap":
            return self._overlapping(sample)
        if not (extras := self._blanks_for(kind)):
            return None
        sample.extras = extras
        sample.written, sample.aliases = self._written_by_out
        return sample

    def _blanks_for(self, kind: str) -> list[Stored]:
        """Empty if the kind's layout applies to no output."""
        found, known = [], self._shared.blanks
        for leaf in self.result.leaves:
            if (key := (kind, leaf.shape, leaf.dtype)) not in known:
                known[key] = _blank(leaf, kind)
            found.append(known[key])
        return found if kind in ("", "empty") or any(stored.geometry for stored in found) else []

    @cached_property
    def _written_by_out(self) -> tuple[range, tuple[tuple[int, int], ...]]:
        """The positions of the `out=` tensors, and the outputs that must be those tensors."""
        leaves, count = self.result.leaves, len(self.inputs.tensors)
        shared = tuple((output, count + output) for output, leaf in enumerate(leaves) if leaf.numel())
        return range(count, count + len(leaves)), shared

    def _reseeded(self, sample: Sample) -> Sample:
        torch.default_generator.manual_seed(0)
        first, again = (evaluate(self.inputs, self._function, self.inputs.tensors, wide=False) for _ in range(2))
        differing = sum(int((a != b).sum()) for a, b in zip(first.leaves, again.leaves, strict=True))
        sample.varies_with_seed = differing >= _ENOUGH_RANDOMNESS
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
            except BadInput:
                raise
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
    kinds = [[(leaf.shape, leaf.dtype) for leaf in result.leaves] for result in (one, other)]
    return one.structure == other.structure and kinds[0] == kinds[1]


def _blank(like: torch.Tensor, kind: str) -> Stored:
    """An `out=` tensor, filled so that a result that is added to it, or not written at all, shows."""
    if kind == "empty":
        return Stored(torch.empty(0, dtype=like.dtype))
    shape = tuple(like.shape)
    layout = "transposed" if kind == "permuted" and len(shape) == 2 else kind
    filled = torch.full(shape, math.nan if like.dtype in INEXACT else GUARD, dtype=like.dtype)
    return Stored(filled, layouts.geometry(layout, shape))
