from torchcdk.reference.candidates import Choice
from torchcdk.reference.library import Json, Library


class ZeroShotClassification(Library):
    def load(self) -> None:
        self._run = self.pipeline("zero-shot-classification")
        self.prepare_tokenizer(self._run.tokenizer)
        if "labels" in self.written:
            self._run.model.config.label2id = {label: n for n, label in enumerate(self.labels)}

    def reply(self, request: Json) -> Json:
        choice = Choice.of(self.spec, request)
        found = self._run(
            self.spec.inputs[0].prompt + self.text(request),  # the pipeline knows no prompts
            candidate_labels=list(choice.labels),
            hypothesis_template=choice.template,
            multi_label=request.get("multi_label", self.spec.task_keys["multi_label"]),
        )
        return choice.reply(dict(zip(found["labels"], found["scores"], strict=True)))


LIBRARY = ZeroShotClassification
