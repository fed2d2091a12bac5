"""The smaller set of a row's samples, for backends on which each distinct call is costly."""

import hashlib
from collections.abc import Callable, Sequence

from opinfo.records import Case
from opinfo.sampling.plan import Group
from opinfo.sampling.ways import Way

_MORE_IF_EXHAUSTIVE = 8


def is_flavoured(case: Case) -> bool:
    """Whether the case is its row's own call, on other values."""
    return any(operand.flavour for operand in case.operands)


def few_of(groups: Sequence[Group], is_possible: Callable[[Case, Way], bool], dtype: str) -> set[str]:
    """The plain call and its backward on every kind of values; for every other row, one more sample."""
    row, plain = groups[0].case, groups[0].ways[0]
    always = (plain.name, plain.name.replace("/function", "/backward"))
    few: set[str] = set()
    by_kind: dict[str, list[str]] = {}
    for case, ways, _ in groups:
        for way in ways:
            name = f"{case.name}/{way.name}"
            if way.name in always and (case.name == row.name or is_flavoured(case)):
                few.add(name)
            elif is_flavoured(case) or not is_possible(case, way):
                continue
            elif case.name == row.name:
                by_kind.setdefault(way.form, []).append(name)
            elif way.layout == plain.layout and way.form != "out":
                by_kind.setdefault("derived", []).append(name)

    def shuffled(name: str) -> int:
        return int.from_bytes(hashlib.blake2s(f"{row.name} {dtype} {name}".encode(), digest_size=4).digest())

    # Kinds take turns, or the layouts, being most, would crowd out the rest.
    ranked = [
        (rank, shuffled(kind), name)
        for kind, names in by_kind.items()
        for rank, name in enumerate(sorted(names, key=shuffled))
    ]
    more = _MORE_IF_EXHAUSTIVE if row.is_exhaustive else shuffled("") % 2
    return few | {name for *_, name in sorted(ranked)[:more]}
