"""How the values of a result differ from the expected ones, given the right shapes and dtypes."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from opinfo.compare.budget import to_array, typical
from opinfo.compare.expected import Expected
from opinfo.compare.findings import Comparison, Element, Invalid, Subject, Unbacked, WrongProperty, WrongValues
from opinfo.errors import BadInput, summarize
from opinfo.observation import Snapshot
from opinfo.operands.memory import bits
from opinfo.operands.values import Array
from opinfo.result import Result
from opinfo.table.dtypes import INEXACT
from opinfo.table.records import Function

Tolerance = tuple[float, float]  # the rtol and atol of a backend's tolerance entry
# Results that have been compared. Most samples of a case give the very same bytes, and need no arithmetic.
Memo = dict[Expected, list[tuple[tuple[int, Tolerance | None, list[bytes | None]], Comparison]]]

RIGHT = Comparison()
_ALL_OUTPUTS = -1
_SHOWN = 4
_REMEMBERED = 32


def subject_of(expected: Expected, output: int) -> Subject:
    if expected.is_gradient:
        return Subject("gradient", expected.inputs.differentiable[output])
    return Subject("output", output) if len(expected.cpu.leaves) > 1 else Subject()


def compare_values(
    expected: Expected, outputs: Sequence[int], leaves: Sequence[Snapshot], tolerance: Tolerance | None, memo: Memo
) -> list[Comparison]:
    """`leaves` are the `outputs` of a result. A record's own function judges them together, and else each is alone."""
    are_together = bool(expected.inputs.record.check or expected.invariants)
    if (known := memo.get(expected)) is None:
        known = memo[expected] = []
        if not expected.inputs.record.check and (right := expected.right_bits) is not None:
            parts = [(_ALL_OUTPUTS, right)] if are_together else [(o, [each]) for o, each in enumerate(right)]
            known += [((output, None, [*contents]), RIGHT) for output, contents in parts]
    found = []
    for output, part in [(_ALL_OUTPUTS, leaves)] if are_together else zip(outputs, zip(leaves), strict=True):
        key = output, tolerance, [leaf.bits for leaf in part]
        for other, comparison in known:
            if other == key:
                found.append(comparison)
                break
        else:
            found.append(_compare(expected, output, part, tolerance))
            known += [(key, found[-1])] if len(known) < _REMEMBERED else []
    return found


def _compare(expected: Expected, output: int, leaves: Sequence[Snapshot], tolerance: Tolerance | None) -> Comparison:
    for number, leaf in enumerate(leaves, max(output, 0)):
        if leaf.bits is None:
            subject = subject_of(expected, number)
            return Comparison((Unbacked(subject, stage=subject.stage),))
    tensors = [leaf.tensor() for leaf in leaves]
    if output != _ALL_OUTPUTS:
        return _compare_leaf(expected, output, tensors[0], subject_of(expected, output), tolerance)
    actual = Result(expected.cpu.structure, tensors)
    if check := expected.inputs.record.check:
        return _checked(expected, check, actual)
    count = len(expected.truths)
    try:
        invariants = expected.comparable(actual)
    except (RuntimeError, IndexError, AssertionError) as error:
        return Comparison((Invalid("invariants", summarize(error)),))
    found = [_compare_leaf(expected, n, invariants[n], Subject("invariant", n), tolerance) for n in range(count)]
    findings = tuple(finding for each in found for finding in each.findings)
    return Comparison(findings, max((each.ulps for each in found), default=0.0))


def _checked(expected: Expected, check: Function, actual: Result) -> Comparison:
    args, kwargs = expected.inputs.bind(expected.inputs.tensors, "cpu")
    try:
        verdict = check(actual.unpacked, *args, **kwargs)
    except AssertionError as error:
        return Comparison((Invalid("check", str(error)),))
    except Exception as error:
        raise BadInput(f"its `check` raised {summarize(error)}") from error
    # A check written as a lambda can only return its verdict.
    return RIGHT if verdict is None or verdict else Comparison((Invalid("check", ""),))


def _compare_leaf(
    expected: Expected, output: int, leaf: torch.Tensor, subject: Subject, tolerance: Tolerance | None
) -> Comparison:
    truth = expected.truths[output]
    if leaf.shape != truth.shape:
        return Comparison((WrongProperty(subject, "shape", tuple(leaf.shape), tuple(truth.shape)),))
    if not leaf.numel():
        return RIGHT
    actual, allowed, ulps = to_array(leaf), None, 0.0
    if budget := expected.budgets[output]:
        right = budget.truth
        wrong, allowed, ulps = budget.measure(actual, lambda: expected.conditioning.of_output(output))
    else:
        right = to_array(truth)
        wrong = np.asarray((actual != right) & ((actual == actual) | (right == right)))
    if expected.inputs.record.signed_zeros and not expected.is_gradient and leaf.is_floating_point():
        flipped = (right == 0) & (actual == 0) & (np.signbit(right) != np.signbit(actual))
        wrong = np.asarray(flipped if wrong is None else wrong | flipped)
    if wrong is not None and tolerance and leaf.dtype in INEXACT:
        wrong = np.asarray(wrong & ~np.isclose(actual, right, *tolerance))
    if wrong is None or not wrong.any():
        return Comparison((), ulps)
    cpu_agrees = expected.truth is not expected.cpu and bits(leaf) == bits(expected.comparable(expected.cpu)[output])
    finding = WrongValues(
        subject,
        int(np.count_nonzero(wrong)),
        wrong.size,
        _box(wrong),
        _first_elements(wrong, right, actual, allowed),
        cpu_agrees,
        stage=subject.stage,
        off_by=_off_by(wrong, right, actual),
    )
    return Comparison((finding,))


def _box(wrong: Array) -> tuple[tuple[int, int], ...]:
    dims = range(wrong.ndim)
    hits = [np.asarray(wrong.any(axis=tuple(other for other in dims if other != dim))) for dim in dims]
    return tuple((int(hit.argmax()), len(hit) - int(hit[::-1].argmax())) for hit in hits)


def _first_elements(wrong: Array, right: Array, actual: Array, allowed: Array | None) -> tuple[Element, ...]:
    start = int(wrong.argmax())
    places = start + np.flatnonzero(wrong.ravel()[start : start + 100_000])[:_SHOWN]
    positions = [tuple(map(int, np.unravel_index(place, wrong.shape))) for place in places]
    return tuple(
        Element(at, right[at].item(), actual[at].item(), None if allowed is None else float(np.asarray(allowed)[at]))
        for at in positions
    )


def _off_by(wrong: Array, right: Array, actual: Array) -> float:
    """The largest error, relative to its element or to the typical one, whichever is larger."""
    size = np.abs(np.asarray(right * 1.0))
    error = np.abs(actual[wrong] * 1.0 - right[wrong])
    worst = float(np.where(error == 0, 0, error / np.maximum(size[wrong], typical(np.asarray(size)))).max())
    return worst if worst < math.inf else math.inf
