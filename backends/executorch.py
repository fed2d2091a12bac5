"""ExecuTorch: export, lower and run, on the portable kernels or, given a partitioner, on a delegate."""

import io
import logging
import operator
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from typing import Any

import torch

from opinfo import Compiler, Fallback, Unavailable


class ExecuTorch(Compiler):
    name = "executorch"
    batch_size = 64
    # A program takes contiguous inputs, returns new tensors and has no backward.
    layouts = ("contiguous",)
    calls = ("function",)
    has_views = False
    unsupported_error = (
        rf"{Compiler.unsupported_error}|Missing operator|Missing out variants|not Aten Canonical|Unhandled dtype"
    )
    preload = ("executorch.exir",)

    # The name under which the delegate's runtime registers itself.
    runtime: str | None = None

    def partitioner(self) -> Any:
        """A new partitioner, which must delegate the whole of a call. None keeps to the portable kernels."""
        return None

    def setup(self) -> None:
        try:
            from executorch.runtime import Runtime
        except ImportError as error:
            raise Unavailable(f"{error}; `pip install 'opinfo[executorch]'`") from error
        registered = Runtime.get().backend_registry.registered_backend_names
        if self.runtime and self.runtime not in registered:
            raise Unavailable(f"this ExecuTorch was built without {self.runtime}; it has {', '.join(registered)}")
        self.partitioner()
        logging.disable(logging.WARNING)

    def describe(self) -> dict[str, str]:
        from importlib.metadata import version

        return {"device": self.runtime or "portable kernels", "executorch": version("executorch")}

    def compile(self, function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> Callable[..., Any]:
        from executorch.exir import to_edge_transform_and_lower
        from executorch.runtime import Runtime
        from torch.utils._pytree import tree_unflatten

        self.stage("export")
        self._undelegated = None
        exported = torch.export.export(_Module(function), tuple(tensors))

        self.stage("lower")
        partitioner = self.partitioner()
        edge = to_edge_transform_and_lower(exported, partitioner=partitioner and [partitioner])
        if partitioner:
            self._undelegated = _undelegated(edge.exported_program().graph)
        buffer = edge.to_executorch().buffer

        self.stage("load")
        with _runtime_log():
            program = Runtime.get().load_program(buffer)
            program.load_method("forward")
        results = exported.call_spec.out_spec

        def call(*tensors: torch.Tensor) -> Any:
            with _runtime_log():
                outputs = program.load_method("forward").execute(tensors)
            # Inputs that the program changed come first.
            return tree_unflatten(outputs[len(outputs) - results.num_leaves :], results)

        return call

    def fallback(self, warnings: Sequence[str]) -> str | None:
        return self._undelegated


class _Module(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *tensors: torch.Tensor) -> Any:
        return self.function(*tensors)


def _undelegated(graph: torch.fx.Graph) -> str | None:
    """Evidence of work outside the delegate. With no delegate at all, there is nothing of it to run."""
    targets = [node.target for node in graph.nodes if node.op == "call_function" and node.target != operator.getitem]
    left = sorted({getattr(target, "__name__", str(target)) for target in targets} - {"executorch_call_delegate"})
    evidence = f"not delegated: {', '.join(left) or 'the call computes nothing'}"
    if not any(node.op == "get_attr" for node in graph.nodes):
        raise Fallback(evidence)
    outputs = graph.output_node().args[0]
    assert isinstance(outputs, Sequence)
    return evidence if left or any(getattr(node, "op", None) != "call_function" for node in outputs) else None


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
