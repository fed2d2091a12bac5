"""`opinfo explore`: search beyond the tables, and write each fault as a row."""

import argparse
import shlex
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from opinfo import ids, settings
from opinfo.errors import BadInput
from opinfo.output import Output
from opinfo.results.text import counted, in_order, one_line, some_of
from opinfo.suite import Suite
from opinfo.tools.explore import traits
from opinfo.tools.explore.finds import Find, Whose
from opinfo.tools.explore.search import Search
from opinfo.tools.explore.table_text import TableText

_OPTIONS = (
    "--backend", "--device", "--op", "--dtype", "--expect", "--samples", "--only-samples", "--bad-indices",
    "--case-timeout", "--isolation",
)  # fmt: skip
_MOST_LISTED, _MOST_LINES = 8, 6


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="opinfo explore",
        description="Change the rows of the tables at random and check what the CPU still accepts. Shrink each fault, "
        "and write it as a row. Exits 1 if a backend has a fault that no expectation covers.",
    )
    settings.add_options(parser.add_argument, *_OPTIONS)
    parser.add_argument(
        "--seconds", type=settings.seconds, default=60, metavar="S", help="for all operators; default: 60"
    )
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="another seed tries other rows; default: 0")
    parser.add_argument("-o", "--output", type=Path, metavar="TABLE.py", help="add the rows here; default: print them")
    options = parser.parse_args(arguments)
    chosen = replace(settings.Settings.from_options(options), processes=1)
    if chosen.isolation == "none":
        raise BadInput("needs a worker process, which --isolation=none rules out")
    if options.output and (options.output.suffix != ".py" or options.output.name.startswith(("_", "."))):
        raise BadInput(f"{options.output}: a table's name ends in .py, and starts with neither `_` nor `.`")
    output = options.output and Output(options.output, "opinfo explore")
    with closing(Suite(chosen)) as suite:
        suite.start()
        searches = [Search(suite, backend, options.seed) for backend in suite.running]
        was_interrupted = False
        try:
            for search in searches:
                _follow(search, options.seconds / len(searches))
        except KeyboardInterrupt:
            was_interrupted = True
        finally:  # whatever ended the search, what it has found is kept
            _conclude(suite, searches, output)
    if any(search.finds.of(Whose.BACKEND) for search in searches):
        return 1
    if was_interrupted:
        raise KeyboardInterrupt
    if idle := [search.backend for search in searches if not search.samples]:
        raise BadInput(f"no sample was checked on {', '.join(idle)}; choose other operators, or give more --seconds")
    return 0


def _counts(search: Search) -> str:
    faults = len(search.finds.of(Whose.BACKEND))
    rows = f"{counted(search.mutants, 'new row')} of {counted(len(search.records), 'record')}"
    return f"{counted(search.samples, 'sample')} in {rows}, {counted(faults, 'fault')}"


def _follow(search: Search, seconds: float) -> None:
    """Show progress on one line of a terminal, or on a line of its own now and then in a log."""
    is_terminal, began = sys.stderr.isatty(), time.monotonic()
    interval, start, end = (0.2, "\r\x1b[K", "") if is_terminal else (max(seconds / 20, 5), "", "\n")
    shown = began
    try:
        for _ in search.steps(seconds):
            if (now := time.monotonic()) - shown >= interval:
                shown, line = now, f"{search.backend}: {now - began:.0f} of {seconds:g} s, {_counts(search)}"
                print(start + line, end=end, file=sys.stderr, flush=True)
    finally:
        print(start, end="", file=sys.stderr, flush=True)


def _conclude(suite: Suite, searches: list[Search], output: Output | None) -> None:
    path = output.path if output else None
    table = TableText(path, path.read_text(encoding="utf-8") if path and path.exists() else "")
    rows = [(search, find) for search in searches for find in search.finds.of(Whose.BACKEND) if find.is_alone]
    for search, find in rows:
        sample = find.failed.sample
        note = f"{search.backend}, {sample.removeprefix(ids.row_of(sample)).lstrip('/')}"
        table.add(suite.tables[find.mutant.record], find.mutant, f"{note}: {find.failed.fault.message}")
    written = None
    try:
        written = output.write(str(table)) if output and rows else None
    finally:
        for search in searches:
            print("\n".join(_report(suite, search, written)))
        if written:
            print(f"Wrote {counted(len(rows), 'row')} to {written}.")
        elif rows:
            print(f"\nAs a table, which -o TABLE.py would write:\n\n{table}")


def _report(suite: Suite, search: Search, written: Path | None) -> Iterator[str]:
    headings = {
        Whose.CPU: "Faults that the CPU shares, which do not count",
        Whose.BACKEND: f"Faults of {search.backend}",
    }
    for whose, heading in headings.items():
        if finds := search.finds.of(whose):
            yield f"{heading}:\n"
            for find in finds:
                yield from _describe(suite, search, find, written)
    if search.finds.expected:
        yield f"Expected, {counted(search.finds.expected.total(), 'failure')}:"
        yield from _most_common(search.finds.expected)
    if search.finds.set_aside:
        yield f"Could not be judged, {counted(search.finds.set_aside.total(), 'row')}:"
        yield from _most_common(Counter({": ".join(key): times for key, times in search.finds.set_aside.items()}))
    if unreached := [record.id for record in suite.records if record.id not in search.records]:
        yield f"No sample was checked of {counted(len(unreached), 'record')}: {some_of(unreached, 5)}."
    yield f"{search.backend}: {_counts(search)}."


def _most_common(counts: Counter[str]) -> Iterator[str]:
    yield from (f"  {times:>7,}  {one_line(text, 110)}" for text, times in counts.most_common(_MOST_LISTED))
    if len(counts) > _MOST_LISTED:
        yield f"           and {counted(len(counts) - _MOST_LISTED, 'other reason')}"


def _describe(suite: Suite, search: Search, find: Find, written: Path | None) -> Iterator[str]:
    mutant, fault = find.mutant, find.failed.fault
    seen = f"{counted(find.dtypes.total(), 'time')} in {'/'.join(in_order(find.dtypes))}"
    yield f"{mutant.record}: {fault.outcome} at stage {fault.stage}, {seen}"
    yield f"  {one_line(find.failed.call or mutant.source, 400)}"
    yield from (textwrap.indent(one_line(line, 200), "    ") for line in fault.message.split("\n")[:_MOST_LINES])
    if not find.is_alone:
        yield "  It fails only after the calls before it, so it makes no row. The same --seed shows it again.\n"
        return
    needs = f", with {', '.join(traits.words(find.needs))}" if find.needs else ""
    yield f"  From row {mutant.origin}{needs}."
    if written and find.whose is Whose.BACKEND:
        record = mutant.table_record(suite.tables[mutant.record].record)
        selection = [f"--samples={written}", f"--op={record.id}", f"--case={find.failed.sample}"]
        options = dict.fromkeys([suite.running[search.backend].adapter.option, *suite.settings.context, *selection])
        yield f"  {shlex.join(['opinfo', 'run', *options])}"
    yield ""
