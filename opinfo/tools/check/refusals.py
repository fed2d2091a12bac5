"""Tell a kernel that refuses a call on purpose from one that stumbles over it."""

import dis
from types import TracebackType

from opinfo.errors import lacks_kernel
from opinfo.tools.check import guards

_RAISE = dis.opmap["RAISE_VARARGS"]
# Below these, an error that compiled code raises comes from one of torch's own functions.
_CALLERS_OF_TORCH = (guards.__name__, "torch._library", "torch.autograd.graph")


def _frames(error: BaseException) -> list[TracebackType]:
    found, entry = [], error.__traceback__
    while entry:
        found.append(entry)
        entry = entry.tb_next
    return found


def modules_of(error: BaseException) -> list[str]:
    """Those that it passed through, the innermost last."""
    return [str(entry.tb_frame.f_globals.get("__name__")) for entry in _frames(error)]


def comes_from_a_raise(error: BaseException) -> bool:
    """From a `raise` or an `assert` in Python."""
    return any(last.tb_frame.f_code.co_code[last.tb_lasti] == _RAISE for last in _frames(error)[-1:])


def is_deliberate(error: Exception) -> bool:
    """An `assert` or a `raise` in the kernel, or a check in its compiled code."""
    if isinstance(error, NotImplementedError) or lacks_kernel(error):
        return True
    modules = modules_of(error)
    if comes_from_a_raise(error):
        return not modules[-1].startswith(("torch.", "numpy.", "opinfo."))  # `torch._check` is in `torch` itself
    if modules[-1] == "torch._ops":
        return isinstance(error, RuntimeError | ValueError | TypeError)
    # The first frames are opinfo's own, on their way to the kernel.
    inner = modules[modules.index(guards.__name__) + 1 :] if guards.__name__ in modules else modules
    return type(error) is RuntimeError and not any(module.startswith(_CALLERS_OF_TORCH) for module in inner)
