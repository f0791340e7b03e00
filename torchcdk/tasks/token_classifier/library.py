from torchcdk.reference.library import Json, Library, NoAnswer


class TokenClassification(Library):
    def load(self) -> None:
        strategy = self.spec.task_keys["aggregation"]
        self._run = self.pipeline("token-classification", aggregation_strategy=strategy)
        self.prepare_tokenizer(self._run.tokenizer)
        if "labels" in self.written:
            self._run.model.config.id2label = dict(enumerate(self.labels))

    def reply(self, request: Json) -> Json:
        text, tokenizer = self.text(request), self._run.tokenizer
        if len(tokenizer.encode(text)) > tokenizer.model_max_length:
            raise NoAnswer  # the pipeline would drop the rest
        return {
            "entities": [
                {
                    "label": one["entity_group"],
                    "score": float(one["score"]),
                    "text": text[one["start"] : one["end"]],
                    "start": one["start"],
                    "end": one["end"],
                }
                for one in self._run(text)
            ]
        }


LIBRARY = TokenClassification
