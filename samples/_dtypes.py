"""Sets of dtypes that several families use."""

import torch

from opinfo import ALL, BOOL, COMPLEX, FLOATS, HALVES

REAL = ALL - COMPLEX
NUMBERS = ALL - BOOL
INEXACT = FLOATS | COMPLEX
FULL_FLOATS = FLOATS - HALVES

# For rows of tens of thousands of elements, whose cost is their data: one dtype of each width that kernels tile by,
# and both halves, since each has its own accumulator to get wrong.
TILED = HALVES | {torch.uint8, torch.float32, torch.int64}
