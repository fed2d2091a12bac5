"""Sets of samples, held by case so that a million of them need not be spelt out."""

from collections.abc import Iterable, Iterator

from opinfo import ids

Calls = frozenset[str]  # each is the text of an `ids.Call`
Samples = dict[str, Calls]  # by case; never an empty set of calls

NO_CALLS: Calls = frozenset()


def by_case(names: Iterable[str]) -> Samples:
    found: dict[str, list[str]] = {}
    for case, call in map(ids.split, names):
        found.setdefault(case, []).append(call)
    return {case: frozenset(calls) for case, calls in found.items()}


def spell_out(samples: Samples) -> Iterator[str]:
    """The names, with the plainest of each case first."""
    for case, calls in samples.items():
        yield from (ids.join(case, call) for call in sorted(calls, key=plainness))


def plainness(text: str) -> tuple[bool, bool, str]:
    call = ids.parse_call(text)
    return not call.is_plain, call.check != "function", text


def count(samples: Samples) -> int:
    return sum(map(len, samples.values()))


def union(parts: Iterable[Samples]) -> Samples:
    total: Samples = {}
    for part in parts:
        if total.keys().isdisjoint(part):
            total.update(part)
        else:
            for case, calls in part.items():
                total[case] = total.get(case, NO_CALLS) | calls
    return total


def intersection(some: Samples, others: Samples) -> Samples:
    return {case: both for case, calls in some.items() if case in others and (both := calls & others[case])}


def difference(some: Samples, others: Samples) -> Samples:
    return {case: rest for case, calls in some.items() if (rest := calls - others[case] if case in others else calls)}
