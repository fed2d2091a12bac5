"""Print opinfo's speed beside PyTorch's op_db, measured in turns: `python benchmarks/speed.py`."""

import argparse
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

    @property
    def rate(self) -> float:
        return self.samples / self.seconds


def resident_megabytes(pid: int) -> float:
    """Of a process and its workers. Pages that they share count more than once, so this is an upper bound."""
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        return sum(process.memory_info().rss for process in (parent, *parent.children())) / 2**20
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
    if process.returncode or not (count := re.search(r"^(\d+) samples (checked|compared)", output, re.MULTILINE)):
        raise SystemExit(f"{' '.join(command)} failed:\n{output[-3000:]}")
    return Run(seconds, int(count[1]), peak)


def nine_more_catalogues(folder: Path) -> None:
    """Records whose names are taken become variants named after their files."""
    for copy in range(9):
        (folder / f"copy{copy}").mkdir(parents=True)
        for table in (ROOT / "samples").glob("*.py"):
            if table.name != "pad.py":
                name = table.name if table.name.startswith("_") else f"{table.stem}_{copy}.py"
                shutil.copy(table, folder / f"copy{copy}" / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, default=ROOT / "benchmarks/baseline.py", help="a pytest file")
    parser.add_argument("--repeat", type=int, default=3, help="the median of this many runs is shown")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Away from the project's conftest, so that the baseline pays nothing for opinfo.
        alone, tables = Path(scratch, "alone"), Path(scratch, "tables")
        alone.mkdir()
        shutil.copy(options.baseline, alone / "test_baseline.py")
        nine_more_catalogues(tables)
        commands: dict[str, tuple[Path, *tuple[str, ...]]] = {
            "op_db, -k pad": (alone, "-k", "pad"),
            "opinfo, -k pad": (ROOT, "-k", "pad", "--backend=cpu"),
            "opinfo, -k pad, one process": (ROOT, "-k", "pad", "--backend=cpu", "--processes=1"),
            "opinfo, -k pad, plain calls": (ROOT, "-k", "pad", "--backend=cpu", "--case=*/contiguous/function"),
            "opinfo, -k pad, catalogue x10": (ROOT, "-k", "pad", "--backend=cpu", f"--samples={tables}"),
            "op_db, float32": (alone, "-k", "float32"),
            "opinfo, float32, one process": (ROOT, "--dtype=float32", "--backend=cpu", "--processes=1"),
        }
        for name in list(commands)[:5]:  # compiles the bytecode
            run(*commands[name])
        rounds = [[run(*command) for command in commands.values()] for _ in range(options.repeat)]
    medians = [sorted(runs)[len(runs) // 2] for runs in zip(*rounds, strict=True)]
    rows = [
        [name, each.seconds, each.samples, each.rate, each.megabytes]
        for name, each in zip(commands, medians, strict=True)
    ]
    print(tabulate(rows, ["run", "seconds", "samples", "samples/s", "peak MB"], floatfmt=("", ".2f", "", ".0f", ".0f")))
    their_pad, pad, lone_pad, plain_pad, crowded, their_float32, float32 = medians
    print(f"\npad: {their_pad.seconds / pad.seconds:.2f}x as quick, {pad.samples / their_pad.samples:.1f}x the samples")
    print(f"pad in one process: {their_pad.seconds / lone_pad.seconds:.2f}x as quick")
    print(f"pad with no other layouts or calls: {their_pad.seconds / plain_pad.seconds:.2f}x as quick")
    print(f"pad with ten times the catalogue: {crowded.seconds / pad.seconds:.2f}x as long")
    print(f"float32: {float32.rate / their_float32.rate:.1f}x the samples a second, ", end="")
    print(f"{float32.samples / their_float32.samples:.1f}x the samples")


if __name__ == "__main__":
    main()
