"""A sample: one concrete call, and what it must do."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from opinfo import ids
from opinfo.ids import Call
from opinfo.observation import Raised
from opinfo.operands.inputs import Inputs
from opinfo.operands.layouts import Shape
from opinfo.operands.memory import Stored
from opinfo.outcomes import Why
from opinfo.table.records import Function

if TYPE_CHECKING:
    from opinfo.checks.base import Check
    from opinfo.comparison.expected import Expected
    from opinfo.comparison.gradient import Gradient
    from opinfo.reference import Reference


class Plain(NamedTuple):
    """A plain call, forward or backward, that another sample builds on. If it fails, the other can show nothing new."""

    reference: "Reference"
    call: Call

    @property
    def name(self) -> str:
        return ids.join(self.reference.inputs.case.name, self.call.text)


class Sample(NamedTuple):
    name: str
    call: Call
    check: "Check"
    inputs: Inputs
    function: Function
    operands: list[Stored]
    written: Sequence[int]  # among the operands and extras, those that the call may change

    # Without `expected`, the call must be refused.
    expected: "Expected | None"
    aliases: tuple[tuple[int, int], ...] | None  # None leaves aliasing unchecked
    # Whether more than the same call on the CPU stands behind it.
    is_independent: bool = True
    refusal: Raised | None = None  # the CPU's
    strides: tuple[Shape, ...] | None = None  # None leaves them unchecked

    extras: Sequence[Stored] = ()  # the check's own tensors, such as `out=`
    requires_grad: Sequence[int] = ()
    gradient: "Gradient | None" = None
    detail: Any = None  # whatever else the check needs
    # Makes the call one step of a longer function: `around(call, *tensors)`, where `call` takes the operands.
    around: Function | None = None
    plain: Plain | None = None
    dynamic: Sequence[Sequence[int]] = ()  # for each operand, the dimensions that a compiler must leave open


class Absent(NamedTuple):
    """Why a planned sample cannot be made."""

    why: Why
    detail: str = ""

    @classmethod
    def since_cpu_raises(cls, error: Raised) -> "Absent":
        if error.is_out_of_memory:
            return cls(Why.MEMORY, "the CPU reference ran out")
        if error.lacks_signature or error.is_refusal:
            return cls(Why.NO_SUCH_CALL, "the CPU does not take it")
        return cls(Why.NO_REFERENCE, error.summary)
