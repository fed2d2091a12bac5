"""Adding a dtype, a layout, a check or a derivation adds samples, and changes none that was there."""

import random

import pytest
import torch
from helpers import verdicts

from opinfo import checks, derive, ids
from opinfo.checks import function, inplace, menu, out
from opinfo.checks.base import Check
from opinfo.depth import Depths
from opinfo.derive.base import Derivation, Group, Keep
from opinfo.operands import layouts
from opinfo.plan import names_in, plan
from opinfo.table import catalogue, dtypes


class NoGrad(Check):
    """The example of docs/architecture.md."""

    name, phrase = "nograd", "under no_grad"

    def offers(self, operands):
        yield ids.call(operands.plain, self.name), menu.For.DERIVED_CASES

    def run(self, trial):
        with torch.no_grad():
            return super().run(trial)


def doubled(origin):
    if origin.is_lead and origin.resizable_operands == [0]:
        first = origin.row.operands[0]
        case = origin.replacing("doubled", 0, first.replace(shape=(2 * first.shape[0], *first.shape[1:])))
        yield Group(case, [origin.menu.plain], Keep.IF_ACCEPTED)


def add_dtype(patch):
    patch.setattr(dtypes, "BY_NAME", {"complex32": torch.complex32, **dtypes.BY_NAME})


def add_layout(patch):
    geometry = layouts.geometry
    patch.setattr(menu, "geometry", lambda name, shape: geometry("gaps" if name == "new" else name, shape))
    for module in (function, inplace, out.layouts):
        patch.setattr(module, "STRIDED", ("new", *module.STRIDED))


def add_check(patch):
    patch.setitem(checks.CHECKS, NoGrad.name, NoGrad())


def add_derivation(patch):
    patch.setattr("opinfo.plan.DERIVATIONS", [Derivation("doubled", doubled, ["doubled"]), *derive.DERIVATIONS])


@pytest.fixture(autouse=True)
def fresh_menus():
    yield
    menu.menu_for.cache_clear()


def samples():
    """All, the default and the smaller set, for 600 rows of the catalogue."""
    menu.menu_for.cache_clear()
    chance, every, usual, few = random.Random(0), set(), set(), set()
    for table in chance.choices(list(catalogue.load().values()), k=600):
        record, row = table.record, chance.choice(table.record.cases)
        for dtype in chance.sample(sorted(row.dtypes, key=str), 1):
            groups = plan(record, row, dtype)
            every |= {(record.id, dtype, name) for name in names_in(groups)}
            depths = Depths(record, groups, dtype)
            usual |= {(record.id, dtype, name) for name in depths.default()}
            few |= {(record.id, dtype, name) for name in depths.smaller(lambda *_: True)}
    return every, usual, few


@pytest.mark.parametrize(
    ("add", "word"),
    [(add_dtype, "+complex32"), (add_layout, "/new"), (add_check, "/nograd"), (add_derivation, "+doubled")],
)
def test_an_addition_changes_no_other_sample(monkeypatch, add, word):
    before = samples()
    add(monkeypatch)
    after = samples()
    assert after[0] > before[0]
    for old, new in zip(before, after, strict=True):
        assert {sample for sample in new if word not in sample[2]} == old


def test_a_new_check_and_a_new_derivation_need_no_other_change(monkeypatch):
    add_check(monkeypatch)
    add_derivation(monkeypatch)
    (verdict,) = verdicts(backends="cpu", ops="exp.", dtypes="float32", isolation="none")
    assert verdict.status == "passed"
    assert {"vector/contiguous/nograd", "vector+doubled@0/contiguous/function"} <= set(verdict.passed)
