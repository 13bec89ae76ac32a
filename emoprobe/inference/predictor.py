"""The one path from texts to results. It imports neither torch nor transformers."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice, starmap, tee
from numbers import Integral
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from emoprobe.backends.base import Arrays, Backend
from emoprobe.errors import UserError
from emoprobe.inference.batching import (
    concatenate_arrays,
    create_batches,
    pad_windows,
    pool_windows,
    tokenize_windows,
)
from emoprobe.inference.evidence import find_evidence
from emoprobe.inference.overlap import Submit, run_overlapped
from emoprobe.inference.results import DecodedRow, Result, ResultSchema
from emoprobe.tasks import ModelSpec
from emoprobe.text.normalization import preprocess_texts
from emoprobe.text.segmentation import Span, split_sentences
from emoprobe.text.validation import (
    OK,
    convert_value,
    get_text_status,
    normalize_missing_values,
    validate_text,
)

CHUNK_SIZE = 1024  # texts that are length-sorted together
RESULT_CACHE_SIZE = 50_000
SCORING_UNITS = ("text", "sentence")
OPTION_NAMES = (
    *("label_set", "by", "explain", "missing", "top_k", "embeddings"),
    *("any_language", "half_precision", "batch_size"),
)

ScoredText = tuple[str, DecodedRow | None, list[Result] | None]
"""A text's status and, if that is `ok`, its decoded row and its evidence."""


@dataclass(frozen=True)
class Predictor:
    """Validates, tokenizes and batches texts, runs a back end, and decodes its output.

    Attributes:
        backend: Runs the model.
        tokenizer: The model's tokenizer, as saved in `tokenizer.json`.
        window_size: Maximum number of tokens per window, special tokens included.
        pad_token_id: Fills the masked positions of a batch.
        label_set: Name of the label set that fills `label` or `labels`, and `scores`.
            None selects the model's default.
        embeddings: Add the key `embeddings`, with the arrays `e0`, `layers` and `g`.
        any_language: Skip the language check of an English-only model.
        half_precision: False keeps fp32 on hardware where half precision is faster.
        batch_size: Maximum number of windows per batch. None limits only the token count.
        by: `sentence` adds the key `sentences`: a result per sentence, with `text`, `start` and
            `end`. `text` scores only the whole text.
        explain: Add the key `evidence`: the words that drove the answer, highest `weight` first.
        missing: A value, or several, to treat as non-answers beside the built-in ones.
        top_k: Number of `scores` to keep, highest first. None keeps all, in class index order.
    """

    backend: Backend
    tokenizer: Tokenizer
    window_size: int
    pad_token_id: int = 0
    label_set: str | None = None
    embeddings: bool = False
    any_language: bool = False
    half_precision: bool = True
    batch_size: int | None = None
    by: str = "text"
    explain: bool = False
    missing: Any = ()
    top_k: int | None = None

    def __post_init__(self) -> None:
        self.spec.get_label_set(self.label_set)  # an unknown name fails before any text is read
        if self.by not in SCORING_UNITS:
            raise UserError(f"by must be one of {', '.join(SCORING_UNITS)}, got {self.by!r}.")
        if self.top_k is not None and not (isinstance(self.top_k, Integral) and self.top_k > 0):
            raise UserError(f"top_k must be a positive integer or None, got {self.top_k!r}.")
        object.__setattr__(self, "missing", normalize_missing_values(self.missing))

    @property
    def spec(self) -> ModelSpec:
        """The outputs that the model declares."""
        return self.backend.spec

    @property
    def schema(self) -> ResultSchema:
        """The result keys under the current options."""
        spec = self.spec
        label_set = spec.get_label_set(self.label_set)
        return ResultSchema(spec, label_set, self.embeddings, self.explain, self.top_k)

    def replace_options(self, **options: Any) -> "Predictor":
        """Create a predictor that shares the back end and has other options.

        Args:
            **options: Any of `OPTION_NAMES`. None keeps the current value, except for `top_k`.

        Returns:
            The new predictor.

        Raises:
            TypeError: If an option is unknown.
            UserError: If a value is invalid, such as a `label_set` that the model lacks.
        """
        if unknown := options.keys() - OPTION_NAMES:
            raise TypeError(
                f"Unknown option {min(unknown)!r}. The options are {', '.join(OPTION_NAMES)}."
            )
        changes = {
            key: value for key, value in options.items() if value is not None or key == "top_k"
        }
        return replace(self, **changes)

    def predict(self, values: Iterable[Any]) -> Iterator[Result]:
        """Score a stream of texts in bounded memory. Repeated texts are served from a cache.

        Args:
            values: Texts. A missing or invalid value gets a status other than `ok`.

        Returns:
            An iterator of one result per value, in order. Every offset indexes the whole value.
        """
        texts = map(convert_value, values)
        return self._predict_sentences(texts) if self.by == "sentence" else self._predict(texts)

    def find_sentences(self, text: str) -> list[Span]:
        """Split a text that would be scored.

        Args:
            text: Input text.

        Returns:
            The offsets of its sentences. Empty if the status of the whole text is not `ok`.
        """
        status = get_text_status(text, self.missing, self._is_english_only)
        return split_sentences(text) if status == OK else []

    @cached_property
    def _is_english_only(self) -> bool:
        return self.spec.language == "en" and not self.any_language

    def _predict(self, texts: Iterator[str]) -> Iterator[Result]:
        schema = self.schema
        cache: OrderedDict[bytes, ScoredText] = OrderedDict()
        started: set[bytes] = set()  # the texts of chunks that are submitted and not yet decoded

        def start_chunk(chunk: list[str], submit: Submit) -> Callable[[], Iterator[Result]]:
            keys = list(map(_hash_text, chunk))
            cached = {key: cache[key] for key in keys if key in cache}  # safe from eviction
            pairs = zip(keys, chunk, strict=True)
            new = {key: text for key, text in pairs if key not in cached and key not in started}
            started.update(new)
            finish_texts = self._start_texts(list(new.values()), schema, submit)

            def finish_chunk() -> Iterator[Result]:
                scored = dict(zip(new, finish_texts(), strict=True))
                entries = [cached.get(key) or scored.get(key) or cache[key] for key in keys]
                cache.update(scored)
                started.difference_update(new)
                # Bounds memory use. The next chunk may need this one's entries.
                while len(cache) > max(0 if self.embeddings else RESULT_CACHE_SIZE, len(scored)):
                    cache.popitem(last=False)
                return starmap(schema.build_result, entries)

            return finish_chunk

        # Evidence runs the model again while a chunk is decoded.
        in_background = self.backend.runs_in_background and not self.explain
        for results in run_overlapped(_split_chunks(texts), start_chunk, in_background):
            yield from results

    def _predict_sentences(self, texts: Iterator[str]) -> Iterator[Result]:
        # One stream of texts and sentences, so that a text of one sentence is scored once.
        queued, pending = tee((text, self.find_sentences(text)) for text in texts)
        results = self._predict(
            text[start:end] for text, spans in queued for start, end in [(0, len(text)), *spans]
        )
        for text, spans in pending:
            result = next(results)
            sentences: list[Result] = [
                {"text": text[start:end], "start": start, "end": end, **next(results)}
                for start, end in spans
            ]
            for sentence in sentences:
                for word in sentence.get("evidence") or ():
                    word["start"] += sentence["start"]
                    word["end"] += sentence["start"]
            yield result | {"sentences": sentences if result["status"] == OK else None}

    def predict_arrays(
        self,
        texts: Sequence[str],
        embeddings: bool = False,
        progress: str = "",
        only: set[str] | None = None,
    ) -> Arrays:
        """Compute raw model outputs, without validation or the language check.

        Args:
            texts: Input texts.
            embeddings: Also return `e0`, `layer1`, … and `g`.
            progress: Caption of a progress bar. Empty hides it.
            only: Keys to keep. None keeps all.

        Returns:
            One row per text under each key.
        """
        from tqdm.auto import tqdm  # slow to import, and `predict` does not need it

        def start_chunk(chunk: list[str], submit: Submit) -> Callable[[], Arrays]:
            inputs = preprocess_texts(chunk, self.spec.clean_tweets)
            return self._start_backend(inputs, embeddings, submit)

        in_background = self.backend.runs_in_background and len(texts) > CHUNK_SIZE
        parts, hide_progress = [], not progress or len(texts) <= CHUNK_SIZE
        with tqdm(total=len(texts), desc=progress, unit="text", disable=hide_progress) as bar:
            for arrays in run_overlapped(_split_chunks(iter(texts)), start_chunk, in_background):
                parts.append({name: arrays[name] for name in only or arrays})
                bar.update(len(arrays["logits"]))
        return concatenate_arrays(parts)

    def _start_texts(
        self, texts: list[str], schema: ResultSchema, submit: Submit
    ) -> Callable[[], list[ScoredText]]:
        """Validate and submit texts. The returned function waits for them, and decodes them."""
        checks = [validate_text(text, self.missing, self._is_english_only) for text in texts]
        scored: list[ScoredText] = [(status, None, None) for status, _ in checks]
        if not (indices := [index for index, (status, _) in enumerate(checks) if status == OK]):
            return lambda: scored
        accepted, inputs = [texts[i] for i in indices], [checks[i][1] for i in indices]
        if schema.spec.clean_tweets:
            inputs = preprocess_texts(accepted, clean_tweets=True)
        finish_backend = self._start_backend(inputs, self.embeddings, submit)

        def finish_texts() -> list[ScoredText]:
            arrays = finish_backend()
            decoded = schema.decode_arrays(arrays)
            evidence = self._explain_texts(accepted, arrays, schema) if self.explain else None
            for row, index in enumerate(indices):
                scored[index] = OK, (decoded, row), evidence[row] if evidence else None
            return scored

        return finish_texts

    def _explain_texts(
        self, texts: list[str], arrays: Arrays, schema: ResultSchema
    ) -> list[list[Result]]:
        def score_variants(column: int, variants: list[str]) -> np.ndarray:
            return schema.compute_answer_scores(self.predict_arrays(variants))[0][:, column]

        columns = schema.compute_answer_scores(arrays)[1]
        return [
            find_evidence(text, partial(score_variants, column))
            for text, column in zip(texts, columns, strict=True)
        ]

    def _start_backend(
        self, inputs: list[str], embeddings: bool, submit: Submit
    ) -> Callable[[], Arrays]:
        """Tokenize and submit preprocessed texts. The returned function waits for their outputs."""
        windows, text_indices = tokenize_windows(self.tokenizer, inputs, self.window_size)
        lengths = np.array([max(len(ids), 1) for ids in windows])
        batches = list(create_batches(lengths, self.backend.token_budget, self.batch_size))
        forward = partial(
            self.backend.forward, embeddings=embeddings, half_precision=self.half_precision
        )
        outputs = [
            submit(partial(forward, *pad_windows([windows[i] for i in batch], self.pad_token_id)))
            for batch in batches
        ]

        def finish_backend() -> Arrays:
            order = np.concatenate(batches)
            arrays = concatenate_arrays([wait_for_output() for wait_for_output in outputs])
            neutral = self.spec.compute_neutral_probabilities(arrays)
            return pool_windows(arrays, lengths[order], text_indices[order], neutral)

        return finish_backend


def _split_chunks(texts: Iterator[str]) -> Iterator[list[str]]:
    while chunk := list(islice(texts, CHUNK_SIZE)):
        yield chunk


def _hash_text(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
