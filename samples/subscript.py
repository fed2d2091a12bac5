"""`x[key]`, `x[key] = value`, and `index_put`, which the latter calls."""

from functools import partial
from typing import Any

import numpy as np
import torch

from opinfo import Case, OpInfo, T

from ._casts import storable
from ._dtypes import TILED
from ._indices import at, distinct, index, mask
from ._moving import replaced
from ._scattering import LONG_SUMS

EACH = slice(None)
# Three of its six elements are set.
HALF = mask(values=[[1, 0, 1], [0, 0, 1]])

# fmt: off
GETITEM = [
    Case("int",              T(5, 7),             -2),
    Case("ints_to_0d",       T(5, 7),             (3, -1)),
    Case("steps",            T(5, 7, 3),          (slice(1, None, 2), slice(-6, 9, 3))),
    Case("new_dims",         T(3, 2, 5),          (None, ..., 1, None)),
    Case("0d_ellipsis",      T(),                 ...),
    Case("empty_slice",      T(5, 3),             slice(4, 2)),
    Case("true",             T(2, 3),             True),
    Case("list",             T(5, 3),             [4, -5, 4]),

    Case("rows",             T(5, 7),             index(6, low=-5, below=5)).exhaustive(),
    Case("2d_index",         T(7),                index(3, 5, below=7)),
    Case("0d_index",         T(5, 3),             at(-2)),
    Case("last_dim",         T(2, 3, 5),          (..., index(7, low=-5, below=5))),
    Case("int32_index",      T(5, 7),             (EACH, index(9, low=-7, below=7, dtype=torch.int32))),
    Case("index_on_cpu",     T(5, 7),             (at([4, 0, -1], on_cpu=True), index(3, below=7))),
    Case("broadcast_pair",   T(2, 5, 7),          (EACH, index(3, 1, below=5), index(4, low=-7, below=7))),
    Case("indices_apart",    T(3, 2, 5, 2),       (index(4, below=3), EACH, index(2, 1, below=5))),
    Case("slice_and_index",  T(5, 3, 7),          (slice(1, None, 2), None, 1, index(4, below=7))),
    Case("5d_four_indices",  T(2, 3, 2, 2, 3),    (at([1, 0]), at([2, 2]), EACH, at([0]), at([[2], [-3]]))),
    Case("9d",               T(2, 1, 2, 1, 2, 2, 1, 2, 3), (EACH, EACH, at([1, 0]), ..., at([2, -3]))),
    Case("empty_index",      T(5, 3),             index(0, below=5)),
    Case("empty_rows",       T(5, 0),             index(3, below=5)),
    Case("width_1025",       T(3, 1025),          at([2, 0])),
    Case("index_65537",      T(65537),            index(65537, below=65537)).only(TILED),
    Case("past_2_31",        T(2**31 + 2),        at([2**31 + 1, -3])).only(torch.uint8).large(),

    Case("mask",             T(5, 7),             mask(5, 7)),
    Case("mask_of_rows",     T(2, 3, 2, 3),       mask(2, 3)),
    Case("mask_and_index",   T(5, 3, 2),          (at([4, 0]), mask(values=[1, 0, 1]))),
    Case("mask_on_cpu",      T(3, 5),             (EACH, T(5, dtype=torch.bool, on_cpu=True))),
    Case("mask_of_none",     T(3, 5),             mask(3, values=0)),
    Case("0d_mask",          T(),                 mask(values=1)),
    Case("false",            T(2, 3),             (EACH, False)),
    Case("two_masks",        T(3, 2, 3),          (mask(values=[1, 0, 1]), EACH, mask(values=[0, 1, 1]))),
    Case("mask_1025",        T(1025),             mask(1025)),

    Case("int_too_high",     T(2, 3),             2).raises(IndexError),
    Case("index_too_high",   T(2, 3),             at([0, 2])).raises(IndexError),
    Case("index_too_low",    T(2, 3),             (EACH, at([-4]))).raises(IndexError),
    Case("too_many_indices", T(3),                (at([0]), at([0]))).raises(IndexError),
    Case("no_broadcast",     T(2, 3),             (at([0, 1]), at([0, 1, 2]))).raises(IndexError),
    Case("float_index",      T(2, 3),             at([0], torch.float32)).raises(IndexError),
    Case("mask_too_short",   T(3, 2),             mask(2)).raises(IndexError),
    Case("negative_step",    T(3),                slice(None, None, -1)).raises(ValueError),
]
SETITEM = [
    Case("int",              T(5, 7),             -2, T(7)),
    Case("one_element",      T(5, 7),             (3, -1), 3),
    Case("column_number",    T(5, 7),             (EACH, 2), 1),
    Case("steps",            T(5, 7),             (slice(1, None, 2), slice(-6, 9, 2)), T(2, 3)).exhaustive(),
    Case("broadcast_value",  T(3, 2, 5),          (..., slice(1, 4)), T(1, 1, 2, 1)),
    Case("4d_channels",      T(2, 5, 2, 3),       (EACH, slice(1, 4)), T(2, 3, 2, 3)),
    Case("0d",               T(),                 ..., T()),
    Case("empty_slice",      T(5, 3),             slice(4, 2), T(3)),
    Case("rows",             T(5, 7),             at([3, -1, 0]), T(3, 7)),
    Case("rows_number",      T(5, 7),             [3, 0, 4], 1),
    Case("value_on_cpu",     T(5, 7),             (EACH, at([6, 1], on_cpu=True)), T(on_cpu=True, grad=False)),
    Case("indices_apart",    T(3, 2, 5),          (at([2, 0, 2]), EACH, at([1, 4, -2], torch.int32)), T(3, 2)),
    Case("slice_and_index",  T(5, 7),             (slice(1, None, 2), at([5, 0, 2])), T(2, 1)),
    Case("4d_cache",         T(2, 2, 5, 3),       (EACH, EACH, at([3])), T(2, 2, 1, 3)),
    Case("mask_number",      T(5, 7),             mask(5, 7), 1),
    Case("mask_values",      T(2, 3),             HALF, T(3)),
    Case("mask_of_columns",  T(2, 3, 2),          (EACH, mask(values=[1, 0, 1])), T(2, 2)),
    Case("index_too_high",   T(2, 3),             at([2]), T(3)).raises(IndexError),
    Case("value_too_long",   T(2, 3),             0, T(4)).raises(RuntimeError),
    Case("too_few_values",   T(2, 3),             HALF, T(2)).raises(RuntimeError),
]
INDEX_PUT = [
    Case("rows",             T(5, 7),          (distinct(3, below=5),),                 T(3, 7)).exhaustive(),
    Case("negative_pair",    T(5, 7),          (at([-1, 0, 2]), at([3, -7, 3])),        T(3)),
    Case("broadcast_pair",   T(5, 7, 2),       (at([[4], [1]]), at([6, 0, 2])),         T(3, 1)),
    Case("0d_value",         T(5, 3),          (distinct(3, below=5),),                 T(grad=False)),
    Case("0d_index",         T(5, 3),          (at(3),),                                T(3)),
    Case("int32_index",      T(7),             (distinct(5, below=7, dtype=torch.int32),), T(5)),
    Case("index_on_cpu",     T(5, 3),          (at([4, 1], on_cpu=True),),              T(2, 3)),
    Case("mask",             T(2, 3, 2),       (HALF,),                                 T(3, 2)),
    Case("mask_0d_value",    T(5, 7),          (mask(5, 7),),                           T())
    .without("mixed", reason="a 0-dim value may have another dtype only if it is on the CPU"),
    Case("empty_index",      T(5, 3),          (index(0, below=5),),                    T(0, 3)),
    Case("width_1025",       T(2, 1025),       (at([1]),),                              T(1025)).only(TILED),
    Case("5d",               T(3, 2, 2, 3, 2), (at([2, 0]), at([1, 1])),                T(2, 2, 3, 2)),
    Case("index_65537",      T(65539),         (distinct(65537, below=65539),),         T(65537)).only(TILED),
    Case("index_too_high",   T(2, 3),          (at([2]),),                              T(3)).raises(IndexError),
    Case("index_too_low",    T(2, 3),          (at([0]), at([-4])),                     T(1)).raises(IndexError),
    Case("values_too_long",  T(2, 3),          (at([0]),),                              T(4)).raises(RuntimeError),
    Case("float_index",      T(2, 3),          (at([0], torch.float32),),               T(3)).raises(IndexError),
]
ACCUMULATE = [
    Case("repeated_rows",    T(3, 5),       (index(7, low=-3, below=3),),               T(7, 5), True).exhaustive(),
    Case("repeated_pairs",   T(2, 3),       (index(9, below=2), index(9, below=3)),     T(9), True),
    Case("broadcast_pair",   T(3, 4, 2),    (index(3, 1, below=3), index(5, below=4)),  T(5, 1), True),
    Case("0d_value",         T(5),          (index(9, below=5, dtype=torch.int32),),    T(), True),
    Case("mask",             T(2, 3, 2),    (HALF,),                                    T(3, 2), True),
    Case("mask_0d_value",    T(5, 7),       (mask(5, 7),),                              T(), True),
    Case("0d_index",         T(5, 3),       (at(-2),),                                  T(3), True),
    Case("empty_index",      T(5, 3),       (index(0, below=5),),                       T(3), True),
    Case("4d",               T(2, 3, 2, 3), (at([1, 1, 0]),),                           T(3, 3, 2, 3), True),
    Case("width_33",         T(2, 33),      (at([1, 0, 1]),),                           T(3, 33), True),
    Case("index_1025",       T(33),         (index(1025, below=33),),                   T(1025), True)
    .only(LONG_SUMS),
    Case("width_1025",       T(2, 1025),    (at([1, 1]),),                              T(1025), True).only(TILED),
    Case("index_too_high",   T(2, 3),       (at([2]),),                                 T(3), True).raises(IndexError),
]
# fmt: on


def assigned(x: torch.Tensor, key: Any, value: Any) -> torch.Tensor:
    x[key] = value
    return x


def numpy_accumulate(x: Any, indices: Any, values: Any, accumulate: bool) -> Any:
    np.add.at(x, indices, values)
    return x


# fmt: off
RECORDS = [
    OpInfo("__getitem__", cases=GETITEM,    signed_zeros=True, oracle=lambda x, key: x[key]),
    OpInfo("__setitem__", cases=SETITEM,    signed_zeros=True, op=lambda x, key, value: assigned(x.clone(), key, value),
           inplace=assigned, oracle=replaced, defined=partial(storable, 2)),
    OpInfo("index_put",   cases=INDEX_PUT,  signed_zeros=True, oracle=replaced, one_dtype=True),
    OpInfo("index_put", variant="accumulate", cases=ACCUMULATE, accuracy="accumulated", oracle=numpy_accumulate,
           one_dtype=True),
]
# fmt: on
