"""Agreement with the human labels of each corpus. A figure that a model cannot give is NaN."""

from collections.abc import Callable, Iterator
from math import nan

import numpy as np
import pandas as pd
from quality_data import Corpora
from quality_scoring import SENTIMENTS, Scorer
from sklearn.metrics import f1_score, recall_score, roc_auc_score

CALIBRATION_BIN_COUNT = 15
TRANSLATION_PAIR_COUNT = 100
EKMAN_LABELS = ("anger", "disgust", "fear", "joy", "sadness", "surprise")
XLMT_LANGUAGES = ("ar", "de", "en", "es", "fr", "hi", "it", "pt")
BRIGHTER_LANGUAGES = ("de", "es", "ru", "hi", "zh")

Rows = Iterator[tuple[str, float]]


def compute_macro_score(
    expected: pd.Series, predicted: list[str], metric: Callable[..., float] = f1_score
) -> float:
    """Average `metric` over the classes in `expected`. Any other prediction is an error."""
    classes = sorted(set(expected))
    return metric(list(expected), predicted, labels=classes, average="macro", zero_division=0)


def compute_sentiment_score(
    scorer: Scorer, frame: pd.DataFrame, metric: Callable[..., float] = f1_score
) -> float:
    """Compare `label` with the argmax over the positive, negative and neutral scores."""
    if "sentiment" not in scorer.label_sets:
        return nan
    results = scorer.score_texts(frame["text"], "sentiment", any_language=True)
    predicted = [
        max((name for name in SENTIMENTS if name in scores), key=scores.get, default="")
        for scores in results["scores"]
    ]
    return compute_macro_score(frame["label"], predicted, metric)


def compute_multi_label_f1(scorer: Scorer, frame: pd.DataFrame, label_set: str) -> float:
    """Average each label's F1 against `labels`, over the rows that list it in `annotated`."""
    if label_set not in scorer.label_sets:
        return nan
    results = scorer.score_texts(frame["text"], label_set, any_language=True)
    decisions = pd.DataFrame(
        [
            (label, label in row.labels, label in predicted)
            for row, predicted in zip(frame.itertuples(), results["labels"], strict=True)
            for label in row.annotated
        ],
        columns=["label", "expected", "predicted"],
    )
    by_label = decisions.groupby("label")
    return np.mean(
        [f1_score(rows.expected, rows.predicted, zero_division=0) for _, rows in by_label]
    )


def measure_nhs(scorer: Scorer, corpora: Corpora) -> Rows:
    """Measure with the language check on. Refused answers stay in every denominator."""
    frame = corpora.load_nhs()
    results = scorer.score_texts(frame["text"])
    negative, positive = (results[frame["label"] == name] for name in ("negative", "positive"))
    yield "NHS negative comments given a negative label", negative["label_negative"].mean()
    yield "NHS negative comments called neutral", negative["label_neutral"].mean()
    yield (
        "NHS negative comments called disgusted, furious, ashamed or terrified",
        negative["label_intense"].mean(),
    )
    yield "NHS positive comments given a negative label", positive["label_negative"].mean()

    has_sentiment = "sentiment" in scorer.result_keys
    predicted = list(results["sentiment"].replace("mixed", "neutral"))
    macro_f1 = compute_macro_score(frame["label"], predicted)
    yield "NHS sentiment macro-F1", macro_f1 if has_sentiment else nan
    yield "NHS comments refused", results["is_refused"].mean()

    is_positive, is_negative = results["sentiment_positive"], results["sentiment_negative"]
    is_opposite = results["label_negative"] * is_positive + results["label_positive"] * is_negative
    yield "NHS label opposite to sentiment", is_opposite.mean()
    pleasure = results["pleasure"]
    is_opposite = (pleasure < 0) * is_positive + (pleasure > 0) * is_negative
    yield "NHS pleasure opposite to sentiment", is_opposite.mean() if pleasure.count() else nan


def measure_empathetic(scorer: Scorer, corpora: Corpora) -> Rows:
    accuracy = compute_calibration_error = neutral_share = nan
    if "empathetic" in scorer.label_sets:
        frame = corpora.load_empathetic()
        results = scorer.score_texts(frame["text"], "empathetic", any_language=True)
        predicted = [max(scores, key=scores.get, default="") for scores in results["scores"]]
        confidence = np.array([max(scores.values(), default=0) for scores in results["scores"]])
        is_correct = (frame["label"] == predicted).to_numpy(float)
        bin_indices = np.ceil(confidence * CALIBRATION_BIN_COUNT).astype(int)
        gaps = np.bincount(bin_indices, weights=confidence - is_correct)
        accuracy, compute_calibration_error = is_correct.mean(), np.abs(gaps).sum() / len(frame)
        neutral_share = results["label_neutral"].mean()
    yield "EmpatheticDialogues accuracy", accuracy
    yield "EmpatheticDialogues calibration error", compute_calibration_error
    yield "EmpatheticDialogues texts called neutral", neutral_share


def measure_goemotions(scorer: Scorer, corpora: Corpora) -> Rows:
    frame = corpora.load_goemotions()
    yield "GoEmotions macro-F1", compute_multi_label_f1(scorer, frame, "goemotions")
    auc = nan
    if "neutral" in scorer.result_keys:
        label_set = "goemotions" if "goemotions" in scorer.label_sets else None
        results = scorer.score_texts(frame["text"], label_set, any_language=True)
        expected = ["neutral" in labels for labels in frame["labels"]]
        auc = roc_auc_score(expected, results["neutral"].fillna(0.5))
    yield "GoEmotions neutral AUC", auc


def measure_ekman(scorer: Scorer, corpora: Corpora) -> Rows:
    frame = corpora.load_corpus("brighter")
    yield "BRIGHTER English macro-F1", compute_multi_label_f1(scorer, frame, "ekman")
    # Rows labelled `others` are negative examples of all six labels.
    frame = corpora.load_corpus("emoevent")
    frame["labels"] = [[label] for label in frame["label"]]
    frame["annotated"] = [EKMAN_LABELS] * len(frame)
    yield "EmoEvent English macro-F1", compute_multi_label_f1(scorer, frame, "ekman")


def measure_sentiment(scorer: Scorer, corpora: Corpora) -> Rows:
    frame = corpora.load_corpus("tweeteval-sentiment")
    yield "TweetEval sentiment macro recall", compute_sentiment_score(scorer, frame, recall_score)
    yield "DynaSent macro-F1", compute_sentiment_score(scorer, corpora.load_corpus("dynasent"))


def measure_emobank(scorer: Scorer, corpora: Corpora) -> Rows:
    frame = corpora.load_emobank()
    for name in ("pleasure", "arousal", "dominance"):
        correlation = nan
        if name in scorer.result_keys:
            results = scorer.score_texts(frame["text"], any_language=True)
            correlation = results[name].corr(frame[name])
        yield f"EmoBank r, {name}", correlation


def measure_languages(scorer: Scorer, corpora: Corpora) -> Rows:
    xlmt = {
        language: compute_sentiment_score(scorer, corpora.load_corpus("xlmt-sentiment", language))
        for language in XLMT_LANGUAGES
    }
    brighter = {
        language: compute_multi_label_f1(scorer, corpora.load_corpus("brighter", language), "ekman")
        for language in BRIGHTER_LANGUAGES
    }
    for title, values in (("XLM-T", xlmt), ("BRIGHTER", brighter)):
        yield f"{title} macro-F1, mean of {len(values)} languages", np.mean(list(values.values()))
        for language, value in values.items():
            yield f"{title} macro-F1, {language}", value


def measure_translations(scorer: Scorer, corpora: Corpora) -> Rows:
    for title in ("Tatoeba", "M-ABSA"):
        frame = corpora.load_translations(title.lower(), TRANSLATION_PAIR_COUNT)
        frame["is_same"] = nan
        if "sentiment" in scorer.result_keys:
            foreign = scorer.score_texts(frame["text"], any_language=True)
            english = scorer.score_texts(frame["translation"], any_language=True)
            frame["is_same"] = (
                foreign["sentiment"].eq(english["sentiment"]) & ~foreign["is_refused"]
            )
        yield f"{title} same sentiment as English, overall", frame["is_same"].mean()
        for language, rows in frame.groupby("language"):
            yield f"{title} same sentiment as English, {language}", rows["is_same"].mean()
