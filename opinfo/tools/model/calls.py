"""The calls of a model that did not simply pass, and how much harm each can do."""

import math
import os
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import torch

from opinfo.outcomes import NEAR
from opinfo.tools.calls.checker import CheckedCall
from opinfo.tools.model.drift import rounding_level
from opinfo.tools.model.saving import Evidence, save
from opinfo.tools.model.whereabouts import Site


class Harm(IntEnum):
    NONE = 0  # beside its whole tensor, the error is at the level of rounding
    IF_NOTHING_ELSE = 1  # the error is at the level of rounding a number near 1, and the tensor is smaller
    IF_FELT = 2
    CERTAIN = 3


def harm_of(checked: CheckedCall) -> Harm:
    """For a call that mismatches or raises."""
    kinds = {finding.kind for finding in checked.comparison.findings}
    if kinds <= {"strides", "aliasing"}:
        return Harm.IF_FELT
    if kinds - {"values", "strides", "aliasing"} or not (off := checked.off) or not math.isfinite(off.absolute):
        return Harm.CERTAIN
    # Added in turn to a large term, many small ones are all rounded away. A right kernel may do that.
    swamped = off.terms / 8 * min(torch.finfo(off.dtype).eps, torch.finfo(torch.float32).eps)
    if off.relative <= rounding_level(off.dtype) + min(swamped, NEAR):
        return Harm.NONE
    if off.relative <= NEAR:
        return Harm.IF_FELT
    is_tiny = off.absolute <= 2 * min(torch.finfo(off.dtype).eps, torch.finfo(torch.float32).eps)
    return Harm.IF_NOTHING_ELSE if is_tiny else Harm.CERTAIN


@dataclass(frozen=True, repr=False)
class Call:
    """One kernel call of the model."""

    number: int  # among all of its calls, from 1
    site: Site
    checked: CheckedCall
    evidence: Evidence | None = field(default=None, compare=False)

    @property
    def op(self) -> str:
        return self.checked.op

    @property
    def module(self) -> str:
        return self.site.module

    @property
    def source(self) -> str:
        return self.site.source

    @property
    def is_backward(self) -> bool:
        return self.site.is_backward

    @property
    def message(self) -> str:
        fault = self.checked.comparison.fault
        return fault.message if fault else self.checked.unchecked

    @property
    def title(self) -> str:
        return f"{self.op} in {self.module or 'the model itself'}{', backward' * self.is_backward}"

    def __repr__(self) -> str:
        return f"<call {self.number}: {self.title}>"

    def save(self, folder: str | os.PathLike[str] = ".") -> tuple[Path, Path]:
        """Write a table with this call as a row, and a script with its operands. Returns the two paths."""
        return save(self, Path(folder))
