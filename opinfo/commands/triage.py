"""`opinfo triage`: the causes of failures, worst first."""

import argparse
from pathlib import Path

from opinfo.results import cause_text
from opinfo.results.causes import causes_of, unexpected_causes
from opinfo.results.runs import load
from opinfo.results.text import one_line
from opinfo.startup import paused_gc


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="opinfo triage", description="List the kernels behind the failures of recorded runs, worst first."
    )
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULTS", help="results files, or folders of them")
    parser.add_argument("--unexpected", action="store_true", help="leave out the failures that an xfail expects")
    parser.add_argument("--brief", action="store_true", help="only the causes, without samples and commands")
    options = parser.parse_args(arguments)
    with paused_gc():
        results = load(options.results)
        for run in results.runs:
            tests = run.tests.values()
            causes = unexpected_causes(tests) if options.unexpected else causes_of(tests)
            for line in cause_text.lines(causes, options.brief):
                print(line)
            for test in tests:
                for problem in test.problems:
                    print(f"Could not be checked: {test.id}: {one_line(problem, 400)}")
            nothing = "no unexpected failure" if options.unexpected else "no failure"
            print(f"{run.label}: {cause_text.totals(causes) if causes else nothing}")
    for gap in results.gaps:
        print(f"Note: {gap}")
    return 0
