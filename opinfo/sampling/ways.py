"""The pairs of a layout and a way of calling that are worth trying on one set of values."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from opinfo.sampling.layouts import CONJUGATE, EXPANDED, Shape, expanded_dim, geometry

_STRIDED = (
    "transposed", "permuted", "gaps", "offset", "sliced", "transposed_offset",
    "channels_last", "channels_last_offset", "channels_last_slice",
)  # fmt: skip
# Operands past this many are laid out only together with the rest.
_ALONE_LIMIT = 5
# Ways that need a reference of their own take their turn together, and so share it.
_SHARED_TURNS = {"backward": 0, "expanded": 1, "expanded_last": 3}


@dataclass(frozen=True, slots=True)
class Way:
    name: str  # LAYOUT/CALL
    layout: str  # without `@OPERAND`
    only: int | None  # the one operand that the layout applies to
    call: str
    form: str  # the call without its details: function, method, operator, inplace, out, backward, repeat or reseed
    is_core: bool  # worth its cost even on a big row
    turn: int  # places it in the rotation among dtypes


@cache
def way(layout: str, call: str, is_core: bool = False) -> Way:
    name = f"{layout}/{call}"
    kind, _, operand = layout.partition("@")
    form = call.partition("_")[0].partition("@")[0]
    turn = _SHARED_TURNS.get(form, _SHARED_TURNS.get(kind, zlib.crc32(name.encode())))
    return Way(name, kind, int(operand) if operand else None, call, form, is_core, turn)


class Operand(NamedTuple):
    """What choosing ways needs to know of a tensor argument."""

    shape: Shape
    is_movable: bool  # its row does not fix its layout
    is_complex: bool
    is_expandable: bool
    is_differentiable: bool


def takes(layout: str, operand: Operand) -> bool:
    if not operand.is_movable or geometry(layout, operand.shape) is None:
        return False
    if layout in EXPANDED:
        return operand.is_expandable
    return operand.is_complex or layout not in CONJUGATE


def _spread(layout: str, operands: tuple[Operand, ...]) -> list[str]:
    """The layout on all operands that take it, then on each alone."""
    takers = [index for index, operand in enumerate(operands) if takes(layout, operand)]
    alone = [f"{layout}@{index}" for index in takers[:_ALONE_LIMIT]] if len(takers) > 1 else []
    return [layout, *alone] if takers else []


@lru_cache(maxsize=4096)
def ways_for(plain: str, operands: tuple[Operand, ...], forms: frozenset[str]) -> tuple[Way, ...]:
    """The first is the plain call."""
    return tuple(each for each in _ways(plain, operands) if each.form in forms)


def _ways(plain: str, operands: tuple[Operand, ...]) -> Iterator[Way]:
    yield way(plain, "function", is_core=True)
    spread = {layout: names for layout in (*_STRIDED, *CONJUGATE) if (names := _spread(layout, operands))}
    for layout, names in spread.items():
        yield way(layout, "function", is_core=layout != "transposed_offset")
        yield from (way(name, "function") for name in names[1:])
    yield from (way(plain, call) for call in ("method", "operator", "repeat"))
    yield way(plain, "reseed", is_core=True)

    yield way(plain, "inplace", is_core=True)
    for names in spread.values():
        yield from (way(name, "inplace", is_core=name == "transposed") for name in names)

    yield way(plain, "out", is_core=True)
    yield way(plain, "out_permuted", is_core=True)
    yield from (way(plain, f"out_{kind}") for kind in ("gaps", "offset", "channels_last", "empty", "overlap"))
    yield from (way(layout, "out") for layout in spread)
    for layout, call in (("transposed", "out_permuted"), ("gaps", "out_gaps"), ("channels_last", "out_channels_last")):
        if layout in spread:
            yield from (way(layout, each) for each in (call, "method", "operator"))

    differentiable = [index for index, operand in enumerate(operands) if operand.is_differentiable]
    if differentiable:
        yield way(plain, "backward", is_core=True)
        for layout in ("transposed", "gaps", "offset", "channels_last", "channels_last_slice", "conj"):
            if layout in spread:
                yield way(layout, "backward", is_core=layout == "channels_last")
        yield from (way(name, "backward") for name in spread.get("transposed", ())[1:])
        yield from (way(name, "backward") for name in spread.get("channels_last", ())[1:])
        for kind in ("transposed", "gaps", "offset", "channels_last", "expanded"):
            yield way(plain, f"backward_{kind}")
        if "channels_last" in spread:
            yield way("channels_last", "backward_channels_last")
        if len(differentiable) > 1:
            yield from (way(plain, f"backward@{index}") for index in differentiable[:_ALONE_LIMIT])


@lru_cache(maxsize=4096)
def kernel_ways(plain: str, operands: tuple[Operand, ...], forms: frozenset[str]) -> tuple[Way, ...]:
    """Those that reach a strided, in-place or `out=` kernel, and need no reference but the plain call's."""
    others = ways_for(plain, operands, forms)[1:]
    return tuple(each for each in others if each.form in ("function", "inplace", "out") and each.call != "out_overlap")


@lru_cache(maxsize=4096)
def expanded_ways(layout: str, operands: tuple[Operand, ...], forms: frozenset[str]) -> tuple[Way, ...]:
    """A stride of 0 needs values that repeat, so these run on inputs of their own."""
    names = _spread(layout, operands)
    shapes = [operand.shape for operand in operands if takes(layout, operand)]
    if not names or (
        layout != "expanded" and all(expanded_dim(layout, s) == expanded_dim("expanded", s) for s in shapes)
    ):
        return ()
    found = [way(name, "function", is_core=name == "expanded") for name in names]
    if layout == "expanded":
        found += [way(layout, "inplace"), way(layout, "out")]
        if any(operand.is_differentiable for operand in operands):
            found.append(way(layout, "backward"))
    return tuple(each for each in found if each.form in forms)
