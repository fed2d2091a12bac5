"""A worker's folder: the log of all that it prints, and its temporary files."""

import os
import tempfile
from pathlib import Path

# In bytes: how much is shown for one test, and how much once the tests have together shown `_MOST_IN_ALL`.
_MOST_PER_TEST, _MOST_LATER, _MOST_IN_ALL = 20_000, 400, 1_000_000
_LAST_LINES = 8


def log_in(folder: str) -> Path:
    return Path(folder, "output.log")


class Scratch:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="opinfo-", ignore_cleanup_errors=True)
        self.path = self._folder.name
        self._log = log_in(self.path).open("w+b", buffering=0)
        self._shown = 0

    def output(self) -> str:
        """What has been printed since the last call, without its middle if it is long."""
        text = self._take(_MOST_PER_TEST if self._shown < _MOST_IN_ALL else _MOST_LATER)
        self._shown += len(text)
        return text

    def last_words(self) -> list[str]:
        return [line[:300] for line in self._take(_MOST_PER_TEST).strip().splitlines()[-_LAST_LINES:]]

    def _take(self, most: int) -> str:
        log = self._log
        if not (size := log.seek(0, os.SEEK_END)):
            return ""
        log.seek(0)
        data = log.read(size if size <= most else most // 2)
        if size > most:
            log.seek(size - most // 2)
            data += f"\n[{size - most} bytes are left out; --isolation=none shows all]\n".encode() + log.read(most // 2)
        log.truncate(0)  # the process appends, so it starts again at the top
        return data.decode(errors="replace")

    def close(self) -> None:
        self._log.close()
        self._folder.cleanup()
