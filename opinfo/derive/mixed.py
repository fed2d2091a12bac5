"""One operand in another dtype, as in `+float16@1`."""

from collections.abc import Iterator

from opinfo.derive.base import Derivation, Group, Keep, Origin
from opinfo.table import dtypes


def _groups(origin: Origin) -> Iterator[Group]:
    indices = origin.promoted_operands
    # Changing the first of two operands would repeat the test of the partner dtype.
    indices = indices[1:] if len(indices) == 2 else indices
    choices = [(name, index) for name, dtype in dtypes.BY_NAME.items() if dtype != origin.dtype for index in indices]
    for name, index in origin.some(choices, salt=0):
        operand = origin.row.operands[index].replace(mixed_dtype=dtypes.BY_NAME[name])
        yield origin.promoting(origin.replacing(name, index, operand), Keep.EITHER, "operator")


DERIVATION = Derivation("mixed", _groups, dtypes.BY_NAME)
