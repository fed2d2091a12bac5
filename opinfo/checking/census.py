"""Count a record's samples without a backend."""

import torch

from opinfo import dtypes
from opinfo.catalogue import Table
from opinfo.checking.job import Job
from opinfo.checking.progress import Progress
from opinfo.checking.runner import PlainCpu, Runner
from opinfo.sampling.plan import Plan, rows_in


def count_samples(table: Table, dtype: torch.dtype, exactly: bool) -> int:
    """The plan is an upper bound: only the CPU can say that a call has no `out=`, or takes no scalar."""
    record = table.record
    if exactly:
        runner = Runner(PlainCpu(), Progress(), table, Job(record.id, dtypes.name_of(dtype)))
        return sum(tally.checked for tally in runner.rows())
    return sum(len(group.ways) for row in rows_in(record, dtype) for group in Plan(record, row, dtype))
