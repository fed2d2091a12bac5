"""Whether a worker can be a fork, which saves importing torch again."""

import multiprocessing
import sys
import warnings
from contextlib import suppress

import torch

from opinfo.errors import BadInput


def _can_fork(device: str) -> bool:
    """The answer can change, since a user's own tests may run in this process."""
    if sys.platform != "linux" or torch.cuda.is_initialized():
        return False
    # Autograd counts the devices at its first backward, and would not know one that the child adds.
    nodes_made = getattr(torch._C._autograd, "_get_sequence_nr", lambda: 0)()  # torch 2.0 does not say
    return device == "cpu" or not nodes_made


def start_method(isolation: str | None, device: str) -> str:
    if isolation and isolation not in multiprocessing.get_all_start_methods():
        raise BadInput(f"--isolation={isolation} does not exist on {sys.platform}")
    return isolation or ("fork" if _can_fork(device) else "spawn")


def is_available_here(device: str) -> bool:
    """Whether this process has a device that its fork lacked.

    Merely asking for a GPU starts a driver that forks cannot use, and nothing in this process shows that someone has
    asked. So this is for after a fork has failed. A backend that takes CPU tensors may still compute on a GPU.
    """
    kind = device.partition(":")[0]
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        return bool(getattr(torch, "cuda" if kind == "cpu" else kind).is_available())
    return False
