"""Print opinfo's speed beside PyTorch's op_db, measured in turns: `python benchmarks/speed.py`."""

import argparse
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from tabulate import tabulate

ROOT = Path(__file__).resolve().parents[1]
# Both sides run from cached bytecode, as Python does by default.
CACHING = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}


class Run(NamedTuple):
    seconds: float
    samples: int
    megabytes: float


def resident_megabytes(pid: int) -> float:
    """Of the largest among a process and its workers."""
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        return max(int(process.memory_info().rss) for process in (parent, *parent.children())) / 2**20
    return 0


def run(folder: Path, *arguments: str) -> Run:
    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0.0
        command = [str(Path(sys.executable).with_name("pytest")), "-q", "-p", "no:cacheprovider", *arguments]
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=CACHING)
        # With a timeout, `wait` polls, and sees the end up to 50 ms late.
        waiter = threading.Thread(target=process.wait)
        waiter.start()
        while waiter.is_alive():
            peak = max(peak, resident_megabytes(process.pid))
            waiter.join(0.5)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    # op_db fails a few of its own tests on the CPU, which does not spoil its time.
    has_failed = process.returncode not in ((0,) if folder == ROOT else (0, 1))
    if has_failed or not (count := re.search(r"^(\d+) samples (checked|compared)", output, re.MULTILINE)):
        raise SystemExit(f"{' '.join(command)} failed:\n{output[-3000:]}")
    return Run(seconds, int(count[1]), peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, default=ROOT / "benchmarks/baseline.py", help="a pytest file")
    parser.add_argument("--repeat", type=int, default=3, help="the median of this many runs is shown")
    parser.add_argument("--only", default="", help="compare only the runs whose name holds this, such as pad")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as alone:
        # Away from the project's conftest, so that the baseline pays nothing for opinfo.
        shutil.copy(options.baseline, Path(alone, "test_baseline.py"))
        ours = (ROOT, "--backend=cpu", "--processes=1")
        # Each of op_db's runs, and then those of opinfo that stand beside it.
        commands: dict[str, tuple[Path, *tuple[str, ...]]] = {
            "op_db, -k pad": (Path(alone), "-k", "pad"),
            "opinfo, -k pad": (*ours, "-k", "pad"),
            "opinfo, -k pad --quick": (*ours, "-k", "pad", "--quick"),
            "op_db, whole": (Path(alone),),
            "opinfo, whole": (*ours, "tests/test_ops.py"),
            "opinfo, whole --quick": (*ours, "tests/test_ops.py", "--quick"),
        }
        for name in list(commands)[:2]:  # compiles the bytecode
            run(*commands[name])
        commands = {name: command for name, command in commands.items() if options.only in name}
        rounds = [[run(*command) for command in commands.values()] for _ in range(options.repeat)]
    rows, theirs = [], math.nan
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        median = sorted(runs)[len(runs) // 2]
        theirs = median.seconds if name.startswith("op_db") else theirs
        rows.append([name, *median, theirs / median.seconds])
    headers = ["run", "seconds", "samples", "peak MB", "times as quick"]
    print(tabulate(rows, headers, floatfmt=("", ".2f", "", ".0f", ".2f")))


if __name__ == "__main__":
    main()
