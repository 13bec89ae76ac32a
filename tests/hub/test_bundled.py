"""What users expect of the real bundled models."""

import shutil
import zlib
from pathlib import Path

import pytest
from transformers import pipeline

import emoprobe
from emoprobe.hub.bundled import BUNDLED, list_bundled_models

PLEASANT = {
    *("joyful", "content", "excited", "grateful", "proud", "impressed", "hopeful", "confident"),
    *("trusting", "caring", "faithful", "prepared", "anticipating", "sentimental"),
}
ANGRY, SAD = {"angry", "furious", "annoyed"}, {"sad", "devastated", "disappointed"}


@pytest.fixture(scope="module", params=["emotion", "emotion-large", "emotion-small"])
def pipe(request):
    return emoprobe.load(request.param)


@pytest.mark.parametrize(
    "text",
    [
        "The form has two pages",
        "I took the bus to the library on Tuesday.",
        "We moved the desk to the other wall and plugged the lamp in.",
        "Nothing further to report",
        "Water is supplied by the county.",
    ],
)
def test_plain_statements_are_neutral(pipe, text):
    result = pipe(text)
    assert result["label"] == "neutral" and abs(result["pleasure"]) < 0.15


@pytest.mark.parametrize(
    "text",
    ["Mods here are a fucking joke, I hate this sub.", "They lost my parcel AGAIN and I am livid"],
)
def test_an_angry_comment_is_angry(pipe, text):
    result = pipe(text)
    assert result["label"] in ANGRY | {"disgusted"}
    assert result["pleasure"] < -0.2 < 0.1 < result["arousal"]


@pytest.mark.parametrize(
    "text", ["I am {}happy with my new flat.", "I was {}impressed by the dentist."]
)
def test_negation_turns_a_feeling_round(pipe, text):
    plain, negated = pipe([text.format(""), text.format("not ")])
    assert plain["label"] in PLEASANT and negated["label"] not in PLEASANT | {"neutral"}
    assert plain["pleasure"] > 0 > negated["pleasure"]


@pytest.mark.parametrize(("emoji", "labels"), [("😡", ANGRY), ("😢", SAD), ("🥳", PLEASANT)])
def test_an_emoji_can_carry_the_feeling(pipe, emoji, labels):
    assert pipe(f"Just saw the new rota {emoji}")["label"] in labels


def test_capitals_spaces_quotes_and_skin_tones_change_nothing(pipe):
    text = "I can't wait, it's my sister's wedding 👍"
    variants = [text.upper(), f" {text.replace(' ', '  ')}\n", text.replace("'", "’"), f"{text}🏽"]
    for result in pipe(variants):
        assert result["scores"] == pytest.approx(pipe(text)["scores"], abs=0.02)


def test_a_rare_symbol_does_not_hide_the_word_that_it_touches(pipe):
    assert pipe("The service was awful⚑")["pleasure"] < -0.1


def test_an_export_works_in_the_stock_pipeline(command, tmp_path):
    command("export", "emotion-small", tmp_path / "out")
    text = "SO  proud of my kids 🥳"
    ours = emoprobe.load("emotion-small", half_precision=False)(text)
    (stock,) = pipeline("text-classification", tmp_path / "out")(text)
    assert stock == {"label": ours["label"], "score": pytest.approx(ours["score"], abs=1e-4)}
    assert "non-commercial" in (tmp_path / "out/README.md").read_text()


def test_a_cached_encoder_needs_no_network(request):
    emoprobe.load("emotion-small")
    request.getfixturevalue("no_network")
    assert emoprobe.load("emotion-small")("I am so proud of her")["label"] == "proud"


def test_a_users_own_model_wins_the_name_but_not_the_default(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "emotion-small").mkdir()
    assert len(emoprobe.load("emotion-small").labels) == 32
    shutil.copytree(trained, "emotion")
    assert (len(emoprobe.load("emotion").labels), len(emoprobe.load().labels)) == (10, 32)


def test_a_mistyped_name_lists_the_bundled_models(command, no_network):
    assert "emotion-small" in command("predict", "--text", "a", "--model", "judgment", status=2).err


def test_judgement_reads_conduct_and_not_feelings_or_things():
    texts = {
        "The minister lied to us about the figures.": ["veracity"],
        "Our new mechanic is brilliant at what he does.": ["capacity"],
        "She never gave up, even after five rejections.": ["tenacity"],
        "It was cruel of them to mock the child.": ["propriety"],
        "My neighbour is such an oddball.": ["normality"],
        "I feel so sad today.": [],
        "This soup is terrible.": [],
    }
    assert [r["labels"] for r in emoprobe.load("judgement")(list(texts))] == list(texts.values())


def test_the_bundled_models_fit_in_a_wheel():
    assert list_bundled_models() == ["emotion", "emotion-large", "emotion-small", "judgement"]
    files = filter(Path.is_file, BUNDLED.rglob("*"))
    assert sum(len(zlib.compress(path.read_bytes(), 1)) for path in files) < 49e6
