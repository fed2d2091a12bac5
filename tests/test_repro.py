"""`opinfo repro` writes scripts that fail while the fault is there, and pass once it is gone."""

import importlib.util
import os

import pytest
from helpers import NEG_TABLE, PLANTED, neg_backend
from planted import FAULTS

from opinfo.commands import new, repro
from opinfo.errors import BadInput


def write_script(folder, *arguments):
    assert repro.main([*map(str, arguments), "-o", str(folder.path / "repro.py")]) == 0
    text = (folder.path / "repro.py").read_text()
    assert "NOT CONFIRMED" not in text and "import opinfo" not in text, text
    return text


@pytest.mark.parametrize(
    ("name", "depends_on"),
    [
        ("stride_0", "only with stride 0 on operand 1"),
        ("past_2_16", "only with a dimension of 65537, not 65536"),
        ("strided_gradient", "only in backward (backward_transposed)"),
        ("cancelling_expm1", "only with values such as"),
        ("overruns_view", "only in place"),
        ("view_copies", "in every dtype"),
        ("accepts_overlap", "only with out= (out_overlap)"),
        ("wrong_indices", "Depends on"),
    ],
)
def test_a_planted_fault(folder, monkeypatch, name, depends_on):
    import torch._dynamo  # noqa: F401  (every dispatch mode imports it, and forks inherit it)

    fault = FAULTS[name]
    monkeypatch.setenv("PLANT", name)
    monkeypatch.setenv("PLANT_FIRED", str(folder.path / "fired"))
    selection = ("--backend", PLANTED, "--op", fault.op, "--dtype", fault.dtype, "--case", fault.shows_in)
    assert depends_on in write_script(folder, *selection)
    mended = folder.python("repro.py", env=os.environ | {"PLANT": ""})
    assert mended.returncode == 0, mended.stdout


def test_a_crash_is_shrunk_too(folder):
    table = folder.write("neg.py", NEG_TABLE.replace("T(4)", "T(40)"))
    crash = neg_backend("os.abort()", when="tensors[0].numel() > 16 and not tensors[0].is_floating_point()")
    text = write_script(folder, "--backend", folder.write("toy.py", crash), "--samples", table, "--op", "neg.small")
    assert "Depends on: only int32, only with a dimension of 17, not 16." in text
    assert folder.python("repro.py").returncode < 0


def test_a_backends_message_stays_a_comment(folder):
    table = folder.write("neg.py", NEG_TABLE)
    adapter = folder.write("toy.py", neg_backend(r"""raise RuntimeError("bad\ropen('ran', 'w')\0")"""))
    write_script(folder, "--backend", adapter, "--samples", table, "--op", "neg.small")
    assert "RuntimeError: bad" in folder.python("repro.py").stdout and not (folder.path / "ran").exists()


def test_a_passing_sample_and_a_foreign_file_are_refused(folder):
    with pytest.raises(BadInput, match=r"none of the \d+ selected samples fails"):
        write_script(folder, "--backend", "cpu", "--op", "constant_pad_nd", "--dtype", "int8")
    mine = folder.write("repro.py", "precious")
    with pytest.raises(BadInput, match="exists"):
        write_script(folder, "--backend", "cpu", "--op", "constant_pad_nd")
    assert mine.read_text() == "precious"


@pytest.mark.skipif(not importlib.util.find_spec("torchvulkan"), reason="needs torchvulkan")
def test_a_real_vulkan_fault(folder):
    selection = ("--backend=vulkan", "--op=nn.functional.pad.reflect", "--dtype=complex64", "--case=2d/*/backward")
    assert "only complex64/complex128, only in backward" in write_script(folder, *selection)
    assert "AssertionError: got" in folder.python("repro.py").stdout


REGISTER = """
import torch
LIBRARY = torch.library.Library("NAME", "DEF")
LIBRARY.define("twice(Tensor x) -> Tensor")
def kernel(x):
    return x * (2 if x.is_contiguous() else 3)
LIBRARY.impl("twice", kernel, "CPU")
"""
TABLE = """
import in_the_current_folder
from . import _beside_the_table
from opinfo import INTS, Case, OpInfo, T
def unused():
    pass
def all_four(x):
    return torch.ops.a.twice(x) + torch.ops.b.twice(x) + torch.ops.c.twice(x) + torch.ops.d.twice(x)
ROWS = [Case(f"row_{n}", T(n, 3)) for n in (2, 4)]
RECORD = OpInfo("all_four", op=all_four, dtypes=INTS, cases=ROWS)
"""
ADAPTER = """
from opinfo import Backend
class Toy(Backend):
    name, device = "toy", "cpu"
"""


def test_a_script_registers_its_custom_operators(folder):
    folder.write("in_the_current_folder.py", REGISTER.replace("NAME", "a"))
    folder.write("tables/_beside_the_table.py", REGISTER.replace("NAME", "b"))
    folder.write("tables/table.py", REGISTER.replace("NAME", "c") + TABLE)
    folder.write("adapters/beside_the_adapter.py", REGISTER.replace("NAME", "d"))
    folder.write("adapters/toy.py", "import beside_the_adapter" + ADAPTER)
    # -P keeps the current folder off the path, as the `opinfo` command does.
    command = "-P -m opinfo repro --backend=adapters/toy.py --samples=tables --op=all_four --dtype=long -o bug.py"
    done = folder.python(*command.split())
    assert done.returncode == 0, done.stdout
    text = (folder.path / "bug.py").read_text()
    assert not any(words in text for words in ("NOT CONFIRMED", "import opinfo", "unused", "ROWS")), text
    folder.write("bug.py", text.replace("else 3", "else 4"))
    with pytest.raises(BadInput, match="edited"):
        repro.main(["--op=neg", "-o", str(folder.path / "bug.py")])


def test_the_command_that_new_prints_runs(folder, monkeypatch, capsys):
    folder.write("fresh.py", REGISTER.replace("NAME", "fresh").replace("else 3", "else 2"))
    folder.write("toy.py", ADAPTER + "    def setup(self):\n        import fresh\n")
    monkeypatch.chdir(folder.path)
    with pytest.raises(BadInput, match="pass the --backend"):
        new.main(["fresh::twice"])
    assert new.main(["fresh::twice", "--backend=toy.py"]) == 0
    command = capsys.readouterr().out.splitlines()[-1].split()
    done = folder.python("-P", "-m", *command, "--dtype=fp32")
    assert done.returncode == 0 and "backend toy:" in done.stdout, done.stdout
