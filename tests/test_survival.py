"""A crash or a hang costs one sample, however the worker process was started."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec

import psutil
import pytest
from helpers import NEG_TABLE, checked, neg_backend, verdicts

RUN = ("run", "--backend=toy.py", "--samples=neg.py", "--only-samples", "--dtype=float32")
CULPRIT = "second/offset/function"


@pytest.fixture(autouse=True)
def table(folder):
    return folder.write("neg.py", NEG_TABLE)


@pytest.mark.parametrize(
    ("misbehaviour", "outcome", "words"),
    [
        ("ctypes.string_at(0)", "crash", "SIGSEGV"),
        ("print('last words'); os.abort()", "crash", "last words"),
        ("os._exit(0)", "crash", "exited with status 0"),
        ("ctypes.PyDLL(None).sleep(600)", "timeout", "did not finish in 3 s"),
    ],
)
def test_the_exact_sample_is_blamed_and_the_rest_run(folder, table, misbehaviour, outcome, words):
    selection = {"samples": table, "ops": "neg.small", "dtypes": "float32", "case_timeout": 3}
    (healthy,) = verdicts(backends=folder.write("healthy.py", neg_backend("pass")), **selection)
    (verdict,) = verdicts(backends=folder.write("toy.py", neg_backend(misbehaviour)), **selection)
    (failure,) = verdict.failures
    assert (failure.sample, failure.outcome, failure.stage) == (CULPRIT, outcome, "call")
    assert words in failure.message and "offset=3" in failure.call
    assert verdict.passed == [sample for sample in healthy.passed if sample != CULPRIT]


@pytest.mark.parametrize("how", [("--isolation=spawn",), ("--isolation=spawn", "-n2"), ("-n2",)])
def test_a_crash_can_be_xfailed(folder, how):
    folder.write("toy.py", neg_backend("os.abort()"))
    folder.write("toy.toml", '[[xfail]]\ncases = "second"\nlayouts = "offset"\noutcome = "crash"\nreason = "Aborts."')
    done = folder.opinfo(*RUN, *how)
    assert done.returncode == 0 and "1 xfailed" in done.stdout and checked(done.stdout) > 10, done.stdout


@pytest.mark.skipif(not find_spec("torchvulkan"), reason="needs torchvulkan")
def test_a_new_worker_has_backward_after_the_users_own_tests_used_autograd(folder):
    adapter = """
        import os
        from opinfo import bundled_backend

        class Aborts(bundled_backend("vulkan")):
            def run(self, function, tensors):
                return os.abort() if tensors[0].storage_offset() else function(*tensors)
    """
    own_tests = """
        import torch

        def test_first():
            torch.ones(1, requires_grad=True).sum().backward()
    """
    folder.write("aborts.py", adapter)
    folder.write("aborts.toml", '[[xfail]]\nlayouts = "offset"\noutcome = "crash"\nreason = "Aborts."')
    folder.write("conftest.py", 'pytest_plugins = ["opinfo.plugin"]')
    folder.write("test_a.py", own_tests)
    folder.write("test_b.py", "from opinfo.plugin import test_op")
    samples = ("--case=vector/offset/function", "--case=vector/contiguous/backward")
    done = folder.python("-m", "pytest", "--backend=aborts.py", "--op=neg", "--dtype=float32", *samples)
    assert "1 passed, 1 xfailed" in done.stdout and checked(done.stdout) == 2, done.stdout


def test_an_unusable_device_gets_a_fresh_process(folder, table):
    poisoned = """
        def context(self):
            if hasattr(self, "is_poisoned"):
                raise RuntimeError("device-side assert triggered")
            return super().context()
    """
    adapter = folder.write("toy.py", neg_backend("self.is_poisoned = True; raise RuntimeError('assert')") + poisoned)
    (verdict,) = verdicts(backends=adapter, samples=table, ops="neg.small", dtypes="float32")
    assert [(f.sample, f.outcome) for f in verdict.failures] == [(CULPRIT, "error")]
    assert "third/gaps/function" in verdict.passed


def test_a_crash_of_the_reference_is_not_the_backends(folder):
    crashing = "op=lambda x: __import__('os').abort() if len(x) == 3 else -x, inplace=False"
    table = folder.write("crashing.py", NEG_TABLE.replace("inplace=False", crashing))
    selection = {"samples": table, "ops": "neg.small", "dtypes": "int32"}
    (other,) = verdicts(backends=folder.write("toy.py", neg_backend("pass")), **selection)
    assert not other.failures and "the CPU reference crashed" in {left.why for left in other.left_out}
    (cpu,) = verdicts(backends="cpu", **selection)
    assert [(f.outcome, f.stage) for f in cpu.failures] == [("crash", "reference")]


def test_a_row_that_keeps_hanging_is_given_up_openly(folder, table):
    adapter = folder.write("toy.py", neg_backend("time.sleep(600)", when="len(tensors[0]) == 3"))
    (verdict,) = verdicts(backends=adapter, samples=table, ops="neg.small", dtypes="float32", case_timeout=2)
    assert [failure.outcome for failure in verdict.failures] == ["timeout"] * 2
    assert "its row hung" in {left.why for left in verdict.left_out} and "third/gaps/function" in verdict.passed


@pytest.mark.parametrize(
    ("how", "signal_number"),
    [
        ("--isolation=fork", signal.SIGINT),
        ("--isolation=spawn", signal.SIGINT),
        ("-n2", signal.SIGINT),
        ("-q", signal.SIGKILL),
    ],
)
def test_an_interrupted_run_leaves_no_process(folder, how, signal_number):
    folder.write("toy.py", neg_backend("open('hanging', 'w').close(); ctypes.PyDLL(None).sleep(600)"))
    run = subprocess.Popen(
        [sys.executable, "-m", "opinfo", *RUN, how],
        cwd=folder.path,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (folder.path / "hanging").exists():
        assert run.poll() is None
        time.sleep(0.05)
    family = psutil.Process(run.pid).children(recursive=True)
    os.killpg(run.pid, signal_number)  # as a terminal does
    assert run.wait(60) != 0 and family
    _, alive = psutil.wait_procs(family, timeout=10)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


LITTERS = """
        def setup(self):
            import subprocess, sys, tempfile

            self.file = tempfile.NamedTemporaryFile()
            for is_apart in (False, True):
                subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], start_new_session=is_apart)
"""


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("how", ["--isolation=fork", "-n1"])
def test_a_terminated_run_leaves_none_of_the_adapters_processes_and_files(folder, how):
    folder.write("toy.py", neg_backend("open('hanging', 'w').close(); ctypes.PyDLL(None).sleep(600)") + LITTERS)
    (temporary := folder.path / "temporary").mkdir()
    command, environment = [sys.executable, "-m", "opinfo", *RUN, how], os.environ | {"TMPDIR": str(temporary)}
    run = subprocess.Popen(command, cwd=folder.path, stdout=subprocess.DEVNULL, env=environment)
    while not (folder.path / "hanging").exists():
        assert run.poll() is None
        time.sleep(0.05)
    family = psutil.Process(run.pid).children(recursive=True)
    assert len(family) >= 3
    run.terminate()
    assert run.wait(60) == -signal.SIGTERM
    deadline = time.monotonic() + 30
    while any(map(is_running, family)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert list(filter(is_running, family)) == []
    assert [path.name for path in temporary.iterdir() if not path.name.startswith("pytest-")] == []


DRIVER_THAT_FORKS_LOSE = """
    import os
    import torch

    ASKED_IN = os.getpid()
    torch.cuda.is_available = lambda: os.getpid() == ASKED_IN
"""
NEEDS_CUDA = """
        def setup(self):
            import driver, opinfo

            if not torch.cuda.is_available():
                raise opinfo.Unavailable("no GPU was found")
"""


def test_a_gpu_that_a_conftest_has_lost_to_forks_is_still_checked(folder):
    folder.write("driver.py", DRIVER_THAT_FORKS_LOSE)
    folder.write("conftest.py", 'import driver, torch\npytest_plugins = ["opinfo.plugin"]\ntorch.cuda.is_available()')
    folder.write("test_ops.py", "from opinfo.plugin import test_op")
    folder.write("toy.py", neg_backend("return tensors[0].clone()") + NEEDS_CUDA)
    done = folder.python("-m", "pytest", *RUN[1:])
    assert done.returncode == 1 and f"{CULPRIT}: mismatch" in done.stdout, done.stdout


def test_pdb_stops_in_the_backends_own_frame(folder):
    folder.write("toy.py", neg_backend("clue = 6 * 7; raise RuntimeError('broken')"))
    done = folder.opinfo(*RUN, "--pdb", input="p ('clue', clue)\nq\n")
    assert "('clue', 42)" in done.stdout
