"""Records as the source of a table file."""

import inspect
import re
from collections.abc import Callable, Collection
from typing import Any

import torch

from opinfo.table import dtypes
from opinfo.table.records import Case, T, substitute
from opinfo.tools.source import Code, literal

_T_DEFAULTS = {name: each.default for name, each in inspect.signature(T).parameters.items() if name != "shape"}
Writer = Callable[[Any], str]
_GROUPS = ("ALL", "FLOATS", "COMPLEX", "INTS", "BOOL")


def _tensor(operand: T, write: Writer) -> Code:
    options = {name: getattr(operand, name) for name in _T_DEFAULTS}
    options = {name: value for name, value in options.items() if value is not None and value is not _T_DEFAULTS[name]}
    if "values" in options or "make" in options:  # which imply it
        del options["fixed"]
    return Code(f"T({', '.join([*map(str, operand.shape), *(f'{k}={write(v)}' for k, v in options.items())])})")


def arguments_source(case: Case, write: Writer = literal) -> str:
    tensors = (_tensor(operand, write) for operand in case.operands)
    args, values = substitute((case.args, tuple(case.kwargs.values())), tensors, lambda value: value)
    keywords = (f"{key}={write(value)}" for key, value in zip(case.kwargs, values, strict=True))
    return ", ".join([*map(write, args), *keywords])


def case_source(case: Case, write: Writer = literal) -> str:
    text = f'Case("{case.name}", {arguments_source(case, write)})'
    if case.dtypes != dtypes.ALL:
        text += f".only({dtypes_source(case.dtypes)})"
    if case.error:
        text += f".raises({case.error[0].__name__})"
    return text + ".exhaustive()" * case.is_exhaustive + ".large()" * case.is_large + ".once()" * case.is_once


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
    imports = ["import torch\n"] * ("torch" in words) + [f"from opinfo import {', '.join(public)}\n"] * bool(public)
    return "\n".join([heading + "\n", *imports, body + "\n"])
