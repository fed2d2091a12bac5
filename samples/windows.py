"""Window functions."""

import torch

from opinfo import DEVICE, DTYPE, FLOATS, Case, OpInfo

from ._dtypes import FULL_FLOATS

# fmt: off
# The `other_kind` rows switch between the periodic and the symmetric window.
PERIODIC = [
    Case("even",           16,   dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("odd",            37,   dtype=DTYPE, device=DEVICE),
    Case("other_kind",     16,   periodic=False, dtype=DTYPE, device=DEVICE),
    Case("other_kind_odd", 5,    periodic=False, dtype=DTYPE, device=DEVICE),
    Case("one",            1,    dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("empty",          0,    dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("length_1025",    1025, dtype=DTYPE, device=DEVICE).only(FULL_FLOATS),
    Case("default_dtype",  8,    device=DEVICE).only(torch.float32),
    Case("negative",       -1,   dtype=DTYPE, device=DEVICE).raises(RuntimeError, ValueError),
    Case("integer_dtype",  8,    dtype=torch.int64, device=DEVICE).raises(RuntimeError, ValueError),
]
SYMMETRIC = [
    Case("even",           16,   dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("odd",            37,   dtype=DTYPE, device=DEVICE),
    Case("other_kind",     16,   sym=False, dtype=DTYPE, device=DEVICE),
    Case("other_kind_odd", 5,    sym=False, dtype=DTYPE, device=DEVICE),
    Case("one",            1,    dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("empty",          0,    dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("length_1025",    1025, dtype=DTYPE, device=DEVICE).only(FULL_FLOATS),
    Case("default_dtype",  8,    device=DEVICE).only(torch.float32),
    Case("negative",       -1,   dtype=DTYPE, device=DEVICE).raises(RuntimeError, ValueError),
    Case("integer_dtype",  8,    dtype=torch.int64, device=DEVICE).raises(RuntimeError, ValueError),
]
GAUSSIAN = [
    Case("even",           16,   std=4.5, dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("odd",            37,   std=4.5, dtype=DTYPE, device=DEVICE),
    Case("other_kind",     16,   sym=False, std=4.5, dtype=DTYPE, device=DEVICE),
    Case("other_kind_odd", 5,    sym=False, std=4.5, dtype=DTYPE, device=DEVICE),
    Case("one",            1,    std=4.5, dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("empty",          0,    std=4.5, dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("length_1025",    1025, std=4.5, dtype=DTYPE, device=DEVICE).only(FULL_FLOATS),
    Case("default_dtype",  8,    std=4.5, device=DEVICE).only(torch.float32),
    Case("negative",       -1,   std=4.5, dtype=DTYPE, device=DEVICE).raises(RuntimeError, ValueError),
    Case("integer_dtype",  8,    std=4.5, dtype=torch.int64, device=DEVICE).raises(RuntimeError, ValueError),
]
GENERAL_COSINE = [
    Case("even",           16,   a=[0.4, 0.3, 0.2, 0.1], dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("odd",            37,   a=[0.4, 0.3, 0.2, 0.1], dtype=DTYPE, device=DEVICE),
    Case("other_kind",     16,   sym=False, a=[0.4, 0.3, 0.2, 0.1], dtype=DTYPE, device=DEVICE),
    Case("other_kind_odd", 5,    sym=False, a=[0.4, 0.3, 0.2, 0.1], dtype=DTYPE, device=DEVICE),
    Case("one",            1,    a=[0.4, 0.3, 0.2, 0.1], dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("empty",          0,    a=[0.4, 0.3, 0.2, 0.1], dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("length_1025",    1025, a=[0.4, 0.3, 0.2, 0.1], dtype=DTYPE, device=DEVICE).only(FULL_FLOATS),
    Case("default_dtype",  8,    a=[0.4, 0.3, 0.2, 0.1], device=DEVICE).only(torch.float32),
    Case("negative",       -1,   a=[0.4, 0.3, 0.2, 0.1], dtype=DTYPE, device=DEVICE).raises(RuntimeError, ValueError),
    Case("integer_dtype",  8,    a=[0.4, 0.3, 0.2, 0.1], dtype=torch.int64, device=DEVICE)
        .raises(RuntimeError, ValueError),
]
GENERAL_HAMMING = [
    Case("even",           16,   alpha=0.7, dtype=DTYPE, device=DEVICE).exhaustive(),
    Case("odd",            37,   alpha=0.7, dtype=DTYPE, device=DEVICE),
    Case("other_kind",     16,   sym=False, alpha=0.7, dtype=DTYPE, device=DEVICE),
    Case("other_kind_odd", 5,    sym=False, alpha=0.7, dtype=DTYPE, device=DEVICE),
    Case("one",            1,    alpha=0.7, dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("empty",          0,    alpha=0.7, dtype=DTYPE, device=DEVICE).only(FLOATS),
    Case("length_1025",    1025, alpha=0.7, dtype=DTYPE, device=DEVICE).only(FULL_FLOATS),
    Case("default_dtype",  8,    alpha=0.7, device=DEVICE).only(torch.float32),
    Case("negative",       -1,   alpha=0.7, dtype=DTYPE, device=DEVICE).raises(RuntimeError, ValueError),
    Case("integer_dtype",  8,    alpha=0.7, dtype=torch.int64, device=DEVICE).raises(RuntimeError, ValueError),
]

COEFFICIENTS = Case("coefficients", 9, periodic=True, alpha=0.6, beta=0.3, dtype=DTYPE, device=DEVICE)
BETA = Case("beta", 9, periodic=False, beta=2.5, dtype=DTYPE, device=DEVICE)
OFF_CENTRE = Case("off_centre", 9, center=2, tau=3, sym=False, dtype=DTYPE, device=DEVICE)
SYMMETRIC_BETA = Case("beta", 9, beta=2.5, dtype=DTYPE, device=DEVICE)

# A window's small values are differences of terms near 1, so they are judged against its typical value.
RECORDS = [
    OpInfo("bartlett_window", cases=PERIODIC,                  dtypes=FLOATS, accuracy="accumulated"),
    OpInfo("blackman_window", cases=PERIODIC,                  dtypes=FLOATS, accuracy="accumulated"),
    OpInfo("hann_window",     cases=PERIODIC,                  dtypes=FLOATS, accuracy="accumulated"),
    OpInfo("hamming_window",  cases=[*PERIODIC, COEFFICIENTS], dtypes=FLOATS, accuracy="accumulated"),
    OpInfo("kaiser_window",   cases=[*PERIODIC, BETA],         dtypes=FLOATS, accuracy="accumulated"),

    OpInfo("signal.windows.bartlett",        cases=SYMMETRIC, dtypes=FULL_FLOATS, accuracy="accumulated"),
    OpInfo("signal.windows.blackman",        cases=SYMMETRIC, dtypes=FULL_FLOATS, accuracy="accumulated"),
    OpInfo("signal.windows.cosine",          cases=SYMMETRIC, dtypes=FULL_FLOATS, accuracy="accumulated"),
    OpInfo("signal.windows.hamming",         cases=SYMMETRIC, dtypes=FULL_FLOATS, accuracy="accumulated"),
    OpInfo("signal.windows.hann",            cases=SYMMETRIC, dtypes=FULL_FLOATS, accuracy="accumulated"),
    OpInfo("signal.windows.nuttall",         cases=SYMMETRIC, dtypes=FULL_FLOATS, accuracy="accumulated"),
    OpInfo("signal.windows.exponential",     cases=[*SYMMETRIC, OFF_CENTRE], dtypes=FULL_FLOATS,
           accuracy="accumulated"),
    OpInfo("signal.windows.gaussian",        cases=GAUSSIAN, dtypes=FULL_FLOATS, accuracy="accumulated",
           without={"tiny_arguments": "it divides the rounding error of each position by the width"}),
    OpInfo("signal.windows.general_cosine",  cases=GENERAL_COSINE, dtypes=FULL_FLOATS, accuracy="accumulated"),
    OpInfo("signal.windows.general_hamming", cases=GENERAL_HAMMING, dtypes=FULL_FLOATS, accuracy="accumulated"),
    OpInfo("signal.windows.kaiser",          cases=[*SYMMETRIC, SYMMETRIC_BETA], dtypes=FULL_FLOATS,
           accuracy="accumulated"),
]
# fmt: on
