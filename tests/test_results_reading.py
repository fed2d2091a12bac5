# ruff: noqa: F811
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from made_up_runs import PLAIN, record
from results_cli import tool  # noqa: F401

from opinfo.outcomes import Why

FATES = {PLAIN: "pass", "b/gaps/out": "mismatch", "c": Why.LARGE, "d/gaps/out": Why.SKIPPED}
WORLD = {("npu", op, dtype): FATES for op in ("add", "mul") for dtype in ("int8", "float32")}
COMMANDS = ["expect r.jsonl", "report r.jsonl -o r.md -o r.html", "diff good.jsonl r.jsonl"]


@pytest.fixture
def good(tool):
    record("good.jsonl", WORLD)
    return Path("good.jsonl").read_bytes()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda good: b"", "is empty"),
        (lambda good: b"\xff\xfe\x00binary", "not a results file"),
        (lambda good: b'{"tests": []}\n', "not a results file"),
        (lambda good: good[:40], "is truncated or malformed in line 1"),
        (lambda good: good.replace(b'"version":1', b'"version":2'), "is in format version 2, newer than"),
        (lambda good: good.replace(b'"type":"plan",', b'"type":"plan"'), "line 2 is malformed: not valid JSON"),
        (lambda good: good.replace(b'"passed":{', b'"past":{'), "line 5 is malformed: it lacks 'passed'"),
        (lambda good: good.replace(b'"dtype":"int8"', b'"dtype":"int7"'), "line 5 is malformed: 'int7' is none of"),
        (lambda good: good + good, "line 10 is malformed: a second run starts here"),
        (lambda good: good[: good.index(b"\n") + 1], "its run was killed or is still going, and finished no test"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(tool, good, command, spoil, cause):
    Path("r.jsonl").write_bytes(spoil(good))
    done = tool(command)
    assert done.status == 2 and "r.jsonl" in done.err and cause in done.err and done.err.count("\n") == 1
    assert not Path("r.html").exists()


def test_a_missing_file_and_an_empty_folder(tool):
    Path("empty").mkdir()
    assert "nowhere.jsonl: No such file" in tool("report nowhere.jsonl").err
    assert "empty: this folder holds no .jsonl results file" in tool("report empty").err


@pytest.mark.parametrize("command", COMMANDS)
def test_a_truncated_file_keeps_its_whole_lines_and_says_so(tool, good, command):
    Path("r.jsonl").write_bytes(good[:-100])
    done = tool(command)
    assert "r.jsonl is incomplete: it is truncated in line 8, and holds 3 of 4 tests" in done.out + done.err


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {}, "both hold the test add-npu-int8"),
        ({"shard": (1, 2)}, {"shard": (1, 2)}, "both are shard 1/2 of npu"),
        ({"shard": (1, 2)}, {"shard": (2, 3)}, "they are shards of 2 and of 3"),
        ({"shard": (1, 2)}, {"shard": (2, 2), "digest": "other"}, "they are shards of different selections"),
        ({"shard": (1, 2)}, {"shard": (2, 2), "version": "1.1"}, "they ran npu with driver 1.0 and 1.1"),
        ({"shard": (1, 2)}, {"shard": (2, 2), "torch": "2.14.0"}, "they ran npu on torch 2.13.0 and 2.14.0"),
    ],
)
def test_results_that_do_not_belong_together(tool, first, second, cause):
    record("a.jsonl", WORLD, **first)
    record("b.jsonl", WORLD, **second)
    done = tool("expect a.jsonl b.jsonl")
    assert (done.status, done.err) == (2, f"opinfo expect: a.jsonl and b.jsonl do not belong together: {cause}\n")


def test_no_damaged_value_causes_a_traceback(tool):
    Path("more.toml").write_text('[[xfail]]\nop = "add"\ncases = "b"\noutcome = "mismatch"\nreason = "Known."\n')
    record("good.jsonl", WORLD, toml="more.toml", shard=(1, 1))
    chance, statuses = random.Random(0), set()
    for _ in range(150):
        lines = [json.loads(line) for line in Path("good.jsonl").read_text().splitlines()]
        inner = lines
        while True:
            outer, key = inner, chance.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
            inner = outer[key]
            if not (inner and isinstance(inner, dict | list)) or chance.random() < 0.15:
                break
        outer[key] = chance.choice([None, 99, "", "(", [], {}, [[]], {"x": None}])
        Path("r.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        statuses |= {tool(command).status for command in (*COMMANDS, "expect r.jsonl --against npu.toml")}
    assert statuses == {0, 1, 2}


def test_reading_needs_neither_torch_nor_pytest():
    code = "import sys, opinfo.commands.expect, opinfo.commands.report, opinfo.commands.diff; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "opinfo.results.reading" in modules and not {"torch", "pytest", "numpy"} & set(modules)
