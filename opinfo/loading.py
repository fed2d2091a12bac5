"""Import a user's Python files. The bundled tables and adapters come in by the same door."""

import sys
import traceback
import zlib
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from opinfo.errors import BadInput, summarize

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries `samples` and `backends` inside the package; a checkout has them beside it.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


def is_bundled(path: Path) -> bool:
    return any(path.is_relative_to(BUNDLED / folder) for folder in ("samples", "backends"))


def import_file(path: Path, root: Path) -> ModuleType:
    """Import `path` as a member of a private package at `root`, so that relative imports work and no name clashes."""
    package = f"_opinfo_{zlib.crc32(bytes(root)):08x}"
    if package not in sys.modules:
        sys.modules[package] = module_from_spec(ModuleSpec(package, None, is_package=True))
        sys.modules[package].__path__ = [str(root)]
    name = ".".join([package, *(part.replace(".", "_") for part in path.relative_to(root).with_suffix("").parts)])
    if name in sys.modules:
        return sys.modules[name]
    if not is_bundled(path):
        # The user's own modules. Last, so that no file there hides an installed package.
        sys.path += [folder for folder in dict.fromkeys(map(str, (Path.cwd(), root))) if folder not in sys.path]
    loader = SourceFileLoader(name, str(path))
    spec = spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    try:
        loader.exec_module(module)
    except Exception as error:
        del sys.modules[name]
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if root in Path(frame.filename).parents]
        where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else path
        raise BadInput(f"{where}: {summarize(error)}") from error
    return module
