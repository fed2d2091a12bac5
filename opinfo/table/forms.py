"""The forms of a record's operator: as a function, a method, a Python operator or in place."""

import inspect
from functools import cache, partial, reduce
from operator import attrgetter

import torch

from opinfo.errors import unknown
from opinfo.table.records import Function, OpInfo


def _find(root: object, path: str) -> Function | None:
    try:
        found = reduce(getattr, path.split("."), root)
    except (AttributeError, RuntimeError):  # torch.ops raised the latter before 2.1
        return None
    if inspect.isdatadescriptor(found):  # Tensor.mT
        return attrgetter(path)
    return found if callable(found) else None


def _in_place(name: str, function: Function) -> Function | None:
    if inspect.isfunction(function) and "inplace" in inspect.signature(function).parameters:
        return partial(function, inplace=True)
    return _find(torch.Tensor, f"{name}_") or _find(torch, f"{name}_")


@cache
def forms_of(record: OpInfo) -> dict[str, Function]:
    """By the name of the call. Empty if the installed torch lacks the operator."""
    function, method = record.op or _find(torch, record.name), _find(torch.Tensor, record.name)
    if function is None:
        function, method = method, None
    if function is None:
        return {}
    by_name = record.op is None and record.reference is None
    found = {
        "function": function,
        "method": (by_name and method) if record.method is None else record.method,
        "inplace": (by_name and _in_place(record.name, function)) if record.inplace is None else record.inplace,
        "operator": record.operator,
    }
    return {call: form for call, form in found.items() if form}


def reference_function(record: OpInfo) -> Function:
    return record.reference or forms_of(record)["function"]


@cache
def may_take_out(record: OpInfo) -> bool:
    """False where that shows without a call. A built-in function's signature cannot be read."""
    function = forms_of(record)["function"]
    if inspect.isfunction(function):
        parameters = inspect.signature(function).parameters
        return "out" in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return not is_method_only(record)


def unknown_operator(name: str) -> str:
    """A message for a name that the installed torch lacks."""
    homes = ("nn.functional", "linalg", "special", "fft")
    known = [*dir(torch), *dir(torch.Tensor), *(f"{h}.{each}" for h in homes for each in dir(attrgetter(h)(torch)))]
    return f"{unknown('operator', name, known)} Torch {torch.__version__} has none of that name, and there is no `op`"


def is_torchs_own(record: OpInfo) -> bool:
    """Not so for a custom operator, nor for any function of a table's own, which may call one."""
    if record.op is None:
        return not record.name.startswith("ops.") or record.name.startswith("ops.aten.")
    if isinstance(record.op, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        return str(record.op).startswith("aten.")
    return record.op in (_find(torch, record.name), _find(torch.Tensor, record.name))


def is_method_only(record: OpInfo) -> bool:
    return record.op is None and _find(torch, record.name) is None
