"""Time `opinfo triage`, `expect`, `report` and `diff` on a whole-catalogue run, and on ten times that.

python benchmarks/results_tools.py [RESULTS.jsonl]

Without a file it makes one up: 6,000 tests and 1.5 million samples of a backend that lacks much and gets some wrong.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from opinfo import ids, names
from opinfo.checks import CHECKS
from opinfo.operands.layouts import LAYOUTS
from opinfo.outcomes import Blame, Failure, Verdict
from opinfo.results.writing import Writer

RECORDS, ROWS = 500, 20
DERIVED = ("nan", "special", "extreme", "wide", "ties", "scaled", "tiny", "float16@1", "int@1", "dim_too_high")
CALLS = [ids.call("", check.name, option).name for check in CHECKS.values() for option in ("", *check.options)]
PAIRS = [
    *(f"contiguous/{call}" for call in CALLS),
    *(f"{layout}{only}/function" for layout in LAYOUTS[2:9] for only in ("", "@0", "@1")),
    *(f"{layout}/{call}" for layout in LAYOUTS[2:7] for call in ("inplace", "out")),
]
MESSAGE = "{} of 24 elements differ; the worst is at (1, 2, 3):\n  got {}, expected {}, allowed 1.2e-06\n" + "." * 160


def sample_names(record: int, dtype: str) -> Iterator[str]:
    for row in range(ROWS):
        turn = record + row + names.DTYPES.index(dtype)
        pairs = PAIRS[: len(PAIRS) - (record + row) % 20]
        yield f"row_{row}/{pairs[0]}"
        yield from (f"row_{row}/{pair}" for pair in (pairs[1:] if dtype == "float32" else pairs[1 + turn % 6 :: 6]))
        for suffix in DERIVED[turn % 5 :: 5]:
            yield from (f"row_{row}+{suffix}/{pair}" for pair in (pairs[0], pairs[1 + turn % 29])[: 1 + turn % 2])


def made_up_verdict(record: int, dtype: str, chance: random.Random) -> Verdict:
    op = f"op_{record}"
    verdict = Verdict(op=op, variant="", backend="npu", dtype=dtype, rerun=["--backend=npu.py", f"--op={op}"])
    lacking = "unsupported" if record % 7 == 0 else "fallback" if dtype == "bfloat16" else None
    fault = ("/backward", "gaps", "+special", "row_1", "/inplace")[record % 5] if record % 3 == 0 else None
    is_noisy = record % 10 == 1 and dtype.startswith("float")
    for name in sample_names(record, dtype):
        call = f"torch.{op}(T(2, 3, 4), T(2, 3, 4), dim=1) for {name}"
        if lacking and "dim_too_high" not in name:
            verdict.failures.append(Failure(name, call, lacking, "call", f"No kernel for aten::{op} in {dtype}"))
        elif (fault and fault in name) or (is_noisy and chance.random() < 0.1):
            message = MESSAGE.format(chance.randrange(24), chance.random(), chance.random())
            verdict.failures.append(Failure(name, call, "mismatch", "call", message))
        else:
            verdict.passed.append(name)
    if verdict.failures:  # a few operators share each kernel
        blame = Blame(f"aten.kernel_{record // 5}", verdict.failures[0].sample, verdict.failures[0].call, needs=())
        verdict.failures = [failure._replace(blame=blame) for failure in verdict.failures]
    return verdict


def make_up(path: Path, seed: int) -> None:
    writer, chance = Writer(path, started="", shard=None, selection={}), random.Random(seed)
    tests = [(record, dtype) for record in range(RECORDS) for dtype in names.DTYPES]
    writer.line("plan", tests=[f"op_{record}-npu-{dtype}" for record, dtype in tests])
    contents = [" ".join(names.DTYPES), " ".join(f"row_{row}" for row in range(ROWS))]
    writer.line("catalogue", digest=None, records={f"op_{n}": [f"op_{n}", *contents] for n in range(RECORDS)})
    files: dict[str, object] = {"own_file": None, "shared_files": [], "xfails": []}
    backend = writer.backend({"name": "npu", "environment": {"device": "npu", "torch": "2.13.0"}, **files})
    for record, dtype in tests:
        writer.test(made_up_verdict(record, dtype, chance), backend)
    writer.line("end", exit_status=1, seconds=0)
    writer.close()


def multiply(source: Path, target: Path, times: int) -> None:
    """The same run with each operator under several names."""
    prefixes = [f"copy{number}_" for number in range(times)]
    with source.open() as lines, target.open("w") as out:
        for line in map(json.loads, lines):
            copies = [line]
            if line.get("type") == "plan":
                line["tests"] = [prefix + test for prefix in prefixes for test in line["tests"]]
            elif line.get("type") == "catalogue":
                records = line["records"].items()
                line["records"] = {p + name: [p + op, *rest] for p in prefixes for name, (op, *rest) in records}
            elif line.get("type") == "test":
                copies = [line | {"op": prefix + line["op"], "ways": []} for prefix in prefixes]
                copies[0]["ways"] = line["ways"]
            out.writelines(json.dumps(copy, separators=(",", ":")) + "\n" for copy in copies)


# In a process of its own, since a child's peak memory starts at its parent's, and this one holds torch.
MEASURE = """
import resource, subprocess, sys
status = subprocess.run([sys.executable, "-m", "opinfo", *sys.argv[1:]], stdout=subprocess.DEVNULL).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(f"{usage.ru_utime + usage.ru_stime:.1f} s, {megabytes:,.0f} MB")
sys.exit(status)
"""


def cost(folder: Path, arguments: str) -> str:
    command = [sys.executable, "-c", MEASURE, *arguments.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return done.stdout.strip()


def describe(path: Path) -> str:
    with path.open() as lines:
        tests = [(line["counts"], len(line["failures"])) for line in map(json.loads, lines) if "counts" in line]
    samples, passed = sum(sum(c.values()) for c, _ in tests), sum(c["pass"] for c, _ in tests)
    failures = f"{samples - passed:,} failing with {sum(causes for _, causes in tests):,} messages"
    return f"{len(tests):,} tests, {samples:,} samples, {failures}, {path.stat().st_size / 1e6:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, help="a real run; `diff` then compares it with itself")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="the sizes to time; default: 1 10")
    parser.add_argument("--only", default="", metavar="WORDS", help="only these commands, such as 'triage report'")
    options = parser.parse_args()
    commands = {
        "triage": "triage new.jsonl",
        "expect, from no entries": "expect new.jsonl --write npu.toml",
        "expect, again": "expect new.jsonl --write npu.toml",
        "report, HTML": "report new.jsonl -o report.html",
        "report, Markdown": "report new.jsonl -o report.md",
        "diff": "diff old.jsonl new.jsonl",
    }
    commands = {name: line for name, line in commands.items() if line.split()[0] in (options.only or line)}
    columns = {"CPU time and memory": list(commands)}
    with tempfile.TemporaryDirectory() as name:
        sources = {side: options.results or Path(name, side) for side in ("new", "old")[: 1 + ("diff" in commands)]}
        if not options.results:
            for seed, path in enumerate(sources.values()):
                make_up(path, seed)
        print(describe(sources["new"]))
        for times in options.times:
            folder = Path(tempfile.mkdtemp(dir=name))
            for side, source in sources.items():
                multiply(source, folder / f"{side}.jsonl", times)
            columns[f"{times} times"] = [cost(folder, arguments) for arguments in commands.values()]
    print(tabulate(columns, headers="keys"))


if __name__ == "__main__":
    main()
