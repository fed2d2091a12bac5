"""The values that a call must give, from the best source that there is, and the error that each may have."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
import torch

from opinfo.comparison.budget import Budget, Rule, to_array
from opinfo.comparison.conditioning import Conditioning
from opinfo.comparison.findings import Subject
from opinfo.errors import BadInput, summarize
from opinfo.operands.inputs import Inputs
from opinfo.operands.memory import bits
from opinfo.operands.values import Array
from opinfo.result import Result, result_of, take_apart
from opinfo.table import dtypes
from opinfo.table.dtypes import INEXACT
from opinfo.table.records import Function

# Makes the call on these CPU tensors, with float dtypes among the arguments widened or not.
Evaluate = Callable[[list[torch.Tensor], bool], Result]

_COARSENESS = {dtype: (torch.finfo(dtype).eps, dtype.is_complex) for dtype in INEXACT}


class Basis(Enum):
    """What stands behind the truth."""

    CPU = "the CPU"
    FLOAT64 = "the same call in float64"
    TABLE = "the row's literal or the record's oracle"
    # Second opinions, for the elements that they dispute.
    SECOND_ORACLE = "the record's oracle"
    DECOMPOSITION = "PyTorch's own decomposition"


def _widen(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_floating_point():
        return tensor.double()
    return tensor.to(torch.complex128) if tensor.is_complex() else tensor


@dataclass(frozen=True, eq=False)
class Expected:
    """For a forward call, or for its gradients when `incoming` is given. Each part is worked out on first use."""

    inputs: Inputs
    evaluate: Evaluate
    cpu: Result
    truth: Result
    incoming: Sequence[torch.Tensor] | None = None
    repeats: bool = False  # whether the incoming gradients repeat along a dimension
    basis: Basis = Basis.CPU
    # For a function of which the call is one step, what each output is. `incoming` then holds its other tensors.
    subjects: Sequence[Subject] = ()
    cpu_is_right: bool = False  # whether an element may be as far from the truth as the CPU's

    @property
    def is_gradient(self) -> bool:
        return self.incoming is not None

    @property
    def is_independent(self) -> bool:
        return self.truth is not self.cpu or bool(self.inputs.record.check or self.inputs.record.reference)

    @property
    def invariants(self) -> Function | None:
        return None if self.is_gradient else self.inputs.record.invariants

    @property
    def tensors(self) -> list[torch.Tensor]:
        return [*self.inputs.tensors, *(self.incoming or ())]

    @property
    def inexact_outputs(self) -> list[torch.dtype]:
        return [leaf.dtype for leaf in self.cpu.leaves if leaf.dtype in INEXACT]

    @property
    def is_rounded(self) -> bool:
        return (self.is_gradient or self.inputs.record.accuracy != "exact") and bool(self.inexact_outputs)

    @property
    def right_bits(self) -> list[bytes] | None:
        """Outputs that are right without any arithmetic, if some are known."""
        return list(map(bits, self.truth.leaves)) if self.truth is self.cpu or not self.is_rounded else None

    @cached_property
    def wide_tensors(self) -> list[torch.Tensor]:
        """Integer data is first promoted, as torch does; indices and masks, which have their own dtypes, stay."""
        tensors = self.tensors
        for index, operand in enumerate(self.inputs.case.operands):
            if operand.dtype is None and tensors[index].dtype not in INEXACT:
                tensors[index] = tensors[index].to(dtypes.real_dtype(self.inexact_outputs[0]))
        return list(map(_widen, tensors))

    def has_values(self, kind: str) -> bool:
        return any(operand.value_kind == kind for operand in self.inputs.case.operands)

    def comparable(self, result: Result) -> list[torch.Tensor]:
        """The outputs, or the record's invariants of them."""
        if not (invariants := self.invariants):
            return result.leaves
        if is_rounded := self.is_rounded:
            result = Result(result.structure, [_widen(leaf) for leaf in result.leaves])
        args, kwargs = self.inputs.bind(self.wide_tensors if is_rounded else self.inputs.tensors, "cpu", is_rounded)
        return result_of(invariants(result.unpacked, *args, **kwargs)).leaves

    @cached_property
    def truths(self) -> list[torch.Tensor]:
        try:
            return self.comparable(self.truth)
        except Exception as error:
            raise BadInput(f"its `invariants` fail on the reference: {summarize(error)}") from error

    @cached_property
    def budgets(self) -> list[Budget | None]:
        """None for what must be exact."""
        if not self.is_rounded:
            return [None] * len(self.truths)
        pairs = zip(self.truths, self.comparable(self.cpu), strict=True)
        return [self._budget(truth, cpu) if truth.dtype in INEXACT and truth.numel() else None for truth, cpu in pairs]

    def _budget(self, truth: torch.Tensor, cpu: torch.Tensor) -> Budget:
        return Budget(to_array(truth), self.rule_for(truth, cpu), cpu, self.tensors)

    def rule_for(self, truth: torch.Tensor, cpu: torch.Tensor) -> Rule:
        record, case, tensors, is_summed = self.inputs.record, self.inputs.case, self.tensors, self._is_summed
        terms = int(is_summed)
        for tensor in tensors if is_summed else ():
            terms = max(terms, tensor.numel() // truth.numel(), *tensor.shape)
        precision = self._coarsest if is_summed or self.invariants or record.reference else cpu.dtype
        is_risky = case.has_other_values or case.is_varied or (self.is_gradient and precision == torch.float16)
        return Rule(
            precision,
            record.ulps,
            terms,
            repeats=self.repeats or any(operand.constant_along is not None for operand in case.operands),
            cancels=record.cancels or bool(self.subjects),
            may_overflow=is_risky and (is_summed or record.cancels),
            is_gradient=self.is_gradient,
            has_ties=self.has_values("ties"),
            cpu_is_right=self.cpu_is_right or record.reference is not None,
            is_varied=case.is_varied,
        )

    @cached_property
    def may_round_inputs(self) -> bool:
        """Whether a half kernel gets a number that its dtype cannot hold. Rounding it may move all elements alike."""
        case, dtype = self.inputs.case, self._coarsest
        leaves: list[Any] = []
        take_apart((*case.args, *case.kwargs.values()), leaves)
        numbers = torch.tensor([leaf for leaf in leaves if type(leaf) is float], dtype=torch.float64)
        floats = [each.nan_to_num(0, 0, 0) for each in (numbers, *self.inputs.tensors) if each.is_floating_point()]
        return any(not torch.equal(each.to(dtype).to(each.dtype), each) for each in floats)

    @cached_property
    def is_count(self) -> bool:
        """Whether it only adds up ones of either sign, so that each small result is exact in any order."""
        if not self.has_values("signs"):
            return False
        return all(bool((truth == truth.round()).all()) for truth in self.truths if truth.is_floating_point())

    @property
    def _is_summed(self) -> bool:
        return self.is_gradient or self.inputs.record.accuracy == "accumulated"

    @property
    def _coarsest(self) -> torch.dtype:
        has_steps = self._is_summed or self.inputs.record.reference
        found = {*self.inexact_outputs, *(t.dtype for t in self.tensors if has_steps and t.dtype in INEXACT)}
        return max(found, key=_COARSENESS.__getitem__)

    def conditioning_of(self, output: int) -> Iterator[Array]:
        return self._conditioning.of_output(output)

    @cached_property
    def _conditioning(self) -> Conditioning:
        # Where float64 has no kernel, the inputs are moved in their own dtypes.
        is_wide, narrow = self.truth is not self.cpu, self.tensors

        def evaluate(tensors: list[torch.Tensor]) -> list[Array]:
            if not is_wide:
                tensors = [moved.to(old.dtype) for moved, old in zip(tensors, narrow, strict=True)]
            return [to_array(leaf) for leaf in self.comparable(self.evaluate(tensors, is_wide))]

        eps = torch.finfo(self._coarsest).eps
        return Conditioning(evaluate, self.wide_tensors if is_wide else narrow, eps, not self._is_summed)


def expected_of(
    inputs: Inputs,
    evaluate: Evaluate,
    cpu: Result,
    incoming: Sequence[torch.Tensor] | None = None,
    *,
    ask_oracle: bool = False,
    repeats: bool = False,
) -> Expected:
    """The truth is the row's literal, the record's oracle, the call in float64, or else the CPU's result."""
    plain = Expected(inputs, evaluate, cpu, cpu, incoming, repeats)
    if inputs.record.check:
        return plain
    if ask_oracle and (truth := from_oracle(plain, plain.wide_tensors if plain.is_rounded else inputs.tensors)):
        return replace(plain, truth=truth, basis=Basis.TABLE)
    return replace(plain, truth=truth, basis=Basis.FLOAT64) if (truth := _from_float64(plain)) else plain


def from_oracle(plain: Expected, tensors: Sequence[torch.Tensor]) -> Result | None:
    """Or from the row's literal."""
    inputs, answer, cpu = plain.inputs, plain.inputs.case.literal, plain.cpu
    if answer is None and inputs.record.oracle is None:
        return None
    is_rounded = plain.is_rounded
    try:
        if answer is None and inputs.record.oracle:
            args, kwargs = inputs.bind([to_array(tensor).copy() for tensor in tensors], "cpu")
            answer = inputs.record.oracle(*args, **kwargs)
        if answer is NotImplemented:
            return None
        leaves = []
        for output, like in zip(answer if cpu.structure.startswith("(") else [answer], cpu.leaves, strict=True):
            leaf = torch.from_numpy(np.array(output, order="C"))
            leaves.append(leaf.to(dtypes.widest(like.dtype) if is_rounded and like.dtype in INEXACT else like.dtype))
            if leaf.shape != like.shape:
                raise ValueError(f"it has shape {tuple(leaf.shape)} and the CPU's result {tuple(like.shape)}")
    except Exception as error:
        raise BadInput(f"its oracle or literal result is unusable: {summarize(error)}") from error
    return Result(cpu.structure, leaves)


def _from_float64(plain: Expected) -> Result | None:
    if not plain.is_rounded or all(dtype == dtypes.widest(dtype) for dtype in plain.inexact_outputs):
        return None
    try:
        wide = plain.evaluate(plain.wide_tensors, True)
    except (RuntimeError, TypeError, ValueError):
        return None
    pairs = list(zip(wide.leaves, plain.cpu.leaves, strict=False))
    if wide.structure != plain.cpu.structure or any(w.shape != c.shape for w, c in pairs):
        return None
    if all(w.dtype == c.dtype for w, c in pairs):
        return None
    return Result(wide.structure, [w if c.dtype in INEXACT or plain.invariants else c for w, c in pairs])
