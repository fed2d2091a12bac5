"""Normalisation with running statistics: over the batch, and over each instance."""

from functools import partial
from typing import Any

import torch

from opinfo import FLOATS, HALVES, Case, OpInfo, T

from ._dtypes import TILED
from ._normalising import batch_norm, instance_norm
from ._reductions import NORM_LIMITS

# Running statistics, as evaluation reads them and as training updates them.
Mean = partial(T, grad=False)
Var = partial(T, low=0.25, high=4, grad=False)
NewMean = partial(Mean, mutated=True)
NewVar = partial(Var, mutated=True)
F32 = torch.float32

# fmt: off
BATCH = [
    Case("train",              T(2, 3, 2, 5),    NewMean(3), NewVar(3), T(3), T(3), training=True).exhaustive(),
    Case("eval",               T(2, 3, 2, 5),    Mean(3), Var(3), T(3), T(3)),
    Case("train_2d",           T(7, 5),          NewMean(5), NewVar(5), training=True, momentum=0.7, eps=0.5),
    Case("eval_2d_one_row",    T(1, 5),          Mean(5), Var(5), eps=0.5),
    Case("train_3d_weight",    T(3, 2, 5),       None, None, T(2), training=True),
    Case("eval_3d_bias",       T(3, 3, 3),       Mean(3), Var(3), None, T(3)),
    Case("train_5d_bias",      T(2, 3, 2, 1, 3), None, None, None, T(3), training=True),
    Case("eval_5d_weight",     T(1, 2, 3, 2, 3), Mean(2), Var(2), T(2)),
    Case("momentum_0",         T(5, 2),          NewMean(2), NewVar(2), training=True, momentum=0.0),
    Case("train_one_image",    T(1, 5, 3, 4),    NewMean(5), NewVar(5), T(5), T(5), training=True),
    Case("eval_one_pixel",     T(3, 33, 1, 1),   Mean(33), Var(33), T(33), T(33), eps=1e-3),
    Case("train_6d",           T(2, 2, 1, 2, 1, 3), NewMean(2), NewVar(2), T(2), T(2), training=True),
    Case("eval_empty_batch",   T(0, 3, 2, 2),    Mean(3), Var(3)),
    Case("momentum_1",         T(5, 1, 1, 1),    NewMean(1), NewVar(1), training=True, momentum=1.0),
    Case("eval_strided_variance", T(3, 2),       Mean(2), Var(2, layout="gaps")).only(F32),
    Case("eval_zero_variance", T(3, 2),          Mean(2), Var(values=[0, 1e-4])),
    Case("train_float32_parameters", T(2, 3, 2, 3), NewMean(3, dtype=F32), NewVar(3, dtype=F32),
         T(3, dtype=F32), T(3, dtype=F32), training=True).only(HALVES),
    Case("eval_float32_parameters",  T(2, 3, 4), Mean(3, dtype=F32),
         Var(3, dtype=F32), T(3, dtype=F32), T(3, dtype=F32)).only(HALVES),
    Case("empty_batch",        T(0, 3, 2),       NewMean(3), NewVar(3), T(3), T(3), training=True),
    Case("batch_1025",         T(1025, 2),       NewMean(2), NewVar(2), training=True).only(TILED),
    Case("channels_1025",      T(3, 1025),       None, None, T(1025), training=True).only(TILED),
    Case("plane_past_2_16",    T(1, 1, 257, 257), NewMean(1), NewVar(1), training=True).only(torch.float16, F32),
    Case("eval_batch_65537",   T(65537, 1),      Mean(1), Var(1)).only(F32),

    Case("one_value_a_channel", T(1, 3),         None, None, training=True).raises(ValueError),
    Case("eval_without_statistics", T(2, 3),     None, None).raises(RuntimeError),
    Case("wrong_statistics",   T(2, 3),          Mean(2), Var(2)).raises(RuntimeError),
    Case("wrong_weight",       T(2, 3),          None, None, T(4), training=True).raises(RuntimeError),
]
# The arguments: input, weight, bias, running_mean, running_var, training, momentum, eps.
NATIVE = [
    Case("train",              T(3, 2, 5),       T(2), T(2), NewMean(2), NewVar(2), True, 0.3, 1e-3).exhaustive(),
    Case("train_4d",           T(2, 3, 2, 3),    None, None, NewMean(3), NewVar(3), True, 0.1, 0.5),
    Case("eval",               T(4, 3),          T(3), None, Mean(3), Var(3), False, 0.1, 1e-5),
]
WITHOUT_STATISTICS = [
    Case("no_statistics",      T(3, 2, 5),       T(2), T(2), True, 0.1, 1e-5),
]
ALWAYS_TRAINING = [
    Case("3d",                 T(3, 2, 5),       T(2), T(2), NewMean(2), NewVar(2), 0.3, 1e-3).exhaustive(),
    Case("4d",                 T(2, 3, 2, 3),    None, None, NewMean(3), NewVar(3), 0.1, 0.5),
]
NEVER_TRAINING = [
    Case("3d",                 T(3, 2, 5),       T(2), T(2), Mean(2), Var(2), 0.1, 1e-3).exhaustive(),
    Case("4d",                 T(2, 3, 2, 3),    None, None, Mean(3), Var(3), 0.1, 0.5),
]
INSTANCE = [
    Case("affine",             T(2, 3, 2, 5),    weight=T(3), bias=T(3)).exhaustive(),
    Case("3d",                 T(2, 3, 7),       eps=0.5),
    Case("5d_weight",          T(1, 2, 3, 2, 3), weight=T(2)),
    Case("updates",            T(3, 2, 5),       NewMean(2), NewVar(2), momentum=0.7),
    Case("running",            T(2, 3, 4),       Mean(3), Var(3), bias=T(3), use_input_stats=False),
    Case("plane_1089",         T(1, 2, 33, 33)).only(TILED),

    Case("one_value_a_plane",  T(2, 3, 1)).raises(ValueError),
    Case("wrong_weight",       T(2, 3, 4),       weight=T(2)).raises(RuntimeError),
]
# fmt: on


def one_for_each_channel(x: torch.Tensor, *args: Any) -> dict[int, torch.Tensor] | None:
    """These operators leave it to `batch_norm` to check the sizes, and read and write past a vector that is short."""
    vectors = (each for each in args if isinstance(each, torch.Tensor))
    return {} if x.dim() > 1 and x.numel() and all(each.shape == x.shape[1:2] for each in vectors) else None


def with_update(*args: Any) -> Any:
    """The fourth output is the backend's own scratch space."""
    return torch.ops.aten._batch_norm_with_update(*args)[:3]


# fmt: off
RECORDS = [
    OpInfo("nn.functional.batch_norm",             cases=BATCH, dtypes=FLOATS, accuracy="accumulated",
           without=NORM_LIMITS, oracle=batch_norm),
    OpInfo("nn.functional.instance_norm",          cases=INSTANCE, dtypes=FLOATS, accuracy="accumulated",
           without=NORM_LIMITS, oracle=instance_norm),
    OpInfo("native_batch_norm",                    cases=NATIVE, dtypes=FLOATS, accuracy="accumulated",
           statistics=(1, 2), without=NORM_LIMITS, defined=one_for_each_channel),
    OpInfo("_native_batch_norm_legit",             cases=NATIVE + WITHOUT_STATISTICS,
           dtypes=FLOATS, accuracy="accumulated", statistics=(1, 2), without=NORM_LIMITS, defined=one_for_each_channel),
    OpInfo("_native_batch_norm_legit_no_training", cases=NEVER_TRAINING, dtypes=FLOATS, accuracy="accumulated",
           statistics=(1, 2), defined=one_for_each_channel),
    OpInfo("_batch_norm_with_update",              cases=ALWAYS_TRAINING, dtypes=FLOATS, accuracy="accumulated",
           op=with_update, statistics=(1, 2), without=NORM_LIMITS, defined=one_for_each_channel),
]
# fmt: on
