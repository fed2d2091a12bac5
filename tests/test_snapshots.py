"""The reference itself, where a person can read it. EXPECTTEST_ACCEPT=1 rewrites the snapshots."""

import torch
from expecttest import assert_expected_inline

from opinfo.operands.inputs import Inputs
from opinfo.table import catalogue
from opinfo.table.forms import reference_function


def shown(record_id, row_name):
    """A bundled row's result on the CPU, with its first operand counting from 1."""
    record = catalogue.load()[record_id].record
    inputs = Inputs(record, next(row for row in record.cases if row.name == row_name), torch.int64)
    first, *rest = inputs.tensors
    counting = torch.arange(1, first.numel() + 1).reshape(first.shape)
    (result,) = inputs.evaluate(reference_function(record), [counting, *rest]).leaves
    lines = result.reshape(-1, result.shape[-1]).tolist()
    return " | ".join(" ".join(map(str, line)) for line in lines)


def test_constant_padding():
    assert_expected_inline(shown("nn.functional.pad.constant", "2d_every_dim"), """1 2 3 1 1 | 1 1 1 1 1""")
    assert_expected_inline(shown("constant_pad_nd", "crop_and_grow"), """3 3 3 3 3 | 2 3 4 3 3 | 6 7 8 3 3""")
    assert_expected_inline(shown("constant_pad_nd", "empty_1d_filled"), """3 3 3 3 3""")


def test_reflected_padding():
    assert_expected_inline(shown("nn.functional.pad.reflect", "2d"), """2 1 2 3 2 1""")
    square = shown("nn.functional.pad.reflect", "3d_two_dims")
    assert_expected_inline(square, """1 2 3 2 1 | 4 5 6 5 4 | 7 8 9 8 7 | 4 5 6 5 4""")


def test_replicated_padding():
    assert_expected_inline(shown("nn.functional.pad.replicate", "2d"), """1 1 2 3 3 3""")
    square = shown("nn.functional.pad.replicate", "3d_two_dims")
    assert_expected_inline(square, """1 2 3 3 3 | 4 5 6 6 6 | 7 8 9 9 9 | 7 8 9 9 9""")


def test_circular_padding():
    assert_expected_inline(shown("nn.functional.pad.circular", "2d"), """3 1 2 3 1 2""")
    turn = shown("nn.functional.pad.circular", "whole_turn")
    assert_expected_inline(turn, """1 2 3 1 2 3 1 2 3 | 4 5 6 4 5 6 4 5 6""")


def test_a_column_expanded():
    matrix = shown("expand", "column")
    assert_expected_inline(matrix, """1 1 1 1 1 1 1 | 2 2 2 2 2 2 2 | 3 3 3 3 3 3 3 | 4 4 4 4 4 4 4 | 5 5 5 5 5 5 5""")
