"""Turns the user's model file into the files of a layer, and proves that they answer alike."""

import atexit
import gc
import os

# Threads that wait busily make a build several times slower where its cores are shared.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# Searching torch's own objects for garbage would take half of a small model's build.
gc.disable()
from torchcdk.builder.study.layer import build_layer, write_class_inputs  # noqa: E402

gc.freeze()
gc.enable()
atexit.register(gc.freeze)

__all__ = ["build_layer", "write_class_inputs"]
