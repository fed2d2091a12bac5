"""torch.compile with any registered compiler: `--backend compile:NAME`, or `compile:NAME:DEVICE`."""

import logging
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opinfo import Compiler, Fallback, Unavailable

from .cpu import Cpu
from .cuda import Cuda
from .xpu import Xpu

_RAN_EAGERLY = "the call was not compiled: torch.compile is disabled, or reached its recompile limit"
_SCRIPT = """
def run(function, tensors):
    return torch.compile(function, backend={compiler!r}, fullgraph=True, dynamic=False)(*tensors)"""
_DYNAMIC_SCRIPT = """
def compile_dynamic(function, tensors, dims):
    compiled = torch.compile(function, backend={compiler!r}, fullgraph=True, dynamic=False)

    def program(*tensors):
        for tensor, own in zip(tensors, dims):
            torch._dynamo.maybe_mark_dynamic(tensor, own)
        return compiled(*tensors)

    return program"""


class TorchCompile(Compiler):
    name = "compile"
    _is_new = False  # whether the last program has yet to be captured

    def __init__(self, argument: str = "") -> None:
        self.compiler, _, device = argument.partition(":")
        self.device = device or "cpu"
        self.name = re.sub(r"\W", "_", f"{self.name}:{argument}".rstrip(":"))

    @property
    def bad_indices(self) -> str:  # type: ignore[override]
        return {"cuda": Cuda, "xpu": Xpu}.get(self.device.partition(":")[0], Cpu).bad_indices

    def setup(self) -> None:
        import torch._dynamo

        if self.device.startswith("cuda"):
            Cuda().setup()
        known = torch._dynamo.list_backends(exclude_tags=())
        if self.compiler not in known:
            raise Unavailable(f"write compile:NAME with one of {', '.join(known)}")
        self._build = torch._dynamo.lookup_backend(self.compiler)
        torch.compile(abs, backend=self._compile_graph)  # raises where this torch cannot compile on this Python
        # It logs a traceback for every error row.
        logging.getLogger("torch._subclasses.fake_tensor").disabled = True
        self.script = _SCRIPT.format(compiler=self.compiler)
        self.dynamic_script = _DYNAMIC_SCRIPT.format(compiler=self.compiler)

    def describe(self) -> dict[str, str]:
        if not self.device.startswith("cuda"):
            return Cpu().describe()
        gpu = Cuda()
        gpu.device = self.device
        return gpu.describe()

    def compile(self, function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> Callable[..., Any]:
        is_compiling = torch._dynamo.is_compiling

        def flagged(*tensors: torch.Tensor) -> tuple[Any, bool]:
            return function(*tensors), is_compiling()

        # Every program has the same Python code, and would count towards one recompile limit.
        torch._dynamo.reset()
        compiled = torch.compile(flagged, backend=self._compile_graph, fullgraph=True, dynamic=False)

        def call(*tensors: torch.Tensor) -> Any:
            self.stage("capture" if self._is_new else "call")
            try:
                returned, was_compiled = compiled(*tensors)
            except torch._dynamo.exc.TorchDynamoException as error:
                raise _explained(error) from error
            except Exception as error:
                if re.search("RecompileLimit|found no compiled frames", repr(error)):
                    raise Fallback(_RAN_EAGERLY) from error
                raise
            self._is_new = False
            if not was_compiled:
                raise Fallback(_RAN_EAGERLY)
            return returned

        self._is_new = True
        return call

    def compile_dynamic(
        self, function: Callable[..., Any], tensors: Sequence[torch.Tensor], dims: Sequence[Sequence[int]]
    ) -> Callable[..., Any]:
        program = self.compile(function, tensors)

        def call(*tensors: torch.Tensor) -> Any:
            for tensor, own in zip(tensors, dims, strict=True):
                torch._dynamo.maybe_mark_dynamic(tensor, own)
            return program(*tensors)

        return call

    def _compile_graph(self, graph: torch.fx.GraphModule, examples: list[torch.Tensor]) -> Any:
        self.compilations += 1
        self.stage("compile")
        compiled = self._build(graph, examples)
        self.stage("call")
        return compiled


def _explained(error: Exception) -> Exception:
    """Dynamo's first line often leaves out the cause, and it reports an error of the traced code as a graph break."""
    text = str(error)
    if cause := getattr(error, "inner_exception", None):
        diagnostic = re.search(r"error: .*", str(cause))
        return RuntimeError(f"{type(cause).__name__}: {diagnostic[0] if diagnostic else cause}")
    if refusal := re.search(r"(?:raised exception|: got) (\w+(?:Error|Exception)\(.*)", text):
        return RuntimeError(refusal[1])
    if isinstance(error, torch._dynamo.exc.Unsupported):
        return Fallback(f"graph break: {text.strip().splitlines()[0]}")
    return RuntimeError(text)
