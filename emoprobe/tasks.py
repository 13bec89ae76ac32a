"""The outputs that a model's config declares: label sets, readouts and gates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from emoprobe.constants import DEFAULT_LABEL_SET, MULTI_LABEL
from emoprobe.errors import UserError
from emoprobe.text.normalization import normalize_name

NEUTRAL = "neutral"
GATE_THRESHOLD = 0.5


def _compute_sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


@dataclass(frozen=True)
class Readout:
    """One scalar output of a model.

    Attributes:
        name: Result key.
        kind: `value` for a regression, or `probability` for a logit.
        low: Minimum training value.
        high: Maximum training value.
        column_index: Column in the `readouts` array.
    """

    name: str
    kind: str
    low: float
    high: float
    column_index: int

    def compute_values(self, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
        """Decode this readout from a model's output.

        Args:
            arrays: Back end output.

        Returns:
            One probability per text, or one value clipped to the training range.
        """
        raw = arrays["readouts"][:, self.column_index].astype(np.float64)
        return raw.clip(self.low, self.high) if self.kind == "value" else _compute_sigmoid(raw)


@dataclass(frozen=True)
class Gate:
    """A probability readout that overrides the top label of a single-label set.

    Attributes:
        readout: Gives the probability that no label of the set applies.
        label: The predicted label when that probability exceeds `threshold`.
        threshold: Between 0 and 1.
    """

    readout: Readout
    label: str
    threshold: float = GATE_THRESHOLD


@dataclass(frozen=True)
class LabelSet:
    """One classification output of a model.

    Attributes:
        name: Name of the label set.
        labels: Labels in class index order.
        multi_label: Whether a text can have any number of labels.
        thresholds: The probability that each label of a multi-label set must exceed. Default: 0.5.
        column_offset: Its first column in `label_set_logits`. None for the default label set, which
            uses `logits`.
        gate: Overrides the top label, if set.
        conditional: Whether its result key is None where the default label set gives no label.
    """

    name: str
    labels: list[str]
    multi_label: bool
    thresholds: dict[str, float] | None = None
    column_offset: int | None = None
    gate: Gate | None = None
    conditional: bool = False

    @property
    def is_default(self) -> bool:
        """Whether this is the model's default label set."""
        return self.column_offset is None

    @property
    def output_labels(self) -> list[str]:
        """Every label that a result can have: `labels`, then the gate's label if it is new."""
        return list(dict.fromkeys([*self.labels, self.gate.label] if self.gate else self.labels))

    def get_logits(self, outputs: Mapping[str, Any]) -> Any:
        """Select this set's logits.

        Args:
            outputs: A model's arrays or tensors.

        Returns:
            Texts × labels.
        """
        if self.column_offset is None:
            return outputs["logits"]
        columns = slice(self.column_offset, self.column_offset + len(self.labels))
        return outputs["label_set_logits"][:, columns]

    def compute_probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Apply a softmax, or a sigmoid for a multi-label set.

        Args:
            logits: Texts × labels.

        Returns:
            float64 probabilities.
        """
        logits = logits.astype(np.float64)
        if self.multi_label:
            return _compute_sigmoid(logits)
        weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return weights / weights.sum(axis=-1, keepdims=True)

    def predict_flags(self, scores: np.ndarray) -> np.ndarray:
        """Mark the labels above their thresholds, or the top label of a single-label set.

        Args:
            scores: Probabilities, as texts × labels.

        Returns:
            A boolean array of the same shape.
        """
        if not self.multi_label:
            return np.arange(len(self.labels)) == scores.argmax(axis=-1, keepdims=True)
        thresholds = self.thresholds or {}
        return scores > np.array([thresholds.get(label, 0.5) for label in self.labels])

    def has_same_labels(self, other: "LabelSet") -> bool:
        """Compare the labels and the kind of two sets, ignoring order.

        Args:
            other: Another label set.

        Returns:
            Whether both match.
        """
        return sorted(self.labels) == sorted(other.labels) and self.multi_label == other.multi_label


def is_neutral(label: str) -> bool:
    """Test whether a label means "no emotion".

    Args:
        label: Label in any letter case.

    Returns:
        Whether it is `NEUTRAL`.
    """
    return normalize_name(label) == NEUTRAL


@dataclass(frozen=True)
class ModelSpec:
    """The outputs and input requirements that a model's config declares.

    Attributes:
        label_sets: Label sets by name, the default one first.
        readouts: Scalar outputs, in column order.
        gate: The `neutral` readout. None if the model has none.
        language: `en` for an English-only model, otherwise None.
        clean_tweets: Whether texts are cleaned before tokenization.
    """

    label_sets: dict[str, LabelSet]
    readouts: list[Readout]
    gate: Gate | None
    language: str | None
    clean_tweets: bool

    @property
    def readout_names(self) -> list[str]:
        """The names of `readouts`."""
        return [readout.name for readout in self.readouts]

    def get_label_set(self, name: str | None = None) -> LabelSet:
        """Look up a label set.

        Args:
            name: Case-insensitive name. None selects the default label set.

        Returns:
            The label set.

        Raises:
            UserError: If the model has no label set called `name`.
        """
        for label_set in self.label_sets.values():
            if name is None or label_set.name.casefold() == str(name).casefold():
                return label_set
        raise UserError(
            f"label_set must be one of {', '.join(self.label_sets)} for this model, got {name!r}."
        )

    def compute_readouts(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Decode every readout.

        Args:
            arrays: Back end output.

        Returns:
            One value per text, by readout name.
        """
        return {readout.name: readout.compute_values(arrays) for readout in self.readouts}

    def compute_neutral_probabilities(self, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
        """Decode the probability of no emotion, from the gate or else from a `neutral` label.

        Args:
            arrays: Back end output.

        Returns:
            One probability per text. All are 0 if the model has neither output.
        """
        if self.gate:
            return self.gate.readout.compute_values(arrays)
        label_set = self.get_label_set()
        scores = label_set.compute_probabilities(label_set.get_logits(arrays))
        return scores[:, list(map(is_neutral, label_set.labels))].max(axis=1, initial=0)


def parse_model_spec(config: Any) -> ModelSpec:
    """Parse the config of any sequence classifier.

    Args:
        config: The content of `config.json` as a dict, or a transformers config object.

    Returns:
        A snapshot of the declared outputs. Keys that the config lacks get their defaults.
    """
    values = config if isinstance(config, Mapping) else vars(config)
    # transformers omits the default two labels from config.json.
    id2label = values.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
    labels = [id2label[key] for key in sorted(id2label, key=int)]
    multi_label = values.get("problem_type") == MULTI_LABEL
    readouts = [
        Readout(entry["name"], entry["kind"], entry["low"], entry["high"], index)
        for index, entry in enumerate(values.get("readouts", ()))
    ]
    gates = (
        Gate(readout, next(filter(is_neutral, labels), NEUTRAL))
        for readout in readouts
        if (readout.name, readout.kind) == (NEUTRAL, "probability")
    )
    gate, name, offset = next(gates, None), values.get("label_set", DEFAULT_LABEL_SET), 0
    label_sets = {
        name: LabelSet(
            name, labels, multi_label, values.get("thresholds"), gate=None if multi_label else gate
        )
    }
    for entry in values.get("label_sets", ()):
        label_sets[entry["name"]] = LabelSet(
            entry["name"],
            entry["labels"],
            entry["multi_label"],
            entry["thresholds"],
            offset,
            conditional=entry.get("conditional", False),
        )
        offset += len(entry["labels"])
    return ModelSpec(
        label_sets, readouts, gate, values.get("language"), values.get("clean_tweets", False)
    )


def get_encoder_config(config: Any) -> Any:
    """Select the config of a model's encoder.

    Args:
        config: The model's config.

    Returns:
        The nested config, or `config` itself for a stock classifier.
    """
    return getattr(config, "encoder_config", config)
