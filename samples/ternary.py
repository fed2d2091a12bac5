"""Elementwise operators of three tensors: fused products, interpolation, selection and clamping."""

from typing import Any

import numpy as np
import torch

from opinfo import COMPLEX, FLOATS, INTS, Case, OpInfo, T

from ._dtypes import INEXACT, NUMBERS, REAL, TILED

INF, NAN = float("inf"), float("nan")
SIGNED = REAL & NUMBERS - {torch.uint8}


def mask(*shape: int, on_cpu: bool = False) -> T:
    return T(*shape, dtype=torch.bool, on_cpu=on_cpu)


# fmt: off
TERNARY_SHAPES = [
    Case("vector",             T(67),          T(67),          T(67)).exhaustive(),
    Case("0d",                 T(),            T(),            T()),
    Case("0d_last",            T(5),           T(5),           T()),
    Case("4d",                 T(2, 3, 2, 3),  T(2, 3, 2, 3),  T(2, 3, 2, 3)),
    Case("5d_broadcast_each",  T(2, 1, 1, 2, 3), T(3, 1, 1, 3), T(2, 2, 1)),
    Case("empty",              T(0),           T(1),           T(0)),
    Case("length_65537",       T(65537),       T(65537),       T(65537)).only(torch.float32),
    Case("mismatched",         T(2, 3),        T(3),           T(2)).raises(RuntimeError),
]
FUSED = [
    Case("value",              T(3, 5),        T(3, 5),        T(3, 5),  value=2),
    Case("value_zero",         T(19),          T(19),          T(19),    value=0),
    Case("value_fraction",     T(1025),        T(1025),        T(1025),  value=-0.001).only(INEXACT),
    Case("value_complex",      T(5),           T(5),           T(5),     value=0.5 - 2j).only(COMPLEX),
]
ADDCMUL = [
    Case("last_on_cpu",        T(5),           T(5),           T(on_cpu=True), value=3),
    Case("value_past_float32", T(5),           T(5),           T(5),     value=2**24 + 1).only(torch.int64),
]
LERP = [
    Case("weights_within",     T(3, 7),        T(3, 7),        T(7, low=0, high=1)),
    Case("weight_on_cpu",      T(5),           T(5),           T(on_cpu=True)),
    Case("weight_small",       T(3, 5),        T(3, 5),        0.125),
    Case("weight_large",       T(19),          T(1),           0.875),
    Case("weight_zero",        T(5),           T(5),           0),
    Case("weight_one",         T(5),           T(5),           1),
    Case("weight_outside",     T(),            T(5),           -1.5),
    Case("weight_complex",     T(5),           T(5),           0.5 + 1j).only(COMPLEX),
    # start + (end - start) would lose `end` altogether.
    Case("ends_far_apart",     T(19, low=1e8, high=1e9), T(19, low=1, high=2), 1.0).only(torch.float32),
]
WHERE = [
    Case("vector",             mask(67),       T(67),          T(67)).exhaustive(),
    Case("0d_other",           mask(19),       T(19),          T()).exhaustive(),
    Case("0d",                 mask(),         T(),            T()),
    Case("0d_condition",       mask(),         T(5),           T(5)),
    Case("0d_choices",         mask(3, 5),     T(),            T()),
    Case("other_on_cpu",       mask(5),        T(5),           T(on_cpu=True)),
    Case("input_on_cpu",       mask(5),        T(on_cpu=True), T(5)),
    Case("condition_on_cpu",   mask(on_cpu=True), T(5),        T(5)),
    Case("4d",                 mask(2, 3, 2, 5), T(2, 3, 2, 5), T(2, 3, 2, 5)),
    Case("attention_mask",     mask(2, 1, 5, 5), T(2, 3, 5, 5), -INF).only(FLOATS),
    Case("column_condition",   mask(17, 1),    T(17, 33),      T(33)),
    Case("6d_broadcast_each",  mask(2, 1, 3, 1, 1, 2), T(2, 1, 1, 3, 1), T(2, 1, 2)),
    Case("scalar_input",       mask(19),       1,              T(19)),
    Case("scalars",            mask(19),       1.5,            0).only(torch.float32),
    Case("integer_scalars",    mask(19),       2**40 + 1,      -1).only(torch.int64),
    Case("empty",              mask(0, 3),     T(3),           T(1)),
    Case("length_1025",        mask(1025),     T(1025),        T(1025)),
    Case("length_65537",       mask(65537),    T(65537),       T(1)).only(TILED),
    Case("length_2_24",        mask(2**24 + 1), T(2**24 + 1),  T()).only(torch.float32).large(),
    Case("mismatched",         mask(2),        T(2, 3),        T(2, 3)).raises(RuntimeError),
    Case("float_condition",    T(3, dtype=torch.float32), T(3), T(3)).raises(RuntimeError),
]
WHERE_TRUE = [
    Case("matrix",             T(5, 3, values=[0, 2, 1])).exhaustive(),
    Case("3d",                 mask(2, 3, 5)).only(torch.bool, torch.float32),
    Case("none",               T(3, values=0)),
    Case("empty",              T(0, 3)),
]
CLAMP = [
    Case("scalars",            T(67),          min=1,          max=3).exhaustive(),
    Case("min",                T(3, 7),        min=0),
    Case("max",                T(19),          max=2),
    Case("negative",           T(2, 3, 2, 5),  min=-3,         max=-1).only(SIGNED),
    Case("fractions",          T(19, low=-4, high=4), min=-0.5, max=2.5),
    Case("min_above_max",      T(19),          min=3,          max=1),
    Case("min_equals_max",     T(19),          min=1,          max=1),
    Case("infinite_bounds",    T(19),          min=-INF,       max=INF).only(FLOATS),
    Case("nan_min",            T(19),          min=NAN,        max=1).only(FLOATS),
    Case("nan_max",            T(19),          min=-1,         max=NAN).only(FLOATS),
    Case("past_float32",       T(19),          min=-2**24 - 1, max=2**24 + 1).only(torch.int32, torch.int64),
    Case("past_float64",       T(19),          min=-2**53 - 1, max=2**53 + 1).only(torch.int64),
    Case("0d_scalars",         T(),            min=1,          max=2),
    Case("empty_scalars",      T(2, 0),        min=1,          max=2),
    Case("scalars_65537",      T(65537),       min=1,          max=3).only(TILED),
    Case("tensor_min",         T(3, 5),        min=T(5)),
    Case("tensor_max",         T(3, 1),        max=T(3, 5)),
    Case("0d_bounds",          T(19),          min=T(low=-2, high=1), max=T(low=1, high=3)),
    Case("no_bounds",          T(3)).raises(RuntimeError),
]
ONE_BOUND = [
    Case("scalar",             T(67),          1).exhaustive(),
    Case("zero",               T(2, 3, 2, 3),  0),
    Case("fraction",           T(19, low=-4, high=4), -0.5),
    Case("nan",                T(19),          NAN).only(FLOATS),
    Case("past_float32",       T(19),          2**24 + 1).only(INTS - {torch.uint8, torch.int8, torch.int16}),
    Case("tensor",             T(67),          T(67)),
    Case("0d_bound",           T(5),           T()),
    Case("broadcast_both",     T(2, 1, 5),     T(3, 1)),
    Case("empty",              T(0),           1),
    Case("mismatched",         T(2, 3),        T(2)).raises(RuntimeError),
]
# fmt: on


def numpy_clamp(x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


def where_method(condition: torch.Tensor, x: torch.Tensor, other: Any) -> torch.Tensor:
    return x.where(condition, other)


OVERFLOWS = dict.fromkeys(["extreme", "wide"], "Whether a partial result overflows depends on the order of operations.")

# fmt: off
RECORDS = [
    OpInfo("addcmul",   cases=TERNARY_SHAPES + FUSED + ADDCMUL, dtypes=NUMBERS, accuracy="elementwise",
           without=OVERFLOWS),
    OpInfo("addcdiv",   cases=TERNARY_SHAPES + FUSED, dtypes=INEXACT, accuracy="elementwise", without=OVERFLOWS),
    OpInfo("lerp",      cases=TERNARY_SHAPES + LERP, dtypes=INEXACT, accuracy="elementwise", without=OVERFLOWS),
    OpInfo("where",     cases=WHERE, signed_zeros=True, method=where_method, oracle=np.where),
    OpInfo("where", variant="condition_only", cases=WHERE_TRUE, method=False, oracle=np.nonzero),
    OpInfo("clamp",     cases=CLAMP + TERNARY_SHAPES, dtypes=REAL, oracle=numpy_clamp),
    OpInfo("clamp_min", cases=ONE_BOUND, dtypes=REAL, oracle=np.maximum),
    OpInfo("clamp_max", cases=ONE_BOUND, dtypes=REAL, oracle=np.minimum),
]
# fmt: on
