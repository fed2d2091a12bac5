"""Run samples through a compiler: one alone, or the calls of many in one program."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import torch

from opinfo.backend import Compiler
from opinfo.checking.progress import Progress
from opinfo.checking.result import gradients
from opinfo.checking.sample import Sample
from opinfo.checking.trial import Device, Trial
from opinfo.errors import Fallback
from opinfo.names import row_of
from opinfo.sampling.fewer import is_flavoured


def call_of(sample: Sample) -> str:
    """The same for samples that differ only in their values, and so can share a program."""
    case = sample.inputs.case
    return f"{row_of(case.name)}/{sample.way.name}" if is_flavoured(case) else sample.name


def _together(samples: Sequence[Sample], counts: Sequence[int], device: str) -> Callable[..., list[Any]]:
    """One function that makes each sample's call on its own share of the tensors."""
    shares = list(zip(samples, pairwise(accumulate(counts, initial=0)), strict=True))

    def calls(*tensors: torch.Tensor) -> list[Any]:
        return [sample.call(tensors[start:end], device) for sample, (start, end) in shares]

    return calls


class CompilingDevice(Device):
    """Keeps its last program, which serves the same calls on other values."""

    def __init__(self, backend: Compiler, progress: Progress) -> None:
        super().__init__(backend, progress)
        self.compiler = backend
        self.new_trial = _CompiledTrial
        backend.on_stage = partial(_set_stage, progress)
        self._calls: list[str] = []
        self._program: Callable[..., Any] | Exception = RuntimeError("nothing has been compiled")
        self._last_stage = b""

    def call(self, trials: Sequence[Trial]) -> list[Any]:
        """What each trial's call returns."""
        calls = [call_of(trial.sample) for trial in trials]
        tensors = [tensor for trial in trials for tensor in trial.arguments]
        self.warnings.clear()
        if calls != self._calls:
            self.progress.stage = b"compile"
            function = _together([t.sample for t in trials], [len(t.arguments) for t in trials], self.name)
            try:
                self._program = self.compiler.compile(function, tensors)
            except Exception as error:
                self._program = error
            self._calls, self._last_stage = calls, self.progress.stage
        if isinstance(self._program, Exception):
            self.progress.stage = self._last_stage
            raise self._program
        self.progress.stage = b"call"
        return list(self._program(*tensors))

    def run_together(self, calls: Sequence[Sequence[Sample]]) -> Iterator[Trial]:
        """A trial of each sample. The program runs as often as the longest list needs, and raises for them all."""
        for turn in range(max(map(len, calls))):
            self.forget()
            trials = [_BatchedTrial(self, samples[min(turn, len(samples) - 1)]) for samples in calls]
            self.progress.stage = b"context"
            with self.backend.context():
                if any(trial.sample.inputs.record.random for trial in trials):
                    self.backend.seed(trials[0].sample.inputs.seed)
                for trial in trials:
                    trial.place()
                    # Calls that were given one tensor could share their work, and would add up their gradients.
                    self.forget()
                returned = self.call(trials)
                self._backward(trials, returned)
                if evidence := self.backend.fallback(self.warnings):
                    raise Fallback(evidence)
                for position, (trial, own) in enumerate(zip(trials, returned, strict=True)):
                    trial.finish(own)
                    trial.fallback = self.compiler.fallback_of(position)
            yield from (trial for trial, samples in zip(trials, calls, strict=True) if turn < len(samples))

    def _backward(self, trials: "Sequence[_BatchedTrial]", returned: Sequence[Any]) -> None:
        """A program has one backward, for all its calls."""
        self.progress.stage = b"backward"
        pairs = [pair for t, own in zip(trials, returned, strict=True) if t.sample.gradient for pair in t.roots(own)]
        leaves = [trial.tensors[index] for trial in trials for index in trial.sample.requires_grad]
        found = iter(gradients([root for root, _ in pairs], [seed for _, seed in pairs], leaves) if pairs else ())
        for trial in trials:
            trial.gradients = [next(found, None) for _ in trial.sample.requires_grad]


def _set_stage(progress: Progress, name: str) -> None:
    progress.stage = name.encode()


class _CompiledTrial(Trial):
    device: CompilingDevice

    def call(self) -> Any:
        return self.device.call([self])[0]

    def finish(self, returned: Any) -> None:
        super().finish(returned)
        self.fallback = self.fallback or self.device.compiler.fallback_of(0)

    def fail(self, error: Exception) -> None:
        super().fail(error)
        self.fallback = self.fallback or self.device.compiler.fallback_of(0)


class _BatchedTrial(Trial):
    def _backward(self, returned: Any) -> Any:
        return self.gradients
