"""Settle most large results cheaply, without the float64 call and without arrays of their size."""

import math

import torch
from torch import Tensor

from opinfo.comparison.budget import Budget, to_array
from opinfo.comparison.expected import Expected

# Elements at a time, so that what is made of them stays in the cache.
CHUNK = 2**16
_BY_WIDTH = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def have_same_bits(actual: Tensor, cpu: Tensor) -> bool:
    if actual.is_complex():
        actual, cpu = (torch.view_as_real(each.resolve_conj()) for each in (actual, cpu))
    return torch.equal(*(each.resolve_neg().view(_BY_WIDTH[each.element_size()]) for each in (actual, cpu)))


def is_as_close_as_the_cpu(actual: Tensor, cpu: Tensor, plain: Expected) -> bool:
    """Whether it is within the least budget around the CPU's result. If not, it may still be right.

    A half-precision output is also judged as a whole, which takes float64.
    """
    if cpu.dtype != torch.float32 or not plain.is_rounded or not cpu.numel():
        return False
    rule = plain.rule_for(cpu, cpu)
    order = sorted(range(cpu.dim()), key=cpu.stride().__getitem__, reverse=True)
    actual, cpu = (each.permute(order).reshape(-1) for each in (actual, cpu))
    some = cpu[:: cpu.numel() // 256 | 1]
    budget = Budget(to_array(some), rule._replace(cancels=False), some, [])
    unit, floor = budget.unit, budget.unit * float(budget.floor()) + budget.underflow
    if rule.terms:  # a sum may lose some times the CPU's largest error, which is no less than one rounding
        least, most = cpu.aminmax()
        floor += min(4 * unit, 2 * torch.finfo(cpu.dtype).eps * max(-least.item(), most.item()))
    else:  # the CPU may have used half of it
        unit /= 2
    if not floor < math.inf:
        return False
    pairs = zip(actual.split(CHUNK), cpu.split(CHUNK), strict=True)
    return all((got - right).abs_().sub_(right.abs(), alpha=unit).max().item() <= floor for got, right in pairs)
