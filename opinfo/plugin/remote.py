"""Let xdist's `--tx` transports carry a run to other machines."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

_STANDALONE = Path(__file__).resolve().parents[1] / "standalone" / "test_ops.py"
_AUTOLOAD = "PYTEST_DISABLE_PLUGIN_AUTOLOAD"
# A name such as `npu` in `--device npu` may be a folder's name too.
_MAY_TAKE_A_PATH = ("--backend", "--device", "--op", "--case", "--expect", "--samples", "--results", "--junitxml")


def runs_elsewhere(config: pytest.Config) -> bool:
    """Whether xdist sends the tests to machines or environments whose backends this one need not have."""
    return any(spec.rpartition("*")[2] != "popen" for spec in config.getoption("tx", None) or ())


class Remote:
    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, config: pytest.Config, specs: Sequence[Any]) -> None:
        invocation = config.invocation_params
        arguments = tuple(_without_bare_paths([str(argument) for argument in invocation.args]))
        config.invocation_params = replace(invocation, args=arguments)
        # `opinfo run` names its plugins, which must not then be loaded a second time.
        for spec in specs if _AUTOLOAD in os.environ else ():
            spec.env[_AUTOLOAD] = os.environ[_AUTOLOAD]


def _without_bare_paths(arguments: list[str]) -> Iterator[str]:
    """xdist takes any argument that is an existing path for a test, and refuses it unless it has copied it over."""
    rest = iter(arguments)
    for argument in rest:
        if argument == "-c":
            yield f"--config-file={next(rest)}"
        elif argument in _MAY_TAKE_A_PATH:
            yield f"{argument}={next(rest)}"
        elif argument == str(_STANDALONE):
            yield from ("--pyargs", "opinfo.standalone.test_ops")
        else:
            yield argument
