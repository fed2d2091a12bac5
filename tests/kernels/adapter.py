"""An adapter for the CPU with the one kernel that the variable KERNEL names."""

import os

from torch.utils._python_dispatch import TorchDispatchMode

from opinfo import Backend

from .right_otherwise import RIGHT
from .slightly_wrong import WRONG


class Replacing(TorchDispatchMode):
    def __init__(self, replaces):
        super().__init__()
        self.replaces = replaces

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if kernel := self.replaces.get(func.overloadpacket.__name__) or self.replaces.get("*"):
            return kernel(func, *args, **(kwargs or {}))
        return func(*args, **(kwargs or {}))


class OneKernel(Backend):
    name = "kernel"
    device = "cpu"

    def __init__(self):
        self.kernel = (WRONG | RIGHT)[os.environ["KERNEL"]]
        vars(self).update(self.kernel.device)

    def context(self):
        return Replacing(self.kernel.replaces)
