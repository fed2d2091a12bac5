"""`opinfo.capture()`: write the distinct calls that a model makes as a table."""

import os
import re
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode, resolve_name

from opinfo.operands.layouts import dense_strides
from opinfo.output import Output
from opinfo.table import catalogue, dtypes
from opinfo.table.forms import forms_of
from opinfo.table.records import DEVICE, Case, Function, OpInfo, T
from opinfo.tools.authoring.plausible import Unusable, with_plausible_values
from opinfo.tools.authoring.table_file import arguments_source, dtypes_source, file_source, record_source
from opinfo.tools.model.whereabouts import Whereabouts, row_name
from opinfo.tools.source import Code, NoSource, comment, literal

_HEADER = "# The distinct calls of a model, without its data."
# Their arguments are the model's data, or their result is by definition on another device.
_NEVER = ("tensor", "as_tensor", "asarray", "new_tensor", "cpu", "cuda", "requires_grad_", "pin_memory")
_OTHER_CASES = ("values", "scalar", "mixed", "errors", "layouts", "expanded", "sizes", "batches", "arguments")
_OTHER_CALLS = ("out", "second", "forward", "autocast", "chain", "dynamic")
_AS_CALLED = dict.fromkeys((*_OTHER_CASES, *_OTHER_CALLS), "Not what the model does.")


class _Call(NamedTuple):
    case: Case
    dtype: torch.dtype
    module: str = ""  # the first that makes it


def _describe(value: Any, dtype: torch.dtype, device: torch.device | None) -> Any:
    if isinstance(value, torch.Tensor):
        if value.layout != torch.strided or value.is_nested or value.dtype not in dtypes.ALL:
            raise NoSource(f"tables cannot describe a {value.layout} tensor of {value.dtype}")
        shape = tuple(value.shape)
        return T(
            *shape,
            dtype=None if value.dtype == dtype else value.dtype,
            strides=None if value.stride() == dense_strides(shape) else value.stride(),
            offset=int(value.storage_offset()),
            grad=(value.requires_grad and torch.is_grad_enabled()) or value.dtype not in dtypes.INEXACT,
            on_cpu=device is not None and value.device != device,
        )
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(_describe(item, dtype, device) for item in value)
    return DEVICE if isinstance(value, torch.device) or (isinstance(value, str) and value == str(device)) else value


def _tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in _tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


class _Recorder(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        # By function, then by the call's text, which is what makes calls distinct.
        self.calls: dict[Function, dict[str, _Call]] = defaultdict(dict)
        self.left_out: dict[str, str] = {}
        self._whereabouts = Whereabouts()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        # Described first: the call may change its operands' shapes, or be the one that fails on the backend.
        call = None if name in ("__get__", "__set__", *_NEVER) else self._described(func, args, kwargs)
        is_operator = True
        try:
            result = func(*args, **kwargs)
            is_operator = bool(_tensors_in(result)) or name == "__setitem__"
            return result
        finally:
            if is_operator and isinstance(call, NoSource):
                self.left_out[resolve_name(func) or name] = str(call)
            elif is_operator and isinstance(call, tuple) and call[0] not in self.calls[func]:
                self.calls[func][call[0]] = call[1]._replace(module=self._whereabouts.on_stack().module)

    def _described(self, func: Any, args: Any, kwargs: dict[str, Any]) -> tuple[str, _Call] | NoSource:
        tensors = _tensors_in([args, list(kwargs.values())])
        inexact = [tensor for tensor in tensors if tensor.dtype in dtypes.INEXACT]
        dtype = next((tensor.dtype for tensor in inexact + tensors), torch.get_default_dtype())
        device = next((t.device for t in tensors if t.device.type != "cpu"), tensors[0].device if tensors else None)
        try:
            keywords = {key: _describe(value, dtype, device) for key, value in kwargs.items()}
            if not tensors or keywords.get("device") is not None:
                keywords["device"] = DEVICE
            case = Case("", *_describe(args, dtype, device), **keywords)
            return f"{dtype} {arguments_source(case)}", _Call(case, dtype)
        except NoSource as error:
            return error


def _record_for(function: Function, bundled: dict[str, OpInfo], label: str) -> tuple[OpInfo, dict[str, Any]]:
    """An empty record that calls `function`, and its fields as source. A bundled namesake lends its accuracy."""
    path = resolve_name(function) or ""
    if not path:
        raise Unusable("it is no public torch operator")
    path = path if path.startswith("torch.") else f"torch.ops.{path}"
    name = path.removeprefix("torch.").removeprefix("Tensor.").removeprefix("functional.").removeprefix("_C._nn.")
    if name not in bundled and forms_of(OpInfo(f"nn.functional.{name}", cases=())).get("function") is function:
        name = f"nn.functional.{name}"
    is_method = path.startswith("torch.Tensor.")
    fields: dict[str, Any] = {"variant": f"{label}_method" if is_method else label}
    if forms_of(OpInfo(name, cases=())).get("function") is not function:
        fields["op"] = Code(path)
    namesake = bundled.get(name) or bundled.get(name.removesuffix("_"))
    fields["accuracy"] = namesake.accuracy if namesake and not namesake.random else "accumulated"
    if namesake and namesake.accuracy != "exact":
        fields |= {
            key: getattr(namesake, key) for key in ("ulps", "cancels") if getattr(namesake, key) != getattr(OpInfo, key)
        }
    return OpInfo(name, variant=fields["variant"], accuracy=fields["accuracy"], op=function, cases=()), fields


def _free_name(module: str, rows: list[Case]) -> str:
    stem, taken = row_name(module), {row.name for row in rows}
    return next(name for name in chain([stem], (f"{stem}_{number}" for number in count(2))) if name not in taken)


def _table(recorder: _Recorder, label: str) -> str:
    """Empty if no call makes a row. `label` names the variants, so that several models' tables can run together."""
    # Where an operator has variants, the least exact speaks for all.
    ranked = sorted((t.record for t in catalogue.load().values()), key=lambda r: catalogue.ACCURACIES.index(r.accuracy))
    bundled = {record.name: record for record in ranked}
    records: dict[str, str] = {}
    for function, calls in recorder.calls.items():
        rows: list[Case] = []
        for call in calls.values():
            try:
                record, fields = _record_for(function, bundled, label)
                row = with_plausible_values(record, call.case.replace(name=_free_name(call.module, rows)), call.dtype)
            except Unusable as why:
                recorder.left_out[resolve_name(function) or repr(function)] = str(why)
            else:
                rows.append(row.only(call.dtype))
        if rows:
            tested = frozenset().union(*(row.dtypes for row in rows))
            rows = [row.replace(dtypes=dtypes.ALL) for row in rows] if len(tested) == 1 else rows
            fields |= {"dtypes": Code(dtypes_source(tested)), "without": Code("AS_CALLED")}
            if record.id in records:  # two functions of one name, such as torch.relu and its namesake in nn.functional
                fields["variant"] += f"_{len(records)}"
            records[f"{record.name}.{fields['variant']}"] = record_source(record.name, rows, **fields)
    if not records:
        return ""
    notes = [f"Left out, in some or all of its calls: {name}: {why}" for name, why in recorder.left_out.items()]
    listed = "".join(f"{textwrap.indent(text, '    ')},\n" for text in records.values())
    reason = next(iter(_AS_CALLED.values()))
    body = f"AS_CALLED = dict.fromkeys({literal(list(_AS_CALLED))}, {literal(reason)})\n\nRECORDS = [\n{listed}]"
    return file_source("\n".join([_HEADER, *map(comment, notes)]), body)


@contextmanager
def capture(path: str | os.PathLike[str] = "captured.py") -> Iterator[None]:
    """Write the distinct torch calls made in this block to `path`, as a table for `--samples`.

    Shapes, strides, dtypes and plain arguments are kept; the contents of tensors are never read.
    Rows are named after the modules that make the calls. An earlier table is replaced only if it is unedited and the
    block ends normally. If the block raises, the calls so far are still written, but beside an earlier table.
    """
    output, recorder = Output(path, "opinfo.capture()"), _Recorder()
    try:
        with recorder:
            yield
    except BaseException as error:
        try:
            if text := _source(recorder, output):
                error.add_note(f"opinfo.capture() wrote the calls up to here to {output.write(text, replace=False)}")
        except Exception as second:  # which must not hide the model's own
            error.add_note(f"opinfo.capture() wrote nothing: {second!r}")
        raise
    if not (text := _source(recorder, output)):
        why = "".join(f"; {name}: {reason}" for name, reason in recorder.left_out.items())
        warnings.warn(f"opinfo.capture() saw no call that a table can hold, and wrote nothing{why}", stacklevel=3)
    elif (written := output.write(text)) != output.path:
        warnings.warn(f"{path} was changed meanwhile, so opinfo.capture() wrote {written}", stacklevel=3)


def _source(recorder: _Recorder, output: Output) -> str:
    with torch.random.fork_rng(devices=[]), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        return _table(recorder, re.sub(r"\W", "_", output.path.stem, flags=re.ASCII))
