"""The values that a call must give, and how a result differs from them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from opinfo import dtypes
from opinfo.checking import wording
from opinfo.checking.conditioning import Conditioning
from opinfo.checking.result import Result, result_of
from opinfo.checking.tolerance import Budget, Rule, to_array
from opinfo.dtypes import INEXACT
from opinfo.errors import BadInput, summarize
from opinfo.sampling.inputs import Inputs
from opinfo.sampling.memory import bits
from opinfo.sampling.values import Array

# Makes the call on these CPU tensors, with float dtypes among the arguments widened or not.
Evaluate = Callable[[list[torch.Tensor], bool], Result]
Slack = tuple[float, float]  # the rtol and atol of a backend's tolerance entry
Key = tuple[list[int], list[bytes]]  # some outputs, and the bits of each

_COARSENESS = {dtype: (torch.finfo(dtype).eps, dtype.is_complex) for dtype in INEXACT}


def _widen(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_floating_point():
        return tensor.double()
    return tensor.to(torch.complex128) if tensor.is_complex() else tensor


def _key_of(result: Result, outputs: list[int]) -> Key:
    return outputs, [bits(result.leaves[output]) for output in outputs]


class WrongElement(NamedTuple):
    output: int
    position: tuple[int, ...]
    expected: complex
    allowed: float


class Expected:
    """For a forward call, or for its gradients when `incoming` is given."""

    def __init__(
        self,
        inputs: Inputs,
        evaluate: Evaluate,
        cpu: Result,
        incoming: Sequence[torch.Tensor] | None = None,
        ask_oracle: bool = False,
        repeats: bool = False,
    ) -> None:
        record = inputs.record
        self.inputs, self.cpu, self._evaluate = inputs, cpu, evaluate
        self._tensors = [*inputs.tensors, *(incoming or ())]
        self._is_gradient, self._repeats = incoming is not None, repeats
        self._invariants = None if self._is_gradient else record.invariants
        self._inexact_outputs = [leaf.dtype for leaf in cpu.leaves if leaf.dtype in INEXACT]
        self._is_rounded = (self._is_gradient or record.accuracy != "exact") and bool(self._inexact_outputs)
        self._budgets: dict[int, Budget] = {}
        # Results already found right. Most samples of a case give the very same bytes, and need no arithmetic.
        self._accepted: list[Key] = []
        self._all_outputs = list(range(len(cpu.leaves)))
        self.largest_error = 0.0
        self.last_wrong: WrongElement | None = None

        self._truth = cpu
        if not record.check:
            self._truth = (self._from_outside() if ask_oracle else None) or self._from_float64() or cpu
            if self._truth is cpu or not self._is_rounded:
                self._accepted.append(_key_of(self._truth, self._all_outputs))
        self.is_independent = self._truth is not cpu or bool(record.check or record.reference)

    def _from_outside(self) -> Result | None:
        """The row's literal or the record's oracle, if either speaks."""
        inputs, answer = self.inputs, self.inputs.case.literal
        if answer is None and inputs.record.oracle is None:
            return None
        try:
            if answer is None and inputs.record.oracle:
                arrays = [to_array(t).copy() for t in (self._wide_tensors if self._is_rounded else inputs.tensors)]
                args, kwargs = inputs.bind(arrays, "cpu")
                answer = inputs.record.oracle(*args, **kwargs)
            if answer is NotImplemented:
                return None
            outputs = [answer] if not self.cpu.structure.startswith("(") else answer
            leaves = []
            for output, like in zip(outputs, self.cpu.leaves, strict=True):
                is_wide = self._is_rounded and like.dtype in INEXACT
                leaf = torch.from_numpy(np.array(output, order="C"))
                leaves.append(leaf.to(dtypes.widest(like.dtype) if is_wide else like.dtype))
                if leaf.shape != like.shape:
                    raise ValueError(f"it has shape {tuple(leaf.shape)} and the CPU's result {tuple(like.shape)}")
        except Exception as error:
            raise BadInput(f"its oracle or literal result is unusable: {summarize(error)}") from error
        return Result(self.cpu.structure, leaves)

    @cached_property
    def _wide_tensors(self) -> list[torch.Tensor]:
        """Integer data is first promoted, as torch does; indices and masks, which have their own dtypes, stay."""
        tensors = list(self._tensors)
        for index, operand in enumerate(self.inputs.case.operands):
            if operand.dtype is None and tensors[index].dtype not in INEXACT:
                tensors[index] = tensors[index].to(dtypes.real_dtype(self._inexact_outputs[0]))
        return list(map(_widen, tensors))

    def _from_float64(self) -> Result | None:
        if not self._is_rounded or all(dtype == dtypes.widest(dtype) for dtype in self._inexact_outputs):
            return None
        try:
            wide = self._evaluate(self._wide_tensors, True)
        except (RuntimeError, TypeError, ValueError):
            return None
        pairs = list(zip(wide.leaves, self.cpu.leaves, strict=False))
        if wide.structure != self.cpu.structure or any(w.shape != c.shape for w, c in pairs):
            return None
        if all(w.dtype == c.dtype for w, c in pairs):
            return None
        return Result(wide.structure, [w if c.dtype in INEXACT or self._invariants else c for w, c in pairs])

    def _comparable(self, result: Result) -> list[torch.Tensor]:
        """The outputs, or the record's invariants of them."""
        if not self._invariants:
            return result.leaves
        if self._is_rounded:
            result = Result(result.structure, [_widen(leaf) for leaf in result.leaves])
        tensors = self._wide_tensors if self._is_rounded else self.inputs.tensors
        args, kwargs = self.inputs.bind(tensors, "cpu", self._is_rounded)
        return result_of(self._invariants(result.unpacked, *args, **kwargs)).leaves

    @cached_property
    def _truths(self) -> list[torch.Tensor]:
        try:
            return self._comparable(self._truth)
        except Exception as error:
            raise BadInput(f"its `invariants` fail on the reference: {summarize(error)}") from error

    def difference(self, actual: Result, slack: Slack | None, outputs: list[int] | None = None) -> str | None:
        """How the values differ, given the right shapes and dtypes. `outputs` says which ones `actual` holds."""
        if check := self.inputs.record.check:
            return self._checked(check, actual)
        outputs = self._all_outputs if outputs is None else outputs
        key = outputs, list(map(bits, actual.leaves))
        if key in self._accepted:
            return None
        truths = self._truths
        try:
            leaves = self._comparable(actual)
        except (RuntimeError, IndexError, AssertionError) as error:
            return f"the result is no valid answer: {summarize(error)}"
        for output, leaf in zip(range(len(truths)) if self._invariants else outputs, leaves, strict=True):
            if difference := self._leaf_difference(output, leaf, slack):
                if self._truth is not self.cpu and key == _key_of(self.cpu, outputs):
                    difference += "\nThe CPU itself is wrong here: on contiguous inputs it gives the same values."
                return f"{self._label(output)}{difference}"
        if slack is None:
            self._accepted.append(key)
            if self._is_gradient and len(outputs) > 1:  # each is asked for alone too
                self._accepted += [([output], [content]) for output, content in zip(*key, strict=True)]
        return None

    def _label(self, output: int) -> str:
        if self._is_gradient:
            return f"gradient of operand {self.inputs.differentiable[output]}: "
        if self._invariants:
            return f"invariant {output}: "
        return f"output {output}: " if len(self.cpu.leaves) > 1 else ""

    def _checked(self, check: Callable[..., Any], actual: Result) -> str | None:
        args, kwargs = self.inputs.bind(self.inputs.tensors, "cpu")
        try:
            verdict = check(actual.unpacked, *args, **kwargs)
        except AssertionError as error:
            return f"the result fails the record's check: {error}"
        except Exception as error:
            raise BadInput(f"its `check` raised {summarize(error)}") from error
        # A check written as a lambda can only return its verdict.
        return None if verdict is None or verdict else "the result fails the record's check"

    def _leaf_difference(self, output: int, leaf: torch.Tensor, slack: Slack | None) -> str | None:
        truth = self._truths[output]
        if leaf.shape != truth.shape:
            return f"shape is {tuple(leaf.shape)}, expected {tuple(truth.shape)}"
        if not leaf.numel():
            return None
        actual, allowed = to_array(leaf), None
        if self._is_rounded and truth.dtype in INEXACT:
            budget = self._budget(output)
            wrong = budget.wrong(actual, lambda: self._conditioning.of_output(output))
            expected, allowed = budget.truth, budget.allowed
            self.largest_error = max(self.largest_error, budget.largest_error)
        else:
            expected = to_array(truth)
            wrong = np.asarray((actual != expected) & ((actual == actual) | (expected == expected)))
        if self.inputs.record.signed_zeros and not self._is_gradient and leaf.is_floating_point():
            flipped = (expected == 0) & (actual == 0) & (np.signbit(expected) != np.signbit(actual))
            wrong = np.asarray(flipped if wrong is None else wrong | flipped)
        if wrong is not None and slack and leaf.dtype in INEXACT:
            wrong = np.asarray(wrong & ~np.isclose(actual, expected, *slack))
        if wrong is None or not wrong.any():
            return None
        index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        margin = 0.0 if allowed is None else float(np.asarray(allowed)[index])
        self.last_wrong = WrongElement(output, index, expected[index].item(), margin)
        return wording.differences(wrong, expected, actual, allowed)

    def _budget(self, output: int) -> Budget:
        if output not in self._budgets:
            record, truth = self.inputs.record, self._truths[output]
            cpu = self._comparable(self.cpu)[output]
            terms = int(self._is_summed)
            for tensor in self._tensors if self._is_summed else ():
                terms = max(terms, tensor.numel() // truth.numel(), *tensor.shape)
            precision = self._coarsest if self._is_summed or self._invariants else cpu.dtype
            operands = self.inputs.case.operands
            is_risky = any(o.flavour for o in operands) or (self._is_gradient and precision == torch.float16)
            rule = Rule(
                precision,
                record.ulps,
                terms,
                repeats=self._repeats or any(operand.constant_along is not None for operand in operands),
                cancels=record.cancels,
                may_overflow=is_risky and (self._is_summed or record.cancels),
                is_gradient=self._is_gradient,
            )
            self._budgets[output] = Budget(to_array(truth), rule, cpu, self._tensors)
        return self._budgets[output]

    @property
    def _is_summed(self) -> bool:
        return self._is_gradient or self.inputs.record.accuracy == "accumulated"

    @cached_property
    def _coarsest(self) -> torch.dtype:
        found = {*self._inexact_outputs, *(t.dtype for t in self._tensors if self._is_summed and t.dtype in INEXACT)}
        return max(found, key=_COARSENESS.__getitem__)

    @cached_property
    def _conditioning(self) -> Conditioning:
        # Where float64 has no kernel, the inputs are moved in their own dtypes.
        is_wide = self._truth is not self.cpu

        def evaluate(tensors: list[torch.Tensor]) -> list[Array]:
            if not is_wide:
                tensors = [moved.to(old.dtype) for moved, old in zip(tensors, self._tensors, strict=True)]
            return [to_array(leaf) for leaf in self._comparable(self._evaluate(tensors, is_wide))]

        tensors = self._wide_tensors if is_wide else self._tensors
        return Conditioning(evaluate, tensors, torch.finfo(self._coarsest).eps, not self._is_summed)
