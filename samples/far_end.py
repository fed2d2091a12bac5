"""Operands of more than 2^31 elements, where an index of 32 bits overflows.

The operand is one block of rows, repeated on the device. Only the slices of the result at its start, across element
2^31 and at its far end come back, so the reference is the operator on the block alone.
"""

from collections.abc import Callable
from typing import Any

import torch

from opinfo import Case, OpInfo, T

Function = Callable[..., torch.Tensor]

# Odd, so that an index that wraps lands on another value.
ROWS, COLUMNS = 37, 1009
BLOCKS = 2**31 // (ROWS * COLUMNS) + 3
SLICES = (0, BLOCKS - 3, BLOCKS - 1)


def sliced(function: Function) -> Function:
    """For a function that works row by row."""

    def call(block: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        result = function(block.repeat(BLOCKS, 1), *args, **kwargs)
        return torch.stack([result[index * ROWS : (index + 1) * ROWS] for index in SLICES])

    return call


def on_block(function: Function) -> Function:
    return lambda *args, **kwargs: torch.stack([function(*args, **kwargs)] * len(SLICES))


def far_end(name: str, function: Function, dtype: torch.dtype, row: Case, **fields: Any) -> OpInfo:
    # The operand, the result, and one temporary tensor of the kernel's.
    cases = [row.large(gib=6 * torch.empty(0, dtype=dtype).element_size())]
    return OpInfo(
        name,
        variant="far_end",
        cases=cases,
        dtypes={dtype},
        op=sliced(function),
        reference=on_block(function),
        **fields,
    )


F, U8, F16 = torch.nn.functional, torch.uint8, torch.float16
BLOCK, ROW, ENDS = T(ROWS, COLUMNS), T(COLUMNS), T(values=[COLUMNS - 1, 0], dtype=torch.int64)

# fmt: off
RECORDS = [
    far_end("bitwise_not",  torch.bitwise_not,  U8,  Case("past_2_31", BLOCK)),
    far_end("mul",          torch.mul,          U8,  Case("past_2_31", BLOCK, ROW)),
    far_end("lt",           torch.lt,           U8,  Case("past_2_31", BLOCK, ROW)),
    far_end("clamp",        torch.clamp,        U8,  Case("past_2_31", BLOCK, 3, 200)),
    far_end("flip",         torch.flip,         U8,  Case("past_2_31", BLOCK, (1,))),
    far_end("roll",         torch.roll,         U8,  Case("past_2_31", BLOCK, 5, 1)),
    far_end("amax",         torch.amax,         U8,  Case("past_2_31", BLOCK, dim=1)),
    far_end("cumsum",       torch.cumsum,       U8,  Case("past_2_31", BLOCK, dim=1, dtype=U8)),
    far_end("index_select", torch.index_select, U8,  Case("past_2_31", BLOCK, 1, ENDS)),
    far_end("neg",          torch.neg,          F16, Case("past_2_31", BLOCK)),
    far_end("mm",           torch.mm,           F16, Case("past_2_31", BLOCK, T(COLUMNS, 2)), accuracy="accumulated"),
    far_end("softmax",      torch.softmax,      F16, Case("past_2_31", BLOCK, dim=1), accuracy="accumulated"),
    far_end("nn.functional.layer_norm", F.layer_norm, F16, Case("past_2_31", BLOCK, (COLUMNS,)),
            accuracy="accumulated"),
]
# fmt: on
