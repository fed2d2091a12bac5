"""Ordinary operators at the shapes that language models give them: attention, the vocabulary, and the cache of keys."""

from functools import partial
from math import inf
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from opinfo import HALVES, Case, OpInfo, T

from ._products import MODEL_FLOATS
from ._sparing import BRAIN, SINGLE, as_written, once
from .attention import numpy_attention


def heads(batch: int, count: int, length: int, size: int) -> T:
    """As a projection leaves them: (batch, length, heads, size) in memory."""
    return T(batch, count, length, size, strides=(length * count * size, size, count * size, 1))


def cached(batch: int, count: int, length: int, size: int, room: int) -> T:
    """The filled part of a cache that has room for more."""
    return T(batch, count, length, size, strides=(count * room * size, room * size, size, 1))


def sees(queries: int, keys: int, window: int | None = None) -> T:
    """The queries are the last of the keys. Each sees itself and what came before, within a window."""
    age = np.arange(keys - queries, keys)[:, None] - np.arange(keys)
    return T(values=((age >= 0) & (age < (window or keys))).tolist(), dtype=torch.bool)


def padded(*lengths: int, masked: float | None = None) -> T:
    """Sequences that are padded on the left. `masked` asks for a mask that is added, with that value."""
    is_real = np.arange(max(lengths), 0, -1) <= np.array(lengths)[:, None, None, None]
    if masked is None:
        return T(values=is_real.tolist(), dtype=torch.bool)
    return T(values=np.where(is_real, 0, masked).tolist(), grad=False)


def slopes(*shape: int) -> T:
    return T(*shape, low=-4, high=0, grad=False)


LOWEST = torch.finfo(torch.float16).min

# fmt: off
# Query, key and value are (batch, heads, length, head size).
DECODE = [
    Case("grouped",        T(2, 8, 1, 64),  T(2, 2, 37, 64),          T(2, 2, 37, 64),          enable_gqa=True),
    Case("one_key_head",   T(1, 4, 1, 128), T(1, 1, 130, 128),        T(1, 1, 130, 128),        enable_gqa=True),
    Case("from_cache",     T(2, 2, 1, 96),  cached(2, 2, 19, 96, 32), cached(2, 2, 19, 96, 32)),
    Case("head_size_80",   T(1, 2, 1, 80),  heads(1, 2, 33, 80),      heads(1, 2, 33, 80),      scale=0.2),
    Case("head_size_256",  T(1, 2, 1, 256), T(1, 1, 17, 256),         T(1, 1, 17, 256),         enable_gqa=True),
    Case("padding_mask",   T(2, 4, 1, 64),  T(2, 2, 40, 64),          T(2, 2, 40, 64),          padded(40, 3),
         enable_gqa=True),
    Case("added_mask",     T(2, 2, 1, 64),  T(2, 2, 40, 64),          T(2, 2, 40, 64),
         padded(5, 40, masked=-inf)),
    Case("lowest_mask",    T(2, 2, 1, 64),  T(2, 2, 40, 64),          T(2, 2, 40, 64),
         padded(40, 7, masked=LOWEST)),
    Case("draft_of_4",     T(1, 4, 4, 64),  T(1, 2, 67, 64),          T(1, 2, 67, 64),          sees(4, 67),
         enable_gqa=True),
    # Kernels split long keys among blocks, and merge the blocks in a second pass.
    Case("keys_4099",      T(1, 2, 1, 64),  T(1, 1, 4099, 64),        T(1, 1, 4099, 64),        enable_gqa=True)
        .only(BRAIN),
    Case("keys_1031_mask", T(2, 1, 1, 64),  T(2, 1, 1031, 64),        T(2, 1, 1031, 64),        padded(1031, 9))
        .only(SINGLE, torch.float16),
]
PREFILL = [
    Case("causal",         heads(2, 2, 19, 64), heads(2, 2, 19, 64), heads(2, 2, 19, 64), is_causal=True),
    Case("causal_grouped", heads(1, 4, 33, 32), heads(1, 2, 33, 32), heads(1, 2, 33, 32), is_causal=True,
         enable_gqa=True),
    Case("causal_130",     T(1, 1, 130, 64),    T(1, 1, 130, 64),    T(1, 1, 130, 64),    is_causal=True).only(HALVES),
    Case("after_cache",    T(1, 2, 17, 32),     T(1, 2, 40, 32),     T(1, 2, 40, 32),     sees(17, 40)),
    Case("window",         T(1, 1, 72, 32),     T(1, 1, 72, 32),     T(1, 1, 72, 32),     sees(72, 72, window=5)),
    Case("padding_mask",   T(2, 2, 16, 32),     T(2, 2, 16, 32),     T(2, 2, 16, 32),     padded(16, 3)),
    Case("bias_per_head",  T(2, 2, 9, 32),      T(2, 2, 24, 32),     T(2, 2, 24, 32),     slopes(1, 2, 9, 24)),
]
ATTENTION = [
    *(row.replace(name=f"decode_{row.name}") for row in once(MODEL_FLOATS, DECODE)),
    *(as_written(row, MODEL_FLOATS).replace(name=f"prefill_{row.name}") for row in PREFILL),
    Case("decode_keys_131073", T(1, 2, 1, 64), T(1, 1, 131073, 64), T(1, 1, 131073, 64), enable_gqa=True)
        .only(MODEL_FLOATS).large(),
]
# For each kernel by name. Not all take a mask, grouped heads or float32.
EACH_KERNEL = [
    as_written(Case("causal",  heads(2, 2, 19, 64), heads(2, 2, 19, 64), heads(2, 2, 19, 64), is_causal=True),
               MODEL_FLOATS),
    as_written(Case("cross",   T(1, 2, 9, 32),      T(1, 2, 70, 32),     T(1, 2, 70, 32),     scale=0.25), BRAIN),
    as_written(Case("mask",    T(1, 2, 17, 32),     T(1, 2, 40, 32),     T(1, 2, 40, 32),     sees(17, 40)), HALVES),
    Case("decode_grouped",     T(2, 4, 1, 128),     T(2, 1, 133, 128),   T(2, 1, 133, 128),   enable_gqa=True)
        .only(MODEL_FLOATS).once(),
]


def tokens(*ids: int) -> T:
    return T(values=list(ids), dtype=torch.int64)


def logits(*shape: int) -> T:
    return T(*shape, low=-12, high=12)


# GPT-2 has 50,257 tokens, which is odd, and Llama 3 has 128,256, which is past 16 bits.
LINEAR = [
    Case("one_token",          T(1, 1, 8),          T(128256, 8)).only(BRAIN).once(),
    Case("three_tokens",       T(1, 3, 4),          T(50257, 4), T(50257)).only(SINGLE, torch.float16).once(),
    # The gradient of the input sums over the vocabulary.
    Case("input_gradient",     T(2, 50257),         T(3, 50257)).only(SINGLE, BRAIN).once(),
    Case("width_1024",         T(1, 2, 1024),       T(32000, 1024)).only(BRAIN).large(),
]
EMBEDDING = [
    as_written(Case("far_tokens", tokens(128255, 0, 65536, 32768, 128255, 65535), T(128256, 2)), SINGLE, BRAIN),
]
SOFTMAX = [
    as_written(Case("gpt2",    logits(2, 50257),    dim=-1), SINGLE),
    Case("llama3",             logits(1, 128256),   dim=-1).only(MODEL_FLOATS).once(),
    Case("to_float32",         logits(1, 50257),    dim=-1, dtype=SINGLE).only(HALVES).once(),
]
CROSS_ENTROPY = [
    as_written(Case("gpt2",    logits(3, 50257),    tokens(50256, -100, 32768)), SINGLE),
    Case("llama3",             logits(2, 128256),   tokens(128255, 65536), reduction="none").only(BRAIN).once(),
    Case("smoothed",           logits(2, 50257),    tokens(0, 50256), label_smoothing=0.125).only(SINGLE).once(),
]


def cache(*shape: int) -> T:
    return T(*shape, mutated=True)


# A cache is (batch, heads, room, head size). New keys come from a projection.
AT_POSITIONS = once(MODEL_FLOATS, [
    Case("one_token",          cache(2, 2, 33, 16),   tokens(32),         heads(2, 2, 1, 16)),
    Case("prompt",             cache(1, 3, 33, 16),   tokens(4, 5, 6),    heads(1, 3, 3, 16)),
    Case("ring",               cache(2, 2, 8, 16),    tokens(6, 7, 0, 1), heads(2, 2, 4, 16)),
    Case("room_4097",          cache(1, 2, 4097, 16), tokens(4096),       heads(1, 2, 1, 16)).only(BRAIN),
])
GENERATION = once(MODEL_FLOATS, [
    Case("three_tokens",       cache(2, 2, 9, 32), cache(2, 2, 9, 32), 5, T(3, 2, 2, 1, 32)),
])
# fmt: on


def attention_by(kernel: str, *args: Any, **kwargs: Any) -> Tensor:
    from torch.nn.attention import SDPBackend, sdpa_kernel  # which old releases lack

    with sdpa_kernel(getattr(SDPBackend, kernel)):
        return functional.scaled_dot_product_attention(*args, **kwargs)


def copy_at(keys: Tensor, positions: Tensor, new: Tensor) -> Tensor:
    return keys.index_copy_(2, positions, new)


def put_at(keys: Any, positions: Any, new: Any) -> Any:
    keys[:, :, positions] = new
    return keys


def generate(keys: Tensor, values: Tensor, filled: int, steps: Tensor) -> list[Tensor]:
    """Each step writes to the cache and reads it at once."""
    outputs = []
    for position, new in enumerate(steps, filled):
        keys[:, :, position : position + 1] = new
        values[:, :, position : position + 1] = -new
        seen = keys[:, :, : position + 1], values[:, :, : position + 1]
        outputs.append(functional.scaled_dot_product_attention(new / 4, *seen))
    return outputs


SDPA = "nn.functional.scaled_dot_product_attention"
AREA = "language_models"
SUMMED: dict[str, Any] = {"area": AREA, "accuracy": "accumulated"}
ATTENDING: dict[str, Any] = {**SUMMED, "dtypes": MODEL_FLOATS, "domain": (-2, 2)}
CHOSEN: dict[str, Any] = {
    **ATTENDING,
    "cases": EACH_KERNEL,
    "oracle": numpy_attention,
    "reference": functional.scaled_dot_product_attention,
    "may_lack": "No available kernel|No viable backend|No execution plans",
}

# fmt: off
RECORDS = [
    OpInfo(SDPA, variant="language_model", cases=ATTENTION,  oracle=numpy_attention,        **ATTENDING),
    OpInfo(SDPA, variant="generation",     cases=GENERATION, op=generate,                   **ATTENDING),
    OpInfo(SDPA, variant="math",           op=partial(attention_by, "MATH"),                **CHOSEN),
    OpInfo(SDPA, variant="flash",          op=partial(attention_by, "FLASH_ATTENTION"),     **CHOSEN),
    OpInfo(SDPA, variant="efficient",      op=partial(attention_by, "EFFICIENT_ATTENTION"), **CHOSEN),
    OpInfo(SDPA, variant="cudnn",          op=partial(attention_by, "CUDNN_ATTENTION"),     **CHOSEN),

    OpInfo("nn.functional.linear",        variant="vocabulary", cases=LINEAR,        dtypes=MODEL_FLOATS,    **SUMMED),
    OpInfo("softmax",                     variant="vocabulary", cases=SOFTMAX,       dtypes=MODEL_FLOATS,    **SUMMED),
    OpInfo("nn.functional.cross_entropy", variant="vocabulary", cases=CROSS_ENTROPY, dtypes={SINGLE, BRAIN}, **SUMMED),
    OpInfo("nn.functional.embedding",     variant="vocabulary", cases=EMBEDDING,     dtypes={SINGLE, BRAIN}, area=AREA,
           oracle=lambda ids, weight: weight[ids]),

    OpInfo("index_copy", variant="cache", cases=AT_POSITIONS, dtypes=MODEL_FLOATS, area=AREA,
           op=copy_at, oracle=put_at),
    OpInfo("index_put",  variant="cache", cases=AT_POSITIONS, dtypes=MODEL_FLOATS, area=AREA,
           op=put_at, oracle=put_at),
]
# fmt: on
