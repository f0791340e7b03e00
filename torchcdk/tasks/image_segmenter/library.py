from dataclasses import replace

import torch
import transformers
from torch import Tensor
from torch.nn import functional

from torchcdk.reference.library import Json, Library
from torchcdk.reference.photos import Placement, place
from torchcdk.tasks.image_segmenter.reference import as_png


class SemanticSegmentation(Library):
    """The steps of transformers' pipeline, which would then split the mask by its classes."""

    def load(self) -> None:
        self._model = self.pretrained(transformers.AutoModelForSemanticSegmentation)
        self._processor = self.image_processor()

    def reply(self, request: Json) -> Json:
        photo = self.photo(request)
        inputs = self._processor(photo, return_tensors="pt")
        result, at = self._model(**inputs), place(photo.size[::-1], self.spec.inputs[0])
        at = replace(at, input=tuple(inputs["pixel_values"].shape[2:]))
        if at.resized != at.input:
            result.logits = _of_the_photo(result.logits, at)
        if result.logits.shape[1] == 1:  # of one class, the library's best is always that class
            result.logits = functional.pad(result.logits, (0, 0, 0, 0, 1, 0))
        [mask] = self._processor.post_process_semantic_segmentation(result, [at.photo])
        names = dict(enumerate(self.labels)) | self._model.config.id2label
        indexes, counts = (column.tolist() for column in mask.unique(return_counts=True))
        return {
            "mask": as_png(mask.to(torch.uint16)),
            "classes": [
                {"index": index, "label": self.label(index, names), "share": count / mask.numel()}
                for index, count in sorted(zip(indexes, counts, strict=True), key=lambda p: -p[1])
            ],
        }


def _of_the_photo(logits: Tensor, at: Placement) -> Tensor:
    """The library would stretch the scores of a crop, or of padding, over the whole photo."""
    (tall, down), (wide, right) = (
        (resized / whole, (resized + 2 * start) / whole - 1)
        for resized, whole, start in zip(at.resized, at.input, at.corner, strict=True)
    )
    mapping = torch.tensor([[[wide, 0, right], [0, tall, down]]])
    grid = functional.affine_grid(mapping, [1, 1, *at.photo], align_corners=False)
    return functional.grid_sample(logits, grid, padding_mode="border", align_corners=False)


LIBRARY = SemanticSegmentation
