"""`opinfo explore` finds faults that no row shows, writes rows that show them, and raises no false alarm."""

import itertools
import shlex

import pytest
import torch
from helpers import verdicts

from opinfo import adapters, find_table
from opinfo.commands import explore
from opinfo.errors import BadInput
from opinfo.operands.inputs import Inputs
from opinfo.tools.explore import promises, proposing
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.explore.search import Search
from opinfo.tools.repro.shrink import minimize, smaller
from opinfo.worker.host import Host, Setup
from opinfo.worker.progress import Progress

TABLE = """
    import os
    import torch
    from opinfo import Case, OpInfo, T

    def flip(x, dims):
        {on_cpu}
        return torch.flip(x, dims)

    FLIP = OpInfo(
        "flipped",
        op=flip,
        dtypes=[torch.int32],
        without=dict.fromkeys(["values", "expanded", "errors"], "Keeps the test small."),
        cases=[
            Case("rows", T(3, 4, make=lambda x: x + 1), dims=(0,)),
            Case("columns", T(3, 4), dims=(1,)),
            Case("empty", T(0, 4), dims=(1,)),
        ],
    )
"""
ADAPTER = """
    import os
    from opinfo import Backend

    class Toy(Backend):
        name = "toy"
        device = "cpu"
        seen = set()

        def run(self, function, tensors):
            x, result = tensors[0], function(*tensors)
            {fault}
            return result
"""
OFF_BY_ONE = "result += x.dim() > 2 and x.size(-1) > 21"


@pytest.fixture
def search(folder, monkeypatch, capsys):
    """Counts mutants in place of seconds, so that no test depends on the clock."""

    def run(fault="", *options, on_cpu="", mutants=40, adapter="toy.py"):
        steps = Search.steps
        with monkeypatch.context() as patch:
            patch.setattr(Search, "steps", lambda self, _: itertools.islice(steps(self, 600), mutants))
            patch.setattr("opinfo.tools.explore.finds._SHRINK_SECONDS", 600)
            table = folder.write("mine.py", TABLE.format(on_cpu=on_cpu))
            backend = folder.write(adapter, ADAPTER.format(fault=fault)) if fault is not None else "cpu"
            status = explore.main(
                list(map(str, ["--backend", backend, "--samples", table, "--only-samples", *options]))
            )
        return status, capsys.readouterr().out

    return run


def test_a_fault_is_shrunk_to_a_row_that_joins_the_tables(folder, search):
    found = folder.path / "more" / "found.py"
    status, report = search(OFF_BY_ONE, "-o", found)
    assert status == 1 and "1 fault." in report and "with long, rank" in report
    first = found.read_text()
    assert ", 22" in first and first.count("Case(") == 1
    command = next(line for line in report.splitlines() if line.startswith("  opinfo run"))
    options = dict(option.split("=", 1) for option in shlex.split(command)[2:])
    (rerun,) = verdicts(
        backends=options["--backend"], samples=options["--samples"], ops=options["--op"], cases=options["--case"]
    )
    assert rerun.checked == 1 and "elements differ" in rerun.unexpected[0].message
    # Without the rerun command's options too, and only where the fault is.
    for backend, expected in ((folder.path / "toy.py", "failed"), ("cpu", "passed")):
        assert [each.status for each in verdicts(backends=backend, samples=found, only_samples=True)] == [expected]

    assert search(OFF_BY_ONE, "-o", found)[1] == report and found.read_text() == first
    search(OFF_BY_ONE, "-o", found, "--seed", "1")
    assert found.read_text().count("Case(") == 2 and first.split("\n\n")[-2] in found.read_text()


def test_a_right_backend_is_green(search):
    status, report = search("")
    assert status == 0 and report.endswith("0 faults.\n") and "Could not be judged" not in report


def test_a_crash_is_survived_and_shrunk(search):
    status, report = search("x.dim() > 3 and os.abort()", mutants=4)
    assert status == 1 and "flipped: crash at stage call" in report and "1 fault." in report and "with rank" in report


def test_a_crash_of_the_cpu_is_listed_apart(search):
    crash = "x.dim() > 3 and os.abort()"
    status, report = search("", on_cpu=crash, mutants=2)
    assert status == 0 and "Faults that the CPU shares" in report and "flipped: crash" in report


def test_a_wrong_result_that_the_cpu_shares_counts_only_on_the_cpu(search):
    wrong = "x = x + (x.dim() > 2 and not x.is_contiguous())"
    status, report = search("", on_cpu=wrong, mutants=8)
    assert status == 0 and "Faults that the CPU shares" in report and "Case(" not in report
    assert search(None, on_cpu=wrong, mutants=8)[0] == 1


def test_a_fault_that_needs_earlier_calls_counts(search):
    stale = "self.seen.add(x.shape); result += len(self.seen) > 12 and not x.is_floating_point()"
    status, report = search(stale, mutants=30)
    assert status == 1 and "It fails only after the calls before it" in report


def test_the_call_that_breaks_the_device_gets_the_blame(search):
    breaks = "self.seen.add(x.dim() > 3); True in self.seen and x.dim() < 4 and 1 / 0"
    status, report = search(breaks, mutants=12)
    assert status == 1 and "left the device unusable" in report and "with rank" in report


def test_expectations_cover_their_own_fault_from_any_row_and_no_other(folder, search):
    expect = folder.write(
        "toy.toml",
        """
        [[xfail]]
        op = "flipped"
        cases = "empty"
        outcome = "error"
        reason = "Refuses an empty tensor."
        """,
    )
    listed = '{"format": "opinfo-failing", "version": 1, "tests": {"flipped int32": {"error": {"empty": "*"}}}}'
    folder.write("toy.failing.json", listed)
    refuses_empty = "1 / x.numel()"
    status, report = search(refuses_empty, "--expect", expect, mutants=70)
    assert status == 0 and "Refuses an empty tensor." in report
    status, report = search("1 / (x.numel() and x.dim() < 4)", "--expect", expect, adapter="worse.py")
    assert status == 1 and "with rank" in report and "1 fault." in report


def test_bad_input(folder, search):
    mine = folder.write("precious.py", "precious")
    for options, message in [(("-o", mine), "exists"), (("-o", "rows.txt"), "ends in .py")]:
        with pytest.raises(BadInput, match=message):
            search("", *options)
    assert mine.read_text() == "precious"
    with pytest.raises(BadInput, match="no sample was checked"):
        search("", mutants=0)
    with pytest.raises(BadInput, match="did you mean 'gather'"):
        find_table("gahter")


def mutants_of(host, name, count):
    record = host.tables[name].record
    rows = [row for row in record.cases if proposing.is_origin(row) and torch.float32 in row.dtypes and not row.error]
    for index, origin in zip(range(count), itertools.cycle(rows)):
        if mutant := proposing.propose(host, Mutant(name, "explored_0", origin.name, "float32"), index % 20):
            row = mutant.row(record)
            yield origin, row, Inputs(mutant.table_record(record), row, torch.float32).tensors


def test_mutants_keep_the_promises_of_their_rows():
    host = Host(Setup(adapters.for_backend("cpu")), Progress())
    changed = 0
    for origin, row, (x, index, *_) in mutants_of(host, "scatter", 30):
        if len(row.operands) == 3 and index.numel() and index.dim():  # which of two values lands is undefined
            ordered = index.sort(row.kwargs["dim"]).values
            assert (ordered.diff(dim=row.kwargs["dim"]) != 0).all()
            changed += tuple(x.shape) != origin.operands[0].shape
    assert changed
    for _, row, (x, index) in mutants_of(host, "gather", 40):
        if promises.is_index(row.operands[1]) and index.numel() and x.dim():
            assert row.operands[1].high <= x.size(row.kwargs["dim"])
    for _, _, (matrix, _) in mutants_of(host, "linalg.solve", 20):
        assert not matrix.numel() or torch.linalg.cond(matrix).max() < 100
    for _, row, _ in mutants_of(host, "addmm", 40):
        assert row.kwargs.get("alpha") != 0 or "nan" in row.omits


@pytest.mark.parametrize("boundary", [2, 17, 64, 1000, 40_001, 65_536, 65_537])
def test_a_boundary_is_found_in_few_steps(boundary):
    tried = []

    def fails(size):
        tried.append(size)
        return size >= boundary

    assert minimize(65_537, [lambda size: iter(smaller(size))], fails, key=int, seconds=600) == boundary
    assert len(tried) < 64
