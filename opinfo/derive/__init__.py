"""From a row to its cases. Each kind of derivation is a file here, and a line in `DERIVATIONS`."""

from opinfo.derive import (
    arguments,
    batches,
    degenerate,
    every,
    expanded,
    mistakes,
    mixed,
    reductions,
    refused_dtypes,
    scalars,
    sizes,
    values,
)
from opinfo.derive.base import Derivation

DERIVATIONS: list[Derivation] = [
    expanded.DERIVATION,
    values.DERIVATION,
    every.DERIVATION,
    reductions.DERIVATION,
    mixed.DERIVATION,
    scalars.DERIVATION,
    mistakes.DERIVATION,
    degenerate.DERIVATION,
    refused_dtypes.DERIVATION,
    sizes.DERIVATION,
    batches.DERIVATION,
    arguments.DERIVATION,
]
