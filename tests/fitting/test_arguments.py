from types import SimpleNamespace

import pytest

from torchcdk.errors import Misfit
from torchcdk.fitting.arguments import bind
from torchcdk.spec import Input


def given(name):
    """Such as `price`, `price>x` for an `argument`, or `text`."""
    name, _, argument = name.partition(">")
    encoding = "text" if name.startswith("text") else "list"
    return Input(name=name, encoding=encoding, type="long", shape=(1,), argument=argument or None)


def binding(inputs, arguments):
    """An argument that ends in `?` has a default."""
    formals = [SimpleNamespace(name=a.rstrip("?"), optional="?" in a) for a in arguments.split()]
    return bind([given(name) for name in inputs.split()], formals)


@pytest.mark.parametrize(
    ("inputs", "arguments", "expected"),
    [
        ("b a", "a b", "a b"),
        ("B A", "a.1 b.1", "A B"),
        ("p q", "x y", "p q"),
        ("p>y q", "x y", "q p"),
        ("a c", "a b? c?", "a - c"),
        ("data", "x data?", "data"),
        ("text", "ids", "ids"),
        ("text", "ids mask", "ids mask"),
        ("text", "x y z?", "ids mask"),
        ("text", "x y z", "ids mask types"),
        ("text", "input_ids token_type_ids? attention_mask?", "ids types mask"),
        ("text", "attention_mask input_ids", "mask ids"),
        ("text", "input_ids position_ids? attention_mask?", "ids - mask"),
        ("text", "input_ids attention_mask position_ids", "ids mask places"),
        ("text", "ids mask pos", "ids mask places"),
        ("text", "ids types", "ids types"),
        ("text", "input_ids labels?", "ids"),
        ("text", "input_ids lengths?", "ids"),
        ("text", "input_ids segment_ids input_mask", "ids types mask"),
        ("text age", "age input_ids attention_mask", "age ids mask"),
        ("text age", "x y z", "ids mask age"),
        ("age text", "x tokens mask", "age ids mask"),
        ("age text", "tokens mask age", "ids mask age"),
        ("text feature_mask", "x feature_mask", "ids feature_mask"),
        ("text", "input_ids attn?", "ids mask"),
        ("text", "input_ids padding_mask", "ids mask"),
        ("text", "ids src_key_padding_mask?", "ids"),
        ("text text2", "a b c d", "ids mask ids2 mask2"),
        ("text text2", "a b", "ids ids2"),
        ("text text2", "a b c d e f", "ids mask types ids2 mask2 types2"),
        ("text text2", "q_ids d_ids q_mask d_mask", "ids ids2 mask mask2"),
        ("text>d_ids text2", "q_ids d_ids q_mask d_mask", "ids2 ids mask2 mask"),
    ],
)
def test_each_input_reaches_its_argument(inputs, arguments, expected):
    names = [given(name).name for name in inputs.split()]
    parts = {"input_ids": "ids", "attention_mask": "mask", "token_type_ids": "types"}
    parts["position_ids"] = "places"
    assignments = {
        r.position: names[r.input].replace("text", parts.get(r.part, ""))
        for r in binding(inputs, arguments).assignments
    }
    assert " ".join(assignments.get(n, "-") for n in range(max(assignments) + 1)) == expected


@pytest.mark.parametrize(
    ("inputs", "arguments"),
    [
        ("weight cost", "price weight"),
        ("weight price vat", "price weight tax"),
        ("weight_kg price_eur", "price weight"),
        ("weightKg unitPrice", "unit_price weight_kg"),
        ("weights prices", "price weight"),
        ("p weight", "x bias? weight?"),
    ],
)
def test_names_that_contradict_the_order_are_a_doubt(inputs, arguments):
    doubt = binding(inputs, arguments).doubts[0]
    assert doubt.name == "argument_order"
    assert doubt.message.startswith('"weight')


@pytest.mark.parametrize(
    ("inputs", "arguments"),
    [
        ("weight>price cost", "price weight"),
        ("price weight vat", "price weight tax"),
        ("input_a input_b", "input_0 input_1"),
        ("user item", "user_ids item_ids"),
        ("data", "x data?"),
        ("text", "ids mask"),
    ],
)
def test_names_that_agree_or_say_nothing_are_none(inputs, arguments):
    assert not binding(inputs, arguments).doubts


@pytest.mark.parametrize(
    ("inputs", "arguments", "message"),
    [
        ("p>z", "x y?", "`argument: z` is none of the model's arguments, which are x, y"),
        ("p>x q>x", "x y", "Two inputs have"),
        ("p", "x y", "Nothing goes to y"),
        ("text", "input_ids attention_mask labels", "Nothing goes to labels"),
    ],
)
def test_what_cannot_be_bound_is_refused(inputs, arguments, message):
    with pytest.raises(Misfit, match=message):
        binding(inputs, arguments)
