"""Run samples through a compiler: one alone, or the calls of many in one program."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import torch

from opinfo import ids
from opinfo.backend import Compiler
from opinfo.errors import Fallback
from opinfo.execute import Device, Trial, invoke, run_backward
from opinfo.observation import Observation
from opinfo.sample import Sample
from opinfo.worker.progress import Progress


def call_of(sample: Sample) -> str:
    """The same for samples that differ only in their values, and so can share a program."""
    case = sample.inputs.case
    if sample.dynamic:
        return sample.name
    name = ids.join(case.id.row, sample.call.text) if case.has_other_values else sample.name
    return f"{name} {[stored.shape for stored in sample.operands]}"


def _together(samples: Sequence[Sample], counts: Sequence[int], device: str) -> Callable[..., list[Any]]:
    """One function that makes each sample's call on its own share of the tensors."""
    shares = list(zip(samples, pairwise(accumulate(counts, initial=0)), strict=True))

    def calls(*tensors: torch.Tensor) -> list[Any]:
        return [invoke(sample, tensors[start:end], device) for sample, (start, end) in shares]

    return calls


class CompilingDevice(Device):
    """Keeps its last program, which serves the same calls on other values."""

    def __init__(self, backend: Compiler, progress: Progress) -> None:
        super().__init__(backend, progress)
        self.compiler = backend
        backend.on_stage = partial(_set_stage, progress)
        self._calls: list[str] = []
        self._program: Callable[..., Any] | Exception = RuntimeError("nothing has been compiled")
        self._last_stage = b""

    def call(self, trial: Trial) -> Any:
        return self._call_all([trial])[0]

    def fallback(self) -> str | None:
        return super().fallback() or self.compiler.fallback_of(0)

    def fallback_before_error(self, stage: str) -> str | None:
        return super().fallback_before_error(stage) or self.compiler.fallback_of(0)

    def _call_all(self, trials: Sequence[Trial]) -> list[Any]:
        """What each trial's call returns."""
        calls = [call_of(trial.sample) for trial in trials]
        tensors = [tensor for trial in trials for tensor in trial.arguments]
        self.warnings.clear()
        if calls != self._calls:
            self.progress.stage = b"compile"
            function = _together([t.sample for t in trials], [len(t.arguments) for t in trials], self.name)
            try:
                if dims := trials[0].sample.dynamic:
                    self._program = self.compiler.compile_dynamic(function, tensors, dims)
                else:
                    self._program = self.compiler.compile(function, tensors)
            except Exception as error:
                self._program = error
            self._calls, self._last_stage = calls, self.progress.stage
        if isinstance(self._program, Exception):
            self.progress.stage = self._last_stage
            raise self._program
        self.progress.stage = b"call"
        return list(self._program(*tensors))

    def run_together(self, calls: Sequence[Sequence[Sample]]) -> list[tuple[Sample, Observation]]:
        """The program runs as often as the longest list needs, and raises for them all."""
        found = []
        for turn in range(max(map(len, calls))):
            self.progress.begin_call()
            trials = [Trial(self, samples[min(turn, len(samples) - 1)]) for samples in calls]
            self._run_program(trials)
            found += [(t.sample, t.observe()) for t, samples in zip(trials, calls, strict=True) if turn < len(samples)]
            self.progress.stage = b"release"
            trials.clear()
        return found

    def _run_program(self, trials: Sequence[Trial]) -> None:
        with self.backend.context():
            if trials[0].sample.inputs.record.random:
                self.backend.seed(trials[0].sample.inputs.seed)
            for trial in trials:
                # Calls that were given one tensor could share their work, and would add up their gradients.
                self.placed.clear()
                trial.sample.check.place(trial)
            self.placed.clear()
            returned = self._call_all(trials)
            run_backward(trials, returned)
            if evidence := self.backend.fallback(self.warnings):
                raise Fallback(evidence)
            for position, (trial, own) in enumerate(zip(trials, returned, strict=True)):
                trial.read_back(own, partial(self.compiler.fallback_of, position))


def _set_stage(progress: Progress, name: str) -> None:
    progress.stage = name.encode()
