"""One pytest item for each record, backend and dtype."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from opinfo.errors import BadInput
from opinfo.names import DTYPES
from opinfo.outcomes import Failure, Tally
from opinfo.plugin import explain

if TYPE_CHECKING:
    from opinfo.execute import Trial
    from opinfo.expect.judging import Xfails
    from opinfo.suite import Suite, Test

SUITE: "pytest.StashKey[Suite]" = pytest.StashKey()
STANDALONE = Path(__file__).resolve().parents[1] / "standalone" / "test_ops.py"


class SamplesFailed(Exception):
    pass


class OpTest(pytest.Item):
    verdict_json: str | None = None

    def __init__(self, *, test: "Test", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.test = test

    def runtest(self) -> None:
        suite = self.config.stash[SUITE]
        if self.config.getoption("usepdb", False):
            stop = partial(_stop_for_debugger, suite.xfails(self.test, suite.job(self.test)))
            suite.running[self.test.backend].worker.on_failure = stop  # type: ignore[union-attr]
        verdict = suite.run(self.test)
        self.verdict_json = verdict.to_json()
        # Thousands of tests that only repeat the cause would take a minute to report.
        is_hopeless = all(running.worker.why_lost for running in suite.running.values())
        if is_hopeless and all(isinstance(item, OpTest) for item in self.session.items):
            why = str(suite.running[self.test.backend].worker.why_lost).partition("\n")[0]
            self.session.shouldfail = f"no backend is left to check, since {why}"
        match verdict.status:
            case "failed":
                raise SamplesFailed(explain.failed(verdict, in_full=self.config.get_verbosity() > 0))
            case "xfailed":
                pytest.xfail(explain.xfailed(verdict))
            case "skipped":
                pytest.skip(explain.skipped(verdict))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, SamplesFailed | BadInput | pytest.xfail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path | str, int, str]:
        # -vv adds the path to any id that does not start with it.
        return self.name if self.nodeid == self.name else self.path, 0, self.name


def _stop_for_debugger(xfails: "Xfails", failure: Failure, trial: "Trial | None") -> None:
    """Raise while the tensors still exist: see `trial.tensors`, `trial.leaves` and `trial.sample.expected.cpu`."""
    if not xfails.reasons(Tally(failures=[failure])):
        raise (trial and trial.error) or SamplesFailed(explain.sample_failure(failure))


def _could_match(collector: pytest.Collector, function: str) -> Callable[[str], bool]:
    """Rules out, before any item is made, tests that `-k` is sure to deselect. pytest then applies `-k` itself."""
    words = set(re.findall(r"[^\s()]+", collector.config.getoption("keyword").lower())) - {"and", "or"}
    shared = [
        function,
        *collector.keywords,
        *collector.listextrakeywords(),
        *(n.name for n in collector.listchain()[1:]),
    ]
    # Without `not`, an expression is false unless one of its words is found.
    if not words or "not" in words or any(word in name.lower() for word in words for name in shared):
        return lambda name: True
    return lambda name: any(word in name.lower() for word in words)


def collect(collector: pytest.Collector, function: str) -> list[OpTest]:
    suite = collector.config.stash[SUITE]
    could_match = _could_match(collector, function)
    endings = [f"-{backend}-{dtype}]" for backend in suite.running for dtype in DTYPES]
    # Under `opinfo run`, the file is somewhere in site-packages and says nothing.
    prefix = "" if collector.path.resolve() == STANDALONE else f"{collector.nodeid}::"
    items = []
    for record in suite.records:
        start = f"{function}[{record.id}"
        if could_match(start + f" {start}".join(endings)):
            named = ((f"{function}[{test.id}]", test) for test in suite.tests(record))
            items += [
                # Without an id of its own, pytest 9 would not recognise the item in `--lf`.
                OpTest.from_parent(collector, name=name, nodeid=prefix + name, test=test)
                for name, test in named
                if could_match(name)
            ]
    return items
