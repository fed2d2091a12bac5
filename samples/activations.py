"""The activation functions of `nn.functional`."""

from typing import Any

import numpy as np
import torch

from opinfo import BOOL, FLOATS, INTS, Case, OpInfo, T, other_dtype

from ._dtypes import INEXACT, NUMBERS, REAL, TILED
from ._unary import INF, NAN, SATURATING, SMALL, UNARY_TO_4D, UNARY_TO_5D, UNARY_TO_6D, UNARY_TO_9D, both_signs, points

SIGNED = REAL - BOOL - {torch.uint8}
WIDE_INTS = {torch.int32, torch.int64}

# The gradient at a kink is whichever side the CPU takes.
KINKS = Case("kinks", points(both_signs(0.0, 0.25, 0.5, 1, 2, 3, 6, 7))).only(FLOATS)
NONFINITE = Case("nonfinite", points([NAN, INF, -INF, 1, -1])).only(FLOATS)

# fmt: off
RELU = [
    *UNARY_TO_9D, NONFINITE,
    Case("past_2_31",      T(2**31 + 1)).only(torch.int8).large(),
]
RELU6 = [
    *UNARY_TO_6D, KINKS,
    Case("around_6",       T(19, low=-2, high=10)),
]
LEAKY_RELU = [
    *UNARY_TO_6D, KINKS, NONFINITE,
    Case("slope",          T(67),          0.2),
    Case("slope_4d",       T(2, 3, 2, 5),  negative_slope=0.1),
    Case("slope_zero",     T(19),          negative_slope=0.0),
    Case("slope_one",      T(19),          negative_slope=1),
    Case("slope_above_1",  T(19),          negative_slope=2.5),  # max(x, slope * x) holds only up to 1
    Case("slope_negative", T(19),          negative_slope=-0.5),
]
RRELU = [
    *UNARY_TO_4D, KINKS,
    Case("bounds",         T(19),          lower=0.25, upper=0.75, training=False),
    Case("equal_bounds",   T(19),          lower=1.5, upper=1.5),
    Case("crossed_bounds", T(19),          lower=0.5, upper=0.25).raises(RuntimeError),
]
ALPHAS = [
    Case("alpha",          T(67),          alpha=0.5),
    Case("alpha_above_1",  T(3, 5),        alpha=2.5),
    Case("alpha_integer",  T(19),          alpha=2),
    Case("alpha_negative", T(19),          alpha=-1.5),
]
ZERO_ALPHA = Case("alpha_zero", T(19), alpha=0.0)
HARDTANH = [
    *[row.only(SIGNED) for row in UNARY_TO_6D], KINKS,
    Case("bounds",         T(67),          -2, 3).only(SIGNED),
    Case("fractions",      T(3, 5),        min_val=-0.3, max_val=1.7),
    Case("min_only",       T(19),          min_val=0.0),
    Case("max_only",       T(19),          max_val=2.0).only(SIGNED),
    Case("both_positive",  T(19),          min_val=1.0, max_val=2.0),
    Case("both_negative",  T(19),          min_val=-2.0, max_val=-1.0).only(SIGNED),
    Case("equal_bounds",   T(19),          min_val=1.0, max_val=1.0),
    Case("unbounded",      T(19),          min_val=-INF, max_val=INF).only(FLOATS),
    Case("past_float32",   T(19),          min_val=-(2**24) - 1, max_val=2**24 + 1).only(WIDE_INTS),
    Case("unsigned",       T(19)).only(torch.uint8).raises(RuntimeError),
    Case("crossed_bounds", T(19),          min_val=2.0, max_val=1.0).raises(ValueError),
]
THRESHOLD = [
    Case("vector",         T(67),            1, 7).exhaustive(),
    Case("0d",             T(),              1, 7),
    Case("empty",          T(0, 3),          1, 7),
    Case("4d",             T(2, 3, 2, 5),    1, 7),
    Case("matrix",         T(5, 7),          1, 7),
    Case("one_element",    T(1),             1, 7),
    Case("5d",             T(2, 3, 2, 1, 3), 1, 7),
    Case("length_1025",    T(1025),          1, 7),
    Case("as_relu",        T(19),            0, 0),
    Case("negative",       T(19),            threshold=-1, value=-3).only(SIGNED),
    Case("fractions",      T(67),            threshold=0.5, value=0.1).only(FLOATS),
    Case("value_infinite", T(19),            threshold=0.0, value=-INF).only(FLOATS),
    Case("value_nan",      T(19),            threshold=0.0, value=NAN).only(FLOATS),
    Case("everything",     T(19),            threshold=INF, value=2.0).only(FLOATS),
    Case("past_float32",   T(values=[2**24, 2**24 + 1, 2**24 + 2]), 2**24 + 1, 2**24 + 3).only(WIDE_INTS),
    Case("nonfinite",      points([NAN, INF, -INF, 1, -1]), 0.5, 2).only(FLOATS),
]
LAMBDS = [
    Case("lambd",          T(67),          lambd=2.0),
    Case("lambd_small",    T(3, 5),        0.125),
    Case("lambd_zero",     T(19),          lambd=0.0),
    Case("lambd_huge",     T(19),          lambd=1000),
]
NEGATIVE_LAMBD = Case("lambd_negative", T(19), lambd=-1.0)
SOFTPLUS = [
    *UNARY_TO_6D, SATURATING,
    Case("beta",           T(67),   beta=2.5),
    Case("beta_small",     T(19),   beta=0.25),
    Case("beta_negative",  T(19),   beta=-2),
    Case("threshold",      T(19),   threshold=1),
    Case("threshold_zero", T(19),   threshold=0),
    Case("both",           T(3, 5), beta=2, threshold=4),
    Case("both_negative",  T(19),   beta=-0.5, threshold=-1),
    Case("at_threshold",   points([0.5, 1, 1.5, 2, 3, 4]), beta=2, threshold=3).only(FLOATS),
    Case("high_threshold", points(both_signs(12, 21, 45, 70)), threshold=80).only(FLOATS),
]
GLU = [
    Case("vector",         T(66)).exhaustive(),
    Case("matrix",         T(5, 6)),
    Case("first",          T(6, 5),              dim=0),
    Case("middle",         T(3, 4, 5),           dim=1),
    Case("negative_dim",   T(2, 6, 4),           dim=-2),
    Case("pair",           T(3, 2),              dim=1),
    Case("channels",       T(2, 6, 3, 3),        dim=1),
    Case("4d_last",        T(2, 3, 2, 6),        dim=3),
    Case("5d_channels",    T(2, 4, 2, 1, 3),     dim=1),
    Case("6d_middle",      T(2, 1, 3, 4, 2, 2),  dim=3),
    Case("empty_batch",    T(0, 4),              dim=1),
    Case("empty_dim",      T(3, 0),              dim=1),
    Case("halves_of_513",  T(1, 1026),           dim=-1),
    Case("halves_of_32769", T(65538),            dim=0).only(TILED),
    Case("odd",            T(4, 5),              dim=1).raises(RuntimeError),
    Case("0d",             T()).raises(RuntimeError),
]
PRELU = [
    Case("vector",         T(67),                T(1)).exhaustive(),
    Case("0d",             T(),                  T(1)),
    Case("0d_both",        T(),                  T()),
    Case("0d_weight",      T(3, 5),              T()),
    Case("matrix",         T(5, 7),              T(7)),
    Case("square",         T(3, 3, 3),           T(3)),
    Case("4d",             T(2, 3, 2, 5),        T(3)),
    Case("4d_shared",      T(2, 3, 2, 5),        T(1)),
    Case("one_channel",    T(3, 1, 5),           T(1)),
    Case("5d",             T(2, 3, 2, 1, 3),     T(3)),
    Case("empty_batch",    T(0, 3, 2),           T(3)),
    Case("empty_last",     T(2, 3, 0),           T(3)),
    Case("channels_1025",  T(1, 1025),           T(1025)),
    Case("batch_1025",     T(1025, 2),           T(2)),
    Case("wrong_channels", T(2, 3, 4),           T(4)).raises(RuntimeError),
    Case("vector_weights", T(3),                 T(3)).raises(RuntimeError),
    Case("matrix_weight",  T(2, 3),              T(1, 3)).raises(RuntimeError),
    Case("other_dtype",    T(2, 3),              T(3, dtype=other_dtype)).raises(RuntimeError),
]
GELU = [
    *UNARY_TO_9D, SMALL, SATURATING,
    Case("named_none",     T(19),                approximate="none"),
    Case("unknown",        T(19),                approximate="sigmoid").raises(RuntimeError),
]
GELU_TANH = [
    Case("vector",             T(67),               approximate="tanh").exhaustive(),
    Case("0d",                 T(),                 approximate="tanh"),
    Case("empty",              T(0, 3),             approximate="tanh"),
    Case("4d",                 T(2, 3, 2, 5),       approximate="tanh"),
    Case("matrix",             T(5, 7),             approximate="tanh"),
    Case("one_element",        T(1),                approximate="tanh"),
    Case("5d",                 T(2, 3, 2, 1, 3),    approximate="tanh"),
    Case("length_1025",        T(1025),             approximate="tanh"),
    Case("multiples_of_4",     T(2, 4, 8),          approximate="tanh"),
    Case("6d",                 T(2, 1, 3, 2, 2, 3), approximate="tanh"),
    Case("empty_last",         T(2, 3, 0),          approximate="tanh"),
    Case("length_65537",       T(65537),            approximate="tanh").only(TILED),
    Case("pooled_33_channels", T(2, 33, 1, 1),      approximate="tanh"),
    Case("9d",                 T(2, 1, 2, 1, 2, 2, 1, 2, 3), approximate="tanh"),
    Case("plane_past_2_16",    T(257, 257),         approximate="tanh").only(torch.float32),
    Case("length_2_24",        T(2**24 + 1),        approximate="tanh").only(torch.float16, torch.float32).large(),
    # The cube overflows float16 past 40, and the exponential inside tanh overflows float32 past 10.
    Case("saturating",         points(both_signs(5, 9, 10.5, 12, 20, 41, 100, 300, 1e4)), approximate="tanh")
        .only(FLOATS),
]
# fmt: on


def gelu_in_place(x: torch.Tensor, **kwargs: Any) -> Any:
    return torch.ops.aten.gelu_(x, **kwargs)


def numpy_threshold(x: Any, threshold: float, value: float) -> Any:
    return np.where(x <= threshold, value, x)


def numpy_softplus(x: Any, beta: float = 1, threshold: float = 20) -> Any:
    return np.where(x * beta > threshold, x, np.logaddexp(0, x * beta) / beta)


def numpy_prelu(x: Any, weight: Any) -> Any:
    return np.where(x > 0, x, x * weight.reshape([-1] + [1] * (x.ndim - 2) if x.ndim else ()))


# fmt: off
RECORDS = [
    # These return either their input or a constant.
    OpInfo("nn.functional.relu",       cases=RELU,      dtypes=FLOATS | INTS,
           method=torch.Tensor.relu, oracle=lambda x: np.maximum(x, 0)),
    OpInfo("nn.functional.relu6",      cases=RELU6,     dtypes=FLOATS | INTS, oracle=lambda x: np.clip(x, 0, 6)),
    OpInfo("nn.functional.hardtanh",   cases=HARDTANH,  dtypes=FLOATS | INTS,
           oracle=lambda x, min_val=-1, max_val=1: np.clip(x, min_val, max_val)),
    OpInfo("nn.functional.threshold",  cases=THRESHOLD, dtypes=FLOATS | INTS, oracle=numpy_threshold),
    OpInfo("nn.functional.hardshrink", cases=[*UNARY_TO_5D, KINKS, *LAMBDS, NEGATIVE_LAMBD], dtypes=FLOATS,
           method=torch.Tensor.hardshrink, oracle=lambda x, lambd=0.5: np.where(np.abs(x) <= lambd, 0, x)),

    OpInfo("nn.functional.leaky_relu", cases=LEAKY_RELU, dtypes=FLOATS, accuracy="elementwise",
           oracle=lambda x, negative_slope=0.01: np.where(x > 0, x, x * negative_slope)),
    OpInfo("nn.functional.rrelu",      cases=RRELU, dtypes=FLOATS, accuracy="elementwise"),
    OpInfo("nn.functional.prelu",      cases=PRELU, dtypes=FLOATS, accuracy="elementwise", method=torch.Tensor.prelu,
           one_dtype=True, oracle=numpy_prelu),
    OpInfo("nn.functional.elu",        cases=[*UNARY_TO_6D, KINKS, SMALL, SATURATING, *ALPHAS, ZERO_ALPHA],
           dtypes=FLOATS, accuracy="elementwise", oracle=lambda x, alpha=1: np.where(x > 0, x, alpha * np.expm1(x))),
    OpInfo("nn.functional.celu",
           cases=[*UNARY_TO_4D, KINKS, SMALL, SATURATING, *ALPHAS, ZERO_ALPHA.raises(RuntimeError)], dtypes=FLOATS,
           accuracy="elementwise", oracle=lambda x, alpha=1: np.where(x > 0, x, alpha * np.expm1(x / alpha))),
    OpInfo("nn.functional.selu",       cases=[*UNARY_TO_5D, KINKS, SMALL, SATURATING], dtypes=FLOATS,
           accuracy="elementwise"),
    OpInfo("nn.functional.silu",       cases=[*UNARY_TO_9D, SMALL, SATURATING], dtypes=INEXACT, accuracy="elementwise",
           oracle=lambda x: x / (1 + np.exp(-x))),
    OpInfo("nn.functional.mish",       cases=[*UNARY_TO_5D, SMALL, SATURATING], dtypes=FLOATS, accuracy="elementwise",
           oracle=lambda x: x * np.tanh(np.logaddexp(0, x))),
    OpInfo("nn.functional.glu",        cases=GLU, dtypes=FLOATS, accuracy="elementwise",
           without={"wide": "a gate that underflows may multiply a huge value"}),
    OpInfo("nn.functional.hardswish",  cases=[*UNARY_TO_6D, KINKS], dtypes=FLOATS, accuracy="elementwise",
           oracle=lambda x: x * (np.clip(x + 3, 0, 6) / 6)),
    OpInfo("nn.functional.softplus",   cases=SOFTPLUS, dtypes=FLOATS, accuracy="elementwise", oracle=numpy_softplus),
    OpInfo("nn.functional.logsigmoid", cases=[*UNARY_TO_6D, SATURATING], dtypes=FLOATS, accuracy="elementwise",
           oracle=lambda x: -np.logaddexp(0, -x)),
    OpInfo("nn.functional.softshrink", cases=[*UNARY_TO_5D, KINKS, *LAMBDS, NEGATIVE_LAMBD.raises(RuntimeError)],
           dtypes=FLOATS, accuracy="elementwise", oracle=lambda x, lambd=0.5: x - np.clip(x, -lambd, lambd)),
    OpInfo("nn.functional.softsign",   cases=UNARY_TO_4D, dtypes=NUMBERS, accuracy="elementwise"),

    # x - tanh(x) cancels near zero, and 1 + erf(x) and 1 + tanh(x) for negative x.
    OpInfo("nn.functional.tanhshrink",           cases=UNARY_TO_4D, dtypes=NUMBERS, accuracy="elementwise",
           cancels=True),
    OpInfo("nn.functional.gelu",                 cases=GELU,        dtypes=FLOATS, accuracy="elementwise",
           cancels=True, inplace=gelu_in_place),
    OpInfo("nn.functional.gelu", variant="tanh", cases=GELU_TANH,   dtypes=FLOATS, accuracy="elementwise",
           cancels=True, inplace=gelu_in_place),
    # The CPU's own float64 gradient uses a sixth that was rounded to float32.
    OpInfo("nn.functional.hardsigmoid",          cases=[row.only(FLOATS) for row in [*UNARY_TO_6D, KINKS]],
           dtypes=FLOATS, accuracy="elementwise", inplace=lambda x: torch.nn.functional.hardsigmoid(x, inplace=True),
           reference=lambda x: torch.nn.functional.relu6(x + 3) / 6),
]

# The gradient of `inplace=True`, which a backward kernel must work out from the result, not from the input.
OVERWRITING = [
    OpInfo("nn.functional.relu", variant="overwriting", cases=[Case("matrix", T(5, 7)).only(FLOATS).exhaustive()],
           dtypes=FLOATS, accuracy="elementwise",
           op=lambda x, **kw: torch.nn.functional.relu(x.clone(), inplace=True, **kw)),
    OpInfo("nn.functional.leaky_relu", variant="overwriting",
           cases=[Case("matrix", T(5, 7), negative_slope=0.25).only(FLOATS).exhaustive()], dtypes=FLOATS,
           accuracy="elementwise", op=lambda x, **kw: torch.nn.functional.leaky_relu(x.clone(), inplace=True, **kw)),
    OpInfo("nn.functional.elu", variant="overwriting",
           cases=[Case("matrix", T(5, 7), alpha=1.5).only(FLOATS).exhaustive()], dtypes=FLOATS, accuracy="elementwise",
           op=lambda x, **kw: torch.nn.functional.elu(x.clone(), inplace=True, **kw)),
    OpInfo("nn.functional.celu", variant="overwriting",
           cases=[Case("matrix", T(5, 7), alpha=1.5).only(FLOATS).exhaustive()], dtypes=FLOATS, accuracy="elementwise",
           op=lambda x, **kw: torch.nn.functional.celu(x.clone(), inplace=True, **kw)),
    OpInfo("nn.functional.selu", variant="overwriting", cases=[Case("matrix", T(5, 7)).only(FLOATS).exhaustive()],
           dtypes=FLOATS, accuracy="elementwise",
           op=lambda x, **kw: torch.nn.functional.selu(x.clone(), inplace=True, **kw)),
]
# fmt: on
