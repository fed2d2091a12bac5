"""What the tables of `_foreach_*` operators share. Their reference is the plain operator, tensor by tensor."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from opinfo import FLOATS, Case, T

from ._sparing import Dtypes, as_written

# A list kernel is built for each dtype, but one of each kind is enough beside the floats that models train in.
LISTED = FLOATS | {torch.int32, torch.complex64}

FORMULA = dict.fromkeys(["wide", "scaled", "tiny", "every"], "the plain operator's table holds the formula to these")
NO_SCALARS = {"scalar": "a list of tensors holds no Python scalar"}
# Torch refuses to write to these before it asks any device.
CONJUGATES = "mutable TensorLists with conjugate inputs"


def shapes(**options: Any) -> list[T]:
    """A vector with a tail, a matrix, and a 0-dim tensor."""
    return [T(19, **options), T(3, 4, **options), T(**options)]


def pair(**options: Any) -> list[T]:
    return [T(5, **options), T(2, 3, **options)]


def with_empties(**options: Any) -> list[T]:
    """A kernel skips these as it fills a launch, and must still make the last launch."""
    return [T(0, **options), T(5, **options), T(2, 0, **options), T(3, **options), T(0, **options)]


def many(count: int, **options: Any) -> list[T]:
    """By the number of lists, CUDA 12 takes from 30 to 110 tensors in a launch, and CUDA 13 from 210 to 770."""
    return [T(index % 3 + 1, layout="contiguous", **options) for index in range(count)]


def past_a_chunk(**options: Any) -> list[T]:
    """Kernels cut each tensor into chunks of 65,536 elements."""
    return [T(size, layout="contiguous", **options) for size in (3, 65537, 2)]


def dense_layouts(**options: Any) -> list[T]:
    """No two alike, though each is dense and so may take the fast path."""
    return [
        T(3, 4, layout="transposed", **options),
        T(9, offset=1, **options),
        T(2, 3, 2, 2, layout="channels_last", **options),
    ]


def several_dtypes(**options: Any) -> list[T]:
    return [T(5, **options), T(3, dtype=torch.float16, **options), T(4, **options)]


def plainly(row: Case, *dtypes: Dtypes) -> Case:
    """The row is there for its list or its arguments, and runs as a function and in place."""
    return as_written(row, *dtypes).without("backward", reason="the first row of its table has it")


def one_by_one(plain: Callable[..., Any], *args: Any, **kwargs: Any) -> list[Any]:
    """A vector holds a scalar for each call. Any other argument that is no list goes to all of them."""
    args = tuple(arg.tolist() if isinstance(arg, torch.Tensor) and arg.dim() else arg for arg in args)
    count = len(next(arg for arg in args if isinstance(arg, list)))
    lists = [arg if isinstance(arg, list) else [arg] * count for arg in args]
    if not count or any(len(each) != count for each in lists):
        raise RuntimeError("the lists must have one length, which is not 0")
    return [plain(*items, **kwargs) for items in zip(*lists, strict=True)]


def in_place(name: str, tensors: list[torch.Tensor], *args: Any, **kwargs: Any) -> list[torch.Tensor]:
    getattr(torch, name)(tensors, *args, **kwargs)
    return tensors


def like(plain: Callable[..., Any], has_in_place: bool = True, **without: str) -> dict[str, Any]:
    """The fields that hold the list form of this function, which has its name, to it."""
    return {
        "area": "foreach",
        "reference": partial(one_by_one, plain),
        "inplace": has_in_place and partial(in_place, f"_foreach_{plain.__name__}_"),
        "may_lack": CONJUGATES,
        "without": FORMULA | NO_SCALARS | without,
    }
