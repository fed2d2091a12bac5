"""Error and gamma functions, Bessel functions, orthogonal polynomials and the rest of `torch.special`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, FLOATS, Case, OpInfo, T

from ._dtypes import REAL
from ._unary import (
    NEAR_ONE,
    NO_HALVES,
    OSCILLATES,
    SMALL,
    UNARY_TO_4D,
    UNARY_TO_5D,
    UNARY_TO_6D,
    both_signs,
    points,
)

POSITIVE = (0.05, 12)


def above_the_poles(x: torch.Tensor, p: int) -> dict[int, torch.Tensor]:
    """`mvlgamma` is undefined up to (p - 1) / 2. A negative element keeps its magnitude where that will do."""
    return {0: x.abs().masked_fill(x.abs() <= (p - 1) / 2, p)}


def each(function: Callable[[float], float]) -> Callable[[Any], Any]:
    """An oracle from a function of Python's `math`, which is too slow for long rows."""
    vectorized = np.frompyfunc(function, 1, 1)
    return lambda x: np.asarray(vectorized(x), dtype=float) if x.size < 100 else NotImplemented


TAILS = Case("tails", points(both_signs(3, 3.9, 4.5, 5.5, 6.5, 8, 9, 12, 20, 26, 40))).only(FLOATS)
PROBABILITIES = Case(
    "tails",
    points([0, 1e-7, 1e-3, 0.13, 0.14, 0.5, 0.86, 0.87, 1 - 2**-10, 1 - 2**-20, 1]),
).only(FLOATS)
FAR_TAIL = Case("far_tail", T(values=[1e-30, 1e-15, 2e-14], grad=False)).only(FLOATS)
POLES = Case("poles", points([0.0, -0.0, -1, -2, -3, -100, -0.5, -1.5, -10.25, -100.5, 1, 2, 10])).only(FLOATS)
NEGATIVE = Case("negative", T(19, low=-6, high=0)).only(FLOATS)
# Approximations of the Bessel functions change from one interval to the next at 2, 5 and 8.
INTERVALS = Case(
    "intervals", points(both_signs(1e-6, 0.25, 1.99, 2, 2.01, 4.99, 5, 5.01, 7.99, 8, 8.01, 15, 30, 80))
).only(FLOATS)

STEPS = "each degree is one more step of a recurrence, whose errors add up"

# fmt: off
ERROR_FUNCTIONS = [
    OpInfo("erf",              cases=[*UNARY_TO_6D, SMALL, TAILS], dtypes=REAL, accuracy="elementwise",
           signed_zeros=True, oracle=each(math.erf)),
    OpInfo("erfc",             cases=[*UNARY_TO_5D, TAILS], dtypes=REAL, accuracy="elementwise",
           oracle=each(math.erfc)),
    OpInfo("erfinv",           cases=[*UNARY_TO_5D, SMALL, NEAR_ONE], dtypes=REAL, accuracy="elementwise",
           domain=(-1, 1), signed_zeros=True),
    OpInfo("special.erfcx",    cases=[*UNARY_TO_4D, TAILS], dtypes=NO_HALVES, accuracy="elementwise"),
    # This one is (1 + erf) / 2.
    OpInfo("special.ndtr",     cases=[*UNARY_TO_4D, TAILS], dtypes=REAL, accuracy="elementwise", cancels=True),
    OpInfo("special.log_ndtr", cases=[*UNARY_TO_4D, TAILS], dtypes=NO_HALVES, accuracy="elementwise"),
    OpInfo("special.ndtri",    cases=[*UNARY_TO_4D, PROBABILITIES, FAR_TAIL], dtypes=NO_HALVES, accuracy="elementwise",
           domain=(0, 1)),
    OpInfo("special.entr",     cases=[*UNARY_TO_4D, NEAR_ONE], dtypes=REAL, accuracy="elementwise", domain=(0, 4)),
]

BESSEL_FUNCTIONS = [
    OpInfo("i0",                                cases=[*UNARY_TO_4D, INTERVALS], dtypes=REAL, accuracy="elementwise"),
    OpInfo("special.i0e",                       cases=[*UNARY_TO_4D, INTERVALS], dtypes=REAL, accuracy="elementwise"),
    OpInfo("special.i1",                        cases=[*UNARY_TO_4D, INTERVALS], dtypes=REAL, accuracy="elementwise"),
    OpInfo("special.i1e",                       cases=[*UNARY_TO_4D, INTERVALS], dtypes=REAL, accuracy="elementwise"),
    OpInfo("special.modified_bessel_i0",        cases=[*UNARY_TO_4D, INTERVALS], dtypes=NO_HALVES,
           accuracy="elementwise"),
    OpInfo("special.modified_bessel_i1",        cases=[*UNARY_TO_4D, INTERVALS], dtypes=NO_HALVES,
           accuracy="elementwise"),
    OpInfo("special.modified_bessel_k0",        cases=[*UNARY_TO_4D, INTERVALS],
           dtypes=NO_HALVES, accuracy="elementwise", domain=POSITIVE),
    OpInfo("special.modified_bessel_k1",        cases=[*UNARY_TO_4D, INTERVALS],
           dtypes=NO_HALVES, accuracy="elementwise", domain=POSITIVE),
    OpInfo("special.scaled_modified_bessel_k0", cases=[*UNARY_TO_4D, INTERVALS],
           dtypes=NO_HALVES, accuracy="elementwise", domain=POSITIVE),
    OpInfo("special.scaled_modified_bessel_k1", cases=[*UNARY_TO_4D, INTERVALS],
           dtypes=NO_HALVES, accuracy="elementwise", domain=POSITIVE),
    OpInfo("special.bessel_j0",                 cases=[*UNARY_TO_4D, INTERVALS],
           dtypes=NO_HALVES, accuracy="elementwise", without=OSCILLATES),
    OpInfo("special.bessel_j1",                 cases=[*UNARY_TO_4D, INTERVALS],
           dtypes=NO_HALVES, accuracy="elementwise", without=OSCILLATES),
    OpInfo("special.bessel_y0",                 cases=[*UNARY_TO_4D, INTERVALS],
           dtypes=NO_HALVES, accuracy="elementwise", domain=POSITIVE, without=OSCILLATES),
    OpInfo("special.bessel_y1",                 cases=[*UNARY_TO_4D, INTERVALS],
           dtypes=NO_HALVES, accuracy="elementwise", domain=POSITIVE, without=OSCILLATES),
    OpInfo("special.spherical_bessel_j0",       cases=[*UNARY_TO_4D, INTERVALS],
           dtypes=NO_HALVES, accuracy="elementwise", without=OSCILLATES),
    OpInfo("special.airy_ai",                   cases=[*UNARY_TO_4D, INTERVALS],
           dtypes=NO_HALVES, accuracy="elementwise", cancels=True),
]

# Orders 0 and 1 have kernels of their own.
POLYGAMMA = [
    Case("vector",         T(67),         1).exhaustive(),
    Case("0d",             T(),           1),
    Case("empty",          T(0, 3),       1),
    Case("4d",             T(2, 3, 2, 5), 1),
    Case("order_0",        T(19),         0),
    Case("order_2",        T(3, 5),       2),
    Case("order_3",        T(19),         3),
    Case("order_6",        T(19),         6),
    Case("negative_1",     T(19, low=-6, high=0), 1).only(FLOATS),
    Case("negative_2",     T(19, low=-6, high=0), 2).only(FLOATS),
    Case("magnitudes",     points([0.01, 0.1, 100, 1e3, 6e4]), 1).only(FLOATS),
    Case("negative_order", T(19),         -1).raises(RuntimeError),
]
MVLGAMMA = [
    Case("vector", T(67),         2).exhaustive(),
    Case("0d",     T(),           2),
    Case("empty",  T(0, 3),       2),
    Case("4d",     T(2, 3, 2, 5), 2),
    Case("p_1",    T(19),         p=1),
    Case("p_3",    T(3, 5, low=2, high=9), p=3),
    Case("p_5",    T(19, low=3, high=9), p=5),
    Case("p_0",    T(19),         p=0).raises(RuntimeError),
]

XLOG1PY = [
    Case("vector",     T(67),         T(67)).exhaustive(),
    Case("0d",         T(),           T()),
    Case("0d_second",  T(19),         T()),
    Case("broadcast",  T(3, 1),       T(2, 1, 5)),
    Case("empty",      T(0, 3),       T(3)),
    Case("mismatched", T(3),          T(4)).raises(RuntimeError),
    Case("4d",         T(2, 3, 2, 5), T(2, 3, 2, 5)),
    Case("zero_times", T(values=[[0.0], [2.0]]), T(values=[math.nan, math.inf, -1, -2, 0, 1e-7])).only(FLOATS),
]
PAIRS_WITH_CONSTANT_FIRST = [
    Case("vector",     T(67, grad=False),   T(67)).exhaustive(),
    Case("0d",         T(grad=False),       T()),
    Case("0d_second",  T(19, grad=False),   T()),
    Case("broadcast",  T(3, 1, grad=False), T(2, 1, 5)),
    Case("empty",      T(0, 3, grad=False), T(3)),
    Case("mismatched", T(3, grad=False),    T(4)).raises(RuntimeError),
]
ZETA = [
    *PAIRS_WITH_CONSTANT_FIRST,
    Case("edges",          T(values=[[0.5], [1], [2], [2.5], [3]], grad=False),
                           T(values=[-2.5, -2, 0, 0.5, 1, 20])).only(FLOATS),
]
INCOMPLETE_GAMMA = [
    *PAIRS_WITH_CONSTANT_FIRST,
    # Where a is large and x is near it, an asymptotic series takes over.
    Case("near_30",        T(19, low=25, high=35, grad=False),    T(19, low=25, high=35)),
    Case("near_300",       T(19, low=280, high=320, grad=False),  T(19, low=280, high=320)),
    Case("below_1",        T(19, low=0.01, high=1.2, grad=False), T(19, low=0.01, high=1.2)),
    Case("edges",          T(values=[[0], [1], [math.inf], [-1]], grad=False), T(values=[0, 1, math.inf, -1])),
]


def degrees(*shape: int) -> T:
    return T(*shape, low=0, high=12, make=lambda n: n.real.long())


POLYNOMIAL = [
    Case("vector",         T(67),                   degrees(67)).exhaustive(),
    Case("0d",             T(),                     degrees()),
    Case("broadcast",      T(3, 1),                 degrees(2, 1, 5)),
    Case("empty",          T(0, 3),                 degrees(3)),
    Case("python_degree",  T(19),                   3).without("huge_arguments", reason=STEPS),
    Case("negative_degree", T(5),                   -1).without("huge_arguments", reason=STEPS),
    # The ends of the interval, and degrees past 6 or 8 inside it, take shortcuts.
    Case("edges",          T(values=[[-1], [0], [1], [0.25]]), T(values=[0, 1, 2, 2.5, 7, 9, 10])).only(FLOATS),
    Case("nan",            T(values=[math.nan] * 3), 3).gives([math.nan] * 3).only(FLOATS),
    Case("mismatched",     T(3),                    degrees(4)).raises(RuntimeError),
]
# fmt: on

HUGE_POLES = dict.fromkeys(["wide", "extreme"], "every huge negative number is a pole")
ENDLESS = dict.fromkeys(["wide", "extreme"], "for negative q the CPU sums -q terms, which can take for ever")

# fmt: off
GAMMA_FUNCTIONS = [
    OpInfo("lgamma",            cases=[*UNARY_TO_5D, NEGATIVE, POLES, NEAR_ONE], dtypes=REAL, accuracy="elementwise",
           domain=POSITIVE),
    OpInfo("digamma",           cases=[*UNARY_TO_5D, NEGATIVE, POLES], dtypes=REAL, accuracy="elementwise",
           domain=POSITIVE),
    # The rows put the tensor first, as the method does.
    OpInfo("polygamma",         cases=POLYGAMMA, dtypes=REAL, accuracy="elementwise", domain=POSITIVE,
           op=lambda x, n, **out: torch.polygamma(n, x, **out), method=torch.Tensor.polygamma,
           inplace=torch.Tensor.polygamma_, without=HUGE_POLES),
    OpInfo("special.polygamma", cases=POLYGAMMA, dtypes=REAL, accuracy="elementwise",
           domain=POSITIVE, op=lambda x, n, **out: torch.special.polygamma(n, x, **out), without=HUGE_POLES),
    OpInfo("mvlgamma",          cases=MVLGAMMA, dtypes=REAL - BOOL, accuracy="elementwise", domain=(1, 9),
           defined=above_the_poles),
    # These take exp(a log x - x - lgamma a), which multiplies the error of the exponent by its size.
    OpInfo("igamma",            cases=INCOMPLETE_GAMMA, dtypes=FLOATS, accuracy="elementwise",
           ulps=32, domain=POSITIVE),
    OpInfo("igammac",           cases=INCOMPLETE_GAMMA, dtypes=FLOATS, accuracy="elementwise",
           ulps=32, domain=POSITIVE),
    OpInfo("special.zeta",      cases=ZETA, dtypes=NO_HALVES, accuracy="elementwise", domain=(1.1, 8), without=ENDLESS),
    OpInfo("special.xlog1py",   cases=XLOG1PY, dtypes=REAL, accuracy="elementwise", domain=(-0.9, 7)),
]
# fmt: on

RECURRENCE = dict.fromkeys(["special", "extreme", "wide"], "the recurrence subtracts one infinity from another")
SHIFTED = {"tiny": "the shift to 2x - 1 rounds them away"}

# fmt: off
# Each of up to eleven steps of the recurrence subtracts, and rounds.
POLYNOMIALS = [
    OpInfo("special.chebyshev_polynomial_t",         cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-1.5, 1.5), without=RECURRENCE),
    OpInfo("special.chebyshev_polynomial_u",         cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-1.5, 1.5), without=RECURRENCE),
    OpInfo("special.chebyshev_polynomial_v",         cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-1.5, 1.5), without=RECURRENCE),
    OpInfo("special.chebyshev_polynomial_w",         cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-1.5, 1.5), without=RECURRENCE),
    OpInfo("special.shifted_chebyshev_polynomial_t", cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-0.25, 1.25), without=SHIFTED | RECURRENCE),
    OpInfo("special.shifted_chebyshev_polynomial_u", cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-0.25, 1.25), without=SHIFTED | RECURRENCE),
    OpInfo("special.shifted_chebyshev_polynomial_v", cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-0.25, 1.25), without=SHIFTED | RECURRENCE),
    OpInfo("special.shifted_chebyshev_polynomial_w", cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-0.25, 1.25), without=SHIFTED | RECURRENCE),
    OpInfo("special.hermite_polynomial_h",           cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-4, 4), without=RECURRENCE),
    OpInfo("special.hermite_polynomial_he",          cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-4, 4), without=RECURRENCE),
    OpInfo("special.laguerre_polynomial_l",          cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-2, 8), without=RECURRENCE),
    OpInfo("special.legendre_polynomial_p",          cases=POLYNOMIAL, dtypes=NO_HALVES, accuracy="elementwise",
           ulps=32, cancels=True, domain=(-1.5, 1.5), without=RECURRENCE),
]
# fmt: on
