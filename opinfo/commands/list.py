"""`opinfo list`: a line for each record."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence

import torch
from tabulate import tabulate

from opinfo import adapters, settings
from opinfo.errors import BadInput
from opinfo.plan import plan, rows_in
from opinfo.suite import Suite
from opinfo.table import dtypes
from opinfo.table.catalogue import Table
from opinfo.table.records import OpInfo
from opinfo.worker.runner import check_on_cpu


def _count(table: Table, dtype: torch.dtype, exactly: bool) -> int:
    """The plan is an upper bound: only the CPU can say that a call has no `out=`, or takes no scalar."""
    if exactly:
        return sum(tally.checked for tally in check_on_cpu(table, dtype))
    return sum(len(group.calls) for row in rows_in(table.record, dtype) for group in plan(table.record, row, dtype))


def _covered(records: Sequence[OpInfo], backend: str) -> Sequence[OpInfo]:
    adapter = adapters.for_backend(backend)
    if adapter.expectations is None:
        raise BadInput(f"backend {backend!r} has no expectations file beside its adapter")
    names = adapter.make().covered
    return records if names is None else [record for record in records if record.name in names and not record.area]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="opinfo list", description="List the records and their samples.")
    settings.add_options(parser.add_argument, "--op", "--dtype", "--samples", "--only-samples")
    parser.add_argument("--exact", action="store_true", help="ask the CPU which of the planned samples exist")
    parser.add_argument("--covered-by", metavar="BACKEND", help="only what its expectations were recorded for")
    options = parser.parse_args(arguments)
    suite = Suite(settings.Settings.from_options(options))
    rows, totals = [], Counter[str]()
    for record in _covered(suite.records, options.covered_by) if options.covered_by else suite.records:
        if tested := frozenset(dtypes.BY_NAME[name] for name in suite.dtypes_of(record)):
            lead = dtypes.lead(tested)
            count = _count(suite.tables[record.id], lead, options.exact)
            samples = f"{'' if options.exact else 'up to '}{count} samples in {dtypes.name_of(lead)}"
            rows.append(
                [
                    record.name,
                    record.variant,
                    record.accuracy,
                    f"{len(record.cases)} rows",
                    f"{len(tested)} dtypes",
                    samples,
                ]
            )
            totals.update(rows=len(record.cases))
    print(tabulate(rows, tablefmt="plain", colalign=("left",) * 3 + ("right",) * 3 if rows else None))
    print(f"{len({row[0] for row in rows})} operators, {len(rows)} records, {totals['rows']} rows", file=sys.stderr)
    return 0
