"""Convolution and pooling in NumPy. Each window is a list of places in the flattened plane."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

# Gathering every window of a larger input would take gigabytes.
_MOST_ELEMENTS = 2**20


class Windows(NamedTuple):
    """Arrays of the output's spatial shape, with a last dimension for the elements of a window."""

    places: Any
    is_inside: Any
    is_counted: Any  # inside the input or its padding

    def of(self, x: Any) -> Any:
        """With zero for the padding."""
        rank = self.places.ndim - 1
        plane = x.reshape(*x.shape[:-rank], np.prod(x.shape[-rank:]))
        return np.where(self.is_inside, plane[..., self.places * self.is_inside], np.zeros((), x.dtype))


def _each(value: Any, rank: int) -> Any:
    return np.broadcast_to(value, rank)


def _joined(sizes: Sequence[int], lines: Sequence[Windows]) -> Windows:
    """From the windows along each dimension alone."""

    def outer(combine: Any, whole: Any, line: Any) -> Any:
        both = combine(whole[..., None, :, None], line[:, None, :])
        return both.reshape(*both.shape[:-2], whole.shape[-1] * line.shape[-1])

    found = lines[0]
    for size, line in zip(sizes[1:], lines[1:], strict=True):
        found = Windows(
            outer(np.add, found.places * size, line.places),
            outer(np.logical_and, found.is_inside, line.is_inside),
            outer(np.logical_and, found.is_counted, line.is_counted),
        )
    return found


def fixed(
    sizes: Sequence[int], kernel: Any, stride: Any, padding: Any, dilation: Any = 1, ceil_mode: bool = False
) -> Windows:
    lines, arguments = [], (kernel, stride or kernel, padding, dilation)
    for size, length, step, pad, gap in zip(sizes, *(_each(each, len(sizes)) for each in arguments), strict=True):
        room = size + 2 * pad - gap * (length - 1) - 1
        starts = np.arange((room + ceil_mode * (step - 1)) // step + 1) * step - pad
        if ceil_mode and starts[-1] >= size:  # no window starts in the padding at the end
            starts = starts[:-1]
        places = starts[:, None] + np.arange(length) * gap
        lines.append(Windows(places, (places >= 0) & (places < size), places < size + pad))
    return _joined(sizes, lines)


def adaptive(sizes: Sequence[int], output_size: Any) -> Windows:
    lines = []
    for size, wanted in zip(sizes, _each(output_size, len(sizes)), strict=True):
        count = size if wanted is None else wanted
        edges = np.arange(count + 1) * size
        starts, ends = edges[:-1, None] // max(count, 1), -(-edges[1:, None] // max(count, 1))
        places = starts + np.arange((ends - starts).max(initial=1))
        lines.append(Windows(places, places < ends, places < ends))
    return _joined(sizes, lines)


def convolved(
    x: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1
) -> Any:
    rank = weight.ndim - 2
    if x.size > _MOST_ELEMENTS:
        return NotImplemented
    if x.ndim == rank + 1:
        return convolved(x[None], weight, bias, stride, padding, dilation, groups)[0]
    if padding == "same":  # the odd element goes at the end
        spans = _each(dilation, rank) * (np.array(weight.shape[2:]) - 1)
        x = np.pad(x, [(0, 0), (0, 0), *((span // 2, span - span // 2) for span in spans)])
    windows = fixed(x.shape[2:], weight.shape[2:], stride, 0 if isinstance(padding, str) else padding, dilation)
    *plane, length = windows.places.shape
    patches = windows.of(x).reshape(len(x), groups, weight.shape[1], np.prod(plane), length)
    kernels = weight.reshape(groups, len(weight) // groups, weight.shape[1], length)
    return _biased(np.einsum("ngcpk,gock->ngop", patches, kernels).reshape(len(x), len(weight), *plane), bias)


def transposed(
    x: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Any:
    """Each input element adds its kernel to the window that a convolution would have read it from."""
    rank, channels = weight.ndim - 2, weight.shape[1] * groups
    if x.ndim == rank + 1:
        return transposed(x[None], weight, bias, stride, padding, output_padding, groups, dilation)[0]
    spans = (np.array(x.shape[2:]) - 1) * stride + (np.array(weight.shape[2:]) - 1) * dilation + 1
    sizes = tuple(spans - 2 * _each(padding, rank) + output_padding)
    windows = fixed(sizes, weight.shape[2:], stride, padding, dilation)
    places, is_inside, _ = (each[tuple(map(slice, x.shape[2:]))] for each in windows)
    inputs = x.reshape(len(x), groups, len(weight) // groups, np.prod(x.shape[2:]))
    kernels = weight.reshape(groups, len(weight) // groups, weight.shape[1], places.shape[-1])
    terms = np.einsum("ngcp,gcok->ngopk", inputs, kernels).reshape(len(x), channels, *places.shape)
    total = np.zeros((len(x), channels, np.prod(sizes)), terms.dtype)
    np.add.at(total, (..., places[is_inside]), terms[..., is_inside])
    return _biased(total.reshape(len(x), channels, *sizes), bias)


def _biased(result: Any, bias: Any) -> Any:
    return result if bias is None else result + bias.reshape(-1, *[1] * (result.ndim - 2))


def either_convolution(
    x: Any, weight: Any, bias: Any, stride: Any, padding: Any, dilation: Any, is_transposed: bool, *rest: Any
) -> Any:
    if is_transposed:
        return transposed(x, weight, bias, stride, padding, rest[0], rest[1], dilation)
    return convolved(x, weight, bias, stride, padding, dilation, rest[1])


def average_pool(
    rank: int,
    x: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    windows = fixed(x.shape[-rank:], kernel_size, stride, padding, 1, ceil_mode)
    total = windows.of(x).sum(-1)
    divisor = divisor_override or (windows.is_counted if count_include_pad else windows.is_inside).sum(-1)
    return total / divisor if x.dtype.kind == "f" else (total - np.fmod(total, divisor)) // divisor


def adaptive_average_pool(rank: int, x: Any, output_size: Any) -> Any:
    windows = adaptive(x.shape[-rank:], output_size)
    return windows.of(x).sum(-1) / windows.is_inside.sum(-1)


def _maxima(x: Any, windows: Windows, return_indices: bool) -> Any:
    # The window's last place stands in for the padding.
    last = np.where(windows.is_inside, windows.places, 0).max(-1, keepdims=True)
    places = np.where(windows.is_inside, windows.places, last)
    values = Windows(places, True, True).of(x)
    indices = np.take_along_axis(np.broadcast_to(places, values.shape), values.argmax(-1)[..., None], -1)[..., 0]
    return (values.max(-1), indices) if return_indices else values.max(-1)


def max_pool(
    rank: int,
    x: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    if x.size > _MOST_ELEMENTS:
        return NotImplemented
    return _maxima(x, fixed(x.shape[-rank:], kernel_size, stride, padding, dilation, ceil_mode), return_indices)


def adaptive_max_pool(rank: int, x: Any, output_size: Any, return_indices: bool = False) -> Any:
    return _maxima(x, adaptive(x.shape[-rank:], output_size), return_indices)
