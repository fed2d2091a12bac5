"""The records that a results file knows of."""

from collections.abc import Iterable

from opinfo.names import Patterns, is_glob, matches, op_keys
from opinfo.results.reading import Record


class Catalogue:
    """Turns `op` patterns into records, and back."""

    def __init__(self, records: dict[str, Record]) -> None:
        self.records = records
        self._by_name: dict[str, list[str]] = {}
        for name, record in records.items():
            for key in op_keys(record.op, name):
                self._by_name.setdefault(key, []).append(name)

    def selected_by(self, patterns: Patterns) -> list[str]:
        exact = patterns and not any(map(is_glob, patterns))
        keys = patterns if exact else [key for key in self._by_name if matches(patterns, key)]
        return list(dict.fromkeys(name for key in keys for name in self._by_name.get(key, ())))

    def patterns_for(self, names: Iterable[str]) -> Patterns:
        """The fewest exact names that select these records and no other."""
        wanted, patterns = set(names), set()
        for name in wanted:
            choices = (self.records[name].op, name, f"{name}.")
            patterns.add(next((key for key in choices if wanted.issuperset(self._by_name.get(key, [""]))), name))
        return tuple(sorted(patterns))
