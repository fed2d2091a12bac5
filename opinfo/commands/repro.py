"""`opinfo repro`: from a failing sample to a small script for a bug report."""

import argparse
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from opinfo import settings
from opinfo.comparison.findings import Comparison, Finding, Stopped
from opinfo.errors import BadInput
from opinfo.outcomes import Failure
from opinfo.output import Output
from opinfo.suite import Suite, Test
from opinfo.tools.repro import causes, writing
from opinfo.tools.repro.candidate import Attempt, Candidate, attempt, first_candidate
from opinfo.tools.repro.shrink import shrink
from opinfo.tools.source import NoSource, comment
from opinfo.worker.host import Host
from opinfo.worker.job import DeviceLost
from opinfo.worker.pool import Pool
from opinfo.worker.process import Lost

_SLIPS = ("NameError", "SyntaxError", "ModuleNotFoundError", "ImportError", "AttributeError: '_OpNamespace'")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="opinfo repro",
        description="Shrink a failing sample into a script. Takes the options of a rerun command, "
        "and picks the first failure that they select, an unexpected one if there is any.",
    )
    settings.add_options(parser.add_argument)
    parser.add_argument("--runxfail", dest="opinfo_run_xfail", action="store_true", help="ignore xfail entries")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: print the script")
    parser.add_argument("--shrink-for", type=settings.seconds, default=60, metavar="S", help="default: 60 seconds")
    options = parser.parse_args(arguments)
    chosen = settings.Settings.from_options(options)
    if not chosen.ops or chosen.isolation == "none":
        raise BadInput("needs --op, and a worker process, which --isolation=none rules out")
    output = options.output and Output(options.output, "opinfo repro")
    with closing(Suite(chosen)) as suite:
        suite.start()
        text = _reproduce(suite, *_first_failure(suite), options.shrink_for)
    if output is None:
        print(text, end="")
        return 0
    try:
        written = output.write(text)
    except BadInput:
        print(text, end="")
        raise
    print(text.partition("\nimport torch")[0], f"Wrote {written}", sep="\n")
    return 0


def _first_failure(suite: Suite) -> tuple[Test, Failure]:
    expected, checked = [], 0
    for test in (test for record in suite.records for test in suite.tests(record)):
        verdict = suite.run(test)
        if verdict.problems:
            raise BadInput(verdict.problems[0])
        if verdict.unexpected:
            return test, verdict.unexpected[0]
        expected += [(test, failure) for failure in verdict.failures]
        checked += verdict.checked
    if not expected:
        raise BadInput(f"none of the {checked} selected samples fails")
    return min(expected, key=lambda found: found[1].outcome in ("unsupported", "fallback"))


def _reproduce(suite: Suite, test: Test, failure: Failure, seconds: float) -> str:
    running = suite.running[test.backend]
    assert isinstance(running.worker, Pool)
    worker = running.worker.workers[0]

    def try_candidate(candidate: Candidate) -> Attempt:
        try:
            outcome: Attempt = worker.call(attempt, candidate)
        except Lost as lost:
            stage = worker.progress.stage.decode()
            if stage == "reference" != failure.stage:
                return Attempt(is_valid=False)
            return Attempt(Comparison((Stopped(lost.message, outcome=lost.outcome, stage=stage),)))
        except DeviceLost as lost:
            return Attempt(lost.comparison)
        return outcome

    candidate = first_candidate(test.record, test.dtype, failure.sample)
    first = try_candidate(candidate)
    if first.signature is None or failure.stage == "reference":
        why = "it is the CPU's reference that is lost" if first.signature else "it passes when it runs alone"
        raise BadInput(f"{failure.sample} failed ({failure.outcome}), but no script can be made: {why}")
    candidate = shrink(test.record, candidate, lambda each: try_candidate(each).signature == first.signature, seconds)
    last = try_candidate(candidate)
    comparison = (last if last.signature else first).comparison
    fault = comparison.fault
    assert fault is not None
    # Each run of a hang costs a whole timeout.
    depends = (
        "not tried for a hang"
        if fault.outcome == "timeout"
        else causes.depends_on(test.record, candidate, try_candidate)
    )
    body = worker.call(_write, candidate, comparison.findings[0], running.adapter.path)
    facts = ", ".join(f"{key} {value}" for key, value in worker.environment.items())
    heading = f"{test.record.id} on {test.backend}: {fault.outcome} at stage {fault.stage}\n{fault.message}"
    notes = [heading, f"Depends on: {depends}.", f"From {failure.sample} in {test.dtype}; {facts}."]
    if fault.outcome != "timeout" and not _fails(body):
        notes.append("NOT CONFIRMED: this script did not fail when it was run in a new process.")
    return f"{comment(chr(10).join(notes))}\n{body}"


def _write(host: Host, candidate: Candidate, finding: Finding, adapter: Path | None) -> str:
    try:
        return writing.write(host, candidate, finding, adapter)
    except NoSource as error:
        raise BadInput(f"{candidate.record} cannot be written as a script: {error}") from None


def _fails(body: str) -> bool:
    """Not by a slip of the script's own."""
    command = [sys.executable, "-P", "-"]  # as if it were saved in another folder
    done = subprocess.run(command, input=body, capture_output=True, encoding="utf-8", errors="replace")
    return done.returncode != 0 and not done.stderr.strip().rpartition("\n")[2].startswith(_SLIPS)
