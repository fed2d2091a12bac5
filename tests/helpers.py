"""Shared by the framework's tests."""

import re
from contextlib import closing
from pathlib import Path

from opinfo.settings import Settings
from opinfo.suite import Suite

ROOT = Path(__file__).resolve().parents[1]
PLANTED = str(Path(__file__).with_name("planted.py"))

# A small table, and a backend whose `neg` does whatever a test puts in its place for one shape.
NEG_TABLE = """
    import torch
    from opinfo import Case, OpInfo, T

    NEG = OpInfo(
        "neg",
        variant="small",
        dtypes=[torch.float32, torch.int32],
        without=dict.fromkeys(["values", "expanded", "out", "backward", "sizes", "batches"], "Keeps the test small."),
        inplace=False,
        method=False,
        cases=[Case("first", T(2)), Case("second", T(3)), Case("third", T(4))],
    )
"""


def neg_backend(misbehaviour, when="tensors[0].shape == (3,) and tensors[0].storage_offset()"):
    return f"""
    import ctypes, os, time, warnings
    import torch
    from opinfo import Backend

    class Toy(Backend):
        name = "toy"
        device = "cpu"

        def run(self, function, tensors):
            if {when}:
                {misbehaviour}
            return function(*tensors)
    """


def verdicts(isolation=None, **settings):
    """Run a selection as the plugin does, in worker processes, without paying for a new interpreter."""
    listed = {key: (str(value),) if isinstance(value, str | Path) else value for key, value in settings.items()}
    with closing(Suite(Settings(**listed, isolation=isolation))) as suite:
        suite.start()
        return [suite.run(test) for record in suite.records for test in suite.tests(record)]


def checked(output):
    return int(re.search(r"^(\d+) samples checked", output, re.MULTILINE)[1])
