"""Spoil each operator under a backend's bundled expectations, and count those that stay green.

python benchmarks/spoil.py BACKEND [--dtype NAME] [--op NAME]

Only plain calls run, and only of operators that an xfail selects, since nothing else can excuse a failure.
"""

import argparse
import io
import tempfile
from collections import defaultdict
from contextlib import closing, redirect_stdout
from pathlib import Path

from opinfo import adapters
from opinfo.outcomes import Verdict
from opinfo.settings import Settings
from opinfo.suite import Suite

ADAPTER = """
import torch
from torch.utils._pytree import tree_map
from opinfo import bundled_backend

def spoil(value):
    if not isinstance(value, torch.Tensor):
        return (not value if isinstance(value, bool) else value + 1) if isinstance(value, int | float) else value
    if value.is_meta:
        return value[None]
    host = value.cpu()
    return (~host if host.dtype == torch.bool else host + 1).to(value.device)

class Spoiled(bundled_backend({backend!r})):
    is_reference = False

    def run(self, function, tensors):
        return tree_map(spoil, super().run(function, tensors))

    def compile(self, function, tensors):
        program = super().compile(function, tensors)
        return lambda *tensors: tree_map(spoil, list(program(*tensors)))
"""


def fate(verdicts: list[Verdict]) -> str:
    failures = [failure for verdict in verdicts for failure in verdict.failures if failure.outcome == "mismatch"]
    if any(failure.xfail is None for failure in failures):
        return "red"
    return "green" if failures else "gives no result to spoil"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("--dtype", action="append", default=[])
    parser.add_argument("--op", action="append", default=[])
    options = parser.parse_args()
    by_record: dict[str, list[Verdict]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        adapter = Path(folder, "spoiled.py")
        adapter.write_text(ADAPTER.format(backend=options.backend))
        settings = Settings(
            backends=(str(adapter),),
            ops=tuple(options.op),
            dtypes=tuple(options.dtype),
            cases=("*/contiguous/function",),
            expect=(str(adapters.for_backend(options.backend).expectations),),
        )
        with closing(Suite(settings)) as suite, redirect_stdout(io.StringIO()):
            suite.start()
            for record in suite.records:
                tests = list(suite.tests(record))
                if any("mismatch" in entry.outcome for test in tests for entry in suite.job(test).entries):
                    # Those under an entry first, since they are the ones that could hide it.
                    tests.sort(key=lambda test: not any("mismatch" in e.outcome for e in suite.job(test).entries))
                    while tests and fate(by_record[record.id]) != "red":
                        by_record[record.id].append(suite.run(tests.pop(0)))
    for name in ("red", "gives no result to spoil", "green"):
        records = [record for record, verdicts in by_record.items() if fate(verdicts) == name]
        print(f"{name}: {len(records)}", *(records if name != "red" else ()))


if __name__ == "__main__":
    main()
