"""Fitting NBSVM: one regression per label, on n-grams scaled by their naive Bayes evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from emoprobe.configuration import NbsvmConfig
from emoprobe.data.corpus import Corpus
from emoprobe.errors import UserError
from emoprobe.modeling_nbsvm import NO_NGRAM, NbsvmForSequenceClassification, compute_ngram_keys
from emoprobe.pipelines import TASK, EmotionPipeline
from emoprobe.text.normalization import compute_duplicate_key, preprocess_texts
from emoprobe.training.base import DECODING_SETTINGS, FitResult, Recipe
from emoprobe.training.model_init import build_task_settings
from emoprobe.training.strategies.regressions import fit_regressions
from emoprobe.utils.distributed import require_single_process

INVERSE_PENALTY = 1.0
SMOOTHING = 1.0
PAD, UNKNOWN = "<pad>", "<unk>"
# The saved model lists its words and word pairs, so those of a single text would disclose it.
MIN_TEXT_COUNT = 2


class NbsvmRecipe(Recipe):
    """Fits NBSVM, which has no encoder and takes no gradient steps."""

    supports_multitask = False

    def get_supported_settings(self) -> set[str]:
        """See `Recipe.get_supported_settings`."""
        return DECODING_SETTINGS

    def fit(self, corpus: Corpus, workspace: Path, cache: Path) -> FitResult:
        """See `Recipe.fit`."""
        require_single_process("NBSVM")
        model, tokenizer, out_of_fold = fit_nbsvm(
            corpus.train.texts,
            corpus.train.encode_multi_hot(),
            **build_task_settings(self, corpus, multilingual=False),
        )
        pipe = EmotionPipeline(model=model, tokenizer=tokenizer, task=TASK, device="cpu")
        return FitResult(pipe, pipe.predictor.predict_arrays, out_of_fold)


def fit_nbsvm(
    texts: list[str], flags: np.ndarray, **settings: Any
) -> tuple[NbsvmForSequenceClassification, Any, np.ndarray]:
    """Build a vocabulary and fit NBSVM.

    Args:
        texts: Input texts.
        flags: Indicators, as texts × labels.
        **settings: Passed to `NbsvmConfig`.

    Returns:
        The model, its tokenizer, and the out-of-fold logits.

    Raises:
        UserError: If no word occurs in `MIN_TEXT_COUNT` different texts.
    """
    cleaned_texts = preprocess_texts(texts, settings.get("clean_tweets", False))
    duplicate_keys = list(map(compute_duplicate_key, texts))
    backend = _build_word_tokenizer(cleaned_texts, duplicate_keys)
    vocab_size, unknown_id = backend.get_vocab_size(), backend.get_vocab()[UNKNOWN]
    keys = [
        _compute_text_keys(encoding.ids, vocab_size, unknown_id)
        for encoding in backend.encode_batch(cleaned_texts)
    ]
    known = np.array(_find_shared_items((each.tolist() for each in keys), duplicate_keys))
    if not len(known):
        raise UserError(
            f"NBSVM needs words that occur in at least {MIN_TEXT_COUNT} different training texts, "
            "and there is none. Add texts, or use the recipe few-shot."
        )
    all_keys, row_starts = np.concatenate(keys), np.cumsum([0, *map(len, keys)])
    columns = np.searchsorted(known, all_keys).clip(max=len(known) - 1)
    present = sparse.csr_matrix((known[columns] == all_keys, columns, row_starts), dtype=float)
    present.eliminate_zeros()

    # Raw texts, because cleaning removes the retweet prefix that marks a duplicate.
    weight, bias, held_out = fit_regressions(_fit_label, texts, present, flags)

    config = NbsvmConfig(
        vocab_size=vocab_size, ngram_count=len(known), min_text_count=MIN_TEXT_COUNT, **settings
    )
    model = NbsvmForSequenceClassification(config)
    values = {"weight": weight, "bias": bias, "known_keys": known}
    model.load_state_dict({name: torch.from_numpy(array) for name, array in values.items()})
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token=PAD,
        unk_token=UNKNOWN,
        model_max_length=config.max_position_embeddings,
        model_input_names=["input_ids", "attention_mask"],
    )
    return model, tokenizer, held_out


def _find_shared_items(items_by_text: Iterable[list[Any]], duplicate_keys: list[str]) -> list[Any]:
    """Return, sorted, the items of at least `MIN_TEXT_COUNT` texts. Duplicates count once."""
    copy_counts, text_counts = Counter(duplicate_keys), Counter[Any]()
    counted_items: defaultdict[str, set[Any]] = defaultdict(set)
    for items, key in zip(items_by_text, duplicate_keys, strict=True):
        counted = counted_items[key] if copy_counts[key] > 1 else set()
        text_counts.update(set(items) - counted)
        counted.update(items)
    return sorted(item for item, count in text_counts.items() if count >= MIN_TEXT_COUNT)


def _build_word_tokenizer(texts: list[str], duplicate_keys: list[str]) -> Tokenizer:
    lower, split = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    words_by_text = (
        [word for word, _ in split.pre_tokenize_str(lower.normalize_str(text))] for text in texts
    )
    words = [PAD, UNKNOWN, *_find_shared_items(words_by_text, duplicate_keys)]
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, unk_token=UNKNOWN))
    tokenizer.normalizer, tokenizer.pre_tokenizer = lower, split
    return tokenizer


def _compute_text_keys(ids: list[int], vocab_size: int, unknown_id: int) -> np.ndarray:
    row = torch.tensor([ids], dtype=torch.long)
    keys = compute_ngram_keys(row, row != unknown_id, vocab_size).numpy()
    return keys[keys != NO_NGRAM]


def _fit_label(present: sparse.csr_matrix, has_label: np.ndarray) -> tuple[np.ndarray, float]:
    with_label, without = (SMOOTHING + present.T @ side for side in (has_label, ~has_label))
    ratio = np.log(with_label / with_label.sum()) - np.log(without / without.sum())
    regression = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000)
    regression.fit(present @ sparse.diags(ratio), has_label)
    return regression.coef_[0] * ratio, regression.intercept_[0]
