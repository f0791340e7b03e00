import base64
from collections.abc import Callable, Sequence

import torch
from PIL import Image

from torchcdk.errors import Misfit
from torchcdk.reference.activation import are_probabilities
from torchcdk.reference.base import Findings, NoReply, Reference
from torchcdk.reference.generated import photo_file
from torchcdk.reference.photos import Placement, at_photo_size, crop_doubts
from torchcdk.reference.probes import Expected
from torchcdk.reference.samples import Sample, Trial
from torchcdk.reference.tensors import Outputs, describe

_YOLO_PROTOTYPES = 32


class SegmenterReference(Reference):
    def study(
        self, trials: Sequence[Trial], labels: Sequence[str], is_bounded: Callable[[str], bool]
    ) -> Findings:
        outputs = trials[0].outputs
        maps = [name for name, one in outputs.items() if one.dim() == 4 and one.is_floating_point()]
        if not maps or self.fit.feeds[0].channels_last:
            raise Misfit(
                "A segmenter takes its channels first, and gives scores as [1, classes, height, "
                f"width]. The model gives {describe(list(outputs.values()))}."
            )
        self._name = "out" if "out" in maps else maps[0]
        if _masks_objects(outputs[self._name], outputs):
            raise Misfit(
                f"The model gives {describe(list(outputs.values()))}, which are masks of single "
                "objects, and not a score for each class. For the boxes of a YOLO or a Mask R-CNN, "
                "use `handler: object_detector`. Else describe them with `input` and `return`."
            )
        scores = outputs[self._name][0]
        count = max(len(scores), 2)
        if len(labels) not in (0, count):
            raise Misfit(
                f"The mask has {count} classes, but there are {len(labels)} labels. Give `labels` "
                "one name for each class, the background included."
            )
        self._as_given = are_probabilities(scores.flatten(1).T, lambda: is_bounded(self._name))
        activation = "none" if self._as_given else "softmax"
        findings = Findings(notes={"scores": self._name, "activation": activation})
        findings.lines.append(f'The mask has {count} classes, from the output "{self._name}".')
        findings.doubts += crop_doubts(self.spec.inputs[0])
        return findings

    def reply(self, sample: Sample, rows: Sequence[Outputs]) -> list[Expected]:
        scores = rows[0][self._name].float()
        if not scores.isfinite().all():
            raise NoReply("its scores are NaN or infinite")
        if scores.shape[1] == 1:
            scores = torch.cat([1 - scores if self._as_given else scores * 0, scores], 1)
        best, margins = _best_classes(scores, self.placement(sample))
        unsure = margins <= self.leeway * (scores.max() - scores.min())
        value = {"mask": as_png(best.to(torch.uint16)), "unsure": as_png(unsure)}
        measure = f"{__package__}.distance:MASK"
        return [Expected(name="mask", fields=("mask", "classes"), measure=measure, value=value)]

    def sources(self, name: str, outputs: Outputs) -> list[str]:
        return [self._name]


def _masks_objects(maps: torch.Tensor, outputs: Outputs) -> bool:
    """As Mask R-CNN, YOLO and Mask2Former do, whose classes are in another output."""
    rows, count = maps.shape[:2]
    if rows != 1 or (count == 1 and any("boxes" in name for name in outputs)):
        return True
    tables = (one for one in outputs.values() if one.dim() == 3 and one.is_floating_point())
    return any(count in (_YOLO_PROTOTYPES, table.shape[1]) for table in tables)


def _best_classes(scores: torch.Tensor, at: Placement) -> tuple[torch.Tensor, torch.Tensor]:
    """For each pixel of the photo, with its lead over the next class."""
    classes, margins = [], []
    for rows in at_photo_size(scores, at):
        top = rows.topk(2, 0)
        classes.append(top.indices[0])
        margins.append(top.values[0] - top.values[1])
    return torch.cat(classes), torch.cat(margins)


def as_png(levels: torch.Tensor) -> str:
    return base64.b64encode(photo_file(Image.fromarray(levels.numpy()))).decode()
