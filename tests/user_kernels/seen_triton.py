"""Triton kernels with which `opinfo.check` was developed. Without a GPU they need TRITON_INTERPRET=1."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from listing import kernel, randn

from opinfo import T


@triton.jit
def add_kernel(x, y, out, count, BUG: tl.constexpr, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.load(x + places, places < count) + tl.load(y + places, places < count)
    tl.store(out + places, total, places <= count if BUG else places < count)


@kernel("stores one element past the end", torch.add, randn(4096, 4096))
def vector_add(bug):
    def forward(x, y):
        assert x.is_contiguous() and y.is_contiguous()
        out = torch.empty_like(x)
        add_kernel[(triton.cdiv(x.numel(), 1024),)](x, y, out, x.numel(), bug, 1024)
        return out

    return forward


@triton.jit
def softmax_kernel(x, out, stride, width, PADDING: tl.constexpr, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * stride + columns, columns < width, other=PADDING).to(tl.float32)
    weights = tl.exp(values - tl.max(values, 0))
    tl.store(out + row * width + columns, weights / tl.sum(weights, 0), columns < width)


@kernel("pads a row with 0", lambda x: x.softmax(-1), randn((16, 256)), (T("B", "N"),))
def row_softmax(bug):
    def forward(x):
        x, padding = x if x.stride(1) == 1 else x.contiguous(), 0.0 if bug else -float("inf")
        out = torch.empty(x.shape, dtype=x.dtype, device=x.device)
        softmax_kernel[(len(x),)](x, out, x.stride(0), x.shape[1], padding, triton.next_power_of_2(x.shape[1]))
        return out

    return forward


@triton.jit
def matmul_kernel(a, b, c, M, N, K, a_m, a_k, b_k, b_n, BUG: tl.constexpr, BLOCK: tl.constexpr):
    across = tl.cdiv(M if BUG else N, BLOCK)
    rows = tl.program_id(0) // across * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(0) % across * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, K, BLOCK):
        inner = start + tl.arange(0, BLOCK)
        left = tl.load(a + rows * a_m + inner[None, :] * a_k, (rows < M) & (inner[None, :] < K), other=0.0)
        right = tl.load(b + inner[:, None] * b_k + columns * b_n, (inner[:, None] < K) & (columns < N), other=0.0)
        total += tl.dot(left, right, input_precision="ieee")
    tl.store(c + rows * N + columns, total, (rows < M) & (columns < N))


@kernel("finds its tile from M in place of N", torch.mm, randn((64, 64), (64, 64)), (T("M", "K"), T("K", "N")))
def blocked_matmul(bug):
    def forward(a, b):
        (m, k), n = a.shape, b.shape[1]
        c = a.new_empty(m, n)
        matmul_kernel[(triton.cdiv(m, 32) * triton.cdiv(n, 32),)](a, b, c, m, n, k, *a.stride(), *b.stride(), bug, 32)
        return c

    return forward


@triton.jit
def norm_forward(x, weight, bias, out, means, scales, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    inside = columns < width
    values = tl.load(x + row * width + columns, inside, other=0.0).to(tl.float32)
    mean = tl.sum(values, 0) / width
    centred = tl.where(inside, values - mean, 0.0)
    scale = 1 / tl.sqrt(tl.sum(centred * centred, 0) / width + 1e-5)
    tl.store(means + row, mean)
    tl.store(scales + row, scale)
    result = centred * scale * tl.load(weight + columns, inside) + tl.load(bias + columns, inside)
    tl.store(out + row * width + columns, result, inside)


@triton.jit
def norm_backward(grad, x, weight, means, scales, dx, partial_dw, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    inside, places, scale = columns < width, row * width + columns, tl.load(scales + row)
    normed = tl.where(inside, (tl.load(x + places, inside).to(tl.float32) - tl.load(means + row)) * scale, 0.0)
    incoming = tl.load(grad + places, inside, other=0.0).to(tl.float32)
    weighted = incoming * tl.load(weight + columns, inside, other=0.0)
    correction = (normed * tl.sum(normed * weighted, 0) + tl.sum(weighted, 0)) / width
    tl.store(dx + places, (weighted - correction) * scale, inside)
    tl.store(partial_dw + places, incoming * normed, inside)


@kernel(
    "assumes a contiguous incoming gradient",
    lambda x, weight, bias: F.layer_norm(x, x.shape[-1:], weight, bias),
    randn((8, 128), 128, 128),
)
def layer_norm(bug):
    class LayerNorm(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, weight, bias):
            x, weight, bias = x.contiguous(), weight.contiguous(), bias.contiguous()
            if (block := triton.next_power_of_2(x.shape[1])) > 16384:
                raise RuntimeError("a row must fit in 64 KB")
            out, (means, scales) = torch.empty_like(x), torch.empty(2, len(x), device=x.device)
            norm_forward[(len(x),)](x, weight, bias, out, means, scales, x.shape[1], block)
            ctx.save_for_backward(x, weight, means, scales)
            return out

        @staticmethod
        def backward(ctx, grad):
            x = ctx.saved_tensors[0]
            grad, block = grad if bug else grad.contiguous(), triton.next_power_of_2(x.shape[1])
            dx, partial_dw = torch.empty_like(x), torch.empty_like(x, dtype=torch.float32)
            norm_backward[(len(x),)](grad, *ctx.saved_tensors, dx, partial_dw, x.shape[1], block)
            return dx, partial_dw.sum(0).to(x.dtype), grad.sum(0)

    return LayerNorm


@triton.jit
def mean_kernel(x, out, width, TOTAL: tl.constexpr, BLOCK: tl.constexpr):
    row, totals = tl.program_id(0), tl.zeros((BLOCK,), TOTAL)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        totals += tl.load(x + row * width + columns, columns < width, other=0.0)
    tl.store(out + row, tl.sum(totals.to(tl.float32), 0) / width)


@kernel("accumulates in float16", lambda x: x.mean(1), randn((8, 1024)))
def row_mean(bug):
    def forward(x):
        out, total = x.new_empty(len(x)), tl.float16 if bug and x.dtype == torch.float16 else tl.float32
        mean_kernel[(len(x),)](x.contiguous(), out, x.shape[1], total, 128)
        return out

    return forward
