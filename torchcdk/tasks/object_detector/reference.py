import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import torch
from PIL import Image
from torch import Tensor

from torchcdk.doubts import Doubt
from torchcdk.errors import Misfit
from torchcdk.reference.base import Findings, NoReply, Reference
from torchcdk.reference.generated import photo_file
from torchcdk.reference.photos import Placement
from torchcdk.reference.probes import Expected
from torchcdk.reference.samples import Sample, Trial
from torchcdk.reference.tensors import Outputs
from torchcdk.tasks.object_detector.distance import leeway, overlaps
from torchcdk.tasks.object_detector.families import family_of

_MOST_CANDIDATES = 30_000
_SHAKES = 2
"""Each is also tried in reverse."""
_RIVALS = 2
"""How many other classes a box may get instead, by a near tie in int16."""


class DetectorReference(Reference):
    def more_requests(self) -> Iterator[Sample]:
        """Made-up photos seldom hold an object, so one request asks for the faintest too."""
        colours = torch.randint(256, (9, 14, 3), generator=torch.Generator()).byte()
        sample = self.sample([photo_file(Image.fromarray(colours.numpy()).resize((333, 250)))])
        request = json.dumps(json.loads(sample.request) | {"threshold": 0})
        yield replace(sample, written=request, label="a photo with `threshold` at 0")

    def study(
        self, trials: Sequence[Trial], labels: Sequence[str], is_bounded: Callable[[str], bool]
    ) -> Findings:
        outputs = trials[0].outputs
        self._family = family = family_of(outputs, len(labels), self.spec.outputs[0].activation)
        spare = family.name == "detr"  # a list of labels may end with "no object"
        if family.classes and len(labels) not in (0, family.classes, family.classes + spare):
            raise Misfit(
                f"The model's outputs are {family.title}. It has {family.classes} classes, but "
                f"there are {len(labels)} labels. Give `labels` one name for each class."
            )
        notes = {"family": family.name, "classes": str(family.classes), **family.roles}
        findings = Findings(notes=notes, lines=[f"The detector's outputs are {family.title}."])
        findings.doubts += (Doubt("detector_boxes", one) for one in self._doubts(trials))
        if self._is_detr and (given := self.spec.inputs[0]).pad:
            findings.lines.append(
                "Its boxes are read as shares of the padded size."
                if given.spans_padding
                else "Its boxes are read as shares of the photo, as transformers reads them. If it "
                "was trained on shares of the padded size, write `input.spans_padding: true`."
            )
        if self.spec.outputs[0].activation and not self._is_detr:
            findings.warnings.append("`activation` has no effect: the model gives its own scores.")
        if self.spec.task_keys["iou"] is not None and not family.suppression:
            findings.warnings.append("`iou` has no effect: the model chooses its own boxes.")
        return findings

    def _doubts(self, trials: Sequence[Trial]) -> Iterator[str]:
        if not self._is_detr:
            boxes = torch.cat([self._family.candidates(one.outputs)[0] for one in trials]).abs()
            if boxes.numel() and 0 < boxes.nan_to_num(0).max() < 2:
                yield (
                    "The model's boxes are taken for pixels, but all are under 2, as shares of the "
                    "photo are. Export it with its boxes multiplied by its input's size."
                )
            return
        if self.spec.assembly:
            return
        if "means" not in self.spec.written_steps:
            yield (
                "The model would get pixels from 0 to 1, and most of DETR's family were trained on "
                "others. Give its `normalize` and `input.resize`, or write `normalize: null`."
            )
        if self._family.is_guessed:
            yield (
                "Nothing shows whether the model's scores need DETR's softmax, or a sigmoid for "
                "each class. Give its `labels`, or write `activation: softmax` or `sigmoid`."
            )

    def reply(self, sample: Sample, rows: Sequence[Outputs]) -> list[Expected]:
        request = json.loads(sample.request)
        at = self.placement(sample)
        asked = request.get("threshold", request.get("parameters", {}).get("threshold"))
        threshold = self.spec.task_keys["threshold"] if asked is None else asked
        boxes, scores, classes = self._family.candidates(rows[0], _RIVALS if self._slack else 0)
        near = ~(scores + leeway(scores, self._slack) < threshold)[:, 0]
        boxes, scores, classes = boxes[near], scores[near], classes[near]
        if not (boxes.isfinite().all() and scores.isfinite().all()):
            raise NoReply("its scores or boxes are NaN or infinite")
        most = rows[0][self._family.roles["boxes"]].shape[1] if self._is_detr else _MOST_CANDIDATES

        # What stays when all the scores and the overlap are shaken is no near tie.
        chance = torch.Generator()
        shakes = [torch.ones(())]
        shakes += [torch.rand(scores.shape, generator=chance) * 2 - 1 for _ in range(_SHAKES)]
        choices = [
            self._chosen(boxes, scores, classes, shake, threshold, most)
            for shake in (torch.zeros(()), *shakes, *map(torch.neg, shakes))
        ]
        sure = set.intersection(*choices)
        could_win = scores + 2 * leeway(scores, self._slack) >= scores[:, :1]
        maybe = could_win.flatten() & (sure != set.union(*choices))
        corners = self._in_photo(boxes, at).repeat_interleave(scores.shape[1], 0)
        table = torch.cat([corners, scores.reshape(-1, 1), classes.reshape(-1, 1)], 1)
        value = {
            "sure": table[sorted(sure)].tolist(),
            "maybe": table[maybe].tolist(),
            "chose_itself": not (self._is_detr or self._family.suppression),
            "side": max(at.photo),
            "slack": self._slack,
        }
        return [Expected(name="detections", measure=f"{__package__}.distance:BOXES", value=value)]

    def sources(self, name: str, outputs: Outputs) -> list[str]:
        return list(self._family.roles.values())

    @property
    def _is_detr(self) -> bool:
        return self._family.name.startswith("detr")

    @property
    def _slack(self) -> float:
        return self.leeway if self.spec.quantize == "int16" else 0

    def _chosen(
        self, boxes: Tensor, scores: Tensor, classes: Tensor, shake: Tensor, least: float, most: int
    ) -> set[int]:
        """As places in the flattened scores."""
        best, ranks = (scores + shake * leeway(scores, self._slack)).max(1)
        wider = 0 if shake.dim() else float(shake) * self.leeway
        kept = self._kept(boxes, best, classes.gather(1, ranks[:, None])[:, 0], wider, least, most)
        return {box * scores.shape[1] + int(ranks[box]) for box in kept}

    def _kept(
        self, boxes: Tensor, scores: Tensor, classes: Tensor, wider: float, least: float, most: int
    ) -> Iterator[int]:
        order = scores.argsort(descending=True, stable=True)[:most]
        order = order[scores[order] >= least]
        if not self._family.suppression:
            yield from order.tolist()
            return
        usual, most = self._family.suppression
        iou = usual if self.spec.task_keys["iou"] is None else self.spec.task_keys["iou"]
        iou += wider
        for _ in range(most):
            if not len(order):
                return
            best, order = order[0], order[1:]
            yield int(best)
            covered = (overlaps(boxes[best], boxes[order]) > iou) & (
                classes[order] == classes[best]
            )
            order = order[~covered]

    def _in_photo(self, boxes: Tensor, at: Placement) -> Tensor:
        photo, resized, whole, corner = (
            torch.tensor(pair[::-1] * 2).double()
            for pair in (at.photo, at.resized, at.input, at.corner)
        )
        if self._is_detr:
            return (boxes * whole - corner) * photo / resized
        return ((boxes - corner) * photo / resized).clamp(photo * 0, photo)
