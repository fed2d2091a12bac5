"""The vocabulary that options, expectations and results share, and how its patterns match. Needs no torch."""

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
LAYOUTS = (
    "contiguous", "declared", "transposed", "permuted", "gaps", "offset", "sliced", "transposed_offset",
    "channels_last", "channels_last_offset", "channels_last_slice",
    "expanded", "expanded_last", "conj", "conj_transposed",
)  # fmt: skip
CALLS = (
    "function", "method", "operator", "inplace", "repeat", "reseed",
    "out", "out_permuted", "out_gaps", "out_offset", "out_channels_last", "out_empty", "out_overlap",
    "backward", "backward_transposed", "backward_gaps", "backward_offset", "backward_channels_last",
    "backward_expanded",
)  # fmt: skip

Patterns = tuple[str, ...]


@cache
def _matcher(patterns: Patterns) -> Callable[[str], object]:
    return re.compile("|".join(map(translate, patterns))).match


@cache
def _split(patterns: Patterns) -> tuple[frozenset[str], Patterns]:
    """Exact names and globs apart: compiling a pattern costs far more than a set lookup."""
    globs = tuple(pattern for pattern in patterns if any(mark in pattern for mark in "*?["))
    return frozenset(patterns).difference(globs), globs


def matches(patterns: Patterns, *names: str) -> bool:
    """Whether any exact name or glob matches any of the names. No patterns means everything."""
    if not patterns:
        return True
    exact, globs = _split(patterns)
    return not exact.isdisjoint(names) or (bool(globs) and any(map(_matcher(globs), names)))


def require_known(kind: str, patterns: Iterable[str], known: Collection[str]) -> None:
    for pattern in patterns:
        if pattern not in known and not matches((pattern,), *known):
            raise BadInput(unknown(kind, pattern, known))


def op_keys(op: str, record: str) -> tuple[str, str]:
    """What selects a record. A trailing dot names the one that has no variant, without its operator's others."""
    return op, f"{op}." if record == op else record


def row_of(name: str) -> str:
    """The table row behind a case, a sample or a pattern for either: `ROW[+DERIVED]/LAYOUT/CALL`."""
    return name.partition("/")[0].partition("+")[0]


@cache
def _by_depth(patterns: Patterns) -> tuple[Patterns, Patterns]:
    return tuple(p for p in patterns if "/" not in p), tuple(p for p in patterns if "/" in p)


def selects_sample(patterns: Patterns, sample: str) -> bool:
    """A pattern with a slash is for whole sample names; one without, for a row or a derived case."""
    if not patterns:
        return True
    for_cases, for_samples = _by_depth(patterns)
    case = sample.partition("/")[0]
    if for_cases and matches(for_cases, case, case.partition("+")[0]):
        return True
    return bool(for_samples) and matches(for_samples, sample)


@cache
def _row_patterns(patterns: Patterns) -> Patterns:
    # A wildcard may stand for the `+` or `/` that ends the row's name, so nothing after it narrows the rows.
    return tuple(re.sub(r"[*?[].*", "*", row_of(pattern)) for pattern in patterns)


def may_select_row(patterns: Patterns, row: str) -> bool:
    """Whether the patterns could select a sample of this row."""
    return matches(_row_patterns(patterns), row)


def require_rows(patterns: Patterns, rows: Collection[str]) -> None:
    require_known("case", _row_patterns(patterns), rows)
