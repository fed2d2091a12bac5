"""Capture the calls of a ResNet-18 and of a small GPT-2, each through one training step.

python examples/capture_models.py tables
opinfo run --samples=tables --only-samples
"""

import sys
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as F

import opinfo


def conv_norm(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(conv_norm(inputs, outputs, 3, stride), nn.ReLU(), conv_norm(outputs, outputs, 3, 1))
        self.shortcut = nn.Identity() if stride == 1 else conv_norm(inputs, outputs, 1, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.body(x)
        y += self.shortcut(x)
        return F.relu(y, inplace=True)


def resnet18() -> nn.Module:
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = [conv_norm(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)]
    return nn.Sequential(*stem, *map(Residual, widths, widths[1:]), *head)


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        hidden = 4 * width
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU("tanh"), nn.Linear(hidden, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = (part.view(*x.shape[:2], self.heads, -1).transpose(1, 2) for part in self.qkv(x).chunk(3, dim=2))
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.merge(attended.transpose(1, 2).reshape(x.shape))
        return x + self.mlp(x)


class Gpt2(nn.Module):
    def __init__(self, vocabulary: int = 1000, width: int = 64, layers: int = 2) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(vocabulary, width), nn.Embedding(128, width)
        self.blocks = nn.Sequential(*(Block(width, heads=4) for _ in range(layers)), nn.LayerNorm(width))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        x = self.tokens(ids) + self.positions(torch.arange(ids.shape[1], device=ids.device))
        return F.linear(self.blocks(x), self.tokens.weight)


def main(folder: Path) -> None:
    resnet, images, labels = resnet18(), torch.randn(2, 3, 64, 64), torch.tensor([3, 141])
    gpt2, ids = Gpt2(), torch.randint(1000, (2, 17))
    with opinfo.capture(folder / "resnet18.py"):
        F.cross_entropy(resnet(images), labels).backward()
    with opinfo.capture(folder / "gpt2.py"):
        F.cross_entropy(gpt2(ids[:, :-1]).flatten(0, 1), ids[:, 1:].flatten()).backward()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
