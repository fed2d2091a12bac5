"""Write a failing sample as a script that needs only torch and the backend, and that fails while the fault is there."""

from pathlib import Path

from opinfo.backend import Backend
from opinfo.isolation.host import Host
from opinfo.outcomes import Fault
from opinfo.repro.draft import Draft, sample_of
from opinfo.repro.fault_source import FaultSource

# For an adapter that gives no `script`: the adapter's own file, with a stand-in for the names it takes from opinfo.
_LOAD_ADAPTER = """\
import contextlib, runpy, sys, types

class Backend:
    setup = stage = lambda self, *args: None
    context = lambda self: contextlib.nullcontext()
    compile = lambda self, function, tensors: function
    run = lambda self, function, tensors: self.compile(function, tensors)(*tensors)
    fallback_warning = unsupported_error = ""

sys.modules["opinfo"] = types.SimpleNamespace(
    Backend=Backend, Compiler=Backend, Unavailable=RuntimeError, Fallback=RuntimeError,
    **dict.fromkeys(["ALL", "BOOL", "COMPLEX", "FLOATS", "HALVES", "INTS"], frozenset()),
)
backend = runpy.run_path({path!r})[{name!r}]()
backend.setup()
context = backend.context()
context.__enter__()"""


def _setup_lines(backend: Backend, path: Path | None) -> str:
    if backend.script is not None:
        return backend.script
    own = [name for name in ("setup", "context", "run") if getattr(type(backend), name) is not getattr(Backend, name)]
    if path is None or not own:
        return ""
    return _LOAD_ADAPTER.format(path=str(path), name=type(backend).__name__) + ("\nrun = backend.run" * ("run" in own))


def write(host: Host, draft: Draft, fault: Fault, adapter: Path | None) -> str:
    """Runs in a worker. A wrong result is computed once more, to learn which element to assert on."""
    made = sample_of(host, draft)
    assert made is not None
    runner, reference, sample = made
    if fault.outcome == "mismatch":
        runner.check_one(sample, reference)
    setup = _setup_lines(host.backend, adapter)
    script = FaultSource(sample, host.backend, setup)
    script.body(fault)
    parts = ["import torch", setup, *script.definitions.lines.values(), "\n" + "\n".join(script.lines)]
    return "\n".join(filter(None, parts)) + "\n"
