"""Intel GPUs."""

import torch

from opinfo import Backend, Unavailable


class Xpu(Backend):
    name = "xpu"
    device = "xpu"
    script = ""
    bad_indices = "abort"

    def setup(self) -> None:
        if not (hasattr(torch, "xpu") and torch.xpu.is_available()):
            raise Unavailable("no Intel GPU was found; it needs a driver and torch's XPU build")

    def describe(self) -> dict[str, str]:
        return {"device": torch.xpu.get_device_name(self.device)}
