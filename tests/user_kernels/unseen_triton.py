"""Triton kernels that were written once `opinfo.check` was finished."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from listing import kernel, randn

from opinfo import T


@triton.jit
def gelu_kernel(x, grad, out, count, CUBIC: tl.constexpr, IS_BACKWARD: tl.constexpr, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + places, places < count).to(tl.float32)
    tanh = 2 * tl.sigmoid(1.5957691216057308 * (v + 0.044715 * v * v * v)) - 1
    if IS_BACKWARD:
        slope = 0.5 * (1 + tanh) + 0.5 * v * (1 - tanh * tanh) * 0.7978845608028654 * (1 + CUBIC * v * v)
        tl.store(out + places, slope * tl.load(grad + places, places < count), places < count)
    else:
        tl.store(out + places, 0.5 * v * (1 + tanh), places < count)


@kernel("forgets a factor of 3 in the derivative", lambda x: F.gelu(x, approximate="tanh"), randn((32, 128)))
def gelu(bug):
    def launch(x, grad):
        out, grid = torch.empty_like(x), (triton.cdiv(x.numel(), 1024),)
        cubic = 0.044715 * (1 if bug else 3)
        gelu_kernel[grid](x, x if grad is None else grad.contiguous(), out, x.numel(), cubic, grad is not None, 1024)
        return out

    class Gelu(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x := x.contiguous())
            return launch(x, None)

        @staticmethod
        def backward(ctx, grad):
            return launch(ctx.saved_tensors[0], grad)

    return Gelu


@triton.jit
def logsumexp_kernel(x, out, row_stride, column_stride, width, BUG: tl.constexpr, BLOCK: tl.constexpr):
    top, total = -float("inf"), 0.0
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        places = tl.program_id(0) * row_stride + columns * column_stride
        values = tl.load(x + places, columns < width, other=-float("inf")).to(tl.float32)
        higher = tl.maximum(top, tl.max(values, 0))
        total = total * (1.0 if BUG else tl.exp(top - higher)) + tl.sum(tl.exp(values - higher), 0)
        top = higher
    tl.store(out + tl.program_id(0), top + tl.log(total))


@kernel("does not rescale past 4,096 columns", lambda x: x.logsumexp(1), randn((8, 2048)))
def online_logsumexp(bug):
    def forward(x):
        out = x.new_empty(len(x))
        logsumexp_kernel[(len(x),)](x, out, *x.stride(), x.shape[1], bug, 4096)
        return out

    return forward


@triton.jit
def argmax_kernel(x, values_out, indices_out, width, PADDING: tl.constexpr, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * width + columns, columns < width, other=PADDING).to(tl.float32)
    top = tl.max(values, 0)
    tl.store(values_out + row, top)
    tl.store(indices_out + row, tl.min(tl.where(values == top, columns, BLOCK), 0))


@kernel("pads a row with 0", lambda x: tuple(x.max(1)), randn((8, 100)), (T("B", "N"),))
def row_max(bug):
    def forward(x):
        assert x.is_contiguous() and x.shape[1] <= 8192
        values, indices = x.new_empty(len(x)), x.new_empty(len(x), dtype=torch.int64)
        padding = 0.0 if bug else -float("inf")
        argmax_kernel[(len(x),)](x, values, indices, x.shape[1], padding, triton.next_power_of_2(x.shape[1]))
        return values, indices

    return forward


@triton.jit
def squared_error_kernel(x, y, total, count, STEP: tl.constexpr, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    step = tl.load(x + places, places < count, other=0.0).to(STEP) - tl.load(y + places, places < count, other=0.0)
    tl.atomic_add(total, tl.sum(step * step, 0).to(tl.float32))


@kernel("squares and sums a block in float16", lambda x, y: F.mse_loss(x.float(), y.float()), randn(4096, 4096))
def atomic_mse(bug):
    def forward(x, y):
        total, step = torch.zeros((), device=x.device), tl.float16 if bug and x.dtype == torch.float16 else tl.float32
        squared_error_kernel[(triton.cdiv(len(x), 512),)](x.contiguous(), y.contiguous(), total, len(x), step, 512)
        return total / len(x)

    return forward


@triton.jit
def dequantize_kernel(codes, scales, out, row_stride, width: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, width)
    values = tl.load(codes + row * row_stride + columns).to(tl.float32) * tl.load(scales + row)
    tl.store(out + row * width + columns, values)


@kernel(
    "takes the width for the stride of a row",
    lambda codes, scales: codes.to(scales.dtype) * scales[:, None],
    lambda: (torch.randint(-128, 128, (16, 64), dtype=torch.int8), torch.rand(16)),
)
def dequantize(bug):
    def forward(codes, scales):
        assert codes.stride(1) == 1
        out, stride = scales.new_empty(codes.shape), codes.shape[1] if bug else codes.stride(0)
        dequantize_kernel[(len(codes),)](codes, scales.contiguous(), out, stride, codes.shape[1])
        return out

    return forward
