"""Rows and oracles that reductions, scans and sorts share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opinfo import Case, T

from ._dtypes import TILED

# A reason for `without`.
WELFORD = {"inf": "a mean with an infinity in it is infinite when summed, and NaN by Welford's method"}
# For norms.
DEGENERATE = {
    "size_0": "the statistics of no elements are not defined",
    "size_1": "over one element the variance is 0, and the gradient is rounding error divided by eps",
}
NORM_LIMITS = WELFORD | DEGENERATE


def reducing(function: Callable[..., Any]) -> Callable[..., Any]:
    """A NumPy reduction as an oracle that takes torch's `dim` and `keepdim`, and is silent on other options."""

    def oracle(x: Any, dim: Any = None, keepdim: bool = False, **options: Any) -> Any:
        if options or dim == ():
            return NotImplemented
        return function(x, axis=dim if x.ndim else None, keepdims=keepdim)

    return oracle


def in_int64(function: Callable[..., Any]) -> Callable[..., Any]:
    """torch adds and multiplies all integers as int64, where NumPy takes uint64 for the unsigned ones."""
    return lambda x, **options: function(x.astype(np.int64) if x.dtype.kind in "biu" else x, **options)


def picked(x: torch.Tensor, dim: int, indices: torch.Tensor) -> torch.Tensor:
    """The elements that `indices` name, whether or not they keep `dim`."""
    return x.gather(dim, indices if indices.dim() == x.dim() else indices.unsqueeze(dim)).reshape(indices.shape)


def positions(x: torch.Tensor) -> torch.Tensor:
    return torch.arange(x.numel()).view(x.shape)


def with_zeros(x: torch.Tensor) -> torch.Tensor:
    """Zero in three places of every seven."""
    return x * (positions(x) ** 2 % 7 % 3 == 1)


def only_last(x: torch.Tensor) -> torch.Tensor:
    return positions(x) == x.numel() - 1


def few_values(x: torch.Tensor) -> torch.Tensor:
    """0 to 4, in the irregular order of the random values."""
    return x.real.flatten().argsort(stable=True).view(x.shape) % 5


def near_one(x: torch.Tensor) -> torch.Tensor:
    """Factors whose product stays in range however many there are."""
    return (x / 64).exp()


# fmt: off
# For every operator that works along one `dim`.
ALONG_DIM = [
    Case("rows",        T(5, 7),          dim=1).exhaustive(),
    Case("0d",          T(),              dim=0),
    Case("empty_batch", T(0, 3),          dim=1),
    Case("4d_channels", T(2, 3, 4, 5),    dim=1),
    Case("5d_first",    T(3, 2, 1, 2, 3), dim=-5),
]
# For reductions alone.
REDUCED_DIM = [
    Case("rows",        T(5, 7),          dim=1).exhaustive(),
    Case("0d",          T(),              dim=0),
    Case("empty_batch", T(0, 3),          dim=1),
    Case("4d_channels", T(2, 3, 4, 5),    dim=1),
    Case("5d_first",    T(3, 2, 1, 2, 3), dim=-5),
    Case("keepdim",     T(2, 3, 5),       dim=-2, keepdim=True),
    Case("length_33",   T(33, 5),         dim=0),
    Case("length_1025", T(2, 1025),       dim=-1),
    Case("bad_dim",     T(2, 3),          dim=2).raises(IndexError),
]
REDUCED_DIM_TO_65537 = [
    Case("rows",                T(5, 7),             dim=1).exhaustive(),
    Case("0d",                  T(),                 dim=0),
    Case("empty_batch",         T(0, 3),             dim=1),
    Case("4d_channels",         T(2, 3, 4, 5),       dim=1),
    Case("5d_first",            T(3, 2, 1, 2, 3),    dim=-5),
    Case("keepdim",             T(2, 3, 5),          dim=-2, keepdim=True),
    Case("length_33",           T(33, 5),            dim=0),
    Case("length_1025",         T(2, 1025),          dim=-1),
    Case("bad_dim",             T(2, 3),             dim=2).raises(IndexError),
    Case("columns",             T(6, 5),             dim=0),
    Case("size_1_dim",          T(3, 1, 5),          dim=1),
    Case("5d_last",             T(2, 3, 2, 2, 3),    dim=-1),
    Case("6d_middle",           T(2, 2, 3, 1, 2, 2), dim=2),
    Case("0d_keepdim",          T(),                 dim=-1, keepdim=True),
    Case("4d_keepdim",          T(2, 5, 3, 2),       dim=2, keepdim=True),
    Case("empty_inner_keepdim", T(2, 3, 0),          dim=0, keepdim=True),
    Case("vector",              T(67),               dim=0),
    Case("middle_513",          T(2, 513, 3),        dim=1),
    Case("batch_1025",          T(1025, 3),          dim=1),
    Case("length_65537",        T(1, 65537),         dim=1).only(TILED),
    Case("batch_65537",         T(65537, 2),         dim=1).only(torch.float32),
]
# fmt: on
