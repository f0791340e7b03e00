import torch
import transformers

from torchcdk.reference.library import FROM_FILES, Json, Library, NoAnswer

_WINDOW, _LONGEST_ANSWER = 384, 15


class QuestionAnswering(Library):
    """transformers no longer has a pipeline for it, so these are that pipeline's steps."""

    def load(self) -> None:
        self._model = self.pretrained(transformers.AutoModelForQuestionAnswering)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(
            self.model_folder, **FROM_FILES
        )
        self.prepare_tokenizer(self._tokenizer)

    def reply(self, request: Json) -> Json:
        question, context = self.text(request), request["context"]
        # XLNet and its like were trained with the context first.
        part = int(self._tokenizer.padding_side == "right")
        inputs = self._tokenizer(*(question, context)[:: 1 if part else -1], return_tensors="pt")
        owners = inputs.sequence_ids()
        if len(owners) > min(self._tokenizer.model_max_length, _WINDOW):
            raise NoAnswer
        result = self._model(**inputs)
        inside = torch.tensor([owner == part for owner in owners])
        counted = inside.index_fill(0, torch.tensor(0), value=True)
        starts, ends = (
            logits[0].masked_fill(~counted, -torch.inf).softmax(0) * inside
            for logits in (result.start_logits, result.end_logits)
        )
        scores = torch.outer(starts, ends).triu().tril(_LONGEST_ANSWER - 1)
        first, last = (
            inputs.word_to_chars(0, inputs.token_to_word(token), sequence_index=part)
            for token in divmod(int(scores.argmax()), len(owners))
        )
        return {
            "answer": context[first.start : last.end],
            "score": float(scores.max()),
            "start": first.start,
            "end": last.end,
        }


LIBRARY = QuestionAnswering
