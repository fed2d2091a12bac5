"""Check a test's samples on a compiler in batches, and blame each failure on its own sample.

A sample that does not pass in its batch is run alone, by the code that runs eager samples. Outcomes
are reported as they are found, and batches are always cut alike, so a process that replaces a lost one carries on
where that one stopped.
"""

import zlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opinfo.backend import Backend, Compiler
from opinfo.comparison.findings import Comparison, Stopped
from opinfo.errors import BadInput, Fallback, summarize
from opinfo.observation import Raised
from opinfo.outcomes import Fault, Tally, Why
from opinfo.reference import Reference
from opinfo.sample import Absent, Sample
from opinfo.table.catalogue import Table
from opinfo.worker.health import Health
from opinfo.worker.job import Job
from opinfo.worker.program import CompilingDevice, call_of
from opinfo.worker.progress import Progress
from opinfo.worker.runner import Runner

# Quarters find one failure in as many programs as halves do, and many failures in fewer.
_PARTS = 4
_BATCH = "a batch of"
_STOPPING = {"error", "unsupported", "crash", "timeout"}
# A batch that times out at any other stage, though its parts finish, was just too much to compile at once.
_RUNNING_STAGES = ("call", "readback")


class _Waiting(NamedTuple):
    sample: Sample
    reference: Reference
    tally: Tally  # its row's


# Samples that differ only in their values.
_Call = list[_Waiting]


class BatchRunner(Runner):
    device: CompilingDevice

    def __init__(self, backend: Backend, progress: Progress, table: Table, job: Job, health: Health) -> None:
        super().__init__(backend, progress, table, job, health)
        assert isinstance(backend, Compiler)
        self.device = CompilingDevice(backend, progress)
        self._batch_size = max(1, backend.batch_size)
        self._calls: dict[str, _Call] = {}
        # By the name of a sample or of a batch. A batch is None when it ran to its end.
        self._settled = dict(job.settled)
        self._excused: dict[str, Absent] = {}
        self._passes: dict[str, Comparison] = {}

    def _checked_rows(self) -> Iterator[tuple[Tally, list[str]]]:
        rows = list(super()._checked_rows())
        with self.watching_warnings():
            for batch in self._batches():
                self._settle(batch)
        for call in self._calls.values():
            for sample, _, self.tally in call:
                if absent := self._excused.get(sample.name):
                    self._leave_out(sample.inputs.case, [sample.name], absent)
                else:
                    self._record(sample, self._settled[sample.name], self._passes.get(sample.name, Comparison()))
        yield from rows

    def _take(self, sample: Sample, reference: Reference) -> None:
        if sample.inputs.case.is_large:  # too much memory to keep waiting
            return super()._take(sample, reference)
        self._calls.setdefault(call_of(sample), []).append(_Waiting(sample, reference, self.tally))

    def _has_failed(self, name: str) -> bool | None:
        return bool(self._settled[name]) if name in self._settled else None

    def _batches(self) -> Iterator[Sequence[_Call]]:
        """A call that must raise, needs several runs of its own or is known to stop a program goes alone."""
        xfails = [entry for entry in self.job.entries if entry.kind == "xfail"]
        kinds: dict[tuple[bool, bool], list[_Call]] = {}
        for call in self._calls.values():
            first = call[0].sample
            names = [waiting.sample.name for waiting in call] + ([first.plain.name] if first.plain else [])
            known = {o for entry in xfails if any(map(entry.selector.selects, names)) for o in entry.outcome}
            if first.expected is None or not first.check.is_batchable or known & _STOPPING:
                yield [call]
            else:
                # A program that has a backward is compiled differently, and a fallback may stop a whole program.
                kinds.setdefault((bool(first.requires_grad), "fallback" in known), []).append(call)
        for calls in kinds.values():
            yield from _split(calls, -(-len(calls) // self._batch_size))

    def _remember(self, outcomes: dict[str, Fault | None]) -> None:
        self._settled |= outcomes
        self.on_settled(outcomes)

    def _settle(self, batch: Sequence[_Call]) -> None:
        if len(batch) == 1 or self.job.is_stopped:
            for waiting in (waiting for call in batch for waiting in call):
                self._check_alone(waiting)
        elif fault := self._try(batch):
            for part in _split(batch, _PARTS):
                self._settle(part)
            was_slow = fault.outcome == "timeout" and fault.stage not in _RUNNING_STAGES
            if not was_slow and not any(self._stopped_a_program(w.sample.name) for call in batch for w in call):
                self._blame_together(batch, fault)
        else:
            for waiting in (waiting for call in batch for waiting in call):
                self._check_alone(waiting)
                if in_batch := self._settled.get(f"{_name(batch)} {waiting.sample.name}"):
                    self._blame_in_batch(waiting, batch, in_batch)

    def _try(self, batch: Sequence[_Call]) -> Fault | None:
        """Run a batch, unless that has been done, and clear the samples that pass. The fault is the whole program's."""
        name = _name(batch)
        if name not in self._settled:
            self._remember(self._outcomes_of(batch, name))
        return self._settled[name]

    def _outcomes_of(self, batch: Sequence[_Call], name: str) -> dict[str, Fault | None]:
        self.progress.begin(name)
        try:
            observations = self.device.run_together([[waiting.sample for waiting in call] for call in batch])
        except Exception as error:
            outcome = "fallback" if isinstance(error, Fallback) else "error"
            stopped = Comparison((Stopped(summarize(error), outcome=outcome, stage=self.progress.stage.decode()),))
            self.watch.after_batch(name, Raised.of(error), stopped)
            return {name: stopped.fault}
        self.watch.after_batch(name)
        outcomes: dict[str, Fault | None] = {name: None}
        self.progress.stage = b"reference"
        for sample, observed in observations:
            try:
                comparison = self._compare(sample, observed)
            except BadInput:
                continue  # and is reported when the sample runs alone
            # The compiler has said which call fell back, so there is nothing to confirm.
            if (fault := comparison.fault) and fault.outcome != "fallback":
                outcomes[f"{name} {sample.name}"] = fault
            elif sample.name not in self._settled:
                outcomes[sample.name], self._passes[sample.name] = fault, comparison
        return outcomes

    def _check_alone(self, waiting: _Waiting) -> None:
        sample, reference, self.tally = waiting
        if sample.name in self._settled or sample.name in self._excused:
            return
        self.device.forget()
        self.progress.begin(sample.name)
        try:
            found = self.check(sample, reference)
        except BadInput as error:
            self._note_problem(sample.inputs.case.id.row, str(error))
            found = Absent(Why.BAD_TABLE)
        if isinstance(found, Absent):
            self._excused[sample.name] = found
        else:
            self._passes[sample.name] = found
            self._remember({sample.name: found.fault})

    def _stopped_a_program(self, sample: str) -> bool:
        fault = self._settled.get(sample)
        return sample in self._excused or bool(fault and fault.outcome != "mismatch")

    def _blame_together(self, batch: Sequence[_Call], fault: Fault) -> None:
        """No part of the batch fails as the whole does. Blame the two ends of the shortest stretch that still does."""

        def fails(calls: Sequence[_Call]) -> bool:
            return len(calls) > 1 and self._try(calls) is not None

        head = batch[: bisect_left(range(len(batch)), True, key=lambda count: fails(batch[:count]))]
        stretch = head[-bisect_left(range(len(head)), True, key=lambda count: count > 1 and fails(head[-count:])) :]
        for call in (stretch[0], stretch[-1]):
            self._blame_in_batch(call[0], stretch, self._try(stretch) or fault)

    def _blame_in_batch(self, waiting: _Waiting, batch: Sequence[_Call], fault: Fault) -> None:
        name = waiting.sample.name
        if name in self._settled and self._settled[name] is None:
            members = " ".join(call[0].sample.name for call in batch)
            message = f"only in a batch, not alone: {fault.message}\nThe batch: {members}"
            self._remember({name: fault._replace(message=message)})


def is_batch(name: str) -> bool:
    return name.startswith(_BATCH)


def _name(batch: Sequence[_Call]) -> str:
    members = " ".join(waiting.sample.name for call in batch for waiting in call)
    return f"{_BATCH} {len(batch)} ({zlib.crc32(members.encode()):08x})"


def _split(calls: Sequence[_Call], parts: int) -> Iterator[Sequence[_Call]]:
    """Into parts of nearly one size."""
    parts = min(parts, len(calls))
    return (calls[len(calls) * part // parts : len(calls) * (part + 1) // parts] for part in range(parts))
