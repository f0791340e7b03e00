from torch import nn

from torchcdk.reference.library import Json, Library


class CrossEncoding(Library):
    title = "CrossEncoder.predict"

    def load(self) -> None:
        from sentence_transformers import CrossEncoder  # slow to import

        self._model = self.sentence_model(CrossEncoder)
        self.prepare_tokenizer(self._model.tokenizer)

    def reply(self, request: Json) -> Json:
        scores = self._model.predict(
            [(self.text(request), text) for text in request["texts"]],
            batch_size=1,
            activation_fn=self._activation(request),
            prompt=self.prompt,
        ).tolist()
        order = sorted(range(len(scores)), key=lambda index: -scores[index])[: request.get("top_k")]
        return {"ranks": [{"index": index, "score": scores[index]} for index in order]}

    def _activation(self, request: Json) -> nn.Module | None:
        """None for its own. Where that gives logits, a reply's `score` is still their sigmoid."""
        written = "activation" in self.written and self.spec.outputs[0].activation
        if request.get("raw_scores") or written == "none":
            return nn.Identity()
        gives_logits = isinstance(self._model.activation_fn, nn.Identity)
        return nn.Sigmoid() if written or gives_logits else None


LIBRARY = CrossEncoding
