"""How a sample's call reads in a failure."""

from opinfo.operands.memory import Stored
from opinfo.sample import Sample
from opinfo.table.dtypes import name_of
from opinfo.tools.source import Code


def _tensor(stored: Stored) -> Code:
    notes = ["on the CPU"] if stored.on_cpu else []
    if geometry := stored.geometry:
        notes.append(f"strides={geometry.strides}")
        notes += [f"offset={geometry.offset}"] * bool(geometry.offset) + ["conj"] * geometry.conj
    details = f"{{{', '.join(notes)}}}" if notes else ""
    return Code(f"{name_of(stored.values.dtype)}{list(stored.values.shape)}{details}")


def call_text(sample: Sample, device: str) -> str:
    """Such as `torch.mm(float32[3, 4]{strides=(1, 3)}, float32[4, 2])`."""
    args, kwargs = sample.inputs.bind([_tensor(stored) for stored in sample.operands], device)
    extras = list(map(_tensor, sample.extras))
    words = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items()), *sample.check.keywords(extras)]
    backward = f".backward({', '.join(extras)})" if sample.requires_grad else ""
    return f"{sample.check.title(sample)}({', '.join(words)}){backward}"
