"""The losses in NumPy, as PyTorch's documentation gives them."""

from typing import Any

import numpy as np


def reduced(losses: Any, reduction: str, weight: Any = None) -> Any:
    losses = np.asarray(losses if weight is None else losses * weight)
    return losses if reduction == "none" else losses.sum() / (1 if reduction == "sum" else losses.size)


def _weighted_mean(losses: Any, reduction: str, weight: Any) -> Any:
    if weight is None or reduction != "mean":
        return reduced(losses, reduction, weight)
    return (losses * weight).sum() / weight.sum()


def mse(x: Any, target: Any, reduction: str = "mean", weight: Any = None) -> Any:
    return _weighted_mean((x - target) ** 2, reduction, weight)


def l1(x: Any, target: Any, reduction: str = "mean", weight: Any = None) -> Any:
    return _weighted_mean(np.abs(x - target), reduction, weight)


def smooth_l1(x: Any, target: Any, reduction: str = "mean", beta: float = 1) -> Any:
    gap = np.abs(x - target)
    return reduced(np.where(gap < beta, gap**2 / (2 * beta), gap - beta / 2), reduction)


def huber(x: Any, target: Any, reduction: str = "mean", delta: float = 1, weight: Any = None) -> Any:
    return reduced(delta * smooth_l1(x, target, "none", delta), reduction, weight)


def binary(x: Any, target: Any, weight: Any = None, reduction: str = "mean") -> Any:
    losses = -target * np.maximum(np.log(x), -100) - (1 - target) * np.maximum(np.log1p(-x), -100)
    return reduced(losses, reduction, weight)


def binary_with_logits(x: Any, target: Any, weight: Any = None, reduction: str = "mean", pos_weight: Any = 1) -> Any:
    return reduced(pos_weight * target * np.logaddexp(0, -x) + (1 - target) * np.logaddexp(0, x), reduction, weight)


def kl_div(x: Any, target: Any, reduction: str = "mean", log_target: bool = False) -> Any:
    logs = target if log_target else np.log(np.where(target == 0, 1, target))
    losses = (np.exp(target) if log_target else target) * (logs - x)
    return losses.sum() / (len(x) if x.ndim else 1) if reduction == "batchmean" else reduced(losses, reduction)


def poisson(
    x: Any, target: Any, log_input: bool = True, full: bool = False, eps: float = 1e-8, reduction: str = "mean"
) -> Any:
    losses = np.exp(x) - target * x if log_input else x - target * np.log(x + eps)
    stirling = target * np.log(target) - target + np.log(2 * np.pi * target) / 2
    return reduced(losses + np.where(full & (target > 1), stirling, 0), reduction)


def soft_margin(x: Any, target: Any, reduction: str = "mean") -> Any:
    return reduced(np.logaddexp(0, -target * x), reduction)


def _negative_log_likelihood(
    logs: Any, target: Any, weight: Any, ignore_index: int, reduction: str, smoothing: float
) -> Any:
    """The classes are in the last dimension."""
    weight = np.ones(logs.shape[-1]) if weight is None else weight
    if target.dtype.kind == "f":
        shares = target * (1 - smoothing) + smoothing / logs.shape[-1]
        return reduced(-(logs * shares * weight).sum(-1), reduction)
    is_kept = target.astype(np.int64) != ignore_index
    classes = np.where(is_kept, target, 0).astype(np.int64)
    losses = -np.take_along_axis(logs, classes[..., None], -1)[..., 0] * weight[classes]
    if smoothing:
        losses = (1 - smoothing) * losses - smoothing * (logs * weight).mean(-1)
    total = reduced(np.where(is_kept, losses, 0), "none" if reduction == "none" else "sum")
    return total / np.where(is_kept, weight[classes], 0).sum() if reduction == "mean" else total


def _classes_last(x: Any) -> Any:
    return np.moveaxis(x, min(x.ndim - 1, 1), -1)


def nll(x: Any, target: Any, weight: Any = None, ignore_index: int = -100, reduction: str = "mean") -> Any:
    return _negative_log_likelihood(_classes_last(x), target, weight, ignore_index, reduction, 0)


def cross_entropy(
    x: Any,
    target: Any,
    weight: Any = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0,
) -> Any:
    shifted = _classes_last(x) - _classes_last(x).max(-1, keepdims=True)
    logs = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    target = _classes_last(target) if target.ndim == x.ndim else target
    return _negative_log_likelihood(logs, target, weight, ignore_index, reduction, label_smoothing)


def _alignments(logs: Any, labels: Any, blank: int) -> Any:
    """The log of the total probability of the paths through `logs` that spell `labels`."""
    states = np.full(2 * len(labels) + 1, blank)
    states[1::2] = labels
    may_skip = (states != blank) & (states != np.roll(states, 2))
    may_skip[:2] = False
    reached = np.where(np.arange(len(states)) == 0, 0, -np.inf)
    for step in logs:
        before = np.concatenate(([-np.inf, -np.inf], reached))
        reached = np.logaddexp.reduce([reached, before[1:-1], np.where(may_skip, before[:-2], -np.inf)]) + step[states]
    return np.logaddexp.reduce(reached[-2:])


def ctc(
    logs: Any,
    targets: Any,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Any:
    batch, steps, lengths = logs if logs.ndim == 3 else logs[:, None], np.ravel(input_lengths), np.ravel(target_lengths)
    rows = targets if targets.ndim == 2 else np.split(targets, lengths.cumsum())
    losses = -np.array([_alignments(batch[: steps[i], i], rows[i][:n], blank) for i, n in enumerate(lengths)])
    losses = np.where(zero_infinity & np.isinf(losses), 0, losses)
    losses = losses / np.maximum(lengths, 1) if reduction == "mean" else losses
    return reduced(losses.reshape(logs.shape[1:-1]), reduction)
