"""Commands take operators and dtypes as people type them, and show ids that can be typed again."""

import re
import shlex

import pytest
from helpers import NEG_TABLE, neg_backend

from opinfo import spelling
from opinfo.commands import list as list_command
from opinfo.commands import new, show
from opinfo.settings import Settings
from opinfo.suite import Suite


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("nn.functional.pad", "F.pad pad torch.nn.functional.pad functional.pad aten::pad F.pad()"),
        ("nn.functional.pad.reflect", "F.pad.reflect pad.reflect"),
        ("neg", "torch.neg Tensor.neg torch.Tensor.neg_ neg_ aten.neg.out"),
        ("softmax", "nn.functional.softmax F.softmax aten._softmax.default torch.special.softmax"),
        ("add", "aten::add aten.add.Tensor aten::add_.Tensor torch.ops.aten.add.Tensor"),
        ("add.", "torch.add."),
        ("ops.aten.add.Scalar", "aten.add.Scalar aten::add.Scalar torch.ops.aten.add.Scalar"),
        ("torch.ops.aten._safe_softmax.default", "aten._safe_softmax"),
        ("linalg.svd", "torch.linalg.svd aten::linalg_svd"),
        ("svd", "torch.svd"),
        ("unfold", "Tensor.unfold aten.unfold.default"),
        ("nn.functional.unfold", "F.unfold"),
        ("nn.functional.relu", "torch.relu relu_"),
        ("nn.functional.*pool2d", "F.*pool2d"),
    ],
)
def test_operators(name, typed):
    assert set(Suite(Settings(ops=tuple(typed.split()))).settings.ops) == {name}


def test_a_custom_operator():
    for typed in ("mine::twice", "mine.twice", "torch.ops.mine.twice", "torch.ops.mine.twice.default"):
        assert spelling.operator(typed, ["twice", "ops.mine.twice"]) == "ops.mine.twice"


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("float16", "fp16 half torch.float16 torch.half FP16 f16"),
        ("bfloat16", "bf16 bfp16"),
        ("float32", "float fp32"),
        ("int64", "long i64"),
        ("uint8", "u8"),
        ("float*", "torch.float*"),
        ("lead", "lead"),
    ],
)
def test_dtypes(name, typed):
    assert set(Suite(Settings(dtypes=tuple(typed.split()))).settings.dtypes) == {name}


def test_the_commands(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert show.main(["aten::neg", "--dtype=half"]) == 0
    assert re.match(r"neg\b.*samples in float16", capsys.readouterr().out, re.DOTALL)
    assert list_command.main(["--op=F.softmax", "--dtype=bf16"]) == 0
    assert re.match(r"softmax\b.* samples in bfloat16", capsys.readouterr().out)
    for typed, name in (("F.softsign", "nn.functional.softsign"), ("aten.isnan.default", "isnan")):
        assert new.main([typed]) == 0
        assert f'"{name}",' in (tmp_path / "tables" / f"{name.replace('.', '_')}.py").read_text()


def test_a_run_shows_the_id_alone_and_takes_it_back(folder):
    folder.write("neg.py", NEG_TABLE)
    folder.write("toy.py", neg_backend("return tensors[0]", when="True"))
    options = shlex.split("run --backend=toy.py --samples=neg.py --op=torch.neg.small")
    done = folder.opinfo(*options, "-vv", "test_op[neg.small-toy-int32]")
    assert "\nFAILED test_op[neg.small-toy-int32]" in done.stdout, done.stdout
    assert "test_ops.py" not in done.stdout and "1 failed" in done.stdout, done.stdout
