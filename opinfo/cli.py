"""The `opinfo` command."""

import argparse
import io
import os
import sys

from opinfo.errors import BadInput, Unavailable
from opinfo.startup import import_quickly

# Each is a module of opinfo.commands with `main(arguments) -> int`, imported only when it is run.
COMMANDS = {
    "run": "check operators on backends; takes pytest's options too",
    "list": "list the records and how many samples each yields",
    "show": "show an operator's rows, where they stand, and the samples of each",
    "coverage": "show which ATen overloads the samples dispatch",
    "triage": "list the causes of the failures in recorded runs, worst first",
    "expect": "propose the xfail entries that make recorded runs green",
    "report": "merge results into an HTML page or a Markdown summary",
    "diff": "list what broke and what was fixed between two runs",
    "explore": "search beyond the tables for faults, and write each as a row",
    "repro": "shrink a failing sample into a script that needs only torch",
    "new": "write a starting table for an operator",
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="opinfo",
        description="A conformance suite for PyTorch backends.",
        epilog="\n".join(["commands:", *(f"  {name:10}{text}" for name, text in COMMANDS.items())]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="see `opinfo COMMAND --help`")
    command = parser.parse_args(sys.argv[1:2]).command
    if isinstance(sys.stdout, io.TextIOWrapper):  # reasons and messages may hold what the locale cannot show
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(import_quickly(f"opinfo.commands.{command}").main(sys.argv[2:]))
    except (BadInput, Unavailable) as error:
        print(f"opinfo {command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `opinfo list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
