"""`opinfo new` and `opinfo.capture()` write tables that run as they are."""

import re
from collections import OrderedDict

import pytest
import torch
from helpers import ROOT, neg_backend, verdicts

import opinfo
from opinfo.commands import new
from opinfo.errors import BadInput


def assert_green(table):
    found = verdicts(backends="cpu", samples=table, only_samples=True)
    assert [(v.record, v.dtype, v.problems, v.failures[:1]) for v in found if v.status == "failed"] == []
    assert sum(verdict.checked for verdict in found)
    return found


@pytest.mark.parametrize(
    ("op", "words"),
    [
        ("erfc", 'accuracy="elementwise"'),
        ("flip", 'accuracy="exact"'),
        ("addmm", "beta="),
        ("cumsum", ".raises(IndexError)"),
        ("bitwise_xor", "dtypes=INTS | BOOL"),
        ("nn.functional.leaky_relu", "negative_slope="),
        ("nn.functional.conv2d", "stride="),
        ("ones", "device=DEVICE"),
        ("rand_like", "random=True"),
    ],
)
def test_a_new_table_runs(folder, op, words):
    table = folder.path / "table.py"
    assert new.main([op, "-o", str(table)]) == 0
    assert words in table.read_text()
    assert_green(table)


def test_new_overwrites_nothing_and_suggests_a_name(folder):
    with pytest.raises(BadInput, match="exists already"):
        new.main(["neg", "-o", str(folder.write("mine.py", ""))])
    with pytest.raises(BadInput, match="did you mean 'cumsum'"):
        new.main(["cumsun", "-o", str(folder.path / "table.py")])


def test_resnet_and_gpt2_are_captured(folder):
    done = folder.python(ROOT / "examples/capture_models.py", "tables")
    assert done.returncode == 0, done.stdout
    ops = {verdict.op.rpartition(".")[2] for verdict in assert_green(folder.path / "tables")}
    assert ops >= {"conv2d", "batch_norm", "max_pool2d", "add_", "embedding", "scaled_dot_product_attention", "gelu"}


def test_capture_keeps_layouts_and_never_data(folder):
    table, secret = folder.path / "model.py", torch.full((4, 6), 31337.0)
    with opinfo.capture(table):
        for _ in range(3):
            torch.neg(secret.t()[1:]) + torch.tensor([31337.0])
        torch.nn.functional.dropout(secret)
    text = table.read_text()
    assert "31337" not in text and "dropout: it is random" in text
    assert text.count('"neg"') == 1 and "T(5, 4, strides=(1, 6), offset=1, grad=False))" in text
    adapter = folder.write("toy.py", neg_backend("return tensors[0] * 2", when="tensors[0].storage_offset()"))
    failed = {v.op for v in verdicts(backends=adapter, samples=table, only_samples=True) if v.failures}
    assert failed == {"neg"}


def test_capture_names_rows_after_modules_and_keeps_its_table_after_an_error(folder):
    table, layer = folder.path / "model.py", torch.nn.Linear(4, 4)
    model = torch.nn.Sequential(OrderedDict(encoder=torch.nn.Sequential(layer), head=torch.nn.Linear(4, 2)))
    batches = torch.ones(3, 4), torch.ones(5, 4)
    with opinfo.capture(table):
        list(map(model, batches))
    with pytest.raises(ZeroDivisionError), opinfo.capture(table):
        model(batches[0]), 1 / 0
    assert re.findall(r'Case\("(.*?)"', (folder.path / "_model_2.py").read_text()) == ["encoder.0", "head"]
    assert re.findall(r'Case\("(.*?)"', table.read_text()) == ["encoder.0", "head", "encoder.0_2", "head_2"]


def test_capture_overwrites_only_its_own_files(folder):
    with pytest.raises(BadInput, match="exists"), opinfo.capture(folder.write("mine.py", "precious")):
        pass
