"""Training texts built from labelled ones: filled slots, joined sentences and edited stories."""

import re
from random import Random

import pandas as pd

from emoprobe.training.person_terms import FIRST_NAMES, IDENTITY_TERMS

FILLS_PER_TEMPLATE = 6
MAX_JOINED_CHARACTERS = 500  # about 128 tokens, past which training would cut the text
MAX_PART_CHARACTERS = 170
_SLOT = re.compile(r"\{(name|identity)\}")


def fill_slots(table: pd.DataFrame) -> pd.DataFrame:
    """Replace each row that has a slot with several copies, filled at random."""
    random, values = Random(0), {"name": FIRST_NAMES, "identity": IDENTITY_TERMS}
    counts = [FILLS_PER_TEMPLATE if _SLOT.search(text) else 1 for text in table["text"]]
    table = table.loc[table.index.repeat(counts)]
    texts = [_SLOT.sub(lambda slot: random.choice(values[slot[1]]), text) for text in table["text"]]
    return table.assign(text=texts)


def join_sentences(table: pd.DataFrame, row_count: int) -> pd.DataFrame:
    """Build long and mixed texts, which few corpora have, from rows with an exact sentiment."""
    random = Random(0)
    table = table[table["text"].str.len().between(20, MAX_PART_CHARACTERS)]
    pools = {
        name: rows.drop(columns="pleasure").to_dict("records")
        for name, rows in table.groupby("sentiment")
    }
    patterns = {
        ("neutral",): 0.22,
        ("negative",): 0.26,
        ("positive",): 0.22,
        ("positive", "negative"): 0.16,
        # Without these, any two emotional sentences would look mixed.
        ("negative", "negative"): 0.07,
        ("positive", "positive"): 0.07,
    }
    rows = []
    for pattern in random.choices(list(patterns), list(patterns.values()), k=row_count):
        parts = [random.choice(pools[name]) for name in pattern]
        sentiment = pattern[0] if len(set(pattern)) == 1 else "mixed"
        cells = parts[0] if len(parts) == 1 else {"sentiment": sentiment, "neutral": 0.0}
        sentences = [part["text"] for part in parts]
        filler_count = random.randint(1, 12) if len(parts) == 1 else random.choice([0, 0, 1, 4])
        for filler in random.choices(pools["neutral"], k=filler_count):
            if len(" ".join([*sentences, filler["text"]])) < MAX_JOINED_CHARACTERS:
                sentences.append(filler["text"])
        random.shuffle(sentences)
        text = " ".join(part + "." * part[-1].isalnum() for part in sentences)
        rows.append(cells | {"text": text})
    return pd.DataFrame(rows)


def edit_stories(stories: pd.DataFrame, row_count: int) -> pd.DataFrame:
    """Build unlabelled texts near the 32 emotions' boundaries, for a teacher to label."""
    random = Random(0)
    word_lists = [text.split() for text in stories["text"] if len(text.split()) > 5]
    texts = []
    for _ in range(row_count):
        words, other = random.sample(word_lists, 2)
        start = random.randrange(len(words))
        edits = [
            words[:start] + words[start + random.randint(1, 4) :],
            words[: max(start, 4)],
            words[min(start, len(words) - 4) :],
            words[: max(start, 3)] + other[len(other) // 2 :],
            [word if random.random() > 0.15 else random.choice(other) for word in words],
        ]
        texts.append(" ".join(random.choice(edits)))
    return pd.DataFrame({"text": texts}).drop_duplicates()
