"""The requests of the check, and the arithmetic of an output's error."""

import base64
import io
import json
import math

import pytest
import torch
from PIL import Image
from tokenizers import Tokenizer, pre_tokenizers
from tokenizers.models import WordPiece
from torch import nn

from tests.builder.study import models
from tests.support.layers import settings
from torchcdk.builder.study.parity import measure
from torchcdk.errors import BuildError
from torchcdk.reference.difference import difference
from torchcdk.reference.fit import ModelFit
from torchcdk.reference.generated import photo_file
from torchcdk.reference.samples import Preprocessor, Trial
from torchcdk.sources.opening import load_spec
from torchcdk.tasks.table_classifier.reference import TableReference
from torchcdk.tasks.tensors.reference import TensorsReference

NO_MODEL = ModelFit(input_count=1, feeds=())
REPLY = "\nreturn: {output: {type: double}}\nexamples: [example]"


def tensors(bench, field, content):
    bench.write("example", content if isinstance(content, bytes) else json.dumps(content))
    samples = TensorsReference(bench.spec(f"input: {field}{REPLY}"), NO_MODEL).examples()
    return [sample.given[0].tolist() for sample in samples]


@pytest.mark.parametrize(
    ("field", "content", "expected"),
    [
        ("{type: int, shape: [n, m]}", {"data": [1, 2], "n": 2, "m": 1}, [[[1], [2]]]),
        ("{type: int, shape: [n, m]}", {"data": [[1, 2]]}, [[[1, 2]]]),
        ("{name: x, type: int, shape: [-1, 2], divide: 2}", {"body": [1, 2]}, [[[0.5, 1]]]),
        ("{type: int, shape: [1]}", {"instances": [[1], {"data": [2]}]}, [[1], [2]]),
        ("{type: int, shape: [1]}", b'\xef\xbb\xbf{"data": [1]}\r\n{"data": [2]}\r\n', [[1], [2]]),
        ("{type: base64, shape: [2]}", {"data": "data:a/b;base64,_-8"}, [[255, 239]]),
        ("{type: int, columns: [a, b]}", {"data": {"b": 2, "a": 1}}, [[[1, 2]]]),
        (
            "{type: int, columns: [a, b]}",
            {"columns": ["B", "id", "a"], "data": [[2, "x", 1]]},
            [[[1, 2]]],
        ),
        (
            "{type: int, columns: [a, b]}",
            {"columns": ["b", "a"], "instances": [[2, 1]]},
            [[[1, 2]]],
        ),
    ],
)
def test_requests_are_read_as_the_handler_reads_them(bench, field, content, expected):
    assert tensors(bench, field, content) == expected


def test_a_photo_is_turned_upright_and_cropped(bench):
    image, file, exif = Image.new("L", (3, 1)), io.BytesIO(), Image.Exif()
    image.putdata([10, 20, 30])
    exif[0x0112] = 6
    image.save(file, "PNG", exif=exif)
    field = "{type: image, channels: 1, crop: [2, 1]}"
    request = {"data": base64.b64encode(file.getvalue()).decode()}
    assert tensors(bench, field, file.getvalue()) == [[[[[10], [20]]]]]
    assert tensors(bench, field, request) == [[[[[10], [20]]]]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"data": [1, 2, 3]}, r"has the shape \[3\], not \[1, 4\]"),
        ({"other": 1}, 'no field "data"'),
        (b"1,2,3,4", "must be a JSON object"),
    ],
)
def test_a_bad_example_is_named(bench, content, message):
    with pytest.raises(BuildError, match=f"The example example .*{message}"):
        tensors(bench, "{type: float, shape: [1, 4]}", content)


def test_one_example_is_checked_at_several_sizes(bench):
    bench.write("row.json", json.dumps({"data": [[1, 2, 3, 4]]}))
    layer = bench.build(
        settings("[batch, 4]", examples="[row.json]"), nn.Linear(4, 2), custom_handler=True
    )
    assert "3 input(s) of 3 size(s)" in layer.text
    layer = bench.build(settings("[batch, 4]", examples="[row.json]"), nn.Linear(4, 2))
    assert json.loads(layer.report.probe) == {"data": [[1, 2, 3, 4]]}


@pytest.mark.parametrize("engine", ["libtorch", "onnxruntime"])
def test_text_is_tokenized_and_checked_at_several_lengths(bench, engine):
    tokenizer = Tokenizer(WordPiece({"[UNK]": 0, "good": 1, "film": 2}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.save(str(bench.folder / "tokenizer.json"))
    bench.write("review.txt", "a good film")
    layer = bench.build(
        f"handler: text_classifier\ntokenizer: tokenizer.json\nengine: {engine}\n"
        "examples: [review.txt]\nquantize: none",
        models.Bag(),
        custom_handler=True,
    )
    assert "3 input(s) of 3 size(s)" in layer.text
    assert [one["shape"] for one in layer.manifest["inputs"]] == [[1, -1], [1, -1]]
    assert layer.manifest["rows_independent"]


@pytest.mark.parametrize(
    ("expected", "actual", "error"),
    [
        (0.5, 0.625, 0.25),
        (0.0, 1e-9, math.inf),
        (100.0, 125.0, 0.25),
        (math.nan, math.nan, 0),
        (math.inf, math.inf, 0),
        (math.nan, 1.0, math.inf),
        (1.0, math.nan, math.inf),
        (math.inf, -math.inf, math.inf),
    ],
)
def test_errors_are_over_the_outputs_size_and_nan_matches_only_nan(expected, actual, error):
    assert difference(torch.tensor([0, expected]), torch.tensor([0, actual])) == error


def error_of(spec, expected, actual):
    sample = Preprocessor(spec, NO_MODEL).sample([photo_file(Image.new("RGB", (8, 8)))])
    trials = [Trial(sample, {"0": torch.tensor(expected)})]
    return measure(spec, trials, [{"0": torch.tensor(actual)}], 1).worst_error


def test_a_classifier_is_compared_after_softmax_and_integers_by_share(bench):
    assert error_of(bench.spec("handler: image_classifier"), [[1.0, 2]], [[6.0, 7]]) == 0
    plain = bench.spec("input: {type: image}\nreturn: {output: {type: double}}")
    assert error_of(plain, [[1.0, 2]], [[6.0, 7]]) == 2.5
    assert error_of(plain, [1, 2, 3, 4], [1, 2, 3, 5]) == 0.25


def test_a_quote_left_open_in_a_long_table_is_reported(tmp_path):
    (file := tmp_path / "rows.csv").write_text('a,note\n1,"open\n' + "2,shut\n" * 20_000)
    keys = {"handler": "table_regressor", "input": {"columns": ["a"]}, "examples": str(file)}
    with pytest.raises(BuildError, match=r"The example rows\.csv is not a request"):
        TableReference(load_spec(keys), NO_MODEL).examples()
