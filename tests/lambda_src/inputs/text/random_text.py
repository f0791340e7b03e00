"""Seeded texts that are hard on a tokenizer."""

import random
import unicodedata

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF]
MARKS = [character for character in CHARACTERS[:0x20000] if unicodedata.combining(character)]

PROSE = """
The quick brown fox doesn't jump; it's THEY'LL who've said I'M sure we'd go, you're unaffable.
Call 555-0123 on 2024-02-29 at 3.14159 or 1,000,000% #tag @name a_b https://example.com/a?b=c
Crème brûlée, ÀÉÎÕÜ, Straße, İstanbul, ΟΔΥΣΣΕΥΣ, Привет, مرحبا, שָׁלוֹם, हिन्दी, ภาษาไทย, Tiếng Việt
東京タワー 中文字符 한국어 ﬁnance Ⅻ ½ ① ㍿ ﷺ ǅ «so» 👩‍👩‍👧 🇵🇱 ❤️
""".split()  # noqa: SIM905
SPACES = [*" " * 8, "", "", "  ", "    ", "\n", "\r\n", " \n\n ", *"\t\v\f\x85\xa0\u2003\u3000"]
ODDITIES = [
    *"\0\x1c\x7f\xad\u180e\u200b\u200d\u2028\ufeff\ufffd\ue000\U0010ffff",
    *"\u1100\u1161\u11a7\u11a8\uac00\u0b47\u0b3e\u0f73\u0344\u212b\U0002b820\U0002b920",
    *"\x01\u0600\u094d\u200c\ufe0f\uff9e▁Ġ\xb4\xaa",
    "'\u017f",  # a long s, which folds to the s of a contraction
]


def random_text(rng: random.Random, extra_words=()):
    makers = [
        *[lambda: rng.choice(PROSE)] * 4,
        lambda: rng.choice([*extra_words, "word"]),
        lambda: rng.choice([*extra_words, "word"]).swapcase(),
        lambda: unicodedata.normalize("NFD", rng.choice(PROSE)),
        lambda: rng.choice(["", *"aeoAu\u03b1"]) + "".join(rng.choices(MARKS, k=rng.randint(1, 4))),
        lambda: "".join(rng.choices(ODDITIES, k=rng.randint(1, 3))),
        lambda: CHARACTERS[rng.randrange(rng.choice([0x80, 0x3400, 0x20000, len(CHARACTERS)]))],
        lambda: rng.choice("ab-.1é ") * rng.choice([2, 3, 5, 100, 101]),
    ]
    count = rng.choice([0, 1, 2, 5, 10, 40])
    return rng.choice(SPACES) + "".join(
        rng.choice(makers)() + rng.choice(SPACES) for _ in range(count)
    )


def random_texts(seed, count, extra_words=()):
    rng = random.Random(seed)
    return [random_text(rng, extra_words) for _ in range(count)]
