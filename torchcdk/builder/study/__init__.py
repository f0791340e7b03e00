"""Turns the user's model file into the files of a layer, and proves that they answer alike."""

from torchcdk.builder.study.layer import build_layer, write_class_inputs

__all__ = ["build_layer", "write_class_inputs"]
