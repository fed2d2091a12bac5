"""Continuous distributions. Rows named `far` keep clear of a destination's old values, so an unwritten one shows."""

from functools import partial
from typing import Any

import numpy as np
import torch

from opinfo import DEVICE, DTYPE, FLOATS, Case, OpInfo, T

from ._binary import on
from ._distributions import array, assert_continuous, normal_cdf
from ._dtypes import INEXACT

HERE: dict[str, Any] = {"dtype": DTYPE, "device": DEVICE}


def into(*shape: int) -> T:
    return T(*shape, low=-9, high=-5, mutated=True)


def filling(*far: float) -> list[Case]:
    """The shapes of an in-place sampler."""
    # fmt: off
    return [
        Case("defaults",   into(1025)).exhaustive(),
        Case("far",        into(3, 5),          *far),
        Case("far_5d",     into(2, 3, 4, 5, 3), *far),
        Case("far_0d",     into(),              *far),
        Case("far_8193",   into(8193),          *far),
        Case("empty",      into(0, 3),          *far),
    ]
    # fmt: on


# fmt: off
SIZES = [
    Case("vector",         (1025,)).exhaustive(),
    Case("0d",             ()),
    Case("empty",          (2, 0)).only(INEXACT),
    Case("short",          (3, 5)),
    Case("4d",             (2, 5, 7, 9)),
    Case("6d",             (2, 3, 2, 3, 4, 5)),
    Case("length_8193",    (8193,)),
    Case("length_65537",   (65537,)).only(torch.float32),
    Case("negative_size",  (-1,)).raises(RuntimeError),
]
LIKES = [
    Case("vector",         T(1025)).exhaustive(),
    Case("0d",             T()),
    Case("empty",          T(0, 3)),
    Case("5d",             T(2, 3, 4, 5, 3)),
    Case("length_8193",    T(8193)),
    Case("as_half",        T(515),        dtype=torch.float16).only(INEXACT),
    Case("of_integers",    T(515, dtype=torch.int64), dtype=DTYPE),
    Case("channels_last",  T(2, 5, 7, 3), memory_format=torch.channels_last),
]
UNIFORM = [
    Case("negative",       into(515),     -3, -1),
    Case("around_zero",    into(2, 5, 7, 9), -0.25, 0.5),
    Case("single_point",   into(7),       3, 3),
    Case("reversed",       into(7),       3, 1).raises(RuntimeError),
]
NORMAL_IN_PLACE = [
    Case("small_std",      into(2, 5, 7, 9), 0, 0.02),
    Case("zero_std",       into(19),      3, 0),
    Case("negative_std",   into(7),       0, -1).raises(RuntimeError),
]
WITH_MOMENTS = [
    Case("tensors",        T(1025, low=-90, high=90),    T(1025, low=0.5, high=4)).exhaustive(),
    Case("scalar_std",     T(17, 33, low=50, high=90),   3.0),
    Case("default_std",    T(515, low=50, high=90)),
    Case("scalar_mean",    70.0,                         T(17, 33, low=0.5, high=4)),
    Case("broadcast_mean", T(33, low=50, high=90),       T(17, 33, low=0.5, high=4)),
    Case("broadcast_std",  T(17, 33, low=50, high=90),   T(17, 1, low=0.5, high=4)),
    Case("0d",             T(low=50, high=90),           T(low=0.5, high=4)),
    Case("empty",          T(0, 3),                      1.0),
    Case("zero_std",       T(19),                        0.0),
    Case("negative_std",   T(3),                         -1.0).raises(RuntimeError),
    Case("negative_stds",  T(3),                         T(values=[1, -1, 1])).raises(RuntimeError),
    Case("mismatched",     T(2, 3),                      T(2, low=1)).raises(RuntimeError),
]
EXPONENTIAL = [
    Case("high_rate",      into(1025),    20),
    Case("zero_rate",      into(7),       0).raises(RuntimeError),
    Case("negative_rate",  into(7),       -1).raises(RuntimeError),
]
ZERO_SCALE = Case("zero_scale", into(7), 0, 0).raises(RuntimeError)
# fmt: on
NORMAL = [
    *(row.only(FLOATS) for row in WITH_MOMENTS),
    Case("size", 70.0, 3.0, (3, 2731), **HERE),
]


def parts(result: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(result.resolve_conj()) if result.is_complex() else result


def is_uniform(result: torch.Tensor, _: Any, low: float = 0, high: float = 1) -> None:
    values = array(parts(result))
    assert ((low <= values) & (values <= high)).all(), f"an element is outside [{low}, {high}]"
    if low < high:
        assert_continuous(parts(result), lambda x: (x - low) / (high - low), high - low)


def is_unit_uniform(result: torch.Tensor, like: Any, **_: Any) -> None:
    assert (array(parts(result)) != 1).all(), "an element is 1, which is excluded"
    is_uniform(result, like)


def is_normal(result: torch.Tensor, mean: Any = 0, std: Any = 1, *_: Any, **__: Any) -> None:
    mean, std = array(mean), array(std)
    if result.is_complex():  # the two parts share the variance
        result, std = parts(result), std / np.sqrt(2)
    if np.all(std == 0):
        assert (array(result) == mean).all(), "an element differs from the mean, though std is 0"
    else:
        assert_continuous(result, lambda x: normal_cdf((x - mean) / std), std)


def is_standard_normal(result: torch.Tensor, *_: Any, **__: Any) -> None:
    is_normal(result)


def is_exponential(result: torch.Tensor, _: Any, lambd: float = 1) -> None:
    assert (array(result) >= 0).all(), "an element is negative or NaN"
    assert_continuous(result, lambda x: -np.expm1(-lambd * x), 1 / lambd)


def is_cauchy(result: torch.Tensor, _: Any, median: float = 0, sigma: float = 1) -> None:
    assert_continuous(result, lambda x: 0.5 + np.arctan((x - median) / sigma) / np.pi, sigma)


def is_log_normal(result: torch.Tensor, _: Any, mean: float = 1, std: float = 2) -> None:
    assert_continuous(result, lambda x: normal_cdf((np.log(np.maximum(x, 0)) - mean) / std))


def draws_from_generators(name: str, size: tuple[int, ...], dtype: torch.dtype, device: str) -> list[torch.Tensor]:
    """Twice from one generator, then from another with the same seed."""
    first, second = (torch.Generator(device).manual_seed(7) for _ in range(2))
    return [getattr(torch, name)(size, generator=each, dtype=dtype, device=device) for each in (first, first, second)]


def follows_its_generator(draws: Any, *_: Any, **__: Any) -> None:
    first, following, same = draws
    assert torch.equal(first, same), "two generators with one seed gave different values"
    assert not torch.equal(first, following), "the generator did not advance"


def with_generator(name: str) -> OpInfo:
    cases, op = [Case("vector", (67,), **HERE).exhaustive()], partial(draws_from_generators, name)
    return sampler(name, cases, follows_its_generator, INEXACT, variant="generator", op=op)


def sampler(name: str, cases: list[Case], check: Any, dtypes: frozenset[torch.dtype], **options: Any) -> OpInfo:
    return OpInfo(name, cases=cases, dtypes=dtypes, random=True, check=check, **options)


RECORDS = [
    sampler("rand", on(SIZES, **HERE), is_unit_uniform, INEXACT),
    sampler("randn", on(SIZES, **HERE), is_standard_normal, INEXACT),
    with_generator("rand"),
    with_generator("randn"),
    sampler("rand_like", LIKES, is_unit_uniform, INEXACT, checks_strides=True),
    sampler("randn_like", LIKES, is_standard_normal, INEXACT, checks_strides=True),
    sampler("uniform", filling(16, 48) + UNIFORM, is_uniform, INEXACT, op=torch.Tensor.uniform_),
    sampler("normal", NORMAL, is_normal, INEXACT, inplace=False),
    sampler(
        "normal",
        filling(70, 3) + NORMAL_IN_PLACE,
        lambda result, _, *moments: is_normal(result, *moments),
        INEXACT,
        variant="in_place",
        op=torch.Tensor.normal_,
    ),
    sampler("exponential", filling(0.01) + EXPONENTIAL, is_exponential, FLOATS, op=torch.Tensor.exponential_),
    sampler("cauchy", [*filling(70, 3), ZERO_SCALE], is_cauchy, FLOATS, op=torch.Tensor.cauchy_),
    sampler("log_normal", [*filling(5, 0.25), ZERO_SCALE], is_log_normal, FLOATS, op=torch.Tensor.log_normal_),
]
