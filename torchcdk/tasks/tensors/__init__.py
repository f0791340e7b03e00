"""Tensors in and out, as `input` and `return` describe them."""

from torchcdk.tasks.task import Task

TASK = Task()
