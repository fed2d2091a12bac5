"""Which of its many possible samples a row gets in one dtype. Nothing that is added later changes a choice."""

import zlib
from collections.abc import Sequence
from functools import cache

from opinfo.ids import Call

PERIOD = 4

# These lists never change, since stored expectations name the samples that follow from them. The names in them
# take turns in a ring. Any other name is in no ring, and is chosen as often, by a hash of its own.
_RING_DTYPES = (
    "bool", "uint8", "int8", "int16", "int32", "int64",
    "float16", "bfloat16", "float32", "float64", "complex64", "complex128",
)  # fmt: skip
_RING_SCALARS = ("int", "negative_int", "float", "negative_float", "zero", "true", "complex")
_RING_PLACES = {name: place for place, name in enumerate((*_RING_DTYPES, *_RING_SCALARS))}
_RING_MISTAKES = ("dim_too_high", "dim_too_low", "longer", "empty", "empty_last", "0dim")
_RING_LAYOUTS = (
    "contiguous", "declared", "transposed", "permuted", "gaps", "offset", "sliced", "transposed_offset",
    "channels_last", "channels_last_offset", "channels_last_slice",
    "expanded", "expanded_last", "conj", "conj_transposed",
)  # fmt: skip
_RING_CALLS = (
    "function", "method", "operator", "inplace", "repeat", "reseed",
    "out", "out_permuted", "out_gaps", "out_offset", "out_channels_last", "out_empty", "out_overlap",
    "backward", "backward_transposed", "backward_gaps", "backward_offset", "backward_channels_last",
    "backward_expanded",
)  # fmt: skip
_RING_DERIVATIONS = frozenset(("", *_RING_PLACES, *_RING_MISTAKES))

Choice = tuple[str, int]  # a dtype or a kind of scalar, and the operand that gets it


@cache
def hashed(name: str) -> int:
    return zlib.crc32(name.encode())


def mixed(checksum: int) -> int:
    """A CRC is linear, so the low bits for names that differ in a few letters go together. These do not."""
    return checksum * 0x9E3779B97F4A7C15 >> 32 & 0xFFFFFFFF


@cache
def is_in_ring(call: Call, derivation: str = "") -> bool:
    return call.layout in _RING_LAYOUTS and call.name in _RING_CALLS and derivation in _RING_DERIVATIONS


def ring_and_rest(calls: Sequence[Call]) -> tuple[list[Call], list[Call]]:
    return [call for call in calls if is_in_ring(call)], [call for call in calls if not is_in_ring(call)]


class Rotation:
    def __init__(self, record: str, row: str, dtype: str) -> None:
        self._turn = hashed(f"{record} {row}") + (_RING_PLACES[dtype] if dtype in _RING_DTYPES else hashed(dtype))

    def has_turn(self, turn: int, period: int = PERIOD) -> bool:
        return (self._turn + turn) % period == 0

    def _draws(self, name: str, count: int, among: int) -> bool:
        return zlib.crc32(f"{self._turn} {name}".encode()) % max(among, 1) < count

    def wins(self, name: str, odds: int) -> bool:
        """True for about one name in `odds`, and for other names in each row and dtype."""
        return mixed(zlib.crc32(name.encode(), self._turn & 0xFFFFFFFF)) % odds == 0

    def some(self, choices: Sequence[Choice], count: int, salt: int) -> list[Choice]:
        """About `count` of them, which vary from row to row."""
        ring = sorted((each for each in choices if each[0] in _RING_PLACES), key=lambda each: _RING_PLACES[each[0]])
        start = (self._turn // PERIOD + self._turn + salt) % max(len(ring), 1)
        rest = [each for each in choices if each[0] not in _RING_PLACES and self._draws(str(each), count, len(ring))]
        return (ring[start:] + ring[:start])[:count] + rest

    def spaced(self, ring: list[Call], rest: list[Call], count: int, salt: str) -> list[Call]:
        """About `count` of them, spread evenly."""
        start, step = (self._turn + hashed(salt)) % max(len(ring), 1), len(ring) // count + 1
        return (ring[start:] + ring[:start])[::step] + [c for c in rest if self._draws(f"{salt} {c.text}", 1, step)]
