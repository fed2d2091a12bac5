"""How many of a row's planned samples run: `--quick`, the default, or `--all-samples`. Each holds the one before.

A compiler's default is the smaller set. Every rule sees one row in one dtype, so no other row changes its choice.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterator, Sequence

import torch

from opinfo import ids
from opinfo.checks import CHECKS
from opinfo.derive.base import Group, is_lead
from opinfo.ids import Call
from opinfo.rotation import is_in_ring, mixed
from opinfo.table.dtypes import name_of
from opinfo.table.records import Case, OpInfo

_MORE_IF_EXHAUSTIVE = 8


class Depths:
    """For one row in one dtype. Each method gives the names of the samples that run at its depth."""

    def __init__(self, record: OpInfo, groups: Sequence[Group], dtype: torch.dtype) -> None:
        self._groups, self._row, self._dtype = groups, groups[0].case, name_of(dtype)
        self._is_lead = is_lead(record, self._row, dtype)
        self._is_main = self._is_lead and self._row.is_exhaustive
        self._seed = zlib.crc32(f"{record.id} {self._dtype}".encode())

    def _wins(self, name: str, odds: int) -> bool:
        """A name that wins at some odds wins at all shorter ones."""
        return mixed(zlib.crc32(name.encode(), self._seed)) * odds < 2**32

    def _samples(self, group: Group) -> Iterator[tuple[Call, str]]:
        return ((call, ids.join(group.case.name, call.text)) for call in group.calls)

    def default(self) -> set[str]:
        """Each row in each dtype, with the calls that reach kernels of their own. Of the many samples that pair a
        layout with a dtype, a kind of values or another form of the call, a share."""
        chosen = set()
        for group in self._groups:
            case, is_row = group.case, not group.case.id.derivation
            # Its reference is most of what a derived case costs.
            if case is not self._row and not (self._is_lead or self._row.is_exhaustive or self._wins(case.name, 2)):
                continue
            odds = (1 if is_row else 2) if self._is_main else (2 if is_row and self._is_lead else 4)
            for call, name in self._samples(group):
                if call is group.calls[0] or self._is_basic(group, call) or self._wins(name, odds):
                    chosen.add(name)
        return chosen

    def _is_basic(self, group: Group, call: Call) -> bool:
        if CHECKS[call.check].area or (group.case.is_varied and (self._is_main or group.is_long)):
            return True
        if call.is_plain and call.name == "backward":
            return self._row.is_exhaustive or self._wins(f"{group.case.name} backward", 2 - self._is_lead)
        is_kernels_own = call.check == "function" or (call.is_plain and call.check == "inplace")
        return self._is_lead and not group.case.id.derivation and is_kernels_own and call.laid_out is None

    def quick(self) -> set[str]:
        """Each row's plain call and a few more. The exhaustive row shows each layout, check and kind of values once,
        and since it may have too few dimensions for channels_last, each row shows that."""
        default, seen, chosen = self.default(), set[str](), set[str]()
        for group in self._groups:
            case = group.case
            takes_case = case is self._row or self._wins(case.name, (6 if self._is_main else 32) * (1 + group.is_long))
            # In another dtype, what is most likely to go wrong is a value at that dtype's limits.
            takes_case |= self._row.is_exhaustive and case.id.derivation == "extreme"
            odds = 2 if case.is_varied else 16 if self._is_lead else 64
            for call, name in self._samples(group):
                if name not in default:
                    continue
                shows = {call.layout, call.check, case.id.derivation * case.has_other_values} - seen
                is_new = bool(shows) and (self._is_main or (self._is_lead and call.layout.startswith("channels_last")))
                if is_new or (takes_case and (call is group.calls[0] or self._wins(name, odds))):
                    chosen.add(name)
                    seen |= shows
        return chosen

    def smaller(self, is_possible: Callable[[Case, Call], bool]) -> set[str]:
        """The plain call and its backward on every kind of values; for every other row, one more sample."""
        row, plain = self._row, self._groups[0].calls[0]
        always = (plain, ids.call(plain.layout, "backward"))

        def shuffled(name: str) -> int:
            return int.from_bytes(hashlib.blake2s(f"{row.name} {self._dtype} {name}".encode(), digest_size=4).digest())

        chosen: set[str] = set()
        by_kind: dict[str, list[str]] = {}
        for group in self._groups:
            case, is_row = group.case, not group.case.id.derivation
            for call, name in self._samples(group):
                if (call in always and (is_row or case.has_other_values)) or CHECKS[call.check].area:
                    chosen.add(name)
                elif case.has_other_values or not is_possible(case, call) or not is_in_ring(call, case.id.derivation):
                    continue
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


def is_in_quick(record: OpInfo, row: Case, dtype: torch.dtype) -> bool:
    """Other rows are not even planned."""
    return row.is_exhaustive or is_lead(record, row, dtype)
