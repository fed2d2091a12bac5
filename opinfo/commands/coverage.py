"""`opinfo coverage`: the ATen overloads that the samples dispatch, and how a backend does on them."""

import argparse
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from opinfo import adapters, ids, settings
from opinfo.errors import BadInput
from opinfo.outcomes import Verdict
from opinfo.suite import Suite, Test
from opinfo.table import dtypes
from opinfo.table.records import OpInfo
from opinfo.tools import dispatch
from opinfo.tools.dispatch import Dispatched
from opinfo.worker.host import Setup
from opinfo.worker.process import Lost, Worker

_STATUSES = ("wrong", "not implemented", "partly implemented", "passes", "not checked")
_MISSING = {"unsupported", "fallback"}
# A record and a dtype.
Key = tuple[str, str]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="opinfo coverage",
        description="Show the ATen overloads that the samples dispatch. With a backend, show how it does on them. "
        "Each row runs in its lead dtype, unless --dtype is given.",
    )
    selection = ("--backend", "--device", "--op", "--dtype", "--samples", "--only-samples", "--expect")
    settings.add_options(parser.add_argument, *selection, "--case-timeout", "--isolation")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every overload, Core ATen or not")
    options = parser.parse_args(arguments)
    with closing(Suite(settings.Settings.from_options(options))) as suite:
        if suite.settings.backends or suite.settings.devices:
            suite.start()
        observations = _observe(suite)
        if not any(observations.values()):
            raise BadInput("the selection has no sample that the CPU can run")
        _print_coverage(
            {name for found in observations.values() for o in found for name in o.overloads}, options.verbose
        )
        for backend in suite.running:
            verdicts = {key: suite.run(Test(suite.tables[key[0]].record, backend, key[1])) for key in observations}
            _print_bring_up(backend, verdicts, observations, options.verbose)
    return 0


def _rows(suite: Suite, record: OpInfo) -> Iterator[tuple[int, str]]:
    selected = frozenset(dtypes.BY_NAME[name] for name in suite.dtypes_of(record))
    for index, row in enumerate(record.cases):
        if tested := row.dtypes & selected:
            for dtype in tested if suite.settings.dtypes else [dtypes.lead(tested)]:
                yield index, dtypes.name_of(dtype)


def _observe(suite: Suite) -> dict[Key, list[Dispatched]]:
    setup = Setup(adapters.for_device("cpu"), tuple(Path(folder).resolve() for folder in suite.settings.samples))
    found: dict[Key, list[Dispatched]] = defaultdict(list)
    with closing(Worker(setup, suite.settings.case_timeout or 60)) as worker:
        for record in suite.records:
            for index, dtype in _rows(suite, record):
                with suppress(Lost):  # a row that crashes the CPU shows nothing; `opinfo run` reports it
                    found[record.id, dtype] += worker.call(dispatch.observe, record.id, index, dtype)
    return found


def _print_names(heading: str, found: Collection[str], listed: bool = True) -> None:
    if found:
        print(f"  {heading}: {len(found)}")
        if listed:
            print(textwrap.indent(textwrap.fill(" ".join(sorted(found)), 116), "    "))


def _print_coverage(observed: set[str], verbose: bool) -> None:
    overloads = dispatch.all_overloads()
    core = {name for name, overload in overloads.items() if dispatch.is_core(overload)}
    reachable = {name for name, overload in overloads.items() if not dispatch.why_unreachable(overload)}
    print(f"Core ATen: {len(core & observed)} of {len(core)} overloads observed")
    _print_names("observed", core & observed)
    for name in sorted(core - observed - reachable):
        print(f"  unreachable: {name} ({dispatch.why_unreachable(overloads[name])})")
    _print_names("missing", core & reachable - observed)
    print(f"Other ATen: {len(observed - core)} overloads observed")
    _print_names("observed", observed - core, verbose)
    _print_names("missing, of those that eager mode can dispatch", reachable - core - observed, verbose)


def _status(outcomes: set[str]) -> str:
    if outcomes - _MISSING - {"pass"}:
        return "wrong"
    if outcomes & _MISSING:
        return "partly implemented" if "pass" in outcomes else "not implemented"
    return "passes" if outcomes else "not checked"


def _outcomes_by_call(verdict: Verdict) -> dict[tuple[str, str], set[str]]:
    """By row and check. Expected failures count: the question is what works, not what is known."""
    found = defaultdict(set)
    outcomes = [(sample, "pass") for sample in verdict.passed] + [(f.sample, f.outcome) for f in verdict.failures]
    for sample, outcome in outcomes:
        case, call = ids.parse(sample)
        found[case.row if case.operand is None else str(case), call.check].add(outcome)
    return found


def _print_bring_up(
    backend: str, verdicts: dict[Key, Verdict], observations: dict[Key, list[Dispatched]], verbose: bool
) -> None:
    by_operator: dict[str, set[str]] = defaultdict(set)
    # An overload is judged by the calls that dispatch the fewest others beside it, so that it is not blamed for theirs.
    witnesses: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for key, verdict in verdicts.items():
        outcomes = _outcomes_by_call(verdict)
        failed = {failure.outcome for failure in verdict.failures}
        # An operator that only refuses bad arguments is not implemented in part.
        by_operator[verdict.op] |= failed.union(*(outcomes[each.case, each.check] for each in observations[key]))
        for each in observations[key]:
            for overload in each.overloads if outcomes[each.case, each.check] else ():
                witnesses[overload][len(each.overloads)] |= outcomes[each.case, each.check]
    overloads = dispatch.all_overloads()
    by_overload = {
        name: found[min(found)] for name, found in witnesses.items() if verbose or dispatch.is_core(overloads[name])
    }
    for title, results in (("operator", by_operator), ("overload" if verbose else "Core ATen overload", by_overload)):
        print(f"\n{backend}, by {title}")
        for status in _STATUSES:
            _print_names(status, [name for name, seen in results.items() if _status(seen) == status])
