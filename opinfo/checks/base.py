"""What a check is. The defaults are those of a call that must do just what the plain one does."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import torch

from opinfo.checks.menu import Offer, Operands
from opinfo.comparison.expected import Expected
from opinfo.comparison.findings import Comparison, Finding
from opinfo.execute import Trial
from opinfo.ids import Call
from opinfo.observation import Observation, Raised
from opinfo.operands.inputs import Inputs
from opinfo.outcomes import Why
from opinfo.result import Result, with_mutated
from opinfo.sample import Absent, Sample
from opinfo.table.forms import is_method_only
from opinfo.table.records import Case, Function, OpInfo

if TYPE_CHECKING:
    from opinfo.derive.base import Origin
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script


class Attempt(Protocol):
    """Runs the sample, or another in its place, after a seed or without one, and compares it with its reference."""

    def __call__(self, seed: int | None, sample: Sample = ..., /) -> tuple[Observation, Comparison]: ...


class Check:
    name: str  # in ids, so without `_`
    phrase: str  # completes "it fails only ..."
    options: tuple[str, ...] = ()
    # What its own tensors are called in a script and in a message, if it has any.
    extras_variable = extras_title = ""
    area = ""  # one of `areas.OF_CHECKS`, if a backend may lack it
    is_optional = False  # whether `without` can name it
    needs_values = False  # whether only the contents of tensors set it apart
    is_batchable = True  # whether a compiler may make its call in one program with others
    turn: int | None = None  # if all its calls belong in the same dtypes

    # Planning.

    def applies(self, record: OpInfo, row: Case) -> bool:
        return True

    def offers(self, operands: Operands) -> Iterator[Offer]:
        """Its calls on these operands, of which the plan takes a share in each dtype and each derived case."""
        return iter(())

    def own_calls(self, origin: "Origin") -> Sequence[Call]:
        """Or it chooses for itself which rows and dtypes are worth its cost. All of these calls run."""
        return ()

    # What the call must do.

    def written(self, inputs: Inputs) -> Sequence[int]:
        return inputs.mutated

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        """For a case whose plain call the CPU accepts. `sample` demands what that call gave."""
        record, backend = sample.inputs.record, reference.setting.backend
        # Without data, strides are a good part of the answer.
        checks_strides = record.checks_strides or (not backend.has_data and reference.setting.table.is_custom)
        is_plain = sample.call.layout == "contiguous"
        if not (checks_strides or record.reads_strides):
            if is_plain or not reference.is_view:
                return sample
            if backend.is_reference:  # there is no point in asking it for its own aliasing
                return sample._replace(aliases=None)
        # What a view or a layout-sensitive operator does depends on the strides that it is given.
        on_cpu = reference.on_cpu(sample._replace(strides=()))
        if error := on_cpu.error:
            return sample._replace(aliases=None) if error.is_fault else must_raise(sample, error)
        sample = sample._replace(
            strides=on_cpu.strides if checks_strides else None,
            aliases=None if sample.aliases is None else on_cpu.aliases,
        )
        if is_plain or not record.reads_strides:
            return sample
        result = Result(on_cpu.structure, [leaf.tensor() for leaf in on_cpu.leaves])
        return sample._replace(
            expected=Expected(sample.inputs, lambda *_: result, result, result), is_independent=False
        )

    def refused(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        """For a case whose plain call must raise."""
        is_error_row = bool(sample.inputs.case.error)
        if not is_error_row and (self.extras_variable or not sample.call.is_plain):
            return Absent(Why.NO_SUCH_CALL, "its dtypes are refused before any kernel is chosen")
        refusal = reference.on_cpu(sample).error or reference.owed
        return must_raise(sample, refusal, is_independent=is_error_row or bool(reference.owed))

    # Running, on any device.

    def invoke(self, inputs: Inputs, function: Function, tensors: Sequence[torch.Tensor], device: str) -> Any:
        """The call itself, which is all that a compiler sees."""
        args, kwargs = inputs.bind(tensors, device)
        returned = function(*args, **kwargs)
        return with_mutated(returned, tensors, inputs.mutated) if inputs.mutated else returned

    def place(self, trial: Trial) -> None:
        trial.place()

    def run(self, trial: Trial) -> Any:
        """What the call returned."""
        self.place(trial)
        return trial.call()

    def judge(self, sample: Sample, attempt: Attempt) -> tuple[Observation, Comparison]:
        return attempt(sample.inputs.seed if sample.inputs.record.random else None)

    def excuse(self, observed: Observation, finding: Finding) -> Absent | None:
        """Why a sample that failed in this way is left out instead."""
        return None

    # Writing it down.

    def title(self, sample: Sample) -> str:
        """The function's name in a failure."""
        record = sample.inputs.record
        return f"Tensor.{record.name}" if is_method_only(record) else record.id if record.op else f"torch.{record.name}"

    def keywords(self, extras: Sequence[str]) -> list[str]:
        """The arguments that it adds to the row's."""
        return []

    def write_place(self, script: "Script") -> None:
        script.place()

    def write_run(self, script: "Script") -> None:
        """Lines that leave what the call returned in `result`."""
        script.add(f"result = {script.call()}")

    def write_assertion(self, script: "Script", finding: Finding) -> None:
        from opinfo.tools.repro.assertions import assertion  # which only `opinfo repro` needs

        script.add(*assertion(script, finding))


def must_raise(sample: Sample, on_cpu: Raised | None, is_independent: bool = False) -> Sample | Absent:
    """The sample as a call to be refused, if the CPU refuses it."""
    if on_cpu is None:
        return Absent(Why.NO_SUCH_CALL, "the CPU sees no mistake in it")
    if not on_cpu.is_refusal:
        return Absent.since_cpu_raises(on_cpu)
    return sample._replace(expected=None, refusal=on_cpu, is_independent=is_independent)
