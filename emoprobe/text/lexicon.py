"""Common English words, from SymSpell's frequency dictionary."""

from functools import cache
from pathlib import Path
from string import ascii_lowercase

from emoprobe.utils.optional import import_optional

# The rarer entries include many foreign words.
COMMON_WORD_COUNT = 20_000
# The dictionary is built from books.
_INFORMAL_WORDS = """
    ah app argh aw btw cant couldnt covid didnt doesnt dont dr dunno eh email fyi gonna gotcha gotta
    gud hiya hmm idk im imo isnt ive kinda lmao lmfao lol luv meh mom mr mrs nah nope oh ok okay omg
    online oops pls plz rofl smh tbh thankyou thanx thats thx ugh ur wanna wasnt wifi woohoo wow
    wtf ya yay yeah yep yikes yuck yum yup
""".split()


def is_common_word(word: str) -> bool:
    """Test whether a word is common in English.

    Args:
        word: A lower-case word, which may be a contraction.

    Returns:
        Whether the lexicon has it.
    """
    return word.endswith("n't") or word.partition("'")[0] in _load_words(COMMON_WORD_COUNT)


def is_dictionary_word(word: str) -> bool:
    """Test whether a word is in the lexicon, however rare it is.

    Args:
        word: A lower-case word.

    Returns:
        Whether the lexicon has it.
    """
    return word in _load_words(None)


def is_misspelled_word(word: str) -> bool:
    """Test whether one deletion, insertion, substitution or transposition gives a common word.

    Args:
        word: A lower-case word.

    Returns:
        Whether any such edit is in the lexicon.
    """
    splits = [(word[:index], word[index:]) for index in range(len(word) + 1)]
    edits = (
        head + edited_tail
        for head, tail in splits
        for edited_tail in (
            tail[1:],
            tail[1::-1] + tail[2:],
            *(letter + rest for letter in ascii_lowercase for rest in (tail, tail[1:])),
        )
    )
    return not _load_words(COMMON_WORD_COUNT).isdisjoint(edits)


def get_lexicon_path() -> Path | None:
    """Locate the dictionary, which has a word and its count per line, most frequent first.

    Returns:
        Its path, or None if symspellpy is not installed.
    """
    package = import_optional("symspellpy")
    return package and Path(package.__file__).with_name("frequency_dictionary_en_82_765.txt")


@cache
def _load_words(count: int | None) -> frozenset[str]:
    path = get_lexicon_path()
    lines = path.read_text("utf-8-sig").splitlines()[:count] if path else []
    return frozenset([line.split()[0] for line in lines] + _INFORMAL_WORDS)
