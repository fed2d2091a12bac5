"""The interface between opinfo and somewhere to run a sample."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from operator import attrgetter
from types import MappingProxyType
from typing import Any, Literal

import torch

from opinfo.areas import AREAS
from opinfo.table.dtypes import ALL

_NO_CONTEXT = nullcontext()


class Backend:
    """Subclass this and set `name` and `device`; everything else has a default. See docs/backends.md."""

    name: str
    device: str

    # What it can hold and how it can be called. Layouts and calls are names or globs; none means all.
    dtypes: Collection[torch.dtype] = ALL
    layouts: Sequence[str] = ()
    calls: Sequence[str] = ()
    # Which of `AREAS` it has. None leaves that to `areas_of`.
    areas: Collection[str] | None = None
    # Whether results hold values, and whether they share memory and have strides as they do in eager.
    has_data = True
    has_views = True
    # Whether it gets only a few derived samples of each row, unless `--all-samples` is given.
    few_samples = False

    # Regular expressions, searched without regard to case.
    fallback_warning = r"fall(s|ing)? ?back.*\bcpu\b|\bcpu fallback"
    unsupported_error = r"not (currently |yet )?implemented|no kernel"
    # Without data: the errors that say that the result depends on values.
    needs_data_error = r"data.dependent"

    # Exception types, beside torch's own, with which it rejects bad arguments.
    refusals: tuple[type[Exception], ...] = ()
    # What its kernels do with an index that is out of range.
    bad_indices: Literal["raise", "assert", "abort", "unchecked"] = "raise"

    # Properties of the device's arithmetic.
    flushes_subnormals = False
    int64_bits: Literal[32, 64] = 64
    # By operator, the absolute error that the platform's specification allows.
    absolute_errors: Mapping[str, float] = MappingProxyType({})
    # By operator, what its autocast is documented to cast to. Empty leaves it to what torch documents for the device.
    autocast: Mapping[str, Literal["lower", "float32"]] = MappingProxyType({})

    # Seconds that one sample may take, unless `--case-timeout` says otherwise.
    timeout: float = 60
    # Whether a bundled backend runs when none is named.
    by_default = False
    # The operators that its expectations were recorded for, which `opinfo list --covered-by` prints. None means all.
    covered: Collection[str] | None = None
    # Whether this is the very code that computes the reference, which agreeing with proves nothing.
    is_reference = False
    # Slow modules that `setup` imports and that survive a fork. After a crash they are imported once, for all later
    # processes.
    preload: Sequence[str] = ()
    # For `opinfo repro`: Python lines that set this backend up without opinfo. They may define `run`, as below.
    script: str | None = None

    def setup(self) -> None:
        """Import the extension, or raise `Unavailable`. Runs once in each process that runs samples."""

    def context(self) -> AbstractContextManager[Any]:
        """Entered around all that runs on this backend, backward included, and never around the reference."""
        return _NO_CONTEXT

    def describe(self) -> dict[str, str]:
        """The device's name under "device", and versions. They go in the header, and `when` can test them."""
        return {"device": self.device}

    def run(self, function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> Any:
        """Make a sample's call."""
        return function(*tensors)

    def seed(self, seed: int) -> None:
        # The former also leaves a note for each device that has not started, which takes longer than a sample.
        (torch.manual_seed if self.device != "cpu" else torch.default_generator.manual_seed)(seed)

    def get_rng_state(self) -> Any:
        """What `set_rng_state` takes to bring the device's generator back to where it is now. None if it cannot."""
        # With a `seed` of its own, it may have a generator that torch does not know.
        return self._ask_torch("get_rng_state") if type(self).seed is Backend.seed else None

    def set_rng_state(self, state: Any) -> None:
        self._ask_torch("set_rng_state", state)

    def memory_allocated(self) -> int | None:
        """The bytes that the device's tensors and kernels hold now. None if it does not say."""
        allocated: int | None = self._ask_torch("memory_allocated")
        return allocated

    def _ask_torch(self, method: str, *args: Any) -> Any:
        path = torch_function_for(self.device, method)
        # Only a kind of device that can have several takes an argument that says which.
        which = [self.device] if torch.device(self.device).index else []
        return path and attrgetter(path)(torch)(*args, *which)

    def is_unsupported(self, error: Exception) -> bool:
        """Whether an exception means "not implemented" rather than a fault or a refusal of bad arguments."""
        return isinstance(error, NotImplementedError) or bool(re.search(self.unsupported_error, str(error), re.I))

    def fallback(self, warnings: Sequence[str]) -> str | None:
        """Evidence that the call just made ran on the CPU, given the warnings that it gave."""
        for warning in warnings:
            if re.search(self.fallback_warning, warning, re.I):
                return warning
        return None


class Compiler(Backend):
    """A backend that must build a program before it can run a call. See docs/compilers.md."""

    device = "cpu"
    few_samples = True
    # The most calls that go into one program.
    batch_size = 32
    # For a whole program.
    timeout = 300
    # If a program may compile itself again for other sizes: how many times this backend has compiled.
    compilations = 0
    # For `opinfo repro`, beside `script`: Python lines that define `compile_dynamic`.
    dynamic_script = ""

    def compile(self, function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> Callable[..., Any]:
        """What to call in place of `function`, on tensors that differ from these only in their values.

        `function` returns a list with the result of each of its calls. Either step may raise `Fallback`.
        """
        raise TypeError(f"{type(self).__name__} must define compile()")

    def compile_dynamic(
        self, function: Callable[..., Any], tensors: Sequence[torch.Tensor], dims: Sequence[Sequence[int]]
    ) -> Callable[..., Any]:
        """Like `compile`, for tensors that may also have other sizes in these dimensions of each."""
        raise TypeError(f"{type(self).__name__} must define compile_dynamic()")

    def fallback_of(self, position: int) -> str | None:
        """Evidence that this one call of the last program runs somewhere else, in whole or in part."""
        return None

    def stage(self, name: str) -> None:
        """Name the step that starts now, so that an error, a crash or a hang in it is reported there."""
        self.on_stage(name)

    # opinfo listens here.
    on_stage: Callable[[str], None] = staticmethod(lambda name: None)

    def run(self, function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> Any:
        return self.compile(function, tensors)(*tensors)


def compiles_dynamic(compiler: Compiler) -> bool:
    return type(compiler).compile_dynamic is not Compiler.compile_dynamic


def areas_of(backend: Backend) -> frozenset[str]:
    """Those that it names, or else those that any backend of its kind can be held to."""
    if backend.areas is not None:
        return frozenset(backend.areas)
    operators = frozenset({"foreach", "language_models"})
    if isinstance(backend, Compiler):
        return operators | ({"chains", "dynamic_shapes"} if compiles_dynamic(backend) else {"chains"})
    # A `run` of its own may trace the function or send it away, and count on its being one operator.
    if type(backend).run is not Backend.run or not backend.has_data:
        return operators
    return AREAS - {"dynamic_shapes"} - (set() if backend.device == "cpu" else {"threads"})


def torch_function_for(device: str, method: str) -> str | None:
    """The name, below `torch`, of the device's own function that stands behind a method of `Backend`."""
    kind = device.partition(":")[0]
    module, prefix = (torch, "") if kind == "cpu" else (getattr(torch, kind, None), f"{kind}.")
    names = (method, "current_allocated_memory") if method == "memory_allocated" else (method,)
    return next((prefix + name for name in names if hasattr(module, name)), None)
