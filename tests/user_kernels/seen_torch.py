"""Tiled kernels in plain torch, with which `opinfo.check` was developed."""

import math

import torch
import torch.nn.functional as F
from listing import kernel, randn, tiles
from torch import nn

from opinfo import T


def rms_norm(x, weight, eps=1e-6):
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype) * weight


@kernel("reads only the first 1,024 columns for the mean", rms_norm, randn((8, 512), 512), (T("B", "N"), T("N")))
def tiled_rms_norm(bug):
    def forward(x, weight):
        total = torch.zeros(len(x), 1)
        for columns in tiles(min(x.shape[1], 1024) if bug else x.shape[1], 256):
            total += x[:, columns].float().square().sum(1, keepdim=True)
        return (x.float() / torch.sqrt(total / x.shape[1] + 1e-6) * weight.float()).to(x.dtype)

    return forward


@kernel("backward is wrong in bfloat16 only", lambda a, b: F.silu(a) * b, randn((16, 256), (16, 256)))
def swiglu(bug):
    class SwiGlu(torch.autograd.Function):
        @staticmethod
        def forward(ctx, a, b):
            ctx.save_for_backward(a, b)
            return (a.float() * torch.sigmoid(a.float())).to(a.dtype) * b

        @staticmethod
        def backward(ctx, grad):
            a, b, g = (each.float() for each in (*ctx.saved_tensors, grad))
            gate = torch.sigmoid(a)
            slope = gate if bug and grad.dtype == torch.bfloat16 else gate * (1 + a * (1 - gate))
            return (g * b * slope).to(grad.dtype), (g * a * gate).to(grad.dtype)

    return SwiGlu


@kernel("adds its tiles in the input's dtype", torch.matmul, randn((64, 128), (128, 32)), (T("M", "K"), T("K", "N")))
def tiled_matmul(bug):
    def forward(a, b):
        out = torch.empty(len(a), b.shape[1], dtype=a.dtype)
        for rows in tiles(len(a), 64):
            total = torch.zeros_like(out[rows], dtype=a.dtype if bug else torch.float32)
            for inner in tiles(len(b), 32):
                total += (a[rows, inner].float() @ b[inner].float()).to(total.dtype)
            out[rows] = total
        return out

    return forward


@kernel("takes the variance as E[x^2] - E[x]^2", nn.LayerNorm(64), randn((4, 16, 64)))
def layer_norm_module(bug):
    class FusedLayerNorm(nn.Module):
        def __init__(self):
            super().__init__()
            self.gamma, self.beta = nn.Parameter(torch.ones(64)), nn.Parameter(torch.zeros(64))

        def forward(self, x):
            wide, mean = x.float(), x.float().mean(-1, keepdim=True)
            squares = wide.square() - mean.square() if bug else (wide - mean).square()
            scale = torch.rsqrt(squares.mean(-1, keepdim=True) + 1e-5)
            return ((wide - mean) * scale * self.gamma + self.beta).to(x.dtype)

    return FusedLayerNorm()


def labelled_logits():
    labels = torch.randint(100, (32,))
    labels[3] = -100
    return torch.randn(32, 100), labels


@kernel("gives ignored rows a gradient", lambda x, y: F.cross_entropy(x, y, reduction="none"), labelled_logits)
def cross_entropy(bug):
    class CrossEntropy(torch.autograd.Function):
        @staticmethod
        def forward(ctx, logits, labels):
            total = logits.float().logsumexp(1)
            ctx.save_for_backward(logits, labels, total)
            picked = logits.gather(1, labels.clamp(min=0)[:, None])[:, 0]
            return ((total - picked) * (labels != -100)).to(logits.dtype)

        @staticmethod
        def backward(ctx, grad):
            logits, labels, total = ctx.saved_tensors
            slope = (logits - total[:, None]).exp() - (torch.arange(logits.shape[1]) == labels[:, None]).float()
            return (slope * (grad if bug else grad * (labels != -100))[:, None]).to(logits.dtype), None

    return CrossEntropy


@kernel(
    "does not rescale the running sum of values",
    F.scaled_dot_product_attention,
    randn(*[(2, 4, 32, 16)] * 3),
    (T("B", "H", "S", "D"),) * 3,
    is_causal=True,
)
def flash_attention(bug):
    def forward(q, k, v, is_causal=False):
        assert q.shape[-1] in (16, 32, 64, 128), "unsupported head size"
        places = torch.arange(q.shape[2])
        top, total, out = torch.full((*q.shape[:3], 1), -math.inf), 0, 0
        for keys in tiles(k.shape[2], 64):
            scores = q.float() @ k[:, :, keys].float().mT * q.shape[-1] ** -0.5
            scores = scores.masked_fill(is_causal & (places[keys] > places[:, None]), -math.inf)
            higher = torch.maximum(top, scores.amax(-1, keepdim=True))
            weights, shrink = (scores - higher).exp(), (top - higher).exp()
            total, top = total * shrink + weights.sum(-1, keepdim=True), higher
            out = out * (1 if bug else shrink) + weights.to(v.dtype).float() @ v[:, :, keys].float()
        return (out / total).to(q.dtype)

    return forward


def rotary(x, cos, sin):
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def rotary_example():
    angles = torch.arange(24)[:, None] * 10000 ** -torch.linspace(0, 1, 32)
    return torch.randn(2, 24, 64), angles.cos(), angles.sin()


@kernel("reads x as if it were contiguous", rotary, rotary_example)
def rope(bug):
    class Rope(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, cos, sin):
            ctx.save_for_backward(cos, sin)
            x = x.as_strided(x.shape, torch.empty(x.shape).stride()) if bug else x
            return rotary(x.float(), cos.float(), sin.float()).to(x.dtype)

        @staticmethod
        def backward(ctx, grad):
            cos, sin = ctx.saved_tensors
            return rotary(grad.float(), cos.float(), -sin.float()).to(grad.dtype), None, None

    return Rope


def quantize(x):
    scale = x.float().abs().amax(-1, keepdim=True).clamp(min=1e-8) / 127
    return (x.float() / scale).round().to(torch.int8), scale


@kernel("leaves the last, partial tile out of the maximum", quantize, randn((8, 256)))
def int8_quantize(bug):
    def forward(x):
        top = torch.full((len(x), 1), 1e-8)
        for columns in tiles(max(x.shape[1] // 128 * 128, min(x.shape[1], 128)) if bug else x.shape[1], 128):
            top = torch.maximum(top, x[:, columns].abs().amax(1, keepdim=True))
        return (x * (127 / top)).round().clamp(-127, 127).to(torch.int8), top / 127

    return forward


@kernel("overwrites its input", lambda x, bias: F.gelu(x + bias, approximate="tanh"), randn((8, 128), 128))
def bias_gelu_operator(bug):
    @torch.library.custom_op(f"seen::bias_gelu_{int(bug)}", mutates_args=())
    def bias_gelu(x: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        y = x.float().add_(bias) if bug else x.float() + bias
        return (y * torch.sigmoid(1.5957691216057308 * (y + 0.044715 * y**3))).to(x.dtype).contiguous()

    bias_gelu.register_fake(lambda x, bias: x.new_empty(x.shape))
    return bias_gelu
