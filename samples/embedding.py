"""Looking up rows of a table, alone or in bags, and one-hot vectors."""

from typing import Any

import numpy as np
import torch

from opinfo import FLOATS, Case, OpInfo, T

from ._dtypes import INEXACT, TILED

TIED = "PyTorch does not say which row wins a tie, or whether NaN does"


def below(limit: int, *shape: int, dtype: torch.dtype = torch.int64) -> T:
    return T(*shape, low=0, high=limit, dtype=dtype)


def at(*values: int, dtype: torch.dtype = torch.int64) -> T:
    return T(values=values, dtype=dtype)


def renormed(*shape: int) -> T:
    """Values that leave some rows under the `max_norm` of the rows below, and put some over it."""
    return T(*shape, mutated=True)


# fmt: off
EMBEDDING = [
    Case("tokens",             below(7, 2, 5),                    T(7, 5)).exhaustive(),
    Case("0d",                 below(7),                          T(7, 3)),
    Case("int32",              below(5, 9, dtype=torch.int32),    T(5, 4)),
    Case("4d",                 below(5, 2, 3, 2, 2),              T(5, 3)),
    Case("5d",                 below(5, 2, 2, 1, 2, 2),           T(5, 2)),
    Case("one_feature",        below(5, 2, 3),                    T(5, 1)),
    Case("one_row",            below(1, 33),                      T(1, 3)),
    Case("no_tokens",          below(5, 2, 0),                    T(5, 3)),
    Case("no_features",        below(5, 3),                       T(5, 0)),
    Case("padding",            at(0, 2, 0, 4, 2),                 T(5, 3),     padding_idx=0),
    Case("negative_padding",   below(4, 2, 5),                    T(4, 3),     padding_idx=-1),
    Case("by_frequency",       at(3, 1, 3, 3, 0, 1),              T(5, 3),     scale_grad_by_freq=True),
    Case("padded_frequency",   below(4, 3, 5, dtype=torch.int32), T(4, 3),     padding_idx=2, scale_grad_by_freq=True),
    Case("sparse_gradient",    below(5, 4),                       T(5, 3, grad=False), sparse=True),
    Case("features_1025",      at(2, 0, 2),                       T(3, 1025)),
    Case("tokens_4097",        below(33, 4097),                   T(33, 3),    padding_idx=1, scale_grad_by_freq=True),
    Case("tokens_65537",       below(1025, 65537),                T(1025, 1)).only(TILED),
    Case("rows_65537",         at(65536, 0, 32768, 2049),         T(65537, 2)).only(TILED),
    Case("table_past_2_31",    at(2**21, 0),                      T(2**21 + 1, 1024)).only(torch.uint8).large(),

    Case("index_too_high",     at(0, 5),                          T(5, 3)).raises(IndexError),
    Case("negative_index",     at(-1, 2),                         T(5, 3)).raises(IndexError),
    Case("float_index",        below(5, 2, dtype=torch.float32),  T(5, 3)).raises(RuntimeError),
    Case("1d_weight",          at(0, 1),                          T(5)).raises(RuntimeError),
]

# The rows that are looked up are rescaled in the weight itself, once each.
MAX_NORM = [
    Case("repeated",           at(3, 1, 3, 0, 5),                 renormed(7, 3),  max_norm=4.0).exhaustive(),
    Case("norm_1",             below(7, 2, 2, dtype=torch.int32), renormed(7, 3),  max_norm=6.0, norm_type=1.0),
    Case("norm_3_padding",     at(0, 2),                          renormed(3, 67), 0, max_norm=1.0, norm_type=3.0),
    Case("norm_inf",           below(7, 5),                       renormed(7, 2),  max_norm=2.5, norm_type=np.inf),
]

# The offsets are where each bag starts; a matrix of indices has a bag in each row.
BAGS = [
    Case("mean",             below(5, 7),       T(5, 3),        at(0, 2, 3)).exhaustive(),
    Case("sum_empty_bags",   below(5, 6),       T(5, 4),        at(0, 0, 4, 6), mode="sum"),
    Case("mean_empty_bags",  below(5, 6),       T(5, 3),        at(0, 2, 2, 6), mode="mean", include_last_offset=True),
    Case("max_empty_bags",   below(5, 6),       T(5, 3),        at(0, 2, 2),    mode="max")
        .without("nan", "expanded", reason=TIED),
    Case("matrix_max",       below(7, 3, 2),    T(7, 5),                        mode="max", padding_idx=-1)
        .without("nan", "expanded", reason=TIED),
    Case("matrix_weighted",  below(5, 2, 3),    T(5, 3),                        mode="sum", per_sample_weights=T(2, 3)),
    Case("weighted_padding", below(4, 7),       T(4, 3),        at(0, 3, 7),    mode="sum", per_sample_weights=T(7),
         padding_idx=1, include_last_offset=True),
    Case("only_padding",     at(2, 2, 0, 2, 1), T(4, 3),        at(0, 2),       mode="mean", padding_idx=2),
    Case("int32",            below(5, 6, dtype=torch.int32), T(5, 33), at(0, 4, dtype=torch.int32), mode="sum"),
    # Only the highest index repeats: after a repeated one, the CPU divides by the wrong count.
    Case("by_frequency",     at(3, 1, 3, 3, 0), T(5, 3),        at(0, 4),       mode="sum", scale_grad_by_freq=True),
    Case("max_norm",         below(7, 2, 2),    renormed(7, 3),                 max_norm=6.0, norm_type=1.0)
        .without("nan", "inf", reason="a row without a finite norm has no rescaling"),
    Case("no_indices",       below(5, 0),       T(5, 3),        at(0, 0),       mode="sum"),
    Case("bag_1025",         below(9, 1, 1025), T(9, 2)),
    Case("bags_1025",        below(9, 1025, 2), T(9, 2),                        mode="sum"),
    Case("features_1025",    at(2, 0, 1),       T(3, 1025),     at(0, 1),       mode="max")
        .without("nan", "expanded", reason=TIED),

    Case("index_too_high",   at(0, 5),          T(5, 3),        at(0), mode="sum").raises(RuntimeError, IndexError),
    Case("negative_index",   at(0, -1),         T(5, 3),        at(0),          mode="max")
        .raises(RuntimeError, IndexError).without("nan", "expanded", reason=TIED),
    Case("first_offset",     at(0, 1),          T(5, 3),        at(1)).raises(RuntimeError, IndexError),
    Case("offset_past_end",  at(0, 1),          T(5, 3),        at(0, 3)).raises(RuntimeError),
]

ONE_HOT = [
    Case("inferred",           T(7, low=0, high=5)).exhaustive(),
    Case("0d",                 T(low=0, high=3),          num_classes=3),
    Case("4d",                 T(2, 3, 2, 2, low=0, high=3), num_classes=5),
    Case("empty",              T(0, 2),                   num_classes=3),
    Case("classes_1025",       T(values=[1024, 0, 512]),  num_classes=1025),
    Case("class_too_high",     T(values=[0, 3]),          num_classes=3).raises(RuntimeError, IndexError),
    Case("negative_class",     T(values=[-1, 1]),         num_classes=3).raises(RuntimeError, IndexError),
    Case("nothing_to_infer",   T(0)).raises(RuntimeError),
]
# fmt: on


def numpy_one_hot(x: Any, num_classes: int | None = None) -> Any:
    return x[..., None] == np.arange(num_classes or x.max() + 1)


def bag_members(indices: torch.Tensor, weight: torch.Tensor, offsets: Any = None, **options: Any) -> Any:
    """For each feature of each bag, the places in the weight that its maximum is taken over."""
    if options.get("mode") != "max":
        return None
    if offsets is not None:
        bag_of = torch.bucketize(torch.arange(len(indices)), offsets, right=True) - 1
        indices = indices.where(bag_of == torch.arange(len(offsets))[:, None], -1)
    if "padding_idx" in options:
        indices = indices.where(indices != options["padding_idx"] % len(weight), -1)
    return indices[:, None] * weight.shape[1] + torch.arange(weight.shape[1])[:, None]


RECORDS = [
    OpInfo("nn.functional.embedding", cases=EMBEDDING, oracle=lambda i, weight, **_: weight[i], signed_zeros=True),
    OpInfo(
        "nn.functional.embedding",
        variant="max_norm",
        cases=MAX_NORM,
        dtypes=INEXACT,
        accuracy="accumulated",
        without=dict.fromkeys(["nan", "inf"], "a row without a finite norm has no rescaling"),
    ),
    OpInfo(
        "nn.functional.embedding_bag",
        cases=BAGS,
        dtypes=FLOATS,
        accuracy="accumulated",
        picks_from=bag_members,
        without={"arguments": "the CPU, which would be the reference, is wrong under `scale_grad_by_freq`"},
    ),
    OpInfo("nn.functional.one_hot", cases=ONE_HOT, dtypes={torch.int64}, oracle=numpy_one_hot),
]
