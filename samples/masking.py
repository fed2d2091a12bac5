"""Reading and writing where a mask is set."""

from functools import partial
from typing import Any

import numpy as np
import torch

from opinfo import COMPLEX, FLOATS, Case, OpInfo, T

from ._casts import storable
from ._dtypes import TILED
from ._indices import at, mask
from ._moving import replaced

FLOAT_MASK = at([1, 0, 1], torch.float32)

# fmt: off
MASKED_FILL = [
    Case("number",           T(5, 13),            mask(5, 13),      3),
    Case("tensor_value",     T(67),               mask(67),         T()).exhaustive(),
    Case("value_on_cpu",     T(5),                mask(5),          T(on_cpu=True, grad=False)),
    Case("0d",               T(),                 mask(values=1),   1),
    Case("0d_mask",          T(2, 3),             mask(values=1),   0),
    Case("none_set",         T(2, 3),             mask(3, values=0), 1),
    Case("empty",            T(2, 0, 3),          mask(3),          1),
    Case("mask_of_rows",     T(5, 7),             mask(5, 1),       0),
    Case("input_broadcast",  T(5),                mask(3, 5),       1),
    Case("causal",           T(2, 3, 3, 5),       mask(3, 5),       -np.inf).only(FLOATS),
    Case("padding",          T(2, 3, 3, 5),       mask(2, 1, 1, 5), -1e9).only(FLOATS - {torch.float16}),
    Case("6d",               T(2, 3, 1, 2, 2, 3), mask(3, 1, 2, 1, 3), 1),
    Case("nan_value",        T(7),                mask(7),          np.nan).only(FLOATS),
    Case("fractional_value", T(7),                mask(7),          0.1).only(FLOATS),
    Case("complex_value",    T(7),                mask(7),          1 - 2j).only(COMPLEX),
    Case("past_float32",     T(7),                mask(7),          2**53 + 1).only(torch.int64),
    Case("length_65537",     T(65537),            mask(65537),      1).only(TILED),
    Case("past_2_31",        T(2**30 + 1, 2),     mask(2),          1).only(torch.uint8).large(),
    Case("no_broadcast",     T(2, 3),             mask(2),          1).raises(RuntimeError),
    Case("float_mask",       T(3),                FLOAT_MASK,       1).raises(RuntimeError),
    Case("1d_value",         T(3),                mask(3),          T(3)).raises(RuntimeError),
    Case("value_overflows",  T(3),                mask(3),          1e9).only(torch.int8, torch.float16)
    .raises(RuntimeError),
]
MASKED_SELECT = [
    Case("matrix",           T(5, 13),            mask(5, 13)).exhaustive(),
    Case("0d",               T(),                 mask(values=1)),
    Case("none_set",         T(2, 3),             mask(2, 3, values=0)),
    Case("all_set",          T(2, 3),             mask(values=1)),
    Case("empty",            T(0, 3),             mask(3)),
    Case("both_broadcast",   T(5, 1),             mask(3, 1, 4)),
    Case("4d",               T(2, 3, 2, 5),       mask(2, 3, 2, 5)),
    Case("length_1025",      T(1025),             mask(1025)),
    Case("length_65537",     T(65537),            mask(65537)).only(TILED),
    Case("no_broadcast",     T(2, 3),             mask(2)).raises(RuntimeError),
    Case("float_mask",       T(3),                FLOAT_MASK).raises(RuntimeError),
]
MASKED_SCATTER = [
    Case("matrix",           T(5, 7),             mask(5, 7),           T(5, 7)).exhaustive(),
    Case("exact_source",     T(2, 3),             mask(values=[1, 0, 1]), T(4)),
    Case("0d",               T(),                 mask(values=1),       T()),
    Case("none_set",         T(2, 3),             mask(2, 3, values=0), T(0)),
    Case("empty",            T(0, 3),             mask(3),              T(2)),
    Case("tokens",           T(2, 3, 5),          mask(2, 3, 1),        T(6, 5)),
    Case("input_broadcast",  T(5),                mask(3, 5),           T(15)),
    Case("4d",               T(2, 3, 2, 3),       mask(2, 3, 2, 3),     T(2, 2, 3, 3)),
    Case("length_1025",      T(1025),             mask(1025),           T(1025)),
    Case("length_65537",     T(65537),            mask(65537),          T(65537)).only(torch.float32),
    Case("source_too_short", T(2, 3),             mask(2, 3, values=1), T(5)).raises(RuntimeError),
    Case("no_broadcast",     T(2, 3),             mask(2),              T(6)).raises(RuntimeError),
    Case("float_mask",       T(3),                FLOAT_MASK,           T(3)).raises(RuntimeError),
]
# fmt: on


def numpy_masked_select(x: Any, mask: Any) -> Any:
    x, mask = np.broadcast_arrays(x, mask)
    return x[mask]


def numpy_masked_scatter(x: Any, mask: Any, source: Any) -> Any:
    x, mask = np.broadcast_arrays(x, mask)
    return replaced(x, mask, source.reshape(-1)[: mask.sum()])


# fmt: off
RECORDS = [
    OpInfo("masked_fill",    cases=MASKED_FILL,    defined=partial(storable, 2),
           signed_zeros=True, oracle=lambda x, mask, value: np.where(mask, np.array(value).astype(x.dtype), x)),
    OpInfo("masked_select",  cases=MASKED_SELECT,  signed_zeros=True, oracle=numpy_masked_select),
    OpInfo("masked_scatter", cases=MASKED_SCATTER, signed_zeros=True, oracle=numpy_masked_scatter, one_dtype=True),
]
# fmt: on
