"""The one way in which opinfo writes a file that it generates, so that nobody's work is lost. Needs no torch.

A file's last line names what wrote it and holds a checksum of the rest. Only the same command replaces the file, and
only while that checksum is right.
"""

import os
import zlib
from itertools import count
from pathlib import Path

from opinfo.errors import BadInput
from opinfo.results.files import write_atomically

_MARKUP = (".html", ".htm", ".md")


class Output:
    """Make one before the slow work, since it refuses a path that it could not write to afterwards.

    `writer` is the command, such as "opinfo repro". A file that is a start for a person to edit has no writer, gets no
    last line, and is never replaced.
    """

    def __init__(self, path: str | os.PathLike[str], writer: str | None) -> None:
        self.path, self._writer = Path(path), writer
        if obstacle := self._obstacle():
            raise BadInput(f"{self.path}: {obstacle}; remove it or choose another name")
        folder = next(parent for parent in self.path.resolve().parents if os.path.exists(parent))
        if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
            raise BadInput(f"{self.path}: cannot be written, since {folder} is not a folder that you may write to")

    def write(self, text: str, *, replace: bool = True) -> Path:
        """Write all of it or nothing, and return where it went.

        That is a free name beside the path if the file has been edited by now, or if it exists and `replace` is off.
        """
        path = self.path
        if self._obstacle() or (not replace and os.path.exists(path)):
            path = free_name(path)
        text = text.removesuffix("\n") + "\n"
        if self._writer:
            text += "\n" + self._last_line(text.encode(errors="backslashreplace"))
        write_atomically(path, text)
        return path

    def _last_line(self, body: bytes) -> str:
        # Git and editors change line ends, which is no edit.
        checksum = zlib.crc32(body.replace(b"\r", b""))
        note = f"Written by `{self._writer}`, which replaces this file only while it is unedited ({checksum:08x})."
        return f"<!-- {note} -->\n" if self.path.suffix.lower() in _MARKUP else f"# {note}\n"

    def _obstacle(self) -> str | None:
        try:
            if not self.path.exists():
                return None
            if not self._writer or not self.path.is_file():
                return "exists already"
            found = self.path.read_bytes()
        except OSError as error:
            raise BadInput(f"{self.path}: {error.strerror}") from error
        if found:  # or else it is a placeholder, as from mktemp
            if f"Written by `{self._writer}`".encode() not in found:
                return f"exists, and has no last line that says `{self._writer}` wrote it"
            body, _, last_line = found.replace(b"\r", b"").rstrip().rpartition(b"\n\n")
            if last_line + b"\n" != self._last_line(body + b"\n").encode():
                return f"exists, and may have been edited since `{self._writer}` wrote it"
        return None if os.access(self.path, os.W_OK) else "exists, and is read-only"


def free_name(path: Path) -> Path:
    """Such as `page_2.html`. `table.py` gets `_table_2.py`, or its folder would hold the same records twice."""
    stem = f"_{path.stem}" if path.suffix == ".py" else path.stem
    return next(name for number in count(2) if not os.path.lexists(name := path.with_stem(f"{stem}_{number}")))
