"""From a row to its cases. Each kind of derivation is a file here, and a line in `DERIVATIONS`."""

from opinfo.derive import degenerate, every, expanded, long_sums, mistakes, mixed, scalars, values
from opinfo.derive.base import Derivation

DERIVATIONS: list[Derivation] = [
    expanded.DERIVATION,
    values.DERIVATION,
    every.DERIVATION,
    long_sums.DERIVATION,
    mixed.DERIVATION,
    scalars.DERIVATION,
    mistakes.DERIVATION,
    degenerate.DERIVATION,
]
