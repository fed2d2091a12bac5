"""Samples a second on compilers, in batches and one call at a time, each from empty caches.

python benchmarks/compilers.py [BACKEND[=RECORD] ...]
"""

import io
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import psutil
from tabulate import tabulate

WORKLOADS = {"inductor": "nn.functional.pad.replicate", "executorch": "nn.functional.pad.constant"}
ADAPTER = """
from opinfo import bundled_backend

class Measured(bundled_backend({backend!r})):
    {body}
"""


class Cost(NamedTuple):
    wall: float
    cpu: float

    @classmethod
    def so_far(cls) -> "Cost":
        """With the worker, and the C++ compilers that it has waited for."""
        me = psutil.Process()
        return cls(time.perf_counter(), sum(sum(each.cpu_times()[:4]) for each in (me, *me.children(recursive=True))))

    def since(self, start: "Cost") -> "Cost":
        return Cost(self.wall - start.wall, self.cpu - start.cpu)


class Measurement(NamedTuple):
    samples: int
    start_up: Cost
    run: Cost


def measure(backend: str, record: str, is_batched: bool, folder: str) -> Measurement:
    # Inductor keeps its precompiled headers in the temporary folder, whatever its cache is set to.
    os.environ["TMPDIR"] = os.environ["TORCHINDUCTOR_CACHE_DIR"] = tempfile.tempdir = folder
    from opinfo import adapters
    from opinfo.expect import file as expectations_file
    from opinfo.settings import Settings
    from opinfo.suite import Suite
    from opinfo.worker.job import Job

    adapter = Path(folder, "measured.py")
    adapter.write_text(ADAPTER.format(backend=backend, body="pass" if is_batched else "batch_size = 1"))
    # A call that is known to fail is compiled alone either way, and says nothing about batches.
    path = adapters.for_backend(backend).expectations
    known = expectations_file.read(path) if path else []
    skips = tuple(replace(e, kind="skip") for e in known if e.op and e.selects_test(record, record, "float32"))
    with closing(Suite(Settings(backends=(str(adapter),)))) as suite, redirect_stdout(io.StringIO()):
        began = Cost.so_far()
        suite.start()
        (running,) = suite.running.values()
        # The first program of a run pays for imports and headers, once. It is of another operator, and counted apart.
        row = next(row for row in suite.tables["neg"].record.cases if all(row.operands[0].shape))
        running.worker.run(Job("neg", "float32", cases=(f"{row.name}/contiguous/function",)))
        warm = Cost.so_far()
        tally = running.worker.run(Job(record, "float32", entries=skips))
        return Measurement(tally.checked, warm.since(began), Cost.so_far().since(warm))


def in_a_new_process(backend: str, record: str, is_batched: bool) -> Measurement:
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, backend, record, is_batched, folder).result()


def main() -> None:
    for argument in sys.argv[1:] or WORKLOADS:
        backend, _, record = argument.partition("=")
        record = record or WORKLOADS[backend]
        alone, batched = (in_a_new_process(backend, record, is_batched) for is_batched in (False, True))
        assert alone.samples == batched.samples
        rows = [
            [clock, start, one, many, alone.samples / one, alone.samples / many, one / many]
            for clock, start, one, many in zip(Cost._fields, batched.start_up, alone.run, batched.run, strict=True)
        ]
        headers = ["clock", "start-up s", "one by one s", "batched s", "one by one /s", "batched /s", "ratio"]
        print(f"{backend}: {record} in float32, {alone.samples} samples")
        print(tabulate(rows, headers, floatfmt=".1f"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
