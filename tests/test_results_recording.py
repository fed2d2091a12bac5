"""`--results`, `--shard`, xdist's transports and the heartbeat, in real runs."""

import re
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from helpers import NEG_TABLE, checked, neg_backend

from opinfo.plugin import sharding
from opinfo.plugin.items import OpTest
from opinfo.results.reading import read
from opinfo.results.runs import load
from opinfo.sample_sets import count, spell_out
from opinfo.settings import Settings
from opinfo.suite import Suite

TOY = ("run", "--backend", "toy.py", "--samples", "neg.py", "--only-samples")


def with_toy(folder, *misbehaviour):
    folder.write("neg.py", NEG_TABLE)
    folder.write("toy.py", neg_backend(*misbehaviour))


def test_results_hold_each_outcome_and_the_environment(folder):
    with_toy(folder, "return tensors[0] * 1")
    done = folder.opinfo(*TOY, "--results", "out/r.jsonl")
    file = read(folder.path / "out/r.jsonl")
    assert (done.returncode, file.exit_status, file.gap) == (1, 1, None)
    assert [test.id for test in file.tests] == file.plan == ["neg.small-toy-int32", "neg.small-toy-float32"]
    assert sum(sum(test.counts.values()) for test in file.tests) == checked(done.stdout)
    assert file.selection == {"--only-samples": True}
    assert (file.backends[0].own_file, file.backends[0].environment["platform"]) == ("toy.toml", sys.platform)
    test = file.tests[1]
    assert count(test.passed) == test.counts["pass"] > 0 and test.seconds > 0
    assert "second/offset/function" in spell_out(test.failed()["mismatch"])
    cause = test.failures[0]
    assert "elements differ" in cause.message and cause.call.startswith("torch.neg(")
    assert test.rerun_command(cause.example) in done.stdout


def test_stopping_at_the_first_failure_is_incomplete(folder):
    with_toy(folder, "raise ValueError", "True")
    folder.opinfo(*TOY, "--results=r.jsonl", "-x")
    assert read(folder.path / "r.jsonl").gap.endswith("stopped early or lost tests, and finished 1 of 2 tests")


def test_a_slow_test_shows_progress_and_a_killed_run_keeps_what_it_finished(folder):
    with_toy(folder, "time.sleep(600)", "tensors[0].is_floating_point() and tensors[0].shape == (2,)")
    command = [sys.executable, "-m", "opinfo", *TOY, "--results=r.jsonl", "--heartbeat=0.2"]
    with subprocess.Popen(
        command, cwd=folder.path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            line = next(line for line in run.stderr if "float32" in line and " is at " in line)
        finally:
            run.kill()
    assert re.fullmatch(
        r"test_op\[\S+\] has run for \d+ s, and is at first/contiguous/function; 1 of 2 tests done\n", line
    )
    file = read(folder.path / "r.jsonl")
    assert [test.status for test in file.tests] == ["passed"] and "killed" in file.gap


def test_another_file_is_never_replaced(folder):
    with_toy(folder, "pass")
    adapter = (folder.path / "toy.py").read_text()
    done = folder.opinfo(*TOY, "--results", "toy.py")
    assert done.returncode == 4 and "toy.py: exists and is not a results file" in done.stdout
    assert (folder.path / "toy.py").read_text() == adapter


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "1/0", "a/b", "-1/2"])
def test_a_shard_that_cannot_exist_is_refused(text):
    with pytest.raises(Exception, match="is not I/N with I from 1 to N"):
        sharding.parse(text)


class Item(OpTest):
    """Only what sharding looks at."""

    def __hash__(self):
        return hash(self.name)


@pytest.mark.parametrize("total", [1, 2, 7, 16])
def test_shards_of_the_catalogue_are_even_and_lose_nothing(total):
    suite = Suite(Settings())
    suite.running = {"a": None, "b": None}
    items = []
    for test in (test for record in suite.records for test in suite.tests(record)):
        items.append(item := object.__new__(Item))
        item.name, item.test = test.id, test

    def share(number, given):
        config = SimpleNamespace(stash={}, hook=SimpleNamespace(pytest_deselected=lambda items: None))
        sharding.keep_share(config, given, sharding.Shard(number, total))
        return given

    shares = [share(number, items.copy()) for number in range(1, total + 1)]
    assert sorted(item.name for each in shares for item in each) == sorted(item.name for item in items)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
    rows = [sum(len(item.test.record.cases) for item in each if item.test.backend == "b") for each in shares]
    assert max(rows) < 1.25 * min(rows)
    assert share(1, items[::-1]) == shares[0][::-1]


@pytest.fixture
def gateway(folder):
    """The address of an execnet socket server on this machine, which serves one run."""
    serve = """
        from execnet.gateway_base import get_execmodel
        from execnet.script import socketserver

        socketserver.execmodel = get_execmodel("thread")
        listener = socketserver.bind_and_listen(("127.0.0.1", 0), socketserver.execmodel)
        with open("port", "w") as file:
            print(listener.getsockname()[1], file=file)
        socketserver.startserver(listener)
    """
    port = folder.write("server/port", "")
    with subprocess.Popen([sys.executable, folder.write("server/serve.py", serve)], cwd=port.parent) as server:
        try:
            while not port.read_text() and server.poll() is None:
                time.sleep(0.05)
            yield f"127.0.0.1:{int(port.read_text())}"
        finally:
            server.kill()


def test_shards_run_by_local_and_by_socket_workers_make_one_run(folder, gateway):
    with_toy(folder, "os.abort()", "tensors[0].shape == (4,) and tensors[0].stride() == (2,)")
    selection = ("run", "--backend", "toy.py", "--samples", "neg.py", "-k", "neg.small or fliplr-toy-int")
    local = folder.opinfo(*selection, "--shard=1/2", "--results=r/1.jsonl", "-n1")
    transports = ("-d", f"--tx=socket={gateway}//chdir={folder.path}", "--tx=popen")
    remote = folder.opinfo(*selection, "--shard=2/2", "--results=r/2.jsonl", *transports)
    assert {local.returncode, remote.returncode} <= {0, 1}, local.stdout + remote.stdout
    results = load([folder.path / "r"])
    (run,) = results.runs
    assert results.gaps == [] and [len(file.tests) for file in run.files] == [3, 3]
    assert sum(sum(test.counts.values()) for test in run.tests.values()) == checked(local.stdout) + checked(
        remote.stdout
    )
    assert run.tests["neg.small", "float32"].counts["crash"] > 0
