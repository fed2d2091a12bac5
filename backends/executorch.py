"""ExecuTorch: export, lower and run, on the portable kernels or, given a partitioner, on a delegate."""

import io
import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from typing import Any

import torch

from opinfo import Compiler, Fallback, Unavailable

from ._covered import CORE_ATEN

_DELEGATE, _NOTHING = "executorch_call_delegate", "not delegated at all"
_SCRIPT = """\
from importlib import import_module
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime

def run(function, tensors):
    unnamed = lambda result: tuple(result) if isinstance(result, tuple) else result
    module = type("Call", (torch.nn.Module,), {{"forward": lambda self, *tensors: unnamed(function(*tensors))}})()
    exported = torch.export.export(module, tuple(tensors))
    partitioner = {partitioner}
    lowered = to_edge_transform_and_lower(exported, partitioner=partitioner).to_executorch()
    assert not (partitioner and lowered.executorch_program.execution_plan[0].operators), "not delegated"
    program, results = Runtime.get().load_program(lowered.buffer), exported.call_spec.out_spec
    return results.unflatten(program.load_method("forward").execute(tensors)[-results.num_leaves :])"""


class ExecuTorch(Compiler):
    name = "executorch"
    covered = CORE_ATEN
    batch_size = 64
    # A program takes contiguous inputs, returns new tensors and has no backward.
    layouts = ("contiguous",)
    calls = ("function",)
    has_views = False
    areas = ()
    unsupported_error = (
        rf"{Compiler.unsupported_error}|Missing operator|Missing out variants|not in Core ATen|Unhandled dtype"
    )
    preload = ("executorch.exir",)

    # The name under which the delegate's runtime registers itself.
    runtime: str | None = None
    _fallbacks: Sequence[str | None] = ()

    def partitioner(self) -> Any:
        """A new partitioner, which must delegate the whole of a call. None keeps to the portable kernels."""
        return None

    def setup(self) -> None:
        try:
            from executorch.runtime import Runtime
        except ImportError as error:
            raise Unavailable(f"{error}; `pip install executorch`") from error
        registered = Runtime.get().backend_registry.registered_backend_names
        if self.runtime and self.runtime not in registered:
            raise Unavailable(f"this ExecuTorch was built without {self.runtime}; it has {', '.join(registered)}")
        kind = type(self.partitioner())
        made = f"[import_module({kind.__module__!r}).{kind.__name__}()]" if self.partitioner() else None
        self.script = self.script or _SCRIPT.format(partitioner=made)
        # It logs a traceback for every error row.
        logging.getLogger("torch._subclasses.fake_tensor").disabled = True

    def describe(self) -> dict[str, str]:
        from importlib.metadata import version

        return {"device": self.runtime or "portable kernels", "executorch": version("executorch")}

    def compile(self, function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> Callable[..., Any]:
        from executorch.exir import to_edge_transform_and_lower
        from executorch.runtime import Runtime
        from torch._export.verifier import SpecViolationError
        from torch.utils._pytree import tree_leaves

        self.stage("export")
        self._fallbacks = ()
        exported = torch.export.export(_Module(function), tuple(tensors))
        results = exported.call_spec.out_spec

        self.stage("lower")
        partitioner = self.partitioner()
        try:
            edge = to_edge_transform_and_lower(exported, partitioner=partitioner and [partitioner])
        except SpecViolationError as error:  # how the Edge dialect refuses a call, which an error row must accept
            raise RuntimeError(str(error)) from error
        if partitioner:
            by_call = _as_results(edge.exported_program().graph.output_node().args[0], results)
            self._fallbacks = [_outside_delegate(tree_leaves(outputs)) for outputs in by_call]
            # What the portable kernels make of a call says nothing about the delegate.
            if len(by_call) == 1 and str(self._fallbacks[0]).startswith(_NOTHING):
                raise Fallback(self._fallbacks[0])
        buffer = edge.to_executorch().buffer

        self.stage("load")
        with _runtime_log():
            program = Runtime.get().load_program(buffer)
            program.load_method("forward")

        def call(*tensors: torch.Tensor) -> Any:
            with _runtime_log():
                return _as_results(program.load_method("forward").execute(tensors), results)

        return call

    def fallback_of(self, position: int) -> str | None:
        return self._fallbacks[position] if self._fallbacks else None


class _Module(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *tensors: torch.Tensor) -> Any:
        # A program cannot return torch's named tuples, such as `max` gives.
        return [tuple(result) if isinstance(result, tuple) else result for result in self.function(*tensors)]


def _as_results(outputs: Sequence[Any], results: Any) -> Any:
    """A program's outputs are flat, and start with the inputs that it changed."""
    return results.unflatten(list(outputs)[len(outputs) - results.num_leaves :])


def _outside_delegate(outputs: Sequence[Any]) -> str | None:
    """Evidence that the delegate does not do all the work for these outputs."""
    pending = [output for output in outputs if isinstance(output, torch.fx.Node)]
    nodes = set()
    while pending:
        if (node := pending.pop()) not in nodes:
            nodes.add(node)
            pending += node.all_input_nodes
    names = {getattr(node.target, "__name__", str(node.target)) for node in nodes if node.op == "call_function"}
    left = ", ".join(sorted(names - {_DELEGATE, "getitem"}))
    if _DELEGATE not in names:
        return f"{_NOTHING}: {left or 'the call computes nothing'}"
    return f"not delegated: {left}" if left else None


class _Echo(io.StringIO):
    """Keeps what is written, and passes it on so that it also survives a crash."""

    def __init__(self) -> None:
        super().__init__()
        self._original = sys.stderr

    def write(self, text: str) -> int:
        self._original.write(text)
        return super().write(text)


@contextmanager
def _runtime_log() -> Iterator[None]:
    """The runtime raises a bare error code, and logs the cause."""
    log = _Echo()
    try:
        with redirect_stderr(log):
            yield
    except RuntimeError as error:
        causes = [re.sub(r"^\[.*?\] ", "", line) for line in log.getvalue().splitlines()]
        cause = next((line for line in causes if "Missing operator" in line), "; ".join(causes[:2]))
        raise RuntimeError(f"{cause} ({error})") from error
