import pytest
from fake_backend import build_predictor
from hypothesis import given
from hypothesis import strategies as st

from emoprobe import UserError
from emoprobe.inference.batching import tokenize_windows

FACTS = [f"The form for room {number} has four pages." for number in range(3000)]
MIXED = " The nurses were lovely. N/A. Parking was rude and I am furious."


def predict_one(text, predictor=None, **options):
    return next((predictor or build_predictor()).replace_options(**options).predict([text]))


@given(st.integers(0, 200), st.integers(0, 200), st.integers(10, 64))
def test_one_complaint_among_facts_is_not_neutral(before, after, window_size):
    text = " ".join([*FACTS[:before], "I am furious.", *FACTS[before : before + after]])
    assert predict_one(text, build_predictor(window_size))["label"] == "anger"


def test_long_factual_text_is_neutral():
    assert predict_one(" ".join(FACTS[:50]))["label"] == "neutral"


def test_neutral_label_does_not_dilute_model_without_gate():
    predictor = build_predictor(8, id2label={0: "Neutral", 1: "anger"}, readouts=[])
    text = " ".join(f"Room {number} is lovely, lovely." for number in range(30)) + " I am furious."
    assert predict_one(text, predictor)["label"] == "anger"


def test_windows_hold_whole_sentences_or_overlap():
    tokenizer = build_predictor().tokenizer
    windows, indices = tokenize_windows(tokenizer, [" ".join(FACTS[:5]), "lovely"], 20)
    assert (list(map(len, windows)), indices.tolist()) == ([18, 18, 9, 1], [0, 0, 0, 1])
    for offset in range(30):
        windows, _ = tokenize_windows(tokenizer, ["a " * offset + "rude furious" + " a" * 20], 12)
        assert any({2, 3} <= set(window) for window in windows)


def test_sentences_have_own_results_and_offsets_into_text():
    predictor = build_predictor().replace_options(by="sentence", explain=True)
    result, empty, foreign = predictor.predict([MIXED, None, "Estoy muy triste. No."])
    sentences = result.pop("sentences")
    assert result == predict_one(MIXED, explain=True)
    assert [each["label"] for each in sentences if each["status"] == "ok"] == ["joy", "anger"]
    assert sentences[-1]["evidence"][0]["text"] == "furious"
    for span in [*sentences, *sentences[-1]["evidence"]]:
        assert MIXED[span["start"] : span["end"]] == span["text"]
    assert empty["sentences"] is foreign["sentences"] is foreign["evidence"] is None
    assert list(empty) == [*result, "sentences"]


def test_evidence_weight_is_drop_in_score():
    text = "<p>They were rude &amp; I am FURIOUS</p>"
    result = predict_one(text, explain=True)
    assert [word["text"] for word in result["evidence"]] == ["FURIOUS", "rude"]
    remaining = predict_one("They were rude & I am")["scores"]["anger"]
    assert result["evidence"][0]["weight"] == pytest.approx(result["score"] - remaining, abs=1e-5)


@pytest.mark.parametrize("facts", [" ".join(FACTS), " ".join(FACTS).replace(".", "")])
def test_evidence_cost_is_bounded_on_long_text(facts):
    text = f"{facts[:50_000]} I am furious {facts[50_000:]}"
    plain, explained = build_predictor(128), build_predictor(128)
    predict_one(text, plain)
    (word,) = predict_one(text, explained, explain=True)["evidence"]
    assert text[word["start"] : word["end"]] == "furious"
    assert explained.backend.token_count < 3 * plain.backend.token_count


@given(st.text(max_size=50), st.integers(1, 30))
def test_evidence_offsets_index_any_text(noise, count):
    text = f"{noise * count} furious {noise}"
    for word in predict_one(text, explain=True, any_language=True)["evidence"]:
        assert text[word["start"] : word["end"]] == word["text"]


def test_non_answers_are_not_scored_but_have_arrays():
    predictor = build_predictor().replace_options(missing="rude")
    assert [each["status"] for each in predictor.predict(["Rude", "N/A"])] == ["non_answer"] * 2
    assert predictor.backend.token_count == 0
    assert predictor.predict_arrays(["Rude", "N/A"])["logits"].tolist() == [[0, 0.5], [0, 0]]


def test_top_k_keeps_highest_scores_and_none_keeps_all():
    predictor = build_predictor().replace_options(top_k=1)
    assert list(predict_one("furious", predictor)["scores"]) == ["anger"]
    assert list(predict_one("furious", predictor, top_k=5)["scores"]) == ["anger", "joy"]
    assert list(predict_one("furious", predictor, top_k=None)["scores"]) == ["joy", "anger"]


@pytest.mark.parametrize("options", [{"by": "word"}, {"top_k": 0}, {"top_k": "2"}])
def test_invalid_option_value_raises(options):
    with pytest.raises(UserError, match=f"{min(options)} must be"):
        build_predictor().replace_options(**options)


@pytest.mark.parametrize(("conditional", "expected"), [(True, None), (False, "praise")])
def test_conditional_key_is_none_without_default_label(conditional, expected):
    entry = {"name": "polarity", "labels": ["praise", "blame"], "multi_label": False}
    predictor = build_predictor(
        problem_type="multi_label_classification",
        label_sets=[entry | {"thresholds": None, "conditional": conditional}],
    )
    for label_set in (None, "polarity"):
        results = predictor.replace_options(label_set=label_set).predict(["a form", "so rude"])
        assert [result["polarity"] for result in results] == [expected, "blame"]
