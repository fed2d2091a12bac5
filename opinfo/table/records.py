"""What a table is made of: `OpInfo` records, their `Case` rows, and `T`, a tensor described but not built.

Tables are read on every run, so `T` and `Case` do as little as they can when made.
Neither changes afterwards: every method that adds something returns a copy.
"""

import sys
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, Literal, Self

import torch

from opinfo.ids import CaseId, parse_case
from opinfo.table.dtypes import ALL

Function = Callable[..., Any]


class Placeholder(Enum):
    DTYPE = "the dtype under test"
    DEVICE = "the device under test"


DTYPE, DEVICE = Placeholder.DTYPE, Placeholder.DEVICE
# Stands for an operand's `high` where one of its dimensions could.
HIGH = -1


class _Value:
    # What is worked out from the other attributes, and so is never copied.
    _CACHED = ("operands", "id")

    def replace(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        attributes = copy.__dict__
        attributes.update(self.__dict__)
        for name in self._CACHED:
            attributes.pop(name, None)
        attributes.update(changes)
        return copy

    _with = replace  # as stored tables that began as copies of bundled ones spell it


def _caller() -> tuple[str, int]:
    """The file and line that call a constructor."""
    frame = sys._getframe(2)
    return frame.f_code.co_filename, frame.f_lineno


class T(_Value):
    """A tensor argument. docs/tables.md explains each option."""

    # Set only on the operands of derived cases.
    value_kind: str | None = None
    mixed_dtype: torch.dtype | None = None
    constant_along: int | None = None
    # The sizes that the row gives by name: by dimension, and under HIGH for `high`.
    names: Mapping[int, str] = {}

    def __init__(
        self,
        *shape: int | str,
        low: float | None = None,
        high: float | str | None = None,
        values: Any = None,
        make: Callable[[torch.Tensor], torch.Tensor] | None = None,
        fixed: bool = False,
        dtype: torch.dtype | Callable[[torch.dtype], torch.dtype] | None = None,
        layout: str | None = None,
        strides: Sequence[int] | None = None,
        offset: int = 0,
        grad: bool = True,
        mutated: bool = False,
        on_cpu: bool = False,
    ) -> None:
        sizes: Any = shape if shape or values is None else _shape_of(values)
        if str in map(type, (*sizes, high)):
            self.names = {place: name for place, name in (*enumerate(sizes), (HIGH, high)) if type(name) is str}
            sizes = tuple(_size_named(size) if type(size) is str else size for size in sizes)
        self.shape: tuple[int, ...] = sizes
        self.high = _size_named(high) if isinstance(high, str) else high
        self.low, self.values, self.make = low, values, make
        self.fixed = fixed or values is not None or make is not None
        self.dtype, self.layout, self.strides, self.offset = dtype, layout, strides, offset
        self.declares_layout = layout is not None or strides is not None or offset != 0
        self.grad, self.mutated, self.on_cpu = grad, mutated, on_cpu

    @property
    def is_free(self) -> bool:
        """Whether its row leaves its values open."""
        return not self.fixed and self.dtype is None and self.low is None and self.high is None

    def dtype_in(self, tested: torch.dtype) -> torch.dtype:
        own = self.mixed_dtype or self.dtype or tested
        return own if isinstance(own, torch.dtype) else own(tested)


def _size_named(name: str) -> int:
    """What a named size is in the row itself. Names that happen to share a size are still varied apart."""
    return 3 + zlib.crc32(name.encode()) % 9


def _shape_of(values: Any) -> tuple[int, ...]:
    if not isinstance(values, list | tuple):
        return ()
    return (len(values), *_shape_of(values[0])) if values else (0,)


def _operands_in(value: Any) -> Iterator[T]:
    if type(value) is T:
        yield value
    elif type(value) in (list, tuple):
        for item in value:
            yield from _operands_in(item)


def substitute(value: Any, replacements: Iterator[Any], other: Callable[[Any], Any]) -> Any:
    """An argument with each `T` replaced by the next replacement, and every other leaf passed through `other`."""
    kind = type(value)
    if kind is T:
        return next(replacements)
    if kind is tuple or kind is list:
        return kind([substitute(item, replacements, other) for item in value])
    return other(value)


class Case(_Value):
    """One named row of a table: the arguments of one call."""

    error: tuple[type[Exception], ...] = ()
    literal: Any = None
    dtypes: frozenset[torch.dtype] = ALL
    omits: Mapping[str, str] = {}
    is_exhaustive = False
    is_large = False
    gib = 0.0
    is_once = False
    # Whether it is derived with other sizes or arguments, for which its record's own functions were not written.
    is_varied = False
    result_on_cpu = False

    def __init__(self, name: str, /, *args: Any, **kwargs: Any) -> None:
        self.name, self.args, self.kwargs, self.source = name, args, kwargs, _caller()

    def raises(self, error: type[Exception], *alternatives: type[Exception]) -> Self:
        """The call must be refused."""
        return self.replace(error=(error, *alternatives))

    def gives(self, literal: Any) -> Self:
        """The call's values, as a number or nested lists; a tuple of them for several outputs."""
        return self.replace(literal=literal)

    def only(self, *dtypes: torch.dtype | Collection[torch.dtype]) -> Self:
        """The row is for these dtypes alone."""
        groups = [[group] if isinstance(group, torch.dtype) else group for group in dtypes]
        return self.replace(dtypes=self.dtypes & frozenset().union(*groups))

    def without(self, *derivations: str, reason: str) -> Self:
        """PyTorch leaves the result of these derivations undefined for this row."""
        return self.replace(omits={**self.omits, **dict.fromkeys(derivations, reason)})

    def exhaustive(self) -> Self:
        """Derive every sample in every dtype, with every pair of dtypes and every kind of scalar."""
        return self.replace(is_exhaustive=True)

    def large(self, gib: float = 0) -> Self:
        """The row takes many megabytes, and runs only under `--large`. `gib` is what it needs beyond its operands."""
        return self.replace(is_large=True, gib=gib)

    def once(self) -> Self:
        """The row is there for its size, and runs as a plain call only."""
        return self.replace(is_once=True)

    def returns_on_cpu(self) -> Self:
        """The result belongs on the CPU, whatever the device under test."""
        return self.replace(result_on_cpu=True)

    @cached_property
    def operands(self) -> list[T]:
        """The tensor arguments, in the order in which `@0`, `@1` count them."""
        return list(_operands_in((self.args, tuple(self.kwargs.values()))))

    @cached_property
    def id(self) -> CaseId:
        return parse_case(self.name)

    @property
    def has_other_values(self) -> bool:
        """Whether it is its row's own call, on another kind of values."""
        return any(operand.value_kind for operand in self.operands)

    @property
    def is_rows_call(self) -> bool:
        """Whether it differs from its row in values at most."""
        return self.id.operand is None and not self.is_varied

    def derive(self, operands: Sequence[Any], derivation: str = "", operand: int | None = None, **changed: Any) -> Self:
        """A case like this one with other operands, which may be Python scalars. It promises no literal result."""
        args, values = substitute((self.args, tuple(self.kwargs.values())), iter(operands), lambda value: value)
        return self.replace(
            name=str(CaseId(self.name, derivation, operand)),
            args=args,
            kwargs=dict(zip(self.kwargs, values, strict=True)) | changed,
            error=(),
            literal=None,
        )


@dataclass(frozen=True, eq=False)
class OpInfo:
    """One operator, or one variant of it, and its table. docs/tables.md explains each field."""

    name: str
    _: KW_ONLY
    cases: Sequence[Case]
    variant: str = ""
    area: str = ""
    dtypes: Collection[torch.dtype] = ALL
    domain: tuple[float, float] | None = None
    without: Mapping[str, str] = field(default_factory=dict)
    defined: Function | None = None

    # How to call it.
    op: Function | None = None
    method: Function | Literal[False] | None = None
    inplace: Function | Literal[False] | None = None
    operator: Function | None = None
    grad_of: Function | None = None

    # What a right answer is.
    accuracy: Literal["exact", "elementwise", "accumulated"] = "exact"
    ulps: float = 8
    cancels: bool = False
    signed_zeros: bool = False
    checks_strides: bool = False
    reads_strides: bool = False
    statistics: Collection[int] = ()
    may_refuse_mixed: bool = False
    may_lack: str = ""
    one_dtype: bool = False
    random: bool = False
    reference: Function | None = None
    oracle: Function | None = None
    invariants: Function | None = None
    picks_from: Function | None = None
    check: Function | None = None

    source: tuple[str, int] = field(default_factory=_caller, repr=False)

    @property
    def id(self) -> str:
        return f"{self.name}.{self.variant}" if self.variant else self.name
