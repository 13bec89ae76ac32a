"""How a pipeline is called: its input types, and the stock pipeline's options."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from operator import index
from typing import Any

from emoprobe.errors import UserError
from emoprobe.inference.predictor import Predictor
from emoprobe.inference.results import Result
from emoprobe.tasks import LabelSet

# The options of the stock text-classification pipeline that `Predictor` does not have.
STOCK_OPTIONS = ("truncation", "max_length", "padding", "function_to_apply", "num_workers")
TRUNCATION_VALUES = {
    **dict.fromkeys((True, "longest_first", "only_first"), True),
    **dict.fromkeys((False, "do_not_truncate"), False),
}


class ResultStream(Iterator[Result]):
    """The results of a dataset, computed on demand. It has a length, for progress bars.

    Args:
        results: One per row.
        row_count: Length of the dataset.
    """

    def __init__(self, results: Iterator[Result], row_count: int) -> None:
        self._results, self._row_count = results, row_count

    def __next__(self) -> Result:
        return next(self._results)

    def __len__(self) -> int:
        return self._row_count


class PipelineCalls:
    """The methods that the torch pipeline and the engine's share.

    Attributes:
        predictor: Does all the work, with the constructor's options.
    """

    predictor: Predictor
    _preprocess_params: dict[str, Any]  # the constructor's `STOCK_OPTIONS`

    @property
    def label_sets(self) -> dict[str, LabelSet]:
        """The model's label sets by name, the default one first."""
        return self.predictor.spec.label_sets

    @property
    def label_set(self) -> LabelSet:
        """The label set that fills `label` or `labels`, and `scores`."""
        return self.predictor.schema.label_set

    @property
    def labels(self) -> list[str]:
        """The labels of `label_set`, in class index order."""
        return self.label_set.labels

    def __call__(self, inputs: Any, *args: Any, **options: Any) -> Any:
        """Score one text or a collection of texts.

        Args:
            inputs: A string or `{"text": string}`, or a collection of those: a list, a Series, a
                `datasets` column, a `KeyDataset` or an iterator.
            *args: Must be empty. `transformers.Pipeline` declares it.
            **options: Override the constructor's options for this call.

        Returns:
            A dict for one text, an iterator for an iterator or a torch dataset, and otherwise a
            list.

        Raises:
            UserError: If `inputs` is a table or contains a collection, or an option is invalid.
            TypeError: If an option is unknown, or `args` is given.
        """
        if args:
            raise TypeError("Pass several texts as one list, and options by name.")
        stock_options, options = self._split_options(options)
        stock_options = self._preprocess_params | stock_options
        predictor = self.predictor.replace_options(**options)
        self._check_function(stock_options.get("function_to_apply"), predictor.schema.label_set)
        extract_text = partial(self._extract_text, max_length=self._get_max_length(stock_options))
        if hasattr(inputs, "columns") or hasattr(inputs, "column_names"):
            raise UserError(
                'inputs must be texts, got a table. Pass a column: pipe(table["text"]).'
            )
        is_iterable_dataset = _is_torch_dataset(inputs, "IterableDataset")
        if _is_torch_dataset(inputs, "Dataset") and not is_iterable_dataset:
            dataset: Any = inputs
            texts = (extract_text(dataset[row]) for row in range(len(dataset)))
            return ResultStream(predictor.predict(texts), len(dataset))
        if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
            return next(predictor.predict([extract_text(inputs)]))
        results = predictor.predict(map(extract_text, inputs))
        is_stream = is_iterable_dataset or not hasattr(inputs, "__len__")
        return results if is_stream else list(results)

    @staticmethod
    def _split_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        stock = {name: value for name, value in options.items() if name in STOCK_OPTIONS}
        return stock, {name: value for name, value in options.items() if name not in stock}

    @staticmethod
    def _check_function(function: Any, label_set: LabelSet) -> None:
        expected = "sigmoid" if label_set.multi_label else "softmax"
        name = str(getattr(function, "value", function)).lower()
        if function is not None and name not in ("default", expected):
            raise UserError(
                f"function_to_apply must be {expected!r} for this label set, got {function!r}. "
                'For logits, use pipe.predictor.predict_arrays(texts)["logits"].'
            )

    def _get_max_length(self, options: dict[str, Any]) -> int | None:
        """Return the token count to truncate to, or None to score whole texts."""
        special_count = self.predictor.tokenizer.num_special_tokens_to_add(False)
        truncation, max_length = options.get("truncation"), options.get("max_length")
        if truncation is None:
            truncation = max_length is not None
        if truncation not in TRUNCATION_VALUES:
            raise UserError(
                f"truncation must be one of {list(TRUNCATION_VALUES)}, got {truncation!r}."
            )
        if max_length is not None and index(max_length) <= special_count:
            raise UserError(f"max_length must exceed the special token count, got {max_length}.")
        return (max_length or self.predictor.window_size) if TRUNCATION_VALUES[truncation] else None

    def _extract_text(self, value: Any, max_length: int | None) -> Any:
        """Unwrap `{"text": value}`, and cut a string after `max_length` tokens."""
        if isinstance(value, Mapping):
            if list(value) != ["text"]:
                raise UserError(f"A dict input must have only the key 'text', got {list(value)}.")
            value = value["text"]
        if max_length is None or not isinstance(value, str):
            return value
        tokenizer = self.predictor.tokenizer
        text = value.encode(errors="replace").decode()  # the tokenizer rejects lone surrogates
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_length)
        encoding = tokenizer.encode(text)
        return value[: max(end for _, end in encoding.offsets)] if encoding.overflowing else value


def _is_torch_dataset(value: Any, class_name: str) -> bool:
    module = sys.modules.get("torch.utils.data")  # no instance can exist before its import
    return isinstance(value, getattr(module, class_name, ()))
