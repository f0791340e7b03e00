"""Tiny models, each with one trait that a build must cope with."""

import torch
from torch import Tensor, nn


def convolutional():
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.Conv2d(16, 16, 3),
        nn.ReLU(),
        nn.Dropout(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, 5),
    )
    model(torch.randn(4, 3, 8, 8))  # gives the batch norm statistics of its own
    return model


class Viewing(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3)

    def forward(self, x):
        return self.conv(x).view(x.size(0), -1)


class Structured(nn.Module):
    def forward(self, x, y) -> tuple[Tensor, dict[str, Tensor], list[Tensor]]:
        return x * 2, {"sum": x.sum(1) + y.sum(1), "best": x.argmax(1)}, [y + 1, y > 0]


class Listed(nn.Module):
    def forward(self, images: list[Tensor]):
        return [{"peak": image.max()} for image in images]


class Branching(nn.Module):
    def forward(self, x):
        return {"y": x + 1 if x.sum() > 0 else x - 1}


class Centring(nn.Module):
    def forward(self, x):
        return x - x.mean(0)


class Scaling(nn.Module):
    def forward(self, x):
        return x / x.abs().max()


class Transposing(nn.Module):
    def forward(self, x):
        return x.t()


class Noisy(nn.Module):
    def forward(self, x):
        return x * 2, x + torch.rand_like(x)


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        self.calls.add_(1)
        return x + self.calls


class Logarithm(nn.Module):
    def forward(self, x):
        return x.log_()


class Ignoring(nn.Module):
    def forward(self, unused, x):
        return x + 1


class Fourier(nn.Module):
    def forward(self, x):
        return torch.fft.rfft(x).abs()


class Bucketing(nn.Module):
    def forward(self, x):
        return x // 3


class Shuffling(nn.Module):
    """Divides sizes, as ShuffleNet does."""

    def forward(self, x):
        n, c, h, w = x.size()
        x = x.view(n, 2, c // 2, h, w).transpose(1, 2).reshape(n, c, h, w)
        return x.chunk(2, 1)[0][..., : -(-w // 4)]


class Repeating(nn.Module):
    def forward(self, x, times: int):
        return x * times


class Bag(nn.Module):
    """A text classifier."""

    def __init__(self, words=8, width=8):
        super().__init__()
        torch.manual_seed(0)
        self.table = nn.Embedding(words, width)
        self.head = nn.Linear(width, 2)

    def forward(self, ids, mask):
        return self.head((self.table(ids) * mask.unsqueeze(-1)).mean(1))
