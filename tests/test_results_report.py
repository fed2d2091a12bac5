# ruff: noqa: E501, F811
import html
import json
import os
import re
import shutil
import subprocess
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

- `add` in int8: **error** in 2 samples
  - ``` a/contiguous/function: </script><img src=x onerror="document.title='run'"> `` | $data <!-- \\N{LATIN SMALL LETTER E WITH ACUTE} ```
  - `opinfo run --backend=npu --op=add --dtype=int8 --case=a/contiguous/function`
- `add` in float32: **mismatch** in 20 samples
  - `row0/gaps/out: off by 0`
  - `opinfo run --backend=npu --op=add --dtype=float32 --case=row0/gaps/out`

<details><summary>Operators that do not pass in every dtype: 3</summary>

\\N{CROSS MARK} wrong result or error (2), \\N{HOURGLASS WITH FLOWING SAND} not finished (1), \\N{MEDIUM WHITE CIRCLE} expected, not implemented (1)

| operator | int8 | float32 |
| --- | --- | --- |
| `add` | \\N{CROSS MARK} | \\N{CROSS MARK} |
| `mul` | \\N{MEDIUM WHITE CIRCLE} |  |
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


# Uses the page as a person would, and leaves what it saw for --dump-dom.
VISIT = """<script>addEventListener("load", () => {
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const cell = (id) => all("td").find((element) => element.title.startsWith(id));
function rowsWith(id, value) {
  const set = (to) => Object.assign(document.getElementById(id), { value: to }).dispatchEvent(new Event("input"));
  set(value);
  const rows = texts("tbody th");
  set("");
  return rows;
}
const seen = { linked: texts("#detail h2"), gaps: texts("#gaps div"), badges: texts(".run .badge") };
seen.cells = Object.fromEntries(all("td[class]").map((element) => [element.title.split(":")[0], element.className]));
seen.filtered = [["search", "MU"], ["search", "off by 3"], ["search", "<!-- é"], ["search", "nowhere"],
  ["backend", "cpu"], ["dtype", "float32"], ["outcome", "unsupported"]].map((filter) => rowsWith(...filter));
cell("add-npu-int8").click();
seen.detail = texts("#detail pre");
all(".names button")[1].click();
seen.chosen = texts(".command pre");
cell("add-npu-float32").click();
seen.named = texts("#detail .name, .names button").length;
all("#legend button").find((button) => button.textContent.includes("not finished")).click();
seen.unfinished = texts("tbody th");
seen.harm = [document.title, all("img").length];
document.body.replaceChildren(Object.assign(document.createElement("output"), { textContent: JSON.stringify(seen) }));
})</script>"""


def test_the_page_in_a_browser(tool, killed_run, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("needs chromium or google-chrome on PATH")
    assert tool("report r.jsonl -o page.html").status == 0
    page = tmp_path / "page.html"
    page.write_text(page.read_text(encoding="utf-8") + VISIT, encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", f"{page.as_uri()}#mul-npu-int8"]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True).stdout
    rerun = "opinfo run --backend=npu --op=add --dtype=int8 --case="
    assert json.loads(html.unescape(re.search("<output>(.*)</output>", dom)[1])) == {
        "linked": ["mul · npu · int8"],
        "gaps": ["r.jsonl is incomplete: its run was killed or is still going, and finished 5 of 6 tests"],
        "badges": ["incomplete", "failed"],
        "cells": {
            "add-cpu-int8": "passed",
            "mul-cpu-int8": "passed",
            "add-npu-int8": "wrong",
            "add-npu-float32": "wrong",
            "mul-npu-int8": "known-lack",
            "sub-npu-int8": "unfinished",
        },
        "filtered": [["mul"], ["add"], ["add"], [], ["add", "mul"], ["add"], ["mul"]],
        "detail": [PLAIN, "torch.add(x)", HOSTILE, rerun + PLAIN],
        "chosen": [rerun + "b/gaps@1/out"],
        "named": 20,
        "unfinished": ["sub"],
        "harm": ["opinfo report", 0],
    }
