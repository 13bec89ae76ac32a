"""The only module that turns a model's declared outputs into result keys and table columns."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from emoprobe.backends.base import OUTPUT_NAMES, Arrays, get_probing_layers
from emoprobe.tasks import LabelSet, ModelSpec

Result = dict[str, Any]
DecodedRow = tuple[Arrays, int]
"""The output of `decode_arrays`, and the index of one text in it."""
NO_LABEL = -1


@dataclass(frozen=True)
class ResultSchema:
    """The keys of a result. They depend on the model and the options, never on the text.

    Attributes:
        spec: The model's declared outputs.
        label_set: Fills `scores`, and either `label` and `score`, or `labels`.
        embeddings: Whether results have the key `embeddings`.
        explain: Whether results have the key `evidence`.
        top_k: Number of `scores` to keep, highest first. None keeps all, in class index order.
    """

    spec: ModelSpec
    label_set: LabelSet
    embeddings: bool = False
    explain: bool = False
    top_k: int | None = None

    @cached_property
    def summary_sets(self) -> list[LabelSet]:
        """The auxiliary single-label sets. Each gives its top label under its own name."""
        label_sets = self.spec.label_sets.values()
        return [each for each in label_sets if not (each.is_default or each.multi_label)]

    @cached_property
    def key_types(self) -> dict[str, type]:
        """The type of each result key, in order, without `scores` and the optional keys."""
        return {
            "status": str,
            **({"labels": list} if self.label_set.multi_label else {"label": str, "score": float}),
            **{label_set.name: str for label_set in self.summary_sets},
            **dict.fromkeys(self.spec.readout_names, float),
        }

    @cached_property
    def _empty_result(self) -> Result:
        optional_keys = ["embeddings"] * bool(self.embeddings) + ["evidence"] * bool(self.explain)
        return dict.fromkeys([*self.key_types, "scores", *optional_keys])

    @cached_property
    def _readout_names(self) -> list[str]:
        return self.spec.readout_names

    def get_column_types(self, include_scores: bool) -> dict[str, type]:
        """List the columns that results add to a table.

        Args:
            include_scores: Include one score per label.

        Returns:
            The type of each column by name, in the order of `build_cells`.
        """
        labels = self.label_set.labels if include_scores else []
        # A writer serializes the list in a `str` column as JSON.
        evidence: dict[str, type] = {"evidence": str} if self.explain else {}
        return self.key_types | {f"score_{label}": float for label in labels} | evidence

    def get_predicted_scores(self, result: Result) -> dict[str, float]:
        """Extract the predicted labels.

        Args:
            result: A result with the status `ok`.

        Returns:
            The score of each predicted label.
        """
        if self.label_set.multi_label:
            return {label: result["scores"][label] for label in result["labels"]}
        return {result["label"]: result["score"]}

    def build_cells(self, result: Result, include_scores: bool) -> list[Any]:
        """Flatten a result into table cells.

        Args:
            result: Output of `build_result`.
            include_scores: Include one score per label.

        Returns:
            One cell per column of `get_column_types`.
        """
        scores = result.get("scores") or {}
        labels = self.label_set.labels if include_scores else []
        evidence = [result["evidence"]] if self.explain else []
        return [*map(result.get, self.key_types), *map(scores.get, labels), *evidence]

    def decode_arrays(self, arrays: Arrays) -> Arrays:
        """Decode the logits and readouts of a batch.

        Args:
            arrays: Back end output.

        Returns:
            Arrays whose rows `build_result` accepts.
        """
        decoded = {name: values for name, values in arrays.items() if name not in OUTPUT_NAMES}
        decoded["scores"] = self.label_set.compute_probabilities(self.label_set.get_logits(arrays))
        if self.label_set.multi_label:
            decoded["flags"] = self.label_set.predict_flags(decoded["scores"])
        else:
            decoded["top_index"] = decoded["scores"].argmax(axis=1)
        if self.summary_sets:
            decoded["top_indices"] = np.column_stack(
                [self._compute_top_indices(each, arrays) for each in self.summary_sets]
            )
        if readouts := self.spec.compute_readouts(arrays):
            decoded["readouts"] = np.column_stack(list(readouts.values()))
        return decoded

    def _compute_top_indices(self, label_set: LabelSet, arrays: Arrays) -> np.ndarray:
        indices = label_set.get_logits(arrays).argmax(axis=1)
        if not label_set.conditional:
            return indices
        default = self.spec.get_label_set()
        flags = default.predict_flags(default.compute_probabilities(default.get_logits(arrays)))
        return np.where(flags.any(axis=1), indices, NO_LABEL)

    def compute_answer_scores(self, arrays: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """Compute the probability of every possible answer, and select each text's own.

        Args:
            arrays: Back end output.

        Returns:
            Texts × answers, where the last answer is the gate's if there is one, and each text's
            column. For a multi-label set, that is its predicted label with the highest score, or
            the top label if it has none.
        """
        scores = self.label_set.compute_probabilities(self.label_set.get_logits(arrays))
        columns = (scores + self.label_set.predict_flags(scores)).argmax(axis=1)
        if gate := self.label_set.gate:
            values = gate.readout.compute_values(arrays)
            columns[values > gate.threshold] = scores.shape[1]
            scores = np.column_stack([scores, values])
        return scores, columns

    def build_result(
        self, status: str, row: DecodedRow | None = None, evidence: list[Result] | None = None
    ) -> Result:
        """Build the result of one text.

        Args:
            status: The text's status.
            row: Its decoded arrays and its index in them, or None if it was not scored.
            evidence: The words that drove its answer. They are copied.

        Returns:
            A new dict with every key of the schema.
        """
        result: Result = self._empty_result | {"status": status}
        if row is None:
            return result
        arrays, index = row
        if self.embeddings:
            result["embeddings"] = {
                "e0": arrays["e0"][index].copy(),
                "layers": [layer[index].copy() for layer in get_probing_layers(arrays)],
                "g": arrays["g"][index].copy(),
            }
        if evidence is not None:
            result["evidence"] = [dict(word) for word in evidence]
        labels, gate = self.label_set.labels, self.label_set.gate
        result["scores"] = dict(zip(labels, arrays["scores"][index].tolist(), strict=True))
        for column, label_set in enumerate(self.summary_sets):
            top_index = arrays["top_indices"][index, column]
            result[label_set.name] = None if top_index == NO_LABEL else label_set.labels[top_index]
        if names := self._readout_names:
            result.update(zip(names, arrays["readouts"][index].tolist(), strict=True))
        if gate and result[gate.readout.name] > gate.threshold:
            result.update(label=gate.label, score=result[gate.readout.name])
        elif self.label_set.multi_label:
            result["labels"] = [labels[column] for column in np.flatnonzero(arrays["flags"][index])]
        else:
            result["label"] = labels[arrays["top_index"][index]]
            result["score"] = result["scores"][result["label"]]
        if self.top_k is not None:
            result["scores"] = dict(Counter(result["scores"]).most_common(self.top_k))
        return result
