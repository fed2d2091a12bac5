"""What the tables of convolutions and resampling share."""

from functools import partial

import torch

from opinfo import T

from ._dtypes import INEXACT

# A weight stays finite: whether NaN or infinity is multiplied with the padding depends on the algorithm.
W = partial(T, low=-4, high=4)
# A bias keeps the dtype under test: some of the CPU's algorithms cast another, and others refuse it.
Bias = partial(T, dtype=lambda tested: tested)

# The CPU's dilated and transposed convolutions take one integer dtype.
DILATED = INEXACT | {torch.int64}

ZERO_WEIGHTS = dict.fromkeys(("nan", "inf"), "a kernel may multiply or skip a neighbour whose weight is 0")
