"""What a training loop does to gradients before a step: `GradScaler` with its two kernels, and clipping."""

from functools import partial
from math import inf, nan
from typing import Any

import torch
from torch import Tensor

from opinfo import FLOATS, Case, OpInfo, T

from ._lists import NO_SCALARS, dense_layouts, many, pair, several_dtypes, shapes, with_empties
from ._parameters import grad, weight
from ._sparing import SINGLE, once

FIVE_STEPS = [weight(19), weight(3, 4, layout="transposed")], [grad(19, steps=5), grad(3, 4, steps=5)]


def number(value: float, dtype: torch.dtype = SINGLE, **options: Any) -> T:
    return T(values=value, dtype=dtype, grad=False, **options)


def found(value: float = 0) -> T:
    return number(value, mutated=True)


def ending_in(last: float, size: int) -> T:
    return T(size, make=lambda x: x.index_fill(0, torch.tensor(size - 1), last), mutated=True)


# fmt: off
# `spoiled` gives, by step, the last element of the last gradient. The scale grows after two steps without one.
SCALER = once(SINGLE, [
    Case("growth",             *FIVE_STEPS, "SGD",  ()),
    Case("infinite",           *FIVE_STEPS, "SGD",  [(1, inf)], momentum=0.875),
    Case("nan_twice",          *FIVE_STEPS, "SGD",  [(2, nan), (3, nan)]),
    Case("unscaled_first",     *FIVE_STEPS, "SGD",  [(1, -inf)], unscales=True),
    Case("adam",               *FIVE_STEPS, "Adam", [(0, inf), (3, nan)], betas=(0.875, 0.75)),
    Case("adamw_unscaled_first", *FIVE_STEPS, "AdamW", [(2, inf)], betas=(0.875, 0.75), unscales=True),
])
# The gradients, whether an earlier call found one that is not finite, and the inverse of the scale.
UNSCALE = [
    Case("finite",             shapes(mutated=True, low=-4, high=4),          found(),  number(0.25))
        .only(FLOATS - {torch.bfloat16}),
    *once(SINGLE, [
        Case("infinite",       [T(5, mutated=True), ending_in(inf, 19)],      found(),  number(0.25)),
        Case("nan_unscaled",   [ending_in(nan, 3), T(5, mutated=True)],       found(),  number(1)),
        Case("last_of_65537",  [T(3, mutated=True), ending_in(-inf, 65537)],  found(),  number(0.5)),
        Case("last_of_111",    [*many(110, mutated=True), ending_in(inf, 2)], found(),  number(0.5)),
        Case("found_earlier",  pair(mutated=True),                            found(1), number(0.25)),
        Case("dense_layouts",  dense_layouts(mutated=True),                   found(),  number(0.25)),
        Case("with_empties",   with_empties(mutated=True),                    found(),  number(0.25)),
    ]),
]
# The scale, the steps since it last changed, and whether this one overflowed; growth, backoff and interval.
SCALE, STEPS = partial(number, mutated=True), partial(number, dtype=torch.int32, mutated=True)
UPDATE_SCALE = once(SINGLE, [
    Case("counts",             SCALE(1024),     STEPS(1), number(0), 2.0, 0.5,  3).gives((1024, 2)),
    Case("grows",              SCALE(1024),     STEPS(2), number(0), 4.0, 0.5,  3).gives((4096, 0)),
    Case("backs_off",          SCALE(1024),     STEPS(2), number(1), 2.0, 0.25, 3).gives((256, 0)),
    Case("stays_finite",       SCALE(2.0**127), STEPS(2), number(0), 2.0, 0.5,  3).gives((2.0**127, 0)),
])

CLIP_NORM = [
    Case("clips",              pair(mutated=True),                  1.5).only(SINGLE, torch.bfloat16)
        .without("values", "mixed", "errors", reason="other rows have these"),
    Case("shapes",             shapes(mutated=True),                2.0).only(FLOATS).once(),
    *once(SINGLE, [
        Case("below_limit",    pair(mutated=True),                  100.0),
        Case("order_1",        pair(mutated=True),                  1.5, norm_type=1),
        Case("order_inf",      pair(mutated=True),                  1.5, norm_type=inf),
        Case("zeros",          [T(5, values=0, mutated=True)],      1.5),
        Case("with_empties",   with_empties(mutated=True),          1.5),
        Case("several_dtypes", several_dtypes(mutated=True),        1.5),
        Case("infinite",       [T(5, mutated=True), ending_in(inf, 19)], 1.5),
        Case("nan",            [ending_in(nan, 3), T(5, mutated=True)],  1.5),
        Case("nan_order_inf",  [T(5, mutated=True), ending_in(nan, 19)], 1.5, norm_type=inf),
        Case("refuses_infinite", [ending_in(inf, 19)], 1.5, error_if_nonfinite=True).raises(RuntimeError),
    ]),
]
CLIP_VALUE = [
    Case("shapes",             shapes(mutated=True),                1.5).only(FLOATS).once(),
    *once(SINGLE, [
        Case("dense_layouts",  dense_layouts(mutated=True),         1.5),
        Case("not_finite",     [ending_in(inf, 19), ending_in(-inf, 3), ending_in(nan, 5)], 1.5),
    ]),
]
# fmt: on


def scaled_steps(
    params: list[Tensor], grads: list[Tensor], name: str, spoiled: Any, unscales: bool = False, **options: Any
) -> float:
    optimizer = getattr(torch.optim, name)(params, lr=2**-3, **options)
    scaler = torch.amp.GradScaler(params[0].device.type, init_scale=2**10, growth_interval=2)
    for step in range(len(grads[0])):
        for param, each in zip(params, grads, strict=True):
            param.grad = last = torch.empty_like(param).copy_(scaler.scale(each[step]))
        if step in dict(spoiled):
            last[-1, -1] = dict(spoiled)[step]
        if unscales:
            scaler.unscale_(optimizer)
        scaler.step(optimizer)
        scaler.update()
    optimizer.zero_grad()
    return scaler.get_scale()


def skipping_steps(
    params: list[Tensor], grads: list[Tensor], name: str, spoiled: Any, unscales: bool = False, **options: Any
) -> float:
    """What `GradScaler` must amount to."""
    optimizer = getattr(torch.optim, name)(params, lr=2**-3, foreach=False, **options)
    scale, good_steps = 2.0**10, 0
    for step in range(len(grads[0])):
        if step in dict(spoiled):
            scale, good_steps = scale / 2, 0
            continue
        for param, each in zip(params, grads, strict=True):
            param.grad = each[step]
        optimizer.step()
        scale, good_steps = (scale * 2, 0) if good_steps else (scale, 1)
    return scale


def unscale_each(grads: list[Tensor], found_inf: Tensor, inverse_scale: Tensor) -> None:
    for each in grads:
        found_inf.masked_fill_(~each.isfinite().all(), 1)
        each.mul_(inverse_scale)


def unscale(grads: list[Tensor], found_inf: Tensor, inverse_scale: Tensor) -> None:
    torch._amp_foreach_non_finite_check_and_unscale_(grads, found_inf, inverse_scale)


def clip(name: str, grads: list[Tensor], limit: float, **options: Any) -> Any:
    params = [torch.empty_like(each) for each in grads]
    for param, each in zip(params, grads, strict=True):
        param.grad = each
    return getattr(torch.nn.utils, name)(params, limit, **options)


def clipping(name: str, foreach: bool) -> dict[str, Any]:
    return {
        "area": "optimizers",
        "dtypes": FLOATS,
        "op": partial(clip, name, foreach=foreach),
        "reference": partial(clip, name, foreach=False),
        "may_lack": "can't use the foreach API",
    }


SCALING: dict[str, Any] = {"area": "optimizers", "dtypes": {SINGLE}, "accuracy": "accumulated", "ulps": 16}

# fmt: off
RECORDS = [
    OpInfo("amp.GradScaler", cases=SCALER, **SCALING, op=scaled_steps, reference=skipping_steps),
    # A fused optimizer unscales, and skips a step, inside its own kernel.
    OpInfo("amp.GradScaler", variant="fused", cases=SCALER, **SCALING, op=partial(scaled_steps, fused=True),
           reference=skipping_steps, may_lack="`fused=True` requires"),
    OpInfo("_amp_foreach_non_finite_check_and_unscale_", cases=UNSCALE, dtypes=FLOATS - {torch.bfloat16},
           area="optimizers", op=unscale, reference=unscale_each,
           without=NO_SCALARS | {"mixed": "`GradScaler` sorts gradients by dtype", "errors": "it passes none"}),
    OpInfo("_amp_update_scale_", cases=UPDATE_SCALE, dtypes={SINGLE}, area="optimizers"),

    OpInfo("nn.utils.clip_grad_norm_",  cases=CLIP_NORM, accuracy="accumulated", **clipping("clip_grad_norm_", False)),
    OpInfo("nn.utils.clip_grad_norm_",  variant="foreach", cases=CLIP_NORM, accuracy="accumulated",
           **clipping("clip_grad_norm_", True)),
    OpInfo("nn.utils.clip_grad_value_", cases=CLIP_VALUE, **clipping("clip_grad_value_", False)),
    OpInfo("nn.utils.clip_grad_value_", variant="foreach", cases=CLIP_VALUE, **clipping("clip_grad_value_", True)),
]
# fmt: on
