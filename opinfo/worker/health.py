"""Whether a device still does what it did when its process was new."""

import operator
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from opinfo.backend import Backend, Compiler
from opinfo.errors import Fallback, summarize
from opinfo.execute import Device
from opinfo.observation import Raised
from opinfo.sample import Sample
from opinfo.table import dtypes
from opinfo.worker.job import Unusable
from opinfo.worker.progress import Progress

# The probe is the first of these that works in a new process. A young backend may have none.
KERNELS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "x + x": lambda x: x + x,
    "x * x": lambda x: x * x,
    "-x": operator.neg,
}
_EXHAUSTED = re.compile(
    r"out_of_\w*memory|(failed to|unable to|cannot|could not) allocate|alloc(ation)?[ _]fail"
    r"|(resources?|memory)[ _]exhausted|(insufficient|not enough) (\w+ )?memory|too many open files",
    re.IGNORECASE,
)


def is_exhaustion(error: Raised) -> bool:
    return error.is_out_of_memory or bool(_EXHAUSTED.search(error.summary))


class Trouble(NamedTuple):
    """What a probe did in place of working."""

    message: str
    is_exhaustion: bool = False
    may_linger: bool = False  # whether the probe itself may have changed the process for later calls

    @classmethod
    def of(cls, error: Raised) -> Self:
        return cls(error.summary, is_exhaustion(error), not error.is_unsupported)


@contextmanager
def noting_warnings(notes: list[str]) -> Iterator[None]:
    def note(message: Any, *_: Any) -> None:
        notes.append(str(message))

    # torch gives some warnings, fallback among them, only once unless told otherwise.
    was_always = torch.is_warn_always_enabled()
    torch.set_warn_always(True)
    try:
        with warnings.catch_warnings(action="always"), np.errstate(all="ignore"):
            warnings.showwarning = note  # type: ignore[assignment]
            yield
    finally:
        torch.set_warn_always(was_always)


def kernels_for(backend: Backend) -> list[str]:
    return list(KERNELS) if backend.has_data and not backend.is_reference else []


class Health:
    """One for each process."""

    def __init__(self, backend: Backend, is_replaceable: bool = False) -> None:
        self.is_replaceable = is_replaceable
        self.is_used = False  # whether a call may have left something behind
        self._backend, self._device = backend, Device(backend, Progress())
        held = (dtype for dtype in (torch.float32, *dtypes.BY_NAME.values()) if dtype in backend.dtypes)
        self._values = torch.arange(1, 7).to(next(held, torch.float32))
        self._kernel: Callable[[torch.Tensor], torch.Tensor] | None = None

    def require_transfer(self) -> None:
        with noting_warnings([]):
            if trouble := self._probe():
                raise Unusable(f"its setup succeeded, but a tensor cannot be copied there and back: {trouble.message}")

    def adopt(self, kernel: str) -> Trouble | None:
        """Make this kernel the probe, if it works now."""
        self._kernel, device = KERNELS[kernel], self._device
        with noting_warnings(device.warnings):
            trouble = self._probe()
        # Evidence that is given only once would now be missing from a sample.
        if not (trouble and trouble.may_linger) and (evidence := device.fallback()):
            trouble = Trouble(evidence, may_linger=True)
        device.warnings.clear()
        self._kernel = None if trouble else self._kernel
        return trouble

    def trouble(self, passed: Sample | None = None) -> Trouble | None:
        """A sample that has `passed` shows damage that only some kernels feel. Trouble that goes away is none."""
        if self._backend.is_reference:
            return None
        return (self._probe() or self._repeat(passed)) and (self._probe() or self._repeat(passed))

    def _probe(self) -> Trouble | None:
        backend, kernel = self._backend, self._kernel
        try:
            with backend.context():
                tensor = self._values.to(self._device.torch_device, copy=True)
                if kernel:  # a compiler would have to build a program
                    tensor = kernel(tensor) if isinstance(backend, Compiler) else backend.run(kernel, [tensor])
                result = self._device.fetch(tensor)
            if kernel and result.tolist() != (wanted := kernel(self._values).tolist()):
                return Trouble(f"a kernel gives {result.tolist()} in place of {wanted}")
        except Fallback as error:
            return Trouble(summarize(error))
        except Exception as error:
            return Trouble.of(Raised.of(error, backend))
        return None

    def _repeat(self, sample: Sample | None) -> Trouble | None:
        if sample is None or isinstance(self._backend, Compiler):
            return None
        error = self._device.run(sample).error
        self._device.forget()
        return Trouble.of(error) if error else None
