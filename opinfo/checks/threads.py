"""The call, and its backward, with several CPU threads. Everything else runs on one, and so in no parallel kernel."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import torch

from opinfo import ids
from opinfo.checks.backward import Backward
from opinfo.checks.base import Check
from opinfo.checks.menu import For, Offer, Operands
from opinfo.execute import Trial
from opinfo.outcomes import Why
from opinfo.sample import Absent, Sample
from opinfo.table.records import Case, OpInfo

if TYPE_CHECKING:
    from opinfo.reference import Reference
    from opinfo.tools.repro.script import Script

# An odd number leaves uneven shares of most sizes.
_THREADS = 3
# ATen's grain size: most kernels give fewer elements to one thread.
_GRAIN = 2**15
_PLAIN, _BACKWARD = Check(), Backward()


def _inner(sample: Sample) -> Check:
    return _BACKWARD if sample.call.option else _PLAIN


class Threads(Check):
    name, phrase = "threads", "with several CPU threads"
    options = ("backward",)
    extras_variable, extras_title = _BACKWARD.extras_variable, _BACKWARD.extras_title
    area = "threads"
    is_optional = needs_values = True
    is_batchable = False

    def applies(self, record: OpInfo, row: Case) -> bool:
        return not row.error

    def offers(self, operands: Operands) -> Iterator[Offer]:
        if not any(math.prod(operand.shape) > _GRAIN for operand in operands.each):
            return
        for option in ("", *self.options) if any(operand.is_differentiable for operand in operands.each) else ("",):
            yield ids.call(operands.plain, self.name, option), For.BIG_ROWS
            yield from ((call, For.BIG_ROWS) for call in operands.together("channels_last", self.name, option))

    def accepted(self, reference: "Reference", sample: Sample) -> Sample | Absent:
        record, row = sample.inputs.record, sample.inputs.case
        if not torch.backends.openmp.is_available():
            return Absent(Why.NO_SUCH_CALL, "this build of torch cannot change its number of threads")
        if not sample.call.option:
            return super().accepted(reference, sample)
        if not _BACKWARD.applies(record, row) or _BACKWARD.name in {*record.without, *row.omits}:
            return Absent(Why.NO_SUCH_CALL, "its gradient is not checked")
        found = _BACKWARD.accepted(reference, sample._replace(call=ids.call(sample.call.layout, _BACKWARD.name)))
        return found._replace(call=sample.call, is_independent=True) if isinstance(found, Sample) else found

    def run(self, trial: Trial) -> Any:
        # OpenMP keeps a pool for each calling thread. In a fork, the main thread's may name threads that are gone, and
        # would wait for them for ever. A new thread gets a new pool, which ends with it.
        with ThreadPoolExecutor(1) as executor:
            return executor.submit(self._run_in_parallel, trial).result()

    def _run_in_parallel(self, trial: Trial) -> Any:
        usual = torch.get_num_threads()
        torch.set_num_threads(_THREADS)
        try:
            with trial.device.backend.context():  # torch's modes hold only in the thread that entered them
                return _inner(trial.sample).run(trial)
        finally:
            torch.set_num_threads(usual)

    def write_run(self, script: "Script") -> None:
        script.add(f"torch.set_num_threads({_THREADS})")
        _inner(script.sample).write_run(script)
