"""`opinfo new OP`: write a starting table."""

import argparse
import shlex
from contextlib import closing
from pathlib import Path

from opinfo import adapters
from opinfo.errors import BadInput
from opinfo.output import Output
from opinfo.tools.authoring import starter
from opinfo.worker.host import Setup
from opinfo.worker.process import Lost, Worker


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="opinfo new", description="Write a starting table from an operator's signature."
    )
    parser.add_argument("op", help="such as torch.neg, F.pad or NAMESPACE::OP")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: tables/OP.py")
    parser.add_argument("--backend", metavar="FILE.py", help="an adapter whose setup registers the operator")
    options = parser.parse_args(arguments)
    with closing(Worker(Setup(adapters.for_backend(options.backend or "cpu")), timeout=120)) as worker:
        try:
            name = worker.call(starter.find, options.op)
            output = Output(options.output or Path("tables", f"{name.replace('.', '_').strip('_')}.py"), writer=None)
            text = worker.call(starter.write, name)
        except Lost as lost:
            raise BadInput(f"while arguments for {options.op} were being guessed, the CPU {lost.message}") from None
    written = output.write(text)
    backend = [f"--backend={options.backend}"] if options.backend else []
    command = shlex.join(["opinfo", "run", *backend, f"--samples={written}", "--only-samples"])
    print(f"Wrote {written}. Run it with:\n  {command}")
    return 0
