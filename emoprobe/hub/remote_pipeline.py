"""The pipeline class that a saved model offers to transformers where emoprobe is not installed."""

import os
from typing import Any

from transformers.dynamic_module_utils import custom_object_save

from emoprobe.configuration import PrivatePushMixin
from emoprobe.pipelines import EmotionPipeline


class RemoteEmotionPipeline(PrivatePushMixin, EmotionPipeline):
    """An `EmotionPipeline` that saves its own code with the model."""

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        """See `EmotionPipeline.save_pretrained`."""
        if kwargs.get("push_to_hub"):
            raise ValueError("push_to_hub=True needs emoprobe. Call push_to_hub(repo_id) instead.")
        super().save_pretrained(save_directory, **kwargs)
        custom_object_save(self, save_directory)
