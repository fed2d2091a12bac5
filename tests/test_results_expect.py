# ruff: noqa: F811
import random
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from expecttest import assert_expected_inline
from made_up_runs import PLAIN, record
from results_cli import tool  # noqa: F401

from opinfo import ids, names
from opinfo.errors import BadInput
from opinfo.expect import file as expectations_file
from opinfo.outcomes import Why
from opinfo.sample_sets import by_case, spell_out
from opinfo.selector import selector

WAYS = [
    "contiguous/function", "contiguous/inplace", "contiguous/out", "contiguous/out_gaps", "contiguous/backward",
    "contiguous/backward@0", "gaps/function", "gaps@0/function", "gaps@1/function", "gaps/inplace", "gaps/backward",
    "transposed/function", "transposed_offset/function",
]  # fmt: skip
CASES = [row + derived for row in ("a", "ab", "c") for derived in ("", "+nan", "+int@1")]
SAMPLES = [f"{case}/{way}" for case in CASES for way in WAYS]
DTYPES = ("int8", "float16", "float32")
TOML = Path("npu.toml")


def world_of(fate, records=("add", "mul"), backends=("npu",)):
    return {
        (backend, name, dtype): {sample: fate(name, dtype, sample) or "pass" for sample in SAMPLES}
        for backend in backends
        for name in records
        for dtype in DTYPES
    }


def xfails(path=TOML):
    return [{k: v for k, v in entry.items() if k != "reason"} for entry in tomllib.loads(path.read_text())["xfail"]]


def test_faults_are_listed_apart_from_what_is_not_implemented(tool):
    def fate(op, dtype, sample):
        if dtype == "int8":
            return "unsupported"
        return op == "mul" and dtype == "float16" and "+nan" in sample and "mismatch: got 0, expected nan\nmore"

    record("r.jsonl", world_of(fate))
    done = tool("expect r.jsonl")
    assert_expected_inline(
        done.out,
        """\
--- npu.toml
+++ npu.toml
@@ -0,0 +1,16 @@
+# Wrong results, errors and crashes, from `opinfo expect`. Each needs a look, and a reason of its own.
+
+[[xfail]]
+op = "mul"
+dtypes = "float16"
+cases = "*+nan"
+outcome = "mismatch"
+reason = "Not yet reviewed. mul in float16, a+nan/contiguous/function: got 0, expected nan"
+
+# What is not implemented, from `opinfo expect`.
+
+[[xfail]]
+op = ["add", "mul"]
+dtypes = "int8"
+outcome = "unsupported"
+reason = "Not implemented."

Not implemented (234 samples):
  unsupported on npu: add, mul

Each of these needs a look.

Wrong on special values:
   1. mul at stage call: wrong results on NaN, in float16; 39 samples in 1 operator
        sample: mul in float16, a+nan/contiguous/function
          got 0, expected nan
          more
        rerun: opinfo run --backend=npu --op=mul --dtype=float16 --case=a+nan/contiguous/function
        repro: opinfo repro --backend=npu --op=mul --dtype=float16 --case=a+nan/contiguous/function

To apply, add --write npu.toml (entries: 2 new, 0 narrowed, 0 removed)
""",
    )
    assert done.status == 0 and not TOML.exists()


@pytest.mark.parametrize(
    ("is_wrong", "selectors"),
    [
        (lambda s: True, {}),
        (lambda s: s.startswith(("a/", "a+")), {"cases": "a"}),
        (lambda s: s.startswith("a/"), {"cases": "a/*"}),
        (lambda s: s.startswith("c+nan/"), {"cases": "c+nan"}),
        (lambda s: "/backward" in s, {"calls": "backward*"}),
        (lambda s: "/gaps" in s, {"layouts": "gaps"}),
        (lambda s: "/gaps@1" in s or "/transposed/" in s, {"layouts": ["gaps@1", "transposed"]}),
        (lambda s: s.endswith("/gaps/inplace"), {"cases": "*/gaps/inplace"}),
        (lambda s: s.startswith("c/") and "/out" in s, {"cases": "c/*/out*"}),
        (lambda s: s == "c/gaps/function", {"cases": "c/gaps/function"}),
    ],
)
def test_one_fault_becomes_one_entry(tool, is_wrong, selectors):
    record("r.jsonl", world_of(lambda op, dtype, sample: is_wrong(sample) and "mismatch"))
    tool("expect r.jsonl --write npu.toml")
    assert xfails() == [{"op": ["add", "mul"], **selectors, "outcome": "mismatch"}]


def test_the_entry_of_a_fault_covers_nothing_that_is_only_not_implemented(tool):
    record("r.jsonl", world_of(lambda op, dtype, sample: "mismatch" if "/inplace" in sample else "fallback", ["add"]))
    tool("expect r.jsonl --write npu.toml")
    assert xfails() == [{"op": "add", "calls": "inplace", "outcome": "mismatch"}, {"op": "add", "outcome": "fallback"}]


def test_a_record_is_told_from_its_variants(tool):
    records = ("div", "div.floor", "max", "max.dim")
    record("r.jsonl", world_of(lambda op, dtype, sample: op != "div.floor" and "error", records))
    tool("expect r.jsonl --write npu.toml")
    assert xfails() == [{"op": ["div.", "max"], "outcome": "error"}]


def test_backends_that_agree_share_an_entry_of_a_shared_file(tool):
    world = world_of(lambda op, dtype, sample: op == "add" and "unsupported", backends=("a", "b"))
    record("r.jsonl", world | world_of(lambda *_: None, backends=("c",)))
    assert "only to runs that are given --expect=all.toml" in tool("expect r.jsonl --write all.toml").out
    assert xfails(Path("all.toml")) == [{"op": "add", "backends": ["a", "b"], "outcome": "unsupported"}]
    assert "a.toml does not apply to b" in tool("expect r.jsonl --write a.toml").out
    assert xfails(Path("a.toml")) == [{"op": "add", "outcome": "unsupported"}]


BY_A_PERSON = '''\
# The NPU's faults.

[[xfail]]
op = [
    "add",  # ticket 1
    "mul",  # ticket 2
    "sub",  # ticket 3
]
outcome = "mismatch"  # not a crash
reason = """
Rounds twice. This is no entry:
[[xfail]]
# and this is no comment"""

# Gone with the next driver?
[[xfail]]
op = "sub"
outcome = "crash"
reason = "Frees twice."

# Slow.
[[tolerance]]
op = "add"
rtol = 1e-3
reason = "Fast math."
'''


def test_stale_entries_are_narrowed_or_removed_and_comments_stay(tool):
    TOML.write_text(BY_A_PERSON)
    is_wrong = lambda op, dtype: op == "add" or (op, dtype) == ("mul", "float16")  # noqa: E731
    record("r.jsonl", world_of(lambda op, dtype, _: is_wrong(op, dtype) and "mismatch", ("add", "mul", "sub")))
    assert "0 new, 1 narrowed, 1 removed" in tool("expect r.jsonl --write npu.toml").out
    assert_expected_inline(
        TOML.read_text(),
        """\
# The NPU's faults.

[[xfail]]
op = [
    "add",  # ticket 1
]
outcome = "mismatch"  # not a crash
reason = \"\"\"
Rounds twice. This is no entry:
[[xfail]]
# and this is no comment\"\"\"

[[xfail]]
op = [
    "mul",  # ticket 2
]
outcome = "mismatch"  # not a crash
reason = \"\"\"
Rounds twice. This is no entry:
[[xfail]]
# and this is no comment\"\"\"
dtypes = "float16"

# Gone with the next driver?

# Slow.
[[tolerance]]
op = "add"
rtol = 1e-3
reason = "Fast math."
""",
    )


SELECTING = """\
[[xfail]]
outcome = "mismatch"
reason = "One kernel."
select = [
    { op = "add", layouts = "gaps" },  # ticket 1
    { op = ["mul", "sub"], cases = "c" },  # ticket 2
]
"""
AS_TABLES = SELECTING.partition("select")[0] + (
    '[[xfail.select]]\nop = "add"\nlayouts = "gaps"\n[[xfail.select]]\nop = ["mul", "sub"]\ncases = "c"\n'
)


@pytest.mark.parametrize("text", [SELECTING, AS_TABLES], ids=["inline", "tables"])
def test_each_item_of_a_select_goes_stale_by_itself(tool, text):
    def fate(op, dtype, sample):
        return (op == "mul" or (op, dtype) == ("sub", "int8")) and sample.startswith("c") and "mismatch"

    TOML.write_text(text)
    verdicts = record("r.jsonl", world_of(fate, ("add", "mul", "sub")), toml=TOML)
    assert "number 1, item 1 of its `select`" in verdicts[0].stale[0]
    assert "0 new, 1 narrowed, 0 removed" in tool("expect r.jsonl --write npu.toml").out
    items = [{"op": "mul", "cases": "c"}, {"op": "sub", "cases": "c", "dtypes": "int8"}]
    assert xfails() == [{"outcome": "mismatch", "select": items}]
    record("r.jsonl", world_of(lambda *_: None, ("add", "mul", "sub")), toml=TOML)
    assert "0 new, 0 narrowed, 1 removed" in tool("expect r.jsonl --write npu.toml").out
    assert TOML.read_text() == ""


@pytest.mark.parametrize(
    ("select", "cause"), [("[]", "must be a list of tables"), ('[{ op = "add" }, { ops = "mul" }]', "item 2 .*'ops'")]
)
def test_a_malformed_select_is_refused(select, cause):
    with pytest.raises(BadInput, match=cause):
        expectations_file.parse(f'[[xfail]]\noutcome = "error"\nreason = "x"\nselect = {select}', TOML)


def test_an_entry_whose_outcome_has_changed_gives_way_and_the_fault_is_shown(tool):
    TOML.write_text('[[xfail]]\nop = "add"\noutcome = "unsupported"\nreason = "Later."\n')
    record("r.jsonl", world_of(lambda op, *_: op == "add" and "mismatch"))
    assert "add at stage call: wrong results; 351 samples" in tool("expect r.jsonl --write npu.toml").out
    assert xfails() == [{"op": "add", "outcome": "mismatch"}]


STALE = '[[xfail]]\nop = "add"\noutcome = "error"\nreason = "Old."\n'
ALL_PASS = world_of(lambda *_: None)


@pytest.mark.parametrize(
    ("extra", "run", "note"),
    [
        ("", {"killed_after": 4}, "incomplete run"),
        ("", {"shard": (1, 2)}, "shard 2/2 is missing"),
        ("", {"only": lambda backend, op, dtype: op == "mul"}, ""),
        ('when = { torch = ">=2" }\n', {}, "narrow it by hand"),
        ('when = { torch = "<2" }\n', {}, ""),
        ("strict = false\n", {}, ""),
        ('backends = "other"\n', {}, ""),
    ],
)
def test_an_entry_stays_without_full_evidence(tool, extra, run, note):
    TOML.write_text(STALE + extra)
    record("r.jsonl", ALL_PASS, **run)
    assert note in tool("expect r.jsonl --write npu.toml").out
    assert TOML.read_text() == STALE + extra


def test_an_entry_keeps_the_dtypes_that_were_not_run(tool):
    TOML.write_text(STALE)
    record("r.jsonl", ALL_PASS, only=lambda backend, op, dtype: dtype == "float32")
    tool("expect r.jsonl --write npu.toml")
    assert xfails() == [{"op": "add", "dtypes": ["int8", "float16"], "outcome": "error"}]


def test_rows_that_were_not_run_are_neither_freed_nor_covered(tool):
    TOML.write_text(STALE)
    deselected = {"c": Why.DESELECTED, "a/gaps/function": Why.DESELECTED}
    world = {
        ("npu", "add", "int8"): {PLAIN: "pass", **deselected},
        ("npu", "mul", "int8"): {PLAIN: "crash", **deselected},
    }
    record("r.jsonl", world)
    tool("expect r.jsonl --write npu.toml")
    assert xfails() == [{"op": "add", "outcome": "error"}, {"op": "mul", "cases": PLAIN, "outcome": "crash"}]


def test_entries_of_other_files_count_and_are_not_touched(tool):
    Path("more.toml").write_text(STALE + '[[xfail]]\nop = "mul"\noutcome = "crash"\nreason = "Known."\n')
    record("r.jsonl", world_of(lambda op, *_: op == "mul" and "crash"), toml="more.toml")
    out = tool("expect r.jsonl --write npu.toml").out
    assert "more.toml: [[xfail]] number 1 is stale" in out and TOML.read_text() == ""
    assert "To apply, add --write more.toml (entries: 0 new, 0 narrowed, 1 removed)" in tool("expect r.jsonl").out


def test_results_may_be_read_from_another_folder(tool, monkeypatch):
    Path("repository").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir("repository")
        TOML.write_text(STALE)
        record("r.jsonl", ALL_PASS, toml=TOML)
    out = tool("expect repository --write repository/npu.toml").out
    assert "1 removed" in out and "Note" not in out


def test_a_message_stays_text(tool):
    message = 'a" \\ \x1b[2J \x7f \ud800 é """ [[skip]] #\r[[skip]]\nreason = "x"'
    record("r.jsonl", {("npu", "add", "int8"): {PLAIN: f"error: {message}"}})
    assert "\x1b" not in tool("expect r.jsonl --write npu.toml").out
    (entry,) = expectations_file.read(TOML)
    assert entry.reason.endswith('a" \\ \\x1b[2J \\x7f \\ud800 é """ [[skip]] #\\r[[skip]]')


def test_writing_keeps_links_modes_and_line_ends(tool):
    real = Path("real.toml")
    real.write_bytes(b"# Mine.\r\n")
    real.chmod(0o640)
    TOML.symlink_to(real)
    record("r.jsonl", world_of(lambda *_: "unsupported"))
    tool("expect r.jsonl --write npu.toml")
    assert TOML.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert real.read_bytes().startswith(b"# Mine.\r\n") and real.read_bytes().endswith(b'"Not implemented."\r\n')


def test_a_failed_write_loses_nothing(tool, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    TOML.write_text(STALE)
    record("r.jsonl", ALL_PASS)
    monkeypatch.setattr("os.fsync", full_disk)
    done = tool("expect r.jsonl --write npu.toml")
    assert done.status == 2 and "npu.toml: cannot be written: No space left" in done.err
    assert TOML.read_text() == STALE and sorted(map(str, Path().iterdir())) == ["npu.toml", "r.jsonl"]


@pytest.mark.parametrize(
    ("text", "cause"), [("import torch", "not valid TOML"), ('xfail = [{outcome = "error", reason = "x"}]', "inline")]
)
def test_a_file_that_cannot_be_edited_is_left_alone(tool, text, cause):
    TOML.write_text(text)
    record("r.jsonl", ALL_PASS)
    done = tool("expect r.jsonl --write npu.toml")
    assert done.status == 2 and cause in done.err and TOML.read_text() == text


def random_world(chance, shape):
    """Faults that follow operators, dtypes and parts of names, as real ones do, and some noise."""
    words = ["", "", "a", "c+", "+nan", "/gaps", "gaps@1", "backward", "/out", "gaps/inplace", "transposed/"]
    rules = [
        ([chance.choice([part, "", ""]) for part in chance.choice(list(shape))], chance.choice(words), outcome)
        for failure in chance.choices(names.FAILURES, k=chance.randrange(6))
        for outcome in [failure + chance.choice(["", " in aten.mm", " in aten.mm", " in aten.sum"])]
    ]
    noise = chance.choice([0, 0, 0.02, 0.3])

    def fate(key, sample):
        if chance.random() < noise:
            return chance.choice(["mismatch", "crash", "pass", Why.SKIPPED, Why.NO_REFERENCE])
        fitting = (o for parts, word, o in rules if word in sample and all(map(str.startswith, key, parts)))
        return next(fitting, "pass")

    return {key: {sample: fate(key, sample) for sample in samples} for key, samples in shape.items()}


def random_shape(chance):
    """Records differ in their rows and dtypes, and dtypes in their samples."""
    shape = {}
    for name in ("add", "div", "div.floor", "max.dim"):
        rows = chance.sample(["a", "ab", "c"], chance.randint(1, 3))
        for dtype in chance.sample(DTYPES, chance.randint(1, 3)):
            samples = [s for s in SAMPLES if ids.row_of(s) in rows and chance.random() < 0.3]
            shape |= {(backend, name, dtype): samples for backend in ("npu", "tpu")}
    return shape


@pytest.mark.parametrize("seed", range(40))
def test_after_writing_a_run_is_green_and_nothing_more_is_proposed(tool, seed):
    chance, path = random.Random(seed), Path("all.toml")
    shape = random_shape(chance)
    by_a_person = ["", 'op = "d*"', 'dtypes = "float*"', 'cases = ["a*", "*+nan"]', 'layouts = "gaps"\nmatch = "a m"']
    path.write_text(f'[[xfail]]\n{chance.choice(by_a_person)}\noutcome = ["mismatch", "error"]\nreason = "Mine."\n')
    for _ in range(3):  # the backends change from each round to the next
        world, shards = random_world(chance, shape), chance.randint(1, 2)
        for number in range(shards):
            record(f"{number}.jsonl", world, toml=path, shard=(number + 1, shards))
        files = " ".join(f"{number}.jsonl" for number in range(shards))

        out = tool(f"expect {files} --write all.toml").out
        added = int(out.rpartition("entries: ")[2].split()[0]) if "entries: " in out else 0
        entries = expectations_file.read(path)

        verdicts = record("again.jsonl", world, toml=path)
        assert "failed" not in {verdict.status for verdict in verdicts}
        for entry in (each for each in entries if each.number > entries[-1].number - added):
            for v in verdicts:
                if entry.holds_on(v.backend, {}) and entry.selects_test(v.op, v.record, v.dtype):
                    assert not any(map(entry.selector.selects, v.passed))
        for results in (files, "again.jsonl"):
            assert tool(f"expect {results} --write all.toml").out == "all.toml: nothing to change\n"


def is_selected(sample, cases, layouts, calls):
    """As docs/expectations.md puts it."""
    case, layout, call = sample.split("/")
    by_case = any(fnmatchcase(n, p) for p in cases for n in ([sample] if "/" in p else [case, case.split("+")[0]]))
    return (by_case or not cases) and all(
        not patterns or any(fnmatchcase(name, pattern) for pattern in patterns for name in (part, part.split("@")[0]))
        for patterns, part in ((layouts, layout), (calls, call))
    )


def test_the_matcher_agrees_with_a_plain_reading_of_the_patterns():
    chance = random.Random(0)
    choices = {
        "cases": ["a", "a*", "*+nan", "c+int@1", "a/*", "a/gaps*", "*/gaps/*", "*/inplace", "a*/gaps@[01]/*", PLAIN],
        "layouts": ["gaps", "gaps@1", "transposed*"],
        "calls": ["backward", "out*", "function"],
    }
    for _ in range(300):
        selectors = {key: tuple(chance.sample(values, chance.randrange(3))) for key, values in choices.items()}
        wanted = {sample for sample in SAMPLES if is_selected(sample, **selectors)}
        assert set(spell_out(selector(**selectors).within(by_case(SAMPLES)))) == wanted
