"""The model of the recorded replies. Its sums are exact on any CPU."""

import torch


def sums():
    model = torch.nn.Linear(3, 2)
    model.load_state_dict({"weight": torch.arange(6.0).view(2, 3) - 2, "bias": torch.ones(2) / 2})
    return model
