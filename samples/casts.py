"""Casts between every pair of dtypes, wherever the result is defined."""

from typing import Any

import torch

from opinfo import BOOL, COMPLEX, DEVICE, DTYPE, FLOATS, INTS, Case, OpInfo, T, other_dtype

from ._casts import numpy_cast
from ._dtypes import INEXACT, TILED

LAST, LAST_3D, CONTIGUOUS = torch.channels_last, torch.channels_last_3d, torch.contiguous_format

# fmt: off
# A float must fit the integer that it becomes.
TO_EACH_DTYPE = [
    Case("bfloat16",         T(67), torch.bfloat16).exhaustive(),
    Case("bool",             T(67), torch.bool).exhaustive(),
    Case("complex128",       T(67), torch.complex128).exhaustive(),
    Case("complex64",        T(67), torch.complex64).exhaustive(),
    Case("float16",          T(67), torch.float16).exhaustive(),
    Case("float32",          T(67), torch.float32).exhaustive(),
    Case("float64",          T(67), torch.float64).exhaustive(),
    Case("int16",            T(67), torch.int16).only(BOOL, INTS).exhaustive(),
    Case("int16_from_float", T(67, low=-120, high=249), torch.int16).only(INEXACT).exhaustive(),
    Case("int32",            T(67), torch.int32).only(BOOL, INTS).exhaustive(),
    Case("int32_from_float", T(67, low=-120, high=249), torch.int32).only(INEXACT).exhaustive(),
    Case("int64",            T(67), torch.int64).only(BOOL, INTS).exhaustive(),
    Case("int64_from_float", T(67, low=-120, high=249), torch.int64).only(INEXACT).exhaustive(),
    Case("int8",             T(67), torch.int8).only(BOOL, INTS).exhaustive(),
    Case("int8_from_float",  T(67, low=-120, high=126), torch.int8).only(INEXACT).exhaustive(),
    Case("uint8",            T(67), torch.uint8).only(BOOL, INTS).exhaustive(),
    Case("uint8_from_float", T(67, low=0, high=249), torch.uint8).only(INEXACT).exhaustive(),
]
TO = [
    # Ties go to the even neighbour, and past the largest finite value to infinity.
    Case("half_ties",          T(values=[2049, -2051, 65519, 65520]), torch.float16).only(torch.float32, torch.int32),
    Case("half_subnormals",    T(values=[6e-8, 2e-8, -3e-6, 6e-5]),  torch.float16).only(torch.float32),
    Case("from_subnormals",    T(values=[6e-8, -3e-6, 6e-5]),        torch.float32).only(torch.float16),
    Case("bfloat16_ties",      T(values=[257, 259, -259, 383, 511]), torch.bfloat16).only(torch.float32, torch.int32),
    Case("towards_zero",       T(values=[0.5, 0.99, -0.99, 1.5, -1.5, 2.5, -2.75]), torch.int32).only(FLOATS),
    Case("bool_of_fractions",  T(values=[0.25, -0.5, 0.0, -0.0, 256.0]), torch.bool).only(FLOATS),
    Case("bool_of_high_bits",  T(values=[256, 2**16, 2**32, 0]),     torch.bool).only(torch.int64),
    Case("bool_of_imaginary",  T(values=[1j, 0j, 1 + 0j]),           torch.bool).only(COMPLEX),
    Case("large_to_int32",     T(19, low=-2e9, high=2e9),            torch.int32).only(torch.float32, torch.float64),
    Case("large_to_int64",     T(19, low=-9e18, high=9e18),          torch.int64).only(torch.float32, torch.float64),
    Case("0d",                 T(),              torch.float16),
    Case("empty",              T(2, 0, 3),       torch.float16),
    Case("4d_to_half",         T(2, 3, 2, 5),    torch.float16),
    Case("4d_to_float",        T(2, 3, 2, 5),    torch.float32),
    Case("4d_to_long",         T(2, 3, 2, 5, low=0, high=100), torch.int64),
    Case("6d",                 T(2, 1, 3, 2, 2, 3), torch.bfloat16),
    Case("length_1025",        T(1025),          torch.bfloat16),
    Case("length_65537",       T(65537),         torch.float16).only(TILED),
    Case("copy",               T(3, 5),          DTYPE,          copy=True),
    Case("own_device",         T(3, 5),          DEVICE),
    Case("device_and_dtype",   T(3, 5),          DEVICE,         torch.float16, non_blocking=True),
    Case("like_other",         T(3, 5),          T(2, dtype=other_dtype, grad=False)),
    Case("channels_last",      T(2, 3, 2, 5),    memory_format=LAST),
    Case("channels_last_cast", T(2, 5, 3, 2),    torch.float16,  memory_format=LAST),
    Case("channels_last_3d",   T(2, 3, 2, 3, 2), memory_format=LAST_3D),
    Case("contiguous_copy",    T(2, 3, 2, 5),    memory_format=CONTIGUOUS, copy=True),
    Case("channels_last_of_3d", T(2, 3, 4),      memory_format=LAST).raises(RuntimeError),
]
TYPE_AS = [
    Case("other_dtype",        T(3, 7),          T(2, dtype=other_dtype, grad=False)).exhaustive(),
    Case("same_dtype",         T(5, low=0, high=100), T(grad=False)),
    Case("integer",            T(19, low=0, high=100), T(0, dtype=torch.int32)),
    Case("4d",                 T(2, 3, 2, 5),    T(3, dtype=other_dtype, grad=False)),
    Case("0d",                 T(),              T(3, dtype=other_dtype, grad=False)),
]
# For the methods that are named after a dtype.
TO_NON_INTEGER = [
    # Halfway between two numbers of bfloat16 and of float16, with the even one on either side.
    Case("halfway",            T(values=[257, 259, -257, -259, 2049, 2051, -2049, -2051])).only(torch.float32),
    Case("vector",        T(67)).exhaustive(),
    Case("0d",            T(low=0, high=100)),
    Case("empty",         T(0, 3)),
    Case("channels_last", T(2, 3, 2, 3, low=0, high=100), memory_format=LAST),
]
TO_UINT8 = [
    Case("vector",            T(67)).only(BOOL, INTS).exhaustive(),
    Case("vector_from_float", T(67, low=0, high=249)).only(INEXACT).exhaustive(),
    Case("0d",                T(low=0, high=100)),
    Case("empty",             T(0, 3)),
    Case("channels_last",     T(2, 3, 2, 3, low=0, high=100), memory_format=LAST),
]
TO_INT8 = [
    Case("vector",            T(67)).only(BOOL, INTS).exhaustive(),
    Case("vector_from_float", T(67, low=-120, high=126)).only(INEXACT).exhaustive(),
    Case("0d",                T(low=0, high=100)),
    Case("empty",             T(0, 3)),
    Case("channels_last",     T(2, 3, 2, 3, low=0, high=100), memory_format=LAST),
]
TO_WIDER_INTEGER = [
    Case("vector",            T(67)).only(BOOL, INTS).exhaustive(),
    Case("vector_from_float", T(67, low=-120, high=249)).only(INEXACT).exhaustive(),
    Case("0d",                T(low=0, high=100)),
    Case("empty",             T(0, 3)),
    Case("channels_last",     T(2, 3, 2, 3, low=0, high=100), memory_format=LAST),
]
# fmt: on


def numpy_to(x: Any, *args: Any, **_: Any) -> Any:
    return numpy_cast(x, next((arg for arg in args if isinstance(arg, torch.dtype)), None))


# fmt: off
RECORDS = [
    OpInfo("to",      cases=TO_EACH_DTYPE + TO, signed_zeros=True, checks_strides=True, oracle=numpy_to),
    OpInfo("type_as", cases=TYPE_AS,            signed_zeros=True, oracle=numpy_to),
    OpInfo("chalf",   cases=[Case("vector", T(67)).exhaustive(), Case("matrix", T(3, 5))],
           oracle=lambda x: x, without={"backward": "torch has few kernels for gradients in complex32."}),

    OpInfo("bool",     cases=TO_NON_INTEGER,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.bool)),
    OpInfo("byte",     cases=TO_UINT8,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.uint8)),
    OpInfo("char",     cases=TO_INT8,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.int8)),
    OpInfo("short",    cases=TO_WIDER_INTEGER,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.int16)),
    OpInfo("int",      cases=TO_WIDER_INTEGER,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.int32)),
    OpInfo("long",     cases=TO_WIDER_INTEGER,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.int64)),
    OpInfo("half",     cases=TO_NON_INTEGER,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.float16)),
    OpInfo("bfloat16", cases=TO_NON_INTEGER,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.bfloat16)),
    OpInfo("float",    cases=TO_NON_INTEGER,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.float32)),
    OpInfo("double",   cases=TO_NON_INTEGER,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.float64)),
    OpInfo("cfloat",   cases=TO_NON_INTEGER,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.complex64)),
    OpInfo("cdouble",  cases=TO_NON_INTEGER,
           signed_zeros=True, checks_strides=True, oracle=lambda x, **_: numpy_cast(x, torch.complex128)),
]
# fmt: on
