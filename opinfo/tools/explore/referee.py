"""Whether a changed row is still a call of the kind that its origin is. It asks the CPU, so only a worker may."""

import math
import time
from collections.abc import Hashable, Iterator
from typing import Any

import torch

from opinfo.comparison.findings import NotRefused
from opinfo.derive.resizing import largest
from opinfo.observation import Raised
from opinfo.operands.inputs import Built, Inputs
from opinfo.operands.memory import Stored, bits
from opinfo.result import Result
from opinfo.table import dtypes
from opinfo.table.catalogue import validate_row
from opinfo.table.forms import reference_function
from opinfo.table.records import Case, OpInfo
from opinfo.tools.explore import mutations, promises
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.explore.mutations import elements_in
from opinfo.tools.repro.candidate import plain_arguments
from opinfo.worker.progress import Progress

_LONGEST_NAME = 400  # that a `Progress` holds
# The elements behind each operand, in which a kernel that does not compare two sizes reads or writes.
_PADDING = 64
# The factor by which a number nears its new value, while the result may grow with it.
_STRIDE = 8


class Referee:
    """Each rule holds for a changed row only if its origin keeps it."""

    def __init__(self, progress: Progress, record: OpInfo, mutant: Mutant, origin: Case) -> None:
        self._progress, self._record, self._mutant, self._origin = progress, record, mutant, origin
        self._built: Built = {}
        self.seconds = 0.0  # that the last accepted call took
        result = self._result_of(origin)
        self._own = _kind_of(origin, result)
        rules = self._takes_every_index, self._reads_only_operands
        self._rules = [rule for rule in rules if isinstance(result, Result) and rule(origin, result)]

    @property
    def takes_origin(self) -> bool:
        return self._own is not None

    def takes(self, case: Case, most: int = 2**62) -> bool:
        """`most` bounds the elements of each tensor."""
        if self._own is None or elements_in(case) > most or not promises.stays_empty(self._origin, case):
            return False
        if not case.error and not promises.keeps_ranges(self._origin, case):
            return False
        if _kind_of(case, result := self._result_of(case)) != self._own:
            return False
        return not isinstance(result, Result) or (largest(result) <= most and all(r(case, result) for r in self._rules))

    def takes_step(self, old: Case, new: Case, most: int) -> bool:
        for nearer in _on_the_way(old, new):
            if isinstance(result := self._result_of(nearer), Result) and largest(result) > most:
                return False
        return self.takes(new, most)

    def _result_of(self, case: Case, padding: int = 0) -> Result | Raised | None:
        """None if there is none to be had, or the call draws random numbers or writes where its row does not say."""
        try:
            validate_row(case)
            # So that the parent knows the call, should it be the end of this process.
            source = self._mutant.holding(self._record, case).source
            self._progress.begin(source if len(source.encode()) < _LONGEST_NAME else "")
            record, dtype = self._mutant.table_record(self._record), dtypes.BY_NAME[self._mutant.dtype]
            inputs = Inputs(record, case, dtype, built=self._built if case is not self._origin else None)
            placed = [_padded(stored, padding) for stored in inputs.stored("contiguous")]
        except Exception:
            return None
        tensors = [tensor for _, tensor in placed]
        guarded = [buffer[-_PADDING * (i in inputs.mutated) :] for i, (buffer, _) in enumerate(placed)]
        before, state, began = list(map(bits, guarded)), torch.default_generator.get_state(), time.process_time()
        try:
            result = None if inputs.is_undefined else inputs.call_on(reference_function(self._record), tensors)
        except Exception as error:
            return Raised.of(error)
        self.seconds = time.process_time() - began
        draws = not self._record.check and not torch.equal(state, torch.default_generator.get_state())
        pairs = zip(tensors, case.operands, strict=True)
        resizes = any(tensor.shape != operand.shape and all(operand.shape) for tensor, operand in pairs)
        return None if draws or resizes or list(map(bits, guarded)) != before else result

    def _takes_every_index(self, case: Case, _: Result) -> bool:
        """An index may be anywhere in its range, and not only where this name happens to draw it."""
        indices = {index: operand for index, operand in enumerate(case.operands) if promises.is_index(operand)}
        highest = {index: math.ceil(each.high or 0) - 1 for index, each in indices.items()}
        lowest = {index: each.low for index, each in indices.items() if (each.low or 0) < 0}
        filled = (
            {i: indices[i].replace(values=end, fixed=True) for i, end in ends.items()} for ends in (highest, lowest)
        )
        return all(isinstance(self._result_of(mutations.with_operands(case, each)), Result) for each in filled if each)

    def _reads_only_operands(self, case: Case, result: Result) -> bool:
        if len(case.operands) < 2 or elements_in(case) > 2**12:
            return True
        other = self._result_of(case, padding=1)
        return isinstance(other, Result) and _contents(other) == _contents(result)


def _contents(result: Result) -> list[bytes]:
    return [bits(leaf) for leaf in result.leaves if leaf.layout is torch.strided]


def _kind_of(case: Case, result: Result | Raised | None) -> Hashable:
    """None unless the CPU does what the row says. An error row is of one kind for as long as its message is."""
    if isinstance(result, Raised):
        return NotRefused(result.summary).essence if issubclass(result.type, case.error) and result.is_refusal else None
    return "accepted" if result and not case.error else None


def _padded(stored: Stored, padding: int) -> tuple[torch.Tensor, torch.Tensor]:
    """A copy of its buffer with more behind it, and the operand as a view of that."""
    flat = stored.buffer.flatten()
    buffer = torch.cat([flat, flat.new_full((_PADDING,), padding)])
    return buffer, stored.geometry.view(buffer) if stored.geometry else buffer[: len(flat)].view(stored.values.shape)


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
