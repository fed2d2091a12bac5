"""After `opinfo expect`, a broad entry excuses only what failed, and only as it failed."""

import json
import shutil
from importlib.util import find_spec

import pytest
from helpers import NEG_TABLE, ROOT, neg_backend, verdicts

from opinfo.errors import BadInput

BROAD = '# Mine.\n[[xfail]]\nop = "neg"\noutcome = ["mismatch", "fallback", "crash"]\nreason = "Known."\n'
RUN = ("run", "--backend=toy.py", "--samples=neg.py", "--only-samples", "--dtype=float32", "--results=run.jsonl")
FALLS_BACK = "(warnings.warn('falling back to the CPU'), -x)[1]"
TODAY = {"2": "-x * (1 + 2e-5)", "3": "x"}


def adapter(by_length):
    """`neg` gives the expression that stands for its operand's length."""
    choices = "".join(f"({text}) if len(x) == {length} else " for length, text in by_length.items())
    return neg_backend(f"x = tensors[0]; return {choices}-x", when="True")


@pytest.fixture(scope="module")
def tightened(tmp_path_factory):
    from conftest import Folder

    folder = Folder(tmp_path_factory.mktemp("tightened"))
    for name, text in {"neg.py": NEG_TABLE, "toy.py": adapter(TODAY), "toy.toml": BROAD}.items():
        folder.write(name, text)
    assert "pass under an xfail" in folder.opinfo(*RUN).stdout
    assert "1 test tightened" in folder.opinfo("expect", "run.jsonl", "--write=toy.toml").stdout
    return folder.path


@pytest.fixture
def run(folder, tightened):
    for name in ("neg.py", "toy.toml", "toy.failing.json", "run.jsonl"):
        shutil.copy(tightened / name, folder.path)

    def run(changes):
        backend = folder.write("toy.py", adapter(TODAY | changes))
        return verdicts(backends=backend, samples=folder.path / "neg.py", ops="neg.small", dtypes="float32")[0]

    return run


def test_the_entry_stays_as_written_and_the_list_is_short(tightened):
    assert (tightened / "toy.toml").read_text() == BROAD
    assert json.loads((tightened / "toy.failing.json").read_text())["tests"] == {
        "neg.small float32": {
            "mismatch values": {"second": "*"},
            "mismatch values within 5e-05": "any",
        }
    }


def test_a_skipped_row_does_not_keep_its_test_from_being_tightened(folder):
    skip = '[[skip]]\nop = "neg"\ncases = "first"\nreason = "Slow."\n'
    for name, text in {"neg.py": NEG_TABLE, "toy.py": adapter({"3": "x"}), "toy.toml": BROAD + skip}.items():
        folder.write(name, text)
    folder.opinfo(*RUN)
    folder.opinfo("expect", "run.jsonl", "--write=toy.toml")
    broken = folder.write("toy.py", adapter({"3": "x", "4": "x"}))
    (verdict,) = verdicts(backends=broken, samples=folder.path / "neg.py", ops="neg.small", dtypes="float32")
    assert {failure.sample.partition("/")[0] for failure in verdict.unexpected} == {"third"}


@pytest.mark.parametrize("changes", [{}, {"4": "-x * (1 + 3e-5)"}, {"2": "-x"}], ids=["same", "moved", "mended"])
def test_the_same_fault_stays_green(run, changes):
    verdict = run(changes)
    assert verdict.status == "xfailed" and not verdict.passed_under_xfail


@pytest.mark.parametrize(
    "changes",
    [{"4": "1 - x"}, {"4": "-x * 1.001"}, {"4": FALLS_BACK}, {"4": "os.abort()"}, {"2": "1 - x"}, {"3": "x[:1]"}],
    ids=["wrong", "less_accurate", "falls_back", "crashes", "far_worse", "other_kind"],
)
def test_any_other_fault_is_red(run, changes):
    verdict = run(changes)
    assert verdict.status == "failed" and "toy.failing.json does not list them" in verdict.hints[0]


def test_writing_again_changes_nothing(folder, run):
    assert "nothing to change" in folder.opinfo("expect", "run.jsonl", "--write=toy.toml").stdout


@pytest.mark.parametrize(("options", "cases"), [((), "third"), (("--merge",), "second third")])
def test_a_newly_listed_failure_is_shown_and_merging_keeps_the_old(folder, run, options, cases):
    run({"3": "-x", "4": "x"})
    assert folder.opinfo(*RUN).returncode == 1
    done = folder.opinfo("expect", "run.jsonl", "--write=toy.toml", *options)
    assert "needs a look" in done.stdout and "third/contiguous/function" in done.stdout, done.stdout
    listed = json.loads((folder.path / "toy.failing.json").read_text())["tests"]["neg.small float32"]
    assert listed["mismatch values"] == {cases: "*"} and run({"3": "-x", "4": "x"}).status == "xfailed"


def test_a_run_of_some_cases_loses_nothing_of_the_list(folder, run):
    run({})
    folder.opinfo(*RUN, "--case=first")
    assert "nothing to change" in folder.opinfo("expect", "run.jsonl", "--write=toy.toml").stdout


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("{", "<<<<<<< HEAD\n{", "not valid JSON"),
        ('"version": 1', '"version": 2', "version 2"),
        ("opinfo-failing", "other", "not a list of failing samples"),
        ('"mismatch values"', '"mismach values"', "is no outcome"),
        ('"*"', "3", "malformed"),
    ],
)
def test_a_damaged_list_is_refused(folder, run, old, new, words):
    path = folder.path / "toy.failing.json"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(BadInput, match=f"toy.failing.json.*{words}"):
        run({})


@pytest.mark.skipif(not find_spec("torchvulkan"), reason="needs torchvulkan")
@pytest.mark.parametrize(("change", "status"), [("", "xfailed"), (" + 1", "failed"), (" * 1.01", "failed")])
def test_vulkans_inaccurate_acos_cannot_turn_wrong(folder, change, status):
    text = f"""
        from opinfo import bundled_backend

        class Spoiled(bundled_backend("vulkan")):
            def run(self, function, tensors):
                return function(*tensors){change}
    """
    selection = {"ops": "acos", "dtypes": "float32", "cases": "*/contiguous/function"}
    (verdict,) = verdicts(backends=folder.write("spoiled.py", text), expect=ROOT / "backends/vulkan.toml", **selection)
    assert verdict.status == status


def test_merging_a_part_of_a_test_does_not_excuse_the_rest(folder, run):
    folder.write("toy.py", adapter(TODAY | {"4": "x"}))
    folder.opinfo(*RUN, "--case=third")
    folder.opinfo("expect", "run.jsonl", "--write=toy.toml", "--merge")
    assert folder.opinfo(*RUN).returncode == 0
    folder.write("toy.py", adapter({"2": "x", "3": "x", "4": "x"}))
    assert folder.opinfo(*RUN).returncode == 1
