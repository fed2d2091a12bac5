"""Sets of samples, held by case so that a million of them need not be spelt out."""

from collections.abc import Iterable, Iterator

Ways = frozenset[str]  # each is LAYOUT/CALL
Samples = dict[str, Ways]  # by case; never an empty set of ways

NO_WAYS: Ways = frozenset()


def by_case(names: Iterable[str]) -> Samples:
    found: dict[str, list[str]] = {}
    for name in names:
        case, _, way = name.partition("/")
        found.setdefault(case, []).append(way)
    return {case: frozenset(ways) for case, ways in found.items()}


def spell_out(samples: Samples) -> Iterator[str]:
    """The names, with the plainest of each case first."""
    for case, ways in samples.items():
        yield from (f"{case}/{way}" for way in sorted(ways, key=plainness))


def plainness(way: str) -> tuple[bool, bool, str]:
    return not way.startswith(("contiguous/", "declared/")), not way.endswith("/function"), way


def count(samples: Samples) -> int:
    return sum(map(len, samples.values()))


def union(parts: Iterable[Samples]) -> Samples:
    total: Samples = {}
    for part in parts:
        if total.keys().isdisjoint(part):
            total.update(part)
        else:
            for case, ways in part.items():
                total[case] = total.get(case, NO_WAYS) | ways
    return total


def intersection(some: Samples, others: Samples) -> Samples:
    return {case: both for case, ways in some.items() if case in others and (both := ways & others[case])}


def difference(some: Samples, others: Samples) -> Samples:
    return {case: rest for case, ways in some.items() if (rest := ways - others[case] if case in others else ways)}
