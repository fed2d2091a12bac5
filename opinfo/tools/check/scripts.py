"""A script for each cause, which calls the user's own kernel and so passes once that is mended."""

import os
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from opinfo.call_text import call_text
from opinfo.comparison.findings import Finding, Stopped
from opinfo.tools.check import guards, shipping
from opinfo.tools.check.isolation import Process
from opinfo.tools.repro.candidate import Candidate, prepare
from opinfo.tools.repro.script import Script
from opinfo.tools.repro.writing import write_body
from opinfo.tools.source import Definitions, NoSource, public_name
from opinfo.worker.host import Host
from opinfo.worker.job import DeviceLost
from opinfo.worker.process import Lost

_POISON = "torch.use_deterministic_algorithms(True, warn_only=True)  # torch.empty then gives NaN"
_GUARDED = f"from {guards.__name__} import guarded as run"


class _KnowingTheKernel(Definitions):
    def __init__(self, kernel: Any) -> None:
        super().__init__()
        self._kernel = kernel

    def expression(self, value: Any) -> str:
        return "kernel" if value is self._kernel else super().expression(value)


def _call_and_body(host: Host, candidate: Candidate, finding: Finding) -> tuple[str, str | None]:
    """Runs in the worker."""
    prepared = prepare(host, candidate)
    assert prepared is not None
    sample, backend = prepared[2], host.backend
    is_overrun = isinstance(finding, Stopped) and finding.evidence.startswith(guards.Overrun.__name__)
    script = Script(sample, backend, "run" * is_overrun)
    script.definitions = _KnowingTheKernel(sample.function)
    try:
        write_body(script, finding)
    except NoSource:
        return call_text(sample, backend.device), None
    setup = [backend.script, _POISON, _GUARDED * is_overrun, *script.definitions.lines.values()]
    return call_text(sample, backend.device), "\n".join([*filter(None, setup), "", *script.lines, ""])


class Scripts:
    """They go into a new temporary folder."""

    def __init__(self, kernel: Any, called: Any, scope: Mapping[str, Any]) -> None:
        """`called` is what the samples call, which may wrap the user's `kernel`."""
        self._kernel, self._called, self._scope, self._count = kernel, called, scope, 0

    @cached_property
    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="opinfo-check-"))

    def write(self, process: Process, candidate: Candidate, finding: Finding) -> tuple[str, Path | None]:
        """The call as a person reads it, and the script."""
        try:
            call, body = process.call(_call_and_body, candidate, finding)
        except (Lost, DeviceLost):
            return "", None
        if body is None:
            return call, None
        self._count += 1
        path = self._folder / f"cause_{self._count}.py"
        path.write_text(f"{self._head}\n{body}", encoding="utf-8")
        return call, path

    @cached_property
    def _head(self) -> str:
        own = [os.path.abspath(folder) for folder in sys.path if not folder.startswith((sys.prefix, sys.base_prefix))]
        lines = ["import os, sys", f"sys.path[:0] = {list(dict.fromkeys(own))!r}"]
        lines += [f"os.environ[{key!r}] = {os.environ[key]!r}" for key in ("TRITON_INTERPRET",) if key in os.environ]
        return "\n".join([*lines, "import torch", *self._definition()])

    def _definition(self) -> list[str]:
        kernel, is_apply = self._kernel, self._called == getattr(self._kernel, "apply", None)
        origin = getattr(kernel, "_init_fn", kernel)  # of a custom operator
        module, name = str(getattr(origin, "__module__", "")), str(getattr(origin, "__name__", ""))
        has_name = shipping.is_importable(module) and getattr(sys.modules[module], name, None) is kernel
        if has_name and (kernel is self._called or is_apply):
            return [f"from {module} import {name}", f"kernel = {name}{'.apply' * is_apply}"]
        imports = [f"import {name}" for name in shipping.imports_of(self._scope) if _may_register(name)]
        if name_in_torch := public_name(self._called):
            return [*imports, f"kernel = {name_in_torch}"]
        with suppress(Exception):
            (path := self._folder / "kernel.pickle").write_bytes(shipping.dumps(self._called, self._scope))
            note = (
                "# The kernel cannot be imported by name. What it does not import stays as it was when it was checked."
            )
            return [*imports, "import pickle", note, f"kernel = pickle.load(open({str(path)!r}, 'rb'))"]
        return ["kernel = ...  # It can be neither imported nor pickled: put it here."]


def _may_register(module: str) -> bool:
    return module.partition(".")[0] not in {*sys.stdlib_module_names, "torch", "opinfo", "pytest", "_pytest"}
