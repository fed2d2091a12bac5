"""Eager CPU, checked against what is independent of it: float64, other layouts and calls, NumPy and literals."""

import platform

import torch

from opinfo import Backend


class Cpu(Backend):
    name = "cpu"
    device = "cpu"
    by_default = True
    is_reference = True

    def describe(self) -> dict[str, str]:
        # Which vector kernels run decides some of the CPU's faults. torch 2.0 does not say.
        capability = getattr(getattr(torch.backends, "cpu", None), "get_cpu_capability", lambda: "")()
        return {"device": f"{platform.machine()} {capability}".strip()}
