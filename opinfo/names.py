"""The names that options, expectations and results share, and how patterns match them. Needs no torch."""

import re
from collections.abc import Callable, Collection, Iterable
from fnmatch import translate
from functools import cache

from opinfo.errors import BadInput, unknown

DTYPES = (
    "bool", "uint8", "int8", "int16", "int32", "int64",
    "float16", "bfloat16", "float32", "float64", "complex64", "complex128",
)  # fmt: skip
FAILURES = ("mismatch", "error", "no_error", "unsupported", "fallback", "crash", "timeout")

Patterns = tuple[str, ...]


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


@cache
def _compiled(patterns: Patterns) -> tuple[frozenset[str], Callable[[str], object] | None]:
    """Exact names and globs apart: compiling a pattern costs far more than a set lookup."""
    globs = list(filter(is_glob, patterns))
    return frozenset(patterns).difference(globs), re.compile("|".join(map(translate, globs))).match if globs else None


def matches(patterns: Patterns, *names: str) -> bool:
    """Whether any exact name or glob matches any of the names. No patterns means everything."""
    if not patterns:
        return True
    exact, match = _compiled(patterns)
    return not exact.isdisjoint(names) or (match is not None and any(map(match, names)))


def require_known(kind: str, patterns: Iterable[str], known: Collection[str]) -> None:
    for pattern in patterns:
        if pattern not in known and not matches((pattern,), *known):
            raise BadInput(unknown(kind, pattern, known))


def op_keys(op: str, record: str) -> tuple[str, str]:
    """What selects a record. A trailing dot names the one that has no variant, without its operator's others."""
    return op, f"{op}." if record == op else record
