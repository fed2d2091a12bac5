"""The end of a run: outcomes per backend, the worst causes, and no green without a checked sample."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pytest

from opinfo import names
from opinfo.outcomes import Verdict, Why
from opinfo.results import cause_text
from opinfo.results.causes import unexpected_causes
from opinfo.results.reading import Test
from opinfo.sample_sets import by_case

_TOP_CAUSES = 5


def is_dry_run(config: pytest.Config) -> bool:
    return any(config.getoption(option, False) for option in ("collectonly", "setuponly", "setupplan"))


class Summary:
    """Lives in the process that pytest reports from, which under xdist is the controller."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self._left_out: Counter[tuple[str, str]] = Counter()
        self._checked = self._passed_under_xfail = self._without_views = self._coarse = self._other_tests = 0
        self._leaks: dict[str, list[str]] = defaultdict(list)
        self._red: dict[tuple[str, str], list[Test]] = defaultdict(list)  # by backend and record
        # Of their other tests, by dtype, the samples that passed. As one text they cost a green run next to nothing.
        self._passed: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when != "call":
            return
        if (text := vars(report).pop("opinfo_verdict", None)) is None:
            self._other_tests += 1
            return
        verdict = Verdict.from_json(text)
        outcomes = self._outcomes[verdict.backend]
        outcomes["pass"] += len(verdict.passed)
        outcomes.update("xfail" if failure.xfail else failure.outcome for failure in verdict.failures)
        left_out = [(left.why, left.detail) for left in verdict.left_out if left.why != Why.DESELECTED]
        outcomes["left out"] += len(left_out)
        self._left_out.update(left_out)
        self._leaks[verdict.backend] += verdict.leaks
        self._checked += verdict.checked
        self._passed_under_xfail += verdict.passed_under_xfail
        self._without_views += verdict.without_views
        self._coarse += verdict.coarse
        if verdict.unexpected:
            self._red[verdict.backend, verdict.record].append(Test.of(verdict))
        else:
            self._passed[verdict.backend, verdict.record][verdict.dtype] = " ".join(verdict.passed)

    @property
    def _is_about_operators(self) -> bool:
        return not is_dry_run(self._config) and (bool(self._outcomes) or not self._other_tests)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._is_about_operators and not self._checked and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # so that the causes follow pytest's list of failed tests
    def pytest_terminal_summary(self, terminalreporter: Any) -> Any:
        result = yield
        if self._is_about_operators:
            self._write_totals(terminalreporter)
        if self._red:
            terminalreporter.section("causes")
            terminalreporter.write_line("\n".join(self._causes()))
        return result

    def _causes(self) -> Iterator[str]:
        tests = [test for own in self._red.values() for test in own]
        for key, (model, *_) in self._red.items():
            for dtype, passed in self._passed[key].items():
                tests.append(replace(model, dtype=dtype, passed=by_case(passed.split()), failures=[]))
        causes = unexpected_causes(tests)
        yield from cause_text.lines(causes[:_TOP_CAUSES])
        yield cause_text.totals(causes)
        if len(causes) > _TOP_CAUSES:
            if results := self._config.getoption("opinfo_results"):
                yield f"For all of them: opinfo triage --unexpected {shlex.quote(str(results))}"
            else:
                yield "For all of them, record the run with --results FILE, and give that to `opinfo triage`."

    def _write_totals(self, terminalreporter: Any) -> None:
        write = terminalreporter.write_line
        terminalreporter.section("opinfo")
        if self._outcomes:
            write(self._table())
        if self._left_out:
            write("left out: " + self._reasons())
        for backend, causes in self._leaks.items():
            if causes:
                times = f"{len(causes)} times, memory ran out for a sample that passed in a new process"
                write(f"{backend} may leak: {times}; first: {causes[0]}", yellow=True)
        if self._without_views:
            write(f"{self._without_views} samples were not held to aliasing and strides, which the backend lacks")
        if self._coarse:
            write(f"{self._coarse} samples are less accurate than the CPU, and pass by the platform's own bounds")
        if unguarded := self._passed_under_xfail:
            write(f"{unguarded} samples pass under an xfail, and could break unseen; `opinfo expect` tightens entries")
        if self._checked:
            write(f"{self._checked} samples checked")
        else:
            write("0 samples checked: the selection checks nothing, so the run is not green", red=True)

    def _table(self) -> str:
        from tabulate import tabulate  # slow to import, and xdist's workers never need it

        seen = [outcome for outcome in names.FAILURES if any(counts[outcome] for counts in self._outcomes.values())]
        columns = ["pass", *seen, "xfail", "left out"]
        rows = [
            [backend, *(counts[column] for column in columns)] for backend, counts in sorted(self._outcomes.items())
        ]
        return tabulate(rows, ["backend", *columns])

    def _reasons(self) -> str:
        if self._config.get_verbosity() > 0:
            return "".join(
                f"\n  {n} {why}{detail and ': '}{detail}" for (why, detail), n in self._left_out.most_common()
            )
        totals: Counter[str] = Counter()
        for (why, _), count in self._left_out.items():
            totals[why] += count
        return ", ".join(f"{count} {why}" for why, count in totals.most_common()) + " (-v says more)"
