"""`--shard I/N`: deal the selected tests out like cards, the dearest first."""

import argparse
import hashlib
import re
from typing import NamedTuple

import pytest

from opinfo.plugin.items import OpTest

# Stands for the tests that were selected before sharding. Shards that belong together have the same.
DIGEST: pytest.StashKey[str] = pytest.StashKey()
# A row yields about this many times more samples in its lead dtype than in another.
_LEAD_WEIGHT = 4


class Shard(NamedTuple):
    number: int  # from 1
    total: int


def parse(text: str) -> Shard:
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 1/4")
    return Shard(int(found[1]), int(found[2]))


def _dealing_order(item: pytest.Item) -> tuple[str, int, str]:
    """Depends on the tables alone, so every machine agrees. Backends differ in speed, so each is dealt apart."""
    if not isinstance(item, OpTest):
        return "", 0, item.nodeid
    from opinfo.table import dtypes  # imports torch

    record, backend, dtype = item.test
    is_lead = dtypes.BY_NAME[dtype] == dtypes.lead(frozenset(record.dtypes))
    return backend, -len(record.cases) * (_LEAD_WEIGHT if is_lead else 1), item.name


def keep_share(config: pytest.Config, items: list[pytest.Item], shard: Shard) -> None:
    config.stash[DIGEST] = hashlib.sha256(" ".join(sorted(item.name for item in items)).encode()).hexdigest()[:16]
    # There and back again, so that no shard gets the dearest test of every round.
    turns = (shard.number - 1, 2 * shard.total - shard.number)
    mine = {item for place, item in enumerate(sorted(items, key=_dealing_order)) if place % (2 * shard.total) in turns}
    config.hook.pytest_deselected(items=[item for item in items if item not in mine])
    items[:] = [item for item in items if item in mine]
