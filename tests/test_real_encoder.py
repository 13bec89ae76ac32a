"""The few checks that need a real encoder, which is downloaded from the Hub."""

import factories
from transformers import AutoTokenizer

from emoprobe.data.corpus import load_corpus
from emoprobe.training import train
from emoprobe.training.model_init import build_model
from emoprobe.training.recipes import configure_recipe


def test_saved_roberta_tokenizer_ignores_repeated_spaces(tmp_path):
    corpus, name = load_corpus(factories.build_corpus(40)), "distilbert/distilroberta-base"
    model, tokenizer = build_model(configure_recipe("default", corpus.train, encoder=name), corpus)
    model.config.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    original, saved = map(AutoTokenizer.from_pretrained, (name, tmp_path))
    clean = original("Yes, I won 😀")["input_ids"]
    assert (
        saved(" Yes,  I won 😀\n")["input_ids"] == clean != original("Yes,  I won 😀")["input_ids"]
    )


def test_pretrained_encoder_learns_real_corpus(corpora, tmp_path):
    splits = load_corpus(corpora / "empathetic-dialogues")
    few = type(splits)(
        "sample", splits.train.select(range(640)), splits.valid.select(range(200)), None
    )
    encoder = "sentence-transformers/all-MiniLM-L6-v2"
    assert train(few, tmp_path / "model", encoder=encoder, frozen=True)["valid"]["accuracy"] > 0.2
