"""More leading dimensions: `+batch=129` on the operands that take one, `+rank=6`, and `+broadcast@1` on all but one."""

from collections.abc import Collection, Iterator
from functools import partial

from opinfo.derive.base import LONG, Derivation, Group, Origin
from opinfo.derive.resizing import Place, Resizer, is_resizable, largest
from opinfo.derive.sizes import most_elements, odds_for
from opinfo.table.records import Case

# As in `sizes`.
_BATCH_ODDS = {2: (1, 16, 8), 129: (2, 32, 32), 2**16 + 1: (1, 0, 0)}
_RANK_ODDS = {5: (1, 16, 12), 7: (1, 32, 32)}
_BROADCAST_ODDS = (1, 12, 6)
# They alternate, so that no kernel can take the new dimensions for a single one.
_LEADING = (2, 1, 2, 1, 2, 1, 2)


def _with_leading(row: Case, leading: tuple[int, ...], chosen: Collection[int]) -> Case:
    operands = enumerate(row.operands)
    grown = [each.replace(shape=(*leading, *each.shape), names={}) if i in chosen else each for i, each in operands]
    return row.derive(grown)


def _batched(origin: Origin, leading: tuple[int, ...]) -> tuple[Case, list[int]] | None:
    """With the operands that take the dimensions: all, or those of the highest rank, or only the first."""
    operands, own = origin.row.operands, origin.resizer.own_result
    everyone = [index for index, operand in enumerate(operands) if operand.shape]
    highest = [index for index in everyone if len(operands[index].shape) == max(len(each.shape) for each in operands)]
    for chosen in dict.fromkeys(map(tuple, (highest, everyone, everyone[:1]))):
        case = _with_leading(origin.row, leading, chosen)
        if own and (result := origin.resizer.result_of(case)) and largest(result) <= most_elements(0):
            return case, list(chosen)
    return None


def _ranked(origin: Origin, leading: tuple[int, ...]) -> Case | None:
    found = _batched(origin, leading)
    return found[0] if found else None


def _of_size(origin: Origin, size: int) -> Case | None:
    # A size that the row lacks, or the search would take it for one of the row's own.
    spare = 1 + max(max(operand.shape, default=1) for operand in origin.row.operands)
    if size == 2 or not (found := _batched(origin, (min(spare, 13),))):
        return _ranked(origin, (size,)) if size == 2 else None
    case, chosen = found
    named = [each.replace(names={0: "batch"}) if i in chosen else each for i, each in enumerate(case.operands)]
    return Resizer(origin.record, case.derive(named), origin.dtype).resized(
        Place(chosen[0], 0), size, most_elements(size)
    )


def _broadcast(origin: Origin, index: int, leading: tuple[int, ...]) -> Case | None:
    found = _batched(origin, (3, 2))
    if not found or index not in found[1] or len(found[1]) < 2:
        return None
    others = _with_leading(origin.row, (3, 2), set(found[1]) - {index})
    return _with_leading(others, leading, [index])


def _groups(origin: Origin) -> Iterator[Group]:
    operands = origin.row.operands
    if not origin.is_variable or not (origin.is_lead or origin.is_main) or not all(map(is_resizable, operands)):
        return
    if not (rank := max((len(operand.shape) for operand in operands), default=0)):
        return

    def wins(name: str, odds: tuple[int, int, int]) -> bool:
        return bool(chance := odds_for(origin, odds)) and origin.rotation.wins(name, chance)

    for size, odds in _BATCH_ODDS.items():
        if wins(name := f"batch={size}", odds) and (size < LONG or "long" not in origin.omitted):
            yield origin.varied(name, None, partial(_of_size, origin, size), size)
    for wanted, odds in _RANK_ODDS.items():
        if rank < wanted - 1 and wins(name := f"rank={wanted}", odds):
            yield origin.varied(name, None, partial(_ranked, origin, _LEADING[: wanted - rank]))
    several = [index for index, operand in enumerate(operands[:4]) if operand.shape]
    for index in several if len(several) > 1 else ():
        for name, leading in (("unbatched", ()), ("broadcast", (3, 1))):
            if not operands[index].mutated and wins(f"{name}@{index}", _BROADCAST_ODDS):
                yield origin.varied(name, index, partial(_broadcast, origin, index, leading))


DERIVATION = Derivation("batches", _groups, ("batch", "rank", "unbatched", "broadcast"))
