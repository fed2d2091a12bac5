"""One plain argument changed, or two numbers at once: `+keepdim=True`, `+dim=-1`, `+eps=tiny`, `+min,max=huge`."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import combinations
from typing import Any

import torch

from opinfo.derive.base import Derivation, Group, Origin
from opinfo.derive.sizes import odds_for
from opinfo.operands.inputs import Inputs
from opinfo.result import Result
from opinfo.table.dtypes import FLOATS
from opinfo.table.forms import forms_of, is_torchs_own, reference_function
from opinfo.table.parameters import REQUIRED, Parameter, overloads_of
from opinfo.table.records import Case, OpInfo

_DIMS = frozenset({"dim", "dims", "dim0", "dim1", "dim2", "axis", "start_dim", "end_dim", "dimension"})
# A norm of a tiny or huge order loses every digit.
_EXPONENTS = frozenset({"ord", "p", "norm_type"})
# With these the caller promises something of the values, lets the result vary, or picks a library.
_UNSAFE_FLAGS = frozenset({
    "accumulate", "assume_unique", "hermitian", "sorted", "stable", "check_errors", "pivot", "unitriangular",
    "log_target", "include_last_offset", "is_causal", "inplace", "sparse", "sparse_grad", "requires_grad", "pin_memory",
    "non_blocking", "half_to_float", "cudnn_enable", "cudnn_enabled", "size_average", "reduce", "implicit",
})  # fmt: skip
# The huge one is past the range of float16. No float holds 1.1 exactly, and as a scale it leaves a small size
# as it is.
_NUMBERS = {"tiny": 2.0**-23, "huge": 2.0**17, "inexact": 1.1}
# As in `sizes`.
_FLAG_ODDS, _TWIN_ODDS, _DIM_ODDS, _NUMBER_ODDS, _PAIR_ODDS = (1, 8, 2), (1, 8, 1), (1, 8, 8), (1, 4, 1), (1, 8, 8)

Key = int | str  # an argument's position or keyword


@cache
def _overloads(record: OpInfo) -> list[list[Parameter]]:
    forms = forms_of(record)
    return overloads_of(record.name if is_torchs_own(record) else "", forms["function"]) if forms else []


def _arguments(origin: Origin) -> dict[str, tuple[Key, Any]]:
    """By name: those of the row, and for a main row the defaults of the others."""
    row, found = origin.row, {}
    fitting = [each for each in _overloads(origin.record) if _fits(each, row)]
    for position, value in enumerate(row.args):
        if len(names := {each[position].name for each in fitting}) == 1:
            found[names.pop()] = position, value
        elif type(value) is float:
            found[f"arg{position}"] = position, value
    defaults = (p for each in fitting[:1] if origin.is_main for p in each[len(row.args) :] if p.default is not REQUIRED)
    keywords = {parameter.name: parameter.default for parameter in defaults} | row.kwargs
    return {**found, **{name: (name, value) for name, value in keywords.items()}}


def _takes_float(origin: Origin, name: str) -> bool:
    kinds = [each.kind.lower() for overload in _overloads(origin.record) for each in overload if each.name == name]
    is_integer = bool(kinds) and all("int" in kind and "float" not in kind for kind in kinds)
    return origin.dtype in FLOATS and not is_integer


def _fits(parameters: list[Parameter], row: Case) -> bool:
    given, rest = parameters[: len(row.args)], parameters[len(row.args) :]
    if len(given) < len(row.args) or any(parameter.is_keyword_only for parameter in given):
        return False
    return {p.name for p in rest if p.default is REQUIRED} <= row.kwargs.keys() <= {p.name for p in rest}


def _with(row: Case, changes: Mapping[Key, Any]) -> Case:
    args = tuple(changes.get(position, value) for position, value in enumerate(row.args))
    keywords = {key: value for key, value in changes.items() if isinstance(key, str)}
    return row.replace(args=args, kwargs=row.kwargs | keywords)


def _kinds(result: Result) -> object:
    return result.structure, [leaf.dtype for leaf in result.leaves]


def _changed(origin: Origin, changes: Mapping[Key, Any]) -> Case | None:
    """None unless the call stays of the kind that its record describes."""
    case, own, resizer = _with(origin.row, changes), origin.resizer.own_result, origin.resizer
    if own is None:
        return None
    # A number that sets the result's size could ask for all the memory there is.
    if extreme := [key for key, value in changes.items() if value in (_NUMBERS["tiny"], _NUMBERS["huge"])]:
        near = (resizer.result_of(_with(origin.row, dict.fromkeys(extreme, value))) for value in (0.3, 0.7, 4.0))
        if any([leaf.shape for leaf in own.leaves] != [leaf.shape for leaf in r.leaves] for r in near if r):
            return None
    try:
        inputs = Inputs(origin.record, case, origin.dtype)
        tensors, state = [tensor.clone() for tensor in inputs.tensors], torch.default_generator.get_state()
        result = inputs.call_on(reference_function(origin.record), tensors)
    except Exception:
        return None
    draws = not torch.equal(state, torch.default_generator.get_state())
    pairs = enumerate(zip(tensors, inputs.tensors, strict=True))
    writes = any(index not in inputs.mutated and not torch.equal(*pair) for index, pair in pairs)
    return None if draws or writes or _kinds(result) != _kinds(own) else case


def _changes(origin: Origin) -> Iterator[tuple[str, dict[Key, Any], tuple[int, int, int]]]:
    operands, numbers = origin.row.operands, dict[str, Key]()
    rank = len(operands[0].shape) if operands else 0
    for name, (key, value) in _arguments(origin).items():
        if type(value) is bool:
            if name not in _UNSAFE_FLAGS:
                yield f"{name}={not value}", {key: not value}, _FLAG_ODDS
        elif name not in _DIMS:
            numbers |= {name: key} if type(value) in (int, float) and _takes_float(origin, name) else {}
        elif rank and type(value) is int:
            twin = value + rank if value < 0 else value - rank
            # Indices that are distinct or in order are so along the row's own dimension only.
            for dim in [twin] if any(operand.fixed for operand in operands) else range(-rank, rank):
                if dim != value:
                    yield f"{name}={dim}", {key: dim}, _TWIN_ODDS if dim == twin else _DIM_ODDS
        elif rank and type(value) in (tuple, list) and value and all(type(dim) is int for dim in value):
            twins = type(value)(dim + rank if dim < 0 else dim - rank for dim in value)
            yield f"{name}={','.join(map(str, twins))}", {key: twins}, _TWIN_ODDS
    for word, number in _NUMBERS.items():
        if word == "huge" and origin.dtype == torch.float16 and origin.record.accuracy == "accumulated":
            continue  # which partial sums overflow depends on their order
        chosen = [name for name in numbers if word == "inexact" or name not in _EXPONENTS]
        yield from ((f"{name}={word}", {numbers[name]: number}, _NUMBER_ODDS) for name in chosen)
        for pair in combinations(chosen[:3], 2):
            yield f"{','.join(pair)}={word}", {numbers[name]: number for name in pair}, _PAIR_ODDS


def _groups(origin: Origin) -> Iterator[Group]:
    if not origin.is_variable or not (origin.is_lead or origin.is_main):
        return
    for name, changes, odds in _changes(origin):
        is_omitted = any(each in origin.omitted for each in _parts(changes))
        if not is_omitted and (chance := odds_for(origin, odds)) and origin.rotation.wins(name, chance):
            group = origin.varied(name, None, partial(_changed, origin, changes))
            # A huge factor magnifies the rounding errors of a gradient without bound.
            yield group._replace(calls=group.calls[:1]) if _NUMBERS["huge"] in changes.values() else group


def _parts(changes: Mapping[Key, Any]) -> list[str]:
    return [f"{word}_arguments" for word, number in _NUMBERS.items() if number in changes.values()]


DERIVATION = Derivation("arguments", _groups, (), parts=[f"{word}_arguments" for word in _NUMBERS])
