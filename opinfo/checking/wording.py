"""How a call and a wrong result read in a failure."""

from typing import TYPE_CHECKING, Any

import numpy as np

from opinfo.dtypes import name_of
from opinfo.sampling.forms import is_method_only
from opinfo.sampling.memory import Stored
from opinfo.sampling.values import Array
from opinfo.source import Code

if TYPE_CHECKING:
    from opinfo.checking.sample import Sample

_SHOWN = 4


def _pair(expected: Any, actual: Any) -> str:
    """With as many digits as it takes to tell the two apart."""
    if isinstance(expected, float | complex) and f"{expected:.9g}" != f"{actual:.9g}":
        return f"expected {expected:.9g}, got {actual:.9g}"
    return f"expected {expected}, got {actual}"


def differences(wrong: Array, expected: Array, actual: Array, allowed: Array | None) -> str:
    heading = f"{np.count_nonzero(wrong)} of {wrong.size} elements differ"
    if wrong.ndim:
        dims = range(wrong.ndim)
        hits = [np.asarray(wrong.any(axis=tuple(other for other in dims if other != dim))) for dim in dims]
        heading += f", all within [{', '.join(f'{hit.argmax()}:{len(hit) - hit[::-1].argmax()}' for hit in hits)}]"
    first = int(wrong.argmax())
    lines = [heading]
    for position in first + np.flatnonzero(wrong.ravel()[first : first + 100_000])[:_SHOWN]:
        index = np.unravel_index(position, wrong.shape)
        bound = np.nan if allowed is None else np.asarray(allowed)[index]
        margin = f" (allowed {bound:.2g})" if np.isfinite(bound) else ""
        lines.append(f"  at {list(map(int, index))}: {_pair(expected[index].item(), actual[index].item())}{margin}")
    return "\n".join(lines)


def _tensor(stored: Stored) -> Code:
    notes = ["on the CPU"] if stored.on_cpu else []
    if geometry := stored.geometry:
        notes.append(f"strides={geometry.strides}")
        notes += [f"offset={geometry.offset}"] * bool(geometry.offset) + ["conj"] * geometry.conj
    details = f"{{{', '.join(notes)}}}" if notes else ""
    return Code(f"{name_of(stored.values.dtype)}{list(stored.values.shape)}{details}")


def call_text(sample: "Sample", device: str) -> str:
    """Such as `torch.mm(float32[3, 4]{strides=(1, 3)}, float32[4, 2])`."""
    record, form = sample.inputs.record, sample.way.form
    args, kwargs = sample.inputs.bind([_tensor(stored) for stored in sample.operands], device)
    extras = ", ".join(map(_tensor, sample.extras))
    words = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
    if form == "out":
        words.append(f"out={extras}" if len(sample.extras) == 1 else f"out=({extras})")
    if form == "operator":
        name = f"operator.{getattr(sample.function, '__name__', record.name)}"
    elif form == "method" or is_method_only(record):
        name = f"Tensor.{record.name}"
    else:
        name = record.id if record.op else f"torch.{record.name}"
    if form == "inplace":
        name = name.replace("torch.", "Tensor.") + "_" if "." not in record.name else f"in place: {name}"
    return f"{name}({', '.join(words)})" + (f".backward({extras})" if form == "backward" else "")
