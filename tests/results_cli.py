"""The `opinfo` command in this process, for the subcommands that only read results and so start nothing."""

import sys
from typing import NamedTuple

import pytest

from opinfo import cli


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def tool(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command_line):
        monkeypatch.setattr(sys, "argv", ["opinfo", *command_line.split()])
        return Done(cli.main(), *capsys.readouterr())

    return run
