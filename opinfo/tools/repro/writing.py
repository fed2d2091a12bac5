"""Write a failing sample as a script that needs only torch and the backend, and that fails while the fault is there."""

import re
from itertools import chain
from pathlib import Path

from opinfo.backend import Backend
from opinfo.comparison.findings import Finding, NotRefused
from opinfo.loading import is_bundled
from opinfo.tools.repro import registering
from opinfo.tools.repro.candidate import Candidate, prepare
from opinfo.tools.repro.script import Script
from opinfo.worker.host import Host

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
    **dict.fromkeys(["ALL", "AREAS", "BOOL", "COMPLEX", "FLOATS", "HALVES", "INTS"], frozenset()),
)
backend = runpy.run_path({path!r})[{name!r}]()
backend.setup()
context = backend.context()
context.__enter__()"""


def setup_lines(backend: Backend, path: Path | None) -> str:
    if backend.script is not None:
        return backend.script
    methods = ("setup", "context", "run", "get_rng_state", "memory_allocated")
    own = [name for name in methods if getattr(type(backend), name) is not getattr(Backend, name)]
    if path is None or not own:
        return ""
    return _LOAD_ADAPTER.format(path=str(path), name=type(backend).__name__) + ("\nrun = backend.run" * ("run" in own))


def write(host: Host, candidate: Candidate, finding: Finding, adapter: Path | None) -> str:
    """Runs in a worker."""
    prepared = prepare(host, candidate)
    assert prepared is not None
    setup = setup_lines(host.backend, adapter)
    script = Script(prepared[2], host.backend, setup)
    write_body(script, finding)
    body = "\n".join(filter(None, [*script.definitions.lines.values(), "\n" + "\n".join(script.lines)]))
    table = host.tables[candidate.record].path
    own = [
        path
        for path in (adapter, table.with_name("__init__.py"), table)
        if path and path.exists() and not is_bundled(path)
    ]
    is_custom = re.search(r"\btorch\.ops\.(?!aten\.)", body)
    # An adapter with no setup may still import the extension that provides its device.
    repeated = [path for path in own if (not setup if path == adapter else is_custom)]
    text = "\n".join(filter(None, [*chain.from_iterable(map(registering.statements, repeated)), setup, body])) + "\n"
    imports = text + (adapter.read_text(encoding="utf-8-sig") if adapter in own and adapter else "")
    folders = [Path.cwd(), *(path.parent for path in own)] if own else []
    return "\n".join(["import torch", *registering.search_path(imports, folders), text])


def write_body(script: Script, finding: Finding) -> None:
    sample, record = script.sample, script.record
    if finding.outcome == "fallback":
        script.definitions.lines["warnings"] = "import warnings"
        pattern = f"(?is).*({script.backend.fallback_warning})"
        script.add("torch.set_warn_always(True)", f'warnings.filterwarnings("error", {pattern!r})')
    sample.check.write_place(script)
    if isinstance(finding, NotRefused):
        script.add("try:", f"    {script.call()}", "except Exception as error:", '    print("refused:", error)')
        return script.add("else:", '    raise AssertionError("the call must be refused")')
    if finding.outcome == "mismatch" and (record.check or record.invariants):
        script.add(*(f"{name}_before = {name}.detach().cpu().clone()" for name in script.operands))
    if record.random:
        script.add(f"torch.manual_seed({sample.inputs.seed})")
    sample.check.write_run(script)
    if finding.outcome == "mismatch":
        sample.check.write_assertion(script, finding)
    elif finding.stage == "readback":
        script.add(*(f"{each}.cpu()" for each in script.outputs() + script.names))
    elif finding.stage == "release":
        script.add(f"del {', '.join(['result', *script.names])}")
