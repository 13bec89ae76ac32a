"""The `emotion-analysis` task: a transformers adapter over `Predictor`."""

import os
from typing import Any

import torch
from transformers import Pipeline

from emoprobe.backends.pytorch import TorchBackend
from emoprobe.configuration import TASK as TASK
from emoprobe.inference.batching import get_window_size
from emoprobe.inference.calls import PipelineCalls
from emoprobe.inference.predictor import Predictor


class EmotionPipeline(PipelineCalls, Pipeline):
    """Scores texts with a probing model, or with any other sequence classifier.

    The options below are accepted by the constructor, by `pipeline()` and by each call.

    Args:
        *args: Passed to `transformers.Pipeline`.
        batch_size: Maximum number of texts per batch. None limits only the token count.
        **kwargs: `model`, `tokenizer` and other arguments of `transformers.Pipeline`; the options
            of `Predictor`, such as `label_set`, `top_k`, `by`, `explain` and `embeddings`; and
            `STOCK_OPTIONS`. `truncation=True` or `max_length` scores only the start of a text.
            `padding` and `num_workers` do not affect results. `function_to_apply` must be the
            label set's own function.

    Attributes:
        predictor: Does all the work, with the constructor's options.

    Raises:
        UserError: If the model has no label set called `label_set`.
        TypeError: If an option is unknown.
    """

    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor: Any = False
    _load_video_processor: Any = False
    _load_feature_extractor: Any = False

    def __init__(self, *args: Any, batch_size: int | None = None, **kwargs: Any) -> None:
        kwargs.pop("local_files_only", None)  # `pipeline()` has used it, and passes it on
        if kwargs.get("dtype") not in (None, "auto"):
            kwargs.setdefault("half_precision", False)  # compute in the requested type
        super().__init__(*args, **kwargs)
        device = kwargs.get("device")
        # In a process group, Pipeline ignores `device`.
        if device not in (None, -1) and _is_in_process_group():
            self.device = _parse_device(device)
            self.model.to(self.device)
        tokenizer: Any = self.tokenizer
        self.predictor = Predictor(
            TorchBackend(self.model.eval()),
            tokenizer.backend_tokenizer,
            get_window_size(self.model.config, tokenizer.model_max_length),
            tokenizer.pad_token_id or 0,
        ).replace_options(batch_size=batch_size, **self._forward_params)
        self._check_function(self._preprocess_params.get("function_to_apply"), self.label_set)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict, dict]:
        return *self._split_options(options), {}

    def preprocess(self, input_: Any, **_: Any) -> Any:
        """Return `input_`. The predictor tokenizes whole chunks, to sort them by length."""
        return input_

    def _forward(self, input_tensors: Any, **options: Any) -> Any:
        return self(input_tensors, **options)

    def postprocess(self, model_outputs: Any, **_: Any) -> Any:
        """Return `model_outputs`, which the predictor has already decoded."""
        return model_outputs

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        """Save the model and the tokenizer.

        The inherited method adds `custom_pipelines` to the config, after which every load
        requires `trust_remote_code=True`.

        Args:
            save_directory: Output directory.
            **kwargs: Passed to the model's `save_pretrained`.
        """
        tokenizer: Any = self.tokenizer
        self.model.save_pretrained(save_directory, **kwargs)
        tokenizer.save_pretrained(save_directory)


def _is_in_process_group() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


def _parse_device(device: Any) -> torch.device:
    """Interpret an integer as Pipeline does: an accelerator's index, or else the CPU."""
    if isinstance(device, int) and (device < 0 or not torch.accelerator.is_available()):
        return torch.device("cpu")
    return torch.device(device)
