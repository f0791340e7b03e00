from collections.abc import Callable, Sequence

import torch

from torchcdk.errors import Misfit
from torchcdk.reference.base import Findings, Reference
from torchcdk.reference.probes import Expected
from torchcdk.reference.samples import Sample, Trial
from torchcdk.reference.tensors import Outputs, as_json, describe


class ImageEmbedderReference(Reference):
    def study(
        self, trials: Sequence[Trial], labels: Sequence[str], is_bounded: Callable[[str], bool]
    ) -> Findings:
        outputs = trials[0].outputs
        usable = {
            name: tensor
            for name, tensor in outputs.items()
            if tensor.is_floating_point() and 2 <= tensor.dim() <= 4 and len(tensor) == 1
        }
        if not usable:
            raise Misfit(
                "An embedding needs [1, features], [1, tokens, features] or [1, features, height, "
                f"width], but the model gives {describe(list(outputs.values()))}."
            )
        pooled = [name for name, one in usable.items() if one.numel() == one.shape[1]]
        named = [name for name in pooled if "pool" in name or "embed" in name]
        self._name = next(iter([*named, *pooled, *usable]))
        how = "as it is" if pooled else "averaged over its positions"
        if usable[self._name].dim() == 3 and self.spec.outputs[0].pooling == "cls":
            how = "at its first token"
        findings = Findings(notes={"states": self._name})
        findings.lines.append(f'The embedding is the output "{self._name}", {how}.')
        if self.spec.outputs[0].pooling == "cls" and usable[self._name].dim() != 3:
            findings.warnings.append("`pooling` has no effect: that output has no tokens.")
        return findings

    def reply(self, sample: Sample, rows: Sequence[Outputs]) -> list[Expected]:
        field, states = self.spec.outputs[0], rows[0][self._name].float().double()
        if states.dim() == 4:
            states = states.mean((2, 3))
        elif states.dim() == 3:
            states = states[:, 0] if field.pooling == "cls" else states.mean(1)
        if field.unit_length:
            states = torch.nn.functional.normalize(states)
        measure = "torchcdk.reference.distances:EMBEDDING"
        return [Expected(name=field.name, measure=measure, value=as_json(states[0]))]

    def sources(self, name: str, outputs: Outputs) -> list[str]:
        return [self._name]
