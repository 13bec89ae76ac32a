"""Tokenizer construction: a portable normalizer, and emoji tokens."""

import unicodedata
from typing import Any

import torch
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers
from transformers import PreTrainedModel, PreTrainedTokenizerFast

# Unicode's names describe the picture ("pouting face"), so the emotional ones are glossed here.
GLOSSES = {
    "happy": "😀😃😄😁😊🙂☺😺😸🤗",
    "laughing": "😂🤣😆😹",
    "love": "❤♥❣😍🥰😘😻💕💖💗💓💞💘💝💙💚💛💜🧡🤍🤎🫶",
    "excited": "🤩🙌",
    "celebrating": "🎉🥳🎊🍾🥂",
    "relieved": "😌",
    "confident": "😎💪",
    "good": "👍👌",
    "bravo": "👏💯",
    "grateful": "🙏",
    "hopeful": "🤞",
    "proud": "🏆🥇",
    "playful": "😉😜😛😝🤪😋",
    "touched": "🥺🥹🥲",
    "sad": "😢😥☹🙁😔😿",
    "sobbing": "😭",
    "heartbroken": "💔",
    "disappointed": "😞😕🫤",
    "bad": "👎💩",
    "frustrated": "😣😖😫😩😤🤦",
    "annoyed": "🙄😒😑😾",
    "angry": "😠😡👿💢",
    "furious": "🤬🖕",
    "disgusted": "🤢🤮",
    "worried": "😟😓",
    "anxious": "😰😬",
    "scared": "😨😧😦🙀",
    "terrified": "😱",
    "surprised": "😮😯😲🤯",
    "embarrassed": "😳🙈😅🫣",
    "tired": "😴🥱😪",
    # These are older symbols, outside the blocks below.
    "yes": "✅✔☑",
    "no": "❌❎✖⛔",
    "sparkling": "✨",
    "star": "⭐",
    "peace": "✌",
    "warning": "⚠❗‼",
}
EMOJI_BLOCKS = ((0x1F300, 0x1F3FA), (0x1F400, 0x1F53D), (0x1F600, 0x1F64F), (0x1F680, 0x1F6C5))
EMOJI_BLOCKS_SINCE_2015 = ((0x1F90C, 0x1F9FF), (0x1FA70, 0x1FAFF))
FILLER_WORDS = {"face", "with", "and", "of", "sign", "symbol"}
# Skin tones, and the marks that join emoji or choose their style.
MODIFIERS = "[\U0001f3fb-\U0001f3ff\u200d\ufe0e\ufe0f\u2640\u2642]"
URL = r"(?<![\p{L}\p{N}])(https?://|www\.)\S+"
# Exclamation and question marks carry meaning. The lookbehind keeps the match linear in time.
ENCLOSING_PUNCTUATION = r'\A[\s"]+|(?<![\s.,;:…。"])[\s.,;:…。"]+\z'


def build_portable_tokenizer(
    tokenizer: Any, window_size: int, tidy_spaces: bool, informal_text: bool
) -> PreTrainedTokenizerFast:
    """Convert a tokenizer to a generic one, whose normalizer is stored in `tokenizer.json`.

    A model-specific class such as `RobertaTokenizer` would rebuild its normalizer on loading.

    Args:
        tokenizer: The model's tokenizer.
        window_size: Maximum number of tokens per window.
        tidy_spaces: See `Recipe`.
        informal_text: See `Recipe`.

    Returns:
        The new tokenizer.
    """
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_padding()
    backend.no_truncation()
    steps: list[Any] = []
    if informal_text:
        steps += [
            normalizers.Replace(Regex(MODIFIERS), " "),
            normalizers.Replace(Regex("[‘’]"), "'"),
            normalizers.Replace(Regex("[“”]"), '"'),
            normalizers.Lowercase(),
            normalizers.Replace(Regex(URL), " "),
            normalizers.Replace(Regex(ENCLOSING_PUNCTUATION), ""),
        ]
    if informal_text and isinstance(backend.model, models.WordPiece):
        # A symbol with no token of its own would make the word that it touches unknown too.
        steps.append(normalizers.Replace(Regex(r"\p{So}"), " "))
    if tidy_spaces or informal_text:
        steps += [normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
    if informal_text:
        steps.append(normalizers.Prepend(" "))  # RoBERTa's word tokens start with a space
    if steps:
        existing = [] if backend.normalizer is None else [backend.normalizer]
        backend.normalizer = normalizers.Sequence([*steps, *existing])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_max_length=window_size,
        model_input_names=["input_ids", "attention_mask"],
        padding_side="right",
        **tokenizer.special_tokens_map,
    )


@torch.no_grad()
def add_emoji(encoder: PreTrainedModel, tokenizer: Any) -> None:
    """Add a token per emoji, initialized with the mean embedding of its gloss.

    WordPiece has no emoji tokens, and byte-level BPE splits an emoji into uninformative pieces.

    Args:
        encoder: Its embedding table is resized in place.
        tokenizer: Modified in place.
    """
    known, glosses = tokenizer.get_vocab(), _build_emoji_glosses()
    gloss_ids = [tokenizer.encode(words, add_special_tokens=False) for words in glosses.values()]
    tokenizer.add_tokens([AddedToken(emoji, normalized=False) for emoji in glosses])
    rows = max(len(tokenizer), encoder.config.vocab_size)
    table = encoder.resize_token_embeddings(rows, mean_resizing=False).weight
    for emoji, ids in zip(glosses, gloss_ids, strict=True):
        if emoji not in known:
            table[tokenizer.convert_tokens_to_ids(emoji)] = table[ids].mean(dim=0)


def _build_emoji_glosses() -> dict[str, str]:
    glosses = {}
    for first, last in (*EMOJI_BLOCKS, *EMOJI_BLOCKS_SINCE_2015):
        for emoji in map(chr, range(first, last + 1)):
            name = unicodedata.name(emoji, "").lower().split()
            if words := [word for word in name if word not in FILLER_WORDS]:
                glosses[emoji] = " ".join(words)
    return glosses | {emoji: word for word, emojis in GLOSSES.items() for emoji in emojis}
