"""`opinfo run`: pytest on the bundled test module, untouched by the folder that it is run in."""

import os
from pathlib import Path

import pytest

_STANDALONE = Path(__file__).resolve().parents[1] / "standalone"


def main(arguments: list[str]) -> int:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return pytest.main(
        [
            *("-c", str(_STANDALONE / "pytest.ini"), f"--rootdir={_STANDALONE}", "--noconftest"),
            *("-p", "opinfo.plugin", "-p", "xdist.plugin"),
            # For `--lf`. The package's own folder may be read-only, and is shared by all the user's projects.
            *("-o", f"cache_dir={Path.cwd() / '.pytest_cache'}"),
            str(_STANDALONE / "test_ops.py"),
            *arguments,
        ]
    )
