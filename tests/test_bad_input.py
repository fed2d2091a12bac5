"""Bad input gets one message that names the file and the cause."""

import pytest
from helpers import NEG_TABLE, neg_backend, verdicts

from opinfo.errors import BadInput

REASON = '\nreason = "Why."'

HELD_BACK = {"needs --all-samples"}


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"ops": "padd"}, "unknown op 'padd'; did you mean 'add"),
        ({"ops": "F.softmx"}, "unknown op 'F.softmx'; did you mean 'softmax'"),
        ({"ops": "F.pad.reflct"}, "unknown op 'F.pad.reflct'"),
        ({"dtypes": "fp17"}, "unknown dtype 'fp17'"),
        ({"dtypes": "flaot32"}, "did you mean 'float32'"),
        ({"backends": "vulcan"}, "did you mean 'vulkan'"),
        ({"backends": "missing.py"}, "missing.py: no such adapter file"),
        ({"devices": "npu"}, "backend 'npu' is unavailable"),
        ({"ops": "constant_pad_nd", "cases": "crop_onyl"}, "did you mean 'crop_only'"),
        ({"samples": "nowhere"}, "nowhere: no such folder"),
        ({"expect": "missing.toml"}, "missing.toml: No such file"),
    ],
)
def test_options(selection, message):
    with pytest.raises(BadInput, match=message):
        verdicts(**{"backends": "cpu", "ops": "neg", "dtypes": "int8"} | selection)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[xfail]\n", "not valid TOML.*line 1"),
        ("[xfail]" + REASON, "double brackets"),
        ("[[xfails]]" + REASON, "did you mean 'xfail'"),
        ('[[skip]]\ndtype = "int8"' + REASON, "number 1: unknown key 'dtype'; did you mean 'dtypes'"),
        ('[[skip]]\nop = "neg"', "needs a `reason`"),
        ('[[skip]]\nop = "negg"' + REASON, "did you mean 'neg'"),
        ("[[skip]]\nop = []" + REASON, "a list of at least one"),
        ('[[skip]]\nop = "constant_pad_nd"\ncases = "nan_valeu"' + REASON, "did you mean 'nan_value'"),
        ('[[skip]]\nlayouts = "transpose"' + REASON, "did you mean 'transposed'"),
        ('[[skip]]\nbackends = "cpuu"' + REASON, "did you mean 'cpu'"),
        ('[[skip]]\nwhen = { torhc = "<3" }' + REASON, "did you mean 'torch'"),
        ('[[skip]]\nwhen = { torch = "<two" }' + REASON, "not a version or a version range"),
        ("[[xfail]]" + REASON, "needs the `outcome`"),
        ('[[xfail]]\noutcome = "mismach"' + REASON, "did you mean 'mismatch'"),
        ('[[xfail]]\noutcome = "error"\nstrict = "false"' + REASON, "true or false"),
        ("[[tolerance]]\nrtol = inf" + REASON, "finite numbers"),
    ],
)
def test_expectations(folder, text, message):
    with pytest.raises(BadInput, match=f"entries.toml: .*{message}"):
        verdicts(backends="cpu", ops="neg", dtypes="int8", expect=folder.write("entries.toml", text))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"third"', '"second"', "neg.small: two cases are named 'second'"),
        ('"third"', '"th/ird"', "a case's name"),
        ("T(4))]", "T(4)]", "SyntaxError"),
        ("method=False", "methdo=False", r":\d+: TypeError.*methdo"),
        ("method=False", 'accuracy="exakt"', "did you mean 'exact'"),
        ('"backward"', '"backwards"', "did you mean 'backward'"),
        ("NEG = ", "", "no OpInfo is assigned"),
    ],
)
def test_tables(folder, old, new, message):
    with pytest.raises(BadInput, match=f"neg.py.*{message}"):
        verdicts(backends="cpu", ops="neg.small", samples=folder.write("neg.py", NEG_TABLE.replace(old, new)))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("T(4), T(4)", "the CPU reference raises TypeError"),
        ("T((2, 3))", "T takes sizes"),
        ("torch.ones(3)", "describe it with T"),
        ("T(4, layout='channels_last')", "does not apply to shape"),
    ],
)
def test_rows(folder, row, message):
    table = folder.write("neg.py", NEG_TABLE.replace("T(4)", row))
    (verdict,) = verdicts(backends="cpu", ops="neg.small", dtypes="int32", samples=table)
    (problem,) = verdict.problems
    assert verdict.status == "failed" and "neg.py: neg.small: case 'third'" in problem and message in problem


@pytest.mark.parametrize("field", ["oracle", "check", "invariants", "grad_of"])
def test_a_records_own_function_that_raises_fails_the_test(folder, field):
    broken = f'accuracy="elementwise", {field}=lambda result, *_: result.no_such_attribute'
    table = folder.write("neg.py", NEG_TABLE.replace(', "backward"', "").replace("method=False", broken))
    (verdict,) = verdicts(backends="cpu", ops="neg.small", dtypes="float32", samples=table)
    assert verdict.status == "failed" and len(verdict.problems) == 3
    assert all(word in verdict.problems[0] for word in ("neg.py: neg.small: case", field, "no_such_attribute"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name = "toy"', "", "needs a `name`"),
        ("(Backend)", "", "exactly one subclass"),
        ('device = "cpu"', 'device = "cpu"\n        def setup(self): import torch_npu', r"toy.py:\d+: ModuleNotFound"),
        ('device = "cpu"', 'device = "cpu"\n        def setup(self): os.abort()', "its setup was killed by SIGABRT"),
    ],
)
def test_adapters(folder, old, new, message):
    with pytest.raises(BadInput, match=message):
        verdicts(backends=folder.write("toy.py", neg_backend("pass").replace(old, new)), ops="neg")


@pytest.mark.parametrize(("old", "new"), [('"neg"', '"mean"'), ('"neg"', '"linalg.inv"')])
def test_what_torch_lacks_has_no_reference(folder, old, new):
    table = folder.write("table.py", NEG_TABLE.replace(old, new).replace("T(2)", "T(2, 2)"))
    (verdict,) = verdicts(backends="cpu", dtypes="int32", samples=table, only_samples=True)
    assert verdict.status == "skipped" and {left.why for left in verdict.left_out} - HELD_BACK == {"no reference"}


def test_tables_for_another_torch_may_have_rows_that_this_one_rejects(folder):
    folder.write("tables/__init__.py", 'WRITTEN_FOR_TORCH = "9.9"')
    folder.write("tables/neg.py", NEG_TABLE.replace("T(4)", "T(4), newer=True"))
    (verdict,) = verdicts(backends="cpu", dtypes="int32", samples=folder.path / "tables", only_samples=True)
    assert verdict.status == "passed" and ("third/contiguous/function", "no reference") in {
        left[:2] for left in verdict.left_out
    }


def test_tables_for_another_torch_may_name_operators_that_this_one_lacks(folder):
    folder.write("tables/__init__.py", 'WRITTEN_FOR_TORCH = "9.9"')
    folder.write("tables/neg.py", NEG_TABLE.replace('"neg"', '"from_the_future"'))
    (verdict,) = verdicts(backends="cpu", dtypes="int32", samples=folder.path / "tables", only_samples=True)
    assert verdict.status == "skipped" and {left.why for left in verdict.left_out} - HELD_BACK == {"no reference"}


@pytest.mark.parametrize("arguments", [("run", "--op=negg"), ("run", "--op=negg", "-n2"), ("list", "--op=negg")])
def test_the_command_says_it_once_and_fails(folder, arguments):
    done = folder.opinfo(*arguments)
    assert done.returncode != 0 and done.stdout.count("unknown op") == 1 and "Traceback" not in done.stdout
