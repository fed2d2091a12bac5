"""What a kernel's schema and the records say of one call of it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from opinfo.loading import import_file
from opinfo.operands.layouts import dense_strides
from opinfo.table import catalogue
from opinfo.table.records import DEVICE, Case, Function, OpInfo, T
from opinfo.tools.calls.mirror import Mirror

_AFFIXES = re.compile(r"^_*(foreach_|native_)?|_(forward|backward)(_data|_input)?$|_$")


def name_of(overload: Any) -> str:
    """As in `aten.mm`, for every overload of it."""
    return str(overload.overloadpacket)


@cache
def _facts() -> ModuleType:
    return import_file(catalogue.BUNDLED_TABLES / "_aten.py", catalogue.BUNDLED_TABLES)


@cache
def _records_by_kernel() -> dict[str, list[OpInfo]]:
    found = defaultdict(list)
    for table in catalogue.load().values():
        name = table.record.name
        for key in {name, name.removeprefix("nn.functional.").replace(".", "_")}:
            found[key].append(table.record)
    return dict(found)


@cache
def _namesakes(overload: Any) -> list[OpInfo]:
    name, known = overload.overloadpacket.__name__, _records_by_kernel()
    names = [_facts().RECORD_OF.get(name.removesuffix("_")), name, name.removesuffix("_"), _AFFIXES.sub("", name)]
    return next((known[each] for each in names if each in known and overload.namespace == "aten"), [])


@cache
def _written_arguments(overload: Any) -> frozenset[str]:
    """Torch knows more than the schema says: a batch norm updates its running statistics."""
    info = torch._C._SchemaInfo(overload._schema)
    return frozenset(each.name for each in overload._schema.arguments if info.is_mutable(each.name))


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, Tensor) else []


class KernelCall:
    """One call of an overload, before it is made."""

    def __init__(self, overload: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.overload, self.args, self.kwargs = overload, args, kwargs
        self._key = overload.overloadpacket.__name__.removesuffix("_") if overload.namespace == "aten" else ""
        self.operands: list[Tensor] = []
        self.written: list[int] = []
        names = [each.name for each in overload._schema.arguments]
        for name, value in [*zip(names, args, strict=False), *kwargs.items()]:
            first = len(self.operands)
            self.operands += tensors_in(value)
            self.written += range(first, len(self.operands)) if name in _written_arguments(overload) else ()
        self._arguments = self.by_name(args, kwargs)

    def by_name(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        schema = self.overload._schema.arguments
        given = {each.name: value for each, value in zip(schema, args, strict=False)}
        return {each.name: each.default_value for each in schema} | given | kwargs

    @property
    def is_view(self) -> bool:
        returns = self.overload._schema.returns
        return torch.Tag.inplace_view in self.overload.tags or (not self.written and any(r.alias_info for r in returns))

    @property
    def is_backward(self) -> bool:
        return "_backward" in self.overload.overloadpacket.__name__

    @property
    def reads_storage(self) -> bool:
        """Whether it can reach memory outside its operands' elements."""
        return "storage_offset" in self._arguments

    @property
    def reads_private_outputs(self) -> bool:
        return self._key in _facts().READ_PRIVATE_OUTPUTS

    @property
    def on_cpu(self) -> Function:
        found: Function = _facts().ON_THE_CPU.get(self._key, self.overload)
        return found

    def is_undefined(self, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
        """Whether PyTorch leaves the values open for these arguments, which are on the CPU."""
        rule = _facts().IS_UNDEFINED.get(self._key)
        return bool(rule and rule(self.by_name(args, kwargs)))

    @cached_property
    def free_outputs(self) -> frozenset[int]:
        """Those that a device may fill as it likes."""
        mask = self._arguments.get("output_mask") or self._arguments.get("grad_input_mask") or ()
        unwanted = [number for number, is_wanted in enumerate(mask) if not is_wanted]
        return frozenset([*_facts().PRIVATE_OUTPUTS.get(self._key, ()), *unwanted])

    def promised(self, returned: Any) -> Any:
        """What the call returned, with None for each free output."""
        free = self.free_outputs
        return tuple(None if n in free else each for n, each in enumerate(returned)) if free else returned

    @cached_property
    def dtype(self) -> torch.dtype:
        found = [tensor.dtype for tensor in self.operands] or [self.kwargs.get("dtype") or torch.get_default_dtype()]
        return next((dtype for dtype in found if dtype.is_floating_point or dtype.is_complex), found[0])

    def describe(self, device: torch.device) -> Case:
        """As a row, which holds no tensor."""
        indices = iter(range(len(self.operands)))

        def described(value: Any) -> Any:
            if isinstance(value, Tensor):
                shape, is_strided = () if value.is_nested else tuple(value.shape), Mirror.can_hold(value)
                return T(
                    *shape,
                    dtype=None if value.dtype == self.dtype else value.dtype,
                    strides=value.stride() if is_strided and value.stride() != dense_strides(shape) else None,
                    offset=int(value.storage_offset()) if is_strided else 0,
                    mutated=next(indices) in self.written,
                    on_cpu=value.is_cpu and device.type != "cpu",
                )
            if isinstance(value, tuple | list):
                return list(map(described, value))
            if isinstance(value, torch.device) and value.type == device.type:
                return DEVICE
            return None if isinstance(value, torch.Generator) else value

        keywords = {key: described(value) for key, value in self.kwargs.items() if key != "pin_memory"}
        return Case("call", *described(self.args), **keywords)

    @cached_property
    def _namesake(self) -> OpInfo | None:
        """The variant that an argument names, as `stable=True` does, or else the least exact."""
        records = _namesakes(self.overload)
        named = [each for each in records if type(value := self._arguments.get(each.variant)) is int or value is True]
        plain = [each for each in records if not each.check] or records
        return max(named or plain, key=lambda each: catalogue.ACCURACIES.index(each.accuracy), default=None)

    @property
    def is_uninitialised(self) -> bool:
        return bool(self._namesake and self._namesake.check and not self._namesake.random)

    @cached_property
    def record(self) -> OpInfo:
        """With the accuracy of its namesake. A kernel that has none, and any backward one, may add up terms."""
        namesake = self._namesake
        is_pointwise = torch.Tag.pointwise in self.overload.tags and not self.is_backward
        record = OpInfo(
            namesake.name if namesake else name_of(self.overload),
            cases=(),
            op=self.overload,
            accuracy="elementwise" if is_pointwise else "accumulated",
            ulps=namesake.ulps if namesake else OpInfo.ulps,
        )
        if not namesake or namesake.check or self.is_backward:
            return record
        return replace(
            record,
            accuracy=namesake.accuracy,
            cancels=namesake.cancels,
            signed_zeros=namesake.signed_zeros,
            statistics=namesake.statistics,
            checks_strides=namesake.checks_strides,
            invariants=namesake.invariants and partial(self._invariants, namesake.invariants),
        )

    def _invariants(self, invariants: Function, result: Any, *args: Any, **kwargs: Any) -> Any:
        """A record's function takes the options by name, and knows of no `out=`."""
        outs = {each.name for each in self.overload._schema.arguments if each.kwarg_only and each.alias_info}
        first, *rest = [(name, value) for name, value in self.by_name(args, kwargs).items() if name not in outs]
        return invariants(result[: len(outs)] if outs else result, first[1], **dict(rest))
