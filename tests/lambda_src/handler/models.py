"""One small model and its settings, so that one build serves most of these tests."""

import torch

TABLE = """
input: {name: row, type: float, shape: [-1, 3], columns: [a, b, c]}
return: [{name: scores, type: float, nested: true}]
"""


class Table(torch.nn.Module):
    def __init__(self, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.linear = torch.nn.Linear(3, 2)

    def forward(self, rows):
        return self.linear(rows).tanh()


def scores(model, rows):
    return model(torch.tensor(rows, dtype=torch.float32)).detach()


def assert_scores(reply, model, rows):
    torch.testing.assert_close(torch.tensor(reply["scores"]), scores(model, rows))


class Swelling(torch.nn.Module):
    """Takes 8 bytes for each pair of its inputs."""

    def forward(self, x):
        return (x.unsqueeze(1) * x.unsqueeze(2)).sin().mean(2).mean(1).unsqueeze(1)
