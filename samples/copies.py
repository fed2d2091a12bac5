"""Copies within the device, to it and from it, and fills."""

from typing import Any

import numpy as np
import torch

from opinfo import BOOL, COMPLEX, DEVICE, FLOATS, INTS, Case, OpInfo, T, other_dtype

from ._casts import numpy_cast
from ._dtypes import INEXACT, NUMBERS, TILED

LAST, LAST_3D, CONTIGUOUS = torch.channels_last, torch.channels_last_3d, torch.contiguous_format
MAY_NOT_FIT = "A float has no defined value in an integer dtype that cannot hold it."


def into(*shape: int, **options: Any) -> T:
    return T(*shape, mutated=True, **options)


def host(*shape: int, **options: Any) -> T:
    return T(*shape, on_cpu=True, **options)


# fmt: off
COPY = [
    Case("vector",              into(67),             T(67)).exhaustive(),
    Case("0d",                  into(),               T()),
    Case("0d_source",           into(3, 5),           T()),
    Case("square",              into(4, 4),           T(4, 4)),
    Case("row",                 into(5, 7),           T(7)),
    Case("column",              into(5, 7),           T(5, 1)),
    Case("4d",                  into(2, 3, 2, 5),     T(2, 3, 2, 5)),
    Case("5d",                  into(2, 3, 2, 3, 2),  T(2, 3, 2, 3, 2)),
    Case("6d_broadcast",        into(2, 2, 3, 1, 2, 3), T(2, 1, 1, 2, 1)),
    Case("empty",               into(0, 3),           T(3)),
    Case("tiles",               into(65, 67),         T(65, 67)),
    Case("length_65537",        into(65537),          T(65537)).only(TILED),
    Case("non_blocking",        into(19),             T(19),          non_blocking=True),
    Case("4d_cast",             into(2, 3, 2, 5, dtype=other_dtype), T(2, 3, 2, 5)),
    Case("broadcast_cast",      into(3, 5, dtype=other_dtype), T(3, 1)),

    # A float must fit the integer that it becomes.
    Case("to_bfloat16",         into(19, dtype=torch.bfloat16),   T(19)),
    Case("to_bool",             into(19, dtype=torch.bool),       T(19)),
    Case("to_complex128",       into(19, dtype=torch.complex128), T(19)),
    Case("to_complex64",        into(19, dtype=torch.complex64),  T(19)),
    Case("to_float16",          into(19, dtype=torch.float16),    T(19)),
    Case("to_float32",          into(19, dtype=torch.float32),    T(19)),
    Case("to_float64",          into(19, dtype=torch.float64),    T(19)),
    Case("to_int16",            into(19, dtype=torch.int16),      T(19)).only(BOOL, INTS),
    Case("to_int16_from_float", into(19, dtype=torch.int16),      T(19, low=-120, high=249)).only(INEXACT),
    Case("to_int32",            into(19, dtype=torch.int32),      T(19)).only(BOOL, INTS),
    Case("to_int32_from_float", into(19, dtype=torch.int32),      T(19, low=-120, high=249)).only(INEXACT),
    Case("to_int64",            into(19, dtype=torch.int64),      T(19)).only(BOOL, INTS),
    Case("to_int64_from_float", into(19, dtype=torch.int64),      T(19, low=-120, high=249)).only(INEXACT),
    Case("to_int8",             into(19, dtype=torch.int8),       T(19)).only(BOOL, INTS),
    Case("to_int8_from_float",  into(19, dtype=torch.int8),       T(19, low=-120, high=126)).only(INEXACT),
    Case("to_uint8",            into(19, dtype=torch.uint8),      T(19)).only(BOOL, INTS),
    Case("to_uint8_from_float", into(19, dtype=torch.uint8),      T(19, low=0, high=249)).only(INEXACT),

    Case("from_host",           into(2, 3, 2, 5),     host(2, 3, 2, 5)),
    Case("from_host_0d",        into(3, 5),           host()),
    Case("from_host_broadcast", into(3, 5),           host(5)),
    Case("from_host_cast",      into(3, 5, dtype=other_dtype), host(3, 5)),
    Case("from_host_non_blocking", into(19),          host(19),       non_blocking=True),
    Case("to_host",             into(2, 3, 2, 5, on_cpu=True), T(2, 3, 2, 5)).returns_on_cpu(),
    Case("to_host_broadcast",   into(3, 5, on_cpu=True), T(3, 1)).returns_on_cpu(),
    Case("to_host_cast",        into(3, 5, on_cpu=True, dtype=other_dtype), T(3, 5)).returns_on_cpu(),
    Case("to_host_as_double",   into(3, 5, on_cpu=True, dtype=torch.float64), T(3, 5)).returns_on_cpu(),
    Case("from_host_double",    into(3, 5),           host(3, 5, dtype=torch.float64)).only(FLOATS),
    Case("past_2_31",           into(2**31 + 1),      T(1)).only(torch.uint8).large(),

    Case("mismatched",          into(2, 3),           T(2)).raises(RuntimeError),
    Case("same_size_only",      into(2, 3),           T(3, 2)).raises(RuntimeError),
    Case("source_larger",       into(3),              T(2, 3)).raises(RuntimeError),
    Case("shared_destination",  into(3, strides=(0,)), T(3)).raises(RuntimeError),
]
TRANSFERS = [
    Case("to_device",           host(67),             DEVICE).exhaustive(),
    Case("to_device_4d",        host(2, 3, 2, 5),     DEVICE),
    Case("to_device_0d",        host(),               DEVICE),
    Case("to_device_empty",     host(0, 3),           DEVICE),
    Case("to_device_65537",     host(65537),          DEVICE).only(TILED),
    Case("to_device_as_half",   host(3, 5),           DEVICE, torch.float16),
    Case("to_device_as_float",  host(3, 5),           DEVICE, torch.float32),
    Case("to_device_as_long",   host(19, low=0, high=100), DEVICE, torch.int64),
    Case("to_device_as_bool",   host(19),             DEVICE, torch.bool),
    Case("to_device_non_blocking", host(3, 5),        DEVICE, non_blocking=True),
    Case("to_device_channels_last", host(2, 3, 2, 5), DEVICE, memory_format=LAST),
    Case("to_host",             T(3, 5),              "cpu").returns_on_cpu(),
    Case("to_host_as_half",     T(19),                "cpu", torch.float16).returns_on_cpu(),
    Case("to_host_as_double",   T(3, 5),              "cpu", torch.float64).returns_on_cpu(),
    Case("to_host_as_int",      T(19, low=0, high=100), "cpu", torch.int32).returns_on_cpu(),
]
SHAPES = [
    Case("vector",              T(67)).exhaustive(),
    Case("0d",                  T()),
    Case("empty",               T(2, 0, 3)),
    Case("matrix",              T(17, 33)),
    Case("4d",                  T(2, 3, 2, 5)),
    Case("6d",                  T(2, 3, 1, 2, 3, 2)),
    Case("rows_32769",          T(32769, 2)).only(TILED),
]
FORMATS = [
    Case("channels_last",       T(2, 5, 3, 2),        memory_format=LAST),
    Case("one_channel",         T(2, 1, 3, 2),        memory_format=LAST),
    Case("channels_last_3d",    T(2, 3, 2, 3, 2),     memory_format=LAST_3D),
    Case("contiguous_format",   T(2, 3, 2, 5),        memory_format=CONTIGUOUS),
    Case("overlapping_windows", T(5, 3, strides=(1, 1), offset=2, grad=False)),
    Case("channels_last_of_3d", T(2, 3, 4),           memory_format=LAST).raises(RuntimeError),
]
CPU = [
    Case("vector",        T(67)).exhaustive().returns_on_cpu(),
    Case("0d",            T()).returns_on_cpu(),
    Case("empty",         T(2, 0, 3)).returns_on_cpu(),
    Case("matrix",        T(17, 33)).returns_on_cpu(),
    Case("4d",            T(2, 3, 2, 5)).returns_on_cpu(),
    Case("6d",            T(2, 3, 1, 2, 3, 2)).returns_on_cpu(),
    Case("rows_32769",    T(32769, 2)).only(TILED).returns_on_cpu(),
    Case("channels_last", T(2, 5, 3, 2), memory_format=LAST).returns_on_cpu(),
]
ZERO = [
    Case("vector",     into(67)).exhaustive(),
    Case("0d",         into()),
    Case("empty",      into(2, 0, 3)),
    Case("matrix",     into(17, 33)),
    Case("4d",         into(2, 3, 2, 5)),
    Case("6d",         into(2, 3, 1, 2, 3, 2)),
    Case("rows_32769", into(32769, 2)).only(TILED),
]
ITEM = [
    Case("0d",                  T()).exhaustive(),
    Case("vector",              T(1)),
    Case("5d",                  T(1, 1, 1, 1, 1)),
    Case("far_into_storage",    T(offset=1025)),
    Case("past_float64",        T(values=2**53 + 1)).only(torch.int64),
    Case("negative",            T(values=-3)).only(NUMBERS - {torch.uint8}),
    Case("infinite",            T(values=-float("inf"))).only(FLOATS),
    Case("several",             T(2)).raises(RuntimeError, ValueError),
    Case("empty",               T(0)).raises(RuntimeError, ValueError),
]
TOLIST = [Case("matrix", T(3, 2)).exhaustive(), Case("0d", T()), Case("empty", T(2, 0)), Case("3d", T(2, 2, 2))]
FILL = [
    Case("vector",              T(67),                3).exhaustive(),
    Case("0d",                  T(),                  3),
    Case("empty",               T(0, 3),              3),
    # A value whose bytes are all alike can be filled in with memset.
    Case("zero",                T(3, 5),              0),
    Case("one",                 T(3, 5),              1),
    Case("minus_one",           T(7),                 -1).only(NUMBERS - {torch.uint8}),
    Case("negative_zero",       T(7),                 -0.0).only(FLOATS),
    Case("true",                T(7),                 True),
    Case("fraction",            T(2, 3, 2, 5),        2.7),
    Case("6d",                  T(2, 3, 1, 2, 3, 2),  3),
    Case("infinite",            T(7),                 -float("inf")).only(FLOATS),
    Case("nan",                 T(7),                 float("nan")).only(FLOATS),
    Case("complex",             T(7),                 1 - 2j).only(COMPLEX),
    Case("past_float32",        T(7),                 2**24 + 1).only(torch.int32, torch.int64, torch.float64),
    Case("past_float64",        T(7),                 2**53 + 1).only(torch.int64),
    Case("length_65537",        T(65537),             3).only(TILED),
    Case("past_2_31",           T(2**31 + 1),         3).only(torch.uint8).large(),
    Case("overflow",            T(3),                 2**40).only(INTS - {torch.int64}).raises(RuntimeError),
]
FILL_WITH_TENSOR = [
    Case("matrix",              into(3, 7),           T(grad=False)).exhaustive(),
    Case("value_on_cpu",        into(3, 7),           host(grad=False)),
    Case("value_of_other_dtype", into(7),             T(low=1, high=100, dtype=other_dtype, grad=False)),
    Case("value_with_dims",     into(3),              T(3)).raises(RuntimeError),
]
# fmt: on


def unchanged(x: Any, **_: Any) -> Any:
    return x


def numpy_copy(destination: Any, source: Any, non_blocking: bool = False) -> Any:
    source = source if destination.dtype.kind == "c" else source != 0 if destination.dtype == bool else source.real
    return np.broadcast_to(source, destination.shape).astype(destination.dtype)


def numpy_transfer(x: Any, device: str, dtype: torch.dtype | None = None, **_: Any) -> Any:
    return numpy_cast(x, dtype)


NO_MIXING = {"mixed": MAY_NOT_FIT, "scalar": MAY_NOT_FIT}
FUNCTIONAL_COPY = [Case("row", T(5, 7, grad=False), T(7, grad=False)).exhaustive()]

HALVES_OF_ONE = [Case("matrix", into(6, 5)).exhaustive(), Case("vector", into(134))]


def copy_within(x: Any) -> Any:
    """Source and destination share a buffer, but no element."""
    x[len(x) // 2 :] = x[: len(x) // 2]
    return x


# fmt: off
RECORDS = [
    OpInfo("copy_", variant="within", cases=HALVES_OF_ONE,    signed_zeros=True, op=copy_within, oracle=copy_within),
    OpInfo("copy_",                   cases=COPY,             signed_zeros=True, oracle=numpy_copy, without=NO_MIXING),
    OpInfo("ops.aten.copy.default",   cases=FUNCTIONAL_COPY,  signed_zeros=True, oracle=numpy_copy, without=NO_MIXING),
    OpInfo("to", variant="transfer",  cases=TRANSFERS,        signed_zeros=True, oracle=numpy_transfer),
    OpInfo("cpu",                     cases=CPU,              signed_zeros=True, op=torch.Tensor.cpu, oracle=unchanged),
    OpInfo("clone",                   cases=SHAPES + FORMATS, signed_zeros=True, checks_strides=True, oracle=unchanged),
    OpInfo("contiguous",              cases=SHAPES + FORMATS, signed_zeros=True, checks_strides=True, oracle=unchanged),
    OpInfo("item",                    cases=ITEM,             signed_zeros=True, oracle=lambda x: x.reshape(())),
    OpInfo("tolist",                  cases=TOLIST,
           signed_zeros=True, oracle=lambda x: x.ravel() if x.ndim else x,
           without={"long": "each element is an output"}),
    OpInfo("fill",                    cases=FILL,
           signed_zeros=True, oracle=lambda x, value: np.full(x.shape, value).astype(x.dtype)),
    OpInfo("fill", variant="tensor",  cases=FILL_WITH_TENSOR,
           signed_zeros=True, op=torch.Tensor.fill_, oracle=numpy_copy, without=NO_MIXING),
    OpInfo("zero_",                   cases=ZERO,             signed_zeros=True, oracle=np.zeros_like),
]
# fmt: on
