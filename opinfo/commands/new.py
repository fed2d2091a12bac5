"""`opinfo new OP`: write a starting table."""

import argparse
import shlex
from contextlib import closing
from pathlib import Path

from opinfo import adapters
from opinfo.errors import BadInput
from opinfo.table import catalogue
from opinfo.tools.authoring import starter
from opinfo.worker.host import Setup
from opinfo.worker.process import Lost, Worker


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="opinfo new", description="Write a starting table from an operator's signature."
    )
    parser.add_argument("op", help="its public name without `torch.`, or ops.NAMESPACE.OP")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: tables/OP.py")
    parser.add_argument(
        "--backend", default="cpu", metavar="FILE.py", help="an adapter whose setup registers the operator"
    )
    options = parser.parse_args(arguments)
    name = options.op.removeprefix("torch.").removeprefix("Tensor.")
    output = options.output or Path("tables", f"{name.replace('.', '_').strip('_')}.py")
    if output.exists():
        raise BadInput(f"{output}: exists already; remove it or choose another name with -o")
    bundled = {table.record.name for table in catalogue.load().values()}
    variant = "mine" if name in bundled else ""
    with closing(Worker(Setup(adapters.for_backend(options.backend)), timeout=120)) as worker:
        try:
            text = worker.call(starter.write, name, variant)
        except Lost as lost:
            raise BadInput(f"while arguments for {name} were being guessed, the CPU {lost.message}") from None
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise BadInput(f"{output}: {error.strerror}") from error
    print(f"Wrote {output}. Run it with:\n  opinfo run {shlex.quote(f'--samples={output}')} --only-samples")
    return 0
