"""Write a failing sample as a script that needs only torch and the backend, and that fails while the fault is there."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch

from opinfo import dtypes
from opinfo.backend import Backend
from opinfo.checking.judge import Fault
from opinfo.checking.sample import Sample
from opinfo.checking.tolerance import to_array
from opinfo.isolation.host import Host
from opinfo.repro.draft import Draft, sample_of
from opinfo.repro.shrink import counting
from opinfo.sampling.forms import is_method_only
from opinfo.sampling.inputs import GUARD, Stored
from opinfo.source import Code, Definitions, literal

_INLINE = 16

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


def _shortest(values: torch.Tensor) -> Any:
    """Nested lists, with no more digits than the dtype keeps."""
    if values.dtype in (torch.float32, *dtypes.HALVES):
        exact = to_array(values)
        for digits in (3, 5, 9):
            rounded = np.array([float(f"{value:.{digits}g}") for value in exact.flat]).reshape(exact.shape)
            if np.array_equal(to_array(torch.from_numpy(rounded).to(values.dtype)), exact, equal_nan=True):
                return rounded.tolist()
    return values.tolist()


def _host_tensor(values: torch.Tensor) -> str:
    shape, dtype, array = tuple(values.shape), values.dtype, to_array(values)
    if not values.numel():
        return f"torch.empty({shape}, dtype={dtype})"
    if values.numel() > _INLINE and np.array_equal(array, counting(shape)):
        return f"(torch.arange({values.numel()}) % 97 + 1).reshape({shape}).to({dtype})"
    if values.numel() > 2 and np.array_equal(array, np.full(shape, array.flat[0]), equal_nan=dtype in dtypes.INEXACT):
        return f"torch.full({shape}, {literal(_shortest(values.flatten()[0]))}, dtype={dtype})"
    return f"torch.tensor({literal(_shortest(values))}, dtype={dtype})"


class _Script:
    def __init__(self, sample: Sample, backend: Backend, setup: str) -> None:
        self.sample, self.device, self.record = sample, backend.device, sample.inputs.record
        self.backend, self.has_run = backend, bool(re.search(r"^(def )?run\b", setup, re.MULTILINE))
        self.definitions = Definitions()
        self.lines: list[str] = []
        self.operands = [f"x{i}" for i in range(len(sample.operands))] if len(sample.operands) != 1 else ["x"]
        stem = "out" if sample.way.form == "out" else "grad"
        self.extras = [f"{stem}{i}" for i in range(len(sample.extras))] if len(sample.extras) != 1 else [stem]
        self.names, self.stored = self.operands + self.extras, [*sample.operands, *sample.extras]

    def tensor(self, name: str, stored: Stored) -> None:
        move = "" if stored.on_cpu or self.device == "cpu" else f".to({self.device!r})"
        if (geometry := stored.geometry) is None:
            self.lines.append(f"{name} = {_host_tensor(stored.values)}{move}")
            return
        if geometry.buffer_size <= 4 * _INLINE or geometry.conj:
            self.lines.append(f"{name}_base = {_host_tensor(stored.buffer)}{move}")
        else:
            kept = tuple(size if stride else 1 for size, stride in zip(geometry.shape, geometry.strides, strict=True))
            values = _host_tensor(stored.values[tuple(map(slice, kept))])
            self.lines += [
                f"{name}_base = torch.full(({geometry.buffer_size},), {GUARD}, dtype={stored.buffer.dtype})",
                f"{name}_base.as_strided({kept}, {geometry.strides}, {geometry.offset}).copy_({values})",
                *([f"{name}_base = {name}_base{move}"] if move else []),
            ]
        self.view(name, f"{name}_base", stored)

    def view(self, name: str, base: str, stored: Stored) -> None:
        assert (g := stored.geometry)
        self.lines.append(f"{name} = {base}.as_strided({g.shape}, {g.strides}, {g.offset}){'.conj()' * g.conj}")

    def place(self) -> None:
        for name, stored in zip(self.names, self.stored, strict=True):
            if name == "out" and self.sample.way.call == "out_overlap":
                self.view(name, f"{self.operands[0]}_base", stored)
            else:
                self.tensor(name, stored)
        self.lines += [f"{self.operands[index]}.requires_grad_()" for index in self.sample.requires_grad]

    def arguments(self, tensors: list[str], device: str) -> list[str]:
        args, kwargs = self.sample.inputs.bind(list(map(Code, tensors)), device)
        expression = self.definitions.expression
        return [*map(expression, args), *(f"{key}={expression(value)}" for key, value in kwargs.items())]

    def call(self, operands: list[str]) -> str:
        sample, record = self.sample, self.record
        words = self.arguments(operands, self.device)
        if sample.way.form == "out":
            words.append(f"out={self.extras[0] if len(self.extras) == 1 else literal(tuple(map(Code, self.extras)))}")
        if (
            record.op is None
            and sample.way.form not in ("method", "operator", "inplace")
            and not is_method_only(record)
        ):
            name = f"torch.{record.name}"
        else:
            name = self.definitions.expression(sample.function)
        text = f"{name}({', '.join(words)})"
        if name.startswith("torch.Tensor."):
            text = f"{words[0]}.{name.removeprefix('torch.Tensor.')}({', '.join(words[1:])})"
        passed = ", ".join(operands + (self.extras if sample.way.form == "out" else []))
        return f"run(lambda {passed}: {text}, [{passed}])" if self.has_run else text

    def run(self) -> None:
        sample, decoy = self.sample, []
        if sample.decoy:
            others = [f"other{index}" for index in range(len(self.operands))]
            for name, stored in zip(others, sample.decoy.operands, strict=True):
                self.tensor(name, stored)
            decoy = [self.call(others)]
        if self.record.random:
            self.lines.append(f"torch.manual_seed({sample.inputs.seed})")
        self.lines += [*decoy, f"result = {self.call(self.operands)}", *decoy]
        if sample.requires_grad:
            outputs = f"{self.definitions.expression(self.record.grad_of)}(result)" if self.record.grad_of else "result"
            if sample.differentiated != [0] or self.record.grad_of or self.has_several:
                self.lines.append(f"outputs = torch.utils._pytree.tree_flatten({outputs})[0]")
                pairs = f"zip([outputs[i] for i in {list(sample.differentiated)}], [{', '.join(self.extras)}])"
                self.lines.append(f"torch.autograd.backward(*zip(*[(o, g) for o, g in {pairs} if o.requires_grad]))")
            else:
                self.lines.append(f"result.backward({self.extras[0]})")

    @property
    def has_several(self) -> bool:
        return self.sample.expected is not None and self.sample.expected.cpu.structure.startswith("(")

    def outputs(self) -> list[str]:
        """An expression for each of the result's leaves."""
        if not self.has_several or self.sample.expected is None:
            return ["result"]
        mutated = [self.operands[index] for index in self.sample.inputs.mutated]
        count = len(self.sample.expected.cpu.leaves) - len(mutated)
        if mutated and count == 1:
            return ["result", *mutated]
        is_flat = (
            self.sample.expected.cpu.structure.count("(") == 1 and "None" not in self.sample.expected.cpu.structure
        )
        flat = "result" if is_flat else "[t for t in torch.utils._pytree.tree_flatten(result)[0] if t is not None]"
        return [f"{flat}[{index}]" for index in range(count)] + mutated

    def on_host(self, function: Any) -> str:
        """A record's `check` or `invariants`, applied as opinfo applies them."""
        widen = ".to(torch.promote_types({0}.dtype, torch.float64) if {0}.is_floating_point() or {0}.is_complex() else {0}.dtype)"
        suffix = widen if self.record.accuracy != "exact" and function is self.record.invariants else ""
        outputs = [f"{each}.cpu(){suffix.format(each)}" for each in self.outputs()]
        hosts = [f"{name}_before{suffix.format(name)}" for name in self.operands]
        result = literal(tuple(map(Code, outputs))) if self.has_several else outputs[0]
        return f"{self.definitions.expression(function)}({', '.join([result, *self.arguments(hosts, 'cpu')])})"

    def check(self, fault: Fault) -> None:
        sample, message, expected = self.sample, fault.message.partition("\n")[0], self.sample.expected
        assert expected is not None
        number = re.match(r"output (\d+)|gradient of operand (\d+)", message)
        output = int(number[1]) if number and number[1] else 0
        is_gradient = message.startswith("gradient")
        subject = f"{self.operands[int(number[2])]}.grad" if number and is_gradient else self.outputs()[output]
        wrong = (sample.gradient if is_gradient and sample.gradient else expected).last_wrong
        if "elements differ" in message and wrong:
            if message.startswith("invariant"):
                subject = f"torch.utils._pytree.tree_flatten({self.on_host(self.record.invariants)})[0][{wrong.output}]"
            elif "Tensor" not in expected.cpu.structure:
                subject = f"torch.tensor({subject}, dtype={expected.cpu.leaves[output].dtype})"
            element = f"{subject}.cpu(){list(wrong.index) if wrong.index else ''}.item()"
            self.lines.append(f"got, expected = {element}, {literal(wrong.expected)}")
            self.lines.append(
                f'assert {_agreement(wrong.expected, wrong.allowed)}, f"got {{got}}, expected {{expected}}"'
            )
        elif kind := re.search(r"(shape|dtype) is .*, expected (.*)", message):
            self.lines.append(f"assert {subject}.{kind[1]} == {kind[2]}, {subject}.{kind[1]}")
        elif "share memory" in message:
            other = (
                self.operands[int(index[1])] if (index := re.search(r"operand (\d+)", message)) else self.extras[output]
            )
            relation = "!=" if "must not" in message else "=="
            self.lines.append(f"assert {subject}.untyped_storage()._cdata {relation} {other}.untyped_storage()._cdata")
        elif "changed the strides" in message:
            outs = zip(self.extras, sample.extras, strict=True)
            self.lines += [f"assert {n}.stride() == {s.geometry.strides}, {n}.stride()" for n, s in outs if s.geometry]
        elif "strides" in message:
            strides = (
                f"tuple(s if n > 1 else 0 for n, s in zip(t.shape, t.stride())) for t in [{', '.join(self.outputs())}]"
            )
            self.lines.append(f"strides = [{strides}]\nassert strides == {sample.strides}, strides")
        elif message.startswith("the call"):
            self.unchanged(message)
        elif "seed" in message or "in a row" in message:
            self.reseed(message)
        elif "check" in message or "valid answer" in message:
            self.lines.append(f"assert {self.on_host(self.record.check or self.record.invariants)} is not False")
        elif "is on" in message:
            self.lines.append(f"assert {subject}.device.type == {message.rpartition(' ')[2].partition(':')[0]!r}")
        else:
            count = len(expected.cpu.leaves) - len(self.sample.inputs.mutated) * self.has_several
            self.lines.append(f"assert len(torch.utils._pytree.tree_flatten(result)[0]) == {count}, result")

    def unchanged(self, message: str) -> None:
        found = re.search(r"operand (\d+)", message)
        for index in [int(found[1])] if found else range(len(self.operands), len(self.names)):
            name, geometry = self.names[index], self.stored[index].geometry
            self.lines.append(
                f"before, after = {_host_tensor(self.stored[index].buffer)}, {name}{'_base' * bool(geometry)}.cpu()"
            )
            if geometry and "outside" in message:
                view = f"as_strided({geometry.shape}, {geometry.strides}, {geometry.offset})"
                self.lines.append(f"before.{view}.copy_(after.{view})  # the view itself may change")
            self.lines.append("torch.testing.assert_close(after.detach(), before, rtol=0, atol=0, equal_nan=True)")

    def reseed(self, message: str) -> None:
        seed = self.sample.inputs.seed + ("different seeds" in message)
        self.lines.append(f"first = {self.outputs()[0]}.cpu().clone()")
        self.lines += [] if "in a row" in message else [f"torch.manual_seed({seed})"]
        self.lines.append(f"result = {self.call(self.operands)}")
        self.lines.append(
            f"assert {'' if 'same seed' in message else 'not '}torch.equal({self.outputs()[0]}.cpu(), first)"
        )

    def body(self, fault: Fault) -> None:
        if fault.outcome == "fallback":
            self.definitions.lines["warnings"] = "import warnings"
            pattern = f"(?is).*({self.backend.fallback_warning})"
            self.lines += ["torch.set_warn_always(True)", f'warnings.filterwarnings("error", {pattern!r})']
        self.place()
        if fault.outcome == "mismatch" and (self.record.check or self.record.invariants):
            self.lines += [f"{name}_before = {name}.detach().cpu().clone()" for name in self.operands]
        if self.sample.expected is None and fault.outcome == "no_error":
            self.lines += ["try:", f"    {self.call(self.operands)}", "except Exception as error:"]
            self.lines += [
                '    print("refused:", error)',
                "else:",
                '    raise AssertionError("the call must be refused")',
            ]
            return
        self.run()
        if fault.outcome == "mismatch":
            self.check(fault)
        elif fault.stage == "readback":
            self.lines += [f"{each}.cpu()" for each in self.outputs() + self.names]


def _agreement(expected: complex, allowed: float) -> str:
    if expected != expected:
        return "got != got"
    if expected == 0 and isinstance(expected, float) and not allowed:
        return "repr(got) == repr(expected)"  # the sign of the zero may be the point
    return f"abs(got - expected) <= {allowed:.3g}" if 0 < allowed < math.inf else "got == expected"


def write(host: Host, draft: Draft, fault: Fault, adapter: Path | None) -> str:
    """Runs in a worker. A wrong result is computed once more, to learn which element to assert on."""
    made = sample_of(host, draft)
    assert made is not None
    runner, reference, sample = made
    if fault.outcome == "mismatch":
        runner.check_one(sample, reference)
    setup = _setup_lines(host.backend, adapter)
    script = _Script(sample, host.backend, setup)
    script.body(fault)
    parts = ["import torch", setup, *script.definitions.lines.values(), "\n" + "\n".join(script.lines)]
    return "\n".join(filter(None, parts)) + "\n"
