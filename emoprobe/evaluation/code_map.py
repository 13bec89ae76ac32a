"""A map from a model's labels to a user's own codes."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emoprobe.backends.base import Arrays
from emoprobe.data.cells import convert_to_text
from emoprobe.data.io import read_table
from emoprobe.data.table import ReadOptions
from emoprobe.errors import UserError
from emoprobe.tasks import LabelSet, ModelSpec
from emoprobe.text.normalization import normalize_name

logger = logging.getLogger(__name__)

UNMAPPED = "(unmapped)"


@dataclass(frozen=True)
class CodeMap:
    """The code of each label of one label set.

    Attributes:
        label_set: The mapped label set.
        codes: The code of each output label. In a single-label set, a label without one has
            `UNMAPPED`.
    """

    label_set: LabelSet
    codes: dict[str, str]

    def predict_codes(self, arrays: Arrays, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Map the labels that `predict` gives, so that both commands agree.

        Args:
            arrays: Back end output.
            names: Every code, in class index order.

        Returns:
            Scores and boolean predictions, each as texts × codes.
        """
        label_set, labels = self.label_set, self.label_set.output_labels
        scores = label_set.compute_probabilities(label_set.get_logits(arrays))
        padding = ((0, 0), (0, len(labels) - len(label_set.labels)))
        scores, flags = np.pad(scores, padding), np.pad(label_set.predict_flags(scores), padding)
        if gate := label_set.gate:
            probability = gate.readout.compute_values(arrays)[:, None]
            is_gate_label = np.array(labels) == gate.label
            scores = scores * (1 - probability) + probability * is_gate_label
            flags = np.where(probability > gate.threshold, is_gate_label, flags)
        membership = np.array([[self.codes.get(each) == name for name in names] for each in labels])
        code_scores, predictions = (scores @ membership).clip(max=1), flags @ membership
        if label_set.multi_label:
            return code_scores, predictions
        # The metrics rank codes by score, so no code may outrank the predicted one.
        ceiling = np.nextafter(code_scores[predictions], 0)[:, None]
        return np.where(predictions, code_scores, np.minimum(code_scores, ceiling)), predictions


def is_code_map_path(label_set: str | Path | None) -> bool:
    """Test whether a `label_set` argument names a file.

    Args:
        label_set: The argument.

    Returns:
        True for a `Path`, or a name with the extension of a table.
    """
    return isinstance(label_set, Path) or str(label_set).lower().endswith((".csv", ".tsv", ".xlsx"))


def read_code_map(path: str | Path, spec: ModelSpec) -> CodeMap:
    """Read a table with the columns `label` and `code`.

    Args:
        path: Path of the table. A blank code leaves its label unmapped.
        spec: Of its label sets that have every label, the smallest is mapped.

    Returns:
        The map.

    Raises:
        UserError: If a label has two codes, or no label set has all of the labels.
    """
    table = read_table(path, ReadOptions(text_column="label"))
    indices = [table.get_column_index(name) for name in ("label", "code")]
    codes: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for number, row in table.iter_numbered_rows():
        label, code = (convert_to_text(row[index]).strip() for index in indices)
        code = spellings.setdefault(normalize_name(code), code)
        if code and codes.setdefault(normalize_name(label), code) != code:
            raise UserError(f"{table.format_location(number)}: {label!r} has a second code.")
    if not codes:
        raise UserError(f"{table.name} maps no label to a code.")

    def find_unknown_labels(label_set: LabelSet) -> set[str]:
        return codes.keys() - set(map(normalize_name, label_set.output_labels))

    label_set = min(
        spec.label_sets.values(),
        key=lambda each: (len(find_unknown_labels(each)), len(each.labels)),
    )
    labels = label_set.output_labels
    if unknown := find_unknown_labels(label_set):
        raise UserError(
            f"{table.name}: {min(unknown)!r} is not in the model's closest label set, "
            f"{label_set.name} ({', '.join(labels)})."
        )
    mapped = {each: codes[normalize_name(each)] for each in labels if normalize_name(each) in codes}
    if not label_set.multi_label and (unmapped := [each for each in labels if each not in mapped]):
        logger.warning(
            "%s has no code for %s. Such predictions count as disagreements.",
            *(table.name, ", ".join(unmapped)),
        )
        mapped |= dict.fromkeys(unmapped, UNMAPPED)
    return CodeMap(label_set, mapped)
