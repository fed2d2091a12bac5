"""Continuous distributions. Rows named `far` keep clear of a destination's old values, so an unwritten one shows."""

from functools import partial
from typing import Any

import numpy as np
import torch

from opinfo import COMPLEX, DEVICE, DTYPE, FLOATS, Case, OpInfo, T

from ._distributions import MANY, VERY_MANY, array, assert_continuous, normal_cdf
from ._dtypes import INEXACT


def into(*shape: int) -> T:
    return T(*shape, low=-9, high=-5, mutated=True)


# fmt: off
SIZES = [
    Case("vector",        (1025,),      dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("0d",            (),           dtype=DTYPE, device=DEVICE),
    Case("empty",         (2, 0),       dtype=DTYPE, device=DEVICE).only(INEXACT),
    Case("short",         (3, 5),       dtype=DTYPE, device=DEVICE),
    Case("4d",            (2, 5, 7, 9), dtype=DTYPE, device=DEVICE),
    Case("6d",            (2, 3, 2, 3, 4, 5), dtype=DTYPE, device=DEVICE),
    Case("length_8193",   (8193,),      dtype=DTYPE, device=DEVICE),
    Case("length_65537",  (65537,),     dtype=DTYPE, device=DEVICE).only(torch.float32),
    Case("negative_size", (-1,),        dtype=DTYPE, device=DEVICE).raises(RuntimeError),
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
MANY_UNIFORM = Case("many_draws", (MANY,),      dtype=DTYPE, device=DEVICE).once()
MANY_NORMAL = Case("many_draws",  (VERY_MANY,), dtype=DTYPE, device=DEVICE).only(FLOATS).once()
MANY_COMPLEX = Case("many_complex", (MANY,),    dtype=DTYPE, device=DEVICE).only(COMPLEX).once()
MANY_UNIFORM_LIKE = Case("many_draws", T(MANY, values=0)).once()
MANY_NORMAL_LIKE = Case("many_draws",  T(VERY_MANY, values=0)).only(FLOATS).once()
UNIFORM = [
    Case("defaults",     into(1025)).exhaustive(),
    Case("far",          into(3, 5),          16, 48),
    Case("far_5d",       into(2, 3, 4, 5, 3), 16, 48),
    Case("far_0d",       into(),              16, 48),
    Case("far_8193",     into(8193),          16, 48),
    Case("empty",        into(0, 3),          16, 48),
    Case("negative",     into(515),           -3, -1),
    Case("around_zero",  into(2, 5, 7, 9),    -0.25, 0.5),
    Case("single_point", into(7),             3, 3),
    Case("many_draws",   into(MANY),          -2, 2).once(),
    Case("reversed",     into(7),             3, 1).raises(RuntimeError),
]
NORMAL_IN_PLACE = [
    Case("defaults",     into(1025)).exhaustive(),
    Case("far",          into(3, 5),          70, 3),
    Case("far_5d",       into(2, 3, 4, 5, 3), 70, 3),
    Case("far_0d",       into(),              70, 3),
    Case("far_8193",     into(8193),          70, 3),
    Case("empty",        into(0, 3),          70, 3),
    Case("small_std",    into(2, 5, 7, 9),    0, 0.02),
    Case("zero_std",     into(19),            3, 0),
    Case("many_draws",   into(VERY_MANY),     0, 2).only(FLOATS).once(),
    Case("negative_std", into(7),             0, -1).raises(RuntimeError),
]
NORMAL = [
    Case("tensors",        T(1025, low=-90, high=90),  T(1025, low=0.5, high=4)).only(FLOATS).exhaustive(),
    Case("scalar_std",     T(17, 33, low=50, high=90), 3.0).only(FLOATS),
    Case("default_std",    T(515, low=50, high=90)).only(FLOATS),
    Case("scalar_mean",    70.0,                       T(17, 33, low=0.5, high=4)).only(FLOATS),
    Case("broadcast_mean", T(33, low=50, high=90),     T(17, 33, low=0.5, high=4)).only(FLOATS),
    Case("broadcast_std",  T(17, 33, low=50, high=90), T(17, 1, low=0.5, high=4)).only(FLOATS),
    Case("0d",             T(low=50, high=90),         T(low=0.5, high=4)).only(FLOATS),
    Case("empty",          T(0, 3),                    1.0).only(FLOATS),
    Case("zero_std",       T(19),                      0.0).only(FLOATS),
    Case("negative_std",   T(3),                       -1.0).only(FLOATS).raises(RuntimeError),
    Case("negative_stds",  T(3),                       T(values=[1, -1, 1])).only(FLOATS).raises(RuntimeError),
    Case("mismatched",     T(2, 3),                    T(2, low=1)).only(FLOATS).raises(RuntimeError),
    Case("many_draws",     0.0,                        2.0, (VERY_MANY,), dtype=DTYPE, device=DEVICE)
        .only(FLOATS).once(),
    Case("many_tensors",   T(MANY, low=-0.5, high=0.5), T(MANY, low=2, high=4)).only(FLOATS).once(),
    Case("many_means",     T(MANY, low=-0.5, high=0.5), 2.0).only(FLOATS).once(),
    Case("many_stds",      0.0,                        T(MANY, low=2, high=4)).only(FLOATS).once(),
    Case("size",           70.0,                       3.0, (3, 2731), dtype=DTYPE, device=DEVICE),
]
EXPONENTIAL = [
    Case("defaults",      into(1025)).exhaustive(),
    Case("far",           into(3, 5),          0.01),
    Case("far_5d",        into(2, 3, 4, 5, 3), 0.01),
    Case("far_0d",        into(),              0.01),
    Case("far_8193",      into(8193),          0.01),
    Case("empty",         into(0, 3),          0.01),
    Case("high_rate",     into(1025),          20),
    Case("many_draws",    into(VERY_MANY),     0.5).once(),
    Case("zero_rate",     into(7),             0).raises(RuntimeError),
    Case("negative_rate", into(7),             -1).raises(RuntimeError),
]
CAUCHY = [
    Case("defaults",   into(1025)).exhaustive(),
    Case("far",        into(3, 5),          70, 3),
    Case("far_5d",     into(2, 3, 4, 5, 3), 70, 3),
    Case("far_0d",     into(),              70, 3),
    Case("far_8193",   into(8193),          70, 3),
    Case("empty",      into(0, 3),          70, 3),
    Case("many_draws", into(VERY_MANY),     0, 2).once(),
    Case("zero_scale", into(7),             0, 0).raises(RuntimeError),
]
LOG_NORMAL = [
    Case("defaults",   into(1025)).exhaustive(),
    Case("far",        into(3, 5),          5, 0.25),
    Case("far_5d",     into(2, 3, 4, 5, 3), 5, 0.25),
    Case("far_0d",     into(),              5, 0.25),
    Case("far_8193",   into(8193),          5, 0.25),
    Case("empty",      into(0, 3),          5, 0.25),
    Case("many_draws", into(VERY_MANY),     0, 1).once(),
    Case("zero_scale", into(7),             0, 0).raises(RuntimeError),
]
WITH_GENERATOR = [Case("vector", (67,), dtype=DTYPE, device=DEVICE).exhaustive()]
# fmt: on


def parts(result: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(result.resolve_conj()) if result.is_complex() else result


def is_uniform(result: torch.Tensor, _: Any, low: float = 0, high: float = 1) -> None:
    values = array(parts(result))
    assert ((low <= values) & (values <= high)).all(), f"an element is outside [{low}, {high}]"
    if low < high:
        assert_continuous(parts(result), lambda x: (x - low) / (high - low), high - low, high - low)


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
        assert_continuous(result, lambda x: normal_cdf((x - mean) / std), std, abs(mean))


def is_standard_normal(result: torch.Tensor, *_: Any, **__: Any) -> None:
    is_normal(result)


def is_exponential(result: torch.Tensor, _: Any, lambd: float = 1) -> None:
    assert (array(result) >= 0).all(), "an element is negative or NaN"
    # Kernels keep clear of 0 by raising the smallest draws, at most to the dtype's epsilon.
    is_raised = array(result) * lambd <= torch.finfo(result.dtype).eps
    assert_continuous(result, lambda x: -np.expm1(-lambd * x), 1 / lambd, is_raised / lambd)


def is_cauchy(result: torch.Tensor, _: Any, median: float = 0, sigma: float = 1) -> None:
    assert_continuous(result, lambda x: 0.5 + np.arctan((x - median) / sigma) / np.pi, sigma, abs(median))


def is_log_normal(result: torch.Tensor, _: Any, mean: float = 1, std: float = 2) -> None:
    def logarithm(x: Any) -> Any:
        return np.log(np.maximum(x, 1e-300))

    # The exponent may have been rounded too.
    size = array(result).clip(0, torch.finfo(result.dtype).max)
    terms = size * (abs(logarithm(size)) + abs(mean))
    assert_continuous(result, lambda x: normal_cdf((logarithm(x) - mean) / std), size * std, terms)


def draws_from_generators(name: str, size: tuple[int, ...], dtype: torch.dtype, device: str) -> list[torch.Tensor]:
    """Twice from one generator, then from another with the same seed."""
    first, second = (torch.Generator(device).manual_seed(7) for _ in range(2))
    return [getattr(torch, name)(size, generator=each, dtype=dtype, device=device) for each in (first, first, second)]


def follows_its_generator(draws: Any, *_: Any, **__: Any) -> None:
    first, following, same = draws
    assert torch.equal(first, same), "two generators with one seed gave different values"
    assert not torch.equal(first, following), "the generator did not advance"


# fmt: off
RECORDS = [
    OpInfo("rand",        cases=[*SIZES, MANY_UNIFORM], dtypes=INEXACT, random=True, check=is_unit_uniform),
    OpInfo("randn",       cases=[*SIZES, MANY_NORMAL, MANY_COMPLEX], dtypes=INEXACT,
           random=True, check=is_standard_normal),
    OpInfo("rand", variant="generator", cases=WITH_GENERATOR, dtypes=INEXACT,
           random=True, op=partial(draws_from_generators, "rand"), check=follows_its_generator),
    OpInfo("randn", variant="generator", cases=WITH_GENERATOR, dtypes=INEXACT,
           random=True, op=partial(draws_from_generators, "randn"), check=follows_its_generator),
    OpInfo("rand_like",   cases=[*LIKES, MANY_UNIFORM_LIKE], dtypes=INEXACT,
           checks_strides=True, random=True, check=is_unit_uniform),
    OpInfo("randn_like",  cases=[*LIKES, MANY_NORMAL_LIKE],  dtypes=INEXACT,
           checks_strides=True, random=True, check=is_standard_normal),
    OpInfo("uniform",     cases=UNIFORM,         dtypes=INEXACT,
           random=True, op=torch.Tensor.uniform_, check=is_uniform),
    OpInfo("normal",      cases=NORMAL,          dtypes=INEXACT, random=True, inplace=False, check=is_normal),
    OpInfo("normal", variant="in_place", cases=NORMAL_IN_PLACE, dtypes=INEXACT,
           random=True, op=torch.Tensor.normal_, check=lambda result, _, *moments: is_normal(result, *moments)),
    OpInfo("exponential", cases=EXPONENTIAL,     dtypes=FLOATS,
           random=True, op=torch.Tensor.exponential_, check=is_exponential),
    OpInfo("cauchy",      cases=CAUCHY,          dtypes=FLOATS, random=True, op=torch.Tensor.cauchy_, check=is_cauchy),
    OpInfo("log_normal",  cases=LOG_NORMAL,      dtypes=FLOATS,
           random=True, op=torch.Tensor.log_normal_, check=is_log_normal),
]
# fmt: on
