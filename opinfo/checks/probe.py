"""Whether the CPU takes a case in another form than the plain call, such as a method or `out=`."""

from typing import TYPE_CHECKING

from opinfo.observation import Raised
from opinfo.outcomes import Why
from opinfo.result import Result
from opinfo.sample import Absent
from opinfo.table.records import Function

if TYPE_CHECKING:
    from opinfo.reference import Reference


def probe(reference: "Reference", form: str, function: Function) -> Result | Raised | None:
    """What the CPU makes of this form; None if that has the plain result's structure, shapes and dtypes."""
    return reference.once(form, lambda: _probe(reference, form, function))


def _probe(reference: "Reference", form: str, function: Function) -> Result | Raised | None:
    inputs, agreeing = reference.inputs, reference.setting.memo
    # Values do not change whether a form takes the row's own call.
    is_rows_call = inputs.case.is_rows_call
    if is_rows_call and form in agreeing:
        return None
    try:
        found = inputs.evaluate(function, inputs.tensors)
    except Exception as error:
        return Raised.of(error)
    assert reference.expected
    kinds = [(r.structure, [(leaf.shape, leaf.dtype) for leaf in r.leaves]) for r in (found, reference.expected.cpu)]
    if kinds[0] != kinds[1]:
        return found
    if is_rows_call:
        agreeing[form] = True
    return None


def lack_of(reference: "Reference", found: Result | Raised | None) -> Absent | None:
    """Why a form makes no sample. A CPU that has the form and fails in it is no reason: its sample shows that."""
    is_changed = not reference.inputs.case.is_rows_call
    if isinstance(found, Result) and is_changed:
        return Absent(Why.NO_SUCH_CALL, "the CPU gives other shapes or dtypes in this form")
    if isinstance(found, Result) and found.structure == "None":
        return Absent(Why.NO_SUCH_CALL, "this form returns nothing")
    if isinstance(found, Raised) and (
        found.lacks_signature or found.is_missing or found.is_out_of_memory or (is_changed and found.is_refusal)
    ):
        return Absent.since_cpu_raises(found)
    return None
