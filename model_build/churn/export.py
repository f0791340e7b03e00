"""Trains a small churn model on made-up customers, in about a second."""

import sys

import torch
from torch import nn

ROWS = 4000


def customers() -> tuple[torch.Tensor, torch.Tensor]:
    """Rows as torchlambda.yaml encodes them, and whether each customer left."""
    numbers = torch.randn(ROWS, 3)
    plan = nn.functional.one_hot(torch.randint(3, (ROWS,)))
    months, spend, tickets = numbers.T
    risk = -1.5 * months + 0.6 * spend + tickets + 1.2 * plan[:, 0] - 1.5
    return torch.cat([numbers, plan], 1), torch.bernoulli(risk.sigmoid())


def trained() -> nn.Module:
    torch.manual_seed(0)
    rows, left = customers()
    model = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 1))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(150):
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(model(rows)[:, 0], left).backward()
        optimizer.step()
    return model.eval()


if __name__ == "__main__":
    torch.jit.script(trained()).save(sys.argv[1])
