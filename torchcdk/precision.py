"""The values of `quantize`, and how far each may move an answer."""

from typing import Literal

Precision = Literal["int16", "none", "int8"]

LIMITS: dict[Precision, float] = {"none": 0.001, "int16": 0.005, "int8": 0.05}
"""On a probability, or on another float over its size. int8's is on the mean, not on the worst."""
