"""`opinfo report`: merge shards and backends into an HTML page or a Markdown summary."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path

from opinfo.errors import BadInput
from opinfo.output import Output, free_name
from opinfo.results.report import html, markdown
from opinfo.results.runs import load
from opinfo.startup import paused_gc

_RENDERERS = {".html": html.render, ".htm": html.render, ".md": markdown.render}
_EARLIER_PAGE = b'<script id="summary" type="application/json">{"states":'


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="opinfo report", description="Merge results into a page or a summary.")
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULTS", help="results files, or folders of them")
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="FILE.html or FILE.md (repeatable); default: Markdown on standard output",
    )
    options = parser.parse_args(arguments)
    for path in options.output:
        if path.suffix not in _RENDERERS:
            raise BadInput(f"{path}: a report's name must end in .html or .md; without -o, Markdown is printed")
    outputs = list(map(_output, options.output))
    with paused_gc():
        results = load(options.results)
        for gap in results.gaps:
            print(f"opinfo report: {gap}", file=sys.stderr)
        for output in outputs:
            print(f"Wrote {output.write(_RENDERERS[output.path.suffix](results))}", file=sys.stderr)
        if not options.output:
            sys.stdout.buffer.write(markdown.render(results).encode())
    return 0


def _output(path: Path) -> Output:
    """The page of a release that wrote no checksum is set aside, so that a nightly job survives the upgrade."""
    with suppress(OSError):  # which `Output` explains
        if path.is_file() and (page := path.read_bytes()).endswith(b"</html>\n") and _EARLIER_PAGE in page:
            print(f"Moved an earlier release's page to {path.rename(free_name(path))}", file=sys.stderr)
    return Output(path, "opinfo report")
