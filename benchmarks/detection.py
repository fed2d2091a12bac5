"""Print how many records notice an error that all elements share: `python benchmarks/detection.py`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from tabulate import tabulate
from torch.utils._pytree import tree_map_only

from opinfo import Backend
from opinfo.table import catalogue, dtypes
from opinfo.table.catalogue import Table
from opinfo.worker.job import Job
from opinfo.worker.progress import Progress
from opinfo.worker.runner import Runner

LADDERS = {torch.bfloat16: (1, 2, 4, 8), torch.float16: (1, 2, 4, 8), torch.float32: (16, 64, 256, 1024)}


class Shifted(Backend):
    """The CPU, with each result or each gradient some ULPs further from zero."""

    name = device = "cpu"

    def __init__(self, dtype: torch.dtype, ulps: int, call: str) -> None:
        self.dtype, self.ulps, self.call = dtype, ulps, call
        self.has_shifted = False

    def shift(self, tensor: torch.Tensor) -> torch.Tensor:
        if tensor is None or tensor.dtype != self.dtype:
            return tensor
        moved = (tensor.view(torch.int32 if self.dtype.itemsize == 4 else torch.int16) + self.ulps).view(self.dtype)
        is_moved = moved.isfinite() & (tensor.abs() >= torch.finfo(self.dtype).tiny)
        self.has_shifted |= bool(is_moved.any())
        return torch.where(is_moved, moved, tensor)

    def run(self, function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> Any:
        if self.call == "function":
            return tree_map_only(torch.Tensor, self.shift, function(*tensors))
        for tensor in tensors:
            if tensor.requires_grad:
                tensor.register_hook(self.shift)
        return function(*tensors)


def is_noticed(table: Table, backend: Shifted) -> bool:
    """By wrong values that the CPU does not give by itself."""
    job = Job(table.record.id, dtypes.name_of(backend.dtype), cases=(f"*/contiguous/{backend.call}",))
    for number, tally in enumerate(Runner(backend, Progress(), table, job).rows()):
        if wrong := {failure.sample for failure in tally.failures if failure.kind == "values"}:
            plain = Runner(Shifted(backend.dtype, 0, backend.call), Progress(), table, replace(job, first_row=number))
            if wrong - {failure.sample for failure in next(plain.rows()).failures}:
                return True
    return False


def main() -> None:
    torch.set_num_threads(1)
    rounded = [table for table in catalogue.load().values() if table.record.accuracy != "exact"]
    least: dict[tuple[torch.dtype, str], list[int | None]] = defaultdict(list)
    for dtype, ladder in LADDERS.items():
        for table in (each for each in rounded if dtype in each.record.dtypes and not each.record.check):
            for kind, call in ((table.record.accuracy, "function"), ("gradient", "backward")):
                backends = [Shifted(dtype, ulps, call) for ulps in ladder]
                found = next((backend.ulps for backend in backends if is_noticed(table, backend)), None)
                if backends[0].has_shifted:
                    least[dtype, kind].append(found)
                    if found is None:
                        print(f"not noticed at {ladder[-1]} ULPs: {table.record.id}, {dtype}, {kind}")
    rows = [
        [dtype, kind, len(found), *(f"{u}: {sum(f is not None and f <= u for f in found)}" for u in LADDERS[dtype])]
        for (dtype, kind), found in least.items()
    ]
    print(tabulate(rows, ["dtype", "class", "records", "ULPs: noticed", "", "", ""]))


if __name__ == "__main__":
    main()
