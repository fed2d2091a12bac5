"""A conformance suite for PyTorch backends. These names are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opinfo.adapters import bundled_backend as bundled_backend
    from opinfo.areas import AREAS as AREAS
    from opinfo.backend import Backend as Backend
    from opinfo.backend import Compiler as Compiler
    from opinfo.errors import Fallback as Fallback
    from opinfo.errors import Unavailable as Unavailable
    from opinfo.table.dtypes import ALL as ALL
    from opinfo.table.dtypes import BOOL as BOOL
    from opinfo.table.dtypes import COMPLEX as COMPLEX
    from opinfo.table.dtypes import FLOATS as FLOATS
    from opinfo.table.dtypes import HALVES as HALVES
    from opinfo.table.dtypes import INTS as INTS
    from opinfo.table.dtypes import other_dtype as other_dtype
    from opinfo.table.dtypes import real_dtype as real_dtype
    from opinfo.table.lookup import find_table as find_table
    from opinfo.table.records import DEVICE as DEVICE
    from opinfo.table.records import DTYPE as DTYPE
    from opinfo.table.records import Case as Case
    from opinfo.table.records import OpInfo as OpInfo
    from opinfo.table.records import T as T
    from opinfo.tools.authoring.capturing import capture as capture
    from opinfo.tools.check.checking import check as check
    from opinfo.tools.model.comparing import compare as compare

# Imported on first use, so that the commands that only read results never load torch.
_HOMES = {
    "capture": "tools.authoring.capturing",
    "check": "tools.check.checking",
    "compare": "tools.model.comparing",
    "bundled_backend": "adapters",
    "find_table": "table.lookup",
    "AREAS": "areas",
    **dict.fromkeys(["Backend", "Compiler"], "backend"),
    **dict.fromkeys(["Fallback", "Unavailable"], "errors"),
    **dict.fromkeys(
        ["ALL", "BOOL", "COMPLEX", "FLOATS", "HALVES", "INTS", "other_dtype", "real_dtype"], "table.dtypes"
    ),
    **dict.fromkeys(["DEVICE", "DTYPE", "Case", "OpInfo", "T"], "table.records"),
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'opinfo' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"opinfo.{_HOMES[name]}"), name)
    return globals()[name]
