"""Losses that compare each element, or each embedding, with its target."""

from functools import partial
from math import inf

import torch

from opinfo import FLOATS, Case, OpInfo, T

from . import _losses
from ._dtypes import INEXACT, TILED

Probability = partial(T, low=0.02, high=0.98)
Weight = partial(T, low=0.25, high=3, grad=False)
Positive = partial(T, low=0.25, high=4)
Sign = partial(T, make=lambda x: torch.where(x.real > 0, 1, -1), grad=False)

NARROW_STEPS = {"mixed": "the first steps run in an operand's own dtype, where an integer wraps and a half rounds"}
LONG_DISTANCES = dict.fromkeys(["long", "huge_arguments"], "the loss is lost in rounding two long distances")

# fmt: off
DIFFERENCE = [
    Case("mean",               T(5, 7),           T(5, 7)).exhaustive(),
    Case("none",               T(2, 3, 2, 3),     T(2, 3, 2, 3), reduction="none"),
    Case("sum",                T(1025),           T(1025), reduction="sum"),
    Case("broadcast",          T(3, 1),           T(2, 1, 4)),
    Case("0d",                 T(),               T()),
    Case("broadcast_none",     T(2, 3, 4),        T(3, 1), reduction="none"),
    Case("5d_sum",             T(2, 3, 1, 2, 3),  T(2, 3, 1, 2, 3), reduction="sum"),
    Case("empty_mean",         T(0, 3),           T(0, 3)),
    Case("empty_sum",          T(3, 0),           T(3, 0), reduction="sum"),

    Case("wrong_shape",        T(2, 3),           T(2, 4)).raises(RuntimeError),
]
WEIGHTED = Case("weighted",    T(3, 5),           T(3, 5),
                weight=Weight(3, 5)).without("mixed", reason=NARROW_STEPS["mixed"])
MEAN_65537 = Case("mean_65537", T(65537),         T(65537)).only(torch.float16, torch.float32)
SMOOTH_L1 = [
    Case("beta",               T(33),             T(33), beta=2.5, reduction="none"),
    Case("beta_mean",          T(3, 5),           T(3, 5), beta=0.3),
    Case("beta_0",             T(9),              T(9), beta=0.0),
    Case("negative_beta",      T(3),              T(3), beta=-1.0).raises(RuntimeError),
]
HUBER = [
    Case("delta",              T(33),             T(33), delta=2.5, reduction="none"),
    Case("delta_mean",         T(3, 5),           T(3, 5), delta=0.3),
    Case("delta_0",            T(3),              T(3), delta=0.0).raises(RuntimeError),
]
BINARY = [
    Case("mean",               Probability(5, 7), Probability(5, 7)).exhaustive(),
    Case("weighted_none",      Probability(2, 3, 2, 3), Probability(2, 3, 2, 3), Weight(3, 1, 3), reduction="none"),
    Case("weighted_mean",      Probability(3, 1), Probability(3, 1), Weight(3, 1)),
    Case("sum",                Probability(1025), Probability(1025), reduction="sum").only(TILED),
    Case("log_is_clamped",     T(values=[0, 1, 0, 1, 0], grad=False), T(values=[1, 0, 0, 1, 0.5], grad=False),
         reduction="none"),
    Case("0d",                 Probability(),     Probability()),
    Case("size_1_dims_none",   Probability(1, 5, 1), Probability(1, 5, 1), reduction="none"),
    Case("5d_weighted_sum",    Probability(2, 2, 1, 2, 3), Probability(2, 2, 1, 2, 3), Weight(3), reduction="sum"),
    Case("near_0",             Probability(9, low=1e-7, high=1e-6), T(9, values=0, grad=False),
         reduction="none").only(torch.float32),
    Case("mean_65537",         Probability(65537), Probability(65537)).only(torch.float16, torch.float32),
    Case("empty",              T(0, 3),           T(0, 3)),

    Case("input_past_1",       T(values=[0.5, 1.5]), Probability(2)).raises(RuntimeError),
    Case("negative_target",    Probability(2),    T(values=[0.5, -0.5])).raises(RuntimeError),
    Case("wrong_shape",        Probability(2, 3), Probability(3)).raises(ValueError),
]
LOGITS = [
    Case("mean",               T(5, 7),           Probability(5, 7)).exhaustive(),
    Case("weighted_none",      T(2, 3, 2, 3),     Probability(2, 3, 2, 3), Weight(3, 1, 1), reduction="none"),
    Case("pos_weight",         T(5, 3),           Probability(5, 3), pos_weight=Weight(3)),
    Case("both_weights_sum",   T(5, 3),           Probability(5, 3), Weight(5, 1),
         pos_weight=Weight(3), reduction="sum"),
    Case("saturated",          T(values=[-200, 200, -200, 200, 0]), T(values=[0, 0, 1, 1, 1]), reduction="none"),
    Case("0d",                 T(),               Probability()),
    Case("empty",              T(0, 3),           T(0, 3)),
    Case("mean_1025",          T(1025),           Probability(1025)).only(TILED),

    Case("wrong_shape",        T(2, 3),           Probability(3)).raises(ValueError),
]
KL_DIV = [
    Case("batchmean",          T(5, 7),           Probability(5, 7), reduction="batchmean").exhaustive(),
    Case("mean_broadcast",     T(2, 3, 4),        Probability(4)),
    Case("log_target",         T(3, 5),           T(3, 5, low=-4, high=0), reduction="sum", log_target=True),
    Case("zero_target",        T(4, low=-4, high=0), T(values=[0, 0.25, 0, 1], grad=False), reduction="none"),
    Case("0d",                 T(),               Probability(), reduction="batchmean"),
]
POISSON = [
    Case("mean",               T(5, 7),           Positive(5, 7)).exhaustive(),
    Case("rates",              Positive(3, 5),    Positive(3, 5), log_input=False, eps=0.5, reduction="sum"),
    Case("full",               T(2, 5),           T(values=[0, 1, 2, 3, 7], grad=False), full=True, reduction="none"),
]
GAUSSIAN = [
    Case("mean",               T(5, 3),           T(5, 3), Positive(5, 3)).exhaustive(),
    Case("variance_a_row",     T(5, 3),           T(5, 3), Positive(5), full=True, eps=1.5, reduction="none"),
    Case("scalar_variance",    T(7),              T(7), 0.5, reduction="sum"),

    Case("negative_variance",  T(2),              T(2), T(values=[1, -1])).raises(ValueError),
]
SOFT_MARGIN = [
    Case("mean",               T(5, 7),           Sign(5, 7)).exhaustive(),
    Case("none",               T(2, 3, 4),        Sign(2, 3, 4), reduction="none"),
    Case("sum_broadcast",      T(3, 5),           Sign(5), reduction="sum"),
]
MULTILABEL_SOFT_MARGIN = [
    Case("mean",               T(5, 7),           Probability(5, 7)).exhaustive(),
    Case("weighted_none",      T(3, 4),           Probability(3, 4), Weight(4), reduction="none"),
    Case("unbatched_sum",      T(5),              Probability(5), reduction="sum"),
]
HINGE = [
    Case("mean",               T(5, 7),           Sign(5, 7)).exhaustive(),
    Case("margin_none",        T(2, 3, 4),        Sign(2, 3, 4), margin=2.3, reduction="none"),
    Case("0d_sum",             T(),               Sign(), reduction="sum"),
]
RANKING = [
    Case("mean",               T(33),             T(33), Sign(33)).exhaustive(),
    Case("margin_none",        T(3, 5),           T(1, 5), Sign(3, 1), margin=1.3, reduction="none"),
    Case("0d_sum",             T(),               T(), Sign(), margin=-0.3, reduction="sum"),

    Case("wrong_rank",         T(2, 3),           T(3), Sign(2, 3)).raises(RuntimeError),
]
COSINE = [
    Case("mean",               T(5, 7),           T(5, 7), Sign(5)).exhaustive(),
    Case("margin_none",        T(7, 3),           T(7, 3), Sign(7), margin=-0.3, reduction="none"),
    Case("unbatched_sum",      T(5),              T(5), Sign(), margin=0.3, reduction="sum"),

    Case("2d_target",          T(2, 3),           T(2, 3), Sign(2, 3)).raises(RuntimeError),
]
TRIPLET = [
    Case("mean",               T(5, 3),           T(5, 3), T(5, 3)).exhaustive(),
    Case("every_argument",     T(7, 3),           T(7, 3), T(7, 3),
         margin=2.3, p=1, eps=0.1, swap=True, reduction="none"),
    Case("unbatched_sum",      T(5),              T(5), T(5), margin=9.0, p=inf, reduction="sum"),

    Case("wrong_rank",         T(2, 3),           T(3), T(2, 3)).raises(RuntimeError),
]
TRIPLET_WITH_DISTANCE = [
    Case("mean",               T(5, 3),           T(5, 3), T(5, 3)).exhaustive(),
    Case("every_argument",     T(7, 3),           T(7, 3), T(7, 3),
         distance_function=torch.pairwise_distance, margin=2.3, swap=True, reduction="none"),

    Case("zero_margin",        T(2, 3),           T(2, 3), T(2, 3), margin=0).raises(ValueError),
]

# `row.only` keeps out dtypes that an operator accepts by accident: in a shortcut, or in a composite's first steps.
RECORDS = [
    OpInfo("nn.functional.mse_loss", cases=[row.only(FLOATS) for row in [*DIFFERENCE, WEIGHTED, MEAN_65537]],
           dtypes=FLOATS, accuracy="accumulated", oracle=_losses.mse),
    OpInfo("nn.functional.l1_loss", cases=[row.only(INEXACT) for row in [*DIFFERENCE, WEIGHTED]],
           dtypes=INEXACT, accuracy="accumulated", oracle=_losses.l1),
    OpInfo("nn.functional.smooth_l1_loss", cases=[row.only(FLOATS) for row in [*DIFFERENCE, *SMOOTH_L1, MEAN_65537]],
           dtypes=FLOATS, accuracy="accumulated", oracle=_losses.smooth_l1),
    OpInfo("nn.functional.huber_loss", cases=[row.only(FLOATS) for row in [*DIFFERENCE, *HUBER, WEIGHTED]],
           dtypes=FLOATS, accuracy="accumulated", oracle=_losses.huber),
    OpInfo("nn.functional.binary_cross_entropy",             cases=[row.only(FLOATS) for row in BINARY],
           dtypes=FLOATS, accuracy="accumulated", oracle=_losses.binary),
    OpInfo("nn.functional.binary_cross_entropy_with_logits", cases=[row.only(FLOATS) for row in LOGITS],
           dtypes=FLOATS, accuracy="accumulated", oracle=_losses.binary_with_logits),
    OpInfo("nn.functional.kl_div",                           cases=[row.only(FLOATS) for row in KL_DIV],
           dtypes=FLOATS, accuracy="accumulated", oracle=_losses.kl_div),
    OpInfo("nn.functional.poisson_nll_loss",                 cases=[row.only(FLOATS) for row in POISSON],
           dtypes=FLOATS, accuracy="accumulated", oracle=_losses.poisson),
    OpInfo("nn.functional.gaussian_nll_loss",                cases=[row.only(FLOATS) for row in GAUSSIAN],
           dtypes=FLOATS, accuracy="accumulated", without=NARROW_STEPS),
    OpInfo("nn.functional.soft_margin_loss",                 cases=[row.only(FLOATS) for row in SOFT_MARGIN],
           dtypes=FLOATS, accuracy="accumulated",
           without={**NARROW_STEPS, "shifted": "exp overflows in the reference too"}, oracle=_losses.soft_margin),
    OpInfo("nn.functional.multilabel_soft_margin_loss", cases=[row.only(FLOATS) for row in MULTILABEL_SOFT_MARGIN],
           dtypes=FLOATS, accuracy="accumulated"),
    OpInfo("nn.functional.hinge_embedding_loss",             cases=[row.only(FLOATS) for row in HINGE],
           dtypes=FLOATS, accuracy="accumulated"),
    OpInfo("nn.functional.margin_ranking_loss",              cases=[row.only(FLOATS) for row in RANKING],
           dtypes=FLOATS, accuracy="accumulated", without=NARROW_STEPS),
    OpInfo("nn.functional.cosine_embedding_loss",            cases=[row.only(FLOATS) for row in COSINE],
           dtypes=FLOATS, accuracy="accumulated", without=NARROW_STEPS),
    OpInfo("nn.functional.triplet_margin_loss",              cases=[row.only(FLOATS) for row in TRIPLET],
           dtypes=FLOATS, accuracy="accumulated", without=LONG_DISTANCES),
    OpInfo("nn.functional.triplet_margin_with_distance_loss", cases=[row.only(FLOATS) for row in TRIPLET_WITH_DISTANCE],
           dtypes=FLOATS, accuracy="accumulated", without=LONG_DISTANCES),
]
# fmt: on
