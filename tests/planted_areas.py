"""An adapter for the CPU with one function replaced, as the variable PLANT says. No plain call shows these faults."""

import os
import weakref
from collections import deque
from itertools import count

import torch
from torch.overrides import TorchFunctionMode

from opinfo import Backend

FREED = {}  # by size in bytes, what the last block of that size held, as in a caching allocator
KEPT, CACHE, CALLS = [], deque(maxlen=100), count()


def forgets_to_cast(real, *args):
    with torch.autocast("cpu", enabled=False):
        return real(*(x.to(args[-1].dtype) for x in args))


def widens_too_late(real, *args, **kwargs):
    is_on = (torch.ones(1, 1) @ torch.ones(1, 1)).dtype != torch.float32
    with torch.autocast("cpu", enabled=False):
        result = real(*args, **kwargs)
    return result.float() if is_on else result


def casts_what_is_not_listed(real, x):
    return real(x).to((torch.ones(1, 1) @ torch.ones(1, 1)).dtype)


class SavesOutsideTheGraph(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.result = x.exp()
        return ctx.result.clone()

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.result

    @staticmethod
    def jvp(ctx, tangent):
        return tangent


def adds_to_old_memory(real, a, b):
    result = real(a, b)
    return result + 0 * FREED.pop(result.numel() * 4, torch.zeros(1)).flatten()[0]


def reads_a_whole_vector(real, a, b):
    room = a.untyped_storage().nbytes() // 4 - a.storage_offset()
    return real(a, b) + 0 * a.detach().as_strided((min(room, a.numel() + 3),), (1,)).sum()


def races(real, x, *args, **kwargs):
    result = real(x, *args, **kwargs)
    return result * (1 + 2**-23) if next(CALLS) % 2 else result


def says_it_races(real, *args, **kwargs):
    if torch.are_deterministic_algorithms_enabled():
        raise RuntimeError("sum does not have a deterministic implementation")
    return races(real, *args, **kwargs)


def keeps(place):
    return lambda real, x: place.append(x.clone().detach()) or real(x)


def does_not_wait(real, x):
    """It reads what the kernel before it has yet to overwrite."""
    return real(-x if getattr(x._base, "is_pending", False) else x)


PLANTS = {
    "forgets_to_cast": (torch.mm, forgets_to_cast),
    "widens_too_late": (torch.nn.functional.mse_loss, widens_too_late),
    "casts_what_is_not_listed": (torch.tanh, casts_what_is_not_listed),
    "wrong_derivatives": (torch.exp, lambda real, x: SavesOutsideTheGraph.apply(x)),
    "adds_to_old_memory": (torch.mm, adds_to_old_memory),
    "reads_a_whole_vector": (torch.dot, reads_a_whole_vector),
    "races": (torch.sum, races),
    "says_it_races": (torch.sum, says_it_races),
    "leaks": (torch.exp, keeps(KEPT)),
    "caches": (torch.exp, keeps(CACHE)),
    "does_not_wait": (torch.exp, does_not_wait),
    "always_wrong": (torch.exp, lambda real, x: real(x) + 1),
}


class Replaced(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        target, kernel = PLANTS.get(os.environ["PLANT"], (None, None))
        if func is target:
            return kernel(func, *args, **(kwargs or {}))
        result = func(*args, **(kwargs or {}))
        if func is torch.Tensor.to and result is not args[0] and kernel is adds_to_old_memory:
            weakref.finalize(result, FREED.__setitem__, result.numel() * 4, result.clone())
        if func.__name__ == "neg":
            result.is_pending = True
        return result


class Planted(Backend):
    name = "planted"
    device = "cpu"

    def context(self):
        return Replaced()

    def memory_allocated(self):
        return 512 + sum(4 * x.numel() for x in (*KEPT, *CACHE))

    def get_rng_state(self):
        return torch.initial_seed() if os.environ["PLANT"] == "saves_only_the_seed" else torch.get_rng_state()

    def set_rng_state(self, state):
        (torch.default_generator.manual_seed if isinstance(state, int) else torch.set_rng_state)(state)
