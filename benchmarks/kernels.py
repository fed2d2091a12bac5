"""Score `opinfo.check` on the kernels in tests/user_kernels, beside `opcheck` and `assert_close` at one shape.

python benchmarks/kernels.py [PATTERN ...] [-v]

A pattern is a glob for a kernel or its file, such as "*_triton". Triton's kernels run in its interpreter.
"""

import argparse
import contextlib
import importlib
import importlib.util
import io
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from tabulate import tabulate
from torch.utils._pytree import tree_flatten, tree_map

import opinfo
from opinfo import names

KERNELS = Path(__file__).resolve().parents[1] / "tests" / "user_kernels"


def entries(patterns: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    sys.path.insert(0, str(KERNELS))
    listed = importlib.import_module("listing").ENTRIES
    for path in sorted(KERNELS.glob("*_*.py")):
        if "triton" in path.stem and not importlib.util.find_spec("triton"):
            print(f"{path.name} is left out, since Triton is not installed")
            continue
        listed.clear()
        importlib.import_module(path.stem)
        yield from [(path.stem, entry) for entry in listed if names.matches(patterns, path.stem, entry.name)]


def example_of(entry: Any) -> tuple[Any, ...]:
    torch.manual_seed(0)
    return tuple(entry.example())


def with_check(entry: Any, kernel: Any) -> tuple[bool, str, float]:
    """Whether it objects, what it says, and the processor's seconds."""
    before, printed = sum(os.times()[:4]), io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            opinfo.check(kernel, entry.reference, *(entry.described or example_of(entry)), kwargs=entry.kwargs)
    except AssertionError as error:
        return True, str(error), sum(os.times()[:4]) - before
    return False, printed.getvalue(), sum(os.times()[:4]) - before


def _leaves(returned: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_flatten(returned)[0] if leaf is not None]


def with_assert_close(entry: Any, kernel: Callable[..., Any]) -> None:
    """In float32 at the author's shape: the results, and the gradients that the kernel gives."""
    found = []
    for function in (kernel, entry.reference):
        args = example_of(entry)
        found.append((args, _leaves(function(*args, **entry.kwargs))))
    torch.testing.assert_close(found[0][1], found[1][1], rtol=1e-4, atol=1e-4)
    if isinstance(getattr(kernel, "__self__", None), type):
        gradients = []
        for function in (kernel, entry.reference):
            args = example_of(entry)
            leaves = [each.requires_grad_() for each in args if torch.is_tensor(each) and each.is_floating_point()]
            outputs = [each for each in _leaves(function(*args, **entry.kwargs)) if each.requires_grad]
            incoming = [torch.randn(each.shape) for each in outputs]
            gradients.append(torch.autograd.grad(outputs, leaves, incoming, allow_unused=True))
        for own, right in zip(*gradients, strict=True):
            if own is not None:
                torch.testing.assert_close(own, right, rtol=1e-4, atol=1e-4)


def with_opcheck(entry: Any, kernel: Any) -> None:
    """A kernel that is no operator is made one, with the reference's shapes as its fake kernel."""
    args = example_of(entry)
    if hasattr(kernel, "register_fake"):
        torch.library.opcheck(kernel, args, entry.kwargs)
        return
    outputs = _leaves(entry.reference(*(copies := example_of(entry)), **entry.kwargs))
    places = [place for place, each in enumerate(args) if torch.is_tensor(each)]
    mutated = [place for place in places if not torch.equal(args[place], copies[place])]
    parameters = ", ".join(f"Tensor{f'(a{place}!)' * (place in mutated)} x{place}" for place in places)

    @torch.no_grad()
    def call(*tensors: torch.Tensor) -> list[torch.Tensor]:
        given = dict(zip(places, tensors, strict=True))
        return _leaves(kernel(*(given.get(place, each) for place, each in enumerate(args)), **entry.kwargs))

    schema, written = f"({parameters}) -> Tensor[]", [f"x{place}" for place in mutated]
    operator = torch.library.custom_op("benchmark::kernel", call, mutates_args=written, schema=schema)
    operator.register_fake(lambda *_: tree_map(lambda like: torch.empty(like.shape, dtype=like.dtype), outputs))
    torch.library.opcheck(
        operator, tuple(args[place] for place in places), test_utils=("test_schema", "test_faketensor")
    )


def objects(test: Callable[[Any, Any], None], entry: Any, kernel: Any) -> bool:
    """In a process of its own, since a kernel may crash."""

    def run() -> None:
        with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(Exception):
            test(entry, getattr(kernel, "apply", kernel) if isinstance(kernel, type) else kernel)
            os._exit(0)
        os._exit(1)

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    return process.exitcode != 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("-v", "--verbose", action="store_true", help="print what opinfo.check says")
    parser.add_argument("--alone", action="store_true", help="leave out opcheck and assert_close")
    options = parser.parse_args()
    os.environ["TRITON_INTERPRET"] = "1"  # before anything imports Triton
    torch.set_num_threads(1)
    others = [] if options.alone else [with_assert_close, with_opcheck]
    if others:
        importlib.import_module("torch.testing._internal.optests")  # once, for all forks
    rows, totals = [], dict[str, list[int]]()
    for file, entry in entries(tuple(options.patterns)):
        right, wrong = entry.make(False), entry.make(True)
        (is_alarm, *on_right), (is_found, *on_wrong) = with_check(entry, right), with_check(entry, wrong)
        # A test that the right kernel fails too has found nothing.
        alarms = [objects(test, entry, right) for test in others]
        by_others = [objects(test, entry, wrong) and not alarm for test, alarm in zip(others, alarms, strict=True)]
        if options.verbose or is_alarm or not is_found:
            print(f"== {entry.name}\n{on_right[0]}\n-- {entry.bug}\n{on_wrong[0]}\n", flush=True)
        marks = ["found" if each else "" for each in (is_found, *by_others)]
        marks = ["FALSE ALARM" if alarm else mark for mark, alarm in zip(marks, [is_alarm, *alarms], strict=True)]
        rows.append([entry.name, entry.bug, f"{on_right[1]:.1f}", f"{on_wrong[1]:.1f}", *marks])
        own = totals.setdefault(file.partition("_")[0], [0] * 4)
        own[:] = map(sum, zip(own, (1, is_found, is_alarm, any(by_others)), strict=True))
    print(tabulate(rows, ["kernel", "bug", "s right", "s wrong", "check", "assert_close", "opcheck"]), end="\n\n")
    headers = ["set", "kernels", "check finds", "false alarms", "the other two find"]
    print(tabulate([[name, *own][: 4 + bool(others)] for name, own in totals.items()], headers))


if __name__ == "__main__":
    main()
