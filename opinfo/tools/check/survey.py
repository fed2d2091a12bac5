"""Call the kernel a few times, to learn which sizes it takes and whether it has a backward."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, NamedTuple

import torch

from opinfo.errors import summarize
from opinfo.operands.inputs import Inputs
from opinfo.result import result_of
from opinfo.tools.check import refusals
from opinfo.tools.check.guards import Overrun
from opinfo.tools.check.hosting import subject_in
from opinfo.tools.check.rows import Abilities
from opinfo.tools.check.sizes import Values, small_values
from opinfo.tools.check.subject import Subject
from opinfo.worker.health import noting_warnings
from opinfo.worker.host import Host
from opinfo.worker.job import DeviceLost
from opinfo.worker.process import Lost

_INTERPRETER = "triton.runtime.interpreter"
_NO_BFLOAT16 = "bfloat16, which Triton's interpreter truncates and has no arithmetic for"


class Backward(NamedTuple):
    reached: frozenset[int] = frozenset()
    is_own: bool = False
    lack: str = ""  # why there is none


# These run in the worker.


@contextmanager
def placed(host: Host, values: Values, with_grad: bool = False) -> Iterator[tuple[Inputs, list[torch.Tensor]]]:
    subject, backend = subject_in(host), host.backend
    inputs = Inputs(subject.record, subject.sizes.case(values), subject.dtypes[0])
    host.progress.ticks += 1
    with noting_warnings([]), backend.context():
        pairs = zip(inputs.case.operands, inputs.tensors, strict=True)
        tensors = [tensor.to("cpu" if operand.on_cpu else backend.device, copy=True) for operand, tensor in pairs]
        for index in inputs.differentiable if with_grad else ():
            tensors[index].requires_grad_()
        yield inputs, tensors


def _call(host: Host, inputs: Inputs, tensors: list[torch.Tensor]) -> Any:
    def call(*given: torch.Tensor) -> Any:
        assert inputs.record.op is not None
        args, kwargs = inputs.bind(given, host.backend.device)
        return inputs.record.op(*args, **kwargs)

    return host.backend.run(call, tensors)


def _error_at(host: Host, values: Values) -> Exception | None:
    try:
        with placed(host, values) as (inputs, tensors):
            _call(host, inputs, tensors)
    except Exception as error:
        return error
    return None


def is_taken(host: Host, values: Values) -> bool:
    return _error_at(host, values) is None


def try_example(host: Host) -> bool:
    """Whether the kernel works in this kind of process. Autograd does not in a fork of one whose threads it started."""
    try:
        torch.ones(1, requires_grad=True).backward()
    except RuntimeError:
        return False
    errors = []
    for values in subject_in(host).starts:
        if (error := _error_at(host, values)) is None or isinstance(error, Overrun):
            return True
        errors.append(error)
    # What the kernel itself asserts of its arguments, it asserts anywhere.
    return all(isinstance(each, AssertionError | ValueError) and refusals.is_deliberate(each) for each in errors)


def is_interpreted(host: Host, values: Values) -> bool:
    found = []

    def notice(frame: FrameType, *_: Any) -> None:
        if frame.f_globals.get("__name__") == _INTERPRETER:
            found.append(True)
            sys.setprofile(before)

    before = sys.getprofile()
    sys.setprofile(notice)
    try:
        _error_at(host, values)
    finally:
        sys.setprofile(before)
    return bool(found)


def _has_own_node(outputs: list[torch.Tensor]) -> bool:
    pending, seen = [output.grad_fn for output in outputs], set[Any]()
    while pending:
        if (node := pending.pop()) is not None and node not in seen:
            if isinstance(node, torch.autograd.function.BackwardCFunction) or "CppNode" in node.name():
                return True
            seen.add(node)
            pending += [following for following, _ in node.next_functions]
    return False


def backward_of(host: Host, values: Values) -> Backward:
    with placed(host, values, with_grad=True) as (inputs, tensors):
        if not (operands := inputs.differentiable):
            return Backward()
        try:
            outputs = [leaf for leaf in result_of(_call(host, inputs, tensors)).leaves if leaf.requires_grad]
        except Exception as error:
            is_own = _is_inside_function(error) and not refusals.is_deliberate(error)
            return Backward(frozenset(operands), True) if is_own else Backward(lack=summarize(error))
        if not outputs:
            return Backward(lack="its results do not require grad")
        is_own, leaves = _has_own_node(outputs), [tensors[index] for index in operands]
        try:
            found = torch.autograd.grad(outputs, leaves, list(map(torch.ones_like, outputs)), allow_unused=True)
        except Exception as error:
            if is_own and not (refusals.comes_from_a_raise(error) or isinstance(error, NotImplementedError)):
                return Backward(frozenset(operands), True)
            return Backward(lack=summarize(error))
    reached = frozenset(index for index, gradient in zip(operands, found, strict=True) if gradient is not None)
    if is_own or len(reached) == len(operands):
        return Backward(reached, is_own)
    return Backward(lack="autograd does not see all of its steps")


def _is_inside_function(error: Exception) -> bool:
    return "torch.autograd.function" in refusals.modules_of(error)


# These run in the user's process.


def survey(subject: Subject, call: Callable[..., Any], may_drop_dtypes: bool) -> Abilities:
    def ask(function: Callable[..., Any], values: Values, otherwise: Any) -> Any:
        with suppress(Lost, DeviceLost):  # a sample will meet that crash again
            return call(function, values)
        return otherwise

    def takes(values: Values) -> bool:
        return subject.accepts(subject.sizes.case(values)) and ask(is_taken, values, False)

    sizes, notes = subject.sizes, list[str]()
    base = next(filter(takes, subject.starts), subject.starts[0])
    for index, least in enumerate(small_values(len(base))):
        smaller = (sizes.with_value(base, index, n) for n in (least, 4, 8, 16, 32, 64, 128) if least <= n < base[index])
        base = next(filter(takes, smaller), base)
    takes_odd = tuple(value % 2 == 1 or takes(sizes.with_value(base, i, value + 1)) for i, value in enumerate(base))
    dtypes = subject.dtypes
    may_drop = may_drop_dtypes and torch.bfloat16 in dtypes[1:] and _INTERPRETER in sys.modules
    if may_drop and ask(is_interpreted, base, False):
        dtypes, notes = tuple(dtype for dtype in dtypes if dtype is not torch.bfloat16), [_NO_BFLOAT16]
    wanted = frozenset(Inputs(subject.record, sizes.case(base), dtypes[0]).differentiable)
    backward = ask(backward_of, base, Backward(wanted, True))
    gradients = backward.reached | (wanted & subject.promised) if backward.is_own else backward.reached
    notes += [f"backward, since {backward.lack}"] * bool(backward.lack)
    if backward.is_own:
        notes += [f"the gradient of {subject.labels[i]}, since backward gives none" for i in sorted(wanted - gradients)]
    return Abilities(base, takes_odd, dtypes, gradients, backward.is_own and bool(gradients), tuple(notes))
