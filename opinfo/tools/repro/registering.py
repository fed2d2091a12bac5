"""The lines of a user's table or adapter that register a custom operator, for a script that runs without opinfo.

Torch does not record where an operator came from. So the script repeats all that the file does when it is imported,
but for what depends on opinfo and for definitions that nothing uses.
"""

import ast
import sys
import tokenize
from collections.abc import Iterator
from pathlib import Path


def statements(path: Path) -> list[str]:
    with tokenize.open(path) as file:
        body = ast.parse(file.read()).body
    of_opinfo: set[str] = set()
    independent = []
    for node in body:
        if _is_about_opinfo(node) or of_opinfo & _used(node):
            of_opinfo.update(_bound(node))
        else:
            independent.append(node)
    kept = [node for node in independent if _has_effect(node)]
    while True:
        needed = {name for node in kept for name in _used(node)}
        if not (more := [node for node in independent if node not in kept and needed.intersection(_bound(node))]):
            break
        kept += more
    lines = [ast.unparse(_Absolute().visit(node)) for node in independent if node in kept]
    return [f"__file__ = {str(path)!r}"] * ("__file__" in needed) + [line for line in lines if line != "import torch"]


def search_path(script: str, folders: list[Path]) -> list[str]:
    """The lines that let the script import the user's own modules from wherever it is saved."""
    modules = {module for node in ast.walk(ast.parse(script)) for module in _imported(node)}
    homes = [
        str(folder)
        for folder in dict.fromkeys(folders)
        if any((folder / module).is_dir() or any(folder.glob(f"{module}.*")) for module in modules - {"opinfo"})
    ]
    return ["import sys", f"sys.path += {homes!r}"] if homes else []


def _imported(node: ast.AST) -> list[str]:
    """The top-level packages that it imports by their absolute names."""
    if isinstance(node, ast.Import):
        return [alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module and not node.level:
        return [node.module.partition(".")[0]]
    return []


def _is_about_opinfo(node: ast.stmt) -> bool:
    # A `__future__` import could not follow the script's first lines.
    return any(module in ("opinfo", "__future__") for part in ast.walk(node) for module in _imported(part))


def _has_effect(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return bool(node.decorator_list)
        case ast.Assign() | ast.AnnAssign() | ast.Expr():
            return any(isinstance(part, ast.Call) for part in ast.walk(node))
        case ast.Import() | ast.ImportFrom() if modules := _imported(node):
            return not sys.stdlib_module_names.issuperset(modules)
        case ast.If():
            return "__name__" not in _used(node.test)
    return True


def _used(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}


def _bound(node: ast.AST) -> Iterator[str]:
    """The names that it gives to the module."""
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            yield node.name
        case ast.alias():
            yield node.asname or node.name.partition(".")[0]
        case ast.Name(ctx=ast.Store()):
            yield node.id
        case ast.comprehension():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bound(child)


class _Absolute(ast.NodeTransformer):
    """A script is in no package, and finds the file's neighbours on its path."""

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        return ast.ImportFrom(node.module, node.names, level=0) if node.module else ast.Import(node.names)
