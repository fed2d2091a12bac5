"""Wording that the commands share. A backend's messages pass through here before a terminal or a file gets them."""

from collections.abc import Collection, Iterable

from opinfo.names import DTYPES


def one_line(text: str, limit: int = 160) -> str:
    """The first line, without control characters."""
    line = text.strip().partition("\n")[0]
    line = line if len(line) <= limit else f"{line[: limit - 3]}..."
    return line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def in_order(dtypes: Collection[str]) -> list[str]:
    return [dtype for dtype in DTYPES if dtype in dtypes]


def some_of(names: Iterable[str], limit: int) -> str:
    listed = list(names)
    return ", ".join(listed[:limit]) + (f" and {len(listed) - limit:,} more" if len(listed) > limit else "")
