"""The reductions, scans and normalisations of `torch.masked`, on dense tensors."""

from typing import Any

import torch

from opinfo import ALL, BOOL, FLOATS, Case, OpInfo, T

from ._dtypes import INEXACT, NUMBERS, REAL
from ._reductions import within

# Every row and column keeps two elements: what a slice with none reduces to is undefined.
MASK = T(values=[[1, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 1]], dtype=torch.bool)
ANY_MASK = T(3, 4, dtype=torch.bool)


# fmt: off
def masked(*args: Any, **options: Any) -> list[Case]:
    """`args` come between the input and `dim`, and `options` go to one row."""
    return [
        Case("rows",           T(3, 4),    *args, 1, mask=MASK).exhaustive(),
        Case("broadcast_mask", T(2, 3, 4), *args, -2, mask=MASK, **options),
    ]


TABLES: list[tuple[str, list[Case], frozenset[torch.dtype]]] = [
    ("sum",         masked(keepdim=True),                ALL),
    ("prod",        masked(keepdim=True),                ALL),
    ("mean",        masked(keepdim=True),                INEXACT),
    ("var",         masked(keepdim=True, correction=0),  NUMBERS),
    ("std",         masked(keepdim=True, correction=0),  NUMBERS),
    ("logsumexp",   masked(keepdim=True),                NUMBERS),
    ("norm",        masked(3, keepdim=True),             INEXACT),
    ("cumsum",      masked(),                            NUMBERS),
    ("cumprod",     masked(),                            NUMBERS),
    ("softmax",     masked(),                            FLOATS),
    ("softmin",     masked(),                            FLOATS),
    ("log_softmax", masked(),                            FLOATS),
    ("normalize",   masked(2, eps=0.001),                INEXACT),
]
# fmt: on

RECORDS = [
    *(OpInfo(f"masked.{name}", cases=cases, dtypes=dtypes, accuracy="accumulated") for name, cases, dtypes in TABLES),
    *(
        OpInfo(f"masked.{name}", cases=masked(keepdim=True), dtypes=REAL - BOOL)
        for name in ("amax", "amin", "argmax", "argmin")
    ),
    OpInfo(
        "masked.median",
        cases=within(REAL - BOOL, masked(keepdim=True)),
        dtypes=REAL - BOOL,
        without={"backward": "no index tells which of several equal elements takes the gradient"},
    ),
    OpInfo(
        "masked.logaddexp",
        cases=[Case("both_masks", T(3, 4), T(3, 4), input_mask=MASK, other_mask=ANY_MASK).exhaustive()],
        dtypes=FLOATS,
        accuracy="accumulated",
    ),
]
