"""The reference itself, where a person can read it. EXPECTTEST_ACCEPT=1 rewrites the snapshots."""

import torch
from expecttest import assert_expected_inline

from opinfo import catalogue
from opinfo.checking.reference import evaluate, reference_function
from opinfo.sampling.inputs import Inputs


def shown(record_id, row_name):
    """A bundled row's result on the CPU, with its first operand counting from 1."""
    record = catalogue.load()[record_id].record
    inputs = Inputs(record, next(row for row in record.cases if row.name == row_name), torch.int64)
    first, *rest = inputs.tensors
    counting = torch.arange(1, first.numel() + 1).reshape(first.shape)
    (result,) = evaluate(inputs, reference_function(record), [counting, *rest], wide=False).leaves
    return "\n".join(" ".join(f"{value:2}" for value in line) for line in result.reshape(-1, result.shape[-1]).tolist())


def test_constant_padding():
    assert_expected_inline(shown("nn.functional.pad.constant", "2d_every_dim"), """""")
    assert_expected_inline(shown("constant_pad_nd", "crop_and_grow"), """""")
    assert_expected_inline(shown("constant_pad_nd", "wider_than_dim"), """""")
    assert_expected_inline(shown("constant_pad_nd", "empty_1d_filled"), """""")


def test_reflected_padding():
    assert_expected_inline(shown("nn.functional.pad.reflect", "2d"), """""")
    assert_expected_inline(shown("nn.functional.pad.reflect", "3d_two_dims"), """""")


def test_replicated_padding():
    assert_expected_inline(shown("nn.functional.pad.replicate", "2d"), """""")
    assert_expected_inline(shown("nn.functional.pad.replicate", "3d_two_dims"), """""")


def test_circular_padding():
    assert_expected_inline(shown("nn.functional.pad.circular", "2d"), """""")
    assert_expected_inline(shown("nn.functional.pad.circular", "whole_turn"), """""")


def test_a_column_expanded():
    assert_expected_inline(shown("expand", "column"), """""")
