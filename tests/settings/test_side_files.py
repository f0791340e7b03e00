import json

import pytest

CLASSIFIER = "handler: image_classifier\nlabels: "


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("index_to_name.json", '{"1": "chien, é", "0": "cat"}'),
        ("index_to_name.json", '{"0": ["n01", "cat"], "1": ["n02", "chien, é"]}'),
        ("index_to_name.json", '{"object_type_names": ["cat", "chien, é"]}'),
        ("config.json", '{"id2label": {"0": "cat", "1": "chien, é"}, "layers": 6}'),
        ("labels.json", '["cat", "chien, é"]'.encode("utf-16")),
        ("labels.txt", '[\n "cat",\n "chien, é"\n]'),
        ("synset.txt", "cat\nchien, é"),
        ("synset.txt", "cat \r\nchien, é\r\n\r\n".encode("utf-8-sig")),
    ],
)
def test_label_forms(load, name, content):
    assert load(CLASSIFIER + name, {name: content}).labels == ("cat", "chien, é")


def test_labels_may_stand_in_the_settings(load):
    assert load(CLASSIFIER + '[no, "chien, é"]').labels == ("no", "chien, é")


def test_a_gap_is_named_by_its_index_and_brackets_are_text(load):
    assert load(CLASSIFIER + "l.json", {"l.json": '{"2": "c", "0": "a"}'}).labels == ("a", "1", "c")
    assert load(CLASSIFIER + "l.txt", {"l.txt": "[PAD]\nx\u2028y"}).labels == ("[PAD]", "x\u2028y")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("l.txt", "cat\n\ndog", "l.txt:2: the line is empty"),
        ("l.txt", "\n", "no labels"),
        ("l.txt", "a\ncaf\xe9".encode("cp1252"), "l.txt:2: this is not UTF-8"),
        ("l.txt", "a\nb".encode("utf-16-le"), "l.txt:1: this is not UTF-8"),
        ("l.json", '{\n"0": "cat",\n"1" "dog"}', "l.json:3: not valid JSON"),
        ("l.json", '{"cat": 0}', "'cat' is no class index"),
        ("l.json", '{"0": "cat", "0": "dog"}', "given twice"),
        ("l.json", '{"99999999999": "cat"}', "no class index"),
        ("l.json", '["cat", null]', "class 1 must be text"),
    ],
)
def test_unclear_labels_are_refused(refusal, name, content, cause):
    assert cause in refusal(CLASSIFIER + name, {name: content})


def signature(*shapes, key="data_shape"):
    inputs = [{"data_name": f"in{index}", key: shape} for index, shape in enumerate(shapes)]
    return {"signature.json": json.dumps({"inputs": inputs})}


@pytest.mark.parametrize("key", ["data_shape", "shape"])
def test_a_signature_gives_float_inputs(load, key):
    spec = load("signature: signature.json", signature([0, 3], [2, 0, 0], key=key))
    assert [(given.name, given.type, given.shape) for given in spec.inputs] == [
        ("in0", "float", (-1, 3)),
        ("in1", "float", (2, -1, -1)),
    ]
    assert [field.name for field in spec.outputs] == ["output"]


def test_keys_beside_a_signature_win(load):
    (given,) = load("signature: signature.json\ninput: {type: long}", signature([0, 3])).inputs
    assert (given.name, given.type, given.shape) == ("in0", "long", (-1, 3))


@pytest.mark.parametrize(
    ("text", "shapes", "cause"),
    [
        ("input: {type: int}", [[1], [1]], "has 2 inputs, but the settings give 1"),
        ("input: {shape: [3]}", [[0, 3]], "signature says [-1, 3]"),
        ("input: {shape: [1, 4]}", [[0, 3]], "would get [1, 4]"),
        ("handler: image_classifier", [[0, 3, 299, 299]], "`crop`"),
        ("", [[1, "x"]], "inputs[0] needs a `data_shape`"),
        ("", [], 'expected {"inputs"'),
    ],
)
def test_settings_must_fit_the_signature(refusal, text, shapes, cause):
    assert cause in refusal(f"signature: signature.json\n{text}", signature(*shapes))


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("torchserve/imagenet/index_to_name.json", 1000, "tench"),
        ("torchserve/text/index_to_name.json", 4, "World"),
        ("mms/alexnet/synset.txt", 1000, "n01440764 tench, Tinca tinca"),
    ],
)
def test_model_servers_own_labels(load, shared_data, name, count, first):
    labels = load(f"{CLASSIFIER}{shared_data / name}").labels
    assert (len(labels), labels[0]) == (count, first)


@pytest.mark.parametrize("name", ["alexnet", "noop-v0.1"])
def test_model_servers_own_signatures(load, shared_data, name):
    spec = load(f"signature: {shared_data / 'mms' / name / 'signature.json'}")
    assert spec.inputs[0].shape == (-1, 3, 224, 224)
