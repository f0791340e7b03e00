from torchcdk.reference.candidates import Choice
from torchcdk.reference.library import Json, Library


class BothHalves(Library):
    def load(self) -> None:
        self._run = self.pipeline(
            "zero-shot-image-classification", image_processor=self.image_processor()
        )
        self.title += " and its model's features"
        self.prepare_tokenizer(self._run.tokenizer)

    def reply(self, request: Json) -> Json:
        run, model = self._run, self._run.model
        choice = Choice.of(self.spec, request)
        if choice.labels and "text" not in request:
            found = run(
                self.photo(request),
                candidate_labels=list(choice.labels),
                hypothesis_template=choice.template,
            )
            return choice.reply({one["label"]: one["score"] for one in found})
        if "text" in request:
            inputs = run.tokenizer(request["text"], truncation=True)
            if "siglip" in model.config.model_type:  # as its documentation insists
                length = model.config.text_config.max_position_embeddings
                inputs = run.tokenizer.pad(inputs, padding="max_length", max_length=length)
            features = model.get_text_features(**inputs.convert_to_tensors("pt", True))
        else:
            inputs = run.image_processor(self.photo(request), return_tensors="pt")
            features = model.get_image_features(**inputs)
        return self.embedding(features.pooler_output[0], has_own_length=False)


LIBRARY = BothHalves
