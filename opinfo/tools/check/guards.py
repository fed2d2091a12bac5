"""Make what a kernel does to its own tensors visible: an element that it never wrote, or a write past the end."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_ALLOCATORS = frozenset(
    getattr(home, pattern.format(fill))
    for home, pattern in ((torch, "{}"), (torch, "{}_like"), (torch.Tensor, "new_{}"))
    for fill in ("empty", "zeros", "full")
)
_GUARD_BYTES, _GUARD = 2**15, 0xA5
_MOST_GUARDED = 16  # outputs are allocated before the loop that makes many more
_is_compiling: Callable[[], bool] = getattr(getattr(torch, "compiler", None), "is_compiling", bool)


class Overrun(RuntimeError):
    pass


@contextmanager
def poisoned_memory() -> Iterator[None]:
    """`torch.empty` gives NaN, and not the right answer that an earlier call left there."""
    before = torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()
    torch._C._set_deterministic_algorithms(True, warn_only=True)  # the public function imports all of inductor
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(before[0], warn_only=before[1])


class _Guarding(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.guarded: list[tuple[torch.Tensor, torch.Size, torch.Tensor]] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        made = func(*args, **(kwargs or {}))
        if _is_compiling() or func not in _ALLOCATORS or len(self.guarded) == _MOST_GUARDED or "out" in (kwargs or ()):
            return made
        is_plain = type(made) is torch.Tensor and made.layout is torch.strided and not (kwargs or {}).get("pin_memory")
        if is_plain and made.device.type in ("cpu", "cuda", "xpu") and made.numel():
            storage = made.untyped_storage()
            end = storage.nbytes()
            storage.resize_(end + _GUARD_BYTES)
            guard = torch.empty(0, dtype=torch.uint8, device=made.device).set_(storage, end, (_GUARD_BYTES,), (1,))
            self.guarded.append((made, made.shape, guard.fill_(_GUARD)))
        return made


def guarded(function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> Any:
    """Make the call with guard memory behind the tensors that it allocates. Raises if it writes there."""
    with _Guarding() as mode:
        returned = function(*tensors)
    for tensor, shape, guard in mode.guarded:
        if tensor.shape == shape and not torch.equal(guard, torch.full_like(guard, _GUARD)):
            count = int((guard != _GUARD).nonzero().max()) // tensor.element_size() + 1
            raise Overrun(f"it wrote up to {count} elements past the end of its own tensor of shape {tuple(shape)}")
    return returned
