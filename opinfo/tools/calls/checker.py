"""A dispatch mode that checks each kernel call on a device against the CPU, on that call's own inputs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from opinfo.comparison.findings import Comparison
from opinfo.execute import Device
from opinfo.table.records import Case, OpInfo
from opinfo.tools.calls.judging import Judging, Ran
from opinfo.tools.calls.kernels import KernelCall, name_of
from opinfo.tools.calls.mirror import plain_cpu
from opinfo.tools.calls.reference import CallReference, Off


class CheckedCall(NamedTuple):
    """The verdict on one call. It holds no tensor."""

    op: str  # as in "aten.mm"
    record: OpInfo  # how it was judged; its `op` is the overload
    case: Case  # its arguments, with shapes, strides and offsets
    dtype: torch.dtype
    comparison: Comparison
    unchecked: str = ""  # why its values were not compared, if they were not
    off: Off | None = None  # for wrong floating-point values
    fell_back: bool = False  # also where it has a worse finding
    is_uninitialised: bool = False
    free_outputs: frozenset[int] = frozenset()  # those that a device may fill as it likes

    @property
    def outcome(self) -> str:
        """pass, unchecked, or as for a sample: mismatch, error, no_error, unsupported, fallback."""
        findings = self.comparison.findings
        return findings[0].outcome if findings else "unchecked" if self.unchecked else "pass"


class CallChecker(TorchDispatchMode):
    """Enter it inside the backend's context. Calls that do not touch the device pass through.

    `on_checked` gets each verdict, with the operands as they were, on the CPU. `on_running` gets a kernel's name before
    the device runs it, and None once its results are back. With `carries_on`, a call that raises on the device alone
    gives the CPU's result instead.
    """

    def __init__(
        self,
        device: Device,
        on_checked: Callable[[CheckedCall, Sequence[Tensor]], None],
        on_running: Callable[[str | None], None] = lambda name: None,
        carries_on: bool = False,
    ) -> None:
        super().__init__()
        self._device, self._backend = device, device.backend
        self._on_checked, self._on_running, self._carries_on = on_checked, on_running, carries_on

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or its first call would import the compiler, which takes a second

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            call = KernelCall(func, args, kwargs or {})
            return self._check(call) if self._touches_device(call) else func(*args, **call.kwargs)

    def _touches_device(self, call: KernelCall) -> bool:
        devices = [tensor.device for tensor in call.operands] + [call.kwargs.get("device")]
        is_tensor_call = call.overload.namespace != "profiler"
        return is_tensor_call and any(each and each.type == self._device.torch_device.type for each in devices)

    def _check(self, call: KernelCall) -> Any:
        name, case = name_of(call.overload), call.describe(self._device.torch_device)
        judging = Judging(call, case, self._backend)
        self._on_running(name)
        ran = self._run(call)
        ran = judging.read_back(ran)
        self._on_running(None)
        comparison, unchecked = judging.verdict(ran)
        facts = judging.off, bool(ran.fallback), call.is_uninitialised, call.free_outputs
        verdict = CheckedCall(name, call.record, case, call.dtype, comparison, unchecked, *facts)
        with plain_cpu():
            self._on_checked(verdict, judging.operands)
        if ran.error is None:
            return ran.returned
        if self._carries_on and judging.reference and not call.is_view:
            return self._from_cpu(call, judging.reference)
        raise ran.error

    def _run(self, call: KernelCall) -> Ran:
        device = self._device
        printed = device.stderr.new_lines if device.stderr else list
        earlier = device.warnings + printed()
        device.warnings.clear()
        returned = raised = None
        try:
            # Torch holds a kernel's warnings back until the outermost of its functions returns, such as this one.
            returned = torch._C._disabled_torch_function_impl(call.overload, (), tuple(call.args), call.kwargs)
        except Exception as error:
            raised = error
        device.warnings += printed()
        ran = Ran(returned, raised, device.fallback())
        device.warnings[:0] = earlier  # by which the sample as a whole is judged
        return ran

    def _from_cpu(self, call: KernelCall, reference: CallReference) -> Any:
        for index in call.written:
            target, values = call.operands[index], reference.operands[index]
            (target if target.shape == values.shape else target.resize_(values.shape)).copy_(values)
        own = {id(reference.operands[index]): call.operands[index] for index in call.written}
        device = call.kwargs.get("device") or self._device.torch_device
        return tree_map_only(
            Tensor, lambda each: own[id(each)] if id(each) in own else each.to(device), reference.returned
        )


def check_call(device: Device, overload: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> CheckedCall:
    """Make one call on the device, inside the backend's context. What the call raises is in the verdict."""
    verdicts: list[CheckedCall] = []
    with suppress(Exception), torch._C.DisableTorchFunction():
        CallChecker(device, lambda verdict, _: verdicts.append(verdict))._check(KernelCall(overload, args, kwargs))
    return verdicts[0]
