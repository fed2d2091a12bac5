"""From the failing samples of a kernel to its causes, each shrunk and with what it depends on."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from opinfo import ids
from opinfo.comparison.findings import Comparison, Finding, Stopped
from opinfo.outcomes import Failure, Verdict
from opinfo.results import causes
from opinfo.results.reading import Test
from opinfo.results.text import counted
from opinfo.tools.check.guards import Overrun
from opinfo.tools.check.report import Cause
from opinfo.tools.check.rows import TOGETHER, row_at, size_in
from opinfo.tools.check.running import Run
from opinfo.tools.check.scripts import Scripts
from opinfo.tools.check.sizes import Values
from opinfo.tools.repro import shrink
from opinfo.tools.repro.candidate import Attempt, Candidate, attempt, case_of, first_candidate, plain_arguments
from opinfo.tools.repro.causes import depends_on
from opinfo.worker.job import DeviceLost
from opinfo.worker.process import Lost

_MOST_SHRUNK, _SHRINKING_SECONDS = 4, 2.0
# Sizes at which a kernel is likely to have been tried by its author.
_ROUND_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)


def causes_in(run: Run, scripts: Scripts) -> list[Cause]:
    name = run.rows.record.name
    verdicts = [
        Verdict(**vars(tally), op=name, variant="", backend="", dtype=dtype, rerun=[])
        for dtype, tally in run.tallies.items()
    ]
    failures = {(v.dtype, failure.sample): failure for v in verdicts for failure in v.failures}
    found: dict[str, Cause] = {}
    for number, cause in enumerate(causes.causes_of(map(Test.of, verdicts))):
        own = {(test.dtype, ids.join(case, c)) for test, s in cause.samples.items() for case in s for c in s[case]}
        dtype, sample = next(each for each in run.order if each in own)
        explainer = _Explainer(run, dtype, failures[dtype, sample])
        explained = explainer.explain(cause, scripts) if number < _MOST_SHRUNK else None
        explained = explained or explainer.as_it_ran(cause)
        found.setdefault(explained.title, explained)
    return list(found.values())


@dataclass
class _Explainer:
    run: Run
    dtype: str
    failure: Failure

    def __post_init__(self) -> None:
        self._record, self._sizes = self.run.rows.record, self.run.rows.subject.sizes
        # The rows of a bundled table have other operands than the one whose sizes vary.
        subject, row = self.run.rows.subject, ids.row_of(self.failure.sample)
        self._is_sized = not subject.is_table or row not in {case.name for case in subject.rows}

    def as_it_ran(self, cause: causes.Cause) -> Cause:
        title = f"{cause.finding} {cause.condition}".rstrip() + f" ({counted(cause.count, 'sample')})"
        return Cause(title, self.failure.call, self.failure.message)

    def _attempt(self, candidate: Candidate) -> Attempt:
        process = self.run.process
        try:
            outcome: Attempt = process.call(attempt, candidate)
        except Lost as lost:
            stage = process.progress.stage.decode()
            return Attempt(Comparison((Stopped(lost.message, outcome=lost.outcome, stage=stage),)))
        except DeviceLost as lost:
            return Attempt(lost.comparison)
        return outcome

    def explain(self, cause: causes.Cause, scripts: Scripts) -> Cause | None:
        """None if the failure does not come again."""
        start = first_candidate(self._record, self.dtype, self.failure.sample)
        if self.failure.outcome == "timeout" or not (first := self._attempt(start)).signature:
            return None
        steps: list[Callable[[Candidate], Iterator[Candidate]]] = [
            partial(step, self._record) for step in (shrink.plainer_calls, shrink.plainer_layouts)
        ]
        steps += [self._smaller] if self._is_sized else [partial(shrink.smaller_shapes, self._record)]
        steps.append(self._counting)

        def fails(candidate: Candidate) -> bool:
            return self._attempt(candidate).signature == first.signature

        least = shrink.minimize(start, steps, fails, shrink.key_of, _SHRINKING_SECONDS)
        comparison = (last if (last := self._attempt(least)).signature else first).comparison
        assert comparison.fault is not None
        conditions = [*self._size_conditions(least), *self._other_conditions(least, comparison.findings[0])]
        finding = self._finding(cause, comparison.findings[0])
        call, script = scripts.write(self.run.process, least, comparison.findings[0])
        return Cause(f"{finding} {', '.join(conditions)}".rstrip(), call, comparison.fault.message, script)

    def _finding(self, cause: causes.Cause, finding: Finding) -> str:
        subject, labels = getattr(finding, "subject", None), self.run.rows.subject.labels
        if subject and subject.role == "gradient" and self._is_sized:
            return f"{cause.finding} in the gradient of {labels[subject.number]}"
        if isinstance(finding, Stopped) and finding.evidence.startswith(Overrun.__name__):
            return "writes past the end of a tensor"
        return f"{cause.finding} in backward" if finding.stage == "backward" else cause.finding

    def _values_of(self, candidate: Candidate) -> Values:
        return self._sizes.of(case_of(self._record, candidate))

    def _resized(self, candidate: Candidate, values: Values, from_end: bool = False) -> Candidate:
        """Its own values, cut short or repeated."""
        case, arrays = self._sizes.case(values), []
        for array, operand in zip(candidate.arrays, case.operands, strict=True):
            for dim, (old, new) in enumerate(zip(array.shape, operand.shape, strict=True)):
                places = (np.arange(new) + (old - new) * from_end) % max(old, 1)
                array = array if new == old else array.take(places, dim) if old else np.ones(operand.shape, array.dtype)
            high = operand.high if array.dtype.kind in "iu" else None
            arrays.append(np.asarray(np.minimum(array, int(high) - 1)) if high else array)
        own = plain_arguments(case_of(self._record, candidate))
        changed = {key: value for key, value in plain_arguments(case).items() if _differ(value, own[key])}
        return candidate.edit(arrays=tuple(arrays), arguments=tuple((dict(candidate.arguments) | changed).items()))

    def _smaller(self, candidate: Candidate) -> Iterator[Candidate]:
        values = self._values_of(candidate)
        for index in sorted(range(len(values)), key=values.__getitem__):
            for value in shrink.smaller(values[index]):
                for from_end in (False, True):
                    yield self._resized(candidate, self._sizes.with_value(values, index, value), from_end)

    def _counting(self, candidate: Candidate) -> Iterator[Candidate]:
        """Values that a script can write in one line."""
        for index in shrink.free_operands(self._record, candidate):
            if candidate.arrays[index].dtype.kind == "f" and candidate.arrays[index].size > 16:
                plain = shrink.counting(candidate.arrays[index].shape)
                yield candidate.edit(arrays=(*candidate.arrays[:index], plain, *candidate.arrays[index + 1 :]))

    def _size_conditions(self, least: Candidate) -> list[str]:
        """Smaller sizes at which the same call is right, or else larger ones, as when only whole tiles work."""
        values = self._values_of(least) if self._is_sized else ()
        tally = self.run.tallies[self.dtype]
        failed = {ids.row_of(failure.sample) for failure in tally.failures if failure.stage == self.failure.stage}
        passed = set(map(ids.row_of, tally.passed))

        def contrast(index: int, others: Iterable[int]) -> Iterator[str]:
            size = self._sizes.each[index]
            # Where the run failed at that size too, a pass would be luck.
            for other in (each for each in dict.fromkeys(others) if row_at(index, each) not in failed):
                tried = self._attempt(self._resized(least, self._sizes.with_value(values, index, other)))
                if tried.is_valid and not tried.signature:
                    yield f"when {size.name} is {size.shown(values[index])}, not {size.shown(other)}"
                    return

        # Any failure needs a few elements, so a size counts only if the run failed where that size was varied.
        varied = {found[0] for found in map(size_in, failed) if found}
        is_together = ids.row_of(self.failure.sample).startswith(TOGETHER)
        long = [
            (i, n) for i, n in enumerate(values) if n > (2 if i not in varied else 1) and (i in varied or is_together)
        ]
        below = [contrast(i, [n - 1, 2 ** ((n - 1).bit_length() - 1)]) for i, n in long]
        above = [
            contrast(i, [other for other in _ROUND_SIZES if other > n and row_at(i, other) in passed][:3])
            for i, n in enumerate(values)
            if any(row_at(i, small) in failed for small in range(8))
        ]
        return [*chain(*below)] or [*chain(*above)]

    def _other_conditions(self, least: Candidate, finding: Finding) -> Iterator[str]:
        has_other_values = case_of(self._record, least).has_other_values

        def attempt_alike(other: Candidate) -> Attempt:
            """Leaves out the changes that say nothing new, or make another call than the user described."""
            pairs = list(zip(other.arrays, least.arrays, strict=True))
            is_wanted = other.dtype == least.dtype and (other.call.check == "backward" or finding.stage != "backward")
            if self._is_sized:
                is_wanted &= other.arguments is least.arguments and all(new.shape == old.shape for new, old in pairs)
                is_wanted &= has_other_values or all(new is old for new, old in pairs)
            return self._attempt(other) if is_wanted else Attempt(is_valid=False)

        # From the whole run, since a coarser dtype may hide a fault that has been shrunk.
        tallies = {dtype: tally for dtype, tally in self.run.tallies.items() if tally.checked}
        failing = [dtype for dtype, t in tallies.items() if any(f.stage == self.failure.stage for f in t.failures)]
        if len(failing) < len(tallies):
            yield f"only in {' and '.join(failing)}"
        if found := depends_on(self._record, least, attempt_alike, otherwise=""):
            yield found


def _differ(one: object, other: object) -> bool:
    return one is not other and isinstance(one, int | tuple | list) and one != other
