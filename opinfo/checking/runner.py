"""Check the samples of one test, row by row."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch

from opinfo import dtypes
from opinfo.backend import Backend
from opinfo.catalogue import Table, validate_row
from opinfo.checking import wording
from opinfo.checking.expected import Slack
from opinfo.checking.job import DeviceLost, Job
from opinfo.checking.judge import is_out_of_memory, judge, judge_seeding
from opinfo.checking.progress import Progress
from opinfo.checking.reference import Reference, Shared, is_refusal, supports
from opinfo.checking.sample import Sample
from opinfo.checking.selection import Selection
from opinfo.checking.trial import Device, Trial
from opinfo.errors import BadInput, lacks_kernel, summarize
from opinfo.outcomes import Failure, Fault, LeftOut, Tally, Why
from opinfo.records import Case
from opinfo.sampling.plan import Group, Plan, rows_in
from opinfo.sampling.values import CannotHold
from opinfo.sampling.ways import Way


class PlainCpu(Backend):
    name = device = "cpu"


class Runner:
    def __init__(self, backend: Backend, progress: Progress, table: Table, job: Job) -> None:
        self.backend, self.progress, self.table, self.job = backend, progress, table, job
        self.record, self.dtype = table.record, dtypes.BY_NAME[job.dtype]
        self.device = Device(backend, progress)
        # A progress of its own leaves the shared one at "reference", so that its crash is not the backend's.
        self.cpu = Device(PlainCpu(), Progress())
        self.judge: Callable[[Trial, Slack | None], Fault | None] = judge
        self._selection = Selection(backend, self.record, job)
        self.tolerances = [entry for entry in job.entries if entry.kind == "tolerance"]
        self.cannot_hold = dtypes.ALL.difference(backend.dtypes)
        self.on_failure: Callable[[Failure, Trial], None] = lambda failure, trial: None
        # Told of outcomes that no tally holds yet, to hand back in `Job.settled` if this process is lost.
        self.on_settled: Callable[[dict[str, Fault | None]], None] = lambda settled: None
        self.tally = Tally()

    def rows(self) -> Iterator[Tally]:
        """A tally for each row, from the job's first."""
        with self.watching_warnings():
            for row in rows_in(self.record, self.dtype)[self.job.first_row :: self.job.row_step]:
                self.tally = Tally()
                try:
                    self._check_row(row)
                except BadInput as error:
                    self._note_problem(row.name, error)
                yield self.tally

    def check_one(self, sample: Sample, reference: Reference) -> Tally:
        """A sample that is in no table."""
        self.tally = Tally()
        with self.watching_warnings(), suppress(BadInput):
            self._check(sample, reference)
        return self.tally

    def _note_problem(self, row: str, error: BadInput) -> None:
        self.tally.problems.append(f"{self.table.path}: {self.record.id}: case {row!r}: {error}")

    @contextmanager
    def watching_warnings(self) -> Iterator[None]:
        def note(message: Any, *_: Any) -> None:
            self.device.warnings.append(str(message))

        # torch gives some warnings, fallback among them, only once unless told otherwise.
        was_always = torch.is_warn_always_enabled()
        torch.set_warn_always(True)
        try:
            with warnings.catch_warnings(action="always"), np.errstate(all="ignore"):
                warnings.showwarning = note  # type: ignore[assignment]
                yield
        finally:
            torch.set_warn_always(was_always)

    def _leave_out(self, name: str, why: Why, detail: str = "") -> None:
        self.tally.left_out.append(LeftOut(name, why, detail))

    def _check_row(self, row: Case) -> None:
        validate_row(row)
        if excuse := self._selection.excuse_for_row(row):
            return self._leave_out(row.name, *excuse)
        groups = self._selection.narrow(list(Plan(self.record, row, self.dtype)), self.tally.left_out)
        # All references, then all samples, then all trials: work of one kind runs quicker when it is not interleaved.
        shared, references = Shared(), []
        for group in groups:
            if reference := self._reference_for(group, shared):
                references.append((reference, group.ways))
            elif group.keep == "row":
                return
        for reference, samples in [(reference, self._samples(reference, ways)) for reference, ways in references]:
            self.device.forget()
            for sample in samples:
                self.progress.begin(sample.name)
                self._take(sample, reference)

    def _killed_the_reference(self, name: str) -> bool:
        fault = self.job.settled.get(name)
        if fault is None or fault.stage != "reference":
            return False
        if self.backend.is_reference:
            self.tally.failures.append(Failure(name, fault.outcome, fault.stage, self.record.id, fault.message))
        else:
            self._leave_out(name, Why.CPU_CRASHED, fault.message.partition("\n")[0])
        return True

    def _reference_for(self, group: Group, shared: Shared) -> Reference | None:
        """None where the CPU's answer makes no samples of the group."""
        case, name = group.case, f"{group.case.name}/{group.ways[0].name}"
        if self.job.settled and self._killed_the_reference(name):
            return None
        self.progress.begin(name)
        try:
            reference = Reference(self.record, case, self.dtype, self.cpu, self.backend.is_reference, shared)
        except CannotHold:
            if group.keep == "row":
                self._leave_out(case.name, Why.NO_REFERENCE, "its literal values do not exist in this dtype")
            return None
        except Exception as error:
            raise BadInput(f"its tensors cannot be built: {summarize(error)}") from error
        refusal = reference.refusal
        if refusal is None:
            if group.keep == "if_refused":
                return None
            if not case.error:
                reference.accept()
            return reference
        if group.keep != "row":
            return reference if group.keep != "if_accepted" and is_refusal(refusal) else None
        if case.error and not lacks_kernel(refusal) and isinstance(refusal, case.error):
            return reference
        self._explain_rejection(case, refusal)
        return None

    def _explain_rejection(self, row: Case, error: Exception) -> None:
        """A row that the CPU rejects is a fault of the table, unless this torch lacks what the row needs."""
        if is_out_of_memory(error):
            return self._leave_out(row.name, Why.MEMORY)
        if lacks_kernel(error) or self._lacks_dtype():
            return self._leave_out(row.name, Why.NO_REFERENCE, summarize(error))
        if release := self.table.other_torch:
            return self._leave_out(row.name, Why.NO_REFERENCE, f"written for torch {release}: {summarize(error)}")
        wanted = f", not {row.error[0].__name__}" if row.error else ""
        raise BadInput(f"the CPU reference raises {summarize(error)}{wanted}")

    def _lacks_dtype(self) -> bool:
        return not supports(self.record, self.dtype) and any(
            supports(self.record, other) for other in self.record.dtypes
        )

    def _samples(self, reference: Reference, ways: Sequence[Way]) -> list[Sample]:
        found, backend = [], self.backend
        for way in ways:
            name = f"{reference.case.name}/{way.name}"
            if self.job.settled and self._killed_the_reference(name):
                continue
            self.progress.begin(name)
            sample = reference.sample(way)
            if not isinstance(sample, Sample):
                self.tally.left_out += [sample] if sample else []
                continue
            self.drop_unseen_memory(sample)
            if not sample.is_independent and backend.is_reference:
                self._leave_out(name, Why.ITSELF)
            elif self.cannot_hold and (beyond := self.cannot_hold & _dtypes_in(sample)):
                self._leave_out(name, Why.CANNOT_HOLD, min(map(dtypes.name_of, beyond)))
            else:
                found.append(sample)
        return found

    def drop_unseen_memory(self, sample: Sample) -> None:
        """A backend without views cannot be held to aliasing and strides."""
        if self.backend.has_views:
            return
        if sample.aliases or sample.strides:
            self._leave_out(f"{sample.name} (memory)", Why.CANNOT_HOLD, "the aliasing and strides of a result")
        sample.aliases = sample.strides = None

    def _take(self, sample: Sample, reference: Reference) -> None:
        """Give a sample of the table its outcome."""
        if sample.name in self.job.settled:
            self._record(sample, self.job.settled[sample.name])
        else:
            self._check(sample, reference)

    def _check(self, sample: Sample, reference: Reference) -> None:
        slack = self._slack_for(sample.name) if self.tolerances else None
        trial = self.device.run(sample, reference.inputs.seed if self.record.random else None)
        fault = self.judge(trial, slack)
        if fault is None and sample.way.form == "reseed":
            seed = reference.inputs.seed
            draws = [trial, *(self.device.run(sample, each) for each in (None, seed, seed + 1))]
            fault = next(filter(None, (self.judge(draw, None) for draw in draws)), None)
            fault = fault or judge_seeding(draws, sample.varies_with_seed)
        if trial.error or fault:
            self.device.forget()
        if trial.error and not self.device.is_usable():
            raise DeviceLost(sample.name, fault)
        if fault and fault.outcome == "mismatch":
            fault = fault._replace(stage=self.device.garbling_stage(sample) or fault.stage)
        if fault and sample.expected and trial.error and sample.way.name != "contiguous/function":
            self.progress.stage = b"reference"
            if (on_cpu := reference.cpu_error(sample)) and (is_refusal(on_cpu) or lacks_kernel(on_cpu)):
                return self._leave_out(sample.name, Why.NO_REFERENCE, f"the CPU refuses this way: {summarize(on_cpu)}")
        self._record(sample, fault)
        if fault:
            self.on_failure(self.tally.failures[-1], trial)

    def _record(self, sample: Sample, fault: Fault | None) -> None:
        tally = self.tally
        if fault:
            call = wording.call_text(sample, self.backend.device)
            tally.failures.append(Failure(sample.name, fault.outcome, fault.stage, call, fault.message))
            return
        tally.passed.append(sample.name)
        if (expected := sample.gradient or sample.expected) and expected.largest_error > tally.largest_error[0]:
            tally.largest_error = (expected.largest_error, sample.name)

    def _slack_for(self, sample: str) -> Slack | None:
        entries = [entry for entry in self.tolerances if entry.selects(sample)]
        return (max(entry.rtol for entry in entries), max(entry.atol for entry in entries)) if entries else None


def _dtypes_in(sample: Sample) -> set[torch.dtype]:
    outputs = sample.expected.cpu.leaves if sample.expected and "Tensor" in sample.expected.cpu.structure else []
    return {tensor.dtype for tensor in (*(s.values for s in sample.operands if not s.on_cpu), *outputs)}
