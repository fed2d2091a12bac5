"""torch.compile's own compiler, on the CPU, or with `--backend inductor:cuda` on a GPU."""

from .compile import TorchCompile


class Inductor(TorchCompile):
    name = "inductor"
    preload = ("torch._inductor.compile_fx",)

    def __init__(self, device: str = "") -> None:
        super().__init__(device)
        self.compiler, self.device = "inductor", device or "cpu"
