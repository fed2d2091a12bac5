"""The smaller set of a row's samples, for backends on which each distinct call is costly."""

import hashlib
from collections.abc import Callable, Sequence

from opinfo import ids
from opinfo.checks import CHECKS
from opinfo.derive.base import Group
from opinfo.ids import Call
from opinfo.rotation import is_in_ring
from opinfo.table.records import Case

_MORE_IF_EXHAUSTIVE = 8
# About one in so many of the samples in the ring gets into the set.
_ODDS = 64


def smaller_set(groups: Sequence[Group], is_possible: Callable[[Case, Call], bool], dtype: str) -> set[str]:
    """The plain call and its backward on every kind of values; for every other row, one more sample."""
    row, plain = groups[0].case, groups[0].calls[0]
    always = (plain, ids.call(plain.layout, "backward"))

    def shuffled(name: str) -> int:
        return int.from_bytes(hashlib.blake2s(f"{row.name} {dtype} {name}".encode(), digest_size=4).digest())

    chosen: set[str] = set()
    by_kind: dict[str, list[str]] = {}
    for case, calls, *_ in groups:
        is_row = not case.id.derivation
        for call in calls:
            name = ids.join(case.name, call.text)
            if CHECKS[call.check].area or (call in always and (is_row or case.has_other_values)):
                chosen.add(name)
            elif case.has_other_values or not is_possible(case, call):
                continue
            elif not is_in_ring(call, case.id.derivation):
                chosen.update([name] if shuffled(name) % _ODDS == 0 else [])
            elif is_row or (call.is_plain and call.check != "out"):
                by_kind.setdefault(call.check if is_row else "derived", []).append(name)

    # Kinds take turns, or the layouts, being most, would crowd out the rest.
    ranked = [
        (rank, shuffled(kind), name)
        for kind, names in by_kind.items()
        for rank, name in enumerate(sorted(names, key=shuffled))
    ]
    more = _MORE_IF_EXHAUSTIVE if row.is_exhaustive else shuffled("") % 2
    return chosen | {name for *_, name in sorted(ranked)[:more]}
