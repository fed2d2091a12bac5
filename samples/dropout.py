"""The dropout family, and rrelu while it trains."""

from functools import partial
from typing import Any

import numpy as np
import torch

from opinfo import FLOATS, Case, OpInfo, T

from ._binary import on
from ._distributions import array, assert_coin_flips, assert_follows

# What SELU tends to for very negative inputs, negated.
SATURATION = 1.7580993408473766


def x(*shape: int) -> T:
    """Far enough from 0 to tell a kept element from a dropped one."""
    return T(*shape, low=1, high=4)


def mask(*shape: int) -> T:
    return T(*shape, dtype=torch.bool)


# fmt: off
ELEMENTS = [
    Case("vector",         x(1025),                 0.5).exhaustive(),
    Case("negative",       T(17, 33, low=-9, high=-5), 0.25),
    Case("5d",             x(2, 3, 4, 5, 3),        0.6),
    Case("length_8193",    x(8193),                 0.1),
    Case("never",          x(3, 7),                 0.0),
    Case("always",         x(3, 7),                 1.0),
    Case("0d",             x(),                     0.5),
]
# Not for native_dropout, where the CPU gives an empty input a mask that is not bool.
EMPTY = Case("empty", x(0, 3), 0.5)
BAD_CHANCES = [
    Case("above_one",      x(2, 3, 2, 2),           1.5).raises(ValueError),
    Case("below_zero",     x(2, 3, 2, 2),           -0.5).raises(ValueError),
]
PLANES = [
    Case("batch",          x(5, 67, 2, 2),          0.25).exhaustive(),
    Case("always",         x(2, 3, 2, 2),           1.0),
    Case("empty",          x(0, 3, 2, 2),           0.5),
]
LINES = [
    Case("batch",          x(5, 67, 3),             0.25).exhaustive(),
    Case("unbatched",      x(67, 3),                0.5),
    Case("4d",             x(2, 3, 2, 2),           0.5).raises(RuntimeError),
]
VOLUMES = [
    Case("batch",          x(5, 67, 2, 1, 2),       0.25).exhaustive(),
    Case("unbatched",      x(67, 2, 1, 2),          0.5),
    Case("always",         x(2, 3, 2, 1, 2),        1.0),
]
GRADIENT = [
    Case("matrix",         x(17, 33),               x(17, 33),      0.25).exhaustive(),
    Case("always",         x(7),                    x(7),           1.0),
]
BACKWARD = [
    Case("vector",         T(67),                   mask(67),       2.0).exhaustive(),
    Case("4d",             T(2, 3, 2, 5),           mask(2, 3, 2, 5), 1.25),
    Case("zero_scale",     T(19),                   mask(19),       0.0),
    Case("0d",             T(),                     mask(),         2.0),
    Case("empty",          T(0, 3),                 mask(0, 3),     2.0),
    Case("length_1025",    T(1025),                 mask(1025),     1 / 0.9),
]
RRELU = [
    Case("defaults",       T(1025),                 training=True).exhaustive(),
    Case("bounds",         T(17, 33),               0.5, 0.875, training=True),
    Case("one_slope",      T(19),                   0.25, 0.25, training=True),
    Case("0d",             T(low=-4, high=-1),      training=True),
    Case("empty",          T(0, 3),                 training=True),
    Case("reversed",       T(3),                    0.5, 0.25, training=True).raises(RuntimeError),
]
# fmt: on


def _near(result: torch.Tensor, wanted: Any, scale: float = 0) -> Any:
    return np.asarray(abs(array(result) - wanted) <= 4 * torch.finfo(result.dtype).eps * (abs(wanted) + scale))


def kept_in(result: torch.Tensor, source: torch.Tensor, p: float, is_alpha: bool = False) -> Any:
    """Which elements were kept, once each is known to be either kept and rescaled, or dropped."""
    scale, shift, dropped = (1 / (1 - p) if p < 1 else np.nan), 0.0, 0.0
    if is_alpha and p < 1:
        scale = ((SATURATION**2 * p + 1) * (1 - p)) ** -0.5
        shift, dropped = SATURATION * scale * p, SATURATION * scale * (p - 1)
    kept = _near(result, array(source) * scale + shift, shift)
    assert (kept | _near(result, dropped, shift)).all(), "an element is neither dropped nor rescaled"
    return kept


def drops_elements(result: torch.Tensor, source: torch.Tensor, p: float, is_alpha: bool = False, **_: Any) -> None:
    assert_coin_flips(kept_in(result, source, p, is_alpha), 1 - p)


def drops_channels(
    result: torch.Tensor, source: torch.Tensor, p: float, spatial: int, is_alpha: bool = False, **_: Any
) -> None:
    kept, dims = kept_in(result, source, p, is_alpha), tuple(range(-spatial, 0))
    assert (kept.all(dims) == kept.any(dims)).all(), "a channel is only partly dropped"
    assert_coin_flips(kept.all(dims), 1 - p)


def matches_its_mask(result: Any, source: torch.Tensor, p: float, train: bool | None) -> None:
    p = 0 if train is False else p
    kept = kept_in(result[0], source, p)
    assert (kept == result[1].numpy()).all(), "the mask is not the one that was applied"
    assert_coin_flips(kept, 1 - p)


def dropout_and_gradient(source: torch.Tensor, incoming: torch.Tensor, p: float) -> tuple[Any, Any]:
    source = source.detach().requires_grad_()
    result = torch.nn.functional.dropout(source, p)
    (result * incoming).sum().backward()
    return result.detach(), source.grad


def shares_its_mask(result: Any, source: torch.Tensor, incoming: torch.Tensor, p: float) -> None:
    assert (kept_in(result[0], source, p) == kept_in(result[1], incoming, p)).all(), "the gradient has another mask"


def has_random_slopes(
    result: torch.Tensor, source: torch.Tensor, lower: float = 1 / 8, upper: float = 1 / 3, **_: Any
) -> None:
    before, after = np.atleast_1d(array(source), array(result))
    assert (after == before)[before >= 0].all(), "a positive element changed"
    info, negative = torch.finfo(result.dtype), before < 0
    slopes, rounding = after[negative] / before[negative], 2 * info.eps + info.tiny / -before[negative]
    width = max(upper - lower, info.eps)
    assert_follows((slopes - rounding - lower) / width, (slopes + rounding - lower) / width)


def training(
    name: str, cases: list[Case], check: Any, dtypes: frozenset[torch.dtype] = FLOATS, **options: Any
) -> OpInfo:
    # Other dtypes pass only through early returns, such as that for a probability of 0.
    cases = [row.only(dtypes) for row in cases]
    return OpInfo(name, cases=cases, dtypes=dtypes, random=True, check=check, **options)


def evaluating(name: str, *shape: int) -> OpInfo:
    cases = [Case("unchanged", T(*shape), 0.5, training=False).exhaustive()]
    return OpInfo(f"nn.functional.{name}", variant="eval", cases=cases, oracle=lambda x, *_, **__: x)


NATIVE = [
    *on(ELEMENTS, train=True),
    Case("eval", x(3, 7), 0.5, train=False),
    Case("unset", x(515), 0.5, train=None),
]
DROPOUT_65537 = Case("length_65537", x(65537), 0.9).only(torch.float32)

RECORDS = [
    training("nn.functional.dropout", [*ELEMENTS, EMPTY, DROPOUT_65537, *BAD_CHANCES], drops_elements),
    training("nn.functional.dropout", GRADIENT, shares_its_mask, variant="gradient", op=dropout_and_gradient),
    training("nn.functional.dropout1d", LINES, partial(drops_channels, spatial=1)),
    training("nn.functional.dropout2d", PLANES + BAD_CHANCES, partial(drops_channels, spatial=2)),
    training("nn.functional.dropout3d", VOLUMES + BAD_CHANCES, partial(drops_channels, spatial=3)),
    training(
        "nn.functional.alpha_dropout",
        on([*ELEMENTS, EMPTY, *BAD_CHANCES], training=True),
        partial(drops_elements, is_alpha=True),
    ),
    training(
        "nn.functional.feature_alpha_dropout",
        on(PLANES + BAD_CHANCES, training=True),
        partial(drops_channels, spatial=2, is_alpha=True),
    ),
    training("native_dropout", NATIVE, matches_its_mask),
    training("nn.functional.rrelu", RRELU, has_random_slopes, FLOATS - {torch.float16}, variant="training"),
    evaluating("dropout", 3, 7),
    evaluating("dropout2d", 2, 3, 2, 2),
    evaluating("dropout3d", 2, 3, 2, 1, 2),
    evaluating("alpha_dropout", 3, 7),
    evaluating("feature_alpha_dropout", 2, 3, 2),
    OpInfo(
        "native_dropout_backward",
        op=lambda *args: torch.ops.aten.native_dropout_backward(*args),
        cases=BACKWARD,
        accuracy="elementwise",
        oracle=lambda gradient, kept, scale: gradient * kept * scale,
    ),
]
