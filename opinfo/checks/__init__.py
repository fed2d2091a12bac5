"""The ways of calling an operator. Each is a file here, and a line in `CHECKS`."""

from opinfo.checks import backward, function, inplace, method, operator, out, repeat, reseed, threads
from opinfo.checks.base import Check

CHECKS: dict[str, Check] = {
    check.name: check
    for check in (
        function.Function(),
        method.Method(),
        operator.Operator(),
        repeat.Repeat(),
        reseed.Reseed(),
        inplace.InPlace(),
        out.Out(),
        backward.Backward(),
        threads.Threads(),
    )
}
