# ruff: noqa: F811
import random
from collections import Counter
from pathlib import Path

import pytest
from expecttest import assert_expected_inline
from made_up_runs import PLAIN, record
from results_cli import tool  # noqa: F401
from test_results_expect import random_shape, random_world, world_of

from opinfo.results.causes import causes_of
from opinfo.results.runs import load
from opinfo.sample_sets import spell_out


def titles(world):
    record("r.jsonl", world)
    return [cause.title for cause in causes_of(load([Path("r.jsonl")]).tests)]


def test_causes_are_listed_by_harm(tool):
    def fate(op, dtype, sample):
        fates = {
            "unsupported in aten.mul": dtype == "int8" and op == "mul",
            "no_error in aten.add": sample.startswith("ab+int@1/") and op == "add",
            f"error in aten.add: size {len(sample)} of {dtype} is odd": sample.endswith("/inplace") and op == "add",
            "mismatch in aten.mul: got 0, expected nan": "+nan" in sample and op == "mul",
            "crash": sample.startswith("c") and "backward" in sample and op == "add",
            "mismatch in aten.copy_": "/transposed" in sample and dtype == "float16",
        }
        return next((fate for fate, applies in fates.items() if applies), None)

    record("r.jsonl", world_of(fate))
    assert_expected_inline(
        tool("triage r.jsonl --brief").out,
        """\
Wrong results:
   1. aten.copy_: wrong results when an operand is transposed or permuted, in float16; 28 samples in 2 operators

Crashes and hangs:
   2. add at stage call: crashes in backward in the row c; 27 samples in 1 operator

Wrong on special values:
   3. aten.mul: wrong results on NaN; 78 samples in 1 operator

Errors:
   4. aten.add: raises an error in place (size 20 of float32 is odd); 48 samples in 1 operator

Missing argument checks:
   5. aten.add: accepts invalid arguments with a Python scalar as an operand; 39 samples in 1 operator

Not implemented:
   6. aten.mul: not implemented in int8; 117 samples in 1 operator; would unlock 1 operator

npu: 6 causes of 337 failing samples
""",
    )
    assert_expected_inline(
        tool("triage r.jsonl").out.partition("\n\n")[0],
        """\
Wrong results:
   1. aten.copy_: wrong results when an operand is transposed or permuted, in float16; 28 samples in 2 operators
        operators: add, mul
        sample: add in float16, a/transposed/function
          a mismatch
        rerun: opinfo run --backend=npu --op=add --dtype=float16 --case=a/transposed/function
        repro: opinfo repro --backend=npu --op=add --dtype=float16 --case=a/transposed/function""",
    )


def test_a_kernel_that_ignores_strides_is_one_cause(tool):
    fate = lambda op, dtype, sample: "/contiguous/" not in sample and "mismatch in aten.add"  # noqa: E731
    assert titles(world_of(fate)) == [
        "aten.add: wrong results when an operand has gaps between its elements or is transposed or permuted"
    ]


def test_a_row_that_fails_as_it_stands_accounts_for_its_layouts_and_cases(tool):
    fate = lambda op, dtype, sample: sample.startswith("c") and "mismatch in aten.add"  # noqa: E731
    assert titles(world_of(fate, ["add"])) == ["aten.add: wrong results in the row c"]


def test_kernels_that_lack_the_same_share_a_line_of_the_brief_list(tool):
    record(
        "r.jsonl", world_of(lambda op, dtype, _: dtype == "int8" and f"fallback in aten.{op}", ["add", "mul", "sub"])
    )
    out = tool("triage r.jsonl --brief").out
    assert "1. aten.add: falls back to the CPU in int8" in out and "likewise: aten.mul, aten.sub\n" in out
    assert tool("triage r.jsonl").out.count("rerun:") == 3


def test_a_dtype_is_named_only_if_the_same_sample_passes_in_another(tool):
    wrong = {("npu", "add", "float32"): {PLAIN: "pass", "a/gaps/function": "mismatch"}}
    assert "float32" not in titles(wrong | {("npu", "add", "int8"): {PLAIN: "pass"}})[0]
    assert titles(wrong | {("npu", "add", "int8"): {"a/gaps/function": "pass"}})[0].endswith(", in float32")


def test_expected_failures_are_marked_and_can_be_left_out(tool):
    Path("npu.toml").write_text('[[xfail]]\nop = "add"\noutcome = "error"\nreason = "Ticket 7."\n')
    record("r.jsonl", world_of(lambda op, *_: op == "add" and "error"), toml="npu.toml")
    assert "expected: Ticket 7." in tool("triage r.jsonl").out
    assert tool("triage r.jsonl --unexpected").out == "npu: no unexpected failure\n"


def test_a_message_cannot_drive_the_terminal(tool):
    record("r.jsonl", {("npu", "add", "int8"): {PLAIN: "error: \x1b[2J\n\x1b[2J"}})
    assert "\x1b" not in tool("triage r.jsonl").out


def test_blank_lines_are_no_damage(tool):
    record("r.jsonl", {("npu", "add", "int8"): {PLAIN: "pass"}})
    Path("r.jsonl").write_bytes(Path("r.jsonl").read_bytes() + b"\n\r\n ")
    assert tool("triage r.jsonl") == (0, "npu: no failure\n", "")


def test_it_needs_no_torch(folder):
    record(folder.path / "r.jsonl", {("npu", "add", "int8"): {PLAIN: "crash in aten.add"}})
    folder.write("torch.py", "raise ImportError")
    assert "aten.add: crashes" in folder.opinfo("triage", "r.jsonl").stdout


@pytest.mark.parametrize("seed", range(20))
def test_each_failing_sample_has_exactly_one_cause(tool, seed):
    chance = random.Random(seed)
    verdicts = record("r.jsonl", random_world(chance, random_shape(chance)))
    causes = causes_of(load([Path("r.jsonl")]).tests)
    found = [(t.id, name) for cause in causes for t, _, samples in cause.failures() for name in spell_out(samples)]
    failed = [(f"{v.record}-{v.backend}-{v.dtype}", failure.sample) for v in verdicts for failure in v.failures]
    assert Counter(found) == Counter(failed)
    for cause in causes:
        assert cause.example.sample in spell_out(cause.samples[cause.example.test]) and cause.title
