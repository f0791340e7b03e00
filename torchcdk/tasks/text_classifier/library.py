from torchcdk.reference.library import ClassifierLibrary, Json


class TextClassification(ClassifierLibrary):
    def load(self) -> None:
        self.take_pipeline(self.pipeline("text-classification"))
        self.prepare_tokenizer(self.run.tokenizer)

    def reply(self, request: Json) -> Json:
        text = self.spec.inputs[0].prompt + self.text(request)  # the pipeline knows no prompts
        return self.ask({"text": text, "text_pair": request.get("pair")}, truncation=True)


LIBRARY = TextClassification
