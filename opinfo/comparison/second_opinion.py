"""Ask something other than the CPU's kernel, where float64 would only run the same code. See docs/accuracy.md."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import torch

from opinfo.comparison.budget import to_array, typical
from opinfo.comparison.decomposed import decomposed
from opinfo.comparison.expected import Basis, Expected, from_oracle
from opinfo.errors import BadInput
from opinfo.operands.memory import bits
from opinfo.result import Result
from opinfo.table.catalogue import Table
from opinfo.table.dtypes import INEXACT

# The elements of the CPU's output, in float64 where it is rounded, that another source's output disputes.
Disputes = Callable[[Expected, torch.Tensor, torch.Tensor], torch.Tensor]

# Another formula may lose half of float64's digits. A wrong kernel is further off than this.
_GROSS = 1e-5
# On these one formula overflows and another does not.
_EXTREMES = ("extreme", "wide", "every")
# Some decompositions take time and memory in the square of the size.
_MOST_ELEMENTS = 1024


def second_opinion(expected: Expected, table: Table, can_blame: bool) -> Expected | None:
    """`expected` itself if some other source agrees with it, and None if there is none to ask.

    If all dispute it, the same with the first one's values in the disputed elements. Unless the answer
    `can_blame` a backend, it only excuses one, and so any oracle may be asked.
    """
    record, case = expected.inputs.record, expected.inputs.case
    if expected.basis not in (Basis.CPU, Basis.FLOAT64) or "second_opinion" in {*record.without, *case.omits}:
        return None
    if record.check or record.reference or record.invariants or not any(leaf.numel() for leaf in expected.cpu.leaves):
        return None
    if expected.subjects or (expected.is_rounded and any(map(expected.has_values, _EXTREMES))):
        return None
    # The sources have faults too. On the bundled rows, and the release that those are for, each one is known.
    is_bundled = table.is_bundled and any(row.name == case.id.row for row in record.cases)
    dissent = None
    for answer in _by_oracle(expected) if is_bundled or not can_blame else ():
        if (amended := _amended(expected, answer, _differing)) is None:
            return expected
        dissent = dissent or replace(expected, truth=amended, basis=Basis.SECOND_ORACLE)
    # The first decomposition imports the compiler, which an operator that only moves or compares is not worth.
    if record.oracle and record.accuracy == "exact" and not dissent:
        return None
    is_trusted = is_bundled and not table.other_torch
    if (is_trusted or _was_given_nan(expected)) and (decomposition := _by_decomposition(expected)):
        if amended := _amended(expected, decomposition, _differing if is_trusted else _lost_nan):
            return dissent or replace(expected, truth=amended, basis=Basis.DECOMPOSITION)
        return expected
    return dissent


def _by_oracle(expected: Expected) -> Iterator[Result]:
    if expected.inputs.record.oracle and not expected.is_gradient:
        for operands in [expected.wide_tensors] if expected.is_rounded else _promotions(expected):
            with suppress(BadInput):  # it was written for its rows, and need not know every dtype and argument
                if answer := from_oracle(expected, operands):
                    yield answer


def _by_decomposition(expected: Expected) -> Result | None:
    if sum(tensor.numel() for tensor in expected.tensors) > _MOST_ELEMENTS:
        return None
    is_wide = expected.basis is Basis.FLOAT64
    answer = decomposed(partial(expected.evaluate, expected.wide_tensors if is_wide else expected.tensors, is_wide))
    shapes = [leaf.shape for leaf in expected.truth.leaves]
    return answer if answer and [leaf.shape for leaf in answer.leaves] == shapes else None


def _promotions(expected: Expected) -> Iterator[list[torch.Tensor]]:
    """The operands in their common dtype; then as they are, since not every operator promotes them."""
    tensors, operands = expected.inputs.tensors, expected.inputs.case.operands
    has_negative = any(type(value) is int and value < 0 for value in expected.inputs.case.args)
    if has_negative and any(tensor.dtype is torch.uint8 for tensor in tensors):  # torch wraps it, and NumPy does not
        return
    promoted = [tensor for tensor, operand in zip(tensors, operands, strict=True) if operand.dtype is None]
    if len({tensor.dtype for tensor in promoted}) > 1:
        common, *others = sorted(promoted, key=torch.Tensor.dim, reverse=True)
        for other in others:
            common = torch.empty((1,) * common.dim(), dtype=torch.result_type(common, other))
        yield [t.to(common.dtype) if operand.dtype is None else t for t, operand in zip(tensors, operands, strict=True)]
    yield tensors


def _amended(expected: Expected, answer: Result, disputes: Disputes) -> Result | None:
    """None if it agrees."""
    leaves, is_disputed = [], False
    for own, other in zip(expected.truth.leaves, answer.leaves, strict=True):
        other = other.detach().to(own.dtype)
        if bits(own) != bits(other) and (disputed := disputes(expected, own, other)).any():
            own, is_disputed = torch.where(disputed, other, own), True
        leaves.append(own)
    return Result(expected.truth.structure, leaves) if is_disputed else None


def _was_given_nan(expected: Expected) -> bool:
    return not expected.is_gradient and any(tensor.isnan().any() for tensor in expected.tensors)


def _lost_nan(expected: Expected, own: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """Where the CPU makes a number of a NaN that it was given. Any other NaN may be the other formula's own doing."""
    return other.isnan() & own.isfinite() & _was_given_nan(expected)


def _differing(expected: Expected, own: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    if not (expected.is_rounded and own.dtype in INEXACT):
        return (own != other) & ~(own.isnan() & other.isnan())
    size, error = other.abs(), max(_GROSS, 8 * torch.finfo(own.dtype).eps)
    is_far = ~((own - other).abs() <= error * (size + max(1.0, typical(to_array(size)))))
    return is_far & (other.isfinite() | _lost_nan(expected, own, other)) if is_far.any() else is_far
