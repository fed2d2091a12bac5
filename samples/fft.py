"""Fourier transforms."""

from typing import Any

import numpy as np
import torch

from opinfo import ALL, COMPLEX, DEVICE, DTYPE, FLOATS, HALVES, Case, OpInfo, T, real_dtype

from ._dtypes import FULL_FLOATS

SPREADING = dict.fromkeys(["nan", "inf"], "which outputs they spoil depends on the algorithm")
FROM_ANY = ALL - HALVES
FROM_REAL = FROM_ANY - COMPLEX


def transform(name: str, cases: list[Case], dtypes: frozenset[torch.dtype]) -> OpInfo:
    def oracle(x: Any, dim: int = -1, **options: Any) -> Any:
        return getattr(np.fft, name)(x, axis=dim, **options)

    is_one_dim = name.endswith("fft")
    return OpInfo(
        f"fft.{name}",
        cases=cases,
        dtypes=dtypes,
        accuracy="accumulated",
        without=SPREADING,
        oracle=oracle if is_one_dim else None,
    )


def window(length: int) -> T:
    """Far enough from zero that `istft` can divide by it."""
    return T(length, dtype=real_dtype, low=0.5, high=1.5)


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
MORE_ONE_DIM = [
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
MORE_ANY_DIMS = [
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
    transform("fft",    ONE_DIM + MORE_ONE_DIM,   FROM_ANY),
    transform("ifft",   ONE_DIM,                  FROM_ANY),
    transform("rfft",   ONE_DIM + MORE_ONE_DIM,   FROM_REAL),
    transform("irfft",  ONE_DIM + MORE_ONE_DIM,   FROM_ANY),
    transform("hfft",   ONE_DIM,                  FROM_ANY),
    transform("ihfft",  ONE_DIM,                  FROM_REAL),
    transform("fft2",   TWO_DIMS,                 FROM_ANY),
    transform("ifft2",  TWO_DIMS,                 FROM_ANY),
    transform("rfft2",  TWO_DIMS,                 FROM_REAL),
    transform("irfft2", TWO_DIMS,                 FROM_ANY),
    transform("hfft2",  TWO_DIMS,                 FROM_ANY),
    transform("ihfft2", TWO_DIMS,                 FROM_REAL),
    transform("fftn",   ANY_DIMS + MORE_ANY_DIMS, FROM_ANY),
    transform("ifftn",  ANY_DIMS,                 FROM_ANY),
    transform("rfftn",  ANY_DIMS + MORE_ANY_DIMS, FROM_REAL),
    transform("irfftn", ANY_DIMS + MORE_ANY_DIMS, FROM_ANY),
    transform("hfftn",  ANY_DIMS,                 FROM_ANY),
    transform("ihfftn", ANY_DIMS,                 FROM_REAL),
    OpInfo("fft.fftshift",  cases=SHIFT, signed_zeros=True, oracle=lambda x, dim=None: np.fft.fftshift(x, dim)),
    OpInfo("fft.ifftshift", cases=SHIFT, signed_zeros=True, oracle=lambda x, dim=None: np.fft.ifftshift(x, dim)),
    OpInfo(
        "fft.fftfreq",      cases=FREQUENCIES, dtypes=FLOATS, accuracy="elementwise",
        oracle=lambda n, d=1, **_: np.fft.fftfreq(n, d),
    ),
    OpInfo(
        "fft.rfftfreq",     cases=FREQUENCIES, dtypes=FLOATS, accuracy="elementwise",
        oracle=lambda n, d=1, **_: np.fft.rfftfreq(n, d),
    ),
    OpInfo("stft",  cases=STFT,  dtypes=FULL_FLOATS | COMPLEX, accuracy="accumulated", without=SPREADING),
    OpInfo("istft", cases=ISTFT, dtypes=COMPLEX, accuracy="accumulated"),
]
# fmt: on
