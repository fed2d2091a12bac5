"""Whatever goes wrong in a batch is blamed on its own sample. The compiler here is a toy that costs nothing."""

import textwrap

import pytest
from helpers import checked, verdicts

TABLE = """
    import torch
    from opinfo import Case, OpInfo, T

    ROWS = [Case(f"of_{size}", T(size)) for size in range(1, 21)]
    NEG = OpInfo("neg", variant="rows", dtypes=[torch.float32], cases=ROWS)
"""
COMPILER = """
import ctypes, os, time
import torch
from opinfo import Compiler, Fallback

class Toy(Compiler):
    name = "toy"
    layouts = ("contiguous",)
    calls = {calls}

    def compile(self, function, tensors):
        sizes = self.sizes = [len(tensor) for tensor in tensors]
        with open({log!r}, "a") as log:
            print(*sizes, file=log)
        self.stage("lower")
{compiling}

        def program(*tensors):
            results = function(*tensors)
{running}
            return results

        return program

    def fallback_of(self, position):
        return {fallback}
"""
SEVENTH = "of_7/contiguous/function"


class Toy:
    def __init__(self, folder):
        self.folder, self.log = folder, folder.path / "programs.txt"
        self.table = folder.write("rows.py", TABLE)

    def write(self, compiling="", running="", fallback="None", calls=("function",), file="toy.py"):
        bodies = {"compiling": textwrap.indent(compiling, " " * 8), "running": textwrap.indent(running, " " * 12)}
        return self.folder.write(file, COMPILER.format(log=str(self.log), calls=calls, fallback=fallback, **bodies))

    def run(self, settings=(), **parts):
        (verdict,) = verdicts(backends=self.write(**parts), samples=self.table, ops="neg.rows", **dict(settings))
        assert not verdict.problems
        return verdict

    @property
    def programs(self):
        """The sizes of the inputs of each program that was compiled."""
        return [list(map(int, line.split())) for line in self.log.read_text().splitlines()]


@pytest.fixture
def toy(folder):
    return Toy(folder)


def blamed(verdict):
    return {failure.sample: (failure.outcome, failure.stage) for failure in verdict.failures}


def rows_blamed(verdict):
    return {sample.partition("/")[0].partition("+")[0] for sample in blamed(verdict)}


def test_one_program_serves_every_row_and_every_kind_of_values(toy):
    verdict = toy.run()
    assert toy.programs == [list(range(1, 21))]
    assert not verdict.failures and len(verdict.passed) == len(set(verdict.passed)) > 50
    assert {SEVENTH, "of_7+nan/contiguous/function"} <= set(verdict.passed)


def test_a_miscompile_is_blamed_on_one_sample_and_confirmed_alone(toy):
    verdict = toy.run(
        running="results = [r.nan_to_num() if len(r) == 7 and r.isnan().sum() == 1 else r for r in results]"
    )
    assert blamed(verdict)["of_7+nan/contiguous/function"] == ("mismatch", "call")
    assert rows_blamed(verdict) == {"of_7"} and SEVENTH in verdict.passed
    assert toy.programs == [list(range(1, 21)), [7]]
    assert "only in a batch" not in verdict.failures[0].message


def test_a_wrong_gradient_is_blamed_on_its_sample(toy):
    doubled = "results = [2 * r - r.detach() if len(r) == 7 and r.requires_grad else r for r in results]"
    verdict = toy.run(running=doubled, calls=("function", "backward"))
    assert blamed(verdict)["of_7/contiguous/backward"] == ("mismatch", "backward")
    assert rows_blamed(verdict) == {"of_7"} and "of_8/contiguous/backward" in verdict.passed
    assert all("backward" in sample for sample in blamed(verdict))


@pytest.mark.parametrize(
    ("where", "misbehaviour", "outcome", "stage"),
    [
        ("compiling", "raise ValueError('no')", "error", "lower"),
        ("compiling", "raise NotImplementedError", "unsupported", "lower"),
        ("compiling", "raise Fallback('ran elsewhere')", "fallback", "lower"),
        ("compiling", "os.abort()", "crash", "lower"),
        ("running", "raise ValueError('no')", "error", "call"),
        ("running", "ctypes.string_at(0)", "crash", "call"),
    ],
)
def test_what_stops_a_program_is_blamed_on_its_call(toy, where, misbehaviour, outcome, stage):
    healthy = toy.run(file="healthy.py")
    toy.log.unlink()
    verdict = toy.run(**{where: f"if 7 in sizes: {misbehaviour}"})
    assert rows_blamed(verdict) == {"of_7"} and set(blamed(verdict).values()) == {(outcome, stage)}
    assert verdict.passed == [sample for sample in healthy.passed if not sample.startswith("of_7")]
    # A new process does not compile again what the lost one had finished.
    batches = [tuple(sizes) for sizes in toy.programs if len(sizes) > 1]
    assert len(batches) == len(set(batches)) < 10


def test_a_hang_is_blamed_on_its_sample(toy):
    settings = {"case_timeout": 2, "cases": ("of_[5678]/*",)}
    verdict = toy.run(settings, running="if 7 in sizes: time.sleep(600)")
    assert blamed(verdict) == {SEVENTH: ("timeout", "call")} and len(verdict.passed) == 3


def test_a_batch_that_is_only_slow_to_compile_blames_nobody(toy):
    settings = {"case_timeout": 2, "cases": ("of_[5678]/*",)}
    verdict = toy.run(settings, compiling="if len(sizes) > 1: time.sleep(600)")
    assert not verdict.failures and len(verdict.passed) == 4


def test_a_sample_that_is_wrong_only_in_its_batch_is_reported_as_such(toy):
    verdict = toy.run(running="if len(sizes) > 1: results[6] = -results[6]")
    assert rows_blamed(verdict) == {"of_7"} and blamed(verdict)[SEVENTH] == ("mismatch", "call")
    assert all(failure.message.startswith("only in a batch") for failure in verdict.failures)


@pytest.mark.parametrize(("misbehaviour", "outcome"), [("raise ValueError('no')", "error"), ("os.abort()", "crash")])
@pytest.mark.parametrize("pair", [(3, 18), (7, 8), (1, 20)])
def test_two_calls_that_fail_only_together_are_both_blamed(toy, misbehaviour, outcome, pair):
    verdict = toy.run(compiling=f"if set({pair}) <= set(sizes): {misbehaviour}")
    assert blamed(verdict) == {f"of_{size}/contiguous/function": (outcome, "lower") for size in pair}
    assert all(failure.message.startswith("only in a batch") for failure in verdict.failures)


def test_a_compiler_can_say_which_call_fell_back_and_a_wrong_result_outranks_that(toy):
    wrong = "results = [-r if len(r) == 9 else r for r in results]"
    verdict = toy.run(fallback="'elsewhere' if self.sizes[position] in (7, 9) else None", running=wrong)
    assert rows_blamed(verdict) == {"of_7", "of_9"}
    assert blamed(verdict)[SEVENTH][0] == "fallback" and blamed(verdict)["of_9/contiguous/function"][0] == "mismatch"
    assert toy.programs == [list(range(1, 21)), [9]]


def test_a_call_that_is_known_to_stop_a_program_stays_out_of_the_batch(toy):
    toy.folder.write("toy.toml", '[[xfail]]\ncases = "of_7"\noutcome = "error"\nreason = "Known."')
    verdict = toy.run(compiling="if 7 in sizes: raise ValueError('no')")
    assert verdict.status == "xfailed" and sorted(map(len, toy.programs)) == [1, 19]


def test_the_smaller_set_is_counted_and_the_rest_can_be_asked_for(toy):
    calls = ("function", "method", "inplace", "out", "backward", "repeat")
    few, everything = toy.run(calls=calls), toy.run({"all_samples": True}, calls=calls)
    spared = {left.name for left in few.left_out if left.why == "needs --all-samples"}
    assert not few.failures and not everything.failures
    assert set(few.passed) < set(everything.passed) <= set(few.passed) | spared
    named = min(spared.intersection(everything.passed))
    assert toy.run({"cases": (named,)}, calls=calls).passed == [named]

    done = toy.folder.opinfo("run", "--backend=toy.py", "--samples=rows.py", "--only-samples")
    assert checked(done.stdout) == few.checked and f"{len(spared)} needs --all-samples" in done.stdout
