"""Read an expectations file, and refuse one that could not mean what it says. Needs no torch."""

import math
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from opinfo import names
from opinfo.errors import BadInput, unknown
from opinfo.expect.entries import Entry, version_range
from opinfo.loading import BUNDLED

_SELECTORS = ("op", "dtypes", "cases", "layouts", "calls", "backends")
_COMMON = (*_SELECTORS, "select", "when", "reason")
_KEYS = {
    "skip": _COMMON,
    "xfail": (*_COMMON, "outcome", "match", "strict", "off_by", "listed"),
    "tolerance": (*_COMMON, "rtol", "atol"),
}


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: must be saved as UTF-8, and this is not ({error})") from error


def read(path: Path) -> list[Entry]:
    return parse(read_text(path), path)


def parse(text: str, path: Path) -> list[Entry]:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: not valid TOML: {error}") from error
    entries, is_bundled = [], path.resolve().parent == BUNDLED / "backends"
    strict_on = _strict_on(document.pop("strict_on"), path) if "strict_on" in document else ()
    for kind, tables in document.items():
        if kind not in _KEYS:
            raise BadInput(f"{path}: {unknown('kind of entry', kind, [*_KEYS, 'strict_on'])}")
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise BadInput(f"{path}: start each entry with [[{kind}]], in double brackets")
        for number, table in enumerate(tables, 1):
            entry = Entry(kind, str(path), number, "", is_bundled, strict_on=strict_on)
            try:
                for item, selectors in _items(table):
                    entry = replace(entry, item=item)
                    entries.append(replace(entry, **_fields(kind, table, selectors)))
            except BadInput as error:
                raise BadInput(f"{entry.where}: {error}") from None
    return entries


def _items(table: dict[str, Any]) -> list[tuple[int, dict[str, Any]]]:
    """Of its `select`, with their numbers."""
    if "select" not in table:
        return [(0, {})]
    items = table["select"]
    if not isinstance(items, list) or not items or not all(isinstance(item, dict) and item for item in items):
        raise BadInput('`select` must be a list of tables of selectors, such as [{ op = "mm", dtypes = "int8" }]')
    return list(enumerate(items, 1))


def _strict_on(places: Any, path: Path) -> tuple[dict[str, str], ...]:
    if not isinstance(places, list) or not places or not all(isinstance(place, dict) for place in places):
        raise BadInput(f'{path}: `strict_on` must be a list of at least one table, such as [{{ torch = "2.13.0" }}]')
    try:
        for place in places:
            _check_conditions(place, "each of its items")
    except BadInput as error:
        raise BadInput(f"{path}: `strict_on`: {error}") from None
    return tuple(places)


def _fields(kind: str, table: dict[str, Any], selectors: dict[str, Any]) -> dict[str, Any]:
    if "strict_on" in table:
        raise BadInput("`strict_on` is for the whole file, and goes above its first entry")
    for key in table:
        if key not in _KEYS[kind]:
            raise BadInput(unknown("key", key, _KEYS[kind]))
    for key in selectors:
        if key not in _SELECTORS:
            raise BadInput(unknown("selector", key, _SELECTORS))
    table = {key: value for key, value in table.items() if key != "select"} | selectors
    if not isinstance(table.get("reason"), str) or not table["reason"].strip():
        raise BadInput("needs a `reason`")
    fields = table | {key: _patterns(key, table[key]) for key in (*_SELECTORS, "outcome") if key in table}
    names.require_known("dtype", fields.get("dtypes", ()), names.DTYPES)
    _check_conditions(fields.get("when", {}), "`when`")
    if kind == "xfail":
        _check_xfail(fields)
        fields.setdefault("listed", fields.get("strict", True) and "off_by" not in fields)
    if kind == "tolerance":
        bounds = [table[key] for key in ("rtol", "atol") if key in table]
        if not bounds or not all(map(is_bound, bounds)):
            raise BadInput("needs `rtol` or `atol`, as finite numbers that are not negative")
    return fields


def is_bound(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < math.inf


def _patterns(key: str, value: Any) -> names.Patterns:
    patterns = [value] if isinstance(value, str) else value
    if not isinstance(patterns, list) or not patterns or not all(isinstance(pattern, str) for pattern in patterns):
        raise BadInput(f"`{key}` must be a name, a glob or a list of at least one, not {value!r}")
    return tuple(patterns)


def _check_conditions(when: Any, subject: str) -> None:
    if not isinstance(when, dict) or not all(isinstance(condition, str) for condition in when.values()):
        raise BadInput(f'{subject} must be a table of strings, such as {{ torch = "<2.5" }}')
    for key, condition in when.items():
        wanted = version_range(condition)
        try:
            # Besides a range, these two take only their own exact text, such as "2.13.0+cpu", or a glob of it.
            is_text = re.fullmatch(r"[\d*?[][\w.+*?[\]!-]*(?<!\+)", condition)
            SpecifierSet(wanted or (condition if key in ("torch", "python") and not is_text else ""))
        except InvalidSpecifier:
            raise BadInput(f"{condition!r} is not a version or a version range, such as '>=2.1,<2.5'") from None


def _check_xfail(fields: dict[str, Any]) -> None:
    if "outcome" not in fields:
        raise BadInput(f"needs the `outcome` that it expects: {', '.join(names.FAILURES)}")
    for outcome in fields["outcome"]:
        if outcome not in names.FAILURES:
            raise BadInput(unknown("outcome", outcome, names.FAILURES))
    for key in ("strict", "listed"):
        if not isinstance(fields.get(key, True), bool):
            raise BadInput(f"`{key}` must be true or false, without quotes")
    if "off_by" in fields and (fields["outcome"] != ("mismatch",) or not is_bound(fields["off_by"])):
        raise BadInput('`off_by` needs outcome = "mismatch" alone, and a finite number that is not negative')
    try:
        re.compile(fields.get("match", ""))
    except (re.error, TypeError) as error:
        raise BadInput(f"`match` is not a regular expression: {error}") from None
