"""In a worker: run a failing sample again, check each kernel call that it makes, and name the one at fault."""

import faulthandler
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor

from opinfo import ids
from opinfo.execute import Device, Trial
from opinfo.outcomes import Blame, Failure
from opinfo.plan import plan
from opinfo.reference import Reference, Setting, reference_of, sample_of
from opinfo.results.symptoms import BEFORE_THE_CALL, LETHAL, UNIMPLEMENTED, symptom_of
from opinfo.sample import Sample
from opinfo.table import dtypes
from opinfo.tools.calls.checker import CallChecker, CheckedCall
from opinfo.tools.calls.kernels import KernelCall
from opinfo.tools.calls.mirror import plain_cpu
from opinfo.worker import needs
from opinfo.worker.health import noting_warnings
from opinfo.worker.host import Host

# In a sample that has hung before, a kernel that takes this long is the one.
_HANG_SECONDS = 10


class _Seen(NamedTuple):
    checked: CheckedCall
    call: KernelCall
    operands: Sequence[Tensor]  # as they were, on the CPU
    has_raised: bool = False


class _Witness(CallChecker):
    """Keeps each call with its verdict, but for those that only put the operands in place."""

    def __init__(self, device: Device, on_running: Callable[[str | None], None], carries_on: bool = False) -> None:
        super().__init__(device, self._keep, on_running, carries_on)
        self.seen: list[_Seen] = []
        self._progress = device.progress

    def _keep(self, checked: CheckedCall, operands: Sequence[Tensor]) -> None:
        self._progress.ticks += 1
        self.seen.append(_Seen(checked, self._call, operands))

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self._progress.stage.decode() in BEFORE_THE_CALL:
            return func(*args, **(kwargs or {}))
        self._call, earlier = KernelCall(func, args, kwargs or {}), len(self.seen)
        try:
            return super().__torch_dispatch__(func, types, args, kwargs)
        except Exception:
            self.seen[earlier:] = [each._replace(has_raised=True) for each in self.seen[earlier:]]
            raise


def retry(host: Host, record: str, dtype: str, failure: Failure) -> tuple[Blame | None, bool]:
    """The blame, and whether the device still works. If the process is lost, `progress.sample` names the kernel."""
    device, blame = Device(host.backend, host.progress), None
    host.progress.begin("")
    with noting_warnings(device.warnings):
        with suppress(Exception):
            host.health.is_used = True
            blame = _blame(device, _samples(host, record, dtype, failure), failure)
        is_well = not host.health.trouble()
    host.progress.clear()
    return blame, is_well


def _samples(host: Host, record: str, dtype: str, failure: Failure) -> Iterator[Sample]:
    """The one that failed. Then its case in a plain call, since a check may hide its kernels, as in other threads."""
    table, (case, call) = host.tables[record], ids.parse(failure.sample)
    row = next(row for row in table.record.cases if row.name == case.row)
    groups = plan(table.record, row, dtypes.BY_NAME[dtype])
    group = next(each for each in groups if each.case.name == str(case) and call in each.calls)
    torch.default_generator.manual_seed(0)
    whole = group.complete() if group.complete else group.case
    reference = whole and reference_of(Setting(table, dtypes.BY_NAME[dtype], host.backend), whole, group.keep)
    plain = ids.call(call.layout, "backward" if failure.stage == "backward" else "function", laid_out=call.laid_out)
    for each in dict.fromkeys([call, plain]):
        if isinstance(reference, Reference) and isinstance(sample := sample_of(reference, each), Sample):
            yield sample


def _watch(device: Device, sample: Sample, failure: Failure) -> list[_Seen]:
    def on_running(kernel: str | None) -> None:
        if failure.outcome in LETHAL:
            device.progress.sample = (kernel or "").encode()
        if failure.outcome == "timeout":  # this ends the process even while the kernel holds the GIL
            faulthandler.cancel_dump_traceback_later()
            if kernel:
                faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True)

    witness = _Witness(device, on_running, carries_on=failure.outcome == "unsupported")
    trial = Trial(device, sample)
    with suppress(Exception), device.backend.context(), witness:
        returned = sample.check.run(trial)
        if not _culprit(witness.seen, failure):
            trial.read_back(returned, device.fallback)
    device.forget()
    return witness.seen


def _blame(device: Device, samples: Iterable[Sample], failure: Failure) -> Blame | None:
    fallback = None
    for sample in samples:
        calls = _watch(device, sample, failure)
        if culprit := _culprit(calls, failure):
            break
        fallback = fallback or _only_kernel(calls, sample)
    else:
        return fallback and _named(fallback, failure)
    blame = _named(culprit, failure)
    if failure.outcome in UNIMPLEMENTED:
        missing = dict.fromkeys(each.checked.op for each in calls if each.checked.outcome in UNIMPLEMENTED)
        return blame._replace(also_missing=tuple(each for each in missing if each != blame.kernel))
    is_same_fault = culprit.checked.outcome == failure.outcome and _has_kind(culprit, failure.kind)
    if not is_same_fault or not culprit.operands or culprit.call.is_view or culprit.call.reads_storage:
        return blame
    device.progress.sample = blame.kernel.encode()
    with plain_cpu():
        changes = list(needs.plainer(culprit.call, culprit.operands))
    found = (traits for traits, operands in changes if operands is None or _is_cured(device, culprit, operands))
    return blame._replace(needs=next(found, ()))


def _named(seen: _Seen, failure: Failure) -> Blame:
    text = needs.call_text(seen.call, seen.operands)
    overload, dtype = str(seen.call.overload), dtypes.name_of(seen.checked.dtype)
    return Blame(seen.checked.op, failure.sample, text, overload=overload, dtype=dtype)


def _culprit(calls: Sequence[_Seen], failure: Failure) -> _Seen | None:
    """The first call that went wrong in a way that explains the failure."""

    def candidates() -> Iterator[_Seen]:
        wrong = [each for each in calls if each.checked.outcome == "mismatch"]
        if failure.outcome != "mismatch":
            yield from (each for each in calls if each.checked.outcome == failure.outcome)
        elif symptom_of(failure).is_near:
            yield from (each for each in wrong if _has_kind(each, failure.kind))
        # An inaccuracy on the way does not explain a gross error, if anything else does.
        gross = [each for each in wrong if not _is_near(each)]
        yield from (each for each in gross if _has_kind(each, failure.kind))
        if failure.outcome not in UNIMPLEMENTED:
            yield from gross
            yield from (each for each in calls if each.checked.outcome == "no_error")
        yield from wrong if failure.outcome == "mismatch" else (each for each in calls[-1:] if each.has_raised)

    return next(candidates(), None)


def _has_kind(seen: _Seen, kind: str) -> bool:
    return any(finding.kind == kind for finding in seen.checked.comparison.findings)


def _is_near(seen: _Seen) -> bool:
    return all(finding.is_near for finding in seen.checked.comparison.findings)


def _only_kernel(calls: Sequence[_Seen], sample: Sample) -> _Seen | None:
    """Not all that a sample is held to shows in one call. Then the operator's own kernel is at fault, if it has one."""
    own = [each for each in calls if each.checked.record.name == sample.inputs.record.name]
    return own[0] if len({each.checked.op for each in own}) == 1 else None


def _is_cured(device: Device, seen: _Seen, operands: Sequence[Tensor]) -> bool:
    """Whether the kernel no longer fails like that on these operands."""
    witness = _Witness(device, lambda kernel: None)
    with suppress(Exception), device.backend.context():
        places = (each.device for each in seen.call.operands)
        placed = iter([each.to(place, copy=True) for each, place in zip(operands, places, strict=True)])
        args, kwargs = needs.with_operands(seen.call, placed)
        device.progress.stage = b"call"
        with witness:
            seen.call.overload(*args, **kwargs)
        again = witness.seen[-1]
        is_only_near = again.checked.outcome == "mismatch" and _is_near(again) and not _is_near(seen)
        return is_only_near or again.checked.outcome in ("pass", "fallback")
    return False
