"""Check the samples of one test, row by row, and account for each one that was planned."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

import torch

from opinfo import ids
from opinfo.backend import Backend
from opinfo.call_text import call_text
from opinfo.comparison.findings import Comparison
from opinfo.comparison.judge import Terms, compare
from opinfo.comparison.values import RIGHT, Memo
from opinfo.derive.base import Group, Keep
from opinfo.errors import BadInput
from opinfo.execute import Device, PlainCpu, Trial
from opinfo.observation import Observation
from opinfo.outcomes import Failure, Fault, LeftOut, Tally, Why
from opinfo.plan import names_in, plan, rows_in
from opinfo.reference import Reference, Setting, reference_of, sample_of
from opinfo.sample import Absent, Plain, Sample
from opinfo.table import dtypes
from opinfo.table.catalogue import Table, validate_row
from opinfo.table.records import Case
from opinfo.worker.excuses import excuse_for
from opinfo.worker.health import Health, noting_warnings
from opinfo.worker.job import Job
from opinfo.worker.progress import Progress
from opinfo.worker.selection import Selection
from opinfo.worker.watch import Watch

_NOT_TAKEN = Absent(Why.NO_SUCH_CALL, "the operator does not take that size or argument, or another case has it")


def _not_written_for(case: Case, error: BadInput) -> Absent:
    """A record's own functions need know only the sizes and arguments of its rows."""
    if not case.is_varied:
        raise error
    return Absent(Why.NO_REFERENCE, str(error))


class Runner:
    def __init__(
        self, backend: Backend, progress: Progress, table: Table, job: Job, health: Health | None = None
    ) -> None:
        self.backend, self.progress, self.table, self.job = backend, progress, table, job
        self.record, self.dtype = table.record, dtypes.BY_NAME[job.dtype]
        self.device = Device(backend, progress)
        self.selection = Selection(backend, table, job)
        self.watch = Watch(health or Health(backend), progress, job)
        self.on_failure: Callable[[Failure, Trial | None], None] = lambda failure, trial: None
        # Told of outcomes that no tally holds yet, to hand back in `Job.settled` if this process is lost.
        self.on_settled: Callable[[dict[str, Fault | None]], None] = lambda settled: None
        self.tally = Tally()
        self._terms = Terms.of(backend, self.record)
        self._tolerances = [entry for entry in job.entries if entry.kind == "tolerance"]
        self._memo: Memo = {}

    def rows(self) -> Iterator[Tally]:
        """A tally for each row, from the job's first."""
        for tally, planned in self._checked_rows():
            tally.audit(planned)
            yield tally

    def _checked_rows(self) -> Iterator[tuple[Tally, list[str]]]:
        with self.watching_warnings():
            for row in rows_in(self.record, self.dtype)[self.job.first_row :: self.job.row_step]:
                self.tally, planned = Tally(rows=[row.name]), [row.name]
                # For operators that draw numbers on the side, whose verdict must not depend on what ran before.
                torch.default_generator.manual_seed(0)
                try:
                    if why := self.selection.unplanned(row):
                        self.tally.left_out.append(LeftOut(row.name, why))
                    else:
                        validate_row(row)
                        groups = plan(self.record, row, self.dtype)
                        planned = names_in(groups)
                        self._check_groups(self.selection.narrow(groups, self.tally))
                except BadInput as error:
                    self._note_problem(row.name, str(error))
                yield self.tally, planned

    def _note_problem(self, row: str, text: str) -> None:
        if (problem := f"{self.table.path}: {self.record.id}: case {row!r}: {text}") not in self.tally.problems:
            self.tally.problems.append(problem)

    def watching_warnings(self) -> AbstractContextManager[None]:
        return noting_warnings(self.device.warnings)

    def _leave_out(self, case: Case, names: Sequence[str], absent: Absent) -> None:
        self.tally.left_out += [LeftOut(name, *absent) for name in names]
        if absent.why is Why.MEMORY and not (case.is_large or case.is_varied):
            self._note_problem(case.id.row, "the CPU reference ran out of memory, which only a `large()` row may")

    def _check_groups(self, groups: Sequence[Group]) -> None:
        # All references, then all samples, then all calls: work of one kind runs quicker when it is not interleaved.
        setting, references = Setting(self.table, self.dtype, self.backend), []
        for position, group in enumerate(groups):
            found = self._reference_for(setting, group)
            if isinstance(found, Reference):
                references.append((found, group.calls))
                continue
            # Without the row's own reference, nothing that is derived from it has a meaning.
            lost = groups[position:] if group.keep is Keep.ROW else [group]
            self._leave_out(group.case, [name for name in names_in(lost) if not self._crashed_itself(name)], found)
            if group.keep is Keep.ROW:
                break
        for reference, samples in [(reference, self._samples(reference, calls)) for reference, calls in references]:
            self._memo.clear()
            for sample in samples:
                self.progress.begin(sample.name)
                self._take(sample, reference)
            self.device.forget()

    def _reference_crash(self, name: str) -> Absent | None:
        fault = self.job.settled.get(name)
        is_references = fault is not None and fault.stage == "reference"
        return Absent(Why.CPU_CRASHED, fault.message.partition("\n")[0]) if fault and is_references else None

    def _crashed_itself(self, name: str) -> bool:
        """Where the backend is the reference, a crash of that is the sample's outcome, which this records."""
        if not (self.backend.is_reference and self._reference_crash(name) and (fault := self.job.settled[name])):
            return False
        self.tally.failures.append(Failure(name, self.record.id, *fault))
        return True

    def _reference_for(self, setting: Setting, group: Group) -> Reference | Absent:
        name = ids.join(group.case.name, group.calls[0].text)
        self.progress.begin(name)
        if crash := self._reference_crash(name):
            return crash
        try:
            case = group.complete() if group.complete else group.case
            return reference_of(setting, case, group.keep) if case else _NOT_TAKEN
        except BadInput as error:
            return _not_written_for(group.case, error)

    def _samples(self, reference: Reference, calls: Sequence[ids.Call]) -> list[Sample]:
        found, case = [], reference.inputs.case
        for call in calls:
            name = ids.join(case.name, call.text)
            self.progress.begin(name)
            crash = self._reference_crash(name) if self.job.settled else None
            sample = crash or self.selection.fitted(sample_of(reference, call), self.tally)
            if isinstance(sample, Sample):
                found.append(sample)
            elif not (crash and self._crashed_itself(name)):
                self._leave_out(case, [name], sample)
        return found

    def _take(self, sample: Sample, reference: Reference) -> None:
        """Give a sample of the table its outcome."""
        if sample.name in self.job.settled:
            self._record(sample, self.job.settled[sample.name])
            return
        try:
            found = self.check(sample, reference)
        except BadInput as error:
            found = _not_written_for(sample.inputs.case, error)
        if isinstance(found, Absent):
            self._leave_out(sample.inputs.case, [sample.name], found)
        else:
            self._record(sample, found.fault, found)

    def check(self, sample: Sample, reference: Reference) -> Comparison | Absent:
        device = self.device

        def attempt(seed: int | None, sample: Sample = sample) -> tuple[Observation, Comparison]:
            observed = device.run(sample, seed)
            return observed, self._compare(sample, observed)

        if sample.plain and (absent := self._nothing_to_build_on(sample, sample.plain)):
            return absent
        if sample.expected is None and sample.name in self.selection.bad_indices.sent:
            self.watch.expect_loss(sample, may_abort=self.backend.bad_indices == "abort")
        observed, comparison = sample.check.judge(sample, attempt)
        if observed.error or comparison.findings:
            device.forget()
        self.watch.after(sample, observed, comparison)
        if not comparison.findings:
            return comparison
        first, *rest = comparison.findings
        if first.outcome == "mismatch" and (stage := device.garbling_stage(sample)):
            comparison = Comparison((first.at_stage(stage), *rest))
        self.progress.stage = b"reference"
        return sample.check.excuse(observed, first) or excuse_for(reference, sample, observed, first) or comparison

    def _nothing_to_build_on(self, sample: Sample, plain: Plain) -> Absent | None:
        """Asked before the sample runs, since what that leaves behind may break the plain call too."""
        kinds = {each.kind for each in self.job.entries if each.kind != "xfail" and each.selector.selects(plain.name)}
        if "skip" in kinds:
            return Absent(Why.SKIPPED, "its plain call is skipped")
        if kinds and sample.expected and sample.expected.subjects:
            return Absent(Why.NO_REFERENCE, "its plain call has a tolerance, which holds for no later step")

        def fails() -> bool:
            own = self.selection.fitted(sample_of(*plain), Tally())
            found = self.check(own, plain.reference) if isinstance(own, Sample) else RIGHT
            return isinstance(found, Absent) or bool(found.findings)

        # Its outcome is at hand, unless `--case` left it out or it belongs to another dtype's test.
        known = self._has_failed(plain.name) if plain.reference.inputs.dtype is self.dtype else None
        has_failed = plain.reference.once(plain.call, fails) if known is None else known
        return Absent(Why.PLAIN_FAILS) if has_failed else None

    def _has_failed(self, name: str) -> bool | None:
        """None if the sample has not run."""
        return False if name in self.tally.passed else any(name == each.sample for each in self.tally.failures) or None

    def _compare(self, sample: Sample, observed: Observation) -> Comparison:
        terms = self._terms
        if self._tolerances and (own := [each for each in self._tolerances if each.selector.selects(sample.name)]):
            tolerance = max(each.rtol for each in own), max(each.atol for each in own)
            terms = terms._replace(latitude=terms.latitude._replace(tolerance=tolerance))
        return compare(sample, observed, terms, self._memo)

    def _record(self, sample: Sample, fault: Fault | None, passed: Comparison = RIGHT) -> None:
        tally = self.tally
        if fault:
            tally.failures.append(Failure(sample.name, call_text(sample, self.backend.device), *fault))
            self.on_failure(tally.failures[-1], self.device.last_trial)
            return
        tally.passed.append(sample.name)
        tally.coarse += passed.is_coarse
        if passed.ulps > tally.largest_error[0]:
            tally.largest_error = (passed.ulps, sample.name)


def check_on_cpu(table: Table, dtype: torch.dtype) -> Iterator[Tally]:
    """In this process, with no backend."""
    return Runner(PlainCpu(), Progress(), table, Job(table.record.id, dtypes.name_of(dtype))).rows()
