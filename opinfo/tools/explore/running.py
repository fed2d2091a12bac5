"""Check samples of a mutant, with the plan, the checks and the comparison of any row. Runs in a worker."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

import torch

from opinfo import ids
from opinfo.call_text import call_text
from opinfo.comparison.findings import Comparison, Element, Finding, SharedError, WrongValues
from opinfo.depth import Depths
from opinfo.derive.base import Group, Keep
from opinfo.errors import BadInput, summarize
from opinfo.expect.entries import Entry
from opinfo.outcomes import Fault, Tally
from opinfo.plan import names_in, plan
from opinfo.reference import Reference, Setting, reference_of, sample_of
from opinfo.sample import Absent, Sample
from opinfo.table import dtypes
from opinfo.table.lookup import FoundTable
from opinfo.tools.explore.limits import bounded
from opinfo.tools.explore.mutant import Mutant
from opinfo.tools.explore.mutations import elements_in
from opinfo.tools.explore.referee import Referee
from opinfo.tools.repro.candidate import Attempt
from opinfo.worker.host import Host
from opinfo.worker.job import DeviceLost, Doubt, Job
from opinfo.worker.runner import Runner

# Up to so many elements: how many of the row's own calls run, how many derived cases, and how many calls of each.
_SHARES = ((2**11, 9, 3, 2), (2**15, 5, 1, 2), (2**19, 3, 1, 1), (2**62, 1, 1, 1))

# Derivations that do what the mutations do, and those that make a case for each dtype or kind of scalar.
_MUTATED, _PROMOTIONS = ("sizes", "batches", "arguments", "every"), ("mixed", "scalar")

# Tolerances are set so that no right kernel passes them on the tables. Among millions of other values, a few will.
MARGIN = 4


class Failed(NamedTuple):
    sample: str
    call: str  # as a person reads it
    comparison: Comparison

    @property
    def fault(self) -> Fault:
        assert self.comparison.fault
        return self.comparison.fault

    @property
    def signature(self) -> Hashable:
        return Attempt(self.comparison).signature


@dataclass
class Ran:
    passed: int = 0
    failed: list[Failed] = field(default_factory=list)
    problem: str = ""  # why some samples could not be judged
    is_marginal: bool = False  # whether some sample was neither right nor clearly wrong
    is_device_lost: bool = False  # perhaps since an earlier mutant
    # For one sample that was asked for: whether a run of the row has it at all, and has it by default.
    is_planned: bool = True
    is_default: bool = False

    def again(self, failed: Failed) -> Failed | None:
        """A failure like that one."""
        return next((each for each in self.failed if each.signature == failed.signature), None)


def _some_calls(random: Random, group: Group, count: int) -> Group:
    """Its first call and more. Each check is as likely as the next, though most calls are layouts of a few."""
    by_check: dict[str, list[ids.Call]] = {}
    for call in group.calls[1:]:
        by_check.setdefault(call.check, []).append(call)
    kinds = list(by_check.values())
    drawn = random.choices(kinds, [min(len(calls), 4) for calls in kinds], k=count) if kinds else []
    chosen = {group.calls[0], *map(random.choice, drawn)}
    if count and not group.case.id.derivation:
        chosen.update(by_check.get("backward", ())[:1])
    return group._replace(calls=[call for call in group.calls if call in chosen])


def _some(groups: Sequence[Group], random: Random) -> list[Group]:
    own, *derived = groups
    _, calls, cases, calls_each = next(share for share in _SHARES if elements_in(own.case) <= share[0])
    # Each pair of dtypes is a case, and they would crowd out the kinds of values.
    promoting = sum(group.case.id.operand is not None for group in derived)
    weights = [1 if group.case.id.operand is None else min(1, 4 / promoting) for group in derived]
    chosen = sorted(set(random.choices(range(len(derived)), weights, k=cases))) if derived else []
    return [_some_calls(random, own, calls), *(_some_calls(random, derived[i], calls_each - 1) for i in chosen)]


def _one(groups: Sequence[Group], sample: str) -> list[Group]:
    """While a failure shrinks, a derived case may have any call that its row has."""
    case, call = ids.split(sample)[0], ids.parse(sample).call
    named = [group for group in groups if group.case.name == case]
    fitting = [group for group in named if call in group.calls] or (named if call in groups[0].calls else [])
    return [group._replace(calls=[call]) for group in fitting[:1]]


def _renamed(entries: Sequence[Entry], mutant: Mutant, samples: Sequence[str]) -> tuple[Entry, ...]:
    """Skips and tolerances hold for a mutant as they do for its origin."""
    pairs = ((entry, tuple(s for s in samples if entry.selector.selects(mutant.as_origin(s)))) for entry in entries)
    return tuple(replace(entry, cases=selected) for entry, selected in pairs if selected)


def run(host: Host, job: Job, mutant: Mutant, sample: str | None = None) -> Ran:
    """Some samples, which depend on the mutant alone, or the one that is named."""
    table, dtype, ran = host.tables[mutant.record], dtypes.BY_NAME[mutant.dtype], Ran()
    record, row = mutant.table_record(table.record), mutant.row(table.record)
    random = Random(mutant.source)
    # To plan a case costs a good part of what it does to run one, and no sample depends on which others there are.
    unplanned = [name for name in _PROMOTIONS if not sample and random.random() < 0.6]
    groups = [g for g in plan(record, row.without(*_MUTATED, *unplanned, reason=""), dtype) if not g.case.is_varied]
    if sample:
        ran.is_planned, ran.is_default = sample in names_in(groups), sample in Depths(record, groups, dtype).default()
    if not (groups := _one(groups, sample) if sample else _some(groups, random)):
        return ran
    runner = host.runner(replace(job, entries=_renamed(job.entries, mutant, names_in(groups))))
    setting = Setting(replace(table, record=record), dtype, runner.backend)
    torch.default_generator.manual_seed(0)
    with runner.watching_warnings():
        for group in runner.selection.narrow(groups, Tally()):
            try:
                _check(runner, setting, group, ran, is_asked_for=bool(sample))
            except Doubt:
                return Ran(is_device_lost=True)
            except DeviceLost:
                raise
            except Exception as error:  # a record's own functions need know only the sizes and arguments of its rows
                ran.problem = str(error) if isinstance(error, BadInput) else summarize(error)
                runner.device.forget()
                if group.keep is Keep.ROW:  # then this could be no row of a table
                    return Ran(problem=ran.problem)
    return ran


def _is_marginal(finding: Finding) -> bool:
    if isinstance(finding, SharedError):
        return abs(finding.size) < 2 * finding.limit
    if not isinstance(finding, WrongValues):
        return False
    # The elements that a finding does not list must at least be near.
    is_all_seen = finding.count <= len(finding.first) or finding.is_near
    return is_all_seen and all(each.allowed and _error(each) < MARGIN * each.allowed for each in finding.first)


def _error(element: Element) -> float:
    return float(abs(element.actual - element.expected))


def _check(runner: Runner, setting: Setting, group: Group, ran: Ran, is_asked_for: bool) -> None:
    samples, names = [], names_in([group])
    runner.progress.begin(names[0])
    with bounded():
        if not isinstance(reference := reference_of(setting, group.case, group.keep), Reference):
            return
        for name, call in zip(names, group.calls, strict=True):
            runner.progress.begin(name)
            sample = sample_of(reference, call)
            # That the CPU agrees with itself is an answer too, when it is asked whether it shares a fault.
            if is_asked_for and isinstance(sample, Sample):
                sample = sample._replace(is_independent=True)
            samples.append(runner.selection.fitted(sample, Tally()))
    for sample in samples:
        if isinstance(sample, Absent):
            continue
        runner.progress.begin(sample.name)
        if isinstance(found := runner.check(sample, reference), Absent):
            continue
        if found.findings and all(map(_is_marginal, found.findings)):
            ran.is_marginal = True
        elif found.findings:
            ran.failed.append(Failed(sample.name, call_text(sample, runner.backend.device), found))
        else:
            ran.passed += 1
    runner.device.forget()


def run_if_valid(host: Host, job: Job, mutant: Mutant, sample: str) -> Ran:
    """For a row that was made by shrinking, which the CPU has yet to take."""
    record = host.tables[mutant.record].record
    with host.runner(job).watching_warnings(), bounded():
        referee = Referee(host.progress, record, mutant, FoundTable(record).row(mutant.origin))
        if not referee.takes(mutant.row(record)):
            return Ran()
    return run(host, job, mutant, sample)
