"""A device that breaks, leaks or never works gets the verdict that it deserves, and soon."""

import os
import textwrap

import pytest
from helpers import NEG_TABLE, neg_backend, verdicts

from opinfo import adapters
from opinfo.errors import BadInput
from opinfo.outcomes import Why

# Its copies always work. `kernel` is a test's own code, which runs before each call.
SICK = """
import os, signal, time, warnings
import torch
from opinfo import Backend, Compiler

class Sick({base}):
    name = "sick"
    device = "cpu"
    is_broken, count, batch_size = False, 0, 3

    def setup(self):
        with open({starts!r}, "a") as starts:
            starts.write(".")

    def kernel(self, x):
        self.count += 1
        is_probe = len(x) == 6
        is_culprit = len(x) == 3 and x.storage_offset() and x.dtype == torch.float32
{body}

    def run(self, function, tensors):
        self.kernel(tensors[0])
        result = function(*tensors)
        return result * 0 if getattr(self, "gives_zeros", False) else result

    def compile(self, function, tensors):
        return lambda *tensors: [self.kernel(x) for x in tensors] and function(*tensors)
"""
CULPRIT = "second/offset/function"
STICKY = "if self.is_broken: raise RuntimeError('the context is gone')\n"


class Stand:
    def __init__(self, folder):
        self.folder, self._starts, self._count = folder, folder.path / "starts", 0
        self.table = folder.write("neg.py", NEG_TABLE)

    def run(self, body="pass", base="Backend", xfail="", **settings):
        self._count += 1
        self._starts.write_text("")
        text = SICK.format(base=base, starts=str(self._starts), body=textwrap.indent(body, " " * 8))
        adapter = self.folder.write(f"sick{self._count}.py", text)
        adapter.with_suffix(".toml").write_text(xfail and f'[[xfail]]\n{xfail}\nreason = "Known."')
        defaults = {"samples": self.table, "only_samples": True, "dtypes": "float32"}
        return verdicts(backends=adapter, **defaults | settings)

    @property
    def starts(self):
        return len(self._starts.read_text())


@pytest.fixture
def sick(folder):
    return Stand(folder)


def blamed(verdict):
    assert not verdict.problems
    return [(failure.sample, failure.outcome, failure.stage) for failure in verdict.failures]


@pytest.mark.parametrize(
    ("body", "outcome", "stage"),
    [
        ("self.is_broken |= bool(is_culprit)\n" + STICKY, "error", "call"),
        ("self.is_broken |= bool(is_culprit)\nif not is_probe:\n    " + STICKY, "error", "call"),
        (STICKY + "self.is_broken = is_culprit", "error", "release"),
        ("if is_culprit: self.gives_zeros = True", "mismatch", "call"),
    ],
    ids=["raises", "spares_other_kernels", "without_a_sign", "gives_zeros"],
)
def test_only_the_sample_that_breaks_the_device_fails(sick, body, outcome, stage):
    (healthy,), (verdict,) = sick.run(), sick.run(body)
    assert blamed(verdict) == [(CULPRIT, outcome, stage)]
    assert verdict.passed == [sample for sample in healthy.passed if sample != CULPRIT]


def test_the_last_sample_of_a_test_does_not_break_the_next_test(sick):
    table = sick.folder.write(
        "two.py", NEG_TABLE + '    OTHER = OpInfo("abs", variant="x", cases=[Case("second", T(2))])'
    )
    first, second = sick.run(STICKY + "self.is_broken = is_culprit", samples=table, cases="second/offset/function")
    found = {verdict.op: blamed(verdict) for verdict in (first, second)}
    assert found == {"neg": [(CULPRIT, "error", "release")], "abs": []}


def test_a_loss_of_the_device_that_does_not_repeat_still_fails(sick):
    once = str(sick.folder.path / "once")
    body = f"if is_culprit and not os.path.exists({once!r}): self.is_broken = not open({once!r}, 'w').close()\n"
    (verdict,) = sick.run(body + STICKY)
    assert blamed(verdict) == [(CULPRIT, "error", "call")] and "did not happen again" in verdict.failures[0].message


@pytest.mark.parametrize(
    ("base", "body"),
    [
        ("Backend", "if self.count > 4: raise RuntimeError('NPU out of memory')"),
        ("Backend", "if self.count > 4 and not is_probe: raise RuntimeError('VK_ERROR_OUT_OF_DEVICE_MEMORY')"),
        ("Compiler", "if self.count > 4: raise MemoryError"),
    ],
    ids=["all", "all_but_a_little", "compiler"],
)
def test_a_leak_fails_no_sample_and_is_told(sick, base, body):
    settings = {"base": base, "all_samples": True}
    (healthy,), (verdict,) = sick.run(**settings), sick.run(body, **settings)
    assert not blamed(verdict) and verdict.passed == healthy.passed and verdict.leaks and not healthy.leaks


@pytest.mark.parametrize("is_innocent", [True, False])
def test_a_sample_at_which_the_system_kills_the_process_gets_a_second_try(sick, is_innocent):
    once = str(sick.folder.path / "once")
    mark = f"open({once!r}, 'w').close(); " * is_innocent
    (verdict,) = sick.run(f"if is_culprit and not os.path.exists({once!r}): {mark}os.kill(os.getpid(), signal.SIGKILL)")
    assert (blamed(verdict), len(verdict.leaks)) == (([], 1) if is_innocent else ([(CULPRIT, "crash", "call")], 0))


def test_a_sample_that_needs_too_much_memory_by_itself_fails(sick):
    (verdict,) = sick.run("if is_culprit: raise RuntimeError('NPU out of memory')")
    assert blamed(verdict) == [(CULPRIT, "error", "call")] and not verdict.leaks


@pytest.mark.parametrize(
    ("body", "starts"),
    [
        ("raise NotImplementedError", 1),
        ("if not is_probe: raise RuntimeError('no')", 1),
        ("if not is_probe: raise RuntimeError('out of memory')", 1),
        ("if is_probe: raise NotImplementedError\nraise RuntimeError('no')", 1),
        ("if is_probe: os.abort()\nraise RuntimeError('no')", 4),
    ],
)
def test_ordinary_errors_cost_no_process(sick, body, starts):
    (verdict,) = sick.run(body)
    assert len(verdict.failures) > 10 and "crash" not in {outcome for _, outcome, _ in blamed(verdict)}
    assert sick.starts == starts


def test_an_error_that_needs_earlier_calls_is_not_confirmed_away(sick):
    (verdict,) = sick.run("if is_culprit and self.count > 3: raise RuntimeError('a cached graph has another shape')")
    assert blamed(verdict) == [(CULPRIT, "error", "call")]


def test_the_probe_does_not_use_up_a_warning_of_fallback(sick):
    (verdict,) = sick.run("if self.count == 1: warnings.warn('falling back to the CPU')")
    assert [outcome for _, outcome, _ in blamed(verdict)] == ["fallback"]


@pytest.fixture
def many_rows(folder):
    rows = '[Case(f"of_{size}", T(size)) for size in range(7, 15)] + [Case("first", T(2)),'
    return folder.write("rows.py", NEG_TABLE.replace('[Case("first", T(2)),', rows))


CRASHES_MOSTLY = "if not is_probe and len(x) > 7: os.abort()"


def test_a_test_that_keeps_crashing_stops_and_counts_the_rest(sick, many_rows):
    (healthy,), (verdict,) = sick.run(samples=many_rows), sick.run(CRASHES_MOSTLY, samples=many_rows)
    unrun = [left.name for left in verdict.left_out if left.why == Why.KEPT_CRASHING]
    assert len(blamed(verdict)) == 25 and verdict.status == "failed" and verdict.passed
    assert set(healthy.passed) <= {*verdict.passed, *unrun, *(failure.sample for failure in verdict.failures)}
    (longer,) = sick.run(CRASHES_MOSTLY, samples=many_rows, max_crashes=27)
    assert len(longer.failures) == 27


def test_known_crashes_do_not_stop_a_test(sick, many_rows):
    (healthy,) = sick.run(samples=many_rows)
    (verdict,) = sick.run("if len(x) > 6: os.abort()", samples=many_rows, xfail='outcome = "crash"')
    assert verdict.status == "xfailed" and len(verdict.failures) > 25 and verdict.checked == healthy.checked


def test_a_compiler_that_keeps_crashing_stops(sick, many_rows):
    (verdict,) = sick.run("if not is_probe: os.abort()", base="Compiler", samples=many_rows, all_samples=True)
    assert len(blamed(verdict)) == 5 and sick.starts < 15


@pytest.mark.parametrize("when", ["True", "not is_probe"])
def test_a_backend_that_always_crashes_is_given_up(sick, when):
    body = f"if {when}: print('bad driver'); os.abort()"
    found = sick.run(body, only_samples=False, ops=("acos*", "asin*", "atan", "atanh", "cos", "cosh"))
    assert len(found) > 6 and sick.starts < 25
    assert {verdict.status for verdict in found} == {"failed"}
    assert "SIGABRT" in found[-1].problems[0] and "bad driver" in found[-1].problems[0]


def test_a_run_with_no_backend_left_ends(folder):
    folder.write("toy.py", neg_backend("os.abort()", when="True"))
    done = folder.opinfo("run", "--backend=toy.py", "--op=cos*", "--op=sin*")
    assert done.returncode == 1 and " 2 failed in " in done.stdout, done.stdout
    assert "no backend is left to check" in done.stdout and "SIGABRT" in done.stdout


def test_a_device_that_a_new_process_does_not_mend_is_given_up(sick):
    dead = str(sick.folder.path / "dead")
    body = f"if is_culprit: open({dead!r}, 'w').close()\nif os.path.exists({dead!r}): raise RuntimeError('wedged')"
    *_, first, second = sick.run(
        body, dtypes=(), samples=sick.folder.write("f.py", NEG_TABLE.replace("int32", "float64"))
    )
    assert "wedged" in first.problems[0] and second.problems[0].startswith("not run") and sick.starts == 4


CANNOT_ALLOCATE = """
    import os
    from opinfo import Backend

    class Hosted(Backend):
        name = "hosted"
        device = "cpu"
        by_default = True

        def context(self):
            {}
"""


@pytest.mark.parametrize(
    ("body", "cause"), [("raise RuntimeError('out of memory')", "out of memory"), ("os.abort()", "SIGABRT")]
)
@pytest.mark.parametrize("is_named", [True, False])
def test_a_device_that_cannot_allocate_ends_the_run_with_the_cause(folder, monkeypatch, body, cause, is_named):
    adapter = folder.write("hosted.py", CANNOT_ALLOCATE.format(body))
    monkeypatch.setattr(adapters, "defaults", lambda: [*map(adapters.for_backend, ["cpu", str(adapter)])])
    with pytest.raises(BadInput, match=f"'hosted'.*{cause}"):
        verdicts(backends=adapter if is_named else (), ops="neg", dtypes="float32")


def test_imports_do_not_count_against_a_sample(sick, monkeypatch):
    for number in range(8):
        sick.folder.write(f"slow_part_{number}.py", "import time; time.sleep(0.3)")
    monkeypatch.syspath_prepend(sick.folder.path)
    (verdict,) = sick.run("for n in range(8 * bool(is_culprit)): __import__(f'slow_part_{n}')", case_timeout=1.5)
    assert not blamed(verdict) and CULPRIT in verdict.passed


def test_a_slow_first_kernel_does_not_count_against_a_sample(sick):
    (verdict,) = sick.run("if self.count == 1: time.sleep(2)", case_timeout=1)
    assert not blamed(verdict) and verdict.passed


def test_a_flood_of_output_is_cut_in_the_middle(sick, capsys):
    sick.run("if is_culprit: print('first', 'x' * 5_000_000, 'last')")
    printed = capsys.readouterr().out
    assert len(printed) < 50_000 and printed.startswith("first") and printed.endswith("last\n")
    assert "bytes are left out" in printed


def test_a_printed_fallback_is_seen_without_unix_calls(folder, sick, monkeypatch):
    adapter = """
        import os
        from opinfo import bundled_backend

        class Prints(bundled_backend("meta")):
            def run(self, function, tensors):
                os.write(2, b"falling back to the CPU\\n" * (len(tensors[0]) == 3))
                return function(*tensors)
    """
    monkeypatch.delattr(os, "pread", raising=False)
    (verdict,) = verdicts(
        backends=folder.write("prints.py", adapter), samples=sick.table, ops="neg.small", dtypes="int32"
    )
    assert {(sample.partition("/")[0], outcome) for sample, outcome, _ in blamed(verdict)} == {("second", "fallback")}
