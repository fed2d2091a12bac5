"""Write values and functions as Python source, for the tables and scripts that opinfo generates."""

import ast
import inspect
import json
import math
from functools import partial
from operator import attrgetter
from types import ModuleType
from typing import Any

import torch

from opinfo.table.records import Function, Placeholder


class Code(str):
    """Source text, where a plain `str` would be quoted."""

    def __repr__(self) -> str:
        return str(self)


class NoSource(Exception):
    """The value cannot be written as source."""


def literal(value: Any) -> str:
    match value:
        case Code():
            return value
        case Placeholder():
            return value.name
        case float() if not math.isfinite(value):
            return f'float("{value}")'
        case complex():
            return f"complex({literal(value.real)}, {literal(value.imag)})"
        case tuple():
            return f"({', '.join(map(literal, value))}{',' if len(value) == 1 else ''})"
        case list() | range():
            return f"[{', '.join(map(literal, value))}]"
        case set() | frozenset() if value:
            return f"{{{', '.join(sorted(map(literal, value)))}}}"
        case dict():
            return f"{{{', '.join(f'{literal(key)}: {literal(item)}' for key, item in value.items())}}}"
        case slice():
            return f"slice({literal(value.start)}, {literal(value.stop)}, {literal(value.step)})"
        case torch.device():
            return repr(str(value))
        case str():
            return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
        case None | bool() | int() | float() | torch.dtype() | torch.memory_format() | torch.layout():
            return repr(value)
        case _ if value is Ellipsis:
            return "..."
    raise NoSource(f"{type(value).__name__} has no literal form")


def comment(text: str) -> str:
    """Any text as comment lines. Python ends a line at more characters than `\\n`, and refuses a NUL."""
    lines = ("".join(char if char.isprintable() else "?" for char in line) for line in text.splitlines())
    return "\n".join(f"# {line}".rstrip() for line in lines)


def public_name(function: Any) -> str | None:
    """Such as `torch.Tensor.add_` or `torch.nn.functional.relu`."""
    if isinstance(function, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        return f"torch.ops.{function}"
    if overload := getattr(function, "_opoverload", None):  # what torch.library.custom_op returns
        return public_name(overload)
    name = getattr(function, "__name__", "")
    short = (
        name.removeprefix("linalg_").removeprefix("special_").removeprefix("fft_").replace("log_sigmoid", "logsigmoid")
    )
    for home in ("Tensor", "nn.functional", "linalg", "special", "fft", "signal.windows"):
        for candidate in (name, short):
            if getattr(torch, candidate, None) is function:
                return f"torch.{candidate}"
            if getattr(attrgetter(home)(torch), candidate, None) is function:
                return f"torch.{home}.{candidate}"
    return None


class Definitions:
    """Collects the imports and definitions that a table's own functions need in order to stand alone."""

    def __init__(self) -> None:
        self.lines: dict[str, str] = {}

    def expression(self, value: Any) -> str:
        if isinstance(value, partial):
            parts = [self.expression(value.func), *map(self.expression, value.args)]
            self.lines["partial"] = "from functools import partial"
            return f"partial({', '.join([*parts, *(f'{k}={self.expression(v)}' for k, v in value.keywords.items())])})"
        if isinstance(value, attrgetter) or getattr(value, "__module__", "") == "_operator":
            self.lines["operator"] = "import operator"
            return repr(value) if not hasattr(value, "__name__") else f"operator.{value.__name__}"
        if not callable(value):
            return literal(value)
        if name := public_name(value):
            return name
        value = inspect.unwrap(value)
        if inspect.isfunction(value) and not value.__module__.startswith("torch"):
            return self._function(value)
        if module := getattr(value, "__module__", None):
            self.lines[module] = f"import {module}"
            return f"{module}.{value.__name__}"
        raise NoSource(f"{value!r} has no source")

    def _function(self, function: Function) -> str:
        node = _node_of(function)
        closure = dict(
            zip(function.__code__.co_freevars, (c.cell_contents for c in function.__closure__ or ()), strict=True)
        )
        known = function.__globals__ | closure
        if isinstance(node, ast.FunctionDef):
            if node.name in self.lines:
                return node.name
            self.lines[node.name] = ""  # so that recursion ends
            node.decorator_list, node.returns = [], None
        for part in ast.walk(node):
            if isinstance(part, ast.arg):
                part.annotation = None
        # Defaults were evaluated where the function was made, perhaps from a loop's variable.
        node.args.defaults = [ast.Name(self.expression(value)) for value in function.__defaults__ or ()]
        own = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and part.id in known and part.id not in own:
                self._define(part.id, known[part.id])
        if isinstance(node, ast.Lambda):
            return f"({ast.unparse(node)})"
        del self.lines[node.name]
        self.lines[node.name] = f"\n{ast.unparse(node)}\n"
        return node.name

    def _define(self, name: str, value: Any) -> None:
        if name in self.lines or value is torch:
            return
        if isinstance(value, ModuleType):
            self.lines[name] = f"import {value.__name__}" + (f" as {name}" if name != value.__name__ else "")
        elif (expression := self.expression(value)) != name:
            self.lines[name] = f"{name} = {expression}"


def _node_of(function: Function) -> ast.FunctionDef | ast.Lambda:
    code = function.__code__
    tree = ast.parse("".join(inspect.findsource(function)[0]))
    # Several lambdas can share a line, so find the smallest that holds all of this one's instructions.
    spots = [(line, column) for line, _, column, end in code.co_positions() if line and end and column is not None]
    holders = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and all((node.lineno, node.col_offset) <= s <= (node.end_lineno or 0, node.end_col_offset or 0) for s in spots)
    ]
    if not holders:
        raise NoSource(f"the source of {code.co_name} was not found")
    return holders[-1]
