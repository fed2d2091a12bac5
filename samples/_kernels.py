"""What the tables of plain and transposed convolutions share."""

from functools import partial

import torch

from opinfo import T

from ._dtypes import INEXACT

# A weight stays finite: whether NaN or infinity is multiplied with the padding depends on the algorithm.
W = partial(T, low=-4, high=4)

# The CPU's dilated and transposed convolutions take one integer dtype.
DILATED = INEXACT | {torch.int64}
