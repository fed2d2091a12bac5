"""Products added to a tensor: beta * input + alpha * product, and linear layers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opinfo import ALL, COMPLEX, Case, OpInfo, T

from ._dtypes import INEXACT, NUMBERS
from ._products import MODEL_FLOATS, REGROUPED, SIGNED, UNCHECKED, ZERO_ALPHA, nans, other

# fmt: off
ADDMM = [
    Case("matrix",             T(5, 3),       T(5, 7),       T(7, 3)).exhaustive(),
    Case("scaled",             T(4, 4),       T(4, 4),       T(4, 4),       beta=2, alpha=3),
    Case("row_bias",           T(3),          T(5, 7),       T(7, 3)),
    Case("row_bias_alpha",     T(1, 3),       T(3, 2),       T(2, 3),       alpha=-2).only(SIGNED),
    Case("column_bias",        T(5, 1),       T(5, 2),       T(2, 3),       beta=-0.6, alpha=0.2).only(INEXACT),
    Case("0d_bias",            T(),           T(2, 5),       T(5, 1),       beta=3),
    Case("complex_factors",    T(2, 3),       T(2, 4),       T(4, 3),       beta=1 + 2j, alpha=-0.5j).only(COMPLEX),
    Case("beta_0",             T(2, 3),       T(2, 4),       T(4, 3),       beta=0, alpha=2),
    Case("beta_0_nan_row",     nans(3),       T(1, 4),       T(4, 3),       beta=0).only(INEXACT),
    Case("alpha_0",            T(3),          T(2, 4),       T(4, 3),       beta=2, alpha=0)
        .without("nan", "inf", reason=ZERO_ALPHA),
    Case("both_0_nan",         nans(2, 3),    T(2, 4),       T(4, 3),       beta=0, alpha=0).only(INEXACT)
        .without("nan", "inf", reason=ZERO_ALPHA),
    Case("m_0",                T(3),          T(0, 4),       T(4, 3)),
    Case("n_0",                T(2, 0),       T(2, 4),       T(4, 0)),
    Case("k_0",                T(3),          T(2, 0),       T(0, 3),       beta=2, alpha=3),
    Case("k_0_beta_0",         T(2, 3),       T(2, 0),       T(0, 3),       beta=0),
    Case("past_tiles",         T(33, 35),     T(33, 17),     T(17, 35),     beta=2, alpha=3),
    Case("m_1025",             T(3),          T(1025, 4),    T(4, 3)),
    Case("k_1025",             T(2, 3),       T(2, 1025),    T(1025, 3),    beta=2, alpha=3),
    Case("n_65537",            T(65537),      T(1, 1),       T(1, 65537)).only(MODEL_FLOATS),
    Case("k_32769",            T(2),          T(1, 32769),   T(32769, 2),   beta=2).only(MODEL_FLOATS),

    Case("inner_mismatch",     T(2, 3),       T(2, 4),       T(5, 3)).raises(RuntimeError),
    Case("bias_mismatch",      T(2),          T(2, 4),       T(4, 3)).raises(RuntimeError),
    Case("ignored_mismatch",   T(3, 3),       T(2, 4),       T(4, 3),       beta=0).raises(RuntimeError),
    Case("bias_3d",            T(2, 2, 3),    T(2, 4),       T(4, 3)).raises(RuntimeError),
    Case("mixed_bias_m_0",     other(3),      T(0, 4),       T(4, 3)).raises(RuntimeError),
    Case("mixed_bias_k_0",     other(2, 3),   T(2, 0),       T(0, 3)).raises(RuntimeError),
    Case("mixed_bias_n_0",     other(2, 0),   T(2, 4),       T(4, 0)).raises(RuntimeError),
    Case("mixed_first_m_0",    T(3),          other(0, 4),   T(4, 3)).raises(RuntimeError),
    Case("mixed_first_k_0",    T(2, 3),       other(2, 0),   T(0, 3)).raises(RuntimeError),
    Case("mixed_first_n_0",    T(2, 0),       other(2, 4),   T(4, 0)).raises(RuntimeError),
    Case("mixed_second_m_0",   T(3),          T(0, 4),       other(4, 3)).raises(RuntimeError),
    Case("mixed_second_k_0",   T(2, 3),       T(2, 0),       other(0, 3)).raises(RuntimeError),
    Case("mixed_second_n_0",   T(2, 0),       T(2, 4),       other(4, 0)).raises(RuntimeError),
]

BADDBMM = [
    Case("batches",            T(2, 3, 4),    T(2, 3, 5),    T(2, 5, 4)).exhaustive(),
    Case("matrix_bias",        T(3, 3),       T(3, 3, 2),    T(3, 2, 3),    beta=-0.6, alpha=0.2).only(INEXACT),
    Case("bias_per_batch",     T(2, 1, 4),    T(2, 3, 1),    T(2, 1, 4),    beta=2, alpha=3),
    Case("complex_factors",    T(),           T(2, 3, 2),    T(2, 2, 4),    beta=1 + 2j, alpha=-0.5j).only(COMPLEX),
    Case("beta_0",             T(2, 1, 4),    T(2, 1, 5),    T(2, 5, 4),    beta=0, alpha=2),
    Case("alpha_0",            T(4),          T(1, 3, 2),    T(1, 2, 4),    beta=2, alpha=0)
        .without("nan", "inf", reason=ZERO_ALPHA),
    Case("batch_0",            T(),           T(0, 3, 2),    T(0, 2, 4)).without("mixed", reason=UNCHECKED),
    Case("k_0",                T(3, 1),       T(2, 3, 0),    T(2, 0, 4),    beta=2).without("mixed", reason=UNCHECKED),
    Case("k_0_beta_0",         T(2, 3, 4),    T(2, 3, 0),    T(2, 0, 4),    beta=0).without("mixed", reason=UNCHECKED),
    Case("past_tiles",         T(2, 33, 34),  T(2, 33, 17),  T(2, 17, 34),  beta=2, alpha=3),
    Case("past_tiles_nan",     nans(1, 1, 1), T(2, 33, 33),  T(2, 33, 34),  beta=0, alpha=0.125).only(INEXACT),
    Case("k_1025",             T(2),          T(2, 1, 1025), T(2, 1025, 2)),
    Case("batch_1025",         T(1025, 1, 1), T(1025, 1, 2), T(1025, 2, 2)),

    Case("batch_mismatch",     T(3, 4),       T(2, 3, 5),    T(1, 5, 4)).raises(RuntimeError),
    Case("bias_mismatch",      T(3, 3, 4),    T(2, 3, 5),    T(2, 5, 4)).raises(RuntimeError),
    Case("mixed_bias",         other(3, 4),   T(2, 3, 5),    T(2, 5, 4)).raises(RuntimeError),
]

ADDBMM = [
    Case("batches",            T(3, 4),       T(2, 3, 5),    T(2, 5, 4)).exhaustive(),
    Case("beta_0",             T(3, 4),       T(2, 3, 1),    T(2, 1, 4),    beta=0, alpha=0.5).only(INEXACT),
    Case("batch_0",            T(3, 4),       T(0, 3, 2),    T(0, 2, 4),    beta=2).without("mixed", reason=UNCHECKED),
    Case("k_0_beta_0",         T(3, 4),       T(2, 3, 0),    T(2, 0, 4),    beta=0),
    Case("past_tiles",         T(33, 18),     T(5, 33, 17),  T(5, 17, 18),  beta=2, alpha=3),
    Case("batch_mismatch",     T(3, 4),       T(2, 3, 5),    T(1, 5, 4)).raises(RuntimeError),
]
# The CPU's addbmm_ resizes a destination that the other in-place products refuse, so it is no reference for these.
ADDBMM_BROADCAST = [
    Case("row_bias",           T(4),          T(3, 2, 2),    T(3, 2, 4),    beta=2, alpha=3).exhaustive(),
    Case("0d_bias",            T(),           T(1, 3, 2),    T(1, 2, 4)),
]

ADDMV = [
    Case("vector",             T(5),          T(5, 7),       T(7)).exhaustive(),
    Case("scaled",             T(4),          T(4, 4),       T(4),          beta=2, alpha=3),
    Case("0d_bias",            T(),           T(3, 1),       T(1),          beta=-0.6, alpha=0.2).only(INEXACT),
    Case("complex_factors",    T(1),          T(3, 2),       T(2),          beta=1 + 2j, alpha=-0.5j).only(COMPLEX),
    Case("beta_0",             T(3),          T(3, 4),       T(4),          beta=0, alpha=2),
    Case("alpha_0",            T(1),          T(3, 4),       T(4),          beta=2, alpha=0)
        .without("nan", "inf", reason=ZERO_ALPHA),
    Case("m_0",                T(0),          T(0, 3),       T(3)),
    Case("k_0",                T(3),          T(3, 0),       T(0),          beta=2),
    Case("k_0_beta_0",         T(3),          T(3, 0),       T(0),          beta=0),
    Case("m_1025",             T(1025),       T(1025, 3),    T(3),          beta=2),
    Case("k_1025",             T(3),          T(3, 1025),    T(1025),       alpha=2),
    Case("inner_mismatch",     T(3),          T(3, 4),       T(5)).raises(RuntimeError),
]

ADDR = [
    Case("matrix",             T(5, 7),       T(5),          T(7)).exhaustive(),
    Case("row_bias",           T(33),         T(17),         T(33),         beta=2, alpha=3).only(NUMBERS),
    Case("0d_bias",            T(),           T(3),          T(1),          beta=-0.6, alpha=0.2).only(INEXACT),
    Case("beta_0",             T(3, 4),       T(3),          T(4),          beta=0, alpha=2).only(NUMBERS),
    Case("alpha_0",            T(3, 1),       T(3),          T(4),          alpha=0).only(NUMBERS)
        .without("nan", "inf", reason=ZERO_ALPHA),
    Case("bool_factors",       T(3, 4),       T(3),          T(4),          beta=False, alpha=True).only(ALL - NUMBERS),
    Case("empty",              T(0, 4),       T(0),          T(4)),
    Case("bias_mismatch",      T(4, 3),       T(3),          T(4)).raises(RuntimeError),
    Case("fractional_beta",    T(3, 4),       T(3),          T(4),          beta=0.5).only(ALL - INEXACT)
        .raises(RuntimeError),
]

LINEAR = [
    Case("2d",                 T(5, 7),             T(3, 7),       T(3)).exhaustive(),
    Case("2d_no_bias",         T(4, 4),             T(4, 4)),
    Case("1d",                 T(7),                T(3, 7),       T(3)),
    Case("1d_no_bias",         T(7),                T(3, 7)),
    Case("3d",                 T(2, 3, 5),          T(4, 5),       T(4)),
    Case("3d_one_token",       T(2, 1, 5),          T(4, 5),       None),
    Case("4d",                 T(2, 3, 2, 5),       T(4, 5),       bias=T(4)),
    Case("5d",                 T(2, 3, 1, 2, 3),    T(2, 3),       T(2)),
    Case("6d_no_bias",         T(2, 1, 2, 2, 2, 3), T(2, 3)),
    Case("1d_weight",          T(2, 3, 5),          T(5)),
    Case("one_output_0d_bias", T(3, 5),             T(1, 5),       T()),
    Case("2d_bias",            T(2, 3, 1),          T(4, 1),       T(3, 4)).without("mixed", reason=UNCHECKED),
    Case("batch_0",            T(0, 3, 5),          T(4, 5),       T(4)),
    Case("inputs_0",           T(3, 0),             T(4, 0),       T(4)),
    Case("inputs_0_no_bias",   T(2, 3, 0),          T(4, 0)),
    Case("outputs_0",          T(3, 5),             T(0, 5),       T(0)),
    Case("whole_tiles",        T(2, 8, 32),         T(16, 32),     T(16)),
    Case("past_tiles",         T(33, 65),           T(35, 65),     T(35)),
    Case("inputs_1025",        T(2, 1, 1025),       T(3, 1025),    T(3)),
    Case("outputs_1025",       T(2, 4),             T(1025, 4),    T(1025)),
    Case("inputs_32769",       T(1, 32769),         T(2, 32769)).only(MODEL_FLOATS),
    Case("batch_65537",        T(65537, 1, 1),      T(2, 1),       T(2)).only(MODEL_FLOATS),
    Case("feed_forward",       T(2, 513, 1024),     T(4096, 1024), T(4096)).only(MODEL_FLOATS).large(),

    Case("inner_mismatch",     T(2, 3),             T(4, 5),       T(4)).raises(RuntimeError),
    Case("bias_mismatch",      T(2, 3),             T(4, 3),       T(3)).raises(RuntimeError),
    Case("0d",                 T(),                 T(4, 1)).raises(RuntimeError),
    Case("3d_weight",          T(2, 3),             T(2, 4, 3)).raises(RuntimeError),
    Case("mixed_input_m_0",    other(0, 3),         T(4, 3),       T(4)).raises(RuntimeError),
    Case("mixed_input_k_0",    other(2, 0),         T(4, 0),       T(4)).raises(RuntimeError),
    Case("mixed_weight_m_0",   T(0, 3),             other(4, 3),   T(4)).raises(RuntimeError),
    Case("mixed_weight_n_0",   T(2, 3),             other(0, 3),   T(0)).raises(RuntimeError),
    Case("mixed_bias_m_0",     T(0, 3),             T(4, 3),       other(4)).raises(RuntimeError),
    Case("mixed_bias_k_0",     T(2, 0),             T(4, 0),       other(4)).raises(RuntimeError),
    Case("mixed_bias_n_0",     T(2, 3),             T(0, 3),       other(0)).raises(RuntimeError),
    Case("no_bias_mixed",      T(2, 3),             other(4, 3)).raises(RuntimeError),
    Case("no_bias_mixed_m_0",  other(0, 3),         T(4, 3)).raises(RuntimeError),
    Case("no_bias_mixed_k_0",  T(2, 0),             other(4, 0)).raises(RuntimeError),
    Case("no_bias_mixed_n_0",  T(2, 3),             other(0, 3)).raises(RuntimeError),
]

BILINEAR = [
    Case("2d",                 T(3, 4),       T(3, 5),       T(2, 4, 5),    T(2)).exhaustive(),
    Case("1d_no_bias",         T(33),         T(3),          T(2, 33, 3)),
    Case("3d_no_bias",         T(2, 3, 2),    T(2, 3, 4),    T(3, 2, 4)),
    Case("batch_0",            T(0, 4),       T(0, 5),       T(2, 4, 5),    T(2)),
    Case("batch_mismatch",     T(3, 4),       T(1, 5),       T(2, 4, 5)).raises(RuntimeError),
]
# fmt: on


def bias_plus(product: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def oracle(bias: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> Any:
        scaled = alpha * product(a, b)
        return beta * bias + scaled if beta else scaled

    return oracle


def summed_products(a: Any, b: Any) -> Any:
    return (a @ b).sum(0)


def numpy_linear(x: Any, weight: Any, bias: Any = None) -> Any:
    return x @ weight.T + (0 if bias is None else bias)


# fmt: off
RECORDS = [
    OpInfo("addmm", cases=ADDMM, dtypes=NUMBERS, accuracy="accumulated", oracle=bias_plus(np.matmul), one_dtype=True),
    OpInfo("baddbmm", cases=BADDBMM, dtypes=NUMBERS, accuracy="accumulated", oracle=bias_plus(np.matmul),
           one_dtype=True),
    OpInfo("addbmm", cases=ADDBMM, dtypes=NUMBERS, accuracy="accumulated", oracle=bias_plus(summed_products),
           one_dtype=True),
    OpInfo("addbmm", variant="broadcast", cases=ADDBMM_BROADCAST, dtypes=NUMBERS, accuracy="accumulated",
           inplace=False, oracle=bias_plus(summed_products), one_dtype=True),
    OpInfo("addmv", cases=ADDMV, dtypes=NUMBERS, accuracy="accumulated", oracle=bias_plus(np.matmul), one_dtype=True,
           without={"size_0": "the CPU does not broadcast the bias when the matrix is empty"}),
    OpInfo("addr", cases=ADDR, accuracy="accumulated", oracle=bias_plus(np.outer)),
    OpInfo("nn.functional.linear", cases=LINEAR, dtypes=NUMBERS, accuracy="accumulated", oracle=numpy_linear,
           one_dtype=True),
    OpInfo("nn.functional.bilinear", cases=BILINEAR, dtypes=NUMBERS, accuracy="accumulated",
           without={"inf": REGROUPED, "long": "the CPU loops over its output features"}, one_dtype=True),
]
# fmt: on
