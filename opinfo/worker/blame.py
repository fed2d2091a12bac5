"""Give each failure of a finished test its kernel, by running a few of its samples again.

The verdict is complete before this starts, so whatever happens here can cost no more than a blame.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from opinfo import ids
from opinfo.backend import Backend, Compiler
from opinfo.outcomes import Blame, Failure, Verdict
from opinfo.results.conditions import family_of
from opinfo.results.symptoms import BEFORE_THE_CALL, LETHAL, UNIMPLEMENTED, Symptom, symptom_of
from opinfo.results.triggers import by_trigger
from opinfo.sample_sets import by_case
from opinfo.worker.host import Host
from opinfo.worker.process import Lost, Worker

# How many rows of a group are run again: at first, and if they then disagree.
_FIRST_ROWS, _MOST_ROWS = 3, 10
# Each costs a new process.
_MOST_LOSSES = 4
# These reach the kernels that a function does.
_SPELLINGS = ("function", "method", "operator")


def add_blame(worker: Worker, backend: Backend, verdict: Verdict) -> None:
    if isinstance(backend, Compiler) or worker.why_lost:  # a program dispatches nothing
        return
    inquiry, blames = _Inquiry(worker, verdict.record, verdict.dtype), dict[str, Blame | None]()
    # Those that cost no process come first.
    for group in sorted(_groups(verdict), key=lambda group: group[0].outcome in LETHAL):
        blames |= _blame_group(inquiry, group)
    verdict.failures = [failure._replace(blame=blames.get(failure.sample)) for failure in verdict.failures]


def _groups(verdict: Verdict) -> Iterator[list[Failure]]:
    """Samples that fail alike and under like conditions, and so most likely in one kernel."""
    by_symptom: dict[Symptom, dict[str, Failure]] = {}
    for failure in verdict.failures:
        if failure.stage not in BEFORE_THE_CALL:
            by_symptom.setdefault(symptom_of(failure), {})[failure.sample] = failure
    passed = {ids.split(sample)[0] for sample in verdict.passed}
    for symptom, members in by_symptom.items():
        conditions: dict[str, object] = {}
        if symptom.outcome not in UNIMPLEMENTED:
            for trigger, samples in by_trigger(by_case(members), passed).items():
                names = (ids.join(case, call) for case, calls in samples.items() for call in calls)
                conditions |= dict.fromkeys(names, (family_of(trigger, None), trigger.layout))
        groups: dict[object, list[Failure]] = {}
        for name, failure in members.items():
            check = ids.parse_call(ids.split(name)[1]).check
            key = conditions.get(name), "" if check in _SPELLINGS else check, failure.xfail
            groups.setdefault(key, []).append(failure)
        yield from groups.values()


def _blame_group(inquiry: "_Inquiry", group: list[Failure]) -> dict[str, Blame | None]:
    """By sample. An operator's rows may reach different kernels, so a row's own blame goes before the group's."""
    by_row: dict[str, Failure] = {}
    for failure in group:  # the first of a row is its plainest, and a table's first rows are its smallest
        by_row.setdefault(ids.row_of(failure.sample), failure)
    is_known = group[0].xfail is not None
    found: dict[str, Blame | None] = {}
    for most in (1,) if is_known or group[0].outcome in LETHAL else (_FIRST_ROWS, _MOST_ROWS):
        for row in _spread(list(by_row), most):
            if row not in found:
                found[row] = inquiry.blame(by_row[row])
        votes = Counter(blame and (blame.kernel, blame.needs) for blame in found.values())
        if len(votes) == 1:
            break
    commonest = next((vote for vote, _ in votes.most_common() if vote), None)
    usual = next((blame for blame in found.values() if blame and (blame.kernel, blame.needs) == commonest), None)
    return {failure.sample: found.get(ids.row_of(failure.sample)) or usual for failure in group}


def _spread(rows: list[str], most: int) -> list[str]:
    return rows if len(rows) <= most else [rows[step * len(rows) // most] for step in range(most)]


class _Inquiry:
    """The side that asks, for one test."""

    def __init__(self, worker: Worker, record: str, dtype: str) -> None:
        self._worker, self._record, self._dtype = worker, record, dtype
        self._losses = 0

    def blame(self, failure: Failure) -> Blame | None:
        if self._losses >= _MOST_LOSSES:
            return None
        worker, blame, is_well = self._worker, None, False
        with suppress(Exception):  # such as a backend that does not start again, which the next test will report
            try:
                blame, is_well = worker.call(_in_worker, self._record, self._dtype, failure)
            except Lost:
                kernel = worker.progress.sample.decode()
                blame = Blame(kernel, failure.sample) if kernel else None
        # What crashed once and not now may have damaged memory again.
        if not is_well or failure.outcome in LETHAL:
            self._losses += 1
            worker.stop()
        return blame


def _in_worker(host: Host, record: str, dtype: str, failure: Failure) -> tuple[Blame | None, bool]:
    from opinfo.worker.retrial import retry  # which a run without failures does not need

    return retry(host, record, dtype, failure)
