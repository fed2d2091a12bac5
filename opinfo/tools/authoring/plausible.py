"""Make up valid values for a captured call, by asking the CPU and never the model's tensors."""

from collections.abc import Iterator

import torch

from opinfo.errors import summarize
from opinfo.operands.inputs import Inputs
from opinfo.operands.memory import bits
from opinfo.result import result_of
from opinfo.table import dtypes
from opinfo.table.records import Case, OpInfo, T


class Unusable(Exception):
    """Why a call cannot be a row."""


def with_plausible_values(record: OpInfo, case: Case, dtype: torch.dtype) -> Case:
    """With the ranges under which the CPU gives finite values, and with the operands that it changes marked."""
    why = "its result is uninitialised, or not finite for any made-up input"
    for operands in _choices(case, dtype):
        candidate = case.derive(operands)
        try:
            first, changed = _run(record, candidate, dtype, at_limit=False)
            _run(record, candidate, dtype, at_limit=True)
        except Exception as error:
            why = f"the CPU refuses it on made-up inputs: {summarize(error)}"
            continue
        if any(leaf.isnan().any() for leaf in first):
            continue
        if list(map(bits, first)) != list(map(bits, _run(record, candidate, dtype, at_limit=False)[0])):
            raise Unusable("it is random; the bundled tables check its distribution")
        marked = [o.replace(mutated=True, grad=True) if i in changed else o for i, o in enumerate(operands)]
        return case.derive(marked)
    raise Unusable(why)


def _run(record: OpInfo, case: Case, dtype: torch.dtype, at_limit: bool) -> tuple[list[torch.Tensor], list[int]]:
    """The outputs, and the operands that changed. `at_limit` gives each index the highest value of its range."""
    assert record.op is not None
    inputs = Inputs(record, case, dtype)
    stored = inputs.stored("declared")
    buffers = [each.buffer.clone() for each in stored]
    for operand, buffer in zip(case.operands, buffers, strict=True):
        if at_limit and buffer.dtype in dtypes.INTS and operand.high is not None:
            buffer.fill_(operand.high - 1)
    tensors = [s.geometry.view(buffer) if s.geometry else buffer for s, buffer in zip(stored, buffers, strict=True)]
    args, kwargs = inputs.bind(tensors, "cpu")
    was_deterministic = (
        torch.are_deterministic_algorithms_enabled(),
        torch.is_deterministic_algorithms_warn_only_enabled(),
    )
    torch._C._set_deterministic_algorithms(True, warn_only=True)  # which fills uninitialised memory with NaN
    try:
        leaves = result_of(record.op(*args, **kwargs)).leaves
    finally:
        torch._C._set_deterministic_algorithms(was_deterministic[0], warn_only=was_deterministic[1])
    return leaves, [
        index for index, (s, buffer) in enumerate(zip(stored, buffers, strict=True)) if bits(buffer) != s.bits
    ]


def _choices(case: Case, dtype: torch.dtype) -> Iterator[list[T]]:
    """Integers may index any dimension of another operand; floats may have to be positive, or probabilities."""
    kinds = [operand.dtype_in(dtype) for operand in case.operands]
    floats = [index for index, kind in enumerate(kinds) if kind in dtypes.FLOATS]
    sizes = {size for index in floats or range(len(kinds)) for size in case.operands[index].shape if size}
    has_integers = any(kind in dtypes.INTS for kind in kinds)
    bounded = [([], 0, 0), *(([index], 0.5, 2) for index in floats), (floats, 0.5, 2), (floats, 0.1, 0.9)]
    for high in sorted(sizes | {1}, reverse=True) if has_integers else [None]:
        for chosen, least, most in bounded:
            operands = [
                o.replace(low=0, high=high) if k in dtypes.INTS else o
                for o, k in zip(case.operands, kinds, strict=True)
            ]
            yield [o.replace(low=least, high=most) if i in chosen else o for i, o in enumerate(operands)]
