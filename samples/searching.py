"""Searching sorted sequences, distinct values, membership, and the positions of non-zero elements."""

from math import inf, nan
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, COMPLEX, FLOATS, Case, OpInfo, T

from ._dtypes import REAL, TILED
from ._reductions import few_values, only_last, with_zeros


def ascending(*shape: int) -> T:
    return T(*shape, make=lambda x: x.real.sort().values)


def numpy_searchsorted(sequence: Any, x: Any, right: bool = False, **options: Any) -> Any:
    if sequence.ndim > 1:
        return NotImplemented
    return sequence.searchsorted(x, options.get("side", "right" if right else "left"), options.get("sorter"))


def strictly_increasing(x: Any, boundaries: Any, **_: Any) -> dict[int, Any] | None:
    """Other boundaries are undefined, and a narrow dtype has too few values for many."""
    is_vector = isinstance(boundaries, torch.Tensor) and boundaries.dim() == 1
    return None if is_vector and (boundaries[1:] == boundaries[:-1]).any() else {}


def numpy_isin(x: Any, members: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return (np.asarray(x)[..., None] == np.ravel(members)).any(-1) != invert


def numpy_nonzero(x: Any, as_tuple: bool = False) -> Any:
    return np.atleast_1d(x).nonzero() if as_tuple else np.argwhere(x)


def in_any_order(result: Any, x: torch.Tensor, **_: Any) -> tuple[torch.Tensor, ...]:
    values, inverse, counts = result
    return values.sort().values, values[inverse], counts[inverse]


STEPS, PROBES = T(values=[1, 3, 3, 3, 5, 7]), T(values=[[0, 1, 2, 3], [4, 5, 7, 8]])
EDGES = T(values=[1, 2, 3, 4, 5, 7])
ORDER = T(values=[1, 3, 0, 2], dtype=torch.int64)
RUNS = T(values=[[1, 1, 2, 1], [1, 1, 2, 1], [0, 0, 3, 0], [1, 1, 2, 1]])
EVERYTHING = {"return_inverse": True, "return_counts": True}

# fmt: off
SEARCHSORTED = [
    Case("vector",            ascending(9),        T(37)).exhaustive(),
    Case("equal_left",        STEPS,               PROBES),
    Case("equal_right",       STEPS,               PROBES, right=True),
    Case("side_int32",        STEPS,               T(2, 3, 2, 2), side="right", out_int32=True),
    Case("number",            STEPS,               3, side="left"),
    Case("fractional_number", STEPS,               3.5),
    Case("0d_values",         ascending(5),        T()),
    Case("batched",           ascending(2, 3, 5),  T(2, 3, 4), right=True),
    Case("5d",                ascending(2, 1, 2, 2, 3), T(2, 1, 2, 2, 2)),
    Case("sorter",            T(values=[5, 1, 7, 3]), PROBES, sorter=ORDER),
    Case("batched_sorter",    T(values=[[5, 1, 7, 3], [2, 8, 0, 4]]), PROBES, right=True,
         sorter=T(values=[[1, 3, 0, 2], [2, 0, 3, 1]], dtype=torch.int64)),
    Case("infinite_ends",     T(values=[-inf, 0, inf]), T(values=[-inf, -0.0, inf, nan]), right=True).only(FLOATS),
    Case("empty_sequence",    T(0),                T(3)),
    Case("no_values",         ascending(5),        T(0, 3)),
    Case("length_1025",       ascending(1025),     T(1025)),
    Case("other_batch",       ascending(2, 3),     T(3, 3)).raises(RuntimeError),
    Case("sides_disagree",    STEPS,               T(3), side="left", right=True).raises(RuntimeError),
    Case("sorter_too_short",  STEPS,               T(3), sorter=ORDER).raises(RuntimeError),
    Case("sorter_past_end",   T(2),                T(3), sorter=T(values=[0, 2], dtype=torch.int64))
        .raises(RuntimeError),
]
BUCKETIZE = [
    Case("vector",            T(37),               ascending(9)).exhaustive(),
    Case("equal_left",        PROBES,              EDGES),
    Case("equal_right",       PROBES,              EDGES, right=True),
    Case("4d_int32",          T(2, 3, 2, 5),       ascending(5), out_int32=True, right=True),
    Case("number",            3,                   EDGES),
    Case("0d",                T(),                 ascending(1)),
    Case("empty",             T(0, 3),             EDGES),
    Case("no_boundaries",     T(3),                T(0)),
    Case("boundaries_1025",   T(67),               ascending(1025)),
    Case("2d_boundaries",     T(3),                ascending(2, 3)).raises(RuntimeError),
]
DISTINCT = [
    Case("vector",            T(67)).exhaustive(),
    Case("inverse",           T(3, 7, make=few_values), return_inverse=True),
    Case("counts",            T(37, make=few_values), return_counts=True),
    Case("4d",                T(2, 3, 2, 3),       **EVERYTHING).without("special", reason="NaNs come in any order"),
    Case("0d",                T(),                 **EVERYTHING),
    Case("empty",             T(0, 3),             **EVERYTHING),
    Case("all_equal",         T(300, values=1),    **EVERYTHING),
    Case("rows",              RUNS,                dim=0, **EVERYTHING),
    Case("columns",           RUNS,                dim=-1, return_counts=True),
    Case("3d_middle",         T(2, 9, 1, make=few_values), dim=1, return_inverse=True),
    Case("empty_dim",         T(0, 3),             dim=0, **EVERYTHING),
    Case("length_4099",       T(4099, make=few_values), **EVERYTHING),
]
UNSORTED = [
    Case("repeats",           T(3, 7, make=few_values), sorted=False, **EVERYTHING).exhaustive(),
]
ISIN = [
    Case("few_members",       T(37),               T(5)).exhaustive(),
    Case("repeats",           PROBES,              STEPS),
    Case("invert",            PROBES,              STEPS, invert=True),
    # With many members torch sorts instead of comparing every pair.
    Case("many_members",      PROBES,              T(5, 13, make=few_values)),
    Case("unique_inverted",   PROBES,              T(values=list(range(99, 0, -2))), assume_unique=True, invert=True),
    Case("many_random",       T(2, 3, 2, 2),       T(67)),
    Case("number_in_tensor",  3,                   STEPS),
    Case("tensor_in_number",  PROBES,              3, invert=True),
    Case("0d",                T(values=3),         STEPS),
    Case("empty",             T(0, 3),             T(3)),
    Case("no_members",        T(3),                T(0), invert=True),
]
ARGWHERE = [
    Case("vector",            T(67)).exhaustive(),
    Case("matrix",            T(5, 7, make=with_zeros)),
    Case("4d",                T(2, 3, 4, 5, make=with_zeros)),
    Case("0d",                T(values=2)),
    Case("0d_zero",           T(values=0)),
    Case("none",              T(3, 5, values=0)),
    Case("empty",             T(2, 0, 3)),
]
NONZERO = [
    Case("5d",                T(2, 3, 1, 2, 3, make=with_zeros)),
    Case("6d",                T(2, 2, 3, 1, 2, 2, make=with_zeros)),
    Case("as_tuple",          T(2, 3, 5, make=with_zeros), as_tuple=True),
    Case("0d_as_tuple",       T(values=2),         as_tuple=True),
    Case("imaginary",         T(values=[1j, 0, 1, 1 - 1j])).only(COMPLEX),
    Case("length_1025",       T(2, 1025, make=with_zeros)),
    Case("length_65537",      T(65537, make=with_zeros)).only(TILED, BOOL),
    Case("index_past_2_24",   T(2**24 + 2, make=only_last)).only(BOOL, torch.float32).large(),
]
NONZERO_STATIC = [
    Case("cut",               T(5, 7),             size=9).exhaustive(),
    Case("padded",            T(3, 5, make=with_zeros), size=17),
    Case("fill_value",        T(2, 3, 2, 2, make=with_zeros), size=33, fill_value=7),
    Case("size_0",            T(3, 5),             size=0),
    Case("0d",                T(),                 size=2),
    Case("empty",             T(0, 3),             size=2),
    Case("length_1025",       T(1025, make=with_zeros), size=513),
    Case("negative_size",     T(3),                size=-1).raises(RuntimeError),
]

NO_GRADIENT = {"backward": "torch defines no derivative"}

# `row.only` keeps out dtypes that an operator accepts only where it has nothing to do, as on a 0-dim tensor.
RECORDS = [
    OpInfo("searchsorted",               cases=[row.only(REAL - BOOL) for row in SEARCHSORTED], dtypes=REAL - BOOL,
           oracle=numpy_searchsorted),
    OpInfo("bucketize",                  cases=[row.only(REAL - BOOL) for row in BUCKETIZE], dtypes=REAL - BOOL,
           oracle=lambda x, boundaries, **options: numpy_searchsorted(boundaries, x, **options),
           defined=strictly_increasing),
    OpInfo("unique",                     cases=DISTINCT,           dtypes=REAL, without=NO_GRADIENT),
    OpInfo("unique", variant="unsorted", cases=UNSORTED,           dtypes=REAL,
           invariants=in_any_order, without=NO_GRADIENT),
    OpInfo("unique_consecutive",         cases=DISTINCT,           dtypes=REAL, without=NO_GRADIENT),
    OpInfo("isin",                       cases=ISIN,               dtypes=REAL - BOOL, oracle=numpy_isin,
           without={"long": "a kernel may compare all pairs, and a batch makes both operands long"}),
    OpInfo("argwhere",                   cases=ARGWHERE,           oracle=np.argwhere),
    OpInfo("nonzero",                    cases=ARGWHERE + NONZERO, oracle=numpy_nonzero),
    OpInfo("nonzero_static",             cases=NONZERO_STATIC),
]
# fmt: on
