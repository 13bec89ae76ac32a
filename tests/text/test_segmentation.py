import pytest
from hypothesis import given
from hypothesis import strategies as st

from emoprobe.text.segmentation import split_sentences, split_words

WRAPPED = "The nurses on the second floor were lovely to my mother and\nto me."


@pytest.mark.parametrize(
    ("separator", "expected"),
    [
        (" ", ["The nurses were lovely.", "Parking was a nightmare."]),
        ("  ", ["😀 Dr. Smith gave 3.5 stars!!!", "Why?", "I left at 5 p.m.", "They stayed."]),
        ("\r\n", ["rude staff", "cold food"]),
        ("\n\n", [WRAPPED, "Thanks"]),
        ("", ["今日は悲しい。", "明日は楽しい。"]),
        ("<br>", ["Kind staff", "Cold food"]),
        ("&nbsp;", ["It was late.", "We left."]),
        ("", []),
        ("\n", ["1. Parking was awful", "2. Food was horrible"]),
        (" ", ["1. Parking was awful.", "2. Food was horrible."]),
        ("\n", ["i. Rude staff", "ii. Cold food\n3."]),
        ("\n", ["***\nIt was awful. 1/10.\n---", "😡"]),
        ("", ["1.\n2."]),
        (" ", ["They had forgotten me.", "I waited four hours."]),
        (" ", ["I was ill.", "They said no.", "Ward No. 5 was OK.", "Miss. Smith left."]),
    ],
)
def test_sentence_offsets_select_each_sentence(separator, expected):
    text = f" {separator.join(expected)}\n"
    assert [text[start:end] for start, end in split_sentences(text)] == expected


@given(st.lists(st.sampled_from([*' .!?\n\r"()é😀\ud83d', "Dr", "It was", "\n\n"]) | st.text()))
def test_sentences_cover_all_visible_characters_once(parts):
    text = "".join(parts)
    covered = "".join(text[start:end] for start, end in split_sentences(text))
    assert "".join(covered.split()) == "".join(text.split())


def test_words_keep_contractions_and_emoji():
    text = "<p>I don’t, didn&#39;t &amp; well-meant 👍🏽! www.example.com</p>"
    assert [text[start:end] for start, end in split_words(text)] == [
        *("I", "don’t", "didn&#39;t", "well-meant", "👍🏽")
    ]
