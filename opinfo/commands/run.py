"""`opinfo run`: pytest on the bundled test module, untouched by the folder that it is run in."""

import os
import re
from itertools import pairwise
from pathlib import Path

import pytest

# Not imported from the plugin, which pytest wants to be the first to import.
_TESTS = Path(__file__).resolve().parents[1] / "standalone" / "test_ops.py"


class _NoFileNames:
    """The tests' ids name no file, so pytest would start a line of progress for each."""

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if reporter := session.config.pluginmanager.get_plugin("terminalreporter"):
            reporter.showfspath = False


def main(arguments: list[str]) -> int:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    tests, options = [], []
    for before, argument in pairwise(["", *arguments]):
        if re.fullmatch(r"test_op\[\S+\]", argument) and before not in ("-k", "--deselect"):
            tests.append(f"{_TESTS}::{argument}")
        else:
            options.append(argument)
    return pytest.main(
        [
            # From any other root, pytest would put the way there before each id. The cache of `--lf` goes there too.
            *("-c", str(_TESTS.with_name("pytest.ini")), "--rootdir=.", "--noconftest"),
            *("-p", "opinfo.plugin", "-p", "xdist.plugin", f"--junit-prefix={_TESTS.stem}"),
            *(tests or [str(_TESTS)]),
            *options,
        ],
        plugins=[_NoFileNames()],
    )
