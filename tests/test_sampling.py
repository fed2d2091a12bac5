"""Seeded properties of values, layouts, plans and budgets."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from opinfo import ALL, FLOATS, INTS, Case, OpInfo, T, ids
from opinfo.checks import CHECKS
from opinfo.comparison.budget import Budget, Rule
from opinfo.operands import layouts
from opinfo.operands.inputs import Inputs
from opinfo.operands.memory import GUARD, Stored, bits
from opinfo.plan import names_in, plan

ADD = OpInfo("add", accuracy="elementwise", cases=[Case("row", T(2, 3, 4, 5), T(2, 3, 4, 5))])
MOVE = OpInfo("clone", cases=[])


def shapes(count):
    rng = random.Random(0)
    return [tuple(rng.choices([0, 1, 1, 2, 3, 3, 5], k=rng.randrange(6))) for _ in range(count)]


def sample_names(record, row, dtype):
    return names_in(plan(record, row, dtype))


@pytest.mark.parametrize("layout", [name for name in layouts.LAYOUTS if name not in ids.PLAIN_LAYOUTS])
def test_a_layout_keeps_the_values_and_is_never_plain(layout):
    applied = 0
    for shape in shapes(200):
        if geometry := layouts.geometry(layout, shape):
            applied += 1
            (values,) = Inputs(MOVE, Case("row", T(*shape, layout=layout)), torch.complex64).tensors
            stored = Stored(values, geometry)
            view = geometry.view(stored.buffer)
            assert bits(view) == bits(values) and stored.buffer[-1] == GUARD
            assert view.is_conj() or view.storage_offset() or view.stride() != layouts.dense_strides(shape)
    assert applied > 20


@pytest.mark.parametrize("dtype", [torch.bool, torch.bfloat16, torch.float32, torch.int64, torch.complex128], ids=str)
def test_a_write_is_seen_wherever_it_lands_in_a_buffer(dtype):
    rng = random.Random(1)
    for shape in filter(all, shapes(60)):
        if geometry := layouts.geometry(rng.choice(["gaps", "offset", "sliced", "transposed_offset"]), shape):
            stored = Stored(torch.ones(shape, dtype=dtype), geometry)
            inside = set(geometry.view(torch.arange(geometry.buffer_size)).flatten().tolist())
            assert bits(stored.buffer.clone()) == stored.bits
            for place in rng.choices(range(geometry.buffer_size), k=5):
                written = stored.buffer.clone()
                written[place] = 0
                assert bits(written) != stored.bits and stored.keeps_guards(bits(written)) == (place in inside)


def test_sharing_a_rows_tensors_changes_no_values():
    built = {}
    for group in plan(ADD, ADD.cases[0].exhaustive(), torch.float32):
        shared, alone = (Inputs(ADD, group.case, torch.float32, built=each).tensors for each in (built, None))
        assert list(map(bits, shared)) == list(map(bits, alone))


@pytest.mark.parametrize("dtype", sorted(ALL - {torch.bool}, key=str), ids=str)
def test_values_are_distinct_and_differ_between_operands(dtype):
    for count in (2, 3, 17, 64, 120):
        first, second = Inputs(MOVE, Case(f"row{count}", T(count), T(count)), dtype).tensors
        assert len(set(first.tolist())) == count and not torch.equal(first, second)


@pytest.mark.parametrize("dtype", sorted(INTS, key=str), ids=str)
def test_integers_use_their_range_or_the_one_given(dtype):
    free, bounded = Inputs(MOVE, Case("row", T(64), T(64, low=2, high=7)), dtype).tensors
    assert free.max() > torch.iinfo(dtype).max // 8 and (free.min() < 0) == dtype.is_signed
    assert set(bounded.tolist()) == {2, 3, 4, 5, 6}


def test_a_sample_does_not_depend_on_the_other_rows():
    (row,) = ADD.cases
    crowded = replace(ADD, cases=[Case("before", T(9), T(9)), row])
    assert sample_names(ADD, row, torch.float16) == sample_names(crowded, row, torch.float16)
    assert all(map(torch.equal, Inputs(ADD, row, torch.float32).tensors, Inputs(crowded, row, torch.float32).tensors))


def test_sample_names_are_unique_and_in_the_vocabulary():
    for index, shape in enumerate(shapes(40)):
        found = sample_names(ADD, Case(f"row{index}", T(*shape), T(*shape[1:])).exhaustive(), torch.complex64)
        assert len(set(found)) == len(found)
        for name in found:
            sample = ids.parse(name)
            assert str(sample) == name and sample.call.layout in (*layouts.LAYOUTS, *ids.PLAIN_LAYOUTS)
            assert sample.call.option in ("", *CHECKS[sample.call.check].options)


def test_the_other_float_dtypes_share_out_what_the_lead_gets():
    (row,) = ADD.cases
    lead, *others = (
        {name for name in sample_names(ADD, row, dtype) if "+" not in name}
        for dtype in [torch.float32, *(FLOATS - {torch.float32})]
    )
    assert all(len(share) < len(lead) / 2 for share in others)
    assert len(set().union(*others)) > len(lead) / 2


@pytest.mark.parametrize("dtype", sorted(FLOATS - {torch.float64}, key=str), ids=str)
@pytest.mark.parametrize("terms", [0, 16])
def test_a_budget_takes_rounding_and_refuses_one_bad_element_beside_a_huge_one(dtype, terms):
    rng = np.random.default_rng(0)
    rule = Rule(dtype, 8, terms, repeats=False, cancels=False, may_overflow=False, is_gradient=False)
    for _ in range(50):
        truth = rng.uniform(1, 4, 20)
        truth[0] = torch.finfo(dtype).max / 2
        rounded = torch.from_numpy(truth).to(dtype)
        budget, actual = Budget(truth, rule, rounded, [rounded]), rounded.double().numpy()
        assert budget.measure(actual, lambda: iter(())).wrong is None
        victim = rng.integers(1, 20)
        actual[victim] = rng.choice([np.nan, np.inf, truth[victim] * (1 + 200 * torch.finfo(dtype).eps)])
        assert np.flatnonzero(budget.measure(actual, lambda: iter(())).wrong).tolist() == [victim]
