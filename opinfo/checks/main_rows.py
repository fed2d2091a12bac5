"""The rows that get the checks of an area, each of which costs several plain calls."""

import math
import zlib
from functools import cache
from typing import TYPE_CHECKING

import torch

from opinfo.rotation import mixed
from opinfo.table.records import Case, OpInfo

if TYPE_CHECKING:
    from opinfo.derive.base import Origin


def _has_elements(row: Case) -> bool:
    return not (row.error or row.is_large or row.is_once) and all(math.prod(each.shape) for each in row.operands)


@cache
def _first(record: OpInfo, dtype: torch.dtype) -> Case | None:
    return next((row for row in record.cases if dtype in row.dtypes and _has_elements(row)), None)


def is_first(origin: "Origin") -> bool:
    """Whether it is the first valid row that has elements, in its lead dtype."""
    return origin.is_lead and origin.row is _first(origin.record, origin.dtype)


def is_main(origin: "Origin", check: str, odds: int) -> bool:
    """The first row, and one in `odds` of the other small ones. Each check draws other rows."""
    if not origin.is_lead or is_first(origin):
        return origin.is_lead
    drawn = mixed(zlib.crc32(f"{origin.record.id} {origin.row.name} {check}".encode()))
    return drawn * odds < 2**32 and not origin.is_big and _has_elements(origin.row)
