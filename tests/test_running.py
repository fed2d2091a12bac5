"""What a user sees of a run."""

import importlib.util
import re
import shlex
import sys
from xml.etree import ElementTree

import pytest
from expecttest import assert_expected_inline
from helpers import NEG_TABLE, ROOT, checked, neg_backend, verdicts

MINE = ("--samples=tables", "--only-samples")


@pytest.fixture
def toy(folder):
    folder.write("tables/neg.py", NEG_TABLE)
    return lambda *args, **kwargs: folder.write("toy.py", neg_backend(*args, **kwargs))


def test_a_failure_reads_well_and_its_command_reruns_it_alone(folder, toy):
    toy("return tensors[0].clone()", when="tensors[0].shape != (2,)")
    done = folder.opinfo("run", "--backend", "toy.py", *MINE, "--dtype", "int32", "-q", "-rN")
    assert done.returncode == 1
    report = re.search(r"^\d+ of \d+ samples failed.*checked\n", done.stdout, re.MULTILINE | re.DOTALL)[0]
    assert_expected_inline(
        report,
        """\
2 of 4 samples failed: 2 mismatch

second/contiguous/function: mismatch at stage call
    torch.neg(int32[3])
    3 of 3 elements differ, all within [0:3]
      at [0]: expected -589029833, got 589029833
      at [1]: expected 1255674158, got -1255674158
      at [2]: expected -1706477024, got 1706477024
    rerun: opinfo run --backend=toy.py --samples=tables --op=neg.small --dtype=int32 --case=second/contiguous/function

third/contiguous/function: mismatch at stage call
    torch.neg(int32[4])
    4 of 4 elements differ, all within [0:4]
      at [0]: expected -721684685, got 721684685
      at [1]: expected 700366666, got -700366666
      at [2]: expected 1638317896, got -1638317896
      at [3]: expected -1491949721, got 1491949721
    rerun: opinfo run --backend=toy.py --samples=tables --op=neg.small --dtype=int32 --case=third/contiguous/function
==================================== opinfo ====================================
backend      pass    mismatch    xfail    left out
---------  ------  ----------  -------  ----------
toy             2           2        0           0
4 samples checked
""",
    )
    command = shlex.split(re.search(r"rerun: opinfo (.*)", done.stdout)[1])
    again = folder.opinfo(*command)
    assert (again.returncode, checked(again.stdout)) == (1, 1)


def test_xdist_gives_the_same_counts_and_junit_names_each_test(folder, toy):
    toy("return tensors[0]")
    alone = folder.opinfo("run", "--backend=toy.py", *MINE)
    spread = folder.opinfo("run", "--backend=toy.py", *MINE, "-n", "2", "--junitxml", "junit.xml")
    assert spread.returncode == alone.returncode == 1
    assert checked(spread.stdout) == checked(alone.stdout)
    assert "backend toy: cpu; torch 2." in spread.stdout
    names = {test.get("name") for test in ElementTree.parse(folder.path / "junit.xml").iter("testcase")}
    assert names == {"test_op[neg.small-toy-float32]", "test_op[neg.small-toy-int32]"}


def test_last_failed_reruns_only_what_failed(folder, toy):
    toy("return tensors[0]", when="tensors[0].dtype == torch.int32")
    folder.opinfo("run", "--backend=toy.py", *MINE)
    again = folder.opinfo("run", "--backend=toy.py", *MINE, "--lf")
    assert "1 failed" in again.stdout and "passed" not in again.stdout


def test_opinfo_run_ignores_the_folders_pytest_setup(folder):
    folder.write("conftest.py", "raise SystemExit('stray conftest')")
    folder.write("pytest.ini", "[pytest]\naddopts = --no-such-option")
    done = folder.opinfo("run", "--backend", "cpu", "-k", "constant_pad_nd and int8 and not uint8")
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout


def test_a_users_repository_imports_the_runner(folder):
    folder.write("conftest.py", 'pytest_plugins = ["opinfo.plugin"]')
    folder.write("test_mine.py", "from opinfo.plugin import test_op")
    done = folder.python("-m", "pytest", "--backend=cpu", "-k", "reflect and float64", "-v")
    assert done.returncode == 0 and "test_mine.py::test_op[nn.functional.pad.reflect-cpu-float64]" in done.stdout


def test_the_runner_without_its_plugin_is_not_green(folder):
    folder.write("test_mine.py", "from opinfo.plugin import test_op")
    done = folder.python("-m", "pytest")
    assert done.returncode == 1 and "opinfo is not loaded" in done.stdout


@pytest.mark.parametrize("selection", [("-k", "no_such_thing"), ("--op=constant_pad_nd", "--case=1d/conj/reseed")])
def test_checking_nothing_is_not_green(folder, selection):
    done = folder.opinfo("run", "--backend=cpu", *selection)
    assert done.returncode != 0 and " passed" not in done.stdout


def test_a_fallback_is_no_pass_and_a_wrong_result_outranks_it(folder, toy):
    warn = "warnings.warn('no shader, falling back to CPU')"
    for misbehaviour, outcome in [(warn, "fallback"), (f"{warn}; return -tensors[0] + 1", "mismatch")]:
        adapter = toy(misbehaviour).rename(folder.path / f"{outcome}.py")
        (verdict,) = verdicts(backends=adapter, samples=folder.path / "tables", ops="neg.small", dtypes="float32")
        assert [(f.sample, f.outcome) for f in verdict.failures] == [("second/offset/function", outcome)]


def test_a_missing_view_is_blamed_on_its_stage(folder):
    adapter = folder.write(
        "no_views.py",
        """
        from torch.overrides import TorchFunctionMode
        from opinfo import Backend

        class NoViews(TorchFunctionMode):
            def __torch_function__(self, func, types, args=(), kwargs=None):
                if func.__name__ == "as_strided":
                    raise NotImplementedError("as_strided")
                return func(*args, **(kwargs or {}))

        class Toy(Backend):
            name, device = "toy", "cpu"
            context = NoViews
        """,
    )
    (verdict,) = verdicts(backends=adapter, ops="constant_pad_nd", dtypes="float32", cases="1d")
    assert "1d/contiguous/function" in verdict.passed
    assert {(f.outcome, f.stage) for f in verdict.failures} == {("unsupported", "view")}


def test_the_cpu_is_not_compared_with_itself(folder):
    folder.write("tables/neg.py", NEG_TABLE)
    (verdict,) = verdicts(backends="cpu", samples=folder.path / "tables", ops="neg.small", dtypes="float32")
    assert "first/gaps/function" in verdict.passed and "first/contiguous/function" not in verdict.passed
    assert ("first/contiguous/function", "would be compared with itself", "") in verdict.left_out


def test_a_wrong_cpu_is_named_and_a_right_backend_is_not_blamed(folder):
    table = """
        import torch
        from opinfo import Case, OpInfo, T
        WRONG = OpInfo("wrong", op=lambda x: x, oracle=lambda x: -x, dtypes=[torch.int32], cases=[Case("row", T(3))],
                       without={"values": "Keeps the test small."})
    """
    tables = folder.write("wrong.py", table)
    (on_cpu,) = verdicts(backends="cpu", samples=tables, ops="wrong", cases="row/contiguous/function")
    assert "The CPU itself is wrong" in on_cpu.failures[0].message
    folder.write("wrong_copy.py", table.replace("lambda x: x,", "torch.clone,"))
    adapter = folder.write("right.py", neg_backend("return -tensors[0]", when="True"))
    (right,) = verdicts(backends=adapter, samples=folder.path / "wrong_copy.py", ops="wrong")
    assert right.passed and not right.failures


def test_an_error_row_that_the_cpu_accepts_fails_on_cpu(folder):
    table = folder.write("neg.py", NEG_TABLE.replace('Case("third", T(4))', 'Case("third", T(4)).raises(IndexError)'))
    (verdict,) = verdicts(backends="cpu", samples=table, ops="neg.small", dtypes="int32")
    assert [(f.sample, f.outcome) for f in verdict.failures] == [("third/contiguous/function", "no_error")]


def test_dtypes_that_a_backend_cannot_hold_are_counted(folder):
    adapter = folder.write("narrow.py", neg_backend("pass") + "\n        dtypes = {torch.float32}\n")
    single, double = verdicts(backends=adapter, ops="mul", dtypes=("float32", "float64"))[:2]
    assert single.passed and not double.checked
    assert ("beyond what the backend holds", "float64") in {left[1:] for left in single.left_out}


def test_large_rows_run_only_when_asked_and_where_they_fit(folder):
    rows = 'Case("fits", T(2**21)).large(), Case("vast", T(2**42)).large()'
    table = folder.write("neg.py", NEG_TABLE.replace('Case("third", T(4))', rows))
    selection = {"backends": folder.write("toy.py", neg_backend("pass")), "samples": table, "ops": "neg.small"}
    assert ("fits/contiguous/function", "needs --large", "") in verdicts(**selection)[0].left_out
    asked = verdicts(**selection, large=True)[0]
    assert "fits/contiguous/function" in asked.passed
    assert [left.why for left in asked.left_out if left.name.startswith("vast/")] == ["too little memory"]


def test_any_device_needs_no_adapter(folder):
    done = folder.opinfo("run", "--device", "cpu:0", "--op", "constant_pad_nd", "--dtype", "int8")
    assert done.returncode == 0 and checked(done.stdout)


@pytest.mark.skipif(sys.platform == "darwin", reason="MPS is available")
def test_the_header_says_why_a_backend_is_unavailable(folder):
    done = folder.opinfo("run", "--op", "constant_pad_nd", "--dtype", "int8", "--case", "1d")
    assert "backend mps: unavailable: this torch was built without MPS; it needs a Mac" in done.stdout


def test_list_starts_each_line_with_the_operator(folder):
    folder.write("tables/neg.py", NEG_TABLE)
    done = folder.opinfo("list", *MINE, "--exact")
    assert "neg  small  exact  3 rows  2 dtypes  16 samples in float32" in done.stdout.splitlines()


def test_the_wheel_installs_one_name_and_runs_in_an_empty_folder(folder):
    built = folder.python("-m", "pip", "install", "--quiet", "--no-deps", "--target", "site", ROOT)
    assert built.returncode == 0, built.stdout
    assert {path.name for path in (folder.path / "site").iterdir() if "-info" not in path.name} == {"bin", "opinfo"}
    script = "import sys; sys.path.insert(0, 'site'); from opinfo import cli, loading; print(loading.BUNDLED); "
    done = folder.python("-c", script + "sys.exit(cli.main())", "run", "-k", "pad and int8", "--backend", "cpu")
    assert done.returncode == 0 and "site/opinfo/bundled" in done.stdout and checked(done.stdout)


@pytest.mark.skipif(not importlib.util.find_spec("torchvulkan"), reason="needs torchvulkan")
@pytest.mark.parametrize("name", ["neg", "ops.aten.neg"])
def test_the_real_vulkan_driver_passes_and_its_quiet_fallback_does_not(folder, name):
    table = NEG_TABLE.replace('"neg"', f'"{name}"').replace("torch.int32", "torch.bfloat16")
    fallen, native = verdicts(backends="vulkan", samples=folder.write("neg.py", table), only_samples=True)
    assert native.passed and not native.failures
    assert not fallen.passed and {failure.outcome for failure in fallen.failures} == {"fallback"}
