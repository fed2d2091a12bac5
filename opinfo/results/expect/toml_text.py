"""Change an expectations file's text, leaving all else in it as its author wrote it."""

import json
import re
import textwrap
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from opinfo.expect.entries import Entry
from opinfo.results.expect.narrowing import Edit
from opinfo.results.symptoms import UNIMPLEMENTED

Selectors = Mapping[str, Sequence[str]]
Table = dict[str, Any]

_WIDTH = 120
_BEFORE_HEADER = re.compile(r"""^(?=[ \t]*\[\[[ \t]*["']?(?:xfail|skip|tolerance)["']?[ \t]*\])""", re.MULTILINE)
_HEADINGS = {
    False: "# Wrong results, errors and crashes, from `opinfo expect`. Each needs a look, and a reason of its own.",
    True: "# What is not implemented, from `opinfo expect`.",
}


def _value(key: str, value: str | Sequence[str]) -> str:
    """For printable text, JSON's strings are TOML's."""
    items = [json.dumps(item, ensure_ascii=False) for item in ([value] if isinstance(value, str) else value)]
    if len(items) == 1:
        return items[0]
    listed = ", ".join(items)
    if len(f"{key} = [{listed}]") <= _WIDTH:
        return f"[{listed}]"
    lines = textwrap.wrap(f"{listed},", _WIDTH - 4, break_long_words=False, break_on_hyphens=False)
    return "[\n" + "".join(f"    {line}\n" for line in lines) + "]"


def _selection(selectors: Selectors) -> str:
    """An item of `select`. Only inside its lists may an inline table go on in another line."""
    pairs = (f"{key} = {_value(key, value)}".replace("\n", "\n    ") for key, value in selectors.items())
    return f"{{ {', '.join(pairs)} }}"


def _line(key: str, value: Any) -> str:
    if key == "select":
        return "select = [\n" + "".join(f"    {_selection(each)},\n" for each in value) + "]"
    return f"{key} = {_value(key, value)}"


def append(text: str, tables: Sequence[Table]) -> str:
    blocks, headings = [text.rstrip("\n")] if text.strip() else [], dict(_HEADINGS)
    for table in tables:
        if heading := headings.pop(table["outcome"] in UNIMPLEMENTED, None):
            blocks.append(heading)
        blocks.append("\n".join(["[[xfail]]", *(_line(key, value) for key, value in table.items())]))
    return "\n\n".join(blocks) + "\n" if tables else text


def replace(text: str, edits: Mapping[Entry, Sequence[Edit]]) -> str:
    """Put in the place of each xfail one copy for each of its edits. Comments between entries all stay."""
    if not edits:
        return text
    by_number: dict[int, dict[int, Sequence[Edit]]] = {}
    for each, own in edits.items():
        by_number.setdefault(each.number, {})[each.item] = own
    pieces: list[str] = []
    number = 0
    for block, is_xfail in _blocks(text):
        number += is_xfail
        if is_xfail and number in by_number:
            entry, after = _split_off_comments(block)
            items = by_number[number]
            copies = [_edited(entry, edit) for edit in items[0]] if 0 in items else _with_items_edited(entry, items)
            if not copies and next(filter(None, reversed(pieces)), "").endswith("\n\n"):
                after = after.lstrip("\n")
            block = "\n".join(copies) + after
        pieces.append(block)
    return "".join(pieces).strip("\n") + "\n" if "".join(pieces).strip() else ""


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Each entry with the comments that follow it. tomlkit is slow, so it gets only those that change."""
    block = ""
    for piece in _BEFORE_HEADER.split(text):
        block += piece
        if (parsed := _parsed(block)) is not None:  # or else the header was inside a string
            yield block, "xfail" in parsed
            block = ""


def _parsed(text: str) -> dict[str, object] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _split_off_comments(block: str) -> tuple[str, str]:
    lines = block.removesuffix("\n").split("\n")
    end = len(lines)
    while lines[end - 1].strip()[:1] in ("", "#") and _parsed("\n".join(lines[: end - 1])) is not None:
        end -= 1
    entry, after = ("".join(f"{line}\n" for line in part) for part in (lines[:end], lines[end:]))
    return entry, after


def _edited(entry: str, edit: Edit) -> str:
    import tomlkit  # slow to import, and most proposals only add entries

    document = tomlkit.parse(entry)
    table = document.item("xfail")[0]  # type: ignore[index]
    for key, patterns in edit.items():
        if isinstance(listed := table.get(key), list) and set(patterns) < set(listed):
            # In place, so that the comments inside the list stay.
            for index in reversed([index for index, item in enumerate(listed) if item not in patterns]):
                del listed[index]
        else:
            table[key] = tomlkit.value(_value(key, patterns))
    return tomlkit.dumps(document)


def _with_items_edited(entry: str, edits: Mapping[int, Sequence[Edit]]) -> list[str]:
    """The entry with copies in the place of some items of its `select`, or nothing if none is left."""
    import tomlkit

    document = tomlkit.parse(entry)
    items = document.item("xfail")[0]["select"]  # type: ignore[index]
    for number in sorted(edits, reverse=True):
        old = items[number - 1].unwrap()
        for position, edit in enumerate(edits[number], number):
            item = tomlkit.value(_selection(old | edit))
            is_inline = isinstance(items, tomlkit.items.Array)  # and not written as [[xfail.select]]
            items.insert(position, item if is_inline else tomlkit.item(item.unwrap()))
        del items[number - 1]
    return [tomlkit.dumps(document)] if items else []
