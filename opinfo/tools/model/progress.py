"""Say on stderr how far a model has come."""

import shutil
import sys
import time

# Seconds between the lines of a log.
_LOG_INTERVAL = 10


class ProgressLine:
    """A terminal gets one line, rewritten before each kernel, so that it names the one that crashes or hangs."""

    def __init__(self, is_on: bool) -> None:
        self._stream = sys.stderr if is_on else None
        self._is_terminal = bool(self._stream and self._stream.isatty())
        self._last = time.monotonic()

    def show(self, text: str) -> None:
        if self._is_terminal:
            width = shutil.get_terminal_size().columns - 1
            print(f"\r{text[:width]:{width}}\r", end="", file=self._stream, flush=True)
        elif self._stream and text and time.monotonic() - self._last >= _LOG_INTERVAL:
            self._last = time.monotonic()
            print(text, file=self._stream, flush=True)
