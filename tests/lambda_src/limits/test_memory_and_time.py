"""No request passes the function's memory or its deadline, and the process lives."""

import json
from functools import cache

import pytest
import torch
from PIL import Image
from tokenizers import normalizers

from tests.lambda_src.handler.models import Swelling
from tests.lambda_src.inputs.image.files import save
from tests.lambda_src.limits.service import GOOD, REPLY, encoded, http_event
from tests.support.layers import Bench, settings
from tests.tasks.text_models import Classifier, Encoder, text_settings, tokenizer
from torchcdk.local import start_zips

pytestmark = pytest.mark.filterwarnings("ignore")
MEGABYTES = 512
ENGINES = pytest.mark.parametrize("engine", ["libtorch", "onnxruntime"])


class Slow(torch.nn.Module):
    """Takes as many steps as its input has values."""

    def forward(self, x):
        state = x[:, :1].unsqueeze(2).expand(-1, 300, 300)
        for _ in range(x.size(1)):
            state = (state @ state).tanh()
        return state.mean(1)[:, :1]


def start(checked, megabytes=MEGABYTES):
    return start_zips(*checked.zips, {"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(megabytes)})


def built(bench, model, engine):
    return bench.checked(settings("[1, -1]", reply="{output: {}}", engine=engine), model)


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    return cache(lambda engine: built(Bench(tmp_path_factory.mktemp(engine)), Slow(), engine))


@ENGINES
def test_a_batch_is_split_and_only_what_cannot_fit_alone_fails(bench, engine):
    batch = {"instances": [[1] * 3000] * 12 + [[1] * 20_000, [1]]}
    with start(built(bench, Swelling(), engine)) as function:
        # Quick small rows teach it that many values make a pass, which these do not bear out.
        assert not function.invoke({"instances": [[1] * 16] * 2000}).failed
        *fitting, too_large, last = function.invoke(batch, 120).json()["predictions"]
        assert function.peak_memory_bytes < MEGABYTES << 20
    assert [*fitting, last] == [{"output": [pytest.approx(0.84147, abs=0.01)]}] * 13
    assert too_large["error"]["type"] == "TooLarge"


@ENGINES
def test_the_answers_so_far_outlive_the_deadline(slow, engine):
    """The runtime ends a function that is late, so each reply here shows that it was in time."""
    endless = [1] * 200_000
    with start(slow(engine), 1769) as function:
        assert function.invoke({"data": [1]}).json() == {"output": [1]}
        many = function.invoke({"instances": [[1] * 100] * 2560}, 3).json()["predictions"]
        first, late = function.invoke({"instances": [[1], endless]}, 2).json()["predictions"]
        assert function.invoke({"data": endless}, 2).json()["errorType"] == "Timeout"
        assert function.invoke({"data": [1]}).json() == first == many[0]
    assert late["error"]["type"] == many[-1]["error"]["type"] == "Timeout"


def test_the_errors_of_many_late_items_are_written_in_time(slow):
    with start(slow("onnxruntime"), 1769) as function:
        many = function.invoke({"instances": [[1] * 9] * 100_000}, 3).json()["predictions"]
    assert many[0] == {"output": [1]}
    assert many[-1]["error"]["type"] == "Timeout"


def test_a_text_that_grows_as_it_is_normalized(bench):
    text, words = text_settings(bench, "text_classifier"), tokenizer()
    words.normalizer = normalizers.NFKC()
    words.save(str(bench.folder / "tokenizer.json"))
    request = json.dumps({"data": "\ufdfa" * 2_000_000}, ensure_ascii=False).encode()
    with start(bench.checked(text, Classifier()), 256) as function:
        assert function.invoke(request).json()["errorType"] == "TooLarge"
        assert not function.invoke({"data": "\ufdfa" * 1000}).failed
        assert function.peak_memory_bytes < 256 << 20


def test_many_small_records_count_against_the_memory(bench):
    model = Encoder(2)
    model.head.bias[1] = 100  # every token begins an entity
    bench.write("labels.txt", "O\nB-PLACE\n")
    checked = bench.checked(text_settings(bench, "token_classifier", labels="labels.txt"), model)
    with start(checked, 192) as function:
        for words in (250_000, 600_000):
            assert function.invoke({"data": "a " * words}).json()["errorType"] == "TooLarge"
        assert len(function.invoke({"data": "a " * 20_000}).json()["entities"]) == 20_000
        assert function.peak_memory_bytes < 192 << 20


class Patchwork(torch.nn.Module):
    """Neighbours have other classes, so each pixel of the mask weighs all 100."""

    def forward(self, x):
        return torch.eye(100)[:, :16].reshape(1, 100, 4, 4) + x.mean()


def test_a_large_photos_mask_stops_at_the_deadline(bench):
    small, large = (encoded(save(Image.new("1", (side, side)), "PNG")) for side in (8, 8000))
    checked = bench.checked("handler: image_segmenter\nengine: onnxruntime\n", Patchwork())
    with start(checked, 1769) as function:
        alone = function.invoke({"data": small}).json()
        first, late = function.invoke({"instances": [small, large]}, 2).json()["predictions"]
    assert (first, late["error"]["type"]) == (alone, "Timeout")


def test_a_long_query_is_read_once_for_all_its_texts(bench):
    """Read again for each, it would take a quarter of an hour."""
    model = Classifier(classes=1, positions=32)
    request = {"query": "good." * 500_000, "texts": ["a film"] * 10_000}
    with start(bench.checked(text_settings(bench, "text_reranker"), model)) as function:
        assert len(function.invoke(request).json()["ranks"]) == 10_000


@pytest.mark.parametrize("over_http", [False, True])
def test_one_good_item_among_60000_bad_ones_is_answered(workshop, package, over_http):
    batch = {"instances": [0] * 60_000 + [GOOD]}
    with workshop.start(package) as function:
        reply = function.invoke(http_event(batch) if over_http else batch).json()
    first, *others, good = (json.loads(reply["body"]) if over_http else reply)["predictions"]
    assert good == REPLY
    assert "several inputs" in first["error"]["message"] or "provided" in first["error"]["message"]
    assert {one["error"]["type"] for one in others} == {first["error"]["type"]}
