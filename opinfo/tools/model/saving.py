"""Keep a wrong call's operands on disk, and write the call as a row and as a script."""

import filecmp
import math
import re
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from opinfo.errors import BadInput
from opinfo.output import Output, free_name
from opinfo.table import dtypes
from opinfo.table.records import DEVICE, Case, OpInfo, T, substitute
from opinfo.tools.authoring.table_file import arguments_source, dtypes_source, file_source, record_source
from opinfo.tools.calls.checker import CheckedCall
from opinfo.tools.calls.mirror import Place
from opinfo.tools.model.whereabouts import row_name
from opinfo.tools.source import Code, NoSource, comment, literal

if TYPE_CHECKING:
    from opinfo.tools.model.calls import Call

_SCRIPT = """\
{heading}

from pathlib import Path

import torch

saved = torch.load(Path(__file__).with_name({operands!r}))


def call(device):
    buffers = [{buffers}]
{views}
    result = {call}
    outputs = torch.utils._pytree.tree_flatten(result)[0]
    return [each for index, each in enumerate(outputs) if index not in {free}] + buffers


expected = call("cpu")
{setup}
actual = call({device!r})
torch.testing.assert_close(actual, expected, rtol={rtol}, atol={atol}, equal_nan=True, check_device=False)
"""
_LAYOUTS = """

def layouts(tensors):
    shared = [each.untyped_storage()._cdata for each in tensors]
    return [(each.stride(), shared.index(memory)) for each, memory in zip(tensors, shared)]


assert layouts(actual) == layouts(expected), "the strides, or which tensors share memory"
"""


class Evidence(NamedTuple):
    """The operands of the first of some calls that are alike."""

    store: "Store"
    number: int
    places: list[Place]
    buffers: list[int]  # for each operand, the saved buffer that it is a view of
    row: Case  # with the range of each operand's values

    @property
    def file(self) -> Path:
        return self.store.folder / f"{self.number}.pt"


class Store:
    """A temporary folder, which lasts as long as a result refers to it."""

    def __init__(self, device: str, setup: str) -> None:
        self.device, self.setup = device, setup
        self.folder = Path(tempfile.mkdtemp(prefix="opinfo-"))
        self._known: dict[str, Evidence] = {}
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def keep(self, number: int, checked: CheckedCall, operands: Sequence[Tensor], kind: object) -> Evidence | None:
        """Calls of one `kind` with the same overload and arguments are alike. None if it cannot be kept."""
        try:
            key = f"{kind} {checked.record.op} {checked.dtype} {arguments_source(checked.case)}"
            if key not in self._known and len(operands) == len(checked.case.operands):
                self._known[key] = self._write(number, checked.case, operands)
        except (NoSource, OSError, RuntimeError):  # torch says that a disk is full with the last
            return None
        return self._known.get(key)

    def _write(self, number: int, case: Case, operands: Sequence[Tensor]) -> Evidence:
        places = list(map(Place.of, operands))
        keys = list(dict.fromkeys((place.storage, place.dtype) for place in places))
        indices = [keys.index((place.storage, place.dtype)) for place in places]
        buffers = []
        for index, (_, dtype) in enumerate(keys):
            own = [n for n in range(len(places)) if indices[n] == index]
            buffers.append(torch.zeros(max(max(places[n].span.stop, places[n].offset) for n in own), dtype=dtype))
            for n in own:
                span = places[n].span
                stored = places[n]._replace(shape=(len(span),), strides=(1,), is_conj=False, is_neg=False)
                buffers[-1][span.start : span.stop] = stored.view(operands[n])
        row = case.derive([_in_range(each, values) for each, values in zip(case.operands, operands, strict=True)])
        evidence = Evidence(self, number, places, indices, row)
        torch.save(buffers, evidence.file)
        return evidence


def _in_range(operand: T, values: Tensor) -> T:
    """The table's random values then lie where the model's do, which keeps indices and variances valid."""
    operand = operand.replace(grad=values.dtype not in dtypes.INEXACT)
    if values.dtype not in dtypes.FLOATS | dtypes.INTS or not values.numel():
        return operand
    if values.dtype in dtypes.INTS:
        return operand.replace(low=int(values.min()), high=int(values.max()) + 1)
    low, high = (float(f"{each:.3g}") for each in (values.min(), values.max()))
    high = high if low < high else low + (abs(low) / 8 or 1)
    return operand.replace(low=low, high=high) if math.isfinite(low) and math.isfinite(high) else operand


def call_source(call: "Call") -> str:
    checked = call.checked
    arguments = arguments_source(checked.case, _any_value)
    return f"{checked.record.op}({arguments}) in {dtypes.name_of(checked.dtype)}"


def _any_value(value: Any) -> str:
    try:
        return literal(value)
    except NoSource:
        return type(value).__name__


def save(call: "Call", folder: Path) -> tuple[Path, Path]:
    if (evidence := call.evidence) is None:
        raise BadInput(f"{call.title}: its operands were not kept, so it cannot be saved")
    name = re.sub(
        r"\W", "_", f"{call.module[-60:] or 'model'}_{call.op.partition('.')[2]}_{call.number}", flags=re.ASCII
    )
    table = Output(folder / "tables" / f"{name}.py", "opinfo.compare()")
    script = Output(folder / f"repro_{name}.py", "opinfo.compare()")
    heading = comment("\n".join(filter(None, [call.title, call.source, call.message])))
    written = table.write(_table(call, evidence, name, heading))
    operands = script.path.with_suffix(".pt")
    if operands.exists() and not filecmp.cmp(evidence.file, operands, shallow=False):
        operands = free_name(operands)
    shutil.copyfile(evidence.file, operands)
    return written, script.write(_script(call.checked, evidence, operands.name, heading))


def _table(call: "Call", evidence: Evidence, name: str, heading: str) -> str:
    record = call.checked.record
    fields: dict[str, Any] = {"variant": name, "op": Code(f"torch.ops.{record.op}"), "accuracy": record.accuracy}
    fields |= {
        key: getattr(record, key)
        for key in ("ulps", "cancels", "statistics")
        if getattr(record, key) != getattr(OpInfo, key)
    }
    fields["dtypes"] = Code(dtypes_source({call.checked.dtype}))
    row = evidence.row.replace(name=row_name(call.module)).once()
    return file_source(heading, f"RECORD = {record_source(f'ops.{call.op}', [row], **fields)}")


def _script(checked: CheckedCall, evidence: Evidence, operands: str, heading: str) -> str:
    case, names = checked.case, [f"x{n}" for n in range(len(evidence.places))]
    on_cpu = {buffer for buffer, operand in zip(evidence.buffers, case.operands, strict=True) if operand.on_cpu}
    buffers = [
        f"saved[{n}].{'clone()' if n in on_cpu else 'to(device, copy=True)'}" for n in sorted({*evidence.buffers})
    ]
    views = [
        f"    {name} = buffers[{buffer}].as_strided({p.shape}, {p.strides}, {p.offset}){'.conj()' * p.is_conj}"
        for name, buffer, p in zip(names, evidence.buffers, evidence.places, strict=True)
    ]
    args, values = substitute(
        (case.args, tuple(case.kwargs.values())), map(Code, names), lambda v: Code("device") if v is DEVICE else v
    )
    words = [*map(literal, args), *(f"{key}={literal(value)}" for key, value in zip(case.kwargs, values, strict=True))]
    # Half of the error that was seen, so that it fails now and passes with a kernel that rounds otherwise.
    off = checked.off
    tolerance = (0, f"{off.absolute / 2:.2g}") if off and 0 < off.absolute < math.inf else (1e-2, 1e-5)
    text = _SCRIPT.format(
        heading=heading,
        operands=operands,
        buffers=", ".join(buffers),
        views="\n".join(views),
        call=f"torch.ops.{checked.record.op}({', '.join(words)})",
        free=sorted(checked.free_outputs),
        setup=evidence.store.setup,
        device=evidence.store.device,
        rtol=tolerance[0],
        atol=tolerance[1],
    )
    is_about_layout = any(finding.kind in ("strides", "aliasing") for finding in checked.comparison.findings)
    return text + _LAYOUTS * is_about_layout
