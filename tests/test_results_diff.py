# ruff: noqa: E501, F811
from pathlib import Path

import pytest
from expecttest import assert_expected_inline
from made_up_runs import PLAIN, record
from results_cli import tool  # noqa: F401

from opinfo.outcomes import Why

OTHER = "b/gaps/function"


def one_test(fate):
    return {("npu", "add", "int8"): {OTHER: "pass"} | ({PLAIN: fate} if fate else {})}


def test_lists_what_broke_what_was_fixed_and_what_is_no_longer_run(tool):
    old = {
        ("npu", "add", "int8"): {PLAIN: "pass", OTHER: "unsupported"},
        ("npu", "add", "float32"): {PLAIN: "pass", OTHER: "pass"},
        ("npu", "mul", "int8"): {PLAIN: "pass", OTHER: "pass"},
    }
    new = {
        ("npu", "add", "int8"): {PLAIN: "mismatch: got 1, expected 2", OTHER: "pass"},
        ("npu", "add", "float32"): {PLAIN: "mismatch", OTHER: Why.SKIPPED},
        ("npu", "sub", "int8"): {PLAIN: "pass"},
    }
    record("old.jsonl", old)
    record("new.jsonl", new, torch="2.14.0")
    done = tool("diff old.jsonl new.jsonl")
    assert done.status == 1
    assert_expected_inline(
        done.out,
        """\
npu: torch 2.13.0 -> 2.14.0
Fixed (1 sample):
  [npu] add at stage call: not implemented when an operand has gaps between its elements, in int8; 1 sample in 1 operator

No longer run (3 samples):
  [npu] add in float32: 1 sample
  [npu] mul in int8: 2 samples

Broke (2 samples):
  [npu] add at stage call: wrong results; 2 samples in 1 operator (before: pass)
      sample: add in float32, a/contiguous/function
        a mismatch
      rerun: opinfo run --backend=npu --op=add --dtype=float32 --case=a/contiguous/function
      repro: opinfo repro --backend=npu --op=add --dtype=float32 --case=a/contiguous/function

Samples: 2 broke, 1 fixed, 0 changed, 3 no longer run, 1 new and passing
""",
    )


@pytest.mark.parametrize(
    ("was", "now", "status", "total"),
    [
        ("pass", "pass", 0, "0 broke, 0 fixed, 0 changed, 0 no longer run"),
        ("mismatch: by 1", "mismatch: by 2", 0, "0 broke, 0 fixed, 0 changed"),
        ("pass", "fallback", 1, "1 broke"),
        ("unsupported", "mismatch", 1, "1 broke"),
        ("error", "crash", 1, "1 broke"),
        (None, "error", 1, "1 broke"),
        ("crash", "unsupported", 0, "1 changed"),
        ("crash", "pass", 0, "1 fixed"),
        ("crash", None, 0, "0 fixed, 0 changed, 1 no longer run"),
        (None, "pass", 0, "1 new and passing"),
    ],
)
def test_what_counts_as_a_regression(tool, was, now, status, total):
    record("old.jsonl", one_test(was))
    record("new.jsonl", one_test(now))
    done = tool("diff old.jsonl new.jsonl")
    assert done.status == status and total in done.out


@pytest.mark.parametrize(("was", "status"), [("pass", 1), (None, 0)])
def test_an_xfail_hides_no_sample_that_used_to_pass(tool, was, status):
    Path("npu.toml").write_text('[[xfail]]\noutcome = "error"\nreason = "Broad."\n')
    record("old.jsonl", one_test(was))
    record("new.jsonl", one_test("error"), toml="npu.toml")
    assert tool("diff old.jsonl new.jsonl").status == status


def test_one_kernel_is_one_line_however_many_operators_reach_it(tool):
    def world(first, second):
        return {("npu", op, "int8"): {PLAIN: "pass", OTHER: fate} for op, fate in (("mm", first), ("matmul", second))}

    wrong = "mismatch in aten.mm"
    for name, fates in {"good": ("pass", "pass"), "bad": (wrong, wrong), "better": ("pass", wrong)}.items():
        record(f"{name}.jsonl", world(*fates))
    cause = "aten.mm: wrong results when an operand has gaps between its elements; 2 samples in 2 operators"
    assert f"{cause} (before: pass)\n" in tool("diff good.jsonl bad.jsonl").out
    assert f"{cause}\n" in tool("diff bad.jsonl good.jsonl").out
    assert f"{cause} (only 1 of them)\n" in tool("diff bad.jsonl better.jsonl").out


def test_strict_counts_what_is_no_longer_run(tool):
    record("old.jsonl", one_test("pass"))
    record("new.jsonl", one_test(Why.SKIPPED))
    assert tool("diff old.jsonl new.jsonl --strict").status == 1


def test_shards_are_merged_and_a_missing_one_is_not_green(tool):
    world = {("npu", op, "int8"): {PLAIN: "pass"} for op in ("add", "mul")}
    record("old.jsonl", world)
    record("new/1.jsonl", world, shard=(1, 2))
    done = tool("diff old.jsonl new")
    assert done.status == 1 and "New run: npu: shard 2/2 is missing" in done.out
    record("new/2.jsonl", world, shard=(2, 2))
    assert tool("diff old.jsonl new").status == 0


def test_runs_with_nothing_in_common_are_refused(tool):
    record("old.jsonl", one_test("pass"))
    record("new.jsonl", {("tpu", "add", "int8"): {PLAIN: "pass"}})
    done = tool("diff old.jsonl new.jsonl")
    assert done.status == 2 and "no test in common (the old results are of npu, and the new of tpu)" in done.err
