"""Skip, xfail and tolerance entries."""

import json
import random
from dataclasses import replace

import pytest
import torch
from helpers import NEG_TABLE, ROOT, neg_backend, verdicts
from packaging.version import Version

from opinfo import ids
from opinfo.errors import BadInput
from opinfo.expect import file as expectations_file
from opinfo.expect.entries import in_force
from opinfo.selector import selector

RELEASE = ".".join(torch.__version__.split(".")[:2])
WRONG = "return -tensors[0] * 1.001"


@pytest.fixture
def run(folder):
    table = folder.write("neg.py", NEG_TABLE)

    def run(entries, misbehaviour=WRONG, **more):
        adapter = folder.write("toy.py", neg_backend(misbehaviour))
        folder.write("toy.toml", entries + '\nreason = "Known."')
        return verdicts(backends=adapter, samples=table, ops="neg.small", dtypes="float32", **more)[0]

    return run


@pytest.mark.parametrize(
    ("selectors", "status"),
    [
        ("", "xfailed"),
        ('op = "neg"\ndtypes = "float*"\ncases = ["second"]\nlayouts = "offset"\ncalls = "function"', "xfailed"),
        ('cases = "second/offset/*"', "xfailed"),
        ('backends = "toy"\nwhen = { torch = ">=2.0", device = "c*" }', "xfailed"),
        (f'when = {{ torch = "{RELEASE}" }}', "xfailed"),
        (f'when = {{ torch = "{RELEASE}.x" }}', "xfailed"),
        ('when = { torch = "2.1" }', "failed"),
        ("off_by = 0.002", "xfailed"),
        ("off_by = 0.0005", "failed"),
        ('match = "3 of 3"', "xfailed"),
        ('match = "dtype is"', "failed"),
        ('op = "neg."', "failed"),
        ('dtypes = "int32"', "failed"),
        ('layouts = "gaps"', "failed"),
        ('backends = "vulkan"', "failed"),
        ('when = { torch = "<2.0" }', "failed"),
    ],
)
def test_an_xfail_covers_what_it_selects(run, selectors, status):
    assert run(f'[[xfail]]\noutcome = "mismatch"\n{selectors}').status == status


def test_another_outcome_fails(run):
    verdict = run('[[xfail]]\noutcome = "unsupported"')
    assert verdict.status == "failed" and not verdict.stale


def test_samples_that_pass_under_an_xfail_are_counted(run):
    verdict = run('[[xfail]]\noutcome = "mismatch"\ncases = "second"')
    assert verdict.passed_under_xfail == sum(sample.startswith("second") for sample in verdict.passed) > 0


def test_a_stale_entry_fails_unless_it_is_not_strict(run):
    verdict = run('[[xfail]]\nop = "neg.small"\noutcome = "mismatch"', "pass")
    assert verdict.status == "failed" and "toy.toml: [[xfail]] number 1" in verdict.stale[0]
    assert run('[[xfail]]\nop = "neg.small"\noutcome = "mismatch"\nstrict = false', "pass").status == "passed"


@pytest.mark.parametrize("part", ["first", "second/gaps/function"])
def test_a_partial_run_makes_no_entry_stale(run, part):
    assert run('[[xfail]]\nop = "neg.small"\noutcome = "mismatch"', cases=part).status == "passed"


def test_runxfail_shows_the_failures(run):
    assert run('[[xfail]]\noutcome = "mismatch"', run_xfail=True).status == "failed"


def test_a_skipped_sample_never_runs_and_is_counted(run):
    verdict = run('[[skip]]\ncases = "second"\nlayouts = "offset"', "os.abort()")
    assert verdict.status == "passed" and ("second/offset/function", "skipped", "Known.") in verdict.left_out


@pytest.mark.parametrize(
    ("bounds", "status"), [("rtol = 2e-3", "passed"), ("atol = 0.01", "passed"), ("rtol = 1e-4", "failed")]
)
def test_a_tolerance_reaches_as_far_as_it_says(run, bounds, status):
    assert run(f"[[tolerance]]\n{bounds}").status == status


def test_a_file_saved_on_windows_reads_alike(folder):
    text = '[[skip]]\nop = "neg"\nreason = "Größe."\n'
    (plain,) = expectations_file.read(folder.write("entries.toml", text))
    (folder.path / "entries.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert list(map(vars, expectations_file.read(folder.path / "entries.toml"))) == [vars(plain)]


def test_a_row_is_never_ruled_out_for_a_pattern_that_selects_one_of_its_samples():
    rng = random.Random(0)
    selected = 0
    for _ in range(3000):
        sample = (
            f"{rng.choice(['a', 'ab', 'b'])}{rng.choice(['', '+nan', '+int@1'])}/gaps/{rng.choice(['out', 'inplace'])}"
        )
        text = rng.choice([sample, sample.split("/")[0], ids.row_of(sample)])
        start, end = sorted(rng.choices(range(len(text) + 1), k=2))
        patterns = (text[:start] + rng.choice(["*", "?" * (end - start)]) + text[end:],)
        if patterns[0] and selector(patterns).selects(sample):
            selected += 1
            assert selector(patterns).may_select_row(ids.row_of(sample)), (patterns, sample)
    assert selected > 1000


def test_nothing_is_claimed_of_mps_that_was_not_run():
    entries = expectations_file.read(ROOT / "backends/mps.toml")
    assert entries and not any(entry.strict for entry in entries if entry.kind == "xfail")


@pytest.mark.parametrize(
    ("places", "is_stale"),
    [
        (f'{{ torch = "2.1" }}, {{ torch = "{RELEASE}", device = "cpu" }}', True),
        ('{ torch = "2.1" }', False),
        (f'{{ torch = "{RELEASE}", machine = "other" }}', False),
    ],
)
def test_an_entry_is_stale_only_where_its_file_is_strict(run, places, is_stale):
    entries = f'strict_on = [{places}]\n[[xfail]]\nop = "neg.small"\noutcome = "mismatch"'
    assert run(entries, "pass").status == ("failed" if is_stale else "passed")


@pytest.mark.parametrize(
    ("release", "symptom", "status"),
    [
        (RELEASE, "mismatch values", "failed"),
        ("2.1", "mismatch values", "xfailed"),
        ("2.1", "mismatch aliasing", "failed"),
        ("2.1", "mismatch values within 1e-4", "failed"),
    ],
)
def test_elsewhere_the_list_says_how_samples_may_fail_but_not_which(run, folder, release, symptom, status):
    tests = {"neg.small float32": {symptom: {"first": "*"}}}
    folder.write("toy.failing.json", json.dumps({"format": "opinfo-failing", "version": 1, "tests": tests}))
    assert run(f'strict_on = [{{ torch = "{release}" }}]\n[[xfail]]\noutcome = "mismatch"').status == status


@pytest.mark.parametrize(
    "start",
    [
        "strict_on = []\n[[xfail]]",
        'strict_on = "2.13"\n[[xfail]]',
        "strict_on = [{ torch = 2.13 }]\n[[xfail]]",
        'strict_on = [{ trch = "2.13" }]\n[[xfail]]',
        '[[xfail]]\nstrict_on = [{ torch = "2.13" }]',
    ],
)
def test_a_mistake_in_strict_on_is_refused(run, start):
    with pytest.raises(BadInput, match=r"strict_on|'trch'"):
        run(f'{start}\noutcome = "mismatch"')


def test_opinfo_expect_keeps_an_entry_that_only_another_release_lacks(folder):
    text = 'strict_on = [{ torch = "2.1" }]\n[[xfail]]\nop = "neg.small"\noutcome = "mismatch"\nreason = "Known."\n'
    entries, table = folder.write("toy.toml", text), folder.write("neg.py", NEG_TABLE)
    folder.write("toy.py", neg_backend("pass"))
    assert (
        folder.opinfo("run", "--backend=toy.py", f"--samples={table}", "--op=neg.small", "--results=r").returncode == 0
    )
    done = folder.opinfo("expect", "r", "--write=toy.toml")
    assert entries.read_text() == text and "is stale in neg.small" in done.stdout, done.stdout


@pytest.mark.parametrize("path", sorted(ROOT.glob("backends/*.toml")), ids=lambda path: path.stem)
def test_bundled_entries_outlive_the_releases_that_were_run_and_are_not_strict_there(path):
    machine = {"platform": "linux", "machine": "x86_64", "device": "llvmpipe"}
    run_on = machine | {"torch": "2.13.0+cpu", "torchvulkan": "0.2.1", "executorch": "1.4.1"}
    entries = expectations_file.read(path)
    assert any(entry.strict for entry in in_force(entries, path.stem, run_on)) == (path.stem != "mps")
    for release in ("2.13.1", "2.13.0a0+git1234", "2.14.1.dev20270101", "2.15.0"):
        later = in_force(entries, path.stem, run_on | {"torch": release})
        assert later and not [entry.where for entry in later if entry.strict and entry.kind == "xfail"]
    # A range may end only before a release that was run, which is where the fault was seen fixed.
    for entry in entries:
        for package in entry.when.keys() & {"torch", "torchvulkan", "executorch"}:
            newest = max((place[package] for place in entry.strict_on), key=Version, default=run_on[package])
            only = replace(entry, when={package: entry.when[package]}, backends=())
            assert only.holds_on("", {package: "99.0"}) or not only.holds_on("", {package: newest}), entry.where
