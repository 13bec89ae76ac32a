import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emoprobe.text.normalization import compute_duplicate_key, normalize_text, preprocess_texts

WORDS = "I|couldn’t|sleep|so|naïve|café|was|slow|&|it's|fine.|happy!|no,".split("|")
TEXTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=8).map(" ".join)
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000}
EXPORTS = {
    "entities": html.escape,
    "double entities": lambda text: html.escape(html.escape(text)),
    "nbsp": lambda text: text.replace(" ", "&nbsp;"),
    "tags": lambda text: f'<P class="a"><b>{text.replace(" ", "<br/>")}</b></P><!-- x -->',
    "escaped tags": lambda text: html.escape(f"<div>{text}</div>"),
    "full width": lambda text: text.translate(FULL_WIDTH),
    "mojibake": lambda text: text.encode().decode("cp1252"),
    "invisible": lambda text: "\ufeff" + text.replace("e", "e\u200d").replace("a", "a\xad"),
    "zero-width inside words": lambda text: text.replace("ee", "e\u200be") + "\u200b",
    "line breaks": lambda text: text.replace(" ", "_x000D_\n"),
}


@pytest.mark.parametrize("name", EXPORTS)
@given(TEXTS, st.booleans())
def test_exported_text_gives_same_model_input(name, text, clean_tweets):
    exported, expected = preprocess_texts([EXPORTS[name](text), text], clean_tweets)
    assert exported == expected
    assert compute_duplicate_key(EXPORTS[name](text)) == compute_duplicate_key(text)


@given(TEXTS, st.sampled_from([" ", "\n\n"]), st.integers(2, 40))
def test_repeated_text_gives_same_model_input(text, separator, count):
    assert normalize_text(separator.join([text] * count)) == normalize_text(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I\u200bcan't\u200bwait", "I can't wait"),
        ("It was fine https://example.com/view?id=4", "It was fine"),
        ("“It's too expensive”", "It's too expensive"),
        ("'It's too expensive'", "It's too expensive"),
        ("It wasn't great.", "It wasn't great"),
        ("Too slow. Too slow. Too slow", "Too slow"),
        ("Too slow!Too slow!", "Too slow!"),
    ],
)
def test_incidental_parts_are_dropped(text, expected):
    assert normalize_text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("I <3 it", "a < b > c", "Thanks <PERSON>", "<a lot of noise>", "R&D; A&E", "murmur"),
        *('"Good" is "bad"', "Well...", "It was very, very slow.", "👩\u200d⚕️", "می\u200cروم"),
        '"' + "it's " * 100 + "unclosed",
    ],
)
def test_clean_text_is_unchanged(text):
    assert normalize_text(text) == text
