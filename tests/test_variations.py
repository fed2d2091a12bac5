"""Derived sizes and arguments reach faults that no row names, and the depths nest."""

import random
from fnmatch import fnmatch

import pytest
import torch
from helpers import neg_backend, verdicts

from opinfo import Case, OpInfo, T, ids
from opinfo.checks import CHECKS
from opinfo.depth import Depths, is_in_quick
from opinfo.derive.resizing import Place, Resizer
from opinfo.operands.layouts import CONJUGATE, STRIDED
from opinfo.operands.values import kinds_for
from opinfo.plan import names_in, plan, rows_in
from opinfo.table import catalogue

# One short row each, so that whatever is found comes from a derivation.
TABLE = """
    from opinfo import FLOATS, Case, OpInfo, T

    def short(name, *args, accuracy="accumulated", **kwargs):
        row = Case("row", *args, **kwargs).exhaustive()
        return OpInfo(name, variant="short", dtypes=FLOATS, accuracy=accuracy, cases=[row])

    RECORDS = [
        short("mm", T(2, 3), T(3, 4)),
        short("matmul", T(2, 3), T(3, 4)),
        short("sum", T(2, 3), dim=1),
        short("add", T(2, 3), T(2, 3), accuracy="elementwise"),
        short("clamp", T(5), min=-1, max=1, accuracy="exact"),
        short("neg", T(5), accuracy="exact"),
    ]
"""
BACKEND = """
    import os
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from opinfo import Backend

    class Spoiling(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            kwargs = kwargs or {}
            name, _, condition = os.environ["SPOIL"].partition(": ")
            if func.overloadpacket.__name__ != name or not eval(condition, {"a": args, "k": kwargs, "torch": torch}):
                return func(*args, **kwargs)
            return args[0].clone() if args[0].dtype == torch.bool else func(*args, **kwargs).add_(1)

    class Toy(Backend):
        name, device = "toy", "cpu"

        def context(self):
            return Spoiling()
"""


@pytest.mark.parametrize(
    ("op", "fault", "shows_in"),
    [
        ("mm", "mm: a[0].size(1) > 2**16", "row+size1=65537@0/*/function"),
        ("mm", "mm: a[1].size(1) == 1", "row+size1=1@1/*/function"),
        ("mm", "mm: a[0].size(1) == 0", "row+size1=0@0/*/function"),
        ("mm", "mm: a[0].stride() == (0, 0)", "row/contiguous/backward_summed"),
        ("matmul", "bmm: a[0].size(0) > 2**16", "row+batch=65537/*"),
        ("add", "add: a[0].dim() == 7", "row+rank=7/*"),
        ("add", "add: a[0].dim() == 4 and a[0].size(1) < a[1].size(1)", "row+broadcast@0/*"),
        ("add", "add: k.get('alpha', 1) % 1", "row+alpha=inexact/*"),
        ("add", "add: 'out' in k and k['out'] is a[0]", "row/contiguous/out_input"),
        ("sum", "sum: len(a) > 2 and a[2]", "row+keepdim=True/*"),
        ("sum", "sum: len(a) > 1 and a[1] == [-2]", "row+dim=-2/*"),
        ("clamp", "clamp: len(a) > 2 and all(0 < (x or 0) < 1e-6 for x in a[1:])", "row+min,max=tiny/*"),
        ("neg", "neg: a[0].numel() > 10**6", "row+size0=1048577@0/*"),
        ("neg", "neg: a[0].dtype == torch.bool", "row+all=bool/*"),
        ("mm", "nothing: True", None),
    ],
)
def test_a_fault_beyond_the_row_is_caught(folder, monkeypatch, op, fault, shows_in):
    import torch._dynamo  # noqa: F401  (every dispatch mode imports it, and forks inherit it)

    monkeypatch.setenv("SPOIL", fault)
    files = {"samples": folder.write("table.py", TABLE), "backends": folder.write("toy.py", BACKEND)}
    (verdict,) = verdicts(**files, ops=f"{op}.short", dtypes="float32")
    failed = [failure.sample for failure in verdict.failures]
    assert not verdict.problems
    assert any(fnmatch(sample, shows_in) for sample in failed) if shows_in else failed == []


def resized(name, place, size, *args, most=10**6, **kwargs):
    row = Case("row", *args, **kwargs)
    case = Resizer(OpInfo(name, cases=[row]), row, torch.float32).resized(Place(*place), size, most)
    return case and [(arg.shape, arg.high) if isinstance(arg, T) else arg for arg in case.args]


def test_the_cpu_says_what_moves_together():
    index = {"dtype": torch.int64, "low": 0}
    assert resized("mm", (0, 1), 9, T(2, 3), T(3, 4)) == [((2, 9), None), ((9, 4), None)]
    assert resized("nn.functional.layer_norm", (0, 1), 9, T(2, 3), (3,), T(3)) == [((2, 9), None), (9,), ((9,), None)]
    assert resized("nn.functional.group_norm", (0, 1), 9, T(3, 4, 5), 2) == [((3, 12, 5), None), 2]
    assert resized("index_select", (0, 0), 9, T(5), 0, T(3, high=5, **index)) == [((9,), None), 0, ((3,), 9)]
    assert resized("index_select", (0, 0), 1, T(5), 0, T(values=[4], dtype=torch.int64)) is None
    assert resized("linalg.cross", (0, 0), 9, T(3), T(3)) is None


def test_other_sizes_shrink_to_make_room():
    assert resized("exp", (0, 1), 100, T(5, 3, 7), most=400) == [((2, 100, 2), None)]
    assert resized("trace", (0, 0), 100, T("N", "N"), most=400) is None


def test_equal_names_stay_equal_though_the_cpu_would_take_others():
    assert resized("trace", (0, 0), 20, T("N", "N")) == [((20, 20), None)]
    assert resized("trace", (0, 0), 20, T(3, 3)) == [((20, 3), None)]
    index = T("B", dtype=torch.int64, low=0, high="N")
    assert resized("index_select", (0, 0), 20, T("N"), 0, index) == [((20,), None), 0, (index.shape, 20)]


def test_a_derived_case_reruns_and_shrinks(folder):
    table, case = folder.write("table.py", TABLE), "row+size0=1025@0/contiguous/function"
    toy = folder.write("toy.py", neg_backend("return function(*tensors) + 1", "tensors[0].numel() > 1000"))
    chosen = [f"--backend={toy}", f"--samples={table}", "--op=neg.short", "--dtype=float32", f"--case={case}"]
    assert "1 samples checked" in folder.opinfo("run", *chosen).stdout
    assert "1001" in folder.opinfo("repro", *chosen).stdout


def test_the_depths_nest():
    chance = random.Random(0)
    for table in chance.sample(list(catalogue.load().values()), 150):
        record, row = table.record, chance.choice(table.record.cases)
        for dtype in sorted(row.dtypes.intersection(record.dtypes), key=str)[::3]:
            groups = plan(record, row, dtype)
            depths = Depths(record, groups, dtype)
            assert names_in(groups)[0] in depths.quick()
            assert depths.quick() <= depths.default() <= set(names_in(groups))


@pytest.mark.parametrize("op", ["add", "sum", "nn.functional.conv2d"])
def test_quick_covers_each_check_layout_and_kind_of_values(op):
    record, seen, planned = catalogue.load()[op].record, set(), set()
    for row in rows_in(record, torch.float32):
        groups = plan(record, row, torch.float32)
        quick = Depths(record, groups, torch.float32).quick() if is_in_quick(record, row, torch.float32) else ()
        for names, found in ((quick, seen), (names_in(groups), planned)):
            found.update(
                part for n in map(ids.parse, names) for part in (n.call.layout, n.call.check, n.case.derivation)
            )
    checks = [name for name, check in CHECKS.items() if not check.area]
    assert planned & {*checks, *STRIDED, *kinds_for(record.accuracy, torch.float32)} <= seen | {*CONJUGATE}


def test_an_entry_is_not_stale_while_its_fault_shows_at_a_greater_depth(folder):
    entry = '[[xfail]]\nop = "neg"\noutcome = "mismatch"\nreason = "Known."'
    chosen = {"ops": "neg.", "dtypes": "int16", "expect": folder.write("known.toml", entry)}
    healthy = folder.write("healthy.py", neg_backend("pass", "False"))
    (usual,) = verdicts(backends=healthy, **chosen)
    assert usual.stale and not verdicts(backends=healthy, **chosen, quick=True)[0].stale

    # Wrong in one sample that the default leaves out.
    rare = next(left.name for left in usual.left_out if left.why == "needs --all-samples" and "/function" in left.name)
    when = f"function.__self__.sample.name == {rare!r}"
    faulty = folder.write("faulty.py", neg_backend("return function(*tensors) + 1", when))
    assert verdicts(backends=faulty, **chosen, all_samples=True)[0].status == "xfailed"
    assert verdicts(backends=faulty, **chosen)[0].status == "passed"


def test_a_derived_case_gets_no_check_of_an_area_that_the_backend_lacks(folder):
    chosen = {"samples": folder.write("table.py", TABLE), "ops": "add.short", "dtypes": "float32"}
    toy = folder.write("toy.py", neg_backend("pass", "False").replace('device = "cpu"', 'device, areas = "cpu", ()'))
    (verdict,) = verdicts(backends=toy, **chosen)
    assert any("/threads" in left.name for left in verdict.left_out)
    assert not any("/threads" in name for name in verdict.passed)
