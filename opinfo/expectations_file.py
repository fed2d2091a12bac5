"""Read an expectations file, and refuse one that could not mean what it says. Needs no torch."""

import math
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from opinfo import names
from opinfo.errors import BadInput, unknown
from opinfo.expectations import Entry, is_version_range

if TYPE_CHECKING:
    from opinfo.records import OpInfo

_SELECTORS = ("op", "dtypes", "cases", "layouts", "calls", "backends")
_COMMON = (*_SELECTORS, "when", "reason")
_KEYS = {"skip": _COMMON, "xfail": (*_COMMON, "outcome", "match", "strict"), "tolerance": (*_COMMON, "rtol", "atol")}


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: TOML must be saved as UTF-8, and this is not ({error})") from error


def read(path: Path) -> list[Entry]:
    try:
        document = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: not valid TOML: {error}") from error
    entries = []
    for kind, tables in document.items():
        if kind not in _KEYS:
            raise BadInput(f"{path}: {unknown('kind of entry', kind, _KEYS)}")
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise BadInput(f"{path}: start each entry with [[{kind}]], in double brackets")
        for number, table in enumerate(tables, 1):
            try:
                entries.append(Entry(kind, str(path), number, **_fields(kind, table)))
            except BadInput as error:
                raise BadInput(f"{Entry(kind, str(path), number, '').where}: {error}") from None
    return entries


def _fields(kind: str, table: dict[str, Any]) -> dict[str, Any]:
    for key in table:
        if key not in _KEYS[kind]:
            raise BadInput(unknown("key", key, _KEYS[kind]))
    if not isinstance(table.get("reason"), str) or not table["reason"].strip():
        raise BadInput("needs a `reason`")
    fields = table | {key: _patterns(key, table[key]) for key in (*_SELECTORS, "outcome") if key in table}
    names.require_known("dtype", fields.get("dtypes", ()), names.DTYPES)
    names.require_known("layout", (name.partition("@")[0] for name in fields.get("layouts", ())), names.LAYOUTS)
    names.require_known("call", (name.partition("@")[0] for name in fields.get("calls", ())), names.CALLS)
    _check_conditions(fields.get("when", {}))
    if kind == "xfail":
        _check_xfail(fields)
    if kind == "tolerance":
        bounds = [table[key] for key in ("rtol", "atol") if key in table]
        if not bounds or not all(type(bound) in (int, float) and 0 <= bound < math.inf for bound in bounds):
            raise BadInput("needs `rtol` or `atol`, as finite numbers that are not negative")
    return fields


def _patterns(key: str, value: Any) -> names.Patterns:
    patterns = [value] if isinstance(value, str) else value
    if not isinstance(patterns, list) or not patterns or not all(isinstance(pattern, str) for pattern in patterns):
        raise BadInput(f"`{key}` must be a name, a glob or a list of at least one, not {value!r}")
    return tuple(patterns)


def _check_conditions(when: Any) -> None:
    if not isinstance(when, dict) or not all(isinstance(condition, str) for condition in when.values()):
        raise BadInput('`when` must be a table of strings, such as { torch = "<2.5" }')
    for condition in filter(is_version_range, when.values()):
        try:
            SpecifierSet(condition)
        except InvalidSpecifier:
            raise BadInput(f"{condition!r} is not a version range, such as '>=2.1,<2.5'") from None


def _check_xfail(fields: dict[str, Any]) -> None:
    if "outcome" not in fields:
        raise BadInput(f"needs the `outcome` that it expects: {', '.join(names.FAILURES)}")
    for outcome in fields["outcome"]:
        if outcome not in names.FAILURES:
            raise BadInput(unknown("outcome", outcome, names.FAILURES))
    if not isinstance(fields.get("strict", True), bool):
        raise BadInput("`strict` must be true or false, without quotes")
    try:
        re.compile(fields.get("match", ""))
    except (re.error, TypeError) as error:
        raise BadInput(f"`match` is not a regular expression: {error}") from None


def check_names(
    entry: Entry,
    records_by_op: Mapping[str, Sequence["OpInfo"]],
    conditions: Collection[str],
    running: Collection[str],
    known_backends: Collection[str],
) -> None:
    """Refuse an entry that names an operator, row or condition that does not exist, and so could never apply."""
    try:
        names.require_known("op", entry.op, records_by_op)
        if entry.cases:
            exact = entry.op and all(op in records_by_op for op in entry.op)
            ops = entry.op if exact else [op for op in records_by_op if names.matches(entry.op, op)]
            rows = {row.name for op in ops for record in records_by_op[op] for row in record.cases}
            names.require_rows(entry.cases, rows)
        if names.matches(entry.backends, *running):
            names.require_known("condition", entry.when, conditions)
        # A shared file may name a backend of another run, so only a near miss is taken for a slip.
        for backend in entry.backends:
            if not names.matches((backend,), *known_backends) and get_close_matches(backend, running, cutoff=0.8):
                raise BadInput(unknown("backend", backend, running))
    except BadInput as error:
        raise BadInput(f"{entry.where}: {error}") from None
