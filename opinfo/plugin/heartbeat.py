"""pytest shows progress only when a test ends. This speaks up while one takes long."""

import os
import threading
import time

import pytest

from opinfo.plugin.items import SUITE, OpTest


class Heartbeat:
    def __init__(self, session: pytest.Session, interval: float) -> None:
        self._session, self._interval = session, interval
        self._started: dict[str, float] = {}  # several at once under xdist
        self._done = 0
        self._item: pytest.Item | None = None  # known only without xdist
        # A descriptor of its own escapes pytest's capture, and takes no lock that a forked worker could inherit.
        self._stderr = os.dup(2)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self._thread.start()
        session.config.add_cleanup(self._stop)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._started[nodeid] = time.monotonic()

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._item = item

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # A test whose xdist worker died gets a report of no known phase, and no teardown.
        if report.when not in ("setup", "call") and self._started.pop(report.nodeid, 0.0):
            self._done += 1

    def _beat(self) -> None:
        while not self._stopping.wait(self._interval):
            for nodeid, started in list(self._started.items()):
                if (seconds := time.monotonic() - started) >= self._interval / 2:
                    running = f"{nodeid.rpartition('::')[2]} has run for {seconds:.0f} s{self._at_sample()}"
                    done = f"{self._done} of {self._session.testscollected} tests done"
                    os.write(self._stderr, f"\n{running}; {done}\n".encode())

    def _at_sample(self) -> str:
        if not isinstance(item := self._item, OpTest):
            return ""
        sample = item.config.stash[SUITE].running[item.test.backend].worker.progress.sample
        return f", and is at {sample.decode()}" if sample else ""

    def _stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        os.close(self._stderr)
