"""Losses whose targets are classes."""

from functools import partial
from typing import Any

import torch

from opinfo import FLOATS, Case, OpInfo, T

from . import _losses
from ._dtypes import FULL_FLOATS, TILED

Label = partial(T, dtype=torch.int64, low=0)
Weight = partial(T, low=0.25, high=3, grad=False)
Probability = partial(T, low=0, high=1)
LogProbability = partial(T, make=lambda x: x.log_softmax(-1))
SOME_IGNORED = Label(values=[2, -100, 0, 3, -100])


def labels_exist(logs: torch.Tensor, targets: torch.Tensor, *_: Any, **__: Any) -> dict[int, torch.Tensor] | None:
    """The CPU's `ctc_loss` does not check it, and reads past the row."""
    return None if logs.dim() and (targets >= logs.shape[-1]).any() else {}


# fmt: off
# The rows that nll_loss and cross_entropy share.
CLASSES = [
    Case("mean",                 T(5, 7),          Label(5, high=7)).exhaustive(),
    Case("weighted_sum",         T(5, 3),          Label(5, high=3), Weight(3), reduction="sum"),
    Case("default_ignored",      T(5, 4),          SOME_IGNORED),
    Case("weighted_ignored",     T(7, 3),          Label(7, high=3), Weight(3), ignore_index=1),
    Case("weighted_ignored_none", T(5, 4),         SOME_IGNORED, Weight(4), reduction="none"),
    Case("ignored_past_classes", T(3, 4),          Label(values=[1, 255, 3]), ignore_index=255, reduction="sum"),
    Case("all_ignored",          T(3, 4),          Label(values=[2, 2, 2]), ignore_index=2),
    Case("zero_weights",         T(3, 3),          Label(values=[0, 2, 0]), Weight(values=[0, 1, 0])),
    Case("unbatched",            T(5),             Label(values=3), Weight(5), reduction="none"),
    Case("unbatched_weighted_mean", T(5),          Label(values=3), Weight(5)),
    Case("unbatched_ignored",    T(5),             Label(values=3), ignore_index=3, reduction="sum"),
    Case("ignored_minus_1",      T(4, 33),         Label(values=[32, -1, 0, 17]), Weight(33), ignore_index=-1),
    Case("4d_weighted_none",     T(2, 3, 2, 3),    Label(2, 2, 3, high=3), Weight(3), reduction="none"),
    Case("4d_channels_last",     T(1, 3, 2, 2, layout="channels_last"), Label(1, 2, 2, high=3)).only(torch.float32),
    Case("4d_all_ignored",       T(1, 2, 2, 2),    Label(1, 2, 2, values=-100)),
    Case("byte_targets",         T(5, 4),          Label(5, high=4, dtype=torch.uint8)),
    Case("3d_none",              T(2, 3, 5),       Label(2, 5, high=3), ignore_index=0, reduction="none"),
    Case("4d_weighted_ignored",  T(2, 3, 2, 5),    Label(2, 2, 5, high=3), Weight(3), ignore_index=2),
    Case("5d_sum",               T(2, 3, 2, 1, 3), Label(2, 2, 1, 3, high=3), reduction="sum"),
    Case("empty_batch",          T(0, 3),          Label(0)),
    Case("empty_plane_sum",      T(2, 3, 0, 2),    Label(2, 0, 2), reduction="sum"),
    Case("batch_1025",           T(1025, 3),       Label(1025, high=3), Weight(3)).only(TILED),
    Case("plane_1089",           T(1, 2, 33, 33),  Label(1, 33, 33, high=2)).only(TILED),
    Case("classes_65537",        T(2, 65537),      Label(values=[65536, 2049])).only(torch.float16, torch.float32),
    Case("batch_65537",          T(65537, 2),      Label(65537, high=2)).only(torch.float32),

    Case("target_too_high",      T(2, 3),          Label(values=[0, 3])).raises(IndexError),
    Case("negative_target",      T(2, 3),          Label(values=[-1, 0]), reduction="none").raises(IndexError),
    Case("4d_target_too_high",   T(1, 3, 1, 2),    Label(values=[[[0, 3]]])).raises(IndexError),
    Case("wrong_batch",          T(2, 3),          Label(3, high=3)).raises(ValueError),
    Case("wrong_weight",         T(2, 3),          Label(2, high=3), Weight(4)).raises(RuntimeError),
    Case("int32_targets",        T(2, 3),          Label(2, high=3, dtype=torch.int32)).raises(RuntimeError),
]
CROSS_ENTROPY = [
    Case("smoothed",             T(5, 4),          Label(5, high=4), label_smoothing=0.2),
    Case("smoothed_weighted_ignored", T(5, 4),     SOME_IGNORED, Weight(4), label_smoothing=0.3),
    Case("smoothed_fully_3d",    T(2, 3, 4),       Label(2, 4, high=3),
         ignore_index=1, reduction="none", label_smoothing=1.0),
    Case("probabilities",        T(5, 4),          Probability(5, 4)),
    Case("probabilities_weighted_smoothed", T(2, 3, 4), Probability(2, 3, 4), Weight(3),
         reduction="none", label_smoothing=0.2),
    Case("masked_classes",       T(values=[[1, -float("inf"), 2], [-float("inf"), 0.5, -1]]), Label(values=[0, 2])),
    Case("one_class",            T(3, 1),          Label(3, high=1)),
    Case("vocabulary",           T(513, 50257),    Label(513, high=50257)).only(torch.bfloat16, torch.float32).large(),

    Case("smoothing_past_1",     T(2, 3),          Label(2, high=3), label_smoothing=1.5).raises(RuntimeError),
    Case("probabilities_ignored", T(2, 3),         Probability(2, 3), ignore_index=1).raises(RuntimeError),
]
LINEAR_CROSS_ENTROPY = [
    Case("mean",                 T(5, 3),          T(4, 3), Label(5, high=4)).exhaustive(),
    Case("every_argument",       T(5, 3),          T(4, 3), Label(5, high=4),
         linear_bias=T(4), weight=Weight(4), reduction="none", ignore_index=1, label_smoothing=0.2),
    Case("probabilities",        T(5, 3),          T(4, 3), Probability(5, 4), reduction="sum"),
]
MULTI_MARGIN = [
    Case("mean",                 T(5, 7),          Label(5, high=7)).exhaustive(),
    Case("every_argument",       T(5, 4),          Label(5, high=4),
         p=2, margin=0.3, weight=Weight(4), reduction="none"),
    Case("unbatched_sum",        T(33),            Label(values=32), margin=2.1, reduction="sum"),
    Case("empty_batch",          T(0, 3),          Label(0), reduction="sum").gives(0),

    Case("target_too_high",      T(2, 3),          Label(values=[0, 3])).raises(RuntimeError),
    Case("p_3",                  T(2, 3),          Label(2, high=3), p=3).raises(ValueError),
]
# A row of targets ends at its first -1.
MULTILABEL_MARGIN = [
    Case("mean", T(3, 4), Label(values=[[3, 0, -1, 1], [-1, 2, 1, 0], [0, 1, 2, 3]])).exhaustive(),
    Case("repeated_none",        T(2, 4),          Label(values=[[1, 1, -1, 0], [2, -1, -1, -1]]), reduction="none"),
    Case("unbatched_sum",        T(5),             Label(values=[4, 1, -1, 0, 0]), reduction="sum"),

    Case("target_too_high",      T(1, 3),          Label(values=[[3, -1, 0]])).raises(RuntimeError),
]
CTC = [
    Case("mean", LogProbability(6, 2, 4), Label(values=[[1, 2, 2], [3, 1, 0]]), (6, 5), (3, 2)).exhaustive(),
    Case("tensor_lengths",       LogProbability(6, 2, 4), Label(values=[[1, 2, 2], [3, 1, 0]]),
         Label(values=[6, 4]), Label(values=[3, 2]), reduction="none"),
    Case("joined_int32_targets", LogProbability(5, 2, 4), Label(values=[0, 2, 1], dtype=torch.int32), (5, 5), (2, 1),
         blank=3, reduction="sum"),
    Case("unbatched",            LogProbability(5, 3),    Label(values=[2, 1]), Label(values=5), Label(values=2)),
    Case("empty_target",         LogProbability(4, 2, 3), Label(values=[[1], [2]]), (4, 3), (0, 1)),
    Case("impossible",           LogProbability(2, 2, 3, grad=False), Label(values=[[1, 1], [1, 2]]), (2, 2), (2, 2),
         reduction="none"),
    Case("impossible_zeroed",    LogProbability(2, 2, 3), Label(values=[[1, 1], [1, 2]]), (2, 2), (2, 2),
         zero_infinity=True),
    Case("target_33",            LogProbability(70, 1, 5), Label(1, 33, low=1, high=5), (70,), (33,)),

    Case("input_too_long",       LogProbability(3, 1, 3), Label(values=[[1]]), (4,), (1,)).raises(RuntimeError),
    Case("blank_too_high",       LogProbability(3, 1, 3), Label(values=[[1]]), (3,), (1,),
         blank=3).raises(RuntimeError),
]

RECORDS = [
    OpInfo("nn.functional.nll_loss",               cases=CLASSES, dtypes=FLOATS, accuracy="accumulated",
           oracle=_losses.nll),
    OpInfo("nn.functional.cross_entropy",          cases=CLASSES + CROSS_ENTROPY, dtypes=FLOATS,
           accuracy="accumulated", oracle=_losses.cross_entropy),
    OpInfo("nn.functional.linear_cross_entropy",   cases=LINEAR_CROSS_ENTROPY, dtypes=FLOATS, accuracy="accumulated"),
    OpInfo("nn.functional.multi_margin_loss",      cases=MULTI_MARGIN, dtypes=FULL_FLOATS, accuracy="accumulated",
           without={"size_0": "the CPU's loss of an empty batch is uninitialised; a row gives the right one"}),
    OpInfo("nn.functional.multilabel_margin_loss", cases=MULTILABEL_MARGIN, dtypes=FULL_FLOATS, accuracy="accumulated",
           without={"second_opinion": "its decomposition counts the labels after the first -1 too"}),
    OpInfo("nn.functional.ctc_loss",               cases=CTC, dtypes=FULL_FLOATS, accuracy="accumulated",
           oracle=_losses.ctc, defined=labels_exist),
]
# fmt: on
