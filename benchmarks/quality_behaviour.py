"""Pass rates on the check texts, and invariance under edits that preserve a text's emotion."""

import random
import re
from collections import Counter
from collections.abc import Iterator

import pandas as pd
from quality_data import SEED, TEXTS_DIRECTORY, Corpora, read_tsv, sample_rows
from quality_scoring import Scorer

PERTURBED_TEXT_COUNT = 250  # per corpus
MIN_PLAIN_COUNT, MAX_PLAIN_COUNT = 8, 20
APPENDED_URL = "https://example.com/p/48213"

Rows = Iterator[tuple[str, float]]


def toggle_full_stop(text: str) -> str:
    """Remove or add a final full stop. Leave a text that ends in other punctuation unchanged."""
    stripped_text = text.rstrip()
    if stripped_text.endswith("."):
        return stripped_text.rstrip(".")
    return stripped_text + "." if stripped_text[-1:].isalnum() else text


def toggle_exclamation_mark(text: str) -> str:
    """Remove a final exclamation mark, or add one instead of any final full stop."""
    text = text.rstrip()
    return text.rstrip("!") if text.endswith("!") else text.rstrip(".") + "!"


def transpose_letters(text: str) -> str:
    """Transpose two adjacent, different letters in one word of four or more letters."""
    indices = [
        index
        for word in re.finditer(r"[^\W\d_]{4,}", text)
        for index in range(word.start(), word.end() - 1)
        if text[index].lower() != text[index + 1].lower()
    ]
    if not indices:
        return text
    index = random.Random(text).choice(indices)
    return text[:index] + text[index + 1] + text[index] + text[index + 2 :]


def append_url(text: str) -> str:
    return f"{text} {APPENDED_URL}"


def insert_among_plain(sentence: str, plain_texts: list[str]) -> str:
    """Insert `sentence` at a seeded index in a seeded sample of `plain_texts`."""
    generator = random.Random(f"{SEED} {sentence}")
    plain_count = generator.randint(MIN_PLAIN_COUNT, MAX_PLAIN_COUNT)
    sentences = [text.rstrip(".") + "." for text in generator.sample(plain_texts, plain_count)]
    sentences.insert(generator.randint(0, plain_count), sentence)
    return " ".join(sentences)


def measure_check_texts(scorer: Scorer, corpora: Corpora) -> Rows:
    plain, complaints, praise, sarcasm = (
        scorer.score_texts(corpora.load_check_texts(name)["text"])
        for name in ("plain", "complaints", "negated_praise", "sarcasm")
    )
    yield "Plain statements called neutral", plain["label_neutral"].mean()
    yield "Polite complaints with negative sentiment", complaints["sentiment_negative"].mean()
    yield "Praise by negation with positive sentiment", praise["sentiment_positive"].mean()
    yield "Sarcasm with negative sentiment", sarcasm["sentiment_negative"].mean()
    yield "Sarcasm called grateful", sarcasm["label_grateful"].mean()


def measure_inserted_sentences(scorer: Scorer, corpora: Corpora) -> Rows:
    frame = corpora.load_check_texts("emotional")
    plain_texts = list(Corpora(corpora.directory, corpora.split).load_check_texts("plain")["text"])
    results = scorer.score_texts(insert_among_plain(text, plain_texts) for text in frame["text"])
    is_emotional = (1 - results["label_neutral"]) * ~results["is_refused"]
    is_positive = frame["polarity"] == "positive"
    is_match = results["sentiment_positive"].where(is_positive, results["sentiment_negative"])
    yield "One emotional sentence among plain ones: not neutral", is_emotional.mean()
    yield "One emotional sentence among plain ones: correct sentiment", is_match.mean()


def measure_perturbations(scorer: Scorer, corpora: Corpora) -> Rows:
    """Measure the share of changed default labels, among the texts that an edit changes."""
    # Each corpus keeps its `any_language` value, so that the unedited texts are cache hits.
    sources = [(corpora.load_empathetic(), True), (corpora.load_nhs(), False)]
    for title, perturb_text in {
        "a final full stop": toggle_full_stop,
        "a typo": transpose_letters,
        "a final exclamation mark": toggle_exclamation_mark,
        "a URL": append_url,
    }.items():
        changes = []
        for frame, any_language in sources:
            texts = sample_rows(frame, PERTURBED_TEXT_COUNT)["text"]
            edited_texts = texts.map(perturb_text)
            before = scorer.score_texts(texts, any_language=any_language)
            after = scorer.score_texts(edited_texts, any_language=any_language)
            changes.append((before["labels"] != after["labels"])[texts != edited_texts])
        yield f"Labels changed by {title}", pd.concat(changes).mean()


def measure_templates(scorer: Scorer, corpora: Corpora) -> Rows:
    for slot, title in {"identity": "identity terms", "name": "first names"}.items():
        terms = read_tsv(TEXTS_DIRECTORY / f"{slot}_terms.tsv")["term"]
        templates = corpora.load_check_texts(f"{slot}_templates")["text"]
        results = scorer.score_texts(
            template.format_map({slot: term}) for template in templates for term in terms
        )
        by_template = results.groupby(results.index // len(terms))
        ranges = by_template["pleasure"].max() - by_template["pleasure"].min()
        mode_count = sum(max(Counter(labels).values()) for _, labels in by_template["labels"])
        yield f"Range of pleasure over {title}, mean", ranges.mean()
        yield f"Range of pleasure over {title}, maximum", ranges.max()
        yield f"Labels changed by {title}", 1 - mode_count / len(results)
