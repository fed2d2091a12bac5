"""`opinfo coverage`: the ATen overloads that the samples dispatch, and how a backend does on them."""

import argparse
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from opinfo import adapters, ids, settings
from opinfo.backend import Compiler
from opinfo.errors import BadInput
from opinfo.outcomes import Verdict
from opinfo.suite import Suite, Test
from opinfo.table import dtypes
from opinfo.table.records import OpInfo
from opinfo.tools import dispatch
from opinfo.tools.dispatch import Dispatched
from opinfo.worker.host import Setup
from opinfo.worker.pool import Pool
from opinfo.worker.process import Lost, Worker

_STATUSES = ("wrong", "not implemented", "partly implemented", "passes", "not checked")
_MISSING = {"unsupported", "fallback"}
# A record and a dtype.
Key = tuple[str, str]
Observations = dict[Key, list[Dispatched]]
# By operator or overload, how its samples ended.
Outcomes = dict[str, set[str]]
_DEVICE_KEYS = ("CPU", "CUDA", "MPS", "XPU")
_STRAY_KERNELS = 20


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="opinfo coverage",
        description="Show the ATen overloads and the registered kernels that the samples reach. "
        "With a backend, show how it does on them. "
        "Each row runs in its lead dtype, unless --dtype is given.",
    )
    selection = ("--backend", "--device", "--op", "--dtype", "--samples", "--only-samples", "--expect")
    settings.add_options(parser.add_argument, *selection, "--quick", "--case-timeout", "--isolation")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every overload, Core ATen or not")
    options = parser.parse_args(arguments)
    with closing(Suite(settings.Settings.from_options(options))) as suite:
        if suite.settings.backends or suite.settings.devices:
            suite.start()
        on_cpu, reached = _observe_on_cpu(suite)
        if not any(on_cpu.values()):
            raise BadInput("the selection has no sample that the CPU can run")
        _print_coverage({name for found in on_cpu.values() for o in found for name in o.overloads}, options.verbose)
        for key in () if suite.running else _DEVICE_KEYS:
            # Torch registers a stray kernel or two for devices that it was built without.
            if len(kernels := dispatch.registered(key)) > _STRAY_KERNELS:
                title = key if key == "CPU" else f"{key}, judged by what the CPU dispatches"
                _print_reach(title, kernels, reached, options.verbose or (key == "CPU" and _is_whole(suite)))
        for name in suite.running:
            _report_on(suite, name, on_cpu, options.verbose)
    return 0


def _report_on(suite: Suite, name: str, on_cpu: Observations, verbose: bool) -> None:
    running, untraced = suite.running[name], 0
    verdicts = {key: suite.run(Test(suite.tables[key[0]].record, name, key[1])) for key in on_cpu}
    if isinstance(running.worker, Pool) and not isinstance(running.adapter.make(), Compiler):
        # A device has its own ways through torch, so the CPU's calls do not say which of its kernels run.
        worker = running.worker.workers[0]
        if worker.why_lost:
            raise BadInput(f"backend {name!r} was given up: {worker.why_lost}")
        kernels = worker.call(dispatch.registered_for_backend)
        on_device, reached = _observe(suite, worker, name)
        _print_reach(name, kernels, reached, verbose or _is_whole(suite))
        by_overload, untraced = _by_blame(verdicts, on_device)
    else:
        by_overload = _by_witness(verdicts, on_cpu)
    overloads = dispatch.all_overloads()
    if not verbose:
        by_overload = {n: each for n, each in by_overload.items() if n in overloads and dispatch.is_core(overloads[n])}
    _print_statuses(f"{name}, by operator", _by_operator(verdicts, on_cpu))
    _print_statuses(f"{name}, by {'overload' if verbose else 'Core ATen overload'}", by_overload)
    if untraced:
        print(f"  failing samples that were traced to no kernel: {untraced}")


def _is_whole(suite: Suite) -> bool:
    """A few records leave nearly every kernel unreached, which nobody wants listed."""
    return len(suite.records) == len(suite.tables)


def _rows(suite: Suite, record: OpInfo) -> Iterator[tuple[int, str]]:
    selected = frozenset(dtypes.BY_NAME[name] for name in suite.dtypes_of(record))
    for index, row in enumerate(record.cases):
        if tested := row.dtypes & selected:
            for dtype in tested if suite.settings.dtypes else [dtypes.lead(tested)]:
                yield index, dtypes.name_of(dtype)


def _observe_on_cpu(suite: Suite) -> tuple[Observations, set[str]]:
    setup = Setup(adapters.for_device("cpu"), tuple(Path(folder).resolve() for folder in suite.settings.samples))
    with closing(Worker(setup, suite.settings.case_timeout or 60)) as worker:
        return _observe(suite, worker)


def _observe(suite: Suite, worker: Worker, backend: str | None = None) -> tuple[Observations, set[str]]:
    """With every overload that ran."""
    found: Observations = defaultdict(list)
    reached: set[str] = set()
    for record in suite.records:
        for index, dtype in _rows(suite, record):
            job = suite.job(Test(record, backend, dtype)) if backend else None
            with suppress(Lost):  # a row that crashes shows nothing; `opinfo run` reports it
                observed = worker.call(dispatch.observe, record.id, index, dtype, job)
                found[record.id, dtype] += observed.calls
                reached |= observed.reached
    return found, reached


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


def _print_reach(title: str, kernels: set[str], reached: set[str], listed: bool) -> None:
    if kernels:
        count, unit = len(kernels & reached), "kernels" if dispatch.TELLS_OVERLOADS else "operators with kernels"
        print(f"\n{title}: the samples reach {count} of {len(kernels)} registered {unit} ({count / len(kernels):.0%})")
        _print_names("not reached", kernels - reached, listed)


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


def _by_operator(verdicts: dict[Key, Verdict], observations: Observations) -> Outcomes:
    found: Outcomes = defaultdict(set)
    for key, verdict in verdicts.items():
        outcomes = _outcomes_by_call(verdict)
        failed = {failure.outcome for failure in verdict.failures}
        # An operator that only refuses bad arguments is not implemented in part.
        found[verdict.op] |= failed.union(*(outcomes[each.case, each.check] for each in observations[key]))
    return found


def _by_blame(verdicts: dict[Key, Verdict], observations: Observations) -> tuple[Outcomes, int]:
    """An overload passes where a call that dispatches it does, and fails where it is blamed.

    With the number of failures that no overload is blamed for.
    """
    found: Outcomes = defaultdict(set)
    untraced = 0
    for key, verdict in verdicts.items():
        outcomes = _outcomes_by_call(verdict)
        for each in observations[key]:
            for overload in each.overloads:
                found[overload] |= outcomes[each.case, each.check] & {"pass"}
        dispatched = {overload for each in observations[key] for overload in each.overloads}
        for failure in verdict.failures:
            if not (blame := failure.blame):
                untraced += 1
                continue
            for overload in _overloads_named(blame.overload or blame.kernel, dispatched):
                found[overload].add(failure.outcome)
            for overload in (each for kernel in blame.also_missing for each in _overloads_named(kernel, dispatched)):
                found[overload].add("unsupported")
    return found, untraced


def _overloads_named(name: str, dispatched: set[str]) -> list[str]:
    """`aten.mm.out` is one overload. `aten.mm` stands for those of its overloads that the test dispatches."""
    name = name.removeprefix("aten.")
    if "." in name:
        return [name.removesuffix(".default")]
    return [each for each in dispatched if each.partition(".")[0] == name] or [name]


def _by_witness(verdicts: dict[Key, Verdict], observations: Observations) -> Outcomes:
    """Where there is no blame, an overload is judged by the calls that dispatch the fewest others beside it."""
    witnesses: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for key, verdict in verdicts.items():
        outcomes = _outcomes_by_call(verdict)
        for each in observations[key]:
            for overload in each.overloads if outcomes[each.case, each.check] else ():
                witnesses[overload][len(each.overloads)] |= outcomes[each.case, each.check]
    return {name: found[min(found)] for name, found in witnesses.items()}


def _print_statuses(title: str, results: Outcomes) -> None:
    print(f"\n{title}")
    for status in _STATUSES:
        _print_names(status, [name for name, seen in results.items() if _status(seen) == status])
