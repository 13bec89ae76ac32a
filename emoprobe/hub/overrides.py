"""Replacements for transformers' methods that load, save and push. See `registration.py`."""

import os
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from transformers import PreTrainedModel

from emoprobe.errors import UserError
from emoprobe.hub.bundled import DELTA_FILE
from emoprobe.hub.delta import load_delta
from emoprobe.hub.loading import translate_load_errors
from emoprobe.hub.push import Token, push
from emoprobe.hub.pytorch_loading import get_model_source, load_tokenizer, set_missing_license
from emoprobe.hub.remote_code import save_remote_code
from emoprobe.hub.serialization import export
from emoprobe.modeling_probing import ProbingForSequenceClassification
from emoprobe.pipelines import EmotionPipeline

_PUSH_OPTIONS = (
    *("repo_id", "private", "token", "commit_message", "commit_description"),
    *("revision", "create_pr", "tags"),
)


def load_pretrained(cls: Any, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
    """Load a probing model from a checkpoint, or from a bundled model's delta file.

    Args:
        cls: The model class.
        pretrained_model_name_or_path: A directory or a Hub id. None with `state_dict`.
        *args: Passed to the inherited `from_pretrained`.
        **kwargs: Passed to the inherited `from_pretrained`.

    Returns:
        What the inherited method returns.
    """
    source = pretrained_model_name_or_path
    if source is not None and Path(source, DELTA_FILE).exists():
        return load_delta(Path(source), **kwargs)
    return super(ProbingForSequenceClassification, cls).from_pretrained(source, *args, **kwargs)


def save_model(self: Any, save_directory: str | os.PathLike, **kwargs: Any) -> None:
    """Save a model with its licence and the code of its pipeline.

    Args:
        self: An emoprobe model.
        save_directory: Output directory.
        **kwargs: Passed to the inherited `save_pretrained`.
    """
    set_missing_license(self)
    PreTrainedModel.save_pretrained(self, save_directory, **kwargs)
    if self.should_save_on_this_rank(kwargs.get("is_main_process", True)):
        save_remote_code(type(self), Path(save_directory))


def add_private_push(save: Callable[..., None]) -> Callable[..., None]:
    """Route the `push_to_hub=True` option of a save method through `push_to_hub`.

    The inherited option creates a public repository, and uploads no tokenizer.

    Args:
        save: The `save_pretrained` of a model or a pipeline.

    Returns:
        The wrapped method.
    """

    @wraps(save)
    def save_pretrained(self: Any, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        should_push = kwargs.pop("push_to_hub", False)
        options = {name: kwargs.pop(name) for name in _PUSH_OPTIONS if name in kwargs}
        save(self, save_directory, **kwargs)
        if should_push and kwargs.get("is_main_process", True):
            repo_id = options.pop("repo_id", None) or Path(save_directory).resolve().name
            push_to_hub(self, repo_id, **options)

    return save_pretrained


def push_to_hub(
    self: Any,
    repo_id: str,
    *,
    private: bool | None = True,
    token: Token = None,
    tags: str | Sequence[str] | None = None,
    max_shard_size: int | str | None = None,
    **commit_options: Any,
) -> str:
    """Upload a model or pipeline with its tokenizer and card.

    The inherited method is public by default, overwrites the card and omits the tokenizer.

    Args:
        self: A model or an `EmotionPipeline`.
        repo_id: Hub repository id, with or without the owner.
        private: Only False creates a public repository, or allows pushing to one.
        token: Hub token. None uses `HF_TOKEN` or the stored login.
        tags: Added to the card.
        max_shard_size: Has no effect, because the directory format has one weights file.
        **commit_options: `commit_message`, `commit_description`, `revision` and `create_pr`.

    Returns:
        The URL of the repository, or of the pull request.

    Raises:
        UserError: If a model has no directory to load its tokenizer from.
    """
    pipe = self
    if not isinstance(self, EmotionPipeline):
        if not (source := get_model_source(self)):
            raise UserError("This model has no tokenizer. Push an EmotionPipeline that holds both.")
        with translate_load_errors(source, "model"):
            tokenizer = load_tokenizer(source, token=token)
        pipe = EmotionPipeline(model=self, tokenizer=tokenizer, device=self.device)
    tags = [tags] if isinstance(tags, str) else tags or ()
    with TemporaryDirectory() as temp_path:
        directory = Path(temp_path) / Path(repo_id).name  # a new card takes the directory's name
        export(pipe, directory)
        return push(directory, repo_id, private is False, token, tags=tags, **commit_options)
