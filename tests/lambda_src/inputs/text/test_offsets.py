"""Offsets, words, pairs and token types against those of Hugging Face's `tokenizers`."""

import json
import struct

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, models, processors
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

from tests.lambda_src.inputs.text.probing import mixed_requests
from tests.lambda_src.inputs.text.published import PUBLISHED, charsmap, published
from tests.lambda_src.inputs.text.random_text import CHARACTERS, MARKS, random_texts
from tests.lambda_src.inputs.text.random_tokenizers import (
    ADDED,
    SPECIAL,
    random_tokenizer,
    spelling_tokenizer,
)


def whole(texts):
    return [(text, None, 100_000) for text in texts]


@pytest.mark.parametrize("repository", PUBLISHED)
def test_published_tokenizers(probe, repository):
    tokenizer = published(repository)
    added = [token["content"] for token in json.loads(tokenizer)["added_tokens"]]
    probe.assert_same(tokenizer, mixed_requests(random_texts(4, 200, added)))


def assert_same_when_trained(probe, seed):
    texts = random_texts(seed, 60, [*ADDED, *SPECIAL, "<0x41>"])
    probe.assert_same(random_tokenizer(seed), mixed_requests(texts))


@pytest.mark.parametrize("seed", range(40))
def test_trained_tokenizers(probe, seed):
    assert_same_when_trained(probe, seed)


@pytest.mark.slow
def test_many_trained_tokenizers(probe):
    for seed in range(40, 500):
        assert_same_when_trained(probe, seed)


def test_scores_that_tie_but_for_their_last_bit(probe):
    texts = [letter * count for letter in "aeo0.-!xз" for count in range(1, 40)]
    probe.assert_same(published("FacebookAI/xlm-roberta-base"), whole(texts))


def test_a_repeated_unigram_token_has_its_later_id_and_still_counts(probe):
    tokenizer = Tokenizer(models.Unigram([("?", 0.0), ("a", -1.0), ("b", -2.0), ("a", -3.0)], 0))
    tokenizer.add_tokens(["<new>"])
    probe.assert_same(tokenizer.to_str(), whole(["ab<new>", "a?c?b", "cc"]))


def test_added_tokens_made_of_spaces(probe):
    tokenizer = spelling_tokenizer()
    tokenizer.post_processor = processors.ByteLevel(trim_offsets=True)
    tokenizer.add_tokens([AddedToken("<r>", rstrip=True), "  ", AddedToken("<l>", lstrip=True)])
    probe.assert_same(tokenizer.to_str(), whole(random_texts(3, 200, ["<r>", "<r>     <l>"])))


@pytest.mark.parametrize("split", [pre.WhitespaceSplit(), pre.Metaspace(prepend_scheme="first")])
def test_a_text_that_is_normalized_bit_by_bit(probe, split):
    steps = [norm.StripAccents(), norm.Precompiled(charsmap()), norm.Strip(left=False)]
    normalizer = norm.Sequence([*steps, norm.Replace(Regex(" {2,}"), " ")])
    joints = [" ", "   ", " \x01 ", "\xa0 ", "\u0600 ", "\u0600\u0301 ", " \u200d", "\r\n "]
    texts = [
        start + ("é" * size + joint) * 4
        for start in ("", "\x01", " ", "\x01" * 300 + " ")
        for size in (127, 128)
        for joint in joints
    ]
    probe.assert_same(spelling_tokenizer(normalizer, split).to_str(), whole(texts))


@pytest.mark.slow
@pytest.mark.parametrize("frame", ["{0}\u0301 ", "\xaa{0} ", "{0}\xaa "])
def test_every_code_point_in_a_grapheme(probe, frame):
    parts = [frame.format(c) for c in [*CHARACTERS[:0x20000], *map(chr, range(0xE0000, 0xE0200))]]
    texts = ["".join(parts[first : first + 256]) for first in range(0, len(parts), 256)]
    probe.assert_same(spelling_tokenizer(norm.Precompiled(charsmap())).to_str(), whole(texts))


@pytest.mark.parametrize("form", [norm.NFC, norm.NFD, norm.NFKC, norm.NFKD])
def test_marks_that_move_or_are_absorbed(probe, form):
    starts = ["a", "ế", "\u1100\u1161", "ﬁ", "\u0f73", "\u0344", ""]
    texts = [f"{start}\u0345{mark}\u0323\u0302x" for start in starts for mark in MARKS[::25]]
    probe.assert_same(spelling_tokenizer(form()).to_str(), whole(texts))


def test_a_pair_needs_a_template_with_one_place_for_each_text(probe):
    tokenizer = spelling_tokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(single="$A", pair="$A $B $A")
    packed = probe.write(tokenizer.to_str())
    assert probe.run(packed, [("a", None, 8)]).returncode == 0
    assert "exactly one place for each text" in probe.run(packed, [("a", "b", 8)]).stderr


DAMAGE = {
    "cut short": lambda content: content[:-100],
    "not a packed tokenizer": lambda _: b"{}" * 100,
    "Another version": lambda content: content.replace(b"tokenizer 1", b"tokenizer 0"),
    "vocabulary is damaged": lambda content: content[:-20] + struct.pack("<I", 9999) + bytes(16),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_packed_file_is_named(probe, message):
    packed = probe.write(spelling_tokenizer().to_str())
    packed.write_bytes(DAMAGE[message](packed.read_bytes()))
    complaint = probe.run(packed, []).stderr
    assert message in complaint
    assert str(packed) in complaint


def test_the_name_of_the_json_stands_for_the_packed_file_unless_it_is_there(probe):
    plain = probe.write(spelling_tokenizer().to_str()).with_suffix(".json")
    requests = [("a b", None, 8)]
    assert "It is not packed" in probe.run(plain, requests).stderr
    plain.unlink()
    ids = json.loads(probe.run(plain, requests).stdout)["ids"]
    assert ids == spelling_tokenizer().encode("a b").ids
