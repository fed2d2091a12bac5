"""Kernels as people write them, each right and with one planted bug. `benchmarks/kernels.py` scores them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch


class Entry(NamedTuple):
    name: str
    bug: str
    make: Callable[[bool], Any]  # the kernel, with or without its bug
    reference: Any
    example: Callable[[], tuple]  # the real tensors at which its author would try it
    described: tuple | None  # if set, opinfo gets this in place of the example
    kwargs: dict


ENTRIES: list[Entry] = []


def kernel(bug, reference, example, described=None, **kwargs):
    def register(make):
        ENTRIES.append(Entry(make.__name__, bug, make, reference, example, described, kwargs))
        return make

    return register


def randn(*shapes):
    return lambda: tuple(torch.randn(shape) for shape in shapes)


def tiles(length, size):
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
