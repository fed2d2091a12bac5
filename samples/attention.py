"""Scaled dot-product attention, and the multi-head layer around it."""

from math import inf
from typing import Any

import numpy as np
import torch

from opinfo import FLOATS, HALVES, Case, OpInfo, T

from ._products import MODEL_FLOATS, other

MASKED_NAN = "a kernel may skip what is masked, or multiply it by 0"


def mask(*shape: int) -> T:
    return T(*shape, dtype=torch.bool)


def bias(*shape: int, dtype: torch.dtype | None = None) -> T:
    """Fused kernels step aside for a mask that requires grad."""
    return T(*shape, low=-2, high=2, dtype=dtype, grad=False)


def large(*shape: int) -> T:
    """Two of these overflow exp, and float16 too unless their product is scaled first."""
    return T(*shape, low=24, high=48, grad=False)


ROW_MASKED = T(values=[[True, False, True], [False, False, False]], dtype=torch.bool)
ROW_AT_MINUS_INF = T(values=[[0, -inf, 1], [-inf, -inf, -inf]], grad=False)
LEFT_PADDED = T(1, 1, 1, 1025, values=[False] * 600 + [True] * 425, dtype=torch.bool)

# fmt: off
# Query, key and value are (batch, heads, length, head size).
ATTENTION = [
    Case("plain",              T(2, 3, 4, 8),      T(2, 3, 5, 8),      T(2, 3, 5, 8)).exhaustive(),
    Case("2d",                 T(3, 5),            T(4, 5),            T(4, 5)),
    Case("3d_scale",           T(2, 3, 4),         T(2, 5, 4),         T(2, 5, 4),        scale=0.3),
    Case("5d",                 T(2, 2, 2, 3, 4),   T(2, 2, 2, 2, 4),   T(2, 2, 2, 2, 4)),
    Case("value_size",         T(1, 2, 3, 8),      T(1, 2, 5, 8),      T(1, 2, 5, 3)),
    Case("negative_scale",     T(1, 2, 3, 7),      T(1, 2, 3, 7),      T(1, 2, 3, 7),     scale=-0.5),
    Case("batch_broadcast",    T(2, 2, 3, 4),      T(1, 1, 5, 4),      T(1, 1, 5, 4)),
    Case("one_key",            T(2, 1, 3, 4),      T(2, 1, 1, 4),      T(2, 1, 1, 4),     scale=0.0),
    Case("grouped",            T(2, 6, 3, 4),      T(2, 2, 5, 4),      T(2, 2, 5, 4),     enable_gqa=True),
    Case("batch_0",            T(0, 2, 3, 4),      T(0, 2, 5, 4),      T(0, 2, 5, 4)),
    Case("queries_0",          T(1, 2, 0, 4),      T(1, 2, 5, 4),      T(1, 2, 5, 4)),
    Case("keys_0",             T(1, 2, 3, 4),      T(1, 2, 0, 4),      T(1, 2, 0, 4)),
    Case("large_scores",       large(1, 2, 3, 64), large(1, 2, 5, 64), T(1, 2, 5, 64, grad=False)),
    Case("drop_everything",    T(1, 2, 3, 4),      T(1, 2, 5, 4),      T(1, 2, 5, 4),     dropout_p=1.0)
        .without("nan", reason=MASKED_NAN),

    Case("causal",             T(1, 2, 5, 32),     T(1, 2, 5, 32),     T(1, 2, 5, 32),    is_causal=True)
        .without("nan", reason=MASKED_NAN),
    Case("causal_few_keys",    T(2, 5, 4),         T(2, 3, 4),         T(2, 3, 4),        is_causal=True)
        .without("nan", reason=MASKED_NAN),
    Case("causal_many_keys",   T(1, 4, 2, 64),     T(1, 2, 5, 64),     T(1, 2, 5, 64),    is_causal=True,
         enable_gqa=True, scale=0.2).without("nan", reason=MASKED_NAN),
    Case("bool_mask",          T(2, 2, 3, 4),      T(2, 2, 5, 4),      T(2, 2, 5, 4),     mask(2, 2, 3, 5))
        .without("nan", reason=MASKED_NAN),
    Case("padding_mask",       T(2, 2, 3, 64),     T(2, 2, 5, 64),     T(2, 2, 5, 64),    mask(2, 1, 1, 5))
        .without("nan", reason=MASKED_NAN),
    Case("5d_mask",            T(2, 3, 2, 2, 4),   T(2, 3, 2, 3, 4),   T(2, 3, 2, 3, 4),  mask(3, 1, 2, 3))
        .without("nan", reason=MASKED_NAN),
    Case("row_masked",         T(1, 2, 2, 4),      T(1, 2, 3, 4),      T(1, 2, 3, 4),     ROW_MASKED)
        .without("nan", reason=MASKED_NAN),
    Case("row_at_minus_inf",   T(2, 2, 4),         T(2, 3, 4),         T(2, 3, 4),        ROW_AT_MINUS_INF)
        .without("nan", reason=MASKED_NAN),
    Case("float_mask",         T(2, 4, 1, 64),     T(2, 2, 3, 64),     T(2, 2, 3, 64),    bias(1, 4, 1, 3),
         enable_gqa=True),
    Case("learned_mask",       T(2, 2, 3, 4),      T(2, 2, 5, 4),      T(2, 2, 5, 4), attn_mask=T(2, 3, 5), scale=0.3),
    Case("float32_mask",       T(1, 2, 3, 4),      T(1, 2, 5, 4),      T(1, 2, 5, 4),
         bias(3, 1, dtype=torch.float32)).only(HALVES),

    Case("head_size_128",      T(1, 2, 1, 128),    T(1, 2, 9, 128),    T(1, 2, 9, 128)),
    Case("head_size_257",      T(1, 1, 2, 257),    T(1, 1, 3, 257),    T(1, 1, 3, 257)),
    Case("lengths_past_32",    T(1, 2, 33, 64),    T(1, 2, 35, 64),    T(1, 2, 35, 64)),
    Case("causal_513",         T(1, 1, 513, 3),    T(1, 1, 65, 3),     T(1, 1, 65, 3),    is_causal=True)
        .only(MODEL_FLOATS).without("nan", reason=MASKED_NAN),
    Case("keys_4097",          T(1, 2, 2, 2),      T(1, 1, 4097, 2),   T(1, 1, 4097, 2),  enable_gqa=True),
    Case("decode_1025",        T(1, 2, 1, 64),     T(1, 2, 1025, 64),  T(1, 2, 1025, 64), LEFT_PADDED)
        .only(MODEL_FLOATS).without("nan", reason=MASKED_NAN),
    Case("prefill_4097",       T(1, 2, 4097, 64),  T(1, 2, 4097, 64),  T(1, 2, 4097, 64), is_causal=True)
        .only(MODEL_FLOATS).large().without("nan", reason=MASKED_NAN),

    Case("head_size_mismatch", T(1, 2, 3, 4),      T(1, 2, 5, 6),      T(1, 2, 5, 6)).raises(RuntimeError),
    Case("heads_mismatch",     T(1, 4, 3, 4),      T(1, 2, 5, 4),      T(1, 2, 5, 4)).raises(RuntimeError),
    Case("uneven_groups",      T(1, 3, 3, 4),      T(1, 2, 5, 4),      T(1, 2, 5, 4),     enable_gqa=True)
        .raises(RuntimeError),
    Case("mask_mismatch",      T(1, 2, 3, 4),      T(1, 2, 5, 4),      T(1, 2, 5, 4), mask(5, 3)).raises(RuntimeError),
    Case("mixed",              T(1, 2, 3, 4),      T(1, 2, 5, 4),      other(1, 2, 5, 4)).raises(RuntimeError),
]
# fmt: on


def numpy_attention(query: Any, key: Any, value: Any, attn_mask: Any = None, **options: Any) -> Any:
    if options.get("enable_gqa"):
        key, value = (x.repeat(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = query @ key.swapaxes(-1, -2) * options.get("scale", query.shape[-1] ** -0.5)
    if options.get("is_causal"):
        attn_mask = np.tri(*scores.shape[-2:], dtype=bool)
    if attn_mask is not None:
        scores = np.where(attn_mask, scores, -inf) if attn_mask.dtype == bool else scores + attn_mask
    # A query that may see no key gives zeros.
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=np.finfo(float).min))
    return weights @ value / np.maximum(weights.sum(-1, keepdims=True), 1) * (options.get("dropout_p") != 1)


PADDING = T(values=[[False, False, True], [False, False, False]], dtype=torch.bool)

# fmt: off
# Two heads over 4 features. Inputs are (length, batch, features).
MULTI_HEAD = [
    Case("batch",           T(2, 2, 4), T(3, 2, 4), T(3, 2, 4), 4, 2,
         in_proj_weight=T(12, 4), in_proj_bias=T(12), bias_k=None, bias_v=None, add_zero_attn=False,
         dropout_p=0.0, out_proj_weight=T(4, 4), out_proj_bias=T(4),
         key_padding_mask=PADDING),
    Case("unbatched",       T(2, 4),    T(3, 4),    T(3, 4),    4, 2,
         in_proj_weight=T(12, 4), in_proj_bias=T(12), bias_k=None, bias_v=None, add_zero_attn=False,
         dropout_p=0.0, out_proj_weight=T(4, 4), out_proj_bias=T(4),
         attn_mask=bias(2, 3), need_weights=False).exhaustive(),
    Case("own_projections", T(2, 1, 4), T(3, 1, 3), T(3, 1, 5), 4, 2,
         in_proj_weight=None, in_proj_bias=T(12), bias_k=T(1, 1, 4), bias_v=T(1, 1, 4), add_zero_attn=True,
         dropout_p=0.0, out_proj_weight=T(4, 4), out_proj_bias=T(4),
         use_separate_proj_weight=True, q_proj_weight=T(4, 4), k_proj_weight=T(4, 3), v_proj_weight=T(4, 5),
         average_attn_weights=False),
]
# fmt: on

RECORDS = [
    OpInfo(
        "nn.functional.scaled_dot_product_attention",
        cases=ATTENTION,
        dtypes=FLOATS,
        accuracy="accumulated",
        domain=(-2, 2),  # so that no one key takes all the weight
        oracle=numpy_attention,
        without={
            "inf": "a kernel may scale before or after the product, and rescales as its running maximum grows",
            "scaled": "the gradient of a saturated softmax is all cancellation; large_scores checks the values",
        },
    ),
    OpInfo(
        "nn.functional.multi_head_attention_forward",
        cases=MULTI_HEAD,
        dtypes=FLOATS,
        accuracy="accumulated",
        domain=(-1, 1),
        without={"values": "three products in a row turn large values into ties between keys"},
    ),
]
