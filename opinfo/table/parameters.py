"""An operator's parameters, as its Python signature and its ATen schemas give them."""

import inspect
from typing import Any, NamedTuple

import torch

from opinfo.table.records import Function

REQUIRED: Any = inspect.Parameter.empty


class Parameter(NamedTuple):
    name: str
    kind: str  # as annotated, or as in the ATen schema
    default: Any
    is_keyword_only: bool = False


def overloads_of(name: str, function: Function) -> list[list[Parameter]]:
    """From the Python signature where there is one, then from each ATen overload."""
    found = []
    if inspect.isfunction(function):
        own = inspect.signature(function).parameters.values()
        if not any(each.kind is each.VAR_POSITIONAL for each in own):
            named = [each for each in own if each.kind is not each.VAR_KEYWORD]
            found.append([Parameter(p.name, str(p.annotation), p.default, p.kind is p.KEYWORD_ONLY) for p in named])
    path = name.removeprefix("ops.").removeprefix("nn.functional.")
    qualified = "::".join(path.split(".")[:2]) if name.startswith("ops.") else f"aten::{path.replace('.', '_')}"
    for schema in torch._C._jit_get_schemas_for_operator(qualified):
        if not any(argument.is_out for argument in schema.arguments):
            found.append([_from_schema(argument) for argument in schema.arguments])
    return found


def _from_schema(argument: Any) -> Parameter:
    default = argument.default_value if argument.has_default_value() else REQUIRED
    return Parameter(argument.name, str(argument.real_type), default, argument.kwarg_only)
