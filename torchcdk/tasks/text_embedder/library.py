import transformers

from torchcdk.reference.library import FROM_FILES, Json, Library


class TextEmbedding(Library):
    """sentence-transformers, but for a class with layers that its AutoModel would leave out."""

    def load(self) -> None:
        self._whole = None
        if own := self._class_with_more_layers():
            self._whole = self.pretrained(own)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(self.folder, **FROM_FILES)
        else:
            self._encoder = self.encoder()
            self._tokenizer = self._encoder.tokenizer
        self.prepare_tokenizer(self._tokenizer)

    def reply(self, request: Json) -> Json:
        text = self.text(request)
        if self._whole:
            text = (self.prompt or "") + text
            inputs = self._tokenizer(text, truncation=True, return_tensors="pt")
            if hasattr(self._whole, "get_text_features"):
                found = self._whole.get_text_features(**inputs).pooler_output[0]
            else:
                found = self._whole(**inputs)[0][0]
            vector = found.mean(0) if found.dim() > 1 else found
        else:
            vector = self._encoder.encode(text, prompt=self.prompt, convert_to_tensor=True)
        return self.embedding(vector, has_own_length=self.has_modules)

    def _class_with_more_layers(self) -> type | None:
        own: type | None = None if self.has_modules else self.own_class()
        if own is None or own.__name__.startswith("DPR") or hasattr(own, "get_text_features"):
            return own  # these have no states to pool
        config = transformers.AutoConfig.from_pretrained(self.folder, **FROM_FILES)
        is_plain = transformers.MODEL_MAPPING.get(type(config), None) is own
        return None if is_plain or "pooling" in self.written else own


LIBRARY = TextEmbedding
