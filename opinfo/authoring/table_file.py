"""Records as the source of a table file."""

import inspect
import re
from collections.abc import Collection
from typing import Any

import torch

from opinfo import dtypes
from opinfo.records import Case, T, substitute
from opinfo.source import Code, literal

_T_DEFAULTS = {name: each.default for name, each in inspect.signature(T).parameters.items() if name != "shape"}
_GROUPS = ("ALL", "FLOATS", "COMPLEX", "INTS", "BOOL")


def _tensor(operand: T) -> Code:
    options = {
        name: getattr(operand, name) for name, default in _T_DEFAULTS.items() if getattr(operand, name) != default
    }
    return Code(f"T({', '.join([*map(str, operand.shape), *(f'{k}={literal(v)}' for k, v in options.items())])})")


def arguments_source(case: Case) -> str:
    tensors = map(_tensor, case.operands)
    args, values = substitute((case.args, tuple(case.kwargs.values())), tensors, lambda value: value)
    keywords = (f"{key}={literal(value)}" for key, value in zip(case.kwargs, values, strict=True))
    return ", ".join([*map(literal, args), *keywords])


def case_source(case: Case) -> str:
    text = f'Case("{case.name}", {arguments_source(case)})'
    if case.dtypes != dtypes.ALL:
        text += f".only({dtypes_source(case.dtypes)})"
    if case.error:
        text += f".raises({case.error[0].__name__})"
    return text + ".exhaustive()" * case.is_exhaustive


def dtypes_source(chosen: Collection[torch.dtype]) -> str:
    rest, parts = set(chosen), []
    for name in _GROUPS:
        if getattr(dtypes, name) <= rest:
            rest -= getattr(dtypes, name)
            parts.append(name)
    return " | ".join(parts + ([literal(rest)] if rest else []))


def record_source(name: str, cases: list[Case], **fields: Any) -> str:
    lines = [f'"{name}",', *(f"{key}={literal(value)}," for key, value in fields.items()), "cases=["]
    lines += [*(f"    {case_source(case)}," for case in cases), "],"]
    return "\n".join(["OpInfo(", *(f"    {line}" for line in lines), ")"])


def file_source(heading: str, body: str) -> str:
    words = set(re.findall(r"\w+", body))
    public = [name for name in (*sorted([*_GROUPS, "DEVICE", "DTYPE"]), "Case", "OpInfo", "T") if name in words]
    imports = ["import torch\n"] * ("torch" in words) + [f"from opinfo import {', '.join(public)}\n"]
    return "\n".join([heading + "\n", *imports, body + "\n"])
