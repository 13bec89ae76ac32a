"""Speaker turns of WebVTT and SubRip transcripts."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from emoprobe.errors import UserError

MAX_PAUSE_SECONDS = 2
MAX_UNNAMED_TURN_SECONDS = 30
_NAME_PREFIX = re.compile(r"\[?([^\W\d][^:\[\]!?]{0,49})\]?:\s+(?=\S)")
_TURN_MARK = re.compile(r"(>>+|-)\s+")
_VOICE_START = re.compile(r"(?=<v[ .\t])")
_WORD_TIMESTAMP = re.compile(r"<[\d:.]{9,}>")
_SENTENCE_END = re.compile(r"""[.!?…]["'”’)]*$""")


class Turn(NamedTuple):
    """A speaker's uninterrupted speech. `speaker` is None if the transcript does not name one."""

    speaker: str | None
    start_seconds: float
    end_seconds: float
    text: str


def parse_turns(content: str, name: str, file_format: str) -> list[Turn]:
    """Parse a transcript, and join each speaker's consecutive cues.

    Args:
        content: Text of the file.
        name: Name of the file in messages.
        file_format: `vtt` or `srt`.

    Returns:
        The turns. Cues without a speaker are joined up to the end of a sentence or a pause.

    Raises:
        UserError: If the transcript or one of its cues is malformed.
    """
    import webvtt  # only transcripts need it

    try:
        captions = webvtt.from_string(content, format=file_format)
    except webvtt.WebVTTError as error:
        raise UserError(f"{name} is not a valid {file_format} file ({error}).") from error
    for issue in captions.parse_issues:
        raise UserError(f"{name}, line {issue.line}: malformed cue ({issue.message}).")
    lines = list(_iter_lines(captions))
    has_voices = any(line.speaker for line in lines)
    names = set() if has_voices else _find_speaker_names([line.text for line in lines], captions)

    groups: list[list[Turn]] = []
    for line in lines:
        mark = _TURN_MARK.match(line.text)
        line = line._replace(text=line.text[mark.end() if mark else 0 :])
        if (prefix := _NAME_PREFIX.match(line.text)) and prefix[1] in names:
            line = line._replace(speaker=prefix[1].strip(), text=line.text[prefix.end() :])
        if groups and _is_same_turn(groups[-1], line, bool(mark)):
            groups[-1].append(line)
        else:
            groups.append([line])
    return [
        group[0]._replace(
            end_seconds=max(line.end_seconds for line in group),
            text=" ".join(line.text for line in group),
        )
        for group in groups
    ]


def _iter_lines(captions: Any) -> Iterator[Turn]:
    """Yield each line of each cue, with the name of its voice tag."""
    # Automatic captions, which time each word, repeat the previous line in the next cue.
    is_rolling = any(_WORD_TIMESTAMP.search(caption.raw_text) for caption in captions)
    previous_text = None
    for caption in captions:
        times = caption.start_in_milliseconds / 1000, caption.end_in_milliseconds / 1000
        cues = [caption]
        if len(caption.voices) > 1:
            cues = [type(caption)(text=span) for span in _VOICE_START.split(caption.raw_text)]
        for cue in cues:
            for text in filter(None, map(str.strip, cue.text.splitlines())):
                if not (is_rolling and text == previous_text):
                    yield Turn(next(iter(cue.voices), None), *times, text)
                previous_text = text


def _find_speaker_names(texts: list[str], captions: Any) -> set[str]:
    """Find the `Name:` prefixes, as distinct from speech such as `The problem is: parking`."""
    unmarked = (text[mark.end() :] if (mark := _TURN_MARK.match(text)) else text for text in texts)
    prefixes = [match[1] for match in map(_NAME_PREFIX.match, unmarked) if match]
    if all(_NAME_PREFIX.match(caption.text) for caption in captions):
        return set(prefixes)
    names = [name for name in prefixes if not any(word[0].islower() for word in name.split())]
    return set(names) if len(names) > 1 else set(filter(str.isupper, names))


def _is_same_turn(group: list[Turn], line: Turn, has_turn_mark: bool) -> bool:
    first, last = group[0], group[-1]
    if line.speaker or has_turn_mark:
        return line.speaker is not None and line.speaker == first.speaker
    if first.speaker or line.start_seconds == last.start_seconds:
        return True
    return not (
        _SENTENCE_END.search(last.text)
        or line.start_seconds - last.end_seconds > MAX_PAUSE_SECONDS
        or line.start_seconds - first.start_seconds > MAX_UNNAMED_TURN_SECONDS
    )
