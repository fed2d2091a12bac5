"""The options that say what to run, for pytest and for the `opinfo` command alike. Needs no torch."""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

from opinfo.errors import BadInput


@dataclass(frozen=True)
class Settings:
    backends: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    expect: tuple[str, ...] = ()
    samples: tuple[str, ...] = ()
    only_samples: bool = False
    large: bool = False
    all_samples: bool = False
    quick: bool = False
    bad_indices: bool = False
    max_crashes: int | None = None
    case_timeout: float | None = None
    isolation: str | None = None
    processes: int | None = None
    run_xfail: bool = False

    def __post_init__(self) -> None:
        if self.only_samples and not self.samples:
            raise BadInput("--only-samples needs a --samples folder")
        if self.quick and self.all_samples:
            raise BadInput("--quick and --all-samples are two depths; give one")

    @classmethod
    def from_options(cls, options: argparse.Namespace) -> Self:
        given = {field.name: getattr(options, f"opinfo_{field.name}", None) for field in fields(cls)}
        chosen: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in given.items() if v}
        return cls(**chosen)

    @property
    def context(self) -> list[str]:
        """The options that a rerun of one sample needs, beside those that select it."""
        return [
            *(f"--samples={folder}" for folder in self.samples),
            *(f"--expect={path}" for path in self.expect),
            *(["--large"] if self.large else []),
            *(["--all-samples"] if self.all_samples else []),
            *(["--runxfail"] if self.run_xfail else []),
            *(["--bad-indices"] if self.bad_indices else []),
            *([f"--case-timeout={self.case_timeout:g}"] if self.case_timeout else []),
        ]


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return float(text)


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _repeatable(field: str, metavar: str, text: str) -> dict[str, Any]:
    return {"dest": f"opinfo_{field}", "action": "append", "metavar": metavar, "help": f"{text} (repeatable)"}


_OPTIONS: dict[str, dict[str, Any]] = {
    "--backend": _repeatable(
        "backends", "NAME|FILE.py", "a bundled backend or an adapter; default: all eager ones here"
    ),
    "--device": _repeatable("devices", "NAME", "a torch device that has no adapter"),
    "--op": _repeatable("ops", "NAME", "an operator, with its variants; a name or a glob"),
    "--dtype": _repeatable("dtypes", "NAME", "a dtype: a name, a glob, or `lead` for each record's main one"),
    "--case": _repeatable("cases", "NAME", "a row, a derived case or a sample; a name or a glob"),
    "--expect": _repeatable("expect", "FILE", "more skip, xfail and tolerance entries"),
    "--samples": _repeatable("samples", "DIR", "a folder or file of your own tables"),
    "--only-samples": {"dest": "opinfo_only_samples", "action": "store_true", "help": "leave out the bundled tables"},
    "--large": {"dest": "opinfo_large", "action": "store_true", "help": "run the rows of many megabytes too"},
    "--quick": {
        "dest": "opinfo_quick",
        "action": "store_true",
        "help": "few samples, which still cover each operator, dtype, check, layout and kind of values",
    },
    "--all-samples": {
        "dest": "opinfo_all_samples",
        "action": "store_true",
        "help": "every planned sample, where the default takes a share, and compilers and meta a few",
    },
    "--bad-indices": {
        "dest": "opinfo_bad_indices",
        "action": "store_true",
        "help": "send every out-of-range index, also to a device that does not survive one or may hang",
    },
    "--max-crashes": {
        "dest": "opinfo_max_crashes",
        "type": _count,
        "metavar": "N",
        "help": "unexpected crashes after which a test stops; default: 25, or 5 if none of its samples has passed",
    },
    "--case-timeout": {
        "dest": "opinfo_case_timeout",
        "type": seconds,
        "metavar": "S",
        "help": "seconds after which a sample counts as hung; default: the backend's, mostly 60",
    },
    "--processes": {
        "dest": "opinfo_processes",
        "type": int,
        "choices": range(1, 65),
        "metavar": "N",
        "help": "processes that share the rows of each test; default: 1, but up to 4 for `cpu` without -n",
    },
    "--isolation": {
        "dest": "opinfo_isolation",
        "choices": ("fork", "spawn", "none"),
        "help": "how samples get a process of their own; `none` is for debuggers, and --pdb implies it",
    },
}


def add_options(add: Callable[..., object], *flags: str) -> None:
    """Declare these options, or all of them, through an `add_argument` or `addoption`."""
    for flag in flags or _OPTIONS:
        add(flag, **_OPTIONS[flag])
