"""The values of a described tensor. They depend only on its description and a seed."""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from opinfo.table.dtypes import BY_NAME, COMPLEX, FLOATS, HALVES, INEXACT, INTS
from opinfo.table.records import OpInfo, T

Array = NDArray[Any]

# The values that derived cases put in place of ordinary ones; docs/checks.md describes each.
KINDS = ("nan", "inf", "special", "extreme", "wide", "ties", "scaled", "tiny", "shifted")
_SPECIAL = np.array([math.nan, math.inf, -math.inf, 0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 2.5, -1.5])
_TIES = np.array([0.0, 1, -1, 2, -0.0, 0.5])
_INTEGER_TIES = np.array([0, 1, -1, 2])
# Longer tensors repeat a block, whose length is prime so that it lines up with no row or tile.
_BLOCK = 1_048_573
# Unlike a Generator's, its stream is frozen across NumPy releases. Making one takes sixty times as long as seeding it.
_RANDOM = np.random.RandomState()
# NumPy converts in a third of the time. It has no bfloat16, and torch rounds to float16 by way of float32.
_IN_NUMPY = {dtype: np.dtype(name) for name, dtype in BY_NAME.items() if dtype not in HALVES}


class CannotHold(Exception):
    """A literal has no value in the dtype, such as NaN in an integer."""


def kinds_for(accuracy: str, dtype: torch.dtype) -> tuple[str, ...]:
    if dtype in INTS:
        return ("ties", "extreme", "wide") if accuracy != "exact" else ("ties", "extreme")
    if dtype in COMPLEX:  # torch's own vector and scalar paths disagree on infinite complex numbers
        return ("ties", "tiny")
    if dtype not in FLOATS:
        return ()
    if accuracy == "accumulated":  # extremes overflow or not according to the order of summation
        return ("nan", "inf", "ties", "scaled", "tiny", "shifted")
    if accuracy == "exact":
        return ("nan", "special", "extreme", "wide", "ties")
    return ("special", "extreme", "wide", "ties", "scaled", "tiny")


@lru_cache(maxsize=512)
def _pool(count: int, stream: int) -> Array:
    """A shuffle of range(count), each with a fraction below a half, twice over so that a slice can rotate it."""
    _RANDOM.seed(stream)
    pool = _RANDOM.permutation(count) + _RANDOM.random_sample(count) / 2
    return np.concatenate((pool, pool))


def _ranks(count: int, seed: int, stream: int) -> Array:
    """Shuffled numbers in [0, count), one in each unit interval."""
    start = seed % count
    lift = 0.02 + (seed * (2 * stream + 1) >> 8) % 1009 / 2200
    # Short tensors have few rotations, so they draw on more shuffles; long ones would crowd the cache.
    pool = _pool(count, stream % 8 + (8 * (seed >> 20 & 3) if count < 64 else 0))
    return pool[start : start + count] + lift


def _floats(operand: T, record: OpInfo, dtype: torch.dtype, ranks: Array, seed: int) -> Array:
    low, high = record.domain if record.domain and operand.dtype is None else (-4.0, 4.0)
    if operand.low is not None:
        low, high = operand.low, operand.low + 8 if operand.high is None else operand.high
    elif operand.high is not None:
        low, high = operand.high - 8, operand.high
    values = low + ranks * ((high - low) / len(ranks))
    match operand.value_kind:
        case None:
            return values
        case "nan" | "inf":
            # The last element is in a vector kernel's tail, and the first seeds a reduction.
            position = (-1, 0, int(ranks[0]))[seed % 3]
            values[position] = math.nan if operand.value_kind == "nan" else math.copysign(math.inf, values[position])
            return values
        case "special":
            return _draw(_SPECIAL, ranks, seed)
        case "ties":
            return _draw(_TIES, ranks, seed)
        case "extreme":
            return _draw(_extremes(dtype), ranks, seed)
        case "wide":
            info = torch.finfo(dtype)
            smallest, largest = math.log2(info.tiny), math.log2(info.max) - 1
            sizes: Array = np.exp2(smallest + ranks / len(ranks) * (largest - smallest))
            return _draw(np.array([1, -1]), ranks, seed) * sizes
        case "signs":
            return np.asarray(np.where(values < (low + high) / 2, -1.0, 1.0))
        case "first" | "last":
            return _dominated_by_ends(values, operand.shape, operand.value_kind == "last")
        case "scaled":
            return values * 30
        case "tiny":
            return values * (2**-6 if dtype == torch.float16 else 2**-20)
        case _:
            return values + (16 if dtype in HALVES else 1000)


def _dominated_by_ends(values: Array, shape: tuple[int, ...], is_last_highest: bool) -> Array:
    """Small, but along the longest dimension one end is about 9 and the other about -7."""
    length = max(shape, default=1)
    inner = math.prod(shape[shape.index(length) + 1 :]) if shape else 1
    position = np.arange(len(values)) // inner % length
    highest, lowest = (length - 1, 0) if is_last_highest else (0, length - 1)
    ends = [position == highest, position == lowest]
    return np.asarray(np.select(ends, [values / 8 + 9, values / 8 - 7], values / 32))


@cache
def every_value(dtype: torch.dtype, limit: float | None) -> torch.Tensor:
    """With one NaN, and none that is subnormal even as a float32. A limit spares the infinities."""
    values = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype).double()
    sizes = values.abs()
    is_wanted = (sizes >= torch.finfo(torch.float32).tiny) & (sizes <= (limit or math.inf))
    return torch.cat([values[is_wanted | (sizes == 0) | sizes.isinf()], torch.tensor([math.nan])]).to(dtype)


def _integers(operand: T, record: OpInfo, dtype: torch.dtype, ranks: Array, seed: int) -> Array:
    if operand.value_kind == "ties":
        return _draw(_INTEGER_TIES, ranks, seed)
    if operand.value_kind == "extreme":
        return _draw(_extremes(dtype), ranks, seed)
    count, info = len(ranks), torch.iinfo(dtype)
    least, most = max(info.min, -(2**61)), min(info.max + 1, 2**61)
    if operand.low is not None or operand.high is not None:
        low = 0 if operand.low is None else math.ceil(operand.low)
        high = low + 100 if operand.high is None else math.ceil(operand.high)
        low = low if operand.low is not None or high > 0 else high - 100
    elif record.domain and operand.dtype is None and not operand.value_kind:
        low, high = math.ceil(record.domain[0]), math.floor(record.domain[1]) + 1
    elif operand.value_kind or info.bits == 8 or (record.accuracy == "exact" and not operand.mixed_dtype):
        low, high = least, most
    else:  # small enough that arithmetic on them says something
        low, high = -max(20, count), max(20, count)
    low = min(max(low, least), most - 1)
    span = max(min(high, most) - low, 1)
    whole = ranks.astype(np.int64)
    steps = (whole * (span / count)).astype(np.int64) + ((ranks - whole) * (span // count)).astype(np.int64)
    return np.asarray(low + (steps + seed) % span)


def _draw(pool: Array, ranks: Array, seed: int) -> Array:
    return pool[(ranks.astype(np.int64) + seed) % len(pool)]


@cache
def _extremes(dtype: torch.dtype) -> Array:
    if dtype in FLOATS:
        info = torch.finfo(dtype)
        return np.array([info.max, -info.max, info.tiny, -info.tiny, info.eps, 1 - info.eps / 2, 1 / info.eps + 1, 3])
    low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    # No 0 or -1: dividing by them is undefined. The neighbours of 2^24 and 2^53 are lost in a trip through floats.
    edges = [low, high, low + 1, high - 1, high // 2 + 1, 3, 2**24 + 1, 2**24, -(2**24) - 1, 2**53 + 1, 2**53]
    return np.array([edge for edge in edges if low <= edge <= high and edge])


def _literal(operand: T, dtype: torch.dtype) -> torch.Tensor:
    values = np.array(operand.values)
    if (values.dtype.kind == "c" and dtype not in COMPLEX) or (dtype not in INEXACT and not np.isfinite(values).all()):
        raise CannotHold
    tensor = torch.from_numpy(values)
    if values.dtype.kind == "f" and dtype in INTS:
        tensor = tensor.long()  # a negative float has no defined uint8 value, but a negative integer wraps
    if tensor.numel() != math.prod(operand.shape):
        tensor = tensor.expand(operand.shape)
    return tensor.reshape(operand.shape).to(dtype).contiguous()


def build(operand: T, record: OpInfo, dtype: torch.dtype, seed: int, stream: int) -> torch.Tensor:
    """A contiguous CPU tensor. Operands of one call differ in `stream`."""
    if operand.values is not None:
        return _literal(operand, dtype)
    if operand.value_kind == "every":
        return every_value(dtype, operand.high).clone()
    count = math.prod(operand.shape)
    if count == 0:
        return torch.empty(operand.shape, dtype=dtype)
    seed += 7919 * stream
    ranks = _ranks(min(count, _BLOCK), seed, stream)
    if dtype in FLOATS:
        values = _floats(operand, record, dtype, ranks, seed)
    elif dtype in COMPLEX:
        imaginary = _floats(operand, record, dtype, _ranks(len(ranks), seed // 3, stream + 3), seed // 3)
        values = _floats(operand, record, dtype, ranks, seed) + 1j * imaginary
    elif dtype in INTS:
        values = _integers(operand, record, dtype, ranks, seed)
    else:
        values = ranks < len(ranks) / 2
    if not operand.make and dtype in _IN_NUMPY:
        values = values.astype(_IN_NUMPY[dtype], copy=False)
    if count > _BLOCK:
        block = torch.from_numpy(values) if operand.make else torch.from_numpy(values).to(dtype)
        tensor = block.repeat(-(-count // _BLOCK))[:count].view(operand.shape)
    else:
        tensor = torch.from_numpy(values.reshape(operand.shape))
    if operand.make:
        tensor = operand.make(tensor)
        if tensor.shape != operand.shape:
            raise ValueError(f"`make` turned shape {operand.shape} into {tuple(tensor.shape)}")
        return tensor.to(dtype).resolve_conj().clone(memory_format=torch.contiguous_format)
    if (dim := operand.constant_along) is not None:
        tensor = tensor.narrow(dim, 0, 1).expand(operand.shape).contiguous()
    return tensor if tensor.dtype is dtype else tensor.to(dtype)
