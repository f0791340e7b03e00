import re

import pytest
import torch

from tests.support.layers import onnx_file
from tests.tasks.text_models import Encoder, encoded, text_settings
from torchcdk.local import start_zips

TEXT = "a good film"


def test_the_padding_of_a_fixed_length_stays_out_of_the_mean(bench):
    inputs = tuple(torch.ones(1, 16, dtype=torch.long) for _ in range(3))
    file = onnx_file(bench, Encoder(), inputs, ["input_ids", "attention_mask", "token_type_ids"])
    reply = bench.checked(text_settings(bench, "text_embedder"), file).ask({"data": TEXT})
    mean = Encoder()(*encoded(TEXT))[0].mean(0)
    assert reply["embedding"] == pytest.approx((mean / mean.norm()).tolist(), abs=1e-6)


def test_int8_is_judged_by_its_cosine_on_neutral_texts(bench):
    checked = bench.checked(text_settings(bench, "text_embedder", quantize="int8"), Encoder())
    assert int(re.search(r"on (\d+) generated requests", checked.text)[1]) > 32
    assert 0 < checked.report.error < checked.report.limit == 0.02


@pytest.mark.slow
def test_the_stock_onnx_file_of_minilm_works_as_it_is(workshop):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    graph, words = (
        hf_hub_download("Xenova/all-MiniLM-L6-v2", name)
        for name in ("onnx/model.onnx", "tokenizer.json")
    )
    package = workshop.build(f"handler: text_embedder\nsource: {graph}\ntokenizer: {words}")
    with workshop.start(package) as function:
        reply = function.invoke({"data": TEXT}).json()
    tokenizer = Tokenizer.from_file(words)
    tokenizer.no_padding()
    ids = torch.tensor([tokenizer.encode(TEXT).ids]).numpy()
    feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    mean = torch.from_numpy(onnxruntime.InferenceSession(graph).run(None, feed)[0][0]).mean(0)
    assert reply["embedding"] == pytest.approx((mean / mean.norm()).tolist(), abs=3e-4)
    assert package.spec.quantize == "int16"
    assert not package.found.warnings + package.checked.warnings


def test_a_prompt_goes_before_the_text_and_the_length_may_be_kept(bench):
    text = text_settings(bench, "text_embedder", prompt='"the \\"bad\\" "', unit_length=False)
    prompted, plain = bench.checked(text, Encoder()).ask(
        {"data": TEXT}, {"data": TEXT, "parameters": {"prompt": "", "normalize": True}}
    )
    means = [Encoder()(*encoded(one))[0].mean(0) for one in (f'the "bad" {TEXT}', TEXT)]
    assert prompted["embedding"] == pytest.approx(means[0].tolist(), abs=1e-5)
    assert plain["embedding"] == pytest.approx((means[1] / means[1].norm()).tolist(), abs=1e-5)


class Unmasked(Encoder):
    def forward(self, input_ids, attention_mask, token_type_ids):
        states = self.words(input_ids)
        return states + states.amax(1, keepdim=True)


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("model", [Encoder(), Unmasked()], ids=["masked", "unmasked"])
def test_texts_of_mixed_lengths_get_their_own_answers(bench, model, threads):
    checked = bench.checked(text_settings(bench, "text_embedder"), model)
    padding = None if isinstance(model, Unmasked) else {"id": 3, "by_token": [True]}
    assert checked.layer.manifest["padding"] == padding
    texts = [f"{'a good ' * (n * 7 % 23)}{'film ' * (n % 3)}bad" for n in range(600)]
    with start_zips(*checked.zips, {"TORCHCDK_THREADS": threads}) as function:
        bad, *replies = function.invoke({"instances": [7, *texts]}).json()["predictions"]
    assert "error" in bad
    for text, reply in zip(texts, replies, strict=True):
        mean = model(*encoded(text))[0].mean(0)
        assert reply["embedding"] == pytest.approx((mean / mean.norm()).tolist(), abs=1e-5)
