"""Apple GPUs, through Metal Performance Shaders."""

import os
import platform

import torch

from opinfo import ALL, Backend, Unavailable

# torch reads the first as it loads, so this takes effect in the worker processes, which macOS starts afresh.
# Any fallback that remains gives a warning, which `fallback_warning` catches.
os.environ["PYTORCH_ENABLE_MPS_FALLBACK"] = "0"
os.environ["PYTORCH_MPS_FAST_MATH"] = "0"

# How the macOS build says that it lacks something, mostly with a plain RuntimeError.
_GAPS = (
    r"(not supported|unsupported).*\bMPS\b",
    r"\bMPS\b.*((not|n't) support|only supports|supports tensors with dimensions)",
    r"does not have support for that dtype",
    r"(only supported|supported only) for floating types",
    r"only supports .* device type",
    r"only float is supported",
    r"not supported for complex types",
    r"unsupported dtype|undefined type",
    r"failed to create function state object",  # Metal has no shader for these dtypes
)


class Mps(Backend):
    name = "mps"
    device = "mps"
    by_default = True
    script = ""
    dtypes = ALL - {torch.float64, torch.complex128}
    unsupported_error = "|".join([Backend.unsupported_error, *_GAPS])
    flushes_subnormals = True

    def setup(self) -> None:
        if not torch.backends.mps.is_built():
            raise Unavailable("this torch was built without MPS; it needs a Mac and torch's macOS build")
        if not torch.backends.mps.is_available():
            raise Unavailable("no Metal GPU was found, or this macOS is too old for this torch; update macOS")

    def describe(self) -> dict[str, str]:
        name = getattr(torch.backends.mps, "get_name", platform.machine)()
        return {"device": name, "macos": platform.mac_ver()[0]}
