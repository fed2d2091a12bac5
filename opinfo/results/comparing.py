"""What changed between two runs, sample by sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from opinfo.errors import BadInput
from opinfo.results.reading import Test
from opinfo.results.runs import Results
from opinfo.results.symptoms import LETHAL, UNIMPLEMENTED
from opinfo.results.text import one_line
from opinfo.sample_sets import Samples, count, difference, intersection, union

_NOT_RUN = "not run"


class Changed:
    """Samples, each with the outcome that it had in the old run."""

    def __init__(self) -> None:
        self._found: dict[Test, list[tuple[str, Samples]]] = {}
        self.count = 0

    def add(self, test: Test, was: str, samples: Samples) -> None:
        if samples:
            self._found.setdefault(test, []).append((was, samples))
            self.count += count(samples)

    @property
    def samples(self) -> dict[Test, Samples]:
        return {test: union(samples for _, samples in own) for test, own in self._found.items()}

    def former_outcomes(self, some: Mapping[Test, Samples]) -> list[str]:
        return sorted({was for test in some for was, own in self._found[test] if intersection(some[test], own)})


@dataclass
class Changes:
    broke: Changed = field(default_factory=Changed)
    fixed: Changed = field(default_factory=Changed)  # by the old run's tests
    changed: Changed = field(default_factory=Changed)  # still failing, or failing from the start as expected
    no_longer_run: Changed = field(default_factory=Changed)
    newly_passing: Changed = field(default_factory=Changed)  # not run before
    problems: list[str] = field(default_factory=list)  # new faults of a table or of the run
    environment: list[str] = field(default_factory=list)


def compare(old_results: Results, new_results: Results) -> Changes:
    old, new = old_results.by_backend(), new_results.by_backend()
    if not any(name in new and not run.tests.keys().isdisjoint(new[name].tests) for name, run in old.items()):
        sides = f"the old results are of {', '.join(old)}, and the new of {', '.join(new)}"
        raise BadInput(f"the two runs do not belong together: they have no test in common ({sides})")
    changes = Changes()
    for name in sorted(old.keys() | new.keys()):
        before, after = (side[name].tests if name in side else {} for side in (old, new))
        for key in before | after:
            _compare_tests(before.get(key), after.get(key), changes)
        if name in old and name in new:
            was, now = old[name].environment, new[name].environment
            differing = (key for key in was | now if was.get(key) != now.get(key))
            changes.environment += [one_line(f"{name}: {key} {was.get(key)} -> {now.get(key)}") for key in differing]
    return changes


def _by_outcome(test: Test | None) -> dict[str, Samples]:
    return {"pass": test.passed, **test.failed()} if test else {}


def _compare_tests(old: Test | None, new: Test | None, changes: Changes) -> None:
    if new:
        known = old.problems if old else []
        changes.problems += [f"{new.id}: {one_line(problem, 400)}" for problem in new.problems if problem not in known]
    before, after = _by_outcome(old), _by_outcome(new)
    if before == after:
        return
    left = {was: difference(samples, after.get(was, {})) for was, samples in before.items()}
    came = {now: difference(samples, before.get(now, {})) for now, samples in after.items()}
    if old:
        changes.no_longer_run.add(old, "", difference(union(left.values()), union(came.values())))
    if not new:
        return
    for now, samples in came.items():
        for was, former in left.items():
            test = old if old and now == "pass" else new
            _kind_of_change(was, now, changes).add(test, was, intersection(samples, former))
        added = difference(samples, union(left.values()))
        if now == "pass":
            changes.newly_passing.add(new, _NOT_RUN, added)
        else:
            expected = union(group.samples for group in new.failures if group.xfail)
            changes.broke.add(new, _NOT_RUN, difference(added, expected))
            changes.changed.add(new, _NOT_RUN, intersection(added, expected))


def _kind_of_change(was: str, now: str, changes: Changes) -> Changed:
    if now == "pass":
        return changes.fixed
    # A wrong answer is worse than none, and a dead process is worse than either.
    return changes.broke if _severity(now) > _severity(was) else changes.changed


def _severity(outcome: str) -> int:
    return 0 if outcome == "pass" else 1 if outcome in UNIMPLEMENTED else 3 if outcome in LETHAL else 2
