"""Writes pretrained ResNet-18 as TorchScript to the path given as the first argument.

The weights are timm's (Ross Wightman, Apache-2.0), trained on ImageNet-1k. Their revision is
pinned, so once they are downloaded this opens no connection, and builds reuse what it wrote.
"""

import sys

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

REPOSITORY = "timm/resnet18.a1_in1k"
REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"


class Block(nn.Module):
    """Two convolutions and a shortcut around them. Attribute names follow the weights' keys."""

    def __init__(self, channels_in: int, channels: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels_in, channels, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(channels)
        self.conv2 = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(channels)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            self.downsample = nn.Sequential(
                nn.Conv2d(channels_in, channels, 1, stride, bias=False), nn.BatchNorm2d(channels)
            )

    def forward(self, features: Tensor) -> Tensor:
        hidden = torch.relu(self.bn1(self.conv1(features)))
        return torch.relu(self.bn2(self.conv2(hidden)) + self.downsample(features))


def stage(channels_in: int, channels: int, stride: int) -> nn.Sequential:
    return nn.Sequential(Block(channels_in, channels, stride), Block(channels, channels, 1))


class ResNet18(nn.Module):
    """Normalized images [batch, 3, height, width] of any size in, logits [batch, 1000] out."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = stage(64, 64, 1)
        self.layer2 = stage(64, 128, 2)
        self.layer3 = stage(128, 256, 2)
        self.layer4 = stage(256, 512, 2)
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.fc = nn.Linear(512, 1000)

    def forward(self, images: Tensor) -> Tensor:
        features = self.maxpool(torch.relu(self.bn1(self.conv1(images))))
        features = self.layer4(self.layer3(self.layer2(self.layer1(features))))
        logits: Tensor = self.fc(self.avgpool(features).flatten(1))
        return logits


def pretrained() -> nn.Module:
    model = ResNet18()
    weights = hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION)
    model.load_state_dict(load_file(weights))
    return model.eval()


if __name__ == "__main__":
    torch.jit.script(pretrained()).save(sys.argv[1])
