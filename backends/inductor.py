"""torch.compile's own compiler, on the CPU, or with `--backend inductor:cuda` on a GPU."""

import os
import shutil

from opinfo import Unavailable

from ._covered import CORE_ATEN
from .compile import TorchCompile


class Inductor(TorchCompile):
    name = "inductor"
    covered = CORE_ATEN
    preload = ("torch._inductor.compile_fx",)

    def __init__(self, device: str = "") -> None:
        super().__init__(device)
        self.compiler, self.device = "inductor", device or "cpu"

    def setup(self) -> None:
        compilers = [os.environ["CXX"]] if "CXX" in os.environ else ["g++", "clang++", "cl"]
        if self.device == "cpu" and not any(map(shutil.which, compilers)):
            raise Unavailable(f"inductor needs a C++ compiler, and {' or '.join(compilers)} was not found; install one")
        super().setup()
