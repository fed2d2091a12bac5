"""The ways of calling an operator. Each is a file here, and a line in `CHECKS`."""

from opinfo.checks import (
    autocast,
    backward,
    chain,
    derivatives,
    deterministic,
    dirty,
    dynamic,
    function,
    inplace,
    leak,
    method,
    operator,
    out,
    repeat,
    reseed,
    restore,
    threads,
)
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
        derivatives.Second(),
        derivatives.Forward(),
        autocast.Autocast(),
        chain.Chain(),
        dynamic.Dynamic(),
        deterministic.Deterministic(),
        restore.Restore(),
        leak.Leak(),
        dirty.Dirty(),
    )
}
