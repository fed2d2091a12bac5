"""The reductions, scans and normalisations of `torch.masked`, on dense tensors."""

from typing import Any

import torch

from opinfo import BOOL, FLOATS, Case, OpInfo, T

from ._dtypes import INEXACT, NUMBERS, REAL

# Every row and column keeps two elements: what a slice with none reduces to is undefined.
KEPT = [[1, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 1]]
MASK = T(values=KEPT, dtype=torch.bool)
ANY_MASK = T(3, 4, dtype=torch.bool)
# The masked-out elements of an output are undefined, so they are neither compared nor differentiated.
WHERE_KEPT: dict[str, Any] = {
    "invariants": lambda result, *_, mask, **__: result.masked_fill(~mask, 0),
    "grad_of": lambda result: result * result.new_tensor(KEPT),
}

# fmt: off
REDUCTION = [
    Case("rows",           T(3, 4),    1, mask=MASK).exhaustive(),
    Case("broadcast_mask", T(2, 3, 4), -2, mask=MASK, keepdim=True),
]
MOMENT = [
    Case("rows",           T(3, 4),    1, mask=MASK).exhaustive(),
    Case("broadcast_mask", T(2, 3, 4), -2, mask=MASK, keepdim=True, correction=0),
]
NORM = [
    Case("rows",           T(3, 4),    3, 1, mask=MASK).exhaustive(),
    Case("broadcast_mask", T(2, 3, 4), 3, -2, mask=MASK, keepdim=True),
]
SAME_SHAPE = [
    Case("rows",           T(3, 4),    1, mask=MASK).exhaustive(),
    Case("broadcast_mask", T(2, 3, 4), -2, mask=MASK),
]
NORMALIZE = [
    Case("rows",           T(3, 4),    2, 1, mask=MASK).exhaustive(),
    Case("broadcast_mask", T(2, 3, 4), 2, -2, mask=MASK, eps=0.001),
]
LOGADDEXP = [
    Case("both_masks", T(3, 4), T(3, 4), input_mask=MASK, other_mask=ANY_MASK).exhaustive(),
]

# `row.only` keeps out dtypes that an operator accepts only where it has nothing to do, as on a 0-dim tensor.
RECORDS = [
    OpInfo("masked.sum",         cases=REDUCTION,  accuracy="accumulated"),
    OpInfo("masked.prod",        cases=REDUCTION,  accuracy="accumulated"),
    OpInfo("masked.mean",        cases=REDUCTION,  dtypes=INEXACT, accuracy="accumulated"),
    OpInfo("masked.var",         cases=MOMENT,     dtypes=NUMBERS, accuracy="accumulated"),
    OpInfo("masked.std",         cases=MOMENT,     dtypes=NUMBERS, accuracy="accumulated"),
    OpInfo("masked.logsumexp",   cases=REDUCTION,  dtypes=NUMBERS, accuracy="accumulated"),
    OpInfo("masked.norm",        cases=NORM,       dtypes=INEXACT, accuracy="accumulated"),
    OpInfo("masked.cumsum",      cases=SAME_SHAPE, dtypes=NUMBERS, accuracy="accumulated", **WHERE_KEPT),
    OpInfo("masked.cumprod",     cases=SAME_SHAPE, dtypes=NUMBERS, accuracy="accumulated", **WHERE_KEPT),
    OpInfo("masked.softmax",     cases=SAME_SHAPE, dtypes=FLOATS, accuracy="accumulated", **WHERE_KEPT),
    OpInfo("masked.softmin",     cases=SAME_SHAPE, dtypes=FLOATS, accuracy="accumulated", **WHERE_KEPT),
    OpInfo("masked.log_softmax", cases=SAME_SHAPE, dtypes=FLOATS, accuracy="accumulated", **WHERE_KEPT),
    OpInfo("masked.normalize",   cases=NORMALIZE,  dtypes=INEXACT, accuracy="accumulated", **WHERE_KEPT),
    OpInfo("masked.amax",        cases=REDUCTION,  dtypes=REAL - BOOL),
    OpInfo("masked.amin",        cases=REDUCTION,  dtypes=REAL - BOOL),
    OpInfo("masked.argmax",      cases=REDUCTION,  dtypes=REAL - BOOL),
    OpInfo("masked.argmin",      cases=REDUCTION,  dtypes=REAL - BOOL),
    OpInfo("masked.median",      cases=[row.only(REAL - BOOL) for row in REDUCTION], dtypes=REAL - BOOL,
           without={"backward": "no index tells which of several equal elements takes the gradient"}),
    OpInfo("masked.logaddexp",   cases=LOGADDEXP,  dtypes=FLOATS, accuracy="accumulated"),
]
# fmt: on
