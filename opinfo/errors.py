"""Errors that are the user's to fix, and so are shown without a traceback."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_LACKS_KERNEL = re.compile(r"not implemented (for|on) '|Could not run '|compiled with|requires compiling PyTorch")


class BadInput(Exception):
    """An option, table, adapter, expectations file or results file cannot be used."""


class Unavailable(Exception):
    """Raised by `Backend.setup` with why the backend cannot run here, and the cure."""


class Fallback(Exception):
    """Raised by a `Compiler` with the evidence that the call would run somewhere else, or did."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """A message for a name that does not exist, with the nearest ones that do."""
    choices = sorted(set(known))
    nearest = [choice for choice in choices if choice.endswith(f".{name}")] or get_close_matches(name, choices)
    if nearest:
        return f"unknown {kind} {name!r}; did you mean {' or '.join(map(repr, nearest))}?"
    return f"unknown {kind} {name!r}" + (f"; choose from {', '.join(choices)}" if 0 < len(choices) <= 20 else "")


def lacks_kernel(error: Exception) -> bool:
    """Whether this build of torch cannot make the call, which is no fault of the user's."""
    return _LACKS_KERNEL.search(str(error)) is not None


def summarize(error: BaseException) -> str:
    """An exception's type and the first line of its message."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:400]}"
