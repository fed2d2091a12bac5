"""How the values of a result differ from the expected ones, given the right shapes and dtypes."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from opinfo.comparison.budget import Measured, Rule, finite, to_array, typical
from opinfo.comparison.expected import Basis, Expected
from opinfo.comparison.findings import (
    Comparison,
    Element,
    Invalid,
    SharedError,
    Subject,
    Unbacked,
    WrongProperty,
    WrongValues,
)
from opinfo.comparison.latitude import Latitude, explained_by_flushing
from opinfo.comparison.shared_error import shared_error
from opinfo.errors import BadInput, summarize
from opinfo.observation import Snapshot
from opinfo.operands.memory import bits
from opinfo.operands.values import Array
from opinfo.result import Result
from opinfo.table.dtypes import HALVES, INEXACT
from opinfo.table.records import Function


class Forward(NamedTuple):
    """The forward result behind a gradient."""

    expected: Expected
    leaves: Sequence[Snapshot]

    def is_rounded_otherwise(self) -> bool:
        """A backward formula that reads the result passes that result's error on to many elements."""
        pairs = zip(self.leaves, self.expected.cpu.leaves, strict=True)
        others = ((leaf, like) for leaf, like in pairs if leaf.dtype == like.dtype and leaf.shape == like.shape)
        return any(leaf.bits != bits(like) and (leaf.tensor() != like).double().mean() > 0.1 for leaf, like in others)


# Results that have been compared. Most samples of a case give the very same bytes, and need no arithmetic.
Memo = dict[Expected, list[tuple[tuple[int, Latitude, list[bytes | None], Forward | None], Comparison]]]

RIGHT = Comparison()
_ALL_OUTPUTS = -1
_SHOWN = 4
_REMEMBERED = 32


def subject_of(expected: Expected, output: int) -> Subject:
    if expected.subjects:
        return expected.subjects[output]
    if expected.is_gradient:
        return Subject("gradient", expected.inputs.differentiable[output])
    return Subject("output", output) if len(expected.cpu.leaves) > 1 else Subject()


def compare_values(
    expected: Expected,
    outputs: Sequence[int],
    leaves: Sequence[Snapshot],
    latitude: Latitude,
    memo: Memo,
    forward: Forward | None = None,
) -> list[Comparison]:
    """`leaves` are the `outputs` of a result. A record's own function judges them together, and else each is alone."""
    are_together = bool(expected.inputs.record.check or expected.invariants)
    if (known := memo.get(expected)) is None:
        known = memo[expected] = []
        if not expected.inputs.record.check and (right := expected.right_bits) is not None:
            parts = [(_ALL_OUTPUTS, right)] if are_together else [(o, [each]) for o, each in enumerate(right)]
            known += [((output, latitude, [*contents], forward), RIGHT) for output, contents in parts]
    found = []
    for output, part in [(_ALL_OUTPUTS, leaves)] if are_together else zip(outputs, zip(leaves), strict=True):
        key = output, latitude, [leaf.bits for leaf in part], forward
        for other, comparison in known:
            if other == key:
                found.append(comparison)
                break
        else:
            found.append(_compare(expected, output, part, latitude, forward))
            known += [(key, found[-1])] if len(known) < _REMEMBERED else []
    return found


def _compare(
    expected: Expected, output: int, leaves: Sequence[Snapshot], latitude: Latitude, forward: Forward | None
) -> Comparison:
    for number, leaf in enumerate(leaves, max(output, 0)):
        if leaf.bits is None:
            subject = subject_of(expected, number)
            return Comparison((Unbacked(subject, stage=subject.stage),))
    tensors = [leaf.tensor() for leaf in leaves]
    if output != _ALL_OUTPUTS:
        return _compare_leaf(expected, output, tensors[0], subject_of(expected, output), latitude, forward)
    actual = Result(expected.cpu.structure, tensors)
    if check := expected.inputs.record.check:
        return _checked(expected, check, actual)
    count = len(expected.truths)
    try:
        invariants = expected.comparable(actual)
    except (RuntimeError, IndexError, AssertionError) as error:
        return Comparison((Invalid("invariants", summarize(error)),))
    found = [_compare_leaf(expected, n, invariants[n], Subject("invariant", n), latitude, None) for n in range(count)]
    findings = tuple(finding for each in found for finding in each.findings)
    return Comparison(findings, max((each.ulps for each in found), default=0.0), any(each.is_coarse for each in found))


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
    expected: Expected, output: int, leaf: torch.Tensor, subject: Subject, latitude: Latitude, forward: Forward | None
) -> Comparison:
    truth = expected.truths[output]
    if not truth.numel() and not expected.is_gradient and output in expected.inputs.record.statistics:
        return RIGHT
    if leaf.shape != truth.shape:
        return Comparison((WrongProperty(subject, "shape", tuple(leaf.shape), tuple(truth.shape)),))
    if not leaf.numel():
        return RIGHT
    actual, budget = to_array(leaf), expected.budgets[output]
    right = budget.truth if budget else to_array(truth)
    wrong, allowed, ulps = _measure(expected, output, leaf, actual, right)
    bound = latitude.platform_bound(expected) if latitude.absolute_error and leaf.dtype in INEXACT else 0.0
    if wrong is not None and leaf.dtype in INEXACT:
        wrong = np.asarray(wrong & ~latitude.tolerates(actual, right))
        if latitude.flushes_subnormals and wrong.any():
            wrong = np.asarray(wrong & ~explained_by_flushing(expected, output, actual, leaf.dtype))
        if bound and wrong.any() and not (wrong := np.asarray(wrong & ~(np.abs(actual - right) <= bound))).any():
            return Comparison(is_coarse=True)
    if wrong is None or not wrong.any():
        shared = _shared(expected, output, leaf, actual, subject, forward)
        if not shared or latitude.tolerates(actual, right).all():
            return Comparison((), ulps)
        return Comparison(is_coarse=True) if finite(np.abs(actual - right)).max() <= bound else Comparison((shared,))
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
        platform_bound=bound,
        second_opinion=expected.basis.value * (expected.basis in (Basis.SECOND_ORACLE, Basis.DECOMPOSITION)),
    )
    return Comparison((finding,))


def _measure(expected: Expected, output: int, leaf: torch.Tensor, actual: Array, right: Array) -> Measured:
    """Each element by itself."""
    allowed, ulps = None, 0.0
    if budget := expected.budgets[output]:
        sensitivities = partial(expected.conditioning_of, output)
        wrong, allowed, ulps = budget.measure(actual, sensitivities)
        if wrong is None and leaf.dtype in HALVES and expected.is_count:
            is_small = (np.abs(right) <= 0.5 / torch.finfo(leaf.dtype).eps) & (budget.on_cpu == right)
            wrong, allowed = np.asarray(is_small & (np.abs(actual - right) > 0.5)), np.full(right.shape, 0.5)
        elif wrong is None and expected.has_values("every") and not expected.may_round_inputs:
            # On so many values, the CPU shows whether the operator is one step or several in the half dtype.
            strict = budget.measure(actual, sensitivities, is_wide=True)
            if strict.wrong is not None and budget.measure(budget.on_cpu, sensitivities, is_wide=True).wrong is None:
                wrong, allowed, ulps = strict
    else:
        wrong = np.asarray((actual != right) & ((actual == actual) | (right == right)))
    if expected.inputs.record.signed_zeros and not expected.is_gradient and leaf.is_floating_point():
        flipped = (right == 0) & (actual == 0) & (np.signbit(right) != np.signbit(actual))
        wrong = np.asarray(flipped if wrong is None else wrong | flipped)
    return Measured(wrong, allowed, ulps)


def _is_judged_whole(leaf: torch.Tensor, cpu: torch.Tensor, rule: Rule, forward: Forward | None) -> bool:
    if rule.is_varied:  # only a row says whether its sums may be atomic additions in the half dtype
        return False
    if leaf.dtype not in HALVES or rule.repeats or rule.has_ties:  # equal terms share their roundings, and may cancel
        return False
    # The limits grow with the CPU's own error, so its very result is always within them.
    return bits(leaf) != bits(cpu) and not (forward and forward.is_rounded_otherwise())


def _shared(
    expected: Expected, output: int, leaf: torch.Tensor, actual: Array, subject: Subject, forward: Forward | None
) -> SharedError | None:
    budget = expected.budgets[output]
    if not budget or not _is_judged_whole(leaf, budget.cpu, budget.rule, forward):
        return None
    sensitivities = partial(expected.conditioning_of, output)
    is_sum = expected.inputs.record.accuracy == "accumulated"
    if not (found := shared_error(budget, actual, leaf.dtype, sensitivities, expected.may_round_inputs, is_sum)):
        return None
    at, right = tuple(map(int, np.unravel_index(found.worst, actual.shape))), budget.truth
    element = Element(at, right[at].item(), actual[at].item(), found.allowed)
    off_by = _off_by(np.asarray(np.isfinite(actual - right) & (np.abs(right) >= budget.underflow)), right, actual)
    facts = actual.size, actual.size, (), (element,), False, found.what, found.size, found.limit
    return SharedError(subject, *facts, stage=subject.stage, off_by=off_by)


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
