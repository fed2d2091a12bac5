"""Optimizers in their single-tensor, foreach and fused forms.

Each form is held to the single-tensor one in float64, after several steps, in its parameters and all of its state.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from opinfo import FLOATS, HALVES, Case, OpInfo, T

from ._parameters import ONE, TWO, grad, weight
from ._sparing import SINGLE, once

# Parameters, and their gradients.
DENSE = (
    [weight(3, 4, layout="transposed"), weight(9, offset=1), weight(2, 3, 2, 2, layout="channels_last"), weight()],
    [grad(3, 4), grad(9), grad(2, 3, 2, 2), grad()],
)
GAPS = [weight(3, 4, layout="gaps"), weight(2, 5, layout="sliced")], [grad(3, 4), grad(2, 5)]
EMPTIES = [weight(0), weight(5), weight(2, 0)], [grad(0), grad(5), grad(2, 0)]
TWO_DTYPES = [weight(5), weight(7, dtype=torch.bfloat16)], [grad(5), grad(7, dtype=torch.bfloat16)]
TENSORS_65 = [weight(n % 3 + 1) for n in range(65)], [grad(n % 3 + 1, steps=2) for n in range(65)]
TENSORS_253 = [weight(n % 3 + 1) for n in range(253)], [grad(n % 3 + 1, steps=1) for n in range(253)]
PAST_A_CHUNK = [weight(3), weight(65537)], [grad(3, steps=2), grad(65537, steps=2)]
ZEROS = [weight(3)], [T(3, 3, values=[0, 1, 0], grad=False)]
EIGHT_STEPS = [weight(19)], [grad(19, steps=8)]
MATRICES = [weight(4, 6), weight(6, 3, layout="transposed")], [grad(4, 6), grad(6, 3)]

# A kernel may compute in float32, which holds these exactly. Of 1 - 0.999 it keeps only four digits.
DECAY, BETAS = 2**-4, (0.875, 1 - 2**-6)
RATE = T(values=2**-3, dtype=SINGLE, grad=False)

# fmt: off
# A row that names no dtypes is for float32. `given` adds each optimizer's options to these first two lists.
EVERY_OPTIMIZER = [
    Case("steps",            *TWO).only(FLOATS),
    Case("dense_layouts",    *DENSE),
    Case("with_gaps",        *GAPS),
    Case("maximize",         *ONE, maximize=True),
]
WITH_FUSED_FORM = [
    *EVERY_OPTIMIZER,
    Case("with_empties",     *EMPTIES),
    Case("two_dtypes",       *TWO_DTYPES),
    Case("tensors_65",       *TENSORS_65),
    Case("past_a_chunk",     *PAST_A_CHUNK),
    Case("zero_gradients",   *ZEROS),
    Case("tensor_rate",      *ONE, lr=RATE),
]
CAPTURABLE = Case("capturable", *ONE, capturable=True)


def given(rows: list[Case], **options: Any) -> list[Case]:
    return [row.replace(kwargs=options | row.kwargs) for row in rows]


SGD = [
    *given(WITH_FUSED_FORM, momentum=0.875, weight_decay=DECAY),
    Case("defaults",         *TWO).only(FLOATS),
    Case("dampening",        *ONE, momentum=0.875, dampening=0.25),
    Case("nesterov",         *ONE, momentum=0.875, nesterov=True, weight_decay=DECAY),
]
ADAMW = [
    *given([*WITH_FUSED_FORM, CAPTURABLE], betas=BETAS, weight_decay=DECAY),
    # Rounded to bfloat16, the second beta would be 1.
    Case("defaults",         *TWO).only(HALVES),
    Case("no_decay",         *ZEROS,       betas=BETAS, weight_decay=0),
    Case("amsgrad",          *EIGHT_STEPS, betas=(0.75, 0.5), amsgrad=True).only(SINGLE, torch.float64),
    Case("eps",              *ONE,         betas=BETAS, eps=0.5),
    Case("no_momentum",      *ONE,         betas=(0.0, 0.75)),
]
ADAM = [
    *ADAMW,
    Case("tensors_253",      *TENSORS_253, betas=BETAS),
    Case("decoupled",        *ONE, betas=BETAS, weight_decay=DECAY, decoupled_weight_decay=True),
]
ADAGRAD = [
    *given(WITH_FUSED_FORM, weight_decay=DECAY),
    Case("rate_decay",       *ONE, lr_decay=0.5),
    Case("initial_sum",      *ONE, initial_accumulator_value=2.0, eps=0.5),
]
ADADELTA = [
    *given([*EVERY_OPTIMIZER, CAPTURABLE], rho=0.875, eps=0.25, weight_decay=DECAY),
    Case("defaults",         *ONE),
]
ADAFACTOR = [
    *given(EVERY_OPTIMIZER, weight_decay=DECAY),
    Case("options",          *TWO, beta2_decay=-0.5, eps=(0.25, 2.0), d=2.0),
]
ADAMAX = [
    *given([*EVERY_OPTIMIZER, CAPTURABLE], betas=(0.875, 0.75), weight_decay=DECAY),
    Case("eps",              *ONE, betas=BETAS, eps=0.5),
]
ASGD = [
    *given([*EVERY_OPTIMIZER, CAPTURABLE], lambd=0.25, weight_decay=DECAY),
    Case("averaging",        *EIGHT_STEPS, lambd=0.25, alpha=0.5, t0=2),
]
NADAM = [
    *given([*EVERY_OPTIMIZER, CAPTURABLE], betas=BETAS, weight_decay=DECAY),
    Case("decoupled",        *ONE, betas=BETAS, weight_decay=DECAY, decoupled_weight_decay=True),
    Case("momentum_decay",   *ONE, betas=BETAS, momentum_decay=8.0, eps=0.5),
]
RADAM = [
    *given([*EVERY_OPTIMIZER, CAPTURABLE], betas=(0.875, 0.75), weight_decay=DECAY),
    # The variance counts from the sixth step on.
    Case("rectified",        *EIGHT_STEPS, betas=(0.75, 0.875), eps=0.5),
    Case("decoupled",        *ONE, betas=BETAS, weight_decay=DECAY, decoupled_weight_decay=True),
]
RMSPROP = [
    *given([*EVERY_OPTIMIZER, CAPTURABLE], alpha=0.875, momentum=0.5, weight_decay=DECAY),
    Case("no_momentum",      *ONE, alpha=0.875, eps=0.5),
    Case("centered",         *ONE, alpha=0.875, centered=True),
]
RPROP = [
    *EVERY_OPTIMIZER, CAPTURABLE,
    Case("bounded_steps",    *EIGHT_STEPS, etas=(0.25, 1.5), step_sizes=(2**-5, 2**-2)),
]
LBFGS = [
    Case("steps",            *TWO, max_iter=2, history_size=2).only(SINGLE, torch.float64),
    Case("line_search",      *TWO, max_iter=1, line_search_fn="strong_wolfe"),
]
MUON = [
    Case("steps",            *MATRICES, ns_steps=1, momentum=0.875),
    Case("options",          *MATRICES, ns_steps=1, momentum=0.875, nesterov=False, adjust_lr_fn="match_rms_adamw"),
]
# fmt: on


def steps(name: str, params: list[Tensor], grads: list[Tensor], lr: Any = 2**-3, **options: Any) -> list[Tensor]:
    """The state after a step for each gradient. The rate is large, so that a step shows even in a half dtype."""
    optimizer = getattr(torch.optim, name)(params, lr=lr, **options)
    for step in range(len(grads[0])):
        for param, each in zip(params, grads, strict=True):
            param.grad = torch.empty_like(param).copy_(each[step])  # laid out as autograd does it
        optimizer.step()
    state = []
    for param in params:
        param.grad = None
        # The forms differ in where they keep their counters, and in what dtype.
        kept = sorted(optimizer.state[param].items())
        state += [value if value.dim() else value.to(param) for _, value in kept if value is not None]
    return state


def single_tensor_steps(name: str, *args: Any, capturable: bool = False, **options: Any) -> list[Tensor]:
    return steps(name, *args, foreach=False, **options)


def closure_steps(params: list[Tensor], slopes: list[Tensor], **options: Any) -> None:
    """L-BFGS chooses where to ask for gradients, so it gets a function: a bowl with these slopes."""
    optimizer = torch.optim.LBFGS(params, **options)

    def loss() -> Tensor:
        terms = []
        for param, slope in zip(params, slopes, strict=True):
            param.grad = gradient = param * slope[0].abs()
            terms.append((param * gradient).sum() / 2)
        return torch.stack(terms).sum()

    optimizer.step(loss)
    optimizer.step(loss)
    for param in params:
        param.grad = None


def tried(rows: list[Case], dtypes: Any = FLOATS) -> list[Case]:
    return once(dtypes, [row if row.dtypes <= FLOATS else row.only(SINGLE) for row in rows])


FIELDS: dict[str, Any] = {"area": "optimizers", "accuracy": "accumulated"}


def forms(name: str, rows: list[Case], has_fused: bool = False, dtypes: Any = FLOATS) -> list[OpInfo]:
    rows = tried(rows, dtypes)
    record = partial(
        OpInfo,
        f"optim.{name}",
        dtypes=dtypes,
        reference=partial(single_tensor_steps, name),
        may_lack=r"capturable=True.* supported devices|`fused=True` requires",
        ulps=16,
        **FIELDS,
    )
    # Only the fused form takes a rate on the device and fills a launch of its own. Its kernels may refuse gaps.
    unfused = [row for row in rows if row.name not in ("tensor_rate", "tensors_253")]
    fused = [row for row in rows if row.name not in ("with_gaps", "capturable")]
    return [
        record(cases=unfused, op=partial(steps, name, foreach=False)),
        record(variant="foreach", cases=unfused, op=partial(steps, name, foreach=True)),
        *[record(variant="fused", cases=fused, op=partial(steps, name, fused=True))] * has_fused,
    ]


# fmt: off
RECORDS = [
    *forms("SGD",       SGD,     has_fused=True),
    *forms("Adam",      ADAM,    has_fused=True),
    *forms("AdamW",     ADAMW,   has_fused=True),
    *forms("Adagrad",   ADAGRAD, has_fused=True),
    *forms("Adadelta",  ADADELTA),
    *forms("Adafactor", ADAFACTOR),
    *forms("Adamax",    ADAMAX),
    *forms("RAdam",     RADAM),
    *forms("RMSprop",   RMSPROP),
    *forms("Rprop",     RPROP),
    # These keep a factor of each step in float32, whatever the parameters' dtype.
    *forms("ASGD",      ASGD,    dtypes=FLOATS - {torch.float64}),
    *forms("NAdam",     NADAM,   dtypes=FLOATS - {torch.float64}),
    OpInfo("optim.LBFGS", cases=tried(LBFGS), dtypes={SINGLE, torch.float64}, op=closure_steps, ulps=16, **FIELDS),
    # It multiplies in bfloat16 whatever the dtype, and an epsilon of that is 2^16 of float32's.
    OpInfo("optim.Muon",  cases=tried(MUON),  dtypes={SINGLE}, op=partial(steps, "Muon"), ulps=2**16, **FIELDS),
]
# fmt: on
