import subprocess
import sys
import textwrap

import pytest


class Folder:
    """An empty folder in which to use opinfo as a user does."""

    def __init__(self, path):
        self.path = path

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text), encoding="utf-8")
        return file

    def python(self, *arguments, **options):
        """The finished process, with stderr merged into stdout."""
        command = [sys.executable, *map(str, arguments)]
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 600}
        return subprocess.run(command, cwd=self.path, **merged | options)

    def opinfo(self, *arguments, **options):
        return self.python("-m", "opinfo", *arguments, **options)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
