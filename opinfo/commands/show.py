"""`opinfo show OP`: a record's rows, where they stand, and the samples of each."""

import argparse
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from opinfo import settings
from opinfo.errors import BadInput
from opinfo.plan import plan
from opinfo.selector import selector
from opinfo.suite import Suite
from opinfo.table import dtypes
from opinfo.table.catalogue import validate_row
from opinfo.table.records import Case, OpInfo
from opinfo.tools.authoring.table_file import case_source
from opinfo.tools.source import NoSource, literal


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="opinfo show",
        description="Show an operator's rows, where they stand, and the samples that are planned for each. "
        "Each row is shown in its lead dtype, unless --dtype is given.",
    )
    parser.add_argument("op", help="an operator, with its variants; a name or a glob")
    settings.add_options(parser.add_argument, "--dtype", "--case", "--samples", "--only-samples")
    parser.add_argument("-v", "--verbose", action="store_true", help="name every sample, as --case does")
    options = parser.parse_args(arguments)
    chosen = replace(settings.Settings.from_options(options), ops=(options.op,))
    suite = Suite(chosen)
    for record in filter(suite.dtypes_of, suite.records):
        print(f"{record.id}  ({_place(record.source)})")
        print(f"  {record.accuracy}; {' '.join(suite.dtypes_of(record))}")
        for _, row, names in suite.rows_of(record):
            if names and not chosen.dtypes:
                names = [dtypes.name_of(dtypes.lead(frozenset(dtypes.BY_NAME[name] for name in names)))]
            in_full = options.verbose or bool(chosen.cases)
            if lines := [line for name in names for line in _samples(record, row, name, chosen.cases, in_full)]:
                print(f"\n  {case_source(row, _brief)}  ({_place(row.source)})", *lines, sep="\n")
        print()
    return 0


def _brief(value: Any) -> str:
    try:
        text = literal(value)
    except NoSource:
        text = getattr(value, "__name__", "...")
    return textwrap.shorten(text, 200, placeholder=" ...")


def _place(source: tuple[str, int]) -> str:
    path = Path(source[0])
    return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{source[1]}"


def _samples(record: OpInfo, row: Case, dtype: str, cases: tuple[str, ...], in_full: bool) -> Iterator[str]:
    try:
        validate_row(row)
    except BadInput as error:
        raise BadInput(f"{_place(row.source)}: {record.id}: case {row.name!r}: {error}") from None
    by_case: dict[str, list[str]] = {}
    for case, calls, *_ in plan(record, row, dtypes.BY_NAME[dtype]):
        if wanted := selector(cases).calls_of(case.name, frozenset(call.text for call in calls)):
            by_case.setdefault(case.name, []).extend(call.text for call in calls if call.text in wanted)
    if not by_case:
        return
    heading = f"up to {sum(map(len, by_case.values()))} samples in {dtype}:"
    if in_full:
        yield f"    {heading}"
        yield from (_wrapped(f"{case}: {' '.join(calls)}", 6) for case, calls in by_case.items())
    else:
        counts = (f"{case.removeprefix(row.name) or case} ({len(calls)})" for case, calls in by_case.items())
        yield _wrapped(f"{heading} {', '.join(counts)}", 4)


def _wrapped(text: str, indent: int) -> str:
    return textwrap.fill(text, 120, initial_indent=" " * indent, subsequent_indent=" " * (indent + 2))
