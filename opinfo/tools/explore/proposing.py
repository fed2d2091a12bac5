"""Make a mutant: several mutations of one row, each of which the CPU has taken. Runs in a worker."""

import math
import time
from collections.abc import Hashable, Iterator
from contextlib import suppress
from random import Random
from typing import Any

import torch

from opinfo.compare.findings import NotRefused
from opinfo.derive.resizing import largest
from opinfo.observation import Raised
from opinfo.operands.inputs import Built, Inputs
from opinfo.operands.memory import bits
from opinfo.result import Result
from opinfo.table import dtypes
from opinfo.table.catalogue import validate_row
from opinfo.table.forms import reference_function
from opinfo.table.lookup import FoundTable
from opinfo.table.records import Case, OpInfo, T
from opinfo.tools.explore import mutations, promises
from opinfo.tools.explore.limits import bounded
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.explore.mutations import GROWING, WHILE_SMALL, Drawing, Mutation, elements_in
from opinfo.tools.repro.candidate import plain_arguments
from opinfo.tools.source import NoSource
from opinfo.worker.health import noting_warnings
from opinfo.worker.host import Host
from opinfo.worker.progress import Progress

# The most elements in a tensor, with the first mutant of a record that may have them and the share that then does.
# Each class takes about as much of the time as the next.
_CLASSES = ((2**22 + 8, 100, 0.004), (2**18 + 8, 20, 0.06), (2**14 + 8, 4, 0.45))
_SMALL = 2**11
_TRIES = 5
_LONGEST_NAME = 400  # that a `Progress` holds
# For the plain call on the CPU. Its samples take some fifty times as long.
_MOST_SECONDS = 0.08
# The factor by which a number nears its new value, while the result may grow with it.
_STRIDE = 8


def is_origin(row: Case) -> bool:
    return not row.is_large and not row.is_once and elements_in(row) <= 2 * _SMALL


class Referee:
    """Says whether a changed row is still a call of the kind that its origin is."""

    def __init__(self, progress: Progress, record: OpInfo, mutant: Mutant, origin: Case) -> None:
        self._progress, self._record, self._mutant, self._origin = progress, record, mutant, origin
        self._built: Built = {}
        self.seconds = 0.0  # that the last accepted call took
        self._own = self._outcome(origin)
        self._checks_bounds = not origin.error and self._takes_bounds(origin)

    @property
    def takes_origin(self) -> bool:
        return self._own is not None

    def result_of(self, case: Case) -> Result | Raised | None:
        """None if there is none to be had, or the call draws random numbers or writes where its row does not say."""
        try:
            validate_row(case)
            # So that the parent knows the call, should it be the end of this process.
            source = self._mutant.holding(self._record, case).source
            self._progress.begin(source if len(source.encode()) < _LONGEST_NAME else "")
            record, dtype = self._mutant.table_record(self._record), dtypes.BY_NAME[self._mutant.dtype]
            inputs = Inputs(record, case, dtype, built=self._built if case is not self._origin else None)
            stored = inputs.stored("contiguous")
            buffers = [each.buffer.clone() for each in stored]
            pairs = zip(stored, buffers, strict=True)
            tensors = [each.geometry.view(buffer) if each.geometry else buffer for each, buffer in pairs]
        except Exception:
            return None
        state, began = torch.default_generator.get_state(), time.process_time()
        try:
            result = None if inputs.is_undefined else inputs.call_on(reference_function(self._record), tensors)
        except Exception as error:
            return Raised.of(error)
        self.seconds = time.process_time() - began
        draws = not self._record.check and not torch.equal(state, torch.default_generator.get_state())
        writes = any(bits(buffers[i]) != each.bits for i, each in enumerate(stored) if i not in inputs.mutated)
        resizes = any(tensor.shape != each.shape for tensor, each in zip(tensors, case.operands, strict=True))
        return None if draws or writes or (resizes and all(all(each.shape) for each in case.operands)) else result

    def _outcome(self, case: Case, most: int = 2**62) -> Hashable:
        result = self.result_of(case)
        if isinstance(result, Raised):
            is_meant = issubclass(result.type, case.error) and result.is_refusal
            return NotRefused(result.summary).essence if is_meant else None
        return "accepted" if result and not case.error and largest(result) <= most else None

    def _takes_bounds(self, case: Case) -> bool:
        """An index may be anywhere in its range, and not only where this name happens to draw it."""
        indices = {index: operand for index, operand in enumerate(case.operands) if promises.is_index(operand)}
        highest = {index: _filled(each, math.ceil(each.high or 0) - 1) for index, each in indices.items()}
        lowest = {index: _filled(each, each.low) for index, each in indices.items() if (each.low or 0) < 0}
        return all(self._outcome(mutations.with_operands(case, ends)) for ends in (highest, lowest) if ends)

    def takes(self, case: Case, most: int = 2**62) -> bool:
        if self._own is None or elements_in(case) > most or not promises.stays_empty(self._origin, case):
            return False
        if not case.error and not promises.keeps_ranges(self._origin, case):
            return False
        if self._outcome(case, most) != self._own:
            return False
        return not self._checks_bounds or self._takes_bounds(case)

    def takes_step(self, old: Case, new: Case, most: int) -> bool:
        for nearer in _on_the_way(old, new):
            if isinstance(result := self.result_of(nearer), Result) and largest(result) > most:
                return False
        return self.takes(new, most)


def _filled(operand: T, value: float | None) -> T:
    return operand.replace(values=value, fixed=True)


def _on_the_way(old: Case, new: Case) -> Iterator[Case]:
    """With numbers between the old ones and the new. One that sets a size is then found out while it is small."""
    if [each.shape for each in old.operands] != [each.shape for each in new.operands]:
        return
    before, after = plain_arguments(old), plain_arguments(new)
    for factor in (_STRIDE**power for power in range(1, 12)):
        nearer = {key: _within(value, before.get(key), factor) for key, value in after.items()}
        if repr(nearer) == repr(after):
            return
        case = new
        for key, value in nearer.items():
            case = mutations.with_argument(case, key, value)
        yield case


def _within(value: Any, old: Any, factor: int) -> Any:
    if type(value) in (tuple, list):
        olds = old if type(old) in (tuple, list) and len(old) == len(value) else [None] * len(value)
        return type(value)(_within(item, before, factor) for item, before in zip(value, olds, strict=True))
    if type(value) not in (int, float) or not 0 < abs(value) < math.inf or value == old:
        return value
    base = abs(old) if type(old) in (int, float) and 0 < abs(old) < math.inf else 1
    return type(value)(math.copysign(min(max(abs(value), base / factor), base * factor), value))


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
            if changed and _differ(changed, case) and referee.takes_step(case, changed, max(draw.most, 2 * _SMALL)):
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
