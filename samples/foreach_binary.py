"""`_foreach_*` operators of several lists, with a scalar, a list of scalars or a tensor in place of the last."""

from typing import Any

import torch

from opinfo import BOOL, COMPLEX, FLOATS, HALVES, Case, OpInfo, T

from ._lists import (
    CONJUGATES,
    LISTED,
    NO_SCALARS,
    dense_layouts,
    like,
    many,
    one_by_one,
    pair,
    past_a_chunk,
    plainly,
    several_dtypes,
    shapes,
    with_empties,
)
from ._sparing import SINGLE

NUMBERS = LISTED | {torch.int64}
REAL, INEXACT = NUMBERS - COMPLEX, FLOATS | {torch.complex64}
MODEL = (SINGLE, torch.bfloat16)
# Each tensor must get its own, whichever tensors are skipped and wherever a launch ends.
SCALARS_97 = [index % 7 + 1 for index in range(97)]

# fmt: off
BINARY = [
    Case("lists",                    pair(),           pair()).only(NUMBERS),
    plainly(Case("scalar",           shapes(),         3), NUMBERS),
    plainly(Case("scalar_list",      shapes(),         [2, 3, 1]), NUMBERS),
    plainly(Case("fraction",         pair(),           0.3), *MODEL, torch.int32),
    plainly(Case("scalars_of_two_kinds", pair(),       [2, 0.3]), SINGLE, torch.int32),
    Case("scalar_list_layouts",      pair(),           [2, 3])
        .only(SINGLE).without("values", reason="`lists` has them"),
    plainly(Case("dense_layouts",    dense_layouts(),  dense_layouts())),
    plainly(Case("broadcast",        pair(),           [T(), T(3)])),
    plainly(Case("several_dtypes",   several_dtypes(), several_dtypes())),
    plainly(Case("with_empties",     with_empties(),   with_empties())),
    plainly(Case("empties_scalar",   with_empties(),   2)),
    plainly(Case("empties_scalar_list", with_empties(), [1, 2, 3, 4, 5])),
    Case("lengths_differ",           pair(),           [T(5)]).only(SINGLE).raises(RuntimeError),
    Case("too_few_scalars",          pair(),           [2]).only(SINGLE).raises(RuntimeError),
]
LONG = [
    plainly(Case("tensors_65",       many(65),         many(65))),
    plainly(Case("scalars_97",       many(97),         SCALARS_97)),
    plainly(Case("past_a_chunk",     past_a_chunk(),   past_a_chunk())),
    plainly(Case("all_empty",        [T(0), T(2, 0)],  [T(0), T(2, 0)])),
]
LONGEST = [Case("tensors_449",       many(449),        many(449)).only(SINGLE).once()]
ALPHA = [
    plainly(Case("alpha",            pair(),           pair(), alpha=3), NUMBERS),
    plainly(Case("alpha_fraction",   pair(),           pair(), alpha=-0.001), FLOATS),
    plainly(Case("past_float32",     pair(),           2**24 + 1), torch.int64, torch.float64),
]
# A 0-dim tensor, such as a clipping factor or a learning rate. On no device can autograd give it a gradient.
BY_TENSOR = [
    Case("tensor",                   pair(),           T(grad=False)).only(MODEL),
    plainly(Case("tensor_on_cpu",    pair(),           T(on_cpu=True))),
    plainly(Case("empties_tensor",   with_empties(),   T())),
    plainly(Case("complex_scalar",   pair(),           1 - 2j), SINGLE, torch.complex64),
]
ADD = [
    plainly(Case("tensor_alpha",     pair(),           T(), alpha=-2)),
    plainly(Case("bools",            pair(),           pair()), BOOL),
    Case("shapes_differ",            pair(),           [T(5), T(3, 2)]).only(SINGLE).raises(RuntimeError),
]
# A half kernel must not round the scalar to its dtype, where this one is infinite.
SCALE = [plainly(Case("past_float16", pair(low=0.01, high=0.5), 2.0**16), torch.float16)]

POWERS = [
    Case("lists",                    pair(low=0.25, high=4), pair(low=0, high=4)).only(NUMBERS),
    Case("square",                   pair(),           2).only(MODEL),
    plainly(Case("scalar_list",      shapes(low=1, high=4), [2, 3, 0]), NUMBERS),
    plainly(Case("roots",            shapes(low=1, high=4), [0.5, -0.5, 1.75]), FLOATS),
    # Adam's bias correction.
    plainly(Case("scalar_base",      0.875,            shapes(low=1, high=30)), FLOATS),
    plainly(Case("with_empties",     with_empties(),   [1, 2, 3, 4, 5])),
    plainly(Case("several_dtypes",   several_dtypes(), 3)),
]
TERNARY = [
    Case("lists",                    pair(),           pair(),           pair()).only(INEXACT),
    plainly(Case("dense_layouts",    dense_layouts(),  dense_layouts(),  dense_layouts())),
    plainly(Case("broadcast",        pair(),           [T(), T()],       [T(1), T(3)])),
    plainly(Case("with_empties",     with_empties(),   with_empties(),   with_empties())),
    plainly(Case("several_dtypes",   several_dtypes(), several_dtypes(), several_dtypes())),
    plainly(Case("tensors_49",       many(49),         many(49),         many(49))),
    Case("lengths_differ",           pair(),           pair(),           [T(5)]).only(SINGLE).raises(RuntimeError),
]
FUSED = [
    plainly(Case("scalar",           pair(),           pair(),           pair(),         -0.001), FLOATS),
    plainly(Case("scalar_list",      shapes(),         shapes(),         shapes(),       [2, -0.5, 1]), FLOATS),
    plainly(Case("empties_scalar_list", with_empties(), with_empties(),  with_empties(), [1, 2, 3, 4, 5])),
    plainly(Case("scalars_49",       many(49),         many(49),         many(49),       SCALARS_97[:49])),
    plainly(Case("tensor_of_scalars", pair(),          pair(),           pair(),         T(2, on_cpu=True))),
]
LERP = [
    plainly(Case("weight_small",     pair(),           pair(),           0.125), FLOATS),
    plainly(Case("weight_large",     pair(),           pair(),           0.875), FLOATS),
    plainly(Case("scalar_list",      shapes(),         shapes(),         [0.25, 1.0, -1.5]), FLOATS),
    plainly(Case("empties_scalar_list", with_empties(), with_empties(),  [0.1, 0.2, 0.4, 0.6, 0.8])),
]
MM = [
    Case("same_shapes",              [T(8, 16), T(8, 16)], [T(16, 8), T(16, 8)]).only(MODEL),
    plainly(Case("shapes_differ",    [T(3, 5), T(1, 2)],   [T(5, 2), T(2, 7)]), FLOATS),
    plainly(Case("with_empties",     [T(2, 0), T(2, 3), T(0, 3)], [T(0, 3), T(3, 2), T(3, 2)])),
]
COPY = [
    Case("lists",                    pair(mutated=True), pair()).only(NUMBERS | BOOL),
    Case("to_bfloat16",              pair(mutated=True, dtype=torch.bfloat16), pair()).only(FLOATS).once(),
    Case("to_float32",               pair(mutated=True, dtype=SINGLE), pair()).only(HALVES, torch.int32).once(),
    Case("sources_of_two_dtypes",    [T(n, mutated=True) for n in (5, 3, 4)], several_dtypes()).only(SINGLE).once(),
    Case("targets_of_two_dtypes",    several_dtypes(mutated=True), [T(5), T(3), T(4)]).only(SINGLE).once(),
    Case("broadcast",                pair(mutated=True), [T(), T(3)]).only(SINGLE).once(),
    Case("from_host",                pair(mutated=True), pair(on_cpu=True), non_blocking=True).only(SINGLE).once(),
    Case("dense_layouts",            dense_layouts(mutated=True), dense_layouts()).only(SINGLE).once(),
    Case("with_empties",             with_empties(mutated=True), with_empties()).only(SINGLE).once(),
    Case("tensors_65",               many(65, mutated=True), many(65)).only(SINGLE).once(),
    Case("past_a_chunk_to_half",     past_a_chunk(mutated=True, dtype=torch.float16), past_a_chunk())
        .only(SINGLE).once(),
]
FROM_ITSELF = [
    Case("vector",                   T(8, mutated=True)).only(SINGLE).once(),
    Case("matrix",                   T(5, 19, mutated=True)).only(SINGLE).once(),
]
# fmt: on


def as_tensor(x: torch.Tensor, other: Any) -> torch.Tensor:
    return other if isinstance(other, torch.Tensor) else torch.tensor(other, dtype=torch.result_type(x, other))


def maximum(x: torch.Tensor, other: Any) -> torch.Tensor:
    return torch.maximum(x, as_tensor(x, other))


def minimum(x: torch.Tensor, other: Any) -> torch.Tensor:
    return torch.minimum(x, as_tensor(x, other))


def addcmul(x: torch.Tensor, first: torch.Tensor, second: torch.Tensor, value: float = 1) -> torch.Tensor:
    return torch.addcmul(x, first, second, value=value)


def addcdiv(x: torch.Tensor, first: torch.Tensor, second: torch.Tensor, value: float = 1) -> torch.Tensor:
    return torch.addcdiv(x, first, second, value=value)


def copy(targets: list[torch.Tensor], sources: list[torch.Tensor], **options: Any) -> None:
    torch._foreach_copy_(targets, sources, **options)


def copy_each(targets: list[torch.Tensor], sources: list[torch.Tensor], **options: Any) -> None:
    one_by_one(torch.Tensor.copy_, targets, sources, **options)


def add_flipped(x: torch.Tensor) -> torch.Tensor:
    """A compiler that fuses the two reads elements that it has already written."""
    torch._foreach_add_([x], [x.flip(0)])
    return x


ORDER: dict[str, Any] = {"extreme": "whether a partial result overflows depends on the order of operations"}
MAY_NOT_FIT = {"mixed": "a float has no defined value in an integer dtype that cannot hold it"}

# fmt: off
RECORDS = [
    OpInfo("_foreach_add",       cases=BINARY + LONG + ALPHA + BY_TENSOR + ADD, dtypes=NUMBERS | BOOL,
           accuracy="elementwise", **like(torch.add)),
    OpInfo("_foreach_sub",       cases=BINARY + ALPHA,                    dtypes=NUMBERS, accuracy="elementwise",
           **like(torch.sub)),
    OpInfo("_foreach_mul",       cases=BINARY + LONG + BY_TENSOR + SCALE, dtypes=NUMBERS, accuracy="elementwise",
           **like(torch.mul)),
    OpInfo("_foreach_div",       cases=BINARY + LONG + BY_TENSOR,         dtypes=NUMBERS, accuracy="elementwise",
           **like(torch.div)),
    OpInfo("_foreach_pow",       cases=POWERS,          dtypes=NUMBERS, accuracy="elementwise", **like(torch.pow)),
    OpInfo("_foreach_maximum",   cases=BINARY + LONG + LONGEST, dtypes=REAL, **like(maximum)),
    OpInfo("_foreach_minimum",   cases=BINARY,          dtypes=REAL,    **like(minimum)),
    OpInfo("_foreach_clamp_min", cases=BINARY,          dtypes=REAL,    **like(torch.clamp_min)),
    OpInfo("_foreach_clamp_max", cases=BINARY,          dtypes=REAL,    **like(torch.clamp_max)),

    OpInfo("_foreach_addcmul",   cases=TERNARY + FUSED, dtypes=INEXACT, accuracy="elementwise",
           **like(addcmul, **ORDER)),
    OpInfo("_foreach_addcdiv",   cases=TERNARY + FUSED, dtypes=INEXACT, accuracy="elementwise",
           **like(addcdiv, **ORDER, sizes="on any device, autograd raises if the second divisor has one row")),
    OpInfo("_foreach_lerp",      cases=TERNARY + LERP,  dtypes=INEXACT, accuracy="elementwise",
           **like(torch.lerp, **ORDER)),
    OpInfo("_foreach_mm",        cases=MM,              dtypes=FLOATS,  accuracy="accumulated",
           **like(torch.mm, has_in_place=False)),

    OpInfo("_foreach_copy_",     cases=COPY,            dtypes=NUMBERS | BOOL, area="foreach", signed_zeros=True,
           op=copy, reference=copy_each, without=NO_SCALARS | MAY_NOT_FIT, may_lack=CONJUGATES),
    OpInfo("_foreach_add", variant="from_itself", cases=FROM_ITSELF, dtypes={SINGLE}, area="foreach",
           accuracy="elementwise", op=add_flipped, oracle=lambda x: x + x[::-1]),
]
# fmt: on
