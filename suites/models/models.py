"""Three small models. `rms_norm` has a path of its own under torch.compile, as many kernels do."""

import torch
from torch import nn


def rms_norm(x):
    if torch.compiler.is_compiling():
        return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-5)
    return nn.functional.rms_norm(x, x.shape[-1:], eps=1e-5)


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 256))
        self.shape = (256,)

    def forward(self, x):
        return x + self.layers(x)


class ConvNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(16, 8, 3)
        )
        self.shape = (3, 16, 16)

    def forward(self, x):
        return self.layers(x).mean((2, 3))


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.projection = nn.Linear(64, 3 * 64)
        self.shape = (32, 64)

    def forward(self, x):
        query, key, value = self.projection(rms_norm(x)).chunk(3, dim=-1)
        return x + nn.functional.scaled_dot_product_attention(query, key, value)


MODELS = {model.__name__: model for model in (Mlp, ConvNet, Attention)}
