"""Refuse selectors that select nothing, in entries and in options alike."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches

from opinfo import ids, names
from opinfo.checks import CHECKS
from opinfo.derive import DERIVATIONS
from opinfo.errors import BadInput, unknown
from opinfo.expect.entries import Entry
from opinfo.operands.layouts import LAYOUTS
from opinfo.plan import plan
from opinfo.selector import Selector, selector
from opinfo.table import dtypes
from opinfo.table.catalogue import validate_row
from opinfo.table.forms import forms_of
from opinfo.table.records import Case, OpInfo

_WORDS = {
    "derived case": {name for derivation in DERIVATIONS for name in derivation.cases},
    "layout": set(LAYOUTS),
    "call": {ids.call("", check.name, option).name for check in CHECKS.values() for option in ("", *check.options)},
}

# A row, with the dtypes in which it is selected.
Row = tuple[OpInfo, Case, Collection[str]]


def check_spelling(records: Sequence[OpInfo], cases: names.Patterns, **others: names.Patterns) -> None:
    """Each part of each pattern must exist. `others` are patterns for a `layout` or a `call`."""
    rows = [row for record in records for row in record.cases]
    names.require_known("case", selector(cases).rows, {row.name for row in rows})
    parts = [(kind, pattern) for kind, patterns in others.items() for pattern in patterns]
    for pattern in cases:
        case, call = ids.split(pattern)
        layout, name = ids.split(call)
        # A wildcard before the only slash may stand for the other, so either a layout or a call may follow.
        is_call = not name and names.is_glob(case) and not names.matches((ids.word_of(layout),), *_WORDS["layout"])
        parts += [("derived case", ids.derived_part(case)), ("call" if is_call else "layout", layout), ("call", name)]
    for kind, text in parts:
        word, operand = ids.word_of(text), ids.split_operand(text)[1]
        if kind == "derived case" and "=" in word:  # a size or an argument, which each table names in its own way
            word = ""
        # A wildcard can also reach into the next part.
        if word and not any(names.matches((word.partition("*")[0] + "*" * ("*" in word),), w) for w in _WORDS[kind]):
            raise BadInput(unknown(kind, word, _WORDS[kind]))
        if operand is not None and not any(len(row.operands) > operand for row in rows):
            raise BadInput(f"{text!r} selects nothing: operands count from 0, and no row has an operand {operand}")


def selects_any(chosen: Selector, rows: Iterator[Row], *, exhaustively: bool = False) -> bool:
    """`exhaustively` also counts the samples that a row gets only in other dtypes, by rotation."""
    for record, row, selected in rows:
        if chosen.may_select_row(row.name):
            if not forms_of(record):  # an adapter's setup may yet register it
                return True
            try:
                validate_row(row)
            except BadInput:
                return True  # its test says what is wrong
            for dtype in selected:
                for variant in (row, row.exhaustive()) if exhaustively else (row,):
                    groups = plan(record, variant, dtypes.BY_NAME[dtype])
                    if any(chosen.calls_of(g.case.name, frozenset(call.text for call in g.calls)) for g in groups):
                        return True
    return False


def _rows(entry: Entry, records: Sequence[OpInfo]) -> Iterator[Row]:
    for record in records:
        wanted = [name for name in names.DTYPES if names.matches(entry.dtypes, name)]
        wanted = [name for name in wanted if dtypes.BY_NAME[name] in record.dtypes]
        for row in record.cases:
            yield record, row, [name for name in wanted if dtypes.BY_NAME[name] in row.dtypes]


def check_selectors(entry: Entry, records_by_op: Mapping[str, Sequence[OpInfo]]) -> None:
    names.require_known("op", entry.op, records_by_op)
    is_exact = entry.op and not any(map(names.is_glob, entry.op))
    ops = entry.op if is_exact else [op for op in records_by_op if names.matches(entry.op, op)]
    records = list(dict.fromkeys(record for op in ops for record in records_by_op[op]))
    check_spelling(records, entry.cases, layout=entry.layouts, call=entry.calls)
    if not selects_any(entry.selector, _rows(entry, records), exhaustively=True):
        raise BadInput("it selects no sample; `opinfo show OP` lists an operator's")


def check_backends(entry: Entry, conditions: Collection[str], running: Collection[str], known: Collection[str]) -> None:
    if names.matches(entry.backends, *running):
        names.require_known("condition", set(entry.when).union(*entry.strict_on), conditions)
    # A shared file may name a backend of another run, so only a near miss is taken for a slip.
    for backend in entry.backends:
        if not names.matches((backend,), *known) and get_close_matches(backend, running, cutoff=0.8):
            raise BadInput(unknown("backend", backend, running))
