"""The dropout family, and rrelu while it trains."""

from functools import partial
from typing import Any

import numpy as np
import torch

from opinfo import FLOATS, HALVES, Case, OpInfo, T

from ._distributions import MANY, array, assert_coin_flips, assert_follows, assert_uncorrelated

# What SELU tends to for very negative inputs, negated.
SATURATION = 1.7580993408473766


def x(*shape: int) -> T:
    """Far enough from 0 to tell a kept element from a dropped one."""
    return T(*shape, low=1, high=4)


def mask(*shape: int) -> T:
    return T(*shape, dtype=torch.bool)


def many_draws(*shape: int, **options: Any) -> list[Case]:
    """An error in proportion to the share that is kept shows in the first, and to the share dropped in the second."""
    return [
        Case("many_kept", x(*shape), 0.125, **options).once(),
        Case("many_dropped", x(*shape), 0.75, **options).once(),
    ]


# fmt: off
DROPOUT = [
    Case("vector",       x(1025),          0.5).exhaustive(),
    Case("negative",     T(17, 33, low=-9, high=-5), 0.25),
    Case("5d",           x(2, 3, 4, 5, 3), 0.6),
    Case("length_8193",  x(8193),          0.1),
    Case("never",        x(3, 7),          0.0),
    Case("always",       x(3, 7),          1.0),
    Case("0d",           x(),              0.5),
    Case("empty",        x(0, 3),          0.5),
    Case("length_65537", x(65537),         0.9).only(torch.float32),
    *many_draws(MANY),
    Case("many_rare",    x(MANY),          0.001).only(torch.float32).once(),
    Case("above_one",    x(2, 3, 2, 2),    1.5).raises(ValueError),
    Case("below_zero",   x(2, 3, 2, 2),    -0.5).raises(ValueError),
]
ALPHA_DROPOUT = [
    Case("vector",      x(1025),          0.5,  training=True).exhaustive(),
    Case("negative",    T(17, 33, low=-9, high=-5), 0.25, training=True),
    Case("5d",          x(2, 3, 4, 5, 3), 0.6,  training=True),
    Case("length_8193", x(8193),          0.1,  training=True),
    Case("never",       x(3, 7),          0.0,  training=True),
    Case("always",      x(3, 7),          1.0,  training=True),
    Case("0d",          x(),              0.5,  training=True),
    Case("empty",       x(0, 3),          0.5,  training=True),
    *many_draws(MANY, training=True),
    Case("above_one",   x(2, 3, 2, 2),    1.5,  training=True).raises(ValueError),
    Case("below_zero",  x(2, 3, 2, 2),    -0.5, training=True).raises(ValueError),
]
# No row is empty: the CPU gives an empty input a mask that is not bool.
NATIVE = [
    Case("vector",      x(1025),          0.5,  train=True).exhaustive(),
    Case("negative",    T(17, 33, low=-9, high=-5), 0.25, train=True),
    Case("5d",          x(2, 3, 4, 5, 3), 0.6,  train=True),
    Case("length_8193", x(8193),          0.1,  train=True),
    Case("never",       x(3, 7),          0.0,  train=True),
    Case("always",      x(3, 7),          1.0,  train=True),
    Case("0d",          x(),              0.5,  train=True),
    Case("eval",        x(3, 7),          0.5,  train=False),
    Case("unset",       x(515),           0.5,  train=None),
    *many_draws(MANY, train=True),
    Case("many_rare",   x(MANY),          0.001, train=True).only(torch.float32).once(),
]
BAD_CHANCES = [
    Case("above_one",      x(2, 3, 2, 2),           1.5).raises(ValueError),
    Case("below_zero",     x(2, 3, 2, 2),           -0.5).raises(ValueError),
]
PLANES = [
    Case("batch",          x(5, 67, 2, 2),          0.25).exhaustive(),
    Case("always",         x(2, 3, 2, 2),           1.0),
    Case("empty",          x(0, 3, 2, 2),           0.5),
    *many_draws(512, 512, 1, 1),
]
ALPHA_PLANES = [
    Case("batch",      x(5, 67, 2, 2), 0.25, training=True).exhaustive(),
    Case("always",     x(2, 3, 2, 2),  1.0,  training=True),
    Case("empty",      x(0, 3, 2, 2),  0.5,  training=True),
    *many_draws(512, 512, 1, 1, training=True),
    Case("above_one",  x(2, 3, 2, 2),  1.5,  training=True).raises(ValueError),
    Case("below_zero", x(2, 3, 2, 2),  -0.5, training=True).raises(ValueError),
]
LINES = [
    Case("batch",          x(5, 67, 3),             0.25).exhaustive(),
    Case("unbatched",      x(67, 3),                0.5),
    *many_draws(512, 512, 1),
    Case("4d",             x(2, 3, 2, 2),           0.5).raises(RuntimeError),
]
VOLUMES = [
    Case("batch",          x(5, 67, 2, 1, 2),       0.25).exhaustive(),
    Case("unbatched",      x(67, 2, 1, 2),          0.5),
    Case("always",         x(2, 3, 2, 1, 2),        1.0),
    *many_draws(512, 512, 1, 1, 1),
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
    Case("many_draws",     T(MANY, low=-4, high=-1), 0.125, 0.875, training=True).once(),
    Case("reversed",       T(3),                    0.5, 0.25, training=True).raises(RuntimeError),
]
# fmt: on


def _near(result: torch.Tensor, wanted: Any, scale: float = 0) -> Any:
    unit = torch.finfo(result.dtype).eps * (2 if result.dtype in HALVES else 4)
    return np.asarray(abs(array(result) - wanted) <= unit * (abs(wanted) + scale))


def kept_in(result: torch.Tensor, source: torch.Tensor, p: float, is_alpha: bool = False) -> Any:
    """Which elements were kept, once each is known to be either kept and rescaled, or dropped."""
    scale, shift, dropped = (1 / (1 - p) if p < 1 else np.nan), 0.0, 0.0
    if is_alpha and p < 1:
        scale = ((SATURATION**2 * p + 1) * (1 - p)) ** -0.5
        shift, dropped = SATURATION * scale * p, SATURATION * scale * (p - 1)
    kept = _near(result, array(source) * scale + shift, 2 * shift)
    assert (kept | _near(result, dropped, 2 * shift)).all(), "an element is neither dropped nor rescaled"
    return kept


def drops_elements(result: torch.Tensor, source: torch.Tensor, p: float, is_alpha: bool = False, **_: Any) -> None:
    assert_coin_flips(kept_in(result, source, p, is_alpha), 1 - p, result.dtype)


def drops_channels(
    result: torch.Tensor, source: torch.Tensor, p: float, spatial: int, is_alpha: bool = False, **_: Any
) -> None:
    kept, dims = kept_in(result, source, p, is_alpha), tuple(range(-spatial, 0))
    assert (kept.all(dims) == kept.any(dims)).all(), "a channel is only partly dropped"
    assert_coin_flips(kept.all(dims), 1 - p, result.dtype)


def matches_its_mask(result: Any, source: torch.Tensor, p: float, train: bool | None) -> None:
    p = 0 if train is False else p
    kept = kept_in(result[0], source, p)
    assert (kept == result[1].numpy()).all(), "the mask is not the one that was applied"
    assert_coin_flips(kept, 1 - p, source.dtype)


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
    assert_uncorrelated((slopes - lower) / width)


# fmt: off
RECORDS = [
    # `row.only` keeps out dtypes that pass through early returns alone, such as that for a probability of 0.
    OpInfo("nn.functional.dropout",                     cases=[row.only(FLOATS) for row in DROPOUT],
           dtypes=FLOATS, random=True, check=drops_elements),
    OpInfo("nn.functional.dropout", variant="gradient", cases=[row.only(FLOATS) for row in GRADIENT],
           dtypes=FLOATS, random=True, op=dropout_and_gradient, check=shares_its_mask),
    OpInfo("nn.functional.dropout1d",                   cases=[row.only(FLOATS) for row in LINES],
           dtypes=FLOATS, random=True, check=partial(drops_channels, spatial=1)),
    OpInfo("nn.functional.dropout2d",                   cases=[row.only(FLOATS) for row in PLANES + BAD_CHANCES],
           dtypes=FLOATS, random=True, check=partial(drops_channels, spatial=2)),
    OpInfo("nn.functional.dropout3d",                   cases=[row.only(FLOATS) for row in VOLUMES + BAD_CHANCES],
           dtypes=FLOATS, random=True, check=partial(drops_channels, spatial=3)),
    OpInfo("nn.functional.alpha_dropout",               cases=[row.only(FLOATS) for row in ALPHA_DROPOUT],
           dtypes=FLOATS, random=True, check=partial(drops_elements, is_alpha=True)),
    OpInfo("nn.functional.feature_alpha_dropout",       cases=[row.only(FLOATS) for row in ALPHA_PLANES],
           dtypes=FLOATS, random=True, check=partial(drops_channels, spatial=2, is_alpha=True)),
    OpInfo("native_dropout",                            cases=[row.only(FLOATS) for row in NATIVE],
           dtypes=FLOATS, random=True, check=matches_its_mask),
    OpInfo("nn.functional.rrelu", variant="training",   cases=[row.only(FLOATS - {torch.float16}) for row in RRELU],
           dtypes=FLOATS - {torch.float16}, random=True, check=has_random_slopes),

    OpInfo("nn.functional.dropout", variant="eval",
           cases=[Case("unchanged", T(3, 7), 0.5, training=False).exhaustive()], oracle=lambda x, *_, **__: x),
    OpInfo("nn.functional.dropout2d", variant="eval",
           cases=[Case("unchanged", T(2, 3, 2, 2), 0.5, training=False).exhaustive()], oracle=lambda x, *_, **__: x),
    OpInfo("nn.functional.dropout3d", variant="eval",
           cases=[Case("unchanged", T(2, 3, 2, 1, 2), 0.5, training=False).exhaustive()], oracle=lambda x, *_, **__: x),
    OpInfo("nn.functional.alpha_dropout", variant="eval",
           cases=[Case("unchanged", T(3, 7), 0.5, training=False).exhaustive()], oracle=lambda x, *_, **__: x),
    OpInfo("nn.functional.feature_alpha_dropout", variant="eval",
           cases=[Case("unchanged", T(2, 3, 2), 0.5, training=False).exhaustive()], oracle=lambda x, *_, **__: x),

    OpInfo("native_dropout_backward", cases=BACKWARD, accuracy="elementwise",
           op=lambda *args: torch.ops.aten.native_dropout_backward(*args),
           oracle=lambda gradient, kept, scale: gradient * kept * scale),
]
# fmt: on
