import factories
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from transformers import pipeline

import emoprobe
from emoprobe import UserError
from emoprobe.text.normalization import clean_tweet
from emoprobe.training import train
from emoprobe.training.strategies import regressions
from emoprobe.training.strategies.nbsvm import fit_nbsvm

NEW_TEXTS = [
    "so so happy happy",
    "I was SCARED, and loyal!",
    "unseen words",
    "very new happy",
    "mad",
]


@pytest.mark.parametrize("max_labels", [1, 2])
def test_logits_match_reference_implementation(tmp_path, max_labels):
    data = factories.build_corpus(120, max_labels=max_labels).drop_duplicates("text")
    valid = data[:20].assign(text=data["text"][:20] + " indeed")
    train(data, tmp_path / "model", valid=valid, recipe="nbsvm", calibrate=False)
    pipe = pipeline("emotion-analysis", model=str(tmp_path / "model"))
    logits = pipe.predictor.predict_arrays(NEW_TEXTS)["logits"]

    counter = CountVectorizer(
        ngram_range=(1, 2), min_df=2, binary=True, token_pattern=r"\w+|[^\w\s]+"
    )
    seen, new = (
        counter.fit_transform(data["text"]).toarray(),
        counter.transform(NEW_TEXTS).toarray(),
    )
    for column, label in enumerate(pipe.labels):
        has_label = data["label"].str.contains(label).to_numpy()
        p, q = seen[has_label].sum(axis=0) + 1, seen[~has_label].sum(axis=0) + 1
        ratio = np.log((p / p.sum()) / (q / q.sum()))
        expected = LogisticRegression().fit(seen * ratio, has_label).decision_function(new * ratio)
        np.testing.assert_allclose(logits[:, column], expected, atol=1e-4)


def test_stock_pipeline_matches_emotion_pipeline(nbsvm):
    stock = pipeline("text-classification", model=str(nbsvm), top_k=None)
    scores = {row["label"]: row["score"] for row in stock(["so happy"])[0]}
    result = emoprobe.load(nbsvm)("so happy")
    assert (result["labels"], result["scores"]) == (["Joy"], pytest.approx(scores, abs=1e-6))
    assert "at least 2 different training texts" in (nbsvm / "README.md").read_text()


@pytest.mark.parametrize("thresholds", ["rate", "expected-f1", "f1"])
def test_thresholds_handle_singleton_and_absent_labels(tmp_path, thresholds):
    data = factories.build_corpus(60, max_labels=2)
    flags = {
        "Normality": data["label"].str.contains("Joy"),
        "Capacity": data.index == 3,
        "Veracity": 0,
    }
    pd.DataFrame(flags).astype(int).assign(Tweet=data["text"]).to_csv(tmp_path / "alta.csv")
    train(tmp_path / "alta.csv", tmp_path / "model", recipe="nbsvm", thresholds=thresholds)
    pipe = emoprobe.load(tmp_path / "model")
    assert pipe.labels == list(flags)
    assert "Normality" in pipe("happy and delighted")["labels"]
    assert pipe.model.config.thresholds["Veracity"] == 1


def test_tweet_cleaning_matches_paper():
    tweet = "@Bob_1 sooooo proud!!! Don't miss 2020's #bestdayever #WellDone 😀 https://t.co/x1"
    assert clean_tweet(tweet) == "user soo proud Dont miss s best day ever well done 😀 url"


@pytest.mark.parametrize("recipe", ["nbsvm", "default"])
def test_clean_tweets_is_saved_with_model(tmp_path, encoder, recipe):
    settings = {} if recipe == "nbsvm" else factories.FAST_SETTINGS | {"encoder": encoder}
    train(
        factories.build_corpus(60), tmp_path / "model", recipe=recipe, clean_tweets=True, **settings
    )
    pipe = emoprobe.load(tmp_path / "model")
    assert pipe("#sohappy 123!") == pipe("so happy") != pipe("so mad")
    assert pipe("123!")["status"] == "ok"


def test_saved_model_has_no_word_or_pair_of_single_text(tmp_path):
    secret = "happy nurse zorblatt lost file 7734021 gloomy today"
    copies = pd.DataFrame({"text": [secret, secret, f"RT @ann: {secret.upper()}"], "label": "Joy"})
    data = pd.concat([factories.build_corpus(100), copies], ignore_index=True)
    train(data, tmp_path / "model", valid=factories.build_corpus(10, seed=9), recipe="nbsvm")
    saved = b"".join(path.read_bytes() for path in (tmp_path / "model").iterdir()).lower()
    assert b"zorblatt" not in saved and b"7734021" not in saved
    pipe = emoprobe.load(tmp_path / "model")
    # Each word is common, and only the secret has them in this order.
    pair_logits = pipe.predictor.predict_arrays(["gloomy today", "gloomy unseen today"])["logits"]
    np.testing.assert_array_equal(*pair_logits)


def test_corpus_without_shared_word_raises():
    with pytest.raises(UserError, match="at least 2 different training texts"):
        fit_nbsvm(["red", "green", "Green"], np.eye(2, dtype=bool)[[0, 1, 1]])


def test_unsupported_setting_raises(tmp_path):
    with pytest.raises(UserError, match="no setting learning_rate"):
        train(factories.build_corpus(60), tmp_path / "model", recipe="nbsvm", learning_rate=0.1)


@pytest.mark.parametrize("clean_tweets", [False, True])
def test_retweets_do_not_leak_across_folds(clean_tweets):
    words = [first + second for first in "abcdefgh" for second in "vwxyz"]
    texts = [start + word for start in ("", "RT @ann: ", "RT @bo: RT @ann: ") for word in words]
    flags = np.tile(np.eye(2, dtype=bool), (60, 1))
    *_, out_of_fold = fit_nbsvm(texts, flags, clean_tweets=clean_tweets)
    assert np.mean(out_of_fold.argmax(axis=1) == flags.argmax(axis=1)) <= 0.5


def test_large_corpus_skips_calibration_folds(tmp_path, monkeypatch):
    fits, fit = [], regressions._fit_all_labels
    monkeypatch.setattr(regressions, "MAX_OUT_OF_FOLD_TEXTS", 50)
    monkeypatch.setattr(
        regressions, "_fit_all_labels", lambda *arguments: fits.append(1) or fit(*arguments)
    )
    data, test = (factories.build_corpus(200, seed, max_labels=2) for seed in (0, 1))
    metrics = train(data, tmp_path / "model", test=test, recipe="nbsvm")
    assert len(fits) == 3 and metrics["test"]["macro_f1"] > 0.9
