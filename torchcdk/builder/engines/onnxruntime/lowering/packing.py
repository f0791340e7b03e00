"""Rounds weights, and lays them out as the kernels read them."""

from dataclasses import dataclass

import numpy as np

COLUMN_LENGTH = 65500
PANEL_WIDTH = 16
"""These two are those of `kernels.h`."""


@dataclass(frozen=True)
class Packing:
    dtype: type[np.signedinteger]
    longest_segment: int
    """Each segment has its own scale, so a shorter one is more exact, and a little slower."""

    def segment_length(self, width: int) -> int:
        count = -(-width // self.longest_segment)
        return _rounded_up(-(-width // count), 8 if count == 1 else 16)

    def panels(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From [group, column, tap, width] to the values and the steps of `kernels::Weights`."""
        _, columns, taps, width = weights.shape
        length = self.segment_length(width)
        padded = np.pad(
            weights, [(0, 0), (0, -columns % PANEL_WIDTH), (0, 0), (0, -width % length)]
        )
        segments = padded.reshape(-1, PANEL_WIDTH, taps, padded.shape[-1] // length, length)
        lengths = np.sqrt(np.einsum("...i,...i", segments, segments, dtype=np.float64))
        values, steps = self._rounded(segments, lengths[..., None] / COLUMN_LENGTH)
        pairs = values.reshape(*values.shape[:-1], -1, 2).transpose(0, 2, 3, 4, 1, 5)
        return pairs, steps[..., 0].transpose(0, 2, 3, 1)

    def table(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values, and a column of each row's step."""
        return self._rounded(rows, np.zeros(1))

    def _rounded(self, rows: np.ndarray, least_step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        largest = np.abs(rows).max(-1, keepdims=True).astype(np.float64)
        # A step that is too small for a normal float has too few digits to keep its bound.
        steps = np.maximum(largest / np.iinfo(self.dtype).max, least_step)
        steps = steps.clip(min=np.finfo(np.float32).tiny).astype(np.float32)
        values = np.rint(rows / steps).astype(self.dtype)
        # Arithmetic on so small a step is slow, and zeros need none.
        return values, np.where(values.any(-1, keepdims=True), steps, np.float32(0))


PACKINGS = {"int16": Packing(np.int16, 512), "int8": Packing(np.int8, 256)}


def _rounded_up(count: int, unit: int) -> int:
    return count + -count % unit
