"""Turn `--backend NAME[:ARGUMENT]`, `--backend FILE.py` and `--device NAME` into backends."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from opinfo.areas import AREAS
from opinfo.backend import Backend
from opinfo.errors import BadInput, Unavailable, summarize, unknown
from opinfo.loading import BUNDLED, import_file

_BUNDLED_ADAPTERS = BUNDLED / "backends"


class _Device(Backend):
    """A torch device that has no adapter."""

    def __init__(self, device: str) -> None:
        self.name, self.device = device.replace(":", "_"), device
        # Without an adapter's context, the CPU is the reference itself.
        self.is_reference = device.partition(":")[0] == "cpu"

    def setup(self) -> None:
        try:
            torch.ones(1).to(self.device).cpu()
        except Exception as error:
            cure = "If an extension provides this device, import it in an adapter's setup() and pass --backend FILE.py"
            raise Unavailable(f"{summarize(error)}. {cure}") from error


@dataclass(frozen=True)
class Adapter:
    """How to make a backend, in this process or in another."""

    option: str  # the command-line option that selects it
    path: Path | None = None
    device: str | None = None
    argument: str = ""  # for the constructor

    def make(self) -> Backend:
        backend = _Device(str(self.device)) if self.path is None else _instantiate(self.path, self.argument)
        backend.device = self.device or backend.device
        return backend

    @property
    def expectations(self) -> Path | None:
        beside = self.path and self.path.with_suffix(".toml")
        return beside if beside and beside.exists() else None


def _class_in(path: Path) -> type[Backend]:
    module = import_file(path, path.parent)
    defined = {
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Backend) and value.__module__ == module.__name__
    }
    leaves = [kind for kind in defined if defined.isdisjoint(kind.__subclasses__())]
    if len(leaves) != 1:
        raise BadInput(f"{path}: must define exactly one subclass of opinfo.Backend, and defines {len(leaves)}")
    return leaves[0]


def _instantiate(path: Path, argument: str) -> Backend:
    kind = _class_in(path)
    try:
        backend = kind(*filter(None, [argument]))
    except Exception as error:
        raise BadInput(f"{path}: {summarize(error)}") from error
    if not re.fullmatch(r"[\w.-]+", str(getattr(backend, "name", ""))):
        raise BadInput(f"{path}: {kind.__name__} needs a `name` of letters, digits, `_`, `.` and `-`")
    if not getattr(backend, "device", None):
        raise BadInput(f'{path}: {kind.__name__} needs a `device`, such as "cpu"')
    for member, is_valid, wanted in _MEMBERS:
        if not is_valid(getattr(backend, member)):
            raise BadInput(f"{path}: {kind.__name__}.{member} must be {wanted}")
    return backend


def _are_exception_types(value: Any) -> bool:
    return isinstance(value, tuple) and all(isinstance(each, type) and issubclass(each, Exception) for each in value)


def _are_bounds(value: Any) -> bool:
    return isinstance(value, Mapping) and all(isinstance(each, float | int) and each >= 0 for each in value.values())


def _are_areas(value: Any) -> bool:
    return value is None or (isinstance(value, set | frozenset | list | tuple) and AREAS.issuperset(map(str, value)))


def _are_casts(value: Any) -> bool:
    return isinstance(value, Mapping) and all(each in ("lower", "float32") for each in value.values())


_MEMBERS: list[tuple[str, Callable[[Any], bool], str]] = [
    ("refusals", _are_exception_types, "a tuple of exception types"),
    ("areas", _are_areas, f"a set or list of some of {', '.join(sorted(AREAS))}"),
    ("autocast", _are_casts, 'a dict of operators and "lower" or "float32", such as {"mm": "lower"}'),
    ("int64_bits", lambda bits: bits in (32, 64), "32 or 64"),
    ("absolute_errors", _are_bounds, 'a dict of operators and bounds, such as {"sin": 2**-11}'),
]


def bundled() -> dict[str, Adapter]:
    paths = sorted(_BUNDLED_ADAPTERS.glob("[!_]*.py"))
    return {path.stem: Adapter(f"--backend={path.stem}", path) for path in paths}


def defaults() -> list[Adapter]:
    return [adapter for adapter in bundled().values() if adapter.make().by_default]


def for_backend(name: str) -> Adapter:
    if name.endswith(".py"):
        if not Path(name).is_file():
            raise BadInput(f"{name}: no such adapter file")
        return Adapter(f"--backend={name}", Path(name).resolve())
    stem, _, argument = name.partition(":")
    path = _bundled_path(stem)
    if argument and _class_in(path).__init__ is object.__init__:
        raise BadInput(f"backend {stem!r} takes nothing after a colon; for a device, use --device")
    return Adapter(f"--backend={name}", path, argument=argument)


def _bundled_path(name: str) -> Path:
    if (adapter := bundled().get(name)) is None or adapter.path is None:
        raise BadInput(f"{unknown('backend', name, bundled())} (or give an adapter, FILE.py, or use --device)")
    return adapter.path


def bundled_backend(name: str) -> type[Backend]:
    """The class of a bundled adapter, for another adapter to subclass."""
    return _class_in(_bundled_path(name))


def for_device(device: str) -> Adapter:
    """A device that has a bundled adapter gets it, with its guards against fallback and reduced precision."""
    known = bundled().get(device.partition(":")[0])
    return Adapter(f"--device={device}", known.path if known else None, device)
