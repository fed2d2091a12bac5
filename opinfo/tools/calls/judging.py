"""All that one kernel call is held to. It is judged in steps, since the call changes what there is to see."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from opinfo.backend import Backend
from opinfo.comparison import findings as found
from opinfo.comparison.findings import Comparison, Finding
from opinfo.errors import summarize
from opinfo.execute import significant_strides
from opinfo.observation import Raised
from opinfo.result import Result, aliases, result_of
from opinfo.table.records import Case
from opinfo.tools.calls.kernels import KernelCall
from opinfo.tools.calls.mirror import Mirror, plain_cpu
from opinfo.tools.calls.reference import CallReference, Off, outputs_of


class Ran(NamedTuple):
    """What the device did."""

    returned: Any
    error: Exception | None
    fallback: str | None


class _Unchecked(Exception):
    """Why a call cannot be compared."""


class Judging:
    """Made before the call. `read_back` follows the call, and then `verdict`."""

    def __init__(self, call: KernelCall, case: Case, backend: Backend) -> None:
        self._call, self._case, self._backend = call, case, backend
        self._whole = range(len(call.operands)) if call.reads_storage else call.written
        # A view that lies where the CPU's does has the right values, without their being read.
        self._by_layout = call.is_view and backend.has_views
        self.reference: CallReference | None = None
        self.operands: Sequence[Tensor] = ()
        self.off: Off | None = None
        self._unreadable = ""
        try:
            self._before = self._mirror(call.operands)
            self.operands = self._before.tensors
        except Exception as error:
            self._unreadable = f"its operands cannot be read: {summarize(error)}"

    def _mirror(self, tensors: Sequence[Tensor]) -> Mirror:
        return Mirror.blank(tensors) if self._by_layout else Mirror.of(tensors, self._backend, self._whole)

    def read_back(self, ran: Ran) -> Ran:
        """A device that works in the background raises only now."""
        if ran.error is not None or self._unreadable:
            return ran
        operands = self._call.operands
        with plain_cpu():
            self._result = result_of(outputs_of(self._call, ran.returned, operands))
        if not all(Mirror.can_hold(leaf) for leaf in self._result.leaves):
            self._unreadable = "its result is not a strided tensor"
            return ran
        try:
            self._after = self._mirror([*operands, *self._result.leaves])
        except Exception as error:
            return ran._replace(error=error)
        return ran

    def verdict(self, ran: Ran) -> tuple[Comparison, str]:
        """With the reason, if its values were not compared."""
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                comparison, unchecked = self._compare(ran)
        except _Unchecked as why:
            comparison, unchecked = Comparison(tuple(self._raised(ran))), str(why)
        except Exception as error:
            comparison, unchecked = Comparison(tuple(self._raised(ran))), f"it cannot be compared: {summarize(error)}"
        if ran.fallback and not comparison.findings:
            comparison = comparison._replace(findings=(found.Stopped(ran.fallback, outcome="fallback"),))
        return comparison, unchecked

    def _raised(self, ran: Ran) -> Iterator[Finding]:
        if ran.error is not None:
            raised = Raised.of(ran.error, self._backend)
            yield found.Stopped(raised.summary, outcome="unsupported" if raised.is_unsupported else "error")

    def _compare(self, ran: Ran) -> tuple[Comparison, str]:
        call = self._call
        if self._unreadable:
            raise _Unchecked(self._unreadable)
        if call.reads_private_outputs and self._backend.device != "cpu" and ran.error is None:
            raise _Unchecked("it reads what only this device's forward kernel understands")
        try:
            with plain_cpu():
                self.reference = reference = CallReference(call, self._case, self._before, self._backend)
        except Exception as error:
            return self._refused(ran, Raised.of(error)), ""
        if ran.error is not None:
            return Comparison(tuple(self._raised(ran))), ""
        count = len(call.operands)
        actual = Result(self._result.structure, self._after.tensors[count:])
        if self._by_layout:
            if _layouts(actual, self._after.tensors[:count]) == _layouts(reference.result, reference.operands):
                return Comparison(), ""
            if not call.written:
                self._by_layout, self._whole = False, range(count)
                self._before = self._mirror(call.operands)
                self.operands = self._before.tensors
                return self._compare(self.read_back(ran))
        with plain_cpu():
            unchecked = self._why_values_are_open(reference)
            comparison = reference.compare(actual, with_values=not unchecked and not self._by_layout)
            if not unchecked and comparison.findings and reference.is_undefined:
                unchecked, comparison = "PyTorch leaves its result undefined", reference.compare(actual, False)
            self.off = reference.off(actual, comparison)
            if not all(finding.is_near for finding in comparison.findings):
                return comparison, unchecked
            others = (*self._wrong_aliasing(reference, actual), *self._side_effects())
        return comparison._replace(findings=comparison.findings + others[:1]), unchecked

    def _refused(self, ran: Ran, on_cpu: Raised) -> Comparison:
        if not on_cpu.is_refusal:
            raise _Unchecked(f"the CPU cannot make it: {on_cpu.summary}")
        if ran.error is None:
            return Comparison((found.NotRefused(on_cpu.summary),))
        raised = Raised.of(ran.error, self._backend)
        is_refusal = raised.summary == on_cpu.summary or not (raised.is_unsupported or raised.is_fault)
        return Comparison(() if is_refusal else tuple(self._raised(ran)))

    def _why_values_are_open(self, reference: CallReference) -> str:
        if reference.is_random:
            return "it is random"
        return "its result is uninitialised" if self._call.is_uninitialised else ""

    def _wrong_aliasing(self, reference: CallReference, actual: Result) -> Iterator[Finding]:
        if not self._backend.has_views or len(actual.leaves) != len(reference.result.leaves):
            return
        shared = set(aliases(self._result.leaves, self._call.operands))
        wanted = set(aliases(reference.result.leaves, reference.operands))
        # Where the schema promises no view, the CPU's sharing is only a saving.
        for output, operand in sorted(shared ^ wanted if self._call.is_view else shared - wanted):
            yield found.WrongAliasing(output, operand, f"operand {operand}", (output, operand) in wanted)
        strides, right = ([*map(significant_strides, each.leaves)] for each in (actual, reference.result))
        if self._call.is_view and strides != right:
            yield found.WrongStrides(strides, right)

    def _side_effects(self) -> Iterator[Finding]:
        """The memory must be as it was, but for the elements that the call is meant to write."""
        call, before, after = self._call, self._before, self._after
        if self._by_layout or not self._backend.has_views or not self._backend.has_data:
            return
        resized = {before.places[n].storage for n in call.written if before.places[n] != after.places[n]}
        wanted = before.writable(call.written)
        for index in call.written:
            if before.places[index].storage not in resized:
                wanted.take_elements(after, index)
        for index, place in enumerate(before.places):
            if place.storage in resized:
                continue
            if place != after.places[index]:
                yield found.SideEffect(index, f"operand {index}", "metadata")
            elif not wanted.has_same_bytes(after, index):
                yield found.SideEffect(index, f"operand {index}", "guards" if index in call.written else "contents")


def _layouts(result: Result, operands: Sequence[Tensor]) -> Any:
    views = [
        (each.shape, each.dtype, significant_strides(each), each.numel() and each.storage_offset(), each.is_conj())
        for each in result.leaves
    ]
    return result.structure, views, aliases(result.leaves, operands)
