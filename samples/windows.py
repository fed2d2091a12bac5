"""Window functions."""

from typing import Any

import torch

from opinfo import DEVICE, DTYPE, FLOATS, Case, OpInfo

from ._dtypes import FULL_FLOATS

MADE = {"dtype": DTYPE, "device": DEVICE}


# fmt: off
def lengths(other_kind: dict[str, bool], **shape: Any) -> list[Case]:
    """`other_kind` switches between the periodic and the symmetric window."""
    return [
        Case("even",           16,   **shape, **MADE).exhaustive(),
        Case("odd",            37,   **shape, **MADE),
        Case("other_kind",     16,   **other_kind, **shape, **MADE),
        Case("other_kind_odd", 5,    **other_kind, **shape, **MADE),
        Case("one",            1,    **shape, **MADE).only(FLOATS),
        Case("empty",          0,    **shape, **MADE).only(FLOATS),
        Case("length_1025",    1025, **shape, **MADE).only(FULL_FLOATS),
        Case("default_dtype",  8,    **shape, device=DEVICE).only(torch.float32),
        Case("negative",       -1,   **shape, **MADE).raises(RuntimeError, ValueError),
        Case("integer_dtype",  8,    **shape, dtype=torch.int64, device=DEVICE).raises(RuntimeError, ValueError),
    ]
# fmt: on


# A window's small values are differences of terms near 1, so they are judged against its typical value.
def window(name: str, *more: Case) -> OpInfo:
    cases = [*lengths({"periodic": False}), *more]
    return OpInfo(f"{name}_window", cases=cases, dtypes=FLOATS, accuracy="accumulated")


def signal_window(name: str, *more: Case, **shape: Any) -> OpInfo:
    cases = [*lengths({"sym": False}, **shape), *more]
    return OpInfo(f"signal.windows.{name}", cases=cases, dtypes=FULL_FLOATS, accuracy="accumulated")


RECORDS = [
    *map(window, ["bartlett", "blackman", "hann"]),
    window("hamming", Case("coefficients", 9, periodic=True, alpha=0.6, beta=0.3, **MADE)),
    window("kaiser", Case("beta", 9, periodic=False, beta=2.5, **MADE)),
    *map(signal_window, ["bartlett", "blackman", "cosine", "hamming", "hann", "nuttall"]),
    signal_window("exponential", Case("off_centre", 9, center=2, tau=3, sym=False, **MADE)),
    signal_window("gaussian", std=4.5),
    signal_window("general_cosine", a=[0.4, 0.3, 0.2, 0.1]),
    signal_window("general_hamming", alpha=0.7),
    signal_window("kaiser", Case("beta", 9, beta=2.5, **MADE)),
]
