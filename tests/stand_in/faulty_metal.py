"""The stand-in for MPS, with faults."""

import torch

from . import metal


class Kernels(metal.Kernels):
    def run(self, op, args, kwargs):
        result = super().run(op, args, kwargs)
        if op.overloadpacket is metal.aten.copy_ and result.dtype == torch.float64:
            result.zero_()  # only a download can have this destination
        if op.overloadpacket is metal.aten.take:  # a known gap, filled wrongly
            result.add_(1)
        return result


class FaultyMetal(metal.Metal):
    kernels = Kernels
