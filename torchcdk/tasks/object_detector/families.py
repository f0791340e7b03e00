"""Tells a detector's family from its outputs, and reads them as that family's own code does."""

from dataclasses import dataclass

import torch
from torch import Tensor

from torchcdk.errors import Misfit
from torchcdk.reference.tensors import Outputs, describe

_TITLES = {
    "torchvision": "torchvision's: lists of boxes, labels and scores",
    "detr": 'DETR\'s: a softmax for each query, whose last class is "no object"',
    "detr_sigmoid": "DETR's, with a sigmoid for each class of each query",
    "yolo": "YOLO's: a box and class scores for each anchor",
    "yolo_objectness": "YOLOv5's: a box, an objectness and class scores for each anchor",
    "yolo_final": "YOLO's, with the suppression done: rows of a box, a score and a class",
}
_MOST_FINAL_ROWS = 1000
_RARE_LOGIT = -2


@dataclass(frozen=True)
class Family:
    name: str
    roles: dict[str, str]
    """The output that holds the `boxes`, and where they are apart the `scores` and `labels`."""
    classes: int = 0
    """If the outputs show how many there are."""
    is_guessed: bool = False
    """Whether nothing showed which of DETR's two activations the model was trained with."""

    @property
    def title(self) -> str:
        return _TITLES[self.name]

    @property
    def suppression(self) -> tuple[float, int] | None:
        """The usual overlap and the most boxes, if the model leaves that step to its caller."""
        return {"yolo": (0.7, 300), "yolo_objectness": (0.45, 1000)}.get(self.name)

    def candidates(self, outputs: Outputs, rivals: int = 0) -> tuple[Tensor, Tensor, Tensor]:
        """Corners, scores and classes. DETR's corners are shares of the input, others' pixels.

        Scores and classes are [boxes, 1], or hold up to `rivals` more where a box takes the best of
        several classes.
        """
        boxes, scores, classes = self._read(outputs)
        if classes is not None:
            return boxes, scores[:, None], classes[:, None]
        ranked = scores.sort(dim=1, descending=True, stable=True)
        return boxes, ranked.values[:, : 1 + rivals], ranked.indices[:, : 1 + rivals]

    def _read(self, outputs: Outputs) -> tuple[Tensor, Tensor, Tensor | None]:
        """With no classes, each box has a score for every class."""
        boxes = outputs[self.roles["boxes"]].float()
        if self.name == "torchvision":
            scores, labels = (outputs[self.roles[role]].flatten() for role in ("scores", "labels"))
            return boxes.reshape(-1, 4), scores.float(), labels.long()
        if self.name == "yolo_final":
            rows = boxes[0][boxes[0, :, 4] != 0]
            return rows[:, :4], rows[:, 4], rows[:, 5].long()
        if self.suppression:
            rows = boxes[0].T if self.name == "yolo" else boxes[0]
            first = 4 if self.name == "yolo" else 5
            scores = rows[:, first : first + self.classes] * (rows[:, 4:5] if first == 5 else 1)
            return _corners(rows[:, :4]), scores, None
        logits = outputs[self.roles["scores"]][0].float()
        if self.name == "detr":
            return _corners(boxes[0]), logits.softmax(1)[:, :-1], None
        queries, classes = logits.shape
        corners = _corners(boxes[0]).repeat_interleave(classes, 0)
        return corners, logits.sigmoid().flatten(), torch.arange(classes).repeat(queries)


def _corners(centred: Tensor) -> Tensor:
    centres, sizes = centred.chunk(2, 1)
    return torch.cat([centres - sizes / 2, centres + sizes / 2], 1)


def family_of(outputs: Outputs, label_count: int, activation: str | None) -> Family:
    """Raises Misfit."""
    family = _listed(outputs) or _queries(outputs, label_count, activation)
    family = family or _yolo(outputs, label_count)
    if family is None:
        raise Misfit(
            f"The model gives {describe(list(outputs.values()))}, which is no detector's that "
            "torchcdk knows. Those are torchvision's boxes, labels and scores; DETR's logits and "
            "boxes from 0 to 1; and YOLO's one tensor of decoded boxes with scores from 0 to 1."
        )
    return family


def _is_share(values: Tensor) -> bool:
    return bool(((values >= 0) & (values <= 1)).all())


def _is_whole(values: Tensor) -> bool:
    return bool((values == values.round()).all())


def _listed(outputs: Outputs) -> Family | None:
    for name, boxes in outputs.items():
        if boxes.shape[-1:] != (4,) or boxes.dim() not in (2, 3):
            continue
        lists = {key: one for key, one in outputs.items() if one.shape == boxes.shape[:-1]}
        labels = [key for key, one in lists.items() if not one.is_floating_point()]
        labels += [key for key in lists if "label" in key or "class" in key]
        scores = [key for key in lists if key not in labels]
        if labels and scores:
            return Family("torchvision", {"boxes": name, "labels": labels[0], "scores": scores[0]})
    return None


def _queries(outputs: Outputs, label_count: int, activation: str | None) -> Family | None:
    tables = {name: one for name, one in outputs.items() if one.dim() == 3}
    # With four logits the shapes are alike, and the boxes come second.
    boxes = [name for name, one in tables.items() if one.shape[2] == 4 and _is_share(one)][-1:]
    for name, logits in tables.items():
        if not boxes or name in boxes or logits.shape[:2] != tables[boxes[0]].shape[:2]:
            continue
        if _is_share(logits):
            raise Misfit(f'The output "{name}" is past its activation. Give the model\'s logits.')
        width = logits.shape[2]
        is_mostly_last = (logits.argmax(2) == width - 1).float().mean() > 0.5 and width > 1
        if activation:
            sigmoid = activation == "sigmoid"
        elif label_count:
            sigmoid = label_count == width and not (is_mostly_last and logits[..., -1].median() > 0)
        else:
            sigmoid = bool(logits.amax(2).median() < _RARE_LOGIT) or width == 1
        roles = {"boxes": boxes[0], "scores": name}
        is_guessed = not (activation or label_count or sigmoid or is_mostly_last)
        family = "detr_sigmoid" if sigmoid else "detr"
        return Family(family, roles, width - (not sigmoid), is_guessed)
    return None


def _yolo(outputs: Outputs, label_count: int) -> Family | None:
    """A model that also segments, or finds keypoints, has more values after the classes."""
    name, tensor = next(((n, one) for n, one in outputs.items() if one.dim() == 3), ("", None))
    if tensor is None or not tensor.is_floating_point():
        return None
    table, roles = tensor[0].float(), {"boxes": name}
    height, width = table.shape
    # YOLOv5 with one class has six columns too, and may score that class 1 at every anchor.
    is_listed = height <= _MOST_FINAL_ROWS or (width == 6 and not (table[:, 5] == 1).all())
    is_final = width >= 6 and is_listed and _is_whole(table[:, 5])
    if is_final and _is_share(table[:, 4]):
        return Family("yolo_final", roles)
    layouts = [("yolo", table.T, 4), ("yolo_objectness", table, 5)]
    for family, rows, first in layouts if height <= width else layouts[::-1]:
        classes = rows.shape[1] - first
        if not _is_share(rows[:, 4:]):
            classes = label_count if label_count < classes else 0
        # YOLO26 has nothing that keeps a box's width above zero where there is no object.
        if classes > 0 and _is_share(rows[:, 4 : first + classes]) and (rows[:, 2:4] > 0).any():
            return Family(family, roles, classes)
    return None
