"""Tensors made from a size and a value, or in the likeness of another tensor."""

from typing import Any

import numpy as np
import torch

from opinfo import COMPLEX, DEVICE, DTYPE, FLOATS, INTS, Case, OpInfo, T

from ._binary import on
from ._dtypes import NUMBERS, TILED

HERE: dict[str, Any] = {"dtype": DTYPE, "device": DEVICE}
LAST = torch.channels_last


def sizes(*value: Any) -> list[Case]:
    # fmt: off
    return [
        Case("vector",        (67,),              *value).exhaustive(),
        Case("0d",            (),                 *value),
        Case("empty",         (2, 0, 3),          *value),
        Case("matrix",        (17, 33),           *value),
        Case("4d",            (2, 3, 2, 5),       *value),
        Case("6d",            (2, 1, 3, 2, 2, 3), *value),
        Case("length_65537",  (65537,),           *value).only(TILED),
        Case("negative_size", (2, -1),            *value).raises(RuntimeError),
    ]
    # fmt: on


def values(*first: Any) -> list[Case]:
    # fmt: off
    return [
        Case("zero",          *first, 0),
        Case("true",          *first, True),
        Case("minus_one",     *first, -1).only(NUMBERS - {torch.uint8}),
        Case("fraction",      *first, 2.7),
        Case("negative_zero", *first, -0.0).only(FLOATS),
        Case("infinite",      *first, -float("inf")).only(FLOATS),
        Case("nan",           *first, float("nan")).only(FLOATS),
        Case("lowest_float",  *first, torch.finfo(torch.float32).min).only(torch.float32, torch.float64),
        Case("complex",       *first, 1 - 2j).only(COMPLEX),
        Case("past_float32",  *first, 2**24 + 1).only(torch.int32, torch.int64, torch.float64),
        Case("past_float64",  *first, 2**53 + 1).only(torch.int64),
    ]
    # fmt: on


def likes(*value: Any) -> list[Case]:
    # fmt: off
    return [
        Case("vector",            T(67),            *value).exhaustive(),
        Case("0d",                T(),              *value),
        Case("empty",             T(0, 3),          *value),
        Case("4d",                T(2, 3, 2, 5),    *value),
        Case("6d",                T(2, 1, 3, 2, 2, 3), *value, dtype=torch.float16),
        Case("as_long",           T(7),             *value, dtype=torch.int64),
        Case("as_bool",           T(7),             *value, dtype=torch.bool),
        Case("channels_last",     T(2, 3, 2, 5),    *value, memory_format=LAST),
        Case("contiguous_format", T(3, 5),          *value, memory_format=torch.contiguous_format),
        Case("from_host",         T(7, on_cpu=True), *value, device=DEVICE),
        Case("to_host",           T(7),             *value, device="cpu").returns_on_cpu(),
    ]
    # fmt: on


def news(*value: Any) -> list[Case]:
    # fmt: off
    return [
        Case("matrix",        T(3),    (5, 7),          *value).exhaustive(),
        Case("0d",            T(3),    (),              *value),
        Case("empty",         T(),     (2, 0),          *value),
        Case("from_empty",    T(0),    (2, 3, 1, 2, 3), *value),
        Case("as_long",       T(2, 3), (1025,),         *value, dtype=torch.int64),
        Case("to_host",       T(3),    (5,),            *value, device="cpu").returns_on_cpu(),
        Case("negative_size", T(3),    (-1,),           *value).raises(RuntimeError),
    ]
    # fmt: on


# fmt: off
FULL = [
    *on(sizes(3) + values((7,)), **HERE),
    Case("infers_float",  (3,), 2.5,   device=DEVICE).only(torch.float32),
    Case("infers_long",   (3,), 7,     device=DEVICE).only(torch.int64),
    Case("infers_bool",   (3,), True,  device=DEVICE).only(torch.bool),
    Case("overflow",      (3,), 2**40, **HERE).only(INTS - {torch.int64}).raises(RuntimeError),
    Case("length_2_24",   (2**24 + 1,), 3, **HERE).only(torch.float32).large(),
]
STRIDED = [
    Case("dense",         (3, 5),    (5, 1)).exhaustive(),
    Case("permuted",      (2, 3, 4), (1, 8, 2)),
    Case("gaps",          (3, 5),    (13, 2)),
    Case("overlapping",   (3, 5),    (0, 1)),
    Case("0d",            (),        ()),
    Case("empty",         (0, 3),    (3, 1)),
    Case("too_few",       (3, 5),    (1,)).raises(RuntimeError),
]
PERMUTED = [
    Case("channels_last", (2, 3, 4, 5), (0, 2, 3, 1)).exhaustive(),
    Case("rotated",       (2, 3, 4), (2, 0, 1)),
    Case("0d",            (),        ()),
    Case("empty",         (0, 3),    (1, 0)),
    Case("repeated_dim",  (2, 3),    (0, 0)).raises(RuntimeError),
]
TENSOR = [
    Case("nested",        [[1, 0, 3], [4, 5, 6]], **HERE).exhaustive(),
    Case("number",        3,                      **HERE),
    Case("empty",         [[], []],               **HERE),
    Case("fractions",     [0.1, -0.0, float("inf"), float("nan")], **HERE).only(FLOATS),
    Case("past_float64",  [2**53 + 1, -2**63],    device=DEVICE).only(torch.int64),
    Case("ragged",        [[1, 2], [3]],          **HERE).raises(ValueError),
]
# fmt: on


def made(name: str, cases: list[Case], oracle: Any, **options: Any) -> OpInfo:
    return OpInfo(name, cases=cases, oracle=oracle, signed_zeros=True, **options)


def like(name: str, cases: list[Case], oracle: Any) -> OpInfo:
    return made(name, cases, oracle, checks_strides=True, without=IGNORES_VALUES)


def uninitialised(name: str, cases: list[Case], shape_at: int = 0) -> OpInfo:
    """Only the shape, dtype, device and strides are defined."""

    def has_the_shape(result: torch.Tensor, *args: Any, **_: Any) -> bool:
        return bool(result.shape == getattr(args[shape_at], "shape", args[shape_at]))

    return OpInfo(name, cases=cases, check=has_the_shape, checks_strides=True, without=IGNORES_VALUES)


IGNORES_VALUES = {"values": "The operand's values are never read."}
EMPTY_LAST = Case("channels_last", (2, 3, 4, 5), memory_format=LAST)

RECORDS = [
    made("zeros", on(sizes(), **HERE), lambda size, **_: np.zeros(size)),
    made("ones", on(sizes(), **HERE), lambda size, **_: np.ones(size)),
    made("full", FULL, lambda size, value, **_: np.full(size, value)),
    made("scalar_tensor", on([Case("three", 3).exhaustive(), *values()], **HERE), lambda value, **_: value),
    made("tensor", TENSOR, lambda data, **_: data),
    like("zeros_like", likes(), lambda x, **_: np.zeros(x.shape)),
    like("ones_like", likes(), lambda x, **_: np.ones(x.shape)),
    like("full_like", likes(3) + values(T(7)), lambda x, value, **_: np.full(x.shape, value)),
    like("new_zeros", news(), lambda x, size, **_: np.zeros(size)),
    like("new_ones", news(), lambda x, size, **_: np.ones(size)),
    like("new_full", news(3) + values(T(), (7,)), lambda x, size, value, **_: np.full(size, value)),
    uninitialised("empty", on([*sizes(), EMPTY_LAST], **HERE)),
    uninitialised("empty_strided", on(STRIDED, **HERE)),
    uninitialised("empty_permuted", on(PERMUTED, **HERE)),
    uninitialised("empty_like", likes()),
    uninitialised("new_empty", news(), shape_at=1),
    uninitialised("new_empty_strided", [row._with(args=(T(3), *row.args)) for row in STRIDED], shape_at=1),
]
