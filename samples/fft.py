"""Fourier transforms."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opinfo import ALL, COMPLEX, DEVICE, DTYPE, FLOATS, HALVES, Case, OpInfo, T, real_dtype

from ._dtypes import FULL_FLOATS

SPREADING = dict.fromkeys(["nan", "inf"], "which outputs they spoil depends on the algorithm")
FROM_ANY = ALL - HALVES
FROM_REAL = FROM_ANY - COMPLEX


def numpy_transform(name: str) -> Callable[..., Any]:
    def oracle(x: Any, dim: int = -1, **options: Any) -> Any:
        return getattr(np.fft, name)(x, axis=dim, **options)

    return oracle


def hermitian(x: torch.Tensor, s: Any = None, dim: Any = None, **_: Any) -> dict[int, torch.Tensor]:
    """The half of a Hermitian signal. What a transform to real numbers makes of any other differs among libraries."""
    dims = range(-len(s or x.shape), 0) if dim is None else dim
    if not dims or len(s or dims) != len(dims) or not all(-x.dim() <= each < x.dim() for each in dims):
        return {}  # it is refused
    lengths = [x.shape[each] for each in dims[:-1]] + [2 * x.shape[dims[-1]] - 2]
    lengths = [max(own if given == -1 else given, 1) for own, given in zip(lengths, s or lengths, strict=True)]
    here = np.indices(x.shape)
    mirrored = here.copy()
    for each, length in zip(dims, lengths, strict=True):
        mirrored[each] = np.where(here[each] < length, -here[each] % length, here[each])
    # Only at frequency 0 and at the highest of an even length does the half hold both elements of a pair.
    is_paired = 2 * here[dims[-1]] % lengths[-1] == 0
    faces_padding = np.any([index >= size for index, size in zip(mirrored, x.shape, strict=True)], 0)
    own, other = (np.ravel_multi_index(tuple(each), x.shape, mode="clip") for each in (here, mirrored))
    values = x.numpy()
    choices = [np.zeros_like(values), values.take(other).conj(), values.real]
    paired = np.select([faces_padding, other < own, other == own], choices, values)
    return {0: torch.from_numpy(np.where(is_paired, paired, values))}


def hermitian_1d(x: torch.Tensor, n: int | None = None, dim: int = -1, **_: Any) -> dict[int, torch.Tensor]:
    return hermitian(x, n and [n], [dim])


def hermitian_2d(x: torch.Tensor, s: Any = None, dim: Any = (-2, -1), **_: Any) -> dict[int, torch.Tensor]:
    return hermitian(x, s, dim)


def hermitian_frames(x: torch.Tensor, n_fft: int, *_: Any, return_complex: bool = False, **__: Any) -> Any:
    return {} if return_complex else hermitian_1d(x, n_fft, -2)


def window(length: int) -> T:
    """Far enough from zero that `istft` can divide by it."""
    return T(length, dtype=real_dtype, low=0.5, high=1.5)


RECIPROCAL = {"tiny_arguments": "the step 1 / (n * d) overflows a half, and 0 times it is NaN"}
SHORT = SPREADING | {"long": "long prime lengths are slow, and the transforms of one dimension have them"}

# fmt: off
ONE_DIM = [
    Case("power_of_two",      T(3, 8)).exhaustive(),
    Case("prime_first_dim",   T(17, 3),            dim=0, norm="ortho"),
    Case("padded_to_odd",     T(2, 3, 2, 3),       n=9, dim=1, norm="forward"),
    Case("cut_to_even",       T(11),               n=6, norm="backward"),
    Case("n_1",               T(2, 3),             n=1),
    Case("n_0",               T(2, 3),             n=0).raises(RuntimeError),
    Case("unknown_norm",      T(4),                norm="unit").raises(RuntimeError),
    Case("0d",                T()).raises(IndexError, RuntimeError),
]
RANKS_AND_LENGTHS = [
    Case("5d_first",          T(5, 2, 1, 2, 2),    dim=0),
    Case("6d_last",           T(2, 1, 2, 1, 2, 6)),
    Case("prime_1031",        T(1031)),
    Case("length_2048",       T(1025),             n=2048),
    Case("batch_513",         T(513, 4)),
]
TWO_DIMS = [
    Case("matrix",            T(5, 6)).exhaustive(),
    Case("4d_resized",        T(2, 3, 4, 5),       s=(6, 3), norm="ortho"),
    Case("apart_reversed",    T(4, 2, 7),          dim=(2, 0), norm="forward"),
    Case("vector",            T(4)).raises(IndexError, RuntimeError),
    Case("repeated_dim",      T(3, 4),             dim=(1, -1)).raises(RuntimeError),
]
ANY_DIMS = [
    Case("every_dim",         T(3, 2, 4)).exhaustive(),
    Case("sizes_pick_dims",   T(2, 3, 6),          s=(-1, 5), norm="forward"),
    Case("5d_apart",          T(3, 2, 2, 1, 4),    s=(3, 4, 2), dim=(4, 0, 2), norm="ortho"),
    Case("too_many_sizes",    T(3, 4),             s=(3, 4), dim=(0,)).raises(RuntimeError),
]
EVERY_DIM_OF_5D = [
    Case("5d_every_dim",      T(2, 3, 2, 2, 3)),
]
SHIFT = [
    Case("every_dim",         T(5, 6)).exhaustive(),
    Case("odd_dim",           T(2, 3, 2, 5),       dim=1),
    Case("apart",             T(3, 2, 5),          dim=(-1, 0)),
    Case("empty",             T(0, 3)),
]
FREQUENCIES = [
    Case("even",              8,                   dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("odd_spacing",       37,                  d=0.3, dtype=DTYPE, device=DEVICE),
    Case("one",               1,                   dtype=DTYPE, device=DEVICE),
    Case("default_dtype",     5,                   device=DEVICE).only(torch.float32),
    Case("negative",          -8,                  dtype=DTYPE, device=DEVICE).raises(RuntimeError),
]
STFT = [
    Case("batch",             T(2, 21),            8, window=window(8), return_complex=True).exhaustive(),
    Case("no_window",         T(21),               8, hop_length=3, center=False, return_complex=True)
        .without("expanded", reason="as_strided averages the gradients of elements that share memory"),
    Case("short_window",      T(2, 21),            9, 4, 6, window(6), normalized=True, return_complex=True),
    Case("two_sided",         T(21),               8, 5, window=window(8), pad_mode="constant",
         onesided=False, return_complex=True),
    Case("as_real",           T(21),               6, 2, window=window(6), return_complex=False),
    Case("speech",            T(1, 1200),          400, 160, window=window(400), return_complex=True),
    Case("hop_0",             T(21),               8, 0, window=window(8), return_complex=True).raises(RuntimeError),
    Case("signal_too_short",  T(5),                8, window=window(8), center=False, return_complex=True)
        .raises(RuntimeError),
]
ISTFT = [
    Case("batch",             T(2, 5, 6),          8, window=window(8)).exhaustive(),
    Case("no_window",         T(5, 4),             8, hop_length=3, center=False),
    Case("short_window",      T(5, 6),             9, 2, 6, window(6), normalized=True, length=9),
    Case("complex_signal",    T(8, 4),             8, 4, window=window(8), onesided=False, return_complex=True),
    Case("padded",            T(5, 4),             8, 4, window=window(8), length=21),
    Case("wrong_bins",        T(4, 4),             8, window=window(8)).raises(RuntimeError),
    Case("zero_window",       T(5, 4),             8, window=T(8, values=0, dtype=real_dtype)).raises(RuntimeError),
]

RECORDS = [
    OpInfo("fft.fft",   cases=ONE_DIM + RANKS_AND_LENGTHS, dtypes=FROM_ANY, accuracy="accumulated",
           oracle=numpy_transform("fft"), without=SPREADING),
    OpInfo("fft.ifft",  cases=ONE_DIM,                     dtypes=FROM_ANY, accuracy="accumulated",
           oracle=numpy_transform("ifft"), without=SPREADING),
    OpInfo("fft.rfft",  cases=ONE_DIM + RANKS_AND_LENGTHS, dtypes=FROM_REAL, accuracy="accumulated",
           oracle=numpy_transform("rfft"), without=SPREADING),
    OpInfo("fft.irfft", cases=ONE_DIM + RANKS_AND_LENGTHS, dtypes=FROM_ANY, accuracy="accumulated",
           oracle=numpy_transform("irfft"), without=SPREADING, defined=hermitian_1d),
    OpInfo("fft.hfft",  cases=ONE_DIM,                     dtypes=FROM_ANY, accuracy="accumulated",
           oracle=numpy_transform("hfft"), without=SPREADING, defined=hermitian_1d),
    OpInfo("fft.ihfft", cases=ONE_DIM,                     dtypes=FROM_REAL, accuracy="accumulated",
           oracle=numpy_transform("ihfft"), without=SPREADING),

    OpInfo("fft.fft2",   cases=TWO_DIMS, dtypes=FROM_ANY, accuracy="accumulated", without=SHORT),
    OpInfo("fft.ifft2",  cases=TWO_DIMS, dtypes=FROM_ANY, accuracy="accumulated", without=SHORT),
    OpInfo("fft.rfft2",  cases=TWO_DIMS, dtypes=FROM_REAL, accuracy="accumulated", without=SHORT),
    OpInfo("fft.irfft2", cases=TWO_DIMS, dtypes=FROM_ANY, accuracy="accumulated", without=SHORT,
           defined=hermitian_2d),
    OpInfo("fft.hfft2",  cases=TWO_DIMS, dtypes=FROM_ANY, accuracy="accumulated", without=SHORT,
           defined=hermitian_2d),
    OpInfo("fft.ihfft2", cases=TWO_DIMS, dtypes=FROM_REAL, accuracy="accumulated", without=SHORT),

    OpInfo("fft.fftn",   cases=ANY_DIMS + EVERY_DIM_OF_5D, dtypes=FROM_ANY, accuracy="accumulated",
           without=SHORT),
    OpInfo("fft.ifftn",  cases=ANY_DIMS,                   dtypes=FROM_ANY, accuracy="accumulated",
           without=SHORT),
    OpInfo("fft.rfftn",  cases=ANY_DIMS + EVERY_DIM_OF_5D, dtypes=FROM_REAL, accuracy="accumulated",
           without=SHORT),
    OpInfo("fft.irfftn", cases=ANY_DIMS + EVERY_DIM_OF_5D, dtypes=FROM_ANY, accuracy="accumulated",
           without=SHORT,
           defined=hermitian),
    OpInfo("fft.hfftn",  cases=ANY_DIMS,                   dtypes=FROM_ANY, accuracy="accumulated",
           without=SHORT,
           defined=hermitian),
    OpInfo("fft.ihfftn", cases=ANY_DIMS,                   dtypes=FROM_REAL, accuracy="accumulated",
           without=SHORT),

    OpInfo("fft.fftshift",  cases=SHIFT,       signed_zeros=True, oracle=lambda x, dim=None: np.fft.fftshift(x, dim)),
    OpInfo("fft.ifftshift", cases=SHIFT,       signed_zeros=True, oracle=lambda x, dim=None: np.fft.ifftshift(x, dim)),
    OpInfo("fft.fftfreq",   cases=FREQUENCIES, dtypes=FLOATS, accuracy="elementwise",
           oracle=lambda n, d=1, **_: np.fft.fftfreq(n, d), without=RECIPROCAL),
    OpInfo("fft.rfftfreq",  cases=FREQUENCIES, dtypes=FLOATS, accuracy="elementwise",
           oracle=lambda n, d=1, **_: np.fft.rfftfreq(n, d), without=RECIPROCAL),
    OpInfo("stft",          cases=STFT,        dtypes=FULL_FLOATS | COMPLEX, accuracy="accumulated", without=SPREADING),
    OpInfo("istft",         cases=ISTFT,       dtypes=COMPLEX, accuracy="accumulated", defined=hermitian_frames),
]
# fmt: on
