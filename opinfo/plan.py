"""Which samples a row yields. docs/checks.md says why these and not the full cross product."""

from collections.abc import Iterable

import torch

from opinfo import ids
from opinfo.checks import CHECKS
from opinfo.derive import DERIVATIONS
from opinfo.derive.base import Group, Keep, Origin
from opinfo.table.records import Case, OpInfo

# What `without` can name.
OMITTABLE = {
    "layouts",
    "second_opinion",
    *(check.name for check in CHECKS.values() if check.is_optional),
    *(name for derivation in DERIVATIONS for name in (derivation.name, *derivation.parts)),
}


def rows_in(record: OpInfo, dtype: torch.dtype) -> list[Case]:
    return [row for row in record.cases if dtype in row.dtypes]


def plan(record: OpInfo, row: Case, dtype: torch.dtype) -> list[Group]:
    """The first group is the row itself, and its first call the plain one."""
    origin = Origin(record, row, dtype)
    menu = origin.menu
    if row.is_large or row.is_once:
        return [Group(row, [menu.plain], Keep.ROW)]
    calls = origin.share_of(menu.for_error_rows) if row.error else [*origin.share_of(menu.others), *origin.own_calls]
    groups = [Group(row, [menu.plain, *calls], Keep.ROW)]
    for derivation in DERIVATIONS:
        if derivation.is_for_error_rows == bool(row.error) and derivation.name not in origin.omitted:
            groups += derivation.groups(origin)
    return groups


def names_in(groups: Iterable[Group]) -> list[str]:
    return [ids.join(group.case.name, call.text) for group in groups for call in group.calls]
