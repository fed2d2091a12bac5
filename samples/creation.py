"""Tensors made from a size and a value, or in the likeness of another tensor."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opinfo import COMPLEX, DEVICE, DTYPE, FLOATS, INTS, Case, OpInfo, T

from ._dtypes import NUMBERS, TILED

LAST = torch.channels_last

# fmt: off
SIZES = [
    Case("vector",        (67,),        dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("0d",            (),           dtype=DTYPE, device=DEVICE),
    Case("empty",         (2, 0, 3),    dtype=DTYPE, device=DEVICE),
    Case("matrix",        (17, 33),     dtype=DTYPE, device=DEVICE),
    Case("4d",            (2, 3, 2, 5), dtype=DTYPE, device=DEVICE),
    Case("6d",            (2, 1, 3, 2, 2, 3), dtype=DTYPE, device=DEVICE),
    Case("length_65537",  (65537,),     dtype=DTYPE, device=DEVICE).only(TILED),
    Case("negative_size", (2, -1),      dtype=DTYPE, device=DEVICE).raises(RuntimeError),
]
FULL = [
    Case("vector",        (67,),        3,             dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("0d",            (),           3,             dtype=DTYPE, device=DEVICE),
    Case("empty",         (2, 0, 3),    3,             dtype=DTYPE, device=DEVICE),
    Case("matrix",        (17, 33),     3,             dtype=DTYPE, device=DEVICE),
    Case("4d",            (2, 3, 2, 5), 3,             dtype=DTYPE, device=DEVICE),
    Case("6d",            (2, 1, 3, 2, 2, 3), 3,       dtype=DTYPE, device=DEVICE),
    Case("length_65537",  (65537,),     3,             dtype=DTYPE, device=DEVICE).only(TILED),
    Case("negative_size", (2, -1),      3,             dtype=DTYPE, device=DEVICE).raises(RuntimeError),

    Case("zero",          (7,),         0,             dtype=DTYPE, device=DEVICE),
    Case("true",          (7,),         True,          dtype=DTYPE, device=DEVICE),
    Case("minus_one",     (7,),         -1,            dtype=DTYPE, device=DEVICE).only(NUMBERS - {torch.uint8}),
    Case("fraction",      (7,),         2.7,           dtype=DTYPE, device=DEVICE),
    Case("negative_zero", (7,),         -0.0,          dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("infinite",      (7,),         -float("inf"), dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("nan",           (7,),         float("nan"),  dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("lowest_float",  (7,),         torch.finfo(torch.float32).min, dtype=DTYPE, device=DEVICE)
        .only(torch.float32, torch.float64),
    Case("complex",       (7,),         1 - 2j,        dtype=DTYPE, device=DEVICE).only(COMPLEX),
    Case("past_float32",  (7,),         2**24 + 1,     dtype=DTYPE, device=DEVICE)
        .only(torch.int32, torch.int64, torch.float64),
    Case("past_float64",  (7,),         2**53 + 1,     dtype=DTYPE, device=DEVICE).only(torch.int64),

    Case("infers_float",  (3,),         2.5,           device=DEVICE).only(torch.float32),
    Case("infers_long",   (3,),         7,             device=DEVICE).only(torch.int64),
    Case("infers_bool",   (3,),         True,          device=DEVICE).only(torch.bool),
    Case("overflow",      (3,),         2**40,         dtype=DTYPE, device=DEVICE)
        .only(INTS - {torch.int64}).raises(RuntimeError),
    Case("length_2_24",   (2**24 + 1,), 3,             dtype=DTYPE, device=DEVICE).only(torch.float32).large(),
]
SCALAR_TENSOR = [
    Case("three",         3,             dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("zero",          0,             dtype=DTYPE, device=DEVICE),
    Case("true",          True,          dtype=DTYPE, device=DEVICE),
    Case("minus_one",     -1,            dtype=DTYPE, device=DEVICE).only(NUMBERS - {torch.uint8}),
    Case("fraction",      2.7,           dtype=DTYPE, device=DEVICE),
    Case("negative_zero", -0.0,          dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("infinite",      -float("inf"), dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("nan",           float("nan"),  dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("lowest_float",  torch.finfo(torch.float32).min, dtype=DTYPE, device=DEVICE)
        .only(torch.float32, torch.float64),
    Case("complex",       1 - 2j,        dtype=DTYPE, device=DEVICE).only(COMPLEX),
    Case("past_float32",  2**24 + 1,     dtype=DTYPE, device=DEVICE).only(torch.int32, torch.int64, torch.float64),
    Case("past_float64",  2**53 + 1,     dtype=DTYPE, device=DEVICE).only(torch.int64),
]
STRIDED = [
    Case("dense",       (3, 5),    (5, 1),    dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("permuted",    (2, 3, 4), (1, 8, 2), dtype=DTYPE, device=DEVICE),
    Case("gaps",        (3, 5),    (13, 2),   dtype=DTYPE, device=DEVICE),
    # The rows overlap, but no two elements do: that would be undefined.
    Case("overlapping", (3, 5),    (5, 3),    dtype=DTYPE, device=DEVICE),
    Case("0d",          (),        (),        dtype=DTYPE, device=DEVICE),
    Case("empty",       (0, 3),    (3, 1),    dtype=DTYPE, device=DEVICE),
    Case("too_few",     (3, 5),    (1,),      dtype=DTYPE, device=DEVICE).raises(RuntimeError),
]
PERMUTED = [
    Case("channels_last", (2, 3, 4, 5), (0, 2, 3, 1), dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("rotated",       (2, 3, 4),    (2, 0, 1),    dtype=DTYPE, device=DEVICE),
    Case("0d",            (),           (),           dtype=DTYPE, device=DEVICE),
    Case("empty",         (0, 3),       (1, 0),       dtype=DTYPE, device=DEVICE),
    Case("repeated_dim",  (2, 3),       (0, 0),       dtype=DTYPE, device=DEVICE).raises(RuntimeError),
]
TENSOR = [
    Case("nested",       [[1, 0, 3], [4, 5, 6]], dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("number",       3,                      dtype=DTYPE, device=DEVICE),
    Case("empty",        [[], []],               dtype=DTYPE, device=DEVICE),
    Case("fractions",    [0.1, -0.0, float("inf"), float("nan")], dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("past_float64", [2**53 + 1, -2**63],    device=DEVICE).only(torch.int64),
    Case("ragged",       [[1, 2], [3]],          dtype=DTYPE, device=DEVICE).raises(ValueError),
]

LIKE = [
    Case("vector",            T(67)).exhaustive(),
    Case("0d",                T()),
    Case("empty",             T(0, 3)),
    Case("4d",                T(2, 3, 2, 5)),
    Case("6d",                T(2, 1, 3, 2, 2, 3), dtype=torch.float16),
    Case("as_long",           T(7),                dtype=torch.int64),
    Case("as_bool",           T(7),                dtype=torch.bool),
    Case("channels_last",     T(2, 3, 2, 5),       memory_format=LAST),
    Case("contiguous_format", T(3, 5),             memory_format=torch.contiguous_format),
    Case("from_host",         T(7, on_cpu=True),   device=DEVICE),
    Case("to_host",           T(7),                device="cpu").returns_on_cpu(),
]
FULL_LIKE = [
    Case("vector",            T(67),         3).exhaustive(),
    Case("0d",                T(),           3),
    Case("empty",             T(0, 3),       3),
    Case("4d",                T(2, 3, 2, 5), 3),
    Case("6d",                T(2, 1, 3, 2, 2, 3), 3, dtype=torch.float16),
    Case("as_long",           T(7),          3, dtype=torch.int64),
    Case("as_bool",           T(7),          3, dtype=torch.bool),
    Case("channels_last",     T(2, 3, 2, 5), 3, memory_format=LAST),
    Case("contiguous_format", T(3, 5),       3, memory_format=torch.contiguous_format),
    Case("from_host",         T(7, on_cpu=True), 3, device=DEVICE),
    Case("to_host",           T(7),          3, device="cpu").returns_on_cpu(),

    Case("zero",              T(7),          0),
    Case("true",              T(7),          True),
    Case("minus_one",         T(7),          -1).only(NUMBERS - {torch.uint8}),
    Case("fraction",          T(7),          2.7),
    Case("negative_zero",     T(7),          -0.0).only(FLOATS),
    Case("infinite",          T(7),          -float("inf")).only(FLOATS),
    Case("nan",               T(7),          float("nan")).only(FLOATS),
    Case("lowest_float",      T(7),          torch.finfo(torch.float32).min).only(torch.float32, torch.float64),
    Case("complex",           T(7),          1 - 2j).only(COMPLEX),
    Case("past_float32",      T(7),          2**24 + 1).only(torch.int32, torch.int64, torch.float64),
    Case("past_float64",      T(7),          2**53 + 1).only(torch.int64),
]

NEW = [
    Case("matrix",        T(3),    (5, 7)).exhaustive(),
    Case("0d",            T(3),    ()),
    Case("empty",         T(),     (2, 0)),
    Case("from_empty",    T(0),    (2, 3, 1, 2, 3)),
    Case("as_long",       T(2, 3), (1025,), dtype=torch.int64),
    Case("to_host",       T(3),    (5,),    device="cpu").returns_on_cpu(),
    Case("negative_size", T(3),    (-1,)).raises(RuntimeError),
]
NEW_FULL = [
    Case("matrix",        T(3),    (5, 7),  3).exhaustive(),
    Case("0d",            T(3),    (),      3),
    Case("empty",         T(),     (2, 0),  3),
    Case("from_empty",    T(0),    (2, 3, 1, 2, 3), 3),
    Case("as_long",       T(2, 3), (1025,), 3, dtype=torch.int64),
    Case("to_host",       T(3),    (5,),    3, device="cpu").returns_on_cpu(),
    Case("negative_size", T(3),    (-1,),   3).raises(RuntimeError),

    Case("zero",          T(),     (7,),    0),
    Case("true",          T(),     (7,),    True),
    Case("minus_one",     T(),     (7,),    -1).only(NUMBERS - {torch.uint8}),
    Case("fraction",      T(),     (7,),    2.7),
    Case("negative_zero", T(),     (7,),    -0.0).only(FLOATS),
    Case("infinite",      T(),     (7,),    -float("inf")).only(FLOATS),
    Case("nan",           T(),     (7,),    float("nan")).only(FLOATS),
    Case("lowest_float",  T(),     (7,),    torch.finfo(torch.float32).min).only(torch.float32, torch.float64),
    Case("complex",       T(),     (7,),    1 - 2j).only(COMPLEX),
    Case("past_float32",  T(),     (7,),    2**24 + 1).only(torch.int32, torch.int64, torch.float64),
    Case("past_float64",  T(),     (7,),    2**53 + 1).only(torch.int64),
]
NEW_STRIDED = [
    Case("dense",       T(3), (3, 5),    (5, 1)).exhaustive(),
    Case("permuted",    T(3), (2, 3, 4), (1, 8, 2)),
    Case("gaps",        T(3), (3, 5),    (13, 2)),
    Case("overlapping", T(3), (3, 5),    (5, 3)),
    Case("0d",          T(3), (),        ()),
    Case("empty",       T(3), (0, 3),    (3, 1)),
    Case("too_few",     T(3), (3, 5),    (1,)).raises(RuntimeError),
]
# fmt: on


def shaped_as_argument(shape_at: int) -> Callable[..., bool]:
    """Of uninitialised memory, only the shape, dtype, device and strides are defined."""

    def has_the_shape(result: torch.Tensor, *args: Any, **_: Any) -> bool:
        return bool(result.shape == getattr(args[shape_at], "shape", args[shape_at]))

    return has_the_shape


IGNORES_VALUES = {"values": "The operand's values are never read."}
EMPTY_LAST = Case("channels_last", (2, 3, 4, 5), memory_format=LAST, dtype=DTYPE, device=DEVICE)

# fmt: off
RECORDS = [
    OpInfo("zeros",         cases=SIZES,         signed_zeros=True, oracle=lambda size, **_: np.zeros(size)),
    OpInfo("ones",          cases=SIZES,         signed_zeros=True, oracle=lambda size, **_: np.ones(size)),
    OpInfo("full",          cases=FULL,
           signed_zeros=True, oracle=lambda size, value, **_: np.full(size, value)),
    OpInfo("scalar_tensor", cases=SCALAR_TENSOR, signed_zeros=True, oracle=lambda value, **_: value),
    OpInfo("tensor",        cases=TENSOR,        signed_zeros=True, oracle=lambda data, **_: data),

    OpInfo("zeros_like", cases=LIKE,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: np.zeros(x.shape), without=IGNORES_VALUES),
    OpInfo("ones_like",  cases=LIKE,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: np.ones(x.shape), without=IGNORES_VALUES),
    OpInfo("full_like",  cases=FULL_LIKE, signed_zeros=True, checks_strides=True,
           oracle=lambda x, value, **_: np.full(x.shape, value), without=IGNORES_VALUES),
    OpInfo("new_zeros",  cases=NEW,
           signed_zeros=True, checks_strides=True, oracle=lambda x, size, **_: np.zeros(size), without=IGNORES_VALUES),
    OpInfo("new_ones",   cases=NEW,
           signed_zeros=True, checks_strides=True, oracle=lambda x, size, **_: np.ones(size), without=IGNORES_VALUES),
    OpInfo("new_full",   cases=NEW_FULL,  signed_zeros=True, checks_strides=True,
           oracle=lambda x, size, value, **_: np.full(size, value), without=IGNORES_VALUES),

    OpInfo("empty",             cases=[*SIZES, EMPTY_LAST],
           checks_strides=True, check=shaped_as_argument(0), without=IGNORES_VALUES),
    OpInfo("empty_strided",     cases=STRIDED,
           checks_strides=True, check=shaped_as_argument(0), without=IGNORES_VALUES),
    OpInfo("empty_permuted",    cases=PERMUTED,
           checks_strides=True, check=shaped_as_argument(0), without=IGNORES_VALUES),
    OpInfo("empty_like",        cases=LIKE, checks_strides=True, check=shaped_as_argument(0), without=IGNORES_VALUES),
    OpInfo("new_empty",         cases=NEW, checks_strides=True, check=shaped_as_argument(1), without=IGNORES_VALUES),
    OpInfo("new_empty_strided", cases=NEW_STRIDED,
           checks_strides=True, check=shaped_as_argument(1), without=IGNORES_VALUES),
]
# fmt: on
