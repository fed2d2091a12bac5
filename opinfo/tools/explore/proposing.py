"""Make a mutant: several mutations of one row, each of which the CPU has taken. Runs in a worker."""

from contextlib import suppress
from random import Random

import torch

from opinfo.table import dtypes
from opinfo.table.lookup import FoundTable
from opinfo.table.records import Case
from opinfo.tools.explore import mutations, promises
from opinfo.tools.explore.limits import bounded
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.explore.mutations import GROWING, WHILE_SMALL, Drawing, Mutation, elements_in
from opinfo.tools.explore.referee import Referee
from opinfo.tools.repro.candidate import plain_arguments
from opinfo.tools.source import NoSource
from opinfo.worker.health import noting_warnings
from opinfo.worker.host import Host

# The most elements in a tensor, with the first mutant of a record that may have them and the share that then does.
# Each class takes about as much of the time as the next.
_CLASSES = ((2**22 + 8, 100, 0.004), (2**18 + 8, 20, 0.06), (2**14 + 8, 4, 0.45))
_SMALL = 2**11
_TRIES = 5
# For the plain call on the CPU. Its samples take some fifty times as long.
_MOST_SECONDS = 0.08


def is_origin(row: Case) -> bool:
    """Where a row gives its result, the CPU's may be no reference for calls like it."""
    return not (row.is_large or row.is_once) and row.literal is None and elements_in(row) <= 2 * _SMALL


def _room(random: Random, index: int) -> int:
    chance = random.random()
    for most, first, share in _CLASSES:
        if (chance := chance - share) < 0 and index >= first:
            return most
    return _SMALL


def propose(host: Host, start: Mutant, index: int) -> Mutant | None:
    """It depends on its record, its variant, which holds the seed, and its index; and on no earlier mutant."""
    record, dtype = host.tables[start.record].record, dtypes.BY_NAME[start.dtype]
    origin = FoundTable(record).row(start.origin)
    operands = [
        each.replace(dtype=each.dtype_in(dtype)) if each.dtype and not each.make else each for each in origin.operands
    ]
    case = (
        origin.derive(operands)
        .replace(name=f"{origin.name[:100]}_{index}", error=origin.error)
        .only(dtype)
        .exhaustive()
    )
    random = Random(f"{start} {index}")
    most = _room(random, index)
    if most > 2**15 and any("long" in omits for omits in (record.without, origin.omits)):
        most = 2**14
    small, wide = (Drawing(random, start.table_record(record), dtype, each) for each in (2 * _SMALL, most))

    def mutate(draw: Drawing, weights: dict[Mutation, float], case: Case) -> Case:
        for mutation in random.choices(list(weights), list(weights.values()), k=_TRIES):
            host.progress.begin("")
            changed = mutation(draw, case)
            is_new = changed and _differ(changed, case) and promises.inherit(record, origin, changed, dtype)
            if changed and is_new and referee.takes_step(case, changed, max(draw.most, 2 * _SMALL)):
                return changed
        return case

    with noting_warnings([]), bounded(), suppress(NoSource):
        torch.default_generator.manual_seed(0)
        if not (referee := Referee(host.progress, record, start, case)).takes_origin:
            return None
        for _ in range(random.choice((1, 2, 3, 3, 4, 5, 7))):
            case = mutate(small, WHILE_SMALL, case)
        if most > _SMALL:
            case = mutate(wide, {mutations.stretch: 1} if most > 2**20 else GROWING, case)
            # Arguments that are measured against the new sizes.
            if most < 2**20 and random.random() < 0.4:
                case = mutate(wide, {mutations.change_number: 1}, case)
            if referee.seconds > _MOST_SECONDS:
                return None
        for _ in range(random.choice((0, 0, 0, 0, 1, 2)) if most < 2**20 else 0):
            case = mutate(wide, {mutations.lay_out: 1}, case)
        if kept := promises.inherit(record, origin, case, dtype):
            return start.holding(record, kept)
    return None


def _differ(case: Case, other: Case) -> bool:
    def described(each: Case) -> str:
        return repr((plain_arguments(each), [(o.shape, o.low, o.high, o.strides) for o in each.operands]))

    return described(case) != described(other)
