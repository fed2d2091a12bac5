"""`_foreach_*` operators of one list: elementwise functions, reductions and clones."""

from math import inf
from typing import Any

import torch

from opinfo import BOOL, COMPLEX, FLOATS, HALVES, Case, OpInfo, T

from ._lists import (
    CONJUGATES,
    LISTED,
    dense_layouts,
    like,
    many,
    pair,
    past_a_chunk,
    plainly,
    several_dtypes,
    shapes,
    with_empties,
)
from ._sparing import SINGLE

REAL, INEXACT = LISTED - COMPLEX, FLOATS | {torch.complex64}
UNIT, POSITIVE = (-1, 1), (0.01, 8)

# fmt: off
# Each function has a formula of its own. They share the code that walks a list, which LISTS tries on a few of them.
UNARY = [
    Case("shapes",          shapes()).only(LISTED).without("layouts", "mixed", reason="LISTS has these"),
    plainly(Case("dense_layouts", dense_layouts())),
    plainly(Case("with_gaps",     [T(5), T(2, 3, layout="gaps")])),
    plainly(Case("with_empties",  with_empties())),
]
LISTS = [
    Case("pair",            pair()).only(SINGLE, torch.bfloat16),
    plainly(Case("all_empty",      [T(0), T(2, 0)])),
    plainly(Case("several_dtypes", several_dtypes())),
    plainly(Case("tensors_111",    many(111))),
    plainly(Case("past_a_chunk",   past_a_chunk())),
    Case("no_tensors",      []).only(SINGLE).raises(RuntimeError),
]
LONGEST = [
    Case("tensors_771",     many(771)).only(SINGLE).once(),
    # In CUDA 12 a launch ends after 320 chunks, here in the middle of a tensor.
    Case("chunks_321",      [T(5), T(320 * 65536 + 1), T(3)]).only(SINGLE).large(),
]

EXACT = [
    OpInfo("_foreach_abs",   cases=UNARY + LISTS,           dtypes=LISTED, accuracy="elementwise", **like(torch.abs)),
    OpInfo("_foreach_neg",   cases=UNARY + LISTS + LONGEST, dtypes=LISTED, **like(torch.neg)),
    OpInfo("_foreach_sign",  cases=UNARY,                   dtypes=REAL,   **like(torch.sign)),
    OpInfo("_foreach_ceil",  cases=UNARY,                   dtypes=REAL,   **like(torch.ceil)),
    OpInfo("_foreach_floor", cases=UNARY,                   dtypes=REAL,   **like(torch.floor)),
    OpInfo("_foreach_round", cases=UNARY,                   dtypes=REAL,   **like(torch.round)),
    OpInfo("_foreach_trunc", cases=UNARY,                   dtypes=REAL,   **like(torch.trunc)),
    OpInfo("_foreach_frac",  cases=UNARY,                   dtypes=FLOATS, **like(torch.frac)),
]

ROUNDED: dict[str, Any] = {"accuracy": "elementwise", "dtypes": LISTED}
ROUNDED_REAL: dict[str, Any] = {"accuracy": "elementwise", "dtypes": REAL}
SMOOTH = [
    OpInfo("_foreach_sqrt",       cases=UNARY + LISTS, domain=POSITIVE,   **ROUNDED,      **like(torch.sqrt)),
    OpInfo("_foreach_rsqrt",      cases=UNARY,         domain=POSITIVE,   **ROUNDED,      **like(torch.rsqrt)),
    OpInfo("_foreach_reciprocal", cases=UNARY,                            **ROUNDED,      **like(torch.reciprocal)),
    OpInfo("_foreach_exp",        cases=UNARY,                            **ROUNDED,      **like(torch.exp)),
    OpInfo("_foreach_expm1",      cases=UNARY,                            **ROUNDED,      **like(torch.expm1)),
    OpInfo("_foreach_log",        cases=UNARY,         domain=POSITIVE,   **ROUNDED,      **like(torch.log)),
    OpInfo("_foreach_log2",       cases=UNARY,         domain=POSITIVE,   **ROUNDED,      **like(torch.log2)),
    OpInfo("_foreach_log10",      cases=UNARY,         domain=POSITIVE,   **ROUNDED,      **like(torch.log10)),
    OpInfo("_foreach_log1p",      cases=UNARY,         domain=(-0.99, 7), **ROUNDED,      **like(torch.log1p)),
    OpInfo("_foreach_sigmoid",    cases=UNARY,                            **ROUNDED,      **like(torch.sigmoid)),
    OpInfo("_foreach_sin",        cases=UNARY,                            **ROUNDED,      **like(torch.sin)),
    OpInfo("_foreach_cos",        cases=UNARY,                            **ROUNDED,      **like(torch.cos)),
    OpInfo("_foreach_tan",        cases=UNARY,                            **ROUNDED,      **like(torch.tan)),
    OpInfo("_foreach_asin",       cases=UNARY,         domain=UNIT,       **ROUNDED,      **like(torch.asin)),
    OpInfo("_foreach_acos",       cases=UNARY,         domain=UNIT,       **ROUNDED,      **like(torch.acos)),
    OpInfo("_foreach_atan",       cases=UNARY,                            **ROUNDED,      **like(torch.atan)),
    OpInfo("_foreach_sinh",       cases=UNARY,                            **ROUNDED,      **like(torch.sinh)),
    OpInfo("_foreach_cosh",       cases=UNARY,                            **ROUNDED,      **like(torch.cosh)),
    OpInfo("_foreach_tanh",       cases=UNARY,                            **ROUNDED,      **like(torch.tanh)),
    OpInfo("_foreach_erf",        cases=UNARY,                            **ROUNDED_REAL, **like(torch.erf)),
    OpInfo("_foreach_erfc",       cases=UNARY,                            **ROUNDED_REAL, **like(torch.erfc)),
    OpInfo("_foreach_lgamma",     cases=UNARY,         domain=POSITIVE,   **ROUNDED_REAL, **like(torch.lgamma),
           cancels=True),
]

NORMS = [
    Case("shapes",          shapes(), 2).only(INEXACT),
    Case("order_1",         pair(),   1).only(SINGLE, torch.bfloat16),
    plainly(Case("order_3",        pair(),           3)),
    plainly(Case("dense_layouts",  dense_layouts(),  2)),
    plainly(Case("with_empties",   with_empties(),   2)),
    plainly(Case("all_empty",      [T(0), T(2, 0)],  1)),
    plainly(Case("several_dtypes", several_dtypes(), 2)),
    plainly(Case("as_float32",     pair(),           2, dtype=torch.float32), HALVES),
    plainly(Case("past_a_chunk",   past_a_chunk(low=-1, high=1), 2), SINGLE, torch.bfloat16),
    # The last step of a reduction takes 400 tensors at a time.
    Case("tensors_401",     many(401), 2).only(SINGLE).once(),
]
NORM = [
    Case("order_inf",       shapes(), inf).only(SINGLE, torch.float16),
    plainly(Case("order_0",        pair(), 0)),
    plainly(Case("order_minus_inf", pair(), -inf)),
    plainly(Case("squares_overflow", pair(low=300, high=900), 2), torch.float16),
    Case("inf_of_empty",    [T(3), T(0)], inf).only(SINGLE).raises(RuntimeError),
]
MAX = [
    Case("shapes",          shapes(grad=False)).only(REAL | {torch.int64}),
    # A maximum that starts from 0, or from the lowest finite number, gets these wrong.
    plainly(Case("negative",       pair(low=-9, high=-1)), REAL),
    plainly(Case("minus_inf",      [T(values=[-inf, -inf]), T(3)]), FLOATS),
    plainly(Case("dense_layouts",  dense_layouts())),
    plainly(Case("several_dtypes", several_dtypes())),
    plainly(Case("past_a_chunk",   [T(3), T(65537, make=lambda x: x.sort().values), T(2, low=-9, high=-1)])),
    Case("tensors_401",     many(401)).only(SINGLE).once(),
    Case("with_empty",      [T(3), T(0)]).only(SINGLE).raises(RuntimeError),
]
CLONE = [
    Case("shapes",          shapes()).only(LISTED),
    plainly(Case("dense_layouts",  dense_layouts())),
    plainly(Case("with_empties",   with_empties())),
    plainly(Case("several_dtypes", several_dtypes())),
    plainly(Case("contiguous_format", dense_layouts(), memory_format=torch.contiguous_format)),
]
ZERO = [
    Case("shapes",          shapes(mutated=True)).only(LISTED | BOOL),
    Case("dense_layouts",   dense_layouts(mutated=True)).only(SINGLE).once(),
    Case("with_empties",    with_empties(mutated=True)).only(SINGLE).once(),
    Case("several_dtypes",  several_dtypes(mutated=True)).only(SINGLE).once(),
    Case("tensors_111",     many(111, mutated=True)).only(SINGLE).once(),
    Case("past_a_chunk",    past_a_chunk(mutated=True)).only(SINGLE).once(),
]
# fmt: on


def sum_of_powers(x: torch.Tensor, order: float, dtype: torch.dtype | None = None) -> torch.Tensor:
    return x.to(dtype or x.dtype).abs().pow(order).sum()


def zero(tensors: list[torch.Tensor]) -> None:
    """Whether an in-place form returns its list depends on the release."""
    torch._foreach_zero_(tensors)


def zero_each(tensors: list[torch.Tensor]) -> None:
    for tensor in tensors:
        tensor.zero_()


ORDERS = {"arguments": "the power of a tiny or huge order leaves no digits to take the root of"}

# fmt: off
OTHERS = [
    OpInfo("_foreach_norm",   cases=NORMS + NORM, dtypes=INEXACT, accuracy="accumulated",
           **like(torch.linalg.vector_norm, has_in_place=False, **ORDERS)),
    OpInfo("_foreach_powsum", cases=NORMS,        dtypes=INEXACT, accuracy="accumulated",
           **like(sum_of_powers, has_in_place=False, backward="it has no derivative", mixed="it takes no integers",
                  **ORDERS)),
    OpInfo("_foreach_max",    cases=MAX,          dtypes=REAL | {torch.int64}, **like(torch.max, has_in_place=False)),
    # With an oracle in place of a reference, the results are also held to share no memory.
    OpInfo("_foreach_clone",  cases=CLONE,        dtypes=LISTED, area="foreach", checks_strides=True,
           oracle=lambda tensors, **_: tensors),
    OpInfo("_foreach_zero_",  cases=ZERO,         dtypes=LISTED | BOOL, area="foreach", op=zero, reference=zero_each,
           without=dict.fromkeys(["scalar", "values"], "the values are not read"), may_lack=CONJUGATES),
]
# fmt: on
