"""The activation functions of `nn.functional`."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, FLOATS, INTS, Case, OpInfo, T, other_dtype

from ._dtypes import INEXACT, NUMBERS, REAL, TILED
from ._unary import (
    BRIEF,
    COMMON,
    INF,
    NAN,
    SATURATING,
    SMALL,
    UBIQUITOUS,
    USUAL,
    at,
    both_signs,
    inexact,
    only,
    ubiquitous,
    usual,
)

SIGNED = REAL - BOOL - {torch.uint8}
WIDE_INTS = {torch.int32, torch.int64}

# The gradient at a kink is whichever side the CPU takes.
KINKS = at("kinks", both_signs(0.0, 0.25, 0.5, 1, 2, 3, 6, 7))
NONFINITE = at("nonfinite", [NAN, INF, -INF, 1, -1])
SMOOTH = [SMALL, SATURATING]

# fmt: off
LEAKY_RELU = [
    *COMMON, KINKS, NONFINITE,
    Case("slope",          T(67),          0.2),
    Case("slope_4d",       T(2, 3, 2, 5),  negative_slope=0.1),
    Case("slope_zero",     T(19),          negative_slope=0.0),
    Case("slope_one",      T(19),          negative_slope=1),
    Case("slope_above_1",  T(19),          negative_slope=2.5),  # max(x, slope * x) holds only up to 1
    Case("slope_negative", T(19),          negative_slope=-0.5),
]
RRELU = [
    *BRIEF, KINKS,
    Case("bounds",         T(19),          lower=0.25, upper=0.75, training=False),
    Case("equal_bounds",   T(19),          lower=1.5, upper=1.5),
    Case("crossed_bounds", T(19),          lower=0.5, upper=0.25).raises(RuntimeError),
]
ALPHAS = [
    KINKS, *SMOOTH,
    Case("alpha",          T(67),          alpha=0.5),
    Case("alpha_above_1",  T(3, 5),        alpha=2.5),
    Case("alpha_integer",  T(19),          alpha=2),
    Case("alpha_negative", T(19),          alpha=-1.5),
]
ELU = [*COMMON, *ALPHAS, Case("alpha_zero", T(19), alpha=0.0)]
CELU = [*BRIEF, *ALPHAS, Case("alpha_zero", T(19), alpha=0.0).raises(RuntimeError)]
HARDTANH = [
    *only(SIGNED, COMMON), KINKS,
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
    *usual(1, 7),
    Case("as_relu",        T(19),          0, 0),
    Case("negative",       T(19),          threshold=-1, value=-3).only(SIGNED),
    Case("fractions",      T(67),          threshold=0.5, value=0.1).only(FLOATS),
    Case("value_infinite", T(19),          threshold=0.0, value=-INF).only(FLOATS),
    Case("value_nan",      T(19),          threshold=0.0, value=NAN).only(FLOATS),
    Case("everything",     T(19),          threshold=INF, value=2.0).only(FLOATS),
    Case("past_float32",   T(values=[2**24, 2**24 + 1, 2**24 + 2]), 2**24 + 1, 2**24 + 3).only(WIDE_INTS),
    at("nonfinite",        [NAN, INF, -INF, 1, -1], 0.5, 2),
]
SHRINK = [
    *USUAL, KINKS,
    Case("lambd",          T(67),          lambd=2.0),
    Case("lambd_small",    T(3, 5),        0.125),
    Case("lambd_zero",     T(19),          lambd=0.0),
    Case("lambd_huge",     T(19),          lambd=1000),
]
NEGATIVE_LAMBD = Case("lambd_negative", T(19), lambd=-1.0)
SOFTPLUS = [
    *COMMON, SATURATING,
    Case("beta",           T(67),          beta=2.5),
    Case("beta_small",     T(19),          beta=0.25),
    Case("beta_negative",  T(19),          beta=-2),
    Case("threshold",      T(19),          threshold=1),
    Case("threshold_zero", T(19),          threshold=0),
    Case("both",           T(3, 5),        beta=2, threshold=4),
    Case("both_negative",  T(19),          beta=-0.5, threshold=-1),
    at("at_threshold",     [0.5, 1, 1.5, 2, 3, 4], beta=2, threshold=3),
    at("high_threshold",   both_signs(12, 21, 45, 70), threshold=80),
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
    *UBIQUITOUS, *SMOOTH,
    Case("named_none",     T(19),                approximate="none"),
    Case("unknown",        T(19),                approximate="sigmoid").raises(RuntimeError),
]
GELU_TANH = [
    *ubiquitous(approximate="tanh"),
    # The cube overflows float16 past 40, and the exponential inside tanh overflows float32 past 10.
    at("saturating",       both_signs(5, 9, 10.5, 12, 20, 41, 100, 300, 1e4), approximate="tanh"),
]
# fmt: on


def selecting(name: str, cases: Sequence[Case], dtypes: Collection[torch.dtype] = FLOATS, **fields: Any) -> OpInfo:
    """An activation that returns either its input or a constant."""
    return OpInfo(f"nn.functional.{name}", cases=cases, dtypes=dtypes, **fields)


def computing(name: str, cases: Sequence[Case], dtypes: Collection[torch.dtype] = FLOATS, **fields: Any) -> OpInfo:
    return inexact(f"nn.functional.{name}", cases, dtypes, **fields)


def gelu_in_place(x: torch.Tensor, **kwargs: Any) -> Any:
    return torch.ops.aten.gelu_(x, **kwargs)


def numpy_threshold(x: Any, threshold: float, value: float) -> Any:
    return np.where(x <= threshold, value, x)


RELU = [*UBIQUITOUS, NONFINITE, Case("past_2_31", T(2**31 + 1)).only(torch.int8).large()]
RELU6 = [*COMMON, KINKS, Case("around_6", T(19, low=-2, high=10))]

# fmt: off
RECORDS = [
    selecting("relu",       RELU,      FLOATS | INTS, oracle=lambda x: np.maximum(x, 0), method=torch.Tensor.relu),
    selecting("relu6",      RELU6,     FLOATS | INTS, oracle=lambda x: np.clip(x, 0, 6)),
    selecting("hardtanh",   HARDTANH,  FLOATS | INTS),
    selecting("threshold",  THRESHOLD, FLOATS | INTS, oracle=numpy_threshold),
    selecting("hardshrink", [*SHRINK, NEGATIVE_LAMBD], method=torch.Tensor.hardshrink),

    computing("leaky_relu", LEAKY_RELU, oracle=lambda x, negative_slope=0.01: np.where(x > 0, x, x * negative_slope)),
    computing("rrelu",      RRELU),
    computing("prelu",      PRELU, method=torch.Tensor.prelu),
    computing("elu",        ELU, oracle=lambda x, alpha=1: np.where(x > 0, x, alpha * np.expm1(x))),
    computing("celu",       CELU, oracle=lambda x, alpha=1: np.where(x > 0, x, alpha * np.expm1(x / alpha))),
    computing("selu",       [*USUAL, KINKS, *SMOOTH]),
    computing("silu",       [*UBIQUITOUS, *SMOOTH], INEXACT),
    computing("mish",       [*USUAL, *SMOOTH]),
    computing("glu",        GLU, without={"wide": "a gate that underflows may multiply a huge value"}),
    computing("hardswish",  [*COMMON, KINKS], oracle=lambda x: x * (np.clip(x + 3, 0, 6) / 6)),
    computing("softplus",   SOFTPLUS),
    computing("logsigmoid", [*COMMON, SATURATING], oracle=lambda x: -np.logaddexp(0, -x)),
    computing("softshrink", [*SHRINK, NEGATIVE_LAMBD.raises(RuntimeError)]),
    computing("softsign",   BRIEF, NUMBERS),
    # x - tanh(x) cancels near zero, and 1 + erf(x) and 1 + tanh(x) for negative x.
    computing("tanhshrink", BRIEF, NUMBERS, cancels=True),
    computing("gelu",       GELU, cancels=True, inplace=gelu_in_place),
    computing("gelu",       GELU_TANH, cancels=True, inplace=gelu_in_place, variant="tanh"),
]
# fmt: on

# The CPU's own float64 gradient uses a sixth that was rounded to float32.
HARDSIGMOID = computing(
    "hardsigmoid",
    only(FLOATS, [*COMMON, KINKS]),
    reference=lambda x: torch.nn.functional.relu6(x + 3) / 6,
    inplace=lambda x: torch.nn.functional.hardsigmoid(x, inplace=True),
)


def overwriting(name: str, **kwargs: Any) -> OpInfo:
    """The gradient of `inplace=True`, which a backward kernel must work out from the result, not from the input."""
    function: Callable[..., torch.Tensor] = getattr(torch.nn.functional, name)
    cases = [Case("matrix", T(5, 7), **kwargs).only(FLOATS).exhaustive()]
    return computing(name, cases, variant="overwriting", op=lambda x, **kw: function(x.clone(), inplace=True, **kw))


OVERWRITING = [
    overwriting("relu"),
    overwriting("leaky_relu", negative_slope=0.25),
    overwriting("elu", alpha=1.5),
    overwriting("celu", alpha=1.5),
    overwriting("selu"),
]
