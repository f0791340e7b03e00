"""A reply's pictures, as torchvision's `save_image` would write them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from torchcdk.doubts import Doubt
from torchcdk.errors import Misfit
from torchcdk.reference.base import Findings, NoReply
from torchcdk.reference.photos import at_photo_size, crop_doubts, open_photo
from torchcdk.reference.probes import Expected
from torchcdk.reference.samples import Sample, Trial
from torchcdk.reference.tensors import Outputs, describe
from torchcdk.spec import Output
from torchcdk.tasks.image_maker.distance import as_expected
from torchcdk.tasks.tensors.reference import TensorsReference, selected, usable_outputs

_CHANNELS = (1, 3, 4)
_NARROWEST = 1e-5
_OVERSHOOT = 0.25  # of the range: a sharpened edge goes a little past it
_MOST_OUTSIDE = 0.05  # of the values
_FLAT = 0.01  # of the values' size: stretching less than this shows mostly their rounding


class PictureReference(TensorsReference):
    def study(
        self, trials: Sequence[Trial], labels: Sequence[str], is_bounded: Callable[[str], bool]
    ) -> Findings:
        found = super().study(trials, labels, is_bounded)
        for field in (field for field in self.spec.outputs if field.picture):
            usable = usable_outputs(field, trials)
            is_last = all(one.dim() > 2 and one.shape[-1] in _CHANNELS for _, one in usable)
            is_first = all(one.dim() < 3 or one.shape[-3] in _CHANNELS for _, one in usable)
            found.notes[f"layout of {field.name}"] = "nhwc" if is_last and not is_first else "nchw"
            try:
                self._planes(field, usable[0][1], usable[0][0].sample)
            except NoReply as problem:
                message = f'The reply field "{field.name}" does not fit the model: {problem}.'
                raise Misfit(message) from None
            found.doubts += (*self._range_doubts(field, usable), *self._crop_doubts(field, trials))
        return found

    def field_of(self, field: Output, sample: Sample, outputs: Outputs) -> Expected:
        if not (picture := field.picture):
            return super().field_of(field, sample, outputs)
        planes = self._planes(field, selected(field, outputs), sample)
        is_scaled = picture.at_photo_size or not picture.range
        if planes.isnan().any() or (is_scaled and planes.isinf().any()):
            raise NoReply("its picture holds NaN or infinity")
        if picture.at_photo_size:
            planes = torch.cat(list(at_photo_size(planes[None], self.placement(sample))), 1)
        if picture.order == "bgr" and len(planes) > 1:
            planes = torch.cat([planes[:3].flip(0), planes[3:]])

        black, white = picture.range or map(float, planes.aminmax())
        span = white - black if white < black else max(white - black, _NARROWEST)
        levels = ((planes - black) / span * 255).clamp(0, 255).permute(1, 2, 0).numpy()
        if picture.cutout:
            levels = np.concatenate([np.array(open_photo(sample.photo[1])), levels], -1)
        weight = 1 if picture.range else span / max(span, _FLAT * abs(black), _FLAT * abs(white))
        measure = f"{__package__}.distance:PICTURE"
        return Expected(name=field.name, measure=measure, value=as_expected(levels, weight))

    def _planes(self, field: Output, output: torch.Tensor, sample: Sample) -> torch.Tensor:
        """As `[channels, height, width]`."""
        assert field.picture
        planes = output.squeeze(0) if output.dim() == 4 else output
        planes = planes[None] if planes.dim() == 2 else planes
        if planes.dim() == 3 and self._found.notes[f"layout of {field.name}"] == "nhwc":
            planes = planes.permute(2, 0, 1)
        first = sample.given[0]
        holds_rows = (
            output.dim() == 3 and first.dim() not in (0, 1, 3) and len(output) == len(first) > 1
        )
        if planes.dim() != 3 or len(planes) not in _CHANNELS or holds_rows or not planes.numel():
            raise NoReply(
                "a picture needs [1, channels, height, width] with 1, 3 or 4 channels, but it has "
                f"{describe([output])}. Choose an output with `from`, or a part with `operations`"
            )
        if field.picture.cutout and len(planes) != 1:
            raise NoReply(f"`cutout` needs one channel, but it has {describe([output])}")
        return planes.float()

    def _range_doubts(
        self, field: Output, usable: Sequence[tuple[Trial, torch.Tensor]]
    ) -> Iterator[Doubt]:
        assert field.picture
        # Made-up photos are in the range of real ones, and made-up numbers may be far from it.
        takes_photos = all(one.encoding == "image" or not one.shape for one in self.spec.inputs)
        usual = _scalars(usable[0][0].sample)
        real = [one.float() for trial, one in usable if trial.sample.is_example]
        made = [
            one.float()
            for trial, one in usable
            if trial.sample.kind == "ordinary" and _scalars(trial.sample) == usual
        ]
        outputs = [one[one.isfinite()] for one in real or made if one.isfinite().any()]
        if not (field.picture.range and outputs):
            return
        low, high = sorted(field.picture.range)
        spare = (high - low) * _OVERSHOOT
        shares = [((one < low - spare) | (one > high + spare)).float().mean() for one in outputs]
        least, most = (
            min(float(one.min()) for one in outputs),
            max(float(one.max()) for one in outputs),
        )
        if (max if real or takes_photos else min)(map(float, shares)) > _MOST_OUTSIDE:
            effect = "much of the picture would be cut off at black or white"
        elif high - low > 16 and max(-least, most) <= 2:
            effect = "the picture would be nearly one colour"
        else:
            return
        yield Doubt(
            "picture_range",
            f'The values of "{field.name}" ran from {least:.3g} to {most:.3g}, but its `range` is '
            f"[{low:g}, {high:g}], so {effect}. Write the model's own, such as `[0, 255]` or "
            "`[-1, 1]`. Depth needs `range: auto`, and logits need `operations: sigmoid`.",
        )

    def _crop_doubts(self, field: Output, trials: Sequence[Trial]) -> Iterator[Doubt]:
        if field.picture and field.picture.at_photo_size:
            yield from crop_doubts(trials[0].sample.photo[0])


def _scalars(sample: Sample) -> list[float]:
    return [tensor.item() for tensor in sample.given if not tensor.dim()]
