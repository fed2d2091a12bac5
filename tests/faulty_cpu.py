"""An adapter whose process has a wrong CPU kernel, as the variable PLANT says. The reference has it too."""

import os

import torch

from opinfo import Backend

aten = torch.ops.aten


def through_out(operator, *args, **kwargs):
    """The real kernel, by an overload that is not replaced."""
    return operator.out(*args, **kwargs, out=args[0].new_empty(0))


def loses_nan(x, *args):
    return through_out(aten.softshrink, x, *args).masked_fill(x.isnan(), 0)


def elu_loses_nan(x, *args):
    return through_out(aten.elu, x, *args).masked_fill(x.isnan(), 0)


def always_counts_padding(x, kernel, stride=(), padding=0, ceil_mode=False, count_include_pad=True, divisor=None):
    return through_out(aten.avg_pool2d, x, kernel, stride, padding, ceil_mode, True, divisor)


def drops_a_term(grad, x):
    return grad * x.sigmoid()


def skips_promotion(x, y):
    torch.broadcast_shapes(x.shape, y.shape)
    return through_out(aten.maximum, x, y.to(x.dtype)).to(torch.result_type(x, y))


def casts_its_operand(x, y):
    return through_out(aten.mm, x, y.to(x.dtype))


def wraps_any_dim(x, dim, half_to_float):
    return through_out(aten._softmax, x, dim % max(x.dim(), 1), half_to_float)


def truncates_in_place(x, y):
    return x.copy_(torch.mul(x, y))


def loses_a_share(x):
    result = through_out(aten.silu, x)
    result.view(-1)[: x.numel() % torch.get_num_threads()] = 0
    return result


KERNELS = {
    loses_nan: "softshrink",
    elu_loses_nan: "elu",
    always_counts_padding: "avg_pool2d",
    drops_a_term: "silu_backward",
    skips_promotion: "maximum",
    casts_its_operand: "mm",
    wraps_any_dim: "_softmax",
    truncates_in_place: "mul_.Tensor",
    loses_a_share: "silu",
}


class FaultyCpu(Backend):
    name = "faulty_cpu"
    device = "cpu"
    is_reference = True

    def setup(self):
        self.library = torch.library.Library("aten", "IMPL")
        for kernel, name in KERNELS.items():
            if kernel.__name__ == os.environ["PLANT"]:
                self.library.impl(name, kernel, "CPU")
