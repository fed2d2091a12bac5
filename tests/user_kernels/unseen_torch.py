"""Kernels that were written once `opinfo.check` was finished."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from listing import kernel, randn, tiles
from torch import nn

from opinfo import T


@kernel("carries only the previous tile's sum", lambda x: x.cumsum(-1), randn((4, 256)), (T("B", "N"),))
def chunked_cumsum(bug):
    def forward(x):
        out, carry = torch.empty(x.shape, dtype=x.dtype), torch.zeros(len(x), 1)
        for columns in tiles(x.shape[1], 128):
            local = x[:, columns].float().cumsum(1)
            out[:, columns] = local + carry
            carry = local[:, -1:] + (0 if bug else carry)
        return out

    return forward


@kernel("overflows on large inputs", F.softplus, randn(1024))
def numpy_softplus(bug):
    def forward(x):
        values = x.float().numpy()
        result = np.log1p(np.exp(values)) if bug else np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))
        return torch.from_numpy(result).to(x.dtype)

    return forward


def add_and_norm(x, residual, weight, eps):
    residual.add_(x)
    return (residual.float() * torch.rsqrt(residual.float().square().mean(-1, keepdim=True) + eps) * weight).to(x.dtype)


@kernel("adds eps after the square root", add_and_norm, randn((8, 256), (8, 256), 256), eps=1e-6)
def fused_add_rms_norm(bug):
    @torch.no_grad()
    def forward(x, residual, weight, eps):
        residual.copy_(total := x.float() + residual.float())
        squares = (total * total).sum(-1, keepdim=True) / x.shape[-1]
        return (total / (squares.sqrt() + eps if bug else (squares + eps).sqrt()) * weight).to(x.dtype)

    return forward


@kernel(
    "loses the gradient of a repeated index",
    lambda table, ids: F.embedding(ids, table),
    lambda: (torch.randn(1000, 32), torch.randperm(1000)[:16]),
    (T("V", "D"), T("B", dtype=torch.int64, low=0, high="V")),
)
def embedding(bug):
    class Embedding(torch.autograd.Function):
        @staticmethod
        def forward(ctx, table, ids):
            ctx.save_for_backward(ids)
            ctx.shape = table.shape
            return table[ids]

        @staticmethod
        def backward(ctx, grad):
            total = torch.zeros(ctx.shape).index_put_(ctx.saved_tensors, grad.float(), accumulate=not bug)
            return total.to(grad.dtype), None

    return Embedding


def masked_softmax(x, lengths):
    return x.float().masked_fill(torch.arange(x.shape[1]) >= lengths[:, None], -math.inf).softmax(1).to(x.dtype)


@kernel("masks with -100 in place of -inf", masked_softmax, lambda: (torch.randn(8, 64), torch.randint(1, 65, (8,))))
def softmax_of_lengths(bug):
    class Softmax(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, lengths):
            wide = torch.where(torch.arange(x.shape[1]) < lengths[:, None], x.float(), -100 if bug else -math.inf)
            weights = torch.exp2((wide - wide.amax(1, keepdim=True)) * math.log2(math.e))
            ctx.save_for_backward(out := (weights * weights.sum(1, keepdim=True).reciprocal()).to(x.dtype))
            return out

        @staticmethod
        def backward(ctx, grad):
            out = ctx.saved_tensors[0].float()
            return (out * (grad - (grad * out).sum(1, keepdim=True))).to(grad.dtype), None

    return Softmax


LINEAR = nn.Linear(32, 16)


@kernel("sums the bias's gradient over 256 rows at most", LINEAR, randn((64, 32)))
def linear_module(bug):
    class Linear(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, weight, bias):
            ctx.save_for_backward(x, weight)
            return (x.float() @ weight.float().T + bias).to(x.dtype)

        @staticmethod
        def backward(ctx, grad):
            (x, weight), wide = ctx.saved_tensors, grad.float()
            gradients = wide @ weight.float(), wide.T @ x.float(), wide[: 256 if bug else None].sum(0)
            return tuple(each.to(grad.dtype) for each in gradients)

    class FusedLinear(nn.Linear):
        def forward(self, x):
            return Linear.apply(x, self.weight, self.bias)

    fused = FusedLinear(32, 16)
    fused.load_state_dict(LINEAR.state_dict())
    return fused


def causal_conv(x, weight):
    return F.conv1d(F.pad(x, (3, 0)), weight[:, None], groups=x.shape[1])


@kernel("drops the halo between tiles", causal_conv, randn((2, 8, 128), (8, 4)), (T("B", "C", "L"), T("C", 4)))
def causal_conv1d(bug):
    def forward(x, weight):
        out, padded = x.new_empty(x.shape), F.pad(x.float(), (3, 0))
        for span in tiles(x.shape[2], 512):
            window = padded[..., span.start : span.stop + 3].clone()
            if bug:
                window[..., :3] = 0
            length = span.stop - span.start
            out[..., span] = sum(window[..., tap : tap + length] * weight[:, tap, None] for tap in range(4))
        return out

    return forward


@kernel("returns one buffer from every call", lambda x: tuple(torch.var_mean(x, 1, correction=0)), randn((8, 512)))
def welford(bug):
    buffers = {}

    def forward(x):
        count, mean, squares = 0, torch.zeros(len(x)), torch.zeros(len(x))
        for columns in tiles(x.shape[1], 256):
            tile = x[:, columns].float().detach()
            size, step = tile.shape[1], tile.mean(1) - mean
            squares += (tile - tile.mean(1, keepdim=True)).square().sum(1) + step**2 * count * size / (count + size)
            mean, count = mean + step * size / (count + size), count + size
        out = torch.empty(len(x), dtype=x.dtype)
        out = buffers.setdefault((len(x), x.dtype), out) if bug else out
        return out.copy_(squares / count), mean.to(x.dtype)

    return forward


@kernel("wraps its row offset at 2^15", lambda x: x.T.contiguous(), randn((64, 128)))
def transpose(bug):
    def forward(x):
        rows, columns = (torch.arange(size, dtype=torch.int16 if bug else torch.int64) for size in x.shape)
        return x.reshape(-1)[(rows * torch.tensor(x.shape[1]).to(rows.dtype) + columns[:, None]).long()]

    return forward
