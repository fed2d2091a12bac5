"""Skip, xfail and tolerance entries."""

import random

import pytest
import torch
from helpers import NEG_TABLE, ROOT, neg_backend, verdicts

from opinfo import ids
from opinfo.expect import file as expectations_file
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
