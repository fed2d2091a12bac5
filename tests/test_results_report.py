# ruff: noqa: E501, F811
from pathlib import Path

import pytest
from expecttest import assert_expected_inline
from made_up_runs import PLAIN, record
from results_cli import tool  # noqa: F401

HOSTILE = "</script><img src=x onerror=\"document.title='run'\"> `` | $data <!-- é"
WORLD = {
    ("cpu", "add", "int8"): {PLAIN: "pass"},
    ("cpu", "mul", "int8"): {PLAIN: "pass"},
    ("npu", "add", "int8"): {PLAIN: f"error: {HOSTILE}", "b/gaps@1/out": f"error: {HOSTILE}", "c/gaps/out": "pass"},
    ("npu", "add", "float32"): {f"row{n}/gaps/out": f"mismatch: off by {n}" for n in range(20)},
    ("npu", "mul", "int8"): {PLAIN: "unsupported"},
    ("npu", "sub", "int8"): {PLAIN: "pass"},
}


@pytest.fixture
def killed_run(tool):
    Path("npu.toml").write_text('[[xfail]]\nbackends = "npu"\nop = "mul"\noutcome = "unsupported"\nreason = "Later."\n')
    record("r.jsonl", WORLD, toml="npu.toml", killed_after=5)


def test_markdown(tool, killed_run):
    done = tool("report r.jsonl")
    assert done.status == 0
    assert_expected_inline(
        done.out.encode("ascii", "namereplace").decode(),
        """\
# opinfo

> \\N{WARNING SIGN}\\N{VARIATION SELECTOR-16} `r.jsonl is incomplete: its run was killed or is still going, and finished 5 of 6 tests`

| backend | run | tests | failed tests | pass | mismatch | error | unsupported | expected failures |
| --- | --- | --- | --- | --- | --- | --- | --- | --- |
| `cpu` | **incomplete** | 2 | 0 | 2 | 0 | 0 | 0 | 0 |
| `npu` | **failed** | 3 | 2 | 1 | 20 | 2 | 1 | 1 |

The columns from `pass` on count samples.

## `cpu`

`device a device`, `torch 2.13.0`, `driver 1.0`

## `npu`

`device a device`, `torch 2.13.0`, `driver 1.0`

- **Wrong results**: `add at stage call: wrong results with out= when an operand has gaps between its elements`; 20 samples in 1 operator
  - `add in float32, row0/gaps/out: off by 0`
  - `opinfo run --backend=npu --op=add --dtype=float32 --case=row0/gaps/out`
- **Errors**: ``` add at stage call: raises an error (</script><img src=x onerror="document.title='run'"> `` | $data <!-- \\N{LATIN SMALL LETTER E WITH ACUTE}) ```; 2 samples in 1 operator
  - ``` add in int8, a/contiguous/function: </script><img src=x onerror="document.title='run'"> `` | $data <!-- \\N{LATIN SMALL LETTER E WITH ACUTE} ```
  - `opinfo run --backend=npu --op=add --dtype=int8 --case=a/contiguous/function`

<details><summary>Causes of expected failures: 1</summary>

- **Not implemented**: `mul at stage call: not implemented`; 1 sample in 1 operator

</details>

<details><summary>Operators that do not pass in every dtype: 3</summary>

\\N{CROSS MARK} wrong results (1), \\N{NO ENTRY} error (1), \\N{HOURGLASS WITH FLOWING SAND} not finished (1), (\\N{MEDIUM WHITE CIRCLE}) known: not implemented (1)

| operator | int8 | float32 |
| --- | --- | --- |
| `add` | \\N{NO ENTRY} | \\N{CROSS MARK} |
| `mul` | (\\N{MEDIUM WHITE CIRCLE}) |  |
| `sub` | \\N{HOURGLASS WITH FLOWING SAND} |  |

</details>
""",
    )


def test_only_a_complete_run_is_called_green(tool):
    world = {("cpu", op, "int8"): {PLAIN: "pass"} for op in ("add", "mul")}
    record("1.jsonl", world, shard=(1, 2))
    record("2.jsonl", world, shard=(2, 2))
    assert "| `cpu` | **green** | 2 |" in tool("report 1.jsonl 2.jsonl").out
    done = tool("report 1.jsonl")
    assert "| `cpu` | **incomplete** | 1 |" in done.out and "cpu: shard 2/2 is missing" in done.out


def test_each_torch_gets_a_column(tool):
    record("old.jsonl", WORLD, torch="2.0.0")
    record("new.jsonl", WORLD)
    out = tool("report old.jsonl new.jsonl").out
    assert "| `cpu (torch 2.0.0)` |" in out and "| `cpu (torch 2.13.0)` |" in out


def test_a_report_never_replaces_results(tool, killed_run):
    before = Path("r.jsonl").read_bytes()
    assert tool("report r.jsonl -o r.jsonl").status == 2
    assert Path("r.jsonl").read_bytes() == before


@pytest.mark.parametrize("name", ["README.md", "index.html"])
def test_a_report_replaces_only_an_unedited_report(tool, killed_run, name):
    assert [tool(f"report r.jsonl -o {name}").status for _ in range(2)] == [0, 0]
    for mine in (Path(name).read_bytes().replace(b"opinfo", b"My notes", 1), b"# opinfo\n\nMy notes\n"):
        Path(name).write_bytes(mine)
        done = tool(f"report r.jsonl -o other.md -o {name}")
        assert done.status == 2 and f"{name}: exists" in done.err
        assert Path(name).read_bytes() == mine and not Path("other.md").exists()


def test_an_earlier_releases_page_is_set_aside(tool, killed_run):
    earlier = '<script id="summary" type="application/json">{"states":[]}</script>\n</html>\n'
    Path("page.html").write_bytes(earlier.encode())
    assert tool("report r.jsonl -o page.html").status == 0 and Path("page_2.html").read_text() == earlier
