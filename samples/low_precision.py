"""Float8 casts, and the matrix products of float8, int8, int4 and grouped weights, against dequantised float64.

Float8 is no dtype under test. A row names its format, and the call casts to it or views bytes as it.
"""

from functools import partial
from math import inf, nan
from typing import Any

import numpy as np
import torch
from torch import Tensor

from opinfo import DTYPE, HALVES, Case, OpInfo, T

from ._products import MODEL_FLOATS
from ._sparing import BRAIN, SINGLE, once

E4M3, E5M2 = "float8_e4m3fn", "float8_e5m2"
# The bits of the mantissa, the exponent's bias, and the codes that are not finite.
FORMATS = {
    E4M3: (3, 7, {0x7F: nan, 0xFF: nan}),
    E5M2: (2, 15, {0x7C: inf, 0xFC: -inf, **dict.fromkeys([0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF], nan)}),
    "float8_e4m3fnuz": (3, 8, {0x80: nan}),
    "float8_e5m2fnuz": (2, 16, {0x80: nan}),
}


def values_of(name: str) -> Any:
    """What each of the 256 codes stands for."""
    bits, bias, special = FORMATS[name]
    codes = np.arange(256)
    exponent, mantissa = (codes & 0x7F) >> bits, codes % 2**bits / 2**bits
    values = np.where(codes < 128, 1, -1) * (mantissa + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - bias)
    values[list(special)] = list(special.values())
    return values


def rounded(x: Any, name: str) -> Any:
    """To nearest, with ties to even."""
    bits, bias, _ = FORMATS[name]
    spacing = 2.0 ** (np.maximum(np.frexp(x)[1] - 1, 1 - bias) - bits)
    return np.rint(x / spacing) * spacing


def boundaries(name: str) -> T:
    """Every finite value, and the points at and around the middle of each two. Releases differ past the largest."""
    finite = np.unique(values_of(name)[np.isfinite(values_of(name))])
    between = [finite[:-1] + np.diff(finite) * share for share in (7 / 16, 1 / 2, 9 / 16)]
    return T(values=np.concatenate([finite, *between, [nan]]).tolist(), grad=False)


def whole(*shape: int, most: int = 8, **options: Any) -> T:
    """Every float8 format holds these, and their sums fit the 14 bits in which tensor cores may add them up."""
    return T(*shape, low=-most, high=most, make=torch.round, grad=False, **options)


def columns(*shape: int) -> T:
    return whole(*shape, layout="transposed")


def scale(value: float) -> T:
    return T(values=value, dtype=SINGLE, grad=False)


def scales(*shape: int, dtype: torch.dtype | None = SINGLE) -> T:
    return T(*shape, low=2**-6, high=2**-3, dtype=dtype, grad=False)


def int8(*shape: int, **options: Any) -> T:
    return T(*shape, dtype=torch.int8, low=-128, high=128, **options)


def int4(*shape: int) -> T:
    return T(*shape, dtype=torch.int32, low=0, high=16)


def groups(count: int, outputs: int) -> T:
    """A scale and a zero for each group, with which bfloat16 holds every dequantised weight."""
    return T(count, outputs, 2, low=0.5, high=4.5, make=lambda x: x.round() / 16, grad=False)


def ends(*offsets: int) -> T:
    return T(values=list(offsets), dtype=torch.int32)


CODES = partial(T, values=list(range(256)), dtype=torch.uint8)

# fmt: off
TO_FLOAT8 = once(MODEL_FLOATS, [
    Case("e4m3fn",         boundaries(E4M3),              E4M3),
    Case("e5m2",           boundaries(E5M2),              E5M2),
    Case("e4m3fnuz",       boundaries("float8_e4m3fnuz"), "float8_e4m3fnuz"),
    Case("e5m2fnuz",       boundaries("float8_e5m2fnuz"), "float8_e5m2fnuz"),
    Case("e5m2_infinite",  T(values=[inf, -inf, 1]),      E5M2),
    Case("transposed",     T(17, 33, layout="transposed"), E4M3),
    Case("gaps",           T(5, 7, layout="gaps"),        E5M2),
])
FROM_FLOAT8 = once(MODEL_FLOATS, [
    Case("e4m3fn",         CODES(),                       E4M3,              DTYPE),
    Case("e5m2",           CODES(),                       E5M2,              DTYPE),
    Case("e4m3fnuz",       CODES(),                       "float8_e4m3fnuz", DTYPE),
    Case("e5m2fnuz",       CODES(),                       "float8_e5m2fnuz", DTYPE),
    Case("transposed",     CODES(8, 32, layout="transposed_offset"), E4M3,   DTYPE),
])

# Kernels for GPUs take few layouts, and sizes in steps of 8 to 32, so nothing is derived from these products.
# Both matrices are cast to float8 e4m3, or the first to the format that is named.
SCALED_MM = once(MODEL_FLOATS, [
    Case("per_tensor",     whole(16, 32), columns(32, 48),  scale(0.3),    scale(0.07),   DTYPE),
    Case("one_row",        whole(1, 64),  columns(64, 16),  scale(0.5),    scale(3),      DTYPE),
    Case("past_a_tile",    whole(130, 144, most=4), columns(144, 144), scale(0.25), scale(0.125), DTYPE).only(BRAIN),
    Case("e5m2_gradient",  whole(19, 32), columns(32, 16),  scale(2**-5),  scale(0.7),    DTYPE, first=E5M2),
    Case("bias",           whole(5, 32),  columns(32, 16),  scale(0.25),   scale(0.125),  DTYPE, bias=T(16))
        .only(HALVES),
    Case("fast_sums",      whole(16, 32), columns(32, 16),  scale(0.25),   scale(0.125),  DTYPE, use_fast_accum=True),
    Case("per_row",        whole(19, 32), columns(32, 48),  scales(19, 1), scales(1, 48), DTYPE).only(BRAIN),
    Case("per_row_bias",   whole(16, 32), columns(32, 16),  scales(16, 1), scales(1, 16), DTYPE, bias=T(16))
        .only(BRAIN),
])
SCALED_MM_TO_FLOAT8 = once(SINGLE, [
    Case("unscaled",       whole(16, 32), columns(32, 16),  scale(0.25),   scale(0.125)),
    Case("scale_result",   whole(16, 32), columns(32, 16),  scale(0.25),   scale(0.125),  scale_result=scale(4)),
])

INT_MM = once(torch.int8, [
    Case("matrices",       T(17, 32),               T(32, 24)),
    Case("weight",         T(33, 64),               T(64, 40, layout="transposed")),
    # A sum of two such products is past 16 bits, and that of all is past what float32 counts exactly.
    Case("limits",         T(17, 2056, values=-128), T(2056, 8, values=[-128, 127] * 4, layout="transposed")),
    Case("odd_products",   T(17, 2056, low=120, high=128), T(2056, 8, low=120, high=128, layout="transposed")),
])
# The input, the weight as (outputs, inputs), and a scale for each output.
INT8_WEIGHT = once(MODEL_FLOATS, [
    Case("one_token",      T(1, 64),   int8(32, 64),   scales(32, dtype=None)),
    Case("five_tokens",    T(5, 96),   int8(64, 96),   scales(64, dtype=None)),
    Case("prompt",         T(33, 288), int8(96, 288),  scales(96, dtype=None)),
])
# The input, the weight as (outputs, inputs), the size of a group, and the groups. GPUs agree on bfloat16 alone.
INT4_WEIGHT = once(BRAIN, [
    Case("one_token",      T(1, 128),  int4(32, 128),  32,  groups(4, 32),  tiles=2),
    Case("five_tokens",    T(5, 256),  int4(64, 256),  64,  groups(4, 64),  tiles=4),
    Case("prompt",         T(33, 256), int4(96, 256),  128, groups(2, 96),  tiles=8),
    Case("groups_of_256",  T(2, 512),  int4(32, 512),  256, groups(2, 32),  tiles=8),
])
# `offs` says where each expert's part of a matrix ends. PyTorch promises bfloat16 alone.
GROUPED_MM = once(BRAIN, [
    Case("tokens",         T(24, 16),    T(3, 16, 8),                      offs=ends(5, 6, 24)),
    Case("idle_experts",   T(19, 32),    T(4, 32, 16, layout="transposed"), offs=ends(0, 11, 11, 19)),
    Case("weight_gradient", T(16, 40, layout="transposed"), T(40, 8),      offs=ends(8, 8, 40)),
    Case("columns",        T(2, 8, 16),  T(16, 24, layout="transposed"),   offs=ends(16, 24)),
    Case("batch",          T(3, 8, 16),  T(3, 16, 24, layout="transposed")),
])
# fmt: on


def to_float8(x: Tensor, name: str) -> Tensor:
    return x.to(getattr(torch, name)).view(torch.uint8)


def is_nearest(codes: Tensor, x: Tensor, name: str) -> None:
    """By value, since a format may have several NaNs."""
    np.testing.assert_array_equal(values_of(name)[codes.numpy()], rounded(x.double().numpy(), name))


def from_float8(codes: Tensor, name: str, dtype: torch.dtype) -> Tensor:
    return codes.view(getattr(torch, name)).to(dtype)


def as_float8(a: Tensor, b: Tensor, first: str = E4M3) -> tuple[Tensor, Tensor]:
    return a.to(getattr(torch, first)), b.to(getattr(torch, E4M3))


def scaled_mm(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, dtype: torch.dtype, first: str = E4M3, **options: Any
) -> Tensor:
    return torch._scaled_mm(*as_float8(a, b, first), scale_a, scale_b, out_dtype=dtype, **options)


def scaled_mm_by_recipe(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, dtype: torch.dtype, first: str = E4M3, **options: Any
) -> Tensor:
    kinds = torch.nn.functional.ScalingType
    recipe = kinds.RowWise if scale_a.dim() else kinds.TensorWise
    scaled = *as_float8(a, b, first), scale_a, recipe, scale_b, recipe
    return torch.nn.functional.scaled_mm(*scaled, output_dtype=dtype, **options)


def dequantised_mm(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, dtype: torch.dtype, bias: Any = 0, **_: Any
) -> Tensor:
    result: Tensor = (a.double() * scale_a) @ (b.double() * scale_b) + bias
    return result.to(dtype)


def scaled_mm_to_float8(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, **options: Any) -> Tensor:
    product = torch._scaled_mm(*as_float8(a, b), scale_a, scale_b, out_dtype=getattr(torch, E4M3), **options)
    return product.view(torch.uint8)


def is_scaled_product(
    codes: Tensor, a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, scale_result: Any = 1
) -> None:
    """The CPU divides by `scale_result` and cuBLAS multiplies by it. PyTorch does not say which is meant."""
    product, factor = dequantised_mm(a, b, scale_a, scale_b, torch.float64).numpy(), float(scale_result)
    actual = values_of(E4M3)[codes.numpy()]
    if not np.array_equal(actual, rounded(product * factor, E4M3)):
        np.testing.assert_array_equal(actual, rounded(product / factor, E4M3))


def dequantised_int8(x: Tensor, weight: Tensor, factors: Tensor) -> Tensor:
    return (x.double() @ weight.double().T * factors).to(x.dtype)


def int4_mm(x: Tensor, weight: Tensor, size: int, scales_and_zeros: Tensor, tiles: int) -> Tensor:
    """Each device packs the weight in its own way."""
    if x.device.type == "cpu":
        packed = torch._convert_weight_to_int4pack_for_cpu(weight, tiles)
        return torch._weight_int4pack_mm_for_cpu(x, packed, size, scales_and_zeros)
    even, odd = weight[:, ::2], weight[:, 1::2]
    pairs = odd * 16 + even if x.device.type == "xpu" else even * 16 + odd
    packed = torch._convert_weight_to_int4pack(pairs.to(torch.uint8), tiles)
    return torch._weight_int4pack_mm(x, packed, size, scales_and_zeros)


def dequantised_int4(x: Tensor, weight: Tensor, size: int, scales_and_zeros: Tensor, tiles: int) -> Tensor:
    factors, zeros = scales_and_zeros.double().repeat_interleave(size, 0).unbind(-1)
    return (x.double() @ ((weight.T - 8) * factors + zeros)).to(x.dtype)


def numpy_grouped_mm(a: Any, b: Any, offs: Any = None) -> Any:
    if offs is None:
        return a @ b
    parts = [slice(start, end) for start, end in zip([0, *offs], offs, strict=False)]
    if b.ndim == 3:
        return np.concatenate([a[part] @ each for part, each in zip(parts, b, strict=True)])
    if a.ndim == 3:
        return np.concatenate([each @ b[:, part] for part, each in zip(parts, a, strict=True)], 1)
    return np.stack([a[:, part] @ b[part] for part in parts])


AREA = "language_models"
PRODUCT: dict[str, Any] = {
    "area": AREA,
    "accuracy": "accumulated",
    "may_lack": "only supported on CUDA devices with compute capability",  # an older GPU has no such unit
}

# fmt: off
RECORDS = [
    OpInfo("to", variant="float8",      cases=TO_FLOAT8,   dtypes=MODEL_FLOATS, area=AREA,
           op=to_float8, check=is_nearest),
    OpInfo("to", variant="from_float8", cases=FROM_FLOAT8, dtypes=MODEL_FLOATS, area=AREA,
           op=from_float8, signed_zeros=True, oracle=lambda codes, name, dtype: values_of(name)[codes]),
    OpInfo("_scaled_mm",                cases=SCALED_MM,   dtypes=MODEL_FLOATS, **PRODUCT,
           op=scaled_mm, reference=dequantised_mm),
    OpInfo("_scaled_mm", variant="to_float8", cases=SCALED_MM_TO_FLOAT8, dtypes={SINGLE}, **PRODUCT,
           op=scaled_mm_to_float8, check=is_scaled_product),
    OpInfo("nn.functional.scaled_mm",   cases=SCALED_MM,   dtypes=MODEL_FLOATS, **PRODUCT,
           op=scaled_mm_by_recipe, reference=dequantised_mm),
    OpInfo("_int_mm",                   cases=INT_MM,      dtypes={torch.int8}, area=AREA,
           oracle=lambda a, b: a.astype(np.int64) @ b.astype(np.int64)),
    OpInfo("_weight_int8pack_mm",       cases=INT8_WEIGHT, dtypes=MODEL_FLOATS, **PRODUCT, reference=dequantised_int8),
    OpInfo("_weight_int4pack_mm",       cases=INT4_WEIGHT, dtypes={BRAIN},      **PRODUCT,
           op=int4_mm, reference=dequantised_int4),
    OpInfo("_grouped_mm",               cases=GROUPED_MM,  dtypes={BRAIN},      **PRODUCT, oracle=numpy_grouped_mm),
]
# fmt: on
