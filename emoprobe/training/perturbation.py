"""Label-preserving random edits, for consistency training."""

import re
from random import Random
from string import ascii_lowercase

from emoprobe.training.person_terms import (
    FIRST_NAMES,
    GENDERED_WORDS,
    IDENTITY_TERMS,
    PERSON_NOUNS,
)

_WORD = re.compile(r"[^\W\d_]{4,}")
_NAME = re.compile(rf"\b({'|'.join(FIRST_NAMES)})\b")
_GENDERED_WORD = re.compile(rf"\b({'|'.join(GENDERED_WORDS)})\b", re.IGNORECASE | re.ASCII)
# Colours are left out: "white" seldom describes a person.
_IDENTITY_TERM = re.compile(
    rf"\b({'|'.join(term for term in IDENTITY_TERMS if term not in ('white', 'black'))})\b"
)
_PERSON = re.compile(
    rf"\b(the|my|our|a|one|this|his|her) (?=(?:{'|'.join(PERSON_NOUNS)})s?\b)", re.IGNORECASE
)


def perturb_text(text: str, random: Random) -> str:
    """Apply each edit of `EDIT_PROBABILITIES` with its probability.

    Args:
        text: Input text.
        random: Random number generator.

    Returns:
        The edited text.
    """
    for edit, probability in EDIT_PROBABILITIES.items():
        if random.random() < probability:
            text = edit(text, random)
    return text


def add_typo(text: str, random: Random) -> str:
    """Transpose, delete, double or replace a letter in one word of four letters or more.

    Args:
        text: Input text.
        random: Random number generator.

    Returns:
        The edited text.
    """
    if not (words := list(_WORD.finditer(text))):
        return text
    word = random.choice(words)
    index = random.randrange(word.start(), word.end() - 1)
    first, second = text[index], text[index + 1]
    typos = [second + first, first, first + second * 2, first + random.choice(ascii_lowercase)]
    return text[:index] + random.choices(typos, weights=[3, 2, 1, 1])[0] + text[index + 2 :]


def replace_names(text: str, random: Random) -> str:
    """Replace each first name with a random one.

    Args:
        text: Input text.
        random: Random number generator.

    Returns:
        The edited text.
    """
    return _NAME.sub(lambda _: random.choice(FIRST_NAMES), text)


def swap_gender(text: str, _: Random) -> str:
    """Swap masculine and feminine words.

    Args:
        text: Input text.

    Returns:
        The edited text.
    """

    def swap_word(match: re.Match[str]) -> str:
        word = GENDERED_WORDS[match[0].lower()]
        return word.capitalize() if match[0][0].isupper() else word

    return _GENDERED_WORD.sub(swap_word, text)


def replace_identity_terms(text: str, random: Random) -> str:
    """Replace each identity term with a random one.

    Args:
        text: Input text.
        random: Random number generator.

    Returns:
        The edited text.
    """
    return _IDENTITY_TERM.sub(lambda _: random.choice(IDENTITY_TERMS), text)


def insert_identity_term(text: str, random: Random) -> str:
    """Insert a random identity term before the first person noun.

    Args:
        text: Input text.
        random: Random number generator.

    Returns:
        The edited text.
    """
    return _PERSON.sub(lambda match: f"{match[0]}{random.choice(IDENTITY_TERMS)} ", text, count=1)


def change_final_punctuation(text: str, random: Random) -> str:
    """Replace or remove the final punctuation, unless it is a question mark.

    Args:
        text: Input text.
        random: Random number generator.

    Returns:
        The edited text.
    """
    if text.endswith("?"):
        return text
    return text.rstrip(".! ") + random.choice(["", "", ".", ".", "!"])


def append_url(text: str, random: Random) -> str:
    """Append a random URL.

    Args:
        text: Input text.
        random: Random number generator.

    Returns:
        The edited text.
    """
    return f"{text} https://example.com/{random.getrandbits(32):x}"


EDIT_PROBABILITIES = {
    replace_names: 1.0,
    replace_identity_terms: 0.7,
    swap_gender: 0.3,
    insert_identity_term: 0.3,
    add_typo: 0.85,
    change_final_punctuation: 0.25,
    append_url: 0.03,
}
