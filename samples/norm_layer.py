"""Normalisation within each sample, and the distances built on it."""

from math import inf

import torch

from opinfo import FLOATS, HALVES, Case, OpInfo, T

from ._dtypes import FULL_FLOATS, INEXACT, TILED
from ._normalising import group_norm, layer_norm, rms_norm
from ._reductions import DEGENERATE, NORM_LIMITS

F32 = torch.float32

# fmt: off
LAYER = [
    Case("affine",             T(2, 3, 7),       (7,), T(7), T(7)).exhaustive(),
    Case("plain",              T(5, 8),          (8,)),
    Case("weight_only",        T(3, 33),         (33,), T(33), eps=0.5),
    Case("bias_only",          T(3, 5),          (5,), None, T(5), eps=0.0),
    Case("three_dims",         T(2, 3, 2, 3),    (3, 2, 3), T(3, 2, 3), T(3, 2, 3)),
    Case("whole_input",        T(6),             (6,), T(6), T(6)),
    Case("5d",                 T(2, 2, 1, 3, 4), (3, 4)),
    Case("4d_last_dim",        T(2, 3, 2, 4),    (4,), T(4), T(4), eps=1e-12),
    Case("width_4100",         T(2, 4100),       (4100,), T(4100), T(4100)).only(TILED),
    Case("width_1",            T(4, 1),          (1,), T(1), T(1), eps=0.5),
    Case("float32_parameters", T(3, 7),          (7,), T(7, dtype=F32), T(7, dtype=F32)).only(HALVES),
    Case("empty_batch",        T(0, 4),          (4,), T(4), T(4)),
    Case("empty_width",        T(3, 0),          (0,)),
    Case("width_1025",         T(2, 1025),       (1025,), T(1025), T(1025), eps=0.1).only(TILED),
    Case("rows_1025",          T(1025, 8),       (8,), T(8), T(8)).only(TILED),
    Case("width_65540",        T(1, 65540),      (65540,)).only(torch.float16, F32),
    Case("rows_65537",         T(65537, 2),      (2,), T(2), eps=0.5).only(F32),
    Case("activations",        T(4097, 4096),    (4096,), T(4096), T(4096)).only(torch.float16, F32).large(),

    Case("wrong_shape",        T(2, 3),          (4,)).raises(RuntimeError),
    Case("wrong_weight",       T(2, 3),          (3,), T(4)).raises(RuntimeError),
    Case("wrong_bias",         T(2, 3),          (3,), T(3), T(1, 3)).raises(RuntimeError),
    Case("no_dims",            T(2, 3),          ()).raises(RuntimeError),
]
NATIVE_LAYER = [
    Case("affine",             T(2, 3, 7),       (7,), T(7), T(7), 1e-5).exhaustive(),
    Case("two_dims",           T(2, 3, 2, 5),    (2, 5), None, None, 0.5),
    Case("whole_input",        T(33),            (33,), None, T(33), 1e-5),
    Case("empty_batch",        T(0, 4),          (4,), T(4), None, 1e-5),

    Case("wrong_shape",        T(2, 3),          (2,), None, None, 1e-5).raises(RuntimeError),
]
# The default eps is the dtype's own epsilon, which float64 does not share, so it runs on inputs that dwarf it.
RMS = [
    Case("weight",             T(2, 3, 7),       (7,), T(7), eps=1e-6).exhaustive(),
    Case("default_eps",        T(5, 8, low=1, high=9), (8,)),
    Case("default_eps_matters", T(2, values=2**-12, grad=False), (2,)).gives([3**-0.5] * 2).only(F32),
    Case("5d_width_4",         T(2, 1, 2, 3, 4), (4,), T(4), eps=1e-5),
    Case("two_dims",           T(2, 3, 2, 5),    (2, 5), T(2, 5), eps=0.5),
    Case("whole_input",        T(33),            (33,), eps=1e-5),
    Case("square_overflows_half", T(2, 8, low=200, high=900), (8,), T(8), eps=1e-5).only(FLOATS),
    Case("empty_batch",        T(0, 4),          (4,), T(4), eps=1e-5),
    Case("width_1025",         T(2, 1025),       (1025,), T(1025), eps=1e-5).only(TILED),
    Case("width_32769",        T(1, 32769),      (32769,), T(32769), eps=1e-5).only(torch.float16, F32),

    Case("wrong_shape",        T(2, 3),          (4,)).raises(RuntimeError),
    Case("wrong_weight",       T(2, 3),          (3,), T(4)).raises(RuntimeError),
]
GROUP = [
    Case("affine",             T(2, 6, 2, 3),    2, T(6), T(6)).exhaustive(),
    Case("one_group",          T(2, 3, 5),       1, eps=0.5),
    Case("group_a_channel",    T(2, 3, 2, 3),    3, T(3)),
    Case("2d_bias",            T(3, 8),          2, None, T(8)),
    Case("5d",                 T(1, 4, 2, 1, 3), 2, T(4), T(4)),
    Case("4d_plain",           T(2, 4, 3, 3),    2),
    Case("one_pixel",          T(2, 16, 1, 1),   2, T(16), T(16), eps=1e-3),
    Case("float32_parameters", T(2, 4, 3),       2, T(4, dtype=F32), T(4, dtype=F32)).only(HALVES),
    Case("empty_batch",        T(0, 4, 3),       2, T(4), T(4)),
    Case("groups_33",          T(1, 66, 3),      33, T(66)),
    Case("plane_1089",         T(1, 2, 33, 33),  2, T(2), T(2)).only(TILED),
    Case("group_past_2_16",    T(1, 2, 182, 181), 1).only(torch.float16, F32),

    Case("groups_do_not_divide", T(2, 5, 3),     2).raises(RuntimeError),
    Case("wrong_weight",       T(2, 4, 3),       2, T(2)).raises(RuntimeError),
]
# The arguments after the bias: batch, channels, elements of a plane, groups, eps.
NATIVE_GROUP = [
    Case("affine",             T(2, 6, 5),       T(6), T(6), 2, 6, 5, 3, 1e-5).exhaustive(),
    Case("4d",                 T(2, 4, 2, 3),    None, None, 2, 4, 6, 2, 0.5),
]
LOCAL_RESPONSE = [
    Case("odd_size",           T(2, 5, 2, 3),    3, alpha=0.5).exhaustive().only(FULL_FLOATS),
    Case("even_size",          T(2, 5, 3),       4, alpha=0.3, beta=1.5, k=2.0),
    Case("size_past_channels", T(1, 2, 2, 1, 3), 5).only(FULL_FLOATS),
    Case("empty_batch",        T(0, 3, 4),       2),

    Case("2d",                 T(2, 3),          2).raises(ValueError),
]
NORMALIZE = [
    Case("default",            T(5, 7)).exhaustive(),
    Case("p_1_first_dim",      T(5, 3),          p=1, dim=0),
    Case("p_3_last_dim",       T(2, 3, 2, 5),    p=3, dim=-1),
    Case("p_inf",              T(3, 5),          p=inf, dim=1),
    Case("two_dims",           T(2, 3, 4),       dim=(0, 2)),
    Case("eps_wins",           T(9, 2),          eps=3.3),
    Case("0d",                 T(),              dim=0),
    Case("empty",              T(0, 3)),
    Case("width_1025",         T(2, 1025)).only(TILED),
]
COSINE = [
    Case("default",            T(5, 7),          T(5, 7)).exhaustive(),
    Case("broadcast",          T(3, 1, 5),       T(4, 5), dim=-1),
    Case("broadcast_along_dim", T(4, 3),         T(1, 3), dim=0),
    Case("eps_wins",           T(9, 2),          T(9, 2), eps=3.3),
    Case("empty_dim",          T(3, 0),          T(3, 0)),
    Case("width_1025",         T(1025),          T(1025), dim=0).only(TILED),

    Case("wrong_shape",        T(2, 3),          T(2, 4)).raises(RuntimeError),
]
PAIRWISE = [
    Case("default",            T(5, 7),          T(5, 7)).exhaustive(),
    Case("p_1_broadcast",      T(2, 3, 5),       T(5), p=1, eps=0.5, keepdim=True),
    Case("p_inf",              T(3, 5),          T(3, 5), p=inf),
    Case("p_3_vectors",        T(33),            T(33), p=3),
    Case("empty",              T(0, 3),          T(0, 3)),

    Case("wrong_shape",        T(2, 3),          T(2, 4)).raises(RuntimeError),
]

# `row.only` keeps out dtypes that an operator accepts by accident: in a shortcut, or in a composite's first steps.
RECORDS = [
    OpInfo("nn.functional.layer_norm",          cases=LAYER,        dtypes=FLOATS, accuracy="accumulated",
           may_refuse_mixed=True, oracle=layer_norm, without=DEGENERATE),
    OpInfo("native_layer_norm",                 cases=NATIVE_LAYER, dtypes=FLOATS, accuracy="accumulated",
           may_refuse_mixed=True, statistics=(1, 2), without=NORM_LIMITS),
    OpInfo("nn.functional.rms_norm",            cases=RMS,          dtypes=INEXACT, accuracy="accumulated",
           oracle=rms_norm, without=DEGENERATE),
    OpInfo("nn.functional.group_norm",          cases=GROUP,        dtypes=FLOATS, accuracy="accumulated",
           may_refuse_mixed=True, oracle=group_norm, without=DEGENERATE),
    OpInfo("native_group_norm",                 cases=NATIVE_GROUP, dtypes=FLOATS, accuracy="accumulated",
           may_refuse_mixed=True, statistics=(1, 2), without=NORM_LIMITS,
           # The CPU compares only the product of these sizes with the input.
           defined=lambda x, weight, bias, *sizes: {} if x.shape[:2] == sizes[:2] else None),
    OpInfo("nn.functional.local_response_norm", cases=[row.only(FLOATS) for row in LOCAL_RESPONSE], dtypes=FLOATS,
           accuracy="accumulated"),
    OpInfo("nn.functional.normalize",           cases=NORMALIZE,    dtypes=INEXACT, accuracy="accumulated"),
    # For parallel vectors the gradient is the difference of two equal terms.
    OpInfo("nn.functional.cosine_similarity",   cases=COSINE,       dtypes=FLOATS, accuracy="accumulated",
           cancels=True, without={"batches": "`dim` would name a new dimension of size 1, where vectors are parallel"}),
    OpInfo("nn.functional.pairwise_distance",   cases=[row.only(INEXACT) for row in PAIRWISE], dtypes=INEXACT,
           accuracy="accumulated"),
]
# fmt: on
