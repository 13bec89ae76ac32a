"""What a label of one label set implies for the others, as cells that `train` reads."""

from collections.abc import Iterable

import numpy as np

NEGATIVE_EMOTIONS = """afraid angry annoyed anxious apprehensive ashamed devastated disappointed
disgusted embarrassed furious guilty jealous lonely sad terrified""".split()
POSITIVE_EMOTIONS = """caring confident content excited faithful grateful hopeful impressed joyful
prepared proud trusting""".split()
MILD_NEGATIVE_EMOTIONS = "angry annoyed anxious apprehensive disappointed lonely sad".split()
ISEAR_EMOTIONS = {
    "anger": "angry or annoyed or furious",
    "disgust": "disgusted",
    "fear": "afraid or terrified or anxious or apprehensive",
    "guilt": "guilty or ashamed",
    "joy": " or ".join(POSITIVE_EMOTIONS),
    "sadness": "sad or devastated or lonely or disappointed",
    "shame": "ashamed or embarrassed or guilty",
}
# The grouping of Demszky et al. (2020).
EKMAN_GROUPS = {
    "anger": "anger annoyance disapproval".split(),
    "disgust": ["disgust"],
    "fear": "fear nervousness".split(),
    "joy": """admiration amusement approval caring desire excitement gratitude joy love optimism
    pride relief""".split(),
    "sadness": "disappointment embarrassment grief remorse sadness".split(),
    "surprise": "confusion curiosity realization surprise".split(),
}
NEGATIVE_EKMAN = ["anger", "disgust", "fear", "sadness"]
NEGATIVE_GOEMOTIONS = [label for name in NEGATIVE_EKMAN for label in EKMAN_GROUPS[name]]
POSITIVE_GOEMOTIONS = [label for label in EKMAN_GROUPS["joy"] if label != "desire"]
AMBIGUOUS_GOEMOTIONS = [*EKMAN_GROUPS["surprise"], "desire"]
CLEARLY_POSITIVE_GOEMOTIONS = set(POSITIVE_GOEMOTIONS) - {"amusement", "approval", "caring"}

# Model-labelled pleasure, arousal and dominance of a typical text, on EmoBank's scale.
GOEMOTIONS_PAD = {
    "admiration": (0.35, 0.15, 0.08),
    "amusement": (0.22, 0.18, 0.06),
    "anger": (-0.38, 0.35, 0.12),
    "annoyance": (-0.24, 0.14, 0.03),
    "approval": (0.16, 0.02, 0.08),
    "caring": (0.14, 0.04, 0.10),
    "confusion": (-0.07, 0.04, -0.12),
    "curiosity": (0.0, 0.08, -0.02),
    "desire": (0.04, 0.08, -0.02),
    "disappointment": (-0.26, 0.02, -0.10),
    "disapproval": (-0.18, 0.06, 0.05),
    "disgust": (-0.38, 0.20, 0.0),
    "embarrassment": (-0.22, 0.10, -0.18),
    "excitement": (0.38, 0.40, 0.10),
    "fear": (-0.36, 0.30, -0.26),
    "gratitude": (0.33, 0.10, 0.03),
    "grief": (-0.45, 0.08, -0.22),
    "joy": (0.42, 0.22, 0.10),
    "love": (0.45, 0.24, 0.08),
    "nervousness": (-0.24, 0.18, -0.22),
    "neutral": (0.0, -0.04, 0.02),
    "optimism": (0.20, 0.08, 0.06),
    "pride": (0.38, 0.20, 0.24),
    "realization": (0.0, 0.02, 0.0),
    "relief": (0.24, -0.02, 0.04),
    "remorse": (-0.20, 0.02, -0.16),
    "sadness": (-0.36, 0.0, -0.18),
    "surprise": (0.05, 0.28, -0.05),
}


def format_cell(
    present: Iterable[str] = (), any_of: Iterable[str] = (), unknown: Iterable[str] = ()
) -> str:
    """Write a multi-label cell. Labels that it does not name are absent."""
    parts = [*present, " or ".join(any_of), *(f"{label}?" for label in unknown)]
    return "; ".join(filter(None, parts)) or "none"


def expand_sentiment(sentiment: str, is_mild: bool = False) -> dict[str, object]:
    """Return the cells that follow from a sentiment cell, such as `negative or mixed`."""
    polarity = sentiment.removesuffix(" or mixed")
    cells: dict[str, object] = {"sentiment": sentiment}
    if sentiment != "neutral or mixed":
        cells["neutral"] = float(sentiment == "neutral")
    if polarity == "positive":
        cells["empathetic"] = " or ".join([*POSITIVE_EMOTIONS, "anticipating", "sentimental"])
    elif polarity == "negative":
        cells["empathetic"] = " or ".join(MILD_NEGATIVE_EMOTIONS if is_mild else NEGATIVE_EMOTIONS)
    return cells


def expand_feedback_sentiment(sentiment: str, is_mild: bool = False) -> dict[str, object]:
    """As `expand_sentiment`, for feedback, where a polarity also implies the writer's emotion."""
    cells = expand_sentiment(sentiment, is_mild)
    polarity = sentiment.removesuffix(" or mixed")
    if polarity in ("positive", "negative"):
        positive, negative = (POSITIVE_GOEMOTIONS, ["joy"]), (NEGATIVE_GOEMOTIONS, NEGATIVE_EKMAN)
        same, opposite = (positive, negative) if polarity == "positive" else (negative, positive)
        opposite = opposite if polarity != sentiment else ([], [])
        cells["goemotions"] = format_cell([], same[0], [*AMBIGUOUS_GOEMOTIONS, *opposite[0]])
        cells["ekman"] = format_cell([], same[1], ["surprise", *opposite[1]])
    return cells


def expand_emotion(emotion: str) -> dict[str, object]:
    """Return the cells that follow from one of EmpatheticDialogues' 32 labels."""
    # Allowing `mixed` beside both polarities would let a model answer it for the whole corpus.
    if emotion in NEGATIVE_EMOTIONS:
        sentiment = "negative"
    elif emotion in POSITIVE_EMOTIONS and emotion != "caring":
        sentiment = "positive"
    else:
        sentiment = "positive or negative"
    return {"sentiment": sentiment, "neutral": 0.0}


def expand_goemotions(labels: list[str]) -> dict[str, object]:
    """Return the cells that follow from GoEmotions labels."""
    cells: dict[str, object] = {
        "goemotions": format_cell(labels),
        "ekman": format_cell(
            name for name, group in EKMAN_GROUPS.items() if set(group) & set(labels)
        ),
        "neutral": float("neutral" in labels),
    }
    is_positive = bool(CLEARLY_POSITIVE_GOEMOTIONS & set(labels))
    is_negative = bool(set(NEGATIVE_GOEMOTIONS) & set(labels))
    if is_positive != is_negative and "neutral" not in labels:
        cells |= expand_sentiment("positive" if is_positive else "negative")
    return cells


def estimate_pad(labels: list[str]) -> dict[str, float]:
    means = np.mean([GOEMOTIONS_PAD[label] for label in labels], axis=0).round(3).tolist()
    return dict(zip(("pleasure", "arousal", "dominance"), means, strict=True))


def expand_model_labels(sentiment: str, emotion: str, goemotions: str) -> dict[str, object]:
    """Return every cell of a model-labelled text."""
    labels = [label.strip() for label in goemotions.split(";")]
    # A request for improvement is a complaint, and a wish is no sign of joy.
    if sentiment == "negative" and not set(labels) & set(NEGATIVE_GOEMOTIONS):
        labels.append("disappointment")
    felt_labels = [label for label in labels if label != "desire" or sentiment == "positive"]
    return {
        "sentiment": sentiment,
        "empathetic": emotion or None,
        "goemotions": format_cell(labels),
        "ekman": expand_goemotions(felt_labels)["ekman"],
        "neutral": float(sentiment == "neutral"),
        "pleasure": estimate_pad(felt_labels or labels)["pleasure"],
    }
