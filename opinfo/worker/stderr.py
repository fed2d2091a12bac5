"""Read back what native code prints."""

import os
import re
from contextlib import suppress

# As in "[W102 12:00:00.123 ops.cpp:14] Warning: ...", which would make each message unique.
_LOG_PREFIX = re.compile(r"^\[[IWE][^\]]*\] ")


class StderrTail:
    """Follows stderr where it is a readable file, as in a worker and under pytest's capture."""

    def __init__(self) -> None:
        self._position = os.fstat(2).st_size

    def new_lines(self) -> list[str]:
        start, self._position = self._position, os.fstat(2).st_size
        if self._position > start:
            with suppress(OSError):
                text = _read(start, self._position - start).decode(errors="replace")
                return [_LOG_PREFIX.sub("", line) for line in text.splitlines()]
        return []


def _read(start: int, size: int) -> bytes:
    """Windows has no `os.pread`."""
    os.lseek(2, start, os.SEEK_SET)
    try:
        return os.read(2, size)
    finally:
        os.lseek(2, 0, os.SEEK_END)
