"""`opinfo.check`. docs/kernels.md describes it."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import torch

from opinfo import adapters, names, spelling
from opinfo.errors import BadInput
from opinfo.table.dtypes import BY_NAME, name_of
from opinfo.tools.check import custom, shipping, summary
from opinfo.tools.check.explaining import causes_in
from opinfo.tools.check.hosting import install, setup_for
from opinfo.tools.check.isolation import process_for
from opinfo.tools.check.like import subject_like
from opinfo.tools.check.report import Cause, Report, WrongKernel
from opinfo.tools.check.rows import EXTRAS, Rows
from opinfo.tools.check.running import Run
from opinfo.tools.check.scripts import Scripts
from opinfo.tools.check.subject import Subject, subject_of
from opinfo.tools.check.survey import survey
from opinfo.worker.job import DeviceLost
from opinfo.worker.process import Lost


def check(
    kernel: Any,
    reference: Any = None,
    *args: Any,
    kwargs: Mapping[str, Any] | None = None,
    device: str | torch.device = "cpu",
    dtypes: Iterable[torch.dtype | str] | torch.dtype | str | None = None,
    like: str | None = None,
    also: Collection[str] = (),
    ulps: float | None = None,
    thorough: bool = False,
    timeout: float = 60,
) -> Report:
    """Check `kernel(*args, **kwargs)` against `reference`, or against the bundled table that `like` names.

    Tensors among the arguments are real ones, or descriptions such as `T("B", "N")`. Either way they are only an
    example: the kernel gets other sizes, strides, values and dtypes, in a process of its own.

    Prints and returns what was checked. Raises `AssertionError` with the causes if the kernel is wrong.
    """
    __tracebackhide__ = True
    if shipping.is_unpacking:
        return Report("", 0, (), (), ())
    scope, asked, also = sys._getframe(1).f_globals, _dtypes(dtypes), (also,) if isinstance(also, str) else tuple(also)
    names.require_known("value of `also`", also, EXTRAS)
    if (like is None) == (reference is None) or (like and (args or kwargs)):
        raise BadInput('give either a reference and the arguments of one call, or a table, as in like="softmax"')
    # The caller's test may run without gradients, and may rely on its random numbers afterwards.
    with torch.inference_mode(False), torch.enable_grad(), torch.random.fork_rng(devices=[]):
        if like:
            subject = subject_like(kernel, like, asked, also)
        else:
            subject = subject_of(kernel, reference, args, kwargs or {}, asked)
        subject = replace(subject, record=replace(subject.record, ulps=ulps)) if ulps else subject
        adapter = adapters.for_device(subject.device or "cpu" if str(device) == "cpu" else str(device))
        with process_for(setup_for(adapter, shipping.Parcel(subject, scope)), timeout) as process:
            abilities = survey(subject, process.call, may_drop_dtypes=not asked)
            process.prepare(install, abilities, also)
            run = Run(Rows(subject, abilities, also), process, thorough)
            run.climb_all()
            report = _report(run, subject, asked, Scripts(kernel, subject.record.op, scope))
    if not report.ok:
        raise WrongKernel(report)
    print(report)
    return report


def _dtypes(given: Iterable[torch.dtype | str] | torch.dtype | str | None) -> list[torch.dtype]:
    """Float32 first, which leads."""
    listed = [] if given is None else [given] if isinstance(given, torch.dtype | str) else list(given)
    if given is not None and not listed:
        raise BadInput("`dtypes` is empty")
    found = [spelling.dtype(str(each)) for each in listed]
    names.require_known("dtype", found, BY_NAME)
    order = ("float32", "float64", "float16", *BY_NAME)
    return [BY_NAME[name] for name in dict.fromkeys(order) if found and names.matches(tuple(found), name)]


def _report(run: Run, subject: Subject, asked: Collection[torch.dtype], scripts: Scripts) -> Report:
    causes = [*causes_in(run, scripts), *_unchecked(run, asked)]
    checked, not_checked = list(summary.checked(run)), list(summary.not_checked(run))
    if custom.overload_of(subject.record.op) is not None and any(tally.passed for tally in run.tallies.values()):
        abilities = run.rows.abilities
        try:
            failures, lacking = run.process.call(custom.opcheck, abilities.base, bool(abilities.gradients))
        except (Lost, DeviceLost) as lost:
            failures, lacking = {"": f"its process {getattr(lost, 'message', 'lost the device')}"}, []
        causes += [Cause(f"opcheck fails {test}".rstrip(), "", message) for test, message in failures.items()]
        checked, not_checked = [*checked, "torch.library.opcheck"], [*lacking, *not_checked]
    samples = sum(tally.checked for tally in run.tallies.values())
    refused = list(summary.refused(run))
    return Report(subject.record.name, samples, checked, refused, not_checked, causes, run.process.notes)


def _unchecked(run: Run, asked: Collection[torch.dtype]) -> Iterator[Cause]:
    """A kernel has not passed where nothing was checked."""
    if problems := [problem for tally in run.tallies.values() for problem in tally.problems]:
        yield Cause("its check could not be completed", "", problems[0])
    elif not any(tally.checked for tally in run.tallies.values()):
        yield Cause("it refuses every call", "", next(summary.refused(run), "the reference has no result for any"))
    elif not run.order:
        for dtype in map(name_of, asked):
            if dtype not in run.tallies or not run.tallies[dtype].checked:
                yield Cause(f"it refuses {dtype}, which `dtypes` asks for", "", "")
