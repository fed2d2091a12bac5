"""What an adapter or its expectations allow beyond the budget. It is asked only about elements that are wrong."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import torch

from opinfo.comparison.budget import finite, to_array
from opinfo.comparison.expected import Expected
from opinfo.operands.values import Array
from opinfo.table.dtypes import INEXACT


class Latitude(NamedTuple):
    tolerance: tuple[float, float] | None = None  # the rtol and atol of a tolerance entry
    flushes_subnormals: bool = False
    absolute_error: float = 0.0  # the platform's bound for this operator

    def tolerates(self, actual: Array, right: Array) -> Array:
        if not self.tolerance:
            return np.zeros(actual.shape, bool)
        return np.asarray(np.isclose(actual, right, *self.tolerance, equal_nan=True))

    def platform_bound(self, expected: Expected) -> float:
        """A gradient is such an operator's result times the incoming gradient."""
        incoming = [finite(np.abs(to_array(each))).max(initial=0) for each in expected.incoming or ()]
        return self.absolute_error * float(max([1.0, *incoming]))


def explained_by_flushing(expected: Expected, output: int, actual: Array, dtype: torch.dtype) -> Array:
    """The elements that the CPU gives too when subnormal inputs, intermediates or results become zero."""
    info, budget = torch.finfo(dtype), expected.budgets[output]
    usual = to_array(expected.comparable(expected.cpu)[output])
    explained = (np.abs(usual) < info.tiny) & (actual == 0)
    for in_hardware in (False, True):
        with suppress(RuntimeError):  # such as a matrix that has become singular
            tensors = list(map(_flushed, expected.tensors))
            with _flushing(in_hardware):
                result = expected.evaluate(tensors, False)
            if (flushed := to_array(expected.comparable(result)[output])).shape == usual.shape:
                is_near = np.isclose(actual, flushed, budget.unit if budget else 0, info.tiny, equal_nan=True)
                explained = explained | (is_near & (flushed != usual))
    return np.asarray(explained)


def _flushed(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.dtype not in INEXACT:
        return tensor
    return torch.where(tensor.abs() < torch.finfo(tensor.dtype).tiny, tensor * 0, tensor)


@contextmanager
def _flushing(is_on: bool) -> Iterator[None]:
    was_on = sys.float_info.min / 2 == 0  # torch has no getter
    torch.set_flush_denormal(is_on)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_on)
