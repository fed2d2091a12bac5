"""Normalisation and distances in NumPy."""

from typing import Any

import numpy as np


def _standardised(x: Any, dims: tuple[int, ...], eps: float) -> Any:
    return (x - x.mean(dims, keepdims=True)) / np.sqrt(x.var(dims, keepdims=True) + eps)


def _affine(x: Any, weight: Any, bias: Any) -> Any:
    return x * (1 if weight is None else weight) + (0 if bias is None else bias)


def _along_channels(x: Any, *vectors: Any) -> list[Any]:
    return [None if each is None else each.reshape(len(each), *[1] * (x.ndim - 2)) for each in vectors]


def layer_norm(x: Any, shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Any:
    return _affine(_standardised(x, tuple(range(-len(shape), 0)), eps), weight, bias)


def rms_norm(x: Any, shape: Any, weight: Any = None, eps: float | None = None) -> Any:
    if eps is None:  # it is the dtype's own, which an oracle is not told
        return NotImplemented
    return _affine(x / np.sqrt((x * x).mean(tuple(range(-len(shape), 0)), keepdims=True) + eps), weight, None)


def group_norm(x: Any, groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Any:
    grouped = x.reshape(len(x), groups, np.prod(x.shape[1:]) // groups)
    return _affine(_standardised(grouped, (2,), eps).reshape(x.shape), *_along_channels(x, weight, bias))


def batch_norm(
    x: Any,
    mean: Any,
    var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    first_dims: tuple[int, ...] = (0,),
) -> Any:
    """In training, the running statistics follow the result, since the call changes them."""
    if not training:
        mean, var, weight, bias = _along_channels(x, mean, var, weight, bias)
        return _affine((x - mean) / np.sqrt(var + eps), weight, bias)
    dims = (*first_dims, *range(2, x.ndim))
    result = _affine(_standardised(x, dims, eps), *_along_channels(x, weight, bias))
    if mean is None or not x.size:
        return result if mean is None else (result, mean, var)
    seen = (each.reshape(-1, len(mean)).mean(0) for each in (x.mean(dims), x.var(dims, ddof=1)))
    return result, *((1 - momentum) * old + momentum * new for old, new in zip((mean, var), seen, strict=True))


def instance_norm(x: Any, mean: Any = None, var: Any = None, use_input_stats: bool = True, **options: Any) -> Any:
    return batch_norm(x, mean, var, training=use_input_stats, first_dims=(), **options)


def _distance(differences: Any, p: float) -> Any:
    sizes = np.abs(differences)
    if p in (0, np.inf):
        return sizes.max(-1, initial=0) if p else (sizes != 0).sum(-1)
    return (sizes**p).sum(-1) ** (1 / p)


def cdist(x: Any, y: Any, p: float = 2, compute_mode: str = "") -> Any:
    return _distance(x[..., :, None, :] - y[..., None, :, :], p)


def pdist(x: Any, p: float = 2) -> Any:
    return cdist(x, x, p)[np.triu_indices(len(x), 1)]
