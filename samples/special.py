"""Error and gamma functions, Bessel functions, orthogonal polynomials and the rest of `torch.special`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from opinfo import BOOL, FLOATS, Case, OpInfo, T

from ._dtypes import REAL
from ._unary import BRIEF, COMMON, NEAR_ONE, NO_HALVES, OSCILLATES, SMALL, USUAL, at, both_signs, brief, inexact

POSITIVE = (0.05, 12)


def each(function: Callable[[float], float]) -> Callable[[Any], Any]:
    """An oracle from a function of Python's `math`, which is too slow for long rows."""
    vectorized = np.frompyfunc(function, 1, 1)
    return lambda x: np.asarray(vectorized(x), dtype=float) if x.size < 100 else NotImplemented


TAILS = at("tails", both_signs(3, 3.9, 4.5, 5.5, 6.5, 8, 9, 12, 20, 26, 40))
PROBABILITIES = at("tails", [0, 1e-7, 1e-3, 0.13, 0.14, 0.5, 0.86, 0.87, 1 - 2**-10, 1 - 2**-20, 1])
FAR_TAIL = Case("far_tail", T(values=[1e-30, 1e-15, 2e-14], grad=False)).only(FLOATS)
POLES = at("poles", [0.0, -0.0, -1, -2, -3, -100, -0.5, -1.5, -10.25, -100.5, 1, 2, 10])
NEGATIVE = Case("negative", T(19, low=-6, high=0)).only(FLOATS)
# Approximations of the Bessel functions change from one interval to the next at 2, 5 and 8.
INTERVALS = at("intervals", both_signs(1e-6, 0.25, 1.99, 2, 2.01, 4.99, 5, 5.01, 7.99, 8, 8.01, 15, 30, 80))

# fmt: off
ERROR_FUNCTIONS = [
    inexact("erf",              [*COMMON, SMALL, TAILS], REAL, oracle=each(math.erf), signed_zeros=True),
    inexact("erfc",             [*USUAL, TAILS], REAL, oracle=each(math.erfc)),
    inexact("erfinv",           [*USUAL, SMALL, NEAR_ONE], REAL, domain=(-1, 1), signed_zeros=True),
    inexact("special.erfcx",    [*BRIEF, TAILS], NO_HALVES),
    inexact("special.ndtr",     [*BRIEF, TAILS], REAL, cancels=True),  # (1 + erf) / 2
    inexact("special.log_ndtr", [*BRIEF, TAILS], NO_HALVES),
    inexact("special.ndtri",    [*BRIEF, PROBABILITIES, FAR_TAIL], NO_HALVES, domain=(0, 1)),
    inexact("special.entr",     [*BRIEF, NEAR_ONE], REAL, domain=(0, 4)),
]

BESSEL_FUNCTIONS = [
    inexact("i0",                                [*BRIEF, INTERVALS], REAL),
    inexact("special.i0e",                       [*BRIEF, INTERVALS], REAL),
    inexact("special.i1",                        [*BRIEF, INTERVALS], REAL),
    inexact("special.i1e",                       [*BRIEF, INTERVALS], REAL),
    inexact("special.modified_bessel_i0",        [*BRIEF, INTERVALS], NO_HALVES),
    inexact("special.modified_bessel_i1",        [*BRIEF, INTERVALS], NO_HALVES),
    inexact("special.modified_bessel_k0",        [*BRIEF, INTERVALS], NO_HALVES, domain=POSITIVE),
    inexact("special.modified_bessel_k1",        [*BRIEF, INTERVALS], NO_HALVES, domain=POSITIVE),
    inexact("special.scaled_modified_bessel_k0", [*BRIEF, INTERVALS], NO_HALVES, domain=POSITIVE),
    inexact("special.scaled_modified_bessel_k1", [*BRIEF, INTERVALS], NO_HALVES, domain=POSITIVE),
    inexact("special.bessel_j0",                 [*BRIEF, INTERVALS], NO_HALVES, without=OSCILLATES),
    inexact("special.bessel_j1",                 [*BRIEF, INTERVALS], NO_HALVES, without=OSCILLATES),
    inexact("special.bessel_y0",                 [*BRIEF, INTERVALS], NO_HALVES, without=OSCILLATES, domain=POSITIVE),
    inexact("special.bessel_y1",                 [*BRIEF, INTERVALS], NO_HALVES, without=OSCILLATES, domain=POSITIVE),
    inexact("special.spherical_bessel_j0",       [*BRIEF, INTERVALS], NO_HALVES, without=OSCILLATES),
    inexact("special.airy_ai",                   [*BRIEF, INTERVALS], NO_HALVES, cancels=True),
]

# Orders 0 and 1 have kernels of their own.
POLYGAMMA = [
    *brief(1),
    Case("order_0",        T(19),                     0),
    Case("order_2",        T(3, 5),                   2),
    Case("order_3",        T(19),                     3),
    Case("order_6",        T(19),                     6),
    Case("negative_1",     T(19, low=-6, high=0),     1).only(FLOATS),
    Case("negative_2",     T(19, low=-6, high=0),     2).only(FLOATS),
    at("magnitudes",       [0.01, 0.1, 100, 1e3, 6e4], 1),
    Case("negative_order", T(19),                     -1).raises(RuntimeError),
]
MVLGAMMA = [
    *brief(2),
    Case("p_1",            T(19),                     p=1),
    Case("p_3",            T(3, 5, low=2, high=9),    p=3),
    Case("p_5",            T(19, low=3, high=9),      p=5),
    Case("p_0",            T(19),                     p=0).raises(RuntimeError),
]


def pairs(first_has_gradient: bool) -> list[Case]:
    first = partial(T, grad=first_has_gradient)
    return [
        Case("vector",     first(67),     T(67)).exhaustive(),
        Case("0d",         first(),       T()),
        Case("0d_second",  first(19),     T()),
        Case("broadcast",  first(3, 1),   T(2, 1, 5)),
        Case("empty",      first(0, 3),   T(3)),
        Case("mismatched", first(3),      T(4)).raises(RuntimeError),
    ]


XLOG1PY = [
    *pairs(first_has_gradient=True),
    Case("4d",             T(2, 3, 2, 5), T(2, 3, 2, 5)),
    Case("zero_times",     T(values=[[0.0], [2.0]]), T(values=[math.nan, math.inf, -1, -2, 0, 1e-7])).only(FLOATS),
]
ZETA = [
    *pairs(first_has_gradient=False),
    Case("edges",          T(values=[[0.5], [1], [2], [2.5], [3]], grad=False),
                           T(values=[-2.5, -2, 0, 0.5, 1, 20])).only(FLOATS),
]
INCOMPLETE_GAMMA = [
    *pairs(first_has_gradient=False),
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
    Case("python_degree",  T(19),                   3),
    Case("negative_degree", T(5),                   -1),
    # The ends of the interval, and degrees past 6 or 8 inside it, take shortcuts.
    Case("edges",          T(values=[[-1], [0], [1], [0.25]]), T(values=[0, 1, 2, 2.5, 7, 9, 10])).only(FLOATS),
    Case("nan",            T(values=[math.nan] * 3), 3).gives([math.nan] * 3).only(FLOATS),
    Case("mismatched",     T(3),                    degrees(4)).raises(RuntimeError),
]
# fmt: on


def polygamma(name: str, function: Callable[..., torch.Tensor], **fields: Any) -> OpInfo:
    """The rows put the tensor first, as the method does."""
    fields["op"] = lambda x, n, **out: function(n, x, **out)
    poles = dict.fromkeys(["wide", "extreme"], "every huge negative number is a pole")
    return inexact(name, POLYGAMMA, REAL, domain=POSITIVE, without=poles, **fields)


ENDLESS = dict.fromkeys(["wide", "extreme"], "for negative q the CPU sums -q terms, which can take for ever")

GAMMA_FUNCTIONS = [
    inexact("lgamma", [*USUAL, NEGATIVE, POLES, NEAR_ONE], REAL, domain=POSITIVE),
    inexact("digamma", [*USUAL, NEGATIVE, POLES], REAL, domain=POSITIVE),
    polygamma("polygamma", torch.polygamma, method=torch.Tensor.polygamma, inplace=torch.Tensor.polygamma_),
    polygamma("special.polygamma", torch.special.polygamma),
    inexact("mvlgamma", MVLGAMMA, REAL - BOOL, domain=(1, 9)),
    # These take exp(a log x - x - lgamma a), which multiplies the error of the exponent by its size.
    inexact("igamma", INCOMPLETE_GAMMA, FLOATS, domain=POSITIVE, ulps=32),
    inexact("igammac", INCOMPLETE_GAMMA, FLOATS, domain=POSITIVE, ulps=32),
    inexact("special.zeta", ZETA, NO_HALVES, domain=(1.1, 8), without=ENDLESS),
    inexact("special.xlog1py", XLOG1PY, REAL, domain=(-0.9, 7)),
]


def polynomial(name: str, domain: tuple[float, float], **without: str) -> OpInfo:
    """Each of up to eleven steps of the recurrence subtracts, and rounds."""
    without |= dict.fromkeys(["special", "extreme", "wide"], "the recurrence subtracts one infinity from another")
    return inexact(f"special.{name}", POLYNOMIAL, NO_HALVES, domain=domain, ulps=32, cancels=True, without=without)


POLYNOMIALS = [
    *(polynomial(f"chebyshev_polynomial_{kind}", (-1.5, 1.5)) for kind in "tuvw"),
    *(
        polynomial(f"shifted_chebyshev_polynomial_{kind}", (-0.25, 1.25), tiny="the shift to 2x - 1 rounds them away")
        for kind in "tuvw"
    ),
    polynomial("hermite_polynomial_h", (-4, 4)),
    polynomial("hermite_polynomial_he", (-4, 4)),
    polynomial("laguerre_polynomial_l", (-2, 8)),
    polynomial("legendre_polynomial_p", (-1.5, 1.5)),
]
